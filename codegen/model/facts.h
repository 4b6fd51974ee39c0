/* What the spec states about an op beside its schema. Optimisations rely on these, and on no name.
 */
#ifndef DERIVC_MODEL_FACTS_H
#define DERIVC_MODEL_FACTS_H

#include "ir/ir.h"

/* X(NAME, the word after `is:`) */
#define TRAITS(X)                   \
    X(ACCUMULATING, "accumulating") \
    X(BROADCAST, "broadcast")       \
    X(COPY, "copy")                 \
    X(MAXIMUM, "maximum")           \
    X(MEAN, "mean")                 \
    X(MINIMUM, "minimum")           \
    X(PRODUCT, "product")           \
    X(RANDOM, "random")             \
    X(REDUCTION, "reduction")       \
    X(SMOOTH, "smooth")             \
    X(SUM, "sum")                   \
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
    Mask sizing;     /* those whose values, and not only shapes, set the shape of its result */
    Mask traits;
    /* If it gives a tensor like its first argument, with one value throughout: that value, or the
     * parameter that holds it. */
    Value *fill;
    Mask fill_from;
} Facts;

static inline bool has_trait(const Facts *facts, Trait trait) {
    return facts->traits & bit(trait);
}

/* An op that is a sum, a mean, a maximum or a minimum takes a tensor, then these two or neither,
 * and then perhaps a dtype. */
enum { REDUCTION_DIMS = 1, REDUCTION_KEEPDIM };

static inline bool is_known_reduction(const Facts *facts) {
    return facts->traits &
           (bit(TRAIT_SUM) | bit(TRAIT_MEAN) | bit(TRAIT_MAXIMUM) | bit(TRAIT_MINIMUM));
}

/* Whether its result is its first argument's elements, or one value in their place. */
static inline bool is_copy_or_fill(const Facts *facts) {
    return has_trait(facts, TRAIT_COPY) || facts->fill || facts->fill_from;
}

#endif
