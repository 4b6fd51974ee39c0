"""Fails if a C file depends on a part of its tree that does not come before its own.

A dependency is an #include, or a symbol that the file's object takes from another object.
The file order.txt of a tree lists its parts, which are folders or files, from the bottom up:

    support                 # a file belongs to the longest path that it lies under
    read parse              # parts on one line may not use each other
    targets
    targets/runtime
    read/old.c -> parse     # an exception, which must be needed
"""

from __future__ import annotations

import argparse
import json
import os
import re
import shlex
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

INCLUDE = re.compile(r'^\s*#\s*include\s*["<]([^">]+)[">]', re.MULTILINE)


def normal(path: Path) -> Path:
    return Path(os.path.abspath(path))


class Arrow(NamedTuple):
    source: Path
    target: Path
    reason: str


class Build:
    """What was compiled. A file that the build wrote counts as lying in the sources."""

    def __init__(self, folder: Path) -> None:
        self.folder = normal(folder)
        self.objects: list[tuple[Path, Path]] = []
        self.include_folders: dict[Path, list[Path]] = {}
        for entry in json.loads((folder / "compile_commands.json").read_text()):
            source = self.in_sources(self.folder / entry["file"])
            self.objects.append((source, self.folder / entry["output"]))
            flags = [word for word in shlex.split(entry["command"]) if word.startswith("-I")]
            self.include_folders[source] = [normal(self.folder / flag[2:]) for flag in flags]

    def in_sources(self, path: Path) -> Path:
        path = normal(path)
        if path.is_relative_to(self.folder):
            return normal(path.relative_to(self.folder))
        return path


class Tree:
    def __init__(self, folder: Path) -> None:
        self.folder = normal(folder)
        self.ranks: dict[Path, int] = {}
        self.exceptions: set[tuple[Path, Path]] = set()
        for rank, line in enumerate((folder / "order.txt").read_text().splitlines()):
            words = line.partition("#")[0].split()
            if words[1:2] == ["->"]:
                self.exceptions.add((normal(folder / words[0]), normal(folder / words[2])))
            else:
                self.ranks |= {normal(folder / word): rank for word in words}
        self.files = sorted(self.folder.rglob("*.[ch]"))

    def part_of(self, file: Path) -> Path | None:
        return next((path for path in (file, *file.parents) if path in self.ranks), None)


def includes(tree: Tree, build: Build) -> Iterator[Arrow]:
    searched = {
        folder: None for file in tree.files for folder in build.include_folders.get(file, [])
    }
    for file in tree.files:
        for name in INCLUDE.findall(file.read_text()):
            candidates = (folder / name for folder in (file.parent, *searched))
            if found := next(filter(Path.is_file, candidates), None):
                yield Arrow(file, build.in_sources(found), f"includes {name}")


def symbols(tree: Tree, build: Build) -> Iterator[Arrow]:
    homes: dict[str, Path] = {}
    uses: set[tuple[Path, str]] = set()
    for source, output in build.objects:
        if tree.part_of(source):
            listing = subprocess.check_output(["nm", "--extern-only", "-P", output], text=True)
            for name, kind, *_ in map(str.split, listing.splitlines()):
                if kind not in "Uvw":
                    homes[name] = source
                elif source.is_relative_to(tree.folder):
                    uses.add((source, name))
    for source, name in sorted(uses):
        if name in homes:
            yield Arrow(source, homes[name], f"uses {name}")


def faults(tree: Tree, build: Build) -> Iterator[str]:
    short = os.path.relpath
    order = short(tree.folder / "order.txt")
    yield from (f"{order}: there is no {short(part)}" for part in tree.ranks if not part.exists())
    yield from (
        f"{short(file)}: is in no part of {order}" for file in tree.files if not tree.part_of(file)
    )
    unused = set(tree.exceptions)
    for arrow in (*includes(tree, build), *symbols(tree, build)):
        own, other = tree.part_of(arrow.source), tree.part_of(arrow.target)
        if not own or not other or own == other or tree.ranks[other] < tree.ranks[own]:
            continue
        unused.discard((arrow.source, other))
        if (arrow.source, other) not in tree.exceptions:
            yield (
                f"{short(arrow.source)}: {arrow.reason}, but {short(other)} "
                f"does not come before {short(own)} in {order}"
            )
    for source, part in sorted(unused):
        yield f"{order}: the exception for {short(source)} -> {short(part)} is not needed"


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("build", type=Path, help="a finished build of the current folder")
    parser.add_argument("trees", type=Path, nargs="+", help="folders with an order.txt")
    options = parser.parse_args()
    build = Build(options.build)
    found = [fault for folder in options.trees for fault in faults(Tree(folder), build)]
    print(
        *found,
        f"{len(found)} faults in the order of {', '.join(map(str, options.trees))}",
        sep="\n",
    )
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main())
