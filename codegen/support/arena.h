/* One arena holds everything that a run allocates, so nothing else frees or checks for NULL. */
#ifndef DERIVC_SUPPORT_ARENA_H
#define DERIVC_SUPPORT_ARENA_H

#include <setjmp.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

typedef struct Arena {
    struct Chunk *chunks;
    struct Cleanup *cleanups;
    char *next;
    size_t room;
    struct Arena *parent; /* of a scratch arena */
    jmp_buf abandoned;    /* the owner sets it before the first allocation */
    const char *reason;   /* why the run jumped there */
} Arena;

enum { ARENA_ALIGNMENT = 8 };

void *arena_allocate_slowly(Arena *arena, size_t size);

/* Zeroed memory. */
static inline void *arena_allocate(Arena *arena, size_t size) {
    if (size >= arena->room)
        return arena_allocate_slowly(arena, size);
    size = (size + ARENA_ALIGNMENT - 1) / ARENA_ALIGNMENT * ARENA_ALIGNMENT;
    arena->room -= size;
    arena->next += size;
    return arena->next - size;
}
/* Calls `cleanup` when the arena is freed, so that a library's objects survive no longjmp. */
void arena_defer(Arena *arena, void (*cleanup)(void *), void *object);
/* Jumps to the arena's owner, for what no change to the spec can mend. */
_Noreturn void abandon_run(Arena *arena, const char *reason);
_Noreturn void arena_exhausted(Arena *arena);
void arena_free(Arena *arena);

/* An arena inside another, for work that is forgotten. What does not fit stays in the parent. */
Arena *new_scratch(Arena *parent);
void clear_scratch(Arena *scratch);

char *arena_copy(Arena *arena, const char *chars, size_t length);
__attribute__((format(printf, 2, 3))) char *format(Arena *arena, const char *pattern, ...);
__attribute__((format(printf, 2, 0))) char *format_list(Arena *arena, const char *pattern,
                                                        va_list arguments);

#define NEW(arena, type) ((type *)arena_allocate(arena, sizeof(type)))
#define NEW_ARRAY(arena, type, count) \
    ((type *)arena_allocate(arena, sizeof(type) * (size_t)(count)))
#define COUNT_OF(array) ((int)(sizeof(array) / sizeof *(array)))

/* A growable array; all zero is an empty one. */
#define VECTOR(type)  \
    struct {          \
        type *items;  \
        int count;    \
        int capacity; \
    }

void *vector_grow(Arena *arena, void *items, int *capacity, size_t item_size);

/* `item` is evaluated first, so it may itself push to the vector. */
#define PUSH(arena, vector, ...)                                                            \
    do {                                                                                    \
        __typeof__(*(vector).items) pushed_ = __VA_ARGS__;                                  \
        if ((vector).count == (vector).capacity)                                            \
            (vector).items = vector_grow(arena, (void *)(vector).items, &(vector).capacity, \
                                         sizeof(__typeof__(pushed_)));                      \
        (vector).items[(vector).count++] = pushed_;                                         \
    } while (0)

/* Gives an empty vector room for `room` items, which saves it from growing step by step. */
#define RESERVE(arena, vector, room)                                                       \
    do {                                                                                   \
        (vector).capacity = (room);                                                        \
        (vector).items = NEW_ARRAY(arena, __typeof__(*(vector).items), (vector).capacity); \
    } while (0)

#define LAST(vector) ((vector).items[(vector).count - 1])

/* Loops over copies of the items. The vector must not grow meanwhile. */
#define EACH(item, vector)                                                    \
    for (__typeof__(*(vector).items) *item##_at = (vector).items, item;       \
         (vector).count > 0 && item##_at < (vector).items + (vector).count && \
         (item = *item##_at, true);                                           \
         item##_at++)

typedef VECTOR(const char *) Strings;
typedef VECTOR(int) Ints;

/* A set of the parameters or the returns of one schema. */
typedef uint64_t Mask;
typedef VECTOR(Mask) Masks;

static inline Mask bit(int index) {
    return (Mask)1 << index;
}

static inline int count_bits(Mask mask) {
    return __builtin_popcountll(mask);
}

static inline int first_bit(Mask mask) {
    return __builtin_ctzll(mask);
}

#endif
