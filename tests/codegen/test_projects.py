"""Project files, and checkouts of PyTorch."""

import json

from tool import SOURCE, ToolTest, places

ENTRY = "- name: op(Tensor self, Tensor other) -> Tensor\n  self: helper(grad)\n"
SCHEMA = "- func: op(Tensor self, Tensor other) -> Tensor\n  dispatch: {CPU: op_cpu}\n"
HEADER = "Tensor helper(const Tensor& grad);\n"
FOREIGN = {
    "spec/entries.yaml": ENTRY,
    "spec/schemas.yaml": SCHEMA,
    "helpers.h": HEADER,
    "derivc.yaml": "spec: [spec/entries.yaml, ./spec/schemas.yaml]\nhelpers: helpers.h\n",
}
OWN = {
    "ops.yaml": "- func: twice(Tensor x) -> Tensor\n",
    "scripts/twice.dv": "def twice(x):\n    return double(x)\n",
    "scripts/double.dv": "def double(x):\n    return x + x\n",
    "derivc.yaml": "spec: [ops.yaml, scripts/*.dv]\nextend: true\nname: mine\nout: made\n",
}


class Projects(ToolTest):
    def test_it_is_found_from_any_folder_below(self):
        self.write(FOREIGN)
        (found,) = self.findings("check")
        self.assertEqual((found["rule"], found["file"]), ("missing-formula", "spec/entries.yaml"))
        self.folder /= "spec"
        self.assertEqual(self.findings("check")[0]["file"], "../spec/entries.yaml")
        self.assertIn("helper(grad)", self.derivc("explain", "op", status=0).stdout)

    def test_allowed_rules_and_a_baseline(self):
        self.write(FOREIGN)
        self.write({"known.json": self.derivc("check", "--format", "json").stdout})
        for line, status in ("", 1), ("allow: [missing-formula]", 0), ("baseline: known.json", 0):
            self.write({"derivc.yaml": FOREIGN["derivc.yaml"] + f"deny-warnings: yes\n{line}"})
            self.derivc("check", status=status)

    def test_gen_writes_beside_the_file_and_options_win(self):
        root = self.folder
        self.write(OWN)
        self.folder /= "scripts"
        self.derivc("gen", status=0)
        self.assertTrue((root / "made/mine_ops.c").exists())
        self.derivc("gen", "--target", "torch", "--out", "here", "--name", "other", status=0)
        self.assertTrue((root / "scripts/here/other/_ops.py").exists())

    def test_verify_takes_the_python_from_the_project(self):
        self.write({**FOREIGN, "derivc.yaml": FOREIGN["derivc.yaml"] + "python: env/python\n"})
        self.folder /= "spec"
        self.assertIn("cannot run '../env/python'", self.derivc("verify", status=2).stderr)

    def test_named_files_read_no_project(self):
        self.write({**FOREIGN, "derivc.yaml": "not: [a project"})
        found = self.findings("check", "spec/entries.yaml", "spec/schemas.yaml")
        self.assertIn(("unknown-function", 2), places(found))

    def test_a_project_elsewhere_whose_folder_looks_like_a_pattern(self):
        self.write({f"a [b]*/{name}": text for name, text in OWN.items()})
        self.assertEqual(self.findings("check", "--project", "a [b]*/derivc.yaml"), [])
        self.assertIn("not both", self.derivc("check", "x", "--project", "y", status=2).stderr)

    def test_line_ends_and_a_byte_order_mark_change_nothing(self):
        self.write(FOREIGN)
        expected = self.findings("check")
        self.write({"derivc.yaml": "\ufeff" + FOREIGN["derivc.yaml"].replace("\n", "\r\n")})
        self.assertEqual(self.findings("check"), expected)

    def test_a_mistake_is_named_with_its_place(self):
        self.write(FOREIGN)
        spec = "spec: spec/entries.yaml\n"
        for text, words in (
            ("", "derivc.yaml:1:1: name the files"),
            ("- spec/entries.yaml\n", "derivc.yaml:1:1: name the files"),
            (spec + "helper: helpers.h", ":2:1: 'helper' is not a key of a project file; did you"),
            (spec + "format: json", ":2:1: 'format' is not a key"),
            (spec + "allow: [unknown-nmae]", "did you mean 'unknown-name'"),
            (spec + "extend: please", ":2:9: 'extend' is true or false"),
            (spec + "baseline: [a, b]", ":2:11: 'baseline' takes text, but this is a list"),
            (spec + "name: 3d", "derivc.yaml:2:7: --name takes a letter"),
            (spec + "name: mine", "with 'derivc.yaml', --name needs --extend"),
            (spec + spec, ":2:1: the key 'spec' is given again"),
            ("spec: [spec/*.dv]", ":1:8: no file matches 'spec/*.dv'"),
            ("spec: [*.dv]", ":1:8: YAML takes a leading '*' for an alias; write './*"),
            ("spec: [absent.yaml]", "cannot read 'absent.yaml'"),
            ("spec: 'open", "derivc.yaml:1:7: "),
        ):
            with self.subTest(text=text):
                self.write({"derivc.yaml": text})
                self.assertIn(words, self.derivc("check", status=2).stderr)

    def test_a_checkout_of_pytorch_needs_no_file(self):
        root = self.folder
        self.write(
            {
                "tools/autograd/derivatives.yaml": ENTRY,
                "aten/src/ATen/native/native_functions.yaml": SCHEMA,
                "torch/csrc/autograd/FunctionsManual.h": HEADER,
            }
        )
        self.folder /= "torch/csrc"
        self.assertEqual(places(self.findings("check")), [("missing-formula", 1)])
        (root / "derivc.yaml").write_text("allow: missing-formula\n")
        self.assertEqual(self.findings("check"), [])

    def test_our_own_project_file_has_every_script(self):
        self.folder = SOURCE / "docs"
        self.assertEqual(self.findings("check"), [])
        entries = json.loads(self.derivc("dump", "--json", status=0).stdout)["entries"]
        self.assertIn("mul.Tensor", [entry["op"] for entry in entries])
