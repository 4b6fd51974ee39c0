"""An op's autograd node. Like PyTorch's own, it handles one level of transforms at a time."""

# Parts of PyTorch have no annotations.
# mypy: allow-untyped-calls

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import torch
from torch import Tensor
from torch.autograd import forward_ad

from . import _ir as ir
from . import _private as private
from ._native import Fusion, is_built


@dataclass(frozen=True)
class Derivative:
    """Its functions take the arguments and the results. Then `backward` takes a gradient for each
    result and a bool for each argument, and `tangent` a tangent for each argument."""

    place: str
    inputs: tuple[int, ...]  # the arguments that `backward` gives gradients for
    outputs: tuple[int, ...]  # the results that `tangent` gives tangents for
    backward: Callable[..., tuple[Any, ...]] | None = None
    tangent: Callable[..., tuple[Any, ...]] | None = None  # with none, `backward` is transposed
    is_linear: bool = False
    # By the place of an argument or a result: the inputs whose gradients read it, or its shape.
    saves: dict[int, tuple[int, ...]] = field(default_factory=dict)
    measures: tuple[int, ...] = ()
    lacks: tuple[int, ...] = ()  # arguments that should have a formula, but have none
    takes_complex: bool = False
    fusions: tuple[Fusion, ...] = ()  # each gives the gradients of some inputs


class Outline:
    """What is kept of a tensor whose elements no formula reads."""

    __slots__ = ("device", "dtype", "shape")

    def __init__(self, tensor: Tensor) -> None:
        self.shape, self.dtype, self.device = tensor.shape, tensor.dtype, tensor.device


_SAVED = object()


def _store(value: Any, saved: list[Tensor] | None) -> Any:
    if isinstance(value, Tensor):
        if saved is None:
            return Outline(value)
        saved.append(value)
        return _SAVED
    return [_store(item, saved) for item in value] if isinstance(value, list) else value


def _load(stored: Any, saved: Iterator[Tensor]) -> Any:
    if stored is _SAVED:
        return next(saved)
    return [_load(item, saved) for item in stored] if isinstance(stored, list) else stored


def _zeros_for(value: Any) -> Any:
    if isinstance(value, (Outline, Tensor)):
        return ir.absent(value.shape, value.dtype, value.device)
    return [_zeros_for(item) for item in value] if isinstance(value, list) else value


def _regroup(flat: Iterator[Any], model: Any) -> Any:
    """The next of `flat` for each tensor of the model; one that is None is absent."""
    if isinstance(model, (Outline, Tensor)):
        given = next(flat)
        return _zeros_for(model) if given is None else given
    return [_regroup(flat, item) for item in model] if isinstance(model, list) else None


def _pairs(value: Any, model: Any) -> list[tuple[Any, Any]]:
    """Each tensor of the model, after its part of the value or None."""
    if isinstance(model, list):
        items = enumerate(model)
        return [pair for i, item in items for pair in _pairs(ir.item_of_gradients(value, i), item)]
    return [(value, model)] if isinstance(model, (Outline, Tensor)) else []


def _fit(gradient: Any, model: Any) -> Any:
    if not ir.defined(gradient):
        return None
    if not ir.same_shape(gradient.shape, model.shape):
        gradient = gradient.sum_to_size(model.shape)
    return ir.cast(gradient, model.dtype)


def _primal(value: Any) -> Any:
    if isinstance(value, Tensor):
        return forward_ad.unpack_dual(value, level=0).primal
    return [_primal(item) for item in value] if isinstance(value, list) else value


class Task:
    """What follows from which of a node's inputs require grad. An input is one tensor, and its
    owner is the argument that has it."""

    def __init__(
        self, derivative: Derivative, owners: Sequence[int], needs: Sequence[bool]
    ) -> None:
        self.owners = [owner if need else None for owner, need in zip(owners, needs)]
        self.wanted = wanted = {owner for owner in self.owners if owner is not None}
        self.saves = {i for i, readers in derivative.saves.items() if wanted.intersection(readers)}
        fusions = derivative.fusions if wanted.isdisjoint(derivative.lacks) else ()
        self.has_fusions = bool(fusions)
        self.passes = wanted.difference(*(fusion.computes for fusion in fusions))  # `grad` itself
        is_whole = fusions and wanted.issuperset(fusions[-1].computes)
        self.fusions = (
            fusions[-1:] if is_whole else [x for x in fusions[:-1] if x.computes[0] in wanted]
        )


