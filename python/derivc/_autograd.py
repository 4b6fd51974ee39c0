"""Reverse mode and forward mode as functions."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from ctypes import c_void_p

from ._native import library
from ._scope import call_scope, checked, raise_error, stack
from ._tensor import Tensor, backward_flags
from ._values import from_handle, to_handle, to_handles


def _as_list(tensors: Tensor | Sequence[Tensor | None]) -> list[Tensor | None]:
    return [tensors] if isinstance(tensors, Tensor) else list(tensors)


@contextmanager
def no_grad() -> Iterator[None]:
    """Records no graph on this thread, inside a `with` block or a decorated function."""
    scope = stack()[-1]
    earlier = library.dv_set_grad_enabled(scope, False)
    try:
        yield
    finally:
        library.dv_set_grad_enabled(scope, earlier)


def grad(
    outputs: Tensor | Sequence[Tensor],
    inputs: Tensor | Sequence[Tensor],
    grad_outputs: Tensor | Sequence[Tensor | None] = (),
    create_graph: bool = False,
    retain_graph: bool = False,
) -> list[Tensor | None]:
    """One gradient per input: None where the outputs do not depend on it. No leaf changes."""
    # The lists of handles only borrow, so these hold the tensors until the call returns.
    roots, leaves, seeds = _as_list(outputs), _as_list(inputs), _as_list(grad_outputs)
    lists = to_handles(roots), to_handles(leaves), to_handles(seeds, optional=True)
    found = (c_void_p * len(leaves))()
    with call_scope() as scope:
        library.dv_grad(scope, *lists, backward_flags(retain_graph, create_graph), found)
        return [from_handle(handle) for handle in found]


def _dual(primal: Tensor, tangent: Tensor) -> Tensor:
    with call_scope() as scope:
        handle = library.dv_dual(scope, to_handle(primal), to_handle(tangent))
        raise_error(scope)
        return Tensor(handle)


def _tangent_of(output: Tensor | None) -> Tensor | None:
    with call_scope() as scope:
        return from_handle(library.dv_tangent(scope, to_handle(output)))


def jvp(
    function: Callable[..., Tensor | Sequence[Tensor]],
    primals: Sequence[Tensor],
    tangents: Sequence[Tensor | None],
) -> tuple[list[Tensor | None], list[Tensor | None]]:
    """The outputs of `function(*primals)` and their tangents. A tangent of None is zero."""
    if len(primals) != len(tangents):
        raise ValueError(f"got {len(primals)} primals, but {len(tangents)} tangents")
    scopes = stack()
    with checked(library.dv_jvp_open(scopes[-1])) as level:
        raise_error(level)
        scopes.append(level)
        try:
            duals = [p if t is None else _dual(p, t) for p, t in zip(primals, tangents)]
            outputs = _as_list(function(*duals))
            return outputs, [_tangent_of(output) for output in outputs]
        finally:
            scopes.pop()
