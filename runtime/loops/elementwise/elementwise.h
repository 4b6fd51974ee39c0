/* Running fusions on tensors of any layout and dtype. */
#ifndef DERIVC_LOOPS_ELEMENTWISE_ELEMENTWISE_H
#define DERIVC_LOOPS_ELEMENTWISE_ELEMENTWISE_H

#include "heap/values.h"
#include "loops/vector_level.h"

/* Runs the fusion for `dtype`, which must exist, over a shape to which the inputs broadcast. An
 * output either has the same elements as an input or does not overlap it. It is NULL if it is not
 * wanted, and gets sums if it is smaller. With batched inputs it is from dv_new_fusion_output.
 * Unless the kernel can fail, a failure leaves them as they were. */
void dv_run_fused_over(dv_scope *scope, const dv_fused *kernel, dv_dtype dtype, const dv_value *in,
                       dv_ints shape, int64_t numel, dv_tensor *const *outputs);
/* The same, for at least one element, on ordinary tensors: the inputs, and then the outputs. */
void dv_run_on_operands(dv_scope *scope, const dv_fused *kernel, dv_dtype dtype, const dv_value *in,
                        dv_ints shape, int64_t numel, dv_tensor *const *operands);
/* Whether a floating output is better given the shape `target` than stored whole and then summed.
 */
bool dv_sums_within_fusion(dv_ints shape, int64_t numel, dv_ints target);

/* For outputs that all have the fusion's shape. */
void dv_run_fused(dv_scope *scope, const dv_fused *kernel, dv_dtype dtype, const dv_value *in,
                  dv_tensor *const *outputs);

/* Whether a fusion can stand in for ops on this tensor. It would multiply an absent gradient by
 * infinity, where ops pass that on. */
static inline bool dv_suits_fusion(const dv_scope *scope, const dv_tensor *tensor) {
    for (;; tensor = tensor->inner) {
        if (dv_is_differentiating(scope) &&
            (dv_is_stale_view(tensor) || dv_is_tracked(scope, tensor)))
            return false;
        if (dv_is_ordinary(tensor))
            return tensor->storage != &dv_zero_storage;
        if (!dv_find_batch_tier(scope, tensor->batch_tier))
            return false;
    }
}

/* What a tier of vmap does for the functions below, and for dv_run_fused_over. */
struct dv_batched_fusions {
    bool (*has_tiers_of_fusion)(const dv_scope *scope, const dv_fused *kernel, const dv_value *in,
                                uint64_t sources);
    dv_tensor *(*new_output)(dv_scope *scope, const dv_fused *kernel, const dv_value *in,
                             dv_dtype dtype, dv_ints shape);
    void (*run)(dv_scope *scope, const dv_fused *kernel, dv_dtype dtype, const dv_value *in,
                dv_ints shape, dv_tensor **operands);
};

/* A tensor that is batched at each tier at which an input of the fusion is. */
static inline dv_tensor *dv_new_fusion_output(dv_scope *scope, const dv_fused *kernel,
                                              const dv_value *in, dv_dtype dtype, dv_ints shape) {
    return scope->batch ? scope->batch->fusions->new_output(scope, kernel, in, dtype, shape)
                        : dv_new_tensor(scope, dtype, shape);
}

/* Whether ops on the tensors at the positions in `sources` would give a result of those tiers. */
static inline bool dv_has_tiers_of_fusion(const dv_scope *scope, const dv_fused *kernel,
                                          const dv_value *in, uint64_t sources) {
    return !scope->batch || scope->batch->fusions->has_tiers_of_fusion(scope, kernel, in, sources);
}

/* What an elementwise op makes of its arguments. */
typedef struct {
    dv_ints shape;
    dv_dtype computed; /* the dtype that it computes in */
    dv_dtype result;
} dv_elementwise_plan;

/* The fusion for bool works in int64, where 0.5 would be false, and one for complex64 may work in
 * complex128, where a number would not equal its own rounding. So such inputs are cast first. */
static inline bool dv_casts_inputs(const dv_elementwise_plan *plan) {
    return plan->result == DV_BOOL && (plan->computed == DV_BOOL || plan->computed == DV_COMPLEX64);
}

bool dv_plan_elementwise(dv_scope *scope, const dv_invocation *call, dv_elementwise_plan *plan);
/* Runs the op into given tensors of the planned shape, as dv_run_fused does. */
void dv_run_elementwise_into(dv_scope *scope, const dv_invocation *call,
                             const dv_elementwise_plan *plan, dv_tensor *const *outputs);
/* Stores new tensors, or symbolic zeros, in the results. */
void dv_run_elementwise(dv_scope *scope, const dv_invocation *call);

#endif
