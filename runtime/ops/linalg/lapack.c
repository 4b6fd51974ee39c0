#include "ops/linalg/lapack.h"

#include "ops/linalg/blocked.h"
#include "ops/linalg/fortran.h"
#include "ops/matmul/blas.h"

#include <float.h>
#include <limits.h>
#include <math.h>

bool dv_require_lapack(dv_scope *scope, dv_panel panel, dv_workspace_growth growth) {
    if (!HAS_LAPACK) {
        dv_fail(scope, DV_ERROR_UNSUPPORTED, "needs LAPACK, but derivc was built without BLAS");
        return false;
    }
    const double twice_any_block = 64;
    double rows = (double)panel.rows, columns = (double)panel.columns;
    double needed = fmax(rows, columns);
    if (growth != DV_NO_WORKSPACE)
        needed = fmax(rows, twice_any_block * columns);
    if (growth == DV_WORKSPACE_BY_AREA)
        needed += (2 * fmax(rows, columns) + 3 * fmin(rows, columns)) * fmin(rows, columns);
    if (needed > INT_MAX)
        dv_fail(scope, DV_ERROR_UNSUPPORTED,
                "a matrix of shape %s is too large for the 32-bit sizes of LAPACK",
                dv_describe_ints(DV_SHAPE(panel.rows, panel.columns)).text);
    dv_hold_blas(scope);
    return !dv_failed(scope);
}

/* ---- Workspaces ---- */

/* Where a routine that is given counts of -1 writes the counts that it wants. */
typedef struct {
    double complex elements, reals;
    int integers;
} answers;

static dv_workspace question(answers *room) {
    *room = (answers){0};
    return (dv_workspace){NULL, &room->elements, &room->reals, &room->integers, -1, -1, -1};
}

/* A count comes back as a floating-point number, which may have been rounded down. */
static int answered_count(dv_panel like, void *answer) {
    double count = creal(dv_panel_get((dv_panel){answer, like.dtype, 1, 1, 1, 1}, 0, 0));
    return (int)fmin(count * (1 + FLT_EPSILON) + 1, INT_MAX);
}

/* Routines keep matrices in their workspace, so it gets a spare column as a panel does. */
static void allocate(dv_workspace *work, dv_panel matrix, answers *wanted, int64_t reals,
                     int64_t integers) {
    work->element_count = answered_count(matrix, &wanted->elements);
    work->real_count = (int)reals;
    work->integer_count = (int)integers;
    work->reals = dv_scratch(work->scope, reals + 1, dv_dtype_size(dv_real_dtype(matrix.dtype)));
    work->integers = dv_scratch(work->scope, integers + 1, sizeof(int));
    work->elements = dv_scratch(work->scope, work->element_count + matrix.rows + matrix.columns,
                                dv_dtype_size(matrix.dtype));
}

/* ---- Direct routines ---- */

int dv_lapack_cholesky(dv_panel matrix, bool upper) {
    int info = 0;
    potrf *routine = BY_DTYPE(matrix, spotrf_, dpotrf_, cpotrf_, zpotrf_);
    if (dv_gains_from_blocks(matrix))
        info = dv_blocked_cholesky(matrix, upper);
    else
        routine(upper ? "U" : "L", SIZE(matrix.rows), matrix.data, SIZE(matrix.rows), &info, 1);
    /* OpenBLAS takes NaN for positive. */
    for (int i = 0; i < (info ? info : matrix.rows); i++)
        if (isnan(creal(dv_panel_get(matrix, i, i))))
            return i + 1;
    return info;
}

static int run_getrf(getrf *routine, dv_panel factors, int32_t *pivots) {
    int rows = (int)factors.rows, info = 0;
    routine(&rows, SIZE(factors.columns), factors.data, &rows, pivots, &info);
    return info;
}

/* OpenBLAS's own getrf is the faster, but multiplies by a pivot's reciprocal even if that
 * overflows. */
