"""Derivatives of pointwise ops, where the textbook formula fails."""

from functools import partial
from itertools import product
from math import exp, inf, log, pi, sqrt

import numpy as np
from derivative_case import Case, constant, hessian, ops
from numpy.testing import assert_allclose


class Derivatives(Case):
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

    def test_activations_far_out(self):
        for function in (ops.silu, ops.mish, ops.gelu, partial(ops.gelu, approximate="tanh")):
            self.check32(function, [[-inf, -1e30, 1e30, inf]], [[0, 0, 1, 1]])
        self.check32(ops.silu, [-90], [-89 * exp(-90)])
        self.check(ops.elu, [[1000, -700]], [[1, exp(-700)]])
        self.check(partial(ops.softplus, threshold=1e9), [[1000, -700]], [[1, exp(-700)]])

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

    def test_a_quotient_that_rounds_up(self):
        self.check(ops.fmod, [[2, -2], [0.2, 0.2]], [[1, 1], [-9, 9]])
        self.check(ops.remainder, [[2, -2], [0.2, 0.2]], [[1, 1], [-9, 10]])

    def test_powers(self):
        self.check(ops.pow, [[0, 0, 0], [2, 1, 0]], [[0, 1, 0], [0, 0, 0]])
        self.check(ops.pow, [inf, -1], [0, 0])
        self.check(partial(ops.pow, 0), [2], [0])
        assert_allclose(hessian(lambda x: x[0].pow(x[1]), [2, 0]), [[0, 0.5], [0.5, log(2) ** 2]])

    def test_weighted_logarithms(self):
        self.check(ops.xlogy, [[0, 0], [5, 0]], [[log(5), 0], [0, 0]])
        self.check(ops.special_xlog1py, [[0, 0], [4, -1]], [[log(5), 0], [0, 0]])

    def test_infinite_exponents(self):
        self.check(ops.pow, [[0.5, 2], [inf, -inf]], [[0, 0], [0, 0]])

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

    def test_bounds(self):
        self.check(lambda x: x.clamp(-1, 2), [[-1, 0.5, 2, 3]], [[0, 1, 0, 0]])
        self.check(ops.relu6, [[0, 3, 6]], [[0, 1, 0]])

    def test_equal_bounds_leave_a_constant(self):
        self.check(ops.clamp, [[1], [1], [1]], [[0], [0.5], [0.5]])

    def test_curvature_near_zero(self):
        for dtype, x in ((np.float32, 2e-8), (np.float64, -1e-30), (np.complex128, 1e-30)):
            for function, factor in (
                (ops.asin, 1),
                (ops.acos, -1),
                (ops.atanh, 2),
                (ops.atan, -2),
                (ops.asinh, -1),
            ):
                self.along(lambda z, f=function: f(z).real, x, 1, [None, factor * x], dtype=dtype)
            self.along(
                lambda z: ops.acosh(z * 1j + 1e-40j).imag, 1e-30j, 1j, [None, 1e-30], dtype=complex
            )
        self.along(
            lambda x: ops.glu(x).sum(), [2, 1e-20], [0, 1], [0.5, -0.25e-20], dtype=np.float32
        )

    def test_curvature_at_infinity(self):
        flat = ops.erf, ops.erfc, ops.tanh, ops.sigmoid, ops.atan, ops.reciprocal
        for function, far in product(flat, (inf, -inf, 3e38)):
            self.along(function, far, 1, [0, 0, 0], dtype=np.float32)
        self.along(ops.acosh, inf, 1, [0, 0])

    def test_slopes_of_powers_that_have_just_overflowed(self):
        for dtype, base, exponent in (
            (np.float32, 1.5, 220),
            (np.float32, 0.75, -310),
            (np.float32, 1 + 2**-10, 97000),
            (np.float64, 1.5, 1752),
        ):
            half = base ** (exponent / 2)
            expected = [half * log(base) * half, half * log(base) ** 2 * half]
            for given in (base, constant(base, dtype)):
                self.along(partial(ops.pow, given), exponent, 1, expected, dtype=dtype)
        self.check32(ops.exp2, [128.25], [log(2) * 2**128.25])
        base = float(np.float32(9e-23))
        for exponent in (-0.75, constant(-0.75, np.float32)):
            self.check32(partial(ops.pow, exponent=exponent), [base], [-0.75 * base**-1.75])
