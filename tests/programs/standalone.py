"""Programs as stand-alone C, held against their own text run one op at a time."""

import json
import os
from collections import Counter
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from builder import PROJECT, Builder, run
from cases import Input
from compare import CHECKS, Failure, Trial
from exported import STRICT, Library, StatusError, TrespassError
from interpret import PROGRAM_ERRORS, interpret
from judge import Judge
from observe import Subject, direction, weights
from program import spec_of
from watch import error_must_show, survey

FIRST_ORDER = ("vjp", "jvp")
MATRICES = ("jacobian", "hessian", "sparse_jacobian", "sparse_hessian")
LARGEST_MATRIX_SIDE = 60


@dataclass(frozen=True)
class Settings:
    """What the `standalone:` key of a case says besides its arguments."""

    derivatives: tuple
    unroll: bool
    has_free_floats: bool  # or else they are compiled in


def draw_settings(case):
    flags = [bool(case.seed >> bit & 1) for bit in range(8, 12)]
    return Settings(FIRST_ORDER + MATRICES[2 * flags[0] :][:2] * flags[1], flags[2], flags[3])


def dtype_of(case):
    is_single = case.is_single or any(x.values.dtype == np.float32 for x in case.inputs.values())
    return np.dtype(np.float32 if is_single else np.float64)


def as_passed(case):
    """An op's floating-point tensors are contiguous, and have one dtype."""
    dtype = dtype_of(case)
    for name, given in case.inputs.items():
        values = given.values.astype(dtype) if given.is_floating else given.values
        case = case.with_input(name, values=values, layout="contiguous")
    return case


def with_results_in(dtype, function):
    def narrowed(*arguments):
        results = function(*arguments)
        results = results if isinstance(results, (tuple, list)) else [results]
        return tuple(y.to(dtype) if y.dtype.kind == "f" else y for y in results)

    return narrowed


def _is_free(value, settings):
    return isinstance(value, Input) or (isinstance(value, float) and settings.has_free_floats)


def _fitted(settings, case, reference):
    """Without the derivatives that do not exist, or are too large to try."""
    try:
        results = [y for y in reference.values().values() if y.dtype.kind == "f"]
    except PROGRAM_ERRORS:
        results = []
    sides = [sum(y.size for y in results), sum(case.arguments[x].values.size for x in case.wanted)]
    kept = FIRST_ORDER + MATRICES * (max(sides) <= LARGEST_MATRIX_SIDE)
    wanted = [each for each in settings.derivatives if each in kept and results and case.wanted]
    return replace(settings, derivatives=tuple(wanted))


def keys_for(case, settings):
    """The lines of YAML that follow the op's schema."""
    inputs = case.inputs
    fixed = {name: x for name, x in case.arguments.items() if not _is_free(x, settings)}
    fixed |= {name: x.values.shape for name, x in inputs.items()}
    key = {"fixed": fixed, "dtype": dtype_of(case).name, "derivatives": settings.derivatives}
    key |= {"unroll": settings.unroll} | ({"wrt": case.wanted} if case.wanted else {})
    dtypes = {name: x.values.dtype.name for name, x in inputs.items() if not x.is_floating}
    return f"  dtypes: {json.dumps(dtypes)}\n" * bool(dtypes) + f"  standalone: {json.dumps(key)}\n"


class StandaloneBuilder(Builder):
    """What it builds is a pair of a source and the keys of its last op."""

    def _spec(self, source, prefix):
        schemas, script = spec_of(source[0], prefix)
        return schemas + source[1], script

    def _target(self, folder):
        return ["--name", PROJECT, "--target", "standalone"]

    def _compile(self, folder):
        chosen = self.configuration
        command = [chosen.compiler, f"-O{chosen.optimisation}", *STRICT]
        command += ["-pipe", "-shared", "-fPIC"]
        command += ["-march=native"] * (chosen.vector_level != "baseline")
        command += ["-Wl,--no-undefined", f"{PROJECT}.c", "-o", "ops.so", "-lm"]
        return run(command, cwd=folder, env={**os.environ, "CCACHE_DISABLE": "1"})

    def _load(self, folder):
        library = Library(folder / "ops.so", folder / f"{PROJECT}.h")
        return lambda prefix: (library, f"{PROJECT}_{prefix}trial")


