"""The language server. In the texts of these tests, `‸` marks the cursor."""

import os
import random

from client import Client, covered, edited, position
from tool import DERIVC, ToolTest, installed_pytorch_specs

SCHEMAS = """\
- func: scale(Tensor self, Tensor weight, int dim) -> Tensor
  dispatch: {CPU: scale_cpu}
- func: scale.twice(Tensor self) -> Tensor
  dispatch: {CPU: twice_cpu}
- func: soft(Tensor self) -> Tensor
  elementwise: self * self
- func: chain(Tensor self, int times) -> Tensor
"""
SCALE = "- name: scale(Tensor self, Tensor weight, int dim) -> Tensor\n"
ENTRIES = f"""\
{SCALE}\
  self: scale(grad, weight, dim)
  weight: spread(grad * self, dim)
  result: scale(self_t, weight_p, dim) + scale(self_p, weight_t, dim)
"""
SCRIPT = """\
STEP = 0.5

def spread(x, dim: int):
    return x.sum(dim, keepdim=True)

def chain(self, times: int):
    total = self
    for i in range(times):
        total = soft(total) * STEP
    return total
"""
OWN = {
    "derivc.yaml": "spec: [derivatives.yaml, ops.yaml, ./*.dv]\nextend: true\n",
    "derivatives.yaml": ENTRIES,
    "ops.yaml": SCHEMAS,
    "ops.dv": SCRIPT,
}
FOREIGN = {
    "derivc.yaml": "spec: [derivatives.yaml]\nhelpers: helpers.h\n",
    "derivatives.yaml": "- name: op(Tensor self) -> Tensor\n  self: op_backward(grad, self)\n",
    "helpers.h": "namespace a {\nTensor op_backward(\n  const Tensor& grad,\n  Tensor self);\n}\n",
}
ENTRY = "- name: op(Tensor self) -> Tensor\n"


class ServerTest(ToolTest):
    def setUp(self):
        super().setUp()
        self.folder /= "a b#é"
        self.folder.mkdir()
        self.client = Client(DERIVC, self.folder)
        self.addCleanup(self.client.end)


class ProjectTest(ServerTest):
    def setUp(self):
        super().setUp()
        self.write(OWN)
        self.client.start()

    def found(self, name, text=None):
        if text is not None:
            self.client.open(name, text)
        found = self.client.diagnostics(name)
        return [(each.get("code"), each["range"]["start"]["line"]) for each in found]

    def at(self, method, name, marked, text=None):
        """`marked` is a piece of the file as it is saved, or of `text`."""
        text = (self.folder / name).read_text() if text is None else text
        place = position(text, text.index(marked.replace("‸", "")) + marked.index("‸"))
        self.client.open(name, text)
        where = {"position": place, "range": {"start": place, "end": place}}
        return self.client.ask(f"textDocument/{method}", self.client.document(name) | where)[
            "result"
        ]


