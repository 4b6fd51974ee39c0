/* Variables, and what becomes of them where branches meet. */
#include "lower/lowering.h"

Variable *find_variable(const Environment *environment, const char *name) {
    for (int i = environment->variables.count - 1; i >= 0; i--)
        if (same(environment->variables.items[i].name, name))
            return &environment->variables.items[i];
    return NULL;
}

Variable *set_variable(Lowering *lowering, const char *name, Value *value) {
    Variable *variable = find_variable(&lowering->environment, name);
    if (!variable) {
        PUSH(lowering->arena, lowering->environment.variables, (Variable){0});
        variable = &LAST(lowering->environment.variables);
    }
    *variable = (Variable){.name = name, .value = value};
    outdate_functions(lowering, name);
    if (value && value->instruction && !value->name)
        value->name = name + (*name == '$');
    return variable;
}

Environment copy_environment(Arena *arena, const Environment *environment) {
    Environment copy = *environment;
    copy.variables.capacity = copy.variables.count + 2;
    copy.variables.items = NEW_ARRAY(arena, Variable, copy.variables.capacity);
    for (int i = 0; i < copy.variables.count; i++)
        copy.variables.items[i] = environment->variables.items[i];
    return copy;
}

static void narrow(Lowering *lowering, Variable *variable) {
    if (!variable || !variable->value || variable->value->type->kind != TYPE_OPTIONAL)
        return;
    variable->optional = variable->value;
    variable->value = convert(&lowering->builder, variable->value, variable->value->type->item);
}

void assume(Lowering *lowering, const Expression *condition, bool holds) {
    for (; condition->kind == EXPRESSION_BINARY &&
           condition->operation == (holds ? OPERATOR_AND : OPERATOR_OR);
         condition = condition->left)
        assume(lowering, condition->items.items[0], holds);
    if (condition->kind == EXPRESSION_UNARY && condition->operation == OPERATOR_NOT)
        assume(lowering, condition->items.items[0], !holds);
    else if (condition->kind == EXPRESSION_BINARY && condition->operation == OPERATOR_IS &&
             !holds && condition->left->kind == EXPRESSION_NAME)
        narrow(lowering, find_variable(&lowering->environment, condition->left->name));
}

Block *enter_block(Lowering *lowering, Instruction *instruction, int index) {
    Block *outer = lowering->builder.block;
    lowering->builder.block = &instruction->blocks[index];
    lowering->block_depth++;
    return outer;
}

void leave_block(Lowering *lowering, Block *outer) {
    lowering->builder.block = outer;
    lowering->block_depth--;
}

Value *lower_side(Lowering *lowering, Instruction *branch, int side, const Expression *condition,
                  const Expression *expression, const Environment *before) {
    lowering->environment = copy_environment(lowering->arena, before);
    Block *outer = enter_block(lowering, branch, side);
    if (in_script(lowering))
        assume(lowering, condition, side == 0);
    Value *value = lower_expression(lowering, expression);
    leave_block(lowering, outer);
    return value;
}

Value *join_values(Lowering *lowering, Instruction *branch, Value *if_true, Value *if_false) {
    Value *values[2] = {if_true, if_false};
    const Type *type = joined_type(lowering, if_true->type, if_false->type);
    /* A branch that never yields takes the other's type. */
    for (int i = 0; i < 2; i++)
        if (is_literal(values[i], LITERAL_UNSET) && is_opaque(values[i]) && !lowering->failed)
            type = values[1 - i]->type;
    if (!type)
        return NULL;
    for (int i = 0; i < 2; i++) {
        Block *outer = enter_block(lowering, branch, i);
        values[i] = convert_to_joined(&lowering->builder, values[i], type);
        leave_block(lowering, outer);
    }
    Value *joined = add_choice(&lowering->builder, branch, values[0], values[1]);
    joined->may_be_number = values[0]->may_be_number || values[1]->may_be_number;
    return joined;
}

static Value *declared_value(const Variable *variable) {
    return variable->optional ? variable->optional : variable->value;
}

/* `sides` has the variable at the end of each branch, or NULL where it does not matter. */
static Variable join_variable(Lowering *lowering, Instruction *branch, const char *name,
                              const Variable *sides[2]) {
    Variable joined = {.name = name};
    for (int i = 0; i < 2; i++)
        joined.problem = sides[i] && sides[i]->problem ? sides[i]->problem : joined.problem;
    if (joined.problem)
        return joined;
    if (sides[0] && sides[1] && declared_value(sides[0]) == declared_value(sides[1])) {
        joined.value = declared_value(sides[0]);
        if (sides[0]->optional && sides[1]->optional)
            narrow(lowering, &joined);
        return joined;
    }
    Value *values[2];
    for (int i = 0; i < 2; i++)
        values[i] =
            sides[i] ? sides[i]->value : unset_constant(lowering->arena, sides[1 - i]->value->type);
    joined.value = join_values(lowering, branch, values[0], values[1]);
    if (!joined.value)
        joined.problem = format(lowering->arena, "is %s on one path and %s on another",
                                type_name(lowering->arena, values[0]->type),
                                type_name(lowering->arena, values[1]->type));
    else if (joined.value->instruction == branch && !joined.value->name)
        joined.value->name = name + (*name == '$');
    return joined;
}

void join_environments(Lowering *lowering, Instruction *branch, const Environment ends[2]) {
    Environment joined = {.flow = ends[0].flow < ends[1].flow ? ends[0].flow : ends[1].flow};
    for (int side = 0; side < 2; side++) {
        for (int i = 0; i < ends[side].variables.count; i++) {
            const char *name = ends[side].variables.items[i].name;
            const Variable *sides[2];
            bool is_missing = false;
            for (int k = 0; k < 2; k++) {
                /* Those from before the branch have the same place in both. */
                bool in_place =
                    i < ends[k].variables.count && ends[k].variables.items[i].name == name;
                sides[k] = in_place ? &ends[k].variables.items[i] : find_variable(&ends[k], name);
                is_missing |= !sides[k] && ends[k].flow == RUNS_ON && *name != '$';
            }
            if (side == 1 && sides[0])
                continue;
            bool is_unchanged = sides[0] && sides[1] && sides[0]->value == sides[1]->value;
            for (int k = 0; k < 2 && !is_unchanged && *name != '$'; k++)
                if (ends[k].flow == LEFT_FUNCTION && sides[1 - k])
                    sides[k] = NULL;
            Variable variable = {.name = name, .problem = "is not set on every path to here"};
            PUSH(lowering->arena, joined.variables,
                 is_missing ? variable : join_variable(lowering, branch, name, sides));
        }
    }
    lowering->environment = joined;
}
