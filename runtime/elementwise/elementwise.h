/* Running generated elementwise loops on tensors of any layout and dtype. */
#ifndef DERIVC_ELEMENTWISE_ELEMENTWISE_H
#define DERIVC_ELEMENTWISE_ELEMENTWISE_H

#include "elementwise/vector_level.h"
#include "tensor/values.h"

/* Runs the loop for `dtype`, which must exist. The outputs have one shape, to which the inputs
 * broadcast; each either has the same elements as an input or does not overlap it. Unless the
 * kernel can fail, a failure leaves the outputs as they were. */
void dv_run_fused(dv_scope *scope, const dv_fused *kernel, dv_dtype dtype, const dv_value *in,
                  dv_tensor *const *outputs);

/* What an elementwise op makes of its arguments. */
typedef struct {
    dv_ints shape;
    dv_dtype computed; /* the dtype that it computes in */
    dv_dtype result;
} dv_elementwise_plan;

bool dv_plan_elementwise(dv_scope *scope, const dv_invocation *call, dv_elementwise_plan *plan);
/* Runs the op into given tensors of the planned shape, as dv_run_fused does. */
void dv_run_elementwise_into(dv_scope *scope, const dv_invocation *call,
                             const dv_elementwise_plan *plan, dv_tensor *const *outputs);
/* Stores new tensors, or symbolic zeros, in the results. */
void dv_run_elementwise(dv_scope *scope, const dv_invocation *call);

#endif
