#include "harness.h"

START_TEST(log_softmax_survives_large_and_masked_logits) {
    EXPECT(dv_log_softmax(s, VECTOR(1000, -INFINITY, 1000), 0), "float64[3]", -log(2), -INFINITY,
           -log(2));
    EXPECT(dv_log_softmax(s, VECTOR(INFINITY, 1), 0), "float64[2]", NAN, NAN);
    EXPECT(dv_log_softmax(s, VECTOR(1, NAN), 0), "float64[2]", NAN, NAN);
    EXPECT(dv_log_softmax_with(s, INDICES(4, 4), 0, DV_FLOAT32), "float32[2]", -log(2), -log(2));
    EXPECT_EMPTY(dv_log_softmax(s, counting(DV_SHAPE(2, 0)), 1), "float64[2, 0]");
}
END_TEST

START_TEST(a_confident_prediction_keeps_its_small_derivatives) {
    double tiny = exp(-50);
    dv_tensor *logits = dv_set_requires_grad(s, VECTOR(50, 0), true);
    dv_tensor *top = dv_select(s, dv_log_softmax(s, logits, 0), 0, 0);
    EXPECT(top, "float64[]", -tiny);
    EXPECT(gradient_of(top, logits), "float64[2]", tiny, -tiny);

    dv_scope *level = dv_jvp_open(s);
    dv_tensor *result = dv_log_softmax(level, dv_dual(level, logits, VECTOR(1, 0)), 0);
    EXPECT(dv_tangent(level, result), "float64[2]", tiny, -1);
    dv_scope_close(level);
}
END_TEST

START_TEST(nll_loss_weighs_and_ignores_classes) {
    dv_tensor *x = dv_t(s, counting(DV_SHAPE(3, 3))), *targets = INDICES(2, 0, 1);
    dv_tensor *weight = VECTOR(1, 5, 3);
    EXPECT(dv_nll_loss_with(s, x, targets, weight, DV_REDUCTION_NONE, 1), "float64[3]", -18, -1, 0);
    EXPECT(dv_nll_loss_with(s, x, targets, weight, DV_REDUCTION_SUM, 1), "float64[]", -19);
    EXPECT(dv_nll_loss_with(s, x, targets, weight, DV_REDUCTION_MEAN, 1), "float64[]", -4.75);
    EXPECT(dv_nll_loss(s, dv_to(s, x, DV_FLOAT32), dv_to(s, targets, DV_UINT8)), "float32[]", -4);
}
END_TEST

START_TEST(a_batch_that_is_all_ignored_has_zero_gradients) {
    dv_tensor *x = dv_set_requires_grad(s, VECTOR(1, 2), true);
    dv_tensor *loss = dv_nll_loss(s, x, INDICES(-100));
    EXPECT(loss, "float64[]", NAN);
    EXPECT(gradient_of(loss, x), "float64[2]", 0, 0);
}
END_TEST

START_TEST(bad_targets_are_errors) {
    dv_tensor *x = counting(DV_SHAPE(1, 3)), *target = INDICES(0);
    EXPECT_ERROR(dv_nll_loss(s, x, INDICES(3)), "target 3 is not one of the classes");
    EXPECT_ERROR(dv_nll_loss(s, x, INDICES(-1)), "target -1");
    EXPECT_ERROR(dv_nll_loss(s, x, INDICES(0, 0)), "float64[1, 3] and int64[2]");
    EXPECT_ERROR(dv_nll_loss_with(s, x, target, VECTOR(1), DV_REDUCTION_SUM, -1), "shape [3]");
    EXPECT_ERROR(dv_nll_loss_with(s, x, target, DV_NONE, 3, -1), "3 is not a reduction");
}
END_TEST

void add_loss_tests(TCase *tests) {
    tcase_add_test(tests, log_softmax_survives_large_and_masked_logits);
    tcase_add_test(tests, a_confident_prediction_keeps_its_small_derivatives);
    tcase_add_test(tests, nll_loss_weighs_and_ignores_classes);
    tcase_add_test(tests, a_batch_that_is_all_ignored_has_zero_gradients);
    tcase_add_test(tests, bad_targets_are_errors);
}
