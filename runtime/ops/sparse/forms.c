/* What an op that works on dense tensors does when it meets a sparse one. */
#include "heap/sparse.h"

#include <derivc_kernels.h>

static dv_tensor *make_dense(dv_scope *scope, dv_tensor *tensor, const void *context) {
    (void)context;
    return dv_dense_if_needed(scope, tensor);
}

/* Every element of `self` is written anyway, so dense arguments cost no more. */
static void update_dense(dv_scope *scope, const dv_invocation *call) {
    const dv_schema *schema = &call->op->schema;
    dv_value arguments[DV_MAX_PARAMETERS];
    for (int i = 0; i < schema->parameter_count; i++)
        arguments[i] =
            dv_map_tensors(scope, &schema->parameters[i], call->arguments[i], make_dense, NULL);
    dv_call(scope, call->op, arguments, call->results);
}

static void refuse(dv_scope *scope, const dv_invocation *call) {
    for (int i = 0; i < call->op->schema.parameter_count; i++)
        if (dv_unexpected_sparse(call, i))
            dv_fail(scope, DV_ERROR_UNSUPPORTED,
                    "'%s' is %s, but the op has no sparse form; use to_dense or values",
                    call->op->schema.parameters[i].name,
                    dv_describe(dv_unexpected_sparse(call, i)).text);
}

static void run_form(dv_scope *scope, const dv_invocation *call) {
    const dv_op *op = call->op;
    bool is_in_place = op->form == DV_OP_IN_PLACE;
    const dv_op *form = dv_op_paired_with(dv_sparse_forms, is_in_place ? op->functional : op);
    if (is_in_place && dv_is_sparse(call->arguments[0].tensor))
        dv_fail(scope, DV_ERROR_UNSUPPORTED, "'self' is sparse, and so cannot change in place");
    else if (!form)
        refuse(scope, call);
    else if (is_in_place)
        update_dense(scope, call);
    else
        dv_call(scope, form, call->arguments, call->results);
}

const dv_sparse_methods dv_coo_methods = {run_form, dv_to_dense, dv__with_values};
