/* Reference counts that threads can share. */
#ifndef DERIVC_HEAP_REFERENCES_H
#define DERIVC_HEAP_REFERENCES_H

#include <stdatomic.h>
#include <stdbool.h>

#if __has_include(<sys/single_threaded.h>)
#include <sys/single_threaded.h>
#define DV_IS_ONLY_THREAD __libc_single_threaded
#else
#define DV_IS_ONLY_THREAD false
#endif

typedef atomic_long dv_references;

/* Returns the sum. A process of one thread is spared the lock, which is a tenth of a small op. */
static inline long dv_add_to_count(atomic_long *count, long amount, memory_order order) {
    if (!DV_IS_ONLY_THREAD)
        return atomic_fetch_add_explicit(count, amount, order) + amount;
    long sum = atomic_load_explicit(count, memory_order_relaxed) + amount;
    atomic_store_explicit(count, sum, memory_order_relaxed);
    return sum;
}

static inline void dv_add_reference(dv_references *references) {
    dv_add_to_count(references, 1, memory_order_relaxed);
}

static inline bool dv_is_only_reference(const dv_references *references) {
    return atomic_load_explicit(references, memory_order_acquire) == 1;
}

/* Whether that was the last. The only holder has nobody to race with, and so needs no write. */
static inline bool dv_remove_reference(dv_references *references) {
    return dv_is_only_reference(references) ||
           dv_add_to_count(references, -1, memory_order_acq_rel) == 0;
}

#endif
