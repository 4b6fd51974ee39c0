"""Fusions that stand in for several of PyTorch's ops, where they give what those would."""

# Parts of PyTorch have no annotations.
# mypy: allow-untyped-calls

from __future__ import annotations

import ctypes
import math
from array import array
from dataclasses import dataclass
from itertools import islice
from typing import Any

import torch
from torch import Tensor

from . import _ir as ir
from . import _native
from . import _private as private

# On smaller tensors, the Python around a fusion costs more than it saves.
FEWEST_ELEMENTS = 1 << 18
_MOST_DIMENSIONS = 16


def are_plain(*values: Any) -> bool:
    """Whether they are large, real and just their elements, and at most a backward pass watches."""
    if not _native.is_built() or private.is_in_forward_mode() or torch.is_autocast_enabled("cpu"):
        return False
    tensors = [x for x in values if isinstance(x, Tensor)]
    return (
        all(type(x) in _native.ORDINARY_TYPES for x in tensors)
        and private.are_in_memory(tensors)
        and not any(isinstance(x, complex) for x in values)
        and all(x.dtype in _native.DTYPES[:6] and x.dim() <= _MOST_DIMENSIONS for x in tensors)
        and any(x.numel() >= FEWEST_ELEMENTS for x in tensors)
    )


@dataclass(frozen=True)
class Group:
    """`roles` has a letter per input: numbers, a tensor whose shape alone counts, a condition, an
    absent gradient, or a required bool. `outputs` has one too: numbers, a condition, or terms of
    which a mean follows."""

    fusion: _native.Fusion
    roles: str
    outputs: str
    is_over_rows: bool
    is_watched: bool  # autograd would record the ops

    def dtype_of(self, values: tuple[Any, ...]) -> torch.dtype | None:
        """None unless the inputs are of the kinds that the fusion takes."""
        dtypes = set()
        is_recorded = self.is_watched and torch.is_grad_enabled()
        for role, x in zip(self.roles, values):
            if role in "nsc":
                if not isinstance(x, Tensor) or (is_recorded and x.requires_grad):
                    return None
                if role != "s" and not ir.defined(x):
                    return None
                if role != "c":
                    dtypes.add(x.dtype)
                elif x.dtype is not torch.bool:
                    return None
            elif (role == "a" and ir.defined(x)) or (role == "r" and not x):
                return None
        dtype = dtypes.pop()
        return dtype if not dtypes and dtype in (torch.float32, torch.float64) else None

    def run(self, *values: Any) -> list[Any]:
        """Whether it applies, and then its outputs."""
        dtype = self.dtype_of(values) if are_plain(*values) else None
        found = self.compute(list(values), dtype) if dtype else None
        return [True, *found] if found else [False, *[None] * len(self.outputs)]

    def compute(self, values: list[Any], dtype: torch.dtype) -> list[Tensor] | None:
        alive: list[Any] = []
        packed = _native.pack_all(self.fusion.kinds, values, alive)
        index, is_double, library = self.fusion.index, dtype is torch.float64, _native.library()
        words = (ctypes.c_int64 * ((2 + _MOST_DIMENSIONS) * (1 + len(self.outputs))))()
        if not library.package_plan_group(index, self.is_over_rows, is_double, packed, words):
            return None
        rest = iter(words)
        (_, whole), *shapes = [
            (next(rest), [*islice(rest, next(rest))]) for _ in "-" + self.outputs
        ]
        if not self.is_over_rows:
            return self.run_over_elements(values, dtype, whole, [shape for _, shape in shapes])
        outputs = [
            torch.empty(shape, dtype=torch.bool if kind == "c" else dtype, device="cpu")
            if is_wanted
            else ir.absent(shape, dtype, torch.device("cpu"))
            for kind, (is_wanted, shape) in zip(self.outputs, shapes)
        ]
        addresses = array("q", [x.data_ptr() if ir.defined(x) else 0 for x in outputs]).tobytes()
        if library.package_run_rows(index, is_double, torch.get_num_threads(), packed, addresses):
            raise MemoryError
        return outputs

    def run_over_elements(
        self, values: list[Any], dtype: torch.dtype, whole: list[int], shapes: list[list[int]]
    ) -> list[Tensor] | None:
        one = torch.empty((), dtype=dtype, device="cpu")
        models = [one.expand(shape) for shape in shapes]
        outputs = None if 0 in whole else self.fusion.run(values, one.expand(whole), models)
        return outputs and [
            x != 0 if kind == "c" else x.div_(math.prod(whole) // x.numel()) if kind == "m" else x
            for kind, x in zip(self.outputs, outputs)
        ]
