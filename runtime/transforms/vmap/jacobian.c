/* Jacobians: a backward pass, or forward mode, under a vmap over the rows of the identity. */
#include "engine/backward/schedule.h"
#include "engine/call/level.h"
#include "engine/call/ops.h"
#include "transforms/transforms.h"
#include "transforms/vmap/vmap.h"

#include <inttypes.h>

typedef struct {
    dv_function *function;
    void *context;
} closure;

static bool check_real(dv_scope *scope, dv_tensors tensors, const char *name) {
    if (!dv_check_tensors(scope, tensors, name, false))
        return false;
    for (int64_t i = 0; i < tensors.count; i++)
        if (!dv_dtype_is_floating(tensors.items[i]->dtype))
            dv_fail(scope, DV_ERROR_ARGUMENT,
                    "item %" PRId64 " of '%s' is %s, not real floating-point", i, name,
                    dv_describe(tensors.items[i]).text);
    return dv_is_usable(scope);
}

/* A batched tensor like `model`, whose sample `i` is 1 in element `i` and 0 elsewhere. */
static dv_tensor *unit_vectors(dv_scope *level, const dv_tensor *model) {
    int64_t count = model->numel;
    dv_tensor *identity = dv_new_zeroed(
        level, model->dtype, dv_joined_shapes(level, DV_SHAPE(count), dv_sizes_of(model)));
    dv_fill_elements(dv_new_view(level, identity, DV_SHAPE(count), DV_INTS(count + 1), 0),
                     dv_int(1));
    return dv_batch(level, identity, 0);
}

/* One block, from the derivatives of all samples, which become dimension `dim` of it. */
static dv_tensor *block_of(dv_scope *level, dv_tensor *derivative, int64_t dim,
                           const dv_tensor *output, const dv_tensor *input) {
    dv_ints shape = dv_joined_shapes(level, dv_sizes_of(output), dv_sizes_of(input));
    if (derivative == DV_NONE)
        return dv_keep(level, dv_new_zeroed(level, dim == 0 ? input->dtype : output->dtype, shape));
    dv_tensor *block = dv_reshape_if_needed(level, dv_unbatch(level, derivative, dim), shape);
    return dv_keep(level, block && block->is_contiguous ? block : dv_recorded_copy(level, block));
}

/* A leaf that the function made and let go of, as a transform inside it does, is nobody's to ask
 * for. */
static bool was_temporary(dv_accumulator *accumulator, uint64_t start) {
    dv_lock(&accumulator->is_locked);
    bool has_leaf = accumulator->has_leaf;
    dv_unlock(&accumulator->is_locked);
    return !has_leaf && accumulator->birth > start;
}

/* Whether a leaf other than the inputs is in the history of the tensor, or of a tangent of it. */
static bool has_other_leaves(dv_scope *scope, dv_tensor *tensor, dv_tensors inputs,
                             uint64_t start) {
    dv_schedule schedule;
    int64_t others = 0;
    dv_refresh_view(scope, tensor);
    if (dv_plan_schedule(scope, &schedule, DV_TENSORS(tensor), NULL)) {
        for (int64_t i = 0; i < schedule.step_count; i++)
            others += !schedule.steps[i].runs &&
                      !was_temporary((dv_accumulator *)schedule.steps[i].node, start);
        for (int64_t i = 0; i < inputs.count; i++)
            others -= dv_wanted_slot(&schedule, inputs.items[i]->history) != NULL;
    }
    dv_free_schedule(&schedule);
    for (const dv_level *level = scope->modes.level; level && !others; level = level->outer)
        others = dv_tangent_at(tensor, level) &&
                 has_other_leaves(scope, dv_tangent_at(tensor, level), inputs, start);
    return others > 0 || (tensor->inner && has_other_leaves(scope, tensor->inner, inputs, start));
}

static void reverse_row(dv_scope *scope, dv_tensor *output, dv_tensors inputs, bool is_recorded,
                        dv_tensor **blocks) {
    dv_scope *level = dv_vmap_open(scope, output->numel, DV_SAME_RANDOMNESS);
    if (dv_grad(level, DV_TENSORS(output), inputs, DV_TENSORS(unit_vectors(level, output)),
                is_recorded ? DV_CREATE_GRAPH : DV_RETAIN_GRAPH, blocks) == DV_OK)
        for (int64_t i = 0; i < inputs.count; i++)
            blocks[i] = block_of(level, blocks[i], 0, output, inputs.items[i]);
    dv_scope_close(level);
}

