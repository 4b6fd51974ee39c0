#include "harness.h"

START_TEST(constants_take_their_dtype_from_the_value_or_the_model) {
    EXPECT(dv_zeros(s, DV_SHAPE(2)), "float32[2]", 0, 0);
    EXPECT(dv_full(s, DV_SHAPE(2), 7), "int64[2]", 7, 7);
    EXPECT(dv_full(s, NO_DIMENSIONS, dv_bool(true)), "bool[]", 1);
    EXPECT(dv_scalar_tensor(s, 3), "float32[]", 3);
    EXPECT(dv_ones_like(s, INDICES(4, 5)), "int64[2]", 1, 1);
    EXPECT(dv_new_full(s, VECTOR(1), DV_SHAPE(1, 2), 2.5), "float64[1, 2]", 2.5, 2.5);
    EXPECT(dv_eye_m(s, 2, 3), "float32[2, 3]", 1, 0, 0, 0, 1, 0);
    EXPECT_EMPTY(dv_eye(s, 0), "float32[0, 0]");
    EXPECT_ERROR(dv_zeros(s, DV_SHAPE(-1)), "[-1]");
    EXPECT_ERROR(dv_eye(s, INT64_MAX), "eye");
}
END_TEST

START_TEST(ranges_count_exactly) {
    EXPECT(dv_arange(s, 3), "int64[3]", 0, 1, 2);
    EXPECT(dv_arange_start_step_with(s, 5, 0, -2, DV_INT32), "int32[3]", 5, 3, 1);
    EXPECT(dv_arange_start(s, 0.5, 2), "float32[2]", 0.5, 1.5);
    EXPECT(dv_arange_start_step_with(s, INT64_MIN, 1, INT64_MAX, DV_NO_DTYPE), "int64[2]", -0x1p63,
           -1);
    EXPECT_EMPTY(dv_arange(s, 0), "int64[0]");
    EXPECT_ERROR(dv_arange(s, -1), "cannot count from 0 to -1");
    EXPECT_ERROR(dv_arange(s, INFINITY), "cannot count");
    EXPECT_ERROR(dv_arange_start(s, INT64_MIN, INT64_MAX), "cannot count");
    EXPECT_ERROR(dv_arange_start_step_with(s, 0, 1, 0, DV_NO_DTYPE), "in steps of 0");
}
END_TEST

static double mean_of(dv_tensor *tensor) {
    double mean = NAN;
    ck_assert_int_eq(dv_item(s, dv_mean_with(s, tensor, DV_FLOAT64), &mean), DV_OK);
    return mean;
}

/* The bounds are five standard errors wide. */
START_TEST(random_numbers_have_their_distributions) {
    dv_ints many = DV_SHAPE(40001);
    dv_tensor *normal = dv_randn(s, many);
    ck_assert_double_eq_tol(mean_of(normal), 0, 0.025);
    ck_assert_double_eq_tol(mean_of(dv_pow(s, normal, 2)), 1, 0.036);
    ck_assert_double_eq_tol(mean_of(dv_lt_scalar(s, normal, 1)), 0.8413, 0.0092);
    ck_assert_double_eq_tol(mean_of(dv_rand(s, many)), 0.5, 0.0073);
    dv_tensor *dice = dv_randint_low(s, -2, 2, many);
    for (int face = -2; face < 2; face++)
        ck_assert_double_eq_tol(mean_of(dv_eq_scalar(s, dice, face)), 0.25, 0.011);
    EXPECT(dv_sort(s, dv_randperm(s, 6)).values, "int64[6]", 0, 1, 2, 3, 4, 5);
    ck_assert_double_lt(mean_of(dv_eq(s, dv_randperm(s, 100), dv_arange(s, 100))), 0.1);
}
END_TEST

START_TEST(uniform_never_rounds_up_to_its_upper_bound) {
    dv_tensor *draws = dv_uniform_with_(s, dv_zeros(s, DV_SHAPE(100)), 1, 1 + 0x1p-23);
    ck_assert_double_eq(mean_of(dv_eq_scalar(s, draws, 1)), 1);
}
END_TEST

START_TEST(a_seed_repeats_the_draws) {
    dv_manual_seed(s, 7);
    dv_tensor *first = dv_rand(s, DV_SHAPE(2)), *second = dv_rand_like(s, first);
    dv_manual_seed(s, 7);
    EXPECT(dv_eq(s, first, dv_rand(s, DV_SHAPE(2))), "bool[2]", 1, 1);
    EXPECT(dv_eq(s, first, second), "bool[2]", 0, 0);
}
END_TEST

START_TEST(impossible_draws_are_errors) {
    EXPECT_ERROR(dv_randint(s, 0, DV_SHAPE(1)), "holds no integer");
    EXPECT_ERROR(dv_randperm_with(s, 257, DV_UINT8), "uint8 cannot hold");
    EXPECT_ERROR(dv_randperm(s, -1), "negative");
    EXPECT_ERROR(dv_randn_like(s, INDICES(1)), "not int64");
    EXPECT_ERROR(dv_uniform_with(s, VECTOR(1), 2, 1), "not a finite interval");
}
END_TEST

void add_creation_tests(TCase *tests) {
    tcase_add_test(tests, constants_take_their_dtype_from_the_value_or_the_model);
    tcase_add_test(tests, ranges_count_exactly);
    tcase_add_test(tests, random_numbers_have_their_distributions);
    tcase_add_test(tests, uniform_never_rounds_up_to_its_upper_bound);
    tcase_add_test(tests, a_seed_repeats_the_draws);
    tcase_add_test(tests, impossible_draws_are_errors);
}
