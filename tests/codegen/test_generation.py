"""What `derivc gen` writes, and when it writes nothing."""

import os
import re
import subprocess

from tool import DERIVC, HERE, OUR_SPEC, ToolTest, places

GOLDEN = HERE / "golden"
SPEC = {name: (GOLDEN / name).read_text() for name in ("derivatives.yaml", "native_functions.yaml")}


def edited(old, new):
    return {name: text.replace(old, new) for name, text in SPEC.items()}


class Generation(ToolTest):
    def generate(self, files, *arguments):
        return self.findings("gen", *self.write(files), "--out", "out", *arguments)

    def written(self):
        """A file that is written again is a new inode."""
        paths = (self.folder / "out").iterdir()
        return {path.name: (path.read_text(), path.stat().st_ino) for path in paths}

    def test_the_code_of_each_op_is_as_reviewed(self):
        """After a change that is meant, run this with UPDATE_GOLDEN=1 and read the difference."""
        self.assertEqual(self.generate(SPEC), [])
        for op in "mul.Tensor", "pad":
            (text,) = (text for text, _ in self.written().values() if f"== {op} ==" in text)
            if os.environ.get("UPDATE_GOLDEN"):
                (GOLDEN / f"{op}.c").write_text(text)
            self.assertEqual(text, (GOLDEN / f"{op}.c").read_text())

    def test_a_mistake_leaves_earlier_output_untouched(self):
        self.generate(SPEC)
        before = self.written()
        for rule, line, files in (
            ("unknown-name", 2, edited("grad * other", "grad * othr")),
            ("yaml-syntax", 2, edited("grad * other", "a ? b : c")),
            ("missing-implementation", 5, edited("dispatch: {CPU: pad_cpu}", "")),
            ("cannot-compile", 2, edited("grad * other", "grad.cuda()")),
        ):
            with self.subTest(rule=rule):
                self.assertEqual(places(self.generate(files, "--allow", rule)), [(rule, line)])
                self.assertEqual(self.written(), before)

    def with_scripts(self, bodies, keys=""):
        schemas = "".join(f"- func: {name}(Tensor x) -> Tensor\n{keys}" for name in bodies)
        script = "".join(f"def {name}(x):\n return {body}\n" for name, body in bodies.items())
        files = {"derivatives.yaml": "[]", "native_functions.yaml": schemas, "script.dv": script}
        return self.generate(files, "--extend", "--name", "own")

    def test_ops_are_inlined_only_as_far_as_they_can_be_fused(self):
        doubling = {f"op{i + 1}": f"op{i}(op{i}(x))" for i in range(16)}
        self.assertEqual(self.with_scripts({"op0": "x * x + x", **doubling}), [])
        self.assertLess(len(self.written()["own_ops.c"][0]), 3_000_000)
        recursive = {"op": "op(x) + op(x * 2) + op(x * 3) + op(x * 4)"}
        self.assertEqual(places(self.with_scripts(recursive)), [("recursion", 2)])

    def test_a_function_of_any_length_is_fused_in_memory_that_grows_with_it(self):
        schemas = "- func: long(Tensor x, int n) -> Tensor\n"
        steps = "x = (x * x + {0}).tanh()", "if n > {0}:\n  x += (x * 2).sin()"
        for step in steps:
            peaks = []
            for count in 500, 2000:
                lines = "".join(f" {step.format(i)}\n" for i in range(count))
                script = f"def long(x, n: int):\n x = x * 2\n{lines} return x\n"
                files = self.write({"entries.yaml": "", "ops.yaml": schemas, "long.dv": script})
                command = [DERIVC, "gen", *files, "--extend", "--name", "own", "--out", "out"]
                with subprocess.Popen(command, cwd=self.folder) as tool:
                    _, status, usage = os.wait4(tool.pid, 0)
                    tool.returncode = status
                self.assertEqual(status, 0)
                peaks.append(usage.ru_maxrss)
            self.assertLess(peaks[1], 4.5 * peaks[0])
            self.assertGreater(self.written()["own_ops.c"][0].count("dv_run_group"), count / 100)

    def test_a_loop_does_not_skip_the_check_of_an_op_s_dtypes(self):
        bodies = {"part": "x * x", "whole": "part(x + 1) * 2 + 1"}
        for keys, is_inlined in ("", True), ("  dtypes: float32\n", False):
            self.assertEqual(self.with_scripts(bodies, keys), [])
            self.assertEqual("/* add, mul, mul, add" in self.written()["own_ops.c"][0], is_inlined)

    def test_a_kernel_cannot_change_an_argument(self):
        added = "- func: bump_(Tensor(a!) self) -> Tensor(a!)\n  dispatch: {CPU: bump}\n"
        files = {**SPEC, "native_functions.yaml": added + SPEC["native_functions.yaml"]}
        self.assertEqual(places(self.generate(files)), [("cannot-compile", 1)])

    def test_an_op_that_takes_complex_numbers_may_order_only_their_parts(self):
        mistake = [("cannot-compile", 2)]
        schema = "f(Tensor self, Scalar gain) -> Tensor"
        for expression, expected in (
            ("self > 0 ? self : 0", mistake),
            ("erf(abs(self) * gain)", mistake),
            ("real(self) > 0 ? erf(abs(self * gain)) : 0", []),
            ("is_complex() ? self : floor(self)", []),
        ):
            added = {
                "derivatives.yaml": f"- name: {schema}\n  self: grad\n",
                "native_functions.yaml": (
                    f'- func: {schema}\n  elementwise: "{expression}"\n  complex: true\n'
                ),
            }
            files = {name: added[name] + text for name, text in SPEC.items()}
            with self.subTest(expression):
                found = self.generate(files, "--allow", "wrong-gradient")
                self.assertEqual(places(found), expected)

    def test_denied_warnings_write_nothing(self):
        spec = self.write(edited("  other: grad * self\n", ""))
        self.derivc("gen", *spec, "--out", "out", "--deny-warnings", status=1)
        self.assertFalse((self.folder / "out").exists())

    def test_an_edited_formula_rewrites_at_most_two_c_files_and_no_header(self):
        self.generate(SPEC)
        before = self.written()
        self.generate(edited("grad * other", "other * grad"))
        changed = [name for name, file in self.written().items() if file != before[name]]
        self.assertIn(len([name for name in changed if name.endswith(".c")]), (1, 2))
        self.assertEqual([name for name in changed if name.endswith(".h")], [])

    def test_an_unwritable_folder_is_a_usage_error(self):
        done = self.derivc("gen", *self.write(SPEC), "--out", "derivatives.yaml/out", status=2)
        self.assertIn("derivatives.yaml/out", done.stderr)

    def test_select_adds_what_kernels_formulas_and_sparse_tensors_need(self):
        for chosen, needed, absent in (
            ("index_add", {"mul.Scalar", "index_select"}, {"tanh", "_sparse_add"}),
            ("embedding", {"to_dense", "_sparse_add", "_sparse_clone"}, {"_sparse_mm", "mm"}),
        ):
            self.derivc("gen", *OUR_SPEC, "--out", "out", "--select", f"^{chosen}$", status=0)
            files = self.written()
            ops = set(re.findall(r"==== (\S+) ====", "".join(text for text, _ in files.values())))
            self.assertEqual((needed - ops, absent & ops), (set(), set()))
            self.assertIn("dv_op_test_count = 1;", files["op_tests.c"][0])

    def test_our_own_spec_has_no_findings(self):
        self.assertEqual(self.findings("check", *OUR_SPEC), [])
        self.assertEqual(self.findings("gen", *OUR_SPEC, "--out", "out"), [])
