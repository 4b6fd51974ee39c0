/* With blocked.h, the only way to LAPACK, and to the triangular solver of BLAS.
 *
 * LAPACK prints, or stops the program, when it dislikes an argument. So panels must not be empty,
 * must pass dv_require_lapack, and must come from dv_new_panel unless it says otherwise here. Those
 * of the iterative routines must also be finite. */
#ifndef DERIVC_OPS_LINALG_LAPACK_H
#define DERIVC_OPS_LINALG_LAPACK_H

#include "ops/linalg/panel.h"

/* What the workspace of a routine grows with. LAPACK counts that, too, in 32 bits. */
typedef enum { DV_NO_WORKSPACE, DV_WORKSPACE_BY_COLUMNS, DV_WORKSPACE_BY_AREA } dv_workspace_growth;

/* Fails if a panel of these sizes is too large for such a routine. */
bool dv_require_lapack(dv_scope *scope, dv_panel panel, dv_workspace_growth growth);

/* Starts with only its scope set. The first call of a routine fills it from scratch memory, or
 * fails the scope; later calls, of that routine and with the same sizes and options, reuse it. */
typedef struct {
    dv_scope *scope;
    void *elements, *reals;
    int *integers;
    int element_count, real_count, integer_count;
} dv_workspace;

/* Overwrites one triangle with its factor. Returns 0, or the order of the first leading minor that
 * is not positive. */
int dv_lapack_cholesky(dv_panel matrix, bool upper);
/* Stores L and U of `source`, which has any layout. Returns 0, or the first zero pivot, counted
 * from 1. */
int dv_lapack_lu(dv_panel source, dv_panel factors, int32_t *pivots);
/* Overwrites `sides` with the solution. Each panel may be packed by rows or by columns. */
void dv_lapack_solve_triangular(dv_panel triangle, dv_panel sides, bool upper, bool left,
                                bool unit_diagonal);
/* Overwrites one triangle with its inverse. Returns as dv_lapack_lu does. */
int dv_lapack_invert_triangle(dv_panel matrix, bool upper);

/* Overwrites the matrix with R and the reflectors, whose factors go to the column `scales`. */
void dv_lapack_qr(dv_workspace *work, dv_panel matrix, dv_panel scales);
/* Overwrites reflectors, in a panel that is not wide, with as many columns of Q as it has. */
void dv_lapack_form_q(dv_workspace *work, dv_panel reflectors, dv_panel scales);

/* These destroy the matrix, and return whether they converged. `values` is a column. */

/* With `wants_vectors`, they replace the matrix. The values are real and ascending. */
bool dv_lapack_hermitian_eigen(dv_workspace *work, dv_panel matrix, bool upper, bool wants_vectors,
                               dv_panel values);
/* The vectors have unit length. For a real matrix `values` has two columns, of real and imaginary
 * parts, and a conjugate pair has the two parts of its first vector in its two columns. */
bool dv_lapack_eigen(dv_workspace *work, dv_panel matrix, dv_panel values, dv_panel vectors);
/* For complex128. The matrix becomes the upper triangle T for which it was basis T basis^H. */
bool dv_lapack_schur(dv_workspace *work, dv_panel matrix, dv_panel values, dv_panel basis);
/* The sizes of `u` and `vh` choose the full or the reduced form, or, with no columns in `u`, only
 * the values. These are real and descending. */
bool dv_lapack_svd(dv_workspace *work, dv_panel matrix, dv_panel u, dv_panel values, dv_panel vh);

#endif
