#include "ir/passes.h"

typedef struct {
    Arena *arena;
    bool *is_read;
    int *positions; /* among the outputs of a branch or a loop */
    Values pending;
} Liveness;

static void read_value(Liveness *liveness, Value *value) {
    if (is_constant(value) || liveness->is_read[value->id])
        return;
    liveness->is_read[value->id] = true;
    PUSH(liveness->arena, liveness->pending, value);
}

/* What the instruction needs in order to run at all. */
static void run_instruction(Liveness *liveness, const Instruction *instruction) {
    if (instruction->kind == INSTRUCTION_LOOP) {
        read_value(liveness, instruction->blocks[0].results.items[0]);
        return;
    }
    EACH(input, instruction->inputs)
        read_value(liveness, input);
}

/* A script calls `wrap_dim` for its check as often as for its result. */
bool has_effect(const Instruction *instruction, void *unused) {
    (void)unused;
    if (instruction->kind == INSTRUCTION_OP)
        return instruction->outputs.count == 0 || instruction->mutates;
    return instruction->kind == INSTRUCTION_RAISE || instruction->kind == INSTRUCTION_CALL ||
           is_primitive(instruction, PRIMITIVE_WRAP_DIM) ||
           is_primitive(instruction, PRIMITIVE_BROADCAST_SHAPES);
}

static bool run_effects(Liveness *liveness, const Block *block) {
    bool any = false;
    EACH(instruction, block->instructions) {
        bool runs = has_effect(instruction, NULL);
        for (int i = 0; i < block_count(instruction); i++)
            runs |= run_effects(liveness, &instruction->blocks[i]);
        for (int i = 0; instruction->blocks && i < instruction->outputs.count; i++)
            liveness->positions[instruction->outputs.items[i]->id] = i;
        if (runs)
            run_instruction(liveness, instruction);
        any |= runs;
    }
    return any;
}

static void read_sources(Liveness *liveness, const Value *value) {
    const Instruction *instruction = value->instruction;
    run_instruction(liveness, instruction);
    if (!instruction->blocks)
        return;
    int at = liveness->positions[value->id];
    read_value(liveness, (instruction->kind == INSTRUCTION_LOOP ? instruction->inputs
                                                                : instruction->blocks[0].results)
                             .items[at]);
    read_value(liveness, instruction->blocks[1].results.items[at]);
}

static void remove_dead_outputs(const bool *is_read, Instruction *instruction) {
    Values *const lists[] = {&instruction->outputs,
                             instruction->kind == INSTRUCTION_LOOP
                                 ? &instruction->inputs
                                 : &instruction->blocks[0].results,
                             &instruction->blocks[1].results};
    int kept = 0;
    for (int i = 0, count = instruction->outputs.count; i < count; i++) {
        bool is_live = is_read[instruction->outputs.items[i]->id];
        for (int k = 0; is_live && k < COUNT_OF(lists); k++)
            lists[k]->items[kept] = lists[k]->items[i];
        kept += is_live;
    }
    for (int k = 0; k < COUNT_OF(lists); k++)
        lists[k]->count = kept;
}

static void sweep(const bool *is_read, Block *block) {
    int kept = 0;
    EACH(instruction, block->instructions) {
        bool is_needed = has_effect(instruction, NULL);
        for (int i = 0; i < block_count(instruction); i++) {
            sweep(is_read, &instruction->blocks[i]);
            is_needed |= instruction->blocks[i].instructions.count > 0;
        }
        if (instruction->blocks)
            remove_dead_outputs(is_read, instruction);
        EACH(output, instruction->outputs)
            is_needed |= is_read[output->id];
        if (is_needed)
            block->instructions.items[kept++] = instruction;
    }
    block->instructions.count = kept;
}

const bool *remove_dead_code(Arena *arena, Function *function) {
    Liveness liveness = {.arena = arena,
                         .is_read = NEW_ARRAY(arena, bool, function->value_count),
                         .positions = NEW_ARRAY(arena, int, function->value_count)};
    run_effects(&liveness, &function->body);
    EACH(result, function->body.results)
        read_value(&liveness, result);
    while (liveness.pending.count) {
        const Value *value = liveness.pending.items[--liveness.pending.count];
        if (value->instruction)
            read_sources(&liveness, value);
    }
    sweep(liveness.is_read, &function->body);
    return liveness.is_read;
}
