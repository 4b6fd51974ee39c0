#include "helpers.h"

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

void add_scope_tests(TCase *tests) {
    tcase_add_test(tests, first_error_sticks_until_reset);
    tcase_add_test(tests, child_inherits_modes_and_hands_up_its_error);
    tcase_add_test(tests, tensors_outlive_their_scope_when_kept_or_retained);
    tcase_add_test(tests, null_scope_is_out_of_memory);
    tcase_add_test(tests, generator_is_seeded_and_shared);
    tcase_add_test(tests, scratch_grows_and_refuses_overflow);
}
