"""The ways to call and differentiate a function. Each gives arrays by name."""

import functools
import random
import zlib

import numpy as np
from libraries import DERIVC


@functools.lru_cache(256)
def weights(seed, label, shape):
    """Fixed numbers that are exact in float32, and of either sign but far from zero."""
    numbers = np.random.default_rng([seed, zlib.crc32(label.encode())])
    return np.asarray((numbers.integers(-8, 8, shape) * 2 + 1) / 16 * 1.25)


def direction(case, name):
    """The tangent of an input."""
    values = case.arguments[name].values
    return weights(case.seed, name, values.shape).astype(values.dtype)


def _other_sample(values):
    rolled = np.roll(values, 1).reshape(values.shape)
    return np.asarray(~rolled if values.dtype == bool else -rolled)


class Subject:
    """A function, compiled or not, with the inputs of one case."""

    def __init__(self, function, case, library=DERIVC):
        self.function, self.case, self.library = function, case, library
        self.wanted = case.wanted

    # Tensors in and out

    def _tensor(self, given):
        values = given.values
        if given.layout == "transposed" and values.ndim > 1:
            return self.library.tensor(values.swapaxes(0, -1)).transpose(0, -1).detach()
        if given.layout == "strided":
            return (
                self.library.tensor(np.stack([values * 0, values], -1).astype(values.dtype))
                .select(-1, 1)
                .detach()
            )
        return self.library.tensor(values)

    def arguments(self, recorded=False):
        found = {
            name: list(x) if isinstance(x, list) else x for name, x in self.case.arguments.items()
        }
        for name, given in self.case.inputs.items():
            found[name] = self._tensor(given)
            if recorded and given.requires_grad:
                found[name].requires_grad_()
        return found

    def call(self, arguments):
        results = self.function(*arguments.values())
        return list(results) if isinstance(results, tuple) else [results]

    def _of_wanted(self, arguments):
        """The function of the wanted inputs alone, and those."""

        def function(*inputs):
            return self.call({**arguments, **dict(zip(self.wanted, inputs))})

        return function, [arguments[name] for name in self.wanted]

    def _directions(self):
        return [self.library.tensor(direction(self.case, name)) for name in self.wanted]

    def _seed(self, index, result):
        numbers = weights(self.case.seed, str(index), tuple(result.shape))
        is_single = result.dtype == self.library.torch.float32
        return self.library.tensor(numbers.astype(np.float32) if is_single else numbers)

    def _luck(self, name):
        return random.Random(f"{self.case.seed}/{name}").random()

    def used(self, results):
        return sorted({index % len(results) for index in self.case.used})

    def _named(self, what, names, tensors):
        return {f"{what} {name}": self.library.array(x) for name, x in zip(names, tensors)}

    def _results(self, what, tensors):
        return self._named(what, range(len(tensors)), tensors)

    def _gradients(self, tensors):
        return self._named("gradient of", self.wanted, tensors)

    # Derivatives, with zeros for those that do not exist

    def _or_zeros(self, found, like):
        return [self.library.torch.zeros_like(y) if x is None else x for x, y in zip(found, like)]

    def _grad(self, outputs, inputs, seeds, **options):
        live = [(y, seed) for y, seed in zip(outputs, seeds) if y.requires_grad]
        found = [None] * len(inputs)
        if live:
            found = self.library.grad([y for y, _ in live], inputs, [s for _, s in live], **options)
        return self._or_zeros(found, inputs)

    def _pull(self, results, inputs, used=None, **options):
        used = self.used(results) if used is None else used
        seeds = [self._seed(index, results[index]) for index in used]
        return self._grad([results[index] for index in used], inputs, seeds, **options)

    def _push(self, function, inputs):
        results, tangents = self.library.jvp(function, inputs, self._directions())
        return self._or_zeros(tangents, results)

    # Observations

    def values(self):
        return self._results("result", self.call(self.arguments()))

    def aliases(self):
        """Which results and inputs change along with one result."""
        arguments = self.arguments()
        results = self.call(arguments)
        results[self.used(results)[0]].zero_()
        inputs = {name: arguments[name] for name in self.case.inputs}
        return self._results("result", results) | self._named("input", inputs, inputs.values())

    def recorded(self):
        results = self.call(self.arguments(recorded=True))
        flags = {f"requires_grad {i}": np.array(y.requires_grad) for i, y in enumerate(results)}
        return self._results("result", results) | flags

    def gradient(self, **options):
        function, inputs = self._of_wanted(self.arguments(recorded=True))
        return self._gradients(self._pull(function(*inputs), inputs, **options))

    def gradient_with_graph(self):
        return self.gradient(create_graph=True)

    def one_by_one(self, retain_graph=False):
        """A backward pass from each result in turn."""
        function, inputs = self._of_wanted(self.arguments(recorded=True))
        results, found = function(*inputs), {}
        for index in range(len(results))[:: -1 if self.case.seed % 2 else 1]:
            gradients = self._pull(results, inputs, [index], retain_graph=retain_graph)
            found |= self._named(f"gradient from result {index} of", self.wanted, gradients)
        return found

    def one_by_one_retained(self):
        return self.one_by_one(retain_graph=True)

    def changed_input(self):
        return min(self.case.inputs, key=self._luck)

    def after_change(self):
        """The gradient, after an input was zeroed in place."""
        arguments = self.arguments(recorded=True)
        changed = arguments[self.changed_input()].clone()
        results = [y.clone() for y in self.call({**arguments, self.changed_input(): changed})]
        changed.zero_()
        return self._gradients(self._pull(results, [arguments[name] for name in self.wanted]))

    def tangent(self):
        return self._results("tangent", self._push(*self._of_wanted(self.arguments())))

    def reverse_over_reverse(self):
        function, inputs = self._of_wanted(self.arguments(recorded=True))
        results = function(*inputs)
        used = [index for index in self.used(results) if results[index].requires_grad]
        seeds = [self._seed(index, results[index]).requires_grad_() for index in used]
        first = self._grad([results[index] for index in used], inputs, seeds, create_graph=True)
        second = self._grad(first, inputs + seeds, self._directions())
        return self._gradients(second) | self._named("tangent", used, second[len(inputs) :])

    def forward_over_reverse(self):
        function, inputs = self._of_wanted(self.arguments(recorded=True))
        return self._gradients(self._push(lambda *xs: self._pull(function(*xs), list(xs)), inputs))

    def reverse_over_forward(self):
        function, inputs = self._of_wanted(self.arguments(recorded=True))
        return self._gradients(self._pull(self._push(function, inputs), inputs))

    def forward_over_forward(self):
        function, inputs = self._of_wanted(self.arguments())
        return self._results("tangent", self._push(lambda *xs: self._push(function, xs), inputs))

    def _loop(self, function):
        """What vmap means."""

        def mapped(*batches):
            samples = [function(*(batch[index] for batch in batches)) for index in range(2)]
            return [self.library.torch.stack(list(results)) for results in zip(*samples)]

        return mapped

    def batched_inputs(self):
        names = list(self.case.inputs)
        return [name for name in names if self._luck(name) < 0.5] or names

    def vmap(self, mapping=None):
        """Results for a batch of two, and their gradient."""
        arguments, names = self.arguments(recorded=True), self.batched_inputs()
        for name in names:
            given = self.case.arguments[name]
            arguments[name] = self.library.tensor(
                np.stack([given.values, _other_sample(given.values)])
            )
            arguments[name].requires_grad_(given.requires_grad)

        def function(*samples):
            return self.call({**arguments, **dict(zip(names, samples))})

        results = (mapping or self.library.vmap)(function)(*(arguments[name] for name in names))
        inputs = [arguments[name] for name in self.wanted]
        return self._results("result", results) | self._gradients(self._pull(results, inputs))

    def vmap_as_loop(self):
        return self.vmap(self._loop)

    def vmap_of_backward(self, mapping=None):
        """One backward pass for a batch of two arriving gradients, as in a Jacobian."""
        function, inputs = self._of_wanted(self.arguments(recorded=True))
        results = function(*inputs)
        index = self.used(results)[0]
        if not results[index].requires_grad:
            return {}
        seed = self._seed(index, results[index])

        def backward(sample):
            return self._grad([results[index]], inputs, [sample], retain_graph=True)

        batch = self.library.torch.stack([seed, seed * seed])
        return self._gradients((mapping or self.library.vmap)(backward)(batch))

    def vmap_of_backward_as_loop(self):
        return self.vmap_of_backward(self._loop)
