"""A program under test, and the spec that a user would write for it.

A program is Python text. Its last function is the op to try, and a decorator says what each one is:

    @op            a script with a schema
    @closure       the same, returning its results and a backward function
    @elementwise   one `return` over single elements, which becomes `elementwise: EXPRESSION`
    @element_call  the same, kept as a script function of floats that `elementwise:` calls
    none           a helper, which is inlined
"""

import ast
import re
from dataclasses import dataclass

SCHEMA_TYPES = {"number": "Scalar", "List[int]": "int[]"}
C_OPERATORS = {
    ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/", ast.USub: "-", ast.Not: "!",
    ast.And: "&&", ast.Or: "||", ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">", ast.GtE: ">=",
    ast.Eq: "==", ast.NotEq: "!=",
}  # fmt: skip


@dataclass(frozen=True)
class Program:
    source: str
    cases: tuple
    may_be_refused: bool = False  # it changes something that another name may see


def kind_of(function):
    return function.decorator_list[0].id if function.decorator_list else "helper"


def functions_of(source):
    return ast.parse(source).body


def c_expression(node):
    def operand(inner):
        is_atom = isinstance(inner, (ast.Name, ast.Constant, ast.Call))
        return c_expression(inner) if is_atom else f"({c_expression(inner)})"

    if isinstance(node, ast.IfExp):
        return f"{operand(node.test)} ? {operand(node.body)} : {operand(node.orelse)}"
    if isinstance(node, ast.BinOp):
        return f"{operand(node.left)} {C_OPERATORS[type(node.op)]} {operand(node.right)}"
    if isinstance(node, ast.Compare):
        sign = C_OPERATORS[type(node.ops[0])]
        return f"{operand(node.left)} {sign} {operand(node.comparators[0])}"
    if isinstance(node, ast.BoolOp):
        return f" {C_OPERATORS[type(node.op)]} ".join(map(operand, node.values))
    if isinstance(node, ast.UnaryOp):
        return C_OPERATORS[type(node.op)] + operand(node.operand)
    if isinstance(node, ast.Call):
        return f"{node.func.id}({', '.join(map(c_expression, node.args))})"
    return ast.unparse(node)


def _schema(function):
    def declared(parameter):
        annotation = ast.unparse(parameter.annotation) if parameter.annotation else "Tensor"
        return f"{SCHEMA_TYPES.get(annotation, annotation)} {parameter.arg}"

    returned = function.body[-1].value
    count = len(returned.elts) if isinstance(returned, ast.Tuple) else 1
    count -= kind_of(function) == "closure"
    returns = "Tensor" if count == 1 else f"({', '.join(['Tensor'] * count)})"
    return f"- func: {function.name}({', '.join(map(declared, function.args.args))}) -> {returns}\n"


def spec_of(source, prefix=""):
    """The text of the schema file and of the script. The prefix goes on each function's name."""
    names = "|".join(re.findall(r"^def (\w+)", source, re.MULTILINE))
    schemas, scripts = [], []
    for function in functions_of(re.sub(rf"(?<![.\w])({names})\(", rf"{prefix}\1(", source)):
        kind = kind_of(function)
        if kind != "helper":
            schemas.append(_schema(function))
        if kind == "elementwise":
            schemas.append(f'  elementwise: "{c_expression(function.body[-1].value)}"\n')
            continue
        if kind == "element_call":
            function.name += "_element"
            for parameter in function.args.args:
                parameter.annotation = ast.Name("float")
            passed = ", ".join(parameter.arg for parameter in function.args.args)
            schemas.append(f"  elementwise: {function.name}({passed})\n")
        function.decorator_list = []
        scripts.append(ast.unparse(function) + "\n")
    return "".join(schemas), "\n\n".join(scripts)
