"""`derivc check` on PyTorch's spec, against PyTorch's loader and against libyaml alone.

All three times are CPU time, in the program and in the kernel.
"""

import json
import resource
import subprocess
from collections.abc import Sequence
from pathlib import Path

from measure import BenchmarkError, Report, Setting, Side, interleave, on_cpus

LOADER = Path(__file__).resolve().parent / "pytorch_loader.py"


def time_of_children() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return (usage.ru_utime + usage.ru_stime) * 1e6


def whole_process(command: Sequence[object]) -> Side:
    def side(steps: int) -> float:
        start = time_of_children()
        for _ in range(steps):
            subprocess.run([*map(str, command)], stderr=subprocess.DEVNULL, check=True)
        return time_of_children() - start

    return side


def count_entries(derivc: Path, spec: Sequence[object]) -> int:
    dump = subprocess.run([derivc, "dump", "--json", *map(str, spec)], capture_output=True)
    if dump.returncode != 0:
        raise BenchmarkError(f"derivc does not accept PyTorch's spec:\n{dump.stderr.decode()}")
    return len(json.loads(dump.stdout)["entries"])


def pytorch_files(setting: Setting) -> list[Path]:
    """Its derivatives, its schemas and its helpers."""
    packaged = next(setting.pytorch.glob("lib/python3.*/site-packages/torchgen/packaged"))
    return [
        packaged / "autograd/derivatives.yaml",
        packaged / "ATen/native/native_functions.yaml",
        setting.pytorch / "include/torch/csrc/autograd/FunctionsManual.h",
    ]


def check(_name: str, setting: Setting) -> Report:
    *files, helpers = pytorch_files(setting)
    spec = [*files, "--helpers", helpers]
    derivc = setting.build / "codegen" / "derivc"
    entries = count_entries(derivc, spec)
    ours = whole_process([derivc, "check", *spec])

    def loader(steps: int) -> float:
        """It caches what it loads, so each step is a process of its own."""
        command: list[str | Path] = [
            setting.pytorch / "bin/python",
            LOADER,
            *files,
            files[1].with_name("tags.yaml"),
        ]
        reports = [json.loads(subprocess.check_output(command)) for _ in range(steps)]
        if reports[0]["entries"] != entries:
            raise BenchmarkError(f"derivc has {entries} entries, PyTorch {reports[0]['entries']}")
        return float(sum(report["microseconds"] for report in reports))

    events = whole_process([setting.build / "bench/yaml_events", *files])
    with on_cpus(1):
        yield interleave(ours, "load_derivatives", loader)
        yield interleave(ours, "libyaml", events)
