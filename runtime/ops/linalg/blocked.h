/* Large factorisations, cut into blocks that our threads give to LAPACK and BLAS side by side.
 * Panels are column-major, and must meet the conditions of lapack.h. */
#ifndef DERIVC_OPS_LINALG_BLOCKED_H
#define DERIVC_OPS_LINALG_BLOCKED_H

#include "ops/linalg/panel.h"

/* Whether the matrix is large enough, and there are threads. */
bool dv_gains_from_blocks(dv_panel matrix);

/* These work in place, and return what LAPACK's `info` would be. */
int dv_blocked_cholesky(dv_panel matrix, bool upper);
int dv_blocked_lu(dv_panel matrix, int32_t *pivots);

/* Room for dv_blocked_qr. It has one part, and no memory, unless the matrix gains from blocks. */
typedef struct {
    int parts;
    dv_panel triangles; /* the factor of each block of reflectors */
    dv_panel scratch;   /* a square for each part */
} dv_blocked_reflectors;

dv_blocked_reflectors dv_new_blocked_reflectors(dv_scope *scope, dv_panel matrix);
/* Overwrites the matrix with R and the reflectors. */
void dv_blocked_qr(dv_blocked_reflectors room, dv_panel matrix);
/* From what that left, as many columns of Q as `q` has. */
void dv_blocked_form_q(dv_blocked_reflectors room, dv_panel reflectors, dv_panel q);

/* The two below take any size, and leave a small one whole. */

/* The arguments of BLAS's trsm. */
typedef struct {
    bool left, upper, unit_diagonal;
    const char *transpose;
    dv_panel triangle, sides;
    int factor;
} dv_triangular_system;

void dv_solve_side_by_side(dv_triangular_system system);
/* For a triangle with no zero on its diagonal. */
void dv_invert_in_halves(dv_panel matrix, bool upper);

#endif
