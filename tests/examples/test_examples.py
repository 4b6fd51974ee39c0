"""The examples, and those in the manual, do what they say."""

import os
import re
import sys
import tempfile
import unittest
from pathlib import Path

from project import BUILD, SOURCE, output_of, run

EXAMPLES = BUILD / "examples"


def numbers(pattern, text):
    return [float(found) for found in re.findall(pattern, text)]


def first_block(document, language):
    return re.search(f"```{language}\n(.*?)```", (SOURCE / document).read_text(), re.DOTALL)[1]


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


class Examples(unittest.TestCase):
    def test_the_classifiers_learn(self):
        for name, steps in (("classifier", 200), ("convnet", 100)):
            with self.subTest(name):
                accuracies = numbers(r"([\d.]+)%", output_of(EXAMPLES / name, steps))
                self.assertEqual(len(accuracies), 11)
                self.assertLess(accuracies[0], 60)
                self.assertGreater(accuracies[-1], 95)

    @unittest.skipUnless(os.environ.get("DERIVC_IS_OPTIMISED"), "size counts in a build for use")
    def test_statically_linked_trainers_are_small(self):
        small_trainer = BUILD / "tests/examples/small_trainer"
        self.assertLess(float(output_of(small_trainer)), 0.01)
        for program in (EXAMPLES / "classifier", small_trainer):
            with self.subTest(program.name), tempfile.NamedTemporaryFile() as stripped:
                self.assertNotIn("libderivc", output_of("readelf", "-d", program))
                output_of("strip", "-o", stripped.name, program)
                self.assertLessEqual(os.path.getsize(stripped.name), 300_000)

    def test_the_transformer_learns_to_recite(self):
        sentence = "the quick brown fox jumps over the lazy dog. "
        with tempfile.NamedTemporaryFile("w") as text:
            print(sentence * 3, end="", file=text, flush=True)
            progress = output_of(EXAMPLES / "transformer", text.name, 80)
        losses = numbers(r"loss ([\d.]+)", progress)
        self.assertGreater(losses[0], 3)
        self.assertLess(losses[-1], 0.2)
        self.assertIn("jumps over the lazy dog", progress.split("----")[-1])

    def test_the_transformer_goes_on_to_the_same_bits(self):
        with tempfile.TemporaryDirectory() as folder:
            whole, parts = Path(folder, "whole"), Path(folder, "parts")
            for steps, state in (4, whole), (2, parts), (4, parts):
                progress = output_of(EXAMPLES / "transformer", __file__, steps, state)
            self.assertEqual(numbers(r"---- step (\d+),", progress), [3, 4])
            self.assertTrue(whole.read_bytes() == parts.read_bytes())

            parts.write_bytes(b"something else")
            self.assertEqual(run(EXAMPLES / "transformer", __file__, 1, parts).returncode, 1)
            self.assertEqual(parts.read_bytes(), b"something else")

    def test_the_transformer_refuses_a_file_with_no_text(self):
        for path, reason in ((SOURCE / "missing", "No such file"), (os.devnull, "too short")):
            done = run(EXAMPLES / "transformer", path)
            self.assertEqual(done.returncode, 2)
            self.assertIn(reason, done.stderr)

    def test_the_rotation_is_found_from_zero(self):
        lines = output_of(EXAMPLES / "rotation", 1000).splitlines()
        truth, start, *steps = (numbers(r"-?\d+\.\d+", line) for line in lines)
        self.assertEqual(start[:3], [0, 0, 0])
        self.assertLess(len(steps), 10)
        for found, expected in zip(steps[-1], truth):
            self.assertAlmostEqual(found, expected, delta=0.002)

    def test_per_sample_gradients_are_those_of_the_loop(self):
        report = output_of(EXAMPLES / "per_sample", 1)
        self.assertEqual(numbers(r"(\d+) numbers", report), [256 * n for n in (256, 16, 64, 4)])
        self.assertLess(max(numbers(r"at most ([\d.]+)", report)), 1e-5)

    def test_a_bad_count_is_refused(self):
        files = {"transformer": 1, "finetune": 3}
        for name in ("classifier", "convnet", "per_sample", "rotation", *files):
            for count in ("many", "0", "-1"):
                done = run(EXAMPLES / name, *[__file__] * files.get(name, 0), count)
                self.assertEqual((done.returncode, done.stderr[:6]), (2, "usage:"), name)

    def test_only_a_program_that_reads_safetensors_needs_jansson(self):
        for name, needs in (("classifier", False), ("finetune", True)):
            self.assertEqual(b"libjansson" in (EXAMPLES / name).read_bytes(), needs)

    def test_every_program_in_the_manual_prints_what_its_comment_says(self):
        pages = [SOURCE / "README.md", *SOURCE.glob("docs/*.md")]
        pages = [page for page in pages if "\nint main(" in page.read_text()]
        pages.remove(SOURCE / "docs/tutorial.md")  # which tests/install/run follows
        pages.remove(SOURCE / "docs/standalone.md")  # which tests/standalone follows
        self.assertGreater(len(pages), 1)
        for page in pages:
            with self.subTest(page.name), tempfile.TemporaryDirectory() as folder:
                promised = re.search(r"/\* prints (.*) \*/", first_block(page, "c"))[1]
                printed = output_of(BUILD / f"tests/examples/{page.stem}_example", cwd=folder)
                self.assertEqual(printed.strip(), promised)

    def test_the_manual_s_links_lead_somewhere_and_the_readme_has_every_page(self):
        for page in (SOURCE / "README.md", *SOURCE.glob("docs/*.md")):
            for name, anchor in re.findall(r"\]\(([\w./-]*)(?:#([\w-]+))?\)", page.read_text()):
                target = page.parent / name if name else page
                with self.subTest(page=page.name, link=f"{name}#{anchor}"):
                    self.assertTrue(target.exists())
                    self.assertTrue(not anchor or anchor in anchors(target))
        for page in SOURCE.glob("docs/*.md"):
            self.assertIn(f"](docs/{page.name})", (SOURCE / "README.md").read_text())

    def test_the_c_reference_and_the_chart_are_current(self):
        for page, command in (
            ("docs/c-reference.md", ["docs/tools/c_reference.py"]),
            ("docs/speed.svg", ["bench/chart.py", "bench/results.tsv"]),
        ):
            self.assertTrue(
                output_of(sys.executable, *command, cwd=SOURCE) == (SOURCE / page).read_text(),
                f"run `python3 {' '.join(command)} > {page}`",
            )

    def test_the_ir_is_printed_as_its_page_shows(self):
        with tempfile.TemporaryDirectory() as folder:
            page = [SOURCE / "docs/ir.md", "An example", "Values and instructions"]
            path = f"{BUILD / 'codegen'}{os.pathsep}{os.environ['PATH']}"
            follow = [sys.executable, SOURCE / "tests/install/follow.py", *page]
            output_of("env", f"PATH={path}", *follow, cwd=folder)

    def test_the_python_example_prints_what_its_comments_say(self):
        code = first_block("docs/python.md", "python")
        promised = re.findall(r"print\(.*  # (.*)", code)
        self.assertEqual(output_of(sys.executable, "-c", code).splitlines(), promised)
