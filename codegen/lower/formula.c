/* An entry's formulas: the names that they may use, and the types that they must have. */
#include "lower/lowering.h"

/* How the formulas of one entry name gradients. */
typedef struct {
    Span first[GRADIENT_STYLE_COUNT];
    Mask indices;
    bool uses_whole_list;
    bool has_mixed;
} GradientUses;

typedef struct {
    Lowering lowering; /* first, so that the hooks can find the rest */
    const Derivative *derivative;
    Formula *formula;
    GradientUses *uses;
    bool is_tangent;
} FormulaLowering;

static Value *formula_parameter(const FormulaLowering *context, int index) {
    return context->lowering.builder.function->parameters.items[index];
}

static Value *gradient_of(const FormulaLowering *context, int output) {
    return formula_parameter(context, layout_of(context->derivative->op).seeds + output);
}

static void note_style(FormulaLowering *context, GradientStyle style, const Expression *name) {
    GradientUses *uses = context->uses;
    Arena *arena = context->lowering.arena;
    for (int other = 0; other < GRADIENT_STYLE_COUNT && !uses->has_mixed; other++) {
        if (other == (int)style || !uses->first[other].text)
            continue;
        uses->has_mixed = true;
        refuse(&context->lowering, RULE_MIXED_GRADIENTS, name->name_span,
               "'%s' is mixed with '%s'; an entry uses only one of 'grad', 'grads' and 'grad_NAME'",
               name->name, excerpt(arena, uses->first[other]));
    }
    if (!uses->first[style].text)
        uses->first[style] = name->name_span;
}

static Values differentiable_gradients(const FormulaLowering *context) {
    Values gradients = {0};
    for (Mask outputs = context->derivative->outputs; outputs; outputs &= outputs - 1)
        PUSH(context->lowering.arena, gradients, gradient_of(context, first_bit(outputs)));
    return gradients;
}

static Value *lower_grads(FormulaLowering *context, const Expression *name,
                          const Expression *index) {
    Lowering *lowering = &context->lowering;
    Values gradients = differentiable_gradients(context);
    bool has_list = false;
    EACH(gradient, gradients)
        has_list |= is_list(gradient->type);
    if (index &&
        (has_list || index->kind != EXPRESSION_LITERAL || index->literal.kind != LITERAL_INT))
        return NULL;
    if (!index || index->literal.integer < gradients.count)
        note_style(context, INDEXED_GRADS, name);
    context->uses->uses_whole_list |= !index;
    if (!index && has_list)
        return gradients.count == 1 ? gradients.items[0]
                                    : add_opaque(lowering, "grads", &tensors_type, gradients);
    if (!index)
        return make_list(lowering, gradients, name->span);
    if (gradients.count == 0 || index->literal.integer >= gradients.count)
        return refuse(lowering, RULE_INDEX_OUT_OF_RANGE, join_spans(name->span, index->span),
                      "'grads[%s]' is past the last gradient: '%s' has %d differentiable output%s",
                      excerpt(lowering->arena, index->span), lowering->owner, gradients.count,
                      plural(gradients.count));
    context->uses->indices |= bit((int)index->literal.integer);
    return gradients.items[index->literal.integer];
}

static int find_named_gradient(const Op *op, const char *name) {
    int output = starts_with(name, "grad_")
                     ? find_parameter(op->signature->returns, name + strlen("grad_"))
                     : -1;
    return output >= 0 && return_of(op, output)->has_name ? output : -1;
}

static Value *lower_gradient_name(FormulaLowering *context, const Expression *name) {
    Lowering *lowering = &context->lowering;
    Mask outputs = context->derivative->outputs;
    int output = find_named_gradient(context->derivative->op, name->name);
    bool is_plain = output < 0;
    if (is_plain ? !outputs : !(outputs & bit(output)))
        return refuse(lowering, RULE_NOT_DIFFERENTIABLE, name->name_span,
                      "there is no '%s', as %s of '%s' is %sdifferentiable", name->name,
                      is_plain ? "no output" : "that output", lowering->owner,
                      is_plain ? "" : "not ");
    note_style(context, is_plain ? PLAIN_GRAD : NAMED_GRAD, name);
    context->formula->named_gradients |= is_plain ? 0 : bit(output);
    Value *gradient = gradient_of(context, is_plain ? first_bit(outputs) : output);
    if (is_plain && is_list(gradient->type))
        return refuse(lowering, RULE_WRONG_TYPE, name->name_span,
                      "'%s' returns a list, so its gradients are 'grads', not 'grad'",
                      lowering->owner);
    return gradient;
}

