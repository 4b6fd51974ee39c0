"""The arguments that each op is timed on, at a size that the sweep chooses."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


@dataclass(frozen=True)
class Constant:
    """A floating-point tensor that gets no gradient."""

    values: Array


@dataclass(frozen=True)
class Sparse:
    """A matrix in COO form."""

    indices: Array
    values: Array
    shape: list[int]
    is_coalesced: bool = True


class Draws:
    """Random float32 arrays. Every side grows, to give `growth` times the elements."""

    def __init__(self, growth: int) -> None:
        self.random = np.random.default_rng(0)
        self.growth = growth
        self.rows, self.columns = self.side(256), self.side(512)
        self.count = self.rows * self.columns
        self.order = self.side(64)  # of a matrix to factorise

    def side(self, length: int, rank: int = 2) -> int:
        return 2 * round(length * float(self.growth ** (1 / rank)) / 2)

    def normal(self, *shape: int) -> Array:
        return self.random.standard_normal(shape or (self.rows, self.columns), np.float32)

    def fraction(self, *shape: int) -> Array:
        return 0.05 + 0.9 * self.random.random(shape or (self.rows, self.columns), np.float32)

    def near_one(self) -> Array:
        return 1 + self.normal() / 1000

    def gappy(self) -> Array:
        return np.where(self.fraction() < 0.1, np.float32("nan"), self.normal())

    def complex(self) -> Array:
        return (self.normal() + 1j * self.normal()).astype(np.complex64)

    def mask(self) -> Array:
        return self.fraction() < 0.5

    def below(self, limit: int, *shape: int) -> Array:
        return self.random.integers(limit, size=shape or (self.rows, self.columns))

    def shuffles(self) -> Array:
        return self.fraction().argsort()

    def some_rows(self) -> Array:
        return self.random.permutation(self.rows)[: self.rows // 2]

    def row(self) -> Array:
        return self.normal(self.columns)

    def column(self) -> Array:
        return self.normal(self.rows)

    def vector(self) -> Array:
        return self.normal(self.count)

    def batch(self) -> Array:
        return self.normal(8, self.side(128), self.side(128))

    def spatial(self, rank: int, factor: float = 1) -> list[int]:
        return [int(factor * self.side({1: 1024, 2: 32, 3: 10}[rank], rank))] * rank

    def images(self, rank: int = 2) -> Array:
        return self.normal(8, 16, *self.spatial(rank))

    def channels(self) -> Array:
        return self.fraction(16)

    def square(self) -> Array:
        return self.normal(self.order, self.order)

    def definite(self) -> Array:
        noise = self.square() / (4 * math.sqrt(self.order))
        return (np.eye(self.order) + (noise + noise.T) / 2).astype(np.float32)

    def signs(self, *shape: int) -> Constant:
        return Constant(np.sign(self.normal(*shape)))

    def points(self) -> Array:
        return self.normal(self.rows, 32)

    def factors(self) -> list[Any]:
        """The input and the scales of Householder reflectors."""
        return [self.square() / self.order, self.fraction(self.order)]

    def sparse(self, is_coalesced: bool = True) -> Sparse:
        side = 2048 * self.growth
        places = np.stack([self.below(side, 8 * side), self.below(side, 8 * side)])
        return Sparse(places, self.normal(8 * side), [side, side], is_coalesced)

    def thinned(self) -> Array:
        return np.where(self.fraction() < 0.1, self.normal(), np.float32(0))

    def sparse_pattern(self) -> Sparse:
        dense = self.thinned()
        return Sparse(np.stack(dense.nonzero()), dense[dense != 0], list(dense.shape))


def _batch_norm(d: Draws) -> list[Any]:
    statistics = [Constant(d.channels()), Constant(d.channels())]
    return [d.images(), d.channels(), d.channels(), *statistics, True, 0.1, 1e-5]


def _convolution(d: Draws, rank: int = 2) -> list[Any]:
    return [d.images(rank), d.normal(16, 16, *[3] * rank), d.channels()]


def _depthwise(d: Draws) -> list[Any]:
    return [d.images(), d.normal(16, 1, 3, 3), d.channels(), [1, 1], [1, 1], [1, 1], 16]


def _classes(d: Draws) -> list[Any]:
    return [d.normal(), d.below(d.columns, d.rows)]


def _transcripts(d: Draws) -> list[Any]:
    frames, labels = d.side(64), d.side(16)
    return [
        -4 * d.fraction(frames, 16, 32),
        1 + d.below(31, 16, labels),
        [frames] * 16,
        [labels] * 16,
    ]


def _sparse_product(d: Draws) -> list[Any]:
    matrix = d.sparse()
    return [d.normal(matrix.shape[0], 16), matrix, d.normal(matrix.shape[1], 16)]


def _sparse_parts(d: Draws) -> list[Any]:
    matrix = d.sparse()
    return [matrix.indices, matrix.values, matrix.shape]


def _bags(d: Draws, mode: int) -> list[Any]:
    count = 2048 * d.growth
    indices, offsets = d.below(count, count), np.arange(0, count, 16)
    return [d.normal(count, 64), indices, offsets, False, mode, False, None, False, None]


def _grid(d: Draws, rank: int = 2, mode: int = 0, channels: int = 16) -> list[Any]:
    images = d.normal(8, channels, *d.spatial(rank))
    return [images, 2 * d.fraction(8, *d.spatial(rank), rank) - 1, mode, 0, False]


def _unpooling(d: Draws, rank: int) -> list[Any]:
    images, size = d.images(rank), [*d.spatial(rank)[:-1], 4 * d.spatial(rank)[-1]]
    places = 4 * np.arange(images[0, 0].size).reshape(images.shape[2:]) + d.below(4, *images.shape)
    return [images, places, size, *([[2] * 3, [0] * 3] if rank == 3 else [])]


def _label_sets(d: Draws) -> list[Any]:
    return [d.normal(), np.where(np.arange(d.columns) < 8, d.shuffles(), -1)]


def _group_norm(d: Draws) -> list[Any]:
    return [d.images(), d.channels(), d.channels(), 8, 16, math.prod(d.spatial(2)), 4, 1e-5]


def _tensor_system(d: Draws) -> Array:
    return d.definite().reshape(2, d.order // 2, 2, d.order // 2)


# Ops, and their arguments. A last one that is a dict holds the keyword arguments.
CASES: list[tuple[str, Callable[[Draws], list[Any]]]] = [
    # Pointwise
    (
        "abs asinh atan ceil celu clone cos cosh deg2rad elu erf erfc exp exp2 expm1 floor frac "
        "gelu hardshrink hardsigmoid hardswish hardtanh leaky_relu log_sigmoid mish nan_to_num neg "
        "rad2deg relu relu6 round selu sgn sigmoid sign silu sin sinc sinh softplus softshrink "
        "square tan tanh trunc",
        lambda d: [d.normal()],
    ),
    (
        "acos asin atanh digamma erfinv lgamma log log10 log1p log2 logit reciprocal rsqrt "
        "special_entr sqrt",
        lambda d: [d.fraction()],
    ),
    ("acosh", lambda d: [1 + d.fraction()]),
    ("mvlgamma", lambda d: [2 + d.fraction(), 3]),
    ("polygamma", lambda d: [2, d.fraction()]),
    (
        "add.Scalar clamp_min copysign.Scalar div.Scalar fill.Scalar mul.Scalar pow.Tensor_Scalar "
        "rsub.Scalar sub.Scalar",
        lambda d: [d.fraction(), 0.7],
    ),
    ("pow.Scalar", lambda d: [1.5, d.normal()]),
    ("clamp threshold", lambda d: [d.normal(), -0.5, 0.5]),
    (
        "add.Tensor atan2 clamp_max.Tensor clamp_min.Tensor copysign.Tensor div.Tensor fmax fmin "
        "fmod.Tensor hypot logaddexp logaddexp2 maximum minimum mul.Tensor pow.Tensor_Tensor "
        "remainder.Tensor rsub.Tensor special_xlog1py sub.Tensor xlogy.Tensor complex polar",
        lambda d: [d.fraction(), d.fraction()],
    ),
    ("div.Tensor_mode", lambda d: [d.normal(), d.fraction(), {"rounding_mode": "floor"}]),
    ("addcdiv addcmul clamp.Tensor lerp.Tensor", lambda d: [d.normal(), d.normal(), d.fraction()]),
    ("lerp.Scalar", lambda d: [d.normal(), d.normal(), 0.3]),
    ("where.self", lambda d: [d.mask(), d.normal(), d.normal()]),
    ("masked_fill.Scalar", lambda d: [d.normal(), d.mask(), 0.5]),
    ("masked_fill.Tensor", lambda d: [d.normal(), d.mask(), np.array(0.5, np.float32)]),
    ("_to_copy to.dtype", lambda d: [d.normal(), {"dtype": np.dtype("float64")}]),
    (
        "frexp.Tensor i0 log_sigmoid_forward positive special_erfcx special_i0e special_i1 "
        "special_i1e special_log_ndtr special_ndtr",
        lambda d: [d.normal()],
    ),
    ("special_ndtri", lambda d: [d.fraction()]),
    ("special_polygamma", lambda d: [2, d.fraction()]),
    ("subtract.Scalar", lambda d: [d.normal(), 0.7]),
    (
        "divide.Tensor float_power.Tensor_Tensor ldexp.Tensor nextafter subtract.Tensor "
        "true_divide.Tensor",
        lambda d: [d.fraction(), d.fraction()],
    ),
    # Reductions, over everything and along each dimension
    (
        "amax linalg_vector_norm max mean median min std.correction "
        "std_mean.correction sum trace var.correction var_mean.correction",
        lambda d: [d.normal()],
    ),
    *[
        case
        for dim in (0, 1)
        for case in [
            (
                "amax amin logsumexp mean.dim std.correction sum.dim_IntList var.correction",
                lambda d, dim=dim: [d.normal(), [dim]],
            ),
            (
                "cummax cummin cumsum log_softmax.int logcumsumexp max.dim median.dim min.dim "
                "softmax.int sort",
                lambda d, dim=dim: [d.normal(), dim],
            ),
            ("cumprod prod.dim_int", lambda d, dim=dim: [d.near_one(), dim]),
            ("nansum", lambda d, dim=dim: [d.gappy(), [dim]]),
            ("kthvalue topk", lambda d, dim=dim: [d.normal(), 10, dim]),
            ("norm.ScalarOpt_dim", lambda d, dim=dim: [d.normal(), 2, [dim]]),
        ]
    ],
    ("nanmean nansum", lambda d: [d.gappy()]),
    ("linalg_vector_norm", lambda d: [d.normal(), 3]),
    ("prod", lambda d: [d.near_one()]),
    ("prod", lambda d: [d.fraction(d.count)]),  # underflows
    ("sort.stable", lambda d: [d.vector(), {"stable": True}]),
    ("_log_softmax _softmax", lambda d: [d.normal(), 1, False]),
    ("dist", lambda d: [d.normal(), d.normal()]),
    ("renorm", lambda d: [d.normal(), 2, 0, 1.0]),
    ("sum_to_size", lambda d: [d.normal(), [1, d.columns]]),
    ("_euclidean_dist", lambda d: [d.normal(d.rows, 32), d.normal(d.rows, 32)]),
    (
        "aminmax corrcoef cov cumulative_trapezoid.dx diff gradient.scalarint msort std std_mean "
        "trapezoid.dx var var_mean",
        lambda d: [d.normal()],
    ),
    ("aminmax", lambda d: [d.normal(), {"dim": 1}]),
    ("std_mean.dim var_mean.dim", lambda d: [d.normal(), [1]]),
    ("cumulative_trapezoid.x trapezoid.x", lambda d: [d.normal(), d.row()]),
    ("gradient.scalarrayint", lambda d: [d.normal(), {"spacing": [0.5, 2.0]}]),
    ("gradient.scalarrayarray", lambda d: [d.normal(), {"spacing": [0.5], "dim": [1]}]),
    ("gradient.tensorarray", lambda d: [d.normal(), {"spacing": [np.sort(d.row())], "dim": [1]}]),
    ("nanmedian", lambda d: [d.gappy()]),
    ("quantile", lambda d: [d.normal(), Constant(d.fraction(3)), 1]),
    ("nanquantile", lambda d: [d.gappy(), Constant(d.fraction(3)), 1]),
    ("quantile.scalar", lambda d: [d.normal(), 0.3]),
    ("nanquantile.scalar", lambda d: [d.gappy(), 0.3]),
    ("pairwise_distance", lambda d: [d.normal(), d.normal()]),
    *[
        case
        for p in (0.0, 1.0, 1.5, 2.0, 3.0, math.inf)
        for case in [
            ("cdist _cdist_forward", lambda d, p=p: [d.points(), d.points(), p, None]),
            ("pdist _pdist_forward", lambda d, p=p: [d.points(), p]),
        ]
    ],
    ("_safe_softmax", lambda d: [d.normal(), 1]),
    # Shapes
    (
        "alias contiguous diag diagonal diagonal_copy flatten.using_ints rot90 squeeze t tril triu "
        "unbind.int",
        lambda d: [d.normal()],
    ),
    ("squeeze.dim unsqueeze", lambda d: [d.normal(), 1]),
    ("flip squeeze.dims", lambda d: [d.normal(), [1]]),
    ("select.int transpose.int", lambda d: [d.normal(), 0, 1]),
    ("permute permute_copy", lambda d: [d.normal(), [1, 0]]),
    ("movedim.intlist roll", lambda d: [d.normal(), [0], [1]]),
    ("reshape view view_copy", lambda d: [d.normal(), [-1]]),
    ("view_as", lambda d: [d.normal(), Constant(d.vector())]),
    ("unflatten.int", lambda d: [d.normal(), 1, [2, -1]]),
    ("broadcast_to expand", lambda d: [d.row(), [d.rows, d.columns]]),
    ("expand_as", lambda d: [d.row(), Constant(d.normal())]),
    ("narrow slice.Tensor", lambda d: [d.normal(), 1, 2, d.columns // 2]),
    ("as_strided", lambda d: [d.normal(), [d.columns, d.rows], [1, d.columns]]),
    ("unfold unfold_copy", lambda d: [d.normal(), 1, 4, 2]),
    ("chunk", lambda d: [d.normal(), 4, 1]),
    ("split.Tensor", lambda d: [d.normal(), d.columns // 4, 1]),
    ("split_with_sizes", lambda d: [d.normal(), [2, d.columns - 2], 1]),
    ("cat stack", lambda d: [[d.normal(), d.normal()], 1]),
    ("block_diag", lambda d: [[d.square() for _ in range(6)]]),
    ("diag_embed", lambda d: [d.column()]),
    ("diagonal_scatter", lambda d: [d.normal(), d.column()]),
    ("select_scatter", lambda d: [d.normal(), d.row(), 0, 1]),
    ("slice_scatter", lambda d: [d.normal(), d.normal(d.rows, d.columns // 2), 1, 0, None, 2]),
    ("repeat tile", lambda d: [d.normal(), [2, 2]]),
    ("pixel_shuffle pixel_unshuffle", lambda d: [d.images(), 2]),
    ("reflection_pad1d replication_pad1d", lambda d: [d.images(1), [2, 2]]),
    ("constant_pad_nd reflection_pad2d replication_pad2d", lambda d: [d.images(), [2] * 4]),
    (
        "alias_copy atleast_1d atleast_2d atleast_3d fliplr flipud matrix_H numpy_T ravel "
        "squeeze_copy t_copy unbind_copy.int",
        lambda d: [d.normal()],
    ),
    ("squeeze_copy.dim unsqueeze_copy", lambda d: [d.normal(), 1]),
    ("transpose_copy.int", lambda d: [d.normal(), 0, 1]),
    ("_unsafe_view", lambda d: [d.normal(), [-1]]),
    ("reshape_as", lambda d: [d.normal(), Constant(d.vector())]),
    ("expand_copy", lambda d: [d.row(), [d.rows, d.columns]]),
    ("broadcast_tensors", lambda d: [[d.normal(), d.row()]]),
    ("column_stack dstack hstack vstack", lambda d: [[d.normal(), d.normal()]]),
    ("cartesian_prod", lambda d: [[d.column(), d.row()]]),
    ("meshgrid.indexing", lambda d: [[d.column(), d.row()], {"indexing": "ij"}]),
    ("combinations diagflat", lambda d: [d.row()]),
    ("dsplit.int hsplit.int tensor_split.sections vsplit.int", lambda d: [d.batch(), 2]),
    ("dsplit.array hsplit.array tensor_split.indices vsplit.array", lambda d: [d.batch(), [2, 5]]),
    ("split_with_sizes_copy", lambda d: [d.normal(), [2, d.columns - 2], 1]),
    ("narrow_copy", lambda d: [d.normal(), 1, 2, d.columns // 2]),
    ("narrow.Tensor", lambda d: [d.normal(), 1, np.array(2), d.columns // 2]),
    ("channel_shuffle", lambda d: [d.images(), 4]),
    ("pad", lambda d: [d.images(), [2] * 4]),
    ("pad", lambda d: [d.images(), [2] * 4, "circular"]),
    ("reflection_pad3d replication_pad3d", lambda d: [d.images(3), [2] * 6]),
    ("repeat_interleave.self_int", lambda d: [d.normal(), 2, 0]),
    ("repeat_interleave.self_int", lambda d: [d.normal(), 2, 1]),
    ("repeat_interleave.self_Tensor", lambda d: [d.normal(), d.below(4, d.rows), 0]),
    # Indexing
    ("embedding", lambda d: [d.normal(), d.below(d.rows, d.rows)]),
    ("gather", lambda d: [d.normal(), 1, d.below(d.columns)]),
    ("take_along_dim", lambda d: [d.normal(), d.below(d.columns), 1]),
    ("scatter.src scatter_add", lambda d: [d.normal(), 1, d.shuffles(), d.normal()]),
    ("scatter.value", lambda d: [d.normal(), 1, d.shuffles(), 0.5]),
    ("index_select", lambda d: [d.normal(), 0, d.some_rows()]),
    ("index_select", lambda d: [d.normal(), 1, d.some_rows()]),
    ("index_add index_copy", lambda d: [d.normal(), 0, d.some_rows(), d.normal()[::2]]),
    ("index_fill.int_Scalar", lambda d: [d.normal(), 0, d.some_rows(), 0.5]),
    ("index.Tensor", lambda d: [d.normal(), [d.below(d.rows), d.below(d.columns)]]),
    ("index_put", lambda d: [d.normal(), [d.some_rows()], d.normal()[::2]]),
    ("take", lambda d: [d.normal(), d.below(d.count)]),
    ("put", lambda d: [d.normal(), d.random.permutation(d.count), d.vector()]),
    ("masked_select", lambda d: [d.normal(), d.mask()]),
    ("masked_scatter", lambda d: [d.normal(), d.mask(), d.normal()]),
    ("index_fill.int_Tensor", lambda d: [d.normal(), 0, d.some_rows(), np.array(0.5, np.float32)]),
    *[("embedding_bag.padding_idx", lambda d, mode=mode: _bags(d, mode)) for mode in range(3)],
    *[
        (
            "segment_reduce",
            lambda d, how=how: [d.near_one(), how, {"lengths": np.full(d.rows // 2, 2)}],
        )
        for how in ("sum", "max", "prod")
    ],
    *[
        case
        for how in ("mean", "amax", "prod")
        for case in [
            (
                "index_reduce",
                lambda d, how=how: [d.normal(), 0, d.below(d.rows, d.rows), d.normal(), how],
            ),
            (
                "scatter_reduce.two",
                lambda d, how=how: [d.normal(), 1, d.below(d.columns), d.normal(), how],
            ),
        ]
    ],
    # Products
    ("matmul mm", lambda d: [d.normal(), d.normal(d.columns, 128)]),
    ("addmm", lambda d: [d.normal(128), d.normal(), d.normal(d.columns, 128)]),
    ("linear", lambda d: [d.normal(), d.normal(128, d.columns), d.normal(128)]),
    ("tensordot", lambda d: [d.normal(), d.normal(128, d.columns), [1], [1]]),
    ("bmm", lambda d: [d.batch(), d.batch()]),
    ("addbmm baddbmm", lambda d: [d.batch()[0], d.batch(), d.batch()]),
    ("mv", lambda d: [d.normal(), d.row()]),
    ("addmv", lambda d: [d.column(), d.normal(), d.row()]),
    ("dot vdot", lambda d: [d.vector(), d.vector()]),
    ("outer", lambda d: [d.column(), d.row()]),
    ("addr", lambda d: [d.normal(), d.column(), d.row()]),
    ("kron", lambda d: [d.square(), d.normal(6, 6)]),
    ("einsum", lambda d: ["bij,bkj->bik", [d.batch(), d.batch()]]),
    ("inner", lambda d: [d.normal(), d.normal(128, d.columns)]),
    ("linalg_vecdot", lambda d: [d.normal(), d.normal()]),
    ("linalg_multi_dot", lambda d: [[d.normal(), d.normal(d.columns, 128), d.normal(128, 16)]]),
    ("cross linalg_cross", lambda d: [d.normal(d.count // 4, 3), d.normal(d.count // 4, 3)]),
    ("bilinear", lambda d: [*d.normal(2, 128 * d.growth, 32), d.normal(16, 32, 32)]),
    (
        "_trilinear",
        lambda d: [
            *[d.normal(128 * d.growth, 32), d.normal(16, 32, 32), d.normal(128 * d.growth, 32)],
            *[[1, 3], [0], [1, 2], [2, 3]],
        ],
    ),
    # Networks
    ("conv1d", lambda d: _convolution(d, 1)),
    ("conv2d conv_transpose2d.input", _convolution),
    ("conv2d", _depthwise),
    ("convolution", lambda d: [*_convolution(d), [2, 2], [1, 1], [1, 1], False, [0, 0], 1]),
    ("im2col", lambda d: [d.images(), [3, 3], [1, 1], [1, 1], [1, 1]]),
    ("avg_pool1d max_pool1d", lambda d: [d.images(1), [2]]),
    ("avg_pool2d max_pool2d max_pool2d_with_indices", lambda d: [d.images(), [2, 2]]),
    ("avg_pool3d max_pool3d_with_indices", lambda d: [d.images(3), [2, 2, 2]]),
    ("adaptive_avg_pool1d", lambda d: [d.images(1), d.spatial(1, 0.3)]),
    ("adaptive_avg_pool2d adaptive_max_pool2d", lambda d: [d.images(), d.spatial(2, 0.3)]),
    ("adaptive_avg_pool3d", lambda d: [d.images(3), d.spatial(3, 0.3)]),
    ("upsample_nearest1d", lambda d: [d.images(1), d.spatial(1, 2)]),
    ("upsample_nearest2d", lambda d: [d.images(), d.spatial(2, 2)]),
    ("upsample_nearest3d", lambda d: [d.images(3), d.spatial(3, 1.5)]),
    ("upsample_linear1d", lambda d: [d.images(1), d.spatial(1, 2), False]),
    ("upsample_bicubic2d upsample_bilinear2d", lambda d: [d.images(), d.spatial(2, 2), False]),
    ("upsample_trilinear3d", lambda d: [d.images(3), d.spatial(3, 1.5), False]),
    ("native_batch_norm", _batch_norm),
    ("batch_norm", lambda d: [*_batch_norm(d), False]),
    ("group_norm", lambda d: [d.images(), 4, d.channels(), d.channels()]),
    ("layer_norm native_layer_norm", lambda d: [d.normal(), [d.columns], d.row(), d.row(), 1e-5]),
    ("rms_norm", lambda d: [d.normal(), [d.columns], d.row()]),
    ("dropout native_dropout", lambda d: [d.normal(), 0.3, True]),
    ("glu", lambda d: [d.normal()]),
    ("prelu", lambda d: [d.images(), d.channels()]),
    ("scaled_dot_product_attention", lambda d: list(d.normal(3, 2, 4, d.side(128), 32))),
    (
        "binary_cross_entropy binary_cross_entropy_with_logits huber_loss kl_div l1_loss mse_loss "
        "smooth_l1_loss soft_margin_loss",
        lambda d: [d.fraction(), Constant(d.fraction())],
    ),
    ("cosine_similarity", lambda d: [d.normal(), d.normal()]),
    ("cross_entropy_loss nll_loss_nd", _classes),
    ("nll_loss_forward", lambda d: [*_classes(d), None, 1, -100]),
    ("_ctc_loss", _transcripts),
    *[
        (f"conv{rank}d.padding", lambda d, rank=rank: [*_convolution(d, rank), [1] * rank, "same"])
        for rank in (1, 2, 3)
    ],
    ("grid_sampler", _grid),
    *[
        ("grid_sampler_2d", lambda d, mode=mode, channels=channels: _grid(d, 2, mode, channels))
        for mode in range(3)
        for channels in (3, 16)
    ],
    ("grid_sampler_3d", lambda d: _grid(d, 3)),
    ("max_unpool2d", lambda d: _unpooling(d, 2)),
    ("max_unpool3d", lambda d: _unpooling(d, 3)),
    ("_adaptive_avg_pool2d", lambda d: [d.images(), d.spatial(2, 0.3)]),
    ("_adaptive_avg_pool3d", lambda d: [d.images(3), d.spatial(3, 0.3)]),
    *[
        case
        for rank, linear in [(1, "linear"), (2, "bilinear"), (3, "trilinear")]
        for case in [
            (
                f"upsample_nearest{rank}d.vec",
                lambda d, rank=rank: [d.images(rank), None, [1.5] * rank],
            ),
            (
                f"_upsample_nearest_exact{rank}d",
                lambda d, rank=rank: [d.images(rank), d.spatial(rank, 1.5)],
            ),
            (
                f"upsample_{linear}{rank}d.vec",
                lambda d, rank=rank: [d.images(rank), None, False, [1.5] * rank],
            ),
        ]
    ],
    ("upsample_bicubic2d.vec", lambda d: [d.images(), None, False, [2.0, 2.0]]),
    ("_upsample_bilinear2d_aa", lambda d: [d.images(), d.spatial(2, 0.5), False]),
    ("instance_norm", lambda d: [*_group_norm(d)[:3], None, None, True, 0.1, 1e-5, False]),
    ("native_group_norm", _group_norm),
    ("cosine_embedding_loss", lambda d: [d.normal(), d.normal(), d.signs(d.rows)]),
    ("hinge_embedding_loss", lambda d: [d.normal(), d.signs()]),
    ("margin_ranking_loss", lambda d: [d.normal(), d.normal(), d.signs()]),
    ("multi_margin_loss", _classes),
    ("multilabel_margin_loss", _label_sets),
    ("poisson_nll_loss", lambda d: [d.normal(), Constant(4 * d.fraction()), True, True, 1e-8, 1]),
    ("triplet_margin_loss", lambda d: [d.normal(), d.normal(), d.normal()]),
    # Linear algebra
    (
        "cholesky_inverse linalg_cholesky linalg_det linalg_eigh linalg_eigvalsh linalg_inv "
        "linalg_lu_factor linalg_matrix_exp linalg_pinv.atol_rtol_float linalg_qr linalg_slogdet "
        "linalg_svdvals logdet",
        lambda d: [d.definite()],
    ),
    ("linalg_eig linalg_svd", lambda d: [d.square()]),
    ("linalg_matrix_power", lambda d: [d.definite(), 5]),
    ("linalg_solve", lambda d: [d.definite(), d.square()]),
    ("linalg_solve_triangular", lambda d: [d.definite(), d.square(), {"upper": True}]),
    ("cholesky_solve triangular_solve", lambda d: [d.square(), d.definite()]),
    ("linalg_cond linalg_pinv.atol_rtol_tensor matrix_exp pinverse", lambda d: [d.definite()]),
    ("linalg_diagonal linalg_matrix_norm.str_ord linalg_norm", lambda d: [d.normal()]),
    ("linalg_matrix_norm", lambda d: [d.normal(), 1]),
    ("linalg_matrix_norm", lambda d: [d.square(), 2]),
    ("linalg_norm.ord_str", lambda d: [d.square(), "nuc"]),
    ("linalg_householder_product", lambda d: d.factors()),
    ("ormqr", lambda d: [*d.factors(), d.square()]),
    ("linalg_solve_ex", lambda d: [d.definite(), d.square()]),
    ("lu_solve", lambda d: [d.square(), d.definite(), np.arange(1, d.order + 1, dtype=np.int32)]),
    ("linalg_tensorinv", lambda d: [_tensor_system(d)]),
    ("linalg_tensorsolve", lambda d: [_tensor_system(d), d.normal(2, d.order // 2)]),
    ("linalg_vander", lambda d: [d.near_one()[0]]),
    # Complex numbers and Fourier transforms
    ("abs exp log sgn sigmoid sin sqrt tanh", lambda d: [d.complex()]),
    ("add.Tensor div.Tensor mul.Tensor", lambda d: [d.complex(), d.complex()]),
    ("pow.Tensor_Scalar", lambda d: [d.complex(), 2]),
    ("stft", lambda d: [d.vector(), 512, 128, 512, Constant(d.fraction(512)), False, True, True]),
    (
        "_conj angle conj_physical imag real view_as_real fft_fft fft_fft2 fft_fftn fft_fftshift "
        "fft_hfft fft_ifft fft_ifftn fft_irfft fft_irfftn",
        lambda d: [d.complex()],
    ),
    ("view_as_complex", lambda d: [d.normal(d.count, 2)]),
    ("fft_ihfft fft_rfft fft_rfftn", lambda d: [d.normal()]),
    ("_fft_c2c", lambda d: [d.complex(), [1], 0, True]),
    ("_fft_c2r", lambda d: [d.complex(), [1], 0, 2 * d.columns - 2]),
    ("_fft_r2c", lambda d: [d.normal(), [1], 0, True]),
    # Sparse tensors
    ("coalesce", lambda d: [d.sparse(is_coalesced=False)]),
    ("values", lambda d: [d.sparse()]),
    ("sparse_coo_tensor.indices_size", _sparse_parts),
    ("to_sparse", lambda d: [d.thinned()]),
    ("to_dense", lambda d: [d.sparse_pattern()]),
    ("sparse_mask", lambda d: [d.normal(), d.sparse_pattern()]),
    ("_sparse_addmm", _sparse_product),
    ("_sparse_sparse_matmul", lambda d: [d.sparse(), d.sparse()]),
]
