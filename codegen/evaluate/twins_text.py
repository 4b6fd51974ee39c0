"""Prints, as two C strings, the part of derivc's spec that can be evaluated on single numbers.

The tool carries it, so `derivc check` needs no other file, and reads only a third of the spec.
"""

import re
import sys
from pathlib import Path

ON_ELEMENTS = re.compile(r"^  (elementwise:|fill:|is:.*(copy|zero))", re.MULTILINE)
# Comments, and the keys that say nothing about values. A domain only suits the op's own test.
NEEDLESS = re.compile(
    r"^( *#.*|  (batching|c_name|calls|contiguous|dispatch|linear_in|reference|sparse):.*(\n   .*)*"
    r"|  test:\n    domain:.*(?!\n   )|    domain:.*)?\n",
    re.MULTILINE,
)


def pieces(text, start):
    """Each top-level item or function, without comments, as (name, text)."""
    for piece in re.split(f"^(?={start})", NEEDLESS.sub("", text), flags=re.MULTILINE):
        if name := re.match(start + r"(\w+?)(_\d+)?\b", piece):
            yield name[1], piece


def names_called(chosen):
    return {name for _, text in chosen for name in re.findall(r"(\w+?)(?:_\d+)?\(", text)}


def print_string(name, chosen):
    print(f"static const char {name}[] =")
    for line in "".join(text for _, text in chosen).encode().splitlines(keepends=True):
        escaped = re.sub(rb'[^ -~]|["\\?]', lambda byte: b"\\%03o" % byte[0][0], line)
        print(f'    "{escaped.decode()}"')
    print('    "";')


def main(_derivatives, schemas, *scripts):
    items = list(pieces(schemas.read_text(encoding="utf-8"), "- func: "))
    functions, wanted = [], names_called(item for item in items if ON_ELEMENTS.search(item[1]))
    for path in (path for path in scripts if path.name != "reference.dv"):
        found = list(pieces(path.read_text(encoding="utf-8"), "def "))
        functions += found
        if path.parent.name == "pointwise":
            wanted |= {name for name, _ in found}
    wanted |= {name for name, text in items if ON_ELEMENTS.search(text)}
    # An op that only a call brings in is declared, but its script stays out.
    ops, declared = {name for name, _ in items}, set()
    while called := names_called(each for each in functions if each[0] in wanted) - declared:
        declared |= called
        wanted |= called - ops
    print_string("twin_schemas", [item for item in items if item[0] in wanted | declared])
    print_string("twin_scripts", [each for each in functions if each[0] in wanted])


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