class Diagnostics(ProjectTest):
    def test_they_follow_the_unsaved_text(self):
        self.assertEqual(self.found("derivatives.yaml", ENTRIES), [])
        span = {"start": {"line": 1, "character": 14}, "end": {"line": 1, "character": 18}}
        self.client.change("derivatives.yaml", {"range": span, "text": "gard"})
        (found,) = self.client.diagnostics("derivatives.yaml")
        self.assertEqual(
            (found["code"], found["range"], found["severity"]), ("unknown-name", span, 1)
        )
        self.client.change("derivatives.yaml", {"text": "#\n"}, {"text": ENTRIES})
        self.assertEqual(self.found("derivatives.yaml"), [])

    def test_wrong_mathematics_shows_beside_what_is_half_typed(self):
        wrong = "- name: soft(Tensor self) -> Tensor\n  self: grad * self\n"
        for typed in '  self: "scale(', "  self: scale(grad, ", "  sel", "  self: [":
            with self.subTest(typed):
                found = self.found("derivatives.yaml", f"{SCALE}{typed}\n{wrong}")
                self.assertEqual((found[-2][1], found[-1]), (1, ("wrong-gradient", 3)))

    def test_an_edit_shows_in_other_files_until_it_is_closed(self):
        self.client.open("ops.dv", SCRIPT.replace("spread", "gather_up"))
        self.assertEqual(self.found("derivatives.yaml"), [("unknown-function", 2)])
        self.client.notify("textDocument/didClose", self.client.document("ops.dv"))
        self.assertEqual(self.found("derivatives.yaml"), [])

    def test_files_that_were_never_saved(self):
        script = "def more(x):\n    return spread(y, 0)\n"
        self.assertEqual(self.found("new.dv", script), [("unknown-name", 1)])
        self.assertEqual(self.found("untitled:1", ENTRY + "  self: gard\n"), [("unknown-name", 1)])
        self.assertEqual(
            self.found("untitled:2", "def f(x):\n    return y\n"), [("unknown-name", 1)]
        )

    def test_with_no_project_the_folder_is_the_spec(self):
        self.write({"other/native_functions.yaml": SCHEMAS, "other/ops.dv": SCRIPT})
        self.assertEqual(self.found("other/derivatives.yaml", ENTRIES), [])
        broken = ENTRIES.replace("spread", "spraed")
        self.assertEqual(self.found("other/derivatives.yaml", broken), [("unknown-function", 2)])
        self.assertEqual(self.found("job.yaml", "steps:\n- name: Build (fast)\n  run: [make\n"), [])

    def test_a_file_that_is_open_through_a_link(self):
        (self.folder / "link.yaml").symlink_to("derivatives.yaml")
        self.assertEqual(
            self.found("link.yaml", ENTRIES.replace("spread", "s")), [("unknown-function", 2)]
        )

    def test_the_project_file_counts_as_it_is_typed(self):
        self.write(FOREIGN)
        self.assertEqual(
            self.found("derivatives.yaml", ENTRY + "  self: self\n"), [("gradient-ignored", 1)]
        )
        self.client.open("derivc.yaml", FOREIGN["derivc.yaml"] + "allow: gradient-ignored\n")
        self.assertEqual(self.found("derivatives.yaml"), [])
        self.assertEqual(
            self.found("derivc.yaml", FOREIGN["derivc.yaml"] + "alow: x\n"), [(None, 2)]
        )
        self.assertIn(
            "derivc.yaml:3:1: 'alow'", self.client.diagnostics("derivatives.yaml")[0]["message"]
        )

    def test_what_is_saved_as_utf16_is_named(self):
        self.write({"ops.dv": SCRIPT.encode("utf-16")})
        self.client.open("derivatives.yaml", ENTRIES)
        self.assertIn("is in UTF-16", self.client.diagnostics("ops.dv")[0]["message"])
        self.client.open("ops.dv", SCRIPT)
        self.assertIn("is in UTF-16", self.client.diagnostics("ops.dv")[0]["message"])
        self.write({**OWN, "known.json": "{}".encode("utf-16")})
        self.write({"derivc.yaml": OWN["derivc.yaml"] + "baseline: known.json\n"})
        self.client.open("derivatives.yaml", ENTRIES.replace("(grad,", "(gard,"))
        failure, finding = self.client.diagnostics("derivatives.yaml")
        self.assertIn("known.json' is in UTF-16", failure["message"])
        self.assertEqual(finding["code"], "unknown-name")

    def test_columns_are_units_of_utf16_under_any_line_ends(self):
        lines = "- {name: 'op(Tensor self) -> Tensor', self: gard} # \u2028\n"
        lines += "- name: other(Tensor self) -> Tensor\n  self: grad /* 😀é */ * slef\n"
        for mark, end in ("", "\n"), ("\ufeff", "\r\n"), ("", "\r"):
            text = mark + lines.replace("\n", end)
            self.client.open("untitled:1", text)
            first, second = self.client.diagnostics("untitled:1")
            self.assertEqual(
                [covered(text, each["range"]) for each in (first, second)], ["gard", "slef"]
            )
            self.assertEqual(second["range"]["start"], {"line": 2, "character": 25})
            self.client.change(
                "untitled:1",
                {"range": second["range"], "text": "self"},
                {"range": first["range"], "text": "grad"},
            )
            self.assertEqual(self.found("untitled:1"), [])

    def test_a_checkout_of_pytorch(self):
        specs = installed_pytorch_specs()
        if not specs:
            self.skipTest("no PyTorch is installed")
        entries, schemas, _, helpers = specs[0]
        name = "pytorch/tools/autograd/derivatives.yaml"
        self.write(
            {
                name: entries.read_bytes(),
                "pytorch/aten/src/ATen/native/native_functions.yaml": schemas.read_bytes(),
                "pytorch/torch/csrc/autograd/FunctionsManual.h": helpers.read_bytes(),
            }
        )
        text = entries.read_text()
        before = set(self.found(name, text))
        slip = text.replace("grad * -self.sin().conj()", "grad * self.sin().conj()")
        self.assertEqual(
            [code for code, _ in set(self.found(name, slip)) - before], ["wrong-gradient"]
        )
        self.assertIn("saves self", self.at("hover", name, "name: co‸s(")["contents"]["value"])
        (place,) = self.at("definition", name, "‸mul_tensor_backward(")
        self.assertTrue(place["uri"].endswith("FunctionsManual.h"))
        methods = {each["label"] for each in self.at("completion", name, "self.‸sin()")}
        self.assertEqual(methods & {"sin", "sym_sizes", "conv2d"}, {"sin", "sym_sizes"})


