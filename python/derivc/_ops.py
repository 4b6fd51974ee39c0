"""Calling the ops of the library's registry by name."""

from __future__ import annotations

import functools
import itertools
import numbers
from collections.abc import Callable, Iterable
from typing import Any

from . import _values
from ._native import Flag, Kind, Value, library
from ._scope import call_scope, raise_error


class Op:
    """One schema, such as `add.Tensor`."""

    def __init__(self, handle: int) -> None:
        schema = library.dv_op_schema(handle).contents
        self._handle = handle
        self.name: str = schema.name.decode()
        self._returns = schema.returns[: schema.return_count]
        self._parameters = {p.name.decode(): p for p in schema.parameters[: schema.parameter_count]}
        self._positional = [
            name for name, p in self._parameters.items() if not p.flags & Flag.KEYWORD_ONLY
        ]

    def __repr__(self) -> str:
        return f"<op {self.name}({', '.join(self._parameters)})>"

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        return self.run(self.bind(args, kwargs))

    @functools.cached_property
    def takes_only_sizes(self) -> bool:
        """Whether a list of ints is all that it takes by position, apart from `self`."""
        others = [self._parameters[name] for name in self._positional if name != "self"]
        return len(others) == 1 and others[0].kind == Kind.INT and bool(others[0].flags & Flag.LIST)

    def _gather_sizes(self, args: tuple[Any, ...]) -> tuple[Any, ...]:
        """Reads `x.view(2, 3)` as `x.view([2, 3])`."""
        start = int(self._positional[:1] == ["self"])
        if len(args) > start and self.takes_only_sizes and isinstance(args[start], numbers.Number):
            return (*args[:start], args[start:])
        return args

    def bind(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> list[Value]:
        """One value per parameter. Raises TypeError if the arguments do not suit."""
        args = self._gather_sizes(args)
        if len(args) > len(self._positional):
            raise TypeError(
                f"{self.name}: takes {len(self._positional)} positional arguments, got {len(args)}"
            )
        given = dict(zip(self._positional, args))
        for name in kwargs:
            if name in given or name not in self._parameters:
                problem = "given twice" if name in given else "not a parameter"
                raise TypeError(f"{self.name}: '{name}' is {problem}")
        given.update(kwargs)

        values = []
        for name, parameter in self._parameters.items():
            if name in given:
                try:
                    values.append(_values.to_value(given[name], parameter))
                except TypeError as error:
                    raise TypeError(f"{self.name}: '{name}': {error}") from None
            elif parameter.flags & Flag.HAS_DEFAULT:
                values.append(parameter.default_value)
            else:
                raise TypeError(f"{self.name}: '{name}' is missing")
        return values

    def run(self, values: list[Value]) -> Any:
        """Several returns come back as a tuple, and a `Tensor[]` as a list."""
        results = (Value * len(self._returns))()
        with call_scope() as scope:
            library.dv_call(scope, self._handle, (Value * len(values))(*values), results)
            raise_error(scope)
            found = tuple(map(_values.from_value, results, self._returns))
        return found[0] if len(found) == 1 else found or None


class Overloads:
    """The ops that share a name. Calling it runs the first one that the arguments suit."""

    def __init__(self, name: str, overloads: dict[str, Op]) -> None:
        self._name = name
        # Or else the 2 of `hsplit(x, 2)` would be read as a list of indices.
        self._overloads = dict(sorted(overloads.items(), key=lambda item: item[1].takes_only_sizes))

    def __repr__(self) -> str:
        return f"<op {self._name}: {', '.join(self._overloads)}>"

    def __getattr__(self, overload: str) -> Op:
        if overload.startswith("_"):  # `copy` asks before there are any attributes
            raise AttributeError(overload)
        if overload not in self._overloads:
            raise AttributeError(f"'{self._name}' has no overload '{overload}'")
        return self._overloads[overload]

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        problems = []
        for op in self._overloads.values():
            try:
                values = op.bind(args, kwargs)
            except TypeError as error:
                problems.append(str(error))
            else:
                return op.run(values)
        raise TypeError("\n".join(problems))


class Namespace:
    """`ops.add(x, y)`, or with the overload named, `ops.add.Tensor(x, y)`, `ops.sin.default(x)`."""

    def __init__(self, label: str, list_ops: Callable[[], Iterable[Op]]) -> None:
        self.__label, self.__list_ops = label, list_ops

    @functools.cached_property
    def _by_name(self) -> dict[str, Overloads]:
        found: dict[str, dict[str, Op]] = {}
        for op in self.__list_ops():
            name, _, overload = op.name.partition(".")
            found.setdefault(name, {})[overload or "default"] = op
        return {name: Overloads(name, overloads) for name, overloads in found.items()}

    def __repr__(self) -> str:
        return f"<the ops of {self.__label}>"

    def __dir__(self) -> list[str]:
        return list(self._by_name)

    def __getattr__(self, name: str) -> Overloads:
        if not vars(self):  # `copy` asks before there are any attributes
            raise AttributeError(name)
        if name not in self._by_name:
            raise AttributeError(f"{self.__label} has no op '{name}'")
        return self._by_name[name]


def _registered() -> Iterable[Op]:
    return map(Op, itertools.takewhile(bool, map(library.dv_op_at, itertools.count())))


ops = Namespace("derivc", _registered)
