"""The types and functions of libderivc's headers, as ctypes sees them."""

from __future__ import annotations

import ctypes
import enum
from collections.abc import Sequence
from ctypes import POINTER, c_bool, c_char_p, c_double, c_int, c_int64, c_uint, c_uint64, c_void_p
from pathlib import Path
from typing import Any

ERROR_ARGUMENT, ERROR_MEMORY = 1, 4
RETAIN_GRAPH, CREATE_GRAPH = 1, 2


class ScalarKind(enum.IntEnum):
    NONE = 0
    BOOL = 1
    INT = 2
    FLOAT = 3
    COMPLEX = 4


class Kind(enum.IntEnum):
    TENSOR = 0
    INT = 1
    FLOAT = 2
    BOOL = 3
    SCALAR = 4
    STRING = 5
    DTYPE = 6
    PLACEMENT = 7


class Flag(enum.IntEnum):
    OPTIONAL = 1 << 0
    LIST = 1 << 1
    OPTIONAL_ITEMS = 1 << 2
    KEYWORD_ONLY = 1 << 3
    HAS_DEFAULT = 1 << 4


class List(ctypes.Structure):
    """Any of dv_ints, dv_floats, dv_bools and dv_tensors."""

    _fields_ = (("items", c_void_p), ("count", c_int64))

    @classmethod
    def of(cls, item_type: Any, items: Sequence[Any]) -> List:
        """A list that keeps its items' memory alive."""
        array = (item_type * len(items))(*items)
        result = cls(ctypes.addressof(array), len(items))
        result.memory = array
        return result

    def read(self, item_type: Any) -> list[Any]:
        return list((item_type * self.count).from_address(self.items)) if self.count > 0 else []


class Number(ctypes.Union):
    _fields_ = (("integer", c_int64), ("real", c_double))


class Scalar(ctypes.Structure):
    _fields_ = (("kind", c_int), ("number", Number), ("imaginary", c_double))


class Value(ctypes.Union):
    _fields_ = (
        ("scalar", Scalar),
        ("tensor", c_void_p),
        ("integer", c_int64),
        ("real", c_double),
        ("boolean", c_bool),
        ("string", c_char_p),
        ("dtype", c_int),
        ("list", List),
    )


class Parameter(ctypes.Structure):
    _fields_ = (
        ("name", c_char_p),
        ("kind", c_int),
        ("flags", c_uint),
        ("dtypes", c_uint),
        ("fixed_length", c_int),
        ("default_value", Value),
    )


class Schema(ctypes.Structure):
    _fields_ = (
        ("name", c_char_p),
        ("parameters", POINTER(Parameter)),
        ("returns", POINTER(Parameter)),
        ("parameter_count", c_int),
        ("return_count", c_int),
    )


class NamedTensor(ctypes.Structure):
    _fields_ = (("name", c_char_p), ("tensor", c_void_p))


class MetadataItem(ctypes.Structure):
    _fields_ = (("key", c_char_p), ("value", c_char_p))


class Checkpoint(ctypes.Structure):
    _fields_ = (("tensors", List), ("metadata", List))


class Bytes(ctypes.Structure):
    _fields_ = (("data", c_void_p), ("size", ctypes.c_size_t))


class IndirectFunction(ctypes.Structure):
    _fields_ = (("function", c_void_p), ("context", c_void_p))


