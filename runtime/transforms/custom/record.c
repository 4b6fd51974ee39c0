/* The op that stands for one call of a custom function at one layer of its tensors. */
#include "engine/call/dispatch.h"
#include "engine/call/ops.h"
#include "transforms/custom/custom.h"
#include "transforms/vmap/vmap.h"

#include <stdio.h>
#include <string.h>

/* One allocation, which the node owns. Its tables start with the hidden parameter. */
typedef struct {
    dv_attachment attachment;
    dv_custom_call call;
    dv_op op;
    dv_derivative derivative;
    dv_parameter positions[1 + DV_MAX_CUSTOM_POSITIONS];
    dv_saved saved[1 + DV_MAX_CUSTOM_POSITIONS];
    max_align_t bytes[]; /* the saved data, then the node's name */
} custom_op;

static const char NODE_SUFFIX[] = "Backward";

static void describe_positions(custom_op *made) {
    const dv_custom_call *call = &made->call;
    dv_parameter *positions = made->positions + 1;
    dv_saved *saved = made->saved + 1;
    made->positions[0] = (dv_parameter){.name = "call", .kind = DV_KIND_PLACEMENT};
    made->saved[0].metadata_for = UINT32_MAX;
    for (int i = 0; i < dv_position_count(call); i++) {
        int returned = i - call->parameter_count;
        const char *role = returned < call->output_count ? "output" : "intermediate";
        positions[i] = returned < 0 ? call->function->parameters[i] : (dv_parameter){.name = role};
        saved[i].metadata_for = UINT32_MAX;
        if (returned < 0 && dv_is_tensor_parameter(call, i) &&
            !(positions[i].flags & DV_PARAMETER_METADATA))
            made->derivative.inputs |= dv_bit(1 + i);
    }
    for (int i = 0; i < call->saved_counts[DV_FOR_BACKWARD]; i++)
        if (call->saved[DV_FOR_BACKWARD][i] != DV_SAVED_NONE)
            saved[call->saved[DV_FOR_BACKWARD][i]].values_for = UINT32_MAX;
    if (call->function->flags & DV_ONCE_DIFFERENTIABLE)
        saved[dv_position_count(call) - 1].values_for = UINT32_MAX;
}

static custom_op *new_op(dv_scope *scope, const dv_custom_call *call) {
    const char *name = call->function->name;
    size_t name_size = strlen(name) + sizeof NODE_SUFFIX;
    size_t size = sizeof(custom_op) + call->data_size + name_size;
    custom_op *made = dv_allocate(scope, size);
    if (!made)
        return NULL;
    char *node_name = (char *)made->bytes + call->data_size;
    int parameter_count = 1 + call->parameter_count;
    *made = (custom_op){
        .attachment = {.size = size},
        .call = *call,
        .op = {.schema = {name, made->positions, made->positions + parameter_count, parameter_count,
                          call->return_count},
               .derivative = &made->derivative},
        .derivative = {.node_name = node_name,
                       .outputs = ~call->constants,
                       .saved = made->saved,
                       .backward = dv_custom_backward,
                       .tangent_rule = DV_TANGENT_WRITTEN,
                       .tangent = dv_custom_tangent},
    };
    if (call->data_size > 0)
        made->call.data = memcpy(made->bytes, call->data, call->data_size);
    (void)snprintf(node_name, name_size, "%s%s", name, NODE_SUFFIX);
    describe_positions(made);
    return made;
}

static void differentiate_layer(dv_scope *scope, const dv_custom_call *call,
                                const dv_value *arguments, dv_value *results,
                                const dv_batch_tier *batch) {
    custom_op *made =
        dv_is_usable(scope) && dv_is_differentiating(scope) ? new_op(scope, call) : NULL;
    if (!made)
        return;
    dv_value in[1 + DV_MAX_CUSTOM_PARAMETERS] = {dv_hidden_argument(&made->call)};
    memcpy(in + 1, arguments, (size_t)call->parameter_count * sizeof *in);
    dv_invocation invocation = {.op = &made->op, .arguments = in, .results = results};
    dv_node *node = NULL;
    if (dv_prepare_arguments(scope, &invocation)) {
        invocation.batch_tier = batch ? batch->number : 0;
        node = dv_differentiate_call(scope, &invocation);
    }
    if (node)
        node->attachments = &made->attachment;
    else
        dv_deallocate(made, made->attachment.size);
}

/* A result is about to get a history. An output must also be safe to change. */
static void make_private(dv_scope *scope, const dv_custom_call *call, dv_value *results) {
    dv_modes modes = dv_switch_modes(scope, false, NULL);
    for (int i = 0; i < call->return_count && dv_is_usable(scope); i++) {
        dv_tensor *result = results[i].tensor;
        if (result->history.node || result->tangents || !dv_claim_elements(result))
            results[i].tensor = i < call->output_count || dv_is_symbolic_zero(result)
                                    ? dv_recorded_copy(scope, result)
                                    : dv_new_alias(scope, result);
    }
    scope->modes = modes;
}

const dv_batch_tier *dv_innermost_batch_of(const dv_scope *scope, const dv_custom_call *call,
                                           const dv_value *arguments, const dv_value *results) {
    uint64_t number = 0;
    for (int i = 0; i < call->parameter_count; i++)
        if (dv_is_tensor_parameter(call, i) && arguments[i].tensor->batch_tier > number)
            number = arguments[i].tensor->batch_tier;
    for (int i = 0; results && i < call->return_count; i++)
        if (results[i].tensor->batch_tier > number)
            number = results[i].tensor->batch_tier;
    return dv_find_batch_tier(scope, number);
}

static void record_outside(dv_scope *scope, const dv_custom_call *call, const dv_value *arguments,
                           dv_value *results, const dv_batch_tier *batch) {
    dv_custom_call lifted = *call;
    dv_lift lift = {batch->size, 0};
    dv_value inner[DV_MAX_CUSTOM_PARAMETERS];
    memcpy(inner, arguments, (size_t)call->parameter_count * sizeof *inner);
    for (int i = 0; i < call->parameter_count; i++) {
        if (dv_is_tensor_parameter(call, i) && dv_is_batched_at(inner[i].tensor, batch)) {
            inner[i].tensor = inner[i].tensor->inner;
            lift.batched |= dv_bit(i);
        }
    }
    dv_open_tiers tiers = dv_step_outside(scope, batch);
    for (int i = 0; i < call->return_count; i++)
        results[i].tensor = dv_all_samples(scope, results[i].tensor, batch);
    /* Each lift adds a dimension to the results, so there is room for as many as succeed. */
    if (dv_is_usable(scope))
        lifted.lifts[lifted.lift_count++] = lift;
    dv_record_custom_call(scope, &lifted, inner, results);
    dv_step_back(scope, tiers);
    for (int i = 0; i < call->return_count; i++)
        results[i].tensor = dv_as_one_sample(scope, results[i].tensor, batch);
}

void dv_record_custom_call(dv_scope *scope, const dv_custom_call *call, const dv_value *arguments,
                           dv_value *results) {
    if (!dv_is_usable(scope) || call->return_count == 0)
        return;
    const dv_batch_tier *batch = dv_innermost_batch_of(scope, call, arguments, results);
    if (batch)
        record_outside(scope, call, arguments, results, batch);
    else
        make_private(scope, call, results);
    differentiate_layer(scope, call, arguments, results, batch);
}
