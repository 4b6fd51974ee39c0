/* What the kernels that choose elements by their order return. */
#ifndef DERIVC_OPS_ORDER_PICKED_H
#define DERIVC_OPS_ORDER_PICKED_H

#include "ops/support.h"

typedef struct {
    dv_tensor *values, *indices;
} dv_picked;

static inline dv_picked dv_squeeze_picked(dv_scope *scope, dv_picked picked, int64_t dim) {
    if (dv_failed(scope))
        return (dv_picked){0};
    return (dv_picked){dv_squeeze_cpu(scope, picked.values, dim),
                       dv_squeeze_cpu(scope, picked.indices, dim)};
}

#endif
