/* Tangents that nobody wrote. The gradient formulas are a linear map, and the tangent is its
 * adjoint. */
#include "engine/call/formula.h"
#include "engine/call/graph.h"
#include "engine/call/ops.h"
#include "engine/call/tangent.h"
#include "loops/elementwise/elementwise.h"

static dv_value *gradient_inputs(const dv_tangent_call *work) {
    const dv_schema *schema = &work->call->op->schema;
    return work->in + schema->parameter_count + schema->return_count;
}

/* What the tangent of one parameter adds to that of one result, or NULL. */
static dv_tensor *diagonal_term(dv_scope *scope, const dv_tangent_call *work, int parameter,
                                int result) {
    const dv_invocation *call = work->call;
    const dv_schema *schema = &call->op->schema;
    for (int i = 0; i < schema->return_count; i++)
        gradient_inputs(work)[i].tensor =
            i == result
                ? dv_fit_tangent(scope, work->tangents[parameter].tensor, call->results[i].tensor)
                : dv_absent_like(scope, call->results[i].tensor, NULL);
    dv_value terms[DV_MAX_PARAMETERS];
    dv_run_formulas(scope, &(dv_formula_call){call->op, dv_bit(parameter), .in = work->in}, terms);
    return dv_formula_item(scope, &schema->parameters[parameter], &terms[parameter], 0);
}

static bool run_tangent_fusion(dv_scope *scope, const dv_tangent_call *work, dv_value *out) {
    const dv_op *op = work->call->op;
    const dv_fused *fusion = op->derivative->fused_tangent;
    const dv_tensor *result = work->call->results[0].tensor;
    if (!fusion || work->moving != op->derivative->inputs || dv_is_sparse(result))
        return false;
    for (int i = 0; i < op->schema.parameter_count; i++)
        gradient_inputs(work)[i] = work->tangents[i];
    if (!dv_fusion_applies(scope, op, fusion, work->in, result->dtype))
        return false;
    out->tensor = dv_new_fusion_output(scope, fusion, work->in, result->dtype, dv_sizes_of(result));
    if (out->tensor)
        dv_run_fused(scope, fusion, result->dtype, work->in, &out->tensor);
    return true;
}

void dv_diagonal_tangents(dv_scope *scope, const dv_tangent_call *work, dv_value *out) {
    const dv_op *op = work->call->op;
    if (run_tangent_fusion(scope, work, out))
        return;
    for (int i = 0; i < op->schema.return_count; i++) {
        if (!dv_is_differentiable_result(op, i, work->call->results[i].tensor))
            continue;
        for (uint32_t rest = work->moving; rest; rest &= rest - 1) {
            dv_tensor *term = diagonal_term(scope, work, dv_first_bit(rest), i);
            if (term)
                out[i].tensor = out[i].tensor ? dv_recorded_sum(scope, out[i].tensor, term) : term;
        }
    }
}

/* A list in scratch memory, with room for all that will be added. */
typedef struct {
    dv_tensor **items;
    int64_t count;
} tensor_list;

static tensor_list new_list(dv_scope *scope, const dv_tangent_call *work) {
    const dv_schema *schema = &work->call->op->schema;
    int64_t capacity = 0;
    for (int position = 0; position < schema->parameter_count + schema->return_count; position++)
        capacity += dv_tensors_in(dv_parameter_at(schema, position), &work->in[position]).count;
    return (tensor_list){dv_scratch(scope, capacity, sizeof(dv_tensor *)), 0};
}

static dv_tensors list_items(tensor_list list) {
    return (dv_tensors){list.items, list.count};
}

/* The map is linear, so the values do not matter. Being newer than every other node, the dummies
 * also keep the pass out of older history. */
static dv_tensor *dummy_like(dv_scope *scope, dv_tensor *result, const void *context) {
    if (!dv_dtype_is_differentiable(result->dtype))
        return dv_absent_like(scope, result, context);
    return dv_set_requires_grad(scope, dv_new_zeroed(scope, result->dtype, dv_sizes_of(result)),
                                true);
}

