/* The inner loops of indexing. */
#ifndef DERIVC_OPS_INDEX_ROUTINES_H
#define DERIVC_OPS_INDEX_ROUTINES_H

#include "loops/routines.h"

/* Whether each index is from 0 up to `size`. They are stored in `copy` on the way, unless it is
 * NULL. */
DV_FLOAT64_ROUTINE(check_positions, bool *all_fit, int64_t *copy, dv_ints indices, int64_t size)

#endif
