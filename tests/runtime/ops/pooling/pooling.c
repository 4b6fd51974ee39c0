#include "harness.h"

START_TEST(the_first_maximum_wins_and_nan_is_above_all) {
    dv_tensor *x = VARIABLE(3, 3, -INFINITY, -INFINITY, 1, NAN, NAN, 9);
    dv_tensor *pooled = dv_max_pool1d(s, SIGNAL(x), DV_INTS(2));
    EXPECT(pooled, "float64[1, 1, 4]", 3, -INFINITY, NAN, NAN);
    EXPECT(gradient_of(pooled, x), "float64[8]", 1, 0, 1, 0, 0, 1, 1, 0);
    EXPECT(dv_max_pool1d(s, SIGNAL(INDICES(4, -1, 2, 7)), DV_INTS(2)), "int64[1, 1, 2]", 4, 7);
}
END_TEST

START_TEST(a_maximum_of_several_windows_gets_all_their_gradients) {
    dv_tensor *x = VARIABLE(1, 5, 2);
    EXPECT(gradient_of(dv_adaptive_max_pool1d(s, SIGNAL(x), DV_INTS(2)).result0, x), "float64[3]",
           0, 2, 0);
}
END_TEST

START_TEST(averages_count_padding_but_not_the_overhang) {
    dv_tensor *x = SIGNAL(VECTOR(3, 6, 9, 12));
    dv_ints kernel = DV_INTS(3), stride = DV_INTS(2), padding = DV_INTS(1);
    EXPECT(dv_avg_pool1d_with(s, x, kernel, stride, padding, true, true), "float64[1, 1, 3]", 3, 9,
           6);
    EXPECT(dv_avg_pool1d_with(s, x, kernel, stride, padding, true, false), "float64[1, 1, 3]", 4.5,
           9, 12);
    EXPECT(dv_avg_pool1d(s, SIGNAL(VECTOR(1e308, 1e308)), DV_INTS(2)), "float64[1, 1, 1]", 1e308);
}
END_TEST

START_TEST(interpolation_keeps_an_infinity_to_itself) {
    dv_tensor *x = SIGNAL(VECTOR(2, 4, INFINITY));
    EXPECT(dv_upsample_linear1d(s, x, DV_INTS(5), true), "float64[1, 1, 5]", 2, 3, 4, INFINITY,
           INFINITY);
    EXPECT(dv_upsample_nearest1d_with(s, x, DV_INTS(2), 1e-300), "float64[1, 1, 2]", 2, INFINITY);
}
END_TEST

START_TEST(a_scale_that_keeps_the_size_moves_only_nearest_neighbours) {
    dv_tensor *x = VARIABLE(1, 2, 3);
    EXPECT(dv_upsample_linear1d_with(s, SIGNAL(x), DV_INTS(3), false, 1.1), "float64[1, 1, 3]", 1,
           2, 3);
    dv_tensor *nearest = dv_upsample_nearest1d_with(s, SIGNAL(x), DV_INTS(3), 1.1);
    EXPECT(nearest, "float64[1, 1, 3]", 1, 1, 2);
    EXPECT(gradient_of(nearest, x), "float64[3]", 2, 1, 0);
}
END_TEST

START_TEST(bad_windows_are_errors) {
    dv_tensor *x = counting(DV_SHAPE(1, 1, 1)), *image = counting(DV_SHAPE(1, 1, 2, 2));
    dv_tensor *empty = counting(DV_SHAPE(1, 1, 0));
    dv_ints one = DV_INTS(1), two = DV_INTS(2), zero = DV_INTS(0);
    EXPECT_ERROR(dv_max_pool1d(s, x, two), "does not fit");
    EXPECT_ERROR(dv_max_pool1d(s, x, zero), "must be positive");
    EXPECT_ERROR(dv_max_pool1d_with(s, x, two, one, two, one, false), "more than half");
    EXPECT_ERROR(dv_max_pool1d_with(s, x, two, one, one, two, false), "holds no element");
    EXPECT_ERROR(dv_max_pool3d(s, x, one), "3 spatial dimensions");
    EXPECT_ERROR(dv_avg_pool2d(s, image, DV_INTS(1, 1, 1)), "an item for each");
    EXPECT_ERROR(dv_avg_pool2d_with(s, image, one, one, zero, false, true, 0), "cannot be zero");
    EXPECT_ERROR(dv_adaptive_max_pool1d(s, empty, one), "holds no element");
    EXPECT_ERROR(dv_adaptive_max_pool1d(s, x, DV_INTS(1, 1, 1, 1)), "needs 1 items");
    EXPECT_ERROR(dv_adaptive_avg_pool1d(s, empty, one), "is empty");
    EXPECT_ERROR(dv_adaptive_avg_pool1d(s, x, DV_INTS(-1)), "an output size");
    EXPECT_ERROR(dv_upsample_nearest1d(s, x, zero), "must be positive");
    EXPECT_ERROR(dv_upsample_nearest1d(s, x, DV_INTS(INT64_MAX)), "an output size");
    EXPECT_ERROR(dv_upsample_nearest2d(s, x, one), "2 spatial dimensions");
}
END_TEST

void add_pooling_tests(TCase *tests) {
    tcase_add_test(tests, the_first_maximum_wins_and_nan_is_above_all);
    tcase_add_test(tests, a_maximum_of_several_windows_gets_all_their_gradients);
    tcase_add_test(tests, averages_count_padding_but_not_the_overhang);
    tcase_add_test(tests, interpolation_keeps_an_infinity_to_itself);
    tcase_add_test(tests, a_scale_that_keeps_the_size_moves_only_nearest_neighbours);
    tcase_add_test(tests, bad_windows_are_errors);
}
