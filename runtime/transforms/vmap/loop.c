/* The fallback for an op with no batching rule: one call per sample. */
#include "engine/call/ops.h"
#include "transforms/vmap/vmap.h"

#include <inttypes.h>

/* The samples of each batched argument, in the order in which dv_map_tensors meets them. */
typedef struct {
    const dv_batch_tier *batch;
    dv_tensors *samples;
    int64_t *next;
    int64_t index;
} slicing;

/* An empty batch still needs the shapes of the results, so the op runs once, on zeros, or if it
 * refuses those, on ones. Being a sum of no samples, they keep the history. */
static dv_tensors stand_in(dv_scope *scope, const dv_tensor *tensor, int filler) {
    dv_tensor *zeros = dv_sum_if_needed(scope, tensor->inner, dv_sizes_of(tensor));
    dv_tensor *filled = dv_recorded_sum(scope, zeros, dv_wrap_number(scope, dv_int(filler)));
    return dv_own_tensors(scope, DV_TENSORS(dv_cast_if_needed(scope, filled, tensor->dtype)));
}

static dv_tensors *slice_arguments(dv_scope *scope, const dv_invocation *call,
                                   const dv_batch_tier *batch, int filler) {
    int64_t count = 0;
    for (int i = 0; i < call->op->schema.parameter_count; i++)
        count += dv_argument_tensors(call, i).count;
    dv_tensors *samples = dv_scratch(scope, count, sizeof *samples);
    count = 0;
    for (int i = 0; samples && i < call->op->schema.parameter_count; i++) {
        dv_tensors tensors = dv_argument_tensors(call, i);
        for (int64_t item = 0; item < tensors.count; item++) {
            const dv_tensor *tensor = tensors.items[item];
            if (dv_is_batched_at(tensor, batch))
                samples[count++] = batch->size > 0 ? dv_unstacked(scope, tensor->inner)
                                                   : stand_in(scope, tensor, filler);
        }
    }
    return samples;
}

static dv_tensor *pick_sample(dv_scope *scope, dv_tensor *tensor, const void *context) {
    (void)scope;
    const slicing *how = context;
    return dv_is_batched_at(tensor, how->batch) ? how->samples[(*how->next)++].items[how->index]
                                                : tensor;
}

/* Returns the results of each sample in turn. */
static dv_value *run_samples(dv_scope *scope, const dv_invocation *call, const dv_batch_tier *batch,
                             int64_t count, int filler) {
    const dv_schema *schema = &call->op->schema;
    dv_tensors *samples = slice_arguments(scope, call, batch, filler);
    dv_value *results = dv_scratch(scope, count, (size_t)schema->return_count * sizeof *results);
    dv_generator generator = *scope->generator;
    for (int64_t index = 0; index < count && dv_is_usable(scope); index++) {
        dv_value arguments[DV_MAX_PARAMETERS];
        slicing how = {batch, samples, &(int64_t){0}, index};
        for (int i = 0; i < schema->parameter_count; i++)
            arguments[i] = dv_map_tensors(scope, &schema->parameters[i], call->arguments[i],
                                          pick_sample, &how);
        if (batch->flags & DV_SAME_RANDOMNESS)
            *scope->generator = generator;
        dv_call(scope, call->op, arguments, results + index * schema->return_count);
        if (batch->size > 0)
            dv_explain_error(scope, "sample %" PRId64, index);
        else
            dv_explain_error(scope, "on a stand-in for an empty batch");
    }
    return results;
}

static dv_tensor *join_samples(dv_scope *scope, dv_tensors samples, const dv_batch_tier *batch) {
    dv_tensor *first = samples.items[0];
    if (first->kind == DV_SPARSE)
        return dv_fail(scope, DV_ERROR_UNSUPPORTED, DV_SPARSE_IS_NOT_BATCHED);
    for (int64_t i = 1; i < samples.count; i++)
        if (samples.items[i]->dtype != first->dtype ||
            !dv_shapes_equal(dv_sizes_of(samples.items[i]), dv_sizes_of(first)))
            return dv_fail(scope, DV_ERROR_UNSUPPORTED,
                           "sample 0 gives %s, but sample %" PRId64
                           " gives %s; under vmap, a shape cannot depend on values",
                           dv_describe(first).text, i, dv_describe(samples.items[i]).text);
    if (first == DV_NONE)
        return DV_NONE;
    return batch->size > 0 ? dv_stacked(scope, samples)
                           : dv_recorded_copy(scope, dv_all_samples(scope, first, batch));
}

/* `results` has one return of `count` samples, `step` values apart. */
static dv_value join_return(dv_scope *scope, const dv_parameter *returned, const dv_value *results,
                            int64_t count, int step, const dv_batch_tier *batch) {
    int64_t length = dv_tensors_in(returned, results).count;
    for (int64_t index = 1; index < count; index++)
        if (dv_tensors_in(returned, &results[index * step]).count != length)
            dv_fail(scope, DV_ERROR_UNSUPPORTED, "the samples give lists of different lengths");
    if (returned->kind != DV_KIND_TENSOR)
        dv_fail(scope, DV_ERROR_UNSUPPORTED, "under vmap, an op can return only tensors");
    dv_tensor **joined = dv_scratch(scope, length, sizeof(dv_tensor *));
    dv_tensor **samples = dv_scratch(scope, count, sizeof(dv_tensor *));
    for (int64_t item = 0; item < length && dv_is_usable(scope); item++) {
        for (int64_t index = 0; index < count; index++)
            samples[index] = dv_tensors_in(returned, &results[index * step]).items[item];
        joined[item] = join_samples(scope, (dv_tensors){samples, count}, batch);
    }
    if (!dv_is_usable(scope))
        return (dv_value){.tensors = DV_EMPTY(dv_tensors)};
    return dv_is_list(returned) ? (dv_value){.tensors = {joined, length}}
                                : (dv_value){.tensor = joined[0]};
}

void dv_loop_over_samples(dv_scope *scope, const dv_invocation *call, const dv_batch_tier *batch) {
    const dv_schema *schema = &call->op->schema;
    if (batch->flags & DV_FORBID_LOOPS)
        dv_fail(scope, DV_ERROR_UNSUPPORTED,
                "no batching rule serves these arguments, and DV_FORBID_LOOPS is set");
    int64_t count = batch->size > 0 ? batch->size : 1;
    const dv_value *results = run_samples(scope, call, batch, count, 0);
    if (batch->size == 0 && scope->status == DV_ERROR_ARGUMENT) {
        scope->status = DV_OK;
        results = run_samples(scope, call, batch, count, 1);
    }
    for (int i = 0; results && i < schema->return_count && dv_is_usable(scope); i++)
        call->results[i] = join_return(scope, &schema->returns[i], results + i, count,
                                       schema->return_count, batch);
}
