"""Decides whether a formula is wrong. A doubtful sample is no evidence."""

from __future__ import annotations

import contextlib
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import torch
from torch import Tensor

from .. import _ir as ir
from . import wording
from .conventions import is_outside_contract, reason_to_skip
from .entries import CannotTry, Entry, Formula, find_op, twins_used
from .point import Direction, Point, Slope, WrongShape, flat, random_weights
from .recording import Recorded
from .samples import map_inexact, samples_of

MOST_PROBES = 12


def is_smooth(point: Point, slope: Slope) -> bool:
    scale = slope.values.abs() + slope.values.abs().mean() + 1e-3
    return bool((slope.errors <= point.tolerance * scale).all() and slope.values.isfinite().all())


def differ(point: Point, given: Any, expected: Any, error: Any, scale: Any) -> Tensor:
    """True also for a NaN."""
    return ~((given - expected).abs() <= 10 * error + point.tolerance * (scale + 1e-3))


def slopes_differ(point: Point, given: Tensor, slope: Slope) -> Tensor:
    size = slope.values.abs()
    return differ(point, given, slope.values, slope.errors, size + size.mean())


def is_differentiable(point: Point, index: int, direction: Direction, slope: Slope) -> bool:
    """Whether the slope is the same for other steps, and linear in the direction. The median of
    three equal numbers is smooth along each line, and yet has no derivative."""
    along = flat(direction[index])
    others = [point.slope(direction, scale) for scale in (1 / 8, 8)]
    for part in (random_weights(len(along)) for _ in range(4)):
        a, b = (point.slope(point.direction(index, x)) for x in (part, along - part))
        if not (is_smooth(point, a) and is_smooth(point, b)):
            return False
        others.append(Slope(a.values + b.values, a.errors + b.errors))
    return not any(
        slopes_differ(point, other.values, Slope(slope.values, slope.errors + other.errors)).any()
        or not other.values.isfinite().all()
        for other in others
    )


def units(count: int, first: int = 0) -> Iterator[tuple[int, Tensor]]:
    for position in ((first + i) % count for i in range(min(count, MOST_PROBES))):
        yield position, (torch.arange(count) == position).double()


@dataclass
class Verdict:
    """Formulas are known by their places among the gradients and then the tangents."""

    entry: Entry
    tried: set[int] = field(default_factory=set)
    findings: dict[int, str] = field(default_factory=dict)
    failures: dict[int, str] = field(default_factory=dict)
    hopeless: set[int] = field(default_factory=set)
    twins: dict[int, set[str]] = field(default_factory=dict)

    @property
    def formulas(self) -> list[Formula]:
        return self.entry.gradients + self.entry.tangents

    def is_open(self, place: int) -> bool:
        return place not in self.findings and place not in self.hopeless

    def subject(self, place: int) -> str:
        is_gradient = place < len(self.entry.gradients)
        names = self.entry.parameters if is_gradient else self.entry.returns
        targets = ", ".join(names[i] for i in self.formulas[place].targets)
        return f"the {'gradient' if is_gradient else 'tangent'} of '{targets}'"

    def blame(self, place: int, point: Point, complaint: str) -> None:
        twins = self.twins.get(place, set()) | {self.formulas[place].script} - {""}
        message = f"{self.subject(place)} {complaint}; at {wording.call(point.named)}"
        self.findings.setdefault(place, message + wording.caveat(twins, "; this"))

    @contextlib.contextmanager
    def evaluating(self, place: int, point: Point) -> Iterator[None]:
        twins_used.clear()
        try:
            try:
                yield
            finally:
                self.twins.setdefault(place, set()).update(twins_used)
        except WrongShape as error:
            self.tried.add(place)
            self.blame(place, point, str(error))
        except CannotTry as error:
            self.hopeless.add(place)
            self.failures[place] = str(error)
        except Exception as error:
            self.failures.setdefault(place, wording.failure(error))

    def note(self) -> str:
        untried = [place for place in range(len(self.formulas)) if place not in self.tried]
        reasons = {p: self.failures.get(p, "the op is smooth at no sample") for p in untried}
        if not self.tried:
            return reasons[0]
        notes = [f"but not {self.subject(place)}, as {why}" for place, why in reasons.items()]
        twins = {twin for place in self.tried for twin in self.twins.get(place, ())}
        return "; ".join(filter(None, [*notes, wording.caveat(twins, "the verdict")]))


