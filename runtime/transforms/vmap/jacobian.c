/* Jacobians: a backward pass, or forward mode, under a vmap over the rows of the identity. */
#include "engine/backward/schedule.h"
#include "engine/call/ops.h"
#include "engine/call/tier.h"
#include "loops/copy.h"
#include "loops/elementwise/elementwise.h"
#include "transforms/transforms.h"
#include "transforms/vmap/vmap.h"

#include <inttypes.h>

enum { MOST_SINGLE_ROWS = 2 };

/* The outputs of the function's first run, for a caller who wants them. */
typedef struct {
    dv_scope *holder;
    dv_tensors tensors;
    bool are_found;
    bool are_recorded; /* their history leads to more than the transform's own leaves */
} found_values;

typedef struct {
    dv_function *function;
    void *context;
    found_values *values; /* or NULL */
} closure;

static void note_values(found_values *values, dv_tensors outputs, bool are_recorded) {
    if (values && !values->are_found)
        *values = (found_values){values->holder, dv_own_tensors(values->holder, outputs), true,
                                 are_recorded};
}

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

/* A tensor like `model` that is 1 in one element and 0 elsewhere. */
static dv_tensor *unit_vector(dv_scope *scope, const dv_tensor *model, int64_t index) {
    dv_tensor *vector = dv_new_zeroed(scope, model->dtype, dv_sizes_of(model));
    if (vector && model->dtype == DV_FLOAT32)
        ((float *)vector->data)[index] = 1;
    else if (vector)
        ((double *)vector->data)[index] = 1;
    return vector;
}

/* All of those, as a batched tensor. */
static dv_tensor *unit_vectors(dv_scope *tier, const dv_tensor *model) {
    int64_t count = model->numel;
    dv_tensor *identity = dv_new_zeroed(
        tier, model->dtype, dv_joined_shapes(tier, DV_SHAPE(count), dv_sizes_of(model)));
    dv_fill_elements(dv_new_view(tier, identity, DV_SHAPE(count), DV_INTS(count + 1), 0),
                     dv_int(1));
    return dv_batch(tier, identity, 0);
}

/* One block, from the derivatives of all samples, which become dimension `dim` of it; or from the
 * only one, in a scope with no tier of its own. */
static dv_tensor *block_of(dv_scope *tier, dv_tensor *derivative, int64_t dim,
                           const dv_tensor *output, const dv_tensor *input) {
    dv_ints shape = dv_joined_shapes(tier, dv_sizes_of(output), dv_sizes_of(input));
    if (derivative == DV_NONE)
        return dv_keep(tier, dv_new_zeroed(tier, dim == 0 ? input->dtype : output->dtype, shape));
    if (tier->batch == &tier->own_batch)
        derivative = dv_unbatch(tier, derivative, dim);
    dv_tensor *block = dv_reshape_if_needed(tier, derivative, shape);
    return dv_keep(tier, block && block->is_contiguous ? block : dv_recorded_copy(tier, block));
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
    for (const dv_tier *tier = scope->modes.tier; tier && !others; tier = tier->outer)
        others = dv_tangent_at(tensor, tier) &&
                 has_other_leaves(scope, dv_tangent_at(tensor, tier), inputs, start);
    return others > 0 || (tensor->inner && has_other_leaves(scope, tensor->inner, inputs, start));
}

/* For an output with so few elements that a pass for each costs less than a batched one. */
static void reverse_one_by_one(dv_scope *scope, dv_tensor *output, dv_tensors inputs,
                               unsigned flags, dv_tensor **blocks) {
    int64_t count = output->numel;
    dv_tensor **gradients = dv_scratch(scope, count * inputs.count, sizeof(dv_tensor *));
    for (int64_t row = 0; row < count && dv_is_usable(scope); row++) {
        dv_tensor *seed = unit_vector(scope, output, row);
        if (dv_grad(scope, DV_TENSORS(output), inputs, DV_TENSORS(seed), flags,
                    gradients + row * inputs.count) != DV_OK)
            return;
    }
    for (int64_t i = 0; i < inputs.count && dv_is_usable(scope); i++) {
        const dv_tensor *input = inputs.items[i];
        dv_tensor *rows[MOST_SINGLE_ROWS];
        for (int64_t row = 0; row < count; row++) {
            rows[row] = gradients[row * inputs.count + i];
            if (rows[row] == DV_NONE)
                rows[row] = dv_new_zeroed(scope, input->dtype, dv_sizes_of(input));
        }
        blocks[i] = dv_reshape_if_needed(
            scope, count == 1 ? rows[0] : dv_stacked(scope, (dv_tensors){rows, count}),
            dv_joined_shapes(scope, dv_sizes_of(output), dv_sizes_of(input)));
    }
}

