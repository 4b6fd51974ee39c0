"""Cases for the listed ops and arguments that PyTorch's own sample inputs do not reach."""

import numpy as np
from differentiate import Case, OpCall, Slot

# PyTorch cannot differentiate the gradient of `sparse_coo_tensor`, and takes it for a constant.
FIRST_ORDER = ("value", "gradient")


def call(op, *args, **kwargs):
    arrays = [item for item in args if isinstance(item, np.ndarray)]
    slots = map(Slot, range(len(arrays)))
    return Case(
        op,
        OpCall(
            op, [next(slots) if isinstance(item, np.ndarray) else item for item in args], kwargs
        ),
        arrays,
    )


def coo(ops, indices, values, size):
    return ops.sparse_coo_tensor.indices_size(indices, values, size)


def scalar_power(ops, x):
    return ops.pow.Scalar(2.5, x)


def contiguous(ops, x):
    return ops.view.default(ops.contiguous.default(ops.t.default(x)), [-1])


def dropout_off(ops, x):
    return ops.native_dropout.default(x, 0.0, True)[0]


def signed_square(ops, x):
    return ops.mul.Tensor(ops.abs.default(x), x)


def hermitian_factors(ops, x):
    matrix = ops.matmul.default(x, ops.conj_physical.default(ops.transpose.int(x, -1, -2)))
    return ops.linalg_cholesky.default(matrix), ops.linalg_cholesky.default(matrix, upper=True)


def inverse_from_factors(ops, x):
    lower, upper = hermitian_factors(ops, x)
    return ops.cholesky_inverse.default(lower), ops.cholesky_inverse.default(upper, True)


def solve_from_factors(ops, b, x):
    lower, upper = hermitian_factors(ops, x)
    return ops.cholesky_solve.default(b, lower), ops.cholesky_solve.default(b, upper, True)


def low_rank_inverse(ops, left, right):
    return ops.linalg_pinv.atol_rtol_float(ops.mm.default(left, right), rtol=1e-8)


def ctc(ops, logits, targets):
    return ops._ctc_loss.default(ops.log_softmax.int(logits, -1), targets, [9, 7, 8], [4, 2, 3], 3)[
        0
    ]


def densify(ops, indices, values):
    return ops.to_dense.default(coo(ops, indices, values, [3, 4]))


def coalesced_values(ops, indices, values):
    return ops.values.default(ops.coalesce.default(coo(ops, indices, values, [3, 4])))


def round_trip(ops, x):
    return ops.to_dense.default(ops.to_sparse.default(x))


def masked(ops, x, indices, values):
    mask = ops.coalesce.default(coo(ops, indices, ops.detach.default(values), [3, 4]))
    return ops.to_dense.default(ops.sparse_mask.default(x, mask))


def sparse_addmm(ops, bias, indices, values, dense):
    matrix = ops.coalesce.default(coo(ops, indices, values, [3, 4]))
    return ops._sparse_addmm.default(bias, matrix, dense, beta=0.5, alpha=2)


def sparse_product(ops, left_indices, left, right_indices, right):
    a = ops.coalesce.default(coo(ops, left_indices, left, [3, 4]))
    b = ops.coalesce.default(coo(ops, right_indices, right, [4, 3]))
    return ops.to_dense.default(ops._sparse_sparse_matmul.default(a, b))


def stored_values(ops, x):
    return ops.values.default(ops.coalesce.default(ops.to_sparse.default(x)))


def full_addmm(ops, bias, x, dense):
    return ops._sparse_addmm.default(bias, ops.to_sparse.default(x), dense, beta=0.5, alpha=2)


def sparse_embedding(ops, weight, rows):
    return ops.embedding.default(weight, rows, -1, False, True)


