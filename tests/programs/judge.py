"""Builds programs, and says what is wrong with each."""

from collections import Counter

from compare import Failure, find_failures
from isolate import CrashError, isolated

CPU_SECONDS_EACH = 10


class Judge:
    def __init__(self, builder, pytorch):
        self.builder, self.pytorch = builder, pytorch
        self.built = {}

    def verdicts(self, programs):
        """For each program its failures, and a tally of its comparisons."""
        self.built |= self.builder.build(p.source for p in programs if p.source not in self.built)
        return self.in_isolation(programs)

    def in_isolation(self, programs):
        verdicts = []
        while len(verdicts) < len(programs):
            try:
                for verdict in isolated(self._verdict, programs[len(verdicts) :], CPU_SECONDS_EACH):
                    verdicts.append(verdict)
            except CrashError as crash:
                failure = Failure("crash", str(crash), f"the process ended: {crash}")
                verdicts.append(([failure], Counter()))
        return verdicts

    def _verdict(self, program):
        built = self.built[program.source]
        if not isinstance(built, Failure):
            return find_failures(program, built, self.pytorch, self.builder.trial)
        if built.check == "refused" and program.may_be_refused:
            return [], Counter(["programs rightly refused"])
        return [built], Counter()
