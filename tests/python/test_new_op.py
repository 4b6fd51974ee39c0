"""A new op works, and a wrong formula is caught."""

import tempfile
import unittest
from pathlib import Path

import derivc
import numpy as np
from extension import Extension
from numpy.testing import assert_allclose
from project import BUILD, SOURCE, output_of, run

SCHEMAS = """
- func: trial_softsign(Tensor self) -> Tensor
  elementwise: self / (1 + abs(self))

- func: trial_blend(Tensor self, Tensor other, Scalar gain=2) -> Tensor
  elementwise: gain * self * sin(other)
"""
ENTRIES = """
- name: trial_softsign(Tensor self) -> Tensor
  self: grad / (1 + self.abs()).pow(2)

- name: trial_blend(Tensor self, Tensor other, Scalar gain=2) -> Tensor
  self: grad * gain * other.sin()
  other: grad * gain * self * other.cos()
"""
EDITED_ENTRIES = ENTRIES.replace("other.cos()", "(other + M_PI_2).sin()")
# Too small a slip for the generator to stop at.
WRONG_ENTRIES = ENTRIES.replace("other.cos()", "other.cos() * 1.0001")


def generate_with_the_base(folder, entries):
    """The generated files of derivc itself, if its two YAML files had these ops too."""
    spec = {"derivatives.yaml": entries, "native_functions.yaml": SCHEMAS}
    for name, more in spec.items():
        Path(folder, name).write_text((SOURCE / name).read_text() + more)
    command = [BUILD / "codegen/derivc", "gen", *spec, *sorted(SOURCE.glob("runtime/ops/*/*.dv"))]
    output_of(*command, "--deny-warnings", "--out", "generated", cwd=folder)
    return {path.name: path.read_bytes() for path in Path(folder, "generated").iterdir()}


class NewOp(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.right = Extension(SCHEMAS, entries=ENTRIES)

    def test_it_passes_its_generated_gradient_test(self):
        output_of(self.right.test_program())

    def test_it_works_from_python(self):
        a, b = np.array([[-1.0], [3.0]]), np.array([0.5, 1.0, 2.0])
        x, y = derivc.tensor(a, requires_grad=True), derivc.tensor(b, requires_grad=True)
        assert_allclose(self.right.trial_softsign(x), [[-0.5], [0.75]])
        assert_allclose(self.right.trial_blend(x, y, gain=5), 5 * a * np.sin(b))
        self.right.trial_blend(x, y).sum().backward()
        assert_allclose(y.grad, 2 * a.sum() * np.cos(b))

    def test_a_wrong_formula_fails_and_is_located(self):
        wrong = Extension(SCHEMAS, entries=WRONG_ENTRIES)
        done = run(wrong.test_program(), "trial_blend")
        self.assertEqual(done.returncode, 1)
        self.assertIn("derivatives.yaml:7:", done.stdout + done.stderr)

    def test_editing_a_formula_changes_at_most_two_files_and_no_header(self):
        with tempfile.TemporaryDirectory() as folder:
            before, after = (generate_with_the_base(folder, x) for x in (ENTRIES, EDITED_ENTRIES))
        changed = [Path(name).suffix for name in before if before[name] != after[name]]
        self.assertIn(changed, ([".c"], [".c", ".c"]))
