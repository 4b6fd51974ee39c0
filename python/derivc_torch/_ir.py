"""What compiled formulas call besides ATen: the primitives that Python has no operator for."""

# Parts of PyTorch have no annotations.
# mypy: allow-untyped-calls

from __future__ import annotations

import math as _math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Any

import torch
from torch import Tensor

Scalar = Any  # a bool, int, float or complex, or a symbolic one while PyTorch traces
UNSET: Any = None  # stands where no path reads it


def retyped(value: Any) -> Any:
    return value


def repeated(items: Sequence[int], length: int) -> list[int]:
    return list(items) * (length if len(items) == 1 else 1)


def unsupported(reason: str) -> Any:
    raise NotImplementedError(reason)


def message(pattern: str, *values: object) -> str:
    first, *rest = pattern.split("{}")
    shown = (f"{v.dtype}{list(v.shape)}" if isinstance(v, Tensor) else str(v) for v in values)
    return first + "".join(value + text for value, text in zip(shown, rest))


def tensors_in(values: Any) -> list[Tensor]:
    found = []
    for value in values if isinstance(values, (list, tuple)) else (values,):
        if isinstance(value, Tensor):
            found.append(value)
        elif isinstance(value, (list, tuple)):
            found += tensors_in(value)
    return found


def map_tensors(function: Callable[[Tensor], Any], value: Any) -> Any:
    if isinstance(value, (list, tuple)):
        return [map_tensors(function, item) for item in value]
    return function(value) if isinstance(value, Tensor) else value


def same_shape(first: Sequence[int], second: Sequence[int]) -> bool:
    """Comparing the sizes of different ranks would make a dynamic shape depend on them."""
    return len(first) == len(second) and first == second


def device_of(*values: Any) -> torch.device | None:
    """Where the tensors are. One on the CPU may be a number beside others."""
    devices = [tensor.device for tensor in tensors_in(values)]
    return max(devices, key=lambda device: device.type != "cpu", default=None)


# Numbers. They follow IEEE 754 where Python would raise, and may be tensors of elements.


def wrap_number(number: Scalar) -> Tensor:
    if isinstance(number, (bool, int, torch.SymInt)):
        dtype = torch.bool if isinstance(number, bool) else torch.int64
    else:
        dtype = torch.complex128 if isinstance(number, complex) else torch.float64
    return torch.scalar_tensor(number, dtype=dtype)


def with_numbers(op: Callable[..., Any], places: tuple[int, ...]) -> Callable[..., Any]:
    """The op, taking numbers for the tensors at those places. They promote as Scalars do."""

    def call(*arguments: Any, **keywords: Any) -> Any:
        numbers = [arguments[i] for i in places]
        dtype = _promote(tensors_in(arguments), numbers)
        if dtype == torch.bool and not all(isinstance(x, bool) for x in numbers):
            dtype = torch.int64
        given = list(arguments)
        for i, x in zip(places, numbers):
            own = torch.bool if isinstance(x, bool) else dtype
            given[i] = torch.scalar_tensor(x, dtype=own, device=device_of(*arguments))
        return op(*given, **keywords)

    return call


def _on_tensors(function: Callable[..., Tensor], *operands: Any) -> Any:
    tensors = tensors_in(operands)
    if not tensors:
        return function(*(wrap_number(x * 1.0) for x in operands)).item()
    return function(*(x if isinstance(x, Tensor) else tensors[0].new_full((), x) for x in operands))


def from_parts(real: Any, imaginary: Any, dtype: torch.dtype) -> Any:
    if not dtype.is_complex:
        return real
    return _on_tensors(lambda x, y: torch.complex(x.real, y.real), real, imaginary)


