"""Checks derivatives at awkward inputs against values worked out by mathematics, in reverse and
forward mode.

Each case calls one op. A tensor is {"tensor": values}, float64 unless it has a "dtype", with a
"shape" if it is empty; infinities, NaN and complex numbers are strings. "cotangent" is broadcast to
the first output, and "grads" has one entry per tensor with "grad": true. "pytorch_agrees" records
whether `--library torch_as_derivc` passes the case; its forward mode is reverse mode applied twice,
which can pass or fail where PyTorch's own forward mode does not.
"""

import argparse
import importlib
import json
import sys
from pathlib import Path

import numpy as np
from differentiate import Case, OpCall, Slot, or_zeros, probe, run

HERE = Path(__file__).resolve().parent
# Forward mode sums over the gradients, so it is checked only where none is larger than this.
MODERATE = 1e6


def numbers(values, dtype):
    if isinstance(values, list):
        return np.array([numbers(item, dtype) for item in values], dtype)
    return np.array(values, dtype)


def parse(entry):
    arrays, wrt = [], []

    def slots(value):
        if isinstance(value, list):
            return [slots(item) for item in value]
        if not isinstance(value, dict):
            return value
        array = numbers(value["tensor"], value.get("dtype", "float64"))
        if value.get("grad"):
            wrt.append(len(arrays))
        arrays.append(array.reshape(value.get("shape", array.shape)))
        return Slot(len(arrays) - 1)

    call = OpCall(
        entry["op"],
        slots(entry["args"]),
        {key: slots(value) for key, value in entry["kwargs"].items()},
    )
    return Case(entry["op"], call, arrays, wrt)


def is_close(found, expected, tolerance):
    """Relative to each element, however small. An expected 0 allows only rounding error beside the
    largest one.
    """
    if (found.shape, found.dtype) != (expected.shape, expected.dtype):
        return False
    largest = np.abs(expected[np.isfinite(expected)]).max(initial=0)
    floor = np.where(expected == 0, 100 * np.finfo(expected.dtype).eps * (largest or 1), 0)
    return np.isclose(found, expected, rtol=tolerance, atol=floor, equal_nan=True).all()


def inner(lefts, rights):
    return sum(np.vdot(left.astype(complex), right).real for left, right in zip(lefts, rights))


def forward_mode(lib, case, tangents):
    def function(*primals):
        given = dict(zip(case.wrt, primals))
        tensors = [
            given[i] if i in given else lib.tensor(array) for i, array in enumerate(case.arrays)
        ]
        return case.function(lib.ops, *tensors)[:1]

    outputs, pushed = lib.jvp(
        function, [lib.tensor(case.arrays[i]) for i in case.wrt], [lib.tensor(v) for v in tangents]
    )
    return or_zeros(pushed, outputs)


def show(arrays):
    return ", ".join(f"{array.dtype}{list(array.shape)} {array.tolist()}" for array in arrays)


def failure(lib, entry):
    """Returns (found, expected) as text, or None if the case is right."""
    case = parse(entry)
    primals = [case.arrays[i] for i in case.wrt]
    expected = [
        numbers(g, x.dtype).reshape(x.shape) for g, x in zip(entry["grads"], primals, strict=True)
    ]
    tolerance = 1e-4 if any(x.dtype in (np.float32, np.complex64) for x in primals) else 1e-6
    mode = "reverse"
    try:
        inputs, (output, *_) = run(lib, case)
        value = output.numpy()
        cotangent = np.broadcast_to(numbers(entry["cotangent"], value.dtype), value.shape).copy()
        found = or_zeros(lib.grad([output], inputs, [lib.tensor(cotangent)]), inputs)
        if not all(
            is_close(ours, right, tolerance) for ours, right in zip(found, expected, strict=True)
        ):
            return f"{show(found)} in reverse mode", show(expected)
        if not all((np.abs(g) <= MODERATE).all() for g in expected):
            return None
        mode = "forward"
        tangents = [probe(x, 300 + i) for i, x in enumerate(primals)]
        ours, right = (
            inner([cotangent], forward_mode(lib, case, tangents)),
            inner(expected, tangents),
        )
        scale = inner(map(np.abs, expected), map(np.abs, tangents)) or 1e-6
        if not abs(ours - right) <= tolerance * scale:
            return f"<cotangent, J v> = {ours} in forward mode", f"<grads, v> = {right}"
    except Exception as error:
        return f"{type(error).__name__} in {mode} mode: {error}", show(expected)
    return None


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--library", default="derivc", help="the module under test")
    parser.add_argument(
        "--file", type=Path, default=HERE / "edge_cases.json", help="the cases to check"
    )
    options = parser.parse_args()
    lib = importlib.import_module(options.library)
    entries = json.loads(options.file.read_text())
    passed = 0
    for entry in entries:
        problem = failure(lib, entry)
        passed += not problem
        if problem:
            print(
                f"{entry['id']}: {entry['why']}\n"
                f"    found:    {problem[0]}\n    expected: {problem[1]}",
                flush=True,
            )
    print(f"{passed} of {len(entries)} edge cases are right")
    return 0 if entries and passed == len(entries) else 1


if __name__ == "__main__":
    sys.exit(main())
