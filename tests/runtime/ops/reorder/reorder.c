#include "harness.h"

START_TEST(extreme_offsets_and_shifts_do_not_overflow) {
    dv_tensor *x = counting(DV_SHAPE(2, 3));
    EXPECT_EMPTY(dv_diagonal_with(s, x, INT64_MIN, 0, 1), "float64[0]");
    EXPECT(dv_tril_with(s, x, INT64_MAX), "float64[2, 3]", 0, 1, 2, 3, 4, 5);
    EXPECT(dv_triu_with(s, x, INT64_MAX), "float64[2, 3]", 0, 0, 0, 0, 0, 0);
    EXPECT(dv_roll(s, x, DV_INTS(INT64_MIN)), "float64[2, 3]", 2, 3, 4, 5, 0, 1);
    EXPECT(dv_unfold(s, x, 0, 1, INT64_MAX), "float64[1, 3, 1]", 0, 1, 2);
    EXPECT_ERROR(dv_constant_pad_nd(s, x, DV_INTS(INT64_MAX, 0)), "cannot be padded");
    EXPECT_ERROR(dv_constant_pad_nd(s, x, DV_INTS(INT64_MIN, INT64_MAX)), "cannot be padded");
}
END_TEST

START_TEST(reordering_reads_any_layout_and_dtype) {
    dv_tensor *x = dv_t(s, dv_to(s, counting(DV_SHAPE(2, 2)), DV_UINT8));
    EXPECT(dv_flip(s, x, DV_INTS(0)), "uint8[2, 2]", 1, 3, 0, 2);
    EXPECT(dv_roll(s, x, DV_INTS(1)), "uint8[2, 2]", 3, 0, 2, 1);
    EXPECT(dv_repeat(s, x, DV_INTS(1, 2)), "uint8[2, 4]", 0, 2, 0, 2, 1, 3, 1, 3);
    EXPECT(dv_constant_pad_nd_with(s, x, DV_INTS(1, -1), 9), "uint8[2, 2]", 9, 0, 9, 1);
    EXPECT(dv_reflection_pad1d(s, x, DV_INTS(1, 0)), "uint8[2, 3]", 2, 0, 2, 3, 1, 3);
    EXPECT(dv_replication_pad1d(s, x, DV_INTS(-1, 1)), "uint8[2, 2]", 2, 2, 3, 3);
}
END_TEST

START_TEST(blocks_of_any_rank_and_dtype_share_a_diagonal) {
    dv_tensor *column = dv_t(s, counting(DV_SHAPE(1, 2))), *hollow = counting(DV_SHAPE(0, 1));
    EXPECT(dv_block_diag(s, DV_TENSORS(INDICES(7, 8), hollow, column, dv_scalar_tensor(s, 9))),
           "float64[4, 5]", 7, 8, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 1, 0, 0, 0, 0, 0, 9);
    EXPECT_EMPTY(dv_block_diag(s, DV_EMPTY(dv_tensors)), "float32[1, 0]");
    EXPECT_ERROR(dv_block_diag(s, DV_TENSORS(column, counting(DV_SHAPE(1, 1, 1)))),
                 "block 1 is float64[1, 1, 1]");
}
END_TEST

START_TEST(arguments_that_would_read_outside_are_errors) {
    dv_tensor *x = counting(DV_SHAPE(2, 3));
    EXPECT_ERROR(dv_reflection_pad1d(s, x, DV_INTS(3, 0)),
                 "float64[2, 3] cannot be padded by [3, 0]");
    EXPECT_ERROR(dv_replication_pad1d(s, counting(DV_SHAPE(2, 0)), DV_INTS(1, 1)),
                 "cannot be padded");
    EXPECT_ERROR(dv_reflection_pad1d_backward(s, x, x, DV_INTS(1, 1)), "must have shape [2, 5]");
    EXPECT_ERROR(dv_as_strided(s, x, DV_SHAPE(2, 2), DV_INTS(5, 1)), "as_strided");
    EXPECT_ERROR(dv_as_strided(s, x, DV_SHAPE(2), DV_INTS(-1)), "as_strided");
    EXPECT_ERROR(dv_unfold(s, x, 1, 4, 1), "no windows of size 4");
    EXPECT_ERROR(dv_diagonal_with(s, x, 0, 1, -1), "two different dimensions");
    EXPECT_ERROR(dv_select_scatter(s, x, x, 0, 0), "'src' must have shape [3]");
    EXPECT_ERROR(dv_roll_with(s, x, DV_INTS(1, 1), DV_INTS(0, 1, 0)), "do not match");
}
END_TEST

START_TEST(as_strided_differentiates_through_offsets_and_aliases) {
    dv_tensor *x = dv_set_requires_grad(s, counting(DV_SHAPE(4)), true);
    dv_tensor *aliased = dv_expand(s, dv_narrow(s, x, 0, 1, 3), DV_SHAPE(2, 3));
    dv_tensor *picked = dv_as_strided_with(s, aliased, DV_SHAPE(2, 2), DV_INTS(1, 1), 1);
    EXPECT(picked, "float64[2, 2]", 1, 2, 2, 3);
    EXPECT(gradient_of(picked, x), "float64[4]", 0, 1, 2, 1);
}
END_TEST

void add_reorder_tests(TCase *tests) {
    tcase_add_test(tests, extreme_offsets_and_shifts_do_not_overflow);
    tcase_add_test(tests, reordering_reads_any_layout_and_dtype);
    tcase_add_test(tests, blocks_of_any_rank_and_dtype_share_a_diagonal);
    tcase_add_test(tests, arguments_that_would_read_outside_are_errors);
    tcase_add_test(tests, as_strided_differentiates_through_offsets_and_aliases);
}
