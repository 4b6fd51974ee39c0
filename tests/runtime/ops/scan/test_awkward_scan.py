"""Derivatives of products, where the textbook formula fails."""

from functools import partial
from itertools import product
from math import inf

import derivc
import numpy as np
from derivative_case import Case, hessian, ops
from numpy.testing import assert_allclose


class Derivatives(Case):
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

    def test_higher_derivatives_whose_partial_products_leave_the_range(self):
        functions = ops.prod, lambda x: x.cumprod(0)[-1], lambda x: x.view([-1, 1]).prod(0).sum()
        sizes = (np.float32, 50), (np.float64, 400), (np.complex64, 400), (np.complex128, 400)
        for function, (dtype, count) in product(functions, sizes):
            point = [0.125] * count + [1] + [8] * count
            direction = np.zeros(2 * count + 1)
            direction[[0, count, -1]] = 1
            # (1/8 + t) (1 + t) (8 + t)
            self.along(
                lambda x, f=function: f(x).real, point, direction, [9.125, 18.25, 6], dtype=dtype
            )
