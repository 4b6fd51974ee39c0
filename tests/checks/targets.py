"""Compiles a spec for either target, and gives its ops as attributes."""

import importlib
import subprocess
import sys

import derivc


def compile_for(target, spec, folder):
    if target == "runtime":
        return derivc.compile(*spec)
    options = ["--extend", "--name", "compiled", "--target", "torch", "--out", folder]
    subprocess.run(["build/codegen/derivc", "gen", *spec, *options], check=True)
    sys.path.insert(0, str(folder))
    return importlib.import_module("compiled")
