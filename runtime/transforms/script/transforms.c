/* The transforms that scripts call, on a function that the generator has made an op. */
#include "transforms/transforms.h"

#include "engine/call/ops.h"
#include "transforms/vmap/vmap.h"

#include <derivc/generated/script.h>

typedef struct {
    const dv_op *op;
    const dv_value *in;
} subject;

static dv_tensors run(dv_scope *scope, dv_tensors inputs, void *context) {
    const subject *function = context;
    dv_value in[DV_MAX_PARAMETERS];
    for (int i = 0; i < function->op->schema.parameter_count; i++)
        in[i] = function->in[i];
    in[DV_TRANSFORM_INPUTS].tensors = inputs;
    in[DV_TRANSFORM_SEEDS].tensors = DV_EMPTY(dv_tensors);
    dv_value out;
    dv_call(scope, function->op, in, &out);
    return out.tensors;
}

/* `values`, and then the derivatives, with zeros like the models for those that are DV_NONE. */
static dv_tensors with_derivatives(dv_scope *scope, dv_tensors values,
                                   dv_tensor *const *derivatives, dv_tensors models) {
    dv_tensor **all = dv_scratch(scope, values.count + models.count, sizeof(dv_tensor *));
    if (!all || !dv_is_usable(scope))
        return DV_EMPTY(dv_tensors);
    for (int64_t i = 0; i < values.count; i++)
        all[i] = values.items[i];
    for (int64_t i = 0; i < models.count; i++)
        all[values.count + i] =
            derivatives[i] != DV_NONE
                ? dv_recorded_copy(scope, derivatives[i])
                : dv_new_zeroed(scope, models.items[i]->dtype, dv_sizes_of(models.items[i]));
    return (dv_tensors){all, values.count + models.count};
}

static dv_tensors pull_back(dv_scope *scope, dv_tensors inputs, void *context) {
    dv_tensors seeds = ((const subject *)context)->in[DV_TRANSFORM_SEEDS].tensors;
    dv_trace trace = dv_trace_function(scope, run, context, inputs);
    dv_tensor **gradients =
        dv_scratch(scope, inputs.count + trace.outputs.count, sizeof(dv_tensor *));
    if (!dv_is_usable(scope))
        return DV_EMPTY(dv_tensors);
    if (!seeds.count && trace.outputs.items[0]->rank > 0)
        dv_fail(scope, DV_ERROR_ARGUMENT,
                "the function must give one number, with no dimensions, not %s",
                dv_describe(trace.outputs.items[0]).text);
    dv_tensors roots = {trace.outputs.items, seeds.count ? trace.outputs.count : 1};
    if (dv_grad(scope, roots, trace.inputs, seeds, trace.is_recorded ? DV_CREATE_GRAPH : 0,
                gradients) != DV_OK)
        return DV_EMPTY(dv_tensors);

    dv_set_grad_enabled(scope, trace.is_recorded);
    dv_tensor **values = gradients + inputs.count;
    int64_t count = seeds.count ? 0 : trace.outputs.count;
    for (int64_t i = 0; i < count; i++)
        values[i] = dv_recorded_copy(scope, trace.outputs.items[i]);
    return with_derivatives(scope, (dv_tensors){values, count}, gradients, inputs);
}

dv_tensors dv_script_grad(dv_scope *scope, const dv_op *function, const dv_value *in) {
    return dv_apply_function(scope, pull_back, &(subject){function, in},
                             in[DV_TRANSFORM_INPUTS].tensors);
}

dv_tensors dv_script_vjp(dv_scope *scope, const dv_op *function, const dv_value *in) {
    return dv_script_grad(scope, function, in);
}

dv_tensors dv_script_jvp(dv_scope *scope, const dv_op *function, const dv_value *in) {
    dv_tensors values;
    dv_tensors tangents;
    if (dv_jvp(scope, run, &(subject){function, in}, in[DV_TRANSFORM_INPUTS].tensors,
               in[DV_TRANSFORM_SEEDS].tensors, &values, &tangents) != DV_OK)
        return DV_EMPTY(dv_tensors);
    return with_derivatives(scope, values, tangents.items, values);
}

dv_tensors dv_script_jacrev(dv_scope *scope, const dv_op *function, const dv_value *in) {
    return dv_jacrev(scope, run, &(subject){function, in}, in[DV_TRANSFORM_INPUTS].tensors);
}

dv_tensors dv_script_jacfwd(dv_scope *scope, const dv_op *function, const dv_value *in) {
    return dv_jacfwd(scope, run, &(subject){function, in}, in[DV_TRANSFORM_INPUTS].tensors);
}

dv_tensors dv_script_vmap(dv_scope *scope, const dv_op *function, const dv_value *in) {
    return dv_vmap_with(scope, run, &(subject){function, in}, in[DV_TRANSFORM_INPUTS].tensors,
                        in[DV_TRANSFORM_INPUT_DIMS].ints, in[DV_TRANSFORM_OUTPUT_DIMS].ints, 0);
}
