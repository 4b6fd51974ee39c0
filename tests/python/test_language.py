"""Compiles the ops in language/, which use each part of the spec's languages, and runs them."""

import json
import re
import unittest
from pathlib import Path

from extension import Extension
from project import output_of

LANGUAGE = Path(__file__).resolve().parent / "language"


class Language(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        texts = (
            (LANGUAGE / name).read_text() for name in ("ops.yaml", "scripts.dv", "entries.yaml")
        )
        cls.trial = Extension(*texts, deny_warnings=True)

    def test_every_op_passes_its_generated_gradient_test(self):
        names = re.findall(r"func: (trial_[\w.]+)\(Tensor", (LANGUAGE / "ops.yaml").read_text())
        self.assertGreater(len(names), 15)
        report = output_of(self.trial.test_program(), *names)
        skipped = [line.split(":")[0] for line in report.splitlines() if "skipping" in line]
        self.assertEqual(skipped, ["trial_series", "trial_series_twice"])
        self.assertIn("first-order", self.trial.derivc("explain", "trial_series"))

    def test_values(self):
        self.trial.run_python(LANGUAGE / "check_values.py")

    def test_a_closure_saves_only_what_it_reads(self):
        entries = json.loads(self.trial.derivc("dump", "--json"))["entries"]
        backward = {entry["op"]: entry["backward"] for entry in entries}
        self.assertEqual(backward["trial_logistic"][0]["saved_tensors"], ["growth", "result"])
        shifted = backward["trial_logistic.shifted"][0]
        self.assertEqual(shifted["saved_tensors"], ["result"])
        self.assertEqual(shifted["saved_metadata"], ["self", "shift"])

    def test_derived_gradients_are_fused(self):
        for op in ("trial_softsign", "trial_guarded", "trial_polar", "trial_mode", "trial_hypot"):
            self.assertIn("one fusion", self.trial.derivc("explain", op))

    def test_the_ir_shows_a_closure_before_and_after_lifting(self):
        text = self.trial.derivc("dump", "--ir")
        before, after = text.split("# trial_hypot: before lifting")[1].split("after lifting")[:2]
        self.assertIn("closure trial_hypot.backward(%grad_output", before)
        self.assertNotIn("closure trial_hypot", after)
        self.assertRegex(
            text, r"function trial_hypot.backward\(%self.*%other.*%result.*%grad_output"
        )
