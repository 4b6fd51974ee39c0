"""Wrong formulas of elementwise ops stop `gen`, and are found all over derivc's own spec."""

import re
import shutil
import subprocess

from tool import DERIVC, OUR_SPEC, ToolTest, places

SCHEMA = "cube(Tensor self) -> Tensor"
EXTEND = "--extend", "--name", "mine"


def cube(formula):
    return (
        f"- name: {SCHEMA}\n  self: {formula}\n"
        f"# in native_functions.yaml:\n- func: {SCHEMA}\n  elementwise: self * self * self\n"
    )


class Mathematics(ToolTest):
    def generate(self, spec, *options):
        return places(self.findings("gen", *self.write(spec), "--out", "out", *EXTEND, *options))

    def test_a_wrong_formula_stops_the_build_unless_it_is_allowed(self):
        self.assertEqual(self.generate(cube("grad * self * self")), [("wrong-gradient", 2)])
        self.assertFalse((self.folder / "out").exists())
        self.assertEqual(self.generate(cube("grad * self * self"), "--allow", "wrong-gradient"), [])
        self.assertEqual(self.generate(cube("grad  # derivc: allow wrong-gradient")), [])
        self.assertTrue((self.folder / "out/mine_ops.c").exists())

    def test_a_script_of_elementwise_ops_is_evaluated_too(self):
        for formula, expected in ("3 * grad * self * self", []), ("grad", [("wrong-gradient", 2)]):
            spec = cube(formula).replace("  elementwise: self * self * self\n", "# in cube.dv:\n")
            spec += "def cube(self):\n    return self.pow(3)\n"
            self.assertEqual(self.generate(spec), expected)

    def test_the_tool_needs_no_other_file(self):
        tool = shutil.copy(DERIVC, self.folder)
        spec = self.write("- name: exp(Tensor self) -> Tensor\n  self: grad * self\n")
        done = subprocess.run([tool, "check", *spec], cwd=self.folder, capture_output=True)
        self.assertIn(b"[wrong-gradient]", done.stderr)

    def test_our_own_formulas_are_found_wrong_when_they_are_one_percent_off(self):
        entries, schemas = (path.read_text() for path in OUR_SPEC[:2])
        elementwise = set(re.findall(r"- func: ([\w.]+)\(.*\n(?:  .*\n)*?  elementwise:", schemas))
        spoilt, ops = [], set()
        for entry in re.split(r"(?m)^(?=- name: )", entries)[1:]:
            head, _, formulas = entry.partition("\n")
            op = re.match(r"- name: ([\w.]+)", head)[1]
            if op in elementwise and re.search(r"(?m)^  [\w, ]+: (?!zeros_like).*grad", formulas):
                ops.add(op)
                formulas = re.sub(r"\bgrad\b", "(grad * 1.01)", formulas)
            spoilt.append(f"{head}\n{formulas}")
        self.assertGreater(len(ops), 100)
        found = self.check({"derivatives.yaml": "".join(spoilt)}, *OUR_SPEC[1:])
        missed = ops - {each["subject"] for each in found if each["rule"] == "wrong-gradient"}
        # A few have samples or formulas that need whole tensors.
        self.assertLess(len(missed), len(ops) / 20, missed)

    def test_every_elementwise_op_of_ours_is_a_twin(self):
        """An absurd gradient shows it, where the spec has nothing but the entry."""
        schemas = re.findall(
            r"- func: ([a-z]\w*(?:\.\w+)?\(Tensor self\b.*-> Tensor)\n(?:  .*\n)*?  elementwise:.*"
            r"\n(?!(?:  .*\n)*?  (?:promote: bool|dtypes: \[integer))",
            OUR_SPEC[1].read_text(),
        )
        found = self.check("".join(f"- name: {each}\n  self: grad * 77\n" for each in schemas))
        caught = {each["subject"] for each in found if each["rule"] == "wrong-gradient"}
        self.assertGreater(len(schemas), 90)
        self.assertEqual({each.partition("(")[0] for each in schemas} - caught, set())
