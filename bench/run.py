"""Times derivc against its peers, and prints one tab-separated line per workload and peer.

A workload is a file workloads/NAME.py, whose `compare(setting)` yields a Comparison per peer.
"""

from __future__ import annotations

import argparse
import ctypes
import os
import runpy
import sys
from pathlib import Path

from measure import BenchmarkError, Setting

HERE = Path(__file__).resolve().parent
WORKLOADS = {path.stem: path for path in sorted((HERE / "workloads").glob("*.py"))}
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="scripts/bench", description=__doc__.splitlines()[0])
    parser.add_argument(
        "workloads", nargs="*", metavar="WORKLOAD", help=f"of {', '.join(WORKLOADS)}; default: all"
    )
    parser.add_argument(
        "--pytorch",
        type=Path,
        default=CACHE / "derivc-peers" / "pytorch-2.14.1",
        metavar="PREFIX",
        help="a folder with PyTorch's include/ and lib/ (default: %(default)s)",
    )
    options = parser.parse_intermixed_args()
    for name in options.workloads:
        if name not in WORKLOADS:
            parser.error(f"no workload '{name}'; there is {', '.join(WORKLOADS)}")
    if not (options.pytorch / "lib" / "libtorch_cpu.so").exists():
        parser.error(
            f"no PyTorch in {options.pytorch}; name one with --pytorch, or install it there:\n"
            f"  micromamba create -p {options.pytorch} -c conda-forge pytorch-cpu=2.14.1 pyyaml"
        )
    return options


def describe_blas(build: Path) -> str:
    """Includes the name of the kernel that OpenBLAS chose for this CPU."""
    get_config = ctypes.CDLL(str(build / "runtime" / "libderivc.so")).openblas_get_config
    get_config.restype = ctypes.c_char_p
    return str(get_config().decode())


def main() -> int:
    options = parse_options()
    setting = Setting(HERE.parent / "build", options.pytorch.resolve())
    print(f"# {describe_blas(setting.build)}")
    print("# workload\tours_us\tpeer\tpeer_us\tratio", flush=True)
    for name in options.workloads or WORKLOADS:
        try:
            for found in runpy.run_path(str(WORKLOADS[name]))["compare"](setting):
                times = f"{found.ours_us:.1f}\t{found.peer}\t{found.peer_us:.1f}"
                print(f"{name}\t{times}\t{found.peer_us / found.ours_us:.2f}", flush=True)
        except BenchmarkError as error:
            print(f"{name}: {error}", file=sys.stderr)
            return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
