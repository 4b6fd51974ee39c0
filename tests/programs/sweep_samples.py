"""Samples for the sweep, in the form of the spec's, which has them mainly for differentiable ops.
They are model-labelled."""

from reference_cases import RANK_TWO, SINGULAR

INTEGERS = '"randint(-9, 9, [2, 3])"'
MASK = '"rand([2, 3]) > 0.5"'
SORTED = '"rand([5], dtype=torch.float64).cumsum(0)"'
BITWISE = [f"{{self: {INTEGERS}, other: {INTEGERS}}}", f"{{self: {MASK}, other: {MASK}}}"]

SAMPLES = {
    **{f"bitwise_{name}.Tensor": BITWISE for name in ("and", "or", "xor")},
    **{
        f"bitwise_{name}.Scalar": [f"{{self: {INTEGERS}, other: 5}}"]
        for name in ("and", "or", "xor")
    },
    "bitwise_not": [f"{{self: {INTEGERS}}}", f"{{self: {MASK}}}"],
    **{name: ["{size: [2, 3]}"] for name in ("full", "zeros", "ones", "rand", "randn")},
    "randint": ["{high: 3, size: [2]}"],
    "randint.low": ["{high: 3, size: [2]}"],
    "normal.float_float": ["{size: [2]}"],
    "bernoulli.p": ["{p: 0.5}"],
    "repeat_interleave.self_Tensor": ['{repeats: "tensor([2, 0, 1])", dim: 1, output_size: 3}'],
    "linalg_det": [f"{{A: {SINGULAR}}}", f"{{A: {RANK_TWO}}}"],
    "index.Tensor": ['{indices: "[rand([2]) > 0.5]"}'],
    "linalg_norm": ["{ord: 2}"],
    "linalg_norm.ord_str": ["{ord: \"'nuc'\"}"],
    "linalg_cond.p_str": ["{self: [3, 3], p: \"'nuc'\"}"],
    "native_dropout": ["{p: 0.5, train: False}"],
    "item": ["{self: [1]}"],
    "is_nonzero": ["{self: [1]}"],
    "arange": ["{end: 5}"],
    "arange.start_step": ["{start: 7, end: -3, step: -2}", "{start: 0.5, end: 2, step: 0.25}"],
    "linspace": ["{start: -1, end: 2, steps: 5}"],
    "tril_indices": ["{row: 3, col: 4, offset: 1}"],
    "triu_indices": ["{row: 4, col: 3, offset: -1}"],
    "repeat_interleave.Tensor": [
        '{repeats: "tensor([2, 0, 1])", output_size: 3}',
        '{repeats: "tensor([2, 0, 1])"}',
    ],
    "one_hot": ['{self: "randint(4, [2, 3])", num_classes: 4}', '{self: "randint(4, [2, 3])"}'],
    "searchsorted.Tensor": [f"{{sorted_sequence: {SORTED}, self: [2, 3], right: True}}"],
    "searchsorted.Scalar": [f"{{sorted_sequence: {SORTED}}}"],
    "bucketize.Tensor": [f"{{boundaries: {SORTED}}}"],
    "bucketize.Scalar": [f"{{boundaries: {SORTED}}}"],
    "count_nonzero.dim_IntList": [f"{{self: {INTEGERS}, dim: [1]}}"],
}
