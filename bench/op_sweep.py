"""Times each op against PyTorch's, at two sizes. Runs under PyTorch's Python, on one thread.

Usage: op_sweep.py OPENBLAS [OP | FILE]...
"""

from __future__ import annotations

import ctypes
import importlib
import math
import sys
import time
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from op_cases import CASES, Array, Constant, Draws, Sparse

GROWTH = 10
SLOW = 3  # times PyTorch's time
STEEP = 2.5  # times the growth of the input or of PyTorch's time, whichever is more
FLOOR_US = 50  # a shorter time is mostly Python's
BUDGETS_US = [
    math.inf,
    math.inf,
    60_000,
    5000,
]  # what the runs so far may have cost, by their count
# PyTorch has no gradient for their other outputs, or none for an arbitrary seed.
FIRST_OUTPUT_ONLY = {
    "_ctc_loss",
    "linalg_eig",
    "native_batch_norm",
    "native_layer_norm",
    "native_group_norm",
    "log_sigmoid_forward",
    "embedding_bag.padding_idx",
}
# PyTorch only marks their result, and leaves the work to this op. They are timed with it too.
FINISHED_BY = {"_conj": "resolve_conj"}


def best_time(work: Callable[[], object]) -> float:
    """CPU microseconds of the fastest run; the first also warms the caches."""
    times: list[float] = []
    while sum(times) < BUDGETS_US[min(len(times), len(BUDGETS_US) - 1)]:
        start = time.process_time_ns()
        work()
        times.append((time.process_time_ns() - start) / 1000)
    return max(min(times), FLOOR_US)


class Ours:
    def __init__(self, module: Any) -> None:
        self.module = module
        self.ops = module.ops

    def tensor(self, array: Array) -> Any:
        return self.module.tensor(array)

    def dtype(self, dtype: np.dtype[Any]) -> Any:
        return dtype

    def backward(self, outputs: list[Any], leaves: list[Any], seeds: list[Any]) -> None:
        self.module.grad(outputs, leaves, seeds, retain_graph=True)

    def seed(self, output: Any) -> Any:
        """Not the output itself, along which the gradient of a normalisation all but cancels."""
        seed = output.detach()
        return seed.clone() if seed.is_sparse else seed.roll([1])


class Theirs(Ours):
    def __init__(self, module: Any) -> None:
        self.module = module
        self.ops = module.ops.aten

    def tensor(self, array: Array) -> Any:
        return self.module.from_numpy(array.copy())

    def dtype(self, dtype: np.dtype[Any]) -> Any:
        return getattr(self.module, dtype.name)

    def backward(self, outputs: list[Any], leaves: list[Any], seeds: list[Any]) -> None:
        """Ours gives each gradient contiguous memory of its own, so this must too."""
        found = self.module.autograd.grad(
            outputs, leaves, seeds, retain_graph=True, allow_unused=True
        )
        for gradient in found:
            if gradient is None or gradient.is_sparse:
                continue
            if gradient._is_zerotensor():
                self.module.zeros(gradient.shape)
            elif not gradient.is_contiguous() or self.memory_of(gradient) == self.memory_of(
                seeds[0]
            ):
                gradient.clone(memory_format=self.module.contiguous_format)

    @staticmethod
    def memory_of(tensor: Any) -> int:
        return 0 if tensor.is_sparse else int(tensor.untyped_storage().data_ptr())

    def seed(self, output: Any) -> Any:
        seed = super().seed(output)
        return seed if seed.is_sparse else seed.contiguous()


def convert(library: Ours, argument: Any, leaves: list[Any]) -> Any:
    if isinstance(argument, list):
        return [convert(library, item, leaves) for item in argument]
    if isinstance(argument, dict):
        return {name: convert(library, item, leaves) for name, item in argument.items()}
    if isinstance(argument, np.dtype):
        return library.dtype(argument)
    if isinstance(argument, Constant):
        return library.tensor(argument.values)
    if isinstance(argument, Sparse):
        parts = library.tensor(argument.indices), library.tensor(argument.values)
        tensor = library.ops.sparse_coo_tensor.indices_size(*parts, argument.shape)
        tensor = tensor.coalesce() if argument.is_coalesced else tensor
    elif isinstance(argument, np.ndarray):
        tensor = library.tensor(argument)
        if argument.dtype.kind not in "fc":
            return tensor
    else:
        return argument
    leaves.append(tensor.requires_grad_())
    return tensor


