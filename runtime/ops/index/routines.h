/* The inner loops of indexing. */
#ifndef DERIVC_OPS_INDEX_ROUTINES_H
#define DERIVC_OPS_INDEX_ROUTINES_H

#include "loops/routines.h"
#include "ops/index/crowds.h"

/* Whether each index is from 0 up to `size`. They are stored in `copy` on the way, unless it is
 * NULL. */
DV_FLOAT64_ROUTINE(check_positions, bool *all_fit, int64_t *copy, dv_ints indices, int64_t size)

/* Pair `i` is row `left_rows[i]` of one contiguous matrix and row `right_rows[i]` of another. */
typedef struct {
    int64_t count, width;
    const int64_t *left_rows, *right_rows;
    void *values; /* one for each pair */
    void *left, *right;
} dv_row_pairs;

/* Adds each value times its right row to its left row, or to that row's total if it is crowded. */
DV_ROUTINE(add_paired_rows, const dv_row_pairs *pairs, const dv_crowds *crowds)
/* Sets each value to the product of its rows. */
DV_ROUTINE(dot_paired_rows, const dv_row_pairs *pairs)

#endif
