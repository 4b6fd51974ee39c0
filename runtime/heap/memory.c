#include "heap/memory.h"

#include "heap/pool.h"
#include "heap/references.h"

#include <derivc/kernel.h>
#include <derivc/resources.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

enum { FIRST_CAPACITY = 32 };

/* Precedes each block, so that the allocator can change while blocks are in use. */
typedef struct {
    _Alignas(max_align_t) const dv_allocator *source; /* NULL for the pool */
} block_header;

static const dv_allocator *_Atomic chosen_allocator;
static atomic_long tensor_bytes, peak_tensor_bytes;

static void *allocate_plainly(void *context, size_t size) {
    (void)context;
    return malloc(size);
}

static void deallocate_plainly(void *context, void *block, size_t size) {
    (void)context, (void)size;
    free(block);
}

static const dv_allocator plain_allocator = {allocate_plainly, deallocate_plainly, NULL};

void dv_set_allocator(const dv_allocator *allocator) {
    chosen_allocator = allocator;
}

static block_header *take_block(const dv_allocator *source, size_t size) {
    return source ? source->allocate(source->context, size) : dv_take_from_pool(size);
}

static __attribute__((noinline)) void *allocate_uncached(dv_scope *scope, size_t size) {
    size_t total = sizeof(block_header) + size;
    const dv_allocator *chosen = chosen_allocator;
    const dv_allocator *source = chosen || dv_pool_serves(total) ? chosen : &plain_allocator;
    block_header *header = take_block(source, total);
    if (!header && !chosen && dv_pooled_bytes() > 0) {
        dv_trim_pool();
        header = take_block(source, total);
    }
    if (!header)
        return dv_fail(scope, DV_ERROR_MEMORY, "out of memory for %zu bytes", size);
    header->source = source;
    return header + 1;
}

void *dv_allocate(dv_scope *scope, size_t size) {
    block_header *header = chosen_allocator ? NULL : dv_take_from_cache(sizeof *header + size);
    if (!header)
        return allocate_uncached(scope, size);
    header->source = NULL;
    return header + 1;
}

void dv_deallocate(void *block, size_t size) {
    if (!block)
        return;
    block_header *header = (block_header *)block - 1;
    if (header->source)
        header->source->deallocate(header->source->context, header, sizeof *header + size);
    else if (!dv_return_to_cache(header, sizeof *header + size))
        dv_return_to_pool(header, sizeof *header + size);
}

void dv_add_tensor_bytes(size_t size) {
    long now = dv_add_to_count(&tensor_bytes, (long)size, memory_order_relaxed);
    long peak = atomic_load_explicit(&peak_tensor_bytes, memory_order_relaxed);
    while (now > peak && !atomic_compare_exchange_weak(&peak_tensor_bytes, &peak, now)) {
    }
}

void dv_remove_tensor_bytes(size_t size) {
    dv_add_to_count(&tensor_bytes, -(long)size, memory_order_relaxed);
}

dv_memory_usage dv_measure_memory(void) {
    return (dv_memory_usage){(size_t)tensor_bytes, (size_t)peak_tensor_bytes, dv_pooled_bytes()};
}

void dv_reset_peak_memory(void) {
    peak_tensor_bytes = tensor_bytes;
}

void *dv_grow_array(dv_scope *scope, void *items, int64_t *capacity, size_t item_size) {
    size_t old_size = (size_t)*capacity * item_size;
    int64_t new_capacity = *capacity ? 2 * *capacity : FIRST_CAPACITY;
    void *grown = dv_allocate(scope, (size_t)new_capacity * item_size);
    if (!grown)
        return NULL;
    if (items)
        memcpy(grown, items, old_size);
    dv_deallocate(items, old_size);
    *capacity = new_capacity;
    return grown;
}