static void reverse_together(dv_scope *scope, dv_tensor *output, dv_tensors inputs, unsigned flags,
                             dv_tensor **blocks) {
    dv_scope *tier = dv_vmap_open(scope, output->numel, DV_SAME_RANDOMNESS);
    if (dv_grad(tier, DV_TENSORS(output), inputs, DV_TENSORS(unit_vectors(tier, output)), flags,
                blocks) == DV_OK)
        for (int64_t i = 0; i < inputs.count; i++)
            blocks[i] = block_of(tier, blocks[i], 0, output, inputs.items[i]);
    dv_scope_close(tier);
}

static bool is_plain(const dv_scope *scope, const dv_tensor *tensor) {
    return dv_is_ordinary(tensor) && dv_suits_fusion(scope, tensor);
}

/* What the function gets, and may change in place. Where it can, it takes the source's history as
 * its own, which spares every pass a node. */
static dv_tensor *changeable_copy(dv_scope *scope, dv_tensor *source) {
    if (!dv_is_ordinary(source) || source->tangents)
        return dv_recorded_copy(scope, source);
    dv_tensor *copy = dv_copy_of_elements(scope, source, source->dtype);
    if (copy)
        copy->history = dv_retain_history(source->history);
    return copy;
}

dv_trace dv_trace_function(dv_scope *scope, dv_function *function, void *context,
                           dv_tensors inputs) {
    dv_tensor **copies = check_real(scope, inputs, "inputs")
                             ? dv_scratch(scope, 2 * inputs.count, sizeof(dv_tensor *))
                             : NULL;
    dv_trace trace = {.inputs = {copies, copies ? inputs.count : 0}};
    for (int64_t i = 0; i < trace.inputs.count; i++) {
        /* A copy has a history of its own, even if the function reads the input another way too. */
        dv_tensor *input = inputs.items[i];
        copies[i] =
            is_plain(scope, input) ? dv_new_alias(scope, input) : dv_recorded_copy(scope, input);
        trace.is_recorded |= dv_requires_grad(copies[i]);
        dv_set_requires_grad(scope, copies[i], true);
    }
    bool records = dv_set_grad_enabled(scope, true);
    uint64_t start = dv_next_tier_number();
    for (int64_t i = 0; i < trace.inputs.count && dv_is_usable(scope); i++)
        copies[inputs.count + i] = changeable_copy(scope, copies[i]);
    if (dv_is_usable(scope))
        trace.outputs = dv_apply_function(scope, function, context,
                                          (dv_tensors){copies + inputs.count, inputs.count});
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
    note_values(subject->values, outputs, trace.is_recorded);
    unsigned flags = trace.is_recorded ? DV_CREATE_GRAPH : DV_RETAIN_GRAPH;
    for (int64_t i = 0; i < outputs.count && dv_is_usable(scope); i++) {
        dv_tensor *output = outputs.items[i];
        (output->numel > 0 && output->numel <= MOST_SINGLE_ROWS
             ? reverse_one_by_one
             : reverse_together)(scope, output, trace.inputs, flags, blocks + i * inputs.count);
    }
    return (dv_tensors){blocks, outputs.count * inputs.count};
}

