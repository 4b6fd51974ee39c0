"""Draws the ops that are one node: `elementwise:` expressions, and scripts with closures."""

import re

from cases import FORMS, Parameter
from grammar import ELEMENT_LITERALS, ELEMENTS, PARTIALS, SLOPES


def _element(chance, hole, names, depth):
    if hole == "e" or (hole == "E" and (depth <= 0 or chance.random() < 0.15)):
        is_literal = hole == "E" and chance.random() < 0.15
        return chance.choice(ELEMENT_LITERALS if is_literal else names)
    form = chance.choice(ELEMENTS[hole] if depth > 0 else ELEMENTS[hole][:3])
    return re.sub(r"\{(\w)\}", lambda found: _element(chance, found[1], names, depth - 1), form)


def draw_elementwise(chance, name):
    """Its text, its parameters and the number of its results."""
    parameters = [Parameter(x, "Tensor", chance.choice(FORMS)) for x in "abc"]
    del parameters[chance.choice([1, 2, 2, 3]) :]
    tensors = [parameter.name for parameter in parameters]
    if chance.random() < 0.3:
        parameters.append(Parameter("s", chance.choice(["number", "float"])))
    names = [parameter.name for parameter in parameters]
    body = _element(chance, "E", names, chance.choice([2, 2, 3]))
    for tensor in tensors:
        if not re.search(rf"\b{tensor}\b", body):
            body = f"({body} {chance.choice('*+')} {tensor})"
    kind = "element_call" if chance.random() < 0.2 else "elementwise"
    text = f"@{kind}\ndef {name}({', '.join(map(str, parameters))}):\n    return {body}\n"
    return text, parameters, 1


def draw_closure(chance, name):
    """outer(joined(inner(a), b)), with the chain rule by hand. `joined` may be a result too."""
    parameters = [Parameter(x, "Tensor", chance.choice(FORMS)) for x in "ab"]
    inner, inner_slope = (form.format(x="a", y="inner") for form in chance.choice(SLOPES))
    outer, outer_slope = (form.format(x="joined", y="outer") for form in chance.choice(SLOPES))
    joined, to_inner, to_b = (
        form.format(x="inner", y="b", g="total") for form in chance.choice(PARTIALS)
    )
    has_two = chance.random() < 0.35
    text = f"""@closure
def {name}(a, b):
    inner = {inner}
    joined = {joined}
    outer = {outer}
    def backward(grad_outer{", grad_joined" * has_two}):
        total = grad_outer * {outer_slope}{" + grad_joined" * has_two}
        return ({to_inner}) * {inner_slope}, {to_b}
    return outer{", joined" * has_two}, backward
"""
    return text, parameters, 1 + has_two
