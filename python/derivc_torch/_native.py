"""The package's compiled code, if `pip install` has built it. csrc/package.h has the other side."""

# Parts of PyTorch have no annotations.
# mypy: allow-untyped-calls

from __future__ import annotations

import ctypes
import struct
import warnings
from array import array
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.util import find_spec
from typing import Any

import torch
from torch import Tensor

from . import _ir as ir

DTYPES = [torch.bool, torch.uint8, torch.int32, torch.int64, torch.float32, torch.float64]
DTYPES += [torch.complex64, torch.complex128]  # as in dv_dtype, from 1
_ALLOCATOR = ctypes.CFUNCTYPE(
    ctypes.c_void_p, ctypes.c_int, ctypes.c_int, ctypes.c_int64, ctypes.POINTER(ctypes.c_int64)
)
ORDINARY_TYPES = (Tensor, torch.nn.Parameter)
_library: Any = None


def load(fingerprint: int) -> None:
    """Code that was built from another spec is never run."""
    global _library
    found = find_spec(f"{__package__}._compiled")
    if found is None or found.origin is None:
        return
    library = ctypes.CDLL(found.origin)
    if ctypes.c_uint32.in_dll(library, "package_fingerprint").value == fingerprint:
        _library = library
    else:
        warnings.warn(f"{found.origin} is out of date, and unused; install again", stacklevel=2)


def is_built() -> bool:
    return _library is not None


def library() -> Any:
    return _library


def _address(data: bytes, alive: list[Any]) -> int:
    alive.append(ctypes.create_string_buffer(data))
    return ctypes.addressof(alive[-1])


def _tensor_address(tensor: Tensor | None, alive: list[Any]) -> int:
    if tensor is None:
        return 0
    alive.append(tensor)
    words = [tensor.data_ptr(), DTYPES.index(tensor.dtype) + 1, tensor.dim(), *tensor.shape]
    return _address(array("q", [*words, *tensor.stride()]).tobytes(), alive)


def _pack(kind: str, value: Any, alive: list[Any]) -> bytes:
    """A dv_value. A kind is a letter, which is a capital for a list."""
    if kind == "s":
        if isinstance(value, (float, complex)):
            return struct.pack(
                "qdd", 4 if isinstance(value, complex) else 3, value.real, value.imag
            )
        return struct.pack("qq8x", 0 if value is None else 2 - isinstance(value, bool), value or 0)
    if kind == "d":
        return struct.pack("d16x", value)
    if kind.isupper():
        items = [_tensor_address(x, alive) for x in value or ()] if kind == "T" else value or ()
        data = struct.pack(str(len(items)) + {"D": "d", "B": "?"}.get(kind, "q"), *items)
        return struct.pack("qq8x", _address(data, alive), -1 if value is None else len(items))
    if value is None or kind == "-":
        return bytes(24)
    if kind == "t":
        value = _tensor_address(value, alive)
    elif kind == "c":
        value = _address(value.encode(), alive)
    elif kind == "y":
        value = DTYPES.index(value) + 1
    return struct.pack("q16x", 1 if kind == "o" else value)


def pack_all(kinds: str, values: Sequence[Any], alive: list[Any]) -> bytes:
    """The result points into what this adds to `alive`."""
    return b"".join(_pack(kind, value, alive) for kind, value in zip(kinds, values))


@dataclass(frozen=True)
class Fusion:
    """A fusion over elements, on the arguments of an op or of its backward function."""

    index: int
    kinds: str  # of the values that it reads besides elements; 'o' is whether a tensor is given
    inputs: tuple[int, ...]  # the values whose elements it reads
    conditions: tuple[int, ...]
    computes: tuple[int, ...]  # the results, or the inputs whose gradients it gives

    def run_forward(self, arguments: list[Any]) -> list[Tensor] | None:
        if _library is None:
            return None
        like: Any = None
        for i in self.inputs:
            if like is None and i not in self.conditions:
                like = arguments[i]
        if like is None or not like.is_cpu:
            return None
        shape = like.shape
        for i in self.inputs:
            x = arguments[i]
            if x is not like and x is not None and x.shape != shape:
                like = torch.broadcast_tensors(like.detach(), x.detach())[0]
                shape = like.shape
        return self.run(arguments, like, [like] * len(self.computes))

    def run(self, values: list[Any], like: Tensor, models: Sequence[Any]) -> list[Tensor] | None:
        """Gives a tensor for each model, summed to its shape. None if the fusion does not apply."""
        dtype, shape, strides = like.dtype, like.shape, like.stride()
        if dtype is not torch.float32 and dtype is not torch.float64:
            return None
        alive: list[Any] = []
        packed = b""
        if self.kinds:
            if any(isinstance(value, complex) for value in values[: len(self.kinds)]):
                return None
            packed = pack_all(self.kinds, values, alive)
        words = [len(shape), *shape]
        for i in self.inputs:
            x = like if values[i] is None else values[i]
            if i in self.conditions:
                x = x.to(dtype)
                alive.append(x)
            if type(x) not in ORDINARY_TYPES or x.dtype is not dtype or not x.is_cpu:
                return None
            words.append(x.data_ptr())
            words += strides if x is like else (x if x.shape == shape else x.expand(shape)).stride()
        outputs = []
        is_contiguous = like.is_contiguous()
        for model in models:
            if model is not like and model.dtype is not dtype:
                return None
            is_alike = is_contiguous and (model is like or model.shape == shape)
            x = torch.empty_like(like) if is_alike else like.new_empty(model.shape)
            outputs.append(x)
            words.append(x.data_ptr())
            words += strides if is_alike else x.expand(shape).stride()
        if 0 in shape:
            return [output.zero_() for output in outputs]
        layout, threads = array("q", words).tobytes(), torch.get_num_threads()
        if _library.package_run_fusion(self.index, dtype is torch.float64, threads, packed, layout):
            raise MemoryError
        return outputs


@dataclass(frozen=True)
class Kernel:
    """A C kernel, which runs on derivc's runtime."""

    index: int
    kinds: str
    result_kinds: str

    def run(self, arguments: list[Any]) -> list[Any] | None:
        """None if it is not built, or not for these tensors."""
        tensors = ir.tensors_in(arguments)
        dtypes = [x.dtype for x in tensors] + [x for x in arguments if isinstance(x, torch.dtype)]
        if _library is None or not all(x.is_cpu for x in tensors) or set(dtypes) - set(DTYPES):
            return None
        found: list[list[Tensor]] = [[] for _ in self.result_kinds]

        def allocate(result: int, dtype: int, rank: int, shape: Any) -> int:
            found[result].append(torch.empty(shape[:rank], dtype=DTYPES[dtype - 1], device="cpu"))
            return int(found[result][-1].data_ptr())

        alive: list[Any] = []
        packed = pack_all(self.kinds, arguments, alive)
        error = ctypes.create_string_buffer(512)
        if _library.package_run_kernel(self.index, packed, _ALLOCATOR(allocate), error, len(error)):
            raise RuntimeError(error.value.decode(errors="replace"))
        return [x if kind == "T" else x[0] for kind, x in zip(self.result_kinds, found)]
