#include "harness.h"

#include <derivc_kernels.h>

START_TEST(gather_reads_along_one_dimension) {
    dv_tensor *x = dv_t(s, counting(DV_SHAPE(3, 2)));
    dv_tensor *index = dv_view(s, INDICES(2, 2, 0, 1), DV_SHAPE(1, 4));
    EXPECT(dv_gather(s, x, 1, dv_to(s, index, DV_INT32)), "float64[1, 4]", 4, 4, 0, 2);
    EXPECT(dv_gather(s, counting(NO_DIMENSIONS), 0, INDICES(0, 0)), "float64[2]", 0, 0);
    EXPECT_ERROR(dv_gather(s, x, 0, index), "[1, 4] does not fit in 'self'");
    EXPECT_ERROR(dv_gather(s, VECTOR(1, 2), 0, INDICES(2)), "index 2 is out of range");
    EXPECT_ERROR(dv_gather(s, VECTOR(1, 2), 0, INDICES(-1)), "index -1 is out of range");
    EXPECT_ERROR(dv_gather(s, VECTOR(1, 2), 0, VECTOR(0)), "index");
}
END_TEST

START_TEST(scatter_add_sums_repeated_indices) {
    dv_tensor *x = VECTOR(10, 20);
    EXPECT(dv_scatter_add(s, x, 0, INDICES(1, 1, 0), VECTOR(1, 2, 4, 8)), "float64[2]", 14, 23);
    EXPECT(x, "float64[2]", 10, 20);
    EXPECT_ERROR(dv_scatter_add(s, x, 0, INDICES(0, 0), VECTOR(1)), "does not fit in 'src'");
    EXPECT_ERROR(dv_scatter_add(s, x, 0, INDICES(0), INDICES(1)), "'src' must be float64");
}
END_TEST

START_TEST(strided_ops_address_the_flattening) {
    dv_tensor *x = dv_t(s, counting(DV_SHAPE(2, 2))), *two = VECTOR(10, 20);
    EXPECT(dv__strided_select(s, x, DV_SHAPE(2, 2), DV_INTS(0, 1), 1), "float64[2, 2]", 2, 1, 2, 1);
    EXPECT(dv__strided_replace(s, x, two, DV_SHAPE(2), DV_INTS(2), 1), "float64[2, 2]", 0, 10, 1,
           20);
    EXPECT(dv__strided_add(s, x, two, DV_SHAPE(2), DV_INTS(0), 1), "float64[2, 2]", 0, 32, 1, 3);
    EXPECT_ERROR(dv__strided_replace(s, x, two, DV_SHAPE(2), DV_INTS(0), 1), "twice");
}
END_TEST

START_TEST(strided_ops_stay_inside_the_tensor_and_not_only_its_storage) {
    dv_tensor *start = dv_narrow(s, counting(DV_SHAPE(9)), 0, 0, 2);
    EXPECT_ERROR(dv__strided_select(s, start, DV_SHAPE(2), DV_INTS(1), 1), "do not lie within");
    EXPECT_ERROR(dv__strided_select(s, start, DV_SHAPE(3), DV_INTS(INT64_MAX), 2), "do not lie");
    EXPECT_ERROR(dv__strided_select(s, start, DV_SHAPE(1), DV_INTS(1, 1), 0), "do not lie");
    EXPECT_EMPTY(dv__strided_select(s, start, DV_SHAPE(0), DV_INTS(1), INT64_MAX), "float64[0]");
}
END_TEST

START_TEST(the_last_write_wins_and_gets_the_gradient) {
    dv_tensor *source = dv_set_requires_grad(s, VECTOR(1, 2, 3), true), *x = VECTOR(7, 8, 9);
    dv_tensor *index = INDICES(1, 0, 1);
    dv_tensor *results[] = {
        dv_scatter(s, x, 0, index, source), dv_index_copy(s, x, 0, index, source),
        dv_index_put(s, x, DV_TENSORS(index), source), dv_put(s, x, index, source)};
    EXPECT(results[_i], "float64[3]", 2, 3, 9);
    EXPECT(gradient_of(results[_i], source), "float64[3]", 0, 1, 1);
}
END_TEST

START_TEST(advanced_indices_stay_in_place_only_if_they_are_neighbours) {
    dv_tensor *x = counting(DV_SHAPE(2, 2, 2)), *last = INDICES(-1),
              *mask = dv_gt_scalar(s, VECTOR(1, 0), 0);
    EXPECT(dv_index(s, x, DV_TENSORS(DV_NONE, last, mask)), "float64[2, 1]", 2, 6);
    EXPECT(dv_index(s, x, DV_TENSORS(last, DV_NONE, mask)), "float64[1, 2]", 4, 6);
    EXPECT(dv_index_put(s, x, DV_TENSORS(DV_NONE, last), VECTOR(8, 9)), "float64[2, 2, 2]", 0, 1, 8,
           9, 4, 5, 8, 9);
    EXPECT(dv_nonzero(s, dv_gt_scalar(s, x, 5)), "int64[2, 3]", 1, 1, 0, 1, 1, 1);
}
END_TEST

START_TEST(indices_that_do_not_fit_are_errors) {
    dv_tensor *x = counting(DV_SHAPE(2, 3)), *all = dv_ge(s, x, x), *zero = INDICES(0);
    EXPECT_ERROR(dv_index(s, x, DV_TENSORS(zero, INDICES(3))), "index 3 is out of range");
    EXPECT_ERROR(dv_index(s, x, DV_TENSORS(zero, zero, zero)), "does not fit dimension 2");
    EXPECT_ERROR(dv_index(s, x, DV_TENSORS(dv_t(s, all))), "[3, 2] does not fit dimension 0");
    EXPECT_ERROR(dv_take(s, x, INDICES(-7)), "index -7 is out of range");
    EXPECT_ERROR(dv_embedding(s, x, INDICES(2)), "index 2 is out of range for dimension 0");
    EXPECT_ERROR(dv_index_add(s, x, 0, zero, x), "'source' must have shape [1, 3]");
    EXPECT_ERROR(dv_masked_scatter(s, x, all, VECTOR(1)), "picks more elements");
}
END_TEST

void add_index_tests(TCase *tests) {
    tcase_add_loop_test(tests, the_last_write_wins_and_gets_the_gradient, 0, 4);
    tcase_add_test(tests, advanced_indices_stay_in_place_only_if_they_are_neighbours);
    tcase_add_test(tests, indices_that_do_not_fit_are_errors);
    tcase_add_test(tests, gather_reads_along_one_dimension);
    tcase_add_test(tests, scatter_add_sums_repeated_indices);
    tcase_add_test(tests, strided_ops_address_the_flattening);
    tcase_add_test(tests, strided_ops_stay_inside_the_tensor_and_not_only_its_storage);
}
