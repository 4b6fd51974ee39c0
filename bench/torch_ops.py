"""The workloads of a generated package for PyTorch. They run in PyTorch's own Python."""

from __future__ import annotations

import importlib
import math
import os
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from measure import Comparison, Report, Setting, Side, interleave, relay

OPS = Path(__file__).resolve().parents[1] / "tests/checks/five_ops"
SHAPES = {"swiglu": [(1024, 1024), (1024, 1024)], "snake": [(1024, 1024), (1024, 1)]}


def workload(name: str, setting: Setting) -> Report:
    python = setting.pytorch / "bin/python"
    spec = [OPS / file for file in ("derivatives.yaml", "native_functions.yaml", "ops.dv")]
    # Inductor's vector code needs Sleef, which conda-forge keeps apart from libtorch.
    sleef = setting.pytorch / "lib/libsleef.so"
    environment = {**os.environ, **({"LD_PRELOAD": str(sleef)} if sleef.exists() else {})}
    with tempfile.TemporaryDirectory() as folder:
        environment["TORCHINDUCTOR_CACHE_DIR"] = f"{folder}/inductor"
        generate = [setting.build / "codegen/derivc", "gen", *spec, "--out", f"{folder}/out"]
        generate += ["--extend", "--name", "mine", "--target", "torch"]
        install = [python, "-m", "pip", "install", "-q", "--no-index", "--no-build-isolation"]
        install += ["--no-deps", "--root-user-action=ignore", "--target", folder, f"{folder}/out"]
        for command in (generate, install):
            list(relay(command, environment))
        yield from relay([python, "-B", __file__, name, folder], environment)


def _compare(ours: Any, peer_name: str, peer: Any, shapes: list[Any]) -> Comparison:
    import torch

    torch.manual_seed(0)
    inputs = [(torch.rand(shape) * 1.8 - 0.9).requires_grad_() for shape in shapes]
    grad = torch.rand(shapes[0])

    def step(op: Callable[..., Any]) -> Any:
        result = op(*inputs)
        return result, torch.autograd.grad(result, inputs, grad)

    def side(op: Callable[..., Any]) -> Side:
        def run(steps: int) -> float:
            started = time.thread_time()
            for _ in range(steps):
                step(op)
            return (time.thread_time() - started) * 1e6

        return run

    torch.testing.assert_close(step(ours), step(peer), rtol=1e-4, atol=1e-4)
    return interleave(side(ours), peer_name, side(peer))


def _as_custom_op() -> Any:
    import torch

    schema = "(Tensor gate, Tensor up) -> Tensor"
    op = torch.library.custom_op("peer::swiglu", mutates_args=(), schema=schema)(
        lambda gate, up: gate * gate.sigmoid() * up
    )

    def backward(ctx: Any, grad: Any) -> Any:
        gate, up = ctx.saved_tensors
        opened = gate.sigmoid()
        through = grad * opened
        return through * up * (1 + gate * (1 - opened)), through * gate

    op.register_autograd(
        backward, setup_context=lambda ctx, inputs, output: ctx.save_for_backward(*inputs)
    )
    return op


def main(name: str, folder: str) -> None:
    import torch

    torch.set_num_threads(1)
    sys.path += [folder, str(OPS)]
    mine, expected = importlib.import_module("mine"), importlib.import_module("expected").OPS
    if name == "torch-call":
        print(f"row\t{_compare(mine.swiglu, 'custom_op', _as_custom_op(), [(8,), (8,)])}")
        return
    if not importlib.import_module("torch._inductor.cpu_vec_isa").valid_vec_isa_list():
        sys.exit("Inductor cannot build vector code here, so it would be no fair peer")
    for peer, prepare in (("eager", lambda function: function), ("inductor", torch.compile)):
        found = []
        for op, shapes in SHAPES.items():
            found.append(_compare(getattr(mine, op), peer, prepare(expected[op][0]), shapes))
            print(f"{op}: {found[-1]}")
        ours_us = math.sqrt(math.prod(each.ours_us for each in found))
        peer_us = math.sqrt(math.prod(each.peer_us for each in found))
        print(f"row\t{Comparison(ours_us, peer, peer_us)}")


if __name__ == "__main__":
    main(*sys.argv[1:])