class Recorder:
    """Makes the nodes of one op."""

    def __init__(self, name: str, derivative: Derivative, op: Callable[..., Any]) -> None:
        self.name, self.derivative, self.op = name, derivative, op
        self.edges = derivative.inputs + derivative.lacks
        self.tasks: dict[Any, Task] = {}
        methods = {"forward": self.forward, "backward": self.backward, "jvp": self.jvp}
        self.node: Any = type(
            name.title().replace("_", "").replace(".", ""),
            (private.SingleLevelFunction,),
            {key: staticmethod(method) for key, method in methods.items()},
        )

    def record(self, arguments: list[Any], results: list[Any], is_plain: bool) -> list[Any]:
        """The results, with their history and tangents. Plain arguments are just their elements."""
        owners, inputs, needs = [], [], []
        for i in self.edges:
            value = arguments[i]
            for tensor in (value,) if isinstance(value, Tensor) else ir.tensors_in(value):
                owners.append(i)
                inputs.append(tensor)
                needs.append(tensor.requires_grad)
        is_transformed = not is_plain and private.is_transformed()
        is_recorded = True in needs and torch.is_grad_enabled()
        if not inputs or not (is_recorded or is_transformed or private.is_in_forward_mode()):
            return results
        key = (*owners, *needs)
        if key not in self.tasks:
            self.tasks[key] = Task(self.derivative, owners, needs)
        call = [arguments, results, self.tasks[key], is_plain]
        if is_transformed:
            with private.at_this_level():
                flat = self.node.apply(call, *inputs)
        else:
            flat = self.node.apply(call, *inputs)
        call.clear()  # the node must not keep its own results alive
        if len(flat) == 1 == len(results) and isinstance(results[0], Tensor):
            return [flat[0]]
        rest = iter(flat)
        return [_regroup(rest, x) if isinstance(x, (Tensor, list)) else x for x in results]

    def forward(self, ctx: Any, call: list[Any], *_: Tensor) -> tuple[Tensor, ...]:
        arguments, results, task, is_plain = call
        saved: list[Tensor] = []
        values = enumerate(arguments + results)
        stored = [_store(value, saved if i in task.saves else None) for i, value in values]
        ctx.state = call, task, stored, len(arguments), is_plain
        ctx.save_for_backward(*saved)
        ctx.set_materialize_grads(False)
        if len(self.derivative.outputs) < len(results):
            others = [x for i, x in enumerate(results) if i not in self.derivative.outputs]
            ctx.mark_non_differentiable(*ir.tensors_in(others))
        return tuple(ir.tensors_in(results))

    def require_formulas(self, wanted: set[int], values: list[Any]) -> None:
        derivative = self.derivative
        if not wanted.isdisjoint(derivative.lacks):
            raise NotImplementedError(
                f"{derivative.place}: '{self.name}' has no formula for the gradient of its "
                f"argument {min(wanted.intersection(derivative.lacks))}"
            )
        if not derivative.takes_complex:
            for value in values:
                for x in value if isinstance(value, list) else (value,):
                    if isinstance(x, complex) or (
                        isinstance(x, (Tensor, Outline)) and x.dtype.is_complex
                    ):
                        raise TypeError(
                            f"{derivative.place}: '{self.name}' has no derivative for complex "
                            "numbers; if its formulas hold for them, give it `complex: true`"
                        )

    def gradients(self, values: list[Any], grads: list[Any], wanted: set[int]) -> dict[int, Any]:
        derivative = self.derivative
        assert derivative.backward
        values = [
            _zeros_for(x) if i in derivative.measures and _is_outline(x) else x
            for i, x in enumerate(values)
        ]
        flags = [i in wanted for i in range(len(values) - len(grads))]
        found = zip(derivative.inputs, derivative.backward(*values, *grads, *flags))
        return {i: gradient for i, gradient in found if i in wanted}

    def backward(self, ctx: Any, *flat: Any) -> tuple[Any, ...]:
        _, task, stored, count, is_plain = ctx.state
        saved = iter(ctx.saved_tensors)
        values = [next(saved) if x is _SAVED else _load(x, saved) for x in stored]
        if is_plain and task.has_fusions and (fused := _fused_gradients(task, values, flat)):
            return None, *map(fused.get, task.owners)
        if all(grad is None for grad in flat):
            return (None,) * (1 + len(task.owners))
        self.require_formulas(task.wanted, values)
        rest = iter(flat)
        found = self.gradients(values, [_regroup(rest, x) for x in values[count:]], task.wanted)
        pairs = [pair for i in self.edges for pair in _pairs(found.get(i), values[i])]
        return None, *(None if i is None else _fit(*pair) for i, pair in zip(task.owners, pairs))

    def jvp(self, ctx: Any, _: None, *flat: Any) -> tuple[Any, ...]:
        # PyTorch calls this with forward mode off, which would make jacfwd(jacfwd(f)) wrong.
        with private.set_forward_mode(True):
            arguments, results = _primal(ctx.state[0][0]), ctx.state[0][1]
            rest = iter(flat)
            given = {i: _regroup(rest, arguments[i]) for i in self.edges}
            moving = {i for i, x in given.items() if any(map(ir.defined, ir.tensors_in(x)))}
            self.require_formulas(moving, arguments + results)
            found = self.tangents(arguments, results, given, moving)
            return tuple(
                _own_tangent(tangent, model) if i in found and ir.is_inexact(model) else None
                for i, result in enumerate(results)
                for tangent, model in _pairs(found.get(i), result)
            )

    def tangents(
        self, arguments: list[Any], results: list[Any], given: dict[int, Any], moving: set[int]
    ) -> dict[int, Any]:
        derivative = self.derivative
        if derivative.is_linear:
            found = self.op(*(given.get(i, x) for i, x in enumerate(arguments)))
            return {i: found[i] if len(results) > 1 else found for i in derivative.outputs}
        if derivative.tangent:
            seeds = [given[i] if i in given else ir.absent_like(x) for i, x in enumerate(arguments)]
            return dict(zip(derivative.outputs, derivative.tangent(*arguments, *results, *seeds)))
        return self.transpose(arguments, results, given, moving)

    def transpose(
        self, arguments: list[Any], results: list[Any], given: dict[int, Any], moving: set[int]
    ) -> dict[int, Any]:
        """The gradients are linear in those of the results, so a backward pass transposes them."""
        outputs = self.derivative.outputs
        is_watched = private.is_transformed() or (
            torch.is_grad_enabled()
            and any(x.requires_grad for x in ir.tensors_in([arguments, list(given.values())]))
        )
        with torch.enable_grad(), private.at_this_level():
            grads = [
                _leaves_like(x) if i in outputs else _zeros_for(x) for i, x in enumerate(results)
            ]
            leaves = [x for x in ir.tensors_in(grads) if x.requires_grad]
            found = self.gradients(arguments + results, grads, moving)
            pairs = [
                (_fit(gradient, model), tangent)
                for i in moving
                for (gradient, model), (tangent, _) in zip(
                    _pairs(found[i], arguments[i]), _pairs(given[i], arguments[i])
                )
                if ir.defined(tangent)
            ]
            pairs = [(x, tangent) for x, tangent in pairs if x is not None and x.requires_grad]
            flat: Sequence[Any] = [None] * len(leaves)
            if pairs and leaves:
                ends, seeds = zip(*pairs)
                flat = torch.autograd.grad(
                    ends, leaves, seeds, allow_unused=True, create_graph=is_watched
                )
        rest = iter(flat)
        spread = iter([next(rest) if x.requires_grad else None for x in ir.tensors_in(grads)])
        return {i: x for i, x in enumerate([_regroup(spread, x) for x in grads]) if i in outputs}


