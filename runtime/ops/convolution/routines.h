/* The inner loops of depthwise convolution. */
#ifndef DERIVC_OPS_CONVOLUTION_ROUTINES_H
#define DERIVC_OPS_CONVOLUTION_ROUTINES_H

#include "loops/routines.h"

/* result[i] = start + the sum over the taps of weights[tap] * source[i + offsets[tap]]. `length` is
 * a multiple of DV_STENCIL_MULTIPLE. */
enum { DV_STENCIL_MULTIPLE = 4 * DV_MOST_LANES };
typedef struct {
    const void *weights;
    const int64_t *offsets;
    int64_t taps;
    double start;
} dv_stencil;
DV_ROUTINE(apply_stencil, void *result, const void *source, int64_t length,
           const dv_stencil *stencil)

#endif
