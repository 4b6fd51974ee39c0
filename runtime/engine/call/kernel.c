#include "engine/call/autograd.h"
#include "engine/call/dispatch.h"
#include "loops/copy.h"

static dv_tensor *pack(dv_scope *scope, dv_tensor *tensor, const void *context) {
    (void)context;
    return tensor->storage && dv_is_ordinary(tensor) ? dv_packed(scope, tensor, tensor->dtype)
                                                     : tensor;
}

static const dv_value *packed_arguments(dv_scope *scope, const dv_invocation *call) {
    const dv_schema *schema = &call->op->schema;
    dv_value *packed = NULL;
    for (int i = 0; i < schema->parameter_count; i++) {
        if (!(schema->parameters[i].flags & DV_PARAMETER_CONTIGUOUS))
            continue;
        if (!packed)
            packed =
                dv_scratch_copy(scope, call->arguments, schema->parameter_count, sizeof *packed);
        if (packed)
            packed[i] = dv_map_tensors(scope, &schema->parameters[i], packed[i], pack, NULL);
    }
    return packed ? packed : call->arguments;
}

/* A result is about to get a history, so it must not be a tensor that anyone else can see. */
static dv_tensor *make_private(dv_scope *scope, dv_tensor *result, const void *viewed_storage) {
    if (viewed_storage && result->storage == viewed_storage) {
        bool is_new = dv_is_only_reference(&result->references) && !result->base;
        return is_new ? result : dv_new_alias(scope, result);
    }
    if (result->kind == DV_SPARSE)
        return dv_new_alias(scope, result);
    return dv_claim_elements(result) ? result : dv_copy_of_elements(scope, result, result->dtype);
}

void dv_run_kernel(dv_scope *scope, const dv_invocation *call) {
    const dv_op *op = call->op;
    dv_modes modes = dv_switch_modes(scope, false, NULL);
    dv_frame frame = dv_enter_frame(scope);
    const dv_value *arguments = packed_arguments(scope, call);
    if (dv_is_usable(scope))
        op->body(scope, arguments, call->results);
    dv_return_results(scope, &frame, call);
    scope->modes = modes;

    const dv_storage *viewed = op->form == DV_OP_VIEW ? call->arguments[0].tensor->storage : NULL;
    for (int i = 0; i < op->schema.return_count && dv_is_usable(scope); i++) {
        dv_value *result = &call->results[i];
        if (!dv_is_one_tensor(&op->schema.returns[i]))
            *result = dv_map_tensors(scope, &op->schema.returns[i], *result, make_private, viewed);
        else if (result->tensor != DV_NONE)
            result->tensor = make_private(scope, result->tensor, viewed);
    }
    if (viewed && dv_is_usable(scope))
        dv_link_views(scope, call);
}
