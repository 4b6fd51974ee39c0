#include "optimise/plan.h"

#include "optimise/guard.h"
#include "support/limits.h"

/* More would not fit in a dv_elementwise, which the C compiler would then say. */
enum { MOST_LINEAR_SETS = 3 };

static bool is_linear_in(Spec *spec, const Function *element, Mask parameters) {
    const Linearity *results = find_linearity(spec, element, 0, parameters);
    for (int i = 0; i < element->body.results.count; i++)
        if (results[i].degree != DEGREE_LINEAR)
            return false;
    return true;
}

static void plan_elementwise(Spec *spec, Plan *plan) {
    const Op *op = plan->op;
    const Function *element = simplify_or_report(spec, op->element, yaml_span(op->expression));
    plan->loop = element ? make_forward_loop(spec, op, false) : NULL;
    if (element && op->complex_result)
        plan->complex_loop = make_forward_loop(spec, op, true);
    Mask operands = 0;
    for (int i = 0; element && i < op->signature->parameters.count; i++) {
        if (parameter_of(op, i)->type->kind != TYPE_TENSOR || is_condition(op, i))
            continue;
        operands |= bit(i);
        if (plan->linear_in.count < MOST_LINEAR_SETS && is_linear_in(spec, element, bit(i)))
            PUSH(spec->arena, plan->linear_in, bit(i));
    }
    if (plan->linear_in.count == 0 && operands && is_linear_in(spec, element, operands))
        PUSH(spec->arena, plan->linear_in, operands);
}

/* Whether some path through the block calls no op, when every gradient is wanted. */
static bool can_be_free(const Block *block, int first_flag) {
    EACH(node, block->nodes) {
        if (node->kind == NODE_OP || node->kind == NODE_LOOP)
            return false;
        if (node->kind != NODE_IF)
            continue;
        const Value *condition = node->inputs.items[0];
        bool is_flag = !condition->node && condition->id >= first_flag;
        if (!can_be_free(&node->blocks[0], first_flag) &&
            (is_flag || !can_be_free(&node->blocks[1], first_flag)))
            return false;
    }
    return true;
}

static bool count_op_calls(const Node *node, void *count) {
    *(int *)count += node->kind == NODE_OP;
    return false;
}

/* Whether the gradients are `grad` itself, or only for some options one op on it: a loop could then
 * only add a copy. */
static bool is_nearly_free(const Plan *plan) {
    int calls = 0;
    find_node(&plan->gradients->body, count_op_calls, &calls);
    return calls <= 1 && can_be_free(&plan->gradients->body, frame_of(plan->op).wanted);
}

/* Returns whether the gradients are elementwise. */
static bool plan_gradient_loops(Spec *spec, Plan *plan) {
    const Derivative *derivative = plan->derivative;
    Loop *whole = make_gradient_loop(spec, derivative, derivative->inputs);
    if (!whole || !whole->computes || is_nearly_free(plan) ||
        whole->inputs.count + count_bits(whole->computes) > MAX_OPERANDS)
        return whole;
    plan->passed_inputs = whole->passes;
    for (Mask rest = whole->computes; count_bits(whole->computes) > 1 && rest; rest &= rest - 1) {
        Loop *single = make_gradient_loop(spec, derivative, bit(first_bit(rest)));
        if (!single || !single->computes) {
            plan->gradient_loops.count = 0;
            return false;
        }
        PUSH(spec->arena, plan->gradient_loops, single);
    }
    PUSH(spec->arena, plan->gradient_loops, whole);
    return true;
}

static bool all_lowered(Formulas formulas) {
    EACH(formula, formulas)
        if (!formula->function)
            return false;
    return formulas.count > 0;
}

/* Fused first, so that one loop serves all the gradients. A written entry keeps apart what its
 * gradients do not share, and so saves nothing for one that is not wanted. */
static Function *region_gradients(Spec *spec, const Derivative *derivative) {
    Function *function = simplify(spec, derivative->gradients.items[0]->function);
    fuse_runs(spec, function);
    if (function)
        guard_gradients(spec->arena, function, derivative, derivative->inputs, NULL);
    return function;
}

/* A user may ask for the gradient of any result, so what its stage reads is saved for every input.
 */
static Mask with_inputs(const Derivative *derivative, Mask targets) {
    return targets & ~derivative->inputs ? targets | derivative->inputs : targets;
}

