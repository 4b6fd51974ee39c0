/* Counts the calls of malloc in the whole process, those of BLAS and the C library included. */
#include "harness.h"

#include <malloc.h>
#include <pthread.h>
#include <stdatomic.h>

enum { MIB = 1 << 20, WARM_UP_STEPS = 3 };

static atomic_long malloc_calls;

/* NOLINTBEGIN(bugprone-reserved-identifier, readability-inconsistent-*): glibc's names. */
void *__libc_malloc(size_t size);
void *__libc_calloc(size_t count, size_t size);
void *__libc_realloc(void *block, size_t size);

void *malloc(size_t size) {
    malloc_calls++;
    return __libc_malloc(size);
}

void *calloc(size_t count, size_t size) {
    malloc_calls++;
    return __libc_calloc(count, size);
}

void *realloc(void *block, size_t size) {
    malloc_calls++;
    return __libc_realloc(block, size);
}
/* NOLINTEND(bugprone-reserved-identifier, readability-inconsistent-*) */

static size_t heap_bytes(void) {
    struct mallinfo2 heap = mallinfo2();
    return heap.uordblks + heap.hblkhd;
}

typedef struct {
    dv_tensor *filters, *weight;
    dv_optimizer *optimizer;
    dv_scope *step;
} trainer;

static trainer new_trainer(void) {
    dv_set_thread_count(1);
    dv_tensor *filters = dv_set_requires_grad(s, dv_randn(s, DV_SHAPE(4, 1, 3, 3)), true);
    dv_tensor *weight = dv_set_requires_grad(s, dv_randn(s, DV_SHAPE(200, 100)), true);
    dv_optimizer *adamw = dv_adamw_new(s, DV_TENSORS(filters, weight), dv_adamw_defaults(1e-3));
    return (trainer){filters, weight, adamw, dv_scope_open(s)};
}

static void free_trainer(const trainer *model) {
    dv_scope_close(model->step);
    dv_optimizer_free(model->optimizer);
}

static bool train(const trainer *model, int64_t batch) {
    dv_scope *t = model->step;
    dv_scope_reset(t);
    dv_tensor *maps = dv_conv2d(t, dv_randn(t, DV_SHAPE(batch, 1, 12, 12)), model->filters);
    dv_tensor *pooled = dv_max_pool2d(t, dv_relu(t, maps), DV_INTS(2, 2));
    dv_tensor *scores = dv_linear(t, dv_reshape(t, pooled, DV_SHAPE(batch, -1)), model->weight);
    dv_tensor *labels = dv_zeros_with(t, DV_SHAPE(batch), DV_INT64);
    return dv_backward(t, dv_cross_entropy_loss(t, scores, labels)) == DV_OK &&
           dv_optimizer_step(t, model->optimizer) == DV_OK;
}

START_TEST(fixed_shape_loop_stops_calling_malloc) {
    int64_t batch = _i ? 700 : 1;
    trainer model = new_trainer();
    long at_start = malloc_calls;
    bool trained = true;
    for (int step = 0; step < WARM_UP_STEPS; step++)
        trained &= train(&model, batch);
    long when_warm = malloc_calls;
    for (int step = 0; step < 20; step++)
        trained &= train(&model, batch);
    long at_end = malloc_calls;
    ck_assert_msg(trained, "%s", dv_scope_error(model.step));
    ck_assert_int_gt(when_warm, at_start);
    ck_assert_int_eq(at_end, when_warm);
    free_trainer(&model);
}
END_TEST

START_TEST(long_loop_of_changing_shapes_stays_flat) {
    trainer model = new_trainer();
    size_t heap[2], tensors[2];
    bool trained = true;
    for (int phase = 0; phase < 2; phase++) {
        for (int step = 0; step < (phase ? 2000 : 100); step++)
            trained &= train(&model, 1 + step * 7 % 20);
        heap[phase] = heap_bytes();
        tensors[phase] = dv_measure_memory().tensor_bytes;
    }
    ck_assert(trained);
    ck_assert_uint_eq(tensors[1], tensors[0]);
    ck_assert_uint_eq(heap[1], heap[0]);
    free_trainer(&model);
}
END_TEST

static void use_bytes(dv_scope *scope, int64_t count) {
    dv_drop(scope, dv_new_tensor(scope, DV_UINT8, DV_SHAPE(count)));
}

static void use_three_huge_sizes(void) {
    for (int64_t count = 8; count <= 24; count += 8)
        use_bytes(s, count * MIB);
}

START_TEST(huge_blocks_pile_up_only_once_a_loop_needs_them) {
    dv_trim_pool();
    use_three_huge_sizes();
    ck_assert_uint_lt(dv_measure_memory().pooled_bytes, (size_t)32 * MIB);
    use_three_huge_sizes();
    long when_warm = malloc_calls;
    use_three_huge_sizes();
    long at_end = malloc_calls;
    ck_assert_int_eq(at_end, when_warm);
}
END_TEST

START_TEST(pool_keeps_the_latest_blocks_within_its_limit) {
    size_t limit = (size_t)8 * MIB;
    dv_set_pool_limit(limit);
    for (int64_t count = MIB / 8; count < (int64_t)20 * MIB; count += count / 10) {
        use_bytes(s, count);
        ck_assert_uint_le(dv_measure_memory().pooled_bytes, limit);
    }
    use_bytes(s, MIB);
    long before = malloc_calls;
    use_bytes(s, MIB);
    long after = malloc_calls;
    ck_assert_int_eq(after, before);

    size_t untrimmed = heap_bytes();
    dv_trim_pool();
    ck_assert_uint_le(heap_bytes(), untrimmed - MIB);
    dv_set_pool_limit(0);
    use_bytes(s, 1);
    ck_assert_uint_eq(dv_measure_memory().pooled_bytes, 0);
}
END_TEST

static void *fill_thread_cache(void *token) {
    dv_scope *scope = dv_scope_open(NULL);
    for (int i = 0; i < 2000; i++)
        dv_new_tensor(scope, DV_UINT8, DV_SHAPE(4000));
    dv_scope_close(scope);
    return token;
}

START_TEST(thread_that_ends_leaves_no_blocks) {
    size_t before = heap_bytes();
    pthread_t thread;
    ck_assert_int_eq(pthread_create(&thread, NULL, fill_thread_cache, NULL), 0);
    ck_assert_int_eq(pthread_join(thread, NULL), 0);
    ck_assert_uint_gt(dv_measure_memory().pooled_bytes, MIB);
    dv_trim_pool();
    ck_assert_uint_lt(heap_bytes(), before + MIB / 8);
}
END_TEST

void add_pool_tests(TCase *tests) {
    tcase_add_loop_test(tests, fixed_shape_loop_stops_calling_malloc, 0, 2);
    tcase_add_test(tests, long_loop_of_changing_shapes_stays_flat);
    tcase_add_test(tests, huge_blocks_pile_up_only_once_a_loop_needs_them);
    tcase_add_test(tests, pool_keeps_the_latest_blocks_within_its_limit);
    tcase_add_test(tests, thread_that_ends_leaves_no_blocks);
}
