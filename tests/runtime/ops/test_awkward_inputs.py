"""Derivatives where the textbook formula fails, in both modes.

The cases are model-labelled. Each expected value is a closed form, or its leading term where the
rest is below the tolerance.
"""

import unittest
from functools import partial
from math import exp, inf, log, nan, pi, sqrt

import derivc
import numpy as np
from numpy.testing import assert_allclose

ops = derivc.ops
TOLERANCES = {np.float32: 2e-5, np.float64: 1e-11}


class Case(unittest.TestCase):
    def check(self, function, inputs, gradients, *, cotangent=1, dtype=np.float64):
        """Compares every element, however small, with each mode's derivative of the output."""
        leaves = [derivc.tensor(x, requires_grad=True, dtype=dtype) for x in inputs]
        output = function(*leaves)
        weights = np.broadcast_to(np.array(cotangent, dtype), output.shape)
        pulled = derivc.grad([output], leaves, [derivc.tensor(weights)])
        for index, expected in enumerate(gradients):
            pushed = np.empty(leaves[index].shape)
            for position in np.ndindex(pushed.shape):
                tangent = self.push(function, leaves, index, position)
                pushed[position] = np.sum(weights * tangent, dtype=np.float64)
            for mode, found in (("reverse", pulled[index].numpy()), ("forward", pushed)):
                message = f"{mode} mode, input {index}"
                assert_allclose(found, expected, rtol=TOLERANCES[dtype], err_msg=message)

    def check32(self, *arguments, **options):
        self.check(*arguments, dtype=np.float32, **options)

    @staticmethod
    def push(function, leaves, index, position):
        direction = np.zeros(leaves[index].shape, leaves[index].dtype)
        direction[position] = 1

        def of_one(x):
            return function(*leaves[:index], x, *leaves[index + 1 :])

        return derivc.jvp(of_one, [leaves[index]], [derivc.tensor(direction)])[1][0].numpy()


def gradient_of(function):
    """The gradient of a function's sum, as a function that can be differentiated again."""

    def gradient(x):
        output = function(x).sum()
        return derivc.grad([output], [x], create_graph=True)[0]

    return gradient


def hessian(function, point):
    x = derivc.tensor(point, requires_grad=True, dtype=np.float64)
    slopes = gradient_of(function)(x)
    return [derivc.grad([slopes[i]], [x], retain_graph=True)[0].numpy() for i in range(len(point))]


