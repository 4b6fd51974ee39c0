/* Calls: finding what a name means, and choosing among its overloads. */
#include "lower/overload.h"

Values call_values(Arena *arena, const Call *call) {
    Values values = {0};
    RESERVE(arena, values, call->arguments.count);
    EACH(argument, call->arguments)
        PUSH(arena, values, argument.value);
    return values;
}

static const Type *result_type(Arena *arena, const Callee *callee) {
    if (!callee->op && !callee->builtin)
        return &opaque_type;
    Parameters returns = callee->signature->returns;
    Types types = {0};
    if (returns.count == 1)
        return returns.items[0].type;
    EACH(result, returns)
        PUSH(arena, types, result.type);
    Type *tuple = NEW(arena, Type);
    *tuple = (Type){.kind = TYPE_TUPLE, .items = types, .named_by = callee->signature};
    return tuple;
}

static Value *call_op(Lowering *lowering, Op *op, Values inputs) {
    return add_output(
        &lowering->builder, add_op_call(&lowering->builder, op, inputs),
        result_type(lowering->arena, &(Callee){.signature = op->signature, .op = op}));
}

static bool has_opaque_argument(const Call *call) {
    EACH(argument, call->arguments)
        if (innermost(argument.value->type)->kind == TYPE_OPAQUE)
            return true;
    return false;
}

/* On the call that was just added. */
static void note_defaults(const Lowering *lowering, const Match *match) {
    Instruction *call = LAST(lowering->builder.block->instructions);
    int count = match->callee->signature->parameters.count;
    for (int i = 0; i < count && call->inputs.count == count; i++)
        call->defaulted |= match->sources[i] == USES_DEFAULT ? bit(i) : 0;
}

Value *call_script(Lowering *lowering, const Call *call, const Match *match, Value *function) {
    Spec *spec = lowering->spec;
    Script *script = match->callee->script;
    Values arguments = gather_arguments(lowering, call, match);
    if (lowering->failed && has_opaque_argument(call))
        return mistake(lowering);
    if (is_generic(lowering, match->callee))
        script = find_instance(spec, script, arguments);
    if (script->is_being_lowered)
        return refuse(lowering, RULE_RECURSION, call->expression->name_span,
                      "'%s' is called from within itself; scripts are inlined, so write a loop",
                      call->name);
    bool is_copy = !script->is_lowered && (function || script != match->callee->script);
    if (is_copy && python_of(spec)->instances++ >= MAX_INSTANCES)
        return python_of(spec)->instances > MAX_INSTANCES + 1
                   ? mistake(lowering)
                   : refuse(lowering, RULE_LIMIT_EXCEEDED, call->expression->name_span,
                            "functions are called with more than %d different sets of types",
                            MAX_INSTANCES);
    if (is_copy)
        PUSH(spec->arena, spec->scripts, script);
    if (!in_spellings(lowering))
        python_of(spec)->spelling_call = call->expression->name_span;
    if (!lower_script(spec, script))
        return mistake(lowering);
    Values inputs = {0};
    if (function)
        flatten(lowering->arena, function, &inputs);
    pass_arguments(lowering, arguments, &script->definition->signature, &inputs);
    lowering->builder.span = call->expression->name_span;
    Value *value = add_call(&lowering->builder, script->function, inputs);
    note_defaults(lowering, match);
    return value;
}

static Values bind_arguments(Lowering *lowering, const Call *call, const Match *match) {
    Values arguments = gather_arguments(lowering, call, match);
    for (int i = 0; i < arguments.count; i++)
        arguments.items[i] = convert(&lowering->builder, arguments.items[i],
                                     match->callee->signature->parameters.items[i].type);
    return arguments;
}

static Value *make_call(Lowering *lowering, const Call *call, const Match *match) {
    const Callee *callee = match->callee;
    if (!call->is_operator)
        NOTE_OCCURRENCE(lowering->spec, .name = call->expression->name_span, .callee = *callee);
    if (callee->helper)
        return add_opaque(lowering, call->name, &opaque_type, call_values(lowering->arena, call));
    if (callee->script)
        return call_script(lowering, call, match, NULL);
    Values inputs = bind_arguments(lowering, call, match);
    lowering->builder.span = call->expression->name_span;
    if (callee->builtin)
        return callee->builtin->lower(lowering, callee->builtin, call->name,
                                      result_type(lowering->arena, callee), inputs);
    Value *value = call_op(lowering, callee->op, inputs);
    note_defaults(lowering, match);
    return value;
}

