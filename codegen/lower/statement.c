/* Statements. The IR has no jumps: `return`, `break` and `continue` set a hidden variable, and what
 * follows them runs only under a test of it. Most such tests fold away. */
#include "lower/lowering.h"
#include "support/limits.h"

static Statements after(Statements statements, int index) {
    return (Statements){statements.items + index + 1, statements.count - index - 1, 0};
}

/* Whether every path through them ends in a `raise`, or with `by_any_means` in some other exit. */
static bool always_leaves(Statements statements, bool by_any_means) {
    EACH(statement, statements) {
        StatementKind kind = statement->kind;
        if (kind == STATEMENT_RAISE)
            return true;
        if (kind == STATEMENT_RETURN || kind == STATEMENT_BREAK || kind == STATEMENT_CONTINUE)
            return by_any_means;
        if (kind == STATEMENT_IF && by_any_means && always_leaves(statement->body, true) &&
            always_leaves(statement->otherwise, true))
            return true;
        if (!by_any_means && statement->body.count)
            return false;
    }
    return false;
}

static void unpack(Lowering *lowering, const Expression *target, Value *value) {
    Builder *builder = &lowering->builder;
    int count = target->items.count;
    if (value->type == &tensor_type)
        value = as_list(lowering, value, target);
    bool from_list = value->type->kind == TYPE_LIST && value->type->item;
    if (from_list) {
        Value *length = PRIMITIVE(builder, LENGTH, &int_type, value);
        Value *differs =
            PRIMITIVE(builder, NOT_EQUAL, &bool_type, length, int_constant(lowering->arena, count));
        Block *outer = enter_block(
            lowering, add_instruction(builder, INSTRUCTION_IF, VALUES(lowering->arena, differs)),
            0);
        add_instruction(builder, INSTRUCTION_RAISE, VALUES(lowering->arena, length))->name =
            format(lowering->arena, "expected %d values, but got {}", count);
        leave_block(lowering, outer);
    } else if (!is_opaque(value) && (!is_sequence(value) || value->items.count != count)) {
        value = refuse(lowering, RULE_WRONG_TYPE, target->span,
                       "%s cannot be unpacked into %d variable%s",
                       type_name(lowering->arena, value->type), count, plural(count));
    }
    for (int i = 0; i < count; i++)
        assign(lowering, target->items.items[i],
               from_list         ? PRIMITIVE(builder, GET, value->type->item, value,
                                             int_constant(lowering->arena, i))
               : is_tuple(value) ? value->items.items[i]
                                 : value);
}

static void set_item(Lowering *lowering, const Expression *target, Value *object, Value *value) {
    const Expression *place = target->items.items[0];
    if (object->type == &tensor_type)
        write_selection(lowering, select_in_tensor(lowering, target, object), value);
    else if (target->items.count > 1 || place->kind == EXPRESSION_SLICE)
        refuse(lowering, RULE_WRONG_TYPE, target->span, "a list's items are set one at a time");
    else if (!is_opaque(object))
        change_list(lowering, target->left, PRIMITIVE_SET, lower_expression(lowering, place),
                    value);
}

void assign(Lowering *lowering, const Expression *target, Value *value) {
    NOTE_OCCURRENCE(lowering->spec, .name = target->span, .type = value->type, .is_binding = true);
    if (target->kind == EXPRESSION_NAME)
        set_variable(lowering, target->name, value);
    else if (target->kind == EXPRESSION_TUPLE || target->kind == EXPRESSION_LIST)
        unpack(lowering, target, value);
    else if (target->kind == EXPRESSION_INDEX)
        set_item(lowering, target, lower_expression(lowering, target->left), value);
    else
        refuse(lowering, RULE_SCRIPT_SYNTAX, target->span,
               is_starred(target) ? "scripts cannot assign to '*'; take a slice"
                                  : "only a variable or a subscript can be assigned to");
}

static void lower_closure_definition(Lowering *lowering, const Definition *definition) {
    if (lowering->block_depth > 0 || lowering->closure)
        refuse(lowering, RULE_INVALID_CLOSURE, definition->signature.name_span,
               "a function may define one closure, outside its branches and loops");
    lowering->closure = definition;
}

static void lower_assignment(Lowering *lowering, const Statement *statement) {
    const Expression *source = statement->value;
    const Expression *target = statement->target;
    const Definition *closure = lowering->script->closure.definition;
    if (closure && is_nested_definition(statement) &&
        same(source->definition->signature.name, closure->signature.name)) {
        lower_closure_definition(lowering, source->definition);
        return;
    }
    Value *value = lower_expression(lowering, source);
    if (statement->type || value->type == &empty_list_type)
        value = expect_type(lowering, value, statement->type ? statement->type : &tensors_type,
                            source->span, "this");
    assign(lowering, target, value);
}

