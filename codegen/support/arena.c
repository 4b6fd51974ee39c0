#define _DEFAULT_SOURCE /* for madvise */
#include "support/arena.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

enum { HUGE_PAGE = 2 << 20, CHUNK_SIZE = 8 * HUGE_PAGE };

/* AddressSanitizer sees an overrun only at the edge of a chunk, so there each object gets its own.
 */
#if defined(__SANITIZE_ADDRESS__)
#define IS_SANITIZED 1
#elif defined(__has_feature)
#define IS_SANITIZED __has_feature(address_sanitizer)
#else
#define IS_SANITIZED 0
#endif

enum { SCRATCH_SIZE = IS_SANITIZED ? 0 : 64 << 10 };

typedef struct Chunk {
    struct Chunk *next;
    max_align_t bytes[];
} Chunk;

typedef struct Cleanup {
    struct Cleanup *next;
    void (*run)(void *);
    void *object;
} Cleanup;

void abandon_run(Arena *arena, const char *reason) {
    Arena *owned = arena->parent ? arena->parent : arena;
    owned->reason = reason;
    longjmp(owned->abandoned, 1);
}

void arena_exhausted(Arena *arena) {
    abandon_run(arena, "out of memory");
}

static char *add_chunk(Arena *arena, size_t size) {
    Chunk *chunk = calloc(1, sizeof(Chunk) + size);
    if (!chunk)
        arena_exhausted(arena);
    chunk->next = arena->chunks;
    arena->chunks = chunk;
    return (char *)chunk->bytes;
}

/* With small pages, faults take a quarter of the time of a check. */
static char *add_shared_chunk(Arena *arena) {
    char *memory = add_chunk(arena, CHUNK_SIZE + HUGE_PAGE);
    memory += -(uintptr_t)memory % HUGE_PAGE;
#ifdef MADV_HUGEPAGE
    madvise(memory, CHUNK_SIZE, MADV_HUGEPAGE);
#endif
    return memory;
}

void *arena_allocate_slowly(Arena *arena, size_t size) {
    if (arena->parent)
        return arena_allocate(arena->parent, size);
    if (IS_SANITIZED || size > CHUNK_SIZE / 16)
        return add_chunk(arena, size);
    arena->next = add_shared_chunk(arena);
    arena->room = CHUNK_SIZE;
    return arena_allocate(arena, size);
}

void arena_defer(Arena *arena, void (*cleanup)(void *), void *object) {
    Cleanup *entry = malloc(sizeof(Cleanup));
    if (!entry) {
        cleanup(object);
        arena_exhausted(arena);
    }
    *entry = (Cleanup){arena->cleanups, cleanup, object};
    arena->cleanups = entry;
}

void arena_free(Arena *arena) {
    while (arena->cleanups) {
        Cleanup *entry = arena->cleanups;
        arena->cleanups = entry->next;
        entry->run(entry->object);
        free(entry);
    }
    while (arena->chunks) {
        Chunk *chunk = arena->chunks;
        arena->chunks = chunk->next;
        free(chunk);
    }
    arena->room = 0;
}

Arena *new_scratch(Arena *parent) {
    Arena *scratch = NEW(parent, Arena);
    scratch->parent = parent;
    scratch->next = arena_allocate(parent, SCRATCH_SIZE);
    scratch->room = SCRATCH_SIZE;
    return scratch;
}

void clear_scratch(Arena *scratch) {
    size_t used = SCRATCH_SIZE - scratch->room;
    scratch->next = memset(scratch->next - used, 0, used);
    scratch->room = SCRATCH_SIZE;
}

char *arena_copy(Arena *arena, const char *chars, size_t length) {
    return memcpy(arena_allocate(arena, length + 1), chars, length);
}

char *format_list(Arena *arena, const char *pattern, va_list arguments) {
    va_list again;
    va_copy(again, arguments);
    char first_try[256];
    int length = vsnprintf(first_try, sizeof first_try, pattern, again);
    va_end(again);
    if (length < 0)
        arena_exhausted(arena);
    if ((size_t)length < sizeof first_try)
        return arena_copy(arena, first_try, (size_t)length);
    char *text = arena_allocate(arena, (size_t)length + 1);
    vsnprintf(text, (size_t)length + 1, pattern, arguments);
    return text;
}

char *format(Arena *arena, const char *pattern, ...) {
    va_list arguments;
    va_start(arguments, pattern);
    char *text = format_list(arena, pattern, arguments);
    va_end(arguments);
    return text;
}

void *vector_grow(Arena *arena, void *items, int *capacity, size_t item_size) {
    if (*capacity > INT_MAX / 2)
        arena_exhausted(arena);
    int grown = *capacity ? 2 * *capacity : 2;
    void *moved = arena_allocate(arena, (size_t)grown * item_size);
    if (items)
        memcpy(moved, items, (size_t)*capacity * item_size);
    *capacity = grown;
    return moved;
}
