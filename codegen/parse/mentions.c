#include "parse/mentions.h"

#include "support/strings.h"

typedef struct {
    Arena *arena;
    const Definition *definition;
    Strings in_order;
    Table set;
    Strings hidden; /* the variables of the comprehensions around this place */
    Mentions found;
} Search;

static void note_read(Search *search, const char *name) {
    EACH(hidden, search->hidden)
        if (same(hidden, name))
            return;
    if (table_count(search->arena, &search->found.read, name) == 0)
        PUSH(search->arena, search->in_order, name);
}

static void visit(Search *search, const Expression *expression);

static void find_targets(Search *search, const Expression *target, Strings *names) {
    if (target->kind == EXPRESSION_NAME)
        PUSH(search->arena, *names, target->name);
    else if (target->kind == EXPRESSION_TUPLE || target->kind == EXPRESSION_LIST)
        EACH(item, target->items)
            find_targets(search, item, names);
    else
        visit(search, target);
}

static void visit_comprehension(Search *search, Expressions parts) {
    visit(search, parts.items[2]);
    int outside = search->hidden.count;
    find_targets(search, parts.items[1], &search->hidden);
    visit(search, parts.items[0]);
    visit(search, parts.count > 3 ? parts.items[3] : NULL);
    search->hidden.count = outside;
}

static void visit(Search *search, const Expression *expression) {
    for (; expression; expression = expression->left) {
        if (expression->kind == EXPRESSION_NAME || expression->kind == EXPRESSION_CALL)
            note_read(search, expression->name);
        if (expression->kind == EXPRESSION_CALL)
            EACH(parameter, search->definition->signature.parameters)
                search->found.calls_parameter |=
                    parameter.is_untyped && same(parameter.name, expression->name);
        if (expression->kind == EXPRESSION_FUNCTION) {
            Strings inner = find_mentions(search->arena, expression->definition).free;
            EACH(name, inner)
                note_read(search, name);
        } else if (expression->kind == EXPRESSION_COMPREHENSION) {
            visit_comprehension(search, expression->items);
        } else {
            EACH(item, expression->items)
                visit(search, item);
        }
    }
}

static void visit_statements(Search *search, Statements statements) {
    EACH(statement, statements) {
        Strings targets = {0};
        if (statement->target)
            find_targets(search, statement->target, &targets);
        EACH(name, targets)
            table_count(search->arena, &search->set, name);
        visit(search, statement->value);
        visit_statements(search, statement->body);
        visit_statements(search, statement->otherwise);
    }
}

Mentions find_mentions(Arena *arena, const Definition *definition) {
    Search search = {.arena = arena, .definition = definition};
    EACH(parameter, definition->signature.parameters)
        table_count(arena, &search.set, parameter.name);
    visit_statements(&search, definition->body);
    EACH(name, search.in_order)
        if (!table_get(&search.set, name))
            PUSH(arena, search.found.free, name);
    return search.found;
}
