/* The inner loops of attention. */
#ifndef DERIVC_OPS_ATTENTION_ROUTINES_H
#define DERIVC_OPS_ATTENTION_ROUTINES_H

#include "loops/routines.h"

/* A row for each query and a column for each key: booleans, of which false hides the key, or
 * numbers that are added to the scores, of which -inf hides it. */
typedef struct {
    dv_matrix matrix; /* its `data` is NULL if there is no mask */
    dv_dtype dtype;   /* bool, or that of the scores */
} dv_score_mask;

/* Drops the weights that `_kept_weights` does not keep. */
typedef struct {
    dv_matrix seeds; /* two int64 for each query; `data` is NULL if nothing is dropped */
    double probability;
} dv_weight_dropout;

/* A row for each of some queries, and a column for each key. Rows start at multiples of
 * DV_WIDEST_VECTOR, and what lies between them may be overwritten. */
typedef struct {
    void *weights; /* the scores, which become their softmax, after dropout */
    void *slopes;  /* NULL, or the gradient of the weights, which becomes that of the scores */
    int64_t rows, columns, stride;
    int64_t first_length; /* the keys that the first row sees; each further one sees one more */
    dv_score_mask mask;
    dv_weight_dropout dropout;
} dv_score_tile;

/* Takes off the last columns that the mask hides from every row, but leaves at least one. */
DV_ROUTINE(trim_tile, dv_score_tile *tile)

/* A row that sees no key gets zeros. Any number that is not finite spreads, even from a hidden key.
 */
DV_ROUTINE(weigh_scores, const dv_score_tile *tile)

/* Adds to rows that are `target_stride` apart, which may be 0. The source has contiguous rows. */
DV_ROUTINE(add_to_rows, void *target, int64_t target_stride, const dv_matrix *source)

#endif
