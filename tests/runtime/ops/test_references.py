"""Each kernel against the script that its `reference:` names, with both run on the runtime.

The inputs are the kernel's samples and those of reference_cases.py, and what small changes make of
them: float32, other strides, awkward numbers, and other shapes, dtypes and options, most of which
both must refuse.
"""

import unittest
from functools import partial

import derivc
import numpy as np
from extension import Extension
from project import SOURCE
from reference_cases import (
    EXTRA_SAMPLES,
    PRIMITIVES,
    RANGE_KEEPERS,
    SPECIFIED_PARTS,
    SPREAD_NAN_FREELY,
    WITHOUT_REFERENCE,
    awkward_numbers,
    updates_statistics,
)
from spec import INTERVALS, OPS

KERNELS = {name: op for name, op in OPS.items() if op.key("dispatch")}
REFERENCED = {name: op for name, op in KERNELS.items() if op.key("reference")}
SCRIPTS = "\n\n".join(path.read_text() for path in SOURCE.glob("runtime/ops/*/reference.dv"))
ROUNDINGS = 64


def exposed_name(op):
    return "try_" + op.name.replace(".", "_")


def build_references(scripts, ops):
    """Each reference as an op, under its kernel's restriction of dtypes."""
    schemas = "- func: place_of(Tensor t) -> (int[], int)\n"
    scripts += "\n\ndef place_of(t):\n    return t.strides(), t.storage_offset()\n"
    for op in ops:
        typed = ", ".join(f"{each.type} {each.name}" for each in op.parameters)
        names = ", ".join(each.name for each in op.parameters)
        schemas += f"- func: {exposed_name(op)}({typed}) -> {op.returns}\n  ahead_of_time: false\n"
        schemas += f"  dtypes: {op.key('dtypes')}\n" if op.key("dtypes") else ""
        scripts += f"\n\ndef {exposed_name(op)}({names}):\n"
        scripts += f"    return {op.key('reference')}({names})\n"
    return Extension(schemas, scripts, allow="missing-sample")


def is_floating(value):
    return isinstance(value, derivc.Tensor) and value.dtype.kind == "f"


def with_tensors(arguments, change, applies=is_floating):
    def changed(value):
        if isinstance(value, list):
            return [*map(changed, value)]
        return change(value) if applies(value) else value

    return {name: changed(value) for name, value in arguments.items()}


def with_arrays(arguments, change):
    return with_tensors(arguments, lambda t: derivc.tensor(change(t.numpy()), dtype=t.dtype))


def scattered(t):
    """The same elements, in column-major order, with gaps and an offset."""
    order = list(reversed(range(t.ndim)))
    return derivc.ops.stack([t.permute(order)] * 2, -1).select(-1, 1).permute(order)


def other_tensors(t):
    values = t.numpy()
    yield from (values[None], values[..., None], values.astype(np.int64), values.astype(np.float32))
    for dim, size in enumerate(values.shape):
        yield from (
            values.take(np.arange(count), dim) for count in {0, 1, size - 1} if 0 <= count < size
        )
        yield from [values.take(0, dim)] if size else []
    if values.ndim == 0:
        yield np.stack([values] * 2)
    if values.dtype.kind == "i":
        yield from (values + 1, values - 1, values - 100, values * 0, values.astype(np.int32))


def other_values(value):
    if isinstance(value, derivc.Tensor):
        yield from map(derivc.tensor, other_tensors(value))
    elif isinstance(value, bool):
        yield not value
    elif isinstance(value, int):
        yield from {value - 1, value + 1, 0, -1, -2, 7, -7} - {value}
    elif isinstance(value, list):
        yield from ([], value[1:], value + value[:1], value[::-1])
        for i, item in enumerate(value):
            yield from ([*value[:i], other, *value[i + 1 :]] for other in other_values(item))


def variants(op, sample, generator):
    """Pairs of a description and arguments."""

    def sprinkled(number):
        def change(values):
            values = values.copy()
            values.flat[generator.integers(values.size or 1, size=min(values.size, 2))] = number
            return values

        return change

    for dtype in (np.float64, np.float32):
        typed = with_tensors(sample, lambda t, dtype=dtype: t.to(dtype))
        yield dtype.__name__, typed
        yield "ties", with_arrays(typed, np.round)
        changes = {str(number): sprinkled(number) for number in awkward_numbers(op.name)}
        if op.name in RANGE_KEEPERS.split():
            large = np.finfo(dtype).max ** 0.8
            changes.update(large=partial(np.multiply, large), small=partial(np.multiply, 1 / large))
        for name in [name for name, value in typed.items() if is_floating(value)]:
            for word, change in changes.items():
                yield f"{word} in {name}", {**typed, **with_arrays({name: typed[name]}, change)}
    yield "strides", with_tensors(sample, scattered, lambda t: isinstance(t, derivc.Tensor))
    for dtype in (np.int32, np.bool_):
        yield dtype.__name__, with_tensors(sample, lambda t, dtype=dtype: t.to(dtype))
    for name, value in sample.items():
        for other in other_values(value):
            yield f"another {name}", {**sample, name: other}


