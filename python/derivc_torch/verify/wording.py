"""The words of a finding."""

from __future__ import annotations

import math
from typing import Any

from torch import Tensor

from .. import _ir as ir
from .point import Point, flat

MOST_SHOWN = 9


def _value(value: Any) -> str:
    if isinstance(value, Tensor):
        if value.numel() > MOST_SHOWN:
            return ir.message("{}", value).removeprefix("torch.")
        return _value(value.tolist()) + ("" if ir.is_inexact(value) else f" as {value.dtype}")
    if isinstance(value, (list, tuple)):
        return f"[{', '.join(map(_value, value))}]"
    return f"{value:.4g}" if isinstance(value, (float, complex)) else repr(value)


def call(arguments: dict[str, Any]) -> str:
    return ", ".join(f"{name}={_value(value)}" for name, value in arguments.items())


def element(name: str, value: Any, position: int) -> str:
    """Of one of the numbers that `flat` gives."""
    if isinstance(value, (list, tuple)):
        for i, item in enumerate(value):
            if position < len(flat(item)):
                return element(f"{name}[{i}]", item, position)
            position -= len(flat(item))
    position, part = divmod(position, 2) if value.is_complex() else (position, None)
    indices: list[int] = []
    for size in reversed(value.shape):
        position, index = divmod(position, size)
        indices.insert(0, index)
    return name + (str(indices) if indices else "") + {None: "", 0: ".real", 1: ".imag"}[part]


def result_element(point: Point, position: int) -> str:
    for i in point.entry.outputs:
        if position < len(flat(point.results[i])):
            break
        position -= len(flat(point.results[i]))
    return element(point.entry.returns[i], point.results[i], position)


def _slip(point: Point, given: float, expected: float, is_imaginary: bool) -> str:
    if not math.isfinite(given) or abs(expected) < 1e-9 or abs(given) < 1e-9:
        return ""
    ratio = given / expected
    if math.isclose(ratio, -1, rel_tol=1e-4):
        return " (is a 'conj' missing, or one too many?)" if is_imaginary else " (is a sign wrong?)"
    for name, value in point.named.items():
        if isinstance(value, (int, float)) and abs(value) not in (0, 1):
            if math.isclose(ratio * value, 1, rel_tol=1e-4):
                return f" (is '{name}' left out?)"
            if math.isclose(ratio, value, rel_tol=1e-4):
                return f" (is '{name}' a factor too many?)"
    is_round = any(math.isclose(x, round(x, 2), rel_tol=1e-6) for x in (ratio, 1 / ratio))
    return f" (a factor of {ratio:.4g})" if is_round else ""


def mismatch(point: Point, given: float, expected: float, what: str, by: str) -> str:
    slip = _slip(point, given, expected, ".imag" in what + by)
    return f"gives {given:.6g} for the slope of {what} by {by}, but the op has {expected:.6g}{slip}"


def caveat(twins: set[str], lead: str) -> str:
    names = ", ".join(f"'{name}'" for name in sorted(twins))
    return f"{lead} rests on the twin of {names}" if twins else ""


def failure(error: Exception) -> str:
    first_line = str(error).strip().partition("\n")[0].partition(". ")[0]
    if isinstance(error, NotImplementedError):
        return first_line
    return f"it raises {type(error).__name__}: {first_line[:200]}"
