"""Subscripts of tensors, to read and to assign."""

import unittest

import derivc
import numpy as np
from numpy import s_
from numpy.testing import assert_array_equal

VALUES = np.arange(24.0).reshape(2, 3, 4)
MASK = VALUES % 5 < 2
# For these NumPy gives what PyTorch does.
VIEWS = [
    (),
    ...,
    -1,
    s_[:, None],
    s_[..., 1::2],
    s_[None, 1, ..., -3:-1, None],
    s_[5:, -9 : 10**30],
]
COPIES = [
    [1, 0],
    [],
    True,
    False,
    MASK,
    s_[:, MASK[0]],
    s_[MASK[..., 0], 1:],
    s_[..., [True, False, True, False]],
    s_[[[0], [1]], :, [-1, 2]],
    s_[:, range(2), np.array([3, 0], np.int32)],
    s_[None, [1], None, [2, 0]],
]


def with_tensors(key):
    if isinstance(key, tuple):
        return tuple(map(with_tensors, key))
    return derivc.tensor(key) if isinstance(key, np.ndarray) else key


class Indexing(unittest.TestCase):
    def test_reading_gives_values_and_gradients(self):
        for key in VIEWS + COPIES:
            with self.subTest(key):
                x = derivc.tensor(VALUES, requires_grad=True)
                picked = x[with_tensors(key)]
                self.assertEqual(picked.shape, VALUES[key].shape)
                assert_array_equal(picked, VALUES[key])
                expected = np.zeros_like(VALUES)
                expected[key] = VALUES[key]
                assert_array_equal(derivc.grad(picked, x, picked.detach())[0], expected)

    def test_assigning_gives_values_and_gradients(self):
        for key in VIEWS + COPIES:
            with self.subTest(key):
                x, gain = derivc.tensor(VALUES, True), derivc.tensor(2.0, True)
                y, expected = x.clone(), VALUES.copy()
                y[key] = gain
                y[key] += x[key] * gain
                expected[key] = 2 + 2 * VALUES[key]
                assert_array_equal(y, expected)
                y.sum().backward()
                self.assertEqual(gain.grad.item(), (1 + VALUES[key]).sum())
                assert_array_equal(x.grad, 1 + (expected != VALUES))

    def test_only_basic_subscripts_give_views(self):
        for key, is_view in (s_[..., None, 1], True), (derivc.tensor(1), True), ([1], False):
            x = derivc.tensor(VALUES)
            x[key].mul_(0)
            self.assertEqual(x[1, 1, 1].item() == 0, is_view)

    def test_an_integer_is_applied_before_the_lists_unlike_in_numpy(self):
        assert_array_equal(derivc.tensor(VALUES)[1, :, [0, 3]], VALUES[1][:, [0, 3]])

    def test_a_value_is_cast_and_broadcast(self):
        x = derivc.tensor([[0, 0], [0, 0]])
        x[0] = derivc.tensor([[[1.5, 2.5]]])
        x[[1], 1] = derivc.tensor(7.0)
        x[x == 0] = -1
        assert_array_equal(x, [[1, 2], [-1, 7]])

    def test_each_sample_has_its_own_index(self):
        def swap(row, i):
            copy = row.clone()
            copy[i] = row[0]
            copy[copy == 3] = 0
            return copy * row[i]

        found = derivc.vmap(swap)(derivc.tensor([[1, 2, 3], [4, 5, 6]]), derivc.tensor([1, -1]))
        assert_array_equal(found, [[2, 2, 0], [24, 30, 24]])

    def test_a_bad_subscript_changes_nothing(self):
        x = derivc.tensor(VALUES)
        keys = 2, -3, (0,) * 4, s_[::-1], s_[..., ...], 1.0, "a", [0.5], [0, 2], [True], ["a"]
        for key in keys:
            with self.subTest(key):
                self.assertRaises(IndexError, x.__getitem__, key)
                self.assertRaises(derivc.Error, x.__setitem__, key, 1)
        self.assertRaises(derivc.Error, x.__setitem__, [0, 1], [1, 2, 3])
        assert_array_equal(x, VALUES)

    def test_length_transpose_and_use_as_an_int(self):
        x = derivc.tensor(VALUES)
        self.assertEqual((len(x), x.ndim, "abc"[derivc.tensor(1)]), (2, 3, "b"))
        assert_array_equal(x[0].T @ x[1], VALUES[0].T @ VALUES[1])
        assert_array_equal(list(reversed(x)), VALUES[::-1])
        self.assertRaises(TypeError, len, x.sum())
        self.assertRaises(TypeError, range, x.sum())
