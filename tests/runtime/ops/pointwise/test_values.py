"""The values of pointwise ops and reductions: special functions, integers, and refusals."""

import math
import unittest

import derivc
import numpy as np
from derivc import tensor
from numpy.testing import assert_allclose, assert_array_equal

EULER = 0.5772156649015329
APERY = 1.2020569031595942


def assert_same(found, expected):
    assert_array_equal(found.numpy(), expected, strict=True)


class SpecialFunctions(unittest.TestCase):
    def test_closed_forms(self):
        half = -EULER - 2 * math.log(2)
        harmonic = math.fsum(1 / k for k in range(1, 50))
        for order, x, expected in [
            (0, [1, 0.5, -0.5, 50], [-EULER, half, half + 2, harmonic - EULER]),
            (1, [1, 0.5, -0.5, 1e30], [math.pi**2 / 6, math.pi**2 / 2, math.pi**2 / 2 + 4, 1e-30]),
            (2, [1, 0.5, -0.5], [-2 * APERY, -14 * APERY, 16 - 14 * APERY]),
        ]:
            for dtype, tolerance in ((np.float32, 1e-5), (np.float64, 1e-13)):
                with self.subTest(order=order, dtype=dtype):
                    found = derivc.polygamma(order, tensor(x, dtype=dtype))
                    assert_allclose(found.numpy(), expected, rtol=tolerance)

    def test_erfinv_inverts_erf_into_both_tails(self):
        small = np.array([1e-300, 1e-9, -0.3])
        assert_allclose([math.erf(x) for x in tensor(small).erfinv().numpy()], small, rtol=1e-14)
        gaps = 2.0 ** -np.array([1, 10, 30, 53])
        assert_allclose([math.erfc(x) for x in tensor(1 - gaps).erfinv().numpy()], gaps, rtol=1e-13)
        assert_same(tensor([-1.0, 2.0]).erfinv(), np.array([-np.inf, np.nan]))

    def test_halves_round_to_even(self):
        assert_same(tensor([0.5, 1.5, 2.5, -2.5]).round(), np.array([0.0, 2, 2, -2]))


class Integers(unittest.TestCase):
    def test_division_agrees_with_numpy(self):
        for dtype in (np.int32, np.int64):
            limits = np.iinfo(dtype)
            a = np.array([[7], [-7], [0], [limits.max], [limits.min]], dtype)
            b = np.array([2, -2, 7, -1], dtype)
            with self.subTest(dtype=dtype), np.errstate(over="ignore"):
                assert_same(tensor(a).floor_divide(tensor(b)), a // b)
                assert_same(tensor(a).remainder(tensor(b)), a % b)
                assert_same(tensor(a).fmod(tensor(b)), np.fmod(a, b))
                truncated = tensor(a).div(tensor(b), rounding_mode="trunc")
                assert_same(truncated, (a - np.fmod(a, b)) // b)

    def test_large_integers_stay_exact(self):
        big = np.array([2**62 + 1, 3])
        for name in ("floor", "round", "nan_to_num"):
            assert_same(getattr(tensor(big), name)(), big)
        assert_same(tensor(big).clamp(max=2**62 - 1), np.array([2**62 - 1, 3]))
        assert_same(tensor(big).cumsum(0), big.cumsum())
        assert_same(tensor(big).cumprod(0), big.cumprod())
        assert_same(tensor([3, -1, 2]).pow(tensor([39, -3, -1])), np.array([3**39, -1, 0]))

    def test_masks(self):
        mask = np.array([[True, False], [True, True]])
        assert_same(tensor(mask).cumsum(1), mask.cumsum(1))
        assert_same(tensor(mask).all(1), mask.all(1))
        assert_same(tensor(~mask).any(0), (~mask).any(0))
        assert_same(tensor([1, 2]).masked_fill(tensor(mask), 7.5), np.array([[7, 2], [7, 7]]))


class Selection(unittest.TestCase):
    def test_every_rank_agrees_with_a_stable_sort(self):
        rising = np.arange(150)
        shuffled = np.random.default_rng(0).integers(40, size=300)
        for line in (shuffled, np.zeros(300), np.concatenate([rising, rising[::-1]])):
            order = np.argsort(line, kind="stable")
            for k in range(1, len(line) + 1):
                self.assertEqual(tensor(line).kthvalue(k)[1].item(), order[k - 1])
                assert_same(tensor(line).topk(k, largest=False)[1], order[:k])

    def test_nan_is_the_extreme_and_the_median(self):
        line = tensor([1, np.nan, 0, 2, 3])
        for _, index in (line.min(0), line.max(0), line.median(0)):
            self.assertEqual(index.item(), 1)


class Reductions(unittest.TestCase):
    def test_float32_does_not_drift(self):
        tenths = tensor(np.full(1_000_000, 0.1, np.float32))
        assert_allclose(tenths.cumsum(0).numpy()[-1], 1e5, rtol=1e-7)
        assert_allclose(tenths.norm().item(), 100, rtol=1e-7)
        self.assertEqual(tenths.var().item(), 0)

    def test_the_zero_norm_counts_nan(self):
        assert_same(derivc.linalg_vector_norm(tensor([0.0, math.nan, -2.0]), 0), 2.0)

    def test_distances_in_several_blocks(self):
        a, b = np.random.default_rng(0).normal(size=(2, 150, 8))
        leaves = [tensor(a, requires_grad=True), tensor(b, requires_grad=True)]
        found = derivc.ops._euclidean_dist(*leaves)
        differences = a[:, None] - b
        distances = np.linalg.norm(differences, axis=-1)
        assert_allclose(found.numpy(), distances)
        found.sum().backward()
        directions = differences / distances[..., None]
        assert_allclose(leaves[0].grad.numpy(), directions.sum(1))
        assert_allclose(leaves[1].grad.numpy(), -directions.sum(0))


class Refusals(unittest.TestCase):
    def test_each_names_its_cause(self):
        x, empty = tensor([[1.0, 2.0]]), tensor(np.zeros((2, 0)))
        for cause, call in [
            ("divided by zero", lambda: tensor([1]).remainder(0)),
            ("divided by zero", lambda: tensor([1]).floor_divide(tensor([0]))),
            ("rounding_mode", lambda: x.div(x, rounding_mode="up")),
            ("approximate", lambda: x.gelu(approximate="cubic")),
            ("at least one", x.clamp),
            ("negative", lambda: derivc.polygamma(-1, x)),
            ("out of range", lambda: x.topk(3)),
            ("out of range", lambda: x.kthvalue(0)),
            ("out of range", lambda: x.cumsum(2)),
            ("twice", lambda: x.amax([1, -1])),
            ("empty", lambda: empty.amin([1])),
            ("no norm", lambda: empty.norm(math.inf, [1])),
            ("zero-dimensional", lambda: x.masked_fill(x > 1, x)),
        ]:
            with self.subTest(cause), self.assertRaisesRegex(derivc.Error, cause):
                call()
