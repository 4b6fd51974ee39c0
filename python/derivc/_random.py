"""This thread's random generator."""

from __future__ import annotations

from ._native import library
from ._scope import call_scope, raise_error, stack
from ._tensor import Tensor, adopt
from ._values import to_handle


def manual_seed(seed: int) -> None:
    """Seeds this thread's generator. Threads that have yet to draw follow the main one's seed."""
    library.dv_manual_seed(stack()[0], seed)


def random_state() -> Tensor:
    """A tensor from which `set_random_state` makes the generator go on."""
    with call_scope() as scope:
        handle = library.dv_random_state(scope)
        raise_error(scope)
        return adopt(handle)


def set_random_state(state: Tensor) -> None:
    with call_scope() as scope:
        library.dv_set_random_state(scope, to_handle(state))
