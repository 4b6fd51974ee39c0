"""`derivc gen --extend` from the build folder: a project's ops against the shared library."""

import os
import re
import shlex
import shutil
import tempfile
import unittest
from pathlib import Path

from project import BUILD, SOURCE, output_of, run

DERIVC = BUILD / "codegen/derivc"
EXAMPLE = SOURCE / "examples/make"
SPEC = ["derivatives.yaml", "native_functions.yaml", "arm.dv"]
ENVIRONMENT = {
    **os.environ,
    "PKG_CONFIG_PATH": str(BUILD / "meson-uninstalled"),
    "LD_LIBRARY_PATH": str(BUILD / "runtime"),
}

MORE_SCHEMAS = """
- func: softsign(Tensor self) -> Tensor
  elementwise: self / (1 + abs(self))
- func: softsign_(Tensor(a!) self) -> Tensor(a!)
- func: polar_parts(Tensor self, Tensor other, Scalar gain=2) -> (Tensor radius, Tensor angle)
- func: resized(Tensor self) -> Tensor
- func: distance(Tensor self, Tensor other) -> Tensor
- func: looked_up(Tensor self, Tensor other) -> Tensor
"""
MORE_SCRIPTS = """
def polar_parts(self, other, gain: number):
    return maybe_multiply(hypot(self, other), gain), with_shape(self.softsign(), self.size())

# `resized` and `as_matrix` are also helpers of the base spec, which goes on using its own.
def as_matrix(t):
    return t.sort()[0]

def resized(self):
    return as_matrix(self).index_fill(0, arange(1), 2).linear(self)

# A sparse gradient arises between two stretches of elementwise ops.
def looked_up(self, other):
    return (embedding((self * other + 1).sin(), arange(2), -1, False, True) * other + 1).tanh()

def distance(self, other):
    difference = self - other
    result = difference.abs()

    def backward(grad):
        return grad * difference.sign(), -grad * difference.sign()

    return result, backward
"""


