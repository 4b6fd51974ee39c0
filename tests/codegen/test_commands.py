"""Exit statuses, `dump` and `explain`, and PyTorch's own specs."""

import json
import re

from tool import HERE, SOURCE, ToolTest, installed_pytorch_specs

SPEC = [HERE / "golden/derivatives.yaml", HERE / "golden/native_functions.yaml"]
MISTAKE = "- name: op(Tensor self) -> Tensor\n  self: gard\n"


class Commands(ToolTest):
    def test_a_clean_spec_prints_nothing(self):
        done = self.derivc("check", *SPEC, status=0)
        self.assertEqual(done.stdout + done.stderr, "")

    def test_a_mistake_is_status_one_for_every_command(self):
        for command in ["check"], ["dump", "--json"], ["explain", "op"], ["gen", "--out", "out"]:
            done = self.derivc(*command, *self.write(MISTAKE), status=1)
            self.assertIn("derivatives.yaml:2:9: error:", done.stderr)
            self.assertEqual(done.stdout, "")

    def test_dump_and_explain_go_on_beside_unrelated_errors(self):
        files = self.write(
            "- name: sound(Tensor self) -> Tensor\n  self: grad\n"
            "- name: spoilt(Tensor self) -> Tensor\n  self: grda\n"
            "- name: caller(Tensor self) -> Tensor\n  self: helper(grad)\n"
            "# in formulas.dv:\ndef helper(x):\n    return y\n"
        )
        done = self.derivc("explain", "sound", *files, status=0)
        self.assertIn("gradient of self: grad", done.stdout)
        self.assertEqual(done.stderr, "")
        self.assertNotIn("'y'", self.derivc("explain", "spoilt", *files, status=1).stderr)
        self.assertIn("'y'", self.derivc("explain", "caller", *files, status=1).stderr)
        done = self.derivc("dump", "--json", *files, status=1)
        self.assertEqual([each["op"] for each in json.loads(done.stdout)["entries"]], ["sound"])
        self.assertIn("'grda'", done.stderr)
        self.assertIn("# sound: vjp", self.derivc("dump", "--ir", *files, status=1).stdout)

    def test_wrong_usage_and_unreadable_files_are_status_two(self):
        for arguments, words in (
            ([], "name a command"),
            (["chekc"], "'chekc' is not a command"),
            (["check"], "name a derivatives file"),
            (["check", "script.dv"], "comes first"),
            (["check", *SPEC, "model.py"], "ends in '.dv', not '.py'"),
            (["check", *SPEC, "--fromat", "json"], "not an option; did you mean '--format'"),
            (["check", "-xy", *SPEC], "'-xy' is not an option"),
            (["dump", "--json=yes", *SPEC], "'--json' takes no value"),
            (["rule", "missing-formula", "--markdown"], "one name, or --markdown"),
            (["check", *SPEC, "--format", "xml"], "'xml' is not a format"),
            (["check", *SPEC, "--helpers"], "'--helpers' needs a value"),
            (["check", *SPEC, "--out", "out"], "no option --out"),
            (["gen", *SPEC], "needs --out"),
            (["gen", *SPEC, "--out", "out", "--select", "("], "--select"),
            (["dump", *SPEC], "--json"),
            (["explain", "pda", *SPEC], "did you mean 'pad'"),
            (["check", "absent.yaml"], "cannot read 'absent.yaml'"),
            (["check", "."], "cannot read '.'"),
            (["check", *SPEC, "--helpers", "absent.h"], "cannot read 'absent.h'"),
            (["check", *SPEC, "--baseline", "absent.json"], "cannot read 'absent.json'"),
        ):
            with self.subTest(arguments=arguments):
                self.assertIn(words, self.derivc(*arguments, status=2).stderr)

    def test_files_in_the_wrong_order_are_named_once_each(self):
        lines = self.derivc("check", *reversed(SPEC), status=1).stderr.splitlines()
        errors = [line for line in lines if ": error: " in line]
        self.assertEqual(len(errors), 2)
        self.assertIn("looks like a schema file; name the derivatives file first", errors[0])
        self.assertIn("--extend", errors[0])

    def test_an_integer_division_is_named_and_its_wrong_gradient_is_still_an_error(self):
        found = self.check(
            "- name: rsqrt(Tensor self) -> Tensor\n  self: -1 / 2 * grad * result.pow(3)\n"
        )
        self.assertEqual(
            [(each["rule"], each["severity"]) for each in found],
            [("wrong-gradient", "error"), ("integer-division", "warning")],
        )

    def test_a_project_that_forgets_extend_is_told(self):
        files = self.write(
            "- name: op(Tensor self) -> Tensor\n  self: grad.cumsum(0)\n# in ops.yaml:\n"
            "- func: op(Tensor self) -> Tensor\n  dispatch: {CPU: op_cpu}\n"
        )
        self.assertIn("add --extend", self.derivc("gen", *files, "--out", "out", status=1).stderr)
        self.derivc("gen", *files, "--out", "out", "--extend", "--name", "mine", status=0)

    def test_help_and_version(self):
        for flag in "--help", "-h":
            self.assertIn("usage: derivc check", self.derivc("check", flag, status=0).stdout)
        self.assertRegex(self.derivc("--version", status=0).stdout, r"^derivc \d+\.\d+")

    def test_help_the_man_page_and_the_docs_have_every_option(self):
        page = self.derivc("help", "--markdown", status=0).stdout
        self.assertEqual(
            (SOURCE / "docs/command-line.md").read_text(),
            page,
            "run `derivc help --markdown > docs/command-line.md`",
        )
        man = self.derivc("help", "--man", status=0).stdout.replace("\\-", "-")
        rows = re.findall(r"^\| `(--[^`]+)` \| ([^|]+) \|", page, flags=re.MULTILINE)
        self.assertGreater(len(rows), 20)
        for option, commands in rows:
            for command in commands.split(", "):
                self.assertIn(f"  {option} ", self.derivc("help", command, status=0).stdout)
                self.assertIn(option, man.split(f".SS derivc {command}")[1].split(".SS")[0])

    def test_dump(self):
        product, pad = json.loads(self.derivc("dump", "--json", *SPEC, status=0).stdout)["entries"]
        self.assertEqual(
            [product[key] for key in ("op", "dispatch", "node", "line", "differentiable_inputs")],
            ["mul.Tensor", "Default", "MulBackward0", 1, ["self", "other"]],
        )
        self.assertEqual(
            [(each["inputs"], each["saved_tensors"]) for each in product["backward"]],
            [(["self"], ["other"]), (["other"], ["self"])],
        )
        self.assertEqual(
            product["forward"],
            [{"outputs": ["result"], "tangents": ["self", "other"], "derived": True}],
        )
        (gradient,) = pad["backward"]
        self.assertEqual((gradient["saved_tensors"], gradient["saved_metadata"]), ([], ["self"]))
        self.assertFalse(pad["forward"][0]["derived"])

    def test_explain(self):
        shown = self.derivc("explain", "mul", *SPEC, status=0).stdout
        for words in "MulBackward0", "grad * other", "bytes", "derived":
            self.assertIn(words, shown)
        self.assertIn("auto_linear", self.derivc("explain", "pad", *SPEC, status=0).stdout)

    def test_pytorch_has_no_errors_and_few_warnings(self):
        specs = installed_pytorch_specs()
        if not specs:
            self.skipTest("no PyTorch is installed")
        for spec in specs:
            with self.subTest(spec=spec[0]):
                found = self.findings("check", *spec, "--allow", "missing-formula")
                errors = [(f["subject"], f["rule"]) for f in found if f["severity"] == "error"]
                # At a tie, the two modes of fmax did choose different inputs in older releases.
                is_old = "(self_p > other_p).logical_or_(other_p.isnan())" in spec[0].read_text()
                self.assertEqual(errors, [("fmax", "wrong-tangent")] if is_old else [])
                self.assertLessEqual(len(found), 15)
