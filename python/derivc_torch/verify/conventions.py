"""Where an op of PyTorch promises less than its finite differences would show."""

from __future__ import annotations

import re
from typing import Any

import torch

# Their arguments depend on each other, and PyTorch does not check that they agree.
_DEPENDENT = "batch_norm|_weight_norm|_nnpack|nll_loss(2d)?_backward|_reshape_alias|ctc_loss"
_NOT_DERIVATIVES = {
    "_?fake_quantize|_fused_moving_avg_obs": "its gradient is a surrogate by design",
    "log_sigmoid_backward": "its 'buffer' would have to move with 'self'",
    "_test_autograd_multiple_dispatch": "its gradient is wrong by design, for PyTorch's own tests",
}
_SYMMETRIC = {"linalg_cholesky_ex", "cholesky", "_linalg_eigh"}


def takes_only_recorded(name: str) -> bool:
    """Whether a guess, or a change to one argument, would be no valid call."""
    return bool(re.search(_DEPENDENT, name))


def reason_to_skip(name: str) -> str:
    return next((why for ops, why in _NOT_DERIVATIVES.items() if re.match(ops, name)), "")


def structure_of(name: str) -> str:
    return "symmetric" if name in _SYMMETRIC else "general"


def _writes_twice(name: str, arguments: dict[str, Any]) -> bool:
    """Which write wins is then left open."""
    if arguments.get("accumulate"):
        return False
    if name in ("index_copy", "put"):
        index = arguments["index"]
        size = arguments["self"].numel() if name == "put" else 2**62
        return bool(len((index % size).unique()) < index.numel())
    if name == "scatter.src":
        index, dim = torch.atleast_1d(arguments["index"]), arguments["dim"]
        return bool((index.sort(dim).values.diff(dim=dim) == 0).any())
    if "index_put" in name or name.startswith("max_unpool"):
        indices = [x for x in arguments["indices"] if x is not None]
        return any(x.dtype != torch.bool and len(x.unique()) < x.numel() for x in indices)
    return False


def is_outside_contract(name: str, arguments: dict[str, Any]) -> bool:
    """Whether PyTorch documents that the gradient of this call is not its derivative."""
    if "embedding" in name:
        return bool(arguments.get("scale_grad_by_freq") or arguments.get("padding_idx", -1) >= 0)
    if name == "polar":
        return bool((arguments["abs"] <= 0).any())
    if name == "nextafter":
        return bool((arguments["self"] == arguments["other"]).any())
    if name in _SYMMETRIC:
        matrix = next(iter(arguments.values()))
        return not torch.allclose(matrix, matrix.mH)
    return _writes_twice(name, arguments)
