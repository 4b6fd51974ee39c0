/* Loops and comprehensions. Each `for` counts from 0, and makes its item from the count. */
#include "lower/effects.h"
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
    Expressions parts = call->items;
    iterable->start = int_constant(lowering->arena, 0);
    if (iterable->kind == OVER_ENUMERATION && parts.count == 2) {
        const Expression *start = parts.items[--parts.count];
        iterable->start = expect_type(lowering, lower_expression(lowering, start), &int_type,
                                      start->span, "the start");
    }
    EACH(item, parts) {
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
        (same(name, "enumerate") && count == 2) || (same(name, "zip") && count >= 1)) {
        lower_parts(lowering, expression, iterable);
        return iterable;
    }
    Value *list = is_one_of(name, "range rangelist reversed")
                      ? refuse(lowering, RULE_ARGUMENT_COUNT, expression->name_span,
                               "'%s' cannot take %d arguments", name, count)
                      : lower_expression(lowering, expression);
    list = as_list(lowering, list, expression);
    if (!is_opaque(list) && (list->type->kind != TYPE_LIST || !list->type->item))
        list = refuse(lowering, RULE_WRONG_TYPE, expression->span,
                      "a loop needs a list, a range or a tensor, but '%s' is %s",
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
            PUSH(builder->arena, items, PRIMITIVE(builder, ADD, &int_type, iterable->start, index));
        EACH(part, iterable->parts)
            PUSH(builder->arena, items, item_at(builder, part, index));
        return new_tuple(builder->arena, items);
    }
}

/* A new variable of the loop. Its next values must be added to the body in the same order. */
static Value *carry(Lowering *lowering, Instruction *loop, Value *initial) {
    flatten(lowering->arena, initial, &loop->inputs);
    Value *carried = add_output(&lowering->builder, loop, initial->type);
    carried->may_be_number = initial->may_be_number;
    return carried;
}

/* Makes those of the names that are set variables of the loop. */
static void carry_variables(Lowering *lowering, Instruction *loop, Strings names) {
    EACH(name, names) {
        const Variable *variable = find_variable(&lowering->environment, name);
        if (variable && variable->value)
            set_variable(lowering, name, carry(lowering, loop, variable->value));
        else
            set_variable(lowering, name, NULL)->problem =
                "is set only inside a loop, which may not have run";
    }
}

static void yield_variable(Lowering *lowering, Span span, const Variable *carried) {
    Arena *arena = lowering->arena;
    const Variable *end = find_variable(&lowering->environment, carried->name);
    Value *value = end->value;
    if (value && carried->value->type == &tensor_type && is_number(value->type))
        value = convert_to_joined(&lowering->builder, value, &tensor_type);
    if (!value || conversion_cost(value->type, carried->value->type, DIALECT_SCRIPT) == IMPOSSIBLE)
        value = refuse(
            lowering, RULE_WRONG_TYPE, span,
            "'%s' is %s before this loop, but %s at its end; give it one type from the start",
            carried->name, type_name(arena, carried->value->type),
            value ? type_name(arena, value->type) : "of mixed types");
    flatten(arena, convert(&lowering->builder, value, carried->value->type),
            &lowering->builder.block->results);
}

/* At the end of the body: their next values. `outside` is the environment at its start. */
static void yield_variables(Lowering *lowering, Span span, const Environment *outside,
                            Strings names) {
    EACH(name, names)
        if (find_variable(outside, name)->value)
            yield_variable(lowering, span, find_variable(outside, name));
}

static Value *next_count(Builder *builder, Value *counter) {
    return PRIMITIVE(builder, ADD, &int_type, counter, int_constant(builder->arena, 1));
}

