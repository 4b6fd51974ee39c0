#include "harness.h"

START_TEST(logits_may_be_confident_infinite_or_tiny) {
    dv_tensor *x = VARIABLE(42, -42, INFINITY, 1e-20), *target = VARIABLE(1, 0, 1, 0.5);
    dv_tensor *losses =
        dv_binary_cross_entropy_with_logits_with(s, x, target, DV_NONE, DV_NONE, DV_REDUCTION_NONE);
    EXPECT(losses, "float64[4]", exp(-42), exp(-42), 0, log(2));
    EXPECT(gradient_of(losses, x), "float64[4]", -exp(-42), exp(-42), 0, 2.5e-21);
    EXPECT(gradient_of(losses, target), "float64[4]", -42, 42, -INFINITY, -1e-20);

    dv_tensor *margin = VARIABLE(-1000), *loss = dv_soft_margin_loss(s, margin, VECTOR(1));
    EXPECT(loss, "float64[]", 1000);
    EXPECT(gradient_of(loss, margin), "float64[1]", -1);
}
END_TEST

START_TEST(probabilities_may_be_tiny_or_certain) {
    dv_tensor *x = VARIABLE(1e-20, 0, 1, 0), *target = VARIABLE(1, 0, 1, 1);
    dv_tensor *losses = dv_binary_cross_entropy_with(s, x, target, DV_NONE, DV_REDUCTION_NONE);
    EXPECT(losses, "float64[4]", -log(1e-20), 0, 0, 100);
    EXPECT(gradient_of(losses, x), "float64[4]", -1e20, 1, -1, 0);
    EXPECT(gradient_of(losses, target), "float64[4]", -log(1e-20), 100, -100, 100);
}
END_TEST

START_TEST(a_class_with_no_probability_adds_nothing) {
    dv_tensor *x = VARIABLE(-INFINITY, 0), *target = VECTOR(0, 1);
    EXPECT(dv_kl_div(s, x, target), "float64[]", 0);
    EXPECT(dv_kl_div_with(s, x, dv_log(s, target), DV_REDUCTION_SUM, true), "float64[]", 0);
    EXPECT(dv_cross_entropy_loss(s, x, target), "float64[]", 0);
    EXPECT(gradient_of(dv_cross_entropy_loss(s, x, target), x), "float64[2]", 0, 0);
}
END_TEST

START_TEST(smoothing_passes_over_ignored_targets) {
    dv_tensor *x = VARIABLE(1, 2);
    dv_tensor *loss = dv_cross_entropy_loss_with(s, dv_unsqueeze(s, x, 0), INDICES(1), DV_NONE,
                                                 DV_REDUCTION_MEAN, 1, 0.1);
    EXPECT(gradient_of(loss, x), "float64[2]", 0, 0);
}
END_TEST

START_TEST(a_distance_may_be_huge_or_tiny) {
    dv_tensor *x = VARIABLE(1e200, 1e-200), *zeros = VECTOR(0, 0);
    dv_tensor *losses = dv_smooth_l1_loss_with(s, x, zeros, DV_REDUCTION_NONE, 2e-200);
    EXPECT(losses, "float64[2]", 1e200, 2.5e-201);
    EXPECT(gradient_of(losses, x), "float64[2]", 1, 0.5);
    EXPECT(gradient_of(dv_huber_loss(s, x, zeros), x), "float64[2]", 0.5, 0.5e-200);

    dv_tensor *far = VARIABLE(1e308, 1);
    EXPECT(gradient_of(dv_mse_loss(s, far, zeros), far), "float64[2]", 1e308, 1);
}
END_TEST

/* Two frames of one sample, over the blank and one label. */
static dv_tensor *spell(dv_tensor *frames, dv_tensor *target, int64_t frame_count) {
    return dv_ctc_loss_with(s, dv_view(s, frames, DV_SHAPE(2, 2)), target, DV_INTS(frame_count),
                            dv_shape(target), 0, DV_REDUCTION_SUM, false);
}

START_TEST(ctc_sums_the_paths_that_are_possible) {
    dv_tensor *even = VARIABLE(-log(2), -log(2), -log(2), -log(2));
    EXPECT(spell(even, INDICES(1), 2), "float64[]", -log(0.75));
    EXPECT(gradient_of(spell(even, INDICES(1), 2), even), "float64[4]", -1.0 / 3, -2.0 / 3,
           -1.0 / 3, -2.0 / 3);
    EXPECT(spell(even, dv_narrow(s, INDICES(1), 0, 0, 0), 2), "float64[]", log(4));
    EXPECT(spell(even, INDICES(1, 1), 2), "float64[]", INFINITY);
    EXPECT(gradient_of(spell(even, INDICES(1, 1), 2), even), "float64[4]", 0, 0, 0, 0);

    dv_tensor *certain = VARIABLE(-INFINITY, 0, NAN, NAN);
    EXPECT(gradient_of(spell(certain, INDICES(1), 1), certain), "float64[4]", 0, -1, 0, 0);
}
END_TEST

START_TEST(bad_losses_are_errors) {
    dv_tensor *x = VECTOR(0.5), *frames = VECTOR(0, 0, 0, 0);
    EXPECT_ERROR(dv_mse_loss_with(s, x, x, 3), "3 is not a reduction");
    EXPECT_ERROR(dv_huber_loss_with(s, x, x, DV_REDUCTION_SUM, 0), "must be positive");
    EXPECT_ERROR(dv_smooth_l1_loss_with(s, x, x, DV_REDUCTION_SUM, -1), "cannot be negative");
    EXPECT_ERROR(dv_binary_cross_entropy(s, VECTOR(1.5), x), "between 0 and 1");
    EXPECT_ERROR(dv_binary_cross_entropy_with_logits(s, frames, x), "does not match");
    EXPECT_ERROR(dv_cross_entropy_loss(s, frames, INDICES(4)), "target 4");
    EXPECT_ERROR(dv_nll_loss_nd(s, counting(DV_SHAPE(1, 2, 2)), INDICES(0, 0)), "shape [1, 2]");
    EXPECT_ERROR(spell(frames, INDICES(2), 2), "index 2");
    EXPECT_ERROR(spell(frames, INDICES(1), 3), "'input_lengths' must lie between 0 and 2");
    EXPECT_ERROR(spell(frames, VECTOR(1), 2), "need integers");
}
END_TEST

void add_losses_tests(TCase *tests) {
    tcase_add_test(tests, logits_may_be_confident_infinite_or_tiny);
    tcase_add_test(tests, probabilities_may_be_tiny_or_certain);
    tcase_add_test(tests, a_class_with_no_probability_adds_nothing);
    tcase_add_test(tests, smoothing_passes_over_ignored_targets);
    tcase_add_test(tests, a_distance_may_be_huge_or_tiny);
    tcase_add_test(tests, ctc_sums_the_paths_that_are_possible);
    tcase_add_test(tests, bad_losses_are_errors);
}
