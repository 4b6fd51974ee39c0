"""Complex numbers on branch cuts, at zeros and at infinities. The cases are model-labelled."""

import unittest
from math import exp, inf, log, nan, pi

import derivc
import numpy as np
from numpy.testing import assert_allclose, assert_array_equal

ops = derivc.ops
ANALYTIC = {
    "acos": np.arccos,
    "acosh": np.arccosh,
    "asin": np.arcsin,
    "asinh": np.arcsinh,
    "atan": np.arctan,
    "atanh": np.arctanh,
    "log": np.log,
    "log2": np.log2,
    "log10": np.log10,
    "sqrt": np.sqrt,
    "log1p": lambda z: np.log(z - -1),
    "rsqrt": lambda z: 1 / np.sqrt(z),
}
VECTORISED = {
    **{name: ANALYTIC[name] for name in ("log", "log2", "log10", "sqrt")},
    **{name: getattr(np, name) for name in ("abs", "exp", "sin", "cos", "tan")},
    **{name: getattr(np, name) for name in ("sinh", "cosh", "tanh")},
    "reciprocal": lambda z: 1 / z,
    "expm1": lambda z: 2 * np.exp(z / 2) * np.sinh(z / 2),
    "log1p": lambda z: np.where(abs(z) < 0.5, 2 * np.arctanh(z / (2 + z)), np.log(1 + z)),
}


def value(function, *inputs, dtype=complex):
    return function(*(derivc.tensor(x, dtype=dtype) for x in inputs)).numpy()


def gradient(function, point, seed=1, dtype=complex):
    z = derivc.tensor(point, requires_grad=True, dtype=dtype)
    output = function(z)
    seeds = derivc.tensor(np.broadcast_to(seed, output.shape), dtype=output.dtype)
    return derivc.grad([output], [z], [seeds])[0].numpy()


def assert_parts(found, expected, rtol=1e-13):
    assert_allclose(np.real(found), np.real(expected), rtol=rtol)
    assert_allclose(np.imag(found), np.imag(expected), rtol=rtol)


class BranchCuts(unittest.TestCase):
    def test_the_sign_of_zero_chooses_the_side_for_values_and_slopes(self):
        for far in (2.5, -2.5):
            for side in (1, -1):
                on_axes = [complex(far, side * 0.0), complex(side * 0.0, far)]
                beside = np.array([complex(far, side * 1e-12), complex(side * 1e-12, far)])
                along = np.array([1e-6, 1e-6j])
                for name, reference in ANALYTIC.items():
                    with self.subTest(name, far=far, side=side):
                        function = getattr(ops, name)
                        assert_allclose(value(function, on_axes), reference(beside), atol=1e-11)
                        slope = (reference(beside + along) - reference(beside - along)) / along / 2
                        assert_allclose(gradient(function, on_axes), slope.conj(), atol=1e-8)

    def test_angle_and_powers_on_the_negative_axis(self):
        points = [complex(-4, 0.0), complex(-4, -0.0)]
        assert_parts(value(ops.angle, points), [pi, -pi])
        assert_allclose(value(lambda z: z**1.5, points), [-8j, 8j], rtol=1e-14)
        assert_array_equal(value(ops.angle, [-1, 0, 2, nan], dtype=float), [pi, 0, 0, nan])


