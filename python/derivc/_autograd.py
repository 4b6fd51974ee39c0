"""Reverse mode, forward mode and vmap as functions."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from ctypes import c_void_p
from typing import Any

from ._native import library
from ._scope import call_scope, checked, raise_error, stack
from ._tensor import Tensor, adopt, backward_flags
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
    *,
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


@contextmanager
def _tier(scope: int) -> Iterator[None]:
    """Runs the block in a scope that was just opened with a new tier, and closes that."""
    with checked(scope):
        raise_error(scope)
        stack().append(scope)
        try:
            yield
        finally:
            stack().pop()


def _dual(primal: Tensor, tangent: Tensor | None) -> Tensor:
    with call_scope() as scope:
        handle = library.dv_dual(scope, to_handle(primal), to_handle(tangent, optional=True))
        raise_error(scope)
        return adopt(handle)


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
    with _tier(library.dv_jvp_open(stack()[-1])):
        outputs = _as_list(function(*map(_dual, primals, tangents)))
        return outputs, [_tangent_of(output) for output in outputs]


def _moved(move: Callable[[int, int, int], int], tensor: Tensor | None, dim: int) -> Tensor | None:
    if tensor is None:
        return None
    with call_scope() as scope:
        return from_handle(move(scope, to_handle(tensor), dim))


def vmap(
    function: Callable[..., Any], in_dims: int | Sequence[int | None] = 0, out_dims: int = 0
) -> Callable[..., Any]:
    """`function` for a batch. An argument whose dimension is None is shared by all samples."""

    def mapped(*arguments: Any) -> Any:
        dims = [in_dims] * len(arguments) if isinstance(in_dims, int) else in_dims
        sizes = [x.shape[dim] for x, dim in zip(arguments, dims) if dim is not None]
        if len(dims) != len(arguments) or not sizes:
            raise ValueError(f"in_dims={in_dims} does not suit {len(arguments)} arguments")
        with _tier(library.dv_vmap_open(stack()[-1], sizes[0], 0)):
            pairs = zip(arguments, dims)
            samples = [x if d is None else _moved(library.dv_batch, x, d) for x, d in pairs]
            found = function(*samples)
            outputs = [_moved(library.dv_unbatch, output, out_dims) for output in _as_list(found)]
            return outputs[0] if isinstance(found, Tensor) else outputs

    return mapped
