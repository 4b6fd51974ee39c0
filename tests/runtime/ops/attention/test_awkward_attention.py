"""Derivatives of attention, where the textbook formula fails."""

from functools import partial
from itertools import product
from math import inf, nan

import derivc
import numpy as np
from derivative_case import Case, constant, forward, ops

attend = ops.scaled_dot_product_attention
QUERY, KEY, VALUE = range(3)
random = np.random.default_rng(0)


def draw(*shape):
    """Multiples of 1/8, which an offset does not round."""
    return np.round(8 * random.standard_normal(shape)) / 8


def additive(mask, dtype):
    return constant(np.where(mask, 0, -inf), dtype)


def slopes_along(function, point, direction):
    """The first three derivatives."""
    slopes = []
    for _ in range(3):
        function = forward(function, constant(direction))
        slopes.append(function(constant(point)).item())
    return slopes


def dropout_factors(batch, queries, keys, p):
    """With even weights and the identity for the values, the output shows them."""
    even = constant(np.zeros((*batch, queries, 1))), constant(np.zeros((keys, 1)))
    return attend(*even, constant(np.eye(keys)), dropout_p=p) * keys


class MasksAndDropout(Case):
    def test_every_nesting_has_the_derivatives_of_the_ops(self):
        for p, rows, heads in product((0.0, 0.4), (1, 4, 70), (1, 2)):
            tokens = max(rows, 4)
            point, direction, weights = draw(4, 2, tokens, 4), draw(4, 2, tokens, 4), draw(4)
            derivc.manual_seed(1)
            factors = dropout_factors([2], tokens, 4, p)

            def tiled(query, key, value, mask, p=p):
                derivc.manual_seed(1)
                return attend(query, key, value, mask, p)

            def by_ops(query, key, value, mask, factors=factors):
                return ((query @ key.mT() / 2 + mask).softmax(-1) * factors) @ value

            def total(x, how, rows=rows, heads=heads, weights=weights):
                output = how(x[0], x[1, :, :4], x[2, :, :4], x[3, :heads, :rows])
                return (output * constant(weights)).sin().sum()

            expected = slopes_along(partial(total, how=by_ops), point, direction)
            self.along(partial(total, how=tiled), point, direction, expected)

    def test_each_sample_has_its_own_gradient_of_a_shared_mask(self):
        for tokens, p in product((3, 70), (0.0, 0.4)):
            x, seeds = constant(draw(2, tokens, 4)), constant(draw(3, 2, tokens, 4))
            mask = derivc.tensor(draw(tokens, tokens), requires_grad=True)
            output = attend(x, x, x, mask, p)

            def pull(seed, output=output, mask=mask):
                return derivc.grad([output], [mask], [seed], retain_graph=True)[0]

            expected = [pull(seed).numpy() for seed in seeds.unbind(0)]
            np.testing.assert_allclose(derivc.vmap(pull)(seeds).numpy(), expected, atol=1e-13)

    def test_each_sample_drops_its_own_weights(self):
        mask = derivc.tensor(np.zeros((3, 8, 8)), requires_grad=True)
        zeros, identity = constant(np.zeros((8, 1))), constant(np.eye(8))
        output = derivc.vmap(lambda bias: attend(zeros, zeros, identity, bias, 0.5))(mask)
        weights = output.numpy()
        self.assertEqual(len({sample.tobytes() for sample in weights}), 3)
        expected = weights - weights.sum(-1, keepdims=True) / 8
        np.testing.assert_allclose(derivc.grad(output.sum(), mask)[0].numpy(), expected, atol=1e-15)

    def test_weights_are_dropped_independently(self):
        derivc.manual_seed(2)
        for p in (0.1, 0.5):
            factors = dropout_factors([4], 256, 256, p).numpy()
            np.testing.assert_allclose(np.unique(factors), [0, 1 / (1 - p)])
            noise = (factors - 1) / np.sqrt(p / (1 - p))
            five_sigmas = 5 / np.sqrt(noise.size)
            self.assertLess(abs(noise.mean()), five_sigmas)
            for axis, shift in product(range(3), (1, 2, 3)):
                self.assertLess(abs((noise * np.roll(noise, shift, axis)).mean()), 2 * five_sigmas)
        self.assertFalse(dropout_factors([], 3, 3, 1.0).numpy().any())


