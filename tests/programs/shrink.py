"""Makes a failing program and its inputs smaller, for as long as they fail in the same way."""

import ast
import itertools
import sys
import time
from dataclasses import replace

import numpy as np
from interpret import PROGRAM_ERRORS, interpret
from observe import Subject
from program import functions_of, kind_of

CANDIDATES_PER_BUILD = 5
LAST_SECONDS = 3
LINES_RUN = 1000


def _names(node, context):
    return {n.id for n in ast.walk(node) if isinstance(n, ast.Name) and isinstance(n.ctx, context)}


def _smaller_statements(statement):
    """Lists of statements that might stand in for one."""
    if not isinstance(statement, ast.Return):
        yield []
    for field in "body", "orelse":
        if getattr(statement, field, None):
            yield getattr(statement, field)


def _smaller_expressions(node, variables):
    if isinstance(node, (ast.Tuple, ast.List)) and len(node.elts) > 1:
        for index in range(len(node.elts)):
            rest = node.elts[:index] + node.elts[index + 1 :]
            is_single = isinstance(node, ast.Tuple) and len(rest) == 1
            yield rest[0] if is_single else type(node)(rest, node.ctx)
    if isinstance(node, (ast.Name, ast.Constant, ast.Attribute, ast.Tuple, ast.Slice, ast.List)):
        return
    for child in ast.iter_child_nodes(node):
        if isinstance(child, ast.Attribute):
            yield child.value
        elif isinstance(child, ast.List):
            yield from child.elts
        elif isinstance(child, ast.expr):
            yield child
    yield from (ast.Name(name, ast.Load()) for name in variables)


def _text(nodes):
    return "\n".join(map(ast.unparse, nodes))


def _edits(function):
    """Makes each edit in place, yields a description of it, and takes it back."""
    variables = [parameter.arg for parameter in function.args.args if not parameter.annotation]
    for parent in list(ast.walk(function)):
        for field, value in ast.iter_fields(parent):
            if field in ("decorator_list", "annotation", "func", "targets", "target"):
                continue
            nodes = value if isinstance(value, list) else [value]
            for index, node in enumerate(nodes):
                options = []
                if isinstance(node, ast.stmt):
                    options = _smaller_statements(node)
                elif isinstance(node, ast.expr):
                    options = [[smaller] for smaller in _smaller_expressions(node, variables)]
                for option in options:
                    leaves = any(isinstance(new, ast.Return) for new in option)
                    edited = nodes[:index] + option + ([] if leaves else nodes[index + 1 :])
                    setattr(parent, field, edited if isinstance(value, list) else edited[0])
                    yield ast.unparse(node), _text(option)
                setattr(parent, field, value)


def _smaller_sources(source):
    """Each with its edit. A closure stays whole, as a part of it is not the right derivative."""
    functions = functions_of(source)
    length = len(_text(functions))
    for function in functions:
        for edit in _edits(function) if kind_of(function) != "closure" else []:
            called = _names(functions[-1], ast.Load)
            kept = [other for other in functions[:-1] if other.name in called] + functions[-1:]
            if len(text := _text(kept)) < length:
                yield text, edit


def _without_unused_parameters(program):
    functions, (case,) = functions_of(program.source), program.cases
    read = _names(functions[-1], ast.Load)
    functions[-1].args.args = [x for x in functions[-1].args.args if x.arg in read]
    case = replace(case, arguments={x: case.arguments[x] for x in case.arguments if x in read})
    if case.inputs:
        yield replace(program, source=_text(functions), cases=(case,))


def _smaller_cases(case):
    def resized(old, new):
        changed = case
        for name, given in case.inputs.items():
            kept = tuple(slice(new if size == old else size) for size in given.values.shape)
            changed = changed.with_input(name, values=np.array(given.values[kept]))
        return changed

    for size in sorted({size for x in case.inputs.values() for size in x.values.shape})[::-1]:
        yield from (resized(size, new) for new in sorted({1, 2, size // 2}) if 0 < new < size)
    if len(case.used) > 1:
        yield from (replace(case, used=(index,)) for index in case.used)
    for name, given in case.inputs.items():
        if given.layout != "contiguous":
            yield case.with_input(name, layout="contiguous")
        if given.requires_grad:
            yield case.with_input(name, requires_grad=False)
        if given.values.dtype == np.float32:
            yield case.with_input(name, values=given.values.astype(np.float64))
        # Two digits keep the numbers apart, and an odd last one keeps them off the constants.
        if given.is_floating and not case.has_ties:
            rounded = (np.floor(given.values * 100) * 10 + 3) / 1000
            if not np.array_equal(rounded := np.asarray(rounded, given.values.dtype), given.values):
                yield case.with_input(name, values=rounded)


def _is_sound(program, may_raise):
    """Whether Python runs it to an end, with tensors as results. That rules out most candidates at
    a small part of the cost of compiling them."""
    lines = itertools.count()

    def count_lines(frame, event, argument):
        if frame.f_code.co_filename != "<program>":
            return None
        if next(lines) > LINES_RUN:
            raise TimeoutError
        return count_lines

    try:
        subject = Subject(interpret(program.source), program.cases[0])
        sys.settrace(count_lines)
        subject.values()
    except PROGRAM_ERRORS:
        return may_raise
    except Exception:  # an edit can break the text in any way
        return False
    finally:
        sys.settrace(None)
    return True


class Shrinker:
    def __init__(self, program, failure, judge, seconds):
        self.program, self.failure, self.judge = program, failure, judge
        self.deadline = time.monotonic() + seconds
        self.useless_edits = set()

    def take_first(self, candidates, at_once=1):
        """Moves on to the first that still fails. Each comes with its edit, or None."""
        while time.monotonic() < self.deadline:
            group = list(itertools.islice(candidates, at_once))
            if not group:
                break
            verdicts = self.judge.verdicts([program for program, _ in group])
            for (program, edit), (failures, _) in zip(group, verdicts):
                for failure in failures:
                    if failure.kind == self.failure.kind:
                        self.program, self.failure = program, failure
                        return True
                self.useless_edits.add(edit)
        return False

    def with_cases(self, cases):
        return ((replace(self.program, cases=(case,)), None) for case in cases)

    def with_edits(self):
        sources = dict(_smaller_sources(self.program.source))
        for text in sorted(sources, key=len):
            if sources[text] not in self.useless_edits:
                candidate = replace(self.program, source=text)
                if _is_sound(candidate, may_raise=self.failure.aspect == "no error"):
                    yield candidate, sources[text]

    def shrink_inputs(self):
        while self.take_first(self.with_cases(_smaller_cases(self.program.cases[0]))):
            pass

    def run(self):
        cases = [self.failure.case] if self.failure.case else self.program.cases
        self.program = replace(self.program, cases=tuple(cases[:1]))
        self.take_first(self.with_cases(cases))
        # Each new source costs a compilation, and new inputs do not.
        self.shrink_inputs()
        while self.take_first(self.with_edits(), CANDIDATES_PER_BUILD):
            pass
        self.deadline += LAST_SECONDS
        self.take_first((x, None) for x in _without_unused_parameters(self.program))
        self.shrink_inputs()


def shrink(program, failure, judge, seconds):
    """The smallest program that was found in about that time, with its failure."""
    shrinker = Shrinker(program, failure, judge, seconds)
    shrinker.run()
    return shrinker.program, shrinker.failure
