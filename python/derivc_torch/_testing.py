"""What the package's generated tests check of each op."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any

import torch
from torch import Tensor
from torch.autograd import gradcheck, gradgradcheck

from . import _ir as ir
from ._op import Op

DOMAINS = [(0.1, 0.9), (-0.9, -0.1), (1.1, 1.9)]


@dataclass(frozen=True)
class Case:
    op: Op
    place: str
    samples: list[Callable[[float, float], tuple[Any, ...]]]
    inputs: tuple[int, ...]  # the differentiable arguments
    structures: tuple[str, ...] = ()
    is_surrogate: bool = False
    tries_complex: bool = False

    @contextmanager
    def blaming(self, what: str) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            raise AssertionError(f"{self.place}: '{self.op.name}' fails {what}: {error}") from error

    def function_at(self, arguments: list[Any]) -> tuple[Callable[..., Any], tuple[Tensor, ...]]:
        """The op as a function of its differentiable tensors, and those."""
        chosen = ir.tensors_in([arguments[i] for i in self.inputs])
        chosen = [x for x in chosen if ir.is_inexact(x)]

        def function(*tensors: Tensor) -> tuple[Tensor, ...]:
            new = {id(old): x for old, x in zip(chosen, tensors)}
            given = ir.map_tensors(lambda x: new.get(id(x), x), arguments)
            for i, structure in enumerate(self.structures):
                given[i] = ir.with_structure(given[i], structure)
            with torch.random.fork_rng(devices=[]):
                results = self.op.dispatch(given)
            outputs = self.op.derivative.outputs if self.op.derivative else range(len(results))
            return tuple(filter(ir.is_inexact, ir.tensors_in([results[i] for i in outputs])))

        return function, tuple(x.detach().requires_grad_() for x in chosen)

    def points(self) -> list[list[Any]]:
        """The samples, in each domain where the op is finite."""
        torch.manual_seed(0)
        drawn = [list(sample(*domain)) for sample in self.samples for domain in DOMAINS]
        if self.tries_complex:
            drawn += [ir.map_tensors(_with_imaginary_part, arguments) for arguments in drawn]
        points, problem = [], "it has no sample at which it is finite; give one under `test:`"
        for arguments in drawn:
            function, inputs = self.function_at(arguments)
            try:
                points += [arguments] if all(x.isfinite().all() for x in function(*inputs)) else []
            except (ValueError, RuntimeError) as error:  # the domain may be refused
                problem = str(error)
        assert points, f"{self.place}: '{self.op.name}' cannot be tested: {problem}"
        return points

    def check_first_order(self) -> None:
        for function, inputs in map(self.function_at, self.points()):
            with self.blaming("a comparison of its two modes"):
                _compare_modes(function, inputs)
            if not self.is_surrogate:
                with self.blaming("gradcheck"):
                    gradcheck(function, inputs, check_forward_ad=True)

    def check_second_order(self) -> None:
        for function, inputs in map(self.function_at, self.points()):
            with self.blaming("a check of its second derivatives"):
                if self.is_surrogate:
                    _compare_modes(partial(_pulled_back, function), inputs)
                else:
                    gradgradcheck(function, inputs, check_fwd_over_rev=True)

    def check_registration(self) -> None:
        op, arguments = self.op, self.points()[0]
        for i in self.inputs:
            arguments[i] = ir.map_tensors(
                lambda x: x.requires_grad_(ir.is_inexact(x)), arguments[i]
            )
        keywords = dict(zip(op.names[op.positional :], arguments[op.positional :]))
        with self.blaming("opcheck"):
            torch.library.opcheck(op.overload, tuple(arguments[: op.positional]), keywords)

    def check_compiled_code(self) -> None:
        """Where `pip install` has built none, both sides are the same code."""
        for arguments in self.points():
            with self.blaming("a comparison of its C with PyTorch's ops"), torch.no_grad():
                with torch.random.fork_rng(devices=[]):
                    ours = self.op.dispatch(arguments)
                torch.testing.assert_close(ours, self.op.run_in_pytorch(arguments))


def _with_imaginary_part(tensor: Tensor) -> Tensor:
    return tensor + 0.3j * torch.rand_like(tensor) if tensor.is_floating_point() else tensor


def _weights(tensors: tuple[Tensor, ...]) -> tuple[Tensor, ...]:
    return tuple((3 * x.detach() + 1).cos() for x in tensors)


def _pulled_back(function: Callable[..., Any], *inputs: Tensor) -> Any:
    results, pull_back = torch.func.vjp(function, *inputs)[:2]
    return pull_back(_weights(results))


def _compare_modes(function: Callable[..., Any], inputs: tuple[Tensor, ...]) -> None:
    """Along one direction of the inputs, and one of the results."""
    results, tangents = torch.func.jvp(function, inputs, _weights(inputs))[:2]
    forward = zip(tangents, _weights(results))
    reverse = zip(_pulled_back(function, *inputs), _weights(inputs))
    sums = (sum((x.conj() * y).real.sum() for x, y in pairs) for pairs in (forward, reverse))
    torch.testing.assert_close(*sums, check_dtype=False)
