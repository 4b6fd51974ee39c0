"""Each sample of each op of the spec, as a program for stand-alone C."""

import itertools
import math
import re
import zlib
from dataclasses import dataclass, replace

import derivc
import numpy as np
from cases import Case, Input
from interpret import PROGRAM_ERRORS, interpret
from observe import Subject
from program import Program
from reference_cases import EXTRA_SAMPLES
from spec import INTERVALS, OPS
from standalone import FIRST_ORDER, Settings
from sweep_samples import SAMPLES

# From the sizes of a sample to larger ones. The first that the op takes is used.
ENLARGEMENTS = [
    lambda shape: [4 * size + 1 if size > 1 else size for size in shape],
    lambda shape: [size * 9 if dim == 0 else size for dim, size in enumerate(shape)],
    lambda shape: [*shape[:-1], *(size * 9 for size in shape[-1:])],
]
INTEGER_SCALES = {"int64": 3, "uint8": 30}
MOST_ELEMENTS = 4000
NAMES = [name for name in OPS if name[0] != "_"]  # the others are tried through these
WITH_MATRICES = (*FIRST_ORDER, "jacobian", "hessian")


@dataclass(frozen=True)
class SweptCase(Case):
    settings: Settings = None


@dataclass(frozen=True)
class Variant:
    dtype: str
    is_enlarged: bool
    settings: Settings


VARIANTS = {
    "scalars": Variant("float64", False, Settings(WITH_MATRICES, True, False)),
    "loops": Variant("float64", False, Settings(WITH_MATRICES, False, True)),
    "single": Variant("float32", False, Settings(FIRST_ORDER, True, True)),
    "large": Variant("float32", True, Settings(FIRST_ORDER, False, False)),
    "integers": Variant("int64", False, Settings((), True, False)),
    "bytes": Variant("uint8", False, Settings((), False, False)),
}


def literal(value):
    if isinstance(value, np.dtype):
        return f"torch.{value.name}"
    is_endless = isinstance(value, float) and not math.isfinite(value)
    return f"float('{value}')" if is_endless else repr(value)


def call_of(op, arguments):
    """The text of a call, and the values of the names in it."""
    named = {}

    def spelled(value):
        if isinstance(value, derivc.Tensor) or (isinstance(value, float) and op.key("elementwise")):
            named[f"x{len(named)}"] = value
            return f"x{len(named) - 1}"
        return f"[{', '.join(map(spelled, value))}]" if isinstance(value, list) else literal(value)

    passed = [f"{x.name}=" * x.is_keyword_only + spelled(arguments[x.name]) for x in op.parameters]
    name = op.name.partition(".")[0]
    if op.is_in_place:
        return f"{passed[0]}.clone().{name}({', '.join(passed[1:])})", named
    return f"torch.{name}({', '.join(passed)})", named


def as_input(value, dtype):
    if not isinstance(value, derivc.Tensor):
        return value
    if value.is_sparse or value.dtype.kind == "c" or value.numel() > MOST_ELEMENTS:
        raise ValueError("the sweep takes no such tensor")
    values = value.numpy()
    if values.dtype.kind != "f":
        return Input(values)
    if dtype in INTEGER_SCALES:
        values = np.asarray(values * INTEGER_SCALES[dtype]).astype(np.int64)
    return Input(values.astype(dtype))


def source_and_case(op, arguments, variant, seed):
    """Raises what the runtime does if it refuses the arguments."""
    call, named = call_of(op, arguments)
    inputs = {name: as_input(value, variant.dtype) for name, value in named.items()}
    case = SweptCase(
        inputs, tuple(range(60)), seed, False, variant.dtype == "float32", variant.settings
    )
    head = ", ".join(
        f"{name}: float" if isinstance(x, float) else name for name, x in named.items()
    )
    start = f"@op\ndef trial({head}):\n    y = {call}\n    return "
    results = interpret(start + "y")(*Subject(None, case).arguments().values())
    if isinstance(results, (tuple, list)):
        assert results, "an op needs a result"
        return start + ", ".join(f"y[{index}]" for index in range(len(results))), case
    return start + ("y" if op.returns.startswith("Tensor") else "torch.full([], y)"), case


def observed(source, case, observation):
    """None if the runtime does not give that."""
    try:
        return getattr(Subject(interpret(source), case), observation)()
    except PROGRAM_ERRORS:
        return None


def with_derivatives(source, case):
    """It asks for those that the runtime has."""
    for name in [name for name, given in case.inputs.items() if given.is_floating]:
        wider = case.with_input(name, requires_grad=True)
        case = case if observed(source, wider, "gradient") is None else wider
    lacking = {
        product
        for product, observation in [("jvp", "tangent"), ("hessian", "forward_over_reverse")]
        if case.wanted and observed(source, case, observation) is None
    }
    kept = tuple(product for product in case.settings.derivatives if product not in lacking)
    return replace(case, settings=replace(case.settings, derivatives=kept))


def with_ties(case):
    """The same shapes, and so the same code, on multiples of 1/2."""
    for name in [name for name, given in case.inputs.items() if given.is_floating]:
        values = case.arguments[name].values
        case = case.with_input(name, values=np.asarray(np.round(values * 2) / 2, values.dtype))
    return replace(case, has_ties=True)


def samples_of(op):
    """The op whose `test:` key describes them, and their texts. An in-place op may have its twin's.
    Those that call a script of the spec are left out: they are sparse, or for singular values."""
    if op.is_in_place and not op.samples:
        op = OPS.get(op.name.replace("_.", ".").removesuffix("_"), op)
    found = op.samples + EXTRA_SAMPLES.get(op.name, []) + SAMPLES.get(op.name, [])
    needs_more = any(x.type in ("str", "int[]") and not x.default for x in op.parameters)
    return op, [x for x in found or ["{}"] * (not needs_more) if not re.search(r"\bsample_", x)]


def program_of(op, described, sample, variant):
    """None if the runtime refuses the sample, or it has complex or sparse tensors."""
    seed = zlib.crc32(f"{op.name} {sample}".encode())
    chosen = None
    resizings = [*ENLARGEMENTS * variant.is_enlarged, list]
    for resize, interval in itertools.product(resizings, INTERVALS):
        generator = np.random.default_rng(seed)
        derivc.manual_seed(seed)

        def draw(shape, domain, generator=generator, resize=resize, interval=interval):
            return generator.uniform(*(domain or interval), resize(shape))

        try:
            found = source_and_case(op, described.arguments(sample, draw), variant, seed)
        except PROGRAM_ERRORS:
            continue
        is_finite = all(np.isfinite(y).all() for y in observed(*found, "values").values())
        chosen = found if is_finite else chosen or found
        if is_finite:
            break
    if not chosen:
        return None
    if chosen[1].is_single and any(y.dtype == float for y in observed(*chosen, "values").values()):
        return None  # it asks for doubles, as `float_power` does
    case = with_derivatives(*chosen)
    return Program(chosen[0], (case, with_ties(case)))


def programs_of(op, variant):
    described, samples = samples_of(op)
    with np.errstate(all="ignore"):
        return [x for sample in samples if (x := program_of(op, described, sample, variant))]