class Extension(unittest.TestCase):
    def setUp(self):
        scratch = tempfile.TemporaryDirectory()
        self.addCleanup(scratch.cleanup)
        self.folder = Path(shutil.copytree(EXAMPLE, Path(scratch.name) / "a robot"))

    def edit(self, name, old, new):
        path = self.folder / name
        self.assertIn(old, path.read_text())
        path.write_text(path.read_text().replace(old, new) if old else path.read_text() + new)

    def generate(self, *options):
        options = options or ("--extend", "--name", "robot")
        return run(DERIVC, "gen", *SPEC, "--out", "out", *options, cwd=self.folder)

    def compile(self, *options, warning=None):
        generated = self.generate()
        self.assertEqual(generated.returncode, 0)
        self.assertRegex(generated.stderr, warning or r"\A\Z")
        flags = output_of("pkg-config", "--cflags", "--libs", "derivc", env=ENVIRONMENT)
        flags += os.environ.get("LDFLAGS", "")
        sources = ["arm.c", "out/robot_ops.c", "out/robot_test.c"]
        strict = ["-std=c11", "-Wall", "-Wextra", "-Werror"]
        command = ["cc", *strict, "-Iout", *options, *sources, *shlex.split(flags), "-o", "test"]
        return run(*command, cwd=self.folder)

    def gradient_test(self, *names, warning=None):
        compiled = self.compile(warning=warning)
        self.assertEqual(compiled.stderr, "")
        return run(self.folder / "test", *names, env=ENVIRONMENT)

    def test_every_kind_of_op_passes_its_test_and_has_the_prefix(self):
        self.edit("native_functions.yaml", "", MORE_SCHEMAS)
        self.edit("arm.dv", "", MORE_SCRIPTS)
        self.assertRegex(self.gradient_test().stdout, r"\A(\w+: ok\n)+6 passed, 0 failed\n\Z")
        names = sorted(path.name for path in (self.folder / "out").iterdir())
        self.assertEqual(names, ["robot_ops.c", "robot_ops.d", "robot_ops.h", "robot_test.c"])
        header = (self.folder / "out/robot_ops.h").read_text()
        self.assertIn("robot_polar_parts_result robot_polar_parts_with(", header)
        self.assertNotRegex(header, r"dv_\w+\(")

    def test_an_op_can_delegate_its_batching(self):
        schemas = """
- func: total(Tensor self) -> Tensor
  batching: {kind: delegate, as: totals}
- func: totals(Tensor self) -> Tensor
"""
        scripts = """
def total(self):
    return self.sum()

def totals(self):
    return self.flatten(1).sum([1])
"""
        self.edit("native_functions.yaml", "", schemas)
        entry = "\n- name: total(Tensor self) -> Tensor\n  self: grad.expand(self.sizes())\n"
        self.edit("derivatives.yaml", "", entry)
        self.edit("arm.dv", "", scripts)
        self.assertEqual(self.gradient_test("total").stdout, "total: ok\n1 passed, 0 failed\n")
        self.assertRegex(output_of("nm", "-u", self.folder / "test"), r"dv_call_generated_\d+")

    def test_a_wrong_formula_fails_and_is_located(self):
        self.edit("arm.dv", "y * headings.cos() - x", "y * headings.cos() + x")
        done = self.gradient_test("arm_tip")
        self.assertEqual(done.returncode, 1)
        self.assertRegex(done.stdout, "FAILED: arm_tip.* derivatives.yaml:2: .*input 'angles'")

    def test_the_modes_of_a_surrogate_gradient_need_only_agree(self):
        schemas = """
- func: steps(Tensor self) -> Tensor
  elementwise: round(self)
- func: stepped_sine(Tensor self) -> Tensor
"""
        entry = """
- name: steps(Tensor self) -> Tensor
  self: grad * result.cos()  # derivc: allow wrong-gradient
"""
        names = "steps", "stepped_sine"
        self.edit("native_functions.yaml", "", schemas)
        self.edit("derivatives.yaml", "", entry)
        self.edit("arm.dv", "", "\ndef stepped_sine(self):\n    return steps(self.sin() * 3)\n")
        self.assertIn("2 passed, 0 failed", self.gradient_test(*names).stdout)
        self.edit("derivatives.yaml", "", "  result: self_t  # derivc: allow wrong-tangent\n")
        self.assertRegex(
            self.gradient_test("steps").stdout, "FAILED: .*forward mode.* its surrogate gradient"
        )

    def test_another_runtime_fails_at_compile_time(self):
        for header, old, new, message in (
            ("types.h", "DV_VERSION DV_", "DV_VERSION 1 + DV_", "runtime has another version"),
            ("generated.h", "GENERATED_VERSION ", "GENERATED_VERSION 9", "has another version"),
            ("registry.h", "DV_MAX_RETURNS = ", "DV_MAX_RETURNS = 1", "has other limits"),
        ):
            with self.subTest(header):
                shutil.copytree(SOURCE / "runtime/include", self.folder / header)
                self.edit(f"{header}/derivc/{header}", old, new)
                self.assertRegex(self.compile("-I", header).stderr, f"error.*{message}")

    def test_the_depfile_names_the_tool_and_both_specs(self):
        spec = [self.folder / name for name in SPEC]
        output_of(DERIVC, "gen", *spec, "--out", self.folder, "--extend", "--name", "robot")
        rule = (self.folder / "robot_ops.d").read_text().replace("\\\n", "").splitlines()[0]
        target, *inputs = shlex.split(rule)
        self.assertEqual(target, f"{self.folder}/robot_ops.c:")
        expected = {DERIVC, SOURCE / "derivatives.yaml", SOURCE / "native_functions.yaml"}
        expected.add(DERIVC.with_name("spec_files.txt"))
        expected |= {*SOURCE.glob("runtime/ops/*/*.dv"), *spec}
        self.assertEqual({Path(name).resolve() for name in inputs}, {p.resolve() for p in expected})

    def test_mistakes_are_the_projects_and_write_nothing(self):
        sine = "sin(Tensor self) -> Tensor"
        for name, old, new, message in (
            ("arm.dv", "cumsum(0)\n", "cumsun(0)\n", "did you mean 'cumsum'"),
            ("derivatives.yaml", "", f"- name: {sine}\n  self: grad\n", "op of the base spec"),
            ("native_functions.yaml", "arm_tip_cpu", "robot_arm_tip", "is the C name of"),
            ("native_functions.yaml", "  test:", "  calls: [sine]\n  test:", "is not an op"),
        ):
            with self.subTest(message):
                self.edit(name, old, new)
                done = self.generate()
                shutil.copy(EXAMPLE / name, self.folder)
                self.assertEqual(done.returncode, 1)
                self.assertRegex(done.stderr, f"(?m)^{name}:.* error: .*{message}")
                self.assertFalse((self.folder / "out").exists())

    def test_a_script_file_that_was_left_out_is_suggested(self):
        for script, is_suggested in ("", True), ("def f(self, n: int):\n return self\n", False):
            for name, text in zip(SPEC, ("", "- func: f(Tensor self) -> Tensor\n", script)):
                (self.folder / name).write_text(text)
            checked = run(DERIVC, "check", *SPEC, "--extend", cwd=self.folder)
            self.assertEqual(checked.returncode, 1)
            self.assertEqual("if a .dv file does, name it too" in checked.stderr, is_suggested)

    def test_check_finds_all_that_gen_finds(self):
        twice = "- name: f(Tensor self) -> Tensor\n  version: {}\n  self: grad\n"
        single = "- func: f(Tensor self) -> Tensor\n  elementwise: self\n"
        entry = "- name: f(Tensor self) -> Tensor\n  self: {}\n"
        pair = "- func: f(Tensor self) -> (Tensor, Tensor)\n"
        plain = "- name: f(Tensor self) -> (Tensor, Tensor)\n  self: grad\n"
        closure = (
            "def f(self):\n def backward(grad):\n  return grad\n return self + 1, {}, backward\n"
        )
        for rule, entries, schemas, script in (
            ("missing-implementation", "", "- func: f(Tensor self) -> Tensor\n", ""),
            ("cannot-compile", entry.format("grad * self.item()"), single, ""),
            ("duplicate-entry", twice.format("v1") + twice.format("v2"), single, ""),
            ("duplicate-op", "", f"a:\n{single}b:\n{single}", ""),
            ("changes-argument", entry.format("grad.mul_(1)"), single, ""),
            ("nonlinear-gradient", entry.format("grad.relu()"), single, ""),
            ("gradient-ignored", entry.format("self"), single, ""),
            ("integer-division", entry.format("grad * (1 / 2)"), single, ""),
            ("integer-division", entry.format("grad * (1 / self.numel())"), single, ""),
            ("tangent-ignored", entry.format("grad\n  result: self_p"), single, ""),
            ("implicit-outputs", plain, pair, "def f(self):\n return self + 1, self * 2\n"),
            (None, plain, pair, "def f(self):\n return self.max(0)\n"),
            ("gradient-dropped", "", pair, closure.format("self * 2")),
            (None, "", pair, closure.format("self > 0")),
            (
                "schema-mismatch",
                "",
                "- func: f(Tensor a, Tensor b) -> Tensor\n",
                "def f(b, a):\n return a - b\n",
            ),
        ):
            for name, text in zip(SPEC, (entries, schemas, script)):
                (self.folder / name).write_text(text)
            with self.subTest(rule, entries=entries, script=script):
                checked = run(DERIVC, "check", *SPEC, "--extend", cwd=self.folder)
                self.assertEqual(
                    re.findall(r"error: .*\[(.*)\]", checked.stderr), [rule][: bool(rule)]
                )
                generated = self.generate()
                self.assertEqual(generated.stderr, checked.stderr)
                self.assertEqual((checked.returncode, generated.returncode), (bool(rule),) * 2)

    def test_a_wrong_derivative_can_be_allowed(self):
        self.edit("derivatives.yaml", "(grad, ", "(grad.abs(), ")
        self.assertEqual(self.generate().returncode, 1)
        options = "--extend", "--name", "robot", "--allow", "nonlinear-gradient"
        self.assertEqual(self.generate(*options).returncode, 0)

    def test_only_generated_files_are_replaced(self):
        for name in "robot_test.c", "robot_ops.h", "robot_ops.d", "robot_ops.c.new":
            with self.subTest(name):
                shutil.rmtree(self.folder / "out", ignore_errors=True)
                (self.folder / "out").mkdir()
                (self.folder / "out" / name).write_text("/* Mine. */\n")
                done = self.generate()
                self.assertEqual(done.returncode, 2)
                self.assertIn(f"'out/{name}' was not generated by derivc", done.stderr)
                found = {path.name: path.read_text() for path in (self.folder / "out").iterdir()}
                self.assertEqual(found, {name: "/* Mine. */\n"})

    def test_a_test_program_fails_unless_it_tests_every_op(self):
        self.edit(
            "native_functions.yaml", "", "- func: turned(Tensor self, int[] dims) -> Tensor\n"
        )
        self.edit("arm.dv", "", "def turned(self, dims: List[int]):\n    return self.flip(dims)\n")
        done = self.gradient_test(warning="missing-sample")
        self.assertEqual(done.returncode, 1)
        self.assertIn(
            "turned could not be tested; add `test: {samples: [{dims: ...}]}`", done.stdout
        )
        shutil.copy(EXAMPLE / "native_functions.yaml", self.folder)
        (self.folder / "derivatives.yaml").write_text("")
        done = self.gradient_test()
        self.assertEqual(done.returncode, 1)
        self.assertIn("no op has a derivative to test", done.stdout)

    def test_fast_math_is_refused(self):
        for flag in "-Ofast", "-ffast-math", "-ffinite-math-only":
            with self.subTest(flag):
                self.assertRegex(self.compile(flag).stderr, "error.*-ffast-math")

    def test_a_project_with_no_entries_needs_no_derivatives_file(self):
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "ops.yaml").write_text("- func: twice(Tensor x) -> Tensor\n")
            Path(folder, "ops.dv").write_text("def twice(x):\n    return x + x\n")
            for files in ("ops.yaml", "ops.dv"), ("ops.dv", "ops.yaml"):
                command = [BUILD / "codegen/derivc", "gen", *files, "--extend", "--name", "own"]
                output_of(*command, "--out", files[0] + ".out", cwd=folder)
                self.assertIn("own_twice(", Path(folder, files[0] + ".out/own_ops.h").read_text())

    def test_wrong_usage(self):
        for options in (
            ["--extend"],
            ["--name", "robot"],
            *(["--extend", "--name", name] for name in ("", "../x", "2d", "dv", "a b")),
            ["--extend", "--name", "robot", "--import", "derivatives.yaml"],
        ):
            with self.subTest(options):
                self.assertEqual(self.generate(*options).returncode, 2)

    def test_the_other_commands_know_the_base_too(self):
        output_of(DERIVC, "check", *SPEC, "--extend", "--deny-warnings", cwd=self.folder)
        explained = output_of(DERIVC, "explain", "arm_tip", *SPEC, "--extend", cwd=self.folder)
        self.assertIn("arm_tip_backward", explained)

    def test_the_walk_through_quotes_the_example(self):
        page = (SOURCE / "docs/adding-an-op.md").read_text().split("## In your own project")[1]
        quoted = re.findall(r"`(\S+)`:\n\n```\w+\n(.*?)```", page, re.DOTALL)
        self.assertEqual({name for name, _ in quoted}, {*SPEC, "arm.c"})
        for name, text in quoted:
            self.assertEqual(text, (EXAMPLE / name).read_text())


