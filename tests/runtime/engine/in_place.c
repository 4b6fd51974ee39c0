#include "helpers.h"

START_TEST(overwritten_values_still_reach_the_formula) {
    dv_tensor *x = LEAF(2, 3);
    dv_tensor *y = dv_clone(s, x);
    ck_assert_ptr_eq(dv_mul_(s, y, y), y);
    dv_mul_(s, y, x);
    EXPECT(y, "float64[2]", 8, 27);
    EXPECT(gradient_of(y, x), "float64[2]", 12, 27);
}
END_TEST

START_TEST(write_through_a_view_reaches_the_base_and_its_other_views) {
    dv_tensor *weight = LEAF(5, 7);
    dv_tensor *base = counting(DV_SHAPE(2, 2));
    dv_tensor *row = dv_select(s, base, 0, 1);
    dv_mul_(s, dv_select(s, base, 1, 1), weight);
    ck_assert(dv_requires_grad(base) && dv_requires_grad(row));
    EXPECT(base, "float64[2, 2]", 0, 5, 2, 21);
    EXPECT(gradient_of(base, weight), "float64[2]", 1, 3);
    EXPECT(gradient_of(row, weight), "float64[2]", 0, 3);
}
END_TEST

START_TEST(base_need_not_be_contiguous) {
    dv_tensor *weight = LEAF(5, 7);
    dv_tensor *base = dv_detach(s, dv_t(s, counting(DV_SHAPE(2, 3))));
    dv_mul_(s, dv_select(s, base, 0, 1), weight);
    dv_tensor *weighted = dv_mul(s, base, counting(DV_SHAPE(3, 2)));
    EXPECT(gradient_of(weighted, weight), "float64[2]", 2, 12);
    EXPECT_ERROR(dv_neg_(s, dv_view(s, dv_t(s, base), DV_SHAPE(6))), "clone the base");
}
END_TEST

START_TEST(overlapping_arguments_are_read_before_the_write) {
    dv_tensor *x = counting(DV_SHAPE(40));
    dv_add_(s, dv_narrow(s, x, 0, 1, 39), dv_narrow(s, x, 0, 0, 39));
    EXPECT(dv_sum(s, x), "float64[]", 39 * 39);
    x = counting(DV_SHAPE(2, 2));
    EXPECT(dv_copy_(s, x, dv_t(s, x)), "float64[2, 2]", 0, 2, 1, 3);
}
END_TEST

START_TEST(leaves_change_only_in_no_grad_mode) {
    dv_tensor *x = LEAF(1, 2);
    EXPECT_ERROR(dv_neg_(s, x), "neg_: 'self' is a leaf that requires grad");
    EXPECT_ERROR(dv_neg_(s, dv_select(s, x, 0, 0)), "'self' is a view of a leaf");
    dv_set_grad_enabled(s, false);
    dv_sub_(s, x, VECTOR(3, 3));
    dv_set_grad_enabled(s, true);
    EXPECT(gradient_of(dv_mul(s, x, x), x), "float64[2]", -4, -2);
}
END_TEST

START_TEST(views_from_no_grad_mode_stay_out_of_graphs) {
    dv_tensor *base = dv_clone(s, LEAF(1, 2));
    dv_set_grad_enabled(s, false);
    dv_tensor *view = dv_select(s, base, 0, 0);
    dv_set_grad_enabled(s, true);
    EXPECT_ERROR(dv_neg_(s, view), "a view that was made in no-grad mode");
    dv_neg_(s, base);
    EXPECT_ERROR(dv_exp(s, view), "its base has since been changed in place");
}
END_TEST

START_TEST(results_that_do_not_fit_leave_self_alone) {
    dv_tensor *x = VECTOR(1);
    dv_tensor *integers = INDICES(4);
    EXPECT_ERROR(dv_add_(s, x, VECTOR(1, 2)), "the result has shape [2], but 'self' is float64[1]");
    EXPECT_ERROR(dv_add_(s, x, LEAF(1, 2)), "the result has shape [2]");
    EXPECT_ERROR(dv_div_(s, integers, integers), "float32, which cannot be cast to 'self'");
    EXPECT_ERROR(dv_neg_(s, dv_expand(s, x, DV_SHAPE(2))), "overlap in memory");
    EXPECT(x, "float64[1]", 1);
    EXPECT(integers, "int64[1]", 4);
    ck_assert(!dv_requires_grad(x));
}
END_TEST

START_TEST(wider_result_is_cast_with_its_gradient) {
    dv_tensor *x = LEAF(2);
    dv_tensor *y = dv_mul_(s, dv_full(s, DV_SHAPE(1), 3.0), x);
    EXPECT(y, "float32[1]", 6);
    EXPECT(gradient_of(y, x), "float64[1]", 3);
}
END_TEST

void add_in_place_tests(TCase *tests) {
    tcase_add_test(tests, overwritten_values_still_reach_the_formula);
    tcase_add_test(tests, write_through_a_view_reaches_the_base_and_its_other_views);
    tcase_add_test(tests, base_need_not_be_contiguous);
    tcase_add_test(tests, overlapping_arguments_are_read_before_the_write);
    tcase_add_test(tests, leaves_change_only_in_no_grad_mode);
    tcase_add_test(tests, views_from_no_grad_mode_stay_out_of_graphs);
    tcase_add_test(tests, results_that_do_not_fit_leave_self_alone);
    tcase_add_test(tests, wider_result_is_cast_with_its_gradient);
}
