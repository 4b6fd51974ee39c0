#include "harness.h"

START_TEST(integers_stay_integers_until_they_are_divided) {
    dv_tensor *x = INDICES(-3, 4);
    EXPECT(dv_pow(s, x, 3), "int64[2]", -27, 64);
    EXPECT(dv_pow(s, x, -1.0), "float32[2]", -1.0 / 3, 0.25);
    EXPECT(dv_div_scalar(s, x, 2), "float32[2]", -1.5, 2);
    EXPECT(dv_mul(s, dv_abs(s, x), dv_sgn(s, x)), "int64[2]", -3, 4);
    EXPECT(dv_rsub_scalar(s, dv_relu(s, x), 1), "int64[2]", 1, -3);
    EXPECT_ERROR(dv_pow(s, x, -1), "negative integer power");
}
END_TEST

START_TEST(comparisons_and_logic_give_bool) {
    dv_tensor *x = VECTOR(0, 0.5, NAN), *positive = dv_gt_scalar(s, x, 0);
    EXPECT(positive, "bool[3]", 0, 1, 0);
    EXPECT(dv_ne(s, x, x), "bool[3]", 0, 0, 1);
    EXPECT(dv_logical_xor(s, x, positive), "bool[3]", 0, 0, 1);
    EXPECT(dv_bitwise_not(s, positive), "bool[3]", 1, 0, 1);
    EXPECT(dv_bitwise_not(s, dv_to(s, positive, DV_UINT8)), "uint8[3]", 255, 254, 255);
    EXPECT(dv_bitwise_and_scalar(s, INDICES(6, -1), 3), "int64[2]", 2, 3);
    EXPECT(dv_where_scalar(s, positive, 1, 2.5), "float32[3]", 2.5, 1, 2.5);
    EXPECT(dv_copy_(s, dv_zeros_like(s, positive), x), "bool[3]", 0, 1, 1);
    EXPECT_ERROR(dv_bitwise_or(s, x, x), "float64");
    EXPECT_ERROR(dv_bitwise_or_scalar(s, INDICES(1), 0.5), "not implemented for float32");
    EXPECT_ERROR(dv_neg(s, positive), "bool");
}
END_TEST

static dv_tensor *leaf(dv_tensor *values) {
    return dv_set_requires_grad(s, values, true);
}

START_TEST(saturated_activations_keep_their_slopes) {
    dv_tensor *x = leaf(VECTOR(-40, 0, 40, INFINITY));
    EXPECT(gradient_of(dv_tanh(s, x), x), "float64[4]", 4 * exp(-80), 1, 4 * exp(-80), 0);
    EXPECT(gradient_of(dv_sigmoid(s, x), x), "float64[4]", exp(-40), 0.25, exp(-40), 0);
}
END_TEST

START_TEST(smooth_points_have_derivatives_of_every_order) {
    dv_tensor *x = leaf(VECTOR(0));
    dv_tensor *curvature = gradient_of(gradient_of(dv_tanh(s, x), x), x);
    EXPECT(gradient_of(curvature, x), "float64[1]", -2);
    curvature = gradient_of(gradient_of(dv_pow(s, x, 2), x), x);
    EXPECT(curvature, "float64[1]", 2);
    EXPECT(gradient_of(curvature, x), "float64[1]", 0);
}
END_TEST

START_TEST(a_quotient_has_a_gradient_where_the_squared_divisor_overflows) {
    dv_tensor *divisor = leaf(VECTOR(1e200, 1e-200));
    dv_tensor *quotient = dv_div(s, VECTOR(1e200, 1e-200), divisor);
    EXPECT(gradient_of(quotient, divisor), "float64[2]", -1e-200, -1e200);
}
END_TEST

START_TEST(kinks_have_slope_zero_even_under_an_infinite_gradient) {
    dv_tensor *x = leaf(VECTOR(-1, 0, 4));
    EXPECT(gradient_of(dv_abs(s, x), x), "float64[3]", -1, 0, 1);
    EXPECT(gradient_of(dv_sqrt(s, dv_relu(s, x)), x), "float64[3]", 0, 0, 0.25);
    EXPECT(dv_relu(s, VECTOR(NAN)), "float64[1]", NAN);
}
END_TEST

void add_pointwise_tests(TCase *tests) {
    tcase_add_test(tests, integers_stay_integers_until_they_are_divided);
    tcase_add_test(tests, comparisons_and_logic_give_bool);
    tcase_add_test(tests, saturated_activations_keep_their_slopes);
    tcase_add_test(tests, smooth_points_have_derivatives_of_every_order);
    tcase_add_test(tests, a_quotient_has_a_gradient_where_the_squared_divisor_overflows);
    tcase_add_test(tests, kinks_have_slope_zero_even_under_an_infinite_gradient);
}
