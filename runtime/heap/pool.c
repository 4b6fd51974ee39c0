/* Sizes are rounded up to classes. Each thread keeps some small blocks, with no lock. All others
 * lie in one shared store, which frees those that it has held longest when it is full. */
#include "heap/pool.h"

#include <derivc/resources.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

enum {
    STEPS_PER_DOUBLING = 8,
    CLASS_COUNT = 64 * STEPS_PER_DOUBLING,
    THREAD_LIMIT = 4 << 20,
    DEFAULT_LIMIT = 256 << 20,
    HUGE_SIZE = 4 << 20,
};

typedef struct {
    int index;
    size_t size;
} size_class;

atomic_size_t dv_pool_limit = DEFAULT_LIMIT;
_Thread_local dv_thread_cache dv_own_cache;
static pthread_key_t thread_end;
static bool has_thread_end;

static pthread_mutex_t store_lock = PTHREAD_MUTEX_INITIALIZER;
static dv_idle_block *stored[CLASS_COUNT];
static dv_idle_block ages = {.older = &ages,
                             .newer = &ages}; /* a ring; `ages.newer` is the oldest */
static size_t stored_bytes;
/* Blocks that were given up for one of another class, and not yet missed. */
static unsigned traded[CLASS_COUNT];

/* A sanitizer must see each block freed. The program may have one even if this library has not. */
/* NOLINTNEXTLINE(bugprone-reserved-identifier): AddressSanitizer and LeakSanitizer define it. */
__attribute__((weak, visibility("default"))) void __lsan_do_leak_check(void);

static size_class class_of(size_t size) {
    size_t last = size - 1;
    int top_bit = 63 - __builtin_clzll(last | STEPS_PER_DOUBLING << DV_SMALLEST_STEP_BITS);
    int step_bits = top_bit - __builtin_ctz(STEPS_PER_DOUBLING);
    size_t steps = last >> step_bits;
    return (size_class){(step_bits - DV_SMALLEST_STEP_BITS) * STEPS_PER_DOUBLING + (int)steps,
                        (steps + 1) << step_bits};
}

/* ---- The shared store ---- */

static void lock_store(void) {
    pthread_mutex_lock(&store_lock);
}

static void unlock_store(void) {
    pthread_mutex_unlock(&store_lock);
}

static dv_idle_block *remove_from_store(dv_idle_block *block) {
    *block->link = block->next;
    if (block->next)
        block->next->link = block->link;
    block->older->newer = block->newer;
    block->newer->older = block->older;
    stored_bytes -= block->size;
    return block;
}

static void shrink_store(size_t bytes) {
    for (dv_idle_block *oldest = ages.newer; stored_bytes > bytes;) {
        dv_idle_block *removed = remove_from_store(oldest);
        oldest = removed->newer;
        free(removed);
    }
}

static void add_to_store(dv_idle_block *block, size_class class) {
    lock_store();
    dv_idle_block **first = &stored[class.index];
    *block = (dv_idle_block){*first, first, ages.older, &ages, class.size};
    if (*first)
        (*first)->link = &block->next;
    *first = block;
    ages.older->newer = block;
    ages.older = block;
    stored_bytes += class.size;
    shrink_store(dv_pool_limit);
    unlock_store();
}

/* A new huge block takes the place of idle ones, so that work which is done once needs little more
 * memory than its tensors. One that is missed later comes back for good, so a loop soon has all. */
static void make_room(size_class class) {
    if (traded[class.index] > 0) {
        traded[class.index]--;
        return;
    }
    size_t freed = 0;
    for (dv_idle_block *block = ages.newer, *next = NULL; block != &ages && freed < class.size;
         block = next) {
        next = block->newer;
        if (block->size < HUGE_SIZE)
            continue;
        traded[class_of(block->size).index]++;
        freed += block->size;
        free(remove_from_store(block));
    }
}

static void *take_from_store(size_class class) {
    lock_store();
    void *block = stored[class.index] ? remove_from_store(stored[class.index]) : NULL;
    if (!block && class.size >= HUGE_SIZE)
        make_room(class);
    unlock_store();
    return block;
}

/* ---- A thread's cache ---- */

static void empty_cache(void *context) {
    dv_thread_cache *cache = context;
    for (int index = 0; index < DV_SMALL_CLASS_COUNT; index++)
        for (dv_idle_block *block = cache->classes[index], *next = NULL; block; block = next) {
            next = block->next;
            free(block);
        }
    *cache = (dv_thread_cache){0};
}

__attribute__((constructor)) static void start_pool(void) {
    has_thread_end = pthread_key_create(&thread_end, empty_cache) == 0;
    pthread_atfork(lock_store, unlock_store, unlock_store);
}

/* A thread may end after the library has been unloaded. */
__attribute__((destructor)) static void stop_pool(void) {
    if (has_thread_end)
        pthread_key_delete(thread_end);
}

/* ---- The pool ---- */

bool dv_pool_serves(size_t size) {
    return size <= atomic_load_explicit(&dv_pool_limit, memory_order_relaxed) &&
           !__lsan_do_leak_check;
}

void *dv_take_from_pool(size_t size) {
    size_class class = class_of(size);
    dv_idle_block *block =
        class.index < DV_SMALL_CLASS_COUNT ? dv_own_cache.classes[class.index] : NULL;
    if (block) {
        dv_own_cache.classes[class.index] = block->next;
        dv_own_cache.bytes -= class.size;
        return block;
    }
    block = take_from_store(class);
    return block ? block : malloc(class.size);
}

void dv_return_to_pool(void *block, size_t size) {
    size_class class = class_of(size);
    if (dv_own_cache.limit == 0 && has_thread_end &&
        pthread_setspecific(thread_end, &dv_own_cache) == 0)
        dv_own_cache.limit = THREAD_LIMIT;
    if (class.index >= DV_SMALL_CLASS_COUNT ||
        dv_own_cache.bytes + class.size > dv_own_cache.limit) {
        add_to_store(block, class);
        return;
    }
    ((dv_idle_block *)block)->next = dv_own_cache.classes[class.index];
    dv_own_cache.classes[class.index] = block;
    dv_own_cache.bytes += class.size;
}

size_t dv_pooled_bytes(void) {
    lock_store();
    size_t bytes = stored_bytes + dv_own_cache.bytes;
    unlock_store();
    return bytes;
}

void dv_set_pool_limit(size_t bytes) {
    lock_store();
    dv_pool_limit = bytes < PTRDIFF_MAX ? bytes : PTRDIFF_MAX;
    shrink_store(dv_pool_limit);
    unlock_store();
}

void dv_trim_pool(void) {
    empty_cache(&dv_own_cache);
    lock_store();
    shrink_store(0);
    unlock_store();
}
