"""Compiles language/cases.dv for each target, and compares each case with PyTorch running the same
text: values, dtypes, gradients, tangents and second derivatives."""

import runpy
import sys
import tempfile
import warnings
from pathlib import Path

import derivc
import numpy as np
import torch
from targets import compile_for

CASES = Path(__file__).with_name("language") / "cases.dv"
RANDOM = np.random.default_rng(0)
INPUTS, DIRECTIONS = ([RANDOM.uniform(-1, 1, shape) for shape in [(3, 4), (4, 3)]] for _ in "12")


def as_list(results):
    return list(results) if isinstance(results, (tuple, list)) else [results]


def evaluate(library, function):
    """Each step's name, and its arrays."""
    grad = derivc.grad if library is derivc else torch.autograd.grad
    options = {} if library is derivc else {"allow_unused": True}

    def slopes(outputs, seeds, leaves):
        live = [(o, s) for o, s in zip(outputs, seeds) if o is not None and o.requires_grad]
        if not live:
            return [None] * len(leaves)
        outputs, seeds = zip(*live)
        return grad(outputs, leaves, [*map(library.tensor, seeds)], create_graph=True, **options)

    def arrays(tensors, models):
        return [
            np.zeros_like(model) if tensor is None else tensor.detach().numpy()
            for tensor, model in zip(tensors, models)
        ]

    values = [output.numpy() for output in as_list(function(*map(library.tensor, INPUTS)))]
    yield "value", values
    leaves = [library.tensor(array, requires_grad=True) for array in INPUTS]
    outputs = as_list(function(*leaves))
    yield "requires_grad", [np.array(output.requires_grad) for output in outputs]
    seeds = [np.cos(np.arange(v.size)).reshape(v.shape).astype(v.dtype) for v in values]
    gradients = slopes(outputs, seeds, leaves)
    yield "gradient", arrays(gradients, INPUTS)
    yield "second derivative", arrays(slopes(gradients, DIRECTIONS, leaves), INPUTS)
    if library is torch:
        pairs = zip(arrays(gradients, INPUTS), DIRECTIONS)
    else:
        primals, tangents = ([*map(derivc.tensor, each)] for each in (INPUTS, DIRECTIONS))
        pushed = derivc.jvp(lambda *inputs: as_list(function(*inputs)), primals, tangents)[1]
        pairs = zip(arrays(pushed, values), seeds)
    yield "tangent", [np.array(sum(float((a * b).sum()) for a, b in pairs))]


def find_difference(expected, library, function):
    is_single = any(array.dtype == np.float32 for array in expected["value"])
    tolerance = 1e-5 if is_single else 1e-9
    for step, found in evaluate(library, function):
        for index, (ours, theirs) in enumerate(zip(found, expected[step])):
            same_kind = (ours.shape, ours.dtype) == (theirs.shape, theirs.dtype)
            if not same_kind or not np.allclose(ours, theirs, tolerance, tolerance):
                return f"{step} {index}: {ours!r} should be {theirs!r}"
    return None


def main():
    warnings.simplefilter("ignore")
    cases = {name: f for name, f in runpy.run_path(CASES).items() if name.startswith("case_")}
    expected = {name: dict(evaluate(torch, function)) for name, function in cases.items()}
    with tempfile.TemporaryDirectory() as folder:
        schemas = Path(folder, "ops.yaml")
        with schemas.open("w") as file:
            for name, steps in expected.items():
                returns = ", ".join(["Tensor"] * len(steps["value"]))
                print(f"- func: {name}(Tensor x, Tensor y) -> ({returns})", file=file)
        failed = 0
        for target, library in ("runtime", derivc), ("torch", torch):
            ops = compile_for(target, [schemas, CASES], folder)
            for name in cases:
                try:
                    difference = find_difference(expected[name], library, getattr(ops, name))
                except RuntimeError as error:
                    difference = str(error)
                if difference:
                    print(f"{name}, for {target}: {difference}")
                    failed += 1
    print(f"{2 * len(cases) - failed} of {2 * len(cases)} cases agree with PyTorch")
    return failed > 0


if __name__ == "__main__":
    sys.exit(main())
