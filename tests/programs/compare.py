"""Holds a compiled program against Python, against finite differences and against PyTorch."""

import itertools
from collections import Counter
from dataclasses import dataclass

import numpy as np
from differences import STEPS, FiniteDifferences, suits_differences
from interpret import PROGRAM_ERRORS, interpret
from observe import Subject
from watch import error_must_show, survey, with_other_rounding

# Two results agree if they are within FLOOR_ULPS of the largest element. Beyond that, the reference
# is run again with other roundings, and an element may be off by MARGIN times what those move it.
FLOOR_ULPS = 16
MARGIN = 8
ROUNDINGS = 24

# Each observation of the compiled op, with that of the ops one by one which it must equal.
CHECKS = {
    "values": "values",
    "recorded": "recorded",
    "aliases": "aliases",
    "gradient": "gradient",
    "gradient_with_graph": "gradient",
    "tangent": "tangent",
    "reverse_over_reverse": "reverse_over_reverse",
    "forward_over_reverse": "forward_over_reverse",
    "reverse_over_forward": "reverse_over_forward",
    "forward_over_forward": "forward_over_forward",
    "vmap": "vmap_as_loop",
    "vmap_of_backward": "vmap_of_backward_as_loop",
    "one_by_one": "one_by_one_retained",
    "after_change": "gradient",
}
WITHOUT_DERIVATIVES = ["values", "recorded", "aliases"]
# A failure of any other check ends the case, as the later ones would only repeat it.
SELF_CONTAINED = ["aliases", "one_by_one", "after_change"]
PYTORCH_CHECKS = ["values", "recorded", "gradient", "tangent", "reverse_over_reverse"]


@dataclass(frozen=True)
class Failure:
    check: str
    aspect: str  # such as "shape" or "numbers"
    detail: str
    case: object = None
    against: str = "op by op"

    @property
    def kind(self):
        return f"{self.check}: {self.aspect}" + (f", against {self.against}" if self.case else "")


def _excess(found, expected, allowed, is_derivative):
    """Where the arrays differ by more than is allowed. A derivative that is not finite op by op may
    be anything, as zero times infinity depends on which zeros are left out."""
    found, expected = found.astype(np.float64), expected.astype(np.float64)
    same = (found == expected) | (np.isnan(found) & np.isnan(expected))
    same |= (np.abs(found - expected) <= allowed) | np.isinf(allowed)
    return ~(same | ~np.isfinite(expected)) if is_derivative else ~same


def _is_derivative(name):
    return name.startswith(("gradient", "tangent"))


def _sides(name, found, expected, against):
    return f"{name}\n  compiled: {found}\n  {against}: {expected}"


def _describe(name, found, expected, wrong, against):
    where = tuple(int(i) for i in np.argwhere(wrong)[0])
    if found.size > 12:
        name, found, expected = f"{name} at {list(where)}", found[where], expected[where]
    return _sides(name, found.tolist(), expected.tolist(), against)


