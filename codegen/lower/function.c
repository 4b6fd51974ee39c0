/* Script functions, and the closures that they return. */
#include "ir/passes.h"
#include "lower/lowering.h"
#include "parse/mentions.h"

static void bind_parameters(Lowering *lowering, Parameters parameters) {
    EACH(parameter, parameters) {
        Span name = {parameter.span.text, parameter.span.start,
                     parameter.span.start + (int)strlen(parameter.name)};
        NOTE_OCCURRENCE(lowering->spec, .name = name, .type = parameter.type, .is_binding = true);
        set_variable(lowering, parameter.name,
                     add_function_parameter(&lowering->builder, parameter.name, parameter.type));
    }
}

static Function *lower_body(Lowering *lowering, const Definition *definition) {
    Span name = definition->signature.name_span;
    lowering->result_type = definition->result;
    lowering->module = lowering->script->module;
    lowering->library = lowering->script->library;
    bind_parameters(lowering, lowering->script->captures);
    bind_parameters(lowering, definition->signature.parameters);
    set_variable(lowering, STATE_VARIABLE, int_constant(lowering->arena, STATE_RUNNING));
    lower_statements(lowering, definition->body);
    const Variable *result = find_variable(&lowering->environment, RESULT_VARIABLE);
    bool runs_off = lowering->environment.flow == RUNS_ON;
    const Type *stated = definition->result;
    if (runs_off && (result || (stated && stated != &none_type)) && !lowering->failed)
        refuse(lowering, RULE_WRONG_RESULT, name, "'%s' can reach its end without a 'return'",
               definition->signature.name);
    if (result && result->problem)
        refuse(lowering, RULE_WRONG_RESULT, name, "the result of '%s' %s",
               definition->signature.name, result->problem);
    if (result && result->value)
        return finish_lowering(lowering, result->value);
    return finish_lowering(lowering, unset_constant(lowering->arena, runs_off ? &void_type
                                                                     : stated ? stated
                                                                              : &opaque_type));
}

static void check_defaults(Spec *spec, const Script *script, Lowering *owner) {
    EACH(parameter, script->definition->signature.parameters) {
        if (!parameter.default_value || parameter.is_untyped || lower_default(spec, &parameter))
            continue;
        Lowering trial = start_lowering(spec, owner->owner, DIALECT_SCRIPT, parameter.span);
        trial.library = script->library;
        Value *value = lower_in_module(&trial, script->module, parameter.default_value);
        if (conversion_cost(value->type, parameter.type, DIALECT_SCRIPT) == IMPOSSIBLE)
            refuse(&trial, RULE_WRONG_TYPE, parameter.default_value->span,
                   "the default of '%s' should be a constant of type %s", parameter.name,
                   type_name(spec->arena, parameter.type));
        owner->failed |= trial.failed;
    }
}

const Function *lower_script(Spec *spec, Script *script) {
    const Signature *signature = &script->definition->signature;
    if (script->is_lowered || script->definition->broken)
        return script->function;
    Subject caller = spec->diagnostics->subject;
    set_subject(spec, signature->name, signature->name_span);
    Lowering lowering = start_lowering(spec, signature->name, DIALECT_SCRIPT, signature->name_span);
    lowering.script = script;
    script->is_being_lowered = true;
    check_defaults(spec, script, &lowering);
    script->function = lower_body(&lowering, script->definition);
    script->is_being_lowered = false;
    script->is_lowered = true;
    if (script->function && script->has_closure && !script->closure.lifted) {
        refuse(&lowering, RULE_INVALID_CLOSURE, signature->name_span,
               "'%s' defines a closure, but does not return it", signature->name);
        script->function = NULL;
    }
    spec->diagnostics->subject = caller;
    return script->function;
}

static bool has_types_of(const Script *script, Values arguments) {
    const Parameter *parameters = script->definition->signature.parameters.items;
    for (int i = 0; i < arguments.count; i++)
        if (parameters[i].is_untyped && !is_opaque(arguments.items[i]) &&
            !same_type(parameters[i].type, arguments.items[i]->type))
            return false;
    return true;
}

