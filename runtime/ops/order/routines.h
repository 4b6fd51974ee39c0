/* The inner loops of searches for the largest element. */
#ifndef DERIVC_OPS_ORDER_ROUTINES_H
#define DERIVC_OPS_ORDER_ROUTINES_H

#include "loops/routines.h"

/* The searches give the first of equals, and NaN beats every number. Positions are below 2^31. */

typedef struct {
    dv_line_shape shape; /* `inner`, or `length` if that is 1, is at least DV_MOST_LANES */
    bool wants_largest;
    const void *elements;
    void *values;
    int64_t *positions;
} dv_extremes;

/* The items are the outer dimension of a dv_extremes. */
DV_SHARED_ROUTINE(find_extremes)

/* The pixels of one window along one axis, as offsets in a plane. There is at least one. */
typedef struct {
    int64_t first, end, step;
} dv_span;

typedef struct {
    const dv_span *spans[3]; /* of the windows along each axis */
    int64_t counts[3];
    int64_t plane_count, pixels, windows;
    const void *planes;
    int64_t *positions;
} dv_window_search;

/* The items are groups of DV_MOST_LANES planes of a dv_window_search, and the last also takes the
 * remainder. `scratch` has a widest vector per pixel. */
DV_SHARED_ROUTINE(search_windows)

#endif