class Trial:
    """All the formulas at one point, along one direction for each input."""

    def __init__(self, verdict: Verdict, point: Point) -> None:
        self.verdict, self.point = verdict, point
        self.weights = random_weights(len(point.values))
        self.is_regular = False
        self.gradients: dict[int, tuple[int, Tensor]] = {}  # by input: the formula's place, and it
        for place, formula in enumerate(point.entry.gradients):
            if verdict.is_open(place) and set(formula.targets) & set(point.inputs):
                with verdict.evaluating(place, point):
                    found = point.gradients(formula, self.weights)
                    self.gradients.update({i: (place, flat(x)) for i, x in found.items()})

    def tangents(self, direction: Direction) -> dict[int, Tensor]:
        found = {}
        for place, formula in enumerate(self.point.entry.tangents, len(self.point.entry.gradients)):
            if self.verdict.is_open(place):
                with self.verdict.evaluating(place, self.point):
                    found[place] = self.point.tangents(formula, direction)
        return found

    def run(self) -> None:
        point = self.point
        directions = {index: point.direction(index) for index in point.inputs}
        slopes = {}
        for index, direction in directions.items():
            with contextlib.suppress(Exception):  # the op may refuse what lies beside the point
                slopes[index] = point.slope(direction)
        smooth = {index for index, slope in slopes.items() if is_smooth(point, slope)}
        # A tangent's formula multiplies the other inputs' slopes by zero, so they must be finite.
        self.is_regular = len(smooth) == len(directions)
        for index, direction in directions.items():
            tangents = self.tangents(direction)
            if index in smooth and index not in point.entry.surrogates:
                self.compare_gradient(index, direction, slopes[index])
                for place, tangent in tangents.items():
                    self.compare_tangent(place, tangent, index, direction, slopes[index])
            elif (
                index in self.gradients and tangents and len(tangents) == len(point.entry.tangents)
            ):
                self.compare_modes(index, direction, tangents)

    def compare_gradient(self, index: int, direction: Direction, slope: Slope) -> None:
        if index not in self.gradients:
            return
        place, gradient = self.gradients[index]
        self.verdict.tried.add(place)
        if self.gradient_mismatch(gradient, direction[index], slope) is None:
            return
        if not (self.is_regular or gradient.isfinite().all()):
            return
        if is_differentiable(self.point, index, direction, slope):
            self.verdict.blame(place, self.point, self.describe_gradient(index, direction, slope))

    def gradient_mismatch(self, gradient: Tensor, along: Any, slope: Slope) -> Any:
        """What the formula and the op give for the weighted results' slope, if those differ."""
        given, terms = (gradient * flat(along))[flat(along) != 0].sum(), self.weights * slope.values
        scale = terms.norm() + gradient.nan_to_num(0, 0, 0).norm()
        is_wrong = differ(self.point, given, terms.sum(), slope.errors.sum(), scale)
        return (given.item(), terms.sum().item()) if is_wrong else None

    def describe_gradient(self, index: int, direction: Direction, slope: Slope) -> str:
        point, (place, gradient) = self.point, self.gradients[index]
        name = point.entry.parameters[index]
        for position, unit in units(len(gradient), int(gradient.isnan().int().argmax())):
            along = point.direction(index, unit)
            slope_there = point.slope(along)
            if not is_smooth(point, slope_there) or not len(slope_there.values):
                continue
            output = int(slope_there.values.abs().argmax())
            for seed in (next(units(len(self.weights), output))[1], self.weights):
                found = flat(point.gradients(self.verdict.formulas[place], seed)[index])
                given = (found * flat(along[index]))[flat(along[index]) != 0].sum()
                expected = seed @ slope_there.values
                if differ(point, given, expected, slope_there.errors.sum(), expected.abs()):
                    what = "a random sum of the results"
                    if seed is not self.weights:
                        what = wording.result_element(point, output)
                    by = wording.element(name, point.arguments[index], position)
                    return wording.mismatch(point, given.item(), expected.item(), what, by)
        given, expected = self.gradient_mismatch(gradient, direction[index], slope)
        what, by = "a random sum of the results", f"a random direction of '{name}'"
        return wording.mismatch(point, given, expected, what, by)

    def compare_tangent(
        self, place: int, tangent: Tensor, index: int, direction: Direction, slope: Slope
    ) -> None:
        point, formula = self.point, self.verdict.formulas[place]
        own = point.elements_of(formula)
        self.verdict.tried.add(place)
        wrong = slopes_differ(point, tangent, slope) & own
        if not wrong.any() or not (self.is_regular or tangent.isfinite().all()):
            return
        if not is_differentiable(point, index, direction, slope):
            return
        name = point.entry.parameters[index]
        by = f"a random direction of '{name}'"
        for position, unit in units(len(flat(direction[index]))):
            along = point.direction(index, unit)
            given, slope_there = point.tangents(formula, along), point.slope(along)
            wrong_there = slopes_differ(point, given, slope_there) & own
            if is_smooth(point, slope_there) and wrong_there.any():
                tangent, slope, wrong = given, slope_there, wrong_there
                by = wording.element(name, point.arguments[index], position)
                break
        at = int(wrong.int().argmax())
        what = wording.result_element(point, at)
        complaint = wording.mismatch(point, tangent[at].item(), slope.values[at].item(), what, by)
        self.verdict.blame(place, point, complaint)

    def compare_modes(self, index: int, direction: Direction, tangents: dict[int, Tensor]) -> None:
        """Where the op has no slope, any will do, but both modes must take the same."""
        point, (gradient_place, gradient) = self.point, self.gradients[index]
        pushed = self.weights * sum(tangents.values())
        pulled = gradient * flat(direction[index])
        if not (pushed.isfinite().all() and pulled.isfinite().all()):
            return
        if index in point.entry.surrogates:
            self.verdict.tried.update([gradient_place, *tangents])
        scale = pushed.norm() + pulled.norm()
        if scale < 1 / point.step and differ(point, pushed.sum(), pulled.sum(), 0, scale):
            complaint = (
                f"is not the adjoint of the gradient of '{point.entry.parameters[index]}': for "
                f"a random sum of the results and a random direction it gives "
                f"{pushed.sum():.6g}, and the gradient {pulled.sum():.6g}"
            )
            self.verdict.tried.add(min(tangents))
            self.verdict.blame(min(tangents), point, complaint)