def _fused_gradients(task: Task, values: list[Any], grads: tuple[Any, ...]) -> Any:
    """By argument; None unless the compiled fusions apply. Nothing differentiates those."""
    if not is_built() or torch.is_grad_enabled() or private.is_in_forward_mode():
        return None
    if not private.are_in_memory(grads):
        return None
    operands = [*values, *grads]
    found: dict[int, Any] = {}
    for fusion in task.fusions:
        gradients = fusion.run(operands, grads[0], [operands[i] for i in fusion.computes])
        if gradients is None:
            return None
        found.update(zip(fusion.computes, gradients))
    for i in task.passes:
        found[i] = _fit(grads[0], values[i])
    return found


def _is_outline(value: Any) -> bool:
    return any(map(_is_outline, value)) if isinstance(value, list) else isinstance(value, Outline)


def _leaves_like(value: Any) -> Any:
    if isinstance(value, list):
        return [_leaves_like(item) for item in value]
    zeros = torch.zeros(value.shape, dtype=value.dtype, device=value.device)
    return zeros.requires_grad_(ir.is_inexact(value))


def _own_tangent(tangent: Any, model: Tensor) -> Tensor:
    """A copy, as a formula may give an input's tangent, and the result may be changed in place."""
    if not ir.defined(tangent):
        return torch.zeros_like(model)
    spread: Tensor = ir.spread(tangent, model)
    return spread.clone(memory_format=torch.contiguous_format)
