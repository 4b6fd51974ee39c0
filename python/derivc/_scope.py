"""Each thread's stack of scopes, and the exceptions that their errors become."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from ._native import ERROR_ARGUMENT, ERROR_MEMORY, library


class Error(RuntimeError):
    """An op or a backward pass failed. The message names the op and the cause."""


class _Stack(list[int]):
    """A root scope, which is closed when its thread ends, then one scope per open tier."""

    def __init__(self) -> None:
        root = library.dv_scope_open(None)
        raise_error(root)
        super().__init__([root])

    def __del__(self, close: Callable[[int], None] = library.dv_scope_close) -> None:
        for scope in reversed(self):
            close(scope)


_thread = threading.local()


def stack() -> list[int]:
    if not hasattr(_thread, "stack"):
        _thread.stack = _Stack()
    scopes: list[int] = _thread.stack
    return scopes


def fail_with(scope: int, error: BaseException) -> None:
    """Fails the scope of a callback. The exception goes on when the library has returned."""
    _thread.exception = error
    library.dv_fail(scope, ERROR_ARGUMENT, b"a Python function raised an exception")


def raise_error(scope: int) -> None:
    status = library.dv_scope_status(scope)
    if status:
        if hasattr(_thread, "exception"):
            raise vars(_thread).pop("exception")
        message = library.dv_scope_error(scope).decode(errors="replace")
        raise MemoryError(message) if status == ERROR_MEMORY else Error(message)


@contextmanager
def checked(scope: int) -> Iterator[int]:
    """Closes the scope after the block, and raises its error in place of handing it up."""
    try:
        yield scope
        raise_error(scope)
    finally:
        library.dv_scope_reset(scope)
        library.dv_scope_close(scope)


@contextmanager
def call_scope() -> Iterator[int]:
    """A scope for one call into the library. Only tensors that were retained outlive it."""
    with checked(library.dv_scope_open(stack()[-1])) as scope:
        yield scope
