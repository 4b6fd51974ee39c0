/* A product reads a panel in short runs, far apart, which the processor does not foresee. So it
 * asks for the next panel, a few runs at a time, while it computes with this one. */
#ifndef DERIVC_OPS_MATMUL_PREFETCH_H
#define DERIVC_OPS_MATMUL_PREFETCH_H

#include "loops/matrix.h"

/* The runs that are yet to be asked for. Lengths are in bytes. */
typedef struct {
    const char *first;
    int64_t count, length, stride;
    int64_t per_step;
} dv_prefetch;

/* For the panel of `whole` that comes after `part`, which starts at `row` and `column`: the one to
 * its right, or else the first of the rows below. It is to be done in `steps`. */
void dv_plan_prefetch(dv_prefetch *ahead, const dv_matrix *whole, const dv_matrix *part,
                      int64_t row, int64_t column, int64_t element_size, int64_t steps);
void dv_prefetch_step(dv_prefetch *ahead);

#endif
