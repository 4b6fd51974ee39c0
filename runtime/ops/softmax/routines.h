/* The inner loops of the softmax. */
#ifndef DERIVC_OPS_SOFTMAX_ROUTINES_H
#define DERIVC_OPS_SOFTMAX_ROUTINES_H

#include "loops/routines.h"

#include <stdatomic.h>

/* Lines that are not empty. A backward routine reads the forward one's result as `values`. The
 * result may be the same memory as an operand. */
typedef struct {
    dv_line_shape shape;
    bool has_line_per_lane; /* or else `inner` is 1, and each line fills vectors of its own */
    const void *values, *gradient;
    void *result;
    /* Unless NULL, this is set if a line may be beyond the routine: one that is not finite for
     * softmax_backward, and one whose scores, or gradients, are nearly equal for the logarithm. */
    atomic_bool *needs_care;
} dv_softmax_lines;

/* In bytes. */
static inline int64_t dv_softmax_scratch_size(const dv_softmax_lines *lines, dv_dtype dtype) {
    int64_t size = lines->has_line_per_lane ? DV_WIDEST_VECTOR : (int64_t)dv_dtype_size(dtype);
    return 2 * (lines->shape.length * size + DV_WIDEST_VECTOR);
}

/* The items are the lines of a dv_softmax_lines. */
DV_SHARED_ROUTINE(softmax)
DV_SHARED_ROUTINE(softmax_or_zeros)
DV_SHARED_ROUTINE(softmax_backward)
DV_SHARED_ROUTINE(strong_softmax_backward)
DV_SHARED_ROUTINE(log_softmax)
DV_SHARED_ROUTINE(log_softmax_backward)

#endif
