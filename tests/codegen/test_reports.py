"""The output formats, and the ways to silence a finding."""

import json
import os
import pty
import re
import subprocess
from urllib.parse import unquote

from tool import DERIVC, ToolTest, places

ENTRY = "- name: op(Tensor self, Tensor other) -> Tensor\n"
WARNINGS = ENTRY + "  self: grad * grad\n"
BOTH = ENTRY + "  self: grad * slef\n  other: grad + 1\n"
AWKWARD_PATH = "a b,c:d%41#é\n::error::.yaml"
AWKWARD_KEY = r'"%0A{0}[a](b)\\ \e[2J\x9b\n::error::x"'


class Formats(ToolTest):
    def test_text(self):
        done = self.derivc("check", *self.write(BOTH), status=1)
        self.assertEqual(done.stdout, "")
        self.assertEqual(
            done.stderr,
            "derivatives.yaml:2:16: error: 'slef' is not an argument of 'op'; "
            "did you mean 'self'? [unknown-name]\n"
            "    2 |   self: grad * slef\n"
            "      |                ^~~~\n"
            "derivatives.yaml:3:15: warning: this formula must be linear in 'grad', "
            "but '+' brings in a term without it [nonlinear-gradient]\n"
            "    3 |   other: grad + 1\n"
            "      |               ^\n"
            "1 error, 1 warning\n",
        )

    def on_terminal(self, **environment):
        ours, theirs = pty.openpty()
        self.addCleanup(os.close, ours)
        self.addCleanup(os.close, theirs)
        command = [DERIVC, "check", *self.write(BOTH)]
        subprocess.run(command, cwd=self.folder, stderr=theirs, env=environment)
        return os.read(ours, 200).decode()

    def test_colour_is_for_terminals_that_want_it(self):
        self.assertIn("\033[1;31merror:\033[0m", self.on_terminal(TERM="xterm"))
        self.assertIn("2:16: error:", self.on_terminal(TERM="xterm", NO_COLOR="1"))
        self.assertIn("2:16: error:", self.on_terminal(TERM="dumb"))

    def test_json(self):
        self.assertEqual(
            self.check(BOTH)[0],
            {
                "file": "derivatives.yaml",
                "line": 2,
                "column": 16,
                "end_line": 2,
                "end_column": 20,
                "severity": "error",
                "rule": "unknown-name",
                "subject": "op",
                "message": "'slef' is not an argument of 'op'; did you mean 'self'?",
                "fix": {
                    "message": "Write 'self'",
                    "edits": [
                        {"line": 2, "column": 16, "end_line": 2, "end_column": 20, "text": "self"}
                    ],
                },
            },
        )

    def report(self, files, name, status=1):
        return self.derivc("check", *self.write(files), "--format", name, status=status).stdout

    def test_sarif(self):
        log = json.loads(self.report(BOTH, "sarif"))
        self.assertEqual(log["version"], "2.1.0")
        (run,) = log["runs"]
        self.assertEqual([result["level"] for result in run["results"]], ["error", "warning"])
        for result in run["results"]:
            rule = run["tool"]["driver"]["rules"][result["ruleIndex"]]
            self.assertEqual(rule["id"], result["ruleId"])
            self.assertTrue(rule["shortDescription"]["text"])
        self.assertEqual(
            run["results"][0]["locations"][0]["physicalLocation"],
            {
                "artifactLocation": {"uri": "derivatives.yaml"},
                "region": {"startLine": 2, "startColumn": 16, "endLine": 2, "endColumn": 20},
            },
        )

    def test_github(self):
        self.assertEqual(
            [line.rsplit("::", 1)[0] for line in self.report(BOTH, "github").splitlines()],
            [
                "::error file=derivatives.yaml,line=2,endLine=2,col=16,endColumn=20,"
                "title=unknown-name",
                "::warning file=derivatives.yaml,line=3,endLine=3,col=15,endColumn=16,"
                "title=nonlinear-gradient",
            ],
        )

    def test_github_has_errors_first_and_their_places_in_the_log(self):
        lines = self.report(
            f"{ENTRY}  self: grad + 1\n  other: grad * slef\n", "github"
        ).splitlines()
        self.assertRegex(
            lines[0], r"^::error .*::derivatives.yaml:3:17: 'slef'.* \[unknown-name\]$"
        )
        self.assertRegex(lines[1], r"^::warning .*::derivatives.yaml:2:14: ")

    def test_forgotten_helpers_name_the_flag_and_bury_nothing(self):
        schemas = [f"f{i}(Tensor self) -> Tensor" for i in range(40)]
        entries = "".join(f"- name: {schema}\n  self: helper(grad)\n" for schema in schemas)
        declared = "".join(f"- func: {schema}\n" for schema in schemas)
        files = {"derivatives.yaml": entries + "  result: slef_t\n", "functions.yaml": declared}
        found = self.check(files)
        self.assertEqual(sum("--helpers" in each["message"] for each in found), 40)
        for shown in self.derivc("check", *files, status=1).stderr, self.report(files, "github"):
            self.assertEqual(shown.count("[unknown-function]"), 5)
            self.assertIn("35 more unknown functions are not shown", shown)
            self.assertIn("[unknown-name]", shown)
        self.assertNotIn("--helpers", self.check({**files, "empty.h": ""})[0]["message"])

    def test_a_clean_spec_still_gives_a_report(self):
        self.assertEqual(json.loads(self.report("", "sarif", 0))["runs"][0]["results"], [])
        self.assertEqual(json.loads(self.report("", "json", 0))["diagnostics"], [])
        self.assertEqual(self.report("", "github", 0), "")

    def test_text_from_the_spec_stays_text(self):
        files = {AWKWARD_PATH: f'{ENTRY}  self, other: not_implemented("")\n  {AWKWARD_KEY}: 1\n'}
        (found,) = self.check(files)
        self.assertEqual(found["file"], AWKWARD_PATH)
        self.assertIn("%0A{0}[a](b)\\ \033[2J\x9b ::error::x", found["message"])

        lines = self.derivc("check", AWKWARD_PATH).stderr.splitlines()
        self.assertEqual(len(lines), 3)
        self.assertNotRegex("".join(lines), "[\x00-\x1f\x7f-\x9f]")

        (line,) = self.report(files, "github").splitlines()
        path, message = re.fullmatch(r"::error file=([^,:]*),[^:]*::(.*)", line).groups()
        self.assertEqual(unquote(path), AWKWARD_PATH)
        self.assertIn("%250A{0}[a](b)\\  [2J  ::error::x", message)

        (result,) = json.loads(self.report(files, "sarif"))["runs"][0]["results"]
        uri = result["locations"][0]["physicalLocation"]["artifactLocation"]["uri"]
        self.assertRegex(uri, r"^[\w%.]+$")
        self.assertEqual(unquote(uri), AWKWARD_PATH)
        self.assertIn(r"{{0}}\[a\](b)\\ ", result["message"]["text"])


