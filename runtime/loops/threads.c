#include <derivc/kernel.h>
#include <derivc/resources.h>
#include <pthread.h>
#include <stdatomic.h>

#ifdef _OPENMP
#include <omp.h>
#endif

/* Less work than this takes no longer than waking a thread. */
enum { SMALLEST_PART_COST = 1 << 16 };

static atomic_int chosen_count; /* 0 for the default */
static int default_count = 1;
static _Thread_local bool is_in_part;

#ifdef _OPENMP
/* OpenMP's threads do not survive a fork, and the child would wait for them for ever. */
static atomic_bool has_started_threads;
static bool has_lost_threads;

static void note_fork(void) {
    has_lost_threads = has_started_threads;
}

__attribute__((constructor)) static void start_threads(void) {
    default_count = omp_get_max_threads();
    pthread_atfork(NULL, NULL, note_fork);
}
#endif

void dv_set_thread_count(int count) {
    chosen_count = count;
}

int dv_thread_count(void) {
    int count = chosen_count;
    if (count < 1)
        count = default_count;
    return count < DV_MAX_THREADS ? count : DV_MAX_THREADS;
}

int dv_count_parts(int64_t count, int64_t item_cost) {
    int64_t cost = 0;
    if (__builtin_mul_overflow(count, item_cost, &cost))
        cost = INT64_MAX;
    int64_t worthwhile = cost / SMALLEST_PART_COST < count ? cost / SMALLEST_PART_COST : count;
    if (worthwhile < 2 || is_in_part)
        return 1;
    int threads = dv_thread_count();
    return worthwhile < threads ? (int)worthwhile : threads;
}

static int64_t start_of_part(int part, int parts, int64_t count) {
    return count / parts * part + (part < count % parts ? part : count % parts);
}

void dv_parallel_for(int parts, int64_t count, dv_parallel_body *body, void *context) {
    if (parts <= 1) {
        body(context, 0, count, 0);
        return;
    }
#ifdef _OPENMP
    has_started_threads = true;
    /* The whole team, even for fewer parts: OpenMP ends the threads that a team leaves out. */
#pragma omp parallel for schedule(static, 1) num_threads(dv_thread_count()) if (!has_lost_threads)
#endif
    for (int part = 0; part < parts; part++) {
        bool was_in_part = is_in_part;
        is_in_part = true;
        body(context, start_of_part(part, parts, count), start_of_part(part + 1, parts, count),
             part);
        is_in_part = was_in_part;
    }
}
