/* The inner loop of attention. */
#ifndef DERIVC_OPS_ATTENTION_ROUTINES_H
#define DERIVC_OPS_ATTENTION_ROUTINES_H

#include "loops/routines.h"

/* A row for each of some queries, and a column for each key. Rows start at multiples of
 * DV_WIDEST_VECTOR, and what lies between them may be overwritten. */
typedef struct {
    void *weights; /* the scores, which become their softmax */
    void *slopes;  /* NULL, or the gradient of the weights, which becomes that of the scores */
    int64_t rows, columns, stride;
    int64_t first_length; /* the keys that the first row sees; each further one sees one more */
    dv_matrix visible;    /* booleans that hide more, unless `data` is NULL */
} dv_score_tile;

/* A row that sees no key gets zeros. Any number that is not finite spreads, even from a hidden key.
 */
DV_ROUTINE(weigh_scores, const dv_score_tile *tile)

#endif
