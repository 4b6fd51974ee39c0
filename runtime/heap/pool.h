/* Keeps freed blocks for reuse, so that a steady loop calls no malloc and touches no new page. */
#ifndef DERIVC_HEAP_POOL_H
#define DERIVC_HEAP_POOL_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>

/* The classes are multiples of 64 bytes up to 1 KiB, and then eight to each doubling. */
enum { DV_SMALLEST_STEP_BITS = 6, DV_FINE_SIZE = 1024, DV_SMALL_CLASS_COUNT = 48 /* to 16 KiB */ };

typedef struct dv_idle_block {
    struct dv_idle_block *next; /* of its class; the only field that a thread's cache uses */
    struct dv_idle_block **link;
    struct dv_idle_block *older, *newer;
    size_t size;
} dv_idle_block;

typedef struct {
    size_t bytes;
    size_t limit; /* 0 until it is certain to be emptied when the thread ends */
    dv_idle_block *classes[DV_SMALL_CLASS_COUNT];
} dv_thread_cache;

extern _Thread_local dv_thread_cache dv_own_cache;
extern atomic_size_t dv_pool_limit;

bool dv_pool_serves(size_t size);
/* For a size that it serves. NULL if malloc fails. */
void *dv_take_from_pool(size_t size);
/* `size` is what was asked for. Any thread may return a block. */
void dv_return_to_pool(void *block, size_t size);
size_t dv_pooled_bytes(void);

/* Nodes and the headers of tensors are so many that these two spare them a call. Each gives up,
 * with NULL or false, unless the size is small and the thread's cache can do all that it takes. */
static inline void *dv_take_from_cache(size_t size) {
    if (size > DV_FINE_SIZE || size > atomic_load_explicit(&dv_pool_limit, memory_order_relaxed))
        return NULL;
    dv_thread_cache *cache = &dv_own_cache;
    size_t index = (size - 1) >> DV_SMALLEST_STEP_BITS;
    dv_idle_block *block = cache->classes[index];
    if (block) {
        cache->classes[index] = block->next;
        cache->bytes -= (index + 1) << DV_SMALLEST_STEP_BITS;
        __builtin_prefetch(block->next, 1);
    }
    return block;
}

static inline bool dv_return_to_cache(void *block, size_t size) {
    dv_thread_cache *cache = &dv_own_cache;
    size_t index = (size - 1) >> DV_SMALLEST_STEP_BITS;
    size_t bytes = cache->bytes + ((index + 1) << DV_SMALLEST_STEP_BITS);
    if (size > DV_FINE_SIZE || bytes > cache->limit)
        return false;
    ((dv_idle_block *)block)->next = cache->classes[index];
    cache->classes[index] = block;
    cache->bytes = bytes;
    return true;
}

#endif
