/* The bordered systems of bordered.dv for any square matrix. In its Schur form each takes O(n²)
 * time, and needs no other eigenvector. */
#include "ops/linalg/lapack.h"

#include <math.h>

typedef double complex number;

/* The vectors are in the Schur basis. A solution is the sum of three parts: the one for the
 * right-hand side, and multiples of those for the border and for the element at the pivot. */
enum { SIDE, BORDER, FREE, PARTS };

typedef struct {
    int64_t order;
    const number *triangle, *basis; /* by columns */
    number *parts[PARTS], *border, *left;
    number value;
    int64_t pivot; /* where the diagonal is nearest to the value, and cannot be divided by */
} bordered_system;

static number overlap(const number *left, const number *right, int64_t length) {
    number total = 0;
    for (int64_t i = 0; i < length; i++)
        total += conj(left[i]) * right[i];
    return total;
}

static number gap(const bordered_system *system, int64_t i) {
    return system->value - system->triangle[i * system->order + i];
}

static void into_basis(const bordered_system *system, dv_panel columns, int64_t column,
                       number *target) {
    int64_t n = system->order;
    for (int64_t i = 0; i < n; i++)
        system->left[i] = dv_panel_get(columns, i, column);
    for (int64_t i = 0; i < n; i++)
        target[i] = overlap(system->basis + i * n, system->left, n);
}

/* Solves (value - T) x = b in place, but for the pivot's row. Returns what that row lacks. */
static number substitute(const bordered_system *system, number *x, number at_pivot) {
    number lacking = 0;
    for (int64_t k = system->order - 1; k >= 0; k--) {
        if (k == system->pivot)
            lacking = x[k] - gap(system, k) * at_pivot;
        number found = x[k] = k == system->pivot ? at_pivot : x[k] / gap(system, k);
        for (int64_t i = 0; i < k; i++)
            x[i] += system->triangle[k * system->order + i] * found;
    }
    return lacking;
}

/* The product of the lengths of the pivot's two eigenvectors, whose overlap is 1. */
static double condition_number(const bordered_system *system) {
    int64_t n = system->order;
    for (int64_t k = 0; k < n; k++)
        system->left[k] = k <= system->pivot ? k == system->pivot
                                             : overlap(system->triangle + k * n, system->left, k) /
                                                   conj(gap(system, k));
    return sqrt(creal(overlap(system->left, system->left, n)) *
                creal(overlap(system->parts[FREE], system->parts[FREE], n)));
}

/* Leaves the solution in parts[SIDE], and returns the multiplier. */
static number solve(bordered_system *system, number wanted_overlap) {
    int64_t n = system->order;
    system->pivot = 0;
    for (int64_t i = 0; i < n; i++) {
        if (cabs(gap(system, i)) < cabs(gap(system, system->pivot)))
            system->pivot = i;
        system->parts[BORDER][i] = -system->border[i];
        system->parts[FREE][i] = 0;
    }
    number lacking[PARTS], overlaps[PARTS];
    for (int part = 0; part < PARTS; part++) {
        lacking[part] = substitute(system, system->parts[part], part == FREE);
        overlaps[part] = overlap(system->border, system->parts[part], n);
    }
    number missing = wanted_overlap - overlaps[SIDE];
    number determinant = lacking[BORDER] * overlaps[FREE] - lacking[FREE] * overlaps[BORDER];
    number multiplier = -(lacking[SIDE] * overlaps[FREE] + lacking[FREE] * missing) / determinant;
    number amount = (lacking[BORDER] * missing + lacking[SIDE] * overlaps[BORDER]) / determinant;
    for (int64_t i = 0; i < n; i++)
        system->parts[SIDE][i] +=
            multiplier * system->parts[BORDER][i] + amount * system->parts[FREE][i];
    return multiplier;
}

static void out_of_basis(const bordered_system *system, dv_panel columns, int64_t column) {
    for (int64_t i = 0; i < system->order; i++) {
        number total = 0;
        for (int64_t k = 0; k < system->order; k++)
            total += system->basis[k * system->order + i] * system->parts[SIDE][k];
        dv_panel_set(columns, i, column, total);
    }
}

static bool require_operand(dv_scope *scope, const char *name, const dv_tensor *operand,
                            const dv_tensor *A, int64_t rows) {
    dv_geometry shape = dv_geometry_of(A);
    shape.sizes[shape.rank - 2] = rows;
    return dv_require_shape(scope, name, operand, dv_geometry_shape(&shape));
}

dv__solve_in_schur_form_result dv_solve_in_schur_form_cpu(dv_scope *scope, dv_tensor *A,
                                                          dv_tensor *values, dv_tensor *vectors,
                                                          dv_tensor *sides, dv_tensor *overlaps) {
    dv__solve_in_schur_form_result result = {0};
    int64_t n = dv_require_square(scope, "A", A) ? dv_panel_at(A, 0).rows : 0;
    if (dv_failed(scope) || !require_operand(scope, "values", values, A, 1) ||
        !require_operand(scope, "vectors", vectors, A, n) ||
        !require_operand(scope, "sides", sides, A, n) ||
        !require_operand(scope, "overlaps", overlaps, A, 1) ||
        !dv_require_lapack(scope, dv_panel_at(A, 0), DV_WORKSPACE_BY_COLUMNS))
        return result;
    result.solutions = dv_new_tensor(scope, dv_dtype_of(sides), dv_shape(sides));
    result.multipliers = dv_new_tensor(scope, dv_dtype_of(sides), dv_shape(overlaps));
    result.conditions = dv_new_tensor(scope, DV_FLOAT64, dv_shape(overlaps));
    if (dv_numel(A) == 0)
        return result;
    dv_panel triangle = dv_new_panel(scope, DV_COMPLEX128, n, n);
    dv_panel basis = dv_new_panel(scope, DV_COMPLEX128, n, n);
    dv_panel room = dv_new_panel(scope, DV_COMPLEX128, n, PARTS + 2);
    dv_workspace work = {.scope = scope};
    for (int64_t i = 0; i < dv_panel_count(A) && !dv_failed(scope); i++) {
        dv_copy_panel(triangle, dv_panel_at(A, i));
        if (!DV_REQUIRE(scope,
                        dv_panel_is_finite(triangle) &&
                            dv_lapack_schur(&work, triangle, room, basis),
                        "found no Schur form of %s", dv_describe_panel(A, i).text))
            break;
        number *spare = (number *)room.data;
        bordered_system system = {n,
                                  (number *)triangle.data,
                                  (number *)basis.data,
                                  .parts = {spare, spare + n, spare + 2 * n},
                                  .border = spare + 3 * n,
                                  .left = spare + 4 * n};
        for (int64_t j = 0; j < n; j++) {
            system.value = dv_panel_get(dv_panel_at(values, i), 0, j);
            into_basis(&system, dv_panel_at(sides, i), j, system.parts[SIDE]);
            into_basis(&system, dv_panel_at(vectors, i), j, system.border);
            number multiplier = solve(&system, dv_panel_get(dv_panel_at(overlaps, i), 0, j));
            dv_panel_set(dv_panel_at(result.multipliers, i), 0, j, multiplier);
            dv_panel_set(dv_panel_at(result.conditions, i), 0, j, condition_number(&system));
            out_of_basis(&system, dv_panel_at(result.solutions, i), j);
        }
    }
    return result;
}
