#include "loops/copy.h"
#include "loops/elementwise/elementwise.h"

static bool gives_symbolic_zero(const dv_invocation *call) {
    const dv_elementwise *elementwise = call->op->elementwise;
    uint32_t zeros = 0;
    for (int i = 0; i < call->op->schema.parameter_count; i++)
        if (call->op->schema.parameters[i].kind == DV_KIND_TENSOR &&
            call->arguments[i].tensor->storage == &dv_zero_storage)
            zeros |= dv_bit(i);
    size_t capacity = sizeof elementwise->linear_in / sizeof *elementwise->linear_in;
    for (size_t i = 0; zeros && i < capacity && elementwise->linear_in[i]; i++)
        if ((elementwise->linear_in[i] & ~zeros) == 0)
            return true;
    return false;
}

static const dv_value *with_cast_inputs(dv_scope *scope, const dv_invocation *call,
                                        dv_dtype dtype) {
    const dv_schema *schema = &call->op->schema;
    dv_value *arguments =
        dv_scratch_copy(scope, call->arguments, schema->parameter_count, sizeof *arguments);
    for (int i = 0; i < schema->parameter_count && dv_is_usable(scope); i++) {
        dv_value *value = &arguments[i];
        dv_kind kind = schema->parameters[i].kind;
        if (kind == DV_KIND_TENSOR && value->tensor->storage && value->tensor->dtype != dtype)
            value->tensor = dv_copy_of_elements(scope, value->tensor, dtype);
        else if (kind == DV_KIND_SCALAR && value->scalar.kind >= DV_SCALAR_FLOAT)
            value->scalar =
                dtype == DV_BOOL
                    ? dv_bool(value->scalar.real != 0)
                    : dv_scalar_of_complex((dv_complex64)dv_scalar_to_complex(value->scalar));
    }
    return arguments;
}

void dv_run_elementwise_into(dv_scope *scope, const dv_invocation *call,
                             const dv_elementwise_plan *plan, dv_tensor *const *outputs) {
    const dv_value *arguments =
        dv_casts_inputs(plan) ? with_cast_inputs(scope, call, plan->computed) : call->arguments;
    if (dv_is_usable(scope))
        dv_run_fused(scope, &call->op->elementwise->kernel, plan->computed, arguments, outputs);
}

/* The first tensor, if there is nothing to plan: all have its shape and floating dtype, which no
 * Scalar changes, and none is a symbolic zero. Else NULL. */
static const dv_tensor *find_model(const dv_invocation *call) {
    const dv_elementwise *elementwise = call->op->elementwise;
    const dv_fused *kernel = &elementwise->kernel;
    const dv_tensor *model = call->arguments[kernel->inputs[0]].tensor;
    if (kernel->input_count == 0 || dv_category_of(model->dtype) != DV_CATEGORY_FLOATING ||
        elementwise->promotion == DV_PROMOTE_BOOL || !kernel->fusions.float32[DV_BASELINE])
        return NULL;
    for (int i = 0; i < call->op->schema.parameter_count; i++) {
        const dv_value *argument = &call->arguments[i];
        dv_kind kind = call->op->schema.parameters[i].kind;
        if (kind == DV_KIND_SCALAR && argument->scalar.kind == DV_SCALAR_COMPLEX)
            return NULL;
        if (kind == DV_KIND_TENSOR &&
            (argument->tensor->is_wrapped_number || argument->tensor->storage == &dv_zero_storage ||
             (argument->tensor != model &&
              (argument->tensor->dtype != model->dtype ||
               !dv_shapes_equal(dv_sizes_of(argument->tensor), dv_sizes_of(model))))))
            return NULL;
    }
    return model;
}

void dv_run_elementwise(dv_scope *scope, const dv_invocation *call) {
    const dv_tensor *model = call->op->schema.return_count == 1 ? find_model(call) : NULL;
    if (model) {
        call->results->tensor = dv_new_tensor(scope, model->dtype, dv_sizes_of(model));
        if (call->results->tensor)
            dv_run_fused_over(scope, &call->op->elementwise->kernel, model->dtype, call->arguments,
                              dv_sizes_of(model), model->numel, &call->results->tensor);
        return;
    }
    dv_elementwise_plan plan;
    if (!dv_plan_elementwise(scope, call, &plan))
        return;
    bool is_zero = gives_symbolic_zero(call);
    dv_tensor *outputs[DV_MAX_RETURNS];
    for (int i = 0; i < call->op->schema.return_count; i++) {
        outputs[i] = is_zero ? dv_symbolic_zero(scope, plan.result, plan.shape)
                             : dv_new_tensor(scope, plan.result, plan.shape);
        call->results[i].tensor = outputs[i];
    }
    if (!is_zero)
        dv_run_elementwise_into(scope, call, &plan, outputs);
}
