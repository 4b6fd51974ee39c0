"""Records the ATen calls that PyTorch's own test samples make, and PyTorch's results for them."""

import contextlib
import sys
import types
import unittest
import warnings
from collections import defaultdict

import numpy as np
import torch
import torch_as_derivc
from differentiate import STEPS, Case, OpCall, Slot, difference, probe, pull_back, run, value
from torch.utils._python_dispatch import TorchDispatchMode

DTYPES = {
    getattr(torch, name): np.dtype(name)
    for name in ("float32", "float64", "complex64", "complex128", "int32", "int64", "uint8", "bool")
}
PLACEMENT = {"device", "layout", "pin_memory", "memory_format", "non_blocking"}
TIES_ARE_UNSPECIFIED = {"sort.default", "topk.default", "kthvalue.default", "median.dim"}
MAX_ELEMENTS = 20_000


class Unsuitable(Exception):
    """The call uses something outside the product's scope, or its result is not unique."""


def op_database():
    # PyTorch's test helpers import `expecttest` only for this base class.
    sys.modules.setdefault("expecttest", types.SimpleNamespace(TestCase=unittest.TestCase))
    from torch.testing._internal.common_methods_invocations import op_db

    return [info for info in op_db if info.supports_autograd]


def to_case(function, args, kwargs):
    arrays = []

    def convert(item):
        if isinstance(item, (list, tuple)):
            return [convert(element) for element in item]
        if isinstance(item, torch.Tensor):
            if (
                item.layout != torch.strided
                or item.dtype not in DTYPES
                or item.numel() > MAX_ELEMENTS
            ):
                raise Unsuitable
            arrays.append(np.array(item.detach().resolve_conj().resolve_neg().numpy(), order="C"))
            return Slot(len(arrays) - 1)
        if isinstance(item, torch.dtype) and item in DTYPES:
            return DTYPES[item]
        if item is None or isinstance(item, (bool, int, float, complex, str)):
            return item
        raise Unsuitable

    op = function.__name__
    if any(
        isinstance(a, (int, float, complex)) and "Tensor" in str(p.type)
        for a, p in zip(args, function._schema.arguments)
    ):
        op = op.replace(".Tensor", ".Scalar") if op.endswith(".Tensor") else ""
    call = OpCall(
        op,
        convert(args),
        {key: convert(item) for key, item in kwargs.items() if key not in PLACEMENT},
    )
    if not any(array.dtype.kind in "fc" for array in arrays) or is_ambiguous(call, arrays):
        raise Unsuitable
    return Case(op, call, arrays, steps=("value",) if has_wrong_gradient(op, arrays) else ())


def has_wrong_gradient(op, arrays):
    """PyTorch's is right only along triangular, Hermitian or normalised inputs; programs.py builds
    those.
    """
    if op == "linalg_cholesky.default":
        return arrays[0].dtype.kind == "c"
    return op in ("cholesky_inverse.default", "cholesky_solve.default", "_ctc_loss.default")


def is_ambiguous(call, arrays):
    first = arrays[0]
    if call.op in TIES_ARE_UNSPECIFIED:
        return len(np.unique(first)) < first.size or (
            call.op == "topk.default" and call.args[4:] == [False]
        )
    if call.op == "linalg_svd.default":
        return call.args[1:2] != [False] and first.shape[-1] != first.shape[-2]
    if call.op in (
        "logaddexp.default",
        "logcumsumexp.default",
    ):  # any multiple of 2 pi i may be added
        return first.dtype.kind == "c"
    if (
        call.op == "linalg_pinv.atol_rtol_float"
    ):  # the largest singular value lies exactly on the cut-off
        return call.kwargs.get("rtol") == 1
    if call.op == "embedding.default":  # sparse results are checked in programs.py
        return call.args[4:] == [True]
    return call.op == "to_sparse.default" or call.kwargs.get("sparse_grad", False)


class Recorder(TorchDispatchMode):
    def __init__(self, wanted):
        super().__init__()
        self.wanted = wanted
        self.cases = defaultdict(dict)

    def __torch_dispatch__(self, function, _types, args=(), kwargs=None):
        with contextlib.suppress(Unsuitable):
            case = to_case(function, args, kwargs or {})
            if case.op in self.wanted:
                self.cases[case.op].setdefault(str(case), case)
        return function(*args, **(kwargs or {}))


def record(wanted, dtypes, seed):
    """Distinct calls per op. Composites reach a dispatch mode whole only under inference mode."""
    warnings.simplefilter("ignore")
    torch.set_num_threads(1)
    torch.manual_seed(seed)
    recorder = Recorder(wanted)
    for info in op_database():
        for dtype in (d for d in dtypes if d in info.supported_dtypes("cpu")):
            for sample in info.sample_inputs("cpu", dtype, set_seed=False):
                for mode in (contextlib.nullcontext, torch.inference_mode):
                    with contextlib.suppress(Exception), mode(), recorder:
                        info(sample.input, *sample.args, **sample.kwargs)
    return {op: list(cases.values()) for op, cases in recorder.cases.items()}


def differentiable(case, index):
    trial = Case(case.op, case.function, case.arrays, wrt=[index])
    with contextlib.suppress(RuntimeError):
        trial.live = [
            i for i, output in enumerate(run(torch_as_derivc, trial)[1]) if output.requires_grad
        ]
        return (
            bool(trial.live)
            and pull_back(torch_as_derivc, trial, create_graph=False)[2][0] is not None
        )
    return False


def contradicts_gradient(case):
    """Whether <w, J v> differs from <J* w, v>, as where PyTorch's double backward is wrong."""
    pushed = [np.vdot(probe(t, 100 + i), t).real for i, t in enumerate(case.expected["tangent"])]
    pulled = [
        np.vdot(g, probe(g, 300 + i)).real for i, g in zip(case.wrt, case.expected["gradient"])
    ]
    return abs(sum(pushed) - sum(pulled)) > 1e-3 * (1 + sum(map(abs, pushed + pulled)))


def with_expected(case):
    """The case with PyTorch's results, or None where PyTorch refuses it or answers at random."""
    try:
        first, *again = (value(torch_as_derivc, case) for _ in range(8))
    except (RuntimeError, IndexError, TypeError, ValueError):
        return None
    if any(difference(other, first, 1e-12, finite_only=False) for other in again):
        return None
    case.wrt = [
        i
        for i, array in enumerate(case.arrays)
        if array.dtype.kind in "fc" and differentiable(case, i)
    ]
    case.live = [
        i for i, output in enumerate(run(torch_as_derivc, case)[1]) if output.requires_grad
    ]
    has_derivative = case.live and all(np.isfinite(output).all() for output in first)
    for name in case.steps or STEPS:
        if name == "value" or has_derivative:
            with contextlib.suppress(RuntimeError):
                case.expected[name] = STEPS[name](torch_as_derivc, case)
    if "tangent" in case.expected and contradicts_gradient(case):
        case.expected = {name: case.expected[name] for name in ("value", "gradient")}
    return case