# The result, then the parameters. Scopes, tensors and ops are opaque pointers.
_PROTOTYPES: dict[str, tuple[Any, ...]] = {
    "dv_version": (c_int,),
    "dv_dtype_name": (c_char_p, c_int),
    "dv_scope_open": (c_void_p, c_void_p),
    "dv_scope_close": (None, c_void_p),
    "dv_scope_reset": (None, c_void_p),
    "dv_scope_status": (c_int, c_void_p),
    "dv_scope_error": (c_char_p, c_void_p),
    "dv_fail": (c_void_p, c_void_p, c_int, c_char_p),
    "dv_own_tensors": (List, c_void_p, List),
    "dv_set_grad_enabled": (c_bool, c_void_p, c_bool),
    "dv_manual_seed": (None, c_void_p, c_uint64),
    "dv_random_state": (c_void_p, c_void_p),
    "dv_set_random_state": (c_int, c_void_p, c_void_p),
    "dv_retain": (c_void_p, c_void_p),
    "dv_release": (None, c_void_p),
    "dv_from_data": (c_void_p, c_void_p, c_int, c_void_p, List),
    "dv_read": (c_int, c_void_p, c_void_p, c_int, c_void_p, c_int64),
    "dv_from_dlpack": (c_void_p, c_void_p, c_void_p),
    "dv_from_legacy_dlpack": (c_void_p, c_void_p, c_void_p),
    "dv_vouch_unchanged": (c_void_p, c_void_p, c_void_p),
    "dv_to_dlpack": (c_void_p, c_void_p, c_void_p),
    "dv_to_legacy_dlpack": (c_void_p, c_void_p, c_void_p),
    "dv_load_safetensors": (Checkpoint, c_void_p, c_char_p),
    "dv_decode_safetensors": (Checkpoint, c_void_p, Bytes),
    "dv_save_safetensors": (c_int, c_void_p, c_char_p, Checkpoint),
    "dv_encode_safetensors": (Bytes, c_void_p, Checkpoint),
    "dv_dtype_of": (c_int, c_void_p),
    "dv_is_sparse": (c_bool, c_void_p),
    "dv_shape": (List, c_void_p),
    "dv_set_requires_grad": (c_void_p, c_void_p, c_void_p, c_bool),
    "dv_requires_grad": (c_bool, c_void_p),
    "dv_node_name": (c_char_p, c_void_p),
    "dv_backward_with": (c_int, c_void_p, List, List, c_uint),
    "dv_grad": (c_int, c_void_p, List, List, List, c_uint, c_void_p),
    "dv_grad_of": (c_void_p, c_void_p, c_void_p),
    "dv_set_grad": (c_int, c_void_p, c_void_p, c_void_p),
    "dv_jvp_open": (c_void_p, c_void_p),
    "dv_dual": (c_void_p, c_void_p, c_void_p, c_void_p),
    "dv_tangent": (c_void_p, c_void_p, c_void_p),
    "dv_vmap_open": (c_void_p, c_void_p, c_int64, c_uint),
    "dv_batch": (c_void_p, c_void_p, c_void_p, c_int64),
    "dv_unbatch": (c_void_p, c_void_p, c_void_p, c_int64),
    "dv_is_batched": (c_bool, c_void_p),
    "dv_jacrev_with": (List, c_void_p, c_void_p, c_void_p, List, c_void_p),
    "dv_jacfwd_with": (List, c_void_p, c_void_p, c_void_p, List, c_void_p),
    "dv_hessian_with": (List, c_void_p, c_void_p, c_void_p, List, c_void_p),
    "dv_checkpointed_with": (List, c_void_p, c_void_p, c_void_p, List, ctypes.c_size_t, c_void_p),
    "dv_op_at": (c_void_p, c_int64),
    "dv_op_schema": (POINTER(Schema), c_void_p),
    "dv_call": (None, c_void_p, c_void_p, POINTER(Value), POINTER(Value)),
}


def _find_library() -> Path:
    pointer = PACKAGE / "library_path.txt"
    if not pointer.exists():
        raise ImportError("this is the module's source; build, and put build/python on PYTHONPATH")
    path = PACKAGE / pointer.read_text().strip()
    if not path.exists():
        raise ImportError(f"{path} does not exist; build or install derivc again")
    return path


def _load(path: Path) -> ctypes.CDLL:
    loaded = ctypes.CDLL(str(path))
    for name, (result, *parameters) in _PROTOTYPES.items():
        function = getattr(loaded, name)
        function.restype, function.argtypes = result, parameters
    return loaded


PACKAGE = Path(__file__).absolute().parent
LIBRARY_PATH = _find_library()
library = _load(LIBRARY_PATH)
NO_TENSOR = ctypes.addressof(ctypes.c_char.in_dll(library, "dv_none_tensor"))
