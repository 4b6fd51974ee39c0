"""One mistake gives one message on its line, and valid input gives none.

Each paragraph of a file in cases/ is a spec. Its lines that start with `|` are alternatives, tried
one at a time. `=> RULE WORDS` ends a line that should be reported, with those words in the message.
A spec of one file is checked against ops.yaml and helpers.h, with its own ops declared for it. The
cases are model-labelled.
"""

import re

from tool import HERE, OPS, ToolTest, installed_pytorch_specs, split_files

EXPECTATION = re.compile(r" +=> (\S+) ?(.*)$")


def alternatives(paragraph):
    lines = paragraph.splitlines()
    choices = [i for i, line in enumerate(lines) if line.startswith("|")]
    for chosen in choices or [None]:
        kept = (line for i, line in enumerate(lines) if i == chosen or i not in choices)
        yield "".join(re.sub(r"^\|", " ", line) + "\n" for line in kept)


def cases(name):
    """Yields the files of each, and what it expects as (file, line, rule, words)."""
    for paragraph in (HERE / "cases" / f"{name}.txt").read_text(encoding="utf-8").split("\n\n"):
        for spec in alternatives(paragraph):
            files, expected = {}, []
            for file, text in split_files(spec).items():
                lines = text.splitlines()
                marks = enumerate(map(EXPECTATION.search, lines), start=1)
                expected += [(file, line, *mark.groups()) for line, mark in marks if mark]
                files[file] = "".join(EXPECTATION.sub("", line) + "\n" for line in lines)
            yield files, expected


def declarations(derivatives):
    schemas = re.findall(r"^- name: (.*\) -> .*)$", derivatives, flags=re.MULTILINE)
    return "".join(f"- func: {schema}\n" for schema in dict.fromkeys(schemas)) or "[]"


class Cases(ToolTest):
    def run_cases(self, name, library=OPS, more_files=()):
        for files, expected in cases(name):
            with self.subTest(spec="".join(files.values())):
                arguments = []
                if len(files) == 1 and library:
                    files["own.yaml"] = declarations(files["derivatives.yaml"])
                    arguments = library
                found = self.check({**files, **dict(more_files)}, *arguments)
                self.assertEqual(
                    [(each["file"], each["line"], each["rule"]) for each in found],
                    [each[:3] for each in expected],
                    [each["message"] for each in found],
                )
                for each, (*_, words) in zip(found, expected):
                    self.assertIn(words, each["message"])

    def test_valid_formulas(self):
        self.run_cases("valid")

    def test_mistakes_in_formulas(self):
        self.run_cases("formulas")

    def test_entries(self):
        self.run_cases("entries")

    def test_traps_of_yaml(self):
        self.run_cases("yaml")

    def test_scripts_and_closures(self):
        self.run_cases("scripts")

    def test_back_ends(self):
        self.run_cases("back_ends")

    def test_frameworks_without_schemas(self):
        self.run_cases("frameworks", library=None)

    def test_formulas_against_the_schemas_of_pytorch(self):
        specs = installed_pytorch_specs()
        if not specs:
            self.skipTest("no PyTorch is installed")
        self.run_cases("valid", [*specs[0][1:], "--allow", "torchgen-refuses"])

    def test_slips_in_arguments_and_noise(self):
        self.run_cases("arguments", library=None)

    def test_what_only_torchgen_refuses(self):
        self.run_cases("torchgen", [*OPS, "--torchgen", "--allow", "unknown-method"])
        for files, _ in cases("torchgen"):
            with self.subTest(spec=files):
                self.assertEqual(self.check(files), [])
        self.assertIn("empty file", self.check("", "--torchgen")[0]["message"])

    def test_mathematics(self):
        self.run_cases("mathematics", library=None)

    def test_batching(self):
        self.run_cases("batching", library=None, more_files={"ours.dv": ""})
