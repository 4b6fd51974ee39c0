/* Eigenvalues and singular values. The vectors have whatever signs or phases LAPACK gives them. */
#include "ops/linalg/lapack.h"

#include <string.h>

/* Fails on what would make LAPACK print, or iterate without end. */
static bool require_finite(dv_scope *scope, dv_panel matrix, const dv_tensor *batch,
                           int64_t index) {
    return DV_REQUIRE(scope, dv_panel_is_finite(matrix), "%s has an element that is not finite",
                      dv_describe_panel(batch, index).text);
}

static bool require_converged(dv_scope *scope, bool converged, const dv_tensor *batch,
                              int64_t index) {
    return DV_REQUIRE(scope, converged, "the iteration did not converge for %s",
                      dv_describe_panel(batch, index).text);
}

static dv__hermitian_eigen_result hermitian_eigen(dv_scope *scope, dv_tensor *self,
                                                  const char *triangle, bool wants_vectors) {
    dv__hermitian_eigen_result result = {0};
    if (!DV_REQUIRE(scope, strlen(triangle) == 1 && strchr("LlUu", *triangle),
                    "'UPLO' must be 'L' or 'U', not '%s'", triangle) ||
        !dv_require_square(scope, "self", self) ||
        !dv_require_lapack(scope, dv_panel_at(self, 0),
                           wants_vectors ? DV_WORKSPACE_BY_AREA : DV_WORKSPACE_BY_COLUMNS))
        return result;
    bool upper = strchr("Uu", *triangle);
    dv_panel like = dv_panel_at(self, 0);
    result.values = dv_new_batch(scope, self, dv_real_dtype(like.dtype), DV_SHAPE(like.rows));
    result.vectors = wants_vectors ? dv_new_tensor(scope, like.dtype, dv_shape(self)) : NULL;
    dv_panel matrix = dv_new_panel_for(scope, self);
    dv_workspace work = {.scope = scope};
    for (int64_t i = 0; i < dv_panel_count(self) && !dv_failed(scope); i++) {
        dv_copy_panel(matrix, dv_panel_at(self, i));
        dv_keep_triangle(matrix, upper);
        if (!require_finite(scope, matrix, self, i))
            break;
        bool converged = dv_lapack_hermitian_eigen(&work, matrix, upper, wants_vectors,
                                                   dv_column_at(result.values, i));
        if (require_converged(scope, converged, self, i) && wants_vectors)
            dv_copy_panel(dv_panel_at(result.vectors, i), matrix);
    }
    return result;
}

dv__hermitian_eigen_result dv_hermitian_eigen_cpu(dv_scope *scope, dv_tensor *self,
                                                  const char *UPLO) {
    return hermitian_eigen(scope, self, UPLO, true);
}

dv_tensor *dv_linalg_eigvalsh_cpu(dv_scope *scope, dv_tensor *self, const char *UPLO) {
    return hermitian_eigen(scope, self, UPLO, false).values;
}

/* Makes two conjugate columns of one with real parts and the next with imaginary parts. */
static void join_parts(dv_panel panel, int64_t column) {
    for (int64_t row = 0; row < panel.rows; row++) {
        double complex value =
            dv_panel_get(panel, row, column) + I * creal(dv_panel_get(panel, row, column + 1));
        dv_panel_set(panel, row, column, value);
        dv_panel_set(panel, row, column + 1, conj(value));
    }
}

/* Completes copies of what LAPACK gives for a real matrix, whose values are in `parts`. */
static void join_conjugate_pairs(dv_panel parts, dv_panel values, dv_panel vectors) {
    for (int64_t i = 0; i + 1 < parts.rows; i++) {
        double imaginary = creal(dv_panel_get(parts, i, 1));
        if (imaginary == 0)
            continue;
        dv_panel_set(values, i + 1, 0, imaginary);
        join_parts((dv_panel){values.data, values.dtype, 1, values.rows, 1, 1}, i);
        join_parts(vectors, i++);
    }
}

