"""An optimised script means what its ops mean one by one."""

import unittest

import derivc
import numpy as np
from extension import Extension
from numpy.testing import assert_allclose, assert_array_equal

SCRIPTS = {
    "rows(Tensor x, Tensor u) -> (Tensor, Tensor)": "return x.sin() * u[0], x.cos() * u[1]",
    "whole_and_row(Tensor a, Tensor b) -> (Tensor, Tensor)": "return a * b + 1, a.select(0, 0) * 2",
    "stacked(Tensor x, Tensor u) -> Tensor": "return torch.stack([x * u[0]]).sin() * u[0]",
    "larger(Tensor a, Tensor b) -> Tensor": "return torch.maximum(a.tanh(), b)",
    "smaller(Tensor a, Tensor b) -> Tensor": "return torch.minimum(a.tanh(), -b)",
    "larger_number(Tensor a, Tensor b) -> Tensor": "return torch.fmax(a.tanh(), b)",
    "row_peaks(Tensor a, Tensor b) -> Tensor": "return (a.tanh() + b).unsqueeze(1).amax([1])",
    "own_choice(Tensor a, Tensor b) -> Tensor": "return picked(a.tanh(), b)",
    "peak(Tensor a) -> Tensor": "return (a.tanh() * 2).max()",
    "either(Tensor a, Tensor b, bool f) -> Tensor": "return ((a * 2 if f else b * 3) + 1).sum()",
    "through_copy(Tensor a) -> Tensor": "return (a + 1).to(True) + 1",
    "truncated(Tensor a) -> Tensor": "return (a * 2 + 1).sum(dtype=torch.int64) * a + 1",
    "apart(Tensor a, Tensor b) -> (Tensor, Tensor)": "return (a * 2).tanh(), (b * 3).sin()",
    "forked(Tensor a, Tensor b) -> (Tensor, Tensor)": "t = a * 2 + b; return t.sin(), t.cos()",
    "summed(Tensor a, Tensor b) -> Tensor": "return (a * 2).sin() + (b * 3).cos()",
    "affine(Tensor a, Tensor b, Tensor c) -> Tensor": "return a * b + c",
    "product(Tensor a, Tensor b, Tensor c) -> Tensor": "return a * b * c",
    "wrapped(Tensor a, int n) -> Tensor": "return a * (1 if -n * 2 - 1 + n + n == -1 else 0)",
}
SCHEMAS = """
- func: picked(Tensor self, Tensor other) -> Tensor
  elementwise: max(self, other)
- func: larger_element(Tensor self, Tensor other) -> Tensor
  elementwise: max(tanh(self), other)
- func: two_slopes(Tensor self) -> Tensor
  elementwise: "self * self * (self > 0 ? 0.1 : 0.3)"
- func: power_of_number(Tensor self) -> Tensor
  elementwise: pow(2.1, self) + 0.1 / self
- func: gated(Tensor self, Tensor? gain=None) -> Tensor
  elementwise: "self > 0 ? self * self * gain.value_or(3) : 0"
- func: smooth(Tensor self, float beta=1) -> Tensor
  elementwise: 2 * softplus(self, 2 * beta) + log_sigmoid(self) + logaddexp(self, 0.0)
- func: to.squared(Tensor self, bool squared) -> Tensor
  elementwise: self * self
- func: doubled(Tensor self) -> Tensor
  elementwise: self + self
  promote: common
- func: per_device(Tensor self) -> Tensor
  elementwise: 2 * self
- func: with_growth(Tensor self) -> (Tensor square, Tensor growth)
- func: with_signs(Tensor self) -> (Tensor size, Tensor signs)
"""
ENTRIES = """
- name: picked(Tensor self, Tensor other) -> Tensor
  self: where(self == result, grad, 0)
  other: where(self == result, 0, grad)
- name: per_device(Tensor self) -> Tensor
  dispatch:
    Default: {self: grad * 5}
    AutogradCPU: {self: grad * 2}
    AutogradCUDA: {self: grad * 7}
- name: with_signs(Tensor self) -> (Tensor size, Tensor signs)
  output_differentiability: [true, false]
"""
CLOSURES = """
def with_growth(self):
    growth = self.exp()
    square = growth * growth
    # derivc: allow gradient-dropped
    def backward(grad):
        return 2 * grad * growth * growth
    return square, growth, backward

def with_signs(self):
    signs = self.sign()
    def backward(grad):
        return grad * signs
    return self * signs, signs, backward
"""
X = np.array([[1.0, 2.0], [3.0, 4.0]])
STEPS = np.arange(1, 65) / 80