def math(name: str, *operands: Any) -> Any:
    """A function of <math.h>."""
    tensors = tensors_in(operands)
    if not tensors and name == "abs":
        return abs(operands[0])
    if not tensors and name not in ("ceil", "floor", "trunc"):  # these would give an int
        try:
            return getattr(_math, name)(*operands)
        except (AttributeError, OverflowError, TypeError, ValueError):
            pass
    if name == "imag" and not is_complex(operands[0]):
        return torch.zeros_like(tensors[0]) if tensors else 0.0
    function = getattr(torch, name)
    if tensors and not is_inexact(tensors[0]) and name not in ("abs", "pow", "fmod"):
        result = _on_tensors(function, *map_tensors(Tensor.double, operands))
        return result if result.dtype == torch.bool else result.long()
    return _on_tensors(function, *operands)


def divide(x: Any, y: Any) -> Any:
    return x / y if isinstance(y, Tensor) or y != 0 else _on_tensors(torch.div, x, y)


def floor_divide(x: Any, y: Any) -> Any:
    return _on_tensors(torch.floor_divide, x, y) if tensors_in([x, y]) or y == 0 else x // y


def modulo(x: Any, y: Any) -> Any:
    return _on_tensors(torch.remainder, x, y) if tensors_in([x, y]) or y == 0 else x % y


def truncated_quotient(x: Any, y: Any) -> Any:
    if tensors_in([x, y]):
        return _on_tensors(lambda a, b: torch.div(a, b, rounding_mode="trunc"), x, y)
    return x // y if (x < 0) == (y < 0) else -(-x // y)


def truncated_remainder(x: Any, y: Any) -> Any:
    return x - truncated_quotient(x, y) * y


def power(x: Any, y: Any) -> Any:
    whole = (int, torch.SymInt)
    return x**y if isinstance(x, whole) and isinstance(y, whole) else math("pow", x, y)


def _is_nan(x: Any) -> bool:
    return isinstance(x, float) and _math.isnan(x)


def minimum(x: Any, y: Any) -> Any:
    return (
        _on_tensors(torch.minimum, x, y) if tensors_in([x, y]) else x if _is_nan(x) or x < y else y
    )


def maximum(x: Any, y: Any) -> Any:
    return (
        _on_tensors(torch.maximum, x, y) if tensors_in([x, y]) else x if _is_nan(x) or x > y else y
    )


def conjugate(x: Any) -> Any:
    return x.conj() if isinstance(x, Tensor) else x.conjugate() if isinstance(x, complex) else x


def as_bool(x: Any) -> Any:
    return None if x is None else x != 0


def as_int(x: Any) -> Any:
    if isinstance(x, Tensor):
        return x.long()
    return None if x is None else torch.sym_int(x.real if isinstance(x, complex) else x)


def as_float(x: Any) -> Any:
    return None if x is None else torch.sym_float(x.real if isinstance(x, complex) else x)


def is_floating(x: Any) -> bool:
    dtype = x.dtype if isinstance(x, Tensor) else x
    if isinstance(dtype, torch.dtype):
        return bool(dtype.is_floating_point)
    return isinstance(x, (float, torch.SymFloat))


def is_complex(x: Any) -> bool:
    dtype = x.dtype if isinstance(x, Tensor) else x
    return bool(dtype.is_complex) if isinstance(dtype, torch.dtype) else isinstance(x, complex)


def is_inexact(x: Any) -> bool:
    return is_floating(x) or is_complex(x)


# Lists, which never change in place


def with_item(items: Sequence[Any], index: int, item: Any) -> list[Any]:
    changed = list(items)
    changed[index] = item
    return changed


def with_insertion(items: Sequence[Any], index: int, item: Any) -> list[Any]:
    return [*items[:index], item, *items[index:]]


def without_item(items: Sequence[Any], index: int) -> list[Any]:
    changed = list(items)
    del changed[index]
    return changed


