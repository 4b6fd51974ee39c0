"""Derivatives of the softmax and its relatives, where the textbook formula fails."""

from functools import partial
from itertools import product
from math import exp, inf, nan

import derivc
import numpy as np
from derivative_case import TOLERANCES, Case, constant, logistic, ops, taylor
from numpy.testing import assert_allclose


def entropy(probabilities):
    return ops.special_entr(probabilities).sum()


class Derivatives(Case):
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

    def test_a_masked_line_of_the_safe_softmax_is_a_constant_zero(self):
        point, weights = np.array([[-inf, -inf, -inf], [0, -inf, 0]]), np.array([[nan], [1]])
        for dim, turn in ((1, np.array), (0, np.transpose)):
            softmax = partial(ops._safe_softmax, dim=dim)
            assert_allclose(
                softmax(constant(turn(point))).numpy(), turn([[0, 0, 0], [0.5, 0, 0.5]])
            )
            x = derivc.tensor(turn(point), requires_grad=True)
            found = derivc.grad([softmax(x)], [x], [constant(turn(weights * [4, 0, 0]))])[0]
            assert_allclose(found.numpy(), turn([[0, 0, 0], [1, 0, -1]]))
        direction, slopes = [[1, 2, 3], [1, 5, 0]], [1 / 4, 0, -1 / 8]
        self.along(lambda x: ops._safe_softmax(x, 1)[:, 0].sum(), point, direction, slopes)
        self.assertTrue(np.isnan(ops._safe_softmax(constant([-inf, nan]), 0).numpy()).all())

    def test_infinite_terms(self):
        self.check(ops.logaddexp, [[-inf, inf, -inf], [2, 2, -inf]], [[0, 1, 0.5], [1, 0, 0.5]])
        self.check(lambda x: x.logsumexp([0]), [[-inf, 3, 3]], [[0, 0.5, 0.5]])
        self.check(lambda x: x.logsumexp([0]), [[inf, 3]], [[1, 0]])
        self.check(lambda x: x.logcumsumexp(0), [[-inf, 0, -inf]], [[0, 2, 0]], cotangent=[0, 1, 1])
        self.check(ops.atan2, [1, inf], [0, 0])
        self.check(ops.hypot, [-inf, 1], [-1, 0])
        self.check(ops.fmod, [3, inf], [1, 0])

    def test_a_probability_that_has_underflowed(self):
        def reference(t, term=lambda p: -p * np.log(p)):
            return term(logistic(t - 1)) + term(logistic(1 - t))

        for dtype, low in ((np.float32, -120), (np.float64, -800), (np.float64, -inf)):
            check = partial(self.along, point=[low, 0, 1], direction=[1, 1, 0], dtype=dtype)
            for function in (
                lambda x: entropy(x.softmax(0)),
                lambda x: entropy(x.expand([5, 3]).t().softmax(0)) / 5,
                lambda x: entropy(x.log_softmax(0).exp()),
                lambda x: entropy((x - x.logsumexp([0])).exp()),
                lambda x: entropy(ops.stack([x[0], x[1] - x[2], x[2] - x[1]]).sigmoid()),
                lambda x: -ops.xlogy(x.softmax(0), x.softmax(0)).sum(),
                lambda x: -ops.kl_div(ops.zeros_like(x), x.softmax(0), 2),
            ):
                check(function, expected=taylor(reference, 0.5), rtol=1e-4)
            roots = taylor(partial(reference, term=np.sqrt), 0.5, 1)
            check(lambda x: x.softmax(0).sqrt().sum(), expected=roots, rtol=1e-4)

    def test_curvature_beside_a_dominant_term(self):
        functions = (
            lambda x: x.logsumexp([0]),
            lambda x: x.view([2, 1, 2]).logsumexp([0, 2]).sum(),
            lambda x: x.logcumsumexp(0)[-1],
            lambda x: x.flip([0]).logcumsumexp(0)[-1],
        )
        for function, (dtype, gap) in product(
            functions, ((np.float32, 18), (np.float32, 70), (np.float64, 300), (np.complex128, 50))
        ):
            small = logistic(-gap)
            expected = [7.25, small / 16, -small / 64]
            point, direction = [0, gap, -inf, -1000], [7, 7.25, 1, 2]
            self.along(
                lambda x, f=function: f(x).real, point, direction, expected, dtype=dtype, rtol=1e-3
            )

    def test_nearly_equal_scores_under_equal_gradients(self):
        for dtype, unit in ((np.float32, 2.0**-40), (np.float64, 2.0**-200)):
            for shape, dim in (((2,), 0), ((3, 50), 1), ((7, 20), 0)):
                steps = np.arange(np.prod(shape)).reshape(shape) ** 2.0 + 0.25
                x = derivc.tensor((unit * steps).astype(dtype), requires_grad=True)
                expected = unit * (steps.mean(dim, keepdims=True) - steps)
                found = derivc.grad(x.log_softmax(dim).sum(), x)[0].numpy()
                assert_allclose(found, expected, TOLERANCES[dtype])

    def test_the_scores_may_change_before_the_backward_pass(self):
        for function in (partial(ops.log_softmax, dim=0), partial(ops.logsumexp, dim=[0])):
            x = derivc.tensor([0, 1e-3], requires_grad=True)
            expected = derivc.grad(function(x).sum(), x)[0].numpy()
            scores = x.clone()
            total = function(scores).sum()
            scores.mul_(100)
            assert_allclose(derivc.grad(total, x)[0].numpy(), expected, 1e-14)

    def test_very_many_small_shares(self):
        count = 1_000_000
        x = derivc.tensor(np.array([0] + [-17] * count, np.float32), requires_grad=True)
        found = derivc.grad(x.logcumsumexp(0)[-1], x)[0].numpy()
        assert_allclose(found[[0, -1]] * (1 + count * exp(-17)), [1, exp(-17)], 2e-5)