/* The lists outside a comprehension that it changes. Its own variables hide any of their names. */
static Strings changed_by(const Lowering *lowering, const Expression *comprehension) {
    Effects own = {.arena = lowering->arena};
    note_target(&own, comprehension->items.items[1]);
    int hidden = own.assigned.count;
    note_changed_lists(&own, comprehension);
    Strings changed = {0};
    for (int i = hidden; i < own.assigned.count; i++)
        if (find_variable(&lowering->environment, own.assigned.items[i]))
            PUSH(lowering->arena, changed, own.assigned.items[i]);
    return changed;
}

/* The list with one more item, whose type it only now learns. */
static Value *add_item(Lowering *lowering, Value *list, Value *item, Span span) {
    if (is_tuple(item))
        item = refuse(lowering, RULE_WRONG_TYPE, span, "a list cannot hold tuples or functions");
    list->type = list_of(lowering->arena, item->type, 0);
    return PRIMITIVE(&lowering->builder, APPEND, list->type, list, item);
}

static Value *add_comprehended(Lowering *lowering, const Expression *comprehension, Value *list,
                               Value *item) {
    Expression *const *parts = comprehension->items.items;
    assign(lowering, parts[1], item);
    if (comprehension->items.count == 3)
        return add_item(lowering, list, lower_expression(lowering, parts[0]), comprehension->span);
    Value *passes = lower_condition(lowering, parts[3]);
    Instruction *filter =
        add_instruction(&lowering->builder, INSTRUCTION_IF, VALUES(lowering->arena, passes));
    Environment ends[2] = {lowering->environment, lowering->environment};
    item = lower_side(lowering, filter, 0, parts[3], parts[0], &ends[1]);
    ends[0] = lowering->environment;
    Block *outer = enter_block(lowering, filter, 0);
    Value *longer = add_item(lowering, list, item, comprehension->span);
    leave_block(lowering, outer);
    Value *next = add_choice(&lowering->builder, filter, longer, list);
    join_environments(lowering, filter, ends);
    return next;
}

