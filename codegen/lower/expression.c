/* Expressions, apart from operators, lists and calls. */
#include "lower/lowering.h"

static Value *lower_literal(Lowering *lowering, Literal literal) {
    static const Type *const types[] = {
        [LITERAL_NONE] = &none_type,   [LITERAL_BOOL] = &bool_type,     [LITERAL_INT] = &int_type,
        [LITERAL_FLOAT] = &float_type, [LITERAL_STRING] = &string_type,
    };
    return new_constant(lowering->arena, types[literal.kind], literal);
}

static Value *refuse_name(Lowering *lowering, const Expression *name) {
    Arena *arena = lowering->arena;
    const char *word = excerpt(arena, name->name_span);
    const char *advice = in_script(lowering) ? NULL : python_advice(name->name);
    if (advice)
        return refuse_python(lowering, RULE_UNKNOWN_NAME, name, advice);
    if (lowering->module && lowering->module->is_incomplete)
        return mistake(lowering);
    Suggestion suggestion = {.word = unqualified(name->name)};
    bool is_qualified = suggestion.word != name->name || strchr(name->name, '.');
    if (same(name->name, "not_implemented"))
        return refuse(lowering, RULE_UNKNOWN_NAME, name->name_span,
                      "'not_implemented' is a function; write 'not_implemented(\"%s\")'",
                      lowering->owner);
    if (is_qualified) {
        offer_constants(arena, &suggestion);
        /* We cannot know every constant of a C++ library. */
        if (!in_script(lowering) && (!suggestion.best || suggestion.distance > 1))
            return add_opaque(lowering, name->name, &opaque_type, (Values){0});
        refuse(lowering, RULE_UNKNOWN_NAME, name->name_span, "'%s' is not a known constant%s", word,
               suggestion_text(arena, &suggestion));
        offer_spelling(lowering->spec->diagnostics, name->name_span, &suggestion, AMONG_MANY);
        return mistake(lowering);
    }
    /* `kName` is how C++ spells a constant, and without --helpers we have seen none. */
    if (!in_script(lowering) && !lowering->spec->has_helpers && name->name[0] == 'k' &&
        is_upper(name->name[1]))
        return add_opaque(lowering, name->name, &opaque_type, (Values){0});
    EACH(variable, lowering->environment.variables)
        suggest(&suggestion, variable.name);
    for (int i = 0; lowering->module && i < lowering->module->constants.capacity; i++)
        if (lowering->module->constants.slots[i].key)
            suggest(&suggestion, lowering->module->constants.slots[i].key);
    if (lowering->offer_names)
        lowering->offer_names(lowering, &suggestion);
    if (!suggestion.best && is_upper(name->name[0]))
        offer_constants(arena, &suggestion);
    bool means_grad =
        lowering->offer_names && !suggestion.best && is_one_of(name->name, "grad_output grad_out");
    refuse(lowering, RULE_UNKNOWN_NAME, name->name_span, "'%s' is not %s of '%s'%s", word,
           lowering->script ? "a variable" : "an argument", lowering->owner,
           means_grad ? "; in a gradient's formula, the one that arrives is 'grad'"
                      : suggestion_text(arena, &suggestion));
    offer_spelling(lowering->spec->diagnostics, name->name_span, &suggestion,
                   lowering->script ? AMONG_MANY : AMONG_FEW);
    return mistake(lowering);
}

Value *lower_name(Lowering *lowering, const Expression *name) {
    const Variable *variable = find_variable(&lowering->environment, name->name);
    if (variable && variable->problem)
        return refuse(lowering, RULE_UNSET_VARIABLE, name->name_span, "'%s' %s", name->name,
                      variable->problem);
    if (variable && variable->value)
        variable->value->last_read_as = name->name;
    if (variable)
        return variable->value;
    Value *value = lowering->find_name ? lowering->find_name(lowering, name, NULL)
                                       : lower_module_constant(lowering, name);
    if (value || (value = find_constant(lowering->arena, name->name, lowering->dialect)))
        return value;
    if (lowering->script && (value = lower_function_name(lowering, name)))
        return value;
    const Callee *callee = find_callees(lowering->spec, unqualified(name->name));
    for (; callee; callee = callee->next)
        if (callee->helper && callee->helper->is_constant)
            return add_opaque(lowering, name->name, &opaque_type, (Values){0});
    return refuse_name(lowering, name);
}

