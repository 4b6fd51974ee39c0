/* The names of backward nodes, and the entries that views hand on to their `_copy` ops. */
#include "model/load.h"

const char *node_prefix(Arena *arena, const char *name) {
    char *prefix = arena_allocate(arena, strlen(name) + 1);
    char *end = prefix;
    for (const char *at = name; *at; at++) {
        bool in_word = at > name && (is_lower(at[-1]) || is_upper(at[-1]));
        if (*at != '_')
            *end++ = (char)(in_word ? to_lower(*at) : to_upper(*at));
    }
    if (ends_with(prefix, "Forward"))
        *(end - strlen("Forward")) = '\0';
    return format(arena, "%sBackward", prefix);
}

static bool same_parameters(const Signature *left, const Signature *right) {
    bool equal = have_same_types(left->parameters, right->parameters);
    for (int i = 0; equal && i < left->parameters.count; i++)
        equal = same(left->parameters.items[i].name, right->parameters.items[i].name);
    return equal;
}

static Op *find_copy(const Spec *spec, const Op *view) {
    const char *name = format(spec->arena, "%s_copy", view->signature->name);
    for (const Callee *callee = find_callees(spec, name); callee; callee = callee->next)
        if (callee->op && same_parameters(callee->signature, view->signature) &&
            callee->signature->returns.count == view->signature->returns.count &&
            !returns_a_view(callee->op))
            return callee->op;
    return NULL;
}

void name_derivatives(Spec *spec) {
    Table counts = {0};
    Table has_entry = {0};
    EACH(derivative, spec->derivatives) {
        table_count(spec->arena, &has_entry, op_name(derivative->op));
        if (!derivative->inputs)
            continue;
        const char *prefix = node_prefix(spec->arena, derivative->op->signature->name);
        if (!same(derivative->dispatch, "Default"))
            prefix = format(spec->arena, "%s%s", prefix, derivative->dispatch);
        derivative->node_name =
            format(spec->arena, "%s%d", prefix, table_count(spec->arena, &counts, prefix));
    }
    for (int i = 0, count = spec->derivatives.count; i < count; i++) {
        const Derivative *view = spec->derivatives.items[i];
        Op *copy = returns_a_view(view->op) ? find_copy(spec, view->op) : NULL;
        if (!copy || !is_own(spec, copy) || table_get(&has_entry, op_name(copy)) ||
            is_composite(copy))
            continue;
        Derivative *handed_on = NEW(spec->arena, Derivative);
        *handed_on = *view;
        handed_on->op = copy;
        handed_on->node_name =
            view->node_name ? format(spec->arena, "%s_copy", view->node_name) : NULL;
        PUSH(spec->arena, spec->derivatives, handed_on);
        if (view->op->derivative == view)
            copy->derivative = handed_on;
    }
}

bool answers_to(const Op *op, const char *name) {
    const char *full_name = op_name(op);
    return !op->is_internal &&
           (same(op->signature->name, name) || same(full_name, name) ||
            (starts_with(name, full_name) && same(name + strlen(full_name), ".default")));
}
