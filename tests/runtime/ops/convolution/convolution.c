#include "harness.h"

static dv_tensor *convolve(dv_tensor *input, dv_tensor *weight, int64_t stride, int64_t padding,
                           int64_t dilation, int64_t groups) {
    return dv_conv1d_with(s, input, weight, DV_NONE, DV_INTS(stride), DV_INTS(padding),
                          DV_INTS(dilation), groups);
}

START_TEST(convolution_strides_pads_dilates_and_groups) {
    dv_tensor *x = SIGNAL(VECTOR(1, 2, 3, 4, 5)), *weight = SIGNAL(VECTOR(1, 10));
    EXPECT(convolve(x, weight, 2, 1, 2, 1), "float64[1, 1, 3]", 20, 42, 4);
    EXPECT(convolve(dv_to(s, x, DV_INT64), dv_to(s, weight, DV_INT64), 3, 0, 1, 1),
           "int64[1, 1, 2]", 21, 54);
    EXPECT(convolve(counting(DV_SHAPE(2, 2)), counting(DV_SHAPE(2, 1, 2)), 1, 0, 1, 2),
           "float64[2, 1]", 1, 13);
    EXPECT(dv_conv_transpose1d(s, weight, weight), "float64[1, 1, 3]", 1, 20, 100);
}
END_TEST

START_TEST(a_convolution_of_nothing_is_its_bias) {
    dv_ints one = DV_INTS(1);
    EXPECT(dv_conv1d_with(s, counting(DV_SHAPE(1, 0, 1)), counting(DV_SHAPE(2, 0, 3)), VECTOR(5, 7),
                          one, one, one, 1),
           "float64[1, 2, 1]", 5, 7);
    dv_tensor *weight = VARIABLE(1, 2);
    dv_tensor *none = dv_conv1d(s, counting(DV_SHAPE(0, 1, 4)), SIGNAL(weight));
    EXPECT_EMPTY(none, "float64[0, 1, 3]");
    EXPECT(gradient_of(none, weight), "float64[2]", 0, 0);
}
END_TEST

START_TEST(overlapping_patches_add_up) {
    dv_ints kernel = DV_INTS(1, 2), one = DV_INTS(1), zero = DV_INTS(0);
    dv_tensor *columns = dv_im2col(s, counting(DV_SHAPE(1, 1, 3)), kernel, one, zero, one);
    EXPECT(columns, "float64[2, 2]", 0, 1, 1, 2);
    EXPECT(dv_col2im(s, columns, DV_INTS(1, 3), kernel, one, zero, one), "float64[1, 1, 3]", 0, 2,
           2);
    EXPECT_ERROR(dv_col2im(s, columns, DV_INTS(1, 4), kernel, one, zero, one), "does not hold");
}
END_TEST

START_TEST(bad_convolutions_are_errors) {
    dv_tensor *x = counting(DV_SHAPE(1, 2, 4)), *weight = counting(DV_SHAPE(2, 2, 3));
    dv_ints one = DV_INTS(1);
    EXPECT_ERROR(convolve(x, weight, 0, 0, 1, 1), "must be positive");
    EXPECT_ERROR(convolve(x, weight, 1, -1, 1, 1), "not negative");
    EXPECT_ERROR(convolve(x, weight, 1, 0, 2, 1), "does not fit");
    EXPECT_ERROR(convolve(x, weight, 1, 0, 1, 0), "0 groups");
    EXPECT_ERROR(convolve(x, weight, 1, 0, 1, 2), "does not take the channels");
    EXPECT_ERROR(convolve(x, weight, INT64_MAX, 0, 1, 1), "a stride must be between");
    EXPECT_ERROR(convolve(x, weight, 1, INT64_MAX, 1, 1), "with padding");
    EXPECT_ERROR(convolve(x, weight, 1, INT32_MAX, 1, 1), "an output size must be between");
    EXPECT_ERROR(dv_conv1d(s, x, dv_to(s, weight, DV_FLOAT32)), "differ in dtype");
    EXPECT_ERROR(dv_conv2d(s, x, weight), "does not match");
    EXPECT_ERROR(dv_conv1d_with(s, x, weight, VECTOR(1), one, one, one, 1), "'bias' must have");
    EXPECT_ERROR(dv_conv_transpose1d_with(s, x, weight, DV_NONE, one, one, one, 1, one),
                 "output padding");
}
END_TEST

void add_convolution_tests(TCase *tests) {
    tcase_add_test(tests, convolution_strides_pads_dilates_and_groups);
    tcase_add_test(tests, a_convolution_of_nothing_is_its_bias);
    tcase_add_test(tests, overlapping_patches_add_up);
    tcase_add_test(tests, bad_convolutions_are_errors);
}
