"""Python functions that the library calls, on tensors in nested arguments."""

from __future__ import annotations

import ctypes
import itertools
from collections.abc import Callable, Iterator
from ctypes import POINTER, c_void_p
from typing import Any

from ._native import IndirectFunction, List, library
from ._scope import fail_with, stack
from ._tensor import Tensor
from ._values import from_handle, to_handles

_PLACE = object()  # of a tensor that was taken out


def _map_leaves(function: Callable[[Any], Any], tree: Any) -> Any:
    if type(tree) in (tuple, list):
        return type(tree)(_map_leaves(function, item) for item in tree)
    if isinstance(tree, tuple) and hasattr(tree, "_make"):
        return tree._make(_map_leaves(function, item) for item in tree)
    if type(tree) is dict:
        return {key: _map_leaves(function, item) for key, item in tree.items()}
    return function(tree)


def take_tensors(tree: Any) -> tuple[list[Tensor], Any]:
    """The tensors in nested tuples, lists and dictionaries, and the rest."""
    tensors: list[Tensor] = []

    def take(leaf: Any) -> Any:
        if not isinstance(leaf, Tensor):
            return leaf
        tensors.append(leaf)
        return _PLACE

    return tensors, _map_leaves(take, tree)


def tensors_in(handles: List) -> Iterator[Tensor | None]:
    return map(from_handle, handles.read(c_void_p))


def put_tensors(tensors: Iterator[Any], rest: Any) -> Any:
    return _map_leaves(lambda leaf: next(tensors) if leaf is _PLACE else leaf, rest)


class Call:
    """All of a call but its tensors, which the library holds."""

    def __init__(self, function: Callable[..., Any], arguments: Any) -> None:
        self.function, self.arguments = function, arguments
        self.results: Any = None

    def run(self, scope: int, inputs: List) -> List:
        args, kwargs = put_tensors(tensors_in(inputs), self.arguments)
        outputs, self.results = take_tensors(self.function(*args, **kwargs))
        owned: List = library.dv_own_tensors(scope, to_handles(outputs))
        return owned


_calls: dict[int, Call] = {}
_keys = itertools.count(1)


def _run(scope: int, inputs: Any, outputs: Any, key: int) -> None:
    stack().append(scope)
    try:
        outputs[0] = _calls[key].run(scope, inputs[0])
    except BaseException as error:  # it cannot pass through C
        fail_with(scope, error)
    finally:
        stack().pop()


def _release(function: Any, calls: dict[int, Call] = _calls) -> None:
    del calls[function[0].context]


_RUN = ctypes.CFUNCTYPE(None, c_void_p, POINTER(List), POINTER(List), c_void_p)(_run)
RELEASE = ctypes.CFUNCTYPE(None, POINTER(IndirectFunction))(_release)
# A graph may be freed after this module is, while the interpreter shuts down.
ctypes.pythonapi.Py_IncRef(ctypes.py_object(RELEASE))


def register(call: Call) -> IndirectFunction:
    """What `dv_call_indirect` takes to run the call, until it is given to `RELEASE`."""
    key = next(_keys)
    _calls[key] = call
    return IndirectFunction(ctypes.cast(_RUN, c_void_p), key)
