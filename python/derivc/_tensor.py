"""Tensors, and their exchange with NumPy."""

from __future__ import annotations

import functools
import math
import numbers
from collections.abc import Callable, Iterator
from ctypes import c_int64
from typing import Any, NoReturn

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from . import _dlpack, _indexing, _ops, _values
from ._native import CREATE_GRAPH, RETAIN_GRAPH, List, library
from ._scope import Error, call_scope, raise_error


def backward_flags(retain_graph: bool, create_graph: bool) -> int:
    return (RETAIN_GRAPH if retain_graph else 0) | (CREATE_GRAPH if create_graph else 0)


def _operator(name: str) -> Callable[[Tensor, object], Any]:
    def apply(self: Tensor, other: object) -> Any:
        if not isinstance(other, (Tensor, numbers.Number, np.bool_)):
            return NotImplemented
        return getattr(_ops.ops, name)(self, other)

    return apply


def _augmented(name: str) -> Callable[[Tensor, object], Any]:
    """For an op with no form in place. It gets copies, as it may save what is then overwritten."""
    kinds = {"b": 0, "u": 1, "i": 1, "f": 2, "c": 3}

    def apply(self: Tensor, other: object) -> Any:
        result = _operator(name)(
            self.clone(), other.clone() if isinstance(other, Tensor) else other
        )
        if result is NotImplemented:
            return result
        if result.shape != self.shape or kinds[result.dtype.kind] > kinds[self.dtype.kind]:
            raise Error(
                f"{name}: the result is {result.dtype}{list(result.shape)}, "
                f"which does not fit in place of {self.dtype}{list(self.shape)}"
            )
        return self.copy_(result)

    return apply


def _unary_operator(name: str) -> Callable[[Tensor], Tensor]:
    return lambda self: getattr(_ops.ops, name)(self)


def _text(dense: Tensor) -> str:
    return np.array2string(dense.numpy(), separator=", ", prefix="tensor(")


