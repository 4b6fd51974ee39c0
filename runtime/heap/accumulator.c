/* The gradient that a leaf has gathered, which threads share. */
#include "heap/graph.h"

#include <sched.h>

/* A pass holds the locks of all its leaves at once, which is more than thread checkers can follow
 * with mutexes. It holds them only for one addition each. */
void dv_lock_accumulator(dv_accumulator *accumulator) {
    while (atomic_exchange_explicit(&accumulator->is_locked, true, memory_order_acquire))
        sched_yield();
}

void dv_unlock_accumulator(dv_accumulator *accumulator) {
    atomic_store_explicit(&accumulator->is_locked, false, memory_order_release);
}

static dv_tensor *swap_gradient(dv_tensor *leaf, dv_tensor *replacement, bool stays_leaf) {
    dv_accumulator *accumulator = dv_accumulator_of(leaf);
    dv_lock_accumulator(accumulator);
    dv_tensor *gradient = accumulator->gradient;
    accumulator->gradient = replacement;
    accumulator->has_leaf = stays_leaf;
    dv_unlock_accumulator(accumulator);
    return gradient;
}

dv_tensor *dv_swap_gradient(dv_tensor *leaf, dv_tensor *replacement) {
    return swap_gradient(leaf, replacement, true);
}

dv_tensor *dv_abandon_accumulator(dv_tensor *leaf) {
    leaf->is_leaf = false;
    return swap_gradient(leaf, NULL, false);
}
