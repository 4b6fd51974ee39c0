"""Programs as a package for PyTorch, held against their own text run by PyTorch."""

import importlib
import os
import re
import subprocess
import sys

from builder import Builder
from compare import CHECKS, WITHOUT_DERIVATIVES, Trial
from interpret import PROGRAM_ERRORS, interpret
from observe import Subject

# PyTorch's forward mode has one level. An op with a node gives no view of its argument, and it
# saves and frees other tensors than its ops would.
LEFT_OUT = "forward_over_forward", "aliases", "after_change", "one_by_one"
PACKAGE_CHECKS = [check for check in CHECKS if check not in LEFT_OUT]
ERRORS = (*PROGRAM_ERRORS, TypeError)


class PackageTrial(Trial):
    def failures(self, pytorch):
        if self.survey is None or self.expect("values") is None:
            return
        ours = Subject(self.compiled("trial"), self.case, pytorch)
        peer = Subject(interpret(self.program.source, pytorch), self.case, pytorch)
        # At a tie the derivative is a convention. PyTorch's trigamma has about ten right digits.
        is_smooth = not self.case.has_ties and not re.search("detach|lgamma", self.program.source)
        for check in PACKAGE_CHECKS:
            if check not in WITHOUT_DERIVATIVES and not (is_smooth and self.case.wanted):
                continue
            try:
                getattr(peer, check)()
                expected = getattr(peer, CHECKS[check])()
            except ERRORS:
                continue
            if self.expect(CHECKS[check]) is None:  # that run measures the rounding
                continue
            try:
                found = getattr(ours, check)()
            except ERRORS as error:
                yield self.failure(check, "error", f"compiled: {error}\nPyTorch: none", "PyTorch")
                continue
            self.tally["comparisons with PyTorch"] += 1
            yield self.compare(check, found, expected, "PyTorch")


def _name_in(folder):
    """Each package of a process needs a namespace of its own."""
    return re.sub(r"\W", "_", folder.name) + "x"


class PackageBuilder(Builder):
    """With no optimisation the package is not built, and runs on PyTorch's ops alone."""

    trial = PackageTrial

    def _target(self, folder):
        return ["--name", _name_in(folder), "--target", "torch"]

    def _compile(self, folder):
        if self.configuration.optimisation == "0":
            return subprocess.CompletedProcess([], 0)
        command = [sys.executable, "setup.py", "-q", "build_ext", "--inplace"]
        environment = {**os.environ, "CC": "gcc", "CCACHE_DISABLE": "1"}
        return subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)

    def _load(self, folder):
        sys.path.append(str(folder))
        package = importlib.import_module(_name_in(folder))
        sys.path.pop()
        sys.modules[f"{package.__name__}._groups"].FEWEST_ELEMENTS = 0
        return lambda prefix: lambda name: getattr(package, prefix + name)
