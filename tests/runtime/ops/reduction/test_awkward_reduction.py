"""Derivatives of norms, moments and other reductions, where the textbook formula fails."""

from functools import partial
from itertools import product
from math import inf, nan, sqrt

import derivc
import numpy as np
from derivative_case import Case, ops


class Derivatives(Case):
    def test_means_and_directions_of_differences_that_overflow(self):
        self.check(lambda x: ops.mse_loss(x, -x.detach()), [[1.7e308] * 8], [[8.5e307] * 8])
        for dtype, far in ((np.float32, 3e38), (np.float64, 1.7e308)):
            slopes = [far * 0.4] + [far * -0.1] * 4
            self.check(partial(ops.var, correction=-3), [[far] + [-far] * 4], [slopes], dtype=dtype)
            points = [[[0.6 * far, 0.8 * far]], [[-0.6 * far, -0.8 * far]]]
            self.check(ops._euclidean_dist, points, [[[0.6, 0.8]], [[-0.6, -0.8]]], dtype=dtype)

    def test_norms(self):
        for scale in (1e-30, 1e25, 8e37):
            self.check32(ops.linalg_vector_norm, [[3 * scale, -4 * scale]], [[0.6, -0.8]])
        self.check(ops.linalg_vector_norm, [[1.2e308, 1.6e308]], [[0.6, 0.8]])
        self.check(ops.dist, [[3e-200, 0], [0, 4e-200]], [[0.6, -0.8], [-0.6, 0.8]])
        self.check(ops.dist, [[1.2e308, 0], [-1.2e308, 1e308]], [[12 / 13, -5 / 13]])
        self.check(lambda x: x.norm(3), [[1e200, -1e200]], [[2 ** (-2 / 3), -(2 ** (-2 / 3))]])
        self.check(lambda x: x.norm(1.5), [[1e-300, 1e300]], [[1e-300, 1]])
        self.check(lambda x: x.norm(-2), [[1e-200, 1e-200]], [[2**-1.5, 2**-1.5]])
        self.check32(lambda x: x.renorm(2, 0, 5), [[[3e25, 4e25]]], [[[1.6e-26, -1.2e-26]]])

    def test_moments(self):
        self.check32(ops.std, [[1e30, 3e30]], [[-sqrt(0.5), sqrt(0.5)]])
        self.check(ops.std, [[1e-200, 3e-200]], [[-sqrt(0.5), sqrt(0.5)]])
        self.check(ops.std, [[1.5e308, 1.7e308]], [[-sqrt(0.5), sqrt(0.5)]])
        self.check32(ops.var, [[1e30, 3e30]], [[-2e30, 2e30]])

    def test_small_differences_of_large_numbers(self):
        self.check32(ops.var, [[2**23, 2**23, 2**23 + 1]], [[-1 / 3, -1 / 3, 2 / 3]])
        self.check(ops.var, [[2**52, 2**52, 2**52 + 1]], [[-1 / 3, -1 / 3, 2 / 3]])
        points = [[[1e9, 1e9]], [[1e9 + 3, 1e9 + 4]]]
        self.check(ops._euclidean_dist, points, [[[-0.6, -0.8]], [[0.6, 0.8]]])
        self.check(lambda x: x.cumsum(0), [[1, 1]], [[1e20, 1]], cotangent=[1e20, 1])

    def test_averages_of_nothing_are_constant(self):
        for reduce in (ops.mean, ops.nanmean, ops.median, ops.var, ops.std):
            for function in (reduce, lambda x: ops.logsumexp(x, [0])):
                empty = derivc.tensor([])
                self.assertEqual(derivc.jvp(function, [empty], [empty])[1][0].item(), 0)
        self.check(lambda x: ops.nanmean(x, [1]), [[[nan, nan], [1, nan]]], [[[0, 0], [1, 0]]])

    def test_nan_that_is_passed_over(self):
        self.check(ops.fmax, [[nan, 1], [2, nan]], [[0, 1], [1, 0]])
        self.check(ops.nanmean, [[nan, 1, 3]], [[0, 0.5, 0.5]])
        self.check(ops.nan_to_num, [[nan, inf, 1]], [[0, 0, 1]])

    def test_no_elements_and_no_dimensions(self):
        for reduce in (ops.prod, ops.linalg_vector_norm, ops.nansum):
            self.check(reduce, [[]], [[]])
        for along in (ops.cumsum, ops.cumprod, ops.logcumsumexp, ops.prod, ops.logsumexp, ops.amax):
            self.check(lambda x, along=along: along(x, 0), [3], [1])

    def test_the_tip_of_a_cone_has_slope_zero(self):
        for order in (0.5, 1, 2, 3, inf):
            self.check(partial(ops.linalg_vector_norm, ord=order), [[0, 0]], [[0, 0]])
        self.check(ops.std, [[0.1, 0.1, 0.1]], [[0, 0, 0]])
        self.check(ops.hypot, [0, 0], [0, 0])
        self.check(ops._euclidean_dist, [[[1, 2]], [[1, 2]]], [[[0, 0]], [[0, 0]]])

    def test_ties(self):
        for function in (ops.amax, ops.max, ops.median):
            self.check(function, [[7, 1, 7]], [[0.5, 0, 0.5]])
        self.check(ops.minimum, [1, 1], [0.5, 0.5])
        self.check(lambda x: x.min(0)[0], [[1, 1]], [[1, 0]])
        self.check(lambda x: x.cummax(0)[0], [[1, 1, 0]], [[1, 2, 0]])

    def test_renorm_of_a_dominant_element(self):
        for p, (dtype, x) in product(
            (1, 1.5, 3, 6), ((np.float32, 4e4), (np.float64, 1e13), (np.complex128, 1e13))
        ):
            norm = (x**p + 1) ** (1 / p)
            slope = 2 * (norm ** (1 - p) + 1e-7) / (norm + 1e-7) ** 2
            self.along(
                lambda rows, p=p: rows.renorm(p, 1, 2)[1, 0].real,
                [[1, 0.5], [x, 0.5]],
                [[0, 1], [1, 1]],
                [slope],
                dtype=dtype,
            )

    def test_curvature_of_a_norm_along_its_dominant_element(self):
        for p, x in ((2, 1e6), (3, 1e5), (1.5, 1e9), (-2, 1e-6)):
            curvature = (p - 1) * x ** (p - 2) * (x**p + 1) ** (1 / p - 2)
            self.along(
                partial(ops.linalg_vector_norm, ord=p),
                [1, x],
                [0, 1],
                [None, curvature],
                dtype=np.float32,
            )