class Range(Case):
    """An intermediate overflows or underflows, although the answer fits."""

    def test_inverse_trigonometry(self):
        self.check32(ops.asinh, [[-5e30, 3e38]], [[2e-31, 1 / 3e38]])
        self.check32(ops.acosh, [[4e30]], [[2.5e-31]])
        self.check(ops.atan, [[1e155]], [[1e-310]])
        self.check32(ops.atan2, [3e-25, 4e-25], [1.6e24, -1.2e24])
        self.check32(ops.atan2, [3e25, -4e25], [-1.6e-26, -1.2e-26])

    def test_hypot_whose_own_value_is_out_of_range(self):
        self.check32(ops.hypot, [2.4e38, -3.2e38], [0.6, -0.8])
        self.check(ops.hypot, [5e-324, 5e-324], [sqrt(0.5), sqrt(0.5)])

    def test_quotients_and_logarithms(self):
        self.check(ops.div, [1e200, 1e200], [1e-200, -1e-200])
        self.check(ops.addcdiv, [0, 1e-200, 1e-200], [1, 1e200, -1e200])
        self.check(ops.log10, [1e308], [1e-308 / log(10)])
        self.check32(ops.rsqrt, [1e-24], [-5e35])

    def test_products(self):
        self.check(ops.prod, [[1e-200, 1e-180, 2]], [[2e-180, 2e-200, 0]])
        factors = [1e200, 1e200, 1e-200, 1e-200]
        self.check(ops.prod, [factors], [[1e-200, 1e-200, 1e200, 1e200]])
        self.check32(
            lambda x: x.prod(1), [[[1e25, 1e25, 1e-20, 1e-20]]], [[[1e-15, 1e-15, 1e30, 1e30]]]
        )

    def test_running_product_that_underflows_and_recovers(self):
        running = partial(ops.cumprod, dim=0)
        self.check(running, [[1e-200, 1e-200, 1e200, 1e200]], [[1e200, 1e200, 1e-200, 1e-200]])

    def test_differences_that_overflow(self):
        x = derivc.tensor([1e308] * 8, requires_grad=True)
        assert_allclose(derivc.grad(ops.mse_loss(x, -x.detach()), x)[0].numpy(), 5e307)
        weight = derivc.tensor(0.5, requires_grad=True)
        between = ops.lerp(derivc.tensor(-1e308), derivc.tensor(1e308), weight)
        self.assertEqual(derivc.grad(between, weight, derivc.tensor(0.25))[0].item(), 5e307)

    def test_means_and_directions_of_differences_that_overflow(self):
        self.check(lambda x: ops.mse_loss(x, -x.detach()), [[1.7e308] * 8], [[8.5e307] * 8])
        for dtype, far in ((np.float32, 3e38), (np.float64, 1.7e308)):
            slopes = [far * 0.4] + [far * -0.1] * 4
            self.check(partial(ops.var, correction=-3), [[far] + [-far] * 4], [slopes], dtype=dtype)
            points = [[[0.6 * far, 0.8 * far]], [[-0.6 * far, -0.8 * far]]]
            self.check(ops._euclidean_dist, points, [[[0.6, 0.8]], [[-0.6, -0.8]]], dtype=dtype)

    def test_powers_whose_exponent_cannot_be_lowered(self):
        for base, exponent, slope in [
            (2.0**-1060, 2.0**-100, 2.0**960),
            (-1, 2.0**60, -(2.0**60)),
            (1e-300, 0.25, 0.25e225),
            (0, 0.25, inf),
            (inf, 0.25, 0),
        ]:
            self.check(ops.pow, [base, exponent], [slope])
            self.check(partial(ops.pow, exponent=exponent), [base], [slope])
        self.check32(ops.pow, [-1 - 2**-23, 2**25], [-(2**25) * exp(4)])

    def test_a_gate_that_underflows(self):
        for logit in (800, -800):
            slopes = [float(logit > 0), 1e300 * exp(-400) * exp(-400)]
            self.check(ops.glu, [[1e300, logit]], [slopes])
        assert_allclose(hessian(ops.glu, [3, 0]), [[0, 0.25], [0.25, 0]])

    def test_class_weights_whose_total_overflows(self):
        for dtype, huge in ((np.float32, 1e38), (np.float64, 5e307)):
            weight = derivc.tensor([huge, 3 * huge], dtype=dtype)
            loss = partial(ops.nll_loss, target=derivc.tensor([0, 1]), weight=weight)
            self.check(loss, [[[-1, -2], [-3, -5]]], [[[-0.25, 0], [0, -0.75]]], dtype=dtype)
            assert_allclose(loss(derivc.tensor([[-1, -2], [-3, -5]], dtype=dtype)).item(), 4, 1e-6)

    def test_a_beta_that_float32_cannot_hold(self):
        for beta, distance, slope in ((1e-60, -2, -1), (1e-60, 0, 0), (1e50, 1e30, 1e-20)):
            self.check32(partial(ops.smooth_l1_loss, beta=beta), [distance, 0], [slope, -slope])

    def test_an_inverse_deviation_that_overflows(self):
        unit, seed = 2.0**-1060, 2.0**-100
        x = derivc.tensor([-unit, 0, unit], requires_grad=True)
        output = ops.layer_norm(x, [3], None, None, 0.0)
        found = derivc.grad(output, x, derivc.tensor([seed, 0, 0]))[0].numpy()
        assert_allclose(found, np.array([1, -2, 1]) * sqrt(1.5) / 6 * (seed / unit))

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

    def test_activations_far_out(self):
        for function in (ops.silu, ops.mish, ops.gelu, partial(ops.gelu, approximate="tanh")):
            self.check32(function, [[-inf, -1e30, 1e30, inf]], [[0, 0, 1, 1]])
        self.check32(ops.silu, [-90], [-89 * exp(-90)])
        self.check(ops.elu, [[1000, -700]], [[1, exp(-700)]])
        self.check(partial(ops.softplus, threshold=1e9), [[1000, -700]], [[1, exp(-700)]])


