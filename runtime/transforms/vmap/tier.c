/* The tiers of vmap, and moving tensors into and out of them. */
#include "engine/call/tier.h"
#include "engine/call/ops.h"
#include "transforms/vmap/vmap.h"

#include <inttypes.h>

dv_scope *dv_vmap_open(dv_scope *parent, int64_t size, unsigned flags) {
    dv_scope *scope = parent ? dv_scope_open(parent) : NULL;
    if (!scope)
        return NULL;
    if (size < 0)
        dv_fail(scope, DV_ERROR_ARGUMENT, "vmap_open: the size is %" PRId64, size);
    if (flags & ~(unsigned)(DV_SAME_RANDOMNESS | DV_FORBID_LOOPS))
        dv_fail(scope, DV_ERROR_ARGUMENT, "%u is not a combination of dv_vmap_flag", flags);
    scope->own_batch = (dv_batch_tier){
        .number = dv_next_tier_number(),
        .size = size < 0 ? 0 : size,
        .flags = flags,
        .outer = scope->batch,
        .run = dv_run_under_vmap,
        .write = dv_write_under_vmap,
        .fusions = &dv_fusions_under_vmap,
    };
    scope->batch = &scope->own_batch;
    return scope;
}

dv_open_tiers dv_step_outside(dv_scope *scope, const dv_batch_tier *batch) {
    dv_open_tiers tiers = {scope->batch, scope->modes.tier};
    scope->batch = batch->outer;
    while (scope->modes.tier && scope->modes.tier->number > batch->number)
        scope->modes.tier = scope->modes.tier->outer;
    return tiers;
}

void dv_step_back(dv_scope *scope, dv_open_tiers tiers) {
    scope->batch = tiers.batch;
    scope->modes.tier = tiers.tier;
}

dv_tensor *dv_all_samples(dv_scope *scope, dv_tensor *tensor, const void *batch) {
    if (dv_is_batched_at(tensor, batch))
        return tensor->inner;
    dv_ints shape = dv_joined_shapes(scope, DV_SHAPE(((const dv_batch_tier *)batch)->size),
                                     dv_sizes_of(tensor));
    /* An op that is given only metadata reads no more of the stand-in. */
    return tensor->storage ? dv_expand_if_needed(scope, tensor, shape)
                           : dv_symbolic_zero(scope, tensor->dtype, shape);
}

dv_tensor *dv_as_one_sample(dv_scope *scope, dv_tensor *samples, const void *batch) {
    if (!dv_is_usable(scope))
        return NULL;
    if (dv_is_symbolic_zero(samples))
        return dv_symbolic_zero(scope, samples->dtype, dv_without_first(dv_sizes_of(samples), 1));
    if (samples->kind == DV_SPARSE)
        return dv_fail(scope, DV_ERROR_UNSUPPORTED, DV_SPARSE_IS_NOT_BATCHED);
    return dv_new_batched(scope, samples, ((const dv_batch_tier *)batch)->number);
}

bool dv_is_batched(const dv_tensor *tensor) {
    return tensor && tensor->kind == DV_BATCHED;
}

static bool check_operand(dv_scope *scope, const dv_tensor *tensor) {
    if (!dv_check_is_tensor(scope, tensor, "tensor"))
        return false;
    if (!scope->batch)
        dv_fail(scope, DV_ERROR_ARGUMENT, "the scope has no vmap tier; use dv_vmap_open");
    else if (scope->modes.tier && scope->modes.tier->number > scope->batch->number)
        dv_fail(scope, DV_ERROR_ARGUMENT,
                "the scope's innermost tier is one of forward mode; use the scope of the vmap");
    return dv_is_usable(scope);
}

static dv_tensor *enter_tier(dv_scope *scope, dv_tensor *tensor, int64_t dim) {
    const dv_batch_tier *batch = scope->batch;
    if (dv_is_batched_at(tensor, batch))
        return dv_fail(scope, DV_ERROR_ARGUMENT, "the tensor is already batched at this tier");
    dim = dv_wrap_dim(scope, dim, tensor->rank);
    if (tensor->rank == 0 || tensor->sizes[dim] != batch->size)
        return dv_fail(scope, DV_ERROR_ARGUMENT,
                       "%s does not have %" PRId64 " samples along dimension %" PRId64,
                       dv_describe(tensor).text, batch->size, dim);
    dv_tensor *samples = dv_move_dim_if_needed(scope, tensor, dim, 0);
    dv_tensor *sample = dv_as_one_sample(scope, samples, batch);
    return dv_requires_grad(samples) ? dv_set_requires_grad(scope, sample, true) : sample;
}

dv_tensor *dv_batch(dv_scope *scope, dv_tensor *tensor, int64_t dim) {
    if (!dv_is_usable(scope))
        return NULL;
    dv_tensor *sample = check_operand(scope, tensor) ? enter_tier(scope, tensor, dim) : NULL;
    return dv_explain_error(scope, "batch") == DV_OK ? sample : NULL;
}

dv_tensor *dv_unbatch(dv_scope *scope, dv_tensor *tensor, int64_t dim) {
    if (!dv_is_usable(scope))
        return NULL;
    dv_tensor *samples = NULL;
    if (check_operand(scope, tensor)) {
        dim = dv_wrap_dim(scope, dim, tensor->rank + 1);
        samples = dv_all_samples(scope, tensor, scope->batch);
        if (samples == tensor->inner)
            dv_share_with_scope(scope, samples);
        samples = dv_move_dim_if_needed(scope, samples, 0, dim);
    }
    return dv_explain_error(scope, "unbatch") == DV_OK ? samples : NULL;
}
