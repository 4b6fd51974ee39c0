/* The entry of an elementwise op that has none: the vjp of its expression. It is an ordinary
 * formula, which can be fused, and differentiated again. */
#include "differentiate/entry.h"
#include "differentiate/lift.h"
#include "differentiate/missing.h"

/* The rest is computed again, and may differ in its last bit from what gave the saved result. So a
 * formula that compares its result, as that of `maximum` does, gets that computed again too. */
static bool can_use_saved(Spec *spec, const Value *result) {
    Op *op = result->instruction ? result->instruction->op : NULL;
    const Function *vjp = op && op->derivative ? entry_vjp(spec, op->derivative) : NULL;
    return vjp && result->instruction->outputs.count == 1 &&
           !find_jumps(spec, vjp)[layout_of(op).results];
}

static const Function *differentiate(Spec *spec, const Op *op, const Function *lifted, Mask inputs,
                                     Obstacle *obstacle) {
    Arena *arena = spec->arena;
    Builder model = start_function(arena, op_name(op), yaml_span(op->expression));
    declare_formula_parameters(&model, op, false);
    Rewriter rewriter = start_sharing_rewriter(spec, model.function);
    FormulaLayout layout = layout_of(op);
    Value *const *given = rewriter.builder.function->parameters.items;
    Values flags = {0};
    while (flags.count < layout.results)
        PUSH(arena, flags, bool_constant(arena, true));
    const Mask *sources =
        find_sources(spec, lifted, parameters_as_sources(arena, lifted, 0, inputs));
    Vjp *vjp = start_vjp(spec, &rewriter, lifted, sources, flags, FIT_AT_THE_END);
    for (int i = 0; i <= layout.results; i++)
        set_primal(vjp, lifted->parameters.items[i], given[i < layout.results ? i : layout.seeds]);
    Values results = lifted->body.results;
    if (op->signature->returns.count == 1 && can_use_saved(spec, results.items[0]))
        set_primal(vjp, results.items[0], given[layout.results]);
    replay(vjp, lifted->body.instructions);
    Value *zeros = primal_of(vjp, LAST(results));
    set_zeros(vjp, zeros);
    for (int i = 0; i < op->signature->returns.count; i++)
        seed(vjp, results.items[i], given[layout.seeds + i], SEED_ADDS);
    *obstacle = sweep(vjp);
    Values gradients = {0};
    for (; inputs; inputs &= inputs - 1) {
        Value *gradient = gradient_of(vjp, lifted->parameters.items[first_bit(inputs)]);
        PUSH(arena, gradients, gradient ? gradient : zeros);
    }
    return obstacle->reason ? NULL : finish_rewriter(&rewriter, gradients);
}

static bool is_same_for_all_elements(const Op *op, const Value *value, int depth) {
    if (!value->instruction)
        return is_constant(value) || !holds_tensors(parameter_of(op, value->id)->type);
    bool is_same = value->instruction->kind == INSTRUCTION_PRIMITIVE && depth > 0;
    EACH(input, value->instruction->inputs)
        is_same = is_same && is_same_for_all_elements(op, input, depth - 1);
    return is_same;
}

/* An op's expression may have kinks that the op has not, as that of `softplus` has at 0. So where
 * it has an entry for all that varies, the call stays, and is differentiated by that. */
static bool has_own_derivative(const Instruction *call, Values inputs, void *caller) {
    enum { DEEPEST = 8 };
    const Op *op = call->callee->element_of;
    const Derivative *entry = op ? op->derivative : NULL;
    if (!entry || entry->origin == ORIGIN_EXPRESSION || !entry->inputs ||
        (((const Op *)caller)->complex_result && op->complex_result != COMPLEX_TO_COMPLEX))
        return false;
    for (int i = 0; i < inputs.count; i++) {
        bool takes_any = parameter_of(op, i)->type == &tensor_type &&
                         (entry->inputs & bit(i) || is_condition(op, i));
        if (!takes_any && !is_same_for_all_elements(caller, inputs.items[i], DEEPEST))
            return false;
        if (!takes_any && holds_tensors(parameter_of(op, i)->type) &&
            !is_literal(inputs.items[i], LITERAL_NONE))
            return false;
    }
    return true;
}

static const Function *simplify_element(Arena *arena, Op *op) {
    Rewriter rewriter = start_rewriter(arena, op->element);
    rewriter.over_elements = !op->complex_result;
    rewriter.keeps_call = has_own_derivative;
    rewriter.context = op;
    return rewrite_function(&rewriter, op->element);
}

void derive_from_expression(Spec *spec, Op *op) {
    Span span = yaml_span(op->expression);
    Mask inputs = 0;
    for (Mask tensors = tensors_among(op->signature->parameters); tensors; tensors &= tensors - 1)
        inputs |= can_be_floating(op, tensors & -tensors) ? tensors & -tensors : 0;
    if (!inputs || op->promotion == PROMOTE_BOOL)
        return;
    const Function *element = simplify_element(spec->arena, op);
    if (!element)
        return;
    set_subject(spec, op_name(op), op->signature->span);
    Obstacle obstacle = {span, "it takes complex numbers to real ones"};
    const Function *lifted = op->complex_result == COMPLEX_TO_REAL
                                 ? NULL
                                 : lift_expression(spec, op, element, &obstacle);
    lifted = lifted ? inline_active_composites(spec, lifted, 0, inputs) : NULL;
    const Function *gradients = lifted ? differentiate(spec, op, lifted, inputs, &obstacle) : NULL;
    if (gradients) {
        add_derived_entry(spec, op, ORIGIN_EXPRESSION, span, gradients, inputs);
    } else {
        op->obstacle = obstacle.reason ? obstacle.reason : "it is too large";
        op->obstacle_span = obstacle.reason ? obstacle.span : span;
    }
}
