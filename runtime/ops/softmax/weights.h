/* What the routines that take a softmax share. */
#ifndef DERIVC_OPS_SOFTMAX_WEIGHTS_H
#define DERIVC_OPS_SOFTMAX_WEIGHTS_H

#include "loops/vector.h"

static OUT_OF_LINE vector sum_vectors(const vector *terms, int64_t count) {
    enum { SUM_BLOCK = 16 }; /* the most vectors that are not halved */
    if (count > SUM_BLOCK)
        return sum_vectors(terms, count / 2) + sum_vectors(terms + count / 2, count - count / 2);
    vector total = splat(0);
    for (int64_t i = 0; i < count; i++)
        total += terms[i];
    return total;
}

/* A masked score would send libmvec down its slow path. */
INLINE vector weight_of(vector logit) {
    integers vanishes = (integers)(logit < UNDERFLOW_LOGARITHM);
    return choose(vanishes, splat(0), vector_exp(choose(vanishes, splat(0), logit)));
}

#endif
