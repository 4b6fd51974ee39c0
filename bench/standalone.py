"""The workloads of the stand-alone target. They run in the Python that has JAX and CasADi."""

from __future__ import annotations

import ctypes
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from measure import Comparison, Report, Setting, Side, interleave, jax_python, relay, thread_limits

HERE = Path(__file__).resolve().parent
MODELS = HERE.parent / "tests/checks/models"
FLAGS = ["-O3", "-march=native", "-shared", "-fPIC", "-fno-semantic-interposition"]
# For each robot: the sizes of its tensors, its other arguments, and the sizes of its results.
ROBOTS: dict[str, tuple[list[int], list[float], list[int]]] = {
    "cartpole": ([4, 1], [0.02], [4]),
    "quadrotor": ([13, 4], [0.01], [13]),
    "arm": ([7], [], [3, 9]),
}
# For each loss: its op, its dtype, the shapes of its tensors, and those that want a gradient.
LOSSES: dict[str, tuple[str, str, list[Any], range]] = {
    "chain": ("iterated", "float32", [8, 8], range(2)),
    "perceptron": (
        "perceptron",
        "float32",
        [(1, 16), "label", (32, 16), 32, (32, 32), 32, (10, 32), 10],
        range(2, 8),
    ),
    "mixture": ("mixture", "float64", [25, (25, 10), (25, 10), (25, 10, 10), (1000, 10)], range(4)),
    "kalman": ("kalman", "float64", [(4, 4), 4, (50, 2)], range(2)),
}
WORKLOADS = ("jacobian", "hessian", "residual", *LOSSES)

Array = Any


def workload(name: str, setting: Setting) -> Report:
    command = [jax_python(), "-B", __file__, name, setting.build / "codegen/derivc"]
    yield from relay(command, {**thread_limits(1), "PYTHONPATH": str(HERE / "sides")})


@dataclass
class Workshop:
    """Compiles both sides in one folder, with the same flags."""

    derivc: str
    folder: Path

    def side(self, name: str, files: list[Any], head: str, call: str, arrays: list[Array]) -> Side:
        """Repeats a call in which `p` has the arrays. It has a file to itself, as a user's has."""
        loop = self.folder / f"{name}_loop.c"
        loop.write_text(f"{head}\nvoid repeat(long n, void **p) {{ while (n--) {call}; }}\n")
        library = self.folder / f"{name}.so"
        subprocess.run(["gcc", *FLAGS, loop, *files, "-lm", "-o", library], check=True)
        repeat = ctypes.CDLL(str(library)).repeat

        def run(steps: int) -> float:
            pointers = (ctypes.c_void_p * len(arrays))(*(each.ctypes.data for each in arrays))
            started = time.process_time()
            repeat(ctypes.c_long(steps), pointers)
            return (time.process_time() - started) * 1e6

        run(1)
        return run

    def ours(self, op: str, derivative: str, arguments: Sequence[Array | float]) -> Side:
        import numpy as np

        spec = [MODELS / "native_functions.yaml", MODELS / "models.dv"]
        options = ["--extend", "--name", op, "--target", "standalone", "--select", f"^{op}$"]
        generate = [self.derivc, "gen", *map(str, spec), "--out", str(self.folder), *options]
        subprocess.run(generate, check=True, stdout=subprocess.DEVNULL)
        arrays = [np.asarray(each) for each in arguments]
        passed = [
            f"*(double *)p[{i}]" if isinstance(each, float) else f"p[{i}]"
            for i, each in enumerate(arguments)
        ]
        head = f'#include "{op}.h"\n'
        head += f"static _Alignas(64) char work[{op.upper()}_{op.upper()}_WORK_BYTES + 1];"
        call = f"{op}_{op}_{derivative}({', '.join(passed)}, work)"
        return self.side(op, [self.folder / f"{op}.c"], head, call, arrays)

    def casadi(self, function: Any, inputs: list[Array]) -> tuple[Side, list[Array]]:
        """Also gives its results, as dense matrices."""
        import casadi
        import numpy as np

        name = function.name()
        generator = casadi.CodeGenerator(name, {"with_header": True})
        generator.add(function)
        source = generator.generate(f"{self.folder}/")
        outputs = [np.zeros(function.nnz_out(i)) for i in range(function.n_out())]
        head = f'#include "{name}.h"\nstatic double w[{function.sz_w() + 1}];'
        call = f"{name}((const double **)p, (double **)p + {len(inputs)}, 0, w, 0)"
        side = self.side(name, [source], head, call, inputs + outputs)
        return side, [casadi.DM(function.sparsity_out(i), v).full() for i, v in enumerate(outputs)]


