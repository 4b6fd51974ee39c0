/* What becomes of an op while a vmap is open. */
#include "engine/call/autograd.h"
#include "engine/call/dispatch.h"
#include "transforms/vmap/vmap.h"

#include <string.h>

const dv_batch_tier *dv_tier_that_draws(const dv_scope *scope, uint64_t outer) {
    const dv_batch_tier *batch = scope->batch;
    while (batch && (batch->flags & DV_SAME_RANDOMNESS))
        batch = batch->outer;
    return batch && batch->number > outer ? batch : NULL;
}

bool dv_has_drawn_since(const dv_scope *scope, const dv_generator *earlier) {
    return memcmp(scope->generator, earlier, sizeof *earlier) != 0;
}

/* An op may give a placeholder for a result that it was not asked for. */
static bool has_all_samples(const dv_invocation *call, const dv_batch_tier *batch) {
    for (int i = 0; i < call->op->schema.return_count; i++) {
        dv_tensors results = dv_result_tensors(call, i);
        for (int64_t item = 0; item < results.count; item++)
            if (results.items[item]->rank == 0 || results.items[item]->sizes[0] != batch->size)
                return false;
    }
    return true;
}

/* The loop finds the right result where a rule fails for a reason of its own, and otherwise gives
 * the error in the shapes of one sample. */
static bool try_rule(dv_scope *scope, const dv_invocation *call, const dv_batch_tier *batch) {
    if (dv_apply_batching_rule(scope, call, batch) && dv_is_usable(scope) &&
        has_all_samples(call, batch))
        return true;
    if (scope->status != DV_ERROR_MEMORY)
        scope->status = DV_OK;
    return false;
}

/* Unless an outer tier has, which lasts longer. */
static void freeze_storage(const dv_batch_tier *batch, dv_storage *storage) {
    uint64_t earlier = atomic_load(&storage->frozen_by);
    for (const dv_batch_tier *outer = batch->outer; outer; outer = outer->outer)
        if (outer->number == earlier)
            return;
    atomic_store(&storage->frozen_by, batch->number);
}

/* A loop makes copies where a view op promises views, so neither side may change. */
static void freeze(const dv_invocation *call, const dv_batch_tier *batch) {
    freeze_storage(batch, call->arguments[0].tensor->storage);
    for (int i = 0; i < call->op->schema.return_count; i++) {
        dv_tensors results = dv_result_tensors(call, i);
        for (int64_t item = 0; item < results.count; item++)
            if (results.items[item]->storage)
                freeze_storage(batch, results.items[item]->storage);
    }
}

static bool is_pointwise_region(const dv_op *op) {
    return op->batching && op->batching->kind == DV_BATCHING_POINTWISE;
}

/* False if it is a region that its rule does not suit, which leaves nothing done. */
static bool compute_at(dv_scope *scope, const dv_invocation *call, const dv_batch_tier *batch) {
    const dv_op *op = call->op;
    dv_frame frame = dv_enter_frame(scope);
    dv_open_tiers tiers = dv_step_outside(scope, batch);
    bool loops = call->batch_tier != batch->number || !try_rule(scope, call, batch);
    if (loops && is_pointwise_region(op)) {
        dv_step_back(scope, tiers);
        dv_leave_frame(scope, &frame, 0);
        return false;
    }
    if (loops)
        dv_loop_over_samples(scope, call, batch);
    dv_step_back(scope, tiers);
    for (int i = 0; i < op->schema.return_count && dv_is_usable(scope); i++)
        call->results[i] = dv_map_tensors(scope, &op->schema.returns[i], call->results[i],
                                          dv_as_one_sample, batch);
    dv_return_results(scope, &frame, call);
    if (op->form == DV_OP_VIEW && dv_is_usable(scope)) {
        if (loops)
            freeze(call, batch);
        else
            dv_link_views(scope, call);
    }
    return true;
}

static void compute_once(dv_scope *scope, const dv_invocation *call) {
    const dv_batch_tier *batch = scope->batch;
    scope->batch = NULL;
    dv_compute(scope, call);
    scope->batch = batch;
}

void dv_run_under_vmap(dv_scope *scope, const dv_invocation *call) {
    if (call->op->batching && call->op->batching->kind == DV_BATCHING_INLINE) {
        call->op->body(scope, call->arguments, call->results);
        return;
    }
    if (call->op->batching && call->op->batching->kind == DV_BATCHING_SUBSTITUTE) {
        dv_call(scope, dv_batched_form(call->op), call->arguments, call->results);
        return;
    }
    if (call->batch_tier && call->op->form == DV_OP_ELEMENTWISE &&
        dv_run_elementwise_on_samples(scope, call))
        return;
    dv_invocation batched = *call;
    dv_generator generator = *scope->generator;
    if (!call->batch_tier) {
        compute_once(scope, call);
    } else if (!compute_at(scope, call, dv_find_batch_tier(scope, call->batch_tier))) {
        call->op->body(scope, call->arguments, call->results);
        return;
    }

    /* No op declares that it is random: one that turns out to be runs again, for each sample. */
    const dv_batch_tier *drawing = dv_tier_that_draws(scope, call->batch_tier);
    if (drawing && dv_is_usable(scope) && dv_has_drawn_since(scope, &generator)) {
        *scope->generator = generator;
        compute_at(scope, call, drawing);
        batched.batch_tier = drawing->number;
    }
    if ((call->with_history | call->with_tangents) && dv_is_usable(scope))
        dv_differentiate_call(scope, &batched);
}