class Cancellation(Case):
    def test_tails(self):
        self.check(ops.expm1, [-45], [exp(-45)])
        self.check(ops.tanh, [30], [4 * exp(-60)])
        self.check(ops.sigmoid, [50], [exp(-50)])
        self.check(ops.log_sigmoid, [[50, -50]], [[exp(-50), 1]])
        self.check(ops.celu, [-50], [exp(-50)])
        self.check(ops.mish, [-50], [-49 * exp(-50)])
        series = 1 - 30**-2 + 30**-4 - 3 * 30**-6 + 15 * 30**-8
        self.check(ops.gelu, [-30], [-30 * series * exp(-450) / sqrt(2 * pi)])

    def test_ends_of_a_domain(self):
        gap = 2**-20
        self.check32(ops.asin, [1 - gap], [1 / sqrt(gap * (2 - gap))])
        self.check32(ops.atanh, [gap - 1], [1 / (gap * (2 - gap))])
        self.check32(ops.acosh, [1 + gap], [1 / sqrt(gap * (2 + gap))])

    def test_sinc(self):
        self.check(ops.sinc, [[0, 1e-9, 1e15 + 1]], [[0, -(pi**2) * 1e-9 / 3, -1 / (1e15 + 1)]])
        self.check32(ops.sinc, [1e-3], [-(pi**2) * 1e-3 / 3])

    def test_lgamma_beside_its_minimum(self):
        self.check32(ops.lgamma, [1.4616321325302124], [-1.2438149938918909e-08 * 0.96767224545])

    def test_a_class_that_has_nearly_all_the_probability(self):
        softmax = partial(ops.softmax, dim=0)
        self.check(softmax, [[50, 0]], [[exp(-50), -exp(-50)]], cotangent=[1, 0])
        for dtype in (np.float32, np.float64):
            for gap in range(2, 80, 3):
                rest = 1 / (1 + exp(gap))
                point, direction = (derivc.tensor(x, dtype=dtype) for x in ([gap, 0], [7.25, 7]))
                tangent = derivc.jvp(partial(ops.log_softmax, dim=0), [point], [direction])[1][0]
                assert_allclose(tangent.numpy(), [rest / 4, (rest - 1) / 4], TOLERANCES[dtype])

    def test_exponentials_that_absorb_their_logarithm(self):
        self.check(lambda x: x.logsumexp([0]), [[-1e30, -1e30]], [[0.5, 0.5]])
        self.check32(ops.logaddexp2, [1e30, 1e30], [0.5, 0.5])
        self.check(lambda x: x.logcumsumexp(0), [[1e30, 1e30]], [[1.5, 0.5]])
        self.check(lambda x: x.logcumsumexp(0), [[-900, 0, 900]], [[1, 2, 3]], cotangent=[1, 2, 3])

    def test_small_differences_of_large_numbers(self):
        self.check32(ops.var, [[2**23, 2**23, 2**23 + 1]], [[-1 / 3, -1 / 3, 2 / 3]])
        self.check(ops.var, [[2**52, 2**52, 2**52 + 1]], [[-1 / 3, -1 / 3, 2 / 3]])
        points = [[[1e9, 1e9]], [[1e9 + 3, 1e9 + 4]]]
        self.check(ops._euclidean_dist, points, [[[-0.6, -0.8]], [[0.6, 0.8]]])
        self.check(lambda x: x.cumsum(0), [[1, 1]], [[1e20, 1]], cotangent=[1e20, 1])

    def test_directions_close_to_an_axis(self):
        def renorm(x):
            return ops.renorm(x, 2, 0, 1)

        def rms_norm(x):
            return ops.rms_norm(x, [2], None, 0.0)

        self.check32(renorm, [[[1e6, 1]]], [[[1.1e-18, -1e-12]]], cotangent=[1, 0])
        self.check32(renorm, [[[5], [0.5]]], [[[4e-9], [1]]])
        self.check(rms_norm, [[1, 1e-30]], [[-sqrt(8) * 1e-30, sqrt(8)]], cotangent=[1, 2])

    def test_a_quotient_that_rounds_up(self):
        self.check(ops.fmod, [[2, -2], [0.2, 0.2]], [[1, 1], [-9, 9]])
        self.check(ops.remainder, [[2, -2], [0.2, 0.2]], [[1, 1], [-9, 10]])


