/* What the spec states about an op beside its schema. Optimisations rely on these, and on no name.
 */
#ifndef DERIVC_MODEL_FACTS_H
#define DERIVC_MODEL_FACTS_H

#include "ir/ir.h"

/* X(NAME, the word after `is:`) */
#define TRAITS(X)             \
    X(COPY, "copy")           \
    X(RANDOM, "random")       \
    X(REDUCTION, "reduction") \
    X(SMOOTH, "smooth")       \
    X(ZERO, "zero")

typedef enum {
#define ENUMERATE(NAME, word) TRAIT_##NAME,
    TRAITS(ENUMERATE)
#undef ENUMERATE
} Trait;

/* Masks are sets of parameters. */
typedef struct {
    bool knows_linearity;
    Masks linear_in; /* it is linear in each set together, while the others stay fixed */
    Mask metadata;   /* the tensors whose elements it does not read */
    Mask traits;
    /* If it gives a tensor like its first argument, with one value throughout: that value, or the
     * parameter that holds it. */
    Value *fill;
    Mask fill_from;
} Facts;

static inline bool has_trait(const Facts *facts, Trait trait) {
    return facts->traits & bit(trait);
}

/* Whether its result is its first argument's elements, or one value in their place. */
static inline bool is_copy_or_fill(const Facts *facts) {
    return has_trait(facts, TRAIT_COPY) || facts->fill || facts->fill_from;
}

#endif
