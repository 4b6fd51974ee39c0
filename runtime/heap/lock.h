/* A lock for a few instructions' work, which takes one byte. A backward pass holds those of all its
 * leaves at once, which is more than thread checkers can follow with mutexes. */
#ifndef DERIVC_HEAP_LOCK_H
#define DERIVC_HEAP_LOCK_H

#include <sched.h>
#include <stdatomic.h>
#include <stdbool.h>

static inline void dv_lock(atomic_bool *is_locked) {
    while (atomic_exchange_explicit(is_locked, true, memory_order_acquire))
        sched_yield();
}

static inline void dv_unlock(atomic_bool *is_locked) {
    atomic_store_explicit(is_locked, false, memory_order_release);
}

#endif
