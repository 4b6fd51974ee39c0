#include "helpers.h"

static dv_tensor *typed(dv_dtype dtype, dv_ints shape) {
    return dv_ones_with(s, shape, dtype);
}

START_TEST(promotion_ranks_tensors_above_numbers) {
    dv_tensor *bytes = typed(DV_UINT8, DV_SHAPE(1));
    dv_tensor *floats = typed(DV_FLOAT32, DV_SHAPE(1));
    dv_tensor *mask = typed(DV_BOOL, DV_SHAPE(1));
    EXPECT(dv_add(s, bytes, typed(DV_INT32, DV_SHAPE(1))), "int32[1]", 2);
    EXPECT(dv_add(s, typed(DV_INT64, DV_SHAPE(1)), floats), "float32[1]", 2);
    EXPECT(dv_add(s, floats, typed(DV_FLOAT64, NO_DIMENSIONS)), "float32[1]", 2);
    EXPECT(dv_add(s, bytes, typed(DV_FLOAT64, NO_DIMENSIONS)), "float64[1]", 2);
    EXPECT(dv_add(s, bytes, typed(DV_INT64, NO_DIMENSIONS)), "uint8[1]", 2);
    EXPECT(dv_add(s, bytes, dv_wrap_number(s, dv_float(0.5))), "float32[1]", 1.5);
    EXPECT(dv_add_scalar(s, bytes, 255), "uint8[1]", 0);
    EXPECT(dv_add_scalar(s, bytes, 0.5), "float32[1]", 1.5);
    EXPECT(dv_add(s, mask, mask), "bool[1]", 1);
    EXPECT(dv_add_scalar(s, mask, 2), "int64[1]", 3);
    EXPECT(dv_div(s, bytes, bytes), "float32[1]", 1);
    EXPECT(dv_lt_scalar(s, bytes, 1.5), "bool[1]", 1);
    EXPECT(dv_copy(s, mask, VECTOR(0.5)), "bool[1]", 1);
    EXPECT(dv_fill(s, mask, 0.5), "bool[1]", 1);
}
END_TEST

static void expect_same_bits(dv_tensor *found, dv_tensor *expected) {
    EXPECT(dv_sum(s, dv_ne(s, found, expected)), "int64[]", 0);
}

/* Around the lengths of a vector and of the driver's buffer. */
static const int64_t lengths[] = {1, 3, 8, 17, 127, 256, 257, 700};

START_TEST(results_do_not_depend_on_layout) {
    int64_t length = lengths[_i / 2];
    dv_dtype dtype = _i % 2 ? DV_FLOAT32 : DV_FLOAT64;
    dv_tensor *x = dv_randn_with(s, DV_SHAPE(3, length), dtype);
    dv_tensor *by_columns = dv_t(s, dv_clone(s, dv_t(s, x)));
    expect_same_bits(dv_tanh(s, by_columns), dv_tanh(s, x));
    expect_same_bits(dv_tanh(s, dv_select(s, x, 0, 1)), dv_select(s, dv_tanh(s, x), 0, 1));

    dv_tensor *broadcast[] = {dv_select(s, x, 0, 0), dv_narrow(s, x, 1, 0, 1), dv_sum(s, x),
                              dv_randint_low(s, 1, 9, DV_SHAPE(length))};
    for (int i = 0; i < 4; i++) {
        dv_tensor *full = dv_copy(s, x, broadcast[i]);
        expect_same_bits(dv_div(s, x, broadcast[i]), dv_div(s, x, full));
    }
    dv_tensor *expected = dv_mul(s, x, x);
    expect_same_bits(dv_mul_(s, by_columns, x), expected);
}
END_TEST

START_TEST(any_thread_may_find_the_error) {
    enum { LENGTH = 200000 };
    dv_set_thread_count(3);
    dv_tensor *x = dv_arange(s, LENGTH), *twos = dv_full_like(s, x, 2);
    EXPECT(dv_sum(s, dv_floor_divide(s, dv_mul(s, x, twos), twos)), "int64[]",
           LENGTH * (LENGTH - 1.0) / 2);
    dv_tensor *divisor = dv_sub_scalar(s, x, _i * (LENGTH - 1) / 2);
    EXPECT_ERROR(dv_floor_divide(s, x, divisor), "zero");
    dv_set_thread_count(0);
}
END_TEST

START_TEST(strided_elements_are_read_in_order) {
    dv_tensor *x = dv_t(s, counting(DV_SHAPE(2, 3)));
    EXPECT(dv_add(s, x, VECTOR(10, 20)), "float64[3, 2]", 10, 23, 11, 24, 12, 25);
    EXPECT_EMPTY(dv_add(s, counting(DV_SHAPE(0, 1)), VECTOR(1, 2)), "float64[0, 2]");
}
END_TEST

START_TEST(linear_ops_pass_symbolic_zeros_on) {
    dv_tensor *zero = dv_symbolic_zero(s, DV_FLOAT64, DV_SHAPE(2));
    dv_tensor *product = dv_mul(s, zero, VECTOR(INFINITY, 1));
    ck_assert(dv_is_symbolic_zero(product));
    ck_assert(dv_is_symbolic_zero(dv_view(s, zero, DV_SHAPE(1, 2))));
    EXPECT(dv_exp(s, zero), "float64[2]", 1, 1);
    EXPECT(dv_add_(s, product, VECTOR(3, 4)), "float64[2]", 3, 4);
    EXPECT(zero, "float64[2]", 0, 0);
    EXPECT_ERROR(dv_fill_(s, zero, 1), "shares an absent gradient with a view");
}
END_TEST

void add_elementwise_tests(TCase *tests) {
    tcase_add_test(tests, promotion_ranks_tensors_above_numbers);
    tcase_add_loop_test(tests, results_do_not_depend_on_layout, 0,
                        2 * sizeof lengths / sizeof *lengths);
    tcase_add_loop_test(tests, any_thread_may_find_the_error, 0, 3);
    tcase_add_test(tests, strided_elements_are_read_in_order);
    tcase_add_test(tests, linear_ops_pass_symbolic_zeros_on);
}
