"""Reads the entries from a folder, and leaves a verdict for each in the file `answer` there."""

from __future__ import annotations

import argparse
import importlib
import json
import os
import sys
import warnings
from pathlib import Path
from typing import Any

import torch

from .entries import load
from .isolation import Lost, run_jobs
from .judge import judge
from .recording import Recorded

SECONDS_PER_ENTRY = 60


def _try_device(device: str) -> str:
    try:
        torch.ones(1, device=device).cpu()
    except Exception as error:
        return str(error).strip().partition("\n")[0] or type(error).__name__
    return ""


def _prepare(options: argparse.Namespace) -> None:
    warnings.simplefilter("ignore")
    torch.set_num_threads(1)  # a pool of threads would not survive a fork
    for name in options.import_module:
        try:
            importlib.import_module(name)
        except Exception as error:
            sys.exit(f"derivc: cannot import '{name}': {type(error).__name__}: {error}")
    if options.device != "cpu":  # nor would a device's context
        (problem,) = run_jobs(lambda _: _try_device(options.device), 1, "device", SECONDS_PER_ENTRY)
        if problem:
            reason = problem.reason if isinstance(problem, Lost) else problem
            sys.exit(f"derivc: cannot use the device '{options.device}': {reason}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", required=True)
    parser.add_argument("--import-module", action="append", default=[])
    parser.add_argument("--record", action="append", default=[])
    parser.add_argument("folder", type=Path)
    options = parser.parse_args()
    _prepare(options)
    entries = load(options.folder)
    has_aten = any(hasattr(torch.ops.aten, entry.name.partition(".")[0]) for entry in entries)
    recorded = Recorded(options.record, with_op_info=has_aten)

    def job(index: int) -> Any:
        with torch.no_grad():  # as in a backward pass that is not itself differentiated
            return judge(entries[index], recorded, options.device)

    seconds = int(os.environ.get("DERIVC_VERIFY_SECONDS", SECONDS_PER_ENTRY))
    verdicts = run_jobs(job, len(entries), "verifying", seconds)
    answer = [(False, v.reason, []) if isinstance(v, Lost) else v for v in verdicts]
    (options.folder / "answer").write_text(json.dumps(answer))
    sys.stdout.flush()
    sys.stderr.flush()
    os._exit(0)  # taking PyTorch apart takes a good part of a short run
