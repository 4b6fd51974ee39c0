"""Tensors and derivatives from libderivc, and a project's own ops.

Every op of the spec is `derivc.NAME(...)`, `derivc.ops.NAME.OVERLOAD(...)` and a tensor method.
"""

from . import _native, _ops
from ._autograd import grad, jvp, no_grad, vmap
from ._checkpoint import checkpoint
from ._compile import CompileError, compile
from ._dlpack import from_dlpack, vouch_unchanged
from ._jacobians import hessian, jacfwd, jacrev
from ._ops import ops
from ._projects import load
from ._random import manual_seed, random_state, set_random_state
from ._safetensors import decode_safetensors, encode_safetensors, load_safetensors, save_safetensors
from ._scope import Error
from ._tensor import Tensor, tensor

__all__ = [
    "CompileError",
    "Error",
    "Tensor",
    "checkpoint",
    "compile",
    "decode_safetensors",
    "encode_safetensors",
    "from_dlpack",
    "grad",
    "hessian",
    "jacfwd",
    "jacrev",
    "jvp",
    "load",
    "load_safetensors",
    "manual_seed",
    "no_grad",
    "ops",
    "random_state",
    "save_safetensors",
    "set_random_state",
    "tensor",
    "vmap",
    "vouch_unchanged",
]

__version__ = ".".join(str(_native.library.dv_version() // 1000**n % 1000) for n in (2, 1, 0))


def __dir__() -> list[str]:
    return __all__ + dir(ops)


def __getattr__(name: str) -> _ops.Overloads:
    return ops.__getattr__(name)
