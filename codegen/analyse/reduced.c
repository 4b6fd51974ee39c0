/* Which tensors come from reductions alone, and so are probably smaller than those they meet. */
#include "analyse/analyse.h"

typedef bool Reduces(const Instruction *);

bool is_plain_reduction(const Instruction *instruction) {
    if (!instruction->op || !is_known_reduction(op_facts(instruction->op)))
        return false;
    const Value *last = LAST(instruction->inputs);
    return instruction->inputs.items[0]->type == &tensor_type &&
           (instruction->inputs.count % 2 || is_literal(last, LITERAL_NONE));
}

Value *reduced_dims(const Instruction *reduction) {
    Value *dims = reduction->inputs.count > REDUCTION_KEEPDIM
                      ? reduction->inputs.items[REDUCTION_DIMS]
                      : NULL;
    return dims && !is_constant(dims) ? dims : NULL;
}

/* Ranks are unknown, so any dimension but the first may be the last. */
static bool may_be_last(const Value *dims) {
    if (!is_primitive(dims->instruction, PRIMITIVE_LIST))
        return true;
    bool has_last = false;
    bool are_inner = dims->instruction->inputs.count > 0;
    EACH(dim, dims->instruction->inputs) {
        has_last |= !is_constant(dim) || dim->literal.integer == -1;
        are_inner &= dim->literal.integer > 0;
    }
    return has_last || are_inner;
}

bool reduces_rows(const Instruction *instruction) {
    return is_plain_reduction(instruction) && reduced_dims(instruction) &&
           may_be_last(reduced_dims(instruction)) &&
           is_literal(instruction->inputs.items[REDUCTION_KEEPDIM], LITERAL_BOOL);
}

bool gives_column(const Instruction *instruction) {
    return reduces_rows(instruction) &&
           instruction->inputs.items[REDUCTION_KEEPDIM]->literal.integer;
}

static bool reduces(const Instruction *instruction) {
    return instruction->op && has_trait(op_facts(instruction->op), TRAIT_REDUCTION);
}

static bool gives_reduced(const bool *is_reduced, const Instruction *instruction,
                          Reduces *is_source) {
    const Op *op = instruction->op;
    if (is_source(instruction))
        return true;
    if (op && (is_source == reduces ? has_trait(op_facts(op), TRAIT_BROADCAST)
                                    : !op->element && !is_copy_or_fill(op_facts(op))))
        return false;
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

static void visit_block(bool *is_reduced, const Block *block, Reduces *is_source) {
    EACH(instruction, block->instructions) {
        for (int i = 0; i < block_count(instruction); i++)
            visit_block(is_reduced, &instruction->blocks[i], is_source);
        bool gives = !instruction->blocks && gives_reduced(is_reduced, instruction, is_source);
        const Instruction *test =
            instruction->kind == INSTRUCTION_IF ? instruction->inputs.items[0]->instruction : NULL;
        for (int i = 0; i < instruction->outputs.count; i++) {
            const Value *output = instruction->outputs.items[i];
            const Value *model = instruction->blocks && instruction->kind == INSTRUCTION_IF
                                     ? instruction->blocks[test && test->group].results.items[i]
                                     : NULL;
            is_reduced[output->id] = holds_tensors(output->type) &&
                                     (model ? !is_constant(model) && is_reduced[model->id] : gives);
        }
    }
}

static const bool *find_from(Arena *arena, const Function *function, Mask given,
                             Reduces *is_source) {
    bool *is_reduced = NEW_ARRAY(arena, bool, function->value_count);
    for (; given; given &= given - 1)
        is_reduced[first_bit(given)] = true;
    visit_block(is_reduced, &function->body, is_source);
    return is_reduced;
}

const bool *find_reduced_values(Arena *arena, const Function *function) {
    return find_from(arena, function, function->reduced, reduces);
}

const bool *find_columns(Arena *arena, const Function *function) {
    return find_from(arena, function, function->columns, gives_column);
}
