/* The inner loops of sampling. */
#ifndef DERIVC_OPS_POOLING_ROUTINES_H
#define DERIVC_OPS_POOLING_ROUTINES_H

#include "loops/routines.h"

enum { DV_MOST_TAPS = 4 };
/* Pixels outside are zero, or copy the nearest, or mirror the image at its edges or at the centres
 * of its outermost pixels. */
typedef enum { DV_ZEROS, DV_BORDER, DV_MIRROR_AT_EDGES, DV_MIRROR_AT_CENTRES } dv_outside;

/* One image, of two or three axes, and the points at which it is read. */
typedef struct {
    dv_ints lengths;
    int64_t channels, area, count;
    const void *positions; /* in pixels, with a row per axis */
    dv_ints orders;        /* of the derivative along each axis */
    int taps;              /* per axis: 1, 2, or with two axes 4 */
    dv_outside outside;
} dv_image_points;

/* `samples` has a row per channel. The second adds the adjoint of the first to `image`. */
DV_ROUTINE(sample_image, void *samples, const void *image, const dv_image_points *points)
DV_ROUTINE(spread_over_image, double *image, const void *samples, const dv_image_points *points)

#endif
