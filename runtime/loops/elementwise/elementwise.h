/* Running generated elementwise loops on tensors of any layout and dtype. */
#ifndef DERIVC_LOOPS_ELEMENTWISE_ELEMENTWISE_H
#define DERIVC_LOOPS_ELEMENTWISE_ELEMENTWISE_H

#include "heap/values.h"
#include "loops/vector_level.h"

/* Runs the loop for `dtype`, which must exist, over a shape to which the inputs broadcast. An
 * output either has the same elements as an input or does not overlap it. It is NULL if it is not
 * wanted, and gets sums if it is smaller. Unless the kernel can fail, a failure leaves them as they
 * were. */
void dv_run_fused_over(dv_scope *scope, const dv_fused *kernel, dv_dtype dtype, const dv_value *in,
                       dv_ints shape, int64_t numel, dv_tensor *const *outputs);
/* Whether a floating output is better given the shape `target` than stored whole and then summed.
 */
bool dv_sums_within_loop(dv_ints shape, int64_t numel, dv_ints target);

/* For outputs that all have the loop's shape. */
void dv_run_fused(dv_scope *scope, const dv_fused *kernel, dv_dtype dtype, const dv_value *in,
                  dv_tensor *const *outputs);

/* Whether a loop can stand in for ops on this tensor. It would multiply an absent gradient by
 * infinity, where ops pass that on. */
static inline bool dv_suits_loop(const dv_scope *scope, const dv_tensor *tensor) {
    return tensor->storage != &dv_zero_storage && dv_is_ordinary(tensor) &&
           !(dv_is_differentiating(scope) &&
             (dv_is_stale_view(tensor) || dv_is_tracked(scope, tensor)));
}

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
