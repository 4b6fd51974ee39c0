/* The Cholesky, LU and QR factorisations, and triangular systems. */
#include "ops/linalg/blocked.h"
#include "ops/linalg/lapack.h"

#include <math.h>
#include <string.h>

static dv_tensor *new_statuses(dv_scope *scope, const dv_tensor *matrices) {
    return dv_new_zeroed(scope, DV_INT32, dv_batch_shape(matrices));
}

dv_linalg_cholesky_ex_result dv_linalg_cholesky_ex_cpu(dv_scope *scope, dv_tensor *self, bool upper,
                                                       bool check_errors) {
    dv_linalg_cholesky_ex_result result = {0};
    if (!dv_require_square(scope, "self", self) ||
        !dv_require_lapack(scope, dv_panel_at(self, 0), DV_NO_WORKSPACE))
        return result;
    result.L = dv_new_tensor(scope, dv_dtype_of(self), dv_shape(self));
    result.info = new_statuses(scope, self);
    dv_panel matrix = dv_new_panel_for(scope, self);
    for (int64_t i = 0; i < dv_panel_count(self) && !dv_failed(scope); i++) {
        dv_copy_panel(matrix, dv_panel_at(self, i));
        int minor = ((int32_t *)dv_data(result.info))[i] = dv_lapack_cholesky(matrix, upper);
        if (minor && check_errors)
            DV_REJECT(scope,
                      "%s is not positive definite: its leading minor of order %d is not "
                      "positive",
                      dv_describe_panel(self, i).text, minor);
        dv_keep_triangle(matrix, upper);
        dv_copy_panel(dv_panel_at(result.L, i), matrix);
    }
    return result;
}

static void reject_singular(dv_scope *scope, const dv_tensor *matrices, int64_t index, int pivot) {
    DV_REJECT(scope, "%s is singular: pivot %d of %" PRId64 " is zero",
              dv_describe_panel(matrices, index).text, pivot,
              dv_shorter_side(dv_panel_at(matrices, 0)));
}

dv_linalg_lu_factor_ex_result dv_linalg_lu_factor_ex_cpu(dv_scope *scope, dv_tensor *A, bool pivot,
                                                         bool check_errors) {
    dv_linalg_lu_factor_ex_result result = {0};
    if (!pivot)
        dv_fail(scope, DV_ERROR_UNSUPPORTED, "there is no factorisation without pivoting");
    if (!pivot || !dv_require_matrices(scope, "A", A) ||
        !dv_require_lapack(scope, dv_panel_at(A, 0), DV_NO_WORKSPACE))
        return result;
    int64_t steps = dv_shorter_side(dv_panel_at(A, 0));
    result.LU = dv_new_tensor(scope, dv_dtype_of(A), dv_shape(A));
    result.pivots = dv_new_batch(scope, A, DV_INT32, DV_SHAPE(steps));
    result.info = new_statuses(scope, A);
    dv_panel matrix = dv_new_panel_for(scope, A);
    for (int64_t i = 0; i < dv_panel_count(A) && !dv_failed(scope); i++) {
        int32_t *pivots = (int32_t *)dv_data(result.pivots) + i * steps;
        int zero = dv_lapack_lu(dv_panel_at(A, i), matrix, pivots);
        ((int32_t *)dv_data(result.info))[i] = zero;
        if (zero && check_errors)
            reject_singular(scope, A, i, zero);
        dv_copy_panel(dv_panel_at(result.LU, i), matrix);
    }
    return result;
}

