"""Registers an op with PyTorch's dispatcher: its kernel, its node, and its rules for transforms."""

# Parts of PyTorch have no annotations.
# mypy: allow-untyped-calls

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial, reduce
from typing import Any

import torch
from torch import Tensor

from . import _groups
from . import _ir as ir
from . import _private as private
from ._native import Fusion, Kernel
from ._node import Derivative, Recorder

_NAMESPACE = __name__.split(".")[-2]
_library = torch.library.Library(_NAMESPACE, "DEF")


def _is_among(dtype: torch.dtype, names: str) -> bool:
    """Where both of the wide floating dtypes are allowed, so are the narrow ones."""
    allowed = names.split()
    if dtype in (torch.float16, torch.bfloat16):
        return "float32" in allowed and "float64" in allowed
    return str(dtype).removeprefix("torch.") in allowed


class Op:
    """`forward` takes the arguments in order, and gives a tuple. With no `derivative`, the op is
    differentiated through the ops that it calls."""

    def __init__(
        self,
        schema: str,
        forward: Callable[..., tuple[Any, ...]],
        *,
        defaults: tuple[Any, ...] = (),  # of the last arguments
        dtypes: dict[int, str] | None = None,  # those that an argument may have
        derivative: Derivative | None = None,
        fused: Callable[..., tuple[Any, ...]] | None = None,  # `forward`, for plain tensors
        fusion: Fusion | None = None,
        kernel: Kernel | None = None,
        is_random: bool = False,
        is_traceable: bool = True,  # its path does not depend on its elements
    ) -> None:
        tags = [torch.Tag.pt2_compliant_tag, *[torch.Tag.nondeterministic_seeded] * is_random]
        _library.define(schema, tags=tags)
        self.name = schema.partition("(")[0]
        packet, _, overload = self.name.partition(".")
        self.overload = getattr(
            getattr(getattr(torch.ops, _NAMESPACE), packet), overload or "default"
        )
        parameters = private.schema_of(self.overload).arguments
        self.names = [parameter.name for parameter in parameters]
        self.positional = sum(not parameter.kwarg_only for parameter in parameters)
        self.lengths = {i: p.N for i, p in enumerate(parameters) if p.N}
        self.result_count = len(private.schema_of(self.overload).returns)
        self.defaults = [None] * (len(parameters) - len(defaults)) + list(defaults)
        self.forward, self.dtypes, self.kernel = forward, dtypes or {}, kernel
        self.compiled = fusion.run_forward if fusion else kernel.run if kernel else None
        self.elementwise = forward if isinstance(forward, ir.Elementwise) else None
        self.is_random, self.is_traceable = is_random, is_traceable and not kernel
        self.derivative, self.fused = derivative, fused
        if derivative:
            self.recorder = Recorder(self.name, derivative, self)
            self.register_node()
        else:
            for key in ("CompositeImplicitAutograd", "FuncTorchBatchedDecomposition"):
                _library.impl(self.name, self.entry(self.run_checked), key)

    def register_node(self) -> None:
        _library.impl(self.name, self.entry(self.run_kernel), "CompositeExplicitAutograd")
        _library.impl(self.name, self.run_autograd, "Autograd", with_keyset=True)
        torch.library.register_fake(self.overload, self.entry(self.run_fake), lib=_library)
        torch.library.register_vmap(self.overload, self.run_batched, lib=_library)
        for device in () if self.elementwise else ("cpu", "cuda", "xpu", "mps"):
            key = f"Autocast{device.upper()}"
            _library.impl(self.name, self.entry(partial(self.run_autocast, device)), key)

    def complete(self, args: Sequence[Any], kwargs: dict[str, Any]) -> list[Any]:
        """The dispatcher leaves out the arguments that have their defaults."""
        arguments = list(args)
        for i in range(len(args), len(self.names)):
            arguments.append(kwargs.get(self.names[i], self.defaults[i]))
        for i, length in self.lengths.items():
            if arguments[i] is not None and len(arguments[i]) == 1:
                arguments[i] = arguments[i] * length
        return arguments

    def packed(self, results: Sequence[Any]) -> Any:
        return results[0] if self.result_count == 1 else tuple(results) or None

    def unpacked(self, results: Any) -> list[Any]:
        return [results] if self.result_count == 1 else list(results or ())

    def entry(self, run: Callable[[list[Any]], Sequence[Any]]) -> Callable[..., Any]:
        return lambda *args, **kwargs: self.packed(run(self.complete(args, kwargs)))

    def dispatch(self, arguments: Sequence[Any]) -> list[Any]:
        keywords = zip(self.names[self.positional :], arguments[self.positional :])
        return self.unpacked(self.overload(*arguments[: self.positional], **dict(keywords)))

    def __call__(self, *arguments: Any) -> Any:
        """For the package's own formulas."""
        return self.packed(self.dispatch(arguments))

    def check_dtypes(self, arguments: list[Any]) -> None:
        for i, names in self.dtypes.items():
            for tensor in ir.tensors_in(arguments[i]):
                if not _is_among(tensor.dtype, names):
                    wanted = " or ".join(names.split())
                    raise TypeError(
                        f"{self.name}: '{self.names[i]}' is {tensor.dtype}, not {wanted}"
                    )

    def run_checked(self, arguments: list[Any]) -> Sequence[Any]:
        self.check_dtypes(arguments)
        if self.fused and _groups.are_plain(*ir.tensors_in(arguments)):
            return self.fused(*arguments)
        return self.forward(*arguments)

    def run_in_pytorch(self, arguments: list[Any]) -> list[Any]:
        """Each result is contiguous, and has memory of its own."""
        taken = ir.tensors_in(arguments)

        def own(tensor: Tensor) -> Tensor:
            if not tensor.is_contiguous() or any(private.is_alias_of(tensor, x) for x in taken):
                tensor = tensor.clone(memory_format=torch.contiguous_format)
            taken.append(tensor.resolve_conj().resolve_neg())
            return taken[-1]

        with private.below_views():
            return list(ir.map_tensors(own, self.run_checked(arguments)))

    def run_kernel(self, arguments: list[Any]) -> list[Any]:
        if self.dtypes:
            self.check_dtypes(arguments)
        results = self.compiled(arguments) if self.compiled else None
        return self.run_in_pytorch(arguments) if results is None else results

    def run_fake(self, arguments: list[Any]) -> Sequence[Any]:
        if not self.elementwise:
            return self.run_in_pytorch(arguments)
        self.check_dtypes(arguments)
        return self.elementwise.empty_results(*arguments)

    def run_autograd(self, keys: Any, *args: Any, **kwargs: Any) -> Any:
        """The kernel runs outside the node, so that outer transforms still see it."""
        arguments = self.complete(args, kwargs)
        is_plain = private.go_straight_to_cpu(keys)
        if is_plain:
            results = self.run_kernel(arguments)
        elif self.is_traceable and private.is_being_compiled(ir.tensors_in(arguments)):
            copy = partial(Tensor.clone, memory_format=torch.contiguous_format)
            with private.below_autograd():  # the compiler gets the body, to fuse it
                results = ir.map_tensors(copy, self.run_checked(arguments))
        else:
            with private.below_autograd():
                rest = keys & private.keys_after_autograd
                results = self.unpacked(self.overload.redispatch(rest, *args, **kwargs))
        return self.packed(self.recorder.record(arguments, results, is_plain))

    def run_autocast(self, device: str, arguments: list[Any]) -> list[Any]:
        """The formulas run outside autocast, and so need the body's tensors to agree."""
        narrow = (torch.float16, torch.bfloat16, torch.float32)
        dtypes = [x.dtype for x in ir.tensors_in(arguments) if x.dtype in narrow]
        dtypes += [torch.float32] if self.kernel or self.dtypes or not dtypes else []
        widest = reduce(torch.promote_types, dtypes)
        with torch.autocast(device, enabled=False):
            return self.dispatch(
                ir.map_tensors(lambda x: x.to(widest) if x.dtype in narrow else x, arguments)
            )

    def run_batched(self, info: Any, dims: Any, *args: Any, **kwargs: Any) -> Any:
        arguments = self.complete(args, kwargs)
        dims = [*dims, *[None] * (len(arguments) - len(dims))]
        if self.elementwise:
            results = self.dispatch(_aligned(self.elementwise, arguments, dims, info.batch_size))
        elif info.batch_size == 0 or not (self.kernel or _is_watched(arguments)):
            results = self.run_body_batched(arguments, dims, info.randomness)
        elif self.is_random and info.randomness != "different":
            raise RuntimeError(f"{self.name} is random, so vmap needs randomness='different'")
        else:
            samples = [self.dispatch(_sample(arguments, dims, i)) for i in range(info.batch_size)]
            results = _stacked(samples)
        return self.packed(results), self.packed([_batch_dims(result) for result in results])

    def run_body_batched(self, arguments: list[Any], dims: list[Any], randomness: str) -> list[Any]:
        """Only where nothing differentiates the batch, as the body is not the op's derivative."""
        tensors = ir.tensors_in(arguments)
        places = [dim for x, dim in _leaves(arguments, dims) if isinstance(x, Tensor)]
        layout: list[Any] = []

        def body(*samples: Tensor) -> list[Tensor]:
            rest = iter(samples)
            layout.extend(self.run_checked(ir.map_tensors(lambda _: next(rest), arguments)))
            return ir.tensors_in(layout)

        flat = iter(torch.vmap(body, tuple(places), randomness=randomness)(*tensors))
        return list(ir.map_tensors(lambda _: next(flat).clone(), layout))


