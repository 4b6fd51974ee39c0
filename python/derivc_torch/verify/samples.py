"""The arguments that an entry is tried on: recorded, stated, guessed, and awkward."""

from __future__ import annotations

import contextlib
import itertools
import re
from collections.abc import Iterator
from typing import Any, Callable

import torch
from torch import Tensor

from .. import _ir as ir
from .conventions import takes_only_recorded
from .entries import Entry, call_in_order
from .recording import Recorded, spread_over

Arguments = list[Any]
MOST_PLAIN = 24
MOST_GUESSES = 4
MOST_VARIED = 2  # of each dtype


def map_inexact(function: Callable[[Tensor], Any], value: Any) -> Any:
    return ir.map_tensors(lambda x: function(x) if ir.is_inexact(x) else x, value)


def size_of(arguments: Arguments) -> int:
    return sum(tensor.numel() for tensor in ir.tensors_in(arguments))


def _runs(op: Any, arguments: Arguments) -> bool:
    try:
        call_in_order(op, ir.map_tensors(Tensor.clone, arguments))
    except Exception:
        return False
    return True


def _widened(tensor: Tensor) -> Tensor:
    return tensor.to(torch.complex128 if tensor.is_complex() else torch.float64)


def _as_complex(tensor: Tensor) -> Tensor:
    return tensor + 1j * torch.randn_like(tensor) / 2


def _guess(parameter: Any, shape: list[int], number: int) -> Any:
    kind = str(parameter.real_type)
    if kind in ("Tensor", "Optional[Tensor]"):
        if re.search("mask|condition", parameter.name):
            return torch.rand(shape) < 0.5
        if re.search("index|indices", parameter.name):
            return torch.randint(2, shape)
        return ir.sample([] if parameter.name == "value" and not number else shape, 0.1, 0.9)
    if kind == "List[Tensor]":
        return [ir.sample(shape, 0.1, 0.9) for _ in range(2)]
    if parameter.has_default_value() or kind.startswith("Optional"):
        return parameter.default_value
    if kind == "List[number]":
        return [0.7, 0.4]
    if kind.startswith("List"):
        return [{"List[bool]": True}.get(kind, number)] * (parameter.N or 1)
    return {"bool": bool(number), "float": 0.7, "number": 0.7}.get(kind, number)


def _guesses(op: Any) -> Iterator[Arguments]:
    shapes = [[3], [3, 3], [2, 2, 2], [2, 2, 2, 2], [2, 2, 2, 2, 2]]
    for shape, number in itertools.product(shapes, (1, 0)):
        yield [_guess(parameter, shape, number) for parameter in op._schema.arguments]


def _recorded_calls(op: Any, recorded: Recorded, name: str) -> list[Arguments]:
    """Also those of the op's other forms. Python hands a number to the overload for tensors."""
    plain = re.sub(r"(_|_copy|_functional)(?=\.|$)", "", name.removeprefix("_unsafe_"))
    names = dict.fromkeys([name, name.replace(".Scalar", ".Tensor"), plain])
    calls = [call for name in names for call in recorded.calls_of(name)]
    return [call for call in calls if _fits_schema(op, call)]


def _fits_schema(op: Any, call: Arguments) -> bool:
    parameters = op._schema.arguments
    return len(call) == len(parameters) and all(
        isinstance(x, Tensor) == (str(p.type) == "Tensor")
        for p, x in zip(parameters, call)
        if str(p.type) in ("Tensor", "number")
    )


def _plain_samples(entry: Entry, op: Any, recorded: Recorded, device: str) -> list[Arguments]:
    def usable(candidates: Any) -> Iterator[Arguments]:
        """Each in the widest dtype that the op has."""
        for arguments in candidates:
            for cast in (_widened, ir.retyped, Tensor.float, Tensor.half, Tensor.bfloat16):
                with contextlib.suppress(TypeError, RuntimeError):
                    moved = ir.map_tensors(lambda x: x.to(device), map_inexact(cast, arguments))
                    if _runs(op, moved):
                        yield moved
                        break

    calls = _recorded_calls(op, recorded, entry.name)
    made = list(usable(list(sample(0.1, 0.9)) for sample in entry.samples))
    if not made and not takes_only_recorded(entry.name):
        made = list(itertools.islice(usable(_guesses(op)), MOST_GUESSES // (2 if calls else 1)))
    if not entry.is_real_only:
        complex_ones = (map_inexact(_as_complex, arguments) for arguments in made)
        made += [arguments for arguments in complex_ones if _runs(op, arguments)]
    return made + list(usable(spread_over(calls, MOST_PLAIN)))


def _with_zeros(tensor: Tensor) -> Tensor:
    every_other = torch.arange(tensor.numel(), device=tensor.device).reshape(tensor.shape) % 2
    return tensor * every_other


def _changes(kind: str, value: Any, first: Tensor) -> Iterator[Any]:
    """Awkward values for one argument. `first` is the call's first tensor."""
    if any(map(ir.is_inexact, ir.tensors_in(value))):
        for change in (Tensor.neg, lambda x: x * 5, _with_zeros, torch.zeros_like, torch.ones_like):
            yield map_inexact(change, value)
    if isinstance(value, Tensor) and ir.is_inexact(value):
        yield (value.real * 4).round().long()
        if value.is_complex():
            yield value.real.clone()
        if value is not first and value.shape == first.shape:
            yield first.clone()
    elif kind in ("number", "Optional[number]"):
        yield from (1.7, -0.6, 2, 0, 0.8 + 0.5j)
    elif kind == "float" and value:
        yield value * 1.7
    elif kind == "bool":
        yield not value


def _awkward_samples(op: Any, arguments: Arguments) -> Iterator[Arguments]:
    first = ir.tensors_in(arguments)[0]
    for i, parameter in enumerate(op._schema.arguments):
        for changed in _changes(str(parameter.type), arguments[i], first):
            yield [*arguments[:i], changed, *arguments[i + 1 :]]


def samples_of(entry: Entry, op: Any, recorded: Recorded, device: str) -> list[Arguments]:
    """The smallest come first, as they make the best messages."""
    plain = sorted(_plain_samples(entry, op, recorded, device), key=size_of)
    plain = [sample for sample in plain if any(map(ir.is_inexact, ir.tensors_in(sample)))]
    awkward: list[Arguments] = []
    for is_complex in () if takes_only_recorded(entry.name) else (False, True):
        alike = [s for s in plain if any(map(ir.is_complex, ir.tensors_in(s))) == is_complex]
        full = [s for s in alike if all(t.numel() > 1 for t in ir.tensors_in(s))]
        for arguments in (full or alike[::-1])[:MOST_VARIED]:
            awkward += _awkward_samples(op, arguments)
    return plain + awkward