class Names(ProjectTest):
    def hover(self, *where):
        return self.at("hover", *where)["contents"]["value"]

    def definitions(self, *where):
        """The file, the line and the text of each."""
        found = []
        for place in self.at("definition", *where):
            (name,) = (
                name for name in os.listdir(self.folder) if self.client.uri(name) == place["uri"]
            )
            text = covered((self.folder / name).read_text(), place["range"])
            found.append((name, place["range"]["start"]["line"], text))
        return found

    def labels(self, name, marked):
        items = self.at("completion", name, marked, marked.replace("‸", ""))
        return {each["label"] for each in items}

    def test_hover_gives_types_and_the_chosen_overload(self):
        for name, marked, start in (
            ("derivatives.yaml", "weight, d‸im)", "int dim"),
            ("derivatives.yaml", "(gr‸ad, ", "Tensor grad"),
            ("derivatives.yaml", "‸weight_t", "Tensor weight_t  # the tangent of 'weight'"),
            (
                "derivatives.yaml",
                "self: sca‸le(",
                "scale(Tensor self, Tensor weight, int dim) -> Tensor\n",
            ),
            ("derivatives.yaml", "‸spread", "def spread(x, dim: int) -> Tensor"),
            ("ops.dv", "x.‸sum", "sum.dim_IntList(Tensor self"),
            ("ops.dv", "soft(to‸tal)", "total: Tensor"),
            ("ops.dv", "for ‸i in", "i: int"),
            ("ops.dv", "* ‸STEP", "STEP: float"),
            ("ops.yaml", "self * ‸self", "Tensor self"),
        ):
            with self.subTest(marked):
                self.assertEqual(self.hover(name, marked)[: len(start)], start)
        self.assertNotIn("twice", self.hover("derivatives.yaml", "self: sca‸le("))

    def test_hover_on_an_entry_says_what_it_saves_and_its_tangent(self):
        self.assertIn("tangent: derived", self.hover("ops.yaml", "‸soft"))
        damaged = ENTRIES + '- name: soft(Tensor self) -> Tensor\n  self: "grad\n'
        text = self.hover("derivatives.yaml", "name: s‸cale", damaged)
        self.assertIn("saves weight", text)
        self.assertIn("tangent of result: scale(self_t", text)
        self.assertNotIn("twice", text)
        self.assertEqual(
            self.hover("derivatives.yaml", "‸soft", damaged), "soft(Tensor self) -> Tensor\n"
        )

    def test_names_have_a_meaning_in_a_formula_that_is_half_typed(self):
        text = SCALE + "  self: scale(grad, dim\n"
        self.assertIn("int dim", self.hover("derivatives.yaml", "grad, ‸dim", text))
        self.assertIn("scale.twice", self.hover("derivatives.yaml", "‸scale(grad", text))
        self.assertIsNone(self.at("hover", "derivatives.yaml", "# ‸dim", ENTRIES + "# dim"))

    def test_definitions_across_the_files(self):
        for name, marked, expected in (
            ("derivatives.yaml", "name: ‸scale", ("ops.yaml", 0, "scale")),
            ("derivatives.yaml", "self: ‸scale", ("ops.yaml", 0, "scale")),
            ("derivatives.yaml", "‸weight_t", ("ops.yaml", 0, "weight")),
            ("derivatives.yaml", "‸spread", ("ops.dv", 2, "spread")),
            ("ops.yaml", "func: ‸scale(", ("derivatives.yaml", 0, "scale")),
            ("ops.yaml", "‸chain", ("ops.dv", 5, "chain")),
            ("ops.dv", "def ‸chain", ("ops.yaml", 6, "chain")),
            ("ops.dv", "‸soft", ("ops.yaml", 4, "soft")),
            ("ops.dv", "soft(‸total", ("ops.dv", 6, "total")),
            ("ops.dv", "(‸times)", ("ops.dv", 5, "times")),
            ("ops.dv", "* ‸STEP", ("ops.dv", 0, "STEP")),
        ):
            with self.subTest(marked):
                self.assertEqual(self.definitions(name, marked), [expected])
        (place,) = self.at("definition", "ops.dv", "x.‸sum")
        self.assertRegex(place["uri"], "^file:///.*/(native_functions.yaml|[a-z_]*.dv)$")

    def test_a_helper_leads_to_its_header(self):
        self.write(FOREIGN)
        where = "derivatives.yaml", "‸op_backward"
        self.assertEqual(self.definitions(*where), [("helpers.h", 1, "op_backward")])
        self.assertEqual(
            self.hover(*where), "Tensor op_backward( const Tensor& grad, Tensor self)\n"
        )

    def test_completion_fits_the_place(self):
        for name, marked, offered, withheld in (
            (
                "derivatives.yaml",
                SCALE + "  self: gr‸",
                "grad weight dim result spread soft cos",
                "self_t",
            ),
            ("derivatives.yaml", SCALE + '  self: "f(grad,\n    w‸', "weight", "dispatch"),
            (
                "derivatives.yaml",
                SCALE + "  result: ‸",
                "self_t weight_p dim auto_linear",
                "grad self",
            ),
            (
                "derivatives.yaml",
                SCALE + "  self: grad.‸",
                "cos soft sizes",
                "grad spread zeros ndim",
            ),
            ("derivatives.yaml", SCALE + "  self: grad\n  w‸", "weight result dispatch", "dim cos"),
            ("derivatives.yaml", SCALE + "  dispatch:\n    Default:\n      ‸", "weight", "cos"),
            ("derivatives.yaml", SCALE + "  self: grad * 1.‸", "", "cos grad"),
            ("ops.yaml", "- func: f(Tensor base) -> Tensor\n  elementwise: b‸", "base sin", "grad"),
            (
                "ops.dv",
                SCRIPT + "def f(first):\n    second = (fi‸",
                "first second STEP soft",
                "total def",
            ),
            ("ops.dv", "def f(x):\n    return x.‸", "cos ndim", "zeros x"),
            ("ops.dv", "def f(x):\n    return torch.‸", "cos zeros", "x"),
        ):
            with self.subTest(marked):
                labels = self.labels(name, marked)
                self.assertEqual(
                    labels & {*offered.split(), *withheld.split()}, set(offered.split())
                )
                self.client.notify("textDocument/didClose", self.client.document(name))

    def test_completion_of_a_schema_that_has_no_entry(self):
        text = ENTRIES + "- name: sc"
        items = {
            each["label"]: each
            for each in self.at("completion", "derivatives.yaml", text + "‸", text)
        }
        self.assertEqual(set(items), {"scale.twice", "soft", "chain"})
        self.assertEqual(
            edited(text, items["scale.twice"]["textEdit"]),
            ENTRIES + "- name: scale.twice(Tensor self) -> Tensor",
        )

    def test_the_outline_keeps_what_is_broken(self):
        for name, text, names in (
            ("ops.yaml", SCHEMAS.replace("{CPU", '"{CPU', 1), "scale scale.twice soft chain"),
            ("ops.dv", SCRIPT.replace("True)", "True"), "STEP spread chain"),
        ):
            symbols = self.at("documentSymbol", name, "‸", text)
            self.assertEqual([each["name"] for each in symbols], names.split())
        self.assertEqual(
            covered(text, symbols[2]["location"]["range"]), SCRIPT.split("\n\n")[2].strip()
        )


