/* The matrix of cofactors, which is the gradient of the determinant at any rank. With A = P L U it
 * is the transpose of adj(U) inv(L) inv(P) det(P), and only the adjugate of U needs care. */
#include "ops/linalg/lapack.h"

#include <math.h>

/* For its range: a cofactor can fit a double while products of fewer pivots do not. */
typedef long double complex extended;

static extended pivot_product(dv_panel factors) {
    extended product = 1;
    long exponent = 0;
    for (int64_t i = 0; i < factors.rows; i++) {
        product *= dv_panel_get(factors, i, i);
        int shift = 0;
        (void)frexpl(fabsl(creall(product)) + fabsl(cimagl(product)), &shift);
        product *= ldexpl(1, -shift);
        exponent += shift;
    }
    /* Beyond this, the product with any double is out of range, and zeros must stay zeros. */
    const long limit = 4000;
    return product * scalblnl(1, exponent > limit ? limit : exponent);
}

/* det(U) inv(U). Returns false if the inverse of a finite U is not finite. */
static bool adjugate_by_inverse(dv_panel factors, dv_panel adjugate) {
    dv_set_identity(adjugate);
    dv_lapack_solve_triangular(factors, adjugate, true, true, false);
    if (!dv_panel_is_finite(adjugate) && dv_panel_is_finite(factors))
        return false;
    extended determinant = pivot_product(factors);
    for (int64_t j = 0; j < factors.rows; j++)
        for (int64_t i = 0; i <= j; i++)
            dv_panel_set(adjugate, i, j,
                         (double complex)(determinant * dv_panel_get(adjugate, i, j)));
    return true;
}

/* Back substitution in which, where it would divide an element by a pivot, all the others are
 * multiplied by it. Slower, but right with any number of zero pivots. */
static void adjugate_without_division(dv_panel factors, dv_panel adjugate, extended *column) {
    dv_set_identity(adjugate);
    extended later_pivots = 1;
    for (int64_t j = factors.rows - 1; j >= 0; j--) {
        for (int64_t i = 0; i <= j; i++)
            column[i] = i == j ? later_pivots : 0;
        for (int64_t k = j; k > 0 && later_pivots != 0; k--) {
            extended pivot = dv_panel_get(factors, k, k);
            for (int64_t i = 0; i < k; i++)
                column[i] = column[i] * pivot - dv_panel_get(factors, i, k) * column[k];
        }
        extended earlier_pivots = 1;
        for (int64_t i = 0; i <= j; i++) {
            dv_panel_set(adjugate, i, j, (double complex)(earlier_pivots * column[i]));
            earlier_pivots *= dv_panel_get(factors, i, i);
        }
        later_pivots *= dv_panel_get(factors, j, j);
    }
}

/* Multiplies by inv(P) det(P) from the right. */
static void undo_pivoting(dv_panel adjugate, const int32_t *pivots) {
    bool is_odd = false;
    for (int64_t j = adjugate.columns - 1; j >= 0; j--) {
        is_odd ^= pivots[j] - 1 != j;
        for (int64_t i = 0; i < adjugate.rows; i++) {
            double complex displaced = dv_panel_get(adjugate, i, j);
            dv_panel_set(adjugate, i, j, dv_panel_get(adjugate, i, pivots[j] - 1));
            dv_panel_set(adjugate, i, pivots[j] - 1, displaced);
        }
    }
    for (int64_t j = 0; is_odd && j < adjugate.columns; j++)
        for (int64_t i = 0; i < adjugate.rows; i++)
            dv_panel_set(adjugate, i, j, -dv_panel_get(adjugate, i, j));
}

dv_tensor *dv_cofactors_cpu(dv_scope *scope, dv_tensor *A) {
    if (!dv_require_square(scope, "A", A) ||
        !dv_require_lapack(scope, dv_panel_at(A, 0), DV_NO_WORKSPACE))
        return NULL;
    dv_tensor *result = dv_new_tensor(scope, dv_dtype_of(A), dv_shape(A));
    dv_panel factors = dv_new_panel_for(scope, A), adjugate = dv_new_panel_for(scope, A);
    int32_t *pivots = dv_scratch(scope, factors.rows, sizeof *pivots);
    extended *column = dv_scratch(scope, factors.rows, sizeof *column);
    for (int64_t i = 0; i < dv_panel_count(A) && !dv_failed(scope); i++) {
        dv_lapack_lu(dv_panel_at(A, i), factors, pivots);
        if (!adjugate_by_inverse(factors, adjugate))
            adjugate_without_division(factors, adjugate, column);
        dv_lapack_solve_triangular(factors, adjugate, false, false, true);
        undo_pivoting(adjugate, pivots);
        dv_copy_panel(dv_panel_at(result, i), dv_transposed_panel(adjugate));
    }
    return result;
}
