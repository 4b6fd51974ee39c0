/* Batched tensors, and running ops on them.
 *
 * A batched tensor has the shape of one sample, and wraps an inner tensor whose first dimension has
 * all of them; that may in turn be batched at an outer tier. An op on batched tensors becomes ops
 * on the inner ones. Those are differentiated as usual, which serves transforms outside the tier;
 * the op itself is differentiated too, which serves those inside. So a batched tensor requires grad
 * whenever its inner one does. */
#ifndef DERIVC_TRANSFORMS_VMAP_VMAP_H
#define DERIVC_TRANSFORMS_VMAP_VMAP_H

#include "heap/values.h"

#include <derivc/vmap.h>

#define DV_SPARSE_IS_NOT_BATCHED "a sparse tensor cannot be batched"

/* ---- tier.c ---- */

/* What to go back to after working outside a tier. */
typedef struct {
    const dv_batch_tier *batch;
    dv_tier *tier;
} dv_open_tiers;

/* Leaves only the tiers of either kind that are outside `batch` active. */
dv_open_tiers dv_step_outside(dv_scope *scope, const dv_batch_tier *batch);
void dv_step_back(dv_scope *scope, dv_open_tiers tiers);

static inline bool dv_is_batched_at(const dv_tensor *tensor, const dv_batch_tier *batch) {
    return tensor->batch_tier == batch->number;
}

/* The tensor under every tier. */
static inline const dv_tensor *dv_outermost(const dv_tensor *tensor) {
    while (tensor->kind == DV_BATCHED)
        tensor = tensor->inner;
    return tensor;
}

/* Both are a dv_tensor_map whose context is the tier. The first gives the inner tensor, or expands
 * one that is not batched there. The second is its inverse, and gives no history. */
dv_tensor *dv_all_samples(dv_scope *scope, dv_tensor *tensor, const void *batch);
dv_tensor *dv_as_one_sample(dv_scope *scope, dv_tensor *samples, const void *batch);

/* ---- call.c and write.c ---- */

/* The members of every dv_batch_tier. */
void dv_run_under_vmap(dv_scope *scope, const dv_invocation *call);
void dv_write_under_vmap(dv_scope *scope, dv_tensor *target, dv_tensor *values);
/* The innermost open tier inside number `outer` whose samples draw their own random numbers. */
const dv_batch_tier *dv_tier_that_draws(const dv_scope *scope, uint64_t outer);
bool dv_has_drawn_since(const dv_scope *scope, const dv_generator *earlier);

/* ---- fused.c ---- */

extern const dv_batched_fusions dv_fusions_under_vmap;
/* Runs an elementwise op's fusion on all samples. False, with nothing done, if the op would be
 * differentiated, or needs its rule for another reason. */
bool dv_run_elementwise_on_samples(dv_scope *scope, const dv_invocation *call);

/* ---- rules.c and loop.c ---- */

/* The op that its `batching:` names under `as`. */
const dv_op *dv_batched_form(const dv_op *op);

/* Both run outside the tier, and store the results of all samples. A rule may decline, by
 * returning false or by failing. */
bool dv_apply_batching_rule(dv_scope *scope, const dv_invocation *call, const dv_batch_tier *batch);
void dv_loop_over_samples(dv_scope *scope, const dv_invocation *call, const dv_batch_tier *batch);

/* ---- jacobian.c ---- */

typedef struct {
    dv_tensors inputs; /* copies, which require grad */
    dv_tensors outputs;
    bool is_recorded; /* something outside wants a derivative of their derivatives */
} dv_trace;

/* Runs the function so that it can be differentiated. It leaves recording on in the scope. */
dv_trace dv_trace_function(dv_scope *scope, dv_function *function, void *context,
                           dv_tensors inputs);

/* ---- ops.c: shapes in scratch memory, and the ops of the spec that vmap calls ---- */

dv_ints dv_joined_shapes(dv_scope *scope, dv_ints first, dv_ints second);

static inline dv_ints dv_without_first(dv_ints shape, int64_t count) {
    return shape.count > count ? (dv_ints){shape.items + count, shape.count - count}
                               : DV_EMPTY(dv_ints);
}

dv_tensor *dv_reshape_if_needed(dv_scope *scope, dv_tensor *tensor, dv_ints shape);
/* Dimensions are not negative. */
dv_tensor *dv_move_dim_if_needed(dv_scope *scope, dv_tensor *tensor, int64_t from, int64_t to);
/* Makes one dimension of `dim` and the next, and the inverse. */
dv_tensor *dv_merge_dims(dv_scope *scope, dv_tensor *tensor, int64_t dim);
dv_tensor *dv_split_dim(dv_scope *scope, dv_tensor *tensor, int64_t dim, int64_t outer_size,
                        int64_t inner_size);
dv_tensor *dv_permuted(dv_scope *scope, dv_tensor *tensor, dv_ints dims);
dv_tensor *dv_strided_view(dv_scope *scope, dv_tensor *tensor, dv_ints shape, dv_ints strides,
                           int64_t offset);
dv_tensors dv_unstacked(dv_scope *scope, dv_tensor *tensor);
dv_tensor *dv_stacked(dv_scope *scope, dv_tensors tensors);
void dv_recorded_write(dv_scope *scope, dv_tensor *target, dv_tensor *values);

#endif
