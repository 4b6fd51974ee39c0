"""What scripts promise beyond giving PyTorch's numbers, which tests/checks/language.py compares."""

import unittest

import derivc
import numpy as np
from extension import Extension
from numpy.testing import assert_allclose, assert_array_equal

SCHEMAS = """
- func: cos(Tensor self) -> Tensor
  elementwise: 3 * self
- func: einsum(Tensor self) -> Tensor
- func: both_cosines(Tensor x) -> (Tensor own, Tensor ours)
- func: stepped(Tensor x, float dt=0.5, int[] sizes=[1, 2]) -> Tensor
- func: layers(Tensor x, Tensor first, Tensor second, int row=0) -> Tensor
- func: folded(Tensor x) -> Tensor
- func: force(Tensor x) -> Tensor
- func: tagged(Tensor x, str mode, int[] sizes) -> Tensor
"""
SCRIPT = """\
def einsum(self):
    return torch.einsum("i,i", self, self)

def both_cosines(x):
    return cos(x), torch.cos(x) + x.cos()

def stepped(x, dt, sizes):
    return (x * math.sqrt(dt)).view(sizes)

def shifted(x, bias):
    return (x.tanh() + bias).sin()

def layers(x, first, second, row: int):
    hidden = shifted(x * 2, first)
    hidden = torch.nn.functional.normalize(hidden @ second, dim=row)
    assert row >= 0, "no rows from the end"
    return hidden * [1, 2][row]

def folded(x):
    return x if x.sum() > 0 else -x

def force(x):
    return -torch.func.grad(lambda q: q**3)(x)

def tagged(x, mode: str, sizes: List[int]):
    def body(v):
        return (v.exp() if mode == "exp" else v.sin()).reshape(sizes)
    return torch.utils.checkpoint.checkpoint(body, x, use_reentrant=False)
"""
X = np.array([1.0, 2.0])


def setUpModule():
    global ops
    ops = Extension(SCHEMAS, SCRIPT)


class Scripts(unittest.TestCase):
    def test_an_op_of_the_project_hides_ours_but_for_pytorchs_spellings(self):
        own, ours = ops.both_cosines(derivc.tensor(X))
        assert_array_equal(own.numpy(), 3 * X)
        assert_allclose(ours.numpy(), 2 * np.cos(X), rtol=1e-15)
        self.assertEqual(ops.einsum(derivc.tensor(X)).item(), 5)

    def test_parameters_with_no_annotation_have_the_types_of_the_schema(self):
        assert_array_equal(ops.stepped(derivc.tensor(X), 4.0).numpy(), [2 * X])

    def test_an_error_at_run_time_names_its_line(self):
        for x, first, second, row, line in (
            (2, 3, (2, 2), 0, 11),
            (2, 2, (3, 2), 0, 15),
            (2, 2, (2, 2), 1, 15),
            (2, 2, (2, 2), -1, 16),
            ((1, 1, 2), 2, (2, 2), 2, 17),
        ):
            for requires_grad in False, True:
                shapes = x, first, second
                inputs = [derivc.tensor(np.ones(s), requires_grad=requires_grad) for s in shapes]
                with self.assertRaisesRegex(derivc.Error, rf"^layers: ops\.dv:{line}: (?!.*\.dv)"):
                    ops.layers(*inputs, row)

    def test_a_branch_on_a_value_is_an_error_under_vmap(self):
        assert_array_equal(ops.folded(derivc.tensor(-X)).numpy(), X)
        with self.assertRaisesRegex(derivc.Error, r"ops\.dv:20: .*vmap"):
            derivc.vmap(ops.folded)(derivc.tensor(X))

    def test_a_gradient_inside_has_a_history_only_if_one_outside_is_wanted(self):
        self.assertFalse(ops.force(derivc.tensor(np.array(2.0))).requires_grad)
        x = derivc.tensor(X, requires_grad=True)
        forces = derivc.vmap(ops.force)(x)
        assert_array_equal(forces.detach().numpy(), -3 * X**2)
        assert_array_equal(derivc.grad([forces.sum()], [x])[0].numpy(), -6 * X)
        with self.assertRaisesRegex(derivc.Error, "must give one number"):
            ops.force(x)

    def test_a_checkpoint_keeps_its_strings_and_lists(self):
        x = derivc.tensor(X, requires_grad=True)
        results = [ops.tagged(x, mode, sizes) for mode, sizes in (("exp", [2, 1]), ("sin", [2]))]
        (gradient,) = derivc.grad([results[0].sum() + results[1].sum()], [x])
        assert_allclose(gradient.numpy(), np.exp(X) + np.cos(X), rtol=1e-14)
