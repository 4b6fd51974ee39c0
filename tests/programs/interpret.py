"""Runs a program's text as Python, one op at a time. The compiler has no part in this."""

import ast
import operator
from typing import List  # noqa: UP035 (scripts spell it so)

import numpy as np
from libraries import DERIVC
from program import functions_of, kind_of

# What a well-typed program raises on inputs that do not suit it.
PROGRAM_ERRORS = (RuntimeError, IndexError, ValueError, AssertionError)

OPERATORS = {
    ast.Add: operator.add, ast.Sub: operator.sub, ast.Mult: operator.mul, ast.Div: operator.truediv,
    ast.USub: operator.neg, ast.Not: operator.invert, ast.And: operator.and_, ast.Or: operator.or_,
    ast.Lt: operator.lt, ast.LtE: operator.le, ast.Gt: operator.gt, ast.GtE: operator.ge,
    ast.Eq: operator.eq, ast.NotEq: operator.ne,
}  # fmt: skip
OP_OF_BUILT_IN = {"max": "maximum", "min": "minimum"}


class Elementwise:
    """An expression over single elements, evaluated on whole tensors."""

    def __init__(self, function, library):
        self.library, self.torch = library, library.torch
        self.names = [parameter.arg for parameter in function.args.args]
        self.expression = function.body[-1].value

    def __call__(self, *arguments):
        tensors = [x for x in arguments if not isinstance(x, (int, float))]
        floating = [x for x in tensors if x.dtype in (self.torch.float32, self.torch.float64)]
        deciding = [x for x in floating if x.shape] or floating
        is_double = any(x.dtype == self.torch.float64 for x in deciding)
        self.dtype = np.float64 if is_double else np.float32
        dtype = self.torch.float64 if is_double else self.torch.float32
        values = [
            self.constant(x) if isinstance(x, (int, float)) else x.to(dtype) for x in arguments
        ]
        result = self.evaluate(self.expression, dict(zip(self.names, values)))
        # The result is new, and has the shape and the history of every argument, read or not.
        always = self.library.tensor(np.array(True))
        for value in values:
            result = self.torch.where(always, result, value)
        return result

    def constant(self, number):
        return self.library.tensor(np.array(number, self.dtype))

    def side(self, node, values, is_taken):
        """No derivative comes from the side that is not taken, not even a NaN."""
        where = self.torch.where
        return self.evaluate(node, {n: where(is_taken, x, x.detach()) for n, x in values.items()})

    def evaluate(self, node, values):
        def apply(function, *operands):
            return function(*(self.evaluate(operand, values) for operand in operands))

        if isinstance(node, ast.Name):
            return values[node.id]
        if isinstance(node, ast.Constant):
            return self.constant(node.value)
        if isinstance(node, ast.IfExp):
            test = self.evaluate(node.test, values)
            sides = self.side(node.body, values, test), self.side(node.orelse, values, ~test)
            return self.torch.where(test, *sides)
        if isinstance(node, ast.Call):
            name = OP_OF_BUILT_IN.get(node.func.id, node.func.id)
            return apply(getattr(self.torch, name), *node.args)
        if isinstance(node, ast.Compare):
            return apply(OPERATORS[type(node.ops[0])], node.left, *node.comparators)
        operands = [child for child in ast.iter_child_nodes(node) if isinstance(child, ast.expr)]
        return apply(OPERATORS[type(node.op)], *operands)


def _without_closure(function):
    """The library differentiates the forward part, and so checks the closure."""

    def forward(*arguments):
        *results, _ = function(*arguments)
        return results[0] if len(results) == 1 else tuple(results)

    return forward


def interpret(source, library=DERIVC, compiled=None):
    """The program's last function. With `compiled`, which finds an op by its name, that function
    calls the compiled form of the ops that are one node, and so saves what they save."""
    names = {"torch": library.torch, "List": List, "number": float}  # noqa: UP006
    for function in functions_of(source):
        kind, function.decorator_list = kind_of(function), []
        if compiled and kind not in ("op", "helper"):
            names[function.name] = compiled(function.name)
        elif kind in ("elementwise", "element_call"):
            names[function.name] = Elementwise(function, library)
        else:
            exec(compile(ast.Module([function], []), "<program>", "exec"), names)
            if kind == "closure":
                names[function.name] = _without_closure(names[function.name])
    return names[function.name]
