"""`check --fix` and `--diff`, and the fixes in reports."""

import json
import os
import resource
import signal
import subprocess

from tool import DERIVC, OPS, ToolTest

NAME = "- name: op(Tensor self, Tensor other, Tensor mat1, bool flag) -> Tensor\n"
SCHEMA = NAME.replace("name", "func") + "  dispatch: {CPU: op_cpu}\n"
LIBRARY = [*OPS, "--allow", "missing-formula"]
MISTAKEN = """\
# Ünïcode, and a slef in a comment.
- name: op(Tensor self, Tensor other, Tensor mat1, bool flag) -> Tensor   # spaced
  slef:    "gard  *  /* 😀 */ ohter"

  other: |
    grad *
      slef.cso()"""
MENDED = """\
# Ünïcode, and a slef in a comment.
- name: op(Tensor self, Tensor other, Tensor mat1, bool flag) -> Tensor   # spaced
  self:    "grad  *  /* 😀 */ other"

  other: |
    grad *
      self.cos()"""


class Fixes(ToolTest):
    def arguments(self, entries, schemas=SCHEMA):
        return ["check", *self.write({"derivatives.yaml": entries, "own.yaml": schemas}), *LIBRARY]

    def text(self, name="derivatives.yaml"):
        return (self.folder / name).read_bytes().decode()

    def test_what_is_certain_is_fixed(self):
        for before, after in (
            ("self: grad * othr", "self: grad * other"),
            ("self: grad * Other", "self: grad * other"),
            ("self: grad * at::cso(self)", "self: grad * at::cos(self)"),
            ("self, ohter: helper", "self, other: helper"),
            ("self: 'flag == True ? grad : -grad'", "self: 'flag == true ? grad : -grad'"),
            ("self: grad * self.ndim", "self: grad * self.dim()"),
            ("self: flag ? grad : -grad  ", 'self: "flag ? grad : -grad"  '),
            ('self: flag ? grad : f("a")', "self: 'flag ? grad : f(\"a\")'"),
            ("self: grad *\u00a0self", "self: grad * self"),
            ("self:grad\n  other: grad", "self: grad\n  other: grad"),
            ("dispatch: {Defualt: {self: grad}}", "dispatch: {Default: {self: grad}}"),
            (
                "self: grad # derivc: allow gradient-ignord",
                "self: grad # derivc: allow gradient-ignored",
            ),
        ):
            with self.subTest(before):
                self.derivc(*self.arguments(f"{NAME}  {before}\n"), "--fix")
                self.assertEqual(self.text(), f"{NAME}  {after}\n")

    def test_what_is_a_guess_is_left(self):
        for formulas in (
            "self: grad * mat2",
            "self: grad * self.coss()",
            "self: grad * otter_",
            "self: grad\n  result: self_q",
            "self: grad\n  slef: grad",
            "self: flag ? grad : -grad # or is this part of it",
            "self: flag ? grad :\n    -grad",
            "self: grad # derivc: allow gradient-ignored",
        ):
            with self.subTest(formulas):
                arguments = self.arguments(f"{NAME}  {formulas}\n")
                found = self.findings(*arguments, "--fix")
                self.assertEqual(self.text(), f"{NAME}  {formulas}\n")
                self.assertEqual({"fix" in each for each in found}, {False})

    def test_what_torchgen_refuses(self):
        entry = NAME + "  self: grad.view(self.sizes()) * self.size(0)\n  result: Auto_Linear\n"
        self.derivc(*self.arguments(entry.replace(" op(", " aten::op( ")), "--torchgen", "--fix")
        self.assertEqual(
            self.text(), entry.replace(".size", ".sym_size").replace("Auto_L", "auto_l")
        )

    def test_comments_layout_line_ends_and_the_mark_are_kept(self):
        for mark, end in ("", "\n"), ("\ufeff", "\r\n"), ("", "\r"):
            with self.subTest(end=end):
                arguments = self.arguments(mark + MISTAKEN.replace("\n", end))
                done = self.derivc(*arguments, "--fix", status=0)
                self.assertEqual(done.stderr, "made 5 fixes in 1 file\n")
                self.assertEqual(self.text(), mark + MENDED.replace("\n", end))

    def test_scripts_and_schemas_are_fixed_and_the_rest_is_reported(self):
        files = {
            "ops.yaml": "- func: op(Tensor value) -> Tensor\n  elemnetwise: sin(value)\n",
            "ops.dv": "def helper(value):\n    return vaule.cso() + absent\n",
        }
        (found,) = self.findings("check", *self.write(files), "--extend", "--fix")
        self.assertIn("'absent'", found["message"])
        self.assertIn("elementwise:", self.text("ops.yaml"))
        self.assertIn("value.cos() + absent", self.text("ops.dv"))

    def test_allowed_and_known_findings_are_left(self):
        entry = NAME + "  self: gard\n"
        arguments = self.arguments(entry)
        self.write({"known.json": self.derivc(*arguments, "--format", "json").stdout})
        for options in ["--allow", "unknown-name"], ["--baseline", "known.json"]:
            self.derivc(*arguments, *options, "--fix", status=0)
            self.assertEqual(self.text(), entry)

    def test_a_diff_changes_nothing_and_git_applies_it(self):
        filler = "# remark\n" * 9
        for mark, end in ("", "\n"), ("\ufeff", "\r\n"):
            first = "- name: op.x(Tensor self) -> Tensor\n  self: gard\n"
            before = mark + (first + filler + MISTAKEN).replace("\n", end)
            after = mark + (first.replace("gard", "grad") + filler + MENDED).replace("\n", end)
            command = ["check", *self.write({"my spec.yaml": before}), "--diff"]
            command += ["--allow", "unknown-op", *LIBRARY]
            done = subprocess.run([DERIVC, *command], cwd=self.folder, capture_output=True)
            self.assertEqual((done.returncode, self.text("my spec.yaml")), (1, before))
            self.assertEqual(done.stdout.count(b"\n@@ "), 2)
            apply = ["git", "apply", "-p0", "--whitespace=nowarn"]
            subprocess.run(apply, cwd=self.folder, input=done.stdout, check=True)
            self.assertEqual(self.text("my spec.yaml"), after)
            self.assertEqual(self.derivc(*command, status=0).stdout, "")

    def test_reports_carry_the_fixes(self):
        arguments = self.arguments(NAME + "  self: grad /* 😀 */ * slef\n")
        edit = {"line": 2, "column": 24, "end_line": 2, "end_column": 28, "text": "self"}
        self.assertEqual(
            self.findings(*arguments)[0]["fix"], {"message": "Write 'self'", "edits": [edit]}
        )
        log = json.loads(self.derivc(*arguments, "--format", "sarif").stdout)
        (fix,) = log["runs"][0]["results"][0]["fixes"]
        region = {"startLine": 2, "startColumn": 24, "endLine": 2, "endColumn": 28}
        change = {
            "artifactLocation": {"uri": "derivatives.yaml"},
            "replacements": [{"deletedRegion": region, "insertedContent": {"text": "self"}}],
        }
        self.assertEqual(fix["artifactChanges"], [change])

    def test_links_and_permissions_are_kept(self):
        arguments = self.arguments(MISTAKEN)
        link, real = self.folder / "derivatives.yaml", self.folder / "real.yaml"
        link.rename(real)
        link.symlink_to(real.name)
        real.chmod(0o640)
        self.derivc(*arguments, "--fix", status=0)
        self.assertEqual((link.is_symlink(), real.stat().st_mode & 0o777), (True, 0o640))
        self.assertEqual(self.text("real.yaml"), MENDED)

    def test_a_full_disk_changes_no_file(self):
        schemas = SCHEMA + "  contiguous: [ohter]\n" + "# remark\n" * 500
        arguments = [*self.arguments(MISTAKEN, schemas), *self.write({"ours.dv": ""})]

        def limit():
            signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
            resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))

        done = subprocess.run(
            [DERIVC, *arguments, "--fix"], cwd=self.folder, capture_output=True, preexec_fn=limit
        )
        self.assertEqual(done.returncode, 2)
        self.assertIn(b"cannot write 'own.yaml': File too large", done.stderr)
        self.assertEqual((self.text(), self.text("own.yaml")), (MISTAKEN, schemas))
        self.assertEqual(len(os.listdir(self.folder)), 3)

    def test_a_pipe_has_a_diff_but_cannot_be_fixed(self):
        for flag, status, words in ("--diff", 1, "+  self: grad"), ("--fix", 2, "not a file"):
            done = subprocess.run(
                [DERIVC, "check", "/dev/stdin", flag],
                input=NAME + "  self: gard\n",
                capture_output=True,
                text=True,
            )
            self.assertEqual(done.returncode, status)
            self.assertIn(words, done.stdout + done.stderr)

    def test_fixes_that_undo_each_other_are_not_made(self):
        entries = (
            "- name: one(Tensor weight) -> Tensor\n  weight: &shared grad * weight\n"
            "- name: two(Tensor weights) -> Tensor\n  weights: *shared\n"
        )
        done = self.derivc("check", *self.write(entries), "--fix", status=2)
        self.assertIn("two entries share", done.stderr)
        self.assertEqual(self.text(), entries)
