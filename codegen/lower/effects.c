#include "lower/effects.h"

#include "support/strings.h"

void note_target(Effects *effects, const Expression *target) {
    for (; target->kind == EXPRESSION_INDEX; target = target->left)
        continue;
    EACH(item, target->items)
        if (target->kind == EXPRESSION_TUPLE || target->kind == EXPRESSION_LIST)
            note_target(effects, item);
    if (target->kind != EXPRESSION_NAME)
        return;
    EACH(name, effects->assigned)
        if (same(name, target->name))
            return;
    PUSH(effects->arena, effects->assigned, target->name);
}

void note_changed_lists(Effects *effects, const Expression *expression) {
    for (; expression; expression = expression->left) {
        if (expression->kind == EXPRESSION_METHOD &&
            is_one_of(expression->name, "append extend insert pop"))
            note_target(effects, expression->left);
        EACH(item, expression->items)
            note_changed_lists(effects, item);
    }
}

void note_statement(Effects *effects, const Statement *statement, int loops) {
    if (statement->target)
        note_target(effects, statement->target);
    note_changed_lists(effects, statement->value);
    effects->breaks |= statement->kind == STATEMENT_BREAK && loops == 1;
    effects->returns |= statement->kind == STATEMENT_RETURN;
    loops += statement->kind == STATEMENT_FOR || statement->kind == STATEMENT_WHILE;
    EACH(inner, statement->body)
        note_statement(effects, inner, loops);
    EACH(inner, statement->otherwise)
        note_statement(effects, inner, loops);
}