def outcome(function):
    try:
        results = function()
    except derivc.Error as error:
        return error
    return list(results) if isinstance(results, (tuple, list)) else [results]


def compare_arrays(found, expected, coarsest):
    assert (found.shape, found.dtype) == (expected.shape, expected.dtype), "shape or dtype"
    if expected.dtype.kind != "f":
        return np.testing.assert_array_equal(found, expected)
    largest = np.abs(expected[np.isfinite(expected)]).max(initial=0)
    bound = ROUNDINGS * max(np.finfo(expected.dtype).eps, coarsest)
    return np.testing.assert_allclose(found, expected, rtol=0, atol=bound * (largest or 1))


def is_finite(arrays):
    return all(np.isfinite(array).all() for array in arrays)


def layout(op, references, t):
    """What `as_strided` could show of a view. Any other result is contiguous."""
    strides, offset = references.place_of(t)
    steps = [stride for stride, size in zip(strides, t.shape) if size > 1]
    if "(a" in op.key("func"):
        return 0 in t.shape or (steps, offset)
    return 0 in t.shape or steps == sorted(steps, reverse=True)


def compare(op, references, arguments):
    """Raises AssertionError at a difference."""
    expected = outcome(lambda: op(arguments))
    found = outcome(lambda: getattr(references, exposed_name(op))(**arguments))
    if updates_statistics(arguments):
        expected = derivc.Error("a reference changes no argument")
    if isinstance(expected, Exception) or isinstance(found, Exception):
        assert isinstance(expected, type(found)), f"kernel: {expected}\nreference: {found}"
        return
    assert len(found) == len(expected), "the number of results"
    for own, wanted in zip(found, expected):
        assert layout(op, references, own) == layout(op, references, wanted), "strides or offset"
    specified = SPECIFIED_PARTS.get(op.name, lambda *results: results)
    found, expected = (specified(*(t.numpy() for t in each)) for each in (found, expected))
    if op.name in SPREAD_NAN_FREELY.split() and not is_finite(expected):
        assert not is_finite(found), "the reference hides an infinity or NaN"
        return
    roundings = [0]
    with_tensors(arguments, lambda t: roundings.append(np.finfo(t.dtype).eps))
    for own, wanted in zip(found, expected):
        compare_arrays(own, wanted, max(roundings))


@np.errstate(all="ignore")
def differences(op, references):
    generator = np.random.default_rng(1)
    derivc.manual_seed(1)
    found = []
    for text in op.samples + EXTRA_SAMPLES.get(op.name, []) or ["{}"]:
        sample = op.arguments(
            text, lambda shape, domain: generator.uniform(*(domain or INTERVALS[0]), shape)
        )
        op(sample)  # or else only refusals would be compared
        for description, arguments in variants(op, sample, generator):
            try:
                compare(op, references, arguments)
            except AssertionError as error:
                found.append(f"{op.name}, {description}: {arguments}\n{error}")
    return found


class References(unittest.TestCase):
    def test_each_kernel_has_a_reference_or_a_reason(self):
        excused = [name for names in WITHOUT_REFERENCE.values() for name in names.split()]
        self.assertCountEqual([*REFERENCED, *PRIMITIVES.split(), *excused], KERNELS)

    def test_each_kernel_agrees_with_its_reference(self):
        references = build_references(SCRIPTS, REFERENCED.values())
        for name, op in REFERENCED.items():
            with self.subTest(name):
                found = differences(op, references)
                if found:
                    self.fail(f"{len(found)} differences\n" + "\n".join(found[:3]))

    def test_a_slip_in_a_reference_is_found(self):
        slips = {
            "tril": ("<= diagonal, self)", "< diagonal, self)"),
            "reshape": ("(self if fits else self.clone())", "self.clone()"),
            "bmm": (" or left.size()[:-2] != right.size()[:-2]", ""),
            "_row_norm": ("2.0**90 if", "2.0**9 if"),
            "cummax": (" | lines[i].isnan()", ""),
        }
        scripts = SCRIPTS
        for right, wrong in slips.values():
            self.assertEqual(scripts.count(right), 1, right)
            scripts = scripts.replace(right, wrong)
        references = build_references(scripts, [OPS[name] for name in slips])
        for name in slips:
            self.assertTrue(differences(OPS[name], references), name)
