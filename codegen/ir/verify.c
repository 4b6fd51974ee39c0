/* What every pass may assume of a function, and must leave true. */
#include "ir/passes.h"

typedef enum { UNDEFINED, IN_SIGHT, OUT_OF_SIGHT } Visibility;

typedef struct {
    Arena *arena;
    const Function *function;
    const char *pass;
    const Value **values; /* by their ids */
    Visibility *visibility;
} Verifier;

static void require(const Verifier *verifier, bool holds, const char *fault) {
    if (!holds)
        abandon_run(verifier->arena,
                    format(verifier->arena, "internal error: after %s, in '%s', %s", verifier->pass,
                           verifier->function->name, fault));
}

static bool has_valid_id(const Verifier *verifier, const Value *value) {
    return value->id >= 0 && value->id < verifier->function->value_count;
}

static void define(Verifier *verifier, Values values, const Instruction *instruction) {
    EACH(value, values) {
        require(verifier, has_valid_id(verifier, value), "a value has no id of this function");
        require(verifier, verifier->visibility[value->id] == UNDEFINED, "a value is defined twice");
        require(verifier, value->instruction == instruction,
                "a value does not know its instruction");
        verifier->values[value->id] = value;
        verifier->visibility[value->id] = IN_SIGHT;
    }
}

static void check_reads(const Verifier *verifier, Values values) {
    EACH(value, values)
        require(verifier,
                value && (is_constant(value) ||
                          (has_valid_id(verifier, value) && verifier->values[value->id] == value &&
                           verifier->visibility[value->id] == IN_SIGHT)),
                "a value is read where it is not defined");
}

/* An optional and its item may stand for each other, and a number for one of another kind. */
static bool can_stand_for(const Value *given, const Value *taken) {
    return is_constant(given) || innermost(given->type)->kind == TYPE_OPAQUE ||
           innermost(taken->type)->kind == TYPE_OPAQUE ||
           (holds_tensors(given->type) == holds_tensors(taken->type) &&
            is_list(given->type) == is_list(taken->type));
}

static void check_yield(const Verifier *verifier, Values given, Values taken) {
    require(verifier, given.count == taken.count, "a block yields the wrong number of values");
    for (int i = 0; i < given.count; i++)
        require(verifier, can_stand_for(given.items[i], taken.items[i]),
                "a block yields a value of the wrong type");
}

static void check_block(Verifier *verifier, const Block *block);

static void check_control(Verifier *verifier, const Instruction *instruction) {
    bool is_loop = instruction->kind == INSTRUCTION_LOOP;
    if (is_loop)
        define(verifier, instruction->outputs, instruction);
    check_block(verifier, &instruction->blocks[0]);
    check_block(verifier, &instruction->blocks[1]);
    if (!is_loop)
        define(verifier, instruction->outputs, instruction);
    Values condition = is_loop ? instruction->blocks[0].results : instruction->inputs;
    require(verifier, condition.count == 1 && !holds_tensors(condition.items[0]->type),
            "a branch or a loop has no condition");
    check_yield(verifier, is_loop ? instruction->inputs : instruction->blocks[0].results,
                instruction->outputs);
    check_yield(verifier, instruction->blocks[1].results, instruction->outputs);
}

static void check_block(Verifier *verifier, const Block *block) {
    EACH(instruction, block->instructions) {
        check_reads(verifier, instruction->inputs);
        require(verifier,
                !instruction->blocks ==
                    (instruction->kind != INSTRUCTION_IF && instruction->kind != INSTRUCTION_LOOP),
                "an instruction has the wrong blocks");
        require(verifier, !instruction->op == (instruction->kind != INSTRUCTION_OP),
                "a call has no op");
        if (instruction->blocks)
            check_control(verifier, instruction);
        else
            define(verifier, instruction->outputs, instruction);
    }
    check_reads(verifier, block->results);
    EACH(instruction, block->instructions)
        EACH(output, instruction->outputs)
            verifier->visibility[output->id] = OUT_OF_SIGHT;
}

void verify(Arena *arena, const Function *function, const char *pass) {
    Verifier verifier = {arena, function, pass,
                         NEW_ARRAY(arena, const Value *, function->value_count),
                         NEW_ARRAY(arena, Visibility, function->value_count)};
    define(&verifier, function->parameters, NULL);
    check_block(&verifier, &function->body);
}