class Silencing(ToolTest):
    def rules(self, *arguments):
        return [each["rule"] for each in self.check(*arguments)]

    def test_deny_warnings(self):
        command = ["check", *self.write(WARNINGS)]
        self.derivc(*command, status=0)
        command += ["--deny-warnings", "--allow", "missing-formula"]
        self.derivc(*command, status=1)
        self.derivc(*command, "--allow", "nonlinear-gradient", status=0)

    def test_a_framework_can_allow_its_differences_and_keep_the_other_checks(self):
        schemas = "# in functions.yaml:\n- func: op(Tensor self) -> Tensor\n"
        for rule, entry in {
            "unknown-key": "- name: op(Tensor self) -> Tensor\n  device: [cpu, gpu]\n",
            "unknown-op": "- name: other(Tensor self) -> Tensor\n",
            "schema-mismatch": "- name: op(Tensor self, int64_t dim) -> Tensor\n",
        }.items():
            with self.subTest(rule=rule):
                self.assertEqual(self.rules(f"{entry}  self: grad\n{schemas}"), [rule])
                self.assertEqual(
                    self.rules(f"{entry}  self: grad + 1\n{schemas}", "--allow", rule),
                    ["nonlinear-gradient"],
                )

    def test_comments(self):
        allow = "# derivc: allow nonlinear-gradient"
        first, second = "  self: grad + 1", "  other: grad + 1\n"
        for spec, lines in {
            f"{ENTRY}{first}  {allow}\n{second}": [3],
            f"{ENTRY}{first}  #derivc:allow wrong-type, nonlinear-gradient\r\n{second}": [3],
            f"{ENTRY}  {allow}\n  # It is a test op.\n{first}\n{second}": [5],
            f"{ENTRY}  self: >  {allow}\n    grad\n    + 1\n{second}": [5],
            f"{allow}\n{ENTRY}{first}\n{second}": [],
            f"{ENTRY[:-1]}  {allow}\n{first}\n{second}": [],
            f"{allow}\n\n{ENTRY}{first}\n{second}": [1, 4, 5],
            f"{ENTRY}{first}  # derivc: allow nonlinear\n{second}": [2, 2, 3],
        }.items():
            with self.subTest(spec=spec):
                self.assertEqual([each["line"] for each in self.check(spec)], lines)

    def record_baseline(self, spec):
        report = self.derivc("check", *self.write(spec), "--format", "json").stdout
        self.write({"baseline.json": report})
        return "--baseline", "baseline.json"

    def test_a_baseline_of_the_first_release_still_applies(self):
        spec = "- name: op(Tensor self, Tensor mask, Tensor gain) -> (Tensor, Tensor)\n"
        spec += "  self: grads[0] * grads[0] + grads[1]\n"
        old = {
            "missing-formula": "no formula for 'mask', 'gain'; write one, or add the line "
            "'mask, gain: non_differentiable'",
            "nonlinear-gradient": "this formula must be linear in 'grad_result0' and "
            "'grad_result1', but '*' has it in both factors",
        }
        messages = [each["message"] for each in self.check(spec)]
        self.assertIn("no formula for 'gain';", messages[0])
        self.assertIn("linear in 'grads[0]' and 'grads[1]',", messages[1])
        listed = [{"rule": rule, "subject": "op", "message": text} for rule, text in old.items()]
        self.write({"old.json": json.dumps({"version": 1, "diagnostics": listed})})
        self.assertEqual(self.check(spec, "--baseline", "old.json"), [])

    def test_a_baseline_hides_old_findings_wherever_they_move(self):
        baseline = self.record_baseline(WARNINGS)
        moved = self.write({"renamed.yaml": "# A new line.\n" + WARNINGS.replace(" * ", "*")})
        self.assertEqual(self.derivc("check", *moved, *baseline, "--deny-warnings").stderr, "")

    def test_a_baseline_hides_no_new_finding(self):
        baseline = self.record_baseline(WARNINGS)
        for spec, expected in {
            WARNINGS + "  other: grad * grad\n": [("nonlinear-gradient", 3)],
            WARNINGS.replace("other", "other, Tensor third"): [("missing-formula", 1)],
            WARNINGS.replace("op", "new"): [("missing-formula", 1), ("nonlinear-gradient", 2)],
        }.items():
            self.assertEqual(places(self.check(spec, *baseline)), expected)

    def test_a_baseline_may_be_saved_with_a_bom_and_crlf(self):
        baseline = self.record_baseline(WARNINGS)
        report = (self.folder / "baseline.json").read_text()
        self.write({"baseline.json": "\ufeff" + report.replace("\n", "\r\n")})
        self.assertEqual(self.check(WARNINGS, *baseline), [])

    def test_a_file_that_is_no_baseline_is_refused(self):
        for text in "", "[]", '{"diagnostics": [{}]}', '{"diagnostics": [':
            self.write({"bad.json": text})
            done = self.derivc("check", *self.write(WARNINGS), "--baseline", "bad.json", status=2)
            self.assertIn("is no baseline", done.stderr)
