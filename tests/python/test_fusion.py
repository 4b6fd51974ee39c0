"""Fusions and ahead-of-time nodes."""

import os
import unittest
from pathlib import Path

from extension import Extension
from fusion_programs import PROGRAMS
from project import BUILD, SOURCE, output_of

BASE = [SOURCE / "derivatives.yaml", SOURCE / "native_functions.yaml"]
BASE += sorted(SOURCE.glob("runtime/ops/*/*.dv"))
SCHEMA = """
- func: {}(Tensor a, Tensor b, Tensor c) -> (Tensor, Tensor)
"""
OP_BY_OP = """
def trial_apart(a, b, c):
    return (a * b + c).tanh(), a
"""


class Fusion(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        schemas = (
            "".join(map(SCHEMA.format, [*PROGRAMS, "trial_apart"])) + "  ahead_of_time: false\n"
        )
        script = "\n\n".join([*PROGRAMS.values(), OP_BY_OP])
        level = "-O1" if "LD_PRELOAD" in os.environ else "-O2"  # as the library is built
        cls.trial = Extension(schemas, script, flags=[level], deny_warnings=True)

    def explain(self, op):
        if op.startswith("trial_"):
            return self.trial.derivc("explain", op).splitlines()
        return output_of(BUILD / "codegen/derivc", "explain", op, *BASE).splitlines()

    def steps(self, op, direction):
        lines = [line.split() for line in self.explain(op) if line.startswith(f"    {direction}: ")]
        return sorted("fusion" if "fusion" in words else words[1] for words in lines)

    def test_programs_agree_with_their_ops(self):
        self.trial.run_python(Path(__file__).with_name("check_fusion.py"))

    def test_the_gates_of_an_lstm_cell_are_three_fusions_in_all(self):
        self.assertEqual(self.steps("lstm_cell", "forward"), ["fusion"] * 2)
        self.assertEqual(self.steps("lstm_cell", "backward"), ["cat", "fusion"])

    def test_activations_are_computed_again_and_not_saved(self):
        self.assertIn("    saves b, a, state, gates", self.explain("trial_cell"))

    def test_a_reduction_of_rows_joins_the_ops_around_it(self):
        fusions = [line for line in self.explain("trial_normalised") if "forward: one" in line]
        ops = [line.split(" for ")[1].split(":")[0] for line in fusions]
        self.assertCountEqual(ops, ["pow, mean, add, rsqrt, mul, mul, row by row", "sub, mul"])

    def test_the_body_of_a_loop_is_a_node(self):
        nodes = [line.split(",")[0] for line in self.explain("trial_stepped") if "ahead" in line]
        self.assertEqual(nodes, ["  TrialSteppedBackward0", "  TrialSteppedBackward1"])

    def test_an_op_can_ask_for_a_node_per_op(self):
        self.assertEqual(self.steps("trial_apart", "forward"), [])
        self.assertIn("one fusion for mul, add, tanh", self.explain("trial_apart")[-1])

    def test_formulas_are_fused(self):
        self.assertIn("  tangent: one fusion for", "\n".join(self.explain("_log_softmax_gradient")))
