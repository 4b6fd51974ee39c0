"""Runs `derivc check` on the TorchScript gradient definitions that are built into PyTorch's
library.

A function counts if no error points into it, and one does once its `grad_output` is misspelt. Some
no longer match their op's schema or hold real mistakes, so a tenth may be refused, though never for
their syntax.
"""

import argparse
import ast
import re
import subprocess
import sys
import tempfile
import textwrap
from pathlib import Path

from lint_cases import DIAGNOSTIC
from model_parity import spec


def built_in_source():
    library = (Path(sys.prefix) / "lib/libtorch_cpu.so").read_bytes()
    starts = sorted(
        {
            library.rfind(b"\0", 0, hit.start()) + 1
            for hit in re.finditer(rb"def backward\(grad_output", library)
        }
    )
    return "\n".join(
        textwrap.dedent(library[start : library.find(b"\0", start)].decode()) for start in starts
    )


def errors(derivc, source):
    """Maps line numbers of the script to their error messages."""
    with tempfile.TemporaryDirectory() as folder:
        empty, script = Path(folder, "derivatives.yaml"), Path(folder, "gradients.dv")
        empty.write_text("[]\n")
        script.write_text(source)
        run = subprocess.run(
            [derivc, "check", empty, spec(sys.prefix)[1], script],
            capture_output=True,
            text=True,
            timeout=60,
        )
    if run.returncode not in (0, 1):
        sys.exit(f"derivc ended with status {run.returncode}: {run.stderr[:200]}")
    found = DIAGNOSTIC.findall(run.stderr)
    return {
        int(line): text
        for path, line, severity, text in found
        if severity == "error" and path.endswith(".dv")
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--derivc", default="build/codegen/derivc")
    parser.add_argument("--print", action="store_true", help="print the script and stop")
    options = parser.parse_args()
    source = built_in_source()
    if options.print:
        print(source)
        return 0
    found = errors(options.derivc, source)
    misspelt = errors(options.derivc, re.sub(r"\bgrad_output\b(?!s?\)?:)", "grad_otuput", source))
    functions = ast.parse(source).body
    accepted = 0
    for function in functions:
        lines = range(function.lineno, function.end_lineno + 1)
        uses_gradient = any(
            isinstance(node, ast.Name) and node.id == "grad_output" for node in ast.walk(function)
        )
        problems = [f"line {line}: {found[line]}" for line in lines if line in found]
        if not problems and uses_gradient and not any(line in misspelt for line in lines):
            problems = ["a misspelt grad_output goes unnoticed"]
        accepted += not problems
        if problems:
            print(f"{function.name}: {problems[0]}")
    print(f"{accepted} of {len(functions)} TorchScript functions check")
    return 0 if accepted >= 0.9 * len(functions) else 1


if __name__ == "__main__":
    sys.exit(main())
