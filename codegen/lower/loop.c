/* Loops and comprehensions. Each `for` counts from 0, and makes its item from the count. */
#include "lower/lowering.h"

typedef enum { OVER_LIST, OVER_RANGE, OVER_ENUMERATION, OVER_ZIP, OVER_REVERSAL } IterableKind;

typedef struct Iterable Iterable;
struct Iterable {
    IterableKind kind;
    Value *count;
    Value *list;
    Value *start;
    Value *step;
    VECTOR(Iterable *) parts;
};

static Iterable *lower_iterable(Lowering *lowering, const Expression *expression);

static void lower_range(Lowering *lowering, Expressions bounds, Iterable *range) {
    Value *values[3] = {int_constant(lowering->arena, 0), NULL, int_constant(lowering->arena, 1)};
    for (int i = 0; i < bounds.count; i++)
        values[i + (bounds.count == 1)] =
            expect_type(lowering, lower_expression(lowering, bounds.items[i]), &int_type,
                        bounds.items[i]->span, "a range's bound");
    range->kind = OVER_RANGE;
    range->start = values[0];
    range->step = values[2];
    range->count = bounds.count == 1 ? values[1]
                                     : PRIMITIVE(&lowering->builder, RANGE_LENGTH, &int_type,
                                                 values[0], values[1], values[2]);
}

static void lower_parts(Lowering *lowering, const Expression *call, Iterable *iterable) {
    iterable->kind = same(call->name, "zip")        ? OVER_ZIP
                     : same(call->name, "reversed") ? OVER_REVERSAL
                                                    : OVER_ENUMERATION;
    EACH(item, call->items) {
        Iterable *part = lower_iterable(lowering, item);
        PUSH(lowering->arena, iterable->parts, part);
        iterable->count = iterable->count ? PRIMITIVE(&lowering->builder, MINIMUM, &int_type,
                                                      iterable->count, part->count)
                                          : part->count;
    }
}

static Iterable *lower_iterable(Lowering *lowering, const Expression *expression) {
    Iterable *iterable = NEW(lowering->arena, Iterable);
    const char *name = expression->kind == EXPRESSION_CALL ? expression->name : "";
    int count = expression->items.count;
    if (is_one_of(name, "range rangelist") && count >= 1 && count <= 3) {
        lower_range(lowering, expression->items, iterable);
        return iterable;
    }
    if ((is_one_of(name, "enumerate reversed") && count == 1) ||
        (same(name, "zip") && count >= 1)) {
        lower_parts(lowering, expression, iterable);
        return iterable;
    }
    Value *list = is_one_of(name, "range rangelist reversed")
                      ? refuse(lowering, RULE_ARGUMENT_COUNT, expression->name_span,
                               "'%s' cannot take %d arguments", name, count)
                      : lower_expression(lowering, expression);
    if (is_tuple(list))
        list = make_list(lowering, list->items, expression->span);
    if (!is_opaque(list) && (list->type->kind != TYPE_LIST || !list->type->item))
        list = refuse(lowering, RULE_WRONG_TYPE, expression->span,
                      "a loop needs a list or a range, but '%s' is %s",
                      excerpt(lowering->arena, expression->span),
                      type_name(lowering->arena, list->type));
    iterable->list = list;
    iterable->count = PRIMITIVE(&lowering->builder, LENGTH, &int_type, list);
    return iterable;
}

static Value *item_at(Builder *builder, const Iterable *iterable, Value *index) {
    Values items = {0};
    switch (iterable->kind) {
    case OVER_LIST:
        return PRIMITIVE(builder, GET,
                         is_opaque(iterable->list) ? &opaque_type : iterable->list->type->item,
                         iterable->list, index);
    case OVER_RANGE:
        return PRIMITIVE(builder, ADD, &int_type, iterable->start,
                         PRIMITIVE(builder, MULTIPLY, &int_type, index, iterable->step));
    case OVER_REVERSAL:
        index = PRIMITIVE(builder, SUBTRACT, &int_type, iterable->count, index);
        return item_at(
            builder, iterable->parts.items[0],
            PRIMITIVE(builder, SUBTRACT, &int_type, index, int_constant(builder->arena, 1)));
    default:
        if (iterable->kind == OVER_ENUMERATION)
            PUSH(builder->arena, items, index);
        EACH(part, iterable->parts)
            PUSH(builder->arena, items, item_at(builder, part, index));
        return new_tuple(builder->arena, items);
    }
}

