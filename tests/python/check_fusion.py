"""Compares each compiled program with the same text run by Python, which goes op by op."""

import itertools
import sys
import unittest

import derivc
import numpy as np
from fusion_programs import PROGRAMS
from numpy.testing import assert_allclose, assert_array_equal

ops = derivc.load(sys.argv.pop())

# Rows, columns and scalars that broadcast; sizes on both sides of a sum within the loop.
SHAPES = [
    [(4, 6), (4, 6), (4, 6)],
    [(4, 6), (6,), (4, 1)],
    [(4, 1), (1, 6), (4, 6)],
    [(1, 6), (1, 6), (4, 6)],
    [(0, 6), (1, 6), (1, 1)],
    [(70, 66), (66,), (1, 1)],
    [(70, 66), (70, 1), (70, 66)],
]
CELL_SHAPES = [[(3, 5), (8, 5), (8,)], [(40, 5), (80, 5), (40, 1)]]


def op_by_op(name):
    names = {"where": derivc.where, "cat": derivc.cat, "maximum": derivc.maximum}
    exec(PROGRAMS[name], names)
    return names[name]


def draw(shapes, dtypes, seed):
    chance = np.random.default_rng(seed)
    return [chance.uniform(-1, 1, shape).astype(dtype) for shape, dtype in zip(shapes, dtypes)]


def like(tensors, seed):
    arrays = draw([t.shape for t in tensors], [t.dtype for t in tensors], seed)
    return [derivc.tensor(array) for array in arrays]


def gradients(outputs, inputs, seed, **options):
    """Zeros stand for those that do not exist."""
    live = [(y, s) for y, s in zip(outputs, like(outputs, seed)) if y.requires_grad]
    found = [None] * len(inputs)
    if live:
        found = derivc.grad([y for y, _ in live], inputs, [s for _, s in live], **options)
    return [derivc.zeros_like(x) if g is None else g for g, x in zip(found, inputs)]


def derivatives(function, arrays, wanted, used, order, of_outputs=False):
    tensors = [derivc.tensor(array, requires_grad=flag) for array, flag in zip(arrays, wanted)]
    inputs = [tensor for tensor in tensors if tensor.requires_grad]
    outputs = function(*tensors)
    if of_outputs:
        inputs += [y for y in outputs if y.requires_grad]
    found = [outputs[index] for index in used]
    for step in range(order):
        found = gradients(found, inputs, step, create_graph=step + 1 < order)
    return [*outputs, *found]


def tangents(function, arrays):
    tensors = [derivc.tensor(array) for array in arrays]
    outputs, found = derivc.jvp(function, tensors, like(tensors, 5))
    return [derivc.zeros_like(y) if t is None else t for t, y in zip(found, outputs)]


def transformed_backward(function, arrays):
    """The gradient of the second output alone, and its tangent and a batch of it over the seed."""
    first, second = function(*(derivc.tensor(array, requires_grad=True) for array in arrays))
    if not (first.requires_grad and second.requires_grad):
        return []

    def backward(seed):
        (found,) = derivc.grad([first], [second], [seed * seed], retain_graph=True)
        return seed.sum() * 0 + (derivc.zeros_like(second) if found is None else found)

    seed, other = like([first, first], 6)
    values, tangents = derivc.jvp(backward, [seed], [other])
    return [*values, *tangents, derivc.vmap(backward)(derivc.stack([seed, other]))]


def mapped(function, arrays, tiers):
    """Values, each sample's gradients, and their sums. A tier says which inputs it batches."""

    def with_gradients(*inputs):
        outputs = function(*inputs)
        return [*outputs, *gradients(outputs, inputs, 1, retain_graph=True)]

    plain, whole = function, with_gradients
    for size, dims in enumerate(tiers, 2):
        plain, whole = derivc.vmap(plain, dims), derivc.vmap(whole, dims)
        arrays = [
            array if dim is None else np.stack([array * (1 - i / 8) for i in range(size)], dim)
            for array, dim in zip(arrays, dims)
        ]
    leaves = [derivc.tensor(array, requires_grad=True) for array in arrays]
    inside = whole(*leaves)
    return [*plain(*map(derivc.tensor, arrays)), *inside, *gradients(inside[:2], leaves, 2)]


