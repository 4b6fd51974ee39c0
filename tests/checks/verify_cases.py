"""`derivc verify` on a small back end, and the reproductions in its page of the manual."""

import json
import os
import re
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
DERIVC = Path("build/codegen/derivc").resolve()
BACK_END = """
import os, signal, time, torch
print("a back end may print")
library = torch.library.Library("acme", "DEF")

def single(x):
    assert x.dtype == torch.float32
    return x.sin()

def picky(x, secret):
    assert secret == "sesame"
    return x.exp()

KERNELS = {
    "acme_crash(Tensor x)": lambda x: os.kill(os.getpid(), signal.SIGKILL),
    "acme_hang(Tensor x)": lambda x: time.sleep(1000),
    "acme_noise(Tensor x)": lambda x: x * torch.rand_like(x),
    "acme_steps(Tensor x)": lambda x: (x * 1e5).floor() + x,
    "acme_single(Tensor x)": single,
    "acme_picky(Tensor x, str secret)": picky,
    "acme_scale(Tensor x, Scalar alpha=1)": lambda x, alpha=1: x * alpha,
    "acme_ramp(Tensor x)": torch.relu,
    "acme_round(Tensor x)": torch.round,
    "acme_cube(Tensor x)": lambda x: x * x * x,
}
for schema, kernel in KERNELS.items():
    library.impl(library.define(schema + " -> Tensor"), kernel, "CPU")
"""


class Verify(unittest.TestCase):
    def setUp(self):
        scratch = tempfile.TemporaryDirectory()
        self.addCleanup(scratch.cleanup)
        self.folder = Path(scratch.name)
        (self.folder / "acme.py").write_text(BACK_END)

    def verify(self, entries, *options, status=None):
        """Takes pairs of a schema and its lines. Gives (op, rule) -> message, and stderr."""
        text = "".join(f"- name: acme_{schema} -> Tensor\n  {lines}\n" for schema, lines in entries)
        (self.folder / "derivatives.yaml").write_text(text)
        command = [DERIVC, "verify", "derivatives.yaml", "--format", "json"]
        command += ["--python", sys.executable, "--import-module", "acme", *options]
        environment = {**os.environ, "DERIVC_VERIFY_SECONDS": "5", "TMPDIR": str(self.folder)}
        done = subprocess.run(
            command, cwd=self.folder, env=environment, text=True, capture_output=True
        )
        self.assertEqual(done.returncode, status, done.stderr)
        self.assertEqual(list(self.folder.glob("derivc-*")), [])
        found = json.loads(done.stdout)["diagnostics"] if status < 2 else []
        return {(f["subject"][5:], f["rule"]): f["message"] for f in found}, done.stderr

    def test_what_is_right_or_cannot_be_told_raises_no_alarm(self):
        found, log = self.verify(
            [
                ("crash(Tensor x)", "x: grad"),
                ("hang(Tensor x)", "x: grad"),
                ("noise(Tensor x)", "x: grad"),
                ("picky(Tensor x, str secret)", "x: grad"),
                ("cube(Tensor x)", "x: cube_backward(grad, x)"),
                ("absent(Tensor x)", "x: grad"),
                ("steps(Tensor x)", "x: grad"),
                ("single(Tensor x)", "x: grad * x.cos()"),
                ("scale(Tensor x, Scalar alpha=1)", "x: maybe_multiply(grad, alpha.conj())"),
                ("ramp(Tensor x)", "x: grad * (x >= 0)\n  result: x_t * (x_p >= 0)"),
                ("round(Tensor x)", "x: grad  # derivc: allow wrong-gradient\n  result: x_t"),
            ],
            status=0,
        )
        self.assertEqual(found, {})
        for words in (
            "not tried acme_crash: PyTorch crashed with SIGKILL",
            "not tried acme_hang: PyTorch did not finish in 5 seconds",
            "not tried acme_noise: it is random",
            "not tried acme_picky: no sample",
            "not tried acme_cube: the helper 'cube_backward' has no twin",
            "not tried acme_absent: this PyTorch has no op",
            "tried acme_scale: the verdict rests on the twin of 'maybe_multiply'",
        ):
            self.assertIn(words, log)
        self.assertRegex(log, r"verified [45] of 11 entries\n$")

    def test_each_kind_of_mistake_is_found(self):
        (self.folder / "calls.py").write_text(
            "import torch\ntorch.ops.acme.acme_picky(torch.ones(2), 'sesame')\n"
        )
        (self.folder / "twins.dv").write_text(
            "def cube_backward(grad, x):\n    return -3 * grad * x * x\n"
        )
        found, _ = self.verify(
            [
                ("picky(Tensor x, str secret)", "x: grad * result * 2"),
                ("cube(Tensor x)", "x: cube_backward(grad, x)"),
                ("single(Tensor x)", "x: grad * x.cos() * 1.01"),
                ("scale(Tensor x, Scalar alpha=1)", "x: grad\n  result: x_t.unsqueeze(0) * alpha"),
                ("ramp(Tensor x)", "x: grad * (x > 0)\n  result: x_t * (x_p >= 0)"),
                ("round(Tensor x)", "x: grad * (0 / x)\n  result: x_t * 0"),
            ],
            *("twins.dv", "--record", "calls.py"),
            status=1,
        )
        expected = {
            ("picky", "wrong-gradient"): "a factor of 2.*secret='sesame'",
            ("cube", "wrong-gradient"): "sign.*the twin of 'cube_backward'",
            ("single", "wrong-gradient"): "but the op has",
            ("scale", "wrong-gradient"): "'alpha' left out",
            ("scale", "wrong-tangent"): "has shape",
            ("ramp", "wrong-tangent"): "not the adjoint",
            ("round", "wrong-gradient"): "gives nan",
        }
        self.assertEqual(set(found), set(expected))
        for key, pattern in expected.items():
            self.assertRegex(found[key], pattern)

    def test_bad_options_are_status_two(self):
        for options, words in (
            (["--python", "./absent"], "cannot run './absent'"),
            (["--python", "true"], "gave no answer"),
            (["--select", "nothing"], "no op matches"),
            (["--import-module", "absent"], "cannot import 'absent'"),
            (["--device", "abacus"], "cannot use the device 'abacus'"),
            (["--record", "absent.py"], "cannot record 'absent.py'"),
        ):
            with self.subTest(options):
                _, log = self.verify([("cube(Tensor x)", "x: grad")], *options, status=2)
                self.assertIn(words, log)

    def test_the_manuals_reproductions_fail_in_plain_pytorch(self):
        page = (ROOT / "docs/verify.md").read_text()
        names = {}
        exec(re.search(r"```python\n(.*?)```", page, re.DOTALL)[1], names)
        lines = re.findall(r"\| `((?:gradcheck|torch\.).*)` \|$", page, re.MULTILINE)
        self.assertEqual(len(lines), 9)
        for line in lines:
            symptoms = "mismatch|not close|different size"
            with self.subTest(line), self.assertRaisesRegex(Exception, symptoms):
                eval(line, names)


if __name__ == "__main__":
    unittest.main()
