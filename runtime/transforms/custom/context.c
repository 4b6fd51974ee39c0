/* What a callback can ask of its context, and tell it. */
#include "engine/call/dispatch.h"
#include "engine/call/ops.h"
#include "transforms/custom/custom.h"

#include <inttypes.h>

static bool check_stage(dv_context *context, bool is_forward, const char *name) {
    if (context && (context->growing != NULL) != is_forward)
        dv_fail(context->scope, DV_ERROR_ARGUMENT, "only %s can call %s",
                is_forward ? "'forward' and 'vmap'" : "'backward' and 'jvp'", name);
    return context && dv_is_usable(context->scope);
}

static void save(dv_context *context, dv_tensors tensors, dv_purpose purpose, const char *name) {
    if (!check_stage(context, true, name) || !dv_check_tensors(context->scope, tensors, name, true))
        return;
    int *count = &context->growing->saved_counts[purpose];
    if (tensors.count > DV_MAX_SAVED_TENSORS - *count)
        dv_fail(context->scope, DV_ERROR_ARGUMENT, "%s keeps at most %d tensors", name,
                DV_MAX_SAVED_TENSORS);
    for (int64_t i = 0; i < tensors.count && dv_is_usable(context->scope); i++)
        context->declarations->saved[purpose][(*count)++] = dv_retain(tensors.items[i]);
}

void dv_save_for_backward(dv_context *context, dv_tensors tensors) {
    save(context, tensors, DV_FOR_BACKWARD, __func__);
}

void dv_save_for_forward(dv_context *context, dv_tensors tensors) {
    save(context, tensors, DV_FOR_FORWARD, __func__);
}

void dv_save_data(dv_context *context, const void *data, size_t size) {
    if (!check_stage(context, true, __func__) ||
        !dv_check_list(context->scope, data, size > 0, "data"))
        return;
    /* The callback's own scope ends too soon. */
    context->growing->data = dv_scratch_copy(context->scope->parent, data, size > 0, size);
    context->growing->data_size = size;
}

bool dv_mark_changed(dv_context *context, dv_tensor *argument) {
    if (!check_stage(context, true, __func__))
        return false;
    for (int i = 0; i < context->call->parameter_count; i++) {
        if (!dv_is_tensor_parameter(context->call, i) || context->values[i].tensor != argument ||
            argument == DV_NONE)
            continue;
        /* The callback runs in no-grad mode, but the change will be recorded. */
        bool was_enabled = dv_set_grad_enabled(context->scope, context->wanted & dv_bit(i));
        bool is_writable = dv_make_writable(context->scope, argument);
        dv_set_grad_enabled(context->scope, was_enabled);
        if (is_writable) {
            context->declarations->changed |= dv_bit(i);
            dv_note_write(argument);
        }
        return dv_explain_error(context->scope, "changing '%s'",
                                context->call->function->parameters[i].name) == DV_OK;
    }
    dv_fail(context->scope, DV_ERROR_ARGUMENT, "dv_mark_changed: %s is not an argument",
            dv_describe(argument).text);
    return false;
}

void dv_mark_non_differentiable(dv_context *context, dv_tensor *tensor) {
    if (!check_stage(context, true, __func__) ||
        !dv_check_is_tensor(context->scope, tensor, "tensor"))
        return;
    dv_declarations *declarations = context->declarations;
    if (declarations->constant_count == DV_MAX_RETURNS)
        dv_fail(context->scope, DV_ERROR_ARGUMENT, "%s marks at most %d tensors", __func__,
                DV_MAX_RETURNS);
    else
        declarations->constants[declarations->constant_count++] = dv_retain(tensor);
}

dv_tensor *dv_saved_tensor(dv_context *context, int64_t index) {
    if (!check_stage(context, false, __func__))
        return NULL;
    dv_scope *scope = context->scope;
    const dv_custom_call *call = context->call;
    int count = call->saved_counts[context->purpose];
    if (index < 0 || index >= count)
        return dv_fail(
            scope, DV_ERROR_ARGUMENT, "there is no saved tensor %" PRId64 "; %s kept %d", index,
            context->purpose == DV_FOR_BACKWARD ? "dv_save_for_backward" : "dv_save_for_forward",
            count);
    int position = call->saved[context->purpose][index];
    if (position == DV_SAVED_NONE)
        return DV_NONE;
    dv_tensor *tensor = context->values[position].tensor;
    int returned = position - call->parameter_count;
    if (returned >= call->output_count && !(call->constants & dv_bit(returned)) &&
        dv_dtype_is_differentiable(tensor->dtype) && dv_is_still_moving(scope, call))
        return dv_fail(scope, DV_ERROR_AUTOGRAD,
                       "saved tensor %" PRId64 " is an intermediate, and so has no tangent; return "
                       "it as an output, or mark it as not differentiable",
                       index);
    /* `forward` saw a contiguous copy, but what is kept is the argument itself. */
    if (returned < 0 && dv_must_be_packed(call, position, tensor))
        return dv_recorded_copy(scope, tensor);
    /* A snapshot ends with its node. */
    return tensor->is_snapshot ? dv_new_alias(scope, tensor) : dv_share_with_scope(scope, tensor);
}

const void *dv_saved_data(const dv_context *context) {
    return context && context->call->data_size > 0 ? context->call->data : NULL;
}

const dv_value *dv_arguments(const dv_context *context) {
    return context ? context->values : NULL;
}

bool dv_needs_grad(const dv_context *context, int parameter) {
    return context && parameter >= 0 && parameter < context->call->parameter_count &&
           (context->wanted & dv_bit(parameter));
}

void *dv_user_data(const dv_context *context) {
    return context ? context->call->function->user_data : NULL;
}
