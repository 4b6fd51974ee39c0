"""An op added to copies of the two YAML files works, and a wrong formula is caught.

Only the generated files that differ from the build's are compiled, with the build's own commands.
"""

import json
import os
import shlex
import shutil
import sys
import tempfile
import unittest
from pathlib import Path

from project import BUILD, SOURCE, output_of, run

SCHEMAS = """
- func: trial_softsign(Tensor self) -> Tensor
  elementwise: self / (1 + abs(self))

- func: trial_blend(Tensor self, Tensor other, Scalar gain=2) -> Tensor
  elementwise: gain * self * sin(other)
"""
ENTRIES = """
- name: trial_softsign(Tensor self) -> Tensor
  self: grad / (1 + self.abs()).pow(2)

- name: trial_blend(Tensor self, Tensor other, Scalar gain=2) -> Tensor
  self: grad * gain * other.sin()
  other: grad * gain * self * other.cos()
"""
RIGHT, WRONG = "grad * gain * self * other.cos()", "grad * gain * self * other.sin()"
USE_FROM_PYTHON = """
import derivc
import numpy as np
from numpy.testing import assert_allclose

a, b = np.array([[-1.0], [3.0]]), np.array([0.5, 1.0, 2.0])
x, y = derivc.tensor(a, requires_grad=True), derivc.tensor(b, requires_grad=True)
assert_allclose(x.trial_softsign().numpy(), [[-0.5], [0.75]])
assert_allclose(x.trial_blend(y, gain=5).numpy(), 5 * a * np.sin(b))
x.trial_blend(y).sum().backward()
assert_allclose(y.grad.numpy(), 2 * a.sum() * np.cos(b))
"""
GRADIENT_TESTS = "tests/gradients/test_gradients"
ARCHIVE, SHARED_LIBRARY = "runtime/libderivc.a", "runtime/libderivc.so"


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

    def __init__(self, folder, entries, earlier=None):
        self.folder = folder
        self.generated = folder / "generated"
        self.generated.mkdir(parents=True)
        for name, more in (("derivatives.yaml", entries), ("native_functions.yaml", SCHEMAS)):
            (folder / name).write_text((SOURCE / name).read_text() + more)
        shutil.copytree(SOURCE / "formulas", folder / "formulas")
        scripts = sorted(path.relative_to(folder) for path in folder.glob("formulas/*.dv"))
        spec = ["derivatives.yaml", "native_functions.yaml", *scripts]
        output_of(BUILD / "codegen/derivc", "gen", *spec, "--out", "generated", cwd=folder)

        self.objects = dict(earlier.objects) if earlier else {}
        baseline = earlier.generated if earlier else BUILD / "generated"
        self.changed = differing(self.generated, baseline, "*.c")
        for entry in json.loads((BUILD / "compile_commands.json").read_text()):
            source = Path(entry["file"])
            if source.parent == Path("generated") and source.name in self.changed:
                self.objects[entry["output"]] = self.compile(entry, source.name)

    def compile(self, entry, name):
        output = self.folder / entry["output"].replace("/", "-")
        words = with_output(entry["command"], output)
        words[words.index(entry["file"])] = self.generated / name
        output_of(*words, cwd=BUILD)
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
        replaced = {**self.objects, ARCHIVE: archive}
        words = with_output(self.command_for(target), output)
        output_of(*[replaced.get(word, word) for word in words], cwd=BUILD)
        return output


class NewOp(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        folder = tempfile.TemporaryDirectory()
        cls.addClassCleanup(folder.cleanup)
        cls.right = Trial(Path(folder.name) / "right", ENTRIES)
        cls.wrong = Trial(Path(folder.name) / "wrong", ENTRIES.replace(RIGHT, WRONG), cls.right)

    def test_it_passes_its_generated_gradient_test(self):
        output_of(self.right.link(GRADIENT_TESTS), "trial_softsign", "trial_blend")

    def test_it_works_from_python(self):
        self.right.link(SHARED_LIBRARY)
        package = shutil.copytree(BUILD / "python", self.right.folder / "python")
        environment = {**os.environ, "PYTHONPATH": str(package)}
        output_of(sys.executable, "-c", USE_FROM_PYTHON, env=environment)

    def test_a_wrong_formula_fails_and_is_located(self):
        done = run(self.wrong.link(GRADIENT_TESTS), "trial_blend")
        before, _, _ = (self.wrong.folder / "derivatives.yaml").read_text().partition(WRONG)
        self.assertEqual(done.returncode, 1)
        self.assertIn(f"derivatives.yaml:{len(before.splitlines())}:", done.stdout + done.stderr)

    def test_editing_a_formula_changes_at_most_two_files_and_no_header(self):
        self.assertIn(len(self.wrong.changed), (1, 2))
        self.assertEqual(differing(self.wrong.generated, self.right.generated, "*.h"), set())
