/* What the routines that take a softmax share. */
#ifndef DERIVC_OPS_SOFTMAX_WEIGHTS_H
#define DERIVC_OPS_SOFTMAX_WEIGHTS_H

#include "loops/vector.h"

/* A masked score would send libmvec down its slow path. */
INLINE vector weight_of(vector logit) {
    integers vanishes = (integers)(logit < UNDERFLOW_LOGARITHM);
    return choose(vanishes, splat(0), vector_exp(choose(vanishes, splat(0), logit)));
}

#endif
