#include "harness.h"

/* The sizes pass the lengths at which runs and rows are halved and columns tiled. Sums of small
 * integers are exact, so adding the slices one by one must give the same. */
START_TEST(sums_agree_with_adding_slices_for_every_set_of_dimensions) {
    dv_tensor *x = dv_randint_low_with(s, -9, 10, DV_SHAPE(3, 35, 1, 530), DV_FLOAT32);
    int64_t dims[4], count = 0;
    dv_tensor *expected = x;
    for (int dim = 0; dim < 4; dim++) {
        if (!(_i >> dim & 1))
            continue;
        dims[count++] = dim;
        dv_tensors slices = dv_split_with(s, expected, 1, dim);
        expected = slices.items[0];
        for (int64_t i = 1; i < slices.count; i++)
            expected = dv_add(s, expected, slices.items[i]);
    }
    dv_tensor *found = dv_sum_dim_with(s, x, (dv_ints){dims, count}, true, DV_NO_DTYPE);
    ck_assert_str_eq(dv_describe(found).text, dv_describe(expected).text);
    EXPECT(dv_sum(s, dv_ne(s, found, expected)), "int64[]", 0);
}
END_TEST

/* One running float32 total would be off by 1%. */
START_TEST(long_sums_stay_accurate_in_both_directions) {
    dv_tensor *tenths = dv_full(s, DV_SHAPE(1 << 20, 2), 0.1);
    EXPECT(dv_mean(s, tenths), "float32[]", 0.1);
    EXPECT(dv_mean_dim(s, tenths, DV_INTS(0)), "float32[2]", 0.1, 0.1);
}
END_TEST

START_TEST(sums_widen_integers_and_accept_any_shape) {
    dv_tensor *bytes = dv_to(s, VECTOR(200, 100), DV_UINT8);
    EXPECT(dv_sum(s, bytes), "int64[]", 300);
    EXPECT(dv_sum_with(s, bytes, DV_UINT8), "uint8[]", 44);
    EXPECT(dv_sum_with(s, VECTOR(1, -1), DV_BOOL), "bool[]", 1);
    EXPECT(dv_sum_dim(s, counting(DV_SHAPE(0, 2)), DV_INTS(0)), "float64[2]", 0, 0);
    EXPECT(dv_sum_dim(s, dv_scalar_tensor(s, 4), DV_INTS(-1)), "float32[]", 4);
    EXPECT(dv_sum_to_size(s, counting(DV_SHAPE(2, 2, 2)), DV_SHAPE(2, 1)), "float64[2, 1]", 10, 18);
    EXPECT(dv_mean(s, counting(DV_SHAPE(0))), "float64[]", NAN);
    EXPECT_ERROR(dv_mean(s, bytes), "floating-point");
    EXPECT_ERROR(dv_sum_dim(s, bytes, DV_INTS(0, -1)), "names a dimension twice");
    EXPECT_ERROR(dv_sum_to_size(s, bytes, DV_SHAPE(3)), "[3] does not broadcast to [2]");
}
END_TEST

START_TEST(the_maximum_is_the_first_of_equals_or_of_nans) {
    dv_tensor *x = dv_view(s, VECTOR(1, 5, 5, NAN, 9, NAN), DV_SHAPE(2, 3));
    dv_max_dim_result largest = dv_max_dim(s, x, 1);
    EXPECT(largest.values, "float64[2]", 5, NAN);
    EXPECT(largest.indices, "int64[2]", 1, 0);
    EXPECT(dv_argmax(s, x), "int64[]", 3);
    EXPECT(dv_argmax_with(s, x, 0, true), "int64[1, 3]", 1, 1, 1);
    EXPECT_EMPTY(dv_max_dim(s, counting(DV_SHAPE(0, 2)), 1).values, "float64[0]");
    EXPECT_ERROR(dv_max_dim(s, counting(DV_SHAPE(0, 2)), 0),
                 "dimension 0 of float64[0, 2] is empty");
}
END_TEST

START_TEST(sorting_puts_nan_above_infinity_and_ties_the_zeros) {
    dv_tensor *x = VECTOR(0.0, NAN, -0.0, -INFINITY, INFINITY, -NAN, -2);
    EXPECT(dv_sort(s, x).indices, "int64[7]", 3, 6, 0, 2, 4, 1, 5);
    EXPECT(dv_sort_with(s, x, 0, true).indices, "int64[7]", 1, 5, 4, 0, 2, 6, 3);
    EXPECT(dv_sort(s, dv_to(s, VECTOR(1, -1, 0), DV_INT32)).values, "int32[3]", -1, 0, 1);
}
END_TEST

START_TEST(a_long_sort_is_stable) {
    enum { COUNT = 1001 };
    dv_sort_result sorted = dv_sort(s, dv_randint_low(s, -5, 5, DV_SHAPE(COUNT)));
    int64_t ranks[COUNT];
    dv_tensor *by_value_then_position = dv_add_with(s, sorted.indices, sorted.values, COUNT);
    ck_assert_int_eq(dv_read_i64(s, by_value_then_position, ranks, COUNT), DV_OK);
    for (int i = 1; i < COUNT; i++)
        ck_assert_int_lt(ranks[i - 1], ranks[i]);
}
END_TEST

void add_reduction_tests(TCase *tests) {
    tcase_add_loop_test(tests, sums_agree_with_adding_slices_for_every_set_of_dimensions, 1, 16);
    tcase_add_test(tests, long_sums_stay_accurate_in_both_directions);
    tcase_add_test(tests, sums_widen_integers_and_accept_any_shape);
    tcase_add_test(tests, the_maximum_is_the_first_of_equals_or_of_nans);
    tcase_add_test(tests, sorting_puts_nan_above_infinity_and_ties_the_zeros);
    tcase_add_test(tests, a_long_sort_is_stable);
}
