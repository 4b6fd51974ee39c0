/* Copies functions into a new one, instruction by instruction, and simplifies on the way. */
#ifndef DERIVC_IR_REWRITE_H
#define DERIVC_IR_REWRITE_H

#include "ir/passes.h"

typedef struct {
    Instruction *instruction;
    uint32_t hash;
    int earlier; /* in the same bucket, counting from 1 */
} Shareable;

typedef struct {
    const Value *condition;
    bool holds;
} Fact;

typedef struct Rewriter Rewriter;
/* May give an instruction's outputs itself, from its rewritten inputs; it then returns true. */
typedef bool Intercept(Rewriter *, const Instruction *, Values inputs, Values *outputs);

struct Rewriter {
    Arena *arena;
    Builder builder;
    Intercept *intercept;
    /* Whether two equal calls of an op may become one; NULL for never. Fit only where no user gets
     * the results, as one would get the gradient of the other's uses. */
    bool (*can_share)(const Instruction *call, void *context);
    /* Whether a call of a script function stays one, on these inputs; NULL for never. */
    bool (*keeps_call)(const Instruction *call, Values inputs, void *context);
    void *context; /* for those three */
    /* Tensors have become elements, so a value's type may differ from the old one's. */
    bool over_elements;
    bool over_complex;    /* those elements are complex, and not real */
    bool may_be_integral; /* or they may be integers */
    bool too_large;
    int budget; /* of instructions */
    int depth;
    /* Both are stacks, which lose a block's entries when it ends. */
    VECTOR(Shareable) shareable;
    VECTOR(Fact) facts;
    int *buckets; /* the latest of `shareable` in each, counting from 1 */
    uint32_t bucket_count;
};

/* The new function has the name and the parameters of `model`. */
Rewriter start_rewriter(Arena *arena, const Function *model);
/* NULL if it grew too large. */
Function *finish_rewriter(Rewriter *rewriter, Values results);
/* Inlines the function on the new one's own parameters, and finishes. */
Function *rewrite_function(Rewriter *rewriter, const Function *function);

/* A function may list an instruction's output among its parameters; the argument then takes its
 * place. */
Values inline_function(Rewriter *rewriter, const Function *function, Values arguments);
/* `map` goes from the ids of old values to new ones. It must have those that the instructions read,
 * and gets those of their outputs that it lacks. */
void rewrite_instructions(Rewriter *rewriter, Instructions instructions, Value **map);
/* `add_primitive`, folded or shared where that can be. */
Value *rewrite_primitive(Rewriter *rewriter, Primitive primitive, const char *name,
                         const Type *type, Values inputs);
Value *rewrite_conversion(Rewriter *rewriter, Value *value, const Type *type);
#define APPLY(rewriter, name, type, ...)                      \
    rewrite_primitive(rewriter, PRIMITIVE_##name, NULL, type, \
                      VALUES((rewriter)->arena, __VA_ARGS__))

/* Where the rewriter was before it entered a block. */
typedef struct {
    Block *block;
    int shareable;
    int facts;
} Outside;

/* Instructions go into one block of an `if` or a loop, until `leave_side` forgets what was learnt
 * there.
 */
Outside enter_side(Rewriter *rewriter, Instruction *instruction, int side);
void leave_side(Rewriter *rewriter, Outside outside);
/* `add_choice`, for an output that had the type `old_type`. */
Value *join_sides(Rewriter *rewriter, Instruction *branch, const Type *old_type, Value *if_true,
                  Value *if_false);

/* The value of the primitive if that needs no instruction for it; or NULL. */
Value *fold_primitive(Rewriter *rewriter, Primitive primitive, const Type *type, Values inputs);

#endif
