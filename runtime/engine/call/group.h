#ifndef DERIVC_ENGINE_CALL_GROUP_H
#define DERIVC_ENGINE_CALL_GROUP_H

#include "heap/tensor.h"

#include <derivc/generated/group_shape.h>

/* The dtype of the fusion, or DV_NO_DTYPE if the inputs are not of the kinds that it takes. */
dv_dtype dv_check_group_inputs(const dv_scope *scope, const dv_group *group, const dv_value *in);

#endif
