"""Holds each op's stand-alone C against the runtime, and the op reference against what compiles."""

import re
import textwrap
from collections import Counter
from functools import partial
from subprocess import CompletedProcess

from builder import PROJECT, Configuration, Installation, run
from campaign import in_processes
from exported import STRICT
from spec import OPS
from standalone import StandaloneBuilder, StandaloneJudge, StandaloneTrial
from sweep_programs import NAMES, VARIANTS, programs_of

BATCH = 30
CAUSES = "it needs the kernel|random numbers|no complex numbers|depends? on the data"


class SweepBuilder(StandaloneBuilder):
    """GCC compiles what runs, and Clang must have no warning either."""

    is_single = False

    def _compile(self, folder):
        if self.is_single and (
            lines := run(["grep", "-m3", "-w", "double", f"{PROJECT}.c"], cwd=folder).stdout
        ):
            return CompletedProcess([], 1, stderr=f"error: float32 code has a double\n{lines}")
        done = run(["clang", *STRICT, "-fsyntax-only", f"{PROJECT}.c"], cwd=folder)
        return done if done.returncode else super()._compile(folder)


class SweptTrial(StandaloneTrial):
    def floor(self, expected):
        """The other roundings do not reach inside an op, which here is all that there is."""
        return 4 * super().floor(expected)


class SweepJudge(StandaloneJudge):
    trial = SweptTrial

    def settings(self, case):
        return case.settings


def is_right_refusal(failure):
    return failure.check == "refused" and re.search(CAUSES, failure.detail)


def try_ops(options, names):
    """For each sample its op, whether it compiles, its problems and a tally."""
    configuration = Configuration("gcc", options.optimisation, "baseline")
    judge = SweepJudge(SweepBuilder(Installation(options.build), configuration), None)
    found = []
    for label, variant in VARIANTS.items():
        judge.builder.is_single = variant.dtype == "float32"
        pairs = [(name, program) for name in names for program in programs_of(OPS[name], variant)]
        for (name, program), (failures, tally) in zip(pairs, judge.verdicts([p for _, p in pairs])):
            problems = [describe(label, program, x) for x in failures if not is_right_refusal(x)]
            found.append((name, not any(map(is_right_refusal, failures)), problems[:1], tally))
    return found


def describe(label, program, failure):
    case = failure.case or program.cases[0]
    lines = [f"{failure.kind} ({label}{', with ties' * case.has_ties})"]
    lines.append(program.source.splitlines()[2].strip())
    for name, given in case.inputs.items():
        values = given.values
        lines.append(f"{name} = {values.tolist() if values.size <= 12 else values.shape}")
    return textwrap.indent("\n".join([*lines, failure.detail]), "    ").strip()


def mark_problem(mark, outcomes):
    """An op with no outcomes takes only complex or sparse tensors, or lacks a sample."""
    right = "no" if True not in outcomes else "partly" if False in outcomes else "yes"
    return mark != right and f"it is marked '{mark}', but its samples say '{right}'"


def sweep(options, reference):
    """Whether all holds."""
    marks = dict(re.findall(r"^\| `([\w.]+)\(.* \| (\w+) \|$", reference, re.M))
    names = [name for name in NAMES if re.search(options.pattern, name)]
    batches = [(names[start : start + BATCH],) for start in range(0, len(names), BATCH)]
    outcomes, failed, tally = {name: set() for name in names}, set(), Counter()

    def report(name, problem):
        failed.add(name)
        print(f"FAILED {name}: {problem}", flush=True)

    for _, found in in_processes(partial(try_ops, options), batches, options.jobs):
        for name, compiles, problems, counts in found:
            outcomes[name].add(compiles)
            tally += counts + Counter(["programs" if compiles else "programs rightly refused"])
            for problem in problems:
                report(name, problem)
    for name in names:
        if problem := mark_problem(marks.get(name), outcomes[name]):
            report(name, problem)
    print(", ".join(f"{count} {outcome}" for outcome, count in tally.most_common()))
    print(f"{len(names)} ops, {len(failed)} failed")
    return bool(names) and not failed
