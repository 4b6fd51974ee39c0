"""The fuzzer catches what is wrong, and only that. Python text stands in for the compiled op."""

import os
import unittest
from collections import Counter
from pathlib import Path

import numpy as np
from builder import Configuration, Installation
from cases import Case, Input
from compare import Trial, find_failures
from generate import draw_program
from interpret import interpret
from observe import Subject
from program import Program
from shrink import shrink
from standalone import FIRST_ORDER, MATRICES, Settings, StandaloneBuilder, StandaloneTrial

A = np.array([[0.31, -0.83, 1.27], [0.67, 0.11, -1.39]])
B = np.array([0.43, -0.59, 0.97])
CASE = Case({"a": Input(A, True), "b": Input(B)}, used=(0, 1), seed=1, has_ties=False)
ZERO = "(a - a.detach())"  # with slope 1


def source(results):
    return f"@op\ndef trial(a, b):\n    return {results}"


def kinds(written, compiled, case=CASE):
    program = Program(source(written), (case,))
    failures, _ = find_failures(program, lambda name: interpret(source(compiled)))
    return [f"{failure.check}: {failure.aspect}" for failure in failures]


class Comparisons(unittest.TestCase):
    def test_each_kind_of_difference_is_caught(self):
        for written, compiled, kind in [
            ("a * 0.1", "a * 0.10000000149", "values: numbers"),
            ("b * 2", "(b * 2).expand_as(a)", "values: shape"),
            ("a * 2", "(a * 2).to(torch.float32)", "values: dtype"),
            ("a * 2", "a[2]", "values: error"),
            ("a.t() + b", "a", "values: no error"),
            ("b * 2", "b * 2 + a[0] * 0", "recorded: requires_grad"),
            ("a * 1", "a", "aliases: numbers"),
            ("a.sin()", f"a.sin() + {ZERO} * 1e-11", "gradient: numbers"),
            ("a.sin()", f"a.sin() + {ZERO} ** 2 * 1e-11", "reverse_over_reverse: numbers"),
            ("a.sin(), a.sin()", "(y := a.sin()) * 1, y * 1", "one_by_one: error"),
            ("a + b", "a + b + a * b * 0", "after_change: error"),
        ]:
            with self.subTest(written=written, compiled=compiled):
                both = CASE.with_input("b", requires_grad=kind.startswith("after_change"))
                self.assertIn(kind, kinds(written, compiled, both))

    def test_an_exact_tie_is_not_excused(self):
        tied = CASE.with_input("a", values=np.array([0.5, 1])).with_input("b", values=np.ones(2))
        found = kinds("torch.maximum(a * 2, b)", "torch.where(a * 2 >= b, a * 2, b)", tied)
        self.assertEqual(found, ["gradient: numbers"])

    def test_rounding_is_excused(self):
        for written, compiled in [
            ("(a + 1e6) - 1e6", "a * 1"),
            ("(a * 0.1 * 10 > a) * b", "(a * 1 > a) * b"),
            ("(a * 7).exp().sin()", "(a * 3 + a * 4).exp().sin()"),
        ]:
            with self.subTest(written=written):
                self.assertEqual(kinds(written, compiled), [])

    def test_an_unread_call_may_lose_its_error(self):
        self.assertEqual(kinds("[a.t() + b, a * 2][1]", "a * 2"), [])

    def test_finite_differences_catch_what_both_sides_get_wrong(self):
        for error, check in (ZERO, "gradient"), (f"{ZERO} ** 2", "reverse_over_reverse"):
            wrong = interpret(source(f"a.sin() + {error} * 1e-4"))
            trial = Trial(Program(source("a.sin()"), ()), CASE, lambda _, f=wrong: f, Counter())
            trial.found[check] = getattr(Subject(wrong, CASE), check)()
            self.assertEqual(trial.against_differences().check, check)


class Standalone(unittest.TestCase):
    def test_a_slip_in_each_function_is_caught(self):
        installation = Installation(Path(os.environ["DERIVC_BUILD"]))
        builder = StandaloneBuilder(installation, Configuration("cc", "0", "baseline"))
        program = Program(source("a.sin() * b"), (CASE,))
        slips = dict.fromkeys([*FIRST_ORDER, *MATRICES], f"{ZERO} * 1e-11")
        slips |= {x: f"{ZERO} ** 2 * 1e-11" for x in slips if "hessian" in x}
        trials = {x: StandaloneTrial(program, CASE, Settings((x,), True, True)) for x in slips}
        wrong = {x: (source(f"a.sin() * b + {slips[x]}"), trials[x].source[1]) for x in slips}
        built = builder.build([*wrong.values(), *(trial.source for trial in trials.values())])
        for product, trial in trials.items():
            with self.subTest(product):
                self.assertIsNone(trial.verdict(built[trial.source]))
                self.assertRegex(trial.verdict(built[wrong[product]]).check, f" by {product}$")


class SineForCosine:
    """A judge of a compiler with that slip."""

    def verdicts(self, programs):
        return [
            find_failures(x, lambda _, x=x: interpret(x.source.replace(".cos(", ".sin(")))
            for x in programs
        ]


class Programs(unittest.TestCase):
    def test_a_seed_gives_the_same_programs(self):
        first, second = ([draw_program(1, i).source for i in range(20)] for _ in range(2))
        self.assertEqual(first, second)
        self.assertEqual(len(set(first)), 20)

    def test_a_failure_shrinks_to_its_cause(self):
        program = Program(source("(a.tanh() * b + (a * 2).cos()).sum([0]), b.exp()"), (CASE,))
        ((failures, _),) = SineForCosine().verdicts([program])
        smallest, _ = shrink(program, failures[0], SineForCosine(), 60)
        self.assertEqual(smallest.source, "@op\ndef trial(a):\n    return a.cos()")
        self.assertEqual(smallest.cases[0].arguments["a"].values.size, 1)
