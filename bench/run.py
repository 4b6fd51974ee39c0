"""Times derivc against its peers, and prints one tab-separated line per workload and peer."""

from __future__ import annotations

import argparse
import ctypes
import subprocess
import sys
from pathlib import Path

import compiled
import editor
import linter
import standalone
import torch_ops
from measure import CACHE, BenchmarkError, Setting, installed, thread_limits

HERE = Path(__file__).resolve().parent
OPENBLAS_VERSION = "0.3.34"
WORKLOADS = {
    "check": linter.check,
    "editor": editor.workload,
    "chain": compiled.small_model,
    "mlp-tiny": compiled.small_model,
    "mlp": compiled.model,
    "lstm": compiled.lstm,
    "cnn": compiled.model,
    "attention": compiled.model,
    "gmm": compiled.model,
    "gpt": compiled.script,
    "gpt-threads": compiled.gpt_threads,
    "rows": compiled.script,
    "backward": compiled.backward,
    "backward-threads": compiled.backward_threads,
    "torch-ops": torch_ops.workload,
    "torch-call": torch_ops.workload,
    **{f"standalone-{name}": standalone.workload for name in standalone.WORKLOADS},
}


def current_openblas() -> Path:
    library = "lib/libopenblas.so.0"
    return (
        installed(f"openblas-{OPENBLAS_VERSION}", library, f"openblas={OPENBLAS_VERSION}") / library
    )


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="scripts/bench", description=__doc__.splitlines()[0])
    parser.add_argument(
        "workloads", nargs="*", metavar="WORKLOAD", help=f"of {', '.join(WORKLOADS)}; default: all"
    )
    parser.add_argument(
        "--pytorch",
        type=Path,
        default=CACHE / "pytorch-2.14.1",
        metavar="PREFIX",
        help="a folder with PyTorch's include/ and lib/ (default: %(default)s)",
    )
    parser.add_argument(
        "--openblas",
        type=Path,
        metavar="LIBRARY",
        help="the libopenblas.so.0 to use (default: conda-forge's, installed with micromamba)",
    )
    parser.epilog = "'ops [OP | FILE]...' times single ops instead: those named or listed, or all."
    options = parser.parse_intermixed_args()
    for name in [] if options.workloads[:1] == ["ops"] else options.workloads:
        if name not in WORKLOADS:
            parser.error(f"no workload '{name}'; there is {', '.join(WORKLOADS)}")
    if not (options.pytorch / "lib" / "libtorch_cpu.so").exists():
        parser.error(
            f"no PyTorch in {options.pytorch}; name one with --pytorch, or install it there:\n"
            f"  micromamba create -p {options.pytorch} -c conda-forge pytorch-cpu=2.14.1 pyyaml"
        )
    if options.openblas and not options.openblas.is_file():
        parser.error(f"no file {options.openblas}")
    try:
        options.openblas = options.openblas or current_openblas()
    except BenchmarkError as error:
        parser.error(f"{error}; name a library with --openblas")
    return options


def describe_blas(library: Path) -> str:
    """Includes the name of the kernel that OpenBLAS chose for this CPU."""
    get_config = ctypes.CDLL(str(library)).openblas_get_config
    get_config.restype = ctypes.c_char_p
    return str(get_config().decode())


def sweep_ops(setting: Setting, names: list[str]) -> int:
    environment = {**thread_limits(1), "PYTHONPATH": str(setting.build / "python")}
    command = [setting.pytorch / "bin" / "python", "-B", HERE / "op_sweep.py", setting.openblas]
    return subprocess.run([*map(str, command), *names], env=environment).returncode


def main() -> int:
    options = parse_options()
    setting = Setting(HERE.parent / "build", options.pytorch.resolve(), options.openblas.resolve())
    print(f"# {describe_blas(setting.openblas)}", flush=True)
    if options.workloads[:1] == ["ops"]:
        return sweep_ops(setting, options.workloads[1:])
    print("# workload\tours_us\tpeer\tpeer_us\tratio", flush=True)
    for name in options.workloads or WORKLOADS:
        try:
            for found in WORKLOADS[name](name, setting):
                print(
                    f"# {name} {found}" if isinstance(found, str) else f"{name}\t{found}",
                    flush=True,
                )
        except BenchmarkError as error:
            print(f"{name}: {error}", file=sys.stderr)
            return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
