"""The statistics of instance normalisation, and weight normalisation."""

import unittest

import numpy as np
from derivative_case import constant, ops
from numpy.testing import assert_allclose

random = np.random.default_rng(0)


class Normalisation(unittest.TestCase):
    def test_running_statistics_move_towards_the_mean_of_the_samples(self):
        x, mean, variance = random.normal(size=(3, 2, 5)), constant([0, 0]), constant([1, 1])
        ops.instance_norm(constant(x), None, None, mean, variance, True, 0.25, 1e-5, False)
        assert_allclose(mean.numpy(), x.mean((0, 2)) / 4)
        assert_allclose(variance.numpy(), 0.75 + x.var(2, ddof=1).mean(0) / 4)

    def test_weights_get_the_given_lengths(self):
        directions = constant(random.normal(size=(2, 3)))
        rows = ops._weight_norm(directions, constant([[2], [5]])).numpy()
        assert_allclose(np.linalg.norm(rows, axis=1), [2, 5])
        assert_allclose(np.linalg.norm(ops._weight_norm(directions, constant(3), -1).numpy()), 3)