def find_op(library: Ours, name: str) -> Any:
    """`first+second` is one op after another."""
    if "+" in name:
        first, second = (find_op(library, part) for part in name.split("+"))
        return lambda *arguments: second(first(*arguments))
    base, _, overload = name.partition(".")
    return getattr(getattr(library.ops, base), overload or "default")


def time_op(library: Ours, name: str, arguments: list[Any]) -> tuple[float, float]:
    """Forward, and backward."""
    op = find_op(library, name)
    leaves: list[Any] = []
    positional = convert(library, arguments, leaves)
    keywords = positional.pop() if isinstance(positional[-1], dict) else {}
    forward = best_time(lambda: op(*positional, **keywords))
    results = op(*positional, **keywords)
    results = list(results) if isinstance(results, (list, tuple)) else [results]
    outputs = [
        each for each in results[: 1 if name in FIRST_OUTPUT_ONLY else None] if each.requires_grad
    ]
    seeds = [library.seed(output) for output in outputs]
    return forward, best_time(
        lambda: library.backward(outputs, leaves, seeds)
    ) if outputs else FLOOR_US


def describe(argument: Any) -> str:
    if isinstance(argument, Constant):
        return describe(argument.values)
    if isinstance(argument, (np.ndarray, Sparse)):
        return "<" + "x".join(map(str, argument.shape)) + ">"
    if isinstance(argument, list):
        return "[" + ",".join(map(describe, argument[:4])) + "]"
    return describe([*argument.values()]) if isinstance(argument, dict) else str(argument)


@dataclass
class Timing:
    """Each list has forward and backward at the first size, and then both at the second."""

    call: str
    ours: list[float]
    theirs: list[float]

    def slowness(self) -> float:
        """Forward, or both passes: one side may do in forward what the other leaves to backward."""
        passes = [slice(start, start + count) for start in (0, 2) for count in (1, 2)]
        return max(sum(self.ours[part]) / sum(self.theirs[part]) for part in passes)

    def is_steep(self) -> bool:
        return any(
            self.ours[i + 2] / self.ours[i]
            > STEEP * max(GROWTH, self.theirs[i + 2] / self.theirs[i])
            for i in range(2)
        )

    def __str__(self) -> str:
        pairs = [f"{ours:.0f}\t{theirs:.0f}" for ours, theirs in zip(self.ours, self.theirs)]
        marks = ["slow"] * (self.slowness() > SLOW) + ["steep"] * self.is_steep()
        return "\t".join([self.call, *pairs, f"{self.slowness():.1f}", *marks])


def sweep(ours: Ours, theirs: Ours, wanted: set[str]) -> Iterator[Timing]:
    for names, draw in CASES:
        chosen = [name for name in names.split() if name in wanted]
        chosen += [f"{name}+{FINISHED_BY[name]}" for name in chosen if name in FINISHED_BY]
        sizes = [draw(Draws(growth)) for growth in (1, GROWTH)] if chosen else []
        for name in chosen:
            timing = Timing(f"{name}({','.join(map(describe, sizes[0][:5]))})", [], [])
            for arguments in sizes:
                timing.ours += time_op(ours, name, arguments)
                timing.theirs += time_op(theirs, name, arguments)
            yield timing


def names_in(word: str) -> list[str]:
    """A file lists names, and may have lines of comments and of [headings]."""
    if not Path(word).is_file():
        return [word]
    lines = Path(word).read_text().splitlines()
    return [name for line in lines if not line.startswith(("#", "[")) for name in line.split()]


def main(openblas: str, *words: str) -> int:
    known = {name for names, _ in CASES for name in names.split()}
    wanted = {name for word in words for name in names_in(word)} or known
    if wanted - known:
        sys.exit(f"op_cases.py has no arguments for {', '.join(sorted(wanted - known))}")
    # Ours binds to its BLAS before PyTorch makes another one visible to all.
    ctypes.CDLL(openblas)
    ours = Ours(importlib.import_module("derivc"))
    theirs = Theirs(importlib.import_module("torch"))
    warnings.simplefilter("ignore")

    print(
        "# call\tours and PyTorch's us: forward, backward, both again at ten times the size\tworst"
    )
    timings = []
    for timing in sweep(ours, theirs, wanted):
        print(timing, flush=True)
        timings.append(timing)
    for timing in sorted(timings, key=Timing.slowness, reverse=True)[:10]:
        print(f"# among the worst: {timing}")
    slow = sum(timing.slowness() > SLOW for timing in timings)
    steep = sum(timing.is_steep() for timing in timings)
    print(f"# {len(timings)} calls of {len(wanted)} ops: {slow} slow, {steep} steep")
    return 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