class Trial:
    """One case of one program."""

    def __init__(self, program, case, compiled, tally):
        self.program, self.case, self.compiled, self.tally = program, case, compiled, tally
        self.subject = Subject(compiled("trial"), case)
        self.reference = Subject(interpret(program.source), case)
        self.survey = survey(self.reference)
        self.found, self.expected = {}, {}

    def failure(self, check, aspect, detail, against="op by op"):
        return Failure(check, aspect, detail, self.case, against)

    def expect(self, observation):
        """None if the ops one by one fail."""
        if observation not in self.expected:
            try:
                self.expected[observation] = getattr(self.reference, observation)()
            except PROGRAM_ERRORS:
                self.expected[observation] = None
        return self.expected[observation]

    def fails_op_by_op(self, check):
        function = interpret(self.program.source, compiled=self.compiled)
        try:
            getattr(Subject(function, self.case), check)()
        except PROGRAM_ERRORS:
            return True
        return False

    def compare(self, check, found, expected, against="op by op"):
        names = [name for name in expected if name in found]
        for name, aspect in itertools.product(names, ["shape", "dtype"]):
            ours, theirs = getattr(found[name], aspect), getattr(expected[name], aspect)
            if ours != theirs:
                return self.failure(check, aspect, _sides(name, ours, theirs, against), against)
        names = [name for name in names if found[name].tobytes() != expected[name].tobytes()]
        flags = [name for name in names if name.startswith("requires_grad")]
        numbers = [name for name in names if name not in flags]
        for name, wrong in self.beyond_rounding(check, numbers, found, expected, against):
            aspect = "numbers" if np.isfinite(found[name][wrong]).any() else "not finite"
            detail = _describe(name, found[name], expected[name], wrong, against)
            return self.failure(check, aspect, detail, against)
        for name in flags:
            detail = _sides(name, found[name], expected[name], against)
            return self.failure(check, "requires_grad", detail, against)
        return None

    def floor(self, expected):
        if expected.dtype.kind != "f":
            return 0
        largest = float(np.abs(expected[np.isfinite(expected)]).max(initial=1))
        return FLOOR_ULPS * self.survey.epsilon * largest

    def beyond_rounding(self, check, names, found, expected, against):
        """The names whose arrays differ by more than rounding explains, each with where."""
        allowed = {name: self.floor(expected[name]) for name in names}
        has_coarse_slopes = against == "PyTorch" or "@closure" in self.program.source
        usual = self.expect(CHECKS[check])
        for rounding in range(ROUNDINGS + 1):
            wrong = {
                x: _excess(found[x], expected[x], allowed[x], _is_derivative(x)) for x in names
            }
            names = [name for name in names if wrong[name].any()]
            if not names:
                self.tally["agree within measured rounding" if rounding else "agree"] += 1
                break
            function = with_other_rounding(self.reference.function, rounding, has_coarse_slopes)
            try:
                other = getattr(Subject(function, self.case), CHECKS[check])()
            except PROGRAM_ERRORS:  # the extra steps can make a change in place an error
                self.tally["undecided"] += 1
                return []
            for name in names:
                moved = np.abs(other[name].astype(np.float64) - usual[name])
                overflows = np.isfinite(other[name]) != np.isfinite(usual[name])
                margin = np.where(overflows, np.inf, self.floor(expected[name]) + MARGIN * moved)
                allowed[name] = np.fmax(allowed[name], margin)
        return [(name, wrong[name]) for name in names]

    def against_python(self, check):
        expected = self.expect(CHECKS[check])
        if expected is None:
            return None
        try:
            self.found[check] = getattr(self.subject, check)()
        except PROGRAM_ERRORS as error:
            if check != "values" and self.fails_op_by_op(check):
                return None
            return self.failure(check, "error", f"compiled: {error}\nop by op: no error")
        return self.compare(check, self.found[check], expected)

    def against_error(self):
        try:
            self.subject.values()
        except PROGRAM_ERRORS:
            self.tally["fail alike"] += 1
            return None
        if not error_must_show(self.reference):
            return None
        try:
            self.reference.values()
        except PROGRAM_ERRORS as error:
            detail = f"compiled: no error\nop by op: {error!r}"
        return self.failure("values", "no error", detail)

    def against_differences(self):
        steps = [FiniteDifferences(self.subject, self.survey.largest, step) for step in STEPS]
        for check, found in self.found.items():
            for index, (name, ours, estimate, bound) in enumerate(steps[0].estimates(check, found)):
                wrong = _excess(ours, estimate, bound, True) & np.isfinite(ours)
                for finer in steps[1:] if wrong.any() else []:
                    wrong &= _excess(*list(finer.estimates(check, found))[index][1:], True)
                if wrong.any():
                    detail = _describe(name, ours, estimate, wrong, "finite differences")
                    return self.failure(check, "numbers", detail, "finite differences")
                self.tally["agree with finite differences"] += int(np.isfinite(estimate).any())
        return None

    def against_pytorch(self, pytorch, is_smooth):
        peer = Subject(interpret(self.program.source, pytorch), self.case, pytorch)
        for check in PYTORCH_CHECKS:
            if check == "reverse_over_reverse" and "lgamma" in self.program.source:
                continue  # PyTorch's trigamma has about ten right digits
            if check in self.found and (is_smooth or check in WITHOUT_DERIVATIVES):
                try:
                    expected = getattr(peer, check)()
                except (*PROGRAM_ERRORS, TypeError):
                    continue
                self.tally["comparisons with PyTorch"] += 1
                if failure := self.compare(check, self.found[check], expected, "PyTorch"):
                    return failure
        return None

    def failures(self, pytorch):
        if self.survey is None:
            self.tally["cases too large"] += 1
            return
        if self.expect("values") is None:
            yield self.against_error()
            return
        for check in CHECKS if self.case.wanted else WITHOUT_DERIVATIVES:
            if failure := self.against_python(check):
                self.found.pop(check, None)
                yield failure
        # At a tie the derivative is a convention, and `detach` hides a dependence on purpose.
        is_smooth = not self.case.has_ties and "detach" not in self.program.source
        if is_smooth and self.case.wanted and suits_differences(self.survey):
            yield self.against_differences()
        if pytorch:
            yield self.against_pytorch(pytorch, is_smooth)


def find_failures(program, compiled, pytorch=None, trial=Trial):
    """The failures, and how the comparisons went. `compiled` finds the program's ops by name."""
    failures, tally = [], Counter()
    with np.errstate(all="ignore"):
        for case in program.cases:
            for failure in filter(None, trial(program, case, compiled, tally).failures(pytorch)):
                failures.append(failure)
                if failure.aspect != "requires_grad" and failure.check not in SELF_CONTAINED:
                    break
    return failures, tally