/* A new variable of the loop. Its next values must be added to the body in the same order. */
static Value *carry(Lowering *lowering, Node *loop, Value *initial) {
    flatten(lowering->arena, initial, &loop->inputs);
    return add_output(&lowering->builder, loop, initial->type);
}

static Value *next_count(Builder *builder, Value *counter) {
    return PRIMITIVE(builder, ADD, &int_type, counter, int_constant(builder->arena, 1));
}

/* `comprehension` is NULL to take each item as it is. */
static Value *collect(Lowering *lowering, const Iterable *iterable, const Expression *comprehension,
                      Span span) {
    Arena *arena = lowering->arena;
    Builder *builder = &lowering->builder;
    /* The type of the items is known only once the body is lowered. */
    Value *empty = add_primitive(builder, PRIMITIVE_LIST, &empty_list_type, (Values){0});
    Node *loop = add_node(builder, NODE_LOOP, (Values){0});
    Value *counter = carry(lowering, loop, int_constant(arena, 0));
    Value *list = carry(lowering, loop, empty);
    Block *outer = enter_block(lowering, loop, 0);
    PUSH(arena, loop->blocks[0].results,
         PRIMITIVE(builder, LESS, &bool_type, counter, iterable->count));
    builder->block = &loop->blocks[1];
    Environment outside = lowering->environment;
    lowering->environment = copy_environment(arena, &outside);
    Value *item = item_at(builder, iterable, counter);
    Node *filter = NULL;
    if (comprehension) {
        Expression *const *parts = comprehension->items.items;
        assign(lowering, parts[1], item);
        if (comprehension->items.count > 3) {
            filter = add_node(builder, NODE_IF, VALUES(arena, lower_condition(lowering, parts[3])));
            builder->block = &filter->blocks[0];
            assume(lowering, parts[3], true);
        }
        item = lower_expression(lowering, parts[0]);
    }
    if (is_tuple(item))
        item = refuse(lowering, RULE_WRONG_TYPE, span, "a list cannot hold tuples");
    empty->type = list->type = list_of(arena, item->type, 0);
    Value *longer = PRIMITIVE(builder, APPEND, list->type, list, item);
    builder->block = &loop->blocks[1];
    loop->blocks[1].results = VALUES(arena, next_count(builder, counter),
                                     filter ? add_choice(builder, filter, longer, list) : longer);
    leave_block(lowering, outer);
    lowering->environment = outside;
    return list;
}

Value *lower_comprehension(Lowering *lowering, const Expression *comprehension) {
    return collect(lowering, lower_iterable(lowering, comprehension->items.items[2]), comprehension,
                   comprehension->span);
}

Value *collect_iterable(Lowering *lowering, const Expression *iterable) {
    return collect(lowering, lower_iterable(lowering, iterable), NULL, iterable->span);
}

/* What the body of a loop can do. */
typedef struct {
    Arena *arena;
    Strings assigned;
    bool breaks;
    bool returns;
} Effects;

