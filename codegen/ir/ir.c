#include "ir/ir.h"

static const struct {
    const char *name;
    PrimitiveClass category;
} primitives[] = {
#define DESCRIBE(NAME, name, category) {#name, category},
    PRIMITIVES(DESCRIBE)
#undef DESCRIBE
};

const char *primitive_name(Primitive primitive) {
    return primitives[primitive].name;
}

PrimitiveClass primitive_class(Primitive primitive) {
    return primitives[primitive].category;
}

bool same_value(const Value *left, const Value *right) {
    if (left == right)
        return true;
    if (!is_constant(left) || !is_literal(right, left->literal.kind) ||
        !same_type(left->type, right->type))
        return false;
    if (left->literal.kind == LITERAL_STRING || left->literal.kind == LITERAL_SYMBOL)
        return same(left->literal.string, right->literal.string);
    /* For a float this compares the bits, which tells 0 from -0. */
    return left->literal.integer == right->literal.integer;
}

Instruction *find_instruction(const Block *block, bool (*visit)(const Instruction *, void *),
                              void *context) {
    EACH(instruction, block->instructions) {
        Instruction *found = visit(instruction, context) ? instruction : NULL;
        for (int i = 0; !found && i < block_count(instruction); i++)
            found = find_instruction(&instruction->blocks[i], visit, context);
        if (found)
            return found;
    }
    return NULL;
}

bool makes_tensors(const Instruction *instruction) {
    return instruction->kind == INSTRUCTION_OP || instruction->kind == INSTRUCTION_GROUP ||
           is_primitive(instruction, PRIMITIVE_WRAP_NUMBER) ||
           is_primitive(instruction, PRIMITIVE_ABSENT_LIKE) ||
           (instruction->kind == INSTRUCTION_PRIMITIVE &&
            instruction->primitive >= PRIMITIVE_FIT_GRADIENT);
}

bool reads_layout(const Instruction *instruction, void *unused) {
    (void)unused;
    return is_primitive(instruction, PRIMITIVE_STRIDES) ||
           is_primitive(instruction, PRIMITIVE_STORAGE_OFFSET);
}

bool block_raises(const Block *block) {
    EACH(instruction, block->instructions)
        if (instruction->kind == INSTRUCTION_RAISE)
            return true;
    return false;
}

static bool raises(const Instruction *instruction, void *context) {
    (void)context;
    return instruction->kind == INSTRUCTION_RAISE ||
           (instruction->kind == INSTRUCTION_CALL && can_raise(instruction->callee));
}

bool can_raise(const Function *function) {
    return find_instruction(&function->body, raises, NULL);
}

Instruction *find_within(Instruction *instruction, bool (*visit)(const Instruction *, void *),
                         void *context) {
    return find_instruction(&(Block){.instructions = {&instruction, 1, 0}}, visit, context);
}

bool any_marked(const bool *marks, Values values) {
    EACH(value, values)
        if (!is_constant(value) && marks[value->id])
            return true;
    return false;
}

Mask marked_among(const bool *marks, Values values) {
    Mask marked = 0;
    for (int i = 0; i < values.count && i < 8 * (int)sizeof marked; i++)
        marked |= marks[values.items[i]->id] ? bit(i) : 0;
    return marked;
}

void mark_values(bool *marks, Values values) {
    EACH(value, values)
        if (!is_constant(value))
            marks[value->id] = true;
}

bool reads_marked(const Instruction *instruction, void *marks) {
    bool reads = false;
    for (int i = 0; i < read_list_count(instruction); i++)
        reads |= any_marked(marks, read_list(instruction, i));
    return reads;
}

bool reads_value(const Instruction *instruction, void *value) {
    bool reads = false;
    for (int i = 0; i < read_list_count(instruction); i++) {
        Values list = read_list(instruction, i);
        EACH(read, list)
            reads |= read == value;
    }
    return reads;
}

bool mark_reads(const Instruction *instruction, void *marks) {
    for (int i = 0; i < read_list_count(instruction); i++)
        mark_values(marks, read_list(instruction, i));
    return false;
}
