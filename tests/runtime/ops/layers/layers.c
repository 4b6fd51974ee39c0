#include "harness.h"

START_TEST(dropout_keeps_the_mean) {
    dv_native_dropout_result found = dv_native_dropout(s, dv_ones(s, DV_SHAPE(10000)), 0.75, true);
    double mean = 0;
    ck_assert(dv_item(s, dv_mean(s, found.result0), &mean) == DV_OK);
    ck_assert_double_eq_tol(mean, 1, 0.07);
    EXPECT(dv_sum(s, dv_ne(s, found.result0, dv_mul_scalar(s, found.result1, 4))), "int64[]", 0);
    EXPECT(dv_dropout(s, VECTOR(INFINITY, 1), 1, true), "float64[2]", 0, 0);
}
END_TEST

START_TEST(an_open_gate_keeps_its_small_slope) {
    dv_tensor *x = VARIABLE(2, 50);
    EXPECT(gradient_of(dv_glu(s, x), x), "float64[2]", 1, 2 * exp(-50));
}
END_TEST

START_TEST(a_query_that_sees_no_key_gives_zeros) {
    dv_tensor *values = VARIABLE(3, 5), *x = dv_unsqueeze(s, values, 1);
    dv_tensor *mask = dv_gt_scalar(s, counting(DV_SHAPE(2, 2)), 2);
    dv_tensor *result =
        dv_scaled_dot_product_attention_with(s, x, x, x, mask, 0, false, DV_NO_VALUE, false);
    EXPECT(result, "float64[2, 1]", 0, 5);
    EXPECT(gradient_of(result, values), "float64[2]", 0, 1);
}
END_TEST

START_TEST(bad_layers_are_errors) {
    dv_tensor *x = counting(DV_SHAPE(3, 2, 2)), *pair = counting(DV_SHAPE(2, 2, 2));
    EXPECT_ERROR(dv_dropout(s, x, 1.5, false), "not a probability");
    EXPECT_ERROR(dv_dropout(s, x, NAN, true), "not a probability");
    EXPECT_ERROR(dv_glu_with(s, x, 0), "cannot be halved");
    EXPECT_ERROR(dv_prelu(s, x, VECTOR(1, 2, 3)), "one per channel");
    EXPECT_ERROR(dv_scaled_dot_product_attention(s, VECTOR(1), x, x), "sequences of vectors");
    EXPECT_ERROR(dv_scaled_dot_product_attention_with(s, x, x, x, x, 0, true, 1, false),
                 "exclude each other");
    EXPECT_ERROR(dv_scaled_dot_product_attention_with(s, x, pair, pair, DV_NONE, 0, false, 1, true),
                 "do not divide");
    dv_tensor *wide_mask = dv_ones_with(s, DV_SHAPE(2, 3), DV_BOOL);
    EXPECT_ERROR(dv_scaled_dot_product_attention_with(s, x, x, x, wide_mask, 0, false, 1, false),
                 "does not match scores of shape [3, 2, 2]");
}
END_TEST

void add_layers_tests(TCase *tests) {
    tcase_add_test(tests, dropout_keeps_the_mean);
    tcase_add_test(tests, an_open_gate_keeps_its_small_slope);
    tcase_add_test(tests, a_query_that_sees_no_key_gives_zeros);
    tcase_add_test(tests, bad_layers_are_errors);
}
