#include "helpers.h"

START_TEST(sizes_are_checked) {
    static const int64_t ones[DV_MAX_RANK + 1] = {1};
    const int64_t huge = INT64_MAX / 4;
    EXPECT_ERROR(dv_new_tensor(s, DV_FLOAT32, DV_SHAPE(2, -1)), "[2, -1] has a negative size");
    EXPECT_ERROR(dv_new_tensor(s, DV_FLOAT32, DV_SHAPE(huge, huge)), "is too large");
    EXPECT_ERROR(dv_new_tensor(s, DV_FLOAT32, DV_SHAPE(0, huge, huge)), "is too large");
    EXPECT_ERROR(dv_new_tensor(s, DV_BOOL, (dv_ints){ones, DV_MAX_RANK + 1}), "at most 16");
    EXPECT_ERROR(dv_new_tensor(s, DV_DTYPE_COUNT, DV_SHAPE(1)), "is not a dtype");
    EXPECT_ERROR(dv_from_f32(s, NULL, DV_SHAPE(1)), "'values' are NULL");
    EXPECT_EMPTY(dv_from_f32(s, NULL, DV_SHAPE(3, 0)), "float32[3, 0]");
}
END_TEST

START_TEST(views_stay_in_their_storage) {
    dv_tensor *x = counting(DV_SHAPE(6));
    EXPECT(dv_new_view(s, x, DV_SHAPE(2, 2), DV_INTS(0, 4), 1), "float64[2, 2]", 1, 5, 1, 5);
    EXPECT_ERROR(dv_new_view(s, x, DV_SHAPE(2), DV_INTS(5), 1), "does not lie in the storage");
    EXPECT_ERROR(dv_new_view(s, x, DV_SHAPE(2), DV_INTS(-1), 1), "does not lie in the storage");
    EXPECT_ERROR(dv_new_view(s, x, DV_SHAPE(5), DV_INTS(INT64_MAX / 2), 0), "does not lie");
}
END_TEST

START_TEST(reading_converts_and_counts) {
    dv_tensor *x = dv_t(s, dv_view(s, VECTOR(1.9, -2.9, 0, 300), DV_SHAPE(2, 2)));
    int64_t integers[4];
    EXPECT_OK(dv_read_i64(s, x, integers, 4));
    ck_assert(integers[0] == 1 && integers[1] == 0 && integers[2] == -2 && integers[3] == 300);
    double value = 0;
    EXPECT_FAILURE(dv_item(s, x, &value), DV_ERROR_ARGUMENT, "float64[2, 2] has 4 elements, not 1");
    EXPECT_FAILURE(dv_item(s, DV_NONE, &value), DV_ERROR_ARGUMENT, "DV_NONE");
}
END_TEST

START_TEST(casts_are_defined_for_every_value) {
    dv_tensor *x = VECTOR(NAN, INFINITY, -1e30, 0.5, -1);
    EXPECT(dv_to(s, x, DV_INT64), "int64[5]", -0x1p63, -0x1p63, -0x1p63, 0, -1);
    EXPECT(dv_to(s, x, DV_UINT8), "uint8[5]", 0, 0, 0, 0, 255);
    EXPECT(dv_to(s, x, DV_BOOL), "bool[5]", 1, 1, 1, 1, 1);
    EXPECT(dv_from_data(s, DV_BOOL, (uint8_t[]){0, 2}, DV_SHAPE(2)), "bool[2]", 0, 1);
    for (dv_dtype from = DV_UINT8; from < DV_DTYPE_COUNT; from++)
        for (dv_dtype to = DV_UINT8; to < DV_DTYPE_COUNT; to++) {
            dv_tensor *cast = dv_to(s, dv_to(s, counting(DV_SHAPE(200)), from), to);
            EXPECT(dv_sum(s, dv_to(s, cast, DV_FLOAT64)), "float64[]", 19900);
        }
}
END_TEST

START_TEST(complex_tensors_store_and_cast) {
    dv_tensor *z = dv_from_data(s, DV_COMPLEX64, (float[]){1, 2, 0, 3}, DV_SHAPE(2));
    double parts[4];
    EXPECT_OK(dv_read(s, dv_clone(s, z), DV_COMPLEX128, parts, 2));
    ck_assert(parts[0] == 1 && parts[1] == 2 && parts[2] == 0 && parts[3] == 3);
    EXPECT(dv_to(s, z, DV_FLOAT32), "float32[2]", 1, 0);
    EXPECT(dv_to(s, z, DV_BOOL), "bool[2]", 1, 1);
    EXPECT_FAILURE(dv_item(s, dv_sum(s, z), parts), DV_ERROR_ARGUMENT, "is not real");
    EXPECT_ERROR(dv_erf(s, z), "not implemented for complex64");
    ck_assert_int_eq(dv_promote_dtypes(DV_COMPLEX64, DV_FLOAT64), DV_COMPLEX128);
}
END_TEST

