/* The offset that all keys, or all values, of a head share. */
#ifndef DERIVC_OPS_ATTENTION_OFFSET_H
#define DERIVC_OPS_ATTENTION_OFFSET_H

#include <derivc/types.h>

/* The matrices less the offset of those of their first `seen` rows that a query sees; themselves if
 * there is none. `mask` is NULL, or has a column for each row. */
const dv_tensor *dv_without_offset(dv_scope *scope, const dv_tensor *matrices, int64_t seen,
                                   const dv_tensor *mask);

#endif
