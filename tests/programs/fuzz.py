"""Tries the compiler on random programs: see docs/fuzzing.md."""

import argparse
import os
import random
import shutil
import sys
from pathlib import Path


def positive(text):
    if int(text) < 1:
        raise argparse.ArgumentTypeError("must be at least 1")
    return int(text)


def parse_options():
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    add = parser.add_argument
    add(
        "--build",
        type=Path,
        default=Path(__file__).resolve().parents[2] / "build",
        help="the build to try",
    )
    add("--seed", type=int, default=random.randrange(10**6), help="by default a random one")
    add("--first", type=int, default=0, help="the number of the first program")
    add("--count", type=positive, help="how many programs to try")
    add("--seconds", type=positive, help="start no more after this long; 60 if there is no count")
    add("--jobs", type=positive, default=len(os.sched_getaffinity(0)))
    add("--compiler", action="append", help="may be repeated; by default gcc and clang")
    add("--optimisation", action="append", choices=[*"0123s"], help="likewise; by default 0 and 2")
    levels = ["baseline", "avx2", "avx512"]
    add("--vector-level", action="append", choices=levels, help="likewise; by default all that run")
    add("--pytorch", type=Path, metavar="PREFIX", help="compare with the PyTorch in PREFIX too")
    add("--no-pytorch", dest="pytorch", action="store_const", const=None)
    targets = ["runtime", "torch", "standalone"]
    add("--target", choices=targets, default="runtime", help="that of `gen`")
    add("--reproductions", type=int, default=1, help="how many to print of each kind of failure")
    add("--shrink-seconds", type=int, default=60, help="the time to shrink each for, at most")
    options = parser.parse_args()

    options.build = options.build.resolve()
    options.optimisation = options.optimisation or ["0", "2"]
    options.compiler = options.compiler or ["gcc", "clang"]
    options.seconds = options.seconds or (None if options.count else 60)
    for compiler in options.compiler:
        if not shutil.which(compiler):
            parser.error(f"there is no compiler '{compiler}'; name those to use with --compiler")
    if not (options.build / "python/derivc").is_dir():
        parser.error(f"{options.build} is not a build of derivc; name one with --build")
    if options.pytorch and not (options.pytorch / "bin/python").exists():
        parser.error(f"{options.pytorch} has no bin/python")
    if options.target == "torch" and not options.pytorch:
        parser.error("--target torch needs PyTorch")
    return options


def main():
    options = parse_options()
    # Threads would not survive a fork.
    os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", MKL_NUM_THREADS="1")
    if options.pytorch and Path(sys.prefix).resolve() != options.pytorch.resolve():
        python = options.pytorch / "bin/python"
        os.execv(python, [python, "-B", *sys.argv])
    sys.path[:0] = [str(options.build / "python"), str(Path(__file__).parents[1] / "support")]
    from campaign import Campaign

    return 1 if Campaign(options).run() else 0


if __name__ == "__main__":
    sys.exit(main())
