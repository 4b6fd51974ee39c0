#include "helpers.h"

#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MIB = 1 << 20, ITEMS = 1001, LARGE_COST = 1 << 20 };

typedef struct {
    int visits[ITEMS];
    int owners[ITEMS];
    int nested_parts[DV_MAX_THREADS];
} visit_log;

static void visit(void *context, int64_t start, int64_t end, int part) {
    visit_log *log = context;
    for (int64_t i = start; i < end; i++) {
        log->visits[i]++;
        log->owners[i] = part;
    }
    log->nested_parts[part] = dv_count_parts(ITEMS, LARGE_COST);
}

/* Returns its argument if three parts each took their third. */
static void *visit_in_thirds(void *token) {
    visit_log log = {0};
    dv_parallel_for(dv_count_parts(ITEMS, LARGE_COST), ITEMS, visit, &log);
    for (int i = 0; i < ITEMS; i++)
        if (log.visits[i] != 1 || log.owners[i] != i / 334 || log.nested_parts[i / 334] != 1)
            return NULL;
    return token;
}

START_TEST(only_large_work_is_split) {
    int initial = dv_thread_count();
    dv_set_thread_count(5);
    ck_assert_int_eq(dv_count_parts(ITEMS, 1), 1);
    ck_assert_int_eq(dv_count_parts(0, LARGE_COST), 1);
    ck_assert_int_eq(dv_count_parts(2, LARGE_COST), 2);
    ck_assert_int_eq(dv_count_parts(INT64_MAX, INT64_MAX), 5);
    dv_set_thread_count(1 << 30);
    ck_assert_int_eq(dv_thread_count(), DV_MAX_THREADS);
    dv_set_thread_count(0);
    ck_assert_int_eq(dv_thread_count(), initial);
}
END_TEST

START_TEST(parts_are_the_same_in_any_thread_and_after_a_fork) {
    dv_set_thread_count(3);
    pthread_t other;
    void *result = NULL;
    ck_assert_int_eq(pthread_create(&other, NULL, visit_in_thirds, s), 0);
    ck_assert_ptr_nonnull(visit_in_thirds(s));
    ck_assert_int_eq(pthread_join(other, &result), 0);
    ck_assert_ptr_nonnull(result);

    pid_t child = fork();
    if (child == 0)
        _exit(visit_in_thirds(s) == NULL);
    int status = -1;
    ck_assert_int_eq(waitpid(child, &status, 0), child);
    ck_assert_int_eq(status, 0);
    dv_set_thread_count(0);
}
END_TEST

START_TEST(tensor_bytes_are_counted) {
    dv_reset_peak_memory();
    size_t before = dv_measure_memory().tensor_bytes;
    dv_tensor *first = dv_zeros(s, DV_SHAPE(MIB));
    dv_tensor *view = dv_narrow(s, first, 0, 0, 1);
    dv_drop(s, dv_zeros(s, DV_SHAPE(10)));
    dv_drop(s, first);
    ck_assert_uint_eq(dv_measure_memory().tensor_bytes - before, sizeof(float) * MIB);
    dv_drop(s, view);
    ck_assert_uint_eq(dv_measure_memory().tensor_bytes, before);
    ck_assert_uint_eq(dv_measure_memory().peak_tensor_bytes - before, sizeof(float) * (MIB + 10));
    dv_reset_peak_memory();
    ck_assert_uint_eq(dv_measure_memory().peak_tensor_bytes, before);
}
END_TEST

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>

START_TEST(sanitizer_sees_a_tensor_freed) {
    dv_tensor *first = dv_zeros(s, DV_SHAPE(100));
    const void *elements = dv_data(first);
    dv_drop(s, first);
    dv_zeros(s, DV_SHAPE(100));
    ck_assert(__asan_address_is_poisoned(elements));
}
END_TEST
#endif

void add_resources_tests(TCase *tests) {
#ifdef __SANITIZE_ADDRESS__
    tcase_add_test(tests, sanitizer_sees_a_tensor_freed);
#endif
    tcase_add_test(tests, only_large_work_is_split);
    tcase_add_test(tests, parts_are_the_same_in_any_thread_and_after_a_fork);
    tcase_add_test(tests, tensor_bytes_are_counted);
}