dv_trace dv_trace_function(dv_scope *scope, dv_function *function, void *context,
                           dv_tensors inputs) {
    dv_tensor **copies = check_real(scope, inputs, "inputs")
                             ? dv_scratch(scope, inputs.count, sizeof(dv_tensor *))
                             : NULL;
    dv_trace trace = {.inputs = {copies, copies ? inputs.count : 0}};
    for (int64_t i = 0; i < trace.inputs.count; i++) {
        /* A copy has a history of its own, even if the function reads the input another way too. */
        copies[i] = dv_recorded_copy(scope, inputs.items[i]);
        trace.is_recorded |= dv_requires_grad(copies[i]);
        dv_set_requires_grad(scope, copies[i], true);
    }
    bool records = dv_set_grad_enabled(scope, true);
    uint64_t start = dv_next_level_number();
    trace.outputs = dv_apply_to_copies(scope, function, context, trace.inputs);
    for (int64_t i = 0; i < trace.outputs.count && records && !trace.is_recorded; i++)
        trace.is_recorded = trace.outputs.items[i] != DV_NONE &&
                            has_other_leaves(scope, trace.outputs.items[i], trace.inputs, start);
    return trace;
}

static dv_tensors reverse_blocks(dv_scope *scope, dv_tensors inputs, void *context) {
    const closure *subject = context;
    dv_trace trace = dv_trace_function(scope, subject->function, subject->context, inputs);
    dv_tensors outputs = trace.outputs;
    if (!check_real(scope, outputs, "the function's outputs"))
        return DV_EMPTY(dv_tensors);
    dv_tensor **blocks = dv_scratch(scope, outputs.count * inputs.count, sizeof(dv_tensor *));
    for (int64_t i = 0; i < outputs.count && dv_is_usable(scope); i++)
        reverse_row(scope, outputs.items[i], trace.inputs, trace.is_recorded,
                    blocks + i * inputs.count);
    return (dv_tensors){blocks, outputs.count * inputs.count};
}

/* The blocks of one input, one per output. */
static dv_tensors forward_column(dv_scope *scope, const closure *subject, dv_tensors inputs,
                                 int64_t moving) {
    const dv_tensor *input = inputs.items[moving];
    dv_scope *level = dv_vmap_open(scope, input->numel, DV_SAME_RANDOMNESS);
    dv_tensor **tangents = dv_scratch(level, inputs.count, sizeof(dv_tensor *));
    for (int64_t i = 0; tangents && i < inputs.count; i++)
        tangents[i] = i == moving ? unit_vectors(level, input) : DV_NONE;
    dv_tensors outputs;
    dv_tensors slopes;
    dv_tensor **blocks = NULL;
    if (dv_jvp(level, subject->function, subject->context, inputs,
               (dv_tensors){tangents, inputs.count}, &outputs, &slopes) == DV_OK &&
        check_real(level, outputs, "the function's outputs"))
        blocks = dv_scratch(scope, outputs.count, sizeof(dv_tensor *));
    for (int64_t i = 0; blocks && i < outputs.count; i++)
        blocks[i] = block_of(level, slopes.items[i], -1, outputs.items[i], input);
    dv_scope_close(level);
    return (dv_tensors){blocks, blocks ? outputs.count : 0};
}

static dv_tensors forward_blocks(dv_scope *scope, dv_tensors inputs, void *context) {
    dv_generator generator = *scope->generator;
    dv_tensor **blocks = NULL;
    int64_t rows = 0;
    for (int64_t i = 0; i < inputs.count && dv_is_usable(scope); i++) {
        *scope->generator = generator; /* every column is of the same function */
        dv_tensors column = forward_column(scope, context, inputs, i);
        if (i == 0) {
            rows = column.count;
            blocks = dv_scratch(scope, rows * inputs.count, sizeof(dv_tensor *));
        }
        if (column.count != rows)
            dv_fail(scope, DV_ERROR_ARGUMENT,
                    "the function gave %" PRId64 " outputs, then %" PRId64, rows, column.count);
        for (int64_t row = 0; row < rows && dv_is_usable(scope); row++)
            blocks[row * inputs.count + i] = column.items[row];
    }
    return (dv_tensors){blocks, rows * inputs.count};
}

static dv_tensors transform(dv_scope *scope, const char *name, dv_function *method, closure subject,
                            dv_tensors inputs) {
    if (!dv_is_usable(scope))
        return dv_failed_list();
    dv_tensors blocks = DV_EMPTY(dv_tensors);
    if (check_real(scope, inputs, "inputs"))
        blocks = dv_apply_function(scope, method, &subject, inputs);
    return dv_explain_error(scope, "%s", name) == DV_OK ? blocks : dv_failed_list();
}

dv_tensors dv_jacrev(dv_scope *scope, dv_function *function, void *context, dv_tensors inputs) {
    return transform(scope, "jacrev", reverse_blocks, (closure){function, context}, inputs);
}

dv_tensors dv_jacfwd(dv_scope *scope, dv_function *function, void *context, dv_tensors inputs) {
    return transform(scope, "jacfwd", forward_blocks, (closure){function, context}, inputs);
}

dv_tensors dv_hessian(dv_scope *scope, dv_function *function, void *context, dv_tensors inputs) {
    closure subject = {function, context};
    return transform(scope, "hessian", forward_blocks, (closure){reverse_blocks, &subject}, inputs);
}