class QuickFixes(ProjectTest):
    def apply(self, title, name, marked, text=None):
        """Returns the derivatives file after the action, and opens it so."""
        (action,) = (
            each for each in self.at("codeAction", name, marked, text) if title in each["title"]
        )
        (edit,) = action["edit"]["changes"][self.client.uri("derivatives.yaml")]
        saved = (self.folder / "derivatives.yaml").read_bytes().decode()
        result = edited(saved if text is None else text, edit)
        self.client.open("derivatives.yaml", result)
        return result

    def test_each_mends_its_finding(self):
        soft = "- name: soft(Tensor self) -> Tensor\n  self: "
        for title, text, expected in (
            ("Write 'spread'", ENTRIES.replace("spread", "sprad"), ENTRIES),
            ("declared schema", ENTRIES.replace("int dim", "int dim=0"), ENTRIES),
            (
                "Add 'weight: non",
                SCALE + "  self: grad\n",
                SCALE + "  weight: non_differentiable\n  self: grad\n",
            ),
            (
                "Allow",
                soft + "grad\n",
                soft.replace("\n", "\n  # derivc: allow wrong-gradient\n") + "grad\n",
            ),
            ("Do not allow", ENTRIES + "# derivc: allow tangent-ignored\n", ENTRIES),
        ):
            with self.subTest(title):
                (line,) = {line for _, line in self.found("derivatives.yaml", text)}
                marked = "".join(text.splitlines(keepends=True)[:line]) + "‸"
                self.assertEqual(self.apply(title, "derivatives.yaml", marked, text), expected)
                self.assertEqual(self.found("derivatives.yaml"), [])

    def test_a_skeleton_for_a_schema_without_an_entry(self):
        schema = 'pick(Tensor[] all, Tensor index, str how="a: b") -> Tensor'
        skeleton = f"- name: '{schema}'\n"
        skeleton += '  all: not_implemented_list("pick")\n  index: non_differentiable\n'
        indented = "".join(f"  {line}\n" for line in ENTRIES.splitlines())
        more = "".join(f"  {line}\n" for line in skeleton.splitlines())
        self.write({"ops.yaml": SCHEMAS + f"- func: '{schema}'\n  dispatch: {{CPU: pick_cpu}}\n"})
        for before, after in (
            ("# none yet\n[]\n", f"# none yet\n{skeleton}"),
            ("", skeleton),
            (ENTRIES.strip(), f"{ENTRIES}\n{skeleton}"),
            (ENTRIES.replace("\n", "\r\n"), f"{ENTRIES}\n{skeleton}".replace("\n", "\r\n")),
            (f"backward:\n{indented}other: 1\n", f"backward:\n{indented}\n{more}other: 1\n"),
        ):
            with self.subTest(before):
                self.write({"derivatives.yaml": before})
                self.client.open("derivatives.yaml", before)
                self.assertEqual(
                    self.apply("Add an entry for 'pick'", "ops.yaml", "‸pick_cpu"), after
                )
                self.assertEqual(self.found("derivatives.yaml"), [])
                titles = [each["title"] for each in self.at("codeAction", "ops.yaml", "‸pick_cpu")]
                self.assertNotIn("Add an entry for 'pick'", titles)