dv__general_eigen_result dv_general_eigen_cpu(dv_scope *scope, dv_tensor *self) {
    dv__general_eigen_result result = {0};
    if (!dv_require_square(scope, "self", self) ||
        !dv_require_lapack(scope, dv_panel_at(self, 0), DV_WORKSPACE_BY_COLUMNS))
        return result;
    dv_dtype dtype = dv_promote_dtypes(dv_dtype_of(self), DV_COMPLEX64);
    result.values = dv_new_batch(scope, self, dtype, DV_SHAPE(dv_panel_at(self, 0).rows));
    result.vectors = dv_new_tensor(scope, dtype, dv_shape(self));
    dv_panel matrix = dv_new_panel_for(scope, self), vectors = dv_new_panel_for(scope, self);
    dv_panel values = dv_new_panel(scope, matrix.dtype, matrix.rows, 2);
    dv_workspace work = {.scope = scope};
    for (int64_t i = 0; i < dv_panel_count(self) && !dv_failed(scope); i++) {
        dv_copy_panel(matrix, dv_panel_at(self, i));
        if (!require_finite(scope, matrix, self, i) ||
            !require_converged(scope, dv_lapack_eigen(&work, matrix, values, vectors), self, i))
            break;
        dv_copy_panel(dv_column_at(result.values, i), values);
        dv_copy_panel(dv_panel_at(result.vectors, i), vectors);
        if (matrix.dtype != dtype)
            join_conjugate_pairs(values, dv_column_at(result.values, i),
                                 dv_panel_at(result.vectors, i));
    }
    return result;
}

/* `result` has no U and Vh if only the values are wanted. */
static void decompose(dv_scope *scope, const dv_tensor *A, dv__singular_triplets_result result) {
    dv_panel matrix = dv_new_panel_for(scope, A);
    dv_panel none = {matrix.data, matrix.dtype, .rows = 1};
    dv_panel u = result.U ? dv_new_panel_for(scope, result.U) : none;
    dv_panel vh = result.U ? dv_new_panel_for(scope, result.Vh) : none;
    dv_workspace work = {.scope = scope};
    for (int64_t i = 0; i < dv_panel_count(A) && !dv_failed(scope); i++) {
        dv_copy_panel(matrix, dv_panel_at(A, i));
        if (!require_finite(scope, matrix, A, i))
            break;
        bool converged = dv_lapack_svd(&work, matrix, u, dv_column_at(result.S, i), vh);
        if (require_converged(scope, converged, A, i) && result.U) {
            dv_copy_panel(dv_panel_at(result.U, i), u);
            dv_copy_panel(dv_panel_at(result.Vh, i), vh);
        }
    }
}

/* NULL, with an error, if `A` has none. */
static dv_tensor *new_singular_values(dv_scope *scope, const dv_tensor *A,
                                      dv_workspace_growth growth) {
    if (!dv_require_matrices(scope, "A", A))
        return NULL;
    /* A wide matrix takes the work of its transpose. */
    dv_panel like = dv_panel_at(A, 0);
    if (!dv_require_lapack(scope, like.rows < like.columns ? dv_transposed_panel(like) : like,
                           growth))
        return NULL;
    return dv_new_batch(scope, A, dv_real_dtype(like.dtype), DV_SHAPE(dv_shorter_side(like)));
}

dv__singular_triplets_result dv_singular_triplets_cpu(dv_scope *scope, dv_tensor *A,
                                                      bool full_matrices) {
    dv__singular_triplets_result result = {.S =
                                               new_singular_values(scope, A, DV_WORKSPACE_BY_AREA)};
    if (!result.S)
        return result;
    dv_panel like = dv_panel_at(A, 0);
    int64_t left = full_matrices ? like.rows : dv_shorter_side(like);
    int64_t right = full_matrices ? like.columns : dv_shorter_side(like);
    result.U = dv_new_batch(scope, A, like.dtype, DV_SHAPE(like.rows, left));
    result.Vh = dv_new_batch(scope, A, like.dtype, DV_SHAPE(right, like.columns));
    if (dv_numel(A) > 0) {
        decompose(scope, A, result);
    } else {
        dv_fill_with_identities(result.U);
        dv_fill_with_identities(result.Vh);
    }
    return result;
}

dv_tensor *dv_linalg_svdvals_cpu(dv_scope *scope, dv_tensor *A, const char *driver) {
    if (driver)
        return DV_REJECT(scope, "'driver' chooses among GPU methods, and must be omitted");
    dv__singular_triplets_result result = {
        .S = new_singular_values(scope, A, DV_WORKSPACE_BY_COLUMNS)};
    if (result.S)
        decompose(scope, A, result);
    return result.S;
}
