#include "lsp/cursor.h"

static const char *describe_script(Arena *arena, const Script *script) {
    const Signature *signature = &script->definition->signature;
    Buffer parameters = {.arena = arena};
    EACH(parameter, signature->parameters) {
        append_item(&parameters, ", ", parameter.name);
        if (!parameter.is_untyped)
            append_format(&parameters, ": %s", type_name(arena, parameter.type));
        if (parameter.default_value)
            append_format(&parameters, " = %s", excerpt(arena, parameter.default_value->span));
    }
    const Type *result = script->function && !script->has_closure ? script->function->result_type
                                                                  : script->definition->result;
    return format(arena, "def %s(%s)%s%s", signature->name, buffer_text(&parameters),
                  result ? " -> " : "", result ? type_name(arena, result) : "");
}

Meaning callee_meaning(Arena *arena, const char *name, const Callee *callee) {
    if (callee->helper) {
        Span whole = callee->helper->span;
        return (Meaning){name,
                         whole.text ? collapse_spaces(arena, span_text(arena, whole))
                                    : concatenate(arena, name, ", from C++"),
                         callee->helper->name_span, NULL};
    }
    if (callee->script)
        return (Meaning){name, describe_script(arena, callee->script),
                         callee->script->definition->signature.name_span, NULL};
    const char *schema = collapse_spaces(arena, callee->signature->span.text->chars);
    /* One signature serves all the names of a built-in. */
    if (callee->builtin)
        return (Meaning){.name = name,
                         .description = concatenate(arena, name, schema + strcspn(schema, "("))};
    return (Meaning){name, schema, callee->signature->name_span, callee->op};
}

static void add_name(const Cursor *cursor, Meanings *names, const char *name, const Parameter *of,
                     const char *role) {
    Arena *arena = cursor->arena;
    const char *description = format(arena, "%s %s  # %s", type_name(arena, of->type), name, role);
    PUSH(arena, *names, (Meaning){name, description, of->span, NULL});
}

static void add_gradients(const Cursor *cursor, Meanings *names) {
    Arena *arena = cursor->arena;
    Parameters returns = cursor->op->signature->returns;
    Mask outputs = tensors_among(returns);
    if (!outputs)
        return;
    Parameter first = returns.items[first_bit(outputs)];
    if (!is_list(first.type))
        add_name(cursor, names, "grad", &first, format(arena, "the gradient of '%s'", first.name));
    first.type = &tensors_type;
    if (count_bits(outputs) > 1 || is_list(returns.items[first_bit(outputs)].type))
        add_name(cursor, names, "grads", &first, "the gradients of the results");
    EACH(result, returns)
        if (result.has_name && holds_tensors(result.type))
            add_name(cursor, names, concatenate(arena, "grad_", result.name), &result,
                     format(arena, "the gradient of '%s'", result.name));
    first.type = list_of(arena, &bool_type, 0);
    add_name(cursor, names, "grad_input_mask", &first, "which of the key's gradients are wanted");
}

Meanings item_names(const Cursor *cursor) {
    Arena *arena = cursor->arena;
    const Op *op = cursor->op;
    Meanings names = {0};
    if (!op)
        return names;
    for (int i = 0; i < op->signature->parameters.count; i++) {
        const Parameter *parameter = parameter_of(op, i);
        const char *name = parameter->name;
        bool has_tangent = cursor->is_tangent && holds_tensors(parameter->type) &&
                           !(op->derivative && op->derivative->non_differentiable & bit(i));
        if (!has_tangent || is_list(parameter->type))
            add_name(cursor, &names, name, parameter,
                     format(arena, "an argument of '%s'", op_name(op)));
        if (has_tangent) {
            add_name(cursor, &names, concatenate(arena, name, "_p"), parameter,
                     format(arena, "the value of '%s'", name));
            add_name(cursor, &names, concatenate(arena, name, "_t"), parameter,
                     format(arena, "the tangent of '%s'", name));
        }
    }
    for (int i = 0; cursor->item.is_entry && i < op->signature->returns.count; i++)
        add_name(cursor, &names, result_name(op, i), return_of(op, i),
                 format(arena, "a result of '%s'", op_name(op)));
    if (cursor->item.is_entry && cursor->place == PLACE_FORMULA && !cursor->is_tangent)
        add_gradients(cursor, &names);
    return names;
}

