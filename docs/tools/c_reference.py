"""Prints docs/c-reference.md, from the comments and declarations of the public headers."""

from __future__ import annotations

import re
import sys
import textwrap
from collections.abc import Iterator
from pathlib import Path

INCLUDE = Path(__file__).resolve().parents[2] / "runtime/include/derivc"
# In reading order. Any other header follows these.
FIRST = ["scope.h", "types.h", "tensor.h", "autograd.h", "vmap.h", "optim.h", "training.h"]
LEFT_OUT = {"derivc.h", "generated.h"}
INTRODUCTION = """\
# C reference

<!-- Written by docs/tools/c_reference.py. Edit the headers, and run that again. -->

Every function and type of the runtime, header by header. [The C API](c-api.md) explains scopes,
errors and gradients, and [Ops](ops.md) lists the ops. `<derivc/derivc.h>` includes all these
headers but `kernel.h`.
"""

COMMENT = r"/\*(?:(?!\*/).)*\*/"
# One declaration, to its end: a macro, something with braces, or a prototype.
DECLARATION = re.compile(
    r"#define(?:[^\n]*\\\n)*[^\n]*\n"
    r"|(?:typedef|static|enum)[^;\n]*\{\n.*?^\}[^\n]*\n"
    r"|[\w][^;{]*(?:\{[^\n]*\})?;[^\n]*\n",
    re.DOTALL | re.MULTILINE,
)


def without_cplusplus(text: str) -> str:
    """The header as a C compiler sees it, with no notes to the formatter."""
    text = re.sub(r"/\* clang-format \w+ \*/\n", "", text)
    pattern = r"^#ifdef __cplusplus\n.*?^(?:#else\n(.*?)^)?#endif\n"
    return re.sub(pattern, lambda found: found[1] or "", text, flags=re.DOTALL | re.MULTILINE)


def as_code(line: str) -> str:
    """Puts names and calls in backticks, where the comment has not."""
    name = r"<[\w/]+\.h>|\b(?:dv|DV)_\w+(?:\([^()]*(?:\([^()]*\)[^()]*)*\))?|\bNULL\b|\bINT64_MIN\b"
    return re.sub(f"(`[^`]*`)|{name}", lambda found: found[1] or f"`{found[0]}`", line)


def prose(comment: str) -> str:
    """A comment as Markdown. An indented paragraph is code."""
    text = re.sub(r"^ \*( |$)", "", comment[3:-2].rstrip(), flags=re.MULTILINE)
    return "\n\n".join(
        part if part.startswith("    ") else as_code(" ".join(part.split()))
        for part in text.split("\n\n")
    )


def shown(declaration: str) -> str:
    """Without attributes, and without the bodies of functions and of macros that are not tables."""
    if macro := re.match(r"#define \w+(\([^)]*\))?", declaration):
        return declaration.rstrip() if macro[1] == "(X)" else macro[0]
    if declaration.startswith("static inline "):
        return declaration.removeprefix("static inline ").split(" {\n")[0] + ";"
    if not declaration.startswith("DV_API"):
        return declaration.rstrip()
    plain = re.sub(r"DV_API |DV_MUST_CHECK |__attribute__\(\(.*\)\) ", "", declaration)
    return wrapped(" ".join(plain.split()).replace("* dv_", "*dv_"))


def wrapped(prototype: str) -> str:
    """In lines of at most 100 columns, which break between parameters."""
    indent = " " * (prototype.find("(") + 1)
    unbroken = re.sub(r"(?<!,) ", "~", prototype)
    return textwrap.fill(unbroken, 100, subsequent_indent=indent).replace("~", " ")


def declared_name(declaration: str) -> str:
    """The first name that it declares."""
    patterns = [
        r"^#define (\w+)",
        r"^DV_DECLARE_LIST\((\w+)",
        r"\n\} (\w+);",
        r"^enum \{ (\w+)",
        r"(\w+)\(",
        r"(\w+);",
    ]
    return next(found[1] for each in patterns if (found := re.search(each, declaration)))


def items(text: str) -> Iterator[tuple[str, list[str]]]:
    """Each comment at the margin, with the declarations that follow it with no empty line between.
    A function's body is followed by one, so inline functions go on until the next comment."""
    for comment in re.finditer(f"^{COMMENT}\n", text, re.DOTALL | re.MULTILINE):
        declarations, position = [], comment.end()
        while found := DECLARATION.match(text, position):
            declarations.append(shown(found[0]))
            position = found.end()
            if found[0].startswith("static") and text.startswith("\nstatic", position):
                position += 1
        yield comment[0].rstrip(), declarations


def section(header: Path) -> str:
    text = without_cplusplus(header.read_text())
    (summary, _), *rest = items(text)
    parts = [f"## {header.name}", prose(summary)]
    listed = set()
    for comment, declarations in rest:
        names = [declared_name(each) for each in declarations]
        listed.update(names)
        if declarations:
            heading = ", ".join(f"`{name}`" for name in names)
            code = "\n".join(declarations)
            parts += [f"### {heading}", f"```c\n{code}\n```", prose(comment)]
        else:
            parts.append(f"**{prose(comment).strip('- ')}**")
    for name in re.findall(r"^DV_API [^;]*?\b(dv_\w+)\(", text, re.MULTILINE):
        if name not in listed:
            sys.exit(f"{header}: {name} needs a comment above it")
    return "\n\n".join(parts)


def main() -> None:
    others = sorted({path.name for path in INCLUDE.glob("*.h")} - LEFT_OUT - set(FIRST))
    names = FIRST + others
    print(INTRODUCTION)
    print(" · ".join(f"[{name}](#{name.replace('.', '')})" for name in names))
    for name in names:
        print(f"\n{section(INCLUDE / name)}")


if __name__ == "__main__":
    main()
