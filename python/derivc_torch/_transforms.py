"""A script's transforms, as PyTorch's own. Each takes and gives flat lists of tensors."""

from __future__ import annotations

from typing import Any, Callable

import torch
from torch import Tensor
from torch.utils.checkpoint import checkpoint

from ._op import Op


def _apply(
    name: str,
    function: Callable[..., tuple[Tensor, ...]],
    inputs: list[Tensor],
    seeds: list[Tensor],
    dims: tuple[list[int], list[int]],
) -> list[Tensor]:
    every = tuple(range(len(inputs)))
    if name == "grad":

        def first(*tensors: Tensor) -> tuple[Tensor, tuple[Tensor, ...]]:
            outputs = function(*tensors)
            return outputs[0], outputs

        gradients, outputs = torch.func.grad(first, every, has_aux=True)(*inputs)
        return [*outputs, *gradients]
    if name == "vjp":
        return list(torch.func.vjp(function, *inputs)[1](tuple(seeds)))
    if name == "jvp":
        outputs, tangents, *_ = torch.func.jvp(function, tuple(inputs), tuple(seeds))
        return [*outputs, *tangents]
    if name == "vmap":
        return list(torch.vmap(function, tuple(dims[0]), tuple(dims[1]))(*inputs))
    if name == "checkpoint":
        return list(checkpoint(function, use_reentrant=False))
    jacobian = torch.func.jacrev if name == "jacrev" else torch.func.jacfwd
    return [block for row in jacobian(function, every)(*inputs) for block in row]


def of(name: str, op: Op) -> Callable[..., list[Tensor]]:
    def call(
        inputs: list[Tensor], seeds: list[Tensor], ins: list[int], outs: list[int], *others: Any
    ) -> list[Tensor]:
        def function(*tensors: Tensor) -> tuple[Tensor, ...]:
            return tuple(op.forward(list(tensors), [], ins, outs, *others)[0])

        return _apply(name, function, inputs, seeds, (ins, outs))

    return call