/* On numbers, an elementwise op is its expression. NULL if no such op fits. */
static Value *call_on_elements(Lowering *lowering, const Call *call, const Callee *callee) {
    Match best = {0};
    for (; callee && (lowering->over_elements || in_script(lowering)); callee = callee->next) {
        if (!callee->op || !callee->op->expression)
            continue;
        Callee *on_numbers = NEW(lowering->arena, Callee);
        *on_numbers =
            (Callee){.signature = element_signature(lowering->arena, callee->op), .op = callee->op};
        Match match = match_callee(lowering, call, on_numbers);
        if (is_better(&match, &best))
            best = match;
    }
    if (best.fit != MATCHES)
        return NULL;
    if (best.callee->op->is_being_lowered)
        return refuse(lowering, RULE_RECURSION, call->expression->name_span,
                      "'%s' is called from within its own expression", call->name);
    const Function *element = lower_element(lowering->spec, best.callee->op);
    return element ? add_call(&lowering->builder, element, bind_arguments(lowering, call, &best))
                   : mistake(lowering);
}

static bool could_be_meant(const Call *call, const Callee *callee) {
    for (; callee; callee = callee->next)
        if (callee->op ||
            (callee->builtin ? callee->builtin->uses & (call->is_method ? AS_METHOD : AS_FUNCTION)
                             : !call->is_method))
            return true;
    return false;
}

static Value *refuse_unknown(Lowering *lowering, const Call *call) {
    Arena *arena = lowering->arena;
    const Table *callees = &lowering->spec->callees;
    Span span = call->expression->name_span;
    const char *name = excerpt(arena, span);
    if (!in_script(lowering) && python_advice(call->name))
        return refuse_python(lowering,
                             call->is_method ? RULE_UNKNOWN_METHOD : RULE_UNKNOWN_FUNCTION,
                             call->expression, python_advice(call->name));
    if (in_script(lowering) && !call->is_method && same(call->name, "print"))
        return refuse(lowering, RULE_UNKNOWN_FUNCTION, span,
                      "a script cannot print; return the value, or run the file in Python");
    Suggestion suggestion = {.word = call->name};
    if (!call->is_method && !in_script(lowering))
        suggest_words(arena, &suggestion, "not_implemented make_tuple wrap_opt_if static_cast");
    for (int i = 0; i < callees->capacity && is_worth_suggesting(lowering->spec->diagnostics); i++)
        if (callees->slots[i].key && could_be_meant(call, callees->slots[i].value))
            suggest(&suggestion, callees->slots[i].key);
    const char *advice = suggestion_text(arena, &suggestion);
    if (call->is_method)
        refuse(lowering, RULE_UNKNOWN_METHOD, span, "%s has no method '%s'%s",
               type_name(arena, call->arguments.items[0].value->type), name, advice);
    else
        refuse(lowering, RULE_UNKNOWN_FUNCTION, span,
               "'%s' is not an op, a helper or a script function%s", name, advice);
    offer_spelling(lowering->spec->diagnostics, span, &suggestion, AMONG_MANY);
    return mistake(lowering);
}

/* Whether C++ that we cannot see may well declare it. */
static bool is_beyond_sight(const Lowering *lowering, const Call *call) {
    const Spec *spec = lowering->spec;
    const Callee *known = find_callees(spec, call->name);
    if (call->is_operator || in_spellings(lowering) ||
        (!spec->has_schemas && !(known && known->helper && !call->is_method)))
        return true;
    if (in_script(lowering) || call->is_method)
        return false;
    const char *written = call->expression->name;
    size_t prefix = (size_t)(unqualified(written) - written);
    if (prefix && !is_one_of(arena_copy(lowering->arena, written, prefix), "at:: torch:: std::"))
        return true;
    size_t length = strlen(call->name);
    return (ends_with(call->name, "_out") &&
            find_callees(spec, arena_copy(lowering->arena, call->name, length - strlen("_out"))));
}

static bool is_broken(const Callee *callee) {
    for (; callee; callee = callee->next)
        if (callee->script && callee->script->definition->broken)
            return true;
    return false;
}

static void find_better_spelling(Lowering *lowering, const Call *call, Match *best) {
    Call respelt = *call;
    if (call->expression->kind == EXPRESSION_MEMBER && !call->is_operator) {
        respelt.name = concatenate(lowering->arena, "attribute_", call->name);
        respelt.is_operator = true;
    } else if (!call->is_operator && is_bare(call)) {
        const char *builtin = concatenate(lowering->arena, "builtin_", call->name);
        respelt.name = find_spellings(lowering->spec, builtin) ? builtin : call->name;
    }
    for (const Callee *callee = find_spellings(lowering->spec, respelt.name); callee;
         callee = callee->next) {
        Match match = match_callee(lowering, &respelt, callee);
        if (!best->callee || is_better(&match, best))
            *best = match;
    }
}