class Tensor:
    """A reference to a tensor of the library. Make one with `derivc.tensor` or an op."""

    __slots__ = ("_handle",)
    __array_ufunc__ = None  # makes NumPy's scalars defer to the reflected operators

    _handle: int

    def __new__(cls, *args: object, **kwargs: object) -> Tensor:
        raise TypeError("make a tensor with derivc.tensor, or with an op")

    # The default keeps the function reachable while the interpreter shuts down.
    def __del__(self, release: Callable[[int], None] = library.dv_release) -> None:
        release(self._handle)

    def __reduce__(self) -> NoReturn:
        raise TypeError("a tensor cannot be copied or pickled; use clone() or numpy()")

    def __getattr__(self, name: str) -> Callable[..., Any]:
        return functools.partial(getattr(_ops.ops, name), self)

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(library.dv_shape(self._handle).read(c_int64))

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def T(self) -> Any:
        """A view with the dimensions in reverse order."""
        return self.permute(list(reversed(range(self.ndim))))

    @property
    def dtype(self) -> np.dtype[Any]:
        return _values.DTYPES[library.dv_dtype_of(self._handle)]

    @property
    def real(self) -> Any:
        return _ops.ops.real(self)

    @real.setter
    def real(self, value: Tensor | ArrayLike) -> None:
        self.real[()] = value

    @property
    def imag(self) -> Any:
        return _ops.ops.imag(self)

    @imag.setter
    def imag(self, value: Tensor | ArrayLike) -> None:
        self.imag[()] = value

    @property
    def is_sparse(self) -> bool:
        return bool(library.dv_is_sparse(self._handle))

    def numpy(self) -> NDArray[Any]:
        """A copy of the values; a dense one, also of a sparse tensor."""
        if self.is_sparse:
            dense: Tensor = self.detach().to_dense()
            return dense.numpy()
        array = np.empty(self.shape, self.dtype)
        dtype = library.dv_dtype_of(self._handle)
        with call_scope() as scope:
            library.dv_read(scope, self._handle, dtype, array.ctypes.data, array.size)
        return array

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        if copy is False:
            raise ValueError("NumPy can share a tensor's memory only through from_dlpack")
        return np.asarray(self.numpy(), dtype)

    def __dlpack__(
        self,
        *,
        stream: None = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> object:
        if stream is not None or dl_device not in (None, _dlpack.CPU):
            raise BufferError("the tensor is on the CPU, which has no streams, and stays there")
        is_versioned = max_version is not None and max_version[0] >= 1
        return _dlpack.offer(self.clone() if copy else self, is_versioned, bool(copy))

    def __dlpack_device__(self) -> tuple[int, int]:
        return _dlpack.CPU

    def item(self) -> Any:
        return self.numpy().item()

    @property
    def requires_grad(self) -> bool:
        return bool(library.dv_requires_grad(self._handle))

    def requires_grad_(self, requires_grad: bool = True) -> Tensor:
        with call_scope() as scope:
            library.dv_set_requires_grad(scope, self._handle, requires_grad)
        return self

    @property
    def grad(self) -> Tensor | None:
        """What `backward` has gathered in this leaf. Assign a tensor to replace it, or None."""
        with call_scope() as scope:
            return _values.from_handle(library.dv_grad_of(scope, self._handle))

    @grad.setter
    def grad(self, value: Tensor | None) -> None:
        if value is not None or self.grad is not None:
            with call_scope() as scope:
                library.dv_set_grad(scope, self._handle, _values.to_handle(value, optional=True))

    def backward(
        self, gradient: Tensor | None = None, retain_graph: bool = False, create_graph: bool = False
    ) -> None:
        """Adds this tensor's gradient to `grad` of each leaf that it depends on."""
        outputs, seeds = _values.to_handles([self]), _values.to_handles([gradient], optional=True)
        flags = backward_flags(retain_graph, create_graph)
        with call_scope() as scope:
            library.dv_backward_with(scope, outputs, seeds, flags)

    def __repr__(self) -> str:
        if library.dv_is_batched(self._handle):
            values = f"<batched>, size={self.shape}"
        elif self.is_sparse:
            stored = f"indices={_text(self._indices())},\n       values={_text(self._values())}"
            values = f"{stored},\n       size={self.shape}"
        else:
            values = _text(self)
        node = library.dv_node_name(self._handle).decode()
        history = f", grad_fn=<{node}>" if node else ", requires_grad=True" * self.requires_grad
        return f"tensor({values}, dtype={self.dtype}{history})"

    def __bool__(self) -> bool:
        return bool(self.item())

    def __float__(self) -> float:
        return float(self.item())

    def __complex__(self) -> complex:
        return complex(self.item())

    def __int__(self) -> int:
        return int(self.item())

    def __iter__(self) -> Iterator[Tensor]:
        return iter(self.unbind())

    def __index__(self) -> int:
        if self.dtype.kind not in "biu" or math.prod(self.shape) != 1:
            raise TypeError(f"{self.dtype}{list(self.shape)} is not one integer")
        return int(self)

    def __len__(self) -> int:
        if not self.shape:
            raise TypeError("a tensor with no dimensions has no length")
        return self.shape[0]

    def __getitem__(self, key: Any) -> Tensor:
        picked: Tensor = _indexing.read(self, key)
        return picked

    def __setitem__(self, key: Any, value: Tensor | ArrayLike) -> None:
        _indexing.write(self, key, value)

    def __rtruediv__(self, other: complex) -> Any:
        return self.reciprocal() * other

    def __rpow__(self, other: complex) -> Any:
        return _ops.ops.pow(other, self)

    __add__ = __radd__ = _operator("add")
    __sub__ = _operator("sub")
    __rsub__ = _operator("rsub")
    __mul__ = __rmul__ = _operator("mul")
    __truediv__ = _operator("div")
    __floordiv__ = _operator("floor_divide")
    __mod__ = _operator("remainder")
    __pow__ = _operator("pow")
    __matmul__ = _operator("matmul")
    __iadd__ = _operator("add_")
    __isub__ = _operator("sub_")
    __imul__ = _operator("mul_")
    __itruediv__ = _operator("div_")
    __imod__ = _operator("remainder_")
    __ifloordiv__ = _augmented("floor_divide")
    __ipow__ = _augmented("pow")
    __imatmul__ = _augmented("matmul")
    __iand__ = _augmented("bitwise_and")
    __ior__ = _augmented("bitwise_or")
    __ixor__ = _augmented("bitwise_xor")
    __and__ = __rand__ = _operator("bitwise_and")
    __or__ = __ror__ = _operator("bitwise_or")
    __xor__ = __rxor__ = _operator("bitwise_xor")
    __eq__ = _operator("eq")
    __ne__ = _operator("ne")
    __lt__ = _operator("lt")
    __le__ = _operator("le")
    __gt__ = _operator("gt")
    __ge__ = _operator("ge")
    __neg__ = _unary_operator("neg")
    __abs__ = _unary_operator("abs")
    __invert__ = _unary_operator("bitwise_not")
    __hash__ = object.__hash__


def adopt(handle: int) -> Tensor:
    """Takes a reference of its own."""
    made = object.__new__(Tensor)
    made._handle = library.dv_retain(handle)
    return made


def tensor(
    values: ArrayLike, requires_grad: bool = False, *, dtype: DTypeLike | None = None
) -> Tensor:
    """A new leaf that holds a copy of the values. NumPy chooses the dtype if none is given."""
    array = np.asarray(values, dtype, order="C")
    code, shape = _values.to_dtype(array.dtype), List.of(c_int64, array.shape)
    with call_scope() as scope:
        handle = library.dv_from_data(scope, code, array.ctypes.data, shape)
        raise_error(scope)
        made = adopt(handle)
    return made.requires_grad_() if requires_grad else made
