/* Derivatives of a caller's function, built on tiers and dv_grad. */
#include "transforms/transforms.h"

#include "engine/call/ops.h"

#include <inttypes.h>

dv_tensors dv_apply_function(dv_scope *scope, dv_function *function, void *context,
                             dv_tensors inputs) {
    if (!function) {
        dv_fail(scope, DV_ERROR_ARGUMENT, "'function' is NULL");
        return DV_EMPTY(dv_tensors);
    }
    dv_scope *child = dv_is_usable(scope) ? dv_scope_open(scope) : NULL;
    dv_tensors outputs = child ? function(child, inputs, context) : DV_EMPTY(dv_tensors);
    bool succeeded = dv_check_tensors(child, outputs, "the function's outputs", true);
    outputs = succeeded ? dv_own_tensors(scope, outputs) : DV_EMPTY(dv_tensors);
    dv_scope_close(child);
    return outputs;
}

dv_tensors dv_call_indirect(dv_scope *scope, dv_tensors inputs, void *indirect) {
    const dv_indirect_function *called = indirect;
    dv_tensors outputs = DV_EMPTY(dv_tensors);
    if (called && called->function)
        called->function(scope, &inputs, &outputs, called->context);
    else
        dv_fail(scope, DV_ERROR_ARGUMENT, "call_indirect: the function is NULL");
    return outputs;
}

/* The function may change the copies in place. */
static dv_tensors apply_to_copies(dv_scope *scope, dv_function *function, void *context,
                                  dv_tensors inputs) {
    dv_tensor **copies = dv_scratch(scope, inputs.count, sizeof(dv_tensor *));
    for (int64_t i = 0; copies && i < inputs.count; i++)
        copies[i] = dv_recorded_copy(scope, inputs.items[i]);
    return dv_apply_function(scope, function, context, (dv_tensors){copies, inputs.count});
}

dv_tensors dv_failed_list(void) {
    static dv_tensor *const nulls[DV_MAX_RETURNS];
    return (dv_tensors){nulls, 0};
}

static dv_tensors make_duals(dv_scope *scope, dv_tensors primals, dv_tensors tangents) {
    if (dv_check_tensors(scope, primals, "primals", false) &&
        dv_check_tensors(scope, tangents, "tangents", true) && primals.count != tangents.count)
        dv_fail(scope, DV_ERROR_ARGUMENT, "there are %" PRId64 " primals but %" PRId64 " tangents",
                primals.count, tangents.count);
    dv_tensor **duals = dv_scratch(scope, primals.count, sizeof(dv_tensor *));
    if (!duals)
        return DV_EMPTY(dv_tensors);
    for (int64_t i = 0; i < primals.count; i++)
        duals[i] = dv_dual(scope, primals.items[i], tangents.items[i]);
    return dv_is_usable(scope) ? (dv_tensors){duals, primals.count} : DV_EMPTY(dv_tensors);
}

static dv_tensors tangents_of(dv_scope *scope, dv_tensors tensors) {
    dv_tensor **tangents = dv_scratch(scope, tensors.count, sizeof(dv_tensor *));
    if (!tangents)
        return DV_EMPTY(dv_tensors);
    for (int64_t i = 0; i < tensors.count; i++)
        tangents[i] = tensors.items[i] == DV_NONE ? DV_NONE : dv_tangent(scope, tensors.items[i]);
    return dv_is_usable(scope) ? (dv_tensors){tangents, tensors.count} : DV_EMPTY(dv_tensors);
}

dv_status dv_jvp(dv_scope *scope, dv_function *function, void *context, dv_tensors primals,
                 dv_tensors tangents, dv_tensors *outputs, dv_tensors *output_tangents) {
    if (!outputs || !output_tangents) {
        dv_fail(scope, DV_ERROR_ARGUMENT, "jvp: 'outputs' or 'output_tangents' is NULL");
        return dv_scope_status(scope);
    }
    *outputs = *output_tangents = DV_EMPTY(dv_tensors);
    if (!dv_is_usable(scope))
        return dv_scope_status(scope);

    dv_scope *tier = dv_jvp_open(scope);
    dv_tensors values =
        dv_apply_function(tier, function, context, make_duals(tier, primals, tangents));
    dv_tensors slopes = dv_own_tensors(scope, tangents_of(tier, values));
    values = dv_own_tensors(scope, values);
    dv_scope_close(tier);
    if (dv_is_usable(scope)) {
        *outputs = values;
        *output_tangents = slopes;
    }
    return dv_explain_error(scope, "jvp");
}

static dv_tensors hessian_products(dv_scope *tier, dv_function *function, void *context,
                                   dv_tensors primals, dv_tensors vectors) {
    /* The duals are unrecorded copies, so the pass neither walks nor frees the primals' history. */
    dv_set_grad_enabled(tier, false);
    dv_tensors duals = make_duals(tier, primals, vectors);
    for (int64_t i = 0; i < duals.count; i++)
        dv_set_requires_grad(tier, duals.items[i], true);
    dv_set_grad_enabled(tier, true);
    dv_tensors outputs = apply_to_copies(tier, function, context, duals);
    if (outputs.count != 1)
        dv_fail(tier, DV_ERROR_ARGUMENT, "the function must return one tensor, not %" PRId64,
                outputs.count);

    dv_set_grad_enabled(tier, false);
    dv_tensor **gradients = dv_scratch(tier, duals.count, sizeof(dv_tensor *));
    if (dv_grad(tier, outputs, duals, DV_EMPTY(dv_tensors), 0, gradients) != DV_OK)
        return DV_EMPTY(dv_tensors);
    return tangents_of(tier, (dv_tensors){gradients, duals.count});
}

dv_status dv_hvp(dv_scope *scope, dv_function *function, void *context, dv_tensors primals,
                 dv_tensors vectors, dv_tensor **products) {
    if (dv_is_usable(scope)) {
        dv_check_list(scope, products, primals.count > 0 ? primals.count : 0, "products");
        dv_scope *tier = dv_jvp_open(scope);
        dv_tensors found = hessian_products(tier, function, context, primals, vectors);
        for (int64_t i = 0; products && i < found.count; i++)
            products[i] = found.items[i] == DV_NONE ? dv_new_zeroed(scope, primals.items[i]->dtype,
                                                                    dv_sizes_of(primals.items[i]))
                                                    : dv_share_with_scope(scope, found.items[i]);
        dv_scope_close(tier);
        dv_explain_error(scope, "hvp");
    }
    for (int64_t i = 0; products && i < primals.count && !dv_is_usable(scope); i++)
        products[i] = NULL;
    return dv_scope_status(scope);
}
