"""A project that a test writes, and builds with the tool and the runtime under test."""

import functools
import os
import shlex
import sys
import tempfile
from pathlib import Path

import derivc
from project import BUILD, output_of

ENVIRONMENT = {**os.environ, "PKG_CONFIG_PATH": str(BUILD / "meson-uninstalled")}
UNOPTIMISED = ("-O0", "-ftrapv")


class Extension:
    """Has the ops as attributes. Unless the flags say otherwise the C is not optimised, and so
    computes its functions without vector code, to other last bits than the library."""

    def __init__(self, schemas, script="", entries="", flags=UNOPTIMISED, **options):
        self._temporary = tempfile.TemporaryDirectory()
        self.folder = Path(self._temporary.name)
        texts = {"derivatives.yaml": entries, "ops.yaml": schemas, "ops.dv": script}
        self.files = [self.folder / name for name in texts]
        for file, text in zip(self.files, texts.values()):
            file.write_text(text)
        options = {"name": "own", "flags": [*flags, "-Wall", "-Werror"], **options}
        self.ops = derivc.compile(*self.files, cache=self.folder / "cache", **options)
        (self.library,) = self.folder.glob("cache/*.so")

    def __getattr__(self, name):
        return getattr(self.ops, name)

    def __del__(self):
        self._temporary.cleanup()

    def derivc(self, *command):
        """What a command of the tool prints about the project."""
        tool = BUILD / "codegen/derivc"
        return output_of(tool, *command, *self.files, "--extend", "--name", "own")

    @functools.cached_property
    def source(self):
        self.derivc("gen", "--out", self.folder)
        return (self.folder / "own_ops.c").read_text()

    def run_python(self, script):
        """Runs a script, whose argument is the library."""
        return output_of(sys.executable, script, self.library)

    def test_program(self):
        """Builds the generated test, on top of the library that has the ops."""
        self.derivc("gen", "--out", self.folder)
        flags = output_of("pkg-config", "--cflags", "--libs", "derivc", env=ENVIRONMENT)
        flags += f" {os.environ.get('LDFLAGS', '')}"
        program = self.folder / "own_test"
        build = ["cc", self.folder / "own_test.c", self.library, *shlex.split(flags)]
        output_of(*build, "-o", program, f"-Wl,-rpath,{BUILD / 'runtime'}")
        return program
