"""`--select` can see the ops that a C kernel calls only if its schema lists them under `calls:`."""

import re
import unittest
from collections import defaultdict

from project import BUILD, SOURCE, output_of


def references():
    """What each function or table of the library mentions, and which of them are generated."""
    mentions, generated = defaultdict(set), set()
    listing = output_of("objdump", "-rt", BUILD / "runtime/libderivc.a")
    for member, text in re.findall(
        r"^(\S+\.o): +file format(.*?)(?=^\S+\.o: |\Z)", listing, re.M | re.S
    ):
        exported = set(re.findall(r"^\w+ g .* (\S+)$", text, re.M))
        defined = set(re.findall(r"^\w+ [lg] .* (\S+)$", text, re.M))
        if member.startswith("meson-generated"):
            generated |= exported
            continue

        def key(symbol, member=member, local=defined - exported):
            name = re.sub(
                r"^\.(text|data|rodata)(\.(rel|ro|local|unlikely))*\.|\.localalias$", "", symbol
            )
            return (member, name) if name in local else name

        for section, lines in re.findall(
            r"FOR \[(\.(?:text|data|rodata)\S*)\]:\n(.*?)\n\n", text, re.S
        ):
            mentions[key(section)] |= set(map(key, re.findall(r"R_\w+ +([\w.]+)", lines)))
    return mentions, generated


def ops_by_function():
    """From "dv_add_with" and "dv_op_add" to "add.Tensor"."""
    ops = {}
    for path in (BUILD / "generated").glob("ops_*.c"):
        for op, code in re.findall(
            r"==== (\S+) ====(.*?)(?===== \S+ ====|\Z)", path.read_text(), re.S
        ):
            defined = re.findall(r"^(?!static)\w.*?\b(dv_\w+)(?:\(.*\)| =) \{$", code, re.M)
            ops.update(dict.fromkeys(defined, op))
    return ops


class KernelCalls(unittest.TestCase):
    def test_each_kernel_lists_the_ops_that_it_calls(self):
        mentions, generated = references()
        ops = ops_by_function()

        def ops_reached_from(start, boundary=()):
            reached, pending = {start, *boundary}, [start]
            while pending:
                new = mentions[pending.pop()] - reached
                reached |= new
                pending += new
            return {ops[name] for name in reached & generated if name in ops}

        always_there = ops_reached_from("dv_call")
        self.assertIn("add.Tensor", always_there)
        missing = {}
        for item in (SOURCE / "native_functions.yaml").read_text().split("- func: ")[1:]:
            name = item.split("(")[0]
            listed = re.findall(r"[\w.]+", "".join(re.findall(r"^  calls:(.*)", item, re.M)))
            for kernel in re.findall(r"^  dispatch: \{\w+: (\w+)\}", item, re.M):
                called = ops_reached_from(kernel, ["dv_call"]) - always_there - {name}
                if called - set(listed):
                    missing[name] = f"calls: [{', '.join(sorted(called))}]"
        self.assertFalse(missing, "".join(f"\n{op} needs {key}" for op, key in missing.items()))
