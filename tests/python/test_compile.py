"""`derivc.compile`, its cache, and `derivc.load`."""

import os
import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path
from unittest import mock

import derivc
from numpy.testing import assert_allclose
from project import output_of

SCHEMAS = """
- func: scale(Tensor x, float gain=2) -> Tensor
- func: scale.by(Tensor x, Tensor gain) -> Tensor
  elementwise: x * gain
"""
SCRIPT = "def scale(x, gain: float):\n    return x * gain\n"
KERNEL = """
#include "robot_ops.h"
#include "answer.h"
int64_t answer_cpu(dv_scope *scope) { return scope ? ANSWER : 0; }
"""


class Compile(unittest.TestCase):
    def setUp(self):
        temporary = tempfile.TemporaryDirectory(suffix=" it's")
        self.addCleanup(temporary.cleanup)
        self.folder = Path(temporary.name)
        self.cache = self.folder / "cache"
        environment = mock.patch.dict(os.environ, DERIVC_CACHE=str(self.cache), CFLAGS="-O0")
        environment.start()
        self.addCleanup(environment.stop)
        self.files = self.write({"ops.yaml": SCHEMAS, "ops.dv": SCRIPT})
        self.x = derivc.tensor([1.0, 3.0], requires_grad=True)

    def write(self, texts):
        for name, text in texts.items():
            (self.folder / name).write_text(text)
        return [self.folder / name for name in texts]

    def entries(self):
        return {path: path.stat().st_ino for path in self.cache.glob("*")}

    def test_ops_have_overloads_defaults_and_derivatives(self):
        ops = derivc.compile(*self.files)
        self.assertEqual(dir(ops), ["scale"])
        assert_allclose(ops.scale(self.x), [2, 6])
        assert_allclose(derivc.grad(ops.scale(self.x, self.x).sum(), self.x)[0], [2, 6])
        assert_allclose(derivc.vmap(ops.scale.by)(self.x, self.x), [1, 9])
        with self.assertRaisesRegex(AttributeError, "project has no op 'sin'"):
            ops.sin(self.x)

    def test_it_builds_once_for_each_text_and_flag(self):
        first = derivc.compile(*self.files)
        entries = self.entries()
        derivc.compile(*self.files)
        self.assertEqual(self.entries(), entries)
        self.write({"ops.dv": SCRIPT.replace("*", "+")})
        assert_allclose(derivc.compile(*self.files).scale(self.x), [3, 5])
        assert_allclose(first.scale(self.x), [2, 6])
        derivc.compile(*self.files, flags="-fwrapv")
        self.assertEqual(len(self.entries()), 3)

    def test_a_kernel_follows_its_headers(self):
        schema = "- func: answer() -> int\n  dispatch: {CPU: answer_cpu}\n"
        files = self.write({"ops.yaml": schema, "answer.c": KERNEL})
        for answer in 41, 42:
            self.write({"answer.h": f"#define ANSWER {answer}\n"})
            self.assertEqual(derivc.compile(*files, name="robot").answer(), answer)
        self.write({"answer.h": "#define ANSWER nonsense\n"})
        with self.assertRaisesRegex(derivc.CompileError, "nonsense"):
            derivc.compile(*files, name="robot")
        with self.assertRaisesRegex(derivc.Error, "undefined .*answer_cpu"):
            derivc.compile(files[0])
        self.assertEqual(len(self.entries()), 2)

    def test_mistakes_come_with_the_tool_s_messages(self):
        self.write({"ops.dv": SCRIPT.replace("* gain", "* gian")})
        with self.assertRaisesRegex(derivc.CompileError, r"ops.dv:2:16: error: .*'gian'"):
            derivc.compile(*self.files)
        with self.assertRaisesRegex(derivc.CompileError, "cannot read 'missing.yaml'"):
            derivc.compile("missing.yaml")
        self.write({"ops.dv": SCRIPT})
        self.assertRaisesRegex(derivc.CompileError, "a YAML file", derivc.compile, self.files[1])
        os.environ["CC"] = "no-such-compiler"
        with self.assertRaisesRegex(derivc.CompileError, "cannot run 'no-such-compiler'"):
            derivc.compile(*self.files)
        self.assertEqual(self.entries(), {})

    def test_processes_share_the_cache_and_mend_a_damaged_entry(self):
        code = "import derivc as d, sys; print(d.compile(*sys.argv[1:]).scale(d.tensor(4.)).item())"
        command = [sys.executable, "-c", code, *self.files]
        for process in [subprocess.Popen(command, stdout=subprocess.PIPE) for _ in range(3)]:
            self.assertEqual(process.communicate()[0], b"8.0\n")
        (entry,) = self.entries()
        os.truncate(entry, entry.stat().st_size // 2)
        self.assertEqual(output_of(*command), "8.0\n")

    def test_a_cache_that_cannot_be_written_only_costs_time(self):
        with self.assertWarnsRegex(UserWarning, "set DERIVC_CACHE"):
            ops = derivc.compile(*self.files, cache=self.files[0] / "cache")
        assert_allclose(ops.scale(self.x), [2, 6])

    def test_load(self):
        derivc.compile(*self.files, name="my_op")
        (entry,) = self.entries()
        copy = shutil.copy(entry, self.folder / "libmine.so")
        assert_allclose(derivc.load(copy).scale(self.x, gain=3), [3, 9])
        os.replace(entry, copy)
        with self.assertRaisesRegex(derivc.Error, "has changed since it was loaded"):
            derivc.load(copy)
        with self.assertRaisesRegex(derivc.Error, "not a 64-bit shared library"):
            derivc.load(self.files[0])
        with self.assertRaises(FileNotFoundError):
            derivc.load(self.folder / "missing.so")

    def test_load_refuses_a_library_with_no_ops_or_a_runtime_of_its_own(self):
        texts = {"exports no op": "int other;", "does not share": "int p_op_f; void p_f(void) {}"}
        for problem, text in texts.items():
            library = self.folder / f"{problem}.so"
            output_of("cc", "-shared", "-fPIC", "-xc", "-", "-o", library, input=text)
            with self.assertRaisesRegex(derivc.Error, f"' {problem}"):
                derivc.load(library)