Value *resolve_call(Lowering *lowering, const Call *call) {
    Arena *arena = lowering->arena;
    const Callee *first = find_callees(lowering->spec, call->name);
    Match best = {0};
    const Type *agreed = NULL; /* what all that match return */
    int matches = 0;
    bool is_vague = has_opaque_argument(call);
    for (const Callee *callee = first; callee; callee = callee->next) {
        if (callee->builtin && callee->builtin->uses & FORMULAS_ONLY && in_script(lowering))
            continue;
        Match match = match_callee(lowering, call, callee);
        if (!best.callee || is_better(&match, &best))
            best = match;
        if (match.fit == MATCHES && is_vague) {
            const Type *type = result_type(arena, callee);
            agreed = matches++ == 0 || same_type(agreed, type) ? type : &opaque_type;
        } else if (match.fit == MATCHES && match.cost == 0) {
            break;
        }
    }
    if (is_broken(first) || table_get(&lowering->spec->broken_ops, call->name))
        return mistake(lowering);
    if (in_script(lowering) &&
        (best.fit != MATCHES || (best.cost >= OWNER_COST && best.callee->library)))
        find_better_spelling(lowering, call, &best);
    if (best.fit == MATCHES && matches <= 1)
        return make_call(lowering, call, &best);
    lowering->builder.span = call->expression->name_span;
    if (best.fit == MATCHES)
        return add_opaque(lowering, call->name, agreed, call_values(arena, call));
    Value *element = call_on_elements(lowering, call, first);
    if (element)
        return element;
    bool is_number_method = call->is_method && is_number(call->arguments.items[0].value->type);
    if (is_beyond_sight(lowering, call) && !(is_number_method && first))
        return add_opaque(lowering, call->name, call->is_operator ? &tensor_type : &opaque_type,
                          call_values(arena, call));
    return best.callee ? refuse_mismatch(lowering, call, &best) : refuse_unknown(lowering, call);
}

Value *call_operator(Lowering *lowering, const Expression *expression, const char *name,
                     Values operands) {
    Call call = {.name = name, .expression = expression, .is_operator = true};
    EACH(operand, operands)
        PUSH(lowering->arena, call.arguments,
             (Argument){.value = operand, .span = expression->span});
    return resolve_call(lowering, &call);
}

/* `NAME_symint` and `sym_NAME` mean `NAME`. */
static const char *plain_name(const Lowering *lowering, const char *name) {
    if (starts_with(name, "std::") && find_callees(lowering->spec, name))
        return name;
    name = in_script(lowering) ? spelt_name(lowering->spec, name) : unqualified(name);
    if (ends_with(name, "_symint") && !find_callees(lowering->spec, name))
        return arena_copy(lowering->arena, name, strlen(name) - strlen("_symint"));
    bool is_prefixed =
        starts_with(name, "sym_") && find_callees(lowering->spec, name + strlen("sym_"));
    return is_prefixed ? name + strlen("sym_") : name;
}

static bool is_tensor_list(const Type *type) {
    return type->kind == TYPE_LIST && holds_tensors(type);
}

/* Only tensors and numbers have no methods but those that we know. */
static Value *lower_method(Lowering *lowering, const Call *call, const Value *object) {
    const Type *type = object->type;
    Value *value = type->kind == TYPE_LIST ? lower_list_method(lowering, call) : NULL;
    if (value)
        return value;
    bool is_closed =
        without_optional(type)->kind == TYPE_TENSOR || is_number(type) || is_tuple(object);
    bool is_known = false;
    const Callee *callee = is_closed ? NULL : find_callees(lowering->spec, call->name);
    for (; callee; callee = callee->next)
        is_known |= type->kind == TYPE_LIST || type->kind == TYPE_OPTIONAL
                        ? callee->op || (callee->builtin && is_tensor_list(type))
                        : match_callee(lowering, call, callee).fit > WRONG_OBJECT;
    if (type->kind != TYPE_OPAQUE && (is_closed || is_known || in_script(lowering)))
        return resolve_call(lowering, call);
    return add_opaque(lowering, call->name, &opaque_type, call_values(lowering->arena, call));
}

