"""The examples do what the README says."""

import os
import re
import sys
import tempfile
import unittest

from project import BUILD, SOURCE, output_of, run

EXAMPLES = BUILD / "examples"


def numbers(pattern, text):
    return [float(found) for found in re.findall(pattern, text)]


def first_block(document, language):
    return re.search(f"```{language}\n(.*?)```", (SOURCE / document).read_text(), re.DOTALL)[1]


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
        small_trainer = BUILD / "tests/python/small_trainer"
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
        for name, *rest in (["classifier"], ["convnet"], ["rotation"], ["transformer", __file__]):
            self.assertEqual(run(EXAMPLES / name, *rest, "many").returncode, 2)

    def test_the_c_example_prints_what_its_comment_says(self):
        promised = re.search(r"/\* prints (.*) \*/", first_block("README.md", "c"))[1]
        self.assertEqual(output_of(BUILD / "tests/python/readme_example").strip(), promised)

    def test_only_a_program_that_reads_safetensors_needs_jansson(self):
        for name, needs in (("classifier", False), ("finetune", True)):
            self.assertEqual(b"libjansson" in (EXAMPLES / name).read_bytes(), needs)

    def test_the_manual_s_examples_print_what_their_comments_say(self):
        for page in ("custom-functions", "exchange", "vmap"):
            promised = re.search(r"/\* prints (.*) \*/", first_block(f"docs/{page}.md", "c"))[1]
            self.assertEqual(output_of(BUILD / f"tests/python/{page}_example").strip(), promised)

    def test_the_python_example_prints_what_its_comments_say(self):
        code = first_block("docs/python.md", "python")
        promised = re.findall(r"print\(.*  # (.*)", code)
        self.assertEqual(output_of(sys.executable, "-c", code).splitlines(), promised)
