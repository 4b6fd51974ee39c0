"""An entry at one sample: what the op does around it, and what the formulas give there."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from .. import _ir as ir
from .conventions import structure_of
from .entries import CannotTry, Entry, Formula, call_in_order, each_item
from .samples import Arguments, map_inexact

Direction = dict[int, Any]  # for some of the arguments, a tensor or a list of them


class WrongShape(Exception):
    pass


@dataclass(frozen=True)
class Slope:
    """Of each element of the results, along one direction."""

    values: Tensor
    errors: Tensor  # large at a kink, a jump or a pole


def flat(value: Any) -> Tensor:
    """All the floating elements, as real numbers in double precision on the CPU."""
    parts = []
    for tensor in filter(ir.is_inexact, ir.tensors_in(value)):
        tensor = (tensor if tensor.layout == torch.strided else tensor.to_dense()).cpu()
        real = torch.view_as_real(tensor.resolve_conj()) if tensor.is_complex() else tensor
        parts.append(real.double().flatten())
    return parts[0] if len(parts) == 1 else torch.cat([torch.zeros(0, dtype=torch.float64), *parts])


def unflatten(elements: Tensor, model: Any) -> Any:
    """The inverse of `flat`."""
    rest = [elements]

    def take(like: Tensor) -> Tensor:
        count = like.numel() * (1 + like.is_complex())
        part, rest[0] = rest[0][:count].clone(), rest[0][count:]
        part = torch.view_as_complex(part.reshape(-1, 2)) if like.is_complex() else part
        return part.reshape(like.shape).to(like.device, like.dtype)

    return map_inexact(take, model)


def _zip_tensors(function: Any, value: Any, model: Any) -> Any:
    """`function(value, model)` for each floating tensor of the model. None stands for zeros."""
    if isinstance(model, (list, tuple)):
        if value is not None and len(value) != len(model):
            raise WrongShape(f"has {len(value)} tensors, but should have {len(model)}")
        items = [None] * len(model) if value is None else value
        return [_zip_tensors(function, item, like) for item, like in zip(items, model)]
    if not isinstance(model, Tensor) or not ir.is_inexact(model):
        return model
    return torch.zeros_like(model) if value is None else function(value, model)


def _expands(small: Tensor, large: Tensor) -> bool:
    pairs = zip(reversed(small.shape), reversed(large.shape))
    return small.dim() <= large.dim() and all(a in (1, b) for a, b in pairs)


def _fit_gradient(gradient: Tensor, model: Tensor) -> Tensor:
    if not _expands(model, gradient):
        raise WrongShape(f"has shape {list(gradient.shape)}, but should have {list(model.shape)}")
    dense = gradient if gradient.layout == torch.strided else gradient.to_dense()
    return ir.cast(dense.sum_to_size(model.shape), model.dtype)


def _fit_tangent(tangent: Tensor, model: Tensor) -> Tensor:
    if not _expands(tangent, model):
        raise WrongShape(f"has shape {list(tangent.shape)}, but should have {list(model.shape)}")
    return ir.cast(tangent, model.dtype).expand(model.shape)


class Point:
    def __init__(self, entry: Entry, op: Any, arguments: Arguments) -> None:
        self.entry, self.op, self.arguments = entry, op, arguments
        self.named = dict(zip(entry.parameters, arguments))
        self.structures = entry.structures or (structure_of(entry.name),) * len(arguments)
        if entry.structures:
            self.arguments = [self.restricted(i, x) for i, x in enumerate(arguments)]
        self.seen = ir.map_tensors(Tensor.clone, self.arguments)
        self.results = self.run(self.seen, may_change=True)
        self.seen[0] = self.arguments[0]  # formulas see any other argument as the op left it
        self.values = self.outputs(self.results)
        tensors = filter(ir.is_inexact, ir.tensors_in([arguments, self.results]))
        self.epsilon = max(torch.finfo(tensor.dtype).eps for tensor in tensors)
        self.step = self.epsilon ** (1 / 3)
        self.tolerance = max(1e-5, 20 * self.step**2)
        self.inputs = [i for f in entry.gradients for i in f.targets if len(flat(arguments[i]))]

    def run(self, arguments: Arguments, may_change: bool = False) -> list[Any]:
        given = arguments if may_change else ir.map_tensors(Tensor.clone, arguments)
        results = call_in_order(self.op, given)
        return [results] if len(self.entry.returns) == 1 else list(results)

    def outputs(self, results: list[Any]) -> Tensor:
        return flat([results[i] for i in self.entry.outputs])

    def restricted(self, index: int, value: Any) -> Any:
        return map_inexact(lambda x: ir.with_structure(x, self.structures[index]), value)

    def direction(self, index: int, elements: Tensor | None = None) -> Direction:
        """With those elements, or random ones."""
        if elements is None:
            elements = random_weights(len(flat(self.arguments[index])))
        return {index: self.restricted(index, unflatten(elements, self.arguments[index]))}

    def moved(self, direction: Direction, step: float) -> Tensor:
        arguments = list(self.arguments)
        for i, along in direction.items():
            arguments[i] = _zip_tensors(lambda v, x: x + step * v, along, arguments[i])
        return self.outputs(self.run(arguments))

    def slope(self, direction: Direction, scale: float = 1) -> Slope:
        """Where the op is smooth, two steps give one slope, and bends in proportion to them."""
        step = self.step * scale
        far_left, left, right, far_right = (self.moved(direction, k * step) for k in (-2, -1, 1, 2))
        near, far = (right - left) / (2 * step), (far_right - far_left) / (4 * step)
        bend = (right + left - 2 * self.values) / step
        far_bend = (far_right + far_left - 2 * self.values) / (2 * step)
        rounding = self.epsilon * self.values.abs() / step
        errors = (near - far).abs() + (2 * bend - far_bend).abs() + rounding
        return Slope((4 * near - far) / 3, errors.nan_to_num(torch.inf, torch.inf))

    def _evaluate(self, formula: Formula, seeds: list[Any], wanted: list[bool]) -> list[Any]:
        if formula.function is None:
            raise CannotTry("it has a mistake")
        operands = ir.map_tensors(
            lambda x: x.clone() if ir.defined(x) else x, [*self.seen, *self.results, *seeds]
        )
        if self.entry.name.startswith("_foreach_"):
            items = [formula.function(*operands, *wanted) for _ in each_item(len(self.results[0]))]
            return [list(column) for column in zip(*items)]
        values = list(formula.function(*operands, *wanted))
        if len(values) > 1 and isinstance(values[0], tuple):  # from one call of a helper
            return list(values[0])
        return values

    def gradients(self, formula: Formula, weights: Tensor) -> Direction:
        """Of the sum of the results' elements, each times its weight."""
        seeds = ir.absent_like(self.results)
        outputs = self.entry.outputs
        for i, seed in zip(outputs, unflatten(weights, [self.results[i] for i in outputs])):
            seeds[i] = seed
        wanted = [i in self.inputs for i in range(len(self.arguments))]
        pairs = zip(formula.targets, self._evaluate(formula, seeds, wanted))
        return {i: _zip_tensors(_fit_gradient, x, self.arguments[i]) for i, x in pairs if wanted[i]}

    def tangents(self, formula: Formula, direction: Direction) -> Tensor:
        """Like `values`, with zeros for the results that have other formulas."""
        seeds = [direction.get(i, ir.absent_like(x)) for i, x in enumerate(self.arguments)]
        seeds = ir.map_tensors(Tensor.clone, seeds)
        if formula.kind == "auto_linear":
            inputs = {i for gradient in self.entry.gradients for i in gradient.targets}
            values = self.run(
                [seeds[i] if i in inputs else x for i, x in enumerate(self.arguments)]
            )
        elif formula.kind == "auto_element_wise":
            gradient = self.entry.gradients[0]
            along = [seeds[gradient.targets[0]].conj()]
            (value,) = self._evaluate(gradient, along, [True] * len(seeds))
            values = [ir.conjugate(value)]
        else:
            values = self._evaluate(formula, seeds, [])
        given = dict(zip(formula.targets, values))
        return self.outputs(
            [_zip_tensors(_fit_tangent, given.get(i), x) for i, x in enumerate(self.results)]
        )

    def elements_of(self, formula: Formula) -> Tensor:
        """Which of `values` a tangent's formula is for."""
        parts = [(len(flat(self.results[i])), i in formula.targets) for i in self.entry.outputs]
        return torch.cat([torch.full((count,), is_own) for count, is_own in parts])


def random_weights(count: int) -> Tensor:
    """Of either sign, and neither small nor large."""
    drawn = torch.rand(count, dtype=torch.float64) * 2 - 1
    return drawn / 2 + drawn.sign() / 2
