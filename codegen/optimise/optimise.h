/* Fusions in place of elementwise ops, and one node in place of many. */
#ifndef DERIVC_OPTIMISE_OPTIMISE_H
#define DERIVC_OPTIMISE_OPTIMISE_H

#include "differentiate/program.h"

/* Whether an intercept may put the op's body in place of a call, which would also check dtypes. The
 * depth ends a recursion, which is reported later. */
static inline bool can_inline_body(const Rewriter *rewriter, const Op *op) {
    enum { DEEPEST = 64 };
    return op && op->body && !op->body->mutates && !op->dtypes && rewriter->depth < DEEPEST;
}

/* Whether a fusion may take the op's facts for all that it does. */
static inline bool only_copies_or_fills(const Op *op) {
    return is_copy_or_fill(op_facts(op)) && !op->dtypes && !changes_an_argument(op);
}

/* A branch that is the same for every element goes outside the loop, which is written out for each
 * of its sides. A variant is that test, or with no condition one such copy. */
typedef struct Variant {
    const struct Variant *outer;
    const Value *condition;
    const struct Variant *sides[2];
} Variant;

/* The side of a branch that the tests around the variant have settled, or -1. It may be NULL. */
int settled_side(const Variant *variant, const Instruction *instruction);

/* Elementwise ops done in one pass over the elements. Its function has the parameters of the op or
 * the FormulaLayout, and reads a tensor only through `$element`. */
typedef struct {
    Function *function;
    Block prologue; /* what is the same for every element, and so comes before the loop */
    const Variant *variants;
    bool is_scalar;  /* something in it keeps the C compiler from vectorising it */
    Ints inputs;     /* the parameters whose elements it gets */
    Mask computes;   /* for gradients: the parameters that its results belong to */
    Mask passes;     /* for gradients: those whose gradient is `grad` itself */
    bool is_complex; /* its elements are */
    bool may_be_integral;
} Fusion;

/* The place among the fusion's inputs of the tensor that an `$element` reads. */
static inline int operand_of(const Fusion *fusion, const Instruction *element) {
    int operand = 0;
    while (fusion->inputs.items[operand] != element->inputs.items[0]->id)
        operand++;
    return operand;
}

/* It may be NULL. */
bool fusion_can_fail(const Fusion *fusion);
/* NULL if the expression is too large. */
Fusion *make_forward_fusion(Arena *arena, const Op *op, bool is_complex);
/* NULL unless those gradients are made of elementwise operations alone. */
Fusion *make_gradient_fusion(Arena *arena, const Program *program, Mask wanted, bool is_complex);
/* For an op with one result and fusions for its gradients: the sum of those, each with its input's
 * tangent as `grad`. NULL if an input is optional. */
Fusion *make_tangent_fusion(Arena *arena, const Program *program);
/* NULL unless the function is elementwise. `conditions` has its bool parameters. */
Fusion *make_group_fusion(Arena *arena, const Function *function, Mask conditions);

/* Gives each run of elementwise operations and reductions in a simplified function a fusion to try
 * first, and returns their number. The function cannot be simplified or inlined afterwards. It may
 * be NULL. */
int fuse_runs(Spec *spec, const Op *op, Function *function);
/* The body of a composite op, with an internal op for each stretch that is better as one node.
 * NULL if there is none. */
Function *differentiate_ahead(Spec *spec, Op *op, const Function *body);

#endif
