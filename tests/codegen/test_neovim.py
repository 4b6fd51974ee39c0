"""The language server under a real client, set up with the lines of docs/editors.md."""

import json
import os
import re
import shutil
import subprocess

from tool import DERIVC, HERE, SOURCE, ToolTest

NEOVIM = shutil.which("nvim")
ENTRY = "- name: cube(Tensor self) -> Tensor"
PROJECT = {
    "derivatives.yaml": f"{ENTRY}\n  self: triple(grad) /* 😀 */ * self.square() * slef / self\n",
    "native_functions.yaml": "- func: cube(Tensor self) -> Tensor\n"
    "  elementwise: self * self * self\n"
    "- func: blur(Tensor image) -> Tensor\n  dispatch: {CPU: blur_cpu}\n",
    "helpers.dv": "# Helpers\ndef triple(x):\n    return 3 * x\n",
}


def documented_setup():
    version = subprocess.check_output([NEOVIM, "--version"], text=True)
    release = "0.7" if version.startswith("NVIM v0.7") else "0.8"
    page = (SOURCE / "docs/editors.md").read_text()
    return re.search(f"-- init.lua, for Neovim {release}[^`]*", page)[0]


class Neovim(ToolTest):
    def test_a_session_of_editing(self):
        if not NEOVIM:
            self.skipTest("Neovim is not installed")
        self.write({**PROJECT, "init.lua": documented_setup()})
        homes = {
            f"XDG_{kind}_HOME": str(self.folder) for kind in ("CONFIG", "DATA", "CACHE", "STATE")
        }
        subprocess.run(
            [NEOVIM, "--headless", "-n", "-u", "init.lua", "-S", HERE / "neovim.lua"],
            cwd=self.folder,
            env={**os.environ, **homes, "PATH": f"{DERIVC.parent}:{os.environ['PATH']}"},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            check=True,
        )
        seen = json.loads((self.folder / "seen.json").read_text())
        self.assertIsNone(seen.get("failure"))
        self.assertEqual(seen["underlined"], "slef")
        self.assertEqual(seen["after_typing"], "wrong-gradient")
        self.assertIn("saves self", seen["hover"])
        self.assertEqual(seen["outline"], ["cube"])
        self.assertIn("cos", seen["completions"])
        self.assertEqual(seen["definition"], ["helpers.dv", "def triple(x):"])
        self.assertEqual(
            seen["entries"],
            [
                ENTRY,
                "  self: triple(grad) /* 😀 */ * self.square() * self / self",
                "",
                "- name: blur(Tensor image) -> Tensor",
                '  image: not_implemented("blur")',
            ],
        )