BACKTRACE = """
#include <derivc/derivc.h>
#include <execinfo.h>

/* Fails unless the stack can be followed up to the caller of main. */
static dv_tensor *hook(dv_scope *s, dv_tensor *gradient, void *caller) {
    void *frames[64];
    for (int count = backtrace(frames, 64); count > 0; count--)
        if (frames[count - 1] == caller)
            return gradient;
    return dv_fail(s, DV_ERROR_UNSUPPORTED, "lost");
}

int main(void) {
    dv_scope *s = dv_scope_open(NULL);
    dv_tensor *x = dv_set_requires_grad(s, dv_ones(s, DV_SHAPE(1)), true);
    return dv_add_hook(s, x, hook, __builtin_return_address(0)) || dv_backward(s, x);
}
"""


class Exports(unittest.TestCase):
    def test_a_backtrace_passes_through_the_shared_library(self):
        flags = output_of("pkg-config", "--cflags", "--libs", "derivc", env=ENVIRONMENT)
        flags += os.environ.get("LDFLAGS", "")
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "main.c").write_text(BACKTRACE)
            output_of("cc", "main.c", *shlex.split(flags), "-o", "main", cwd=folder)
            self.assertEqual(run(Path(folder, "main"), env=ENVIRONMENT).returncode, 0)

    def test_the_library_exports_only_dv_names_and_just_what_a_project_may_use(self):
        listing = output_of("nm", "-D", "--defined-only", BUILD / "runtime/libderivc.so")
        exported = set(listing.split()[2::3])
        foreign = {name for name in exported if not name.startswith(("dv_", "__odr_asan"))}
        self.assertEqual(foreign, set())
        declared, named = set(), set()
        for header in [
            *SOURCE.glob("runtime/include/derivc/**/*.h"),
            BUILD / "generated/derivc_kernels.h",
            BUILD / "generated/derivc_ops.h",
        ]:
            prototypes = r"^(?!static|typedef|DV_INLINE)\w[^;{(\n]*\b(dv_\w+)\([^;{]*;"
            declared |= set(re.findall(prototypes, header.read_text(), re.MULTILINE))
            named |= set(re.findall(r"\w+", header.read_text()))
        self.assertIn("dv_list_splice", declared)
        kernels = {name for name in declared if name.endswith(("_cpu", "_composite"))}
        self.assertEqual(declared - kernels - exported, {"dv_call_generated"})
        others = r"dv_(op|math|call_generated)_\w+|dv_\w+_node(_with)?|__odr_asan.*"
        undeclared = {name for name in exported - named if not re.fullmatch(others, name)}
        self.assertEqual(undeclared, set())
        self.assertNotIn("dv__", (BUILD / "generated/derivc_ops.h").read_text())
