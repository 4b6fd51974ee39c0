"""Bessel functions, distribution functions and the binary form of numbers, into their tails."""

import math
from math import inf, nan, pi, sqrt

import derivc
import numpy as np
from derivative_case import Case, constant, ops
from numpy.testing import assert_allclose, assert_array_equal

TOLERANCES = (np.float32, 2e-5), (np.float64, 1e-12)


def scaled_bessel(order, x):
    """By the trapezoidal rule, which converges exponentially on a periodic integrand."""
    angles = np.linspace(0, 2 * pi, 2048, endpoint=False)
    return np.mean(np.exp(x * np.cos(angles) - abs(x)) * np.cos(order * angles))


def poisson_below(count, rate):
    terms = (k * math.log(rate) - rate - math.lgamma(k + 1) for k in range(count))
    return math.fsum(map(math.exp, terms))


class Values(Case):
    def test_bessel_functions_on_both_sides_of_the_change_of_series(self):
        points = [0.5, -3, 21.75, 22, -23.75, 24, 80]
        for order, plain, scaled in [
            (0, ops.i0, ops.special_i0e),
            (1, ops.special_i1, ops.special_i1e),
        ]:
            expected = np.array([scaled_bessel(order, x) for x in points])
            for dtype, rtol in TOLERANCES:
                x = constant(points, dtype)
                assert_allclose(scaled(x).numpy(), expected, rtol)
                assert_allclose(plain(x).numpy(), expected * np.exp(np.abs(points)), rtol)
        assert_array_equal(ops.special_i1(constant([0, -inf, nan])).numpy(), [0, -inf, nan])
        self.along(ops.special_i1, 0, 1, [1 / 2, 0, 3 / 8])

    def test_scaled_tail(self):
        points = [-5, 0, 2.875, 3, 9, 25]
        for dtype, rtol in TOLERANCES:
            found = ops.special_erfcx(constant(points, dtype)).numpy()
            assert_allclose(found, [math.exp(x * x) * math.erfc(x) for x in points], rtol)
        self.along(ops.special_erfcx, 1e8, 1, np.array([-1e-16, 2e-24]) / sqrt(pi))

    def test_normal_probability_keeps_its_digits(self):
        points = np.arange(-12.5, 7, 2**-6)  # whose squares are exact
        expected = [math.erfc(-x / sqrt(2)) / 2 for x in points]
        for dtype, rtol in (np.float32, 8e-7), (np.float64, 1e-13):
            assert_allclose(ops.special_ndtr(constant(points, dtype)).numpy(), expected, rtol)
            ends = ops.special_ndtr(constant([-inf, -1e30, 0, 1e30, inf, nan], dtype))
            assert_array_equal(ends.numpy(), [0, 0, 0.5, 1, 1, nan])

    def test_normal_quantile_inverts_the_probability(self):
        chances = np.array([1e-300, 1e-20, 0.05, 0.1, 0.5, 0.95])
        quantiles = ops.special_ndtri(constant(chances))
        assert_allclose([math.erfc(-x / sqrt(2)) / 2 for x in quantiles.numpy()], chances, 1e-12)
        assert_allclose(ops.special_log_ndtr(quantiles).numpy(), np.log(chances), 1e-13)
        assert_array_equal(ops.special_ndtri(constant([0, 1, 2])).numpy(), [-inf, inf, nan])

    def test_slopes_of_the_log_probability(self):
        self.along(ops.special_log_ndtr, -1e9, 1, [1e9, -1])
        self.along(ops.special_log_ndtr, 0, 1, [sqrt(2 / pi), -2 / pi])
        self.along(ops.special_log_ndtr, 50, 1, [0, 0])

    def test_incomplete_gamma_is_a_poisson_sum(self):
        for shape, x in [(1, 0.5), (3, 40), (19, 18), (20, 22), (300, 280), (300, 400)]:
            expected = poisson_below(shape, x)
            assert_allclose(ops.igammac(constant(shape), constant(x)).item(), expected, 1e-11)
            assert_allclose(ops.igamma(constant(shape), constant(x)).item(), 1 - expected, 1e-11)

    def test_incomplete_gamma_of_a_large_shape(self):
        for shape in (9e5, 2e6, 1e30):
            found = ops.igamma(constant(shape), constant(shape)).item()
            assert_allclose(found, 0.5 + 1 / (3 * sqrt(2 * pi * shape)), 1e-8)

    def test_incomplete_gamma_at_zero(self):
        for shape, expected in [(1, [1, -1, 1]), (2, [0, 1, -2]), (3, [0, 0, 1])]:
            self.along(lambda x, a=shape: ops.igamma(constant(a), x), 0, 1, expected)

    def test_the_shape_of_the_gamma_distribution_has_no_gradient(self):
        shape = derivc.tensor(2.0, requires_grad=True)
        with self.assertRaisesRegex(derivc.Error, "shape"):
            derivc.grad([ops.igamma(shape, constant(1))], [shape])

    def test_binary_form(self):
        x = np.array([5e-324, -3, 0, 1.7e308, inf])
        mantissa, exponent = ops.frexp(constant(x))
        assert_array_equal(exponent.numpy(), [-1073, 2, 0, 1024, 0])
        assert_array_equal(ops.ldexp(mantissa, exponent).numpy(), x)
        for dtype in (np.float32, np.float64):
            info = np.finfo(dtype)
            sizes = np.array([0, info.smallest_subnormal, info.tiny, 1, info.max, inf], dtype)
            start, end = np.meshgrid(*[np.concatenate([sizes, -sizes, [dtype(nan)]])] * 2)
            found = ops.nextafter(derivc.tensor(start), derivc.tensor(end)).numpy()
            with np.errstate(over="ignore"):
                expected = np.nextafter(start, end)
            assert_array_equal(found, expected, strict=True)
            assert_array_equal(np.signbit(found[:-1, :-1]), np.signbit(expected[:-1, :-1]))

    def test_the_gradient_passes_straight_through_quantisation(self):
        def quantise(x):
            return ops.fake_quantize_per_tensor_affine(x, 0.5, 3, 0, 7)

        x = [0.25, 0.75, 2.2, 2.3, -inf]
        assert_array_equal(quantise(constant(x)).numpy(), [0, 1, 2, 2, -1.5])
        self.check(quantise, [x], [[1, 1, 1, 0, 0]])
