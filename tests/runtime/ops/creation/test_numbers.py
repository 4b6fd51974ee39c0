"""Tensors from numbers, numbers from tensors, and draws from distributions."""

import unittest
from math import inf, nan

import derivc
import numpy as np
from derivative_case import constant, ops
from derivc import tensor
from numpy.testing import assert_allclose, assert_array_equal

DRAWS = 40_000
# Eight standard errors of a frequency among that many draws.
NOISE = 0.02


class Numbers(unittest.TestCase):
    def test_item_keeps_the_kind_of_number(self):
        for value in (True, 2**62 + 1, 0.1, 1 - 2j):
            found = ops.item(tensor([[value]]))
            self.assertEqual((found, type(found)), (value, type(value)))
        found = [ops.is_nonzero(tensor(value)) for value in (0, -0.0, nan, 1j)]
        self.assertEqual(found, [False, False, True, True])

    def test_only_one_element_is_a_number(self):
        for op in (ops.item, ops.is_nonzero):
            self.assertRaisesRegex(derivc.Error, "one element", op, constant([1, 2]))
            self.assertRaisesRegex(derivc.Error, "one element", op, constant([]))
            self.assertRaisesRegex(derivc.Error, "under vmap", derivc.vmap(op), constant([1, 2]))

    def test_linspace(self):
        for steps in (0, 1, 2, 7):
            found = ops.linspace(0.1, -0.7, steps, dtype=np.float64).numpy()
            assert_allclose(found, np.linspace(0.1, -0.7, steps), 1e-14)
        self.assertEqual(found[[0, -1]].tolist(), [0.1, -0.7])
        assert_array_equal(ops.linspace(0, 2j, 3).numpy(), np.complex64([0, 1j, 2j]), strict=True)

    def test_one_hot(self):
        assert_array_equal(ops.one_hot(tensor([2, 0])).numpy(), [[0, 0, 1], [1, 0, 0]])
        self.assertEqual(ops.one_hot(tensor(1), 4).shape, (4,))
        for label in (-1, 3):
            self.assertRaisesRegex(derivc.Error, "out of range", ops.one_hot, tensor([label]), 3)

    def test_indices_of_triangles(self):
        for offset in (-5, -1, 0, 2):
            assert_array_equal(
                ops.tril_indices(3, 4, offset).numpy(), np.tril_indices(3, offset, 4)
            )
            assert_array_equal(
                ops.triu_indices(3, 4, offset).numpy(), np.triu_indices(3, offset, 4)
            )


class Draws(unittest.TestCase):
    def test_bernoulli(self):
        draws = ops.bernoulli(constant([0, 0.3, 1]).expand([DRAWS, 3])).numpy()
        assert_array_equal(draws[:, [0, 2]], [[0, 1]] * DRAWS)
        assert_allclose(draws[:, 1].mean(), 0.3, atol=NOISE)
        assert_allclose(ops.bernoulli(ops.zeros([DRAWS]), 0.8).numpy().mean(), 0.8, atol=NOISE)

    def test_normal(self):
        means, spreads = constant([3] * DRAWS), constant([0.5] * DRAWS)
        for arguments in [(means, spreads), (means, 0.5), (3.0, spreads), (3.0, 0.5, [DRAWS])]:
            draws = ops.normal(*arguments).numpy()
            assert_allclose([draws.mean(), draws.std()], [3, 0.5], atol=NOISE)
        self.assertFalse(ops.normal(tensor([1.0], requires_grad=True)).requires_grad)

    def test_multinomial_with_replacement(self):
        draws = ops.multinomial(constant([0, 1e308, 0, 1.5e308, 0]), DRAWS, True).numpy()
        self.assertEqual(set(draws), {1, 3})
        assert_allclose((draws == 1).mean(), 0.4, atol=NOISE)

    def test_multinomial_without_replacement(self):
        draws = ops.multinomial(constant([1, 0, 2, 5]).expand([DRAWS, 4]), 3).numpy()
        assert_array_equal(np.sort(draws), [[0, 2, 3]] * DRAWS)
        assert_allclose(np.bincount(draws[:, 0]) / DRAWS, [1 / 8, 0, 2 / 8, 5 / 8], atol=NOISE)
        assert_allclose((draws[:, :2] == [3, 2]).all(1).mean(), 5 / 8 * 2 / 3, atol=NOISE)

    def test_each_sample_draws_its_own(self):
        draws = derivc.vmap(lambda p: ops.multinomial(p, 1))(ops.ones([64, 2])).numpy()
        self.assertEqual(set(draws.ravel()), {0, 1})

    def test_refusals(self):
        for message, call in [
            ("between 0 and 1", lambda: ops.bernoulli(constant([nan]))),
            ("between 0 and 1", lambda: ops.bernoulli(constant([0]), 1.5)),
            ("deviation", lambda: ops.normal(0.0, constant([-1]))),
            ("negative", lambda: ops.multinomial(constant([1, -1]), 1)),
            ("infinite", lambda: ops.multinomial(constant([1, inf]), 1)),
            ("too few", lambda: ops.multinomial(constant([0, 0]), 1, True)),
            ("too few", lambda: ops.multinomial(constant([1, 0]), 2)),
        ]:
            self.assertRaisesRegex(derivc.Error, message, call)