static Value *lower_input_mask(FormulaLowering *context, const Expression *name) {
    if (context->formula->targets.count == 1)
        report(
            context->lowering.spec->diagnostics, RULE_LONE_INPUT_MASK, name->name_span,
            "'grad_input_mask' has one item here, as the key '%s' has one name, and PyTorch does "
            "not define it at all; name all the inputs in one key",
            excerpt(context->lowering.arena, context->formula->key));
    Values wanted = {0};
    EACH(target, context->formula->targets)
        PUSH(context->lowering.arena, wanted,
             formula_parameter(context, layout_of(context->derivative->op).wanted + target));
    return make_list(&context->lowering, wanted, context->formula->key);
}

static Value *item_index(FormulaLowering *context) {
    return add_opaque(&context->lowering, "i", &int_type, (Values){0});
}

/* `x_p` or `x_t`; NULL if the name is neither. */
static Value *lower_dual_name(FormulaLowering *context, const Expression *name) {
    Lowering *lowering = &context->lowering;
    const Op *op = context->derivative->op;
    bool is_tangent = ends_with(name->name, "_t");
    if (!is_tangent && !ends_with(name->name, "_p"))
        return NULL;
    const char *base = arena_copy(lowering->arena, name->name, strlen(name->name) - 2);
    /* In an in-place op's formula PyTorch gives the old value this prefix. */
    int input = find_parameter(op->signature->parameters,
                               same(base, "original_self") && op->is_in_place ? "self" : base);
    if (input < 0)
        return NULL;
    if (!context->is_tangent)
        return refuse(
            lowering, RULE_WRONG_MODE, name->name_span,
            "'%s' exists only in a tangent's formula; a gradient's formula uses '%s' and 'grad'",
            name->name, base);
    if (!(context->derivative->inputs & bit(input)) && !context->derivative->has_mistake)
        return refuse(lowering, RULE_NOT_DIFFERENTIABLE, name->name_span,
                      "there is no '%s', as '%s' has no gradient formula; write '%s' for its value",
                      name->name, base, base);
    if (op->is_in_place && same(name->name, "self_p"))
        return refuse(lowering, RULE_WRONG_MODE, name->name_span,
                      "an in-place op has overwritten 'self_p'; write 'result' for the new value "
                      "or 'original_self_p' for the old");
    context->formula->tangents |= is_tangent ? bit(input) : 0;
    Value *value = formula_parameter(context, is_tangent ? layout_of(op).seeds + input : input);
    if (is_per_item(op) && value->type->kind == TYPE_LIST)
        return PRIMITIVE(&lowering->builder, GET, value->type->item, value, item_index(context));
    return value;
}

/* A formula with a mistake may have meant `non_differentiable`. */
static bool surely_has_gradient(const Derivative *derivative, int input) {
    EACH(formula, derivative->gradients)
        if (mask_of(formula->targets) & bit(input) && !formula->function)
            return false;
    return derivative->inputs & bit(input);
}

static Value *find_value(FormulaLowering *context, const Expression *name) {
    const Op *op = context->derivative->op;
    int input = find_parameter(op->signature->parameters, name->name);
    if (input >= 0 && context->is_tangent && surely_has_gradient(context->derivative, input) &&
        !is_list(parameter_of(op, input)->type))
        return refuse(&context->lowering, RULE_WRONG_MODE, name->name_span,
                      "'%s' is ambiguous in a tangent's formula; write '%s_p' for its value or "
                      "'%s_t' for its tangent",
                      name->name, name->name, name->name);
    if (input >= 0)
        return formula_parameter(context, input);
    for (int i = 0; i < op->signature->returns.count; i++)
        if (same(name->name, result_name(op, i)))
            return formula_parameter(context, layout_of(op).results + i);
    return lower_dual_name(context, name);
}

