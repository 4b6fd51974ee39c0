/* The matrix of cofactors, which is the gradient of the determinant at any rank, and its
 * derivative.
 */
#include "ops/linalg/lapack.h"

#include <math.h>

/* For its range: a cofactor can fit a double while products of fewer pivots do not. */
typedef long double complex extended;

/* C's operators would put libgcc's care for infinities into every static program. */
static extended times(extended left, extended right) {
    return __builtin_complex(creall(left) * creall(right) - cimagl(left) * cimagl(right),
                             creall(left) * cimagl(right) + cimagl(left) * creall(right));
}

static extended over(extended left, extended right) {
    return times(left, conjl(right)) / creall(times(right, conjl(right)));
}

/* Of the first `count` pivots. */
static extended pivot_product(dv_panel factors, int64_t count) {
    extended product = 1;
    long exponent = 0;
    for (int64_t i = 0; i < count; i++) {
        product = times(product, dv_panel_get(factors, i, i));
        int shift = 0;
        (void)frexpl(fabsl(creall(product)) + fabsl(cimagl(product)), &shift);
        product *= ldexpl(1, -shift);
        exponent += shift;
    }
    /* Beyond this, the product with any double is out of range, and zeros must stay zeros. */
    const long limit = 4000;
    return product * scalblnl(1, exponent > limit ? limit : exponent);
}

/* ---- Cofactors ----
 * With A = P L U they are the transpose of adj(U) inv(L) inv(P) det(P), and only the adjugate of U
 * needs care. */

/* det(U) inv(U). Returns false if the inverse of a finite U is not finite. */
static bool adjugate_by_inverse(dv_panel factors, dv_panel adjugate) {
    dv_set_identity(adjugate);
    dv_lapack_solve_triangular(factors, adjugate, true, true, false);
    if (!dv_panel_is_finite(adjugate) && dv_panel_is_finite(factors))
        return false;
    extended determinant = pivot_product(factors, factors.rows);
    for (int64_t j = 0; j < factors.rows; j++)
        for (int64_t i = 0; i <= j; i++)
            dv_panel_set(adjugate, i, j,
                         (double complex)times(determinant, dv_panel_get(adjugate, i, j)));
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
                column[i] = times(column[i], pivot) - times(dv_panel_get(factors, i, k), column[k]);
        }
        extended earlier_pivots = 1;
        for (int64_t i = 0; i <= j; i++) {
            dv_panel_set(adjugate, i, j, (double complex)times(earlier_pivots, column[i]));
            earlier_pivots = times(earlier_pivots, dv_panel_get(factors, i, i));
        }
        later_pivots = times(later_pivots, dv_panel_get(factors, j, j));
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

/* ---- Their derivative ----
 * Cofactors are multiplicative, so A = L D U, with rows and columns in the order of complete
 * pivoting, reduces their derivative to that at the diagonal D. Unlike a rotation, elimination
 * never mixes a large row or column into a small one, so their units do not matter. */

/* The panels are of complex128. */
typedef struct {
    int64_t order, rank;
    dv_panel factors, change;
    int64_t *rows, *columns; /* where each came from */
    bool is_odd;
} elimination;

#define AT(panel, row, column) ((double complex *)(panel).data)[(column) * (panel).rows + (row)]

static double size_of(double complex value) {
    return fabs(creal(value)) + fabs(cimag(value));
}

static void swap_rows(elimination *work, dv_panel view, int64_t *origins, int64_t one,
                      int64_t other) {
    for (int64_t j = 0; j < view.columns; j++) {
        double complex displaced = dv_panel_get(view, one, j);
        dv_panel_set(view, one, j, dv_panel_get(view, other, j));
        dv_panel_set(view, other, j, displaced);
    }
    int64_t origin = origins[one];
    origins[one] = origins[other];
    origins[other] = origin;
    work->is_odd ^= one != other;
}

/* Moves the largest element that is left to the diagonal. Returns false if all are zero. */
static bool choose_pivot(elimination *work, int64_t k) {
    int64_t row = k, column = k;
    double largest = 0;
    for (int64_t j = k; j < work->order; j++) {
        for (int64_t i = k; i < work->order; i++) {
            double size = size_of(AT(work->factors, i, j));
            if (size > largest || isnan(size)) {
                largest = size;
                row = i;
                column = j;
            }
        }
    }
    swap_rows(work, work->factors, work->rows, k, row);
    swap_rows(work, dv_transposed_panel(work->factors), work->columns, k, column);
    return largest != 0;
}

