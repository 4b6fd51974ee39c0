"""For the tests of derivatives where the textbook formula fails.

Their cases are model-labelled. Each expected value is a closed form, its leading term where the
rest is below the tolerance, or comes from NumPy or exact arithmetic.
"""

import unittest

import derivc
import numpy as np
from numpy.testing import assert_allclose

ops = derivc.ops
TOLERANCES = {np.float32: 2e-5, np.float64: 1e-11}


def reverse(function, step):
    def derivative(x):
        output = function(x)
        found = derivc.grad([output], [x], create_graph=True)[0] if output.requires_grad else None
        return ops.zeros_like(output) if found is None else (found.conj() * step).sum().real

    return derivative


def forward(function, step):
    def derivative(x):
        outputs, tangents = derivc.jvp(function, [x], [step])
        return ops.zeros_like(outputs[0]) if tangents[0] is None else tangents[0]

    return derivative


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

    def along(self, function, point, direction, expected, *, dtype=np.float64, rtol=None):
        """Compares the derivatives of the scalar function(point + t * direction) at 0, from the
        first on, in every nesting of the two modes. An order that is None is not compared."""
        x = derivc.tensor(np.array(point, dtype), requires_grad=True)
        step = derivc.tensor(np.array(direction, dtype))
        rtol = rtol or 10 * TOLERANCES[x.real.numpy().dtype.type]
        nestings = {"": function}
        for value in expected:
            nestings = {
                f"{mode.__name__} {name}": mode(inner, step)
                for name, inner in nestings.items()
                for mode in (reverse, forward)
            }
            for name, nested in nestings.items() if value is not None else ():
                atol = 0 if value else rtol * 1e-3
                assert_allclose(nested(x).item(), value, rtol, atol, False, name)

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


def constant(values, dtype=np.float64):
    return derivc.tensor(np.array(values, dtype))


def logistic(x):
    return 1 / (1 + np.exp(-x))


def taylor(function, radius, orders=3):
    """The derivatives at 0 of a function of a real number that is analytic well beyond `radius`."""
    fit = np.polynomial.Chebyshev.interpolate(np.vectorize(function), 14, [-radius, radius])
    return [fit.deriv(order)(0) for order in range(1, orders + 1)]
