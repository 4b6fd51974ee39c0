/* A scope's stack of references. One near the top is found by looking, and its gap closed at once.
 * One further down is found through an index, which is built on demand, and leaves a hole. So a
 * drop takes constant time on average, in any order. */
#include "heap/memory.h"
#include "heap/scope.h"

#include <string.h>

enum { NEAR_THE_TOP = 64 };

bool dv_grow_owned(dv_scope *scope) {
    dv_tensor **owned =
        dv_grow_array(scope, scope->owned, &scope->owned_capacity, sizeof(dv_tensor *));
    if (owned)
        scope->owned = owned;
    return owned != NULL;
}

static size_t links_size(int64_t capacity) {
    return 2 * (size_t)capacity * sizeof(int64_t);
}

void dv_free_owned(dv_scope *scope) {
    dv_deallocate(scope->owned, (size_t)scope->owned_capacity * sizeof(dv_tensor *));
    dv_deallocate(scope->index.links, links_size(scope->index.capacity));
}

/* The capacity is a power of two. */
static int64_t *chain_of(const dv_owned_index *index, const dv_tensor *tensor) {
    uint64_t hash = (uint64_t)(uintptr_t)tensor * 0x9e3779b97f4a7c15 >> 32;
    return &index->links[hash & (uint64_t)(index->capacity - 1)];
}

static int64_t *link_after(const dv_owned_index *index, int64_t position) {
    return &index->links[index->capacity + position];
}

/* Makes the index cover every position. False if there is no memory for it. */
static bool extend_index(dv_scope *scope) {
    dv_owned_index *index = &scope->index;
    if (index->capacity < scope->owned_capacity) {
        int64_t *links = dv_allocate(NULL, links_size(scope->owned_capacity));
        if (!links)
            return false;
        dv_deallocate(index->links, links_size(index->capacity));
        memset(links, 0, links_size(scope->owned_capacity));
        *index = (dv_owned_index){links, scope->owned_capacity, 0, index->holes};
    }
    for (; index->count < scope->owned_count; index->count++) {
        if (!scope->owned[index->count])
            continue;
        int64_t *chain = chain_of(index, scope->owned[index->count]);
        *link_after(index, index->count) = *chain;
        *chain = index->count + 1;
    }
    return true;
}

/* Takes the positions from `start` on out of the index, before they change. */
static __attribute__((noinline)) void cut_index(dv_scope *scope, int64_t start) {
    dv_owned_index *index = &scope->index;
    while (index->count > start)
        if (scope->owned[--index->count])
            *chain_of(index, scope->owned[index->count]) = *link_after(index, index->count);
}

/* Releases the references from `start` up to `end`, and closes the gap. */
static void release_range(dv_scope *scope, int64_t start, int64_t end) {
    if (scope->index.count > start)
        cut_index(scope, start);
    for (int64_t i = end; i-- > start;)
        if (scope->owned[i])
            dv_release(scope->owned[i]);
    while (end < scope->owned_count)
        scope->owned[start++] = scope->owned[end++];
    scope->owned_count = start;
}

void dv_release_frame(dv_scope *scope, int64_t kept) {
    release_range(scope, scope->frame_start, scope->owned_count - kept);
}

dv_tensor *dv_take_from_frame(dv_scope *scope, dv_tensor *tensor) {
    enum { LATELY = 4 };
    int64_t lowest =
        scope->index.count > scope->frame_start ? scope->index.count : scope->frame_start;
    for (int64_t i = scope->owned_count; i-- > lowest && i >= scope->owned_count - LATELY;) {
        if (scope->owned[i] == tensor) {
            scope->owned[i] = scope->owned[--scope->owned_count];
            return tensor;
        }
    }
    return dv_retain(tensor);
}

static void close_holes(dv_scope *scope) {
    cut_index(scope, scope->frame_start);
    int64_t end = scope->frame_start;
    for (int64_t i = end; i < scope->owned_count; i++)
        if (scope->owned[i])
            scope->owned[end++] = scope->owned[i];
    scope->owned_count = end;
    scope->index.holes = 0;
}

static void drop_by_index(dv_scope *scope, dv_tensor *tensor) {
    dv_owned_index *index = &scope->index;
    int64_t *link = chain_of(index, tensor);
    while (*link > scope->frame_start && scope->owned[*link - 1] != tensor)
        link = link_after(index, *link - 1);
    int64_t position = *link - 1;
    if (position < scope->frame_start)
        return;
    *link = *link_after(index, position);
    scope->owned[position] = NULL;
    if (2 * ++index->holes > scope->owned_count - scope->frame_start)
        close_holes(scope);
    dv_release(tensor);
}

void dv_drop(dv_scope *scope, dv_tensor *tensor) {
    if (!scope || !tensor)
        return;
    for (int64_t i = scope->owned_count; i-- > scope->frame_start;) {
        if (scope->owned[i] == tensor) {
            release_range(scope, i, i + 1);
            return;
        }
        if (i == scope->owned_count - NEAR_THE_TOP && extend_index(scope)) {
            drop_by_index(scope, tensor);
            return;
        }
    }
}
