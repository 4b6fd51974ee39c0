"""The step `arrows` of CI passes a tree that keeps its order, and fails each way of breaking it."""

import json
import sys
import tempfile
import unittest
from pathlib import Path

from project import SOURCE, output_of, run

TREE = {
    "order.txt": "api\nlow  # the bottom\nhigh\nhigh/left high/right\n",
    "api/api.h": "int low(void), high(void), left(void), right(void);",
    "low/low.c": "#include <api.h>\nint low(void) { return 1; }",
    "high/high.h": "enum { HIGH };",
    "high/high.c": "#include <api.h>\nint high(void) { return low(); }",
    "high/left/left.c": '#include <api.h>\n#include "high/high.h"\nint left() { return high(); }',
    "high/right/right.c": "#include <api.h>\nint right(void) { return low(); }",
}
CALLS_UP = {"low/low.c": "#include <api.h>\nint low(void) { return high(); }"}
EXCEPTION = {"order.txt": TREE["order.txt"] + "low/low.c -> high\n"}


def check(changes):
    with tempfile.TemporaryDirectory() as folder:
        build, entries = Path(folder, "build"), []
        build.mkdir()
        for name, text in (TREE | changes).items():
            Path(folder, "tree", name).parent.mkdir(parents=True, exist_ok=True)
            Path(folder, "tree", name).write_text(text)
        for source in Path(folder).rglob("*.c"):
            output = f"{source.stem}.o"
            command = f"cc -I../tree -I../tree/api -c {source} -o {output}"
            output_of(*command.split(), cwd=build)
            entries.append({"file": str(source), "output": output, "command": command})
        (build / "compile_commands.json").write_text(json.dumps(entries))
        return run(sys.executable, SOURCE / ".ci/arrows.py", "build", "tree", cwd=folder)


class Arrows(unittest.TestCase):
    def test_a_tree_in_order_passes(self):
        for changes in ({}, CALLS_UP | EXCEPTION):
            done = check(changes)
            self.assertEqual(done.returncode, 0, done.stdout + done.stderr)

    def test_each_fault_is_named(self):
        sideways = "#include <api.h>\nint right(void) { return left(); }"
        downwards = "#include <api.h>\nint high(void) { return left(); }"
        for changes, message in (
            ({"low/low.h": '#include "high/high.h"'}, "low/low.h: includes high/high.h, but"),
            ({"low/low.h": '#include "../high/high.h"'}, "tree/high does not come before tree/low"),
            (CALLS_UP, "tree/low/low.c: uses high, but"),
            ({"high/right/right.c": sideways}, "tree/high/right/right.c: uses left, but"),
            ({"high/high.c": downwards}, "tree/high/high.c: uses left, but"),
            ({"new/new.h": ""}, "tree/new/new.h: is in no part"),
            ({"order.txt": TREE["order.txt"] + "gone"}, "there is no tree/gone"),
            (EXCEPTION, "is not needed"),
        ):
            with self.subTest(message):
                done = check(changes)
                self.assertEqual(done.returncode, 1)
                self.assertIn(message, done.stdout)
                self.assertIn("\n1 faults", done.stdout)
