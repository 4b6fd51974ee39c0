#include "ir/build.h"

Builder start_function(Arena *arena, const char *name, Span span) {
    Function *function = NEW(arena, Function);
    function->name = name;
    return (Builder){arena, function, &function->body, span};
}

static Value *new_value(Arena *arena, const Type *type, int id) {
    Value *value = NEW(arena, Value);
    value->type = type;
    value->id = id;
    return value;
}

/* A new value of the type, or a tuple of new values, appended to `list`. */
static Value *define(Builder *builder, const Type *type, Instruction *instruction, Values *list) {
    if (type->kind == TYPE_TUPLE) {
        Value *tuple = new_value(builder->arena, type, -1);
        EACH(item, type->items)
            PUSH(builder->arena, tuple->items, define(builder, item, instruction, list));
        return tuple;
    }
    Value *value = new_value(builder->arena, type, builder->function->value_count++);
    value->instruction = instruction;
    PUSH(builder->arena, *list, value);
    return value;
}

Value *add_function_parameter(Builder *builder, const char *name, const Type *type) {
    Value *parameter = define(builder, type, NULL, &builder->function->parameters);
    parameter->name = name;
    return parameter;
}

Value *new_constant(Arena *arena, const Type *type, Literal literal) {
    Value *constant = new_value(arena, type, -1);
    constant->literal = literal;
    return constant;
}

Value *int_constant(Arena *arena, int64_t value) {
    return new_constant(arena, &int_type, (Literal){.kind = LITERAL_INT, .integer = value});
}

Value *bool_constant(Arena *arena, bool value) {
    return new_constant(arena, &bool_type, (Literal){.kind = LITERAL_BOOL, .integer = value});
}

Value *float_constant(Arena *arena, double value) {
    return new_constant(arena, &float_type, (Literal){.kind = LITERAL_FLOAT, .real = value});
}

Value *none_constant(Arena *arena, const Type *type) {
    return new_constant(arena, type, (Literal){.kind = LITERAL_NONE});
}

Value *unset_constant(Arena *arena, const Type *type) {
    Value *value = new_constant(arena, type, (Literal){.kind = LITERAL_UNSET});
    EACH(item, type->items)
        PUSH(arena, value->items, unset_constant(arena, item));
    return value;
}

Value *new_tuple(Arena *arena, Values items) {
    Types types = {0};
    EACH(item, items)
        PUSH(arena, types, item->type);
    Value *tuple = new_value(arena, tuple_of(arena, types), -1);
    tuple->items = items;
    return tuple;
}

void flatten(Arena *arena, Value *value, Values *leaves) {
    if (!is_tuple(value))
        PUSH(arena, *leaves, value);
    EACH(item, value->items)
        flatten(arena, item, leaves);
}

Instruction *add_instruction(Builder *builder, InstructionKind kind, Values inputs) {
    Instruction *instruction = NEW(builder->arena, Instruction);
    *instruction = (Instruction){.kind = kind, .span = builder->span, .inputs = inputs};
    if (kind == INSTRUCTION_IF || kind == INSTRUCTION_LOOP)
        instruction->blocks = NEW_ARRAY(builder->arena, Block, 2);
    PUSH(builder->arena, builder->block->instructions, instruction);
    return instruction;
}

Value *add_output(Builder *builder, Instruction *instruction, const Type *type) {
    return define(builder, type, instruction, &instruction->outputs);
}

Value *add_primitive(Builder *builder, Primitive primitive, const Type *type, Values inputs) {
    Instruction *instruction = add_instruction(builder, INSTRUCTION_PRIMITIVE, inputs);
    instruction->primitive = primitive;
    return add_output(builder, instruction, type);
}

Value *add_call(Builder *builder, const Function *callee, Values inputs) {
    Instruction *instruction = add_instruction(builder, INSTRUCTION_CALL, inputs);
    instruction->callee = callee;
    builder->function->has_calls = true;
    builder->function->mutates |= callee->mutates;
    return add_output(builder, instruction, callee->result_type);
}

Value *add_choice(Builder *builder, Instruction *branch, Value *if_true, Value *if_false) {
    if (same_value(if_true, if_false))
        return if_true;
    if (is_tuple(if_true)) {
        Values items = {0};
        for (int i = 0; i < if_true->items.count; i++)
            PUSH(builder->arena, items,
                 add_choice(builder, branch, if_true->items.items[i], if_false->items.items[i]));
        Value *tuple = new_tuple(builder->arena, items);
        tuple->type = is_function(if_true) ? if_true->type : tuple->type;
        return tuple;
    }
    if (is_constant(if_false) && is_literal(if_true, LITERAL_UNSET))
        return if_false;
    if (is_constant(if_true) && is_literal(if_false, LITERAL_UNSET))
        return if_true;
    PUSH(builder->arena, branch->blocks[0].results, if_true);
    PUSH(builder->arena, branch->blocks[1].results, if_false);
    return add_output(builder, branch, if_true->type);
}

Values copy_values(Arena *arena, Value *const *items, int count) {
    Values values = {NEW_ARRAY(arena, Value *, count), count, count};
    for (int i = 0; i < count; i++)
        values.items[i] = items[i];
    return values;
}