START_TEST(iterator_merges_runs_and_walks_lines) {
    dv_tensor *x = counting(DV_SHAPE(2, 3, 4));
    dv_iterator it;
    dv_iterate(&it, dv_shape(x), DV_TENSORS(x, counting(DV_SHAPE(2, 1, 1))));
    for (int run = 0; run < 2; run++) {
        ck_assert(dv_next_run(&it) && it.length == 12);
        ck_assert(DV_AT(double, it, 0, 11) == 12 * run + 11 && DV_AT(double, it, 1, 11) == run);
    }
    ck_assert(!dv_next_run(&it));

    dv_tensor *empty = counting(DV_SHAPE(2, 0, 4));
    int lines = 0;
    for (dv_iterate_lines(&it, dv_shape(empty), DV_TENSORS(empty, x), 1); dv_next_run(&it); lines++)
        ck_assert(it.length == 0 && DV_AT(double, it, 1, 1) == 4 + lines + (lines < 4 ? 0 : 8));
    ck_assert_int_eq(lines, 8);
}
END_TEST

START_TEST(long_descriptions_are_cut_short) {
    int64_t sizes[DV_MAX_RANK];
    for (int i = 0; i < DV_MAX_RANK; i++)
        sizes[i] = INT64_MIN;
    dv_text text = dv_describe_ints((dv_ints){sizes, DV_MAX_RANK});
    ck_assert_str_eq(text.text + strlen(text.text) - 9, "808, ...]");
}
END_TEST

START_TEST(a_failed_operand_gives_no_runs) {
    dv_tensors operands = DV_TENSORS(VECTOR(1, 2), NULL);
    dv_iterator it;
    dv_iterate(&it, DV_SHAPE(2), operands);
    ck_assert(!dv_next_run(&it));
    dv_iterate_lines(&it, DV_SHAPE(2), operands, 0);
    ck_assert(!dv_next_run(&it));
}
END_TEST

/* So that the dtype of a sum does not depend on the order of its terms, and no cell is left out. */
START_TEST(promotion_is_a_lattice) {
    for (dv_dtype a = DV_NO_DTYPE; a < DV_DTYPE_COUNT; a++) {
        ck_assert_int_eq(dv_promote_dtypes(a, a), a);
        ck_assert_int_eq(dv_promote_dtypes(a, DV_NO_DTYPE), a);
        for (dv_dtype b = DV_NO_DTYPE; b < DV_DTYPE_COUNT; b++) {
            dv_dtype both = dv_promote_dtypes(a, b);
            ck_assert_int_eq(both, dv_promote_dtypes(b, a));
            ck_assert_int_eq(both, dv_promote_dtypes(both, a));
            for (dv_dtype c = DV_NO_DTYPE; c < DV_DTYPE_COUNT; c++)
                ck_assert_int_eq(dv_promote_dtypes(both, c),
                                 dv_promote_dtypes(a, dv_promote_dtypes(b, c)));
        }
    }
    ck_assert_int_eq(dv_promote_dtypes(DV_FLOAT64, DV_COMPLEX64), DV_COMPLEX128);
    ck_assert_int_eq(dv_promote_dtypes(DV_INT64, DV_COMPLEX64), DV_COMPLEX64);
}
END_TEST

void add_tensor_tests(TCase *tests) {
    tcase_add_test(tests, promotion_is_a_lattice);
    tcase_add_test(tests, a_failed_operand_gives_no_runs);
    tcase_add_test(tests, sizes_are_checked);
    tcase_add_test(tests, views_stay_in_their_storage);
    tcase_add_test(tests, reading_converts_and_counts);
    tcase_add_test(tests, casts_are_defined_for_every_value);
    tcase_add_test(tests, complex_tensors_store_and_cast);
    tcase_add_test(tests, iterator_merges_runs_and_walks_lines);
    tcase_add_test(tests, long_descriptions_are_cut_short);
}
