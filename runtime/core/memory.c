#include "core/memory.h"

#include <derivc/kernel.h>
#include <stdlib.h>
#include <string.h>

enum { FIRST_CAPACITY = 32 };

void *dv_allocate(dv_scope *scope, size_t size) {
    void *block = malloc(size);
    if (!block)
        dv_fail(scope, DV_ERROR_MEMORY, "out of memory for %zu bytes", size);
    return block;
}

void dv_deallocate(void *block, size_t size) {
    (void)size;
    free(block);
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
