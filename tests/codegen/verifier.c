/* The verifier passes a sound function, and ends the run for each way of spoiling it. */
#include <stdio.h>
#include <stdlib.h>

#include "ir/passes.h"

typedef enum { SOUND, ESCAPES, COMES_LATE, IS_SHORT, HAS_TWIN, IS_MISTYPED, CASE_COUNT } Case;

static const char *const faults[CASE_COUNT] = {
    [ESCAPES] = "read where it is not defined",
    [COMES_LATE] = "read where it is not defined",
    [IS_SHORT] = "wrong number of values",
    [HAS_TWIN] = "defined twice",
    [IS_MISTYPED] = "wrong type",
};

/* f(c, x) = -x if c else x, and then negated once more. */
static const Function *make_function(Arena *arena, Case spoilt) {
    Builder builder = start_function(arena, "f", (Span){0});
    Block *body = builder.block;
    Value *condition = add_function_parameter(&builder, "c", &bool_type);
    Value *x = add_function_parameter(&builder, "x", &float_type);
    Instruction *branch = add_instruction(&builder, INSTRUCTION_IF, VALUES(arena, condition));
    builder.block = &branch->blocks[0];
    Value *inner = PRIMITIVE(&builder, NEGATE, &float_type, x);
    builder.block = body;
    Value *choice = add_choice(&builder, branch, inner, x);
    Value *last = PRIMITIVE(&builder, NEGATE, &float_type, spoilt == ESCAPES ? inner : choice);
    PUSH(arena, body->results, last);
    if (spoilt == COMES_LATE)
        inner->instruction->inputs.items[0] = last;
    branch->blocks[1].results.count -= spoilt == IS_SHORT;
    last->id = spoilt == HAS_TWIN ? inner->id : last->id;
    choice->type = spoilt == IS_MISTYPED ? &tensor_type : choice->type;
    return builder.function;
}

static bool gives_its_fault(Case spoilt) {
    static Arena arena;
    arena = (Arena){0};
    if (!setjmp(arena.abandoned))
        verify(&arena, make_function(&arena, spoilt), "the test");
    bool holds =
        faults[spoilt] ? arena.reason && strstr(arena.reason, faults[spoilt]) : !arena.reason;
    if (!holds)
        printf("case %d: %s\n", (int)spoilt, arena.reason ? arena.reason : "no fault was found");
    arena_free(&arena);
    return holds;
}

int main(void) {
    bool passes = true;
    for (Case spoilt = SOUND; spoilt < CASE_COUNT; spoilt++)
        passes &= gives_its_fault(spoilt);
    return passes ? EXIT_SUCCESS : EXIT_FAILURE;
}
