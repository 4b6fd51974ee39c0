"""Kernels with a fast path, on inputs long enough to reach it and odd enough to leave it."""

import itertools
import math
import unittest
from fractions import Fraction

import derivc
import numpy as np
from numpy.testing import assert_allclose, assert_array_equal

ops = derivc.ops
DTYPES = (np.float32, np.float64)
random = np.random.default_rng(0)


def anywhere_in_range(dtype, *shape):
    """Both signs, and every exponent from the subnormals up."""
    info = np.finfo(dtype)
    exponents = random.integers(info.minexp - info.nmant + 1, info.maxexp, shape)
    return np.ldexp(
        random.uniform(0.5, 1, shape) * random.choice([-1, 1], shape), exponents
    ).astype(dtype)


def apply(op, *arguments):
    return op(*(derivc.tensor(x) if isinstance(x, np.ndarray) else x for x in arguments))


class LongLines(unittest.TestCase):
    def test_remainders_are_exact(self):
        for dtype in DTYPES:
            divisors = random.uniform(-3, 3, 4000).astype(dtype)
            multiples = divisors * np.floor(2 ** random.uniform(0, 60, 4000)).astype(dtype)
            odd = np.array([0, -0.0, 1, -1, np.inf, -np.inf, np.nan], dtype)
            for x, y in [
                (multiples, divisors),
                (np.nextafter(multiples, dtype(0)), divisors),
                anywhere_in_range(dtype, 2, 4000),
                np.meshgrid(odd, odd),
            ]:
                with np.errstate(invalid="ignore"):
                    found, expected = apply(ops.fmod, x, y).numpy(), np.fmod(x, y)
                assert_array_equal(found, expected)
                is_zero = expected == 0
                assert_array_equal(np.signbit(found[is_zero]), np.signbit(expected[is_zero]))

    def test_products_leave_the_range_and_come_back(self):
        for dtype in DTYPES:
            for length in (1, 17, 50):
                line = anywhere_in_range(dtype, length)
                balance = np.ldexp(dtype(1), -np.frexp(line)[1] // 2)
                line = np.concatenate([line, balance, balance])
                exact = float(math.prod(map(Fraction, line.tolist())))
                lines = np.stack([random.permutation(line) for _ in range(259)])
                for found in (apply(ops.prod, lines, 1), apply(ops.prod, lines.T, 0)):
                    assert_allclose(found.numpy(), exact, rtol=150 * np.finfo(dtype).eps)
                leaf = derivc.tensor(lines.T, requires_grad=True)
                leaf.prod(0).sum().backward()
                with np.errstate(over="ignore"):
                    slopes = (exact / lines.T.astype(float)).astype(dtype)
                info = np.finfo(dtype)
                assert_allclose(leaf.grad.numpy(), slopes, rtol=150 * info.eps, atol=info.tiny)

    def test_products_with_zeros_and_infinities(self):
        lines = np.full((4, 70), 1e-300)
        lines[:, 5], lines[:, 68] = [0, np.inf, 0, np.nan], [1, -1, np.inf, 0]
        for found in (apply(ops.prod, lines, 1), apply(ops.prod, lines.T, 0)):
            assert_array_equal(found.numpy(), [0, -np.inf, np.nan, np.nan])

    def test_a_few_of_many_are_those_of_a_stable_sort(self):
        lines = random.integers(40, size=(3, 500)).astype(np.float32)
        lines[1].sort()
        lines[2, ::100] = np.nan
        order = lines.argsort(kind="stable")
        for k in (1, 7, 242, 499):
            assert_array_equal(apply(ops.topk, lines, k, 1, False)[1].numpy(), order[:, :k])
            assert_array_equal(apply(ops.kthvalue, lines, k)[1].numpy(), order[:, k - 1])

    def test_moments_of_plain_rows_beside_extreme_ones(self):
        rows = random.normal(size=(4, 5003))
        scales = np.array([1, 1e-200, 0, 1e305])
        scaled = rows * scales[:, None]
        assert_allclose(
            apply(ops.std, scaled, [1]).numpy(), rows.std(1, ddof=1) * scales, rtol=1e-13
        )
        for order in (2, 3, 2.5):
            found = apply(ops.linalg_vector_norm, scaled, order, [1]).numpy()
            assert_allclose(found, np.linalg.norm(rows, order, 1) * scales, rtol=1e-13)
        self.assertEqual(apply(ops.var, np.full(5003, 0.1)).item(), 0)

    def test_shortened_rows_beside_extreme_ones(self):
        rows = random.normal(size=(5, 103))
        directions = rows / np.linalg.norm(rows, axis=1, keepdims=True)
        lengths = np.array([[3], [0.5], [1e-200], [0], [1e305]])
        expected = directions * np.where(lengths > 2, 2 * lengths / (lengths + 1e-7), lengths)
        assert_allclose(apply(ops.renorm, directions * lengths, 2, 0, 2).numpy(), expected, 1e-14)
        assert_array_equal(apply(ops.renorm, rows, 2, 0, 0).numpy(), 0)

    def test_the_inverse_error_function_up_to_its_ends(self):
        for dtype in DTYPES:
            info = np.finfo(dtype)
            central = np.append(np.geomspace(info.tiny, 0.5, 500), random.uniform(0, 0.5, 500))
            y = np.append(central, 1 - np.geomspace(info.epsneg, 0.5, 2000)).astype(dtype)
            for x, wanted in zip(apply(ops.erfinv, y).numpy().tolist(), y.tolist()):
                residual = math.erf(x) - wanted if wanted < 0.5 else 1 - wanted - math.erfc(x)
                self.assertLess(abs(residual) * math.exp(x * x), 4 * info.eps * x)

    def test_scans_across_long_rows(self):
        x, seed = random.integers(-4, 5, (2, 2, 37, 3, 21)).astype(np.float32)
        leaf = derivc.tensor(x, requires_grad=True)
        sums = leaf.cumsum(1)
        assert_array_equal(sums.numpy(), x.cumsum(1))
        gradient = derivc.grad(sums, leaf, derivc.tensor(seed))[0]
        assert_array_equal(gradient.numpy(), seed[:, ::-1].cumsum(1)[:, ::-1])

    def test_flips_of_any_layout(self):
        for dtype in (*DTYPES, np.uint8, np.complex64, np.complex128):
            x = random.integers(99, size=(19, 3, 150)).astype(dtype)
            for order in itertools.permutations(range(3)):
                moved = derivc.tensor(x).permute(order)
                for dims in ([0], [1], [2], [0, 2], [0, 1, 2]):
                    assert_array_equal(moved.flip(dims).numpy(), np.flip(x.transpose(order), dims))

    def test_indices_of_which_many_are_neighbours(self):
        index = np.array([7, 3, *range(2, 41), 3, 40])
        for shape in ((3, 45), (3, 45, 2)):
            x = random.integers(99, size=shape).astype(float)
            source = random.integers(99, size=x[:, index].shape).astype(float)
            written, added = x.copy(), x.copy()
            for place, row in zip(index, source.swapaxes(0, 1)):
                written[:, place] = row
                added[:, place] += row
            assert_array_equal(apply(ops.index_select, x, 1, index).numpy(), x[:, index])
            assert_array_equal(apply(ops.index_copy, x, 1, index, source).numpy(), written)
            assert_array_equal(apply(ops.index_add, x, 1, index, source).numpy(), added)

    def test_one_bad_index_among_many_is_named(self):
        for place in (0, 7, 511, 512, 1029):
            for bad in (-1, 5, -(2**63), 2**63 - 1):
                indices = random.integers(5, size=(2, 1030))
                indices[1, place] = bad
                with self.assertRaisesRegex(Exception, f"index {bad} is out of range"):
                    apply(ops.index_select, np.zeros(5), 0, indices[1])
                with self.assertRaisesRegex(Exception, f"index {bad} .* dimension 1"):
                    apply(ops.sparse_coo_tensor, indices, np.zeros(1030), [5, 5])

    def test_sums_that_pass_over_nan(self):
        rows = random.integers(9, size=(3, 5003)).astype(np.float32)
        rows[rows == 4] = np.nan
        rows[1, 7] = -np.inf
        for dim in (None, 0, 1):
            assert_array_equal(apply(ops.nansum, rows, dim).numpy(), np.nansum(rows, dim))

    def test_each_pair_once_in_any_norm(self):
        points = random.uniform(-1, 1, (37, 70))
        first, second = np.triu_indices(len(points), 1)
        for order in (0, 1, 1.5, 2, 3, np.inf):
            expected = np.linalg.norm(points[first] - points[second], order, axis=1)
            assert_allclose(apply(ops.pdist, points, float(order)).numpy(), expected, rtol=1e-14)

    def test_distances_at_every_scale(self):
        for dtype in DTYPES:
            info = np.finfo(dtype)
            x, y = (random.uniform(-1, 1, (2, count, 3)).astype(dtype) for count in (5, 37))
            y[:, 0] = x[:, 0]
            differences = x[:, :, None].astype(float) - y[:, None]
            distances = np.linalg.norm(differences, axis=-1)
            directions = differences / np.where(distances == 0, 1, distances)[..., None]
            for exponent in (0, info.minexp + 30, info.maxexp - 30, info.maxexp):
                leaves = [derivc.tensor(np.ldexp(points, exponent), True) for points in (x, y)]
                found = ops._euclidean_dist(*leaves)
                with np.errstate(over="ignore"):
                    expected = np.ldexp(distances.astype(dtype), exponent)
                assert_allclose(found.numpy(), expected, rtol=8 * info.eps)
                first, second = derivc.grad(found, leaves, ops.ones_like(found))
                assert_allclose(first.numpy(), directions.sum(2), atol=100 * info.eps)
                assert_allclose(second.numpy(), -directions.sum(1), atol=100 * info.eps)
