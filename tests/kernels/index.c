#include "harness.h"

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

void add_index_tests(TCase *tests) {
    tcase_add_test(tests, gather_reads_along_one_dimension);
    tcase_add_test(tests, scatter_add_sums_repeated_indices);
    tcase_add_test(tests, strided_ops_address_the_flattening);
    tcase_add_test(tests, strided_ops_stay_inside_the_tensor_and_not_only_its_storage);
}