class ZerosAndInfinities(Case):
    def test_zero_factors(self):
        self.check(ops.prod, [[3, 0, -5]], [[0, -15, 0]])
        self.check(ops.prod, [[0, 2, 0]], [[0, 0, 0]])
        self.check(lambda x: x.cumprod(0), [[3, 0, 2, 5]], [[1, 144, 0, 0]], cotangent=[1, 2, 3, 4])
        assert_allclose(hessian(ops.prod, [0, 2, 0]), [[0, 0, 2], [0, 0, 0], [2, 0, 0]])

    def test_an_infinite_factor_that_is_not_read(self):
        for dtype in (np.float64, np.complex128):
            x = derivc.tensor([2, 3, inf, 5], requires_grad=True, dtype=dtype)
            found = derivc.grad(x.cumprod(0), x, derivc.tensor([1, 1, 0, 0], dtype=dtype))[0]
            assert_allclose(found.numpy(), [4, 2, 0, 0])
            assert_allclose(self.push(lambda x: x.cumprod(0), [x], 0, 2), [0, 0, 6, 30])

    def test_powers(self):
        self.check(ops.pow, [[0, 0, 0], [2, 1, 0]], [[0, 1, 0], [0, 0, 0]])
        self.check(ops.pow, [inf, -1], [0, 0])
        self.check(partial(ops.pow, 0), [2], [0])
        assert_allclose(hessian(lambda x: x[0].pow(x[1]), [2, 0]), [[0, 0.5], [0.5, log(2) ** 2]])

    def test_weighted_logarithms(self):
        self.check(ops.xlogy, [[0, 0], [5, 0]], [[log(5), 0], [0, 0]])
        self.check(ops.special_xlog1py, [[0, 0], [4, -1]], [[log(5), 0], [0, 0]])

    def test_infinite_terms(self):
        self.check(ops.logaddexp, [[-inf, inf, -inf], [2, 2, -inf]], [[0, 1, 0.5], [1, 0, 0.5]])
        self.check(lambda x: x.logsumexp([0]), [[-inf, 3, 3]], [[0, 0.5, 0.5]])
        self.check(lambda x: x.logsumexp([0]), [[inf, 3]], [[1, 0]])
        self.check(lambda x: x.logcumsumexp(0), [[-inf, 0, -inf]], [[0, 2, 0]], cotangent=[0, 1, 1])
        self.check(ops.atan2, [1, inf], [0, 0])
        self.check(ops.hypot, [-inf, 1], [-1, 0])
        self.check(ops.fmod, [3, inf], [1, 0])

    def test_infinite_exponents(self):
        self.check(ops.pow, [[0.5, 2], [inf, -inf]], [[0, 0], [0, 0]])

    def test_averages_of_nothing_are_constant(self):
        for reduce in (ops.mean, ops.nanmean, ops.median, ops.var, ops.std):
            for function in (reduce, lambda x: ops.logsumexp(x, [0])):
                empty = derivc.tensor([])
                self.assertEqual(derivc.jvp(function, [empty], [empty])[1][0].item(), 0)
        self.check(lambda x: ops.nanmean(x, [1]), [[[nan, nan], [1, nan]]], [[[0, 0], [1, 0]]])

    def test_ignored_samples(self):
        def loss(*targets):
            return lambda x: ops.cross_entropy_loss(x, derivc.tensor(list(targets)))

        self.check(loss(-100), [[[1, 2]]], [[[0, 0]]])
        self.check(loss(-100, 0), [[[-inf, -inf], [0, 0]]], [[[0, 0], [-0.5, 0.5]]])

    def test_nan_that_is_passed_over(self):
        self.check(ops.fmax, [[nan, 1], [2, nan]], [[0, 1], [1, 0]])
        self.check(ops.nanmean, [[nan, 1, 3]], [[0, 0.5, 0.5]])
        self.check(ops.nan_to_num, [[nan, inf, 1]], [[0, 0, 1]])

    def test_no_elements_and_no_dimensions(self):
        for reduce in (ops.prod, ops.linalg_vector_norm, ops.nansum):
            self.check(reduce, [[]], [[]])
        for along in (ops.cumsum, ops.cumprod, ops.logcumsumexp, ops.prod, ops.logsumexp, ops.amax):
            self.check(lambda x, along=along: along(x, 0), [3], [1])


class Kinks(Case):
    def test_false_kinks(self):
        for shrink in (ops.hardshrink, ops.softshrink):
            self.check(partial(shrink, lambd=0), [[-2, 0, 3]], [[1, 1, 1]])
        self.check(ops.log_sigmoid, [0], [0.5])
        self.check(ops.logaddexp, [1, 1], [0.5, 0.5])

    def test_curvature_at_false_kinks(self):
        assert_allclose(hessian(ops.log_sigmoid, [0]), [[-0.25]])
        assert_allclose(hessian(ops.sinc, [0]), [[-(pi**2) / 3]])
        assert_allclose(hessian(ops.var, [2, 2]), [[1, -1], [-1, 1]])
        assert_allclose(hessian(ops.linalg_vector_norm, [0, 2]), [[0.5, 0], [0, 0]])

    def test_the_tip_of_a_cone_has_slope_zero(self):
        for order in (0.5, 1, 2, 3, inf):
            self.check(partial(ops.linalg_vector_norm, ord=order), [[0, 0]], [[0, 0]])
        self.check(ops.std, [[0.1, 0.1, 0.1]], [[0, 0, 0]])
        self.check(ops.hypot, [0, 0], [0, 0])
        self.check(ops._euclidean_dist, [[[1, 2]], [[1, 2]]], [[[0, 0]], [[0, 0]]])

    def test_bounds(self):
        self.check(lambda x: x.clamp(-1, 2), [[-1, 0.5, 2, 3]], [[0, 1, 0, 0]])
        self.check(ops.relu6, [[0, 3, 6]], [[0, 1, 0]])

    def test_equal_bounds_leave_a_constant(self):
        self.check(ops.clamp, [[1], [1], [1]], [[0], [0.5], [0.5]])

    def test_ties(self):
        for function in (ops.amax, ops.max, ops.median):
            self.check(function, [[7, 1, 7]], [[0.5, 0, 0.5]])
        self.check(ops.minimum, [1, 1], [0.5, 0.5])
        self.check(lambda x: x.min(0)[0], [[1, 1]], [[1, 0]])
        self.check(lambda x: x.cummax(0)[0], [[1, 1, 0]], [[1, 2, 0]])
