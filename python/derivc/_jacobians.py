"""Jacobians and Hessians of Python functions."""

from __future__ import annotations

import ctypes
import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from ._callbacks import RELEASE, Call, put_tensors, register, take_tensors, tensors_in
from ._native import List, library
from ._scope import call_scope, raise_error
from ._values import to_handles

Function = Callable[..., Any]


def _arranged(blocks: Iterator[Any], inputs: Any, order: int) -> Iterator[Any]:
    """For each output, its blocks in the structure of the inputs, nested `order` times."""
    if order == 0:
        return blocks
    inner = _arranged(blocks, inputs, order - 1)
    return (put_tensors(inner, inputs) for _ in itertools.count())


def _transformed(
    transform: Function,
    order: int,
    function: Function,
    argnums: int | Sequence[int],
    with_value: bool,
) -> Function:
    def derivative(*args: Any, **kwargs: Any) -> Any:
        numbers = [argnums] if isinstance(argnums, int) else argnums
        positions = [n % len(args) for n in numbers if -len(args) <= n < len(args)]
        if not numbers or len(set(positions)) != len(numbers):
            raise ValueError(f"argnums={argnums} does not suit {len(args)} arguments")
        for position in positions:
            if not take_tensors(args[position])[0]:
                raise TypeError(f"argument {position} has no tensor to differentiate")

        def of_chosen(*chosen: Any) -> Any:
            given = dict(zip(positions, chosen))
            return function(*(given.get(i, each) for i, each in enumerate(args)), **kwargs)

        inputs, rest = take_tensors(tuple(args[position] for position in positions))
        call, values = Call(of_chosen, (rest, {})), List()
        wanted = ctypes.byref(values) if with_value else None
        with call_scope() as scope:
            handles, indirect = to_handles(inputs), register(call)
            try:
                blocks = transform(
                    scope, library.dv_call_indirect, ctypes.byref(indirect), handles, wanted
                )
            finally:
                RELEASE(ctypes.byref(indirect))
            raise_error(scope)
            structure = rest[0] if isinstance(argnums, int) else rest
            found = put_tensors(_arranged(tensors_in(blocks), structure, order), call.results)
            return (put_tensors(tensors_in(values), call.results), found) if with_value else found

    return derivative


def jacrev(
    function: Function, argnums: int | Sequence[int] = 0, *, with_value: bool = False
) -> Function:
    """The Jacobian of `function` in the arguments `argnums`, by reverse mode: for few outputs.

    It has the structure of the outputs, with each replaced by its blocks in the structure of those
    arguments. With `with_value`, the new function gives the pair of the outputs and the Jacobian.
    """
    return _transformed(library.dv_jacrev_with, 1, function, argnums, with_value)


def jacfwd(
    function: Function, argnums: int | Sequence[int] = 0, *, with_value: bool = False
) -> Function:
    """As `jacrev`, by forward mode: for few inputs."""
    return _transformed(library.dv_jacfwd_with, 1, function, argnums, with_value)


def hessian(
    function: Function, argnums: int | Sequence[int] = 0, *, with_value: bool = False
) -> Function:
    """`jacfwd` of `jacrev`. With `with_value`, the outputs of `function` come first."""
    return _transformed(library.dv_hessian_with, 2, function, argnums, with_value)
