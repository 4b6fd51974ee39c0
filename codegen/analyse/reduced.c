/* Which tensors come from reductions alone, and so are probably smaller than those they meet. */
#include "analyse/analyse.h"

static bool gives_reduced(const bool *is_reduced, const Instruction *instruction) {
    if (instruction->op && has_trait(op_facts(instruction->op), TRAIT_REDUCTION))
        return true;
    if (is_primitive(instruction, PRIMITIVE_ACCUMULATE_RARELY))
        return is_reduced[instruction->inputs.items[0]->id];
    int tensors = 0;
    int reduced = 0;
    for (int i = is_primitive(instruction, PRIMITIVE_FIT_GRADIENT) ? FIT_MODELS : 0;
         i < instruction->inputs.count; i++) {
        const Value *input = instruction->inputs.items[i];
        if (is_constant(input) || !holds_tensors(input->type) ||
            is_primitive(input->instruction, PRIMITIVE_WRAP_NUMBER))
            continue;
        tensors++;
        reduced += is_reduced[input->id];
    }
    return reduced > 0 && reduced == tensors;
}

static void visit_block(bool *is_reduced, const Block *block) {
    EACH(instruction, block->instructions) {
        for (int i = 0; i < block_count(instruction); i++)
            visit_block(is_reduced, &instruction->blocks[i]);
        bool reduces = !instruction->blocks && gives_reduced(is_reduced, instruction);
        for (int i = 0; i < instruction->outputs.count; i++) {
            const Value *output = instruction->outputs.items[i];
            const Value *first = instruction->blocks && instruction->kind == INSTRUCTION_IF
                                     ? instruction->blocks[0].results.items[i]
                                     : NULL;
            is_reduced[output->id] =
                holds_tensors(output->type) &&
                (first ? !is_constant(first) && is_reduced[first->id] : reduces);
        }
    }
}

const bool *find_reduced_values(Arena *arena, const Function *function) {
    bool *is_reduced = NEW_ARRAY(arena, bool, function->value_count);
    for (Mask rest = function->reduced; rest; rest &= rest - 1)
        is_reduced[first_bit(rest)] = true;
    visit_block(is_reduced, &function->body);
    return is_reduced;
}
