"""Compiles many programs into one shared library, as a project compiles its own ops."""

import ctypes
import os
import re
import subprocess
import tempfile
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from compare import Failure, Trial
from derivc._ops import Op
from program import spec_of

PROJECT = "fuzz"
SECONDS = 600


@dataclass(frozen=True)
class Configuration:
    compiler: str
    optimisation: str
    vector_level: str


def run(command, **options):
    return subprocess.run(command, capture_output=True, text=True, timeout=SECONDS, **options)


class Installation:
    """What pkg-config says of a build folder."""

    def __init__(self, build):
        def ask(*question):
            environment = {**os.environ, "PKG_CONFIG_PATH": str(build / "meson-uninstalled")}
            return run(["pkg-config", *question, "derivc"], env=environment, check=True).stdout

        self.tool = ask("--variable=derivc").strip()
        self.compile_flags = (ask("--cflags") + ask("--variable=generated_cflags")).split()
        self.link_flags = ask("--libs").split()


class Ops:
    """Finds the compiled ops of one program by name."""

    def __init__(self, library, prefix):
        self.library, self.prefix = library, prefix

    def __call__(self, name):
        table = ctypes.c_char.in_dll(self.library, f"{PROJECT}_op_{self.prefix}{name}")
        return Op(ctypes.addressof(table))


def _problem(check, text):
    """Messages that differ only in names and numbers are one kind."""
    line = next((line for line in text.splitlines() if "error" in line), text.strip())
    summary = re.sub(
        r"'[^']*'|\u2018[^\u2019]*\u2019|\d+", "_", line.partition("error: ")[2] or line
    )
    return Failure(check, summary[:100], "\n".join(text.splitlines()[:12]))


class Builder:
    trial = Trial

    def __init__(self, installation, configuration):
        self.installation, self.configuration = installation, configuration

    def build(self, sources):
        """For each source its Ops, or the Failure of `gen` or of the C compiler."""
        sources = list(dict.fromkeys(sources))
        if not sources:
            return {}
        with tempfile.TemporaryDirectory(prefix="derivc-programs-") as name:
            folder = Path(name)
            done = self._generate(sources, folder)
            if done.returncode == 1 and (refused := self._refusals(sources, done.stderr)):
                return refused | self.build([text for text in sources if text not in refused])
            check = "gen fails"
            if done.returncode == 0:
                check, done = "the C does not compile", self._compile(folder)
            if done.returncode == 0:
                ops_of = self._load(folder)
                return {text: ops_of(f"p{index}_") for index, text in enumerate(sources)}
        if len(sources) == 1:
            return {sources[0]: _problem(check, done.stderr or f"status {done.returncode}")}
        half = len(sources) // 2
        return self.build(sources[:half]) | self.build(sources[half:])

    def _generate(self, sources, folder):
        files = {"derivatives.yaml": ""}
        for index, source in enumerate(sources):
            files[f"p{index}.yaml"], files[f"p{index}.dv"] = self._spec(source, f"p{index}_")
        for name, text in files.items():
            (folder / name).write_text(text)
        options = ["--out", ".", "--extend", *self._target(folder)]
        return run([self.installation.tool, "gen", *files, *options], cwd=folder)

    def _spec(self, source, prefix):
        return spec_of(source, prefix)

    def _target(self, folder):
        return ["--name", PROJECT]

    def _load(self, folder):
        return partial(Ops, ctypes.CDLL(str(folder / "ops.so")))

    def _refusals(self, sources, report):
        """Each program has files of its own, so a diagnostic says whose it is."""
        found = {}
        for error in re.finditer(r"^p(\d+)\.\w+:[\d:]+ error: .*(\n .*)*", report, re.MULTILINE):
            found.setdefault(sources[int(error[1])], _problem("refused", error[0]))
        return found

    def _compile(self, folder):
        chosen = self.configuration
        suffix = "" if chosen.vector_level == "baseline" else f"_{chosen.vector_level}"
        command = [chosen.compiler, f"-O{chosen.optimisation}", *self.installation.compile_flags]
        command += ["-include", Path(__file__).with_name("one_level.h"), f"-DLEVEL_SUFFIX={suffix}"]
        if "clang" not in chosen.compiler:
            command.append("-ftoplevel-reorder")  # or GCC keeps unused functions at -O0
        command += ["-Werror=implicit-function-declaration", "-Werror=incompatible-pointer-types"]
        command += ["-Werror=int-conversion", "-pipe", "-shared", "-fPIC", "-Wl,--no-undefined"]
        command += [f"{PROJECT}_ops.c", "-o", "ops.so", *self.installation.link_flags]
        return run(command, cwd=folder, env={**os.environ, "CCACHE_DISABLE": "1"})