class Derivatives(Case):
    def assert_alike(self, function, awkward, plain, dtype):
        """The first three derivatives are those at the plain operands, in float64."""
        direction = draw(*plain.shape)
        expected = slopes_along(partial(function, dtype=np.float64), plain, direction)
        self.along(partial(function, dtype=dtype), awkward, direction, expected, dtype=dtype)

    def test_what_is_hidden_reaches_no_derivative(self):
        padding, causal = np.arange(5) < 3, np.tri(5, dtype=bool)
        options = (
            lambda dtype: {"attn_mask": derivc.tensor(padding)},
            lambda dtype: {"attn_mask": additive(padding, dtype)},
            lambda dtype: {"attn_mask": derivc.tensor(causal)},
            lambda dtype: {"attn_mask": additive(causal, dtype)},
            lambda dtype: {"is_causal": True},
            lambda dtype: {"attn_mask": additive(padding, dtype), "dropout_p": 0.4},
        )
        for option, operand, poison in product(options, (KEY, VALUE, slice(None)), (nan, inf)):
            plain, weights = draw(3, 2, 5, 4), draw(2, 3, 4)
            awkward = plain.copy()
            awkward[operand, :, 3:] = poison

            def function(x, dtype, option=option, weights=weights):
                derivc.manual_seed(1)
                return (
                    attend(*x.unbind(0), **option(dtype))[:, :3] * constant(weights, dtype)
                ).sum()

            self.assert_alike(function, awkward, plain, np.float64)

    def test_a_nan_that_is_seen_spreads(self):
        operands = draw(3, 4, 2)
        operands[KEY, 2, 0] = nan
        for option in ({"is_causal": True}, {"attn_mask": derivc.tensor(np.tri(4, dtype=bool))}):
            x = derivc.tensor(operands, requires_grad=True)
            output = attend(*x.unbind(0), **option)
            for found in (output, derivc.grad(output.sum(), x)[0][QUERY]):
                self.assertEqual(
                    np.isnan(found.numpy()).all(1).tolist(), [False, False, True, True]
                )

    def test_a_query_that_sees_no_key_passes_on_no_gradient(self):
        mask = derivc.tensor(np.tri(3, k=-1, dtype=bool))
        x = derivc.tensor(draw(3, 3, 2), requires_grad=True)
        found = [
            derivc.grad((attend(*x.unbind(0), mask) * constant([[first], [1], [2]])).sum(), x)[0]
            for first in (0, nan, inf)
        ]
        for gradient in found[1:]:
            np.testing.assert_allclose(gradient.numpy(), found[0].numpy(), atol=1e-14)

    def test_keys_or_values_that_share_an_offset(self):
        padding = derivc.tensor(np.arange(5) < 4)
        for option, operand in product(
            ({}, {"is_causal": True}, {"attn_mask": padding}), (KEY, VALUE)
        ):
            plain, weights = draw(3, 2, 5, 4), draw(2, 5, 4)
            awkward = plain.copy()
            awkward[operand] += [1e6, 0, -2e5, 1e6]
            if "attn_mask" in option:
                awkward[operand, :, 4] = 0

            def function(x, dtype, option=option, weights=weights):
                return (attend(*x.unbind(0), **option) * constant(weights, dtype)).sum()

            self.assert_alike(function, awkward, plain, np.float32)

    def test_scores_that_overflow(self):
        everything = {"attn_mask": derivc.tensor([True] * 3)}
        for (dtype, huge), option, sign in product(
            ((np.float32, 1e20), (np.float64, 1e160)), ({}, everything), (1, -1)
        ):
            # The first key wins for the first query, and the last for the second.
            point = [
                [[sign * huge], [-sign * huge], [0]],
                [[sign * 3 * huge], [sign * 2 * huge], [sign * huge]],
                [[1], [2], [4]],
            ]
            direction = [[[1], [1], [0]], [[1], [2], [0]], [[3], [5], [7]]]

            def function(x, option=option):
                return attend(*x.unbind(0), **option)[:2].sum()

            self.assertEqual(function(constant(point, dtype)).item(), 5)
            self.along(function, point, direction, [10, 0], dtype=dtype)
