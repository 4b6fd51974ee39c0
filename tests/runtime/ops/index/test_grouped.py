"""Reductions over groups, at ties, zeros and NaN, and with groups that are empty."""

from math import inf, nan

import derivc
from derivative_case import Case, constant, hessian, ops
from derivc import tensor
from numpy.testing import assert_allclose, assert_array_equal


def scattered(reduce, index, include_self=True):
    return lambda x, src: ops.scatter_reduce(
        x, 0, tensor(index), src, reduce, include_self=include_self
    )


class Groups(Case):
    def test_equals_share_the_gradient(self):
        inputs = [[2, 5], [2, 2, 1]]
        self.check(scattered("amax", [0, 0, 0]), inputs, [[1 / 3, 1], [1 / 3, 1 / 3, 0]])
        self.check(scattered("amax", [0, 0, 0], False), inputs, [[0, 1], [1 / 2, 1 / 2, 0]])

    def test_nan_is_an_extreme(self):
        for reduce in ("amax", "amin"):
            function = scattered(reduce, [0, 0, 0])
            assert_array_equal(function(constant([0]), constant([1, nan, -1])).numpy(), [nan])
            self.check(function, [[0], [1, nan, -1]], [[0], [0, 1, 0]])

    def test_zero_factors(self):
        product = scattered("prod", [0, 1, 0, 0])
        self.check(product, [[2, 3], [0, 4, 5, 7]], [[0, 4], [70, 3, 0, 0]])
        found = hessian(lambda src: product(constant([1, 1]), src), [0, 4, 0, 7])
        assert_allclose(found, [[0, 0, 7, 0], [0, 0, 0, 0], [7, 0, 0, 0], [0, 0, 0, 0]])

    def test_a_product_of_bools(self):
        found = scattered("prod", [0, 0, 1])(tensor([True, True]), tensor([True, False, True]))
        assert_array_equal(found.numpy(), [False, True], strict=True)

    def test_empty_segments(self):
        for reduce, expected in [
            ("sum", [5, 0, 4]),
            ("prod", [6, 1, 4]),
            ("mean", [2.5, nan, 4]),
            ("max", [3, -inf, 4]),
            ("min", [2, inf, 4]),
        ]:
            found = ops.segment_reduce(constant([2, 3, 4]), reduce, lengths=tensor([2, 0, 1]))
            assert_array_equal(found.numpy(), expected)

    def test_bags_that_are_empty_or_padding(self):
        weight, words, offsets = (
            constant([[-1], [-3], [9]]),
            tensor([0, 1, 2, 2]),
            tensor([0, 3, 3]),
        )
        for mode, first in enumerate([-4, -2, -1]):
            found = ops.embedding_bag(weight, words, offsets, False, mode, False, None, False, -1)
            assert_array_equal(found[0].numpy(), [[first], [0], [0]])

    def test_padding_reaches_no_gradient(self):
        def bag(weight, shares):
            words, offsets = tensor([0, 1]), tensor([0])
            return ops.embedding_bag(weight, words, offsets, False, 0, False, shares, False, 1)[0]

        self.check(bag, [[[2], [inf]], [3, nan]], [[[3], [0]], [2, 0]])

    def test_repeats(self):
        assert_array_equal(ops.repeat_interleave(tensor([1, 0, 2])).numpy(), [0, 2, 2])

    def test_refusals(self):
        x = constant([1, 2])
        for message, call in [
            ("out of range", lambda: scattered("amax", [0, 2])(x, x)),
            ("out of range", lambda: scattered("prod", [0, -1])(x, x)),
            ("'reduce'", lambda: scattered("max", [0, 1])(x, x)),
            ("add up", lambda: ops.segment_reduce(x, "sum", lengths=tensor([1]))),
            ("in order", lambda: ops.segment_reduce(x, "sum", lengths=tensor([3, -1]))),
            ("first offset", lambda: ops.embedding_bag(x.view([2, 1]), tensor([0]), tensor([1]))),
            ("negative", lambda: ops.repeat_interleave(tensor([2, -1]))),
            ("add up", lambda: ops.repeat_interleave(tensor([2]), output_size=3)),
        ]:
            self.assertRaisesRegex(derivc.Error, message, call)
