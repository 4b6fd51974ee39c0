"""Takes the library that has the ops of ops.yaml."""

import sys
import unittest

import derivc
import numpy as np
from numpy.testing import assert_allclose, assert_array_equal

ops = derivc.load(sys.argv.pop())


def leaf(values, dtype=np.float64):
    return derivc.tensor(np.array(values, dtype), requires_grad=True)


def slope(function, x):
    y = function(x)
    ones = derivc.tensor(np.ones_like(y.numpy()))
    return derivc.grad([y], [x], [ones], create_graph=True)[0]


class Expressions(unittest.TestCase):
    def test_a_guarded_singularity_gives_no_nan_in_any_mode(self):
        guarded = ops.trial_guarded.default
        first = [-0.25, 0, 1.5]
        for dtype in (np.float32, np.float64):
            x = leaf([-2, 0, 1], dtype)
            guarded(x).sum().backward()
            assert_allclose(x.grad.numpy(), first, rtol=1e-6)
            assert_allclose(slope(guarded, x).numpy(), first, rtol=1e-6)
            second = slope(lambda x: slope(guarded, x), x)
            assert_allclose(second.numpy(), [-0.25, 0, 0.75], rtol=1e-6)
            ones = derivc.tensor(np.ones(3, dtype))
            _, (tangent,) = derivc.jvp(lambda x: [guarded(x)], [x], [ones])
            assert_allclose(tangent.numpy(), first, rtol=1e-6)

    def test_an_integer_operand_is_promoted(self):
        x = leaf([1.0, 2.0])
        ops.trial_blend.default(x, derivc.tensor(np.array([0, 1]))).sum().backward()
        assert_allclose(x.grad.numpy(), [1, 2 * np.sin(1) + np.exp(-1)])

    def test_a_raise_becomes_an_error_with_its_text(self):
        with self.assertRaisesRegex(Exception, "trial_mode: unknown mode 'odd', 100%"):
            ops.trial_mode.default(leaf([1.0]), None, "odd")


class Entries(unittest.TestCase):
    def test_a_tensor_is_saved_only_for_the_gradient_that_reads_it(self):
        x, weight = leaf([[1.0, 2.0]]), derivc.tensor(np.ones((2, 1)))
        copy = derivc.mul.Scalar(x, 1)
        y = ops.trial_affine.default(copy, weight)
        derivc.mul_.Scalar(copy, 5)
        y.sum().backward()
        assert_allclose(x.grad.numpy(), [[1, 1]])

    def test_a_gradient_with_no_formula_is_an_error_only_when_it_is_wanted(self):
        x, other, forgotten = leaf([1.0]), leaf([2.0]), leaf([3.0])
        y = ops.trial_partial.default(x, other, forgotten).sum()
        one = derivc.tensor(np.array(1.0))
        assert_allclose(derivc.grad([y], [x], [one], create_graph=True)[0].numpy(), [2])
        with self.assertRaisesRegex(Exception, "not implemented: nobody needed it"):
            derivc.grad([y], [other], [one], create_graph=True)
        with self.assertRaisesRegex(Exception, "forgotten"):
            derivc.grad([y], [forgotten], [one])


class Closures(unittest.TestCase):
    def test_a_call_of_the_op_itself_is_its_kernel(self):
        assert_allclose(ops.trial_twice.default(leaf([1.0])).numpy(), [2 * np.sin(1)])

    def test_random_numbers_are_drawn_once(self):
        x = leaf(np.ones(5))
        y = ops.trial_noisy.default(x)
        y.sum().backward()
        assert_allclose(x.grad.numpy(), y.numpy())

    def test_an_output_that_the_closure_takes_no_gradient_for_has_none(self):
        total, squares, order = ops.trial_pair.default(leaf([3.0, 1.0]), 0)
        self.assertEqual([t.requires_grad for t in (total, squares, order)], [True, True, False])
        assert_array_equal(order.numpy(), [1, 0])


class FirstOrder(unittest.TestCase):
    def test_a_second_derivative_names_the_entry_to_add(self):
        x = leaf([0.5])
        first = slope(ops.trial_series.default, x)
        assert_allclose(first.numpy(), np.exp([0.5]))
        with self.assertRaisesRegex(Exception, "_trial_slope.*entry"):
            first.sum().backward()


class Statements(unittest.TestCase):
    def test_early_exits(self):
        self.assertEqual(ops.trial_collatz.default(27), 111)
        self.assertEqual(ops.trial_first_negative.default([3, 0, -1, -2]), 2)
        self.assertEqual(ops.trial_first_negative.default([]), -1)
        self.assertEqual(ops.trial_nested.default(6), 623)
        self.assertEqual(ops.trial_nested.default(9), -634)

    def test_loop_variables_change_together(self):
        self.assertEqual(ops.trial_swap.default(10), (55, 89))

    def test_lists(self):
        found = ops.trial_lists.default([3, 4, 1, 2])
        self.assertEqual(found, ([4, 3, 1, 7, 4], [1, 9, 0, 0], [3, 2, 1], True))
        with self.assertRaisesRegex(Exception, "index -1 is out of range"):
            ops.trial_lists.default([])

    def test_division_is_pythons(self):
        for a, b in ((7, 2), (-7, 2), (7, -2), (-8, -2)):
            self.assertEqual(ops.trial_division.default(a, b), (a // b, a % b, a / b))
        with self.assertRaisesRegex(Exception, "divided by zero"):
            ops.trial_division.default(1, 0)

    def test_a_negative_power_of_an_integer_is_a_fraction(self):
        self.assertEqual(ops.trial_powers.default(2, -3), (0.125, 0.25, 4))

    def test_optionals(self):
        self.assertEqual(ops.trial_optional.default(None, None, None), 10.5)
        self.assertEqual(ops.trial_optional.default(2, 1.25, "y"), 3.25)
        with self.assertRaisesRegex(Exception, "bad name"):
            ops.trial_optional.default(2, 1.0, "z")

    def test_names_and_strings_stay_text(self):
        assert_allclose(ops.trial_quoting.default(leaf([1.0]), 2, 3).numpy(), [6])


if __name__ == "__main__":
    unittest.main()
