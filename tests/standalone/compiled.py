"""Compiles ops for the stand-alone target, and calls them with NumPy arrays."""

import ctypes
import os
import re
import shlex
import subprocess
from pathlib import Path

import numpy as np

CC = shlex.split(os.environ.get("DERIVC_CC", "cc"))
STRICT = ["-std=c99", "-pedantic", "-Wall", "-Wextra", "-Wshadow", "-Wdouble-promotion", "-Werror"]
TYPES = {"double": np.float64, "float": np.float32, "bool": np.bool_, "uint8_t": np.uint8}
TYPES |= {"int32_t": np.int32, "int64_t": np.int64}
GUARD = 16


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


class Status(Exception):
    pass


class Library:
    """All that it knows of the functions is read from their header, as a user would."""

    def __init__(self, folder, *spec, optimisation="-O0"):
        self.folder = Path(folder)
        generate(folder, *spec)
        self.header = (self.folder / "m.h").read_text()
        self.source = (self.folder / "m.c").read_text()
        flags = [*STRICT, optimisation, "-shared", "-fPIC", "-Wl,--no-undefined"]
        run(*CC, *flags, "m.c", "-lm", "-o", "m.so", folder=folder)
        self.library = ctypes.CDLL(str(self.folder / "m.so"))

    def macro(self, name):
        return int(re.search(rf"#define M_{name.upper()} (\d+)", self.header)[1])

    def call(self, op, derivative, *inputs):
        """Gives the arrays that the function writes."""
        name = f"m_{op}_{derivative}".rstrip("_")
        end = self.header.index(f"int {name}(")
        comment = self.header[self.header.rindex("/*", 0, end) : end]
        shapes = dict(re.findall(r"(?:in|out) +(\w+) +\[(.*)\]", comment))
        declared = self.header[end : self.header.index("void *work", end)]
        given, passed, kept, outputs = iter(inputs), [], [], []
        for constant, kind, star, port in re.findall(r"(const )?(\w+) (\*?)(\w+),", declared):
            if not star:
                passed.append(np.ctypeslib.as_ctypes_type(TYPES[kind])(next(given)))
                continue
            shape = tuple(map(int, re.findall(r"\d+", shapes[port])))
            if constant:
                kept.append(np.array(next(given), TYPES[kind], order="C").reshape(shape))
            else:
                outputs.append(self.guarded(shape, TYPES[kind], kept))
            passed.append(ctypes.c_void_p(kept[-1].ctypes.data))
        self.guarded((self.macro(f"{op}_work_bytes"),), np.uint8, kept)
        status = getattr(self.library, name)(*passed, ctypes.c_void_p(kept[-1].ctypes.data))
        for block in kept:
            assert block.base is not None or (block[-GUARD:] == 255).all(), "written past its end"
        if status:
            section = self.header[self.header.index(f"---- {op}(") :]
            raise Status(re.search(rf"\* +{status}  (.*)", section)[1])
        return outputs

    @staticmethod
    def guarded(shape, dtype, kept):
        size = int(np.prod(shape)) * np.dtype(dtype).itemsize
        kept.append(np.full(size + GUARD, 255, np.uint8))
        return kept[-1][:size].view(dtype).reshape(shape)

    def pattern(self, op, matrix):
        """The row and the column of each non-zero."""
        columns, count = self.macro(f"{op}_columns"), self.macro(f"{op}_{matrix}_nonzeros")
        starts, rows = (
            np.array((ctypes.c_int32 * size).in_dll(self.library, f"m_{op}_{matrix}_{part}"), int)
            for part, size in (("starts", columns + 1), ("rows", count))
        )
        return rows, np.repeat(np.arange(columns), np.diff(starts))