dv_tensor *dv_pivot_order_cpu(dv_scope *scope, dv_tensor *pivots, int64_t rows, bool inverse) {
    dv_geometry shape = dv_geometry_of(pivots);
    if (shape.rank == 0 || shape.sizes[shape.rank - 1] > rows)
        return DV_REJECT(scope, "%s cannot be the pivots of %" PRId64 " rows",
                         dv_describe(pivots).text, rows);
    int64_t steps = shape.sizes[shape.rank - 1];
    shape.sizes[shape.rank - 1] = rows;
    dv_tensor *result = dv_new_tensor(scope, DV_INT64, dv_geometry_shape(&shape));
    for (int64_t line = 0; line * rows < dv_numel(result); line++) {
        int64_t *order = (int64_t *)dv_data(result) + line * rows;
        for (int64_t row = 0; row < rows; row++)
            order[row] = row;
        for (int64_t step = 0; step < steps; step++) {
            int64_t row = inverse ? steps - 1 - step : step;
            int64_t pivot = ((const int32_t *)dv_data(pivots))[line * steps + row];
            if (pivot < 1 || pivot > rows)
                return DV_REJECT(scope, "a pivot is %" PRId64 ", and not a row from 1 to %" PRId64,
                                 pivot, rows);
            int64_t displaced = order[row];
            order[row] = order[pivot - 1];
            order[pivot - 1] = displaced;
        }
    }
    return result;
}

/* `result` has the sizes of the mode. With no Q, it has no matrices in its place. */
static void factor_orthogonally(dv_scope *scope, const dv_tensor *A, dv_linalg_qr_result result) {
    dv_panel matrix = dv_new_panel_for(scope, A);
    dv_panel scales = dv_new_panel(scope, matrix.dtype, dv_shorter_side(matrix), 1);
    bool wants_q = dv_numel(result.Q) > 0;
    dv_panel q = wants_q ? dv_new_panel_for(scope, result.Q) : matrix;
    dv_workspace reflecting = {.scope = scope}, forming = {.scope = scope};
    dv_blocked_reflectors blocked = dv_new_blocked_reflectors(scope, matrix);
    for (int64_t i = 0; i < dv_panel_count(A) && !dv_failed(scope); i++) {
        dv_copy_panel(matrix, dv_panel_at(A, i));
        if (blocked.parts > 1)
            dv_blocked_qr(blocked, matrix);
        else
            dv_lapack_qr(&reflecting, matrix, scales);
        dv_copy_panel(dv_panel_at(result.R, i), matrix);
        dv_keep_triangle(dv_panel_at(result.R, i), true);
        if (!wants_q)
            continue;
        if (blocked.parts > 1) {
            dv_blocked_form_q(blocked, matrix, q);
        } else {
            dv_copy_panel(q, matrix);
            dv_lapack_form_q(&forming, q, scales);
        }
        dv_copy_panel(dv_panel_at(result.Q, i), q);
    }
}

dv_linalg_qr_result dv_linalg_qr_cpu(dv_scope *scope, dv_tensor *A, const char *mode) {
    dv_linalg_qr_result result = {0};
    bool is_complete = strcmp(mode, "complete") == 0, has_q = strcmp(mode, "r") != 0;
    if (!DV_REQUIRE(scope, is_complete || !has_q || strcmp(mode, "reduced") == 0,
                    "'mode' must be 'reduced', 'complete' or 'r', not '%s'", mode) ||
        !dv_require_matrices(scope, "A", A) ||
        !dv_require_lapack(scope, dv_panel_at(A, 0), DV_WORKSPACE_BY_COLUMNS))
        return result;
    dv_panel like = dv_panel_at(A, 0);
    int64_t inner = is_complete ? like.rows : dv_shorter_side(like);
    result.Q = has_q ? dv_new_batch(scope, A, like.dtype, DV_SHAPE(like.rows, inner))
                     : dv_new_tensor(scope, like.dtype, DV_SHAPE(0));
    result.R = dv_new_batch(scope, A, like.dtype, DV_SHAPE(inner, like.columns));
    if (dv_numel(A) > 0)
        factor_orthogonally(scope, A, result);
    else
        dv_fill_with_identities(result.Q);
    return result;
}

/* Dividing by an infinity gives zeros, which would pass for an answer. */
static void spread_infinite_pivots(dv_panel triangle, dv_panel result) {
    bool is_infinite = false;
    for (int64_t i = 0; i < triangle.rows; i++) {
        double complex pivot = dv_panel_get(triangle, i, i);
        is_infinite = is_infinite || isinf(creal(pivot)) || isinf(cimag(pivot));
    }
    for (int64_t column = 0; is_infinite && column < result.columns; column++)
        for (int64_t row = 0; row < result.rows; row++)
            dv_panel_set(result, row, column, dv_complex_from_parts(NAN, NAN));
}