int dv_lapack_lu(dv_panel source, dv_panel factors, int32_t *pivots) {
    dv_copy_panel(factors, source);
    int info =
        dv_gains_from_blocks(factors)
            ? dv_blocked_lu(factors, pivots)
            : run_getrf(BY_DTYPE(factors, sgetrf_, dgetrf_, cgetrf_, zgetrf_), factors, pivots);
    for (int64_t i = 0; i < dv_shorter_side(factors); i++) {
        double complex pivot = dv_panel_get(factors, i, i);
        if (pivot != 0 &&
            fabs(creal(pivot)) + fabs(cimag(pivot)) < BY_PRECISION(factors, FLT_MIN, DBL_MIN)) {
            dv_copy_panel(factors, source);
            return run_getrf(BY_DTYPE(factors, sgetrf2_, dgetrf2_, cgetrf2_, zgetrf2_), factors,
                             pivots);
        }
    }
    return info;
}

static bool is_column_major(dv_panel packed) {
    return packed.row_stride == 1 || packed.rows == 1;
}

void dv_lapack_solve_triangular(dv_panel triangle, dv_panel sides, bool upper, bool left,
                                bool unit_diagonal) {
    /* Fortran sees a row-major panel as its transpose. */
    bool is_stored_transposed = !is_column_major(triangle), is_flipped = !is_column_major(sides);
    if (is_flipped)
        sides = dv_transposed_panel(sides);
    /* The stride of a dimension of size 1 means nothing. */
    sides.column_stride = sides.rows;
    triangle.column_stride = triangle.rows;
    dv_solve_side_by_side(
        (dv_triangular_system){left != is_flipped, upper != is_stored_transposed, unit_diagonal,
                               is_flipped != is_stored_transposed ? "T" : "N", triangle, sides, 1});
}

int dv_lapack_invert_triangle(dv_panel matrix, bool upper) {
    for (int i = 0; i < matrix.rows; i++)
        if (dv_panel_get(matrix, i, i) == 0)
            return i + 1;
    dv_invert_in_halves(matrix, upper);
    return 0;
}

static void run_geqrf(dv_workspace work, dv_panel matrix, dv_panel scales) {
    geqrf *routine = BY_DTYPE(matrix, sgeqrf_, dgeqrf_, cgeqrf_, zgeqrf_);
    routine(SIZE(matrix.rows), SIZE(matrix.columns), matrix.data, SIZE(matrix.rows), scales.data,
            work.elements, &work.element_count, &(int){0});
}

void dv_lapack_qr(dv_workspace *work, dv_panel matrix, dv_panel scales) {
    if (!work->elements) {
        answers wanted;
        run_geqrf(question(&wanted), matrix, scales);
        allocate(work, matrix, &wanted, 0, 0);
    }
    if (work->elements)
        run_geqrf(*work, matrix, scales);
}

static void run_orgqr(dv_workspace work, dv_panel reflectors, dv_panel scales) {
    orgqr *routine = BY_DTYPE(reflectors, sorgqr_, dorgqr_, cungqr_, zungqr_);
    routine(SIZE(reflectors.rows), SIZE(reflectors.columns), SIZE(scales.rows), reflectors.data,
            SIZE(reflectors.rows), scales.data, work.elements, &work.element_count, &(int){0});
}

void dv_lapack_form_q(dv_workspace *work, dv_panel reflectors, dv_panel scales) {
    if (!work->elements) {
        answers wanted;
        run_orgqr(question(&wanted), reflectors, scales);
        allocate(work, reflectors, &wanted, 0, 0);
    }
    if (work->elements)
        run_orgqr(*work, reflectors, scales);
}

/* ---- Iterative routines ---- */

static bool run_syevd(dv_workspace work, dv_panel matrix, flag job, flag uplo, dv_panel values) {
    int order = (int)matrix.rows, info = 0;
    if (dv_dtype_is_complex(matrix.dtype)) {
        heevd *routine = ROUTINE(matrix, cheevd_, zheevd_);
        routine(job, uplo, &order, matrix.data, &order, values.data, work.elements,
                &work.element_count, work.reals, &work.real_count, work.integers,
                &work.integer_count, &info, 1, 1);
    } else {
        syevd *routine = ROUTINE(matrix, ssyevd_, dsyevd_);
        routine(job, uplo, &order, matrix.data, &order, values.data, work.elements,
                &work.element_count, work.integers, &work.integer_count, &info, 1, 1);
    }
    return info == 0;
}