static Value *lower_conditional(Lowering *lowering, const Expression *choice) {
    Value *condition = lower_condition(lowering, choice->items.items[0]);
    if (in_script(lowering) && is_literal(condition, LITERAL_BOOL))
        return lower_expression(lowering, choice->items.items[2 - condition->literal.integer]);
    lowering->builder.span = choice->name_span;
    Instruction *branch =
        add_instruction(&lowering->builder, INSTRUCTION_IF, VALUES(lowering->arena, condition));
    Environment before = lowering->environment;
    Environment ends[2];
    Value *sides[2];
    for (int i = 0; i < 2; i++) {
        sides[i] = lower_side(lowering, branch, i, choice->items.items[0],
                              choice->items.items[1 + i], &before);
        ends[i] = lowering->environment;
    }
    Value *value = join_values(lowering, branch, sides[0], sides[1]);
    join_environments(lowering, branch, ends);
    return value ? value
                 : refuse(lowering, RULE_WRONG_TYPE, choice->name_span,
                          "one side of this choice is %s and the other %s",
                          type_name(lowering->arena, sides[0]->type),
                          type_name(lowering->arena, sides[1]->type));
}

static Value *lower_lambda(Lowering *lowering, const Expression *lambda) {
    Environment outside = lowering->environment;
    lowering->environment = copy_environment(lowering->arena, &outside);
    for (int i = 1; i < lambda->items.count; i++)
        set_variable(lowering, lambda->items.items[i]->name,
                     add_opaque(lowering, "lambda", &opaque_type, (Values){0}));
    Value *body = lower_expression(lowering, lambda->items.items[0]);
    lowering->environment = outside;
    return add_opaque(lowering, "lambda", &opaque_type, VALUES(lowering->arena, body));
}

static Value *lower_noted_name(Lowering *lowering, const Expression *name) {
    Value *value = lower_name(lowering, name);
    NOTE_OCCURRENCE(lowering->spec, .name = name->name_span, .type = value->type);
    return value;
}

/* One link of a chain; `left` is the value of the link before. */
static Value *lower_link(Lowering *lowering, const Expression *expression, Value *left) {
    lowering->builder.span = expression->name_span;
    switch (expression->kind) {
    case EXPRESSION_LITERAL:
        return lower_literal(lowering, expression->literal);
    case EXPRESSION_NAME:
        return lower_noted_name(lowering, expression);
    case EXPRESSION_UNARY:
        return lower_unary(lowering, expression,
                           left ? left : lower_expression(lowering, expression->items.items[0]));
    case EXPRESSION_BINARY:
        return lower_binary(lowering, expression, left);
    case EXPRESSION_CONDITIONAL:
        return lower_conditional(lowering, expression);
    case EXPRESSION_CALL:
    case EXPRESSION_METHOD:
    case EXPRESSION_MEMBER:
    case EXPRESSION_APPLICATION:
        return lower_call(lowering, expression, left);
    case EXPRESSION_INDEX:
        return lower_index(lowering, expression, left);
    case EXPRESSION_LIST:
    case EXPRESSION_TUPLE:
        return lower_display(lowering, expression);
    case EXPRESSION_FUNCTION:
        return lower_nested_function(lowering, expression->definition);
    case EXPRESSION_LAMBDA:
        return lower_lambda(lowering, expression);
    default:
        return lower_comprehension(lowering, expression);
    }
}

Value *lower_expression(Lowering *lowering, const Expression *expression) {
    if (!enter(lowering, expression->span))
        return mistake(lowering);
    Chain chain = {0};
    Value *value = NULL;
    for (; expression->left && !value; expression = expression->left) {
        if (expression->kind == EXPRESSION_INDEX && expression->left->kind == EXPRESSION_NAME &&
            lowering->find_name)
            value = lowering->find_name(lowering, expression->left, expression->items.items[0]);
        if (!value)
            PUSH(lowering->arena, chain, expression);
    }
    if (!value)
        value = lower_link(lowering, resolve_import(lowering, expression, &chain), NULL);
    while (chain.count)
        value = lower_link(lowering, chain.items[--chain.count], value);
    leave(lowering);
    return value;
}

static void note_condition(Lowering *lowering, const Expression *test) {
    for (; test->kind == EXPRESSION_BINARY &&
           (test->operation == OPERATOR_AND || test->operation == OPERATOR_OR);
         test = test->left) {
        map_set(lowering->arena, &lowering->conditions, test, lowering);
        note_condition(lowering, test->items.items[0]);
    }
    if (test->kind == EXPRESSION_UNARY && test->operation == OPERATOR_NOT)
        note_condition(lowering, test->items.items[0]);
}

Value *lower_condition(Lowering *lowering, const Expression *expression) {
    if (in_script(lowering))
        note_condition(lowering, expression);
    return to_condition(lowering, lower_expression(lowering, expression), expression->span);
}
