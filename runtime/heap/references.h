/* Reference counts that threads can share. */
#ifndef DERIVC_HEAP_REFERENCES_H
#define DERIVC_HEAP_REFERENCES_H

#include <stdatomic.h>
#include <stdbool.h>

typedef atomic_long dv_references;

static inline void dv_add_reference(dv_references *references) {
    atomic_fetch_add_explicit(references, 1, memory_order_relaxed);
}

static inline bool dv_is_only_reference(const dv_references *references) {
    return atomic_load_explicit(references, memory_order_acquire) == 1;
}

/* Whether that was the last. The only holder has nobody to race with, and so needs no write. */
static inline bool dv_remove_reference(dv_references *references) {
    return dv_is_only_reference(references) ||
           atomic_fetch_sub_explicit(references, 1, memory_order_acq_rel) == 1;
}

#endif