def _random(shape: Any, dtype: str = "float64") -> Array:
    import numpy as np

    if shape == "label":
        return np.array([3], np.int64)
    return np.random.uniform(-0.9, 0.9, shape).astype(dtype)


def _require_same(ours: Sequence[Array], theirs: Sequence[Array]) -> None:
    import numpy as np

    for our, their in zip(ours, theirs, strict=True):
        allowed = (1e-4 if our.dtype == "float32" else 1e-10) * np.abs(their).max()
        np.testing.assert_allclose(our.ravel(), np.ravel(their), rtol=0, atol=allowed)


def _robot(workshop: Workshop, op: str, derivative: str) -> Comparison:
    import casadi_side
    import numpy as np

    sizes, numbers, result_sizes = ROBOTS[op]
    tensors = [_random(size) for size in sizes]
    rows, columns = sum(result_sizes), sum(sizes)
    # A value or a seed for each result, as parts of one array.
    joined = _random(rows)
    parts = np.split(joined, np.cumsum(result_sizes)[:-1])
    matrix = np.zeros((rows if derivative == "jacobian" else columns, columns))
    ours = workshop.ours(op, derivative, [*tensors, *numbers, *parts, matrix])
    inputs = tensors + [np.array(number) for number in numbers]
    if derivative == "jacobian":
        peer, theirs = workshop.casadi(casadi_side.jacobian(op, sizes, len(numbers)), inputs)
        _require_same([joined, matrix], theirs)
    else:
        hessian = casadi_side.hessian(op, sizes, len(numbers))
        peer, theirs = workshop.casadi(hessian, [*inputs, joined])
        _require_same([np.triu(matrix)], theirs)
    return interleave(ours, "casadi", peer)


def _robots(workshop: Workshop, derivative: str) -> Report:
    found = []
    for op in ROBOTS:
        found.append(_robot(workshop, op, derivative))
        yield f"of {op}\t{found[-1]}"
    ours = statistics.geometric_mean(each.ours_us for each in found)
    yield Comparison(ours, "casadi", statistics.geometric_mean(each.peer_us for each in found))


def _residual(workshop: Workshop) -> Report:
    import numpy as np

    inputs = [_random(size) for size in (9, 3, 2)]
    outputs = [np.zeros(2), np.zeros((2, 12))]
    ours = workshop.ours("reproject", "jacobian", inputs + outputs)
    theirs = [np.zeros(2), np.zeros((2, 9)), np.zeros((2, 3))]
    files = [HERE / "sides/ceres.cpp", "-I/usr/include/eigen3", "-DNDEBUG"]
    files += ["-lceres", "-lglog", "-lstdc++"]
    peer = workshop.side("ceres", files, "void evaluate(void **p);", "evaluate(p)", inputs + theirs)
    _require_same(outputs, [theirs[0], np.hstack(theirs[1:])])
    yield interleave(ours, "ceres", peer)


def _loss(workshop: Workshop, name: str) -> Report:
    import jax
    import jax_side
    import numpy as np

    op, dtype, shapes, wanted = LOSSES[name]
    inputs = [_random(shape, dtype) for shape in shapes]
    outputs = [np.zeros((), dtype), *(np.zeros_like(inputs[i]) for i in wanted)]
    ours = workshop.ours(op, "vjp", [*inputs, np.ones((), dtype), *outputs])

    jax.config.update("jax_enable_x64", dtype == "float64")
    jax.config.update("jax_cpu_enable_async_dispatch", False)
    model: Callable[..., Array] = getattr(jax_side, op)
    step = jax.jit(jax.value_and_grad(model, wanted))
    arrays = [jax.numpy.array(each) for each in inputs]
    value, gradients = step(*arrays)
    _require_same(outputs, [value, *gradients])

    def peer(steps: int) -> float:
        started = time.process_time()
        for _ in range(steps):
            step(*arrays)[0].block_until_ready()
        return (time.process_time() - started) * 1e6

    yield interleave(ours, "jax", peer)


def main(name: str, derivc: str) -> None:
    import numpy as np

    np.random.seed(0)
    name = name.removeprefix("standalone-")
    with tempfile.TemporaryDirectory() as folder:
        workshop = Workshop(derivc, Path(folder))
        if name in LOSSES:
            report = _loss(workshop, name)
        else:
            report = _residual(workshop) if name == "residual" else _robots(workshop, name)
        for found in report:
            print(found if isinstance(found, str) else f"row\t{found}")


if __name__ == "__main__":
    main(*sys.argv[1:])
