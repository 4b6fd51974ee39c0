"""Builds a copy of the spec with more ops.

Only the generated files that differ from the build's are compiled, with the build's own commands.
"""

import json
import os
import shlex
import shutil
import sys
from pathlib import Path

from project import BUILD, SOURCE, output_of

# AddressSanitizer keeps every global, and so the table of sparse tensors that calls these.
ALSO_LINKED = "|^(to_dense|_indices|_sparse_from)$" if "LD_PRELOAD" in os.environ else ""
GRADIENT_TESTS = "tests/gradients/test_gradients"
ARCHIVE, SHARED_LIBRARY = "runtime/libderivc_unwinding.a", "runtime/libderivc.so.0"


def differing(folder, other, pattern):
    def same(path):
        twin = other / path.name
        return twin.exists() and twin.read_bytes() == path.read_bytes()

    return {path.name for path in folder.glob(pattern) if not same(path)}


def with_output(command, output):
    """The words of a compiler's command, writing to `output` and to nothing else."""
    words = shlex.split(command)
    words[words.index("-o") + 1] = str(output)
    if "-MF" in words:
        words[words.index("-MF") + 1] = f"{output}.d"
    return words


class Trial:
    """A copy of the spec with more ops, built on top of an earlier build."""

    def __init__(self, folder, schemas, entries="", script="", earlier=None, select=None):
        self.folder = folder
        self.generated = folder / "generated"
        self.generated.mkdir(parents=True)
        for name, more in (("derivatives.yaml", entries), ("native_functions.yaml", schemas)):
            (folder / name).write_text((SOURCE / name).read_text() + more)
        shutil.copytree(SOURCE / "runtime/ops", folder / "runtime/ops")
        (folder / "runtime/ops/views/trial.dv").write_text(script)
        scripts = sorted(path.relative_to(folder) for path in folder.glob("runtime/ops/*/*.dv"))
        self.spec = ["derivatives.yaml", "native_functions.yaml", *scripts]
        selection = ["--select", select + ALSO_LINKED] if select else []
        self.derivc("gen", "--deny-warnings", "--out", "generated", *selection)

        self.objects = dict(earlier.objects) if earlier else {}
        baseline = earlier.generated if earlier else BUILD / "generated"
        self.changed = differing(self.generated, baseline, "*.c")
        for entry in json.loads((BUILD / "compile_commands.json").read_text()):
            source = Path(entry["file"])
            if source.parent == Path("generated") and source.name in self.changed:
                self.objects[entry["output"]] = self.compile(entry, source.name)

    def derivc(self, *command):
        return output_of(BUILD / "codegen/derivc", *command, *self.spec, cwd=self.folder)

    def compile(self, entry, name):
        output = self.folder / entry["output"].replace("/", "-")
        words = with_output(entry["command"], output)
        words[words.index(entry["file"])] = self.generated / name
        output_of(*words, "-Werror", "-fdiagnostics-color=never", cwd=BUILD)
        return output

    def command_for(self, target):
        return output_of("ninja", "-C", BUILD, "-t", "commands", "-s", target)

    def link(self, target):
        """Links a target of the build, with the new objects in place of the old."""
        archive, output = self.folder / "libderivc.a", self.folder / target
        if not archive.exists():
            members = [w for w in shlex.split(self.command_for(ARCHIVE)) if w.endswith(".o")]
            output_of("ar", "qsT", archive, *[self.objects.get(m, BUILD / m) for m in members])
        output.parent.mkdir(parents=True, exist_ok=True)
        replaced = {**self.objects, ARCHIVE: archive, "runtime/libderivc.a": archive}
        words = with_output(self.command_for(target), output)
        output_of(*[replaced.get(word, word) for word in words], "-Wl,--gc-sections", cwd=BUILD)
        return output

    def run_python(self, *arguments):
        """Runs Python with a module that has the new ops."""
        library = self.link(f"runtime/{(BUILD / SHARED_LIBRARY).resolve().name}")
        library.rename(self.folder / SHARED_LIBRARY)
        package = shutil.copytree(BUILD / "python", self.folder / "python")
        return output_of(sys.executable, *arguments, env={**os.environ, "PYTHONPATH": str(package)})
