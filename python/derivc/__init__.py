"""Tensors and derivatives from libderivc, for testing and for trying an op quickly.

Every op of the spec is `derivc.NAME(...)`, `derivc.ops.NAME.OVERLOAD(...)` and a tensor method.
"""

from ._autograd import grad, jvp, no_grad
from ._ops import Overloads, ops
from ._scope import Error, manual_seed
from ._tensor import Tensor, tensor

__all__ = ["Error", "Tensor", "grad", "jvp", "manual_seed", "no_grad", "ops", "tensor"]


def __getattr__(name: str) -> Overloads:
    return ops.__getattr__(name)
