"""Jacobians and Hessians of Python functions."""

import unittest

import derivc
import numpy as np
from numpy.testing import assert_allclose, assert_array_equal

JACOBIANS = derivc.jacrev, derivc.jacfwd


def step(x, gain, *, shift=0):
    return {"next": x * x * gain + shift, "cost": x.sum()}


class Jacobians(unittest.TestCase):
    def test_any_number_of_rows(self):
        for transform in JACOBIANS:
            for shape in (), (1,), (2,), (2, 1), (3,), (2, 3), (0,):
                x = np.arange(np.prod(shape), dtype=float).reshape(shape)
                expected = np.diag(np.cos(x).ravel()).reshape(shape + shape)
                assert_allclose(transform(derivc.sin)(derivc.tensor(x)).numpy(), expected)

    def test_the_structure_is_the_outputs_and_then_the_arguments(self):
        x, gain = derivc.tensor([1.0, 2.0]), derivc.tensor(3.0)
        for transform in JACOBIANS:
            values, found = transform(step, (0, 1), with_value=True)(x, gain, shift=1)
            assert_array_equal(values["next"].numpy(), [4, 13])
            assert_array_equal(found["next"][0].numpy(), [[6, 0], [0, 12]])
            assert_array_equal(found["next"][1].numpy(), [1, 4])
            assert_array_equal(found["cost"][1].numpy(), 0)
            assert_array_equal(transform(step, -1)(x, gain)["next"].numpy(), [1, 4])
            self.assertFalse(values["cost"].requires_grad)

    def test_a_hessian_has_a_block_per_pair(self):
        x, y = derivc.tensor(2.0), derivc.tensor(3.0)
        value, blocks = derivc.hessian(lambda x, y: x * x * y, (0, 1), with_value=True)(x, y)
        self.assertEqual(value.item(), 12)
        self.assertEqual([[each.item() for each in row] for row in blocks], [[6, 4], [4, 0]])

    def test_values_and_blocks_nest_with_other_transforms(self):
        points = derivc.tensor([1.0, 2.0], requires_grad=True)
        for transform in JACOBIANS:
            cube = transform(lambda x: x**3, with_value=True)
            values, slopes = derivc.vmap(cube)(points)
            assert_allclose(derivc.grad([(values + slopes).sum()], [points])[0].numpy(), [9, 24])
            _, tangents = derivc.jvp(cube, [derivc.tensor(2.0)], [derivc.tensor(1.0)])
            self.assertEqual([tangent.item() for tangent in tangents], [12, 12])

    def test_mistakes(self):
        x = derivc.tensor([1.0])
        for transform in JACOBIANS:
            self.assertRaises(ZeroDivisionError, transform(lambda _: 1 / 0), x)
            self.assertRaisesRegex(ValueError, "argnums", transform(derivc.sin, 1), x)
            self.assertRaisesRegex(ValueError, "argnums", transform(derivc.sin, (0, -1)), x)
            self.assertRaisesRegex(TypeError, "no tensor", transform(derivc.sin), 1.0)
            self.assertRaisesRegex(derivc.Error, "not real", transform(derivc.sin), x * 1j)