def _is_watched(arguments: list[Any]) -> bool:
    if private.is_transformed() or private.is_in_forward_mode():
        return True
    return torch.is_grad_enabled() and any(x.requires_grad for x in ir.tensors_in(arguments))


def _leaves(value: Any, dims: Any) -> list[tuple[Any, Any]]:
    if not isinstance(value, list):
        return [(value, dims)]
    return [leaf for i, x in enumerate(value) for leaf in _leaves(x, dims[i] if dims else None)]


def _sample(value: Any, dims: Any, index: int) -> Any:
    if isinstance(value, list):
        return [_sample(x, dims[i] if dims else None, index) for i, x in enumerate(value)]
    return value if dims is None else value.select(dims, index)


def _stacked(samples: Sequence[Any]) -> Any:
    if isinstance(samples[0], list):
        return [_stacked(column) for column in zip(*samples)]
    if isinstance(samples[0], Tensor):
        return torch.stack(list(samples))
    if any(sample != samples[0] for sample in samples):
        raise RuntimeError(
            "under vmap, a result that is no tensor must be the same for each sample"
        )
    return samples[0]


def _batch_dims(result: Any) -> Any:
    if isinstance(result, list):
        return [_batch_dims(item) for item in result]
    return 0 if isinstance(result, Tensor) else None


def _aligned(op: ir.Elementwise, arguments: list[Any], dims: list[Any], size: int) -> list[Any]:
    """Arguments with the batch in front, which broadcast and promote as each sample would."""
    batched = {
        i: x.movedim(dims[i], 0) for i, x in enumerate(arguments) if isinstance(dims[i], int)
    }
    samples = list(arguments)
    for i, x in batched.items():
        samples[i] = x.new_empty(()).expand(x.shape[1:])
    rank, dtype = max(x.dim() for x in ir.tensors_in(samples)), op.common_dtype(samples)
    aligned = list(arguments)
    for i, x in batched.items():
        aligned[i] = x.reshape(size, *[1] * (rank + 1 - x.dim()), *x.shape[1:])
    for i, x in enumerate(aligned):
        if isinstance(x, Tensor) and ir.is_inexact(x) and ir.is_inexact(dtype):
            aligned[i] = x.to(dtype.to_real() if x.is_floating_point() else dtype)
    if op.promotion == "first":
        first = next(i for i, x in enumerate(aligned) if isinstance(x, Tensor))
        aligned[first] = aligned[first].expand(size, *samples[first].shape)
    return aligned
