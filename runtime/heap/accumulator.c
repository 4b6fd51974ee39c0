/* The gradient that a leaf has gathered, which threads share. */
#include "heap/graph.h"

static dv_tensor *swap_gradient(dv_tensor *leaf, dv_tensor *replacement, bool stays_leaf) {
    dv_accumulator *accumulator = dv_accumulator_of(leaf);
    dv_lock(&accumulator->is_locked);
    dv_tensor *gradient = accumulator->gradient;
    accumulator->gradient = replacement;
    accumulator->has_leaf = stays_leaf;
    dv_unlock(&accumulator->is_locked);
    return gradient;
}

dv_tensor *dv_swap_gradient(dv_tensor *leaf, dv_tensor *replacement) {
    return swap_gradient(leaf, replacement, true);
}

dv_tensor *dv_abandon_accumulator(dv_tensor *leaf) {
    leaf->is_leaf = false;
    return swap_gradient(leaf, NULL, false);
}
