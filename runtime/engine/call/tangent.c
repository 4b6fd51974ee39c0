#include "engine/call/tangent.h"

#include "engine/call/formula.h"
#include "engine/call/graph.h"
#include "engine/call/ops.h"
#include "engine/call/tier.h"

dv_tensor *dv_absent_like(dv_scope *scope, dv_tensor *tensor, const void *context) {
    (void)context;
    return dv_symbolic_zero(scope, tensor->dtype, dv_sizes_of(tensor));
}

dv_tensor *dv_fit_tangent(dv_scope *scope, dv_tensor *tangent, const dv_tensor *result) {
    if (!dv_shape_broadcasts_to(dv_sizes_of(tangent), dv_sizes_of(result)))
        return dv_fail(scope, DV_ERROR_AUTOGRAD, "got %s for a result of %s",
                       dv_describe(tangent).text, dv_describe(result).text);
    return dv_expand_if_needed(scope, dv_cast_if_needed(scope, tangent, result->dtype),
                               dv_sizes_of(result));
}

static dv_tensor *tangent_or_zero(dv_scope *scope, dv_tensor *tensor, const void *tier) {
    dv_tensor *tangent = dv_tangent_at(tensor, tier);
    return tangent ? tangent : dv_absent_like(scope, tensor, NULL);
}

static uint32_t moving_parameters(const dv_invocation *call, const dv_tier *tier) {
    uint32_t moving = 0;
    uint32_t candidates = call->with_tangents & dv_differentiable_parameters(call->op);
    for (; candidates; candidates &= candidates - 1) {
        dv_tensors tensors = dv_argument_tensors(call, dv_first_bit(candidates));
        for (int64_t item = 0; item < tensors.count; item++)
            if (dv_tangent_at(tensors.items[item], tier))
                moving |= dv_bit(dv_first_bit(candidates));
    }
    return moving;
}

/* A view that the primal's strides allow need not be one that its tangent's do. */
static dv_tensor *make_viewable(dv_scope *scope, dv_tensor *tangent, const dv_tensor *primal) {
    if (!tangent || tangent->is_contiguous || dv_is_symbolic_zero(tangent) ||
        dv_shapes_equal(dv_strides(tangent), dv_strides(primal)))
        return tangent;
    return dv_recorded_copy(scope, tangent);
}

static bool has_complex_tensor(const dv_tangent_call *work) {
    const dv_schema *schema = &work->call->op->schema;
    for (int position = 0; position < schema->parameter_count + schema->return_count; position++) {
        dv_tensors tensors = dv_tensors_in(dv_parameter_at(schema, position), &work->in[position]);
        for (int64_t item = 0; item < tensors.count; item++)
            if (dv_dtype_is_complex(tensors.items[item]->dtype))
                return true;
    }
    return false;
}

static void apply_rule(dv_scope *scope, const dv_tangent_call *work, dv_value *out) {
    const dv_op *op = work->call->op;
    int parameter_count = op->schema.parameter_count;
    dv_tangent_rule rule = op->derivative->tangent_rule;
    if (rule == DV_TANGENT_DIAGONAL && has_complex_tensor(work))
        rule = op->derivative->tangent ? DV_TANGENT_WRITTEN : DV_TANGENT_TRANSPOSED;
    if (rule == DV_TANGENT_WRITTEN) {
        for (int i = 0; i < parameter_count; i++)
            work->in[parameter_count + op->schema.return_count + i] = work->tangents[i];
        op->derivative->tangent(scope, work->in, out);
    } else if (rule == DV_TANGENT_LINEAR) {
        for (uint32_t rest = op->derivative->inputs; rest; rest &= rest - 1)
            work->in[dv_first_bit(rest)] = work->tangents[dv_first_bit(rest)];
        dv_call(scope, op, work->in, out);
    } else if (rule == DV_TANGENT_DIAGONAL) {
        dv_diagonal_tangents(scope, work, out);
    } else {
        dv_transposed_tangents(scope, work, out);
    }
}

static void attach(dv_scope *scope, const dv_invocation *call, dv_tier *tier, const dv_value *out) {
    const dv_schema *schema = &call->op->schema;
    for (int i = 0; i < schema->return_count; i++) {
        dv_tensors results = dv_result_tensors(call, i);
        for (int64_t item = 0; item < results.count; item++) {
            dv_tensor *result = results.items[item];
            if (!dv_is_differentiable_result(call->op, i, result))
                continue;
            dv_tensor *tangent = dv_formula_item(scope, &schema->returns[i], &out[i], item);
            if (tangent)
                dv_attach_tangent(scope, result, tier, dv_fit_tangent(scope, tangent, result));
        }
    }
}

static void propagate_at(dv_scope *scope, const dv_invocation *call, dv_tier *tier,
                         uint32_t moving) {
    const dv_schema *schema = &call->op->schema;
    dv_value in[DV_MAX_FORMULA_INPUTS];
    dv_value tangents[DV_MAX_PARAMETERS];
    dv_value out[DV_MAX_RETURNS] = {0};
    for (int i = 0; i < schema->parameter_count; i++) {
        in[i] = call->arguments[i];
        tangents[i] = dv_map_tensors(scope, &schema->parameters[i], in[i], tangent_or_zero, tier);
        if (i == 0 && call->op->form == DV_OP_VIEW)
            tangents[i].tensor = make_viewable(scope, tangents[i].tensor, in[i].tensor);
    }
    for (int i = 0; i < schema->return_count; i++)
        in[schema->parameter_count + i] = call->results[i];
    if (dv_is_usable(scope))
        apply_rule(scope, &(dv_tangent_call){call, moving, in, tangents}, out);
    attach(scope, call, tier, out);
}

/* A written tangent would leave such an input out without a word. */
static bool check_implemented(dv_scope *scope, const dv_op *op, uint32_t moving) {
    uint32_t unimplemented = moving & op->derivative->unimplemented_inputs;
    if (unimplemented)
        dv_fail(scope, DV_ERROR_UNSUPPORTED, "the derivative for '%s' is not implemented",
                op->schema.parameters[dv_first_bit(unimplemented)].name);
    return !unimplemented;
}

/* Outermost first, since a formula may read the results, which then need their outer tangents. A
 * tier outside the arguments' vmap has been served by their inner tensors. */
static void propagate_up_to(dv_scope *scope, const dv_invocation *call, dv_tier *tier) {
    if (tier->number < call->batch_tier)
        return;
    if (tier->outer)
        propagate_up_to(scope, call, tier->outer);
    uint32_t moving = moving_parameters(call, tier);
    if (!moving || !dv_is_usable(scope) || !dv_check_has_formulas(scope, call->op, moving) ||
        !check_implemented(scope, call->op, moving))
        return;
    dv_modes modes = dv_switch_modes(scope, scope->modes.grad_enabled, tier->outer);
    dv_frame frame = dv_enter_frame(scope);
    propagate_at(scope, call, tier, moving);
    dv_leave_frame(scope, &frame, 0);
    scope->modes = modes;
}

void dv_propagate_tangents(dv_scope *scope, const dv_invocation *call) {
    if (!dv_is_usable(scope))
        return;
    propagate_up_to(scope, call, scope->modes.tier);
    dv_explain_error(scope, "tangent");
}
