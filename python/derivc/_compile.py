"""Building a project's own ops into a cache."""

from __future__ import annotations

import functools
import hashlib
import os
import shlex
import subprocess
import tempfile
import warnings
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from ._native import LIBRARY_PATH, PACKAGE
from ._ops import Namespace
from ._projects import open_project
from ._scope import Error


class CompileError(Error):
    """derivc or the C compiler refused a project. The message is what it printed."""


def _run(*command: str | Path) -> tuple[bytes, str]:
    """What it writes to standard output and to standard error."""
    try:
        done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True)
    except OSError as error:
        raise CompileError(f"cannot run '{command[0]}': {error.strerror}") from None
    messages = done.stderr.decode(errors="replace").strip()
    if done.returncode != 0:
        messages = messages.partition("\nSee 'derivc help")[0]
        raise CompileError(messages or f"'{command[0]}' ended with status {done.returncode}")
    return done.stdout, messages


def _words(variable: str) -> list[str]:
    return shlex.split(os.environ.get(variable, ""))


@functools.cache
def _toolchain() -> tuple[Path, list[str]]:
    """The tool, and the flags for the C that it writes."""
    tool, flags, *folders = (PACKAGE / "toolchain.txt").read_text().splitlines()
    return PACKAGE / tool, [*flags.split(), *(f"-I{PACKAGE / folder}" for folder in folders)]


@functools.cache
def _runtime_digest() -> bytes:
    return hashlib.sha256(LIBRARY_PATH.read_bytes()).digest()


class _Build:
    """The C compiler's work on a folder of generated files, and on a project's kernels."""

    def __init__(self, folder: Path, sources: Sequence[str], flags: Sequence[str]) -> None:
        self._folder, self._sources = folder, sources
        self._compiler = _words("CC") or ["cc"]
        self._flags = [*_words("CFLAGS"), *flags]

    def _compile(self, *options: str | Path) -> tuple[bytes, str]:
        ours = ["-O2", "-fPIC", *_toolchain()[1], f"-I{self._folder}"]
        return _run(*self._compiler, *ours, *self._sources, *self._flags, *options)

    def key(self) -> str:
        """The preprocessed C stands for the spec, the tool and every header, wherever they lie."""
        parts = [
            self._compile("-E", "-P", "-w")[0],
            _run(*self._compiler, "--version")[0],
            repr((self._compiler, self._flags, _words("LDFLAGS"), os.uname().machine)).encode(),
            _runtime_digest(),
            *(Path(word).read_bytes() for word in self._flags if os.path.isfile(word)),
        ]
        return hashlib.sha256(b"".join(hashlib.sha256(part).digest() for part in parts)).hexdigest()

    def link(self, output: Path) -> str:
        """Returns the warnings. A sanitizer's symbols are left to the program."""
        flags = _words("LDFLAGS")
        if not any(flag.startswith("-fsanitize") for flag in flags + self._flags):
            flags.append("-Wl,--no-undefined")
        return self._compile("-shared", "-o", output, *flags, LIBRARY_PATH, "-lm")[1]


def _default_cache() -> Path:
    if chosen := os.environ.get("DERIVC_CACHE"):
        return Path(chosen)
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "derivc")


def _store(built: Path, entry: Path) -> None:
    """Other processes see no entry or a whole one, also after a crash."""
    entry.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".draft-", dir=entry.parent) as folder:
        with Path(folder, entry.name).open("wb") as draft:
            draft.write(built.read_bytes())
            draft.flush()
            os.fsync(draft.fileno())
        os.replace(draft.name, entry)


def _warn(messages: str) -> None:
    if messages:
        warnings.warn(messages, stacklevel=3)


def compile(
    *files: str | os.PathLike[str],
    name: str = "project",
    select: str | None = None,
    allow: str | Sequence[str] = (),
    deny_warnings: bool = False,
    flags: str | Sequence[str] = (),
    cache: str | os.PathLike[str] | None = None,
) -> Namespace:
    """The ops of a project, as attributes. They are built once, and then found in the cache.

    `files` and the next four options are those of `derivc gen --extend`. Files that end in `.c`
    hold kernels, and `flags` go to the C compiler. Raises CompileError with the messages of either.
    """
    paths = [os.fspath(file) for file in files]
    paths = [f"./{path}" if path.startswith(("-", "@")) else path for path in paths]
    kernels = [path for path in paths if path.endswith(".c")]
    spec = [path for path in paths if path not in kernels]
    if all(path.lower().endswith(".dv") for path in spec):
        raise CompileError("name a YAML file too, with a '- func: SCHEMA' for each op")
    options = [f"--allow={rule}" for rule in ([allow] if isinstance(allow, str) else allow)]
    options += [f"--select={select}"] * (select is not None) + ["--deny-warnings"] * deny_warnings

    with tempfile.TemporaryDirectory(prefix="derivc-") as temporary:
        folder = Path(temporary)
        tool = _toolchain()[0]
        _warn(_run(tool, "gen", *spec, "--extend", f"--name={name}", "--out", folder, *options)[1])
        words = shlex.split(flags) if isinstance(flags, str) else flags
        build = _Build(folder, [str(folder / f"{name}_ops.c"), *kernels], words)
        key = build.key()
        entry = Path(cache or _default_cache()).absolute() / f"{name}-{key[:32]}.so"
        with suppress(Error):  # it is missing, or somebody has damaged it
            return open_project(entry, name)

        built = folder / entry.name
        _warn(build.link(built))
        ops = open_project(built, name)
        try:
            if build.key() == key:  # or else a kernel was edited meanwhile
                _store(built, entry)
        except OSError as error:
            _warn(f"cannot keep the ops for next time: {error}; set DERIVC_CACHE to another folder")
        return ops