/* A span may have a namespace or a module before the word. */
static bool ends_in(Span span, const char *word) {
    int length = (int)strlen(word);
    return span.end - span.start >= length &&
           memcmp(span.text->chars + span.end - length, word, (size_t)length) == 0;
}

/* NULL if lowering did not get there. */
static const Occurrence *find_occurrence(const Cursor *cursor, const char *word) {
    for (int i = 0; i < cursor->spec->occurrences.count; i++) {
        const Occurrence *seen = &cursor->spec->occurrences.items[i];
        if (ends_in(seen->name, word) &&
            span_end(cursor->arena, seen->name).offset == cursor->word.end)
            return seen;
    }
    return NULL;
}

static bool is_in_function(const Cursor *cursor, const Occurrence *seen, const char *word) {
    return seen->type && seen->name.start >= cursor->function.start &&
           seen->name.end <= cursor->function.end &&
           seen->name.end - seen->name.start == (int)strlen(word) && ends_in(seen->name, word);
}

/* Where the function last gave the variable a value before the cursor. Failing that, as in a
 * comprehension, where it first does. */
static const Occurrence *find_binding(const Cursor *cursor, const char *word) {
    const Occurrence *best = NULL;
    int line = span_start(cursor->arena, cursor->word).line;
    for (int i = 0; i < cursor->spec->occurrences.count; i++) {
        const Occurrence *seen = &cursor->spec->occurrences.items[i];
        if (seen->is_binding && is_in_function(cursor, seen, word) &&
            (!best || (seen->name.start > best->name.start &&
                       span_start(cursor->arena, seen->name).line < line)))
            best = seen;
    }
    return best;
}

/* With no name if the word is no variable or constant. */
static Meaning variable_meaning(const Cursor *cursor, const char *word, const Occurrence *seen) {
    const Occurrence *binding = seen && seen->is_binding ? seen : find_binding(cursor, word);
    const Definition *constant = table_get(&module_of(cursor)->constants, word);
    if (!binding && !constant)
        return (Meaning){0};
    const Type *type = seen ? seen->type : binding ? binding->type : &opaque_type;
    const char *described = type->function ? "a function" : type_name(cursor->arena, type);
    return (Meaning){word, format(cursor->arena, "%s: %s", word, described),
                     binding ? binding->name : constant->signature.name_span, NULL};
}

/* The name in a `def` leads to the op that the function belongs to, if there is one. */
static Meaning function_meaning(const Cursor *cursor, const char *word) {
    EACH(script, cursor->spec->scripts) {
        Span name = script->definition->signature.name_span;
        if (name.start != cursor->word.start ||
            !same(name.text->source->path, cursor->text->source->path))
            continue;
        Callee callee = script->op ? (Callee){.signature = script->op->signature, .op = script->op}
                                   : (Callee){.script = script};
        return callee_meaning(cursor->arena, word, &callee);
    }
    return (Meaning){0};
}

static Meaning find_own_name(const Cursor *cursor, const char *word, const Occurrence *seen) {
    if (cursor->place == PLACE_SCRIPT) {
        Meaning function = function_meaning(cursor, word);
        return function.name ? function : variable_meaning(cursor, word, seen);
    }
    Meanings names = item_names(cursor);
    for (int i = names.count; i-- > 0;)
        if (same(names.items[i].name, word))
            return names.items[i];
    return (Meaning){0};
}

Meanings find_meanings(const Cursor *cursor) {
    Arena *arena = cursor->arena;
    const char *word = span_text(arena, cursor->word);
    Meanings meanings = {0};
    if (!*word || cursor->place == PLACE_NONE)
        return meanings;
    const Occurrence *seen = find_occurrence(cursor, word);
    Meaning meaning = {0};
    if (seen && !seen->type)
        meaning = callee_meaning(arena, word, &seen->callee);
    else if (!is_member(cursor))
        meaning = find_own_name(cursor, word, seen);
    if (!meaning.name && seen && seen->type->kind != TYPE_OPAQUE && !seen->type->function)
        meaning =
            (Meaning){.name = word,
                      .description = format(arena, "%s: %s", word, type_name(arena, seen->type))};
    if (meaning.name) {
        PUSH(arena, meanings, meaning);
    } else if (cursor->place == PLACE_FORMULA || cursor->place == PLACE_SCRIPT) {
        for (const Callee *callee = find_callees(cursor->spec, word); callee; callee = callee->next)
            PUSH(arena, meanings, callee_meaning(arena, word, callee));
    }
    return meanings;
}
