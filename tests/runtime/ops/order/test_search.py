"""Searching, counting and quantiles, against NumPy."""

from itertools import product
from math import inf, nan

import derivc
import numpy as np
from derivative_case import Case, constant, ops
from derivc import tensor
from numpy.testing import assert_allclose, assert_array_equal

random = np.random.default_rng(0)


class Search(Case):
    def test_searchsorted(self):
        values = np.array([[-inf, 0, 1.5], [2, 9, nan]])
        for length, side in product(range(10), ("left", "right")):
            line = random.choice([0, 1, 2, 3, nan], length)
            expected = np.searchsorted(np.sort(line), values, side)
            found = ops.searchsorted(tensor(np.sort(line)), tensor(values), side=side)
            assert_array_equal(found.numpy(), expected, strict=True)
            sorter = tensor(np.argsort(line))
            found = ops.searchsorted(tensor(line), tensor(values), side=side, sorter=sorter)
            assert_array_equal(found.numpy(), expected)

    def test_a_line_for_each_row(self):
        lines, values = tensor([[1, 3, 5], [2, 4, 6]]), tensor([[3], [3]])
        assert_array_equal(ops.searchsorted(lines, values, right=True).numpy(), [[2], [1]])
        assert_array_equal(derivc.vmap(ops.bucketize)(values, lines).numpy(), [[1], [1]])
        self.assertEqual(ops.bucketize(2.5, lines[0]).item(), 1)

    def test_bincount(self):
        bins, weights = random.integers(0, 5, 9), random.normal(size=9)
        assert_array_equal(ops.bincount(tensor(bins)).numpy(), np.bincount(bins), strict=True)
        found = ops.bincount(tensor(bins), tensor(weights), 7)
        assert_allclose(found.numpy(), np.bincount(bins, weights, 7))

    def test_unique(self):
        x = random.integers(0, 2, (9, 3))
        for dim in (0, 1):
            expected = np.unique(x, False, True, True, dim)
            for found, wanted in zip(ops.unique_dim(tensor(x), dim, True, True, True), expected):
                assert_array_equal(found.numpy(), wanted)
        values, inverse, counts = ops._unique2(tensor(x), True, True, True)
        assert_array_equal(values.numpy()[inverse.numpy()], x)
        assert_array_equal(counts.numpy(), np.bincount(x.ravel()))
        found = ops.unique_consecutive(tensor([4, 4, 1, 4]), True, True)
        self.assertEqual([t.numpy().tolist() for t in found], [[4, 1, 4], [0, 0, 1, 2], [2, 1, 1]])
        self.assertEqual(
            [t.shape for t in ops._unique2(constant([]), True, True, True)], [(0,)] * 3
        )

    def test_quantiles_of_lines_with_nan(self):
        x, q = np.array([[3, nan, 1, 7], [4, 2, 8, 6]]), [0, 0.3, 1]
        for method in ("linear", "lower", "higher", "midpoint", "nearest"):
            for ours, theirs in (ops.quantile, np.quantile), (ops.nanquantile, np.nanquantile):
                found = ours(tensor(x), constant(q), 1, interpolation=method)
                assert_allclose(found.numpy(), theirs(x, q, 1, method=method))

    def test_nan_has_no_share_in_a_median_that_skips_it(self):
        self.check(ops.nanmedian, [[0, nan, 0, 1, nan]], [[0.5, 0, 0.5, 0, 0]])

    def test_refusals(self):
        x = constant([1, 2])
        for message, call in [
            ("between 0 and 1", lambda: ops.quantile(x, 1.5)),
            ("between 0 and 1", lambda: derivc.vmap(lambda q: ops.quantile(x, q))(x)),
            ("interpolation", lambda: ops.quantile(x, 0.5, interpolation="cubic")),
            ("side", lambda: ops.searchsorted(x, x, side="left", right=True)),
            ("out of range", lambda: ops.bincount(tensor([1, -1]))),
        ]:
            self.assertRaisesRegex(derivc.Error, message, call)
