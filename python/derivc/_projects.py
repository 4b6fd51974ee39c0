"""Loading the shared library of a project's own ops."""

from __future__ import annotations

import ctypes
import os
import re
from pathlib import Path

from . import _elf
from ._native import library
from ._ops import Namespace, Op
from ._scope import Error

_loaded: dict[Path, tuple[int, int, int]] = {}


def _address(shared: ctypes.CDLL, symbol: str) -> int | None:
    return ctypes.cast(getattr(shared, symbol, 0), ctypes.c_void_p).value


def _tables(objects: set[str], functions: set[str]) -> list[str]:
    """The generator gives each op a table `PROJECT_op_NAME` and a function `PROJECT_NAME`."""
    return [
        symbol
        for symbol in objects
        if any(
            symbol[: role.start()] + symbol[role.start() + len("_op") :] in functions
            for role in re.finditer("_op(?=_)", symbol)
        )
    ]


def open_project(path: Path, label: str) -> Namespace:
    try:
        tables = _tables(*_elf.exports(path.read_bytes()))
        shared = ctypes.CDLL(str(path))
    except (OSError, ValueError) as error:
        raise Error(f"cannot load '{path}': {error}") from None
    if not tables:
        raise Error(f"'{path}' exports no op; link the C of 'derivc gen --extend' into it")
    if _address(shared, "dv_call") != _address(library, "dv_call"):
        raise Error(f"'{path}' does not share this module's runtime; link it to libderivc.so")

    # The parts that the generator splits off from an op have its name, and a longer symbol.
    found: dict[str, Op] = {}
    for symbol in sorted(tables, key=len):
        op = Op(ctypes.addressof(ctypes.c_char.in_dll(shared, symbol)))
        found.setdefault(op.name, op)
    return Namespace(label, lambda: [found[name] for name in sorted(found)])


def load(path: str | os.PathLike[str]) -> Namespace:
    """The ops of a shared library that holds the C of `derivc gen --extend`, as attributes."""
    resolved = Path(path).resolve()
    status = resolved.stat()
    identity = status.st_ino, status.st_size, status.st_mtime_ns
    # The system's loader goes by the path, and would hand back the old code.
    if _loaded.get(resolved, identity) != identity:
        raise Error(f"'{path}' has changed since it was loaded; start again, or load a copy")
    ops = open_project(resolved, resolved.name)
    _loaded[resolved] = identity
    return ops
