"""Runs `derivc check` on small specs that each hold one mistake, or none.

A comment in the file says what is expected: `# error: WORD` or `# warning: WORD` ends the offending
line, or `# error at LINE: WORD` stands anywhere. The first diagnostic of that severity must be on
that line and mention WORD. A file with no such comment must get no diagnostic.
"""

import argparse
import re
import subprocess
import sys
from pathlib import Path

LINT = Path(__file__).resolve().parent / "lint"
MARK = re.compile(r"# (error|warning)(?: at (\d+))?(?:: (.+?))?\s*$")
DIAGNOSTIC = re.compile(r"^(.+?):(\d+):\d+: (error|warning): (.*)$", re.MULTILINE)


def expectation(path):
    for number, line in enumerate(path.read_text(errors="replace").splitlines(), start=1):
        if mark := MARK.search(line):
            return mark[1], int(mark[2] or number), mark[3] or ""
    return None


def problem(derivc, path):
    run = subprocess.run(
        [derivc, "check", path, LINT / "native_functions.yaml"],
        capture_output=True,
        text=True,
        timeout=10,
    )
    found = DIAGNOSTIC.findall(run.stderr)
    expected = expectation(path)
    status = 1 if expected and expected[0] == "error" else 0
    if run.returncode != status:
        return (
            f"exit status {run.returncode}, "
            f"expected {status}; it printed {found[:1] or run.stderr[:200]!r}"
        )
    if not expected:
        return f"unexpected diagnostic {found[0][1:]}" if found else None
    severity, line, word = expected
    first = next((diagnostic for diagnostic in found if diagnostic[2] == severity), None)
    if (
        not first
        or (Path(first[0]).name, int(first[1])) != (path.name, line)
        or word not in first[3]
    ):
        return (
            f"expected {severity} on line {line} that mentions {word!r}, "
            f"found {first and first[1:]}"
        )
    return None


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--derivc", default="build/codegen/derivc")
    parser.add_argument("--cases", type=Path, default=LINT / "cases")
    options = parser.parse_args()
    problems = {
        path.name: problem(options.derivc, path) for path in sorted(options.cases.glob("*.yaml"))
    }
    for name, found in problems.items():
        if found:
            print(f"{name}: {found}")
    right = sum(not found for found in problems.values())
    print(f"{right} of {len(problems)} lint cases are right")
    return 0 if problems and right == len(problems) else 1


if __name__ == "__main__":
    sys.exit(main())
