"""Runs a function in a process of its own, where generated code may crash or hang."""

import os
import pickle
import resource
import signal
import traceback
from pathlib import Path

MORE_BYTES = 2**29


class CrashError(Exception):
    pass


def _mapped_bytes():
    return int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()


def _serve(function, items, cpu_seconds, pipe):
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    # A loop with no end may also record a graph with no end.
    limit = _mapped_bytes() + MORE_BYTES
    resource.setrlimit(resource.RLIMIT_AS, (limit, limit))
    for item in items:
        signal.setitimer(signal.ITIMER_PROF, cpu_seconds)
        try:
            answer = function(item)
        except MemoryError:
            signal.raise_signal(signal.SIGPROF)
        pickle.dump(answer, pipe)
        pipe.flush()


def isolated(function, items, cpu_seconds):
    """Yields the function of each item, and raises CrashError in place of one that never came."""
    reading, writing = os.pipe()
    child = os.fork()
    if child == 0:
        try:
            with open(writing, "wb") as pipe:
                _serve(function, items, cpu_seconds, pipe)
            os._exit(0)
        except Exception:
            traceback.print_exc()
        finally:
            os._exit(1)
    os.close(writing)
    with open(reading, "rb") as pipe:
        while pipe.peek(1):
            yield pickle.load(pipe)
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    if status < 0:
        raise CrashError("no end" if status == -signal.SIGPROF else signal.Signals(-status).name)
    if status > 0:
        raise ChildProcessError("the fuzzer itself failed, with the traceback above")
