"""Every private name of PyTorch's that the package uses.

The public routes to a custom op give silently wrong derivatives under some transforms, so there is
no falling back to them.
"""

from __future__ import annotations

import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor
from torch.autograd import forward_ad

try:
    _C: Any = torch._C
    SingleLevelFunction: Any = torch.autograd.function._SingleLevelFunction
    below_autograd = _C._AutoDispatchBelowAutograd
    below_views = _C._AutoDispatchBelowADInplaceOrView
    keys_after_autograd = _C._after_autograd_keyset
    is_alias_of = _C._is_alias_of
    is_transformed = _C._are_functorch_transforms_active
    set_forward_mode = forward_ad._set_fwd_grad_enabled
    _keys_of = _C._dispatch_keys
    _mode_count = _C._len_torch_dispatch_stack
    _get_nodes_allowed = _C._functorch.get_single_level_autograd_function_allowed
    _set_nodes_allowed = _C._functorch.set_single_level_autograd_function_allowed
    _get_leaves_allowed = _C._functorch.get_inplace_requires_grad_allowed
    _set_leaves_allowed = _C._functorch.set_inplace_requires_grad_allowed
    _ = forward_ad._current_level
    _CPU = _C.DispatchKeySet(_C.DispatchKey.CPU)
    _ORDINARY = _CPU.add(_C.DispatchKey.AutogradCPU).add(_C.DispatchKey.ADInplaceOrView)
    _NOT_ORDINARY = ~_ORDINARY.add(_C.DispatchKey.AutocastCPU).raw_repr()
except AttributeError as error:
    raise ImportError(
        f"{__package__} needs a private part of PyTorch that {torch.__version__} lacks ({error}); "
        "use a PyTorch from 2.9 to 2.14, or generate the package again with a newer derivc"
    ) from error


def is_in_forward_mode() -> bool:
    return bool(forward_ad._current_level >= 0)


def go_straight_to_cpu(keys: Any) -> bool:
    """Whether nothing but the CPU's kernel would see a call with these dispatch keys."""
    return not keys.raw_repr() & _NOT_ORDINARY


def are_in_memory(tensors: Sequence[Tensor | None]) -> bool:
    """Whether they are just their elements on the CPU, and nothing watches the ops on them."""
    for tensor in tensors:
        if tensor is None or _keys_of(tensor).raw_repr() & _NOT_ORDINARY:
            return False
    return not _mode_count() and not is_transformed()


def is_being_compiled(tensors: list[Tensor]) -> bool:
    module = sys.modules.get("torch._subclasses.functional_tensor")
    return module is not None and any(isinstance(x, module.FunctionalTensor) for x in tensors)


def schema_of(overload: Any) -> Any:
    return overload._schema


@contextmanager
def at_this_level() -> Iterator[None]:
    """Lets nodes and leaves be made inside `torch.func`, at the level that is being handled."""
    nodes, leaves = _get_nodes_allowed(), _get_leaves_allowed()
    _set_nodes_allowed(True)
    _set_leaves_allowed(True)
    try:
        yield
    finally:
        _set_nodes_allowed(nodes)
        _set_leaves_allowed(leaves)