/* `comprehension` is NULL to take each item as it is. */
static Value *collect(Lowering *lowering, const Iterable *iterable, const Expression *comprehension,
                      Span span) {
    Arena *arena = lowering->arena;
    Builder *builder = &lowering->builder;
    Strings changed = comprehension ? changed_by(lowering, comprehension) : (Strings){0};
    Value *empty = add_primitive(builder, PRIMITIVE_LIST, &empty_list_type, (Values){0});
    Instruction *loop = add_instruction(builder, INSTRUCTION_LOOP, (Values){0});
    Value *counter = carry(lowering, loop, int_constant(arena, 0));
    Value *list = carry(lowering, loop, empty);
    carry_variables(lowering, loop, changed);
    Environment outside = copy_environment(arena, &lowering->environment);
    Block *outer = enter_block(lowering, loop, 0);
    PUSH(arena, loop->blocks[0].results,
         PRIMITIVE(builder, LESS, &bool_type, counter, iterable->count));
    builder->block = &loop->blocks[1];
    Value *item = item_at(builder, iterable, counter);
    Value *next = comprehension ? add_comprehended(lowering, comprehension, list, item)
                                : add_item(lowering, list, item, span);
    empty->type = list->type;
    loop->blocks[1].results = VALUES(arena, next_count(builder, counter), next);
    yield_variables(lowering, span, &outside, changed);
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

/* Whether to go round again: nothing has left the loop, and its own condition holds. */
static Value *lower_repetition(Lowering *lowering, const Statement *statement, Value *state,
                               Value *counter, const Iterable *iterable) {
    Builder *builder = &lowering->builder;
    Instruction *branch = NULL;
    Block *outer = builder->block;
    if (state) {
        Value *running =
            PRIMITIVE(builder, LESS, &bool_type, state, int_constant(lowering->arena, STATE_BROKE));
        branch = add_instruction(builder, INSTRUCTION_IF, VALUES(lowering->arena, running));
        builder->block = &branch->blocks[0];
    }
    Value *holds = iterable ? PRIMITIVE(builder, LESS, &bool_type, counter, iterable->count)
                            : lower_condition(lowering, statement->value);
    builder->block = outer;
    return branch ? add_choice(builder, branch, holds, bool_constant(lowering->arena, false))
                  : holds;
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

/* The test of a loop in the IR changes nothing. So one that does moves into the body:
 * `while True: if TEST: BODY else: break`. */
static const Statement *with_plain_test(Arena *arena, const Statement *loop) {
    Effects effects = {.arena = arena};
    if (loop->kind == STATEMENT_WHILE)
        note_changed_lists(&effects, loop->value);
    if (effects.assigned.count == 0)
        return loop;
    Span span = loop->value->span;
    Statement *test = new_statement(arena, STATEMENT_IF, span, loop->value);
    test->body = loop->body;
    PUSH(arena, test->otherwise, new_statement(arena, STATEMENT_BREAK, span, NULL));
    Expression *truth = new_literal(arena, (Literal){.kind = LITERAL_BOOL, .integer = 1}, span);
    Statement *endless = new_statement(arena, STATEMENT_WHILE, loop->span, truth);
    PUSH(arena, endless->body, test);
    return endless;
}

/* Notes the variables that have a wider type at the end of the body than at its start. */
static bool widen(Lowering *lowering, const Environment *start, Strings names, Table *types) {
    bool any = false;
    EACH(name, names) {
        const Value *first = find_variable(start, name)->value;
        const Value *last = find_variable(&lowering->environment, name)->value;
        if (!first || !last || lowering->failed || is_tuple(first) ||
            conversion_cost(last->type, first->type, DIALECT_SCRIPT) != IMPOSSIBLE)
            continue;
        const Type *type = joined_type(lowering, first->type, last->type);
        if (type && !same_type(type, first->type)) {
            *table_slot(lowering->arena, types, name) = (void *)type;
            any = true;
        }
    }
    return any;
}

static void start_widened(Lowering *lowering, Strings names, const Table *types) {
    EACH(name, names) {
        const Variable *variable = find_variable(&lowering->environment, name);
        const Type *type = variable && variable->value ? table_get(types, name) : NULL;
        if (type && (type = joined_type(lowering, variable->value->type, type)))
            set_variable(lowering, name,
                         convert_to_joined(&lowering->builder, variable->value, type));
    }
}

/* False if it has added to `types`, and must be tried again. */
static bool try_loop(Lowering *lowering, const Statement *statement, const Iterable *iterable,
                     Table *types) {
    Arena *arena = lowering->arena;
    Effects effects = {.arena = arena};
    note_statement(&effects, statement, 0);
    start_widened(lowering, effects.assigned, types);
    Instruction *loop = add_instruction(&lowering->builder, INSTRUCTION_LOOP, (Values){0});
    carry_variables(lowering, loop, effects.assigned);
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
    if (widen(lowering, &outside, effects.assigned, types)) {
        leave_block(lowering, outer);
        return false;
    }

    yield_variables(lowering, statement->span, &outside, effects.assigned);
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
    return true;
}

/* The types are kept for when a loop around this one is tried again. */
void lower_loop(Lowering *lowering, const Statement *statement) {
    Arena *arena = lowering->arena;
    if (!map_get(&lowering->widened, statement))
        map_set(arena, &lowering->widened, statement, NEW(arena, Table));
    Table *types = map_get(&lowering->widened, statement);
    statement = with_plain_test(arena, statement);
    const Iterable *iterable =
        statement->target ? lower_iterable(lowering, statement->value) : NULL;
    Environment before = copy_environment(arena, &lowering->environment);
    int instruction_count = lowering->builder.block->instructions.count;
    while (!try_loop(lowering, statement, iterable, types)) {
        lowering->environment = copy_environment(arena, &before);
        lowering->builder.block->instructions.count = instruction_count;
        lowering->changes = (Map){0};
    }
}