static void plan_stages(Spec *spec, Plan *plan) {
    const Derivative *derivative = plan->derivative;
    Mask targets = derivative->stages->targets;
    plan->stages = derivative->stages->function;
    guard_gradients(spec->arena, plan->stages, derivative, targets, NULL);
    const Reads *staged = find_reads(spec, plan->stages, frame_of(plan->op).wanted, targets);
    Reads *saved = NEW_ARRAY(spec->arena, Reads, frame_of(plan->op).seeds);
    for (int i = 0; i < frame_of(plan->op).seeds; i++)
        saved[i] = (Reads){plan->saved[i].values | with_inputs(derivative, staged[i].values),
                           plan->saved[i].metadata | with_inputs(derivative, staged[i].metadata)};
    plan->saved = saved;
}

static void plan_derivative(Spec *spec, Plan *plan) {
    const Derivative *derivative = plan->derivative;
    const Op *op = plan->op;
    plan->tangent_rule = TANGENT_TRANSPOSED;
    if (!all_lowered(derivative->gradients))
        return;
    bool is_region = derivative->origin == ORIGIN_REGION;
    plan->gradients =
        is_region ? region_gradients(spec, derivative) : combine_gradients(spec, derivative);
    if (!plan->gradients) {
        report_too_large(spec, derivative->span);
        return;
    }
    plan->saved = find_reads(spec, plan->gradients, frame_of(op).wanted, derivative->inputs);
    if (derivative->stages)
        plan_stages(spec, plan);

    bool is_diagonal =
        op->element && plan_gradient_loops(spec, plan) && op->signature->returns.count == 1;
    /* Where the gradients have loops of their own, this function gets only what no loop takes. */
    if (!is_region && plan->gradient_loops.count == 0)
        fuse_runs(spec, plan->gradients);
    FormulaKind kind =
        derivative->tangents.count ? derivative->tangents.items[0]->kind : FORMULA_EXPRESSION;
    if (kind == FORMULA_AUTO_LINEAR) {
        plan->tangent_rule = TANGENT_LINEAR;
    } else if (all_lowered(derivative->tangents)) {
        plan->tangent_rule = TANGENT_WRITTEN;
        plan->tangents = combine_tangents(spec, derivative);
        if (!plan->tangents)
            report_too_large(spec, derivative->span);
        fuse_runs(spec, plan->tangents);
    } else if (kind == FORMULA_AUTO_ELEMENT_WISE || is_diagonal) {
        plan->tangent_rule = TANGENT_DIAGONAL;
        Loop *loop = is_diagonal && plan->gradient_loops.count && count_bits(derivative->inputs) > 1
                         ? make_tangent_loop(spec, derivative)
                         : NULL;
        plan->tangent_loop = loop && loop->inputs.count < MAX_OPERANDS ? loop : NULL;
    }
}

Plan *plan_op(Spec *spec, Op *op, const Derivative *derivative) {
    Plan *plan = NEW(spec->arena, Plan);
    plan->op = op;
    plan->derivative = derivative;
    set_subject(spec, op_name(op), op->signature->span);
    plan->body = simplify_or_report(spec, op->body, op->signature->name_span);
    if (plan->body)
        plan->body = differentiate_ahead(spec, op, plan->body);
    fuse_runs(spec, plan->body);
    if (op->implementation != IMPLEMENTATION_NONE)
        plan->missing_entry = find_first_order_cause(spec, op);
    if (op->element)
        plan_elementwise(spec, plan);
    if (derivative)
        plan_derivative(spec, plan);
    EACH(sample, op->test.samples) {
        Function *function = simplify_or_report(spec, sample, op->signature->name_span);
        if (function)
            PUSH(spec->arena, plan->samples, function);
    }
    return plan;
}

Node *find_node_in_plan(const Plan *plan, bool (*visit)(const Node *, void *), void *context) {
    const Function *const functions[] = {plan->body, plan->gradients, plan->stages, plan->tangents,
                                         plan->loop ? plan->loop->function : NULL};
    Node *found = plan->loop ? find_node(&plan->loop->prologue, visit, context) : NULL;
    for (int i = 0; !found && i < COUNT_OF(functions) + plan->samples.count; i++) {
        const Function *function =
            i < COUNT_OF(functions) ? functions[i] : plan->samples.items[i - COUNT_OF(functions)];
        found = function ? find_node(&function->body, visit, context) : NULL;
    }
    return found;
}

bool is_differentiable(Spec *spec, Op *op) {
    if (op->derivative)
        return op->derivative->inputs && op->derivative->outputs;
    if (!is_composite(op) || !tensors_among(op->signature->returns) || changes_an_argument(op))
        return false;
    return can_be_floating(op, tensors_among(op->signature->parameters) &
                                   ~op_metadata_parameters(spec, op));
}
