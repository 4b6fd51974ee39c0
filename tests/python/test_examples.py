"""The examples do what the README says."""

import re
import sys
import unittest

from project import BUILD, SOURCE, output_of, run


def first_block(document, language):
    return re.search(f"```{language}\n(.*?)```", (SOURCE / document).read_text(), re.DOTALL)[1]


class Examples(unittest.TestCase):
    def test_the_classifier_learns(self):
        progress = output_of(BUILD / "examples/classifier", 200)
        accuracies = [float(found) for found in re.findall(r"([\d.]+)%", progress)]
        self.assertEqual(len(accuracies), 11)
        self.assertLess(accuracies[0], 60)
        self.assertGreater(accuracies[-1], 95)

    def test_the_classifier_refuses_a_bad_step_count(self):
        self.assertEqual(run(BUILD / "examples/classifier", "many").returncode, 2)

    def test_the_c_example_prints_what_its_comment_says(self):
        promised = re.search(r"/\* prints (.*) \*/", first_block("README.md", "c"))[1]
        self.assertEqual(output_of(BUILD / "tests/python/readme_example").strip(), promised)

    def test_the_python_example_prints_what_its_comments_say(self):
        code = first_block("docs/python.md", "python")
        promised = re.findall(r"print\(.*  # (.*)", code)
        self.assertEqual(output_of(sys.executable, "-c", code).splitlines(), promised)
