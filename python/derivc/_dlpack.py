"""DLPack's capsules, through which Python libraries share memory."""

from __future__ import annotations

import ctypes
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from ctypes import c_char_p, c_int, c_uint64, c_void_p, py_object
from typing import Any, NamedTuple

from . import _tensor, _values
from ._native import library
from ._scope import Error, call_scope, raise_error

CPU = (1, 0)
_IS_COPIED = 2


def _python_function(name: str, *signature: Any) -> Any:
    return ctypes.PYFUNCTYPE(*signature)((name, ctypes.pythonapi))


_new_capsule = _python_function("PyCapsule_New", py_object, c_void_p, c_char_p, c_void_p)
_has_name = _python_function("PyCapsule_IsValid", c_int, py_object, c_char_p)
_pointer_of = _python_function("PyCapsule_GetPointer", c_void_p, py_object, c_char_p)
_rename = _python_function("PyCapsule_SetName", c_int, py_object, c_char_p)


class _Versioned(ctypes.Structure):
    _fields_ = (("version_context_and_deleter", c_uint64 * 3), ("flags", c_uint64))


class _Form(NamedTuple):
    """A capsule only points to its name, so these must stay alive."""

    name: bytes
    used_name: bytes
    export: Any
    adopt: Any


_VERSIONED = _Form(
    b"dltensor_versioned", b"used_dltensor_versioned", library.dv_to_dlpack, library.dv_from_dlpack
)
_LEGACY = _Form(
    b"dltensor", b"used_dltensor", library.dv_to_legacy_dlpack, library.dv_from_legacy_dlpack
)


@contextmanager
def _exchange_scope() -> Iterator[int]:
    try:
        with call_scope() as scope:
            yield scope
    except Error as error:
        raise BufferError(*error.args) from None


def _form_of(capsule: object) -> _Form | None:
    """None once a consumer has taken the capsule's contents."""
    return next((form for form in (_VERSIONED, _LEGACY) if _has_name(capsule, form.name)), None)


def _consume(capsule: object) -> _tensor.Tensor:
    form = _form_of(capsule)
    if form is None:
        raise TypeError("expected an object with __dlpack__, or a DLPack capsule that is unused")
    with _exchange_scope() as scope:
        managed = _pointer_of(capsule, form.name)
        _rename(capsule, form.used_name)
        handle = form.adopt(scope, managed)
        raise_error(scope)
        return _tensor.adopt(handle)


# A capsule's destructor cannot be written in Python: it would swallow the exception of a consumer
# that refuses the capsule. So each export frees the earlier capsules that were dropped unused.
_offered: list[object] = []
_offering = threading.RLock()


def _free_dropped() -> None:
    for index in reversed(range(len(_offered))):
        if _form_of(_offered[index]) is None:
            del _offered[index]
        elif sys.getrefcount(_offered[index]) <= 2:
            _consume(_offered.pop(index))


def offer(tensor: _tensor.Tensor, is_versioned: bool, is_copy: bool) -> object:
    form = _VERSIONED if is_versioned else _LEGACY
    with _exchange_scope() as scope:
        managed = form.export(scope, tensor._handle)
    if is_versioned and is_copy:
        _Versioned.from_address(managed).flags |= _IS_COPIED
    capsule: object = _new_capsule(managed, form.name, None)
    with _offering:
        _free_dropped()
        _offered.append(capsule)
    return capsule


def from_dlpack(source: Any) -> _tensor.Tensor:
    """A tensor on the memory of an array, another library's tensor, or a DLPack capsule."""
    if hasattr(type(source), "__dlpack__"):
        try:
            source = source.__dlpack__(max_version=(1, 0))
        except TypeError:  # a producer from before DLPack 1
            source = source.__dlpack__()
    return _consume(source)


def vouch_unchanged(tensor: _tensor.Tensor) -> _tensor.Tensor:
    """Promises that no other library writes to the memory between forward and backward passes."""
    with call_scope() as scope:
        library.dv_vouch_unchanged(scope, _values.to_handle(tensor))
    return tensor