class Programs(unittest.TestCase):
    def compare(self, compute, dtypes=(np.float64,) * 3, tolerance=1e-10, names=PROGRAMS):
        for name in names:
            for shapes in CELL_SHAPES if name == "trial_cell" else SHAPES:
                if name == "trial_cell" and len(set(dtypes[:2])) > 1:
                    continue
                arrays = draw(shapes, dtypes, 0)
                with self.subTest(program=PROGRAMS[name], shapes=shapes, dtypes=dtypes):
                    compiled = compute(getattr(ops, name), arrays)
                    for got, expected in zip(compiled, compute(op_by_op(name), arrays)):
                        self.assertEqual((got.shape, got.dtype), (expected.shape, expected.dtype))
                        scale = 1 + np.abs(np.nan_to_num(expected.numpy())).max(initial=0)
                        assert_allclose(got.numpy(), expected.numpy(), 0, tolerance * scale)

    def test_values_have_the_same_bits_but_for_the_order_of_a_sum(self):
        for dtype, (name, text) in itertools.product((np.float32, np.float64), PROGRAMS.items()):
            order = 4 * np.finfo(dtype).eps if ".sum(" in text or ".mean(" in text else 0
            self.compare(lambda f, xs: f(*map(derivc.tensor, xs)), (dtype,) * 3, order, [name])

    def test_gradients_of_any_inputs_from_any_outputs(self):
        for wanted in list(itertools.product([True, False], repeat=3))[:-1]:
            for used in [0, 1], [0], [1]:
                self.compare(lambda f, arrays, w=wanted, u=used: derivatives(f, arrays, w, u, 1))

    def test_higher_orders(self):
        for wanted, order in ([True] * 3, 2), ([True, False, True], 2), ([True] * 3, 3):
            self.compare(lambda f, arrays, w=wanted, n=order: derivatives(f, arrays, w, [0, 1], n))

    def test_gradients_of_outputs(self):
        for order in 1, 2, 3:
            self.compare(lambda f, xs, n=order: derivatives(f, xs, [True] * 3, [0, 1], n, True))
        self.compare(transformed_backward)

    def test_the_gradient_of_an_output_needs_only_what_follows_it(self):
        a, b, c = (derivc.tensor(np.full((2, 2), 0.5), requires_grad=True) for _ in range(3))
        weight = b + 0
        hidden, state = ops.trial_cell(a, weight, c)
        weight.mul_(100)
        slope = 1 / np.cosh(state.numpy()) ** 2 / (1 + np.exp(-1))
        assert_allclose(derivc.grad([hidden.sum()], [state])[0].numpy(), slope)
        state.mul_(2)
        with self.assertRaisesRegex(derivc.Error, "'state', .* was changed in place"):
            derivc.grad([hidden.sum()], [a])

    def test_tangents(self):
        self.compare(tangents)

    def test_under_vmap(self):
        for tiers in [(0, 0, 0)], [(1, None, None)], [(None, 0, 0), (0, None, 1)]:
            self.compare(lambda f, arrays, tiers=tiers: mapped(f, arrays, tiers))

    def test_numbers_keep_their_precedence_under_vmap(self):
        single, double = derivc.ones([3], dtype=np.float32), derivc.tensor(2.0)
        found = derivc.vmap(lambda a: ops.trial_repeated(a, double, double))(single)
        self.assertEqual([y.dtype for y in found], [np.float64] * 2)

    def test_a_result_of_shared_inputs_is_not_batched(self):
        a, b, c = (derivc.tensor(np.ones(shape)) for shape in ((2,), (2,), (3, 2)))
        found = derivc.vmap(lambda c: c * ops.trial_repeated(a, b, c)[1].sum().item())(c)
        assert_array_equal(found.numpy(), np.full((3, 2), 2))

    def test_other_dtypes(self):
        single, double = np.float32, np.float64
        for dtypes in (single, single, single), (single, double, single), (single, single, double):
            self.compare(lambda f, xs: derivatives(f, xs, [True] * 3, [0, 1], 1), dtypes, 1e-4)

    def test_an_output_with_no_gradient_does_not_spread_nan(self):
        a, b, c = (derivc.tensor(np.ones((2, 2)), requires_grad=True) for _ in range(3))
        # The second output is the root of zero.
        first, _ = ops.trial_selected(a + 1, b, c * 0)
        assert_array_equal(derivc.grad([first.sum()], [c])[0].numpy(), np.zeros((2, 2)))
        first, _ = ops.trial_singular(a, b, c - 1)
        for found in derivc.grad([first.sum()], [a, b, c]):
            assert_array_equal(found.numpy(), np.ones((2, 2)))

    def test_an_argument_that_no_op_saves_may_change(self):
        a, b, c = (derivc.tensor(np.full((2, 2), 0.5), requires_grad=True) for _ in range(3))
        shifted = c + 0
        first, _ = ops.trial_scaled(a, b, shifted)
        shifted.mul_(100)
        slope = 0.5 / np.cosh(0.75) ** 2
        assert_allclose(derivc.grad([first.sum()], [c])[0].numpy(), np.full((2, 2), slope))

    def test_a_returned_view_is_a_view(self):
        a, b, c = (derivc.tensor(np.ones((2, 3))) for _ in range(3))
        _, transposed = ops.trial_joined(a, b, c)
        with self.assertRaises(derivc.Error):
            transposed.view([-1])

    def test_an_error_names_the_op_once_and_the_cause(self):
        a, b, c = (derivc.tensor(np.ones(shape)) for shape in ((2, 3), (2, 4), (1,)))
        with self.assertRaisesRegex(
            derivc.Error, r"^trial_scaled: ops.dv:\d+: mul.Tensor: .*\[2, 3\] and \[2, 4\]"
        ):
            ops.trial_scaled(a, b, c)


if __name__ == "__main__":
    unittest.main()
