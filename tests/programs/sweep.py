"""Compiles the samples of every op as stand-alone C, and compares it with the runtime: see
docs/fuzzing.md."""

import argparse
import os
import sys
from pathlib import Path

SOURCE = Path(__file__).resolve().parents[2]


def parse_options():
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    add = parser.add_argument
    add("pattern", nargs="?", default="", help="for the names of the ops to try")
    add("--build", type=Path, default=SOURCE / "build", help="the build to try")
    add("--jobs", type=int, default=len(os.sched_getaffinity(0)))
    add("--optimisation", choices=[*"0123s"], default="0", help="of the C")
    return parser.parse_args()


def main():
    options = parse_options()
    # Threads would not survive a fork.
    os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")
    sys.path[:0] = [str(options.build / "python"), str(SOURCE / "tests/support")]
    from sweep_judge import sweep

    return 0 if sweep(options, (SOURCE / "docs/ops.md").read_text()) else 1


if __name__ == "__main__":
    sys.exit(main())
