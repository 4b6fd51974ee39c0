"""What test_references.py needs to know of single kernels. The cases are model-labelled."""

import numpy as np

# A target that compiles references has these built in.
PRIMITIVES = """
    full arange.start_step clone _to_copy cat as_strided unbind.int _strided_select _strided_replace
    _strided_add gather scatter_add scatter.src sum.dim_IntList max.dim min.dim item is_nonzero
    _character_codes nonzero
"""

WITHOUT_REFERENCE = {
    "it draws random numbers": "rand randn randint.low randperm uniform",
    "it is only for complex numbers": """
        view_as_real view_as_complex complex _fft_c2c _fft_r2c _fft_c2r
    """,
    "it is for sparse tensors, whose sizes depend on the data": """
        sparse_dim dense_dim is_coalesced _nnz _indices _values _sparse_from _with_values
        _sparse_values _matching_pairs _sparse_clone _sparse_detach
    """,
    "it iterates until it converges": """
        _hermitian_eigen _general_eigen _singular_triplets linalg_eigvalsh linalg_svdvals
        _solve_in_schur_form
    """,
    "it works on the bits of a number": "nextafter",
}

# These are also tried on numbers whose squares, or whose products, are out of range.
RANGE_KEEPERS = """
    _row_norm _row_norm_slopes _shorten_rows _row_centered _softmax _softmax_or_zeros _normalize
    _normalize_backward _point_distances _point_distances_backward _mutual_distances frexp.Tensor
    linalg_qr
"""

# Which elements an infinity or NaN reaches, and as which of the two, depends on the order of the
# work, here often LAPACK's. The reference must still show it.
SPREAD_NAN_FREELY = """
    _row_centered _softmax_backward_data _triangular_inverse linalg_lu_factor_ex _cofactors
    _cofactor_tangent linalg_qr _normalize _normalize_backward _attend_backward_in_tiles
"""

# From a kernel's results, what it promises of them.
SPECIFIED_PARTS = {
    "_log_probabilities": lambda output, scores: [output],
    "linalg_cholesky_ex": lambda L, info: [np.where(info[..., None, None] == 0, L, 0), info],
}


def awkward_numbers(name):
    """What is put among the elements. No log-probability is +inf."""
    return [0, np.nan, -np.inf] + [np.inf] * (name != "_path_totals")


def updates_statistics(arguments):
    is_training = arguments.get("training") or arguments.get("use_input_stats")
    return is_training and arguments["running_mean"] is not None


def matrix(rows):
    return f'"tensor({rows}, dtype=torch.float64)"'


# Exact in both dtypes, so that zero pivots are zero.
SINGULAR = matrix([[1, 2, 4, 1], [2, 4, 8, 2], [4, 0, 2, 1], [0, 1, 0, 2]])
RANK_TWO = matrix([[1, 2, 4, 1], [2, 4, 8, 2], [4, 0, 2, 1], [-4, 0, -2, -1]])
WIDE = matrix([[1e30, 1e30, 1e-30, 1e-30, 3], [1e-30, 1e-30, 1e30, 2, 1e30]])
PICKS = '"tensor([2, 0, -1, 1]).clamp_min(0)"'
ROWS = 'self: [3, 19], dim: 0, index: "randint(3, [5, 1]).expand([5, 18])", src: [5, 18]'
WINDOWS = "stride: [2, 1], padding: [1, 2], dilation: [1, 2]"
ATTENTION = "query: [2, 3, 4], key: [2, 5, 4], value: [2, 5, 2], is_causal: True, scale: 0.5"
SHOWN = "(arange(5) != tensor([0, 0, 1]).unsqueeze(1)).unsqueeze(0)"
MASKINGS = [
    *(f"mask: {mask}, seeds: None, dropout_p: 0.0" for mask in ("None", f'"{SHOWN}"', [1, 3, 5])),
    'mask: [2, 1, 5], seeds: "randint(4294967296, [2, 3, 2])", dropout_p: 0.4',
]
NINE_ROWS = '"randint(4, [9])"'
READINGS = [
    'positions: "rand([2, 2, 7, 10], dtype=torch.float64) * 16 - 6", '
    f"orders: {orders}, interpolation_mode: {mode}, padding_mode: {padding}, align_corners: False"
    for orders, mode, padding in [([0, 0], 1, 1), ([1, 0], 0, 0), ([2, 1], 2, 0), ([0, 0], 2, 2)]
]
POINTS = "x1: [2, 3, 67], x2: [2, 35, 67]"
METRICS = ["0.0", "1.0", "2.0", "math.inf"]
MODES = ["nearest", "nearest-exact", "linear", "antialiased", "cubic", "area"]

