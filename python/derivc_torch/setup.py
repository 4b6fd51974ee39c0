"""Builds the package's compiled code, which needs a C compiler but nothing of PyTorch's."""

from __future__ import annotations

import shlex
import subprocess
from pathlib import Path
from typing import Any

from setuptools import Extension, setup

NAME = "package"
SOURCES: list[str] = []


def ask_pkg_config(*options: str) -> list[str]:
    try:
        return shlex.split(subprocess.check_output(["pkg-config", *options, "derivc"], text=True))
    except (OSError, subprocess.CalledProcessError):
        raise SystemExit(
            f"{NAME} has C kernels, which link derivc's runtime; install derivc, or set "
            "PKG_CONFIG_PATH to the folder of its derivc.pc"
        ) from None


def runtime_libraries() -> list[str]:
    """The runtime is linked statically, so that the wheel needs no derivc."""
    flags = [
        "-l:libderivc.a" if x == "-lderivc" else x for x in ask_pkg_config("--libs", "--static")
    ]
    return ["-Wl,--as-needed", "-Wl,--exclude-libs,libderivc.a", *flags]


def arguments(folder: str = ".") -> dict[str, Any]:
    """For `setup`, in a project that has the generated files in that folder."""
    root = Path(folder)
    has_kernels = "kernels.c" in SOURCES
    flags = ["-O3", "-fno-plt", "-fno-math-errno", "-fno-trapping-math", "-fopenmp"]
    flags += ["-std=c11", "-ffp-contract=fast", "-fvisibility=hidden", "-g0"]
    libraries = runtime_libraries() if has_kernels else []
    compiled = Extension(
        f"{NAME}._compiled",
        [str(root / "csrc" / name) for name in SOURCES],
        depends=[str(path) for path in sorted(root.glob("csrc/**/*.h"))],
        include_dirs=[str(root / "csrc")],
        extra_compile_args=flags + (ask_pkg_config("--cflags") if has_kernels else []),
        extra_link_args=["-fopenmp", "-Wl,--no-undefined", *libraries, "-lm"],
    )
    return {
        "packages": [NAME],
        "package_dir": {NAME: str(root / NAME)},
        "package_data": {NAME: ["py.typed"]},
        "ext_modules": [compiled],
        "options": {"build": {"force": True}},  # times are too coarse to tell what changed
    }


if __name__ == "__main__":
    setup(**arguments())
