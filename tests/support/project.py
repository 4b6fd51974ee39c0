"""Where the sources and the build under test are. Meson sets the variables."""

import os
import subprocess
from pathlib import Path

SOURCE = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ["DERIVC_BUILD"])


def run(*command, **options):
    return subprocess.run([*map(str, command)], capture_output=True, text=True, **options)


def output_of(*command, **options):
    done = run(*command, **options)
    if done.returncode != 0:
        raise AssertionError(f"{command[0]} gave {done.returncode}:\n{done.stdout}{done.stderr}")
    return done.stdout
