#include "engine/call/formula.h"

#include "engine/call/autograd.h"
#include "engine/call/graph.h"
#include "engine/call/ops.h"
#include "loops/elementwise/elementwise.h"

#include <inttypes.h>

bool dv_check_has_formulas(dv_scope *scope, const dv_op *op, uint32_t wanted) {
    uint32_t missing = op->derivative ? wanted & ~op->derivative->inputs : wanted;
    if (!missing)
        return true;
    const char *name = op->schema.parameters[dv_first_bit(missing)].name;
    if (op->derivative)
        dv_fail(scope, DV_ERROR_AUTOGRAD,
                "'%s' has no derivative; add a formula for it to the entry '%s' at %s:%d", name,
                op->schema.name, op->derivative->origin->entry.file,
                op->derivative->origin->entry.line);
    else
        dv_fail(scope, DV_ERROR_AUTOGRAD,
                "'%s' has no derivative; add an entry for '%s' to derivatives.yaml", name,
                op->schema.name);
    return false;
}

static int first_gradient_position(const dv_op *op) {
    return op->schema.parameter_count + op->schema.return_count;
}

bool dv_fusion_applies(const dv_scope *scope, const dv_op *op, const dv_fused *fusion,
                       const dv_value *in, dv_dtype dtype) {
    for (int i = 0; i < fusion->input_count; i++) {
        int position = fusion->inputs[i];
        const dv_tensor *tensor = in[position].tensor;
        if (tensor == DV_NONE)
            continue;
        if (!tensor || !tensor->storage || !dv_suits_fusion(scope, tensor))
            return false;
        if (tensor->dtype != dtype && !(position < op->schema.parameter_count &&
                                        dv_is_condition(&op->schema.parameters[position])))
            return false;
    }
    return true;
}

/* The fusion for exactly these parameters, if there is one and it applies to these tensors. */
static const dv_fused *find_fusion(const dv_scope *scope, const dv_formula_call *call,
                                   uint32_t parameters, dv_dtype dtype) {
    const dv_derivative *derivative = call->op->derivative;
    for (int i = 0; i < derivative->fused_count; i++) {
        const dv_fused *fusion = &derivative->fused[i].kernel;
        if (derivative->fused[i].computes != parameters)
            continue;
        /* Several gradients are batched alike only if that comes from `grad`. */
        uint64_t incoming = (uint64_t)1 << first_gradient_position(call->op);
        bool applies = (dv_dtype_is_floating(dtype) || fusion->fusions.complex_steps) &&
                       dv_fusion_applies(scope, call->op, fusion, call->in, dtype) &&
                       (fusion->output_count == 1 ||
                        dv_has_tiers_of_fusion(scope, fusion, call->in, incoming));
        return applies ? fusion : NULL;
    }
    return NULL;
}

/* The shape of an input that was broadcast, if its gradient is better summed within the fusion. */
static const dv_ints *find_summed_shape(const dv_node *node, int parameter,
                                        const dv_tensor *incoming) {
    enum { FEWEST_ELEMENTS = 1024 };
    if (!node || incoming->numel < FEWEST_ELEMENTS || !dv_dtype_is_floating(incoming->dtype))
        return NULL;
    for (int64_t i = 0; i < node->edge_count; i++) {
        dv_history target = node->edges[i].target;
        const dv_ints *shape = &target.node->outputs[target.output].shape;
        if (node->edges[i].parameter == parameter &&
            dv_sums_within_fusion(dv_sizes_of(incoming), incoming->numel, *shape))
            return shape;
    }
    return NULL;
}

static void run_fusion(dv_scope *scope, const dv_formula_call *call, const dv_fused *fusion,
                       uint32_t parameters, dv_value *gradients) {
    dv_tensor *incoming = call->in[first_gradient_position(call->op)].tensor;
    bool reuses = call->node && parameters == call->wanted && !dv_is_tracked(scope, incoming) &&
                  !scope->batch && dv_claim_elements(incoming);
    dv_tensor *outputs[DV_MAX_OPERANDS];
    int count = 0;
    for (uint32_t rest = parameters; rest; rest &= rest - 1, count++) {
        const dv_ints *summed = find_summed_shape(call->node, dv_first_bit(rest), incoming);
        outputs[count] = reuses && !summed
                             ? incoming
                             : dv_new_fusion_output(scope, fusion, call->in, incoming->dtype,
                                                    summed ? *summed : dv_sizes_of(incoming));
        reuses &= summed != NULL;
        gradients[dv_first_bit(rest)].tensor = outputs[count];
    }
    if (dv_is_usable(scope))
        dv_run_fused_over(scope, fusion, incoming->dtype, call->in, dv_sizes_of(incoming),
                          incoming->numel, outputs);
}

/* One fusion for all of them, or else one each. False, with nothing done, if neither applies. */
static bool run_fusions(dv_scope *scope, const dv_formula_call *call, uint32_t parameters,
                        dv_value *gradients) {
    dv_dtype dtype = call->in[first_gradient_position(call->op)].tensor->dtype;
    const dv_fused *shared = find_fusion(scope, call, parameters, dtype);
    if (shared) {
        run_fusion(scope, call, shared, parameters, gradients);
        return true;
    }
    const dv_fused *fusions[DV_MAX_PARAMETERS];
    for (uint32_t rest = parameters; rest; rest &= rest - 1) {
        int i = dv_first_bit(rest);
        fusions[i] = find_fusion(scope, call, dv_bit(i), dtype);
        if (!fusions[i])
            return false;
    }
    for (uint32_t rest = parameters; rest; rest &= rest - 1) {
        int i = dv_first_bit(rest);
        run_fusion(scope, call, fusions[i], dv_bit(i), gradients);
    }
    return true;
}