/* `x[i] += y`. But for sums, the backward pass needs the old elements, which are about to go. */
static void update_elements(Lowering *lowering, const Statement *statement, Value *tensor) {
    Selection selection = select_in_tensor(lowering, statement->target, tensor);
    Value *old = read_selection(lowering, selection);
    if (statement->value->operation > OPERATOR_SUBTRACT)
        old = call_operator(lowering, statement->value, "clone", VALUES(lowering->arena, old));
    write_selection(lowering, selection, lower_binary(lowering, statement->value, old));
}

/* An op on a tensor and a number is the one with a Scalar, which keeps the dtype if it can. */
static bool may_promote(const Value *old, const Value *value) {
    const Instruction *instruction = value->instruction;
    return !old->may_be_number && instruction->inputs.count > 1 &&
           instruction->inputs.items[1]->type == &tensor_type;
}

/* `x += y`. Python changes a list or a tensor in place, and gives a number a new value. */
static void lower_update(Lowering *lowering, const Statement *statement) {
    const Expression *target = statement->target;
    Value *object =
        target->kind == EXPRESSION_INDEX ? lower_expression(lowering, target->left) : NULL;
    if (object && object->type == &tensor_type) {
        update_elements(lowering, statement, object);
        return;
    }
    Value *old =
        object ? lower_index(lowering, target, object) : lower_expression(lowering, target);
    Value *value = lower_binary(lowering, statement->value, old);
    bool is_new = value->instruction && value != old && !is_opaque(value);
    if (is_new && old->type->kind == TYPE_LIST) {
        replace_list(lowering, target, object ? old : lower_expression(lowering, target), value);
    } else if (is_new && old->type == &tensor_type) {
        if (may_promote(old, value))
            value = call_operator(lowering, statement->value, "_updated",
                                  VALUES(lowering->arena, old, value));
        if (value->instruction)
            value->instruction->update = statement->value;
    }
    assign(lowering, target, value);
}

/* raise = "raise" (message | NAME "(" message? ")"), message = STRING (".format" arguments)? */
static void lower_raise(Lowering *lowering, const Statement *statement) {
    const Expression *message = statement->value;
    if (message && message->kind == EXPRESSION_CALL && message->items.count == 1)
        message = message->items.items[0];
    Values values = {0};
    if (message && message->kind == EXPRESSION_METHOD && same(message->name, "format")) {
        EACH(item, message->items)
            flatten(lowering->arena, lower_expression(lowering, item), &values);
        message = message->left;
    }
    bool is_text =
        message && message->kind == EXPRESSION_LITERAL && message->literal.kind == LITERAL_STRING;
    bool is_bare = !message || message->kind == EXPRESSION_NAME ||
                   (message->kind == EXPRESSION_CALL && !message->items.count);
    const char *text = is_text ? message->literal.string : "invalid arguments";
    int holes = 0;
    for (const char *at = text; (at = strstr(at, "{}")); at += 2)
        holes++;
    if (!is_text && !is_bare)
        refuse(lowering, RULE_WRONG_TYPE, message->span,
               "a message is a string, or '\"... {}\".format(values)'");
    else if (holes != values.count)
        refuse(lowering, RULE_ARGUMENT_COUNT, statement->span,
               "this message has %d '{}' for %d value%s", holes, values.count,
               plural(values.count));
    add_instruction(&lowering->builder, INSTRUCTION_RAISE, values)->name = text;
    lowering->environment.flow = LEFT_FUNCTION;
}

static void set_state(Lowering *lowering, int state) {
    set_variable(lowering, STATE_VARIABLE, int_constant(lowering->arena, state));
    if (state != STATE_RUNNING)
        lowering->environment.flow = state == STATE_RETURNED ? LEFT_FUNCTION : LEFT_LOOP;
}

static void lower_return(Lowering *lowering, const Statement *statement) {
    Value *value = lowering->closure  ? lift_closure(lowering, statement)
                   : statement->value ? lower_expression(lowering, statement->value)
                                      : none_constant(lowering->arena, &none_type);
    if (lowering->result_type && !lowering->closure)
        value =
            expect_type(lowering, value, lowering->result_type,
                        statement->value ? statement->value->span : statement->span, "the result");
    set_variable(lowering, RESULT_VARIABLE, value);
    set_state(lowering, STATE_RETURNED);
}

/* Lowers a branch of an `if`, and then `rest`, starting from a copy of `before`. */
static Environment lower_branch(Lowering *lowering, Instruction *branch, const Statement *statement,
                                int index, const Environment *before, Statements rest) {
    lowering->environment = copy_environment(lowering->arena, before);
    Block *outer = enter_block(lowering, branch, index);
    assume(lowering, statement->value, index == 0);
    lower_statements(lowering, index == 0 ? statement->body : statement->otherwise);
    lower_statements(lowering, rest);
    leave_block(lowering, outer);
    return lowering->environment;
}

