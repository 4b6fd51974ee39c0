"""Subscripts, as PyTorch reads them: integers, slices and None make a view, and then tensors pick
elements from that."""

from __future__ import annotations

import operator
from typing import Any

import numpy as np

from . import _tensor
from ._native import library
from ._scope import Error

_SEQUENCES = (list, tuple, range, np.ndarray)


class SubscriptError(Error, IndexError):
    """A subscript does not suit the tensor."""


def _is_tensor(part: Any) -> bool:
    return isinstance(part, _tensor.Tensor)


def _is_mask(part: Any) -> bool:
    return _is_tensor(part) and part.dtype in (np.bool_, np.uint8)


def _read_part(part: Any) -> Any:
    """Gives None, an ellipsis, a slice, an int, or a tensor of indices or truth values."""
    if isinstance(part, (bool, np.bool_, *_SEQUENCES)):
        array = np.asarray(part)
        if array.dtype.kind not in "biuf":
            raise SubscriptError(f"{part!r} is no array of indices")
        is_widened = array.dtype.kind in "iu" and array.dtype != np.uint8
        is_untyped = array.size == 0 and not isinstance(part, np.ndarray)
        part = _tensor.tensor(array, dtype=np.int64 if is_widened or is_untyped else None)
    if _is_tensor(part):
        if part.dtype.kind not in "biu":
            raise SubscriptError(f"an index must hold integers or bools, not {part.dtype}")
        if part.shape or _is_mask(part) or library.dv_is_batched(part._handle):
            return part
    if part is None or part is Ellipsis or isinstance(part, slice):
        return part
    if not hasattr(part, "__index__"):
        raise SubscriptError(
            f"an index is an int, a slice, None, ..., a list or a tensor, not {type(part).__name__}"
        )
    return operator.index(part)


def _width(part: Any) -> int:
    """How many dimensions of the tensor the part stands for."""
    if part is None or part is Ellipsis:
        return 0
    return len(part.shape) if _is_mask(part) else 1


def _is_spelled_as_a_list(key: Any) -> bool:
    """PyTorch reads a short list that is more than numbers as a tuple."""
    kinds = (*_SEQUENCES, _tensor.Tensor, slice, type(None), type(Ellipsis))
    return isinstance(key, list) and len(key) < 32 and any(isinstance(x, kinds) for x in key)


def _sliced(view: _tensor.Tensor, dim: int, part: slice) -> Any:
    start, stop, step = part.indices(view.shape[dim])
    if step < 0:
        raise SubscriptError(f"the step of a slice must be positive, not {step}; use flip")
    return view.slice(dim, start, stop, min(step, max(view.shape[dim], 1)))


def _apply(whole: _tensor.Tensor, key: Any) -> tuple[Any, list[_tensor.Tensor | None]]:
    """A view, and the argument of the op `index` that is left to apply to it, or an empty list."""
    given = key if isinstance(key, tuple) or _is_spelled_as_a_list(key) else (key,)
    parts = [_read_part(part) for part in given]
    spare = len(whole.shape) - sum(map(_width, parts))
    if spare < 0:
        raise SubscriptError(f"too many indices for shape {list(whole.shape)}")
    if sum(part is Ellipsis for part in parts) > 1:
        raise SubscriptError("a subscript can have only one '...'")

    view, dim = whole, 0
    indices: list[_tensor.Tensor | None] = []
    for part in parts:
        if isinstance(part, int):
            if not -view.shape[dim] <= part < view.shape[dim]:
                raise SubscriptError(f"index {part} is out of range for size {view.shape[dim]}")
            view = view.select(dim, part)
        elif part is Ellipsis:
            indices += [None] * spare
            dim += spare
        elif not _is_tensor(part):
            view = view.unsqueeze(dim) if part is None else _sliced(view, dim, part)
            indices.append(None)
            dim += 1
        else:
            if _width(part) == 0:  # one truth value keeps or drops a new dimension
                view, part = view.unsqueeze(dim), part.unsqueeze(0)
            indices.append(part)
            dim += _width(part)
    while indices and indices[-1] is None:
        indices.pop()
    # Outside vmap such an index is an int, which would place the other's dimensions elsewhere.
    if len({bool(index.shape) for index in indices if index is not None}) > 1:
        raise SubscriptError("under vmap, apply a sample's single index apart: x[i][:, rows]")
    return view, indices


def read(whole: _tensor.Tensor, key: Any) -> Any:
    view, indices = _apply(whole, key)
    if not indices:
        return view.alias() if view is whole and not whole.is_sparse else view
    try:
        return view.index(indices)
    except Error as error:
        raise SubscriptError(*error.args) from None


def _only_mask(view: _tensor.Tensor, indices: list[Any]) -> Any:
    """The one index, if it is a mask that fits, in a shape that broadcasts to the view."""
    *before, mask = indices
    sizes = view.shape[len(before) :]
    if any(index is not None for index in before) or not _is_mask(mask):
        return None
    if mask.shape != sizes[: mask.ndim]:
        return None
    return (mask != 0).reshape(mask.shape + (1,) * (len(sizes) - mask.ndim))


def write(whole: _tensor.Tensor, key: Any, value: Any) -> None:
    view, indices = _apply(whole, key)
    if not _is_tensor(value):
        value = _tensor.tensor(value, dtype=whole.dtype)
    if not indices:
        while len(value.shape) > len(view.shape) and value.shape[0] == 1:
            value = value.squeeze(0)
        view.copy_(value)
    elif not value.shape and (mask := _only_mask(view, indices)) is not None:
        view.copy_(view.masked_fill(mask, value.to(whole.dtype)))  # which also suits vmap
    else:
        view.index_put_(indices, value.to(whole.dtype))
