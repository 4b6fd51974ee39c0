"""Describes a failure so that a reader can repeat it."""

import textwrap

from cases import Input
from observe import Subject
from program import spec_of

ELEMENTS_SHOWN = 40
WITHOUT_CHOSEN_RESULTS = "values", "recorded", "tangent", "forward_over_forward", "one_by_one"


def _argument(name, given):
    if not isinstance(given, Input):
        return f"{name} = {given}"
    values = given.values
    notes = [f"{values.dtype}{list(values.shape)}"] + ["requires grad"] * given.requires_grad
    notes += [given.layout] * (given.layout != "contiguous")
    text = str(values.tolist()) if values.size <= ELEMENTS_SHOWN else "..."
    return f"{name} = {text}  # {', '.join(notes)}"


def _circumstances(program, failure):
    case, subject = failure.case, Subject(None, failure.case)
    count = spec_of(program.source)[0].rpartition("->")[2].partition("\n")[0].count("Tensor")
    used = subject.used(range(count))
    if failure.check == "aliases":
        yield f"result {used[0]} is zeroed in place after the call"
    elif failure.check not in WITHOUT_CHOSEN_RESULTS and count > 1:
        yield f"backward starts from the results {used}"
    if failure.check == "after_change":
        yield f"{subject.changed_input()} is zeroed in place before backward"
    if failure.check == "vmap" and case.inputs:
        yield f"batched: {', '.join(subject.batched_inputs())}"


def describe(program, failure, command):
    schemas, script = spec_of(program.source)
    arguments = [_argument(*pair) for pair in program.cases[0].arguments.items()]
    if failure.case:
        arguments += _circumstances(program, failure)
    parts = [schemas, script, "\n".join(arguments), failure.detail, command]
    body = "\n\n".join(part.strip() for part in parts if part)
    return f"FAILED {failure.kind}\n\n{textwrap.indent(body, '    ')}\n"