static tensor_list make_dummies(dv_scope *scope, const dv_tangent_call *work) {
    const dv_op *op = work->call->op;
    tensor_list dummies = new_list(scope, work);
    for (int i = 0; i < op->schema.return_count; i++) {
        dv_value *gradient = &gradient_inputs(work)[i];
        dv_tensor_map *map = op->derivative->outputs & dv_bit(i) ? dummy_like : dv_absent_like;
        *gradient =
            dv_map_tensors(scope, &op->schema.returns[i], work->call->results[i], map, NULL);
        dv_tensors tensors = dv_tensors_in(&op->schema.returns[i], gradient);
        for (int64_t item = 0; item < tensors.count && dv_is_usable(scope); item++)
            if (tensors.items[item]->is_leaf)
                dummies.items[dummies.count++] = tensors.items[item];
    }
    return dummies;
}

/* Lists the gradient of each input that has a tangent, with that tangent as its seed. */
static void pull_back(dv_scope *scope, const dv_tangent_call *work, tensor_list *gradients,
                      tensor_list *seeds) {
    const dv_op *op = work->call->op;
    dv_value values[DV_MAX_PARAMETERS];
    dv_run_formulas(scope, &(dv_formula_call){op, work->moving, .in = work->in}, values);
    for (uint32_t rest = work->moving; rest && dv_is_usable(scope); rest &= rest - 1) {
        int i = dv_first_bit(rest);
        const dv_parameter *parameter = &op->schema.parameters[i];
        dv_tensors tangents = dv_tensors_in(parameter, &work->tangents[i]);
        for (int64_t item = 0; item < tangents.count; item++) {
            dv_tensor *tangent = tangents.items[item];
            dv_tensor *gradient = dv_formula_item(scope, parameter, &values[i], item);
            if (!gradient || tangent == DV_NONE || dv_is_symbolic_zero(tangent))
                continue;
            gradients->items[gradients->count++] =
                dv_fit_gradient(scope, gradient, parameter, tangent->dtype, dv_sizes_of(tangent));
            seeds->items[seeds->count++] = tangent;
        }
    }
}

static bool any_requires_grad(tensor_list list) {
    for (int64_t i = 0; i < list.count; i++)
        if (dv_requires_grad(list.items[i]))
            return true;
    return false;
}

/* A dv_tensor_map from each dummy, in order, to the next of the gradients found for them. */
static dv_tensor *next_gradient(dv_scope *scope, dv_tensor *dummy, const void *context) {
    (void)scope;
    tensor_list *found = *(tensor_list *const *)context;
    return dummy->is_leaf ? found->items[found->count++] : DV_NONE;
}

DV_COMPACT void dv_transposed_tangents(dv_scope *scope, const dv_tangent_call *work,
                                       dv_value *out) {
    const dv_schema *schema = &work->call->op->schema;
    tensor_list gradients = new_list(scope, work);
    tensor_list seeds = new_list(scope, work);
    tensor_list found = new_list(scope, work);

    dv_modes modes = dv_switch_modes(scope, true, scope->modes.tier);
    tensor_list dummies = make_dummies(scope, work);
    pull_back(scope, work, &gradients, &seeds);
    scope->modes = modes;

    /* Under an outer tier, the tangents of any of these may require grad too. */
    bool is_recorded =
        modes.grad_enabled && (work->call->with_history || modes.tier || any_requires_grad(seeds));
    if (dv_grad(scope, list_items(gradients), list_items(dummies), list_items(seeds),
                is_recorded ? DV_CREATE_GRAPH : 0, found.items) != DV_OK)
        return;
    tensor_list *cursor = &found;
    for (int i = 0; i < schema->return_count; i++)
        out[i] = dv_map_tensors(scope, &schema->returns[i], gradient_inputs(work)[i], next_gradient,
                                &cursor);
}