/* The tensor if each of its matrices is packed, by rows or by columns, or else a copy. */
static dv_tensor *with_packed_panels(dv_scope *scope, dv_tensor *square) {
    dv_panel first = dv_panel_at(square, 0);
    bool is_packed = (first.row_stride == 1 && first.column_stride == first.rows) ||
                     (first.column_stride == 1 && first.row_stride == first.rows);
    return is_packed ? square : dv_packed(scope, square, first.dtype);
}

/* The shape of the matrices of `like`, in a batch of that shape. */
static dv_geometry in_batch(dv_ints batch, const dv_tensor *like) {
    dv_geometry shape = {.rank = batch.count + 2};
    for (int64_t dim = 0; dim < batch.count; dim++)
        shape.sizes[dim] = batch.items[dim];
    shape.sizes[batch.count] = dv_panel_at(like, 0).rows;
    shape.sizes[batch.count + 1] = dv_panel_at(like, 0).columns;
    return shape;
}

dv_tensor *dv_linalg_solve_triangular_cpu(dv_scope *scope, dv_tensor *self, dv_tensor *B,
                                          bool upper, bool left, bool unitriangular) {
    if (!dv_require_square(scope, "self", self) || !dv_require_matrices(scope, "B", B))
        return NULL;
    dv_panel triangle = dv_panel_at(self, 0), sides = dv_panel_at(B, 0);
    if (triangle.rows != (left ? sides.rows : sides.columns) || triangle.dtype != sides.dtype)
        return DV_REJECT(scope, "cannot solve %s = B for %s and B of %s", left ? "A X" : "X A",
                         dv_describe(self).text, dv_describe(B).text);
    dv_ints batch = dv_broadcast_shapes(scope, dv_batch_shape(self), dv_batch_shape(B));
    if (dv_failed(scope) || !dv_require_lapack(scope, sides, DV_NO_WORKSPACE))
        return NULL;
    dv_geometry solved = in_batch(batch, B), repeated = in_batch(batch, self);
    dv_tensor *result = dv_new_copy(scope, B, sides.dtype, dv_geometry_shape(&solved));
    if (dv_numel(result) == 0)
        return result;
    self = with_packed_panels(scope, self);
    self = self ? dv_expand_cpu(scope, self, dv_geometry_shape(&repeated), false) : NULL;
    for (int64_t i = 0; self && i < dv_panel_count(result); i++) {
        dv_panel matrix = dv_panel_at(self, i), solution = dv_panel_at(result, i);
        dv_lapack_solve_triangular(matrix, solution, upper, left, unitriangular);
        if (!unitriangular)
            spread_infinite_pivots(matrix, solution);
    }
    return result;
}

/* The inverse of a transpose is the transpose of the inverse, so rows can stand as LAPACK's
 * columns. */
dv_tensor *dv_triangular_inverse_cpu(dv_scope *scope, dv_tensor *self, bool upper) {
    if (!dv_require_square(scope, "self", self) ||
        !dv_require_lapack(scope, dv_panel_at(self, 0), DV_NO_WORKSPACE))
        return NULL;
    dv_tensor *result = dv_new_tensor(scope, dv_dtype_of(self), dv_shape(self));
    dv_panel matrix = dv_new_panel_for(scope, self);
    for (int64_t i = 0; i < dv_panel_count(self) && !dv_failed(scope); i++) {
        dv_copy_panel(matrix, dv_transposed_panel(dv_panel_at(self, i)));
        dv_keep_triangle(matrix, !upper);
        int zero = dv_lapack_invert_triangle(matrix, !upper);
        if (zero)
            reject_singular(scope, self, i, zero);
        dv_copy_panel(dv_transposed_panel(dv_panel_at(result, i)), matrix);
        spread_infinite_pivots(dv_panel_at(self, i), dv_panel_at(result, i));
    }
    return result;
}
