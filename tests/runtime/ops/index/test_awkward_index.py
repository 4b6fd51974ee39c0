"""Derivatives of sums over repeated indices, where the textbook formula fails."""

from itertools import product

import derivc
import numpy as np
from derivative_case import Case, constant, ops
from numpy.testing import assert_allclose

COUNT = 1_000_000


def positions():
    """Two in three are 0, and the others all differ."""
    return derivc.tensor(np.where(np.arange(COUNT) % 3 == 0, np.arange(COUNT) // 3 + 1, 0))


class Derivatives(Case):
    def test_a_position_that_is_read_very_often(self):
        index, length = positions(), COUNT // 3 + 2
        expected = np.bincount(index.numpy()) / COUNT
        for dtype, read in product(
            (np.float32, np.complex64),
            (
                lambda x: ops.embedding(x.view([-1, 1]), index),
                lambda x: x.view([-1, 1]).expand([-1, 17]).index_select(0, index),
                lambda x: x.expand([2, -1]).index_select(1, index),
                lambda x: (
                    x.view([-1, 1]).expand([-1, 2]).gather(0, index.view([-1, 1]).expand([-1, 2]))
                ),
                lambda x: x.take(index),
            ),
        ):
            x = derivc.tensor(np.ones(length, dtype), requires_grad=True)
            assert_allclose(derivc.grad(read(x).mean().real, x)[0].numpy(), expected, 2e-5)

    def test_a_position_that_is_added_to_very_often(self):
        index, length = positions(), COUNT // 3 + 2
        places = ops.stack([index, derivc.tensor(np.arange(COUNT))])
        for dtype in (np.float32, np.complex64):
            start, terms = constant(np.ones(length), dtype), constant(np.full(COUNT, 0.1), dtype)
            matrix = ops.sparse_coo_tensor(places, terms, [length, COUNT])
            for total in (
                start.index_add(0, index, terms),
                start.scatter_add(0, index, terms),
                start + ops.sparse_coo_tensor(index.view([1, -1]), terms, [length]).to_dense(),
                start + ops.mm(matrix, ops.ones_like(terms).view([-1, 1])).flatten(),
            ):
                assert_allclose(total.numpy(), 1 + 0.1 * np.bincount(index.numpy()), 2e-5)

    def test_an_element_that_a_layout_repeats(self):
        for repeat in (
            lambda x: x.as_strided([COUNT], [0]),
            lambda x: ops.replication_pad1d(x.view([1, 1]), [0, COUNT]),
        ):
            self.along(lambda x, f=repeat: f(x).mean(), [0.5], [1], [1], dtype=np.float32)

    def test_a_weight_that_very_many_samples_share(self):
        images = constant(np.ones((COUNT // 4, 2, 4)), np.float32)
        for groups in (1, 2):
            ones = np.ones((2, 2 // groups, 2))
            self.along(
                lambda w, g=groups: ops.conv1d(images, w, groups=g).mean(),
                ones,
                ones,
                [4 / groups],
                dtype=np.float32,
            )