class Exported:
    """The observations of a Subject, from the functions of stand-alone C."""

    def __init__(self, built, case, settings):
        self.library, self.op = built
        self.case, self.function = case, partial(self.library.function, self.op)
        free = [x for x in case.arguments.values() if _is_free(x, settings)]
        self.arguments = [x.values if isinstance(x, Input) else x for x in free]
        self.directions = [direction(case, name) for name in case.wanted]
        ports = self.function().outputs
        used = Subject(None, case).used(ports) if ports else []
        self.count = len(ports)
        self.seeds = {
            index: weights(case.seed, str(index), shape) * (index in used)
            for index, (shape, dtype) in enumerate(ports)
            if dtype.kind == "f"
        }

    def _results(self, arrays):
        return {f"result {index}": array for index, array in enumerate(arrays[: self.count])}

    def _gradients(self, arrays):
        return {f"gradient of {name}": array for name, array in zip(self.case.wanted, arrays)}

    def _tangents(self, arrays):
        return {f"tangent {index}": array for index, array in zip(self.seeds, arrays)}

    def _applied(self, matrix, factors, like):
        """The product with the arrays laid end to end, cut into arrays of the shapes of `like`."""
        flat = matrix.astype(np.float64) @ np.concatenate([np.ravel(x) for x in factors])
        parts = np.split(flat.astype(matrix.dtype), np.cumsum([x.size for x in like])[:-1])
        return [part.reshape(x.shape) for part, x in zip(parts, like)]

    def _dense(self, product, found, rows):
        shape = sum(x.size for x in rows), sum(x.size for x in self.directions)
        if product.startswith("sparse"):
            return self.library.dense(self.op, product.partition("_")[2], found, shape)
        return found

    def observations(self, product):
        """Pairs of a check and what it found."""
        function, seeds = self.function(product), list(self.seeds.values())
        if product.endswith("hessian"):
            matrix = self._dense(product, function(*self.arguments, *seeds)[0], self.directions)
            found = self._applied(matrix, self.directions, self.directions)
            yield "forward_over_reverse", self._gradients(found)
            return
        extra = {"vjp": seeds, "jvp": self.directions}.get(product, [])
        found = function(*self.arguments, *extra)
        yield "values", self._results(found)
        if product == "vjp":
            yield "gradient", self._gradients(found[self.count :])
        elif product == "jvp":
            yield "tangent", self._tangents(found[self.count :])
        elif product:
            matrix = self._dense(product, found[-1], seeds)
            # An unused result passes nothing on, even where its row is not finite.
            used = np.where(np.concatenate([np.ravel(x) for x in seeds])[:, None], matrix, 0)
            yield "gradient", self._gradients(self._applied(used.T, seeds, self.directions))
            yield "tangent", self._tangents(self._applied(matrix, self.directions, seeds))


class StandaloneTrial(Trial):
    def __init__(self, program, case, settings):
        self.program, self.case, self.tally = program, case, Counter()
        function = with_results_in(dtype_of(case), interpret(program.source))
        self.reference = Subject(function, case)
        self.survey, self.expected = survey(self.reference), {}
        if self.survey:
            self.settings = _fitted(settings, case, self.reference)
            self.source = program.source, keys_for(case, self.settings)

    def against_refusal(self, refusal):
        if refusal.check == "refused" and self.expect("values") is None:
            self.tally["fail alike"] += 1
        elif refusal.check == "refused" and self.program.may_be_refused:
            self.tally["programs rightly refused"] += 1
        else:
            return replace(refusal, case=self.case)
        return None

    def against_error(self, exported):
        try:
            list(exported.observations(""))
        except StatusError:
            self.tally["fail alike"] += 1
            return None
        if error_must_show(Subject(interpret(self.program.source), self.case)):
            return self.failure("values", "no error", "compiled: no error\nop by op: an error")
        return None

    def against_python(self, exported, product):
        try:
            observations = list(exported.observations(product))
        except (StatusError, TrespassError) as error:
            return self.failure(product or "values", "error", f"compiled: {error}")
        for check, found in observations:
            expected = self.expect(CHECKS[check])
            if expected is None:
                continue
            if check == "values" and found.keys() != expected.keys():
                return self.failure(check, "count", f"{len(found)} results, not {len(expected)}")
            if product in MATRICES and not all(np.isfinite(x).all() for x in expected.values()):
                # As on the runtime, the zeros of a row's seed may meet another row's infinity.
                found = {x: np.where(np.isnan(y), expected[x], y) for x, y in found.items()}
            if failure := self.compare(check, found, expected):
                return replace(failure, check=f"{check} by {product}" if product else check)
        return None

    def verdict(self, built):
        """The first failure, or None."""
        if isinstance(built, Failure):
            return self.against_refusal(built)
        exported = Exported(built, self.case, self.settings)
        if self.expect("values") is None:
            return self.against_error(exported)
        for product in ("", *self.settings.derivatives):
            if failure := self.against_python(exported, product):
                return failure
        return None


class StandaloneJudge(Judge):
    """Shapes are compiled in, so each case of a program is an op of its own."""

    trial = StandaloneTrial

    def settings(self, case):
        return draw_settings(case)

    @np.errstate(all="ignore")
    def verdicts(self, programs):
        trials = [
            [self.trial(program, as_passed(case), self.settings(case)) for case in program.cases]
            for program in programs
        ]
        tried = [trial for own in trials for trial in own if trial.survey]
        self.built |= self.builder.build(x.source for x in tried if x.source not in self.built)
        found = dict(zip(tried, self.in_isolation(tried)))
        too_large = [], Counter(["cases too large"])
        verdicts = [[found.get(trial, too_large) for trial in own] for own in trials]
        return [
            ([x for failures, _ in own for x in failures], sum((t for _, t in own), Counter()))
            for own in verdicts
        ]

    def _verdict(self, trial):
        failure = trial.verdict(self.built[trial.source])
        return [failure] * bool(failure), trial.tally
