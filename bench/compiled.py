"""Workloads whose sides are programs, each a file of sides/ that speaks as worker.c does."""

from __future__ import annotations

import hashlib
import math
import os
import signal
import statistics
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from measure import (
    CACHE,
    KEEP_FREED_MEMORY,
    BenchmarkError,
    Comparison,
    Report,
    Setting,
    Side,
    interleave,
    jax_python,
    on_cpus,
    thread_limits,
)

HERE = Path(__file__).resolve().parent
GRADIENT_TOLERANCE = 1e-4  # relative to the gradient's largest element
BACKWARD_OPS = ("acos", "erf", "atan2", "div", "addcdiv")

Gradients = list[list[float]]


@dataclass(frozen=True)
class Job:
    """The arguments of worker.c."""

    workload: str
    model_suffix: str = ""
    stretch: int = 1
    threads: int = 1


def _compile(prefix: Path, output: Path, arguments: list[object]) -> None:
    partial = output.with_name(f"{output.name}.{os.getpid()}")
    output.parent.mkdir(parents=True, exist_ok=True)
    if subprocess.run(["g++", *map(str, arguments), "-o", str(partial)]).returncode != 0:
        raise BenchmarkError(f"cannot build against the PyTorch in {prefix}")
    partial.replace(output)


def _libtorch_side(setting: Setting) -> Path:
    """PyTorch's headers are slow to compile, so the object is cached by what it is made of."""
    prefix, libraries = setting.pytorch, setting.pytorch / "lib"
    source = HERE / "sides" / "libtorch.cpp"
    version = prefix / "include/torch/csrc/api/include/torch/version.h"
    made_of = [bytes(prefix), *(path.read_bytes() for path in (source, HERE / "worker.h", version))]
    key = hashlib.sha256(b"\0".join(made_of)).hexdigest()[:16]
    compiled = CACHE / "bench" / f"libtorch-{key}.o"
    if not compiled.exists():
        print("compiling the libtorch side", file=sys.stderr)
        includes = [f"-I{prefix}/include", f"-I{prefix}/include/torch/csrc/api/include"]
        _compile(prefix, compiled, ["-std=c++20", "-O2", "-c", source, *includes])

    program, worker = setting.build / f"bench/libtorch-{key}", setting.build / "bench/libworker.a"
    if not program.exists() or program.stat().st_mtime < worker.stat().st_mtime:
        paths = [f"-L{libraries}", f"-Wl,-rpath,{libraries}", f"-Wl,-rpath-link,{libraries}"]
        needed = ["-ltorch_cpu", "-lc10", *libraries.glob("libstdc++.so")]
        _compile(prefix, program, [compiled, worker, *paths, *needed])
    return program


def _command(setting: Setting, side: str, job: Job, mode: str) -> list[object]:
    built = setting.build / "bench"
    if side == "jax":
        source = HERE / "sides" / "jax_side.py"
        return [jax_python(), "-B", source, built / "print_inputs", job.workload, job.threads]
    program = _libtorch_side(setting) if side == "libtorch" else built / f"{side}_side"
    return [program, job.workload, job.model_suffix, job.stretch, job.threads, mode]


def _start(setting: Setting, side: str, job: Job, mode: str) -> subprocess.Popen[str]:
    command, environment = _command(setting, side, job, mode), thread_limits(job.threads)
    if side == "derivc":
        environment["LD_PRELOAD"] = str(setting.openblas)
    if side == "jax":
        environment.update(KEEP_FREED_MEMORY)
    pipe = subprocess.PIPE
    return subprocess.Popen(
        [*map(str, command)], stdin=pipe, stdout=pipe, text=True, env=environment
    )


def _answer(child: subprocess.Popen[str]) -> str:
    line: str = child.stdout.readline() if child.stdout else ""
    if not line:
        raise BenchmarkError(f"{child.args!r} stopped with status {child.wait()}")
    return line.strip()


@contextmanager
def _worker(setting: Setting, side: str, job: Job) -> Iterator[tuple[Gradients, Side]]:
    """Starts a side, and gives its gradients and a way to time it.

    It is stopped between its turns, or its idle threads would spin during those of the other.
    """
    with _start(setting, side, job, "time") as child:

        def run(steps: int) -> float:
            child.send_signal(signal.SIGCONT)
            print(steps, file=child.stdin, flush=True)
            microseconds = float(_answer(child))
            child.send_signal(signal.SIGSTOP)
            return microseconds

        try:
            yield [[*map(float, line.split())] for line in iter(lambda: _answer(child), "")], run
        finally:
            child.send_signal(signal.SIGCONT)


def _require_same(ours: Gradients, theirs: Gradients) -> None:
    if not ours or [*map(len, ours)] != [*map(len, theirs)]:
        raise BenchmarkError("the peer's gradients differ from ours in number or size")
    for number, (our_values, their_values) in enumerate(zip(ours, theirs)):
        allowed = GRADIENT_TOLERANCE * max(map(abs, their_values))
        for our, their in zip(our_values, their_values):
            if not math.isclose(our, their, rel_tol=0, abs_tol=allowed):
                raise BenchmarkError(f"gradient {number} has {our} where the peer's has {their}")


def compare(setting: Setting, job: Job, peer_name: str = "libtorch") -> Comparison:
    with (
        on_cpus(job.threads),
        _worker(setting, peer_name, replace(job, model_suffix="")) as (peer_gradients, peer),
        _worker(setting, "derivc", job) as (our_gradients, ours),
    ):
        _require_same(our_gradients, peer_gradients)
        return interleave(ours, peer_name, peer)


def _peak_bytes(setting: Setting, side: str, job: Job) -> int:
    with _start(setting, side, job, "memory") as child:
        return int(_answer(child))


def small_model(name: str, setting: Setting) -> Report:
    yield compare(setting, Job(name))


def model(name: str, setting: Setting) -> Report:
    for peer in ("jax", "libtorch"):
        yield compare(setting, Job(name), peer)
    ours, theirs = (_peak_bytes(setting, side, Job(name)) for side in ("derivc", "libtorch"))
    yield f"peak tensor bytes\t{ours}\tlibtorch\t{theirs}\t{theirs / ours:.2f}"


def lstm(name: str, setting: Setting) -> Report:
    yield from model(name, setting)
    yield f"op by op\t{compare(setting, Job(name, '-op-by-op'))}"


def script(name: str, setting: Setting) -> Report:
    yield compare(setting, Job(name), "jax")
    yield f"peak tensor bytes\t{_peak_bytes(setting, 'derivc', Job(name))}"


def gpt_threads(_name: str, setting: Setting) -> Report:
    yield compare(setting, Job("gpt", threads=2), "jax")


def _backward_ops(setting: Setting, peer: str, stretch: int, threads: int) -> Report:
    found = []
    for op in BACKWARD_OPS:
        found.append(compare(setting, Job(op, stretch=stretch, threads=threads), peer))
        yield f"of {op}\t{found[-1]}"
    ours = statistics.geometric_mean(each.ours_us for each in found)
    yield Comparison(ours, peer, statistics.geometric_mean(each.peer_us for each in found))


def backward(_name: str, setting: Setting) -> Report:
    for peer in ("libtorch", "loop"):
        yield from _backward_ops(setting, peer, stretch=1, threads=1)


def backward_threads(_name: str, setting: Setting) -> Report:
    yield from _backward_ops(setting, "libtorch", stretch=4, threads=2)
