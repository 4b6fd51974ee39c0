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
    return tuple_of(arena, types);
}

static Value *call_op(Lowering *lowering, Op *op, Values inputs) {
    return add_output(
        &lowering->builder, add_op_call(&lowering->builder, op, inputs),
        result_type(lowering->arena, &(Callee){.signature = op->signature, .op = op}));
}

static Value *call_script(Lowering *lowering, const Call *call, Script *script, Values inputs) {
    if (script->is_being_lowered)
        return refuse(lowering, RULE_RECURSION, call->expression->name_span,
                      "'%s' is called from within itself; scripts are inlined, so write a loop",
                      call->name);
    const Function *function = lower_script(lowering->spec, script);
    return function ? add_call(&lowering->builder, function, inputs) : mistake(lowering);
}

static Value *make_call(Lowering *lowering, const Call *call, const Match *match) {
    const Callee *callee = match->callee;
    if (callee->helper)
        return add_opaque(lowering, call->name, &opaque_type, call_values(lowering->arena, call));
    Values inputs = bind_arguments(lowering, call, match);
    lowering->builder.span = call->expression->name_span;
    if (callee->builtin)
        return callee->builtin->lower(lowering, callee->builtin, call->name,
                                      result_type(lowering->arena, callee), inputs);
    Value *value = callee->op ? call_op(lowering, callee->op, inputs)
                              : call_script(lowering, call, callee->script, inputs);
    for (int i = 0; i < callee->signature->parameters.count && !lowering->failed; i++)
        if (match->sources[i] == USES_DEFAULT &&
            inputs.count == callee->signature->parameters.count)
            LAST(lowering->builder.block->nodes)->defaulted |= bit(i);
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
        return refuse(lowering, call->is_method ? RULE_UNKNOWN_METHOD : RULE_UNKNOWN_FUNCTION, span,
                      "'%s' is Python; a formula is C++, so write %s", name,
                      python_advice(call->name));
    Suggestion suggestion = {.word = call->name};
    if (!call->is_method && !in_script(lowering))
        suggest_words(arena, &suggestion, "not_implemented make_tuple wrap_opt_if static_cast");
    for (int i = 0; i < callees->capacity && is_worth_suggesting(lowering->spec->diagnostics); i++)
        if (callees->slots[i].key && could_be_meant(call, callees->slots[i].value))
            suggest(&suggestion, callees->slots[i].key);
    const char *advice = suggestion_text(arena, &suggestion);
    if (call->is_method)
        return refuse(lowering, RULE_UNKNOWN_METHOD, span, "%s has no method '%s'%s",
                      type_name(arena, call->arguments.items[0].value->type), name, advice);
    return refuse(lowering, RULE_UNKNOWN_FUNCTION, span,
                  "'%s' is not an op, a helper or a script function%s", name, advice);
}

/* Whether C++ that we cannot see may well declare it. */
static bool is_beyond_sight(const Lowering *lowering, const Call *call) {
    const Spec *spec = lowering->spec;
    const Callee *known = find_callees(spec, call->name);
    if (call->is_operator || (!spec->has_schemas && !(known && known->helper && !call->is_method)))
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

static bool has_opaque_argument(const Call *call) {
    EACH(argument, call->arguments)
        if (innermost(argument.value->type)->kind == TYPE_OPAQUE)
            return true;
    return false;
}

static bool is_broken(const Callee *callee) {
    for (; callee; callee = callee->next)
        if (callee->script && callee->script->definition->broken)
            return true;
    return false;
}

Value *resolve_call(Lowering *lowering, const Call *call) {
    Arena *arena = lowering->arena;
    const Callee *first = find_callees(lowering->spec, call->name);
    Match best = {0};
    const Type *agreed = NULL; /* what all that match return */
    int matches = 0;
    bool is_vague = has_opaque_argument(call);
    for (const Callee *callee = first; callee; callee = callee->next) {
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
    name = unqualified(name);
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

Value *lower_call(Lowering *lowering, const Expression *expression, Value *object) {
    if (!object && in_script(lowering) && is_one_of(expression->name, "range rangelist reversed"))
        return collect_iterable(lowering, expression);
    Call call = {.name = plain_name(lowering, expression->name),
                 .expression = expression,
                 .is_method = object};
    RESERVE(lowering->arena, call.arguments, call.is_method + expression->items.count);
    if (object)
        PUSH(lowering->arena, call.arguments,
             (Argument){.value = object, .span = expression->left->span});
    EACH(item, expression->items)
        PUSH(lowering->arena, call.arguments,
             (Argument){lower_expression(lowering, item), item->keyword, item->span});
    lowering->builder.span = expression->name_span;
    Value *value = lower_generic(lowering, &call);
    if (value)
        return value;
    return object ? lower_method(lowering, &call, object) : resolve_call(lowering, &call);
}
