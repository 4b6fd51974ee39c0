/* Functions as values. Which function a value is must be known when it is compiled, so that is in
 * its type; the value holds only what the function has captured. */
#include "lower/callable.h"

#include "lower/overload.h"
#include "parse/mentions.h"

Value *new_function(Arena *arena, Callable callable, Values captured) {
    Value *value = new_tuple(arena, captured);
    Type *type = NEW(arena, Type);
    *type = *value->type;
    type->function = memcpy(NEW(arena, Callable), &callable, sizeof callable);
    value->type = type;
    return value;
}

Value *lower_function_name(Lowering *lowering, const Expression *name) {
    Spec *spec = lowering->spec;
    const char *plain = spelt_name(spec, name->name);
    if (!find_callees(spec, plain) && !find_spellings(spec, plain))
        return NULL;
    void **known = table_slot(spec->arena, &python_of(spec)->functions, name->name);
    if (!*known)
        *known = new_function(spec->arena, (Callable){.name = name->name}, (Values){0});
    return *known;
}

Value *lower_nested_function(Lowering *lowering, const Definition *definition) {
    Arena *arena = lowering->spec->arena;
    Script *script = new_script(arena, lowering->module, definition, lowering->library);
    Strings free = find_mentions(arena, definition).free;
    Values captured = {0};
    EACH(name, free) {
        const Variable *variable = find_variable(&lowering->environment, name);
        if (variable && !variable->value)
            return refuse(lowering, RULE_UNSET_VARIABLE, definition->signature.name_span,
                          "this function reads '%s', which %s", name, variable->problem);
        if (variable) {
            PUSH(arena, captured, variable->value);
            PUSH(arena, script->captures, (Parameter){.name = name, .type = variable->value->type});
        }
    }
    EACH(parameter, definition->signature.parameters)
        if (parameter.default_value && !lower_default(lowering->spec, &parameter))
            return refuse(lowering, RULE_WRONG_TYPE, parameter.default_value->span,
                          "in a nested function, a default is a literal");
    lowering->has_functions = true;
    Callable callable = {.script = script, .scope = lowering->builder.function, .reads = free};
    return new_function(arena, callable, captured);
}

static bool reads_variable(const Type *type, const Function *scope, const char *name) {
    if (type->function && type->function->scope == scope)
        EACH(read, type->function->reads)
            if (same(read, name))
                return true;
    EACH(item, type->items)
        if (reads_variable(item, scope, name))
            return true;
    return false;
}

/* Python's functions see their variables as they are at the call, and ours as they were. */
void outdate_functions(Lowering *lowering, const char *name) {
    for (int i = 0; lowering->has_functions && i < lowering->environment.variables.count; i++) {
        Variable *variable = &lowering->environment.variables.items[i];
        if (!variable->value || *variable->name == '$' ||
            !reads_variable(variable->value->type, lowering->builder.function, name))
            continue;
        variable->value = NULL;
        variable->problem = format(
            lowering->arena, "reads '%s', which is set after it; pass that as an argument", name);
    }
}

static Value *call_under_name(Lowering *lowering, const char *name, Call *call) {
    Expression *written = NEW(lowering->arena, Expression);
    *written = *call->expression;
    written->kind = EXPRESSION_CALL;
    written->name = name;
    call->expression = written;
    return call_named(lowering, call);
}

Value *call_function(Lowering *lowering, Value *function, Call *call) {
    const Expression *written = call->expression;
    Span span = written->left ? written->left->span : written->name_span;
    const Callable *callable = function->type->function;
    if (is_opaque(function))
        return function;
    if (!callable)
        return refuse(lowering, RULE_WRONG_TYPE, span, "'%s' has type %s, which cannot be called",
                      excerpt(lowering->arena, span), type_name(lowering->arena, function->type));
    if (callable->call)
        return callable->call(lowering, function, call);
    if (callable->name)
        return call_under_name(lowering, callable->name, call);
    call->name = excerpt(lowering->arena, span);
    Callee callee = {.signature = &callable->script->definition->signature,
                     .library = callable->script->library,
                     .script = callable->script};
    Match match = match_callee(lowering, call, &callee);
    return match.fit == MATCHES ? call_script(lowering, call, &match, function)
                                : refuse_mismatch(lowering, call, &match);
}
