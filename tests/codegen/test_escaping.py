"""Nothing in a spec can break out of the generated C: it compiles cleanly, or is refused."""

import json
import os
import re
import shlex
import subprocess

from tool import OUR_SPEC, SOURCE, ToolTest

COMPILER = [
    *shlex.split(os.environ.get("DERIVC_CC", "cc")),
    *("-Wall", "-Wextra", "-Werror", "-I", SOURCE / "runtime/include", "-I", "out"),
]
C_WORDS = """alignas alignof asm auto bool break case catch char char8_t char16_t char32_t class
co_await co_return co_yield concept const const_cast consteval constexpr constinit continue decltype
default delete do double dynamic_cast enum explicit export extern float friend goto inline int long
mutable namespace new noexcept nullptr operator private protected public register reinterpret_cast
requires restrict short signed sizeof static static_assert static_cast struct switch template this
thread_local throw typedef typeid typename typeof typeof_unqual union unsigned using virtual void
volatile wchar_t xor _Bool _Generic _Pragma __attribute__ __func__ linux unix errno assert
main"""
BREAKOUTS = ["*/ oops /*", '"; oops; "', "\\", "??/", "%s%n", "\n#error oops\n", "'", "é\x7f"]
GROUP = 12


def entry(name, parameters, formulas):
    lines = "".join(f"  {json.dumps(key)}: {json.dumps(text)}\n" for key, text in formulas.items())
    return f"- name: {json.dumps(f'{name}({parameters}) -> Tensor')}\n{lines}"


def item(schema, **keys):
    lines = "".join(f"  {key}: {json.dumps(value)}\n" for key, value in keys.items())
    return f"- func: {json.dumps(schema)}\n{lines}"


