/* Copies functions into a new one, node by node, and simplifies on the way. */
#ifndef DERIVC_OPTIMISE_REWRITE_H
#define DERIVC_OPTIMISE_REWRITE_H

#include "optimise/optimise.h"

typedef struct {
    Node *node;
    uint32_t hash;
    int earlier; /* in the same bucket, counting from 1 */
} Shareable;

typedef struct {
    const Value *condition;
    bool holds;
} Fact;

typedef struct Rewriter Rewriter;
/* May give a node's outputs itself, from its rewritten inputs; it then returns true. */
typedef bool Intercept(Rewriter *, const Node *, Values inputs, Values *outputs);

struct Rewriter {
    Spec *spec;
    Builder builder;
    Intercept *intercept;
    /* Tensors have become elements, so a value's type may differ from the old one's. */
    bool over_elements;
    bool over_complex;    /* those elements are complex, and not real */
    bool may_be_integral; /* or they may be integers */
    /* Fit only where no user gets the results, as two of them may become one tensor, and one may
     * get the gradient of another's uses. */
    bool shares_ops;
    bool too_large;
    int budget;
    int depth;
    /* Both are stacks, which lose a block's entries when it ends. */
    VECTOR(Shareable) shareable;
    VECTOR(Fact) facts;
    int *buckets; /* the latest of `shareable` in each, counting from 1 */
    uint32_t bucket_count;
};

/* The new function has the name and the parameters of `model`. */
Rewriter start_rewriter(Spec *spec, const Function *model);
/* A function may list a node's output among its parameters; the argument then takes its place. */
Values inline_function(Rewriter *rewriter, const Function *function, Values arguments);
/* `add_primitive`, folded or shared where that can be. */
Value *rewrite_primitive(Rewriter *rewriter, Primitive primitive, const char *name,
                         const Type *type, Values inputs);
Value *rewrite_conversion(Rewriter *rewriter, Value *value, const Type *type);
/* NULL if it grew too large. */
Function *finish_rewriter(Rewriter *rewriter, Values results);

/* Whether an intercept may put the op's body in place of a call, which would also check dtypes. The
 * depth ends a recursion, which is reported later. */
static inline bool can_inline_body(const Rewriter *rewriter, const Op *op) {
    enum { DEEPEST = 64 };
    return op && op->body && !op->body->mutates && !op->dtypes && rewriter->depth < DEEPEST;
}

/* A copy for fusion, in which `intercept` inlines ops. NULL if it has more than MAX_FUSED_VALUES.
 */
Function *expand_ops(Spec *spec, const Function *function, Intercept *intercept);

/* The value of the primitive if that needs no node for it; or NULL. */
Value *fold_primitive(Rewriter *rewriter, Primitive primitive, const Type *type, Values inputs);

#endif