class Protocol(ServerTest):
    def code(self):
        return self.client.reply()["error"]["code"]

    def test_the_life_of_a_server(self):
        self.assertEqual(self.client.ask("shutdown")["error"]["code"], -32002)
        self.assertEqual(self.client.start()["capabilities"]["positionEncoding"], "utf-16")
        self.assertEqual(self.client.ask("initialize", {})["error"]["code"], -32600)
        self.assertIsNone(self.client.ask("shutdown")["result"])
        self.assertEqual(self.client.ask("textDocument/hover")["error"]["code"], -32600)
        self.client.notify("exit")
        self.assertEqual(self.client.server.wait(), 0)

    def test_it_ends_with_its_input(self):
        self.client.send_bytes(b"Content-Length: 100\r\n\r\n{")
        self.assertEqual(self.client.end(), 1)

    def test_bad_messages_get_errors(self):
        self.client.start()
        self.client.open("untitled:1", ENTRY)
        hover = {"id": "x", "method": "textDocument/hover"}
        document = self.client.document("untitled:1")
        for message, code in (
            (b"", -32700),
            (b"{", -32700),
            (b'{"id": 1, "method": "\xff"}', -32700),
            (b"[" * 100_000, -32700),
            ([], -32600),
            (7, -32600),
            ({"id": 1}, -32600),
            ({"id": [], "method": "shutdown"}, -32600),
            ({"id": 1, "method": "absent"}, -32601),
            (hover, -32602),
            (hover | {"params": document}, -32602),
            (hover | {"params": document | {"position": {"line": -1, "character": 0}}}, -32602),
            (hover | {"params": document | {"position": {"line": "0", "character": 0}}}, -32602),
        ):
            with self.subTest(str(message)[:80]):
                self.client.send(message)
                self.assertEqual(self.code(), code)
        for header in b"Content-Length: -1", b"Length: 2", b"Content-Length: 99999999999999999999":
            self.client.send_bytes(header + b"\r\n\r\n{}")
            self.assertEqual(self.code(), -32700)
            far = {"position": {"line": 2**40, "character": 2**40}}
            self.assertIn("result", self.client.ask("textDocument/hover", document | far))

    def test_a_bad_edit_is_logged_and_changes_nothing(self):
        self.client.start()
        self.client.open("untitled:1", ENTRY + "  self: grad\n")
        backwards = {"start": {"line": 1, "character": 0}, "end": {"line": 0, "character": 0}}
        self.client.change(
            "untitled:1", {"text": ENTRY + "  self: x\n"}, {"range": backwards, "text": ""}
        )
        self.client.change("untitled:2", {"text": ""})
        self.client.notify("textDocument/didOpen", {"textDocument": {"uri": "untitled:3"}})
        self.client.notify("$/cancelRequest", {"id": 1})
        self.assertEqual(self.client.diagnostics("untitled:1"), [])
        self.assertEqual(len(self.client.log), 3)

    def test_markdown_keeps_the_users_text_in_its_block(self):
        self.client.start({"textDocument": {"hover": {"contentFormat": ["markdown"]}}})
        self.client.open("untitled:1", ENTRY + "  self: grad /* ``` */\n")
        where = self.client.document("untitled:1") | {"position": {"line": 0, "character": 8}}
        value = self.client.ask("textDocument/hover", where)["result"]["contents"]["value"]
        self.assertRegex(value, r"(?s)^````text\nop\(.*/\* ``` \*/.*\n````$")

    def test_every_request_is_answered_in_damaged_files(self):
        self.write(OWN)
        self.client.start()
        chance = random.Random(1)
        methods = "hover", "definition", "completion", "codeAction", "documentSymbol"
        for _ in range(int(os.environ.get("DAMAGE_ROUNDS", "40"))):
            name, text = chance.choice(list(OWN.items()))
            cut = chance.randrange(len(text))
            typed = text[:cut] + chance.choice(["", '"', "(", ".", "\n", "😀", "\0", ": ", "- "])
            text = typed + chance.choice(["", text[cut:], text[cut + 9 :]])
            place = position(text, chance.choice([len(typed), chance.randrange(len(text) + 1)]))
            where = {"position": place, "range": {"start": place, "end": place}}
            self.client.open(name, text)
            for method in methods:
                reply = self.client.ask(
                    f"textDocument/{method}", self.client.document(name) | where
                )
                self.assertIn("result", reply, text)
            self.client.notify("textDocument/didClose", self.client.document(name))

    def test_memory_does_not_grow_with_edits(self):
        """`scripts/bench editor` makes more, in a larger spec."""
        if b"__asan_init" in DERIVC.read_bytes():
            self.skipTest("the sanitizer holds freed memory back")
        self.client.start()
        self.client.open("untitled:1", "")
        sizes = []
        for count in 50, 1000:
            for i in range(count):
                self.client.change("untitled:1", {"text": f"{ENTRY}  self: grad * x{i}\n"})
                self.client.receive()
            self.client.wait()
            sizes.append(self.client.resident_kilobytes())
        self.assertLess(sizes[1], sizes[0] + 256)
