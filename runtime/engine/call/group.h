#ifndef DERIVC_ENGINE_CALL_GROUP_H
#define DERIVC_ENGINE_CALL_GROUP_H

#include "heap/tensor.h"

#include <derivc/generated/group_shape.h>

static inline dv_layout dv_layout_of(const dv_tensor *tensor) {
    return (dv_layout){tensor->data, dv_sizes_of(tensor), dv_strides_of(tensor),
                       tensor->dtype == DV_BOOL};
}

/* The dtype of the fusion, or DV_NO_DTYPE if the inputs are not of the kinds that it takes. */
dv_dtype dv_check_group_inputs(const dv_scope *scope, const dv_group *group, const dv_value *in);

#endif
