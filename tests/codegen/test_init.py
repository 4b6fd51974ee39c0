"""`derivc init`. tests/install/run builds the project for the runtime, from an installation."""

import os
import subprocess

from tool import DERIVC, ToolTest, installed_pytorch_specs

GRADIENT = "the gradient is 0.000, 1.454, 0.272"


class Init(ToolTest):
    def make(self, *arguments):
        return subprocess.run(
            ["make", f"DERIVC={DERIVC}", *arguments],
            cwd=self.folder,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )

    def test_each_project_is_clean_and_named_after_its_folder(self):
        root = self.folder
        files = {"runtime": "my_ops_ops.c", "torch": "my_ops/_ops.py", "standalone": "my_ops.c"}
        for target, made in files.items():
            self.folder = root
            self.derivc("init", f"{target}/my-ops/", "--target", target, status=0)
            self.folder /= f"{target}/my-ops"
            self.assertEqual(self.findings("check"), [])
            self.derivc("gen", status=0)
            self.assertTrue((self.folder / "generated" / made).exists())

    def test_the_project_for_pytorch_passes_its_test(self):
        specs = installed_pytorch_specs()
        if not specs:
            self.skipTest("no PyTorch is installed")
        python = f"PYTHON={specs[0][0].parents[6]}/bin/python"
        self.derivc("init", "--name", "example", "--target", "torch", status=0)
        done = self.make(python, "test", "run")
        self.assertEqual(done.returncode, 0, done.stdout)
        self.assertIn("Ran 8 tests", done.stdout)
        self.assertIn(GRADIENT, done.stdout)

    def test_the_stand_alone_project_passes_its_test(self):
        self.derivc("init", "--name", "example", "--target", "standalone", status=0)
        done = self.make("test", "run", "CFLAGS=-std=c99 -pedantic -Wall -Wextra -Werror")
        self.assertEqual(done.returncode, 0, done.stdout)
        self.assertIn("1 of 1 ops pass", done.stdout)
        self.assertIn(GRADIENT, done.stdout)

    def test_nothing_is_replaced(self):
        self.write({".gitignore": "mine", "Makefile": "mine"})
        done = self.derivc("init", "--name", "robot", status=2)
        self.assertIn("'./Makefile' is there already", done.stderr)
        self.assertEqual(sorted(os.listdir(self.folder)), [".gitignore", "Makefile"])
        (self.folder / "Makefile").unlink()
        self.derivc("init", "--name", "robot", status=0)
        self.assertEqual((self.folder / ".gitignore").read_text(), "mine")

    def test_a_folder_that_makes_no_name_is_refused(self):
        for arguments in ["3d"], ["dv"], ["é"], ["class", "--target", "torch"]:
            self.assertIn("--name", self.derivc("init", *arguments, status=2).stderr)
        self.assertEqual(os.listdir(self.folder), [])
