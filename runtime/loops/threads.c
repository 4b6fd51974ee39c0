#define _DEFAULT_SOURCE /* for syscall */
#include <derivc/kernel.h>
#include <derivc/resources.h>
#include <pthread.h>
#include <stdatomic.h>

#ifdef _OPENMP
#include <omp.h>
#include <semaphore.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>
#endif

/* Less work than this takes no longer than waking a thread. */
enum { SMALLEST_PART_COST = 1 << 16 };

static atomic_int chosen_count; /* 0 for the default */
static int default_count = 1;
static _Thread_local bool is_in_part;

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

typedef struct {
    int parts;
    int64_t count;
    dv_parallel_body *body;
    void *context;
} job;

static int64_t start_of_part(const job *work, int part) {
    int64_t longer = work->count % work->parts;
    return work->count / work->parts * part + (part < longer ? part : longer);
}

static void run_part(const job *work, int part) {
    bool was_in_part = is_in_part;
    is_in_part = true;
    work->body(work->context, start_of_part(work, part), start_of_part(work, part + 1), part);
    is_in_part = was_in_part;
}

#ifdef _OPENMP

static int64_t nanoseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (int64_t)now.tv_sec * 1000000000 + now.tv_nsec;
}

/* Where other programs hold the CPUs, a team waits for the scheduler at each job, which can take a
 * hundred times as long as the work. So a leader pays for the time that its team has lost, by
 * taking all parts itself for PENALTY times as long. Delays that are few stay within its credit. */
enum { PENALTY = 16, CREDIT = 200000000, SHORTEST_DELAY = 500000, LONGEST_DELAY = 10000000 };
static _Thread_local int64_t alone_until;

/* False, with nothing done, if the leader is to work alone. */
static bool lead_team(const job *work) {
    int64_t start = nanoseconds(), worked = 0;
    if (start < alone_until)
        return false;
        /* The whole team, even for fewer parts: OpenMP ends the threads that a team leaves out. */
#pragma omp parallel for schedule(static, 1) num_threads(dv_thread_count()) reduction(+ : worked)
    for (int part = 0; part < work->parts; part++) {
        worked -= nanoseconds();
        run_part(work, part);
        worked += nanoseconds();
    }
    int64_t end = nanoseconds(), lost = end - start - worked;
    if (lost > SHORTEST_DELAY)
        alone_until = (alone_until > end - CREDIT ? alone_until : end - CREDIT) +
                      PENALTY * (lost < LONGEST_DELAY ? lost : LONGEST_DELAY);
    return true;
}

/* GCC's OpenMP keeps a team for each thread that has led one, in our code or the host's. After a
 * fork the team is gone, and its leader would wait for it for ever. So the thread that forked,
 * which is the child's first, hands its jobs to a new one. */
static bool is_forked;
static struct {
    bool exists, has_led;
    sem_t asked, done;
    const job *work;
} deputy;

static void wait_for(sem_t *semaphore) {
    while (sem_wait(semaphore) != 0) { /* a signal came */
    }
}

static void *deputise(void *unused) {
    for (;;) {
        wait_for(&deputy.asked);
        deputy.has_led = lead_team(deputy.work);
        sem_post(&deputy.done);
    }
    return unused;
}

/* False, with nothing done, if there is no thread to lead, or the team would be slower. */
static bool run_side_by_side(const job *work) {
    if (!is_forked || syscall(SYS_gettid) != syscall(SYS_getpid))
        return lead_team(work);
    pthread_t thread;
    if (!deputy.exists && (sem_init(&deputy.asked, 0, 0) || sem_init(&deputy.done, 0, 0) ||
                           pthread_create(&thread, NULL, deputise, NULL)))
        return false;
    deputy.exists = true;
    deputy.work = work;
    sem_post(&deputy.asked);
    wait_for(&deputy.done);
    return deputy.has_led;
}

static void note_fork(void) {
    is_forked = true;
    deputy.exists = false;
}

/* The library may be loaded after the fork. proc(5) describes these flags. */
static bool has_forked_since_exec(void) {
    enum { PF_FORKNOEXEC = 0x40 };
    unsigned flags = 0;
    FILE *file = fopen("/proc/self/stat", "re");
    if (!file)
        return false;
    int found = fscanf(file, "%*[^)]) %*s %*s %*s %*s %*s %*s %u", &flags);
    (void)fclose(file);
    return found == 1 && (flags & PF_FORKNOEXEC);
}

__attribute__((constructor)) static void start_threads(void) {
    default_count = omp_get_max_threads();
    is_forked = has_forked_since_exec();
    pthread_atfork(NULL, NULL, note_fork);
}

#else

static bool run_side_by_side(const job *work) {
    (void)work;
    return false;
}

#endif

void dv_parallel_for(int parts, int64_t count, dv_parallel_body *body, void *context) {
    job work = {parts, count, body, context};
    if (parts <= 1)
        body(context, 0, count, 0);
    else if (!run_side_by_side(&work))
        for (int part = 0; part < parts; part++)
            run_part(&work, part);
}
