/* One matrix of a batch, of any floating-point or complex dtype. The kernels of linear algebra copy
 * each into a column-major panel, work on it there, and copy it out. */
#ifndef DERIVC_OPS_LINALG_PANEL_H
#define DERIVC_OPS_LINALG_PANEL_H

#include "ops/support.h"

#include <complex.h>

/* Strides are in elements. */
typedef struct {
    char *data;
    dv_dtype dtype;
    int64_t rows, columns;
    int64_t row_stride, column_stride;
} dv_panel;

/* ---- Batches: tensors whose last two dimensions are those of matrices ---- */

/* These fail with a message that calls the tensor `name`. */
bool dv_require_matrices(dv_scope *scope, const char *name, const dv_tensor *tensor);
bool dv_require_square(dv_scope *scope, const char *name, const dv_tensor *tensor);

dv_ints dv_batch_shape(const dv_tensor *matrices);
/* The number of matrices, or 0 if they have no elements. */
int64_t dv_panel_count(const dv_tensor *matrices);
/* `index` counts in row-major order. Panel 0 gives the sizes even of an empty batch. */
dv_panel dv_panel_at(const dv_tensor *matrices, int64_t index);
/* One item of a contiguous batch of vectors, as a column. */
dv_panel dv_column_at(const dv_tensor *vectors, int64_t index);
/* An uninitialised tensor with an item of that shape for each of `matrices`. */
dv_tensor *dv_new_batch(dv_scope *scope, const dv_tensor *matrices, dv_dtype dtype, dv_ints item);
void dv_fill_with_identities(dv_tensor *matrices);
/* "the matrix" or "the matrix at [1, 0]", for messages. */
dv_text dv_describe_panel(const dv_tensor *matrices, int64_t index);

/* ---- Panels ---- */

/* Column-major, in scratch memory. On failure its data is NULL. */
dv_panel dv_new_panel(dv_scope *scope, dv_dtype dtype, int64_t rows, int64_t columns);
/* Room for one of the matrices, or an empty panel if there are none. */
dv_panel dv_new_panel_for(dv_scope *scope, const dv_tensor *matrices);
/* Copies, and converts, the top left corner that both have. */
void dv_copy_panel(dv_panel target, dv_panel source);
void dv_set_identity(dv_panel panel);
/* Zeroes what lies outside the upper, or the lower, triangle of a panel that is packed by rows or
 * by columns. */
void dv_keep_triangle(dv_panel panel, bool upper);
/* Whether the real and imaginary sizes of every element have a finite sum in its dtype. */
bool dv_panel_is_finite(dv_panel panel);

double complex dv_panel_get(dv_panel panel, int64_t row, int64_t column);
void dv_panel_set(dv_panel panel, int64_t row, int64_t column, double complex value);

static inline dv_panel dv_transposed_panel(dv_panel panel) {
    return (dv_panel){panel.data, panel.dtype,         panel.columns,
                      panel.rows, panel.column_stride, panel.row_stride};
}

static inline int64_t dv_shorter_side(dv_panel panel) {
    return panel.rows < panel.columns ? panel.rows : panel.columns;
}

#endif