bool dv_lapack_hermitian_eigen(dv_workspace *work, dv_panel matrix, bool upper, bool wants_vectors,
                               dv_panel values) {
    flag job = wants_vectors ? "V" : "N", uplo = upper ? "U" : "L";
    if (!work->elements) {
        answers wanted;
        run_syevd(question(&wanted), matrix, job, uplo, values);
        allocate(work, matrix, &wanted, answered_count(matrix, &wanted.reals), wanted.integers);
    }
    return work->elements && run_syevd(*work, matrix, job, uplo, values);
}

static bool run_geev(dv_workspace work, dv_panel matrix, dv_panel values, dv_panel vectors) {
    int order = (int)matrix.rows, info = 0;
    double complex no_left_vectors = 0;
    if (dv_dtype_is_complex(matrix.dtype)) {
        complex_geev *routine = ROUTINE(matrix, cgeev_, zgeev_);
        routine("N", "V", &order, matrix.data, &order, values.data, &no_left_vectors, SIZE(1),
                vectors.data, &order, work.elements, &work.element_count, work.reals, &info, 1, 1);
    } else {
        real_geev *routine = ROUTINE(matrix, sgeev_, dgeev_);
        routine("N", "V", &order, matrix.data, &order, values.data,
                values.data + matrix.rows * dv_dtype_size(matrix.dtype), &no_left_vectors, SIZE(1),
                vectors.data, &order, work.elements, &work.element_count, &info, 1, 1);
    }
    return info == 0;
}

bool dv_lapack_eigen(dv_workspace *work, dv_panel matrix, dv_panel values, dv_panel vectors) {
    if (!work->elements) {
        answers wanted;
        run_geev(question(&wanted), matrix, values, vectors);
        allocate(work, matrix, &wanted, 2 * matrix.rows, 0);
    }
    return work->elements && run_geev(*work, matrix, values, vectors);
}

/* Without sorting, `select` and `bwork` are not read. */
static bool run_gees(dv_workspace work, dv_panel matrix, dv_panel values, dv_panel basis) {
    int order = (int)matrix.rows, info = 0;
    gees *routine = HAS_LAPACK ? zgees_ : NULL;
    routine("V", "N", NULL, &order, matrix.data, &order, &(int){0}, values.data, basis.data, &order,
            work.elements, &work.element_count, work.reals, work.integers, &info, 1, 1);
    return info == 0;
}

bool dv_lapack_schur(dv_workspace *work, dv_panel matrix, dv_panel values, dv_panel basis) {
    if (!work->elements) {
        answers wanted;
        run_gees(question(&wanted), matrix, values, basis);
        allocate(work, matrix, &wanted, matrix.rows, 0);
    }
    return work->elements && run_gees(*work, matrix, values, basis);
}

static bool run_gesdd(dv_workspace work, dv_panel matrix, dv_panel u, dv_panel values,
                      dv_panel vh) {
    int rows = (int)matrix.rows, columns = (int)matrix.columns, info = 0;
    flag job = u.columns == 0 ? "N" : u.columns == vh.rows ? "S" : "A";
    if (dv_dtype_is_complex(matrix.dtype)) {
        complex_gesdd *routine = ROUTINE(matrix, cgesdd_, zgesdd_);
        routine(job, &rows, &columns, matrix.data, &rows, values.data, u.data, &rows, vh.data,
                SIZE(vh.rows), work.elements, &work.element_count, work.reals, work.integers, &info,
                1);
    } else {
        real_gesdd *routine = ROUTINE(matrix, sgesdd_, dgesdd_);
        routine(job, &rows, &columns, matrix.data, &rows, values.data, u.data, &rows, vh.data,
                SIZE(vh.rows), work.elements, &work.element_count, work.integers, &info, 1);
    }
    return info == 0;
}

bool dv_lapack_svd(dv_workspace *work, dv_panel matrix, dv_panel u, dv_panel values, dv_panel vh) {
    if (!work->elements) {
        answers wanted;
        run_gesdd(question(&wanted), matrix, u, values, vh);
        /* The query does not cover the reals. This is at least each bound in zgesdd's manual. */
        int64_t shorter = values.rows, longer = matrix.rows + matrix.columns - shorter;
        int64_t reals = shorter * (7 + (u.columns > 0 ? 2 * longer + 3 * shorter : 0));
        allocate(work, matrix, &wanted, dv_dtype_is_complex(matrix.dtype) ? reals : 0, 8 * shorter);
    }
    return work->elements && run_gesdd(*work, matrix, u, values, vh);
}
