/* Script files, and the ops that their functions belong to. */
#include "model/load.h"
#include "parse/mentions.h"

/* "mean_1" is an overload of "mean". */
static const char *without_suffix(Arena *arena, const char *name) {
    const char *underscore = strrchr(name, '_');
    if (!underscore || underscore == name || !underscore[1] ||
        underscore[1 + strspn(underscore + 1, "0123456789")])
        return name;
    return arena_copy(arena, name, (size_t)(underscore - name));
}

Script *new_script(Arena *arena, const ScriptFile *module, const Definition *definition,
                   const char *library) {
    Script *script = NEW(arena, Script);
    *script = (Script){.definition = definition, .module = module, .library = library};
    script->name = without_suffix(arena, definition->signature.name);
    return script;
}

typedef struct {
    Definitions nested;
    Strings returned_last;
} Shape;

static void find_shape(Arena *arena, Statements statements, Shape *shape) {
    EACH(statement, statements) {
        const Expression *value = statement->value;
        if (is_nested_definition(statement) && !same(value->definition->signature.name, "lambda"))
            PUSH(arena, shape->nested, value->definition);
        if (statement->kind == STATEMENT_RETURN && value && value->kind == EXPRESSION_TUPLE &&
            value->items.count && LAST(value->items)->kind == EXPRESSION_NAME)
            PUSH(arena, shape->returned_last, LAST(value->items)->name);
        find_shape(arena, statement->body, shape);
        find_shape(arena, statement->otherwise, shape);
    }
}

/* The nested function that is returned after the results. One that nothing uses was meant to be. */
static const Definition *find_closure(Arena *arena, const Definition *definition) {
    Shape shape = {0};
    find_shape(arena, definition->body, &shape);
    if (shape.nested.count == 0)
        return NULL;
    EACH(nested, shape.nested)
        EACH(name, shape.returned_last)
            if (same(name, nested->signature.name))
                return nested;
    Mentions mentions = find_mentions(arena, definition);
    EACH(nested, shape.nested)
        if (!table_get(&mentions.read, nested->signature.name))
            return nested;
    return NULL;
}

void load_script(Spec *spec, Source *source) {
    set_subject(spec, NULL, (Span){0});
    const ScriptFile *module = parse_script(spec->diagnostics, source_text(spec->arena, source));
    EACH(definition, module->functions) {
        Script *script = new_script(spec->arena, module, definition, spec->library);
        script->closure.definition = find_closure(spec->arena, definition);
        script->has_closure = script->closure.definition;
        if (*script->name)
            PUSH(spec->arena, spec->scripts, script);
    }
}

/* TorchScript writes `int` for a dtype and for each placement. */
static bool stands_for(const Type *written, const Type *declared) {
    if (written->item && declared->item)
        return written->kind == declared->kind && stands_for(written->item, declared->item);
    bool is_enumeration = declared->kind == TYPE_DTYPE || declared->kind == TYPE_PLACEMENT;
    return written->kind == declared->kind || (is_enumeration && written->kind == TYPE_INT);
}

bool has_parameters_of(const Signature *function, const Op *op, bool untyped_fits) {
    int next = 0;
    EACH(declared, op->signature->parameters) {
        const Parameter *written =
            next < function->parameters.count ? &function->parameters.items[next] : NULL;
        if (is_placement(declared.type) && !(written && same(written->name, declared.name)))
            continue;
        if (!written ||
            !((untyped_fits && written->is_untyped) || stands_for(written->type, declared.type)))
            return false;
        next++;
    }
    return next == function->parameters.count;
}

/* Parameters with no annotation may be of any type where only this function can be the op's body.
 */
static Op *find_untyped_match(const Spec *spec, const Script *script) {
    const Signature *signature = &script->definition->signature;
    Op *op = find_op(spec, signature->name);
    bool fits = op && is_own(spec, op) && has_parameters_of(signature, op, true) && spec->library &&
                op->implementation == IMPLEMENTATION_NONE;
    int next = 0;
    for (int i = 0;
         fits && i < op->signature->parameters.count && next < signature->parameters.count; i++) {
        Parameter *written = &signature->parameters.items[next];
        if (!stands_for_parameter(written, parameter_of(op, i)))
            continue;
        written->type = written->is_untyped ? parameter_of(op, i)->type : written->type;
        next++;
    }
    return fits ? op : NULL;
}

