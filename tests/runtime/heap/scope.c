#include "helpers.h"

#include <pthread.h>
#include <string.h>

START_TEST(first_error_sticks_until_reset) {
    dv_scope *scope = dv_scope_open(NULL);
    ck_assert_ptr_null(dv_add(scope, VECTOR(1, 2), VECTOR(1, 2, 3)));
    ck_assert_ptr_null(dv_neg(scope, VECTOR(1)));
    ck_assert_ptr_null(dv_neg(scope, NULL));
    ck_assert_int_eq(dv_backward(scope, NULL), DV_ERROR_ARGUMENT);
    ck_assert_str_eq(dv_scope_error(scope), "add.Tensor: the shapes [2] and [3] do not broadcast");
    dv_scope_reset(scope);
    EXPECT(dv_neg(scope, VECTOR(1)), "float64[1]", -1);
    dv_scope_close(scope);
}
END_TEST

START_TEST(child_inherits_modes_and_hands_up_its_error) {
    dv_scope *parent = dv_scope_open(NULL);
    ck_assert(dv_set_grad_enabled(parent, false));
    dv_scope *child = dv_scope_open(parent);
    ck_assert(!dv_set_grad_enabled(child, true));
    ck_assert(!dv_grad_enabled(parent));
    dv_neg(child, NULL);
    ck_assert_int_eq(dv_scope_status(parent), DV_OK);
    dv_scope_close(child);
    ck_assert_str_eq(dv_scope_error(parent), "neg: 'self' is NULL");
    child = dv_scope_open(parent);
    ck_assert_int_eq(dv_scope_status(child), DV_ERROR_ARGUMENT);
    dv_scope_close(child);
    dv_scope_close(parent);
}
END_TEST

START_TEST(tensors_outlive_their_scope_when_kept_or_retained) {
    dv_scope *child = dv_scope_open(s);
    dv_tensor *kept = dv_keep(child, dv_neg(child, VECTOR(1)));
    dv_tensor *retained = dv_retain(dv_neg(child, VECTOR(2)));
    dv_tensors listed = dv_own_tensors(s, DV_TENSORS(dv_neg(child, VECTOR(3)), DV_NONE));
    dv_drop(child, retained);
    dv_drop(child, retained);
    dv_scope_close(child);
    EXPECT(kept, "float64[1]", -1);
    EXPECT(retained, "float64[1]", -2);
    EXPECT(listed.items[0], "float64[1]", -3);
    ck_assert_ptr_eq(listed.items[1], DV_NONE);
    dv_release(retained);
}
END_TEST

START_TEST(null_scope_is_out_of_memory) {
    ck_assert_ptr_null(dv_neg(NULL, VECTOR(1)));
    ck_assert_ptr_null(dv_jvp_open(NULL));
    ck_assert_ptr_null(dv_keep(NULL, VECTOR(1)));
    ck_assert_int_eq(dv_backward(NULL, LEAF(1)), DV_ERROR_MEMORY);
    ck_assert_ptr_nonnull(strstr(dv_scope_error(NULL), "out of memory"));
    dv_scope_reset(NULL);
    dv_scope_close(NULL);
}
END_TEST

START_TEST(generator_is_seeded_and_shared) {
    /* SplitMix64 from 0, then xoshiro256**. */
    ck_assert(dv_random_bits(s) == 0x99ec5f36cb75f2b4);
    dv_scope *child = dv_scope_open(s);
    ck_assert(dv_random_bits(child) == 0xbf6e1f784956452a);
    dv_manual_seed(child, 0);
    dv_scope_close(child);
    ck_assert(dv_random_bits(s) == 0x99ec5f36cb75f2b4);
}
END_TEST

START_TEST(scratch_grows_and_refuses_overflow) {
    char *blocks[40];
    for (int i = 0; i < 40; i++)
        memset(blocks[i] = dv_scratch(s, 1000, 1), i, 1000);
    for (int i = 0; i < 40; i++)
        ck_assert(blocks[i][0] == i && blocks[i][999] == i);
    EXPECT_ERROR(dv_scratch(s, INT64_MAX, 8), "cannot allocate");
    EXPECT_ERROR(dv_scratch(s, -1, 8), "cannot allocate");
}
END_TEST

typedef struct {
    dv_scope *root; /* or NULL, for one of the thread's own */
    uint64_t bits;
} draw;

static void *draw_once(void *context) {
    draw *wanted = context;
    dv_scope *root = wanted->root ? wanted->root : dv_scope_open(NULL);
    wanted->bits = dv_random_bits(root);
    dv_scope_close(root);
    return NULL;
}

