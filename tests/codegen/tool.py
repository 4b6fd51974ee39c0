"""Runs the tool under test, which Meson names in DERIVC, on files in a scratch folder."""

import json
import os
import re
import subprocess
import tempfile
import unittest
from pathlib import Path

HERE = Path(__file__).resolve().parent
SOURCE = HERE.parents[1]
DERIVC = Path(os.environ["DERIVC"]).resolve()
OPS = [HERE / "ops.yaml", "--helpers", HERE / "helpers.h"]
OUR_SPEC = [
    SOURCE / "derivatives.yaml",
    SOURCE / "native_functions.yaml",
    *sorted(SOURCE.glob("runtime/ops/*/*.dv")),
]


def release(prefix):
    return [int(part) for part in re.findall(r"\d+", prefix.name)]


def installed_pytorch_specs():
    """The arguments that check each PyTorch in the cache of scripts/bench, the newest first."""
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    specs = []
    for prefix in sorted(cache.glob("derivc-peers/pytorch-2.*"), key=release, reverse=True):
        for site in sorted(prefix.glob("lib/python3.*/site-packages"))[:1]:
            header = "include/torch/csrc/autograd/FunctionsManual.h"
            specs.append(
                [
                    site / "torchgen/packaged/autograd/derivatives.yaml",
                    site / "torchgen/packaged/ATen/native/native_functions.yaml",
                    "--helpers",
                    prefix / header if (prefix / header).exists() else site / "torch" / header,
                ]
            )
    return specs


def split_files(example):
    """A derivatives file, then any others, each after a line `# in NAME:`."""
    parts = re.split(r"^# in (\S+):\n", example, flags=re.MULTILINE)
    return {"derivatives.yaml": parts[0], **dict(zip(parts[1::2], parts[2::2]))}


def places(found):
    return [(each["rule"], each["line"]) for each in found]


class ToolTest(unittest.TestCase):
    maxDiff = None

    def setUp(self):
        scratch = tempfile.TemporaryDirectory()
        self.addCleanup(scratch.cleanup)
        self.folder = Path(scratch.name)

    def write(self, files):
        """Returns the arguments that name them. A lone text is split into files."""
        arguments = []
        for name, text in (split_files(files) if isinstance(files, str) else files).items():
            (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
            (self.folder / name).write_bytes(text if isinstance(text, bytes) else text.encode())
            arguments += ["--helpers", name] if name.endswith(".h") else [name]
        return arguments

    def derivc(self, *arguments, status=None):
        done = subprocess.run(
            [DERIVC, *arguments], cwd=self.folder, capture_output=True, encoding="utf-8"
        )
        self.assertIn(done.returncode, (0, 1, 2) if status is None else (status,), done.stderr)
        return done

    def findings(self, *arguments):
        done = self.derivc(*arguments, "--format", "json")
        self.assertEqual(done.stderr, "")
        found = json.loads(done.stdout)["diagnostics"]
        self.assertEqual(done.returncode, any(each["severity"] == "error" for each in found))
        return found

    def check(self, files, *arguments):
        return self.findings("check", *self.write(files), *arguments)
