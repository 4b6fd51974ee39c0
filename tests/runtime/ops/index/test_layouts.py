"""Gathers and scatters with indices of every layout, against NumPy."""

import itertools
import unittest

import numpy as np
from derivc import ops, tensor
from numpy.testing import assert_allclose, assert_array_equal

REDUCERS = {"sum": np.add, "prod": np.multiply, "amax": np.maximum, "amin": np.minimum}


def cases():
    """Short and long rows; an index that is expanded along any dimensions, and covers a corner."""
    chance = np.random.default_rng(0)
    for width, spare, dim in itertools.product((3, 37), (0, 1), range(3)):
        shape = [4, 5, width]
        for kept in itertools.product((False, True), repeat=3):
            base = chance.uniform(0.5, 1.5, [size + spare for size in shape])
            index = chance.integers(3, size=np.where(kept, shape, 1))
            places = list(np.indices(shape))
            places[dim] = np.broadcast_to(index, shape)
            yield base, dim, tensor(index).expand(shape), chance.normal(size=shape), tuple(places)


class Layouts(unittest.TestCase):
    def test_gather_and_scatter(self):
        for base, dim, index, src, places in cases():
            assert_array_equal(ops.gather(tensor(base), dim, index).numpy(), base[places])
            found = ops.scatter(tensor(base), dim, index, tensor(src))
            base[places] = src
            assert_array_equal(found.numpy(), base)

    def test_reductions(self):
        for name, reducer in REDUCERS.items():
            for base, dim, index, src, places in cases():
                found = ops.scatter_reduce(tensor(base), dim, index, tensor(src), name)
                reducer.at(base, places, src)
                assert_allclose(found.numpy(), base, rtol=1e-12, atol=1e-14)