static bool lists_tensors(const Value *value) {
    for (int i = 0; is_sequence(value) && i < value->items.count; i++)
        if (holds_tensors(value->items.items[i]->type) || lists_tensors(value->items.items[i]))
            return true;
    return is_tensor_list(value->type);
}

static void check_items_keep_derivatives(Lowering *lowering, const Call *call) {
    if (in_script(lowering) && is_users(call->expression->span) && !is_bare(call) &&
        is_one_of(call->name, "tensor as_tensor new_tensor") &&
        call->arguments.count > call->is_method &&
        lists_tensors(call->arguments.items[call->is_method].value))
        report(lowering->spec->diagnostics, RULE_DETACHED_ITEMS, call->expression->name_span,
               "no derivative flows from the tensors in this list; join them with 'torch.stack'");
}

Value *call_named(Lowering *lowering, Call *call) {
    call->name = plain_name(lowering, call->expression->name);
    check_items_keep_derivatives(lowering, call);
    lowering->builder.span = call->expression->name_span;
    Value *value = lower_generic(lowering, call);
    if (!value && lowering->script && !is_bare(call) && !call->is_method)
        value = lower_transform(lowering, call);
    if (value)
        return value;
    return call->is_method ? lower_method(lowering, call, call->arguments.items[0].value)
                           : resolve_call(lowering, call);
}

/* The variable or the constant that a call names. A tensor may have the name of an op. */
static Value *find_called_value(Lowering *lowering, const Expression *call) {
    const Variable *variable = find_variable(&lowering->environment, call->name);
    if (variable && variable->value && !is_function(variable->value) &&
        (find_callees(lowering->spec, call->name) ||
         is_one_of(call->name, "len list int float bool")))
        return NULL;
    return variable ? lower_name(lowering, call) : lower_module_constant(lowering, call);
}

/* `*xs` gives a tuple's items. With a list, the sizes in `x.view(*sizes, 2)` become one list.
 * False if that had a mistake, so that their number is not known. */
static bool lower_arguments(Lowering *lowering, Call *call) {
    Arena *arena = lowering->arena;
    const Expression *written = call->expression;
    Expression positional = {
        .kind = EXPRESSION_TUPLE, .span = written->span, .items = written->items};
    bool has_star = false;
    for (positional.items.count = 0; positional.items.count < written->items.count &&
                                     !written->items.items[positional.items.count]->keyword;
         positional.items.count++)
        has_star |= in_script(lowering) && is_starred(written->items.items[positional.items.count]);
    Value *all = has_star ? lower_display(lowering, &positional) : NULL;
    if (all && all->type->kind == TYPE_LIST && is_bare(call))
        all = refuse(lowering, RULE_WRONG_TYPE, written->span,
                     "'*' takes a tuple here, as the length of a list is not known");
    if (all && is_opaque(all))
        return false;
    Values values = !all ? (Values){0} : is_tuple(all) ? all->items : VALUES(arena, all);
    EACH(value, values)
        PUSH(arena, call->arguments, (Argument){.value = value, .span = written->span});
    for (int i = all ? positional.items.count : 0; i < written->items.count; i++) {
        const Expression *item = written->items.items[i];
        PUSH(arena, call->arguments,
             (Argument){lower_expression(lowering, item), item->keyword, item->span});
    }
    return true;
}

/* `x.max(0).values`; NULL if the tuple has no item of that name. */
static Value *find_field(const Expression *member, const Value *tuple) {
    const Signature *signature = member->kind == EXPRESSION_MEMBER ? tuple->type->named_by : NULL;
    int place = signature ? find_parameter(signature->returns, member->name) : -1;
    return place < 0 ? NULL : tuple->items.items[place];
}

Value *lower_call(Lowering *lowering, const Expression *expression, Value *object) {
    Value *function = NULL;
    if (expression->kind == EXPRESSION_APPLICATION) {
        function = object;
        object = NULL;
    } else if (object && in_script(lowering) && find_field(expression, object)) {
        return find_field(expression, object);
    } else if (!object && in_script(lowering)) {
        if (is_one_of(expression->name, "range rangelist reversed"))
            return collect_iterable(lowering, expression);
        function = find_called_value(lowering, expression);
    }
    Call call = {.expression = expression, .is_method = object};
    RESERVE(lowering->arena, call.arguments, call.is_method + expression->items.count);
    if (object)
        PUSH(lowering->arena, call.arguments,
             (Argument){.value = object, .span = expression->left->span});
    if (!lower_arguments(lowering, &call))
        return mistake(lowering);
    return function ? call_function(lowering, function, &call) : call_named(lowering, &call);
}