static Op *find_matching_op(const Spec *spec, const Script *script) {
    const Signature *signature = &script->definition->signature;
    const char *const names[] = {signature->name, script->name};
    for (int i = 0; i < COUNT_OF(names); i++)
        for (const Callee *callee = find_callees(spec, names[i]); callee; callee = callee->next)
            if (callee->op && is_own(spec, callee->op) &&
                has_parameters_of(signature, callee->op, false))
                return callee->op;
    return find_untyped_match(spec, script);
}

static void report_unbound(Spec *spec, const Script *script) {
    const Signature *signature = &script->definition->signature;
    Buffer schemas = {.arena = spec->arena};
    for (const Callee *callee = find_callees(spec, script->name); callee; callee = callee->next)
        if (callee->op && is_own(spec, callee->op))
            append_item(&schemas, "' or '",
                        collapse_spaces(spec->arena, callee->signature->span.text->chars));
    if (schemas.length)
        report(spec->diagnostics, RULE_CLOSURE_WITHOUT_SCHEMA, signature->name_span,
               "'%s' returns a closure, but its parameters match no schema: expected those of '%s'",
               signature->name, buffer_text(&schemas));
    else
        report(spec->diagnostics, RULE_CLOSURE_WITHOUT_SCHEMA, signature->name_span,
               "'%s' returns a closure, but no schema declares an op '%s'", signature->name,
               script->name);
}

/* Arguments go by position, so a name that the schema has in another place is a slip. */
static void check_parameter_names(Spec *spec, const Signature *function, const Op *op) {
    int next = 0;
    for (int i = 0; i < op->signature->parameters.count && next < function->parameters.count; i++) {
        const Parameter *written = &function->parameters.items[next];
        if (!stands_for_parameter(written, parameter_of(op, i)))
            continue;
        next++;
        int namesake = find_parameter(op->signature->parameters, written->name);
        if (namesake >= 0 && namesake != i) {
            report(
                spec->diagnostics, RULE_SCHEMA_MISMATCH, written->span,
                "'%s' would get the argument '%s'; put the parameters in the order of the schema "
                "at %s",
                written->name, parameter_of(op, i)->name,
                describe_place(spec->arena, op->signature->span, written->span));
            return;
        }
    }
}

static void bind_script(Spec *spec, Script *script) {
    const Signature *signature = &script->definition->signature;
    Op *op = script->definition->broken ? NULL : find_matching_op(spec, script);
    const Script *rival = !op ? NULL : script->has_closure ? op->closure_script : op->script;
    if (rival) {
        report(spec->diagnostics,
               script->has_closure ? RULE_DUPLICATE_ENTRY : RULE_DUPLICATE_FUNCTION,
               signature->name_span, "'%s' already has its %s from '%s' at %s", op_name(op),
               script->has_closure ? "derivative" : "body", rival->definition->signature.name,
               describe_place(spec->arena, rival->definition->signature.name_span,
                              signature->name_span));
    } else if (op && script->has_closure) {
        script->op = op;
        op->closure_script = script;
    } else if (op && op->implementation == IMPLEMENTATION_NONE) {
        script->op = op;
        op->script = script;
        op->implementation = IMPLEMENTATION_SCRIPT;
    } else if (op) {
        report(spec->diagnostics, RULE_INVALID_IMPLEMENTATION, signature->name_span,
               "'%s' already has an implementation at %s; keep one", op_name(op),
               describe_place(spec->arena, op->signature->span, signature->name_span));
    } else if (is_broken_op(spec, script->name) || is_broken_op(spec, signature->name)) {
        /* Its parameters would have their types from the schema. */
        script->is_lowered = true;
    } else if (!script->has_closure) {
        add_callee(spec, script->name, (Callee){.signature = signature, .script = script});
        if (script->name != signature->name)
            add_callee(spec, signature->name, (Callee){.signature = signature, .script = script});
    } else if (spec->has_schemas && !script->definition->broken) {
        report_unbound(spec, script);
    }
    if (script->op)
        check_parameter_names(spec, signature, script->op);
}

void bind_scripts(Spec *spec) {
    Table names = {0};
    EACH(script, spec->scripts) {
        const Signature *signature = &script->definition->signature;
        set_subject(spec, signature->name, signature->name_span);
        void **earlier = table_slot(spec->arena, &names, signature->name);
        if (*earlier) {
            report(spec->diagnostics, RULE_DUPLICATE_FUNCTION, signature->name_span,
                   "'%s' is already defined at %s; overloads are named '%s_0', '%s_1'",
                   signature->name,
                   describe_place(spec->arena, ((const Signature *)*earlier)->name_span,
                                  signature->name_span),
                   script->name, script->name);
            continue;
        }
        *earlier = (void *)signature;
        bind_script(spec, script);
    }
}