static Value *find_name(Lowering *lowering, const Expression *name, const Expression *index) {
    FormulaLowering *context = (FormulaLowering *)lowering;
    const Op *op = context->derivative->op;
    /* PyTorch's formulas mean the gradient by `grad`, even where an argument has that name. */
    bool is_gradient = same(name->name, "grad") || same(name->name, "grads");
    if (index)
        return same(name->name, "grads") && !context->is_tangent ? lower_grads(context, name, index)
                                                                 : NULL;
    Value *value = is_gradient && !context->is_tangent ? NULL : find_value(context, name);
    if (value)
        return value;
    if (is_per_item(op) && same(name->name, "i"))
        return item_index(context);
    is_gradient |= find_named_gradient(op, name->name) >= 0;
    if (!is_gradient && !is_one_of(name->name, "grad_input_mask retain_variables"))
        return NULL;
    if (context->is_tangent)
        return refuse(lowering, RULE_WRONG_MODE, name->name_span,
                      "'%s' exists only in a gradient's formula; a tangent's formula uses 'NAME_t'",
                      name->name);
    if (is_gradient)
        return same(name->name, "grads") ? lower_grads(context, name, NULL)
                                         : lower_gradient_name(context, name);
    /* To say that saved tensors are still needed is always safe. */
    return same(name->name, "retain_variables") ? bool_constant(lowering->arena, true)
                                                : lower_input_mask(context, name);
}

static void offer_names(Lowering *lowering, Suggestion *suggestion) {
    const FormulaLowering *context = (const FormulaLowering *)lowering;
    const Op *op = context->derivative->op;
    for (int i = 0; i < layout_of(op).wanted && i < lowering->builder.function->parameters.count;
         i++) {
        bool is_dual = context->is_tangent && i < op->signature->parameters.count &&
                       context->derivative->inputs & bit(i);
        const char *name = formula_parameter(context, i)->name;
        suggest(suggestion, is_dual ? concatenate(lowering->arena, name, "_p") : name);
        if (is_dual)
            suggest(suggestion, concatenate(lowering->arena, name, "_t"));
    }
    suggest_words(lowering->arena, suggestion,
                  context->is_tangent ? "auto_linear auto_element_wise"
                                      : "grad grads grad_input_mask non_differentiable");
}

/* One value per target. Braces that hold the whole formula make a tuple. */
static Values split_result(FormulaLowering *context, Value *value) {
    Lowering *lowering = &context->lowering;
    int count = context->formula->targets.count;
    Span span = whole_span(context->formula->text);
    if (count == 1)
        return VALUES(lowering->arena, value);
    const char *key = excerpt(lowering->arena, context->formula->key);
    if (is_primitive(value->instruction, PRIMITIVE_LIST) && value->instruction->inputs.count)
        value = new_tuple(lowering->arena, value->instruction->inputs);
    if (is_tuple(value) && value->items.count > count)
        report(lowering->spec->diagnostics, RULE_TUPLE_TOO_LONG, span,
               "this gives %d values, but '%s' takes %d; the last %s dropped", value->items.count,
               key, count, value->items.count - count == 1 ? "is" : "ones are");
    if (is_tuple(value) && value->items.count >= count)
        return value->items;
    if (!is_opaque(value))
        value = refuse(lowering, RULE_WRONG_RESULT, span,
                       "'%s' needs a tuple of %d, but this formula gives %s", key, count,
                       type_name(lowering->arena, value->type));
    Values items = {0};
    while (items.count < count)
        PUSH(lowering->arena, items, value);
    return items;
}

static Value *convert_result(FormulaLowering *context, Value *value, const Parameter *target) {
    Lowering *lowering = &context->lowering;
    const Type *type = optional_of(lowering->arena, &tensor_type);
    bool wants_list = is_list(target->type) && !is_per_item(context->derivative->op);
    if (wants_list)
        type = list_of(lowering->arena, type, 0);
    if (conversion_cost(value->type, type, DIALECT_FORMULA) != IMPOSSIBLE ||
        !holds_tensors(target->type))
        return convert(&lowering->builder, value, type);
    return refuse(lowering, RULE_WRONG_RESULT, whole_span(context->formula->text),
                  "the %s of '%s' should be %s, but this formula gives %s",
                  context->is_tangent ? "tangent" : "gradient", target->name,
                  wants_list ? "Tensor[]" : "a Tensor", type_name(lowering->arena, value->type));
}

