"""`pip install .` generates the package from the YAML, with the derivc on the path."""

import runpy
import subprocess

from setuptools import setup

SPEC = ["derivatives.yaml", "native_functions.yaml", "ops.dv"]
OPTIONS = ["--out", "build/generated", "--extend", "--name", "waves", "--target", "torch"]

subprocess.run(["derivc", "gen", *SPEC, *OPTIONS], check=True)
arguments = runpy.run_path("build/generated/setup.py")["arguments"]("build/generated")
setup(name="waves", version="1.0", install_requires=["torch>=2.9"], **arguments)
