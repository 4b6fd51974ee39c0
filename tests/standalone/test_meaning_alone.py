"""Each function of a stand-alone op gives what the runtime does for the same script."""

import os
import re
import tempfile
import unittest
from pathlib import Path
from unittest import mock

import derivc
import numpy as np
from compiled import Library
from numpy.testing import assert_allclose

HERE = Path(__file__).parent
RANDOM = np.random.default_rng(0)
INPUTS = [RANDOM.uniform(-1, 1, shape) for shape in [(3, 4), (4, 3)]]
DIRECTIONS = [RANDOM.uniform(-1, 1, array.shape) for array in INPUTS]
KEY = "{fixed: {x: [3, 4], y: [4, 3]}, derivatives: [%s]}"


def flat(arrays):
    return np.concatenate([np.ravel(array) for array in arrays])


def or_zeros(tensors, models):
    return [
        np.zeros(model.shape) if tensor is None else tensor.detach().numpy()
        for tensor, model in zip(tensors, models)
    ]


def pull_back(outputs, seeds, leaves):
    live = [(o, derivc.tensor(s)) for o, s in zip(outputs, seeds) if o and o[0].requires_grad]
    outputs, seeds = [o[0] for o, _ in live], [s for _, s in live]
    return derivc.grad(outputs, leaves, seeds, create_graph=True) if live else [None] * len(leaves)


class Meaning(unittest.TestCase):
    def compare(self, script, derivatives, refused=()):
        cases = re.findall(r"^def (case_\w+)", script.read_text(), re.MULTILINE)
        cases = [case for case in cases if case[5:] not in refused]
        with tempfile.TemporaryDirectory() as folder:
            # A list takes any number of results.
            wrappers, schemas = Path(folder, "wrappers.dv"), Path(folder, "ops.yaml")
            wrappers.write_text(
                "from typing import List\n"
                "def listed_0(a: Tensor):\n    return [a]\n"
                "def listed_1(a: List[Tensor]):\n    return a\n"
                + "".join(
                    f"def {c[5:]}_(x, y):\n    return listed({c}(x, y))\n" for c in cases
                ).replace("_(x, y):", "_op(x, y):")
            )
            names = [f"{case[5:]}_op" for case in cases]
            schemas.write_text(
                "".join(
                    f"- func: {name}(Tensor x, Tensor y) -> Tensor[]\n"
                    f"  standalone: {KEY % ', '.join(derivatives)}\n"
                    for name in names
                )
            )
            library = Library(folder, schemas, script, wrappers)
            with mock.patch.dict(os.environ, DERIVC_CACHE=folder, CFLAGS="-O0"):
                ops = derivc.compile(schemas, script, wrappers)
            for name in names:
                with self.subTest(name):
                    self.compare_op(library, name, getattr(ops, name), derivatives)

    def compare_op(self, library, name, op, derivatives):
        leaves = [derivc.tensor(array, requires_grad=True) for array in INPUTS]
        outputs = op(*leaves)
        values = or_zeros(outputs, outputs)
        tolerance = 1e-5 if any(value.dtype == np.float32 for value in values) else 1e-9
        real = [(o, v) for o, v in zip(outputs, values) if v.dtype.kind == "f"]
        seeds = [np.cos(np.arange(v.size)).reshape(v.shape).astype(v.dtype) for _, v in real]
        gradients = pull_back([[o] for o, _ in real], seeds, leaves)
        present = [[] if gradient is None else [gradient] for gradient in gradients]
        curvature = flat(or_zeros(pull_back(present, DIRECTIONS, leaves), INPUTS))
        gradient, along, weights = flat(or_zeros(gradients, INPUTS)), flat(DIRECTIONS), flat(seeds)

        def check(found, expected):
            assert_allclose(found, expected, tolerance, tolerance, equal_nan=False)

        def call(derivative, *more):
            found = library.call(name, derivative, *INPUTS, *more)
            for ours, theirs in zip(found, [] if "hessian" in derivative else values):
                self.assertEqual(ours.shape, theirs.shape)
                check(ours, theirs)
            return found if "hessian" in derivative else found[len(values) :]

        call("")
        check(flat(call("vjp", *seeds)), gradient)
        tangent = flat(call("jvp", *DIRECTIONS))
        check(tangent @ weights, gradient @ along)
        for derivative in derivatives[2:]:
            kind = derivative.removeprefix("sparse_")
            (matrix,) = call(derivative, *(seeds if kind == "hessian" else []))
            if kind != derivative:
                shape = len(along if kind == "hessian" else weights), len(along)
                matrix = library.dense(f"m_{name}", kind, matrix, shape)
            if kind == "hessian":
                self.assertTrue((matrix == matrix.T).all())
                check(matrix @ along, curvature)
            else:
                check(weights @ matrix, gradient)
                check(matrix @ along, tangent)

    def test_control(self):
        self.compare(HERE / "control.dv", ["vjp", "jvp", "jacobian", "hessian"])

    def test_unreached(self):
        self.compare(HERE / "unreached.dv", ["vjp", "jvp", "jacobian", "hessian"])

    def test_language(self):
        derivatives = ["vjp", "jvp", "sparse_jacobian", "sparse_hessian"]
        # These have complex numbers, singular values, a Fourier transform, and sizes from the data.
        refused = ["products_and_attributes", "other_names", "modules", "images"]
        self.compare(HERE.parent / "checks/language/cases.dv", derivatives, refused)
