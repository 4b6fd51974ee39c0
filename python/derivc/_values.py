"""Python objects to and from the values that ops take and return."""

from __future__ import annotations

import itertools
import numbers
import operator
from collections.abc import Iterable
from ctypes import c_bool, c_double, c_int64, c_void_p
from typing import Any

import numpy as np

from . import _tensor
from ._native import (
    NO_TENSOR,
    Flag,
    Kind,
    List,
    Number,
    Parameter,
    Scalar,
    ScalarKind,
    Value,
    library,
)

_names = (library.dv_dtype_name(code).decode() for code in itertools.count(1))
DTYPES: dict[int, np.dtype[Any]] = {
    code: np.dtype(name) for code, name in enumerate(itertools.takewhile("none".__ne__, _names), 1)
}
_DTYPE_CODES = {dtype: code for code, dtype in DTYPES.items()}


def _expect(given: Any, types: Any, description: str) -> Any:
    if not isinstance(given, types):
        raise TypeError(f"expected {description}, got {type(given).__name__}")
    return given


def to_dtype(given: Any) -> int:
    dtype = np.dtype(_expect(given, (np.dtype, type, str), "a dtype"))
    if dtype not in _DTYPE_CODES:
        raise TypeError(f"derivc has no dtype {dtype}")
    return _DTYPE_CODES[dtype]


def to_handle(given: Any, optional: bool = False) -> int:
    if given is None and optional:
        return NO_TENSOR
    handle: int = _expect(given, _tensor.Tensor, "a tensor")._handle
    return handle


def to_handles(given: Iterable[Any], optional: bool = False) -> List:
    return List.of(c_void_p, [to_handle(item, optional) for item in given])


def to_c_string(text: str | bytes) -> bytes:
    encoded = text if isinstance(text, bytes) else str.encode(text)
    if b"\0" in encoded:
        raise ValueError(f"{text!r} holds a NUL character")
    return encoded


def _to_int(given: Any) -> int:
    if isinstance(given, bool):
        raise TypeError("expected an int, got bool")
    value = operator.index(_expect(given, numbers.Integral, "an int"))
    if not -(2**63) <= value < 2**63:
        raise OverflowError(f"{value} does not fit in 64 bits")
    return value


def _to_float(given: Any) -> float:
    return float(_expect(given, numbers.Real, "a float"))


def _to_bool(given: Any) -> bool:
    return bool(_expect(given, (bool, np.bool_), "a bool"))


def _to_scalar(given: Any) -> Scalar:
    if isinstance(given, (bool, np.bool_)):
        return Scalar(ScalarKind.BOOL, Number(integer=int(given)))
    if isinstance(given, numbers.Integral):
        return Scalar(ScalarKind.INT, Number(integer=_to_int(given)))
    value = complex(_expect(given, numbers.Complex, "a number"))
    kind = ScalarKind.FLOAT if isinstance(given, numbers.Real) else ScalarKind.COMPLEX
    return Scalar(kind, Number(real=value.real), value.imag)


def _from_scalar(scalar: Scalar) -> Any:
    number = scalar.number
    return {
        ScalarKind.NONE: None,
        ScalarKind.BOOL: bool(number.integer),
        ScalarKind.INT: number.integer,
        ScalarKind.FLOAT: number.real,
        ScalarKind.COMPLEX: complex(number.real, scalar.imaginary),
    }[scalar.kind]


# Per kind: the conversion, the C type, and the field of a value.
_PLAIN: dict[int, tuple[Any, Any, str]] = {
    Kind.INT: (_to_int, c_int64, "integer"),
    Kind.FLOAT: (_to_float, c_double, "real"),
    Kind.BOOL: (_to_bool, c_bool, "boolean"),
}


def _to_list(given: Any, parameter: Parameter) -> List:
    if given is None and parameter.flags & Flag.OPTIONAL:
        return List(None, -1)
    if parameter.fixed_length and isinstance(given, numbers.Number):
        given = [given]
    items = _expect(given, (list, tuple), "a list")
    if parameter.kind == Kind.TENSOR:
        return to_handles(items, bool(parameter.flags & Flag.OPTIONAL_ITEMS))
    if parameter.kind == Kind.SCALAR:
        return List.of(Scalar, [_to_scalar(item) for item in items])
    convert, item_type, _ = _PLAIN[parameter.kind]
    return List.of(item_type, [convert(item) for item in items])


def to_value(given: Any, parameter: Parameter) -> Value:
    """Raises TypeError if the object does not suit. The value borrows its tensors."""
    kind, optional = parameter.kind, bool(parameter.flags & Flag.OPTIONAL)
    if parameter.flags & Flag.LIST:
        items = _to_list(given, parameter)
        value = Value(list=items)
        value.memory = items
        return value
    if kind == Kind.TENSOR:
        return Value(tensor=to_handle(given, optional))
    if kind == Kind.PLACEMENT:
        if given is not None:
            raise TypeError("derivc has one layout and one device, so this can only be None")
        return Value()
    if given is None and optional:
        return Value()  # zero bits are an omitted number, string or dtype
    if kind == Kind.SCALAR:
        return Value(scalar=_to_scalar(given))
    if kind == Kind.STRING:
        return Value(string=to_c_string(_expect(given, str, "a string")))
    if kind == Kind.DTYPE:
        return Value(dtype=to_dtype(given))
    convert, _, field = _PLAIN[kind]
    if optional:
        return Value(scalar=_to_scalar(convert(given)))
    return Value(**{field: convert(given)})


def from_handle(handle: int | None) -> _tensor.Tensor | None:
    return None if handle is None or handle == NO_TENSOR else _tensor.adopt(handle)


def from_value(value: Value, returned: Parameter) -> Any:
    is_list = returned.flags & Flag.LIST
    if returned.kind == Kind.TENSOR:
        if is_list:
            return [from_handle(handle) for handle in value.list.read(c_void_p)]
        return from_handle(value.tensor)
    if returned.kind == Kind.SCALAR and not is_list:
        return _from_scalar(value.scalar)
    if returned.kind not in _PLAIN:
        raise NotImplementedError(f"cannot return a {Kind(returned.kind).name.lower()} to Python")
    _, item_type, field = _PLAIN[returned.kind]
    return value.list.read(item_type) if is_list else getattr(value, field)
