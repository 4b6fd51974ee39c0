"""Builds a project's ops with `derivc gen --extend`, and calls them from Python."""

import ctypes
import os
import shlex
import tempfile
from pathlib import Path

from derivc._ops import Op
from project import BUILD, output_of

ENVIRONMENT = {**os.environ, "PKG_CONFIG_PATH": str(BUILD / "meson-uninstalled")}


class Extension:
    """Has the ops as attributes, by their C names. The C is not optimised, and so computes its
    functions without vector code, to other last bits than the library."""

    def __init__(self, schemas, script="", entries="", options=()):
        files = {"derivatives.yaml": entries, "ops.yaml": schemas, "ops.dv": script}
        flags = output_of("pkg-config", "--cflags", "--libs", "derivc", env=ENVIRONMENT)
        with tempfile.TemporaryDirectory() as folder:
            for name, text in files.items():
                Path(folder, name).write_text(text)
            generate = ["gen", *files, "--out", ".", "--extend", "--name", "own", *options]
            output_of(BUILD / "codegen/derivc", *generate, cwd=folder)
            self.source = Path(folder, "own_ops.c").read_text()
            build = ["cc", "-shared", "-fPIC", "-ftrapv", "-Wall", "-Werror", "own_ops.c"]
            output_of(*build, *shlex.split(flags), "-o", "own.so", cwd=folder)
            self.library = ctypes.CDLL(str(Path(folder, "own.so")))

    def __getattr__(self, name):
        return Op(ctypes.addressof(ctypes.c_char.in_dll(self.library, f"own_op_{name}")))