static void note_target(Effects *effects, const Expression *target) {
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

static void note_changed_lists(Effects *effects, const Expression *expression) {
    for (; expression; expression = expression->left) {
        if (expression->kind == EXPRESSION_METHOD &&
            is_one_of(expression->name, "append insert pop"))
            note_target(effects, expression->left);
        EACH(item, expression->items)
            note_changed_lists(effects, item);
    }
}

static void note_statement(Effects *effects, const Statement *statement, int loops) {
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

/* Whether to go round again: nothing has left the loop, and its own condition holds. */
static Value *lower_repetition(Lowering *lowering, const Statement *statement, Value *state,
                               Value *counter, const Iterable *iterable) {
    Builder *builder = &lowering->builder;
    Node *branch = NULL;
    Block *outer = builder->block;
    if (state) {
        Value *running =
            PRIMITIVE(builder, LESS, &bool_type, state, int_constant(lowering->arena, STATE_BROKE));
        branch = add_node(builder, NODE_IF, VALUES(lowering->arena, running));
        builder->block = &branch->blocks[0];
    }
    Value *holds = iterable ? PRIMITIVE(builder, LESS, &bool_type, counter, iterable->count)
                            : lower_condition(lowering, statement->value);
    builder->block = outer;
    return branch ? add_choice(builder, branch, holds, bool_constant(lowering->arena, false))
                  : holds;
}

static void yield_variable(Lowering *lowering, const Statement *statement, Variable *carried) {
    Arena *arena = lowering->arena;
    const Variable *end = find_variable(&lowering->environment, carried->name);
    Value *value = end->value;
    if (!value || conversion_cost(value->type, carried->value->type, DIALECT_SCRIPT) == IMPOSSIBLE)
        value = refuse(
            lowering, RULE_WRONG_TYPE, statement->span,
            "'%s' is %s before this loop, but %s at its end; give it one type from the start",
            carried->name, type_name(arena, carried->value->type),
            value ? type_name(arena, value->type) : "of mixed types");
    carried->owns_list &= end->owns_list;
    flatten(arena, convert(&lowering->builder, value, carried->value->type),
            &lowering->builder.block->results);
}

/* After a loop that can return, the state and the result say whether it did. */
static void finish_returning_loop(Lowering *lowering, Value *state, const Variable *result) {
    Builder *builder = &lowering->builder;
    Value *returned =
        PRIMITIVE(builder, EQUAL, &bool_type, state, int_constant(lowering->arena, STATE_RETURNED));
    set_variable(lowering, STATE_VARIABLE,
                 PRIMITIVE(builder, SELECT, &int_type, returned, state,
                           int_constant(lowering->arena, STATE_RUNNING)));
    *set_variable(lowering, RESULT_VARIABLE, NULL) = *result;
}

static bool is_endless(const Statement *statement) {
    return statement->kind == STATEMENT_WHILE && statement->value->kind == EXPRESSION_NAME &&
           same(statement->value->name, "True");
}

void lower_loop(Lowering *lowering, const Statement *statement) {
    Arena *arena = lowering->arena;
    Effects effects = {.arena = arena};
    note_statement(&effects, statement, 0);
    const Iterable *iterable =
        statement->target ? lower_iterable(lowering, statement->value) : NULL;
    Node *loop = add_node(&lowering->builder, NODE_LOOP, (Values){0});
    EACH(name, effects.assigned) {
        Variable *variable = find_variable(&lowering->environment, name);
        bool owns_list = variable && variable->owns_list;
        if (variable && variable->value)
            set_variable(lowering, name, carry(lowering, loop, variable->value))->owns_list =
                owns_list;
        else
            set_variable(lowering, name, NULL)->problem =
                "is set only inside a loop, which may not have run";
    }
    Value *counter = iterable ? carry(lowering, loop, int_constant(arena, 0)) : NULL;
    Value *state = effects.breaks || effects.returns
                       ? carry(lowering, loop, int_constant(arena, STATE_RUNNING))
                       : NULL;
    Environment outside = copy_environment(arena, &lowering->environment);

    Block *outer = enter_block(lowering, loop, 0);
    PUSH(arena, loop->blocks[0].results,
         lower_repetition(lowering, statement, state, counter, iterable));
    lowering->builder.block = &loop->blocks[1];
    if (iterable)
        assign(lowering, statement->target, item_at(&lowering->builder, iterable, counter));
    lowering->loop_depth++;
    lower_statements(lowering, statement->body);
    lowering->loop_depth--;

    EACH(name, effects.assigned)
        if (find_variable(&outside, name)->value)
            yield_variable(lowering, statement, find_variable(&outside, name));
    if (counter)
        PUSH(arena, loop->blocks[1].results, next_count(&lowering->builder, counter));
    if (state)
        PUSH(arena, loop->blocks[1].results,
             find_variable(&lowering->environment, STATE_VARIABLE)->value);
    Variable *result =
        effects.returns ? find_variable(&lowering->environment, RESULT_VARIABLE) : NULL;
    if (result && result->value) {
        flatten(arena, result->value, &loop->blocks[1].results);
        result->value = carry(lowering, loop, unset_constant(arena, result->value->type));
    }
    leave_block(lowering, outer);
    lowering->environment = outside;
    if (result)
        finish_returning_loop(lowering, state, result);
    if (is_endless(statement) && !effects.breaks)
        lowering->environment.flow = LEFT_FUNCTION;
}
