"""Loads what the tool printed, and finds the ops and helpers that it calls."""

from __future__ import annotations

import operator
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from types import SimpleNamespace
from typing import Any, Callable

import torch
from torch import Tensor

from .. import _ir as ir

Function = Callable[..., tuple[Any, ...]]


class CannotTry(Exception):
    """Something is missing, whatever the sample."""


@dataclass(frozen=True)
class Formula:
    targets: tuple[int, ...]  # arguments for a gradient, results for a tangent
    kind: str
    function: Function | None  # with a FormulaLayout, as in codegen/model/spec.h
    script: str  # a function of the user's that it calls, or ""


@dataclass(frozen=True)
class Entry:
    name: str
    dispatch: str
    parameters: list[str]
    returns: list[str]
    outputs: tuple[int, ...]  # the differentiable ones
    surrogates: tuple[int, ...]
    gradients: list[Formula]
    tangents: list[Formula]
    samples: list[Function]  # from `test:`
    structures: tuple[str, ...]
    is_real_only: bool


@dataclass(frozen=True)
class Twin:
    """A script of ours that stands in for a helper of C++."""

    name: str
    function: Function
    types: list[str]
    defaults: list[Any]


@cache
def _other_namespaces() -> dict[str, str]:
    names = (name.partition(".")[0].split("::") for name in torch._C._dispatch_get_all_op_names())
    own = {"prims", "prim", "quantized", "_quantized", "c10d", "inductor"}
    return {name: space for space, name in names if space not in own}


class Ops:
    """Like `torch.ops.aten`, but it also has the ops of back ends, in any namespace."""

    def __getattr__(self, name: str) -> Any:
        packet = getattr(torch.ops.aten, name, None)
        if packet is None and name in _other_namespaces():
            packet = getattr(getattr(torch.ops, _other_namespaces()[name]), name)
        if packet is None:
            raise CannotTry(f"this PyTorch has no op '{name}'")
        setattr(self, name, packet)
        return packet


OPS = Ops()
twins_used: set[str] = set()
_twins: list[Twin] = []


def find_op(full_name: str) -> Any:
    name, _, overload = full_name.partition(".")
    op = getattr(getattr(OPS, name), overload or "default", None)
    if op is None:
        raise CannotTry(f"this PyTorch has no op '{full_name}'")
    return op


def call_in_order(op: Any, arguments: Sequence[Any]) -> Any:
    """Calls an overload as C++ does, with no keywords."""
    pairs = list(zip(op._schema.arguments, arguments))
    return op(
        *(x for p, x in pairs if not p.kwarg_only), **{p.name: x for p, x in pairs if p.kwarg_only}
    )


def _fits(value: Any, kind: str) -> bool:
    if kind.endswith("?"):
        return value is None or _fits(value, kind[:-1])
    if kind.endswith("]"):
        item = kind[: kind.rindex("[")]
        return isinstance(value, (list, tuple)) and all(_fits(x, item) for x in value)
    classes: dict[str, Any] = {
        "Tensor": Tensor,
        "Scalar": (int, float, complex),
        "float": (int, float),
        "int": int,
        "bool": int,
        "str": str,
        "ScalarType": torch.dtype,
    }
    return isinstance(value, classes.get(kind, object))


def _call_twin(twin: Twin, arguments: Sequence[Any]) -> Any:
    """NotImplemented if it does not take them."""
    missing = len(twin.types) - len(arguments)
    if not 0 <= missing <= len(twin.defaults):
        return NotImplemented
    values = [*arguments, *twin.defaults[len(twin.defaults) - missing :]]
    for i, kind in enumerate(twin.types):
        if kind == "int[]" and not isinstance(values[i], (list, tuple, Tensor)):  # as in C++
            values[i] = [] if values[i] is None else [values[i]]
    if not all(map(_fits, values, twin.types)):
        return NotImplemented
    twins_used.add(twin.name)
    results = twin.function(*values)
    return results[0] if len(results) == 1 else results


# What C++ has, for operands whose types the tool could not see.
_BUILT_IN: dict[str, Callable[..., Any]] = {
    "[]": operator.getitem,
    "{}": lambda *items: list(items),
    "TensorGeometry": ir.retyped,
    "conj": ir.conjugate,
    "neg": operator.neg,
    "scalar_type": lambda x: x.dtype,
    "sizes": lambda x: list(x.shape),
    "toComplexDouble": complex,
}
_OPERATORS = {"add": operator.add, "sub": operator.sub, "mul": operator.mul, "div": ir.divide}


def each_item(count: int) -> Iterator[int]:
    """Sets the `i` of a formula that is written for one item of its op's lists."""
    for index in range(count):
        _BUILT_IN["i"] = partial(int, index)
        yield index


def _call_op(name: str, arguments: Sequence[Any]) -> Any:
    packet = getattr(OPS, name)
    for op in (getattr(packet, overload) for overload in packet.overloads()):
        parameters = op._schema.arguments
        needed = sum(not p.has_default_value() for p in parameters)
        if not needed <= len(arguments) <= len(parameters) or any(p.is_out for p in parameters):
            continue
        try:
            return call_in_order(op, arguments)
        except RuntimeError as error:
            if "Expected a value of type" not in str(error):
                raise
    raise CannotTry(f"no overload of '{name}' takes the formula's arguments")


def call(name: str, *arguments: Any) -> Any:
    """A call that the tool could not resolve: of a helper, or on a helper's result."""
    if name in _BUILT_IN or (name in _OPERATORS and len(arguments) == 2):
        return (_BUILT_IN.get(name) or _OPERATORS[name])(*arguments)
    twins = [twin for twin in _twins if twin.name == name]
    if not hasattr(torch.ops.aten, name):
        for twin in twins:
            if (result := _call_twin(twin, arguments)) is not NotImplemented:
                return result
        if twins:
            raise TypeError(f"the twin of '{name}' does not take the formula's arguments")
        if name not in _other_namespaces():
            raise CannotTry(f"the helper '{name}' has no twin; write one in a .dv file")
    return _call_op(name, arguments)


def _plain_op(name: str, forward: Function | None) -> Callable[..., Any]:
    def op(*arguments: Any) -> Any:
        if forward is None:
            raise CannotTry(f"a twin needs '{name}', which is a kernel of derivc's")
        results = forward(*arguments)
        return results[0] if len(results) == 1 else results

    return op


def load(folder: Path) -> list[Entry]:
    def run(name: str) -> SimpleNamespace:
        names: dict[str, Any] = {"torch": torch, "aten": OPS, "ir": ir, "call": call}
        names.update(Entry=Entry, Formula=Formula, Twin=Twin, plain_op=_plain_op)
        exec(compile((folder / name).read_text(), name, "exec"), names)
        return SimpleNamespace(**names)

    _twins.extend(run("twins.py").TWINS)
    return list(run("entries.py").ENTRIES)
