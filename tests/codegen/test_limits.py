"""Each limit on the spec that docs/limits.md states, from both sides."""

from tool import OPS, ToolTest, places

ENTRY = "- name: op(Tensor self, bool flag) -> Tensor\n"
MEBIBYTE = 1 << 20


def in_formula(formula):
    return f"{ENTRY}  self: '{formula}'\n"


def in_script(body):
    return f"# in script.dv:\ndef f(x: int):\n{body}"


def nested_blocks(depth):
    heads = "".join(" " * (level + 1) + f"if x > {level}:\n" for level in range(depth))
    return in_script(f"{heads}{' ' * (depth + 1)}x = 0\n return x\n")


NESTINGS = {
    "YAML lists": lambda n: "backward: []\nextra: " + "[" * (n - 1) + "]" * (n - 1),
    "YAML mappings": lambda n: "backward: []\nextra: " + "{a: " * (n - 1) + "}" * (n - 1),
    "YAML aliases": lambda n: "backward: []\na: &a " + "[" * (n - 2) + "]" * (n - 2) + "\nb: [*a]",
    "parentheses": lambda n: in_formula("(" * n + "grad" + ")" * n),
    "calls": lambda n: in_formula("f(" * n + "grad" + ")" * n),
    "signs": lambda n: in_formula("- " * n + "grad"),
    "choices": lambda n: in_formula("flag ? grad : " * n + "grad"),
    "script parentheses": lambda n: in_script(" return " + "(" * n + "x" + ")" * n),
    "script signs": lambda n: in_script(" return " + "- " * n + "x"),
    "script blocks": nested_blocks,
}


class Limits(ToolTest):
    def assert_refused(self, files, words):
        (found,) = self.check(files)
        self.assertEqual(found["rule"], "limit-exceeded")
        self.assertIn(words, found["message"])

    def test_nesting(self):
        for kind, nest in NESTINGS.items():
            with self.subTest(kind=kind):
                self.assertEqual(self.check(nest(256)), [])
                self.assert_refused(nest(257), "256 levels")
                self.assert_refused(nest(3000), "256 levels")

    def test_file_size(self):
        self.assertEqual(self.check({"spec.yaml": "", "full.h": b" " * 64 * MEBIBYTE}), [])
        for name in "spec.yaml", "functions.yaml", "script.dv", "helpers.h":
            with self.subTest(name=name):
                arguments = self.write({"spec.yaml": "", name: ""})
                with (self.folder / name).open("wb") as file:
                    file.truncate(64 * MEBIBYTE + 1)
                (found,) = self.findings("check", *arguments)
                self.assertEqual((found["file"], found["rule"]), (name, "limit-exceeded"))
                self.assertIn("64 MiB", found["message"])

    def test_alias_expansion(self):
        def aliases(count):
            return f"backward: []\na: &a {'x' * (1024 - 16)}\nb: [{'*a, ' * count}]"

        self.assertEqual(self.check(aliases(4096)), [])
        self.assert_refused(aliases(4097), "4 MiB")

    def test_parameters(self):
        def entry(count):
            names = [f"x{i}" for i in range(count)]
            schema = f"op({', '.join(f'Tensor {name}' for name in names)}) -> Tensor"
            return f"- name: {schema}\n" + "".join(f"  {name}: grad\n" for name in names)

        self.assertEqual(self.check(entry(64)), [])
        self.assertIn("at most 64", self.check(entry(65))[0]["message"])

    def test_variables(self):
        def script(count):
            return in_script("".join(f" x{i} = x\n" for i in range(count - 1)) + " return x\n")

        self.assertEqual(self.check(script(4096)), [])
        self.assert_refused(script(4097), "4096 variables")
        self.assert_refused(script(50_000), "4096 variables")

    def test_copies_of_functions(self):
        def script(depth):
            steps = "".join(
                f"def f{i}(g, x):\n return f{i + 1}(lambda v: v, g(x)) + f{i + 1}(lambda v: v, x)\n"
                for i in range(depth)
            )
            return in_script(f" return f0(lambda v: v, x)\n{steps}def f{depth}(g, x):\n return x\n")

        self.assertEqual(self.check(script(5)), [])
        self.assert_refused(script(40), "4096 different sets of types")

    def test_values_that_a_transformed_function_reads(self):
        def script(count):
            values = "".join(f" x{i} = x * {i}\n" for i in range(count))
            total = " + ".join(f"x{i}" for i in range(count))
            return in_script(
                f"{values} return torch.func.jacrev(lambda v: v + {total})(wrap_number(x))\n"
            )

        self.assertEqual(self.check(script(28)), [])
        self.assert_refused(script(29), "more than 28 other values")

    def test_inlining(self):
        def doubling(depth):
            calls = (f"def f{i + 1}(x):\n return f{i}(f{i}(x))\n" for i in range(depth))
            script = "def f0(x):\n return -x\n" + "".join(calls)
            return f"{in_formula(f'f{depth}(grad)')}# in script.dv:\n{script}"

        self.assertEqual(self.check(doubling(10)), [])
        self.assert_refused(doubling(60), "100000 values")

    def test_a_long_chain_is_not_nesting(self):
        for link in " + grad * self", ".neg()":
            spec = in_formula("grad" + link * 20_000)
            self.assertEqual(self.check(spec, *OPS, "--allow", "unknown-op"), [])

    def test_every_mistake_of_many_is_reported(self):
        spec = "".join(f"{ENTRY.replace('op', f'op{i}')}  self: gard\n" for i in range(2000))
        self.assertEqual(
            places(self.check(spec)), [("unknown-name", 2 * i + 2) for i in range(2000)]
        )