def definition(schema, body):
    name, parameters = schema.split(")")[0].split("(")
    written = [" : ".join(reversed(each.split())) for each in parameters.split(",")]
    return f"def {name}({', '.join(written)}):\n    " + body.replace("; ", "\n    ") + "\n"


def setUpModule():
    global ops
    schemas = SCHEMAS + "".join(f"- func: {schema}\n" for schema in SCRIPTS)
    script = CLOSURES + "".join(map(definition, SCRIPTS, SCRIPTS.values()))
    ops = Extension(schemas, script, ENTRIES)


def leaves(*arrays):
    return [derivc.tensor(np.array(array), requires_grad=True) for array in arrays]


def slope(result, x, **options):
    return derivc.grad([result.sum()], [x], **options)[0]


class Gradients(unittest.TestCase):
    def assert_slope(self, function, values, expected):
        for create_graph in False, True:
            (x,) = leaves(values)
            found = slope(function(x), x, create_graph=create_graph)
            assert_allclose(found.numpy(), expected, rtol=1e-14)

    def test_an_unused_result_takes_no_gradient_from_the_others(self):
        x = derivc.tensor(X)
        self.assert_slope(lambda u: ops.rows(x, u)[0], X, [np.sin(X).sum(0), [0, 0]])
        self.assert_slope(lambda u: ops.rows(x, u)[1], X, [[0, 0], np.cos(X).sum(0)])
        self.assert_slope(lambda a: ops.whole_and_row(a, x)[0], X, X)

    def test_an_op_inside_an_expression_has_the_slope_of_its_entry(self):
        x = np.array([-1.0, 0.0, 2.0])
        self.assert_slope(ops.smooth, x, 2 / (1 + np.exp(-2 * x)) + 1)
        (zero,) = leaves(0.0)
        curvature = slope(slope(ops.smooth(zero), zero, create_graph=True), zero)
        assert_allclose(curvature.numpy(), 1, rtol=1e-14)

    def test_the_same_at_second_order(self):
        x, u = leaves(X[0], X)
        first = slope(ops.stacked(x, u), x, create_graph=True)
        row = X[0]
        expected = 2 * row * np.cos(row * row) - row**3 * np.sin(row * row)
        assert_allclose(slope(first, u).numpy(), [expected, [0, 0]], rtol=1e-13)

    def test_a_comparison_sees_the_very_value_that_was_chosen(self):
        floor = derivc.tensor(np.full(len(STEPS), -5.0))
        for name in [
            "larger",
            "smaller",
            "larger_number",
            "row_peaks",
            "own_choice",
            "larger_element",
        ]:
            with self.subTest(name):
                op = getattr(ops, name)
                self.assert_slope(lambda a, op=op: op(a, floor), STEPS, 1 / np.cosh(STEPS) ** 2)
        for count in range(1, len(STEPS)):
            expected = 2 / np.cosh(STEPS[:count]) ** 2 * (np.arange(count) == count - 1)
            self.assert_slope(ops.peak, STEPS[:count], expected)

    def test_numbers_in_an_expression_have_its_precision(self):
        self.assert_slope(ops.two_slopes, [1.0, -1.0], [0.2, -0.6])
        self.assert_slope(ops.power_of_number, X, np.log(2.1) * 2.1**X - 0.1 / X**2)

    def test_a_selection_may_read_an_omitted_tensor(self):
        self.assert_slope(ops.gated, [2.0, -1.0], [12, 0])

    def test_no_gradient_passes_through_an_integer(self):
        self.assert_slope(ops.truncated, X, np.full((2, 2), (2 * X + 1).sum()))

    def test_the_formulas_for_the_cpu_come_first(self):
        self.assert_slope(ops.per_device, [1.0], [2])

    def test_a_captured_result_with_no_gradient_of_its_own_keeps_its_history(self):
        (x,) = leaves(X)
        first = slope(ops.with_growth(x)[0], x, create_graph=True)
        assert_allclose(slope(first, x).numpy(), 4 * np.exp(2 * X))

    def test_an_entry_says_which_results_of_a_closure_are_differentiable(self):
        size, signs = ops.with_signs(*leaves(X))
        self.assertEqual((size.requires_grad, signs.requires_grad), (True, False))
        self.assert_slope(lambda x: ops.with_signs(x)[0], [-2.0, 3.0], [-1, 1])