static uint64_t draw_on_a_thread(dv_scope *root) {
    pthread_t thread;
    draw wanted = {root, 0};
    ck_assert_int_eq(pthread_create(&thread, NULL, draw_once, &wanted), 0);
    ck_assert_int_eq(pthread_join(thread, NULL), 0);
    return wanted.bits;
}

START_TEST(each_thread_has_a_stream_that_follows_the_main_seed) {
    enum { COUNT = 4, SEEDS = 3 };
    uint64_t bits[SEEDS * COUNT];
    for (int seed = 0; seed < SEEDS; seed++) {
        dv_manual_seed(s, seed % 2);
        uint64_t *drawn = bits + (ptrdiff_t)seed * COUNT;
        drawn[0] = dv_random_bits(s);
        drawn[1] = draw_on_a_thread(NULL);
        drawn[2] = draw_on_a_thread(dv_scope_open(NULL));
        drawn[3] = draw_on_a_thread(dv_scope_open(NULL));
    }
    for (int i = 0; i < SEEDS * COUNT; i++)
        for (int j = 0; j < i; j++)
            ck_assert_int_eq(bits[i] == bits[j], i - j == 2 * COUNT);

    dv_scope *seeded = dv_scope_open(NULL);
    dv_manual_seed(seeded, 1);
    ck_assert(draw_on_a_thread(seeded) == bits[COUNT]);
    draw on_main_thread = {0};
    draw_once(&on_main_thread);
    ck_assert(on_main_thread.bits == bits[0]);
}
END_TEST

/* At this size, a drop that took time in proportion to the scope would never finish. */
START_TEST(tensors_are_dropped_in_any_order) {
    enum { COUNT = 1 << 20 };
    static dv_tensor *tensors[COUNT];
    const int64_t strides[] = {1, COUNT - 1, 500009};
    size_t before = dv_measure_memory().tensor_bytes;
    for (int64_t i = 0; i < COUNT; i++)
        tensors[i] = dv_new_tensor(s, DV_UINT8, NO_DIMENSIONS);
    int64_t wrong = 0;
    for (int64_t i = 0; i < COUNT; i++) {
        dv_drop(s, dv_new_tensor(s, DV_UINT8, NO_DIMENSIONS));
        dv_drop(s, tensors[i * strides[_i] % COUNT]);
        wrong += dv_measure_memory().tensor_bytes - before != (size_t)(COUNT - 1 - i);
    }
    ck_assert_int_eq(wrong, 0);
}
END_TEST

START_TEST(each_drop_gives_up_one_reference) {
    enum { COUNT = 500, STEPS = 100000 };
    dv_tensor *tensors[COUNT] = {0}, *stranger = VECTOR(1);
    int references[COUNT] = {0}, live = 0, wrong = 0;
    dv_scope *scope = dv_scope_open(s);
    size_t before = dv_measure_memory().tensor_bytes;
    for (int step = 0; step < STEPS; step++) {
        int i = (int)(dv_random_bits(s) % COUNT);
        if (references[i] == 0) {
            tensors[i] = dv_new_zeroed(scope, DV_UINT8, NO_DIMENSIONS);
            references[i] = 1;
            live++;
        } else if (dv_random_bits(s) % 3 == 0) {
            dv_zero_(scope, tensors[i]);
            references[i]++;
        } else {
            dv_drop(scope, tensors[i]);
            live -= --references[i] == 0;
        }
        dv_drop(scope, stranger);
        wrong += dv_measure_memory().tensor_bytes - before != (size_t)live;
    }
    ck_assert_int_eq(wrong, 0);
    dv_scope_close(scope);
    ck_assert_uint_eq(dv_measure_memory().tensor_bytes, before);
}
END_TEST

void add_scope_tests(TCase *tests) {
    tcase_add_test(tests, first_error_sticks_until_reset);
    tcase_add_test(tests, child_inherits_modes_and_hands_up_its_error);
    tcase_add_test(tests, tensors_outlive_their_scope_when_kept_or_retained);
    tcase_add_test(tests, null_scope_is_out_of_memory);
    tcase_add_test(tests, generator_is_seeded_and_shared);
    tcase_add_test(tests, scratch_grows_and_refuses_overflow);
    tcase_add_test(tests, each_thread_has_a_stream_that_follows_the_main_seed);
    tcase_add_loop_test(tests, tensors_are_dropped_in_any_order, 0, 3);
    tcase_add_test(tests, each_drop_gives_up_one_reference);
}
