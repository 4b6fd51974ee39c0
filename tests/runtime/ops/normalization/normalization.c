#include "harness.h"

static dv_tensor *normalize(dv_tensor *x, double eps) {
    return dv_layer_norm_with(s, x, dv_shape(x), DV_NONE, DV_NONE, eps, false);
}

static dv_tensor *gradient_of_first(dv_tensor *output, dv_tensor *input) {
    return gradient_of(dv_select(s, output, 0, 0), input);
}

START_TEST(the_squares_may_overflow_or_underflow) {
    const double scales[] = {1, 1e200, 1e-200}, root = sqrt(1.5);
    for (int i = 0; i < 3; i++) {
        double scale = scales[i], slope = root / 6 / scale;
        dv_tensor *x = VARIABLE(-scale, 0, scale), *result = normalize(x, 0);
        EXPECT(result, "float64[3]", -root, 0, root);
        EXPECT(gradient_of_first(result, x), "float64[3]", slope, -2 * slope, slope);
    }
    EXPECT(normalize(VECTOR(-1e308, 1e308), 1), "float64[2]", -1, 1);
    EXPECT(dv_rms_norm(s, dv_to(s, VECTOR(3e25, -3e25), DV_FLOAT32), DV_SHAPE(2)), "float32[2]", 1,
           -1);
}
END_TEST

START_TEST(a_large_mean_does_not_hide_the_spread) {
    EXPECT(normalize(VECTOR(0x1p53, 0x1p53 + 2), 0), "float64[2]", -1, 1);
    dv_tensor *x = VARIABLE(1e308, 1e308), *result = normalize(x, 0.25);
    EXPECT(result, "float64[2]", 0, 0);
    EXPECT(gradient_of_first(result, x), "float64[2]", 1, -1);
}
END_TEST

START_TEST(a_slope_that_only_eps_causes_is_kept) {
    for (int power = 5; power < 60; power++) {
        double far = 0.7 * pow(10, power),
               slope = 0.3 * 1e-5 / 2 / pow(pow((far - 0.3) / 2, 2) + 1e-5, 1.5);
        dv_tensor *x = VARIABLE(0.3, far);
        EXPECT(gradient_of_first(dv_mul_scalar(s, normalize(x, 1e-5), 0.3), x), "float64[2]", slope,
               -slope);
    }
}
END_TEST

START_TEST(training_moves_the_running_statistics) {
    dv_tensor *x = dv_view(s, VARIABLE(1, 5), DV_SHAPE(2, 1));
    dv_tensor *mean = VECTOR(1), *variance = VECTOR(0);
    EXPECT(dv_batch_norm(s, x, DV_NONE, DV_NONE, mean, variance, true, 0.5, 0, false),
           "float64[2, 1]", -1, 1);
    EXPECT(dv_batch_norm(s, x, DV_NONE, DV_NONE, mean, variance, false, 0.5, 0, false),
           "float64[2, 1]", -0.5, 1.5);
    EXPECT(mean, "float64[1]", 2);
    EXPECT(variance, "float64[1]", 4);
    ck_assert(!dv_requires_grad(mean) && !dv_requires_grad(variance));
}
END_TEST

START_TEST(cosine_similarity_takes_any_length) {
    dv_tensor *x = VARIABLE(3e200, 4e200), *zero = VARIABLE(0, 0);
    dv_tensor *cosine = dv_cosine_similarity_with(s, x, VECTOR(2, 0), 0, 1e-8);
    EXPECT(cosine, "float64[]", 0.6);
    EXPECT(gradient_of(cosine, x), "float64[2]", 1.28e-201, -0.96e-201);
    EXPECT(gradient_of(dv_cosine_similarity_with(s, zero, x, 0, 0.5), zero), "float64[2]", 1.2,
           1.6);
}
END_TEST

START_TEST(nearly_parallel_vectors_keep_their_small_slopes) {
    dv_tensor *x = VARIABLE(1, 1e-9);
    EXPECT(gradient_of(dv_cosine_similarity_with(s, x, VECTOR(1, 0), 0, 0), x), "float64[2]", 1e-18,
           -1e-9);
}
END_TEST

START_TEST(bad_normalizations_are_errors) {
    dv_tensor *x = counting(DV_SHAPE(2, 3)), *three = VECTOR(1, 2, 3);
    EXPECT_ERROR(dv_layer_norm(s, x, DV_SHAPE(2)), "does not end in");
    EXPECT_ERROR(dv_rms_norm_with(s, x, DV_SHAPE(3), VECTOR(1), 0), "'weight' must have shape [3]");
    EXPECT_ERROR(dv_group_norm(s, x, 2), "do not split into 2 groups");
    EXPECT_ERROR(dv_group_norm(s, x, 0), "do not split into 0 groups");
    EXPECT_ERROR(dv_batch_norm(s, x, DV_NONE, DV_NONE, DV_NONE, DV_NONE, false, 0, 0, false),
                 "are needed");
    EXPECT_ERROR(dv_batch_norm(s, x, DV_NONE, DV_NONE, three, DV_NONE, true, 0, 0, false),
                 "come together");
}
END_TEST

void add_normalization_tests(TCase *tests) {
    tcase_add_test(tests, the_squares_may_overflow_or_underflow);
    tcase_add_test(tests, a_large_mean_does_not_hide_the_spread);
    tcase_add_test(tests, a_slope_that_only_eps_causes_is_kept);
    tcase_add_test(tests, training_moves_the_running_statistics);
    tcase_add_test(tests, cosine_similarity_takes_any_length);
    tcase_add_test(tests, nearly_parallel_vectors_keep_their_small_slopes);
    tcase_add_test(tests, bad_normalizations_are_errors);
}
