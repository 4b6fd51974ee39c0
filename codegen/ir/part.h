/* Taking some instructions out of a block, so that something else can compute their values. All of
 * this takes time in proportion to those instructions, whatever the size of the function around
 * them. */
#ifndef DERIVC_IR_PART_H
#define DERIVC_IR_PART_H

#include "ir/rewrite.h"

typedef struct {
    Instructions instructions;
    Values inputs;
    Values outputs;        /* what the rest of the function needs of it */
    Instructions repeated; /* those that run again afterwards, as it cannot give their values */
} Part;

/* How often each value is read, by its id. */
const int *count_reads(Arena *arena, const Function *function);
/* The values that the instructions read and do not define, in the order of their first use. */
Values free_values(Arena *arena, Instructions instructions);

static inline Values free_values_of(Arena *arena, const Instruction *instruction) {
    return free_values(arena, (Instructions){(Instruction **)&instruction, 1, 0});
}

/* `reads` and `can_give` go by the ids of values. */
Part make_part(Arena *arena, Instructions instructions, const int *reads, const bool *can_give);

/* A copy of the part, as a function from its inputs to its outputs. */
Function *part_as_function(Arena *arena, const char *name, const Part *part);

/* Adds an `if` that defines the part's outputs, and then the repeated instructions. The caller
 * fills the first block; the second has a copy of the part. */
Instruction *add_shortcut(Builder *builder, const Part *part, Value *condition);

#endif