static __attribute__((noinline)) void run_ops(dv_scope *scope, const dv_formula_call *call,
                                              dv_value *gradients) {
    static const dv_value zero_bits;
    const dv_schema *schema = &call->op->schema;
    const dv_derivative *derivative = call->op->derivative;
    int count = call->is_staged ? DV_MAX_PARAMETERS : schema->parameter_count;
    bool is_wanted[DV_MAX_PARAMETERS];
    for (int i = 0; i < count; i++) {
        is_wanted[i] = call->wanted & dv_bit(i);
        gradients[i] = zero_bits;
    }
    dv_value *flags = &call->in[first_gradient_position(call->op) + schema->return_count];
    flags[0].bools = (dv_bools){is_wanted, count};
    flags[1].tensors = (dv_tensors){call->sums, call->sums ? count : 0};
    (call->is_staged ? derivative->region->stages : derivative->backward)(scope, call->in,
                                                                          gradients);
    flags->bools = DV_EMPTY(dv_bools);
    scope->offered_sum = NULL;
}

void dv_offer_sum(dv_scope *scope, dv_tensors sums, int parameter) {
    if (parameter < sums.count)
        scope->offered_sum = (dv_tensor **)&sums.items[parameter];
}

/* The fusions and the passed inputs were worked out for tensors that are all real, or all complex.
 * A real gradient rules out complex inputs, except in an op with a real result. */
static bool mixes_real_and_complex(const dv_formula_call *call, bool is_complex) {
    const dv_op *op = call->op;
    for (int i = 0;
         (is_complex || op->elementwise->has_real_result) && i < op->schema.parameter_count; i++) {
        const dv_parameter *parameter = &op->schema.parameters[i];
        dv_dtype dtype = parameter->kind == DV_KIND_TENSOR && !dv_is_condition(parameter)
                             ? dv_dtype_of(call->in[i].tensor)
                             : DV_NO_DTYPE;
        if (dtype && dv_dtype_is_complex(dtype) != is_complex)
            return true;
    }
    return false;
}

/* False, with nothing done, unless fusions and passed inputs give all that is wanted. */
static bool run_without_ops(dv_scope *scope, const dv_formula_call *call, dv_value *gradients) {
    dv_tensor *incoming = call->in[first_gradient_position(call->op)].tensor;
    bool is_complex = dv_category_of(incoming->dtype) == DV_CATEGORY_COMPLEX;
    uint32_t passed = call->wanted & call->op->derivative->passed_inputs;
    uint32_t computed = call->wanted & ~passed;
    if (mixes_real_and_complex(call, is_complex) ||
        (computed ? !run_fusions(scope, call, computed, gradients) : is_complex))
        return false;
    for (; passed; passed &= passed - 1)
        gradients[dv_first_bit(passed)].tensor = incoming;
    return true;
}

void dv_run_formulas(dv_scope *scope, const dv_formula_call *call, dv_value *gradients) {
    if (dv_is_usable(scope) && call->wanted &&
        !(call->op->derivative->fused_count > 0 && run_without_ops(scope, call, gradients)))
        run_ops(scope, call, gradients);
}

dv_tensor *dv_formula_item(dv_scope *scope, const dv_parameter *parameter, const dv_value *value,
                           int64_t item) {
    if (!dv_is_usable(scope))
        return NULL;
    dv_tensors tensors = dv_tensors_in(parameter, value);
    if (tensors.count == 0)
        return NULL;
    if (item >= tensors.count)
        return dv_fail(scope, DV_ERROR_AUTOGRAD,
                       "the formula of '%s' gives only %" PRId64 " tensors", parameter->name,
                       tensors.count);
    dv_tensor *tensor = tensors.items[item];
    if (!tensor || tensor == DV_NONE || tensor->storage == &dv_zero_storage)
        return NULL;
    if (dv_is_stale_view(tensor) && dv_is_differentiating(scope))
        dv_refresh_view(scope, tensor);
    /* A snapshot ends with its node. */
    return tensor->is_snapshot ? dv_new_alias(scope, tensor) : tensor;
}

dv_tensor *dv_fit_gradient(dv_scope *scope, dv_tensor *gradient, const dv_parameter *parameter,
                           dv_dtype dtype, dv_ints shape) {
    if (gradient->dtype == dtype && dv_shapes_equal(dv_sizes_of(gradient), shape))
        return gradient;
    if (!dv_shape_broadcasts_to(shape, dv_sizes_of(gradient)))
        return dv_fail(scope, DV_ERROR_AUTOGRAD,
                       "the formula of '%s' gives %s for an input of shape %s", parameter->name,
                       dv_describe(gradient).text, dv_describe_ints(shape).text);
    return dv_cast_if_needed(scope, dv_sum_if_needed(scope, gradient, shape), dtype);
}
