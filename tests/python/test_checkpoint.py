"""`derivc.checkpoint` gives what the function alone gives, under every nesting of transforms."""

import functools
import itertools
import sys
import unittest
import weakref

import derivc
from derivc import checkpoint
from numpy.testing import assert_allclose
from project import run


def reverse(function):
    def gradient(x, w):
        x = x if x.requires_grad else x.clone().requires_grad_()
        return derivc.grad(function(x, w).sin().sum(), x, create_graph=True)[0]

    return gradient


def forward(function):
    return lambda x, w: derivc.jvp(function, [x, w], [x.cos(), w * w])[1][0]


def over_samples(function):
    return lambda x, w: derivc.vmap(function, (0, None))(derivc.stack([x, x * 0.5]), w).prod(0)


def over_weights(function):
    return lambda x, w: derivc.vmap(function, (None, 0))(x, derivc.stack([w, -w, w * w])).sum(0)


def over_seeds(function):
    def rows(x, w):
        x = x if x.requires_grad else x.clone().requires_grad_()
        y = function(x, w)
        pull = derivc.vmap(lambda seed: derivc.grad(y, x, seed, create_graph=True)[0])
        return pull(derivc.stack([y, x])).sum(0)

    return rows


def checkpointed(function):
    return functools.partial(checkpoint, function)


def noisy(x, w):
    return (x * w + derivc.rand([3], dtype="float64")).tanh() * x.sum()


def observe(function, wanted):
    derivc.manual_seed(1)
    x = derivc.tensor([0.3, -0.7, 0.5], "x" in wanted)
    w = derivc.tensor([0.9, 0.2, -0.4], "w" in wanted)
    y = function(x, w)
    gradients = derivc.grad(y.sum(), [leaf for leaf in (x, w) if leaf.requires_grad])
    return derivc.cat([y, *gradients, derivc.rand([2], dtype="float64")]).numpy()


class Checkpoint(unittest.TestCase):
    def test_any_three_transforms(self):
        transforms = reverse, forward, over_samples, over_weights, over_seeds
        for first, second, third in itertools.product(transforms, repeat=3):
            for wanted in "xw", "w":
                with self.subTest([f.__name__ for f in (first, second, third)], wanted=wanted):
                    expected = observe(third(second(first(noisy))), wanted)
                    inside = third(second(first(checkpointed(noisy))))
                    nested = third(checkpointed(second(checkpointed(first(checkpointed(noisy))))))
                    assert_allclose(observe(inside, wanted), expected, 1e-9, 1e-12)
                    assert_allclose(observe(nested, wanted), expected, 1e-9, 1e-12)

    def test_arguments_and_results_keep_their_structure(self):
        def step(state, weights, *, gain):
            x, count = state
            return {"x": x * weights["w"] * gain, "rest": [count + 1, x.detach(), None, "text"]}

        x, w = derivc.tensor([1.0, 2.0], True), derivc.tensor(3.0, True)
        found = checkpoint(step, (x, derivc.tensor(4)), {"w": w}, gain=2)
        count, detached, *rest = found["rest"]
        self.assertEqual((count.item(), detached.requires_grad, rest), (5, False, [None, "text"]))
        found["x"].sum().backward()
        self.assertEqual((x.grad.numpy().tolist(), w.grad.item()), ([6, 6], 6))

    def test_one_tensor_as_two_arguments_and_as_a_result(self):
        x = derivc.tensor(3.0, True)
        product, same = checkpoint(lambda a, b: (a * b, a), x, x)
        same *= 2
        self.assertEqual((x.item(), derivc.grad(product + same, x)[0].item()), (3, 8))

    def test_a_weight_from_outside_is_an_error(self):
        x, w = derivc.tensor(1.0, True), derivc.tensor([2.0], True)
        with self.assertRaisesRegex(derivc.Error, "not among the inputs"):
            checkpoint(lambda y: y * w, x)

    def test_so_is_a_sample_from_outside_once_its_vmap_has_ended(self):
        w = derivc.tensor(1.0, True)
        y = derivc.vmap(lambda x: checkpoint(lambda v: v * x, w))(derivc.tensor([1.0, 2.0]))
        self.assertRaisesRegex(derivc.Error, "vmap that is not open", y.sum().backward)

    def test_exceptions_pass_through_either_run(self):
        divisors = [0, 0, 1]

        def divide(y):
            return y * (1 / divisors.pop())

        x = derivc.tensor(1.0, True)
        y = checkpoint(divide, x)
        self.assertRaises(ZeroDivisionError, y.backward)
        self.assertRaises(ZeroDivisionError, checkpoint, divide, x)
        self.assertRaisesRegex(derivc.Error, "^mm", x.mm, x)

    def test_the_function_lives_as_long_as_the_graph(self):
        function = functools.partial(derivc.sin)
        y, alive = checkpoint(function, derivc.tensor(0.0, True)), weakref.ref(function)
        del function
        self.assertIsNotNone(alive())
        del y
        self.assertIsNone(alive())

    def test_a_graph_may_outlive_the_module(self):
        code = "import sys, derivc as d; sys.kept = d.checkpoint(d.sin, d.tensor(0.0, True))"
        done = run(sys.executable, "-c", code)
        self.assertEqual((done.returncode, done.stderr), (0, ""))
