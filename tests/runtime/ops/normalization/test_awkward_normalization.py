"""Derivatives of normalisations, where the textbook formula fails."""

from fractions import Fraction
from functools import partial
from itertools import product
from math import sqrt

import derivc
import numpy as np
from derivative_case import TOLERANCES, Case, ops
from numpy.testing import assert_allclose


def exact_gradient(point, cotangent, eps):
    """Of a centred row, in rational arithmetic up to the last root."""
    x, g = (np.array([Fraction(float(each)) for each in row]) for row in (point, cotangent))
    x, g = x - x.sum() / len(x), g - g.sum() / len(g)
    variance = x @ x / len(x) + Fraction(eps)
    return (g - x * (x @ g / len(x) / variance)).astype(float) / sqrt(variance)


class Derivatives(Case):
    def test_an_inverse_deviation_that_overflows(self):
        unit, seed = 2.0**-1060, 2.0**-100
        x = derivc.tensor([-unit, 0, unit], requires_grad=True)
        output = ops.layer_norm(x, [3], None, None, 0.0)
        found = derivc.grad(output, x, derivc.tensor([seed, 0, 0]))[0].numpy()
        assert_allclose(found, np.array([1, -2, 1]) * sqrt(1.5) / 6 * (seed / unit))

    def test_directions_close_to_an_axis(self):
        def renorm(x):
            return ops.renorm(x, 2, 0, 1)

        def rms_norm(x):
            return ops.rms_norm(x, [2], None, 0.0)

        self.check32(renorm, [[[1e6, 1]]], [[[1.1e-18, -1e-12]]], cotangent=[1, 0])
        self.check32(renorm, [[[5], [0.5]]], [[[4e-9], [1]]])
        self.check(rms_norm, [[1, 1e-30]], [[-sqrt(8) * 1e-30, sqrt(8)]], cotangent=[1, 2])

    def test_an_element_far_from_the_others(self):
        def by_batch(x, eps):
            return ops.batch_norm(x.view([-1, 1]), None, None, None, None, True, 0.1, eps, False)

        functions = (
            lambda x, eps: ops.layer_norm(x, x.shape, None, None, eps),
            lambda x, eps: ops.group_norm(x.view([1, 1, -1]), 1, None, None, eps),
            by_batch,
        )
        rows = [
            ([-1e18, 0, 1], [1, 2, 4]),
            ([0.1, 0.7, 1e15, 0.3], [0, 1, 0, 0]),
            ([*np.sin(np.arange(70)), -1e14], np.cos(np.arange(71) * 3)),
            ([-1, 1e-30, 1], [1, 2, 3]),
            ([1e-25, 3, -3], [0, 1, -1]),
        ]
        for function, row, dtype, eps in product(functions, rows, TOLERANCES, (0.0, 1e-5)):
            point, cotangent = (np.array(each, dtype) for each in row)
            x, seed = derivc.tensor(point, requires_grad=True), derivc.tensor(cotangent)
            output = function(x, eps).flatten()
            pulled = derivc.grad(output, x, seed)[0]
            # The Jacobian is symmetric.
            pushed = derivc.jvp(partial(function, eps=eps), [x], [seed])[1][0].flatten()
            for found in (pulled, pushed):
                assert_allclose(
                    found.numpy(), exact_gradient(point, cotangent, eps), 10 * TOLERANCES[dtype]
                )
