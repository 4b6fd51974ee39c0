"""Least squares and cut-offs for each matrix, against NumPy."""

import unittest

import numpy as np
from derivative_case import constant, ops
from derivc import tensor
from numpy.testing import assert_allclose

random = np.random.default_rng(0)


class LeastSquares(unittest.TestCase):
    def test_every_result(self):
        for matrix in (random.normal(size=(5, 3)), random.normal(size=(2, 4)), np.ones((4, 2))):
            sides = random.normal(size=(len(matrix), 2))
            found = ops.linalg_lstsq(tensor(matrix), tensor(sides), driver="gelsd")
            for ours, theirs in zip(found, np.linalg.lstsq(matrix, sides, None)):
                assert_allclose(ours.numpy(), theirs, atol=1e-12)

    def test_a_cut_off_for_each_matrix(self):
        matrices = constant([np.diag([4, 2, 1])] * 3)
        found = ops.linalg_pinv(matrices, atol=constant([0.5, 2, 4])).diagonal(0, 1, 2)
        assert_allclose(found.numpy(), [[1 / 4, 1 / 2, 1], [1 / 4, 0, 0], [0, 0, 0]])

    def test_a_singular_matrix_has_an_infinite_condition_number(self):
        for order in (1, 2, "fro", "nuc"):
            self.assertEqual(ops.linalg_cond(constant([[1, 0], [0, 0]]), order).item(), np.inf)
