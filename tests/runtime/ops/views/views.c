#include "harness.h"

START_TEST(a_view_needs_runs_that_its_dimensions_divide) {
    dv_tensor *cut = dv_narrow(s, counting(DV_SHAPE(2, 1, 5)), 2, 1, 4);
    EXPECT(dv_view(s, cut, DV_SHAPE(2, -1, 1, 2)), "float64[2, 2, 1, 2]", 1, 2, 3, 4, 6, 7, 8, 9);
    EXPECT_ERROR(dv_view(s, cut, DV_SHAPE(4, 2)), "use reshape");
    EXPECT(dv_reshape(s, cut, DV_SHAPE(4, 2)), "float64[4, 2]", 1, 2, 3, 4, 6, 7, 8, 9);
    dv_tensor *repeated = dv_expand(s, VECTOR(3), DV_SHAPE(2, 2));
    EXPECT(dv_view(s, repeated, DV_SHAPE(4)), "float64[4]", 3, 3, 3, 3);
    EXPECT_EMPTY(dv_view(s, counting(DV_SHAPE(0, 3)), DV_SHAPE(5, -1)), "float64[5, 0]");
}
END_TEST

START_TEST(impossible_shapes_are_errors) {
    dv_tensor *x = counting(DV_SHAPE(2, 3));
    EXPECT_ERROR(dv_view(s, x, DV_SHAPE(4, -1)), "float64[2, 3] cannot take the shape [4, -1]");
    EXPECT_ERROR(dv_view(s, x, DV_SHAPE(-1, -1)), "cannot take the shape");
    EXPECT_ERROR(dv_reshape(s, x, DV_SHAPE(INT64_MAX, INT64_MAX, 6)), "cannot take the shape");
    EXPECT_ERROR(dv_expand(s, x, DV_SHAPE(2, 4)), "cannot be expanded to [2, 4]");
    EXPECT_ERROR(dv_expand(s, x, DV_SHAPE(-1, 2, 3)), "cannot be expanded");
    EXPECT_ERROR(dv_expand(s, x, DV_SHAPE(INT64_MAX, 2, 3)), "expand");
    EXPECT_ERROR(dv_permute(s, x, DV_INTS(1, -1)), "not an order of the dimensions");
    EXPECT_ERROR(dv_transpose(s, x, 0, 2), "transpose");
    EXPECT_ERROR(dv_t(s, dv_unsqueeze(s, x, 0)), "more than two dimensions");
    while (dv_rank(x) < DV_MAX_RANK)
        x = dv_unsqueeze(s, x, 0);
    EXPECT_ERROR(dv_unsqueeze(s, x, 0), "17 dimensions");
}
END_TEST

START_TEST(dimensions_move) {
    dv_tensor *x = counting(DV_SHAPE(2, 1, 3));
    EXPECT(dv_permute(s, x, DV_INTS(-1, 0, 1)), "float64[3, 2, 1]", 0, 3, 1, 4, 2, 5);
    EXPECT(dv_t(s, dv_squeeze(s, x, 1)), "float64[3, 2]", 0, 3, 1, 4, 2, 5);
    EXPECT(dv_squeeze(s, x, 0), "float64[2, 1, 3]", 0, 1, 2, 3, 4, 5);
    EXPECT(dv_t(s, counting(NO_DIMENSIONS)), "float64[]", 0);
    ck_assert(dv_is_contiguous(dv_contiguous(s, dv_transpose(s, x, 0, 2))));
}
END_TEST

START_TEST(slices_clamp_their_bounds_and_selections_do_not) {
    dv_tensor *x = counting(DV_SHAPE(6));
    EXPECT(dv_slice_with(s, x, 0, -100, -1, 2), "float64[3]", 0, 2, 4);
    EXPECT(dv_slice_with(s, x, 0, 1, DV_NO_VALUE, INT64_MAX), "float64[1]", 1);
    EXPECT_EMPTY(dv_slice_with(s, x, 0, INT64_MAX, INT64_MIN, 1), "float64[0]");
    EXPECT(dv_select(s, x, 0, -6), "float64[]", 0);
    EXPECT_ERROR(dv_select(s, x, 0, 6), "index 6 is out of range for dimension 0 of float64[6]");
    EXPECT_ERROR(dv_select(s, counting(NO_DIMENSIONS), 0, 0), "has no dimensions");
    EXPECT_ERROR(dv_slice_with(s, x, 0, 0, 1, 0), "step must be positive");
    EXPECT_ERROR(dv_narrow(s, x, 0, 4, 3), "3 elements from 4 do not fit");
    EXPECT_ERROR(dv_select_backward(s, x, DV_SHAPE(2, 3), 0, 0), "must have shape [3]");
}
END_TEST

START_TEST(splits_cover_the_dimension) {
    dv_tensor *x = counting(DV_SHAPE(2, 3));
    dv_tensors pieces = dv_split_with(s, x, 2, 1);
    ck_assert_int_eq(pieces.count, 2);
    EXPECT(pieces.items[1], "float64[2, 1]", 2, 5);
    EXPECT(dv_stack_with(s, dv_unbind(s, x), 1), "float64[3, 2]", 0, 3, 1, 4, 2, 5);
    ck_assert_int_eq(dv_split(s, counting(DV_SHAPE(0)), 0).count, 1);
    ck_assert_int_eq(dv_unbind(s, counting(DV_SHAPE(0))).count, 0);
    EXPECT_ERROR(dv_split(s, x, 0), "pieces of 0");
    EXPECT_ERROR(dv_split_with_sizes(s, x, DV_INTS(3, -1)), "cannot be split into [3, -1]");
}
END_TEST

START_TEST(joining_promotes_and_passes_over_placeholders) {
    dv_tensor *labels = dv_unsqueeze(s, INDICES(7, 8), 1), *x = counting(DV_SHAPE(2, 2));
    EXPECT(dv_cat_with(s, DV_TENSORS(counting(DV_SHAPE(0)), labels, x), -1), "float64[2, 3]", 7, 0,
           1, 8, 2, 3);
    EXPECT_ERROR(dv_cat(s, DV_TENSORS(labels, x)), "int64[2, 1] and float64[2, 2]");
    EXPECT_ERROR(dv_cat_with(s, DV_TENSORS(x, VECTOR(1, 2)), 1), "cannot be joined");
    EXPECT_ERROR(dv_cat(s, DV_EMPTY(dv_tensors)), "empty");
    EXPECT_ERROR(dv_stack(s, DV_TENSORS(labels, x)), "[2, 1] and [2, 2] differ");
}
END_TEST

void add_views_tests(TCase *tests) {
    tcase_add_test(tests, a_view_needs_runs_that_its_dimensions_divide);
    tcase_add_test(tests, impossible_shapes_are_errors);
    tcase_add_test(tests, dimensions_move);
    tcase_add_test(tests, slices_clamp_their_bounds_and_selections_do_not);
    tcase_add_test(tests, splits_cover_the_dimension);
    tcase_add_test(tests, joining_promotes_and_passes_over_placeholders);
}