def _refuses_complex(point: Point) -> bool:
    """PyTorch lists, apart from its spec, the ops whose formulas hold for complex results."""
    if not any(map(ir.is_complex, ir.tensors_in(point.results))):
        return False
    arguments = list(point.arguments)
    for i in point.inputs:
        arguments[i] = map_inexact(lambda x: x.detach().requires_grad_(), arguments[i])
    try:
        with torch.enable_grad():
            point.run(arguments)
    except RuntimeError as error:
        return "complex dtype" in str(error)
    return False


def _usable_point(entry: Entry, op: Any, arguments: list[Any]) -> Point | None:
    try:
        point = Point(entry, op, arguments)
        again = point.outputs(point.run(point.arguments))
        if is_outside_contract(entry.name, point.named) or _refuses_complex(point):
            return None
    except Exception:
        return None
    return point if point.values.isfinite().all() and torch.equal(again, point.values) else None


def _find_triable_op(entry: Entry, device: str) -> Any:
    op = find_op(entry.name)
    if entry.dispatch not in ("Default", f"Autograd{torch.device(device).type.upper()}"):
        is_private = torch.device(device).type == torch._C._get_privateuse1_backend_name()
        if not (is_private and entry.dispatch == "AutogradPrivateUse1"):
            raise CannotTry(f"its formulas for {entry.dispatch} are not for this device")
    if [parameter.name for parameter in op._schema.arguments] != entry.parameters:
        raise CannotTry(f"its schema in this PyTorch is {op._schema}")
    if reason := reason_to_skip(entry.name):
        raise CannotTry(reason)
    return op


def judge(entry: Entry, recorded: Recorded, device: str) -> tuple[bool, str, list[tuple[int, str]]]:
    """Whether any formula was tried; what was not, and why; and the findings."""
    torch.manual_seed(zlib.crc32(entry.name.encode()))
    verdict = Verdict(entry)
    try:
        op = _find_triable_op(entry, device)
    except CannotTry as error:
        return False, str(error), []
    count, draws = 0, False
    for arguments in samples_of(entry, op, recorded, device):
        if not any(map(verdict.is_open, range(len(verdict.formulas)))):
            break
        state = torch.get_rng_state()
        point = _usable_point(entry, op, arguments)
        if not torch.equal(state, torch.get_rng_state()):
            draws = True
        elif point and point.inputs and len(point.values):
            count += 1
            with contextlib.suppress(Exception):  # the op may refuse what lies beside the point
                Trial(verdict, point).run()
    if not count:
        lacks = "no sample suits it on this device; give one with `test:` or --record"
        return False, "it is random" if draws else lacks, []
    return bool(verdict.tried), verdict.note(), sorted(verdict.findings.items())