/* Where one branch always leaves, `rest` becomes part of the other. Returns whether it did. */
static bool lower_if(Lowering *lowering, const Statement *statement, Statements rest) {
    const Statements bodies[2] = {statement->body, statement->otherwise};
    Value *condition = lower_condition(lowering, statement->value);
    if (is_literal(condition, LITERAL_BOOL)) {
        lower_statements(lowering, bodies[!condition->literal.integer]);
        return false;
    }
    Instruction *branch =
        add_instruction(&lowering->builder, INSTRUCTION_IF, VALUES(lowering->arena, condition));
    Environment before = lowering->environment;
    for (int i = 0; i < 2; i++) {
        if (!always_leaves(bodies[i], false))
            continue;
        lower_branch(lowering, branch, statement, i, &before, (Statements){0});
        lowering->environment = before;
        assume(lowering, statement->value, i == 1);
        lower_statements(lowering, bodies[1 - i]);
        return false;
    }
    bool leaves[2] = {always_leaves(bodies[0], true), always_leaves(bodies[1], true)};
    Environment ends[2];
    for (int i = 0; i < 2; i++)
        ends[i] = lower_branch(lowering, branch, statement, i, &before,
                               leaves[1 - i] ? rest : (Statements){0});
    join_environments(lowering, branch, ends);
    return leaves[0] || leaves[1];
}

static void lower_jump(Lowering *lowering, const Statement *statement) {
    if (lowering->loop_depth == 0)
        refuse(lowering, RULE_SCRIPT_SYNTAX, statement->span, "'%s' is outside any loop",
               excerpt(lowering->arena, statement->span));
    else
        set_state(lowering, statement->kind == STATEMENT_BREAK ? STATE_BROKE : STATE_CONTINUED);
}

static void lower_statement(Lowering *lowering, const Statement *statement) {
    switch (statement->kind) {
    case STATEMENT_ASSIGN:
        lower_assignment(lowering, statement);
        break;
    case STATEMENT_UPDATE:
        lower_update(lowering, statement);
        break;
    case STATEMENT_WHILE:
    case STATEMENT_FOR:
        lower_loop(lowering, statement);
        break;
    case STATEMENT_RETURN:
        lower_return(lowering, statement);
        break;
    case STATEMENT_RAISE:
        lower_raise(lowering, statement);
        break;
    case STATEMENT_BREAK:
    case STATEMENT_CONTINUE:
        lower_jump(lowering, statement);
        break;
    default:
        lower_expression(lowering, statement->value);
    }
}

/* Lowers the statements under a test that nothing before them has left. */
static void lower_guarded(Lowering *lowering, Value *state, Statements statements) {
    Value *running = PRIMITIVE(&lowering->builder, EQUAL, &bool_type, state,
                               int_constant(lowering->arena, STATE_RUNNING));
    Instruction *branch =
        add_instruction(&lowering->builder, INSTRUCTION_IF, VALUES(lowering->arena, running));
    Environment ends[2] = {{{0}, RUNS_ON},
                           copy_environment(lowering->arena, &lowering->environment)};
    ends[1].flow = lowering->loop_depth ? LEFT_LOOP : LEFT_FUNCTION;
    Block *outer = enter_block(lowering, branch, 0);
    set_state(lowering, STATE_RUNNING);
    lower_statements(lowering, statements);
    leave_block(lowering, outer);
    ends[0] = lowering->environment;
    join_environments(lowering, branch, ends);
}

static bool has_room(Lowering *lowering, Span span) {
    /* One of them is the hidden state. */
    bool fits = lowering->environment.variables.count - 1 <= MAX_VARIABLES;
    if (!fits && !lowering->failed)
        refuse(lowering, RULE_LIMIT_EXCEEDED, span, "this function has more than %d variables",
               MAX_VARIABLES);
    return fits;
}

void lower_statements(Lowering *lowering, Statements statements) {
    if (statements.count == 0 || !enter(lowering, statements.items[0]->span))
        return;
    for (int i = 0; i < statements.count && lowering->environment.flow == RUNS_ON; i++) {
        const Statement *statement = statements.items[i];
        if (!has_room(lowering, statement->span))
            break;
        Value *state = find_variable(&lowering->environment, STATE_VARIABLE)->value;
        lowering->builder.span = statement->span;
        if (!is_constant(state)) {
            lower_guarded(lowering, state,
                          (Statements){statements.items + i, statements.count - i, 0});
            break;
        }
        if (statement->kind != STATEMENT_IF)
            lower_statement(lowering, statement);
        else if (lower_if(lowering, statement, after(statements, i)))
            break;
    }
    leave(lowering);
}
