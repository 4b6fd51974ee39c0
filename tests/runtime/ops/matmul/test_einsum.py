"""Einstein summation and chains of products, against NumPy."""

import unittest

import derivc
import numpy as np
from derivative_case import ops
from numpy.testing import assert_array_equal

random = np.random.default_rng(0)


def operands(shapes):
    arrays = [np.array(random.integers(-3, 4, shape), np.float64) for shape in shapes]
    return arrays, [derivc.tensor(array) for array in arrays]


class Products(unittest.TestCase):
    def test_equations(self):
        for equation, *shapes in [
            ("ii", [3, 3]),
            ("iji->ji", [2, 3, 2]),
            ("iijj,j", [2, 2, 3, 3], [3]),
            ("Ba, aA", [2, 3], [3, 4]),
            (",i", [], [3]),
            ("...i,...i", [2, 1, 3], [4, 3]),
            ("i...j,j->...i", [2, 3, 4, 2], [2]),
            ("ij,jk", [2, 1], [3, 2]),
            ("ij,jk", [2, 0], [0, 2]),
            ("i,i,i->", [3], [1], [3]),
            ("ab,cd,bc->da", [2, 3], [4, 5], [3, 4]),
        ]:
            with self.subTest(equation):
                arrays, tensors = operands(shapes)
                expected = np.array(np.einsum(equation, *arrays))
                assert_array_equal(ops.einsum(equation, tensors).numpy(), expected, strict=True)

    def test_wrong_equations(self):
        for message, equation, *shapes in [
            ("not for 1 tensors", "i,i", [2]),
            ("2 subscripts for tensor 0", "ij", [2]),
            ("only letters", "i1", [2]),
            ("two ellipses", "......", [2]),
            ("in no operand", "i->j", [2]),
            ("repeated", "i->ii", [2]),
            ("more than one result", "i->i,", [2]),
            ("both size 2 and size 3", "ii", [2, 3]),
            ("broadcast", "i,i", [2], [3]),
            ("empty", ""),
        ]:
            self.assertRaisesRegex(derivc.Error, message, ops.einsum, equation, operands(shapes)[1])

    def test_chains(self):
        for _ in range(20):
            sizes = random.integers(1, 9, random.integers(3, 9))
            arrays, tensors = operands(zip(sizes, sizes[1:]))
            assert_array_equal(ops.linalg_multi_dot(tensors).numpy(), np.linalg.multi_dot(arrays))
