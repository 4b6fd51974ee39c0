/* Factorisations that three threads take in blocks, against those that LAPACK takes whole. */
#include "helpers.h"

static const dv_dtype dtypes[] = {DV_FLOAT32, DV_FLOAT64, DV_COMPLEX64, DV_COMPLEX128};

static dv_tensor *draw(int variant, int64_t rows, int64_t columns) {
    dv_tensor *parts = dv_randn_with(s, DV_SHAPE(rows, columns, 2), DV_FLOAT64);
    dv_dtype dtype = dtypes[variant];
    return dv_to(s, variant < 2 ? dv_select(s, parts, 2, 0) : dv_view_as_complex(s, parts), dtype);
}

/* Each column has one large element, so that rounding changes no pivot and no reflector's sign. */
static dv_tensor *shuffled(int variant, int64_t rows, int64_t columns) {
    dv_tensor *large = dv_mul_scalar(s, dv_eye_m(s, rows, columns), 200);
    return dv_index_select(s, dv_add(s, draw(variant, rows, columns), large), 0,
                           dv_randperm(s, rows));
}

static dv_tensor *positive_definite(int variant, int64_t order) {
    dv_tensor *x = draw(variant, order, order);
    return dv_add(s, dv_add(s, x, dv_mH(s, x)), dv_mul_scalar(s, dv_eye(s, order), 200));
}

static double norm_of(dv_tensor *x) {
    double norm = NAN;
    EXPECT_OK(dv_item(s, dv_linalg_vector_norm(s, x), &norm));
    return norm;
}

static void expect_close(dv_tensor *found, dv_tensor *expected) {
    bool is_narrow = dv_real_dtype(dv_dtype_of(found)) == DV_FLOAT32;
    ck_assert_double_le(norm_of(dv_sub(s, found, expected)),
                        (is_narrow ? 2e-6 : 4e-15) * norm_of(expected));
}

#define EXPECT_SAME_ON_THREADS(call) \
    do {                             \
        dv_set_thread_count(1);      \
        dv_tensor *whole = call;     \
        dv_set_thread_count(3);      \
        expect_close(call, whole);   \
    } while (false)

START_TEST(cholesky_reads_either_triangle) {
    dv_tensor *a = positive_definite(_i, 417);
    EXPECT_SAME_ON_THREADS(dv_linalg_cholesky_with(s, dv_tril(s, a), false));
    EXPECT_SAME_ON_THREADS(dv_linalg_cholesky_with(s, dv_triu(s, a), true));
    dv_fill_(s, dv_select(s, dv_diagonal(s, a), 0, 300), _i % 2 ? -1 : NAN);
    EXPECT(dv_linalg_cholesky_ex(s, a).info, "int32[]", 301);
}
END_TEST

static const int64_t shapes[][2] = {{384, 384}, {530, 390}, {390, 660}};

START_TEST(lu_of_any_shape) {
    for (int i = 0; i < 3; i++) {
        dv_tensor *a = shuffled(_i, shapes[i][0], shapes[i][1]);
        EXPECT_SAME_ON_THREADS(dv_linalg_lu_factor_ex(s, a).LU);
        EXPECT_SAME_ON_THREADS(dv_to(s, dv_linalg_lu_factor_ex(s, a).pivots, DV_FLOAT64));
        dv_fill_(s, dv_slice_with(s, a, 1, 200, 384, 100), 0);
        EXPECT(dv_linalg_lu_factor_ex(s, a).info, "int32[]", 201);
    }
}
END_TEST

START_TEST(qr_of_any_shape) {
    dv_set_thread_count(3);
    for (int i = 0; i < 4; i++) {
        const int64_t *shape = shapes[i < 3 ? i : 1];
        dv_tensor *a = draw(_i, shape[0], shape[1]);
        dv_linalg_qr_result found = dv_linalg_qr_with(s, a, i < 3 ? "reduced" : "complete");
        expect_close(dv_mm(s, found.Q, dv_triu(s, found.R)), a);
        expect_close(dv_mm(s, dv_mH(s, found.Q), found.Q), dv_eye(s, dv_shape(found.Q).items[1]));
    }
    dv_tensor *a = positive_definite(_i, 400);
    EXPECT_SAME_ON_THREADS(dv_linalg_qr(s, a).Q);
}
END_TEST

START_TEST(triangular_systems_and_inverses) {
    dv_tensor *a = positive_definite(_i, 401), *sides = draw(_i, 401, 100);
    for (int upper = 0; upper < 2; upper++) {
        EXPECT_SAME_ON_THREADS(dv_linalg_solve_triangular(s, a, sides, upper));
        EXPECT_SAME_ON_THREADS(
            dv_linalg_solve_triangular_with(s, dv_t(s, a), dv_t(s, sides), upper, false, false));
        EXPECT_SAME_ON_THREADS(dv_cholesky_inverse_with(s, a, upper));
    }
    EXPECT_SAME_ON_THREADS(dv_linalg_inv(s, a));
}
END_TEST

void add_blocked_tests(TCase *tests) {
    tcase_add_loop_test(tests, cholesky_reads_either_triangle, 0, 4);
    tcase_add_loop_test(tests, lu_of_any_shape, 0, 4);
    tcase_add_loop_test(tests, qr_of_any_shape, 0, 4);
    tcase_add_loop_test(tests, triangular_systems_and_inverses, 0, 4);
}
