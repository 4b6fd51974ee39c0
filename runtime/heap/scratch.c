#include "heap/memory.h"
#include "heap/scope.h"

#include <inttypes.h>
#include <string.h>

struct dv_scratch_chunk {
    dv_scratch_chunk *previous;
    size_t size;
    max_align_t bytes[];
};

static bool add_chunk(dv_scope *scope, size_t needed) {
    size_t capacity = needed > DV_FIRST_CHUNK_SIZE ? needed : DV_FIRST_CHUNK_SIZE;
    dv_scratch_chunk *chunk = dv_allocate(scope, sizeof *chunk + capacity);
    if (!chunk)
        return false;
    chunk->previous = scope->scratch.chunk;
    chunk->size = sizeof *chunk + capacity;
    dv_add_tensor_bytes(chunk->size);
    scope->scratch = (dv_scratch_top){chunk, (char *)chunk->bytes, (char *)chunk + chunk->size};
    return true;
}

void dv_free_chunks_above(dv_scope *scope, const dv_scratch_chunk *chunk) {
    while (scope->scratch.chunk != chunk) {
        dv_scratch_chunk *top = scope->scratch.chunk;
        scope->scratch.chunk = top->previous;
        dv_remove_tensor_bytes(top->size);
        dv_deallocate(top, top->size);
    }
}

void *dv_scratch(dv_scope *scope, int64_t count, size_t item_size) {
    if (!dv_is_usable(scope))
        return NULL;
    size_t size = 0;
    if (count < 0 || __builtin_mul_overflow(count, item_size, &size) || size > PTRDIFF_MAX / 2)
        return dv_fail(scope, count < 0 ? DV_ERROR_ARGUMENT : DV_ERROR_MEMORY,
                       "cannot allocate %" PRId64 " items of %zu bytes", count, item_size);
    size = dv_align_up(size, _Alignof(max_align_t));
    if (size > (size_t)(scope->scratch.end - scope->scratch.next) && !add_chunk(scope, size))
        return NULL;
    void *memory = scope->scratch.next;
    scope->scratch.next += size;
    return memory;
}

void *dv_scratch_copy(dv_scope *scope, const void *items, int64_t count, size_t item_size) {
    void *copy = dv_scratch(scope, count, item_size);
    if (copy && count > 0)
        memcpy(copy, items, (size_t)count * item_size);
    return copy;
}

void *dv_scratch_zeroed(dv_scope *scope, int64_t count, size_t item_size) {
    void *memory = dv_scratch(scope, count, item_size);
    if (memory)
        memset(memory, 0, (size_t)count * item_size);
    return memory;
}