Script *find_instance(Spec *spec, Script *script, Values arguments) {
    Arena *arena = spec->arena;
    if (has_types_of(script, arguments))
        return script;
    EACH(instance, script->instances)
        if (has_types_of(instance, arguments))
            return instance;
    Definition *definition = NEW(arena, Definition);
    *definition = *script->definition;
    definition->signature.parameters = (Parameters){0};
    EACH(parameter, script->definition->signature.parameters) {
        const Value *argument = arguments.items[definition->signature.parameters.count];
        parameter.type =
            parameter.is_untyped && !is_opaque(argument) ? argument->type : parameter.type;
        PUSH(arena, definition->signature.parameters, parameter);
    }
    Script *instance = new_script(arena, script->module, definition, script->library);
    instance->captures = script->captures;
    PUSH(arena, script->instances, instance);
    return instance;
}

/* A helper gets its types from its callers, so it waits for them. One that has none is checked with
 * tensors, unless it takes a function. */
void lower_scripts(Spec *spec) {
    int count = spec->scripts.count;
    Table mentioned = {0};
    bool *takes_function = NEW_ARRAY(spec->arena, bool, count);
    for (int i = 0; i < count; i++) {
        Mentions mentions = find_mentions(spec->arena, spec->scripts.items[i]->definition);
        takes_function[i] = mentions.calls_parameter;
        EACH(name, mentions.free)
            table_count(spec->arena, &mentioned, name);
    }
    for (int round = 0; round < 2; round++) {
        for (int i = 0; i < count; i++) {
            Script *script = spec->scripts.items[round ? count - 1 - i : i];
            bool can_wait =
                round ? script->instances.count > 0 : table_get(&mentioned, script->name) != NULL;
            if (script->op || !(can_wait || takes_function[round ? count - 1 - i : i]))
                lower_script(spec, script);
        }
    }
}

/* The closure gets every variable in sight as a parameter, and those that it never reads go again.
 */
static Values lower_closure(Lowering *outer, Closure *closure) {
    Arena *arena = outer->arena;
    const Signature *signature = &closure->definition->signature;
    Script own = {
        .definition = closure->definition, .module = outer->module, .library = outer->library};
    Lowering inner =
        start_lowering(outer->spec, outer->owner, DIALECT_SCRIPT, signature->name_span);
    inner.script = &own;
    inner.builder.function->name = format(arena, "%s.%s", outer->owner, signature->name);
    Values in_sight = {0};
    EACH(variable, outer->environment.variables) {
        if (*variable.name == '$')
            continue;
        Value *value = variable.value;
        if (value && !is_constant(value)) {
            flatten(arena, value, &in_sight);
            value = add_function_parameter(&inner.builder, variable.name, value->type);
        }
        set_variable(&inner, variable.name, value)->problem = variable.problem;
    }
    Function *lifted = lower_body(&inner, closure->definition);
    outer->failed |= !lifted;
    if (!lifted)
        return (Values){0};

    const bool *is_read = remove_dead_code(arena, lifted);
    Values captured = {0};
    Values parameters = {0};
    for (int i = 0; i < lifted->parameters.count; i++) {
        bool is_capture = i < in_sight.count;
        if (is_capture && is_read[lifted->parameters.items[i]->id])
            PUSH(arena, captured, in_sight.items[i]);
        if (!is_capture || is_read[lifted->parameters.items[i]->id])
            PUSH(arena, parameters, lifted->parameters.items[i]);
    }
    lifted->parameters = parameters;
    closure->lifted = lifted;
    closure->capture_count = captured.count;
    return captured;
}

Value *lift_closure(Lowering *lowering, const Statement *statement) {
    const Expression *returned = statement->value;
    const char *name = lowering->closure->signature.name;
    bool ends_in_closure =
        returned && returned->kind == EXPRESSION_TUPLE && returned->items.count >= 2 &&
        LAST(returned->items)->kind == EXPRESSION_NAME && same(LAST(returned->items)->name, name);
    if (!ends_in_closure || lowering->block_depth > 0)
        return refuse(
            lowering, RULE_INVALID_CLOSURE, statement->span,
            "a function with a closure has one 'return', at its end: its results, and then '%s'",
            name);
    Values values = {0};
    for (int i = 0; i + 1 < returned->items.count; i++)
        flatten(lowering->arena, lower_expression(lowering, returned->items.items[i]), &values);
    Closure *closure = &lowering->script->closure;
    closure->definition = lowering->closure;
    closure->returned = returned->span;
    Values captured = lower_closure(lowering, closure);
    EACH(value, captured)
        PUSH(lowering->arena, values, value);
    return new_tuple(lowering->arena, values);
}
