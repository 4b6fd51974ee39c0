/* The only way that the runtime gets and returns memory. */
#ifndef DERIVC_HEAP_MEMORY_H
#define DERIVC_HEAP_MEMORY_H

#include <derivc/types.h>

enum { DV_CACHE_LINE = 64 };

/* Aligned for any type. On failure NULL, with an error in the scope, which may be NULL. */
void *dv_allocate(dv_scope *scope, size_t size);
/* `size` is what was asked for. Passes over NULL. */
void dv_deallocate(void *block, size_t size);

/* Keep the count that dv_measure_memory reports. */
void dv_add_tensor_bytes(size_t size);
void dv_remove_tensor_bytes(size_t size);

/* Moves a full array to a larger block, and updates its capacity. On failure NULL, with an error,
 * and the array is as it was. */
void *dv_grow_array(dv_scope *scope, void *items, int64_t *capacity, size_t item_size);

/* `alignment` is a power of two. */
static inline size_t dv_align_up(size_t size, size_t alignment) {
    return (size + alignment - 1) & ~(alignment - 1);
}

#endif
