"""Damages one formula of a valid spec at random, and expects an error on that line alone."""

import os
import random
import re

from tool import OUR_SPEC, ToolTest, installed_pytorch_specs

ROUNDS = int(os.environ.get("DAMAGE_ROUNDS", "40"))
FORMULA = re.compile(r"^ +(?!output_differentiability|name)[\w, ]+: ([^|>&#].*?)(?: +#.*)?$")
NOT_CODE = re.compile(r'/\*.*?\*/|\\".*?\\"|(?<=[(= ])"[^"]*"')
NAME = re.compile(r"(?<![\w:<])[a-z_]\w+(?![\w:>])")


def is_member_of_something_unknown(name, code):
    """Only for a tensor that is plainly named is it certain that all its methods are known."""
    before = code[: name.start()]
    return before.endswith((".", "->")) and not re.search(r"\b(grad|self_[pt])\.$", before)


def misspellings(code):
    for name in NAME.finditer(code):
        if not is_member_of_something_unknown(name, code) and "[](" not in code:
            yield name.start() + 1, name.start() + 1, "qz"


def dropped_parentheses(code):
    for parenthesis in re.finditer("[()]", code):
        yield (*parenthesis.span(), "")


def wrong_indices(code):
    for index in re.finditer(r"(?:\bgrads\[|\bgrad_input_mask\[)(\d+)", code):
        yield (*index.span(1), "64")
    for gradient in re.finditer(r"\bgrad\b", code):
        yield (*gradient.span(), "grads[64]")


def sites(lines, damage):
    for number, line in enumerate(lines):
        if formula := FORMULA.match(line):
            code = NOT_CODE.sub(lambda text: " " * len(text[0]), formula[1])
            for start, end, text in damage(code):
                yield (
                    number,
                    line[: formula.start(1) + start] + text + line[formula.start(1) + end :],
                )


class Damage(ToolTest):
    def damage(self, derivatives, *rest):
        lines = derivatives.read_text(encoding="utf-8").split("\n")
        generator = random.Random(1)
        for damage in misspellings, dropped_parentheses, wrong_indices:
            choices = list(sites(lines, damage))
            self.assertTrue(choices, damage.__name__)
            for number, line in generator.sample(choices, min(ROUNDS, len(choices))):
                with self.subTest(line=line):
                    text = "\n".join([*lines[:number], line, *lines[number + 1 :]])
                    found = self.check({"damaged.yaml": text}, *rest, "--allow", "missing-formula")
                    errors = {each["line"] for each in found if each["severity"] == "error"}
                    self.assertEqual(errors, {number + 1})

    def test_our_spec(self):
        self.damage(*OUR_SPEC)

    def test_the_spec_of_pytorch(self):
        specs = installed_pytorch_specs()
        if not specs:
            self.skipTest("no PyTorch is installed")
        self.damage(*specs[0])
