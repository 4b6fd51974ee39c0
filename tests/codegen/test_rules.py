"""The examples of each rule are its fixture."""

import re
import textwrap

from tool import SOURCE, ToolTest


class Rules(ToolTest):
    def test_the_bad_example_breaks_only_its_rule_and_the_good_one_none(self):
        listed = [line.split()[:2] for line in self.derivc("rule", status=0).stdout.splitlines()]
        self.assertIn(["unknown-name", "error"], listed)
        for name, severity in listed:
            with self.subTest(rule=name):
                page = self.derivc("rule", name, status=0).stdout
                prose, bad, good = re.split(r"\n(?:Bad|Good):\n\n", page)
                generates = "Only `derivc gen`" in " ".join(prose.split())
                if generates and "it is an error" in " ".join(prose.split()):
                    severity = "error"
                command = ["gen", "--out", "out"] if generates else ["check"]
                if "standalone:" in bad:
                    command += ["--extend", "--name", "m", "--target", "standalone"]
                found = self.findings(*command, *self.write(textwrap.dedent(bad)))
                self.assertEqual([(f["rule"], f["severity"]) for f in found], [(name, severity)])
                if generates:
                    self.assertEqual(self.check(textwrap.dedent(bad)), [])
                self.assertEqual(self.findings(*command, *self.write(textwrap.dedent(good))), [])

    def test_the_docs_page_is_current(self):
        self.assertEqual(
            (SOURCE / "docs/rules.md").read_text(),
            self.derivc("rule", "--markdown", status=0).stdout,
            "run `derivc rule --markdown > docs/rules.md`",
        )

    def test_a_misspelt_rule_gets_a_suggestion(self):
        for command in ["rule"], ["check", "derivatives.yaml", "--allow"]:
            done = self.derivc(*command, "unknown-nmae", status=2)
            self.assertIn("did you mean 'unknown-name'", done.stderr)
