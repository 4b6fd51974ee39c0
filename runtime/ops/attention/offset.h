/* The offset that all keys, or all values, of a head share. */
#ifndef DERIVC_OPS_ATTENTION_OFFSET_H
#define DERIVC_OPS_ATTENTION_OFFSET_H

#include "loops/matrix.h"

/* Whether a column of a boolean matrix has a true. It looks where a causal mask has one first. */
bool dv_is_seen(dv_matrix visible, int64_t column);

/* The matrices less the offset of those of their first `seen` rows that a query sees; themselves if
 * there is none. `visible` is NULL, or has a column for each row. */
const dv_tensor *dv_without_offset(dv_scope *scope, const dv_tensor *matrices, int64_t seen,
                                   const dv_tensor *visible);

#endif