static FormulaLowering start_formula(Spec *spec, const Derivative *derivative, Formula *formula,
                                     GradientUses *uses) {
    FormulaLowering context = {
        .lowering = start_lowering_in(entry_arena(spec), spec, op_name(derivative->op),
                                      DIALECT_FORMULA, whole_span(formula->text)),
        .derivative = derivative,
        .formula = formula,
        .uses = uses,
        .is_tangent = !uses,
    };
    context.lowering.find_name = find_name;
    context.lowering.offer_names = offer_names;
    declare_formula_parameters(&context.lowering.builder, derivative->op, context.is_tangent);
    return context;
}

/* `uses` is NULL for a tangent. */
static void lower_formula(Spec *spec, const Derivative *derivative, Formula *formula,
                          GradientUses *uses) {
    const Op *op = derivative->op;
    const Expression *expression =
        parse_formula(entry_arena(spec), spec->diagnostics, formula->text);
    if (!expression)
        return;
    FormulaLowering context = start_formula(spec, derivative, formula, uses);
    Values values = split_result(&context, lower_expression(&context.lowering, expression));
    Values results = {0};
    for (int i = 0; i < formula->targets.count && i < values.count; i++) {
        int target = formula->targets.items[i];
        PUSH(context.lowering.arena, results,
             convert_result(&context, values.items[i],
                            uses ? parameter_of(op, target) : return_of(op, target)));
    }
    formula->function =
        finish_lowering(&context.lowering, new_tuple(context.lowering.arena, results));
}

static void check_condition(Spec *spec, const Derivative *derivative) {
    const Expression *expression =
        parse_formula(entry_arena(spec), spec->diagnostics, derivative->condition);
    Formula formula = {.text = derivative->condition};
    FormulaLowering context = start_formula(spec, derivative, &formula, &(GradientUses){0});
    if (expression)
        lower_condition(&context.lowering, expression);
}

/* Plain `grad` is the first output's gradient, and so leaves the others without one. */
static void settle_outputs(Spec *spec, Derivative *derivative, const GradientUses *uses) {
    const Op *op = derivative->op;
    Span plain = uses->first[PLAIN_GRAD];
    derivative->style = uses->first[NAMED_GRAD].text      ? NAMED_GRAD
                        : uses->first[INDEXED_GRADS].text ? INDEXED_GRADS
                                                          : PLAIN_GRAD;
    derivative->has_mistake |= uses->has_mixed;
    bool is_sound = !derivative->has_mistake;
    EACH(formula, derivative->gradients)
        is_sound &= formula->function != NULL;
    /* A formula with a mistake may have meant plain `grad`, so the outputs are not known. */
    if (!is_sound && !plain.text && !derivative->states_outputs &&
        count_bits(derivative->outputs) > 1)
        derivative->has_mistake = true;
    if (is_sound && uses->indices == 1 && !uses->uses_whole_list)
        report(spec->diagnostics, RULE_ONLY_FIRST_GRADIENT, uses->first[INDEXED_GRADS],
               "this entry uses no gradient but 'grads[0]'; write 'grad' if only the first output "
               "is differentiable");
    if (uses->has_mixed || !plain.text || count_bits(derivative->outputs) < 2)
        return;
    Mask others = derivative->outputs & (derivative->outputs - 1);
    if (derivative->states_outputs) {
        if (is_sound)
            report(spec->diagnostics, RULE_GRADIENT_DROPPED, plain,
                   "'grad' is the gradient of the first output only, so that of %s is dropped; use "
                   "'grads[i]', or mark the others false in 'output_differentiability'",
                   names_of(spec->arena, op->signature->returns, others, "'"));
        return;
    }
    derivative->outputs &= ~others;
    derivative->implicit_outputs = others;
    derivative->plain_gradient = plain;
}

void lower_derivative(Spec *spec, Derivative *derivative) {
    if (!derivative->is_unparsed)
        return;
    derivative->is_unparsed = false;
    Subject caller = spec->diagnostics->subject;
    set_subject(spec, op_name(derivative->op), derivative->span);
    GradientUses uses = {0};
    EACH(formula, derivative->gradients)
        lower_formula(spec, derivative, formula, &uses);
    settle_outputs(spec, derivative, &uses);
    EACH(formula, derivative->tangents) {
        if (formula->kind == FORMULA_EXPRESSION)
            lower_formula(spec, derivative, formula, NULL);
        else
            formula->tangents = derivative->inputs;
    }
    if (derivative->condition)
        check_condition(spec, derivative);
    spec->diagnostics->subject = caller;
}
