"""Usage: follow.py PAGE FIRST_HEADING LAST_HEADING

Does in the current folder what a reader does with the code blocks between two headings of a page:
- a block that starts with a file's name in a comment is saved under that name;
- a block of `sh` is run, and must succeed unless the page shows an error;
- a block of `text` is all that the one before it prints.
"""

from __future__ import annotations

import re
import subprocess
import sys
from pathlib import Path


def run(commands: str, shown: str | None) -> None:
    done = subprocess.run(
        ["bash", "-eo", "pipefail", "-c", commands],
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    status = 1 if shown and ": error: " in shown else 0
    if done.returncode != status or (shown and shown.rstrip() != done.stdout.rstrip()):
        expected = f"status {status}" + (f" and:\n{shown}" if shown else "")
        sys.exit(
            f"{commands}gave status {done.returncode} and:\n{done.stdout}in place of {expected}"
        )


def follow(text: str) -> int:
    """Returns how many blocks of commands it ran."""
    blocks = re.findall(r"^```(\w*)\n(.*?)^```", text, re.DOTALL | re.MULTILINE)
    count = 0
    while blocks:
        language, code = blocks.pop(0)
        if language == "sh":
            run(code, blocks.pop(0)[1] if blocks and blocks[0][0] == "text" else None)
            count += 1
        elif name := re.match(r"(?:#|/\*) ([\w-]+\.\w+)(?: \*/)?\n", code):
            Path(name[1]).write_text(code)
        else:
            sys.exit(f"this block is no file, command or output:\n{code}")
    return count


if __name__ == "__main__":
    page, first, last = sys.argv[1:]
    whole = Path(page).read_text()
    if not follow(whole[whole.index(f"\n## {first}\n") : whole.index(f"\n## {last}\n")]):
        sys.exit(f"{page} has no commands there")