/* Leaves D on the diagonal of the factors, and L and U, whose diagonals are 1, beside it. */
static void eliminate(elimination *work) {
    int64_t n = work->order, k = 0;
    work->is_odd = false;
    for (int64_t i = 0; i < n; i++)
        work->rows[i] = work->columns[i] = i;
    for (; k < n && choose_pivot(work, k); k++) {
        double complex pivot = AT(work->factors, k, k);
        for (int64_t i = k + 1; i < n; i++)
            AT(work->factors, i, k) /= pivot;
        for (int64_t j = k + 1; j < n; j++) {
            double complex above = AT(work->factors, k, j);
            for (int64_t i = k + 1; i < n; i++)
                AT(work->factors, i, j) -= AT(work->factors, i, k) * above;
            AT(work->factors, k, j) = above / pivot;
        }
    }
    work->rank = k;
}

/* The product of all pivots but two, from that of all which are not zero. Those come first. */
static extended without_pivots(const elimination *work, extended product, int64_t i, int64_t j) {
    if (work->order - work->rank > (i >= work->rank) + (j >= work->rank))
        return 0;
    extended divisor = i < work->rank ? AT(work->factors, i, i) : 1;
    return over(product, j < work->rank ? times(divisor, AT(work->factors, j, j)) : divisor);
}

/* Turns a direction at D into the derivative of the adjugate along it. `diagonal` is room. */
static void differentiate_at_diagonal(const elimination *work, double complex *diagonal) {
    extended product = pivot_product(work->factors, work->rank) * (work->is_odd ? -1.0L : 1.0L);
    for (int64_t i = 0; i < work->order; i++)
        diagonal[i] = AT(work->change, i, i);
    for (int64_t j = 0; j < work->order; j++) {
        extended total = 0;
        for (int64_t i = 0; i < work->order; i++) {
            extended others = i == j ? 0 : without_pivots(work, product, i, j);
            total += times(others, diagonal[i]);
            AT(work->change, i, j) = (double complex)times(-others, AT(work->change, i, j));
        }
        AT(work->change, j, j) = (double complex)total;
    }
}

static void differentiate_cofactors(elimination *work, dv_panel direction, dv_panel result,
                                    double complex *room) {
    for (int64_t j = 0; j < work->order; j++)
        for (int64_t i = 0; i < work->order; i++)
            AT(work->change, i, j) = dv_panel_get(direction, work->rows[i], work->columns[j]);
    dv_lapack_solve_triangular(work->factors, work->change, false, true, true);
    dv_lapack_solve_triangular(work->factors, work->change, true, false, true);
    differentiate_at_diagonal(work, room);
    dv_lapack_solve_triangular(work->factors, work->change, true, true, true);
    dv_lapack_solve_triangular(work->factors, work->change, false, false, true);
    for (int64_t j = 0; j < work->order; j++)
        for (int64_t i = 0; i < work->order; i++)
            dv_panel_set(result, work->rows[i], work->columns[j], AT(work->change, j, i));
}

dv_tensor *dv_cofactor_tangent_cpu(dv_scope *scope, dv_tensor *A, dv_tensor *E) {
    if (!dv_require_square(scope, "A", A) || !dv_require_shape(scope, "E", E, dv_shape(A)) ||
        !dv_require_dtype(scope, "E", E, dv_dtype_of(A)) ||
        !dv_require_lapack(scope, dv_panel_at(A, 0), DV_NO_WORKSPACE))
        return NULL;
    dv_tensor *result = dv_new_tensor(scope, dv_dtype_of(A), dv_shape(A));
    if (dv_numel(result) == 0)
        return result;
    int64_t n = dv_panel_at(A, 0).rows;
    elimination work = {.order = n,
                        .factors = dv_new_panel(scope, DV_COMPLEX128, n, n),
                        .change = dv_new_panel(scope, DV_COMPLEX128, n, n),
                        .rows = dv_scratch(scope, n, sizeof(int64_t)),
                        .columns = dv_scratch(scope, n, sizeof(int64_t))};
    double complex *room = dv_scratch(scope, n, sizeof *room);
    for (int64_t i = 0; i < dv_panel_count(A) && !dv_failed(scope); i++) {
        dv_copy_panel(work.factors, dv_panel_at(A, i));
        eliminate(&work);
        differentiate_cofactors(&work, dv_panel_at(E, i), dv_panel_at(result, i), room);
    }
    return result;
}
