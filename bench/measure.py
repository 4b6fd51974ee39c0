"""Times two implementations of the same work, in turns."""

from __future__ import annotations

import os
import shutil
import statistics
import subprocess
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Union

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "derivc-peers"
# For a peer's environment: without it, faults on fresh pages would be much of its time.
KEEP_FREED_MEMORY = {"MALLOC_MMAP_THRESHOLD_": str(1 << 25), "MALLOC_TRIM_THRESHOLD_": str(1 << 30)}
ROUNDS = 31
MICROSECONDS_PER_TURN = 30_000

# Does the work that many times, and returns the microseconds that it took in all.
Side = Callable[[int], float]


class BenchmarkError(Exception):
    """A workload cannot be measured, or its two sides disagree."""


@dataclass(frozen=True)
class Setting:
    build: Path
    pytorch: Path
    openblas: Path  # the library that our side loads


@dataclass(frozen=True)
class Comparison:
    ours_us: float
    peer: str
    peer_us: float

    def __str__(self) -> str:
        ratio = self.peer_us / self.ours_us
        ours, peer = (f"{us:.{1 if us >= 10 else 3}f}" for us in (self.ours_us, self.peer_us))
        return f"{ours}\t{self.peer}\t{peer}\t{ratio:.2f}"


# A workload's figures, and remarks on them.
Report = Iterator[Union[Comparison, str]]


def installed(name: str, sign: str, *packages: str) -> Path:
    """The cache's prefix of that name. Unless it has the file `sign`, conda-forge fills it."""
    prefix = CACHE / name
    if not (prefix / sign).exists() and shutil.which("micromamba"):
        command = ["micromamba", "create", "-y", "-q", "-p", str(prefix), "-c", "conda-forge"]
        subprocess.run([*command, *packages], stdout=sys.stderr)
    if not (prefix / sign).exists():
        raise BenchmarkError(f"cannot install {' '.join(packages)} in {prefix} with micromamba")
    return prefix


def jax_python() -> Path:
    """A Python with JAX and CasADi."""
    return installed("jax", "bin/python", "jax=0.10", "jaxlib=*=cpu*", "casadi") / "bin/python"


def thread_limits(count: int) -> dict[str, str]:
    """The environment, with each library held to that many threads. XLA goes by `on_cpus`."""
    limits = {f"{pool}_NUM_THREADS": str(count) for pool in ("OMP", "MKL", "OPENBLAS")}
    return {**os.environ, **limits}


@contextmanager
def on_cpus(count: int) -> Iterator[None]:
    """Keeps the processes that start meanwhile on the same CPUs, as CPUs differ in speed."""
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, sorted(allowed)[-count:])
    try:
        yield
    finally:
        os.sched_setaffinity(0, allowed)


def relay(command: Sequence[object], environment: dict[str, str]) -> Report:
    """What a program on one CPU prints: a Comparison after `row` and a tab, or else a remark."""
    with on_cpus(1):
        done = subprocess.run(
            [*map(str, command)],
            env={**environment, **KEEP_FREED_MEMORY},
            stdout=subprocess.PIPE,
            text=True,
        )
    if done.returncode:
        raise BenchmarkError(f"{command[0]} failed")
    for line in done.stdout.splitlines():
        kind, *rest = line.split("\t")
        yield Comparison(float(rest[0]), rest[1], float(rest[2])) if kind == "row" else line


def _steps_per_turn(side: Side) -> int:
    """Finding the count also warms the side up."""
    steps = 1
    side(steps)
    while side(steps) < MICROSECONDS_PER_TURN:
        steps *= 2
    return steps


def interleave(ours: Side, peer_name: str, peer: Side) -> Comparison:
    """The median time of one step on each side."""
    our_steps, peer_steps = _steps_per_turn(ours), _steps_per_turn(peer)
    our_times, peer_times = [], []
    for _ in range(ROUNDS):
        our_times.append(ours(our_steps) / our_steps)
        peer_times.append(peer(peer_steps) / peer_steps)
    return Comparison(statistics.median(our_times), peer_name, statistics.median(peer_times))
