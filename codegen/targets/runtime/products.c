/* Finds the matrix products that can wait for the elementwise operations that read them. */
#include "optimise/group.h"
#include "targets/runtime/function.h"

/* Whether its elements come from one fusion. */
static bool is_one_fusion(const Op *op) {
    return op->element || (op->batching && same(op->batching->kind, "pointwise"));
}

/* Whether it could read elements other than through a fusion, or leave the function. */
static bool is_obstacle(const Instruction *instruction, void *unused) {
    (void)unused;
    switch (instruction->kind) {
    case INSTRUCTION_OP:
        return instruction->mutates || !is_one_fusion(instruction->op);
    case INSTRUCTION_PRIMITIVE:
        return makes_tensors(instruction) && !is_primitive(instruction, PRIMITIVE_WRAP_NUMBER);
    case INSTRUCTION_GROUP:
        return instruction->group->reduces;
    default:
        return instruction->kind != INSTRUCTION_IF;
    }
}

static bool runs_fusion(const Instruction *instruction, void *unused) {
    (void)unused;
    return instruction->kind == INSTRUCTION_OP || instruction->kind == INSTRUCTION_GROUP;
}

static bool only_fuses(const Block *block, int index, Value *product) {
    Instruction *instruction =
        index < block->instructions.count ? block->instructions.items[index] : NULL;
    return instruction && !find_within(instruction, is_obstacle, NULL) &&
           find_within(instruction, reads_value, product);
}

int find_product_reader(const Block *block, int index) {
    const Instruction *call = block->instructions.items[index];
    if (!calls_op_with(call, TRAIT_PRODUCT))
        return -1;
    Value *product = call->outputs.items[0];
    while (++index < block->instructions.count) {
        Instruction *next = block->instructions.items[index];
        if (find_within(next, is_obstacle, NULL))
            return -1;
        if (!find_within(next, runs_fusion, NULL))
            continue;
        if (!find_within(next, reads_value, product))
            return -1;
        /* The branch after a group has the operations that it falls back on. */
        return index + (next->kind == INSTRUCTION_GROUP && only_fuses(block, index + 1, product));
    }
    return -1;
}