def cases(seed):
    random = np.random.default_rng(seed)

    def dense(*shape):
        return random.normal(size=shape)

    def indices(rows, columns):  # unsorted, and with repeats
        return np.stack([random.integers(rows, size=9), random.integers(columns, size=9)])

    def square(*batch):  # well conditioned, and so are its triangles
        return dense(*batch, 3, 3) / 4 + 2 * np.eye(3)

    def first_order(op, function, *arrays):
        return Case(op, function, list(arrays), steps=FIRST_ORDER)

    return [
        call("add.Scalar", dense(2, 3), 1.5, -2),
        call("add.Tensor", dense(2, 3), dense(3), alpha=-2),
        call("sub.Scalar", dense(2, 3), 1.5, -2),
        call("rsub.Scalar", dense(2, 3), 1.5, -2),
        call("div.Tensor_mode", dense(2, 3), dense(3), rounding_mode=None),
        call("slice.Tensor", dense(2, 9), 1, 1, -1, 3),
        call("flatten.using_ints", dense(2, 3, 4, 2), 1, 2),
        call("celu.default", dense(4, 5), 0.7),
        call("elu.default", dense(4, 5), 0.7, 1.3, 2.1),
        call("leaky_relu.default", dense(4, 5), 0.3),
        call("nan_to_num.default", np.array([np.nan, np.inf, -np.inf, 0.5]), 1.0, 2.0, 3.0),
        call("special_entr.default", np.exp(dense(4, 5))),
        call("topk.default", dense(4, 5), 2, -1, False),
        call("scatter.value", dense(4, 3), 0, random.integers(4, size=(2, 3)), 2.5),
        call(
            "cross_entropy_loss.default",
            dense(5, 4),
            random.integers(4, size=5),
            np.exp(dense(4)),
            1,
            -100,
            0.2,
        ),
        call("max_pool1d.default", dense(2, 2, 9), [3], [2], [1], [2]),
        call("max_pool2d.default", dense(2, 2, 7, 8), [3, 2], [2, 1], [1, 0], [1, 2]),
        call("max_pool2d_with_indices.default", dense(2, 2, 7, 8), [3, 2], [2, 1], [1, 0], [1, 2]),
        call(
            "max_pool3d_with_indices.default",
            dense(2, 5, 6, 7),
            [3, 2, 2],
            [2, 1, 2],
            [1, 0, 1],
            [1, 2, 1],
        ),
        call(
            "scaled_dot_product_attention.default",
            dense(2, 3, 4),
            dense(2, 5, 4),
            dense(2, 5, 2),
            dense(3, 5),
            scale=0.7,
        ),
        call("linalg_pinv.atol_rtol_float", dense(2, 3, 5)),
        call("linalg_pinv.atol_rtol_float", dense(5, 3) + 1j * dense(5, 3), atol=1e-8),
        call("linalg_solve.default", square(), dense(2, 3), left=False),
        call("triangular_solve.default", dense(3, 2), square(), False, True),
        call("triangular_solve.default", dense(3, 2), square(), True, False, True),
        Case("linalg_pinv.atol_rtol_float", low_rank_inverse, [dense(5, 2), dense(2, 4)]),
        Case("linalg_cholesky.default", hermitian_factors, [square(2) + 1j * square()]),
        Case("cholesky_inverse.default", inverse_from_factors, [square(2)]),
        Case("cholesky_inverse.default", inverse_from_factors, [square() + 1j * square()]),
        Case("cholesky_solve.default", solve_from_factors, [dense(2, 3, 2), square()]),
        Case(
            "cholesky_solve.default",
            solve_from_factors,
            [dense(3, 2) + 1j * dense(3, 2), square() + 1j * square()],
        ),
        Case("_ctc_loss.default", ctc, [dense(9, 3, 4), random.integers(3, size=(3, 4))]),
        Case("abs.default", signed_square, [dense(2, 3)]),
        Case("pow.Scalar", scalar_power, [dense(2, 3)]),
        Case("contiguous.default", contiguous, [dense(2, 3)]),
        Case("native_dropout.default", dropout_off, [dense(2, 3)]),
        first_order("sparse_coo_tensor.indices_size", densify, indices(3, 4), dense(9)),
        first_order("to_dense.default", densify, indices(3, 4), dense(9)),
        Case("to_dense.default", sparse_embedding, [dense(4, 3), random.integers(4, size=6)]),
        first_order("coalesce.default", coalesced_values, indices(3, 4), dense(9)),
        first_order("values.default", coalesced_values, indices(3, 4), dense(9)),
        Case("values.default", stored_values, [dense(3, 4)]),
        Case("to_sparse.default", round_trip, [dense(3, 4)]),
        Case("sparse_mask.default", masked, [dense(3, 4), indices(3, 4), dense(9)]),
        first_order(
            "_sparse_addmm.default", sparse_addmm, dense(3, 2), indices(3, 4), dense(9), dense(4, 2)
        ),
        Case("_sparse_addmm.default", full_addmm, [dense(3, 2), dense(3, 4), dense(4, 2)]),
        first_order(
            "_sparse_sparse_matmul.default",
            sparse_product,
            indices(3, 4),
            dense(9),
            indices(4, 3),
            dense(9),
        ),
    ]