# In the form of the spec's samples, which they are tried beside.
EXTRA_SAMPLES = {
    "view": ["{self: [2, 1, 6], size: [2, 3, -1]}", "{self: [0, 3], size: [3, 0]}"],
    "reshape": ['{self: "rand([3, 1, 4]).expand([3, 2, 4])", shape: [3, 2, 2, 2]}'],
    "slice.Tensor": ["{self: [7, 2], dim: 0, start: -6, end: 9, step: 3}"],
    "diagonal": ["{self: [3, 2, 5], offset: 1, dim1: 0, dim2: 2}"],
    "eye.m": ["{n: 2, m: 3}", "{n: 3, m: 1, dtype: torch.bool}"],
    "_integers": ["{values: [3, -1]}"],
    "_wrap_indices": ['{index: "tensor([[-3, 2], [0, -1]])", size: 3}'],
    "_pivot_order": ['{pivots: "tensor([[3, 3], [2, 4]], dtype=torch.int32)", rows: 4}'],
    "argmax": ["{self: [3, 4], dim: 1}", "{self: [3, 4]}"],
    "argmin": ["{self: [3, 4], dim: 1}", "{self: [3, 4]}"],
    "_positions_of_ranks": [
        f'{{self: [2, 40], ranks: "randint(40, [2, {count}])"}}' for count in (0, 1, 7, 40)
    ],
    "_is_last_write": [f'{{index: "randint(4, [300, 3])", dim: {dim}, size: 4}}' for dim in (0, 1)],
    "_weighted_rows": [
        f'{{targets: "{targets}", sources: {NINE_ROWS}, weights: [9], table: [4, 83], count: 3}}'
        for targets in ("randint(3, [9])", "arange(9) // 4")
    ],
    "_paired_dots": [
        f"{{left_rows: {NINE_ROWS}, right_rows: {NINE_ROWS}, left: [5, 35], right: [4, 35]}}"
    ],
    "_scatter_product": [f"{{{ROWS}}}"],
    "_earlier_factors": [f"{{{ROWS}}}"],
    "_scatter_extreme": [f"{{{ROWS}, largest: True, include_self: False}}"],
    "sort": ["{self: [2, 9]}"],
    "addmm": [
        "{self: [3], mat1: [2, 4], mat2: [4, 3], beta: 0, alpha: 2}",
        "{self: [2, 1], mat1: [2, 4], mat2: [4, 3], beta: 2.5, alpha: -1}",
    ],
    "_point_distances": [f"{{{POINTS}, order: {order}}}" for order in METRICS],
    "_point_distances_backward": [
        f"{{weights: [2, 3, 35], {POINTS}, order: {order}}}" for order in METRICS
    ],
    "_mutual_distances": [f"{{self: [2, 35, 3], order: {order}}}" for order in METRICS],
    "_image_samples": [f"{{images: [2, 3, 5, 4], {reading}}}" for reading in READINGS],
    "_spread_samples": [
        f"{{samples: [2, 3, 7, 10], {reading}, shape: [2, 3, 5, 4]}}" for reading in READINGS
    ],
    "_row_norm": [f"{{self: [2, 5], order: {order}}}" for order in (0.5, 3.0, -2.0)],
    "_log_probabilities": [f"{{self: {matrix([[0, -80, -90], [1, 1, 1]])}, dim: 1}}"],
    "nll_loss_forward": [
        f"{{self: [4, 3], target: {PICKS}, weight: {weight}, reduction: 1, ignore_index: 0}}"
        for weight in ("None", matrix([3e38, 3e38, 3e38]))
    ],
    "cumprod": [f"{{self: {WIDE}, dim: 1}}"],
    "_product_along": [f"{{self: {WIDE}, dim: 1}}"],
    "_product_slopes": [f"{{self: {WIDE}, dim: 1}}"],
    "_cumprod_derivative": [
        "{self: [2, 5], directions: [], weights: [2, 5], dim: 1}",
        f"{{self: {WIDE}, directions: [[2, 5]], weights: [2, 5], dim: 1}}",
    ],
    "linalg_lu_factor_ex": ["{A: [2, 5, 5]}", f"{{A: {SINGULAR}}}"],
    "_cofactors": ["{A: [2, 2, 2]}", "{A: [2, 5, 5]}", f"{{A: {SINGULAR}}}"],
    "_cofactor_tangent": [
        "{A: [2, 2], E: [2, 2]}",
        "{A: [2, 5, 5], E: [2, 5, 5]}",
        f"{{A: {SINGULAR}, E: [4, 4]}}",
        f"{{A: {RANK_TWO}, E: [4, 4]}}",
    ],
    "_matrix_exponential": [f"{{self: {matrix([[-30, 1], [0, -1]])}}}"],
    "_convolve": [
        f"{{image: [2, 4, 4, 3], weight: [2, 2, 3, 2], shape: [2, 2, 2, 5], {WINDOWS}, groups: 2}}"
    ],
    "_convolve_to_image": [
        f"{{output: [2, 2, 2, 5], weight: [2, 2, 3, 2], shape: [2, 4, 4, 3], {WINDOWS}, groups: 2}}"
    ],
    "_convolve_to_weight": [
        f"{{output: [2, 2, 2, 5], image: [2, 4, 4, 3], shape: [2, 2, 3, 2], {WINDOWS}, groups: 2}}"
    ],
    "_window_argmax": [f"{{self: [2, 2, 5, 4], counts: [3, 4], kernel_size: [3, 3], {WINDOWS}}}"],
    "_adaptive_argmax": ["{self: [1, 2, 5, 4, 3], counts: [3, 2, 4]}"],
    "_interpolate_along": [
        f"{{self: [2, 7, 2], dim: 1, length: 7, count: {count}, mode: \"'{mode}'\", "
        f"align_corners: False, scale: {scale}, adjoint: {count == 7}}}"
        for mode in MODES
        for count, scale in ((3, 0.0), (7, 1.1), (16, 2.3))
    ],
    "_shared_offset": [f"{{self: {matrix([[100, 1, 0], [100.5, 2, 0], [99.75, 1, 0]])}}}"],
    "_attend_in_tiles": [f"{{{ATTENTION}, {masking}}}" for masking in MASKINGS],
    "_attend_backward_in_tiles": [
        f"{{grad_output: [2, 3, 2], {ATTENTION}, {masking}, learns_mask: True}}"
        for masking in MASKINGS
    ],
    "native_batch_norm": ["{input: [3, 2, 2], weight: [2], training: True}"],
    "instance_norm": ["{input: [3, 2, 4], bias: [2], use_input_stats: True}"],
}
