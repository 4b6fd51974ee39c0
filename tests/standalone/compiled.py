"""Compiles ops for the stand-alone target, and calls them with NumPy arrays."""

import os
import re
import shlex
import subprocess
from pathlib import Path

import exported
from exported import STRICT

CC = shlex.split(os.environ.get("DERIVC_CC", "cc"))


def run(*command, folder=None):
    done = subprocess.run(command, capture_output=True, text=True, cwd=folder)
    if done.returncode:
        raise AssertionError(f"{Path(command[0]).name} fails:\n{done.stdout}{done.stderr[:3000]}")
    return done.stdout


def generate(folder, *spec):
    options = ["--extend", "--name", "m", "--target", "standalone", "--out", folder]
    run(os.environ["DERIVC"], "gen", *spec, *options)


def follow_page(name, folder):
    """Writes the files that a page of the manual shows, and runs its commands. Gives both texts."""
    page = (Path(__file__).parents[2] / "docs" / name).read_text()
    for text, file in re.findall(r"```\w+\n((?:#|//) (\S+)\n.*?)```", page, re.DOTALL):
        (folder / file).write_text(text)
    commands = re.search(r"```sh\n(.*?)```", page, re.DOTALL)[1]
    path = f"PATH={Path(os.environ['DERIVC']).parent}:{os.environ['PATH']}"
    return page, run("env", path, "sh", "-ec", commands, folder=folder)


class Library(exported.Library):
    def __init__(self, folder, *spec, optimisation="-O0"):
        generate(folder, *spec)
        self.source = Path(folder, "m.c").read_text()
        flags = [*STRICT, optimisation, "-shared", "-fPIC", "-Wl,--no-undefined"]
        run(*CC, *flags, "m.c", "-lm", "-o", "m.so", folder=folder)
        super().__init__(Path(folder, "m.so"), Path(folder, "m.h"))

    def call(self, op, derivative, *inputs):
        """Gives the arrays that the function writes."""
        return self.function(f"m_{op}", derivative)(*inputs)
