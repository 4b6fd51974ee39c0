"""Positions are those in the file, however it is spelt and saved."""

import re

from tool import OPS, ToolTest

ENTRY = "- name: op(Tensor self, str mode) -> Tensor\n"
STYLES = {
    "plain": "self: grad * slef",
    "plain on the next line": "self:\n\n    grad * slef",
    "plain on several lines": "self: grad\n    *   self\n\n      * slef",
    "single-quoted": "self: 'grad * (mode == \"it''s\") * slef'",
    "single-quoted on several lines": "self: 'grad *\n\n     self   * slef'",
    "double-quoted": r'self: "grad * (mode == \"\x41\u00e9\U0001F600\\\\\") *\tslef"',
    "double-quoted with an escaped break": 'self: "gr\\\n    ad *\\n\\\n    \\ slef"',
    "literal": "self: |\n    grad *  // remark\n      self *\n    slef\n",
    "literal with indicators": "self: |2+  # self\n      grad *\n    slef\n\n",
    "folded": "self: >-\n    grad *\n\n    self\n      * slef",
    "anchored": "self: &shared grad * slef",
    "tagged and anchored": "self: !!str &shared  # self\n    'grad * slef'",
    "after non-ASCII text": "self: grad /* é 梯度 😀 */ * slef",
    "far into a line": "dispatch: {Default: {" + " " * 300 + f"self: /*{'é梯' * 200}*/ slef}}}}",
    "in a flow mapping": "dispatch: {Default: {self: grad * slef}}",
}
SAVED = {
    "as is": lambda text: text,
    "with CRLF": lambda text: text.replace("\n", "\r\n"),
    "with CR": lambda text: text.replace("\n", "\r"),
    "with a BOM": lambda text: "\ufeff" + text,
    "with no last newline": lambda text: text.rstrip("\n"),
}


def position_of(word, text):
    before = text[: text.index(word)].split("\n")
    return len(before), len(before[-1]) + 1


def extent(finding):
    return [finding[key] for key in ("line", "column", "end_line", "end_column")]


class Positions(ToolTest):
    def assert_found_at(self, word, text, check):
        line, column = position_of(word, text)
        for how, save in SAVED.items():
            with self.subTest(text=text, saved=how):
                found = [extent(each) for each in check(save(text))]
                self.assertEqual(found, [[line, column, line, column + len(word)]])

    def test_inside_every_scalar_style(self):
        for style in STYLES.values():
            text = f"# Dérivées 梯度\n{ENTRY}  {style}\n"
            self.assert_found_at("slef", text, self.check)

    def test_inside_keys_and_schemas(self):
        for text in (
            f"{ENTRY}  'self,  oops': std::make_tuple(grad, grad)\n",
            "- name: >\n    op(Tensor self,\n       int dim oops) -> Tensor\n",
        ):
            self.assert_found_at("oops", text, self.check)

    def test_inside_scripts(self):
        script = '# é\ndef f(x: int):\n    """Two\n    lines."""\n    return (x +\n\t\toops)\n'
        self.assert_found_at(
            "oops", script, lambda saved: self.check({"empty.yaml": "", "script.dv": saved})
        )

    def test_headers_read_the_same_however_they_are_saved(self):
        header = "// é\n#define TWO \\\n  Tensor f(int);\nTensor f(Tensor a,\n  int b);\n"
        for save in SAVED.values():
            found = self.check(
                {"spec.yaml": f"{ENTRY}  self: f(grad)\n", "own.yaml": "", "f.h": save(header)},
                "--allow=unknown-op",
            )
            self.assertEqual([each["message"] for each in found], ["'f' takes 2 arguments, not 1"])

    def test_a_mistake_under_an_anchor_is_reported_once(self):
        text = f"{ENTRY}  self: &shared grad * slef\n{ENTRY.replace('op', 'next')}  self: *shared\n"
        self.assertEqual([each["line"] for each in self.check(text)], [2])

    def test_a_no_break_space_is_named(self):
        text = f"{ENTRY}  self: grad * self\n"
        for before in "name:", "Tensor", "self:", "grad":
            found = self.check(text.replace(f"{before} ", f"{before}\u00a0", 1))[0]
            self.assertIn("no-break space", found["message"])

    def test_other_encodings_are_named(self):
        for encoding in "utf-16", "latin-1":
            (found,) = self.check({"spec.yaml": f"# é\n{ENTRY}  self: grad\n".encode(encoding)})
            self.assertIn("save the file as UTF-8", found["message"])

    def test_every_kind_of_file_in_utf16_is_named(self):
        entry = {"spec.yaml": f"{ENTRY}  self: helper(grad)\n"}
        for encoding in "utf-16", "utf-16-le", "utf-16-be":
            script = {"own.dv": "def helper(x):\n    return x\n".encode(encoding)}
            (found,) = self.check(entry | script)
            self.assertEqual((found["file"], found["rule"]), ("own.dv", "script-syntax"))
            self.assertIn("is in UTF-16", found["message"])
            for name, options in (
                ("known.json", ["spec.yaml", "--baseline"]),
                ("helpers.h", ["spec.yaml", "--helpers"]),
                ("derivc.yaml", ["--project"]),
            ):
                self.write({name: "{}\n".encode(encoding)})
                done = self.derivc("check", *options, name, status=2)
                self.assertIn(f"'{name}' is in UTF-16; save the file as UTF-8", done.stderr)

    def test_the_caret_stands_under_the_mistake(self):
        for padding in "", " * self" * 60:
            self.write(f"{ENTRY}  self: grad /* é */{padding} * slef{padding}\n")
            done = self.derivc("check", "derivatives.yaml", *OPS, "--allow=unknown-op", status=1)
            _, line, caret = done.stderr.splitlines()
            self.assertEqual(re.search(r"\^~*", caret).span(), re.search("slef", line).span())
            self.assertLess(len(line), 250)
