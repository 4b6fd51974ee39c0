"""The ops of native_functions.yaml, and the arguments that their `test:` keys describe."""

from __future__ import annotations

import ast
import functools
import math
import re
import types
from dataclasses import dataclass
from pathlib import Path

import derivc
import numpy as np

DTYPES = ["float32", "float64", "complex64", "complex128", "int32", "int64", "uint8", "bool"]
WORDS = {
    "true": True,
    "false": False,
    "null": None,
    "long": np.dtype("int64"),
    "Mean": 1,
    "torch": types.SimpleNamespace(**{name: np.dtype(name) for name in DTYPES}),
    "Reduction": types.SimpleNamespace(NONE=0, MEAN=1, SUM=2),
    "math": math,
    "tensor": derivc.tensor,
}
PLACEMENTS = ("Layout", "Device", "MemoryFormat", "Generator")
# Where an op names no domain, its generated test takes the first of these that suits it.
INTERVALS = [(-2, 2), (0.1, 0.9), (1.1, 3)]


class Names(dict):
    """What an expression of a sample can mention: earlier arguments, some words, and the ops."""

    def __missing__(self, name):
        return WORDS[name] if name in WORDS else getattr(derivc.ops, name)


def evaluate(text, known=()):
    return eval(text, {}, Names(known))


def flow_mapping(text):
    """A mapping on one line of YAML is nearly Python, with its values left as syntax trees."""
    tree = ast.parse(re.sub(r"(?<=[{ ])(\w+): ", r"'\1': ", text), mode="eval").body
    return {key.value: value for key, value in zip(tree.keys, tree.values)}


def value_of(node, known):
    if isinstance(node, ast.List):
        return [value_of(item, known) for item in node.elts]
    is_quoted = isinstance(node, ast.Constant) and isinstance(node.value, str)
    return evaluate(node.value if is_quoted else ast.unparse(node), known)


@dataclass
class Parameter:
    type: str
    name: str
    default: str | None
    is_keyword_only: bool

    @property
    def holds_tensors(self):
        return self.type.startswith("Tensor")

    @property
    def is_list(self):
        return "[" in self.type


@dataclass
class Op:
    text: str

    def key(self, name):
        """The rest of the line of a key, at any depth, or None."""
        found = re.search(rf"^[- ]+{name}:(.*)", self.text, re.M)
        return found and found[1].strip()

    @functools.cached_property
    def name(self):
        return self.key("func").partition("(")[0]

    @functools.cached_property
    def _halves(self):
        return re.sub(r"(?<=Tensor)\(.*?\)", "", self.key("func").partition("(")[2]).split(") -> ")

    @property
    def is_in_place(self):
        return "Tensor(a!) self" in self.key("func")

    @property
    def returns(self):
        return self._halves[1]

    @functools.cached_property
    def parameters(self):
        """Those that C and scripts have."""
        found = re.findall(r"([\w?\[\]]+) (\w+)(?:=(\[.*?\]|[^,]+))?", self._halves[0])
        keywords = self._halves[0].partition("*")[2]
        return [
            Parameter(type, name, default or None, f"{type} {name}" in keywords)
            for type, name, default in found
            if not type.startswith(PLACEMENTS) and name != "pin_memory"
        ]

    def __call__(self, arguments):
        name, _, overload = self.name.partition(".")
        return getattr(getattr(derivc.ops, name), overload or "default")(**arguments)

    @property
    def samples(self):
        """The text of each."""
        return re.findall(r"^    - (\{.*?\})$", self.text, re.M | re.S)

    def arguments(self, sample, draw):
        """By name. `draw(shape, domain)` gives a random array; the domain may be None."""
        given = flow_mapping(sample)
        arguments = {}
        for position, parameter in enumerate(self.parameters):
            if parameter.name in given:
                value = value_of(given[parameter.name], arguments)
            else:
                value = self._omitted(parameter, position, bool(given))
            if parameter.holds_tensors and parameter.is_list and isinstance(value, list):
                value = [self._tensor(parameter.name, item, draw) for item in value]
            elif parameter.holds_tensors:
                value = self._tensor(parameter.name, value, draw)
            elif parameter.is_list and isinstance(value, int):
                value = [value] * int(re.search(r"\[(\d+)\]", parameter.type)[1])
            arguments[parameter.name] = value
        return arguments

    @staticmethod
    def _omitted(parameter, position, has_sample):
        if parameter.default:
            return evaluate(parameter.default)
        if parameter.type == "Tensor" or (parameter.type == "Tensor?" and not has_sample):
            return [2, 3]
        usual = {"Tensor[]": [[2, 3]] * 2, "int": 1, "SymInt": 1, "bool": True}
        usual["float"] = usual["Scalar"] = 1.3 + 0.3 * position
        return None if parameter.type.endswith("?") else usual[parameter.type]

    def _tensor(self, name, shape, draw):
        if not isinstance(shape, list):
            return shape
        domain = self.key("domain") or "None"
        if domain.startswith("{"):
            domain = ast.unparse(flow_mapping(domain).get(name) or ast.Constant(None))
        values = draw(shape, evaluate(domain))
        if re.search(rf"\b{name}: bool\b", self.key("dtypes") or ""):
            values = values > 0.5
        if f"{name}: symmetric" in (self.key("structure") or ""):
            values = (values + values.swapaxes(-1, -2)) / 2
        return derivc.tensor(values)


def without_anchors(text):
    anchor = r'(?<=: )&(\w+) ("[^"]*")'
    values = dict(re.findall(anchor, text))
    return re.sub(r"(?<=: )\*(\w+)", lambda alias: values[alias[1]], re.sub(anchor, r"\2", text))


_TEXT = without_anchors((Path(__file__).resolve().parents[2] / "native_functions.yaml").read_text())
OPS = {op.name: op for op in map(Op, re.split(r"^(?=- func:)", _TEXT, flags=re.M)[1:])}