class Range(unittest.TestCase):
    def test_small_arguments_keep_the_digits_of_both_parts(self):
        assert_parts(value(ops.expm1, 1e-20 + 3e-20j), 1e-20 + 3e-20j)
        assert_parts(value(ops.log1p, 1e-20 + 3e-20j), 1e-20 + 3e-20j)
        assert_parts(value(ops.log1p, 1e-10j), 5e-21 + 1e-10j)

    def test_no_square_leaves_the_range(self):
        for scale in (1e-300, 1e300):
            z = (3 + 4j) * scale
            assert_parts(value(ops.abs, z), 5 * scale)
            assert_parts(gradient(ops.abs, z), 0.6 + 0.8j)
            assert_parts(gradient(ops.angle, z), (-0.16 + 0.12j) / scale)
            assert_parts(value(ops.div, z, 1j * scale), 4 - 3j)
            assert_parts(value(ops.norm, [z, 12 * scale]), 13 * scale)
        assert_parts(gradient(ops.asinh, 3e300 + 4e300j), 0.12e-300 + 0.16e-300j)

    def test_slopes_that_have_decayed(self):
        assert_allclose(gradient(ops.tan, 30j), 4 * exp(-60), rtol=1e-13)
        assert_allclose(gradient(ops.tanh, -30 + 0j), 4 * exp(-60), rtol=1e-13)
        assert_array_equal(value(ops.sigmoid, [-1000 + 1j, 1000 + 1j]), [0, 1])

    def test_a_real_factor_does_not_spoil_an_infinity(self):
        z = complex(inf, 1)
        assert_parts(value(ops.add, 1j, z), complex(inf, 2))
        assert_parts(value(lambda x: x * 2, z), complex(inf, 2))
        assert_parts(value(lambda x: x / 2, z), complex(inf, 0.5))
        assert_parts(value(lambda x: x * 1j, z), complex(-1, inf))
        assert_parts(value(ops.sgn, [z, complex(1, -inf)]), [1, -1j])
        assert_parts(value(ops.logaddexp, complex(-inf, 0), 2 + 1j), 2 + 1j)
        assert_parts(value(lambda x: x.logsumexp([0]), [1000 + 1j] * 2), 1000 + log(2) + 1j)

    def test_zero(self):
        for function in (ops.abs, ops.angle, ops.sgn, ops.norm, ops.sinc):
            assert_array_equal(gradient(function, 0j), 0)
        assert_array_equal(value(ops.pow, [0, 0, 0], [0, 2 + 1j, 0.5]), [1, 0, 0])
        assert_array_equal(gradient(lambda z: z**2, 0j), 0)
        assert_array_equal(gradient(ops.prod, [0, 2j, 3]), [-6j, 0, 0])

    def test_whole_powers_are_exact(self):
        assert_array_equal(value(ops.pow, [1j, 1 + 1j, -2], [4, -2, 5]), [1, -0.5j, -32])
        assert_array_equal(value(ops.exp2, 10 + 0j), 1024)


class VectorCode(unittest.TestCase):
    """Over the whole range of each dtype, so that the careful code takes over in places."""

    @staticmethod
    def draw(dtype, seed):
        chance, limits = np.random.default_rng(seed), np.finfo(dtype)
        powers = chance.integers(limits.minexp - 10, limits.maxexp - 3, (3, 1000))
        near = chance.integers(-8, 8, (2, 1000))
        scales = np.concatenate([powers[:2], powers[[2, 2]], near], 1)
        real, imaginary = np.ldexp(chance.uniform(-2, 2, scales.shape), scales)
        return (real + 1j * imaginary).astype(dtype)

    def assert_close(self, function, reference, *inputs):
        limits = np.finfo(inputs[0].dtype)
        with np.errstate(all="ignore"):
            expected = reference(*(z.astype(np.clongdouble) for z in inputs))
            fits = abs(expected) < limits.max
            error = abs(value(function, *inputs, dtype=inputs[0].dtype) - expected)
        self.assertGreater(fits.sum(), 1000)
        bound = 8 * limits.eps * (abs(expected) + limits.tiny)
        self.assertEqual([z[fits & ~(error <= bound)].tolist() for z in inputs], [[]] * len(inputs))

    @unittest.skipUnless(np.finfo(np.longdouble).maxexp > 1024, "the reference needs more range")
    def test_accuracy(self):
        for dtype in np.complex64, np.complex128:
            x, y = self.draw(dtype, 0), self.draw(dtype, 1)
            for name, reference in VECTORISED.items():
                with self.subTest(name, dtype=dtype):
                    self.assert_close(getattr(ops, name), reference, x[x.real > -700])
            self.assert_close(ops.mul, np.multiply, x, y)
            self.assert_close(ops.div, np.divide, x, y)

    def test_an_element_does_not_depend_on_its_neighbours_or_the_layout(self):
        z = self.draw(np.complex64, 2)[::13]
        for name in VECTORISED:
            function = getattr(ops, name)
            whole = value(function, z, dtype=z.dtype)
            assert_array_equal(whole, [value(function, each, dtype=z.dtype) for each in z])
            assert_array_equal(whole[::2], value(lambda x, f=function: f(x[::2]), z, dtype=z.dtype))

    def test_in_place_where_the_careful_code_needs_the_input_again(self):
        found = value(lambda z: z.div_(z * 2), [1e-38 + 1e-38j, 1j], dtype=np.complex64)
        assert_array_equal(found, [0.5, 0.5])

    def test_limits_are_those_of_the_dtype(self):
        found = value(ops.nan_to_num, complex(inf, nan), dtype=np.complex64)
        assert_array_equal(found, np.finfo(np.float32).max)

    def test_fused_gradients_are_those_of_the_ops(self):
        chance = np.random.default_rng(3)
        shapes = (40, 40), (40,), (40, 1), (40, 40)
        arrays = [chance.normal(size=shape) + 1j * chance.normal(size=shape) for shape in shapes]
        functions = [
            lambda x, y, z: (x * y / z).tanh().sigmoid().sqrt(),
            lambda x, y, z: x.addcdiv(y, z, value=2 - 1j).sub(y, alpha=1j) ** 3,
            lambda x, y, z: x.lerp(y, 0.3 + 1j).log1p() * z.real,
            lambda x, y, z: y.abs().addcmul(x, z.imag).exp(),
        ]
        for function in functions:
            *inputs, seed = (derivc.tensor(array, requires_grad=True) for array in arrays)
            output = function(*inputs)
            recorded = derivc.grad([output], inputs, [seed], create_graph=True)
            for fused, expected in zip(derivc.grad([output], inputs, [seed]), recorded):
                assert_allclose(fused.numpy(), expected.numpy(), rtol=1e-11)


