"""Compares each op in ops.txt with PyTorch: value, gradient, tangent and second derivative.

Inputs are a spread of PyTorch's own test samples, in float64 and complex128. Where PyTorch's
derivative is NaN or infinite, that element is not compared. Each op runs in a process of its own,
without PyTorch loaded.
"""

import argparse
import hashlib
import importlib
import multiprocessing
import os
import pickle
import signal
import sys
from pathlib import Path

import numpy as np
from differentiate import STEPS, difference

HERE = Path(__file__).resolve().parent
CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "derivc-peers"
CASES_PER_OP = 24
SECONDS_PER_OP = 120


def families(listing="ops.txt"):
    """Maps each listed op to its family."""
    found = {}
    for line in (HERE / listing).read_text().splitlines():
        if line.startswith("["):
            family = line.strip("[]")
        elif not line.startswith("#"):
            found |= {name if "." in name else f"{name}.default": family for name in line.split()}
    return found


def spread(items, count):
    return items if len(items) <= count else [items[i * len(items) // count] for i in range(count)]


def make_cases():
    import op_samples
    import programs
    import torch

    recorded = op_samples.record(families(), (torch.float64, torch.complex128), seed=0)
    cases = [
        case for calls in recorded.values() for case in spread(calls, CASES_PER_OP)
    ] + programs.cases(seed=0)
    return [case for case in map(op_samples.with_expected, cases) if case]


def save(make, path):
    path.write_bytes(pickle.dumps(make()))


def load(make, own_files):
    """PyTorch's results, which are recorded again when a file that they come from changes."""
    names = f"{own_files} op_parity.py op_samples.py differentiate.py torch_as_derivc.py"
    sources = b"".join((HERE / name).read_bytes() for name in names.split())
    path = (
        CACHE / f"op-cases-{hashlib.sha256(sources + sys.prefix.encode()).hexdigest()[:16]}.pickle"
    )
    if not path.exists():
        print("recording PyTorch's results (once, about a minute)", file=sys.stderr)
        CACHE.mkdir(parents=True, exist_ok=True)
        process = multiprocessing.get_context("spawn").Process(target=save, args=(make, path))
        process.start()
        process.join()
    return pickle.loads(path.read_bytes())


def failures(lib, cases):
    for case in cases:
        arrays = case.arrays + case.expected["value"]
        tolerance = (
            5e-3 if any(array.dtype in (np.float32, np.complex64) for array in arrays) else 1e-6
        )
        for name, expected in case.expected.items():
            try:
                problem = difference(
                    STEPS[name](lib, case), expected, tolerance, finite_only=name != "value"
                )
            except Exception as error:
                problem = f"{type(error).__name__}: {error}"
            if problem:
                yield f"{name}: {problem}\n      {case}"
                break


def isolated_failures(library, cases):
    def child(pipe):
        signal.alarm(SECONDS_PER_OP)
        pipe.send(list(failures(importlib.import_module(library), cases)))

    receiver, sender = multiprocessing.Pipe(duplex=False)
    process = multiprocessing.get_context("fork").Process(target=child, args=(sender,))
    process.start()
    sender.close()
    try:
        return receiver.recv()
    except EOFError:
        process.join()
        return [f"the process died with status {process.exitcode}"]
    finally:
        process.join()


def main(make=make_cases, listing="ops.txt", recorder="programs.py"):
    family_of = families(listing)
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="families or ops to check (default: all)")
    parser.add_argument("--real", action="store_true", help="leave out cases with complex numbers")
    parser.add_argument("--show", type=int, default=1, help="failures to print per op")
    parser.add_argument("--library", default="derivc", help="the module under test")
    options = parser.parse_args()
    ops = [
        op
        for op, family in family_of.items()
        if not options.names or {op, op.split(".")[0], family} & {*options.names}
    ]
    if not ops:
        parser.error("no such family or op")
    importlib.import_module(options.library)
    cases = load(make, f"{listing} {recorder}")
    if options.real:
        cases = [
            c for c in cases if all(a.dtype.kind != "c" for a in c.arrays + c.expected["value"])
        ]
    passed = compared = 0
    for op in ops:
        own = [case for case in cases if case.op == op]
        if not own:
            continue
        compared += 1
        problems = isolated_failures(options.library, own)
        passed += not problems
        if problems:
            print(f"{op} [{family_of[op]}]: {len(problems)} of {len(own)} cases fail")
            print("".join(f"    {problem}\n" for problem in problems[: options.show]), end="")
    print(
        f"{passed} of {compared} ops agree with PyTorch "
        f"({sum(case.op in ops for case in cases)} cases)"
    )
    return 0 if compared and passed == compared else 1


if __name__ == "__main__":
    sys.exit(main())
