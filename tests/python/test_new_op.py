"""An op added to copies of the two YAML files works, and a wrong formula is caught."""

import tempfile
import unittest
from pathlib import Path

from project import output_of, run
from trial import GRADIENT_TESTS, Trial, differing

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
RIGHT, WRONG = "grad * gain * self * other.cos()", "grad * gain * self * other.sin()"
USE_FROM_PYTHON = """
import derivc
import numpy as np
from numpy.testing import assert_allclose

a, b = np.array([[-1.0], [3.0]]), np.array([0.5, 1.0, 2.0])
x, y = derivc.tensor(a, requires_grad=True), derivc.tensor(b, requires_grad=True)
assert_allclose(x.trial_softsign().numpy(), [[-0.5], [0.75]])
assert_allclose(x.trial_blend(y, gain=5).numpy(), 5 * a * np.sin(b))
x.trial_blend(y).sum().backward()
assert_allclose(y.grad.numpy(), 2 * a.sum() * np.cos(b))
"""


class NewOp(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        folder = tempfile.TemporaryDirectory()
        cls.addClassCleanup(folder.cleanup)
        cls.right = Trial(Path(folder.name) / "right", SCHEMAS, ENTRIES)
        entries = ENTRIES.replace(RIGHT, WRONG)
        cls.wrong = Trial(Path(folder.name) / "wrong", SCHEMAS, entries, earlier=cls.right)

    def test_it_passes_its_generated_gradient_test(self):
        output_of(self.right.link(GRADIENT_TESTS), "trial_softsign", "trial_blend")

    def test_it_works_from_python(self):
        self.right.run_python("-c", USE_FROM_PYTHON)

    def test_a_wrong_formula_fails_and_is_located(self):
        done = run(self.wrong.link(GRADIENT_TESTS), "trial_blend")
        before, _, _ = (self.wrong.folder / "derivatives.yaml").read_text().partition(WRONG)
        self.assertEqual(done.returncode, 1)
        self.assertIn(f"derivatives.yaml:{len(before.splitlines())}:", done.stdout + done.stderr)

    def test_editing_a_formula_changes_at_most_two_files_and_no_header(self):
        self.assertIn(len(self.wrong.changed), (1, 2))
        self.assertEqual(differing(self.wrong.generated, self.right.generated, "*.h"), set())
