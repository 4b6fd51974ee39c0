"""Workloads whose sides are programs: workloads/NAME.c against workloads/NAME.cpp."""

from __future__ import annotations

import math
import os
import subprocess
import sys
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from measure import BenchmarkError, Comparison, Setting, Side, interleave

HERE = Path(__file__).resolve().parent
ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1")
GRADIENT_TOLERANCE = 1e-4  # relative to the largest element


def _build_peer(setting: Setting, name: str) -> Path:
    prefix, libraries = setting.pytorch, setting.pytorch / "lib"
    program = setting.build / "bench" / f"{name}-libtorch-{zlib.crc32(bytes(prefix)):08x}"
    sources = [HERE / "workloads" / f"{name}.cpp", HERE / "worker.c"]
    newest = max(path.stat().st_mtime for path in [*sources, *HERE.rglob("*.h")])
    if program.exists() and program.stat().st_mtime > newest:
        return program
    print(f"building the libtorch side of {name}", file=sys.stderr)
    command = ["g++", "-std=c++20", "-O2", *map(str, sources), "-o", str(program)]
    command += [f"-I{prefix}/include", f"-I{prefix}/include/torch/csrc/api/include"]
    command += [f"-L{libraries}", f"-Wl,-rpath,{libraries}", f"-Wl,-rpath-link,{libraries}"]
    command += ["-ltorch_cpu", "-lc10", *map(str, libraries.glob("libstdc++.so"))]
    if subprocess.run(command).returncode != 0:
        raise BenchmarkError(f"cannot build against the PyTorch in {prefix}")
    return program


@contextmanager
def _worker(program: Path) -> Iterator[tuple[list[float], Side]]:
    """Starts a side, and gives its gradients and a way to time it. See worker.c."""
    pipe, environment = subprocess.PIPE, {**os.environ, **ONE_THREAD}
    with subprocess.Popen([program], stdin=pipe, stdout=pipe, text=True, env=environment) as child:

        def answer() -> str:
            line: str = child.stdout.readline() if child.stdout else ""
            if not line:
                raise BenchmarkError(f"{program.name} stopped with status {child.wait()}")
            return line

        def run(steps: int) -> float:
            print(steps, file=child.stdin, flush=True)
            return float(answer())

        yield [float(word) for word in answer().split()], run


def _require_same(ours: list[float], theirs: list[float]) -> None:
    if not ours or len(ours) != len(theirs):
        raise BenchmarkError(f"{len(ours)} gradient elements here, {len(theirs)} from the peer")
    allowed = GRADIENT_TOLERANCE * max(map(abs, theirs))
    for index, (our, their) in enumerate(zip(ours, theirs)):
        if not math.isclose(our, their, rel_tol=0, abs_tol=allowed):
            raise BenchmarkError(f"gradient element {index} is {our} here, {their} from the peer")


def against_libtorch(setting: Setting, name: str) -> Comparison:
    with (
        _worker(_build_peer(setting, name)) as (peer_gradients, peer),
        _worker(setting.build / "bench" / name) as (our_gradients, ours),
    ):
        _require_same(our_gradients, peer_gradients)
        return interleave(ours, "libtorch", peer)