class Mixing(unittest.TestCase):
    def test_a_real_input_gets_a_real_gradient(self):
        found = gradient(lambda x: x * (1 + 3j), 2, seed=2 - 1j, dtype=float)
        self.assertEqual((found.dtype, found), (np.float64, -1))
        slope = (-2 + 0j) ** 1j * 1j / -2
        assert_allclose(gradient(lambda x: x**1j, -2, dtype=float), slope.real)

    def test_a_real_dtype_drops_the_imaginary_parts_from_the_gradient_too(self):
        found = gradient(lambda z: z.cumprod(0, dtype=np.float64), [2 + 5j, 3 - 7j])
        assert_array_equal(found, [4 + 0j, 2 + 0j], strict=True)

    def test_single_precision(self):
        z = derivc.tensor([0.1 + 0.2j], dtype=np.complex64)
        self.assertEqual([(z * 2.5).dtype, z.abs().dtype], [np.complex64, np.float32])
        self.assertTrue(z == 0.1 + 0.2j)

    def test_parts_are_views(self):
        z = derivc.tensor([1 + 2j, 3 + 4j])
        z[1:].imag.mul_(10)
        z.mul_(z.real)
        assert_array_equal(z.numpy(), [1 + 2j, 9 + 120j])
        self.assertEqual(complex(z.view_as_real().view_as_complex()[0]), 1 + 2j)

    def test_random_numbers_have_independent_parts_and_unit_variance(self):
        derivc.manual_seed(0)
        z = derivc.randn([20000], dtype=np.complex64).numpy()
        assert_allclose(np.cov(z.real, z.imag), np.eye(2) / 2, atol=0.02)

    def test_refusals(self):
        z, x = derivc.tensor([1j, 2]), derivc.tensor([1.0, 2.0, 3.0])
        for call, message in [
            (lambda: z < z, "lt.Tensor: not implemented for complex128"),
            (z.relu, "'self' must be real, but is complex128"),
            (z.sort, "'self' must be real"),
            (lambda: x.imag, "must be complex64 or complex128"),
            (lambda: x.fill(1j), "float64 cannot hold a complex value"),
            (lambda: x.mul_(1j), "cannot be cast to 'self'"),
            (x.view_as_complex, "must have size 2"),
            (x[1:].view_as_complex, "offset even"),
            (z[0].clone().requires_grad_().backward, "not one real number"),
        ]:
            with self.subTest(message), self.assertRaisesRegex(derivc.Error, message):
                call()