def range_length(start: int, stop: int, step: int) -> int:
    return max(0, -((start - stop) // step))


def product(sizes: Sequence[int]) -> int:
    return _math.prod(sizes)


def wrap_dim(dim: int, rank: int) -> int:
    rank = max(rank, 1)
    if not -rank <= dim < rank:
        raise IndexError(f"dimension {dim} is not between {-rank} and {rank - 1}")
    return dim % rank


def sample(shape: Sequence[int], low: float, high: float) -> Tensor:
    return torch.rand(list(shape), dtype=torch.float64) * (high - low) + low


def with_structure(matrix: Any, structure: str) -> Any:
    if structure == "symmetric":
        return (matrix + matrix.mH) / 2
    return (
        matrix.tril() if structure == "lower" else matrix.triu() if structure == "upper" else matrix
    )


# Gradients. One that did not arrive is absent: it reads as zeros, but is not `defined`.


def absent(shape: Sequence[int], dtype: torch.dtype, device: torch.device | None) -> Tensor:
    zeros = torch.zeros((), dtype=dtype, device=device).expand(shape)
    vars(zeros)["is_absent"] = True
    return zeros


def absent_like(model: Any) -> Any:
    if isinstance(model, (list, tuple)):
        return [absent_like(item) for item in model]
    if not isinstance(model, Tensor):
        return None
    return absent(model.shape, model.dtype, model.device)


def defined(tensor: Tensor | None) -> bool:
    return tensor is not None and "is_absent" not in vars(tensor)


def item_of_gradients(gradients: Sequence[Any] | None, index: int) -> Any:
    return gradients[index] if gradients and index < len(gradients) else None


def cast(tensor: Tensor, dtype: torch.dtype) -> Tensor:
    if tensor.dtype == dtype:
        return tensor
    return (tensor.real if tensor.is_complex() and not dtype.is_complex else tensor).to(dtype)


def fit_gradient(gradient: Any, wanted: bool, reached: bool, typed: int, *models: Tensor) -> Any:
    """Undoes broadcasting and promotion. It is complex only if one of the first `typed` is."""
    dtypes = [m.dtype if i < typed else m.dtype.to_real() for i, m in enumerate(models)]
    dtype = reduce(torch.promote_types, list(filter(is_inexact, dtypes)) or [torch.float32])
    shape = torch.broadcast_shapes(*(m.shape for m in models)) if models[1:] else models[0].shape
    if not (wanted and reached and defined(gradient)):
        return absent(shape, dtype, device_of(*models))
    if not same_shape(gradient.shape, shape):
        gradient = gradient.sum_to_size(shape)
    return cast(gradient, dtype)


def spread(tangent: Any, model: Any) -> Any:
    """The transpose of `fit_gradient`."""
    if model is None or not defined(tangent):
        return absent_like(model)
    tangent = cast(tangent, model.dtype)
    return tangent if same_shape(tangent.shape, model.shape) else tangent.expand(model.shape)


def accumulate(first: Any, second: Any) -> Any:
    if not defined(first):
        return second
    return first + second if defined(second) else first


# Expressions over elements, which run on whole tensors


def as_element(x: Any, dtype: torch.dtype) -> Any:
    if isinstance(x, Tensor):
        return x.to(dtype)
    if not is_inexact(dtype):
        return as_int(x)
    return x if dtype.is_complex and isinstance(x, complex) else as_float(x)


def divide_elements(x: Any, y: Any, dtype: torch.dtype) -> Any:
    return divide(x, y) if is_inexact(dtype) else truncated_quotient(x, y)


def dtype_constant(name: str, dtype: torch.dtype) -> Any:
    if name in ("is_integral", "is_complex"):
        return dtype.is_complex if name == "is_complex" else not is_inexact(dtype)
    if not is_inexact(dtype):
        return torch.iinfo(dtype).max if name == "largest" else 1
    return getattr(torch.finfo(dtype), {"epsilon": "eps", "largest": "max"}.get(name, name))


def negation(condition: Any) -> Any:
    return ~condition if isinstance(condition, Tensor) else not condition


def holds_anywhere(condition: Any) -> bool:
    return bool(condition.any() if isinstance(condition, Tensor) else condition)


def choose(condition: Any, if_true: Any, if_false: Any, dtype: torch.dtype | None) -> Any:
    if if_true is UNSET or if_false is UNSET:
        return if_false if if_true is UNSET else if_true
    if not isinstance(condition, Tensor):
        return if_true if condition else if_false
    if dtype is not None and not isinstance(if_true, Tensor):
        if_true = condition.new_full((), if_true, dtype=dtype)
    return torch.where(condition, if_true, if_false)


def _category(dtype: torch.dtype) -> int:
    return 3 if dtype.is_complex else 2 if dtype.is_floating_point else int(dtype != torch.bool)


def _promote(tensors: list[Tensor], numbers: list[Any]) -> torch.dtype:
    """A number, or a tensor with no dimensions, matters only if it is of a higher kind."""
    dtypes = [[t.dtype for t in tensors if t.dim() > 0], [t.dtype for t in tensors if t.dim() == 0]]
    usual = torch.get_default_dtype()
    dtypes.append([usual.to_complex() for x in numbers if is_complex(x)])
    dtypes[2] += [usual for x in numbers if is_floating(x)]
    result, *weaker = (reduce(torch.promote_types, group) for group in dtypes if group)
    for dtype in weaker:
        if _category(dtype) > _category(result):
            keeps_width = dtype.is_complex and result.is_floating_point
            result = torch.promote_types(result, torch.complex64) if keeps_width else dtype
    return result


@dataclass(frozen=True)
class Elementwise:
    """An `elementwise:` expression, with the broadcasting and promotion around it."""

    function: Callable[..., tuple[Any, ...]]
    promotion: str
    result_count: int
    conditions: tuple[int, ...] = ()  # the positions of tensors that take no part in promotion
    scalars: tuple[int, ...] = ()  # and those of numbers that do
    of_complex: str = ""  # what it gives for complex numbers, if it takes them

    def common_dtype(self, arguments: Sequence[Any]) -> torch.dtype:
        tensors = tensors_in([x for i, x in enumerate(arguments) if i not in self.conditions])
        if self.promotion == "first":
            dtype = tensors[0].dtype
        else:
            dtype = _promote(tensors, [arguments[i] for i in self.scalars])
        if dtype.is_complex and not self.of_complex:
            raise TypeError("this op takes no complex numbers, as it has no `complex:` key")
        return (
            dtype if self.promotion != "float" or is_inexact(dtype) else torch.get_default_dtype()
        )

    def empty_results(self, *arguments: Any) -> tuple[Tensor, ...]:
        tensors = tensors_in(arguments)
        shape = tensors[0].shape
        if not all(same_shape(tensor.shape, shape) for tensor in tensors):
            shape = torch.broadcast_shapes(*(tensor.shape for tensor in tensors))
        if self.promotion == "first" and not same_shape(shape, tensors[0].shape):
            raise ValueError(f"the tensors do not broadcast to {list(tensors[0].shape)}")
        dtype = self.common_dtype(arguments)
        if self.promotion == "bool" or self.of_complex == "real":
            dtype = torch.bool if self.promotion == "bool" else dtype.to_real()
        device = device_of(*tensors)
        return tuple(
            torch.empty(shape, dtype=dtype, device=device) for _ in range(self.result_count)
        )

    def __call__(self, *arguments: Any) -> tuple[Tensor, ...]:
        results = self.empty_results(*arguments)
        dtype = self.common_dtype(arguments)
        dtype = torch.promote_types(dtype, torch.float32) if is_inexact(dtype) else torch.int64
        elements = list(arguments)
        for i, x in enumerate(arguments):
            if isinstance(x, Tensor) and i not in self.conditions:
                elements[i] = cast(x, dtype)
            elif is_floating(x) and i not in self.scalars and not isinstance(x, torch.dtype):
                elements[i] = as_element(x, dtype)
        values = self.function(dtype, *elements)
        return tuple(
            cast(x, like.dtype).expand(like.shape).contiguous()
            if isinstance(x, Tensor)
            else like.fill_(x)
            for x, like in zip(values, results)
        )
