"""Shares the programs out among processes, and reports on them."""

import itertools
import multiprocessing
import os
import resource
import shlex
import sys
import time
from collections import Counter, defaultdict
from multiprocessing.connection import wait
from pathlib import Path

from builder import Builder, Configuration, Installation
from generate import draw_program
from judge import Judge
from libraries import PyTorch
from package import PackageBuilder
from reproduction import describe
from shrink import shrink
from standalone import StandaloneBuilder, StandaloneJudge

TARGETS = {
    "runtime": (Judge, Builder),
    "torch": (Judge, PackageBuilder),
    "standalone": (StandaloneJudge, StandaloneBuilder),
}
BATCH = 40
SECONDS_BETWEEN_REPORTS = 60
FEATURES = {"baseline": [], "avx2": ["avx2", "fma"], "avx512": ["avx512dq", "avx512vl", "avx512bw"]}


def _vector_levels():
    flags = Path("/proc/cpuinfo").read_text().split()
    return [level for level, needed in FEATURES.items() if all(flag in flags for flag in needed)]


def in_processes(function, tasks, jobs):
    """Each task with its answer, as they finish. A process for each lets it set the vector level,
    which the runtime does once, and unloads its libraries."""
    context, running, tasks = multiprocessing.get_context("fork"), {}, iter(tasks)
    while True:
        for task in itertools.islice(tasks, jobs - len(running)):
            reading, writing = context.Pipe(duplex=False)
            process = context.Process(
                target=lambda t=task, w=writing: w.send(function(*t)), daemon=True
            )
            process.start()
            writing.close()
            running[reading] = task, process
        if not running:
            return
        for reading in wait(list(running)):
            task, process = running.pop(reading)
            try:
                yield task, reading.recv()
            except EOFError:
                sys.exit(f"the fuzzer itself failed on {task[:2]}")
            process.join()


class Campaign:
    def __init__(self, options):
        self.options = options
        self.installation = Installation(options.build)
        self.pytorch = PyTorch() if options.pytorch else None
        levels = options.vector_level or _vector_levels()[::-1]
        choices = itertools.product(levels, options.optimisation, options.compiler)
        self.configurations = [Configuration(*choice[::-1]) for choice in choices]
        self.started = time.monotonic()

    def batches(self):
        options = self.options
        end = sys.maxsize if options.count is None else options.first + options.count
        starts = range(options.first, end, BATCH)
        for start, configuration in zip(starts, itertools.cycle(self.configurations)):
            if options.seconds and time.monotonic() - self.started > options.seconds:
                return
            yield configuration, range(start, min(start + BATCH, end))

    def judge(self, configuration):
        os.environ["DERIVC_VECTOR_LEVEL"] = configuration.vector_level
        judge, builder = TARGETS[self.options.target]
        return judge(builder(self.installation, configuration), self.pytorch)

    def try_batch(self, configuration, indices):
        judge = self.judge(configuration)
        is_traced = self.options.target == "standalone"
        programs = [draw_program(self.options.seed, index, is_traced) for index in indices]
        return list(zip(indices, programs, judge.verdicts(programs)))

    def reproduce(self, configuration, index, program, failure):
        options = self.options
        program, failure = shrink(
            program, failure, self.judge(configuration), options.shrink_seconds
        )
        command = [
            "scripts/fuzz",
            "programs",
            "--seed",
            options.seed,
            "--first",
            index,
            "--count",
            1,
        ]
        command += [
            "--compiler",
            configuration.compiler,
            "--optimisation",
            configuration.optimisation,
        ]
        command += ["--vector-level", configuration.vector_level]
        command += ["--target", options.target] * (options.target != "runtime")
        command += ["--no-pytorch"] * (failure.against != "PyTorch")
        return describe(program, failure, shlex.join(map(str, command)))

    def run(self):
        """The number of programs that failed."""
        options, tally, kinds = self.options, Counter(), defaultdict(list)
        tried, failed, reported = 0, 0, self.started
        for (configuration, _), batch in in_processes(self.try_batch, self.batches(), options.jobs):
            for index, program, (failures, counts) in batch:
                tried, failed = tried + 1, failed + bool(failures)
                tally += counts
                for kind, failure in {failure.kind: failure for failure in failures}.items():
                    kinds[kind].append((configuration, index, program, failure))
            if time.monotonic() - reported > SECONDS_BETWEEN_REPORTS:
                reported = time.monotonic()
                print(f"{tried} programs so far, {failed} failed", flush=True)
        cpu_seconds = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

        chosen = []
        for kind, found in sorted(kinds.items()):
            found.sort(key=lambda item: (len(item[2].source), item[1]))
            examples = ", ".join(str(index) for _, index, _, _ in found[:8])
            print(f"{len(found):6} of {kind} (programs {examples})", flush=True)
            chosen += found[: options.reproductions]
        for _, text in in_processes(self.reproduce, chosen, options.jobs):
            print(f"\n{text}", flush=True)
        print(", ".join(f"{count} {outcome}" for outcome, count in tally.most_common()))
        cost = f"{cpu_seconds / max(tried, 1):.3f} s of CPU each"
        print(f"seed {options.seed}: {tried} programs, {failed} failed; {cost}")
        return failed
