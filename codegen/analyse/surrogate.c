/* Which ops have a gradient that is not meant to be their slope. */
#include "analyse/analyse.h"
#include "support/map.h"

typedef struct {
    Arena *arena;
    Map seen; /* ops and functions */
} Search;

static bool is_new(Search *search, const void *key) {
    bool is_seen = map_get(&search->seen, key);
    map_set(search->arena, &search->seen, key, search);
    return !is_seen;
}

static bool reaches_surrogate(Search *search, const Op *op);

static bool calls_surrogate(const Instruction *instruction, void *search) {
    if (instruction->kind == INSTRUCTION_CALL && instruction->callee->element_of)
        return reaches_surrogate(search, instruction->callee->element_of);
    if (instruction->kind == INSTRUCTION_CALL)
        return is_new(search, instruction->callee) &&
               find_instruction(&instruction->callee->body, calls_surrogate, search);
    return instruction->kind == INSTRUCTION_OP &&
           reaches_surrogate(search, working_op(instruction));
}

static bool reaches_surrogate(Search *search, const Op *op) {
    if (op->derivative && op->derivative->origin == ORIGIN_EXPRESSION)
        return is_new(search, op) && find_instruction(&op->element->body, calls_surrogate, search);
    if (op->derivative || !is_new(search, op))
        return op->derivative && op->derivative->surrogates;
    EACH(callee, op->calls)
        if (reaches_surrogate(search, callee))
            return true;
    return (op->functional && reaches_surrogate(search, op->functional)) ||
           (op->body && find_instruction(&op->body->body, calls_surrogate, search));
}

bool has_surrogate_gradient(Arena *arena, const Op *op) {
    return reaches_surrogate(&(Search){.arena = arena}, op);
}
