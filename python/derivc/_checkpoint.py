"""Running a function again in the backward pass, in place of keeping its graph."""

from __future__ import annotations

import ctypes
from collections.abc import Callable
from typing import Any

from ._callbacks import RELEASE, Call, put_tensors, register, take_tensors, tensors_in
from ._native import library
from ._scope import call_scope, raise_error
from ._values import to_handles


def checkpoint(function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    """`function(*args, **kwargs)`, which keeps only its arguments, and runs again in backward.

    Each tensor that is differentiated must be an argument, or in a tuple, list or dict that is.
    """
    inputs, rest = take_tensors((args, kwargs))
    handles, call = to_handles(inputs), Call(function, rest)
    with call_scope() as scope:
        indirect = register(call)
        outputs = library.dv_checkpointed_with(
            scope,
            library.dv_call_indirect,
            ctypes.byref(indirect),
            handles,
            ctypes.sizeof(indirect),
            RELEASE,
        )
        raise_error(scope)
        return put_tensors(tensors_in(outputs), call.results)