/* The blocks of one input, one per output. */
static dv_tensors forward_column(dv_scope *scope, const closure *subject, dv_tensors inputs,
                                 int64_t moving) {
    const dv_tensor *input = inputs.items[moving];
    bool is_single = input->numel == 1;
    dv_scope *tier =
        is_single ? dv_scope_open(scope) : dv_vmap_open(scope, input->numel, DV_SAME_RANDOMNESS);
    dv_tensor **tangents = dv_scratch(tier, inputs.count, sizeof(dv_tensor *));
    for (int64_t i = 0; tangents && i < inputs.count; i++)
        tangents[i] = i != moving ? DV_NONE
                      : is_single ? unit_vector(tier, input, 0)
                                  : unit_vectors(tier, input);
    dv_tensors outputs;
    dv_tensors slopes;
    dv_tensor **blocks = NULL;
    if (dv_jvp(tier, subject->function, subject->context, inputs,
               (dv_tensors){tangents, inputs.count}, &outputs, &slopes) == DV_OK &&
        check_real(tier, outputs, "the function's outputs"))
        blocks = dv_scratch(scope, outputs.count, sizeof(dv_tensor *));
    if (blocks)
        note_values(subject->values, outputs, true);
    for (int64_t i = 0; blocks && i < outputs.count; i++)
        blocks[i] = block_of(tier, slopes.items[i], -1, outputs.items[i], input);
    dv_scope_close(tier);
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

/* Copies, so that they have no derivatives but those that the caller's own ops would give them. */
static dv_tensors handed_over(dv_scope *scope, const found_values *values) {
    dv_tensor **copies = dv_scratch(scope, values->tensors.count, sizeof(dv_tensor *));
    dv_modes modes = dv_switch_modes(scope, scope->modes.grad_enabled && values->are_recorded,
                                     scope->modes.tier);
    for (int64_t i = 0; copies && i < values->tensors.count; i++)
        copies[i] = dv_recorded_copy(scope, values->tensors.items[i]);
    scope->modes = modes;
    return (dv_tensors){copies, values->tensors.count};
}

typedef enum { JACREV, JACFWD, HESSIAN } method;

static dv_tensors transform(dv_scope *scope, method which, closure subject, dv_tensors inputs,
                            dv_tensors *outputs) {
    static const char *const names[] = {"jacrev", "jacfwd", "hessian"};
    if (outputs)
        *outputs = dv_failed_list();
    if (!dv_is_usable(scope))
        return dv_failed_list();
    found_values values = {.holder = outputs ? dv_scope_open(scope) : NULL};
    subject.values = outputs ? &values : NULL;
    closure reversed = {reverse_blocks, &subject, NULL};
    dv_tensors blocks = DV_EMPTY(dv_tensors);
    if (check_real(scope, inputs, "inputs"))
        blocks = dv_apply_function(scope, which == JACREV ? reverse_blocks : forward_blocks,
                                   which == HESSIAN ? &reversed : &subject, inputs);
    /* With no inputs, forward mode has nothing to run the function for. */
    if (outputs && !values.are_found && dv_is_usable(scope))
        dv_apply_function(scope, reverse_blocks, &subject, inputs);
    dv_tensors copies = outputs ? handed_over(scope, &values) : DV_EMPTY(dv_tensors);
    dv_scope_close(values.holder);
    if (dv_explain_error(scope, "%s", names[which]) != DV_OK)
        return dv_failed_list();
    if (outputs)
        *outputs = copies;
    return blocks;
}

dv_tensors dv_jacrev_with(dv_scope *scope, dv_function *function, void *context, dv_tensors inputs,
                          dv_tensors *outputs) {
    return transform(scope, JACREV, (closure){function, context, NULL}, inputs, outputs);
}

dv_tensors dv_jacrev(dv_scope *scope, dv_function *function, void *context, dv_tensors inputs) {
    return dv_jacrev_with(scope, function, context, inputs, NULL);
}

dv_tensors dv_jacfwd_with(dv_scope *scope, dv_function *function, void *context, dv_tensors inputs,
                          dv_tensors *outputs) {
    return transform(scope, JACFWD, (closure){function, context, NULL}, inputs, outputs);
}

dv_tensors dv_jacfwd(dv_scope *scope, dv_function *function, void *context, dv_tensors inputs) {
    return dv_jacfwd_with(scope, function, context, inputs, NULL);
}

dv_tensors dv_hessian_with(dv_scope *scope, dv_function *function, void *context, dv_tensors inputs,
                           dv_tensors *outputs) {
    return transform(scope, HESSIAN, (closure){function, context, NULL}, inputs, outputs);
}

dv_tensors dv_hessian(dv_scope *scope, dv_function *function, void *context, dv_tensors inputs) {
    return dv_hessian_with(scope, function, context, inputs, NULL);
}
