"""Evaluates one case with either library: its value, gradient, tangent and second derivative."""

from dataclasses import dataclass, field

import numpy as np

# Singular vectors and eigenvectors are unique only up to a sign or a phase.
COMPARED_BY_MAGNITUDE = {
    "linalg_svd.default": (0, 2),
    "linalg_eig.default": (1,),
    "linalg_eigh.default": (1,),
}
# Their later outputs are workspace, with unspecified parts.
FIRST_OUTPUT_ONLY = {
    "native_batch_norm.default",
    "nll_loss_forward.default",
    "_ctc_loss.default",
    "embedding_bag.padding_idx",
    "log_sigmoid_forward.default",
}


@dataclass(frozen=True)
class Slot:
    """Stands for the n-th array of a case inside an argument list."""

    index: int


@dataclass
class OpCall:
    """A function of (ops, *tensors) that calls one op."""

    op: str
    args: list
    kwargs: dict

    def __call__(self, ops, *tensors):
        def fill(value):
            if isinstance(value, list):
                return [fill(item) for item in value]
            return tensors[value.index] if isinstance(value, Slot) else value

        name, overload = self.op.split(".")
        function = getattr(getattr(ops, name), overload)
        outputs = flatten(
            function(*fill(self.args), **{key: fill(value) for key, value in self.kwargs.items()})
        )
        if self.op == "linalg_eig.default":
            outputs = in_fixed_order(ops, *outputs)
        for index in COMPARED_BY_MAGNITUDE.get(self.op, ()):
            outputs[index] = ops.abs.default(outputs[index])
        return outputs[:1] if self.op in FIRST_OUTPUT_ONLY else outputs


@dataclass
class Case:
    op: str
    function: object
    arrays: list
    wrt: list = field(default_factory=list)  # the arrays that are differentiated
    live: list = field(default_factory=list)  # the outputs that are differentiable
    expected: dict = field(default_factory=dict)  # PyTorch's result for each step that it can do
    steps: tuple = ()  # if given, the only steps that PyTorch gets right

    def __str__(self):
        shapes = ", ".join(f"{array.dtype}{list(array.shape)}" for array in self.arrays)
        return f"{getattr(self.function, '__name__', self.function)} on {shapes}"


def in_fixed_order(ops, eigenvalues, eigenvectors):
    """Their order depends on the LAPACK build. The slanted key tells conjugate pairs apart."""
    _, order = ops.sort.default(ops.real.default(ops.mul.Scalar(eigenvalues, 1 + 0.3j)))
    columns = ops.expand_as.default(ops.unsqueeze.default(order, -2), eigenvectors)
    return [
        ops.gather.default(eigenvalues, -1, order),
        ops.gather.default(eigenvectors, -1, columns),
    ]


def flatten(value):
    if isinstance(value, (list, tuple)):
        return [leaf for item in value for leaf in flatten(item)]
    return [value]


def probe(like, seed):
    """Seeded random values with the shape and dtype of an array."""
    real, imaginary = np.random.default_rng(seed).uniform(-1, 1, (2, *like.shape))
    return np.array(real + 1j * imaginary if like.dtype.kind == "c" else real, dtype=like.dtype)


def run(lib, case):
    tensors = [
        lib.tensor(array, requires_grad=i in case.wrt) for i, array in enumerate(case.arrays)
    ]
    return [tensors[i] for i in case.wrt], flatten(case.function(lib.ops, *tensors))


def or_zeros(tensors, likes):
    return [
        np.zeros_like(like.numpy()) if tensor is None else tensor.numpy()
        for tensor, like in zip(tensors, likes)
    ]


def value(lib, case):
    return [output.numpy() for output in run(lib, case)[1]]


def pull_back(lib, case, create_graph):
    inputs, outputs = run(lib, case)
    live = [outputs[i] for i in case.live]
    cotangents = [
        lib.tensor(probe(out.numpy(), 100 + i), requires_grad=create_graph)
        for i, out in enumerate(live)
    ]
    return inputs, cotangents, lib.grad(live, inputs, cotangents, create_graph=create_graph)


def gradient(lib, case):
    inputs, _, grads = pull_back(lib, case, create_graph=False)
    return or_zeros(grads, inputs)


def second_order(lib, case):
    inputs, cotangents, grads = pull_back(lib, case, create_graph=True)
    pairs = [
        (g, lib.tensor(probe(g.numpy(), 200 + i)))
        for i, g in enumerate(grads)
        if g is not None and g.requires_grad
    ]
    leaves = inputs + cotangents
    found = (
        lib.grad([g for g, _ in pairs], leaves, [v for _, v in pairs])
        if pairs
        else [None] * len(leaves)
    )
    return or_zeros(found, leaves)


def tangent(lib, case):
    def function(*primals):
        given = dict(zip(case.wrt, primals))
        tensors = [
            given[i] if i in given else lib.tensor(array) for i, array in enumerate(case.arrays)
        ]
        outputs = flatten(case.function(lib.ops, *tensors))
        return [outputs[i] for i in case.live]

    primals = [lib.tensor(case.arrays[i]) for i in case.wrt]
    outputs, tangents = lib.jvp(
        function, primals, [lib.tensor(probe(case.arrays[i], 300 + i)) for i in case.wrt]
    )
    return or_zeros(tangents, outputs)


STEPS = {"value": value, "gradient": gradient, "tangent": tangent, "second order": second_order}


def difference(found, expected, tolerance, finite_only):
    """Says how two lists of arrays differ, or returns None."""
    if len(found) != len(expected):
        return f"{len(found)} results, expected {len(expected)}"
    for index, (ours, theirs) in enumerate(zip(found, expected)):
        if (ours.shape, ours.dtype) != (theirs.shape, theirs.dtype):
            return (
                f"result {index} is {ours.dtype}{list(ours.shape)}, "
                f"expected {theirs.dtype}{list(theirs.shape)}"
            )
        finite = np.isfinite(theirs)
        if theirs.dtype.kind in "fc":
            floor = tolerance * 1e-2 * max(1.0, float(np.abs(theirs[finite]).max(initial=0)))
            close = np.isclose(ours, theirs, rtol=tolerance, atol=floor, equal_nan=True)
        else:
            close = ours == theirs
        wrong = np.argwhere(np.atleast_1d(~close & (finite | (not finite_only))))
        if len(wrong):
            at = tuple(int(i) for i in wrong[0])
            return (
                f"result {index} at {list(at)} is {np.atleast_1d(ours)[at]}, "
                f"expected {np.atleast_1d(theirs)[at]}"
            )
    return None