class Escaping(ToolTest):
    def generate(self, entries, schemas, script="", script_name="own.dv"):
        files = {"derivatives.yaml": entries or "[]", "own.yaml": schemas, script_name: script}
        options = "--extend", "--name", "own", "--out", "out", "--allow", "wrong-gradient"
        found = self.findings("gen", *self.write(files), *options)
        return [each for each in found if each["severity"] == "error"]

    def compile(self, *arguments):
        done = subprocess.run(
            [*COMPILER, *arguments], cwd=self.folder, capture_output=True, text=True
        )
        self.assertEqual(done.stderr[:2000], "")
        return done.stdout

    def assert_compiles(self):
        if not (self.folder / "out/derivc_ops.h").exists():
            self.derivc("gen", *OUR_SPEC, "--select", "^sin$", "--out", "out", status=0)
        self.compile("-fsyntax-only", "out/own_ops.c", "out/own_test.c")
        self.compile("-fsyntax-only", "-x", "c++", "-std=c++20", "out/own_ops.h")

    def use_names(self, names):
        """As arguments of an elementwise op and a kernel, and as locals and returns of a script."""
        entries = schemas = script = ""
        for start in range(0, len(names), GROUP):
            group = names[start : start + GROUP]
            tensors = ", ".join(f"Tensor {name}" for name in group)
            total = " * ".join(["2", *group])
            schemas += item(f"each{start}({tensors}) -> Tensor", elementwise=total)
            entries += entry(f"each{start}", tensors, {name: f"grad * {name}" for name in group})
            numbers = ", ".join(f"Scalar {name}=1" for name in group)
            schemas += item(f"kernel{start}({numbers}) -> Tensor", dispatch={"CPU": f"cpu{start}"})
            schemas += item(f"body{start}(Tensor x_) -> ({tensors})")
            script += f"def body{start}(x_):\n"
            for name in group:
                script += f"    {name} = x_.cumsum(x_.size()[0] + {len(script)}).view([-1]) * 0.5\n"
            script += f"    return {', '.join(group)}\n"
        return self.generate(entries, schemas, script)

    def test_any_word_that_generated_code_can_see_is_a_name(self):
        self.assertEqual(self.use_names(["a", "b"]), [])
        self.assert_compiles()
        macros = self.compile("-E", "-dM", "out/own_ops.c")
        seen = C_WORDS + " ".join(re.findall(r"#define (\w+)", macros))
        for path in (
            *self.folder.glob("out/own*.[ch]"),
            SOURCE / "runtime/include/derivc/generated/element.h",
        ):
            seen += " " + re.sub(r'/\*.*?\*/|".*?"', "", path.read_text(), flags=re.DOTALL)
        # One of each family of names that are escaped by their form, and none that a spec refuses.
        families = {
            re.sub(r"^(_.|dv_|DV_|[A-Z]+_).*", r"\1", word): word
            for word in sorted(re.findall(r"\b[A-Za-z_]\w*", seen))
        }
        refused = re.compile(
            r"and|as|assert|auto|const|break|class|continue|def|del|elif|else|for|from|if|import|in|is|lambda|"
            r"new|not|or|pass|raise|return|try|while|with|true|false|None|x_|name|dispatch|version|"
            r"grads?|grad_.*|result.*|.*_[pt]|(each|kernel|body)\d+"
        )
        names = [word for word in families.values() if not refused.fullmatch(word)]
        names += [word for word in C_WORDS.split() if word[0] == "_"]
        names = sorted(set(names))
        names += ["a1", "a2"] * (len(names) % GROUP == 1)
        self.assertGreater(len(names), 300)
        self.assertEqual([each["message"] for each in self.use_names(names)], [])
        self.assert_compiles()

    def test_words_that_only_a_schema_takes_are_names_too(self):
        words = "auto const break class continue else for if in new return try while true false"
        words += " int64_t size_t uint8_t results result0"
        numbers = ", ".join(f"int {word}" for word in words.split())
        schemas = item(f"odd({numbers}) -> (Tensor, Tensor)", dispatch={"CPU": "odd_cpu"})
        self.assertEqual(self.generate("", schemas), [])
        self.assert_compiles()

    def test_text_stays_text(self):
        entries = schemas = script = ""
        for i, text in enumerate(BREAKOUTS):
            literal = json.dumps(text, ensure_ascii=False)
            comment = text.replace("\n", " ").replace("*/", "")
            parameters = f"Tensor self, Tensor other, str mode={literal}"
            schemas += item(
                f"op{i}({parameters}) -> Tensor", elementwise=f"self * other /* {comment} */"
            )
            formulas = {
                "self": f"mode == {literal} ? grad : -grad /* {comment} */",
                "other": f"not_implemented({literal})",
            }
            entries += entry(f"op{i}", parameters, formulas)
            schemas += item(f"raises{i}(Tensor self) -> Tensor")
            script += f"def raises{i}(self):\n    if self.dim() > 9:  # {comment}\n"
            script += f"        raise ValueError({literal})\n    return self * self + self\n"
        self.assertEqual(self.generate(entries, schemas, script, '"; oops ??) *.dv'), [])
        self.assert_compiles()

    def test_names_that_would_clash_or_inject_are_refused(self):
        same = {"elementwise": "self"}
        unary = "f(Tensor self) -> Tensor"
        for schemas in (
            item("f.x(Tensor self) -> Tensor", **same) + item("f_x(Tensor self) -> Tensor", **same),
            item("f(Tensor self, int n=1) -> Tensor", **same)
            + item("f_with(Tensor self) -> Tensor", **same),
            item(unary, **same) + item("op_f(Tensor self) -> Tensor", **same),
            item("f(Tensor int, Tensor int_) -> Tensor", elementwise="int_"),
            item(unary, c_name="f(void); int oops", **same),
            item(unary, dispatch={"CPU": "f(); oops"}),
            *(
                item(unary, dispatch={"CPU": name})
                for name in ("int", "own_f", "own_op_f", "dv_sin", "body_of_f", "in")
            ),
            item(unary, dispatch={"CPU": "cpu"})
            + item("g(int n) -> Tensor", dispatch={"CPU": "cpu"}),
        ):
            with self.subTest(schemas):
                rules = {each["rule"] for each in self.generate("", schemas)}
                self.assertTrue(
                    rules and rules <= {"c-name-clash", "invalid-implementation"}, rules
                )
