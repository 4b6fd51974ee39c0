"""Runs jobs in forked processes, so that one which crashes or hangs costs only itself."""

from __future__ import annotations

import multiprocessing
import os
import signal
import sys
import time
from dataclasses import dataclass
from multiprocessing.connection import wait
from typing import Any, Callable

MOST_WORKERS = 8


@dataclass(frozen=True)
class Lost:
    reason: str


def _serve(job: Callable[[int], Any], pipe: Any, seconds: int, inherited: list[Any]) -> None:
    for other in inherited:  # or no worker would see the parent go
        other.close()
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    signal.signal(signal.SIGALRM, signal.SIG_DFL)
    try:
        while True:
            index = pipe.recv()
            signal.alarm(seconds)
            result = job(index)
            signal.alarm(0)
            pipe.send(result)
    except (EOFError, ConnectionError):
        pass


def _describe_end(status: int, seconds: int) -> Lost:
    if status == -signal.SIGALRM:
        return Lost(f"PyTorch did not finish in {seconds} seconds")
    cause = signal.Signals(-status).name if status < 0 else f"status {status}"
    return Lost(f"PyTorch crashed with {cause}")


class _Progress:
    """One line that changes on a terminal, and a line now and then in a log."""

    def __init__(self, label: str, count: int) -> None:
        self.label, self.count, self.shown = label, count, time.monotonic()
        self.is_terminal = sys.stderr.isatty()

    def show(self, done: int) -> None:
        line = f"{self.label}: {done} of {self.count}"
        if self.is_terminal:
            print("\r\033[K" + (line if done < self.count else ""), end="", file=sys.stderr)
        elif time.monotonic() - self.shown > 10:
            self.shown = time.monotonic()
            print(line, file=sys.stderr)
        sys.stderr.flush()


def run_jobs(job: Callable[[int], Any], count: int, label: str, seconds: int) -> list[Any]:
    """`job(i)` for each i below `count`, or a `Lost`. `seconds` is the limit for each, or 0."""
    context = multiprocessing.get_context("fork")
    width = min(len(os.sched_getaffinity(0)), MOST_WORKERS)
    progress = _Progress(label, count)
    results: dict[int, Any] = {}
    waiting = list(range(count))[::-1]
    busy: dict[Any, tuple[Any, int]] = {}

    def hand_out(pipe: Any, worker: Any) -> None:
        busy[pipe] = worker, waiting.pop()
        pipe.send(busy[pipe][1])

    while waiting or busy:
        while waiting and len(busy) < width:
            ours, theirs = context.Pipe()
            worker = context.Process(target=_serve, args=(job, theirs, seconds, [ours, *busy]))
            worker.start()
            theirs.close()
            hand_out(ours, worker)
        pipe: Any = wait(list(busy))[0]
        worker, index = busy.pop(pipe)
        try:
            results[index] = pipe.recv()
        except (EOFError, ConnectionError):
            worker.join()
            results[index] = _describe_end(worker.exitcode or 0, seconds)
        if waiting and not isinstance(results[index], Lost):
            hand_out(pipe, worker)
        else:
            pipe.close()
            worker.join()
        progress.show(len(results))
    return [results[index] for index in range(count)]
