/* Fusions on batched tensors: each tier of vmap is one more dimension of the fusion. */
#include "loops/elementwise/elementwise.h"
#include "transforms/vmap/vmap.h"

static bool has_tier(const dv_tensor *tensor, const dv_batch_tier *batch) {
    while (tensor->batch_tier > batch->number)
        tensor = tensor->inner;
    return dv_is_batched_at(tensor, batch);
}

static bool fusion_has_tier(const dv_fused *kernel, const dv_value *in,
                            const dv_batch_tier *batch) {
    for (int i = 0; i < kernel->input_count; i++)
        if (has_tier(in[kernel->inputs[i]].tensor, batch))
            return true;
    return false;
}

static bool has_tiers_of_fusion(const dv_scope *scope, const dv_fused *kernel, const dv_value *in,
                                uint64_t sources) {
    for (const dv_batch_tier *batch = scope->batch; batch; batch = batch->outer) {
        bool is_found = false;
        for (uint64_t rest = sources; rest; rest &= rest - 1)
            is_found |= has_tier(in[__builtin_ctzll(rest)].tensor, batch);
        if (is_found != fusion_has_tier(kernel, in, batch))
            return false;
    }
    return true;
}

static dv_tensor *new_output_from(dv_scope *scope, const dv_batch_tier *batch,
                                  const dv_fused *kernel, const dv_value *in, dv_dtype dtype,
                                  dv_ints shape) {
    while (batch && !fusion_has_tier(kernel, in, batch))
        batch = batch->outer;
    if (!batch)
        return dv_new_tensor(scope, dtype, shape);
    dv_tensor *samples = new_output_from(scope, batch->outer, kernel, in, dtype,
                                         dv_joined_shapes(scope, DV_SHAPE(batch->size), shape));
    dv_tensor *output = samples ? dv_new_batched(scope, samples, batch->number) : NULL;
    dv_drop(scope, samples);
    return output;
}

static dv_tensor *new_output(dv_scope *scope, const dv_fused *kernel, const dv_value *in,
                             dv_dtype dtype, dv_ints shape) {
    return new_output_from(scope, scope->batch, kernel, in, dtype, shape);
}

/* The tiers of a fusion, from the innermost. */
typedef struct {
    const dv_batch_tier *items[DV_MAX_RANK];
    int count;
} tiers;

/* A header that owns nothing, with a dimension for each tier and then `sample_rank` more. */
typedef struct {
    dv_tensor tensor;
    int64_t layout[2 * DV_MAX_RANK];
} flat_tensor;

static dv_tensor *flatten(flat_tensor *flat, const dv_tensor *tensor, const tiers *open,
                          int sample_rank) {
    const dv_tensor *whole = dv_outermost(tensor);
    int rank = open->count + sample_rank;
    flat->tensor = (dv_tensor){.dtype = whole->dtype,
                               .rank = rank,
                               .numel = whole->numel,
                               .sizes = flat->layout,
                               .data = whole->data,
                               .storage = whole->storage,
                               .is_contiguous = whole->is_contiguous};
    for (int dim = rank, own = whole->rank; dim-- > 0;) {
        bool is_own = dim >= open->count ? dim >= rank - tensor->rank
                                         : has_tier(tensor, open->items[open->count - 1 - dim]);
        own -= is_own;
        flat->layout[dim] = is_own ? whole->sizes[own] : 1;
        flat->layout[rank + dim] = is_own ? dv_strides_of(whole)[own] : 0;
    }
    return &flat->tensor;
}

static void run(dv_scope *scope, const dv_fused *kernel, dv_dtype dtype, const dv_value *in,
                dv_ints shape, dv_tensor **operands) {
    tiers open = {.count = 0};
    int64_t sample_rank = shape.count;
    for (const dv_batch_tier *batch = scope->batch; batch; batch = batch->outer) {
        if (!fusion_has_tier(kernel, in, batch))
            continue;
        shape = dv_joined_shapes(scope, DV_SHAPE(batch->size), shape);
        if (open.count < DV_MAX_RANK)
            open.items[open.count++] = batch;
    }
    int64_t numel = dv_checked_numel(scope, dtype, shape);
    if (numel <= 0)
        return;
    flat_tensor flat[DV_MAX_OPERANDS];
    for (int i = 0; i < kernel->input_count + kernel->output_count; i++)
        if (operands[i] && !dv_is_ordinary(operands[i]))
            operands[i] = flatten(&flat[i], operands[i], &open, (int)sample_rank);
    dv_run_on_operands(scope, kernel, dtype, in, shape, numel, operands);
}

const dv_batched_fusions dv_fusions_under_vmap = {has_tiers_of_fusion, new_output, run};

bool dv_run_elementwise_on_samples(dv_scope *scope, const dv_invocation *call) {
    const dv_elementwise *elementwise = call->op->elementwise;
    const dv_fused *kernel = &elementwise->kernel;
    for (int i = 0; i < kernel->input_count; i++)
        if (!dv_suits_fusion(scope, call->arguments[kernel->inputs[i]].tensor))
            return false;
    dv_elementwise_plan plan;
    if (!dv_plan_elementwise(scope, call, &plan))
        return true;
    if (dv_casts_inputs(&plan))
        return false;
    dv_tensor *outputs[DV_MAX_RETURNS] = {NULL};
    for (int i = 0; i < kernel->output_count; i++)
        call->results[i].tensor = outputs[i] =
            new_output(scope, kernel, call->arguments, plan.result, plan.shape);
    if (dv_is_usable(scope))
        dv_run_fused(scope, kernel, plan.computed, call->arguments, outputs);
    return true;
}
