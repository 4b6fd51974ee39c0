/* Transformations of the IR. */
#ifndef DERIVC_OPTIMISE_OPTIMISE_H
#define DERIVC_OPTIMISE_OPTIMISE_H

#include "model/spec.h"

/* Whether the node must run even if nothing reads its outputs. It suits `find_node`. */
bool has_effect(const Node *node, void *unused);
/* Changes the function in place, and returns which of its values are read, by their ids. */
const bool *remove_dead_code(Arena *arena, Function *function);

/* A copy with script functions inlined, constants folded, repeated primitives shared and dead
 * code removed. NULL if inlining would pass MAX_INLINED_VALUES. */
Function *simplify(Spec *spec, const Function *function);
/* The same, with an error at `span` in that case. NULL gives NULL. */
Function *simplify_or_report(Spec *spec, const Function *function, Span span);
/* The same for a function of elements that are known to be real and floating. */
Function *simplify_for_reals(Spec *spec, const Function *element);
void report_too_large(Spec *spec, Span span);

/* One simplified function of a Frame for all the formulas of an entry; NULL if it is too large. It
 * has a result for each parameter that has a formula, or for each differentiable return. */
Function *combine_gradients(Spec *spec, const Derivative *derivative);
Function *combine_tangents(Spec *spec, const Derivative *derivative);

/* A branch that is the same for every element goes outside the loop, which is written out for each
 * of its sides. A variant is that test, or with no condition one such copy. */
typedef struct Variant {
    const struct Variant *outer;
    const Value *condition;
    const struct Variant *sides[2];
} Variant;

/* The side of a branch that the tests around the variant have settled, or -1. It may be NULL. */
int settled_side(const Variant *variant, const Node *node);

/* The body of one loop over elements. Its function has the parameters of the op or the Frame, and
 * reads a tensor only through `$element`. */
typedef struct {
    Function *function;
    Block prologue; /* what is the same for every element, and so comes before the loop */
    const Variant *variants;
    bool is_scalar;  /* something in it keeps the C compiler from vectorising it */
    Ints inputs;     /* the parameters whose elements it gets */
    Mask computes;   /* for gradients: the parameters that its results belong to */
    Mask passes;     /* for gradients: those whose gradient is `grad` itself */
    bool is_complex; /* its elements are */
} Loop;

/* NULL if the expression is too large. */
Loop *make_forward_loop(Spec *spec, const Op *op, bool is_complex);
/* NULL unless those gradients are made of elementwise operations alone. */
Loop *make_gradient_loop(Spec *spec, const Derivative *derivative, Mask wanted);
/* For an op with one result and loops for its gradients: the sum of those, each with its input's
 * tangent as `grad`. NULL if an input is optional. */
Loop *make_tangent_loop(Spec *spec, const Derivative *derivative);
/* NULL unless the function is elementwise. `conditions` has its bool parameters. */
Loop *make_group_loop(Spec *spec, const Function *function, Mask conditions);

/* Gives each run of elementwise operations in a simplified function a loop to try first, and
 * returns their number. The function cannot be simplified or inlined afterwards. It may be NULL. */
int fuse_runs(Spec *spec, Function *function);
/* The body of a composite op, with an internal op for each stretch that is better as one node. */
Function *differentiate_ahead(Spec *spec, Op *op, Function *body);

#endif
