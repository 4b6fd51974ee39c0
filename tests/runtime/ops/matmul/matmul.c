#include "harness.h"

enum { LAYOUTS = 4 };

/* The same values: contiguous, column-major, with padded rows, or with no unit stride. */
static dv_tensor *laid_out(dv_tensor *matrix, int layout) {
    switch (layout) {
    case 0:
        return matrix;
    case 1:
        return dv_t(s, dv_clone(s, dv_t(s, matrix)));
    default:
        return dv_select(s, dv_stack_with(s, DV_TENSORS(matrix, matrix), layout - 1), layout - 1,
                         1);
    }
}

START_TEST(products_are_the_same_in_every_layout_and_dtype) {
    const dv_dtype dtypes[] = {DV_FLOAT32, DV_FLOAT64, DV_INT32, DV_INT64, DV_UINT8};
    for (size_t i = 0; i < sizeof dtypes / sizeof *dtypes; i++) {
        dv_tensor *left = laid_out(dv_to(s, counting(DV_SHAPE(2, 3)), dtypes[i]), _i % LAYOUTS);
        dv_tensor *right = laid_out(dv_to(s, counting(DV_SHAPE(3, 2)), dtypes[i]), _i / LAYOUTS);
        dv_tensor *product = dv_mm(s, left, right);
        ck_assert_int_eq(dv_dtype_of(product), dtypes[i]);
        EXPECT(dv_to(s, product, DV_INT64), "int64[2, 2]", 10, 13, 28, 40);
        product = dv_mm(s, dv_narrow(s, left, 0, 1, 1), dv_narrow(s, right, 1, 1, 1));
        EXPECT(dv_to(s, product, DV_INT64), "int64[1, 1]", 40);
    }
}
END_TEST

START_TEST(addmm_scales_and_ignores_self_when_beta_is_zero) {
    dv_tensor *square = counting(DV_SHAPE(2, 2)),
              *repeated = dv_expand(s, VECTOR(1, 2), DV_SHAPE(2, 2));
    EXPECT(dv_addmm_with(s, VECTOR(1, 2), square, repeated, 10, -1), "float64[2, 2]", 9, 18, 5, 10);
    EXPECT(dv_addmm_with(s, VECTOR(NAN), square, square, 0, 1), "float64[2, 2]", 2, 3, 6, 11);
    dv_tensor *hollow = counting(DV_SHAPE(1, 0));
    EXPECT(dv_addmm_with(s, VECTOR(3), hollow, dv_t(s, hollow), 2, 1), "float64[1, 1]", 6);
    EXPECT(dv_addmm_with(s, VECTOR(NAN), hollow, dv_t(s, hollow), 0, 1), "float64[1, 1]", 0);
    EXPECT_EMPTY(dv_mm(s, dv_t(s, hollow), counting(DV_SHAPE(1, 2))), "float64[0, 2]");
}
END_TEST

START_TEST(linear_maps_the_last_dimension) {
    dv_tensor *weight = counting(DV_SHAPE(2, 2));
    EXPECT(dv_linear_with(s, counting(DV_SHAPE(2, 1, 2)), weight, VECTOR(10, 20)),
           "float64[2, 1, 2]", 11, 23, 13, 33);
    EXPECT(dv_linear(s, VECTOR(1, 2), VECTOR(3, 4)), "float64[]", 11);
    EXPECT_ERROR(dv_linear(s, VECTOR(1), weight), "[1] does not match a weight of shape [2, 2]");
}
END_TEST

START_TEST(mismatched_operands_are_errors) {
    dv_tensor *x = counting(DV_SHAPE(2, 3));
    EXPECT_ERROR(dv_mm(s, x, x), "mm: cannot multiply float64[2, 3] by float64[2, 3]");
    EXPECT_ERROR(dv_mm(s, x, dv_zeros(s, DV_SHAPE(3, 1))), "by float32[3, 1]");
    EXPECT_ERROR(dv_mm(s, x, VECTOR(1, 2, 3)), "by float64[3]");
    EXPECT_ERROR(dv_addmm(s, VECTOR(1, 2, 3), x, dv_t(s, x)), "[3]");
}
END_TEST

START_TEST(batches_broadcast_and_may_be_strided) {
    dv_tensor *rows = dv_transpose(s, counting(DV_SHAPE(1, 2, 2)), 0, 1);
    EXPECT(dv_matmul(s, rows, counting(DV_SHAPE(1, 2, 2))), "float64[2, 1, 2]", 2, 3, 6, 11);
    EXPECT(dv_baddbmm(s, VECTOR(1), rows, dv_transpose(s, rows, 1, 2)), "float64[2, 1, 1]", 2, 14);
    EXPECT(dv_dot(s, INDICES(1, 2), INDICES(3, 4)), "int64[]", 11);
    EXPECT_ERROR(dv_bmm(s, rows, counting(DV_SHAPE(1, 2, 2))),
                 "float64[2, 1, 2] by float64[1, 2, 2]");
    EXPECT_ERROR(dv_matmul(s, rows, rows), "cannot multiply shape [2, 1, 2] by shape [2, 1, 2]");
    EXPECT_ERROR(dv_outer(s, rows, rows), "needs 1 and 1 dimensions");
    EXPECT_ERROR(dv_tensordot(s, VECTOR(1, 2), VECTOR(1, 2, 3), DV_INTS(0), DV_INTS(0)),
                 "sizes 2 and 3");
}
END_TEST

void add_matmul_tests(TCase *tests) {
    tcase_add_test(tests, batches_broadcast_and_may_be_strided);
    tcase_add_loop_test(tests, products_are_the_same_in_every_layout_and_dtype, 0,
                        LAYOUTS * LAYOUTS);
    tcase_add_test(tests, addmm_scales_and_ignores_self_when_beta_is_zero);
    tcase_add_test(tests, linear_maps_the_last_dimension);
    tcase_add_test(tests, mismatched_operands_are_errors);
}