class Values(unittest.TestCase):
    def test_a_side_that_is_not_taken_gives_no_shape(self):
        one, eight = derivc.tensor(np.ones(1)), derivc.tensor(np.ones(8))
        self.assertEqual(ops.either(one, eight, True).numpy(), 3)
        self.assertEqual(ops.either(eight, one, False).numpy(), 4)
        self.assertEqual(ops.either(one, eight, False).numpy(), 32)

    def test_an_overload_is_not_taken_for_its_namesake(self):
        assert_array_equal(ops.through_copy(derivc.tensor(X)).numpy(), (X + 1) ** 2 + 1)

    def test_integers_wrap_around_without_a_flag_for_it(self):
        assert_array_equal(ops.wrapped(derivc.tensor(X), -(2**63)).numpy(), X)
        assert_array_equal(ops.doubled(derivc.tensor(np.array([2**62]))).numpy(), [-(2**63)])


class Graphs(unittest.TestCase):
    def test_the_scripts_are_single_nodes(self):
        for name in "apart", "forked", "summed", "affine", "product":
            self.assertIn(f"== {name}.region0 ==", ops.source)
            self.assertNotIn(f"== {name}.region1 ==", ops.source)

    def test_a_result_requires_grad_only_through_its_own_inputs(self):
        results = ops.apart(*leaves(X), derivc.tensor(X))
        self.assertEqual([y.requires_grad for y in results], [True, False])

    def test_each_result_has_a_pass_of_its_own_and_no_more(self):
        t = 3 * X
        for op, expected in (
            (ops.apart, (2 / np.cosh(2 * X) ** 2, 3 * np.cos(3 * X))),
            (ops.forked, (2 * np.cos(t), -np.sin(t))),
        ):
            inputs = leaves(X, X)
            results = op(*inputs)
            for y, x, gradient in zip(results, inputs, expected):
                assert_allclose(slope(y, x).numpy(), gradient)
                with self.assertRaisesRegex(derivc.Error, "freed the saved tensors"):
                    slope(y, x)

    def test_each_input_has_a_pass_of_its_own(self):
        a, b = leaves(X, X)
        y = ops.summed(a, b)
        assert_allclose(slope(y, a).numpy(), 2 * np.cos(2 * X))
        assert_allclose(slope(y, b).numpy(), -3 * np.sin(3 * X))

    def test_a_pass_that_needs_nothing_saved_can_be_repeated(self):
        a, b, c = leaves(X, X, X)
        y = ops.affine(a, b, c)
        derivc.grad([y.sum()], [a, b, c])
        assert_array_equal(slope(y, c).numpy(), np.ones((2, 2)))

    def test_a_change_in_place_spoils_only_the_gradients_that_read_it(self):
        for changed in range(3):
            inputs = [x + 0 for x in leaves(X, X, X)]
            y = ops.product(*inputs)
            inputs[changed].detach().zero_()
            # The first product saves `a` and `b`; the second saves that product and `c`.
            for wanted, reads in enumerate([(1, 2), (0, 2), ()]):
                with self.subTest(changed=changed, wanted=wanted):
                    if changed in reads:
                        with self.assertRaisesRegex(derivc.Error, "changed in place"):
                            slope(y, inputs[wanted], retain_graph=True)
                    else:
                        found = slope(y, inputs[wanted], retain_graph=True)
                        assert_array_equal(found.numpy(), X * X)

    def test_the_old_state_of_a_cell_may_be_cleared(self):
        x, weight = derivc.tensor(np.zeros((1, 2))), derivc.tensor(np.zeros((8, 2)))
        (cell,) = leaves([[1.0, 2.0]])
        _, next_cell = derivc.lstm_cell(x, [x, cell], weight, weight)
        cell.detach().zero_()
        assert_array_equal(slope(next_cell, cell).numpy(), [[0.5, 0.5]])
