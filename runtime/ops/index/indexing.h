/* What the kernels that follow indices share. */
#ifndef DERIVC_OPS_INDEX_INDEXING_H
#define DERIVC_OPS_INDEX_INDEXING_H

#include <derivc/types.h>

/* What is done to the indexed tensor. */
typedef enum { DV_READ, DV_WRITE, DV_ADD, DV_ACCESS_COUNT } dv_access;

/* Fails, naming the first that is not, unless each is a position along `dim` of `indexed`. The same
 * pass fills `copy`, unless that is NULL. */
bool dv_require_positions(dv_scope *scope, dv_ints indices, const dv_tensor *indexed, int64_t dim,
                          int64_t *copy);

/* The indices as contiguous int64; NULL, with an error, unless each is an int32 or int64 position
 * along `dim` of `indexed`. */
dv_tensor *dv_checked_indices(dv_scope *scope, dv_tensor *index, const dv_tensor *indexed,
                              int64_t dim);

/* Pairs slice `i` of `rows` with slice `positions[i]` of `table`, along `dim`, in order. The two
 * are contiguous, and have the same dtype and the same sizes in the other dimensions. */
void dv_access_rows(dv_scope *scope, dv_access access, dv_tensor *table, int64_t dim,
                    const int64_t *positions, dv_tensor *rows);

/* A copy of `self` to write into. In place of a repeated zero it may give the sum that a backward
 * pass has offered, so that a lookup in each step of a loop does not make a table each. */
dv_tensor *dv_start_writing(dv_scope *scope, dv_tensor *self);

#endif
