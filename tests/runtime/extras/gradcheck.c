/* The checker must be able to fail: each test gives it one kind of wrong derivative. */
#include "helpers.h"

#include <complex.h>

static void draw_pair(dv_scope *scope, const dv_value *in, dv_value *out) {
    out[0].tensor = dv_sample_tensor(scope, DV_SHAPE(2), in[0].real, in[1].real);
}

static dv_status check_entry(dv_body *body, const dv_derivative *entry, dv_body *sample) {
    dv_op op = handmade_op("square", body, entry);
    return dv_check_op(
        s,
        &(dv_op_test){&op, &sample, 1, NULL, entry ? entry->origin : NULL, .is_real_only = false},
        7);
}

static dv_status check_square(dv_body *backward) {
    dv_derivative entry = square_entry(backward);
    return check_entry(square_body, &entry, draw_pair);
}

static void slightly_off(dv_scope *scope, const dv_value *in, dv_value *out) {
    square_backward(scope, in, out);
    out[0].tensor = dv_mul_scalar(scope, out[0].tensor, 1.0001);
}

static void forgets_grad(dv_scope *scope, const dv_value *in, dv_value *out) {
    dv_tensor *mask = dv_ne_scalar(scope, in[IN_GRAD].tensor, 0);
    out[0].tensor = dv_mul(scope, mask, dv_mul_scalar(scope, in[IN_SELF].tensor, 2));
}

static void detaches_self(dv_scope *scope, const dv_value *in, dv_value *out) {
    const dv_value detached[] = {
        {.tensor = dv_detach(scope, in[IN_SELF].tensor)}, in[IN_RESULT], in[IN_GRAD]};
    square_backward(scope, detached, out);
}

static void wrong_when_strided(dv_scope *scope, const dv_value *in, dv_value *out) {
    (dv_is_contiguous(in[IN_SELF].tensor) ? square_backward : slightly_off)(scope, in, out);
}

static void wrong_in_float32(dv_scope *scope, const dv_value *in, dv_value *out) {
    if (dv_dtype_of(in[IN_SELF].tensor) == DV_FLOAT64)
        square_backward(scope, in, out);
}

static void forgets_conjugate(dv_scope *scope, const dv_value *in, dv_value *out) {
    out[0].tensor = dv_mul(scope, in[IN_GRAD].tensor, dv_mul_scalar(scope, in[IN_SELF].tensor, 2));
}

/* Returns a view whose history its base has since outdated. */
static void scales_under_a_view(dv_scope *scope, const dv_value *in, dv_value *out) {
    dv_tensor *doubled = dv_mul_scalar(scope, in[IN_GRAD].tensor, 2);
    out[0].tensor = dv_alias(scope, doubled);
    dv_mul_(scope, doubled, dv_conj(scope, in[IN_SELF].tensor));
}

START_TEST(right_formula_passes) {
    EXPECT_OK(check_square(scales_under_a_view));
    EXPECT_OK(check_square(square_backward));
}
END_TEST

START_TEST(wrong_gradient_is_located) {
    EXPECT_FAILURE(check_square(slightly_off), DV_ERROR_AUTOGRAD,
                   "square, sample 1, seed 7: spec.yaml:11: first order, reverse mode: the "
                   "derivative of element 0 of output 'result' with respect to element 0 of input "
                   "'self' is ");
    EXPECT_FAILURE(check_square(forgets_grad), DV_ERROR_AUTOGRAD, "a weighted sum of all outputs");
    EXPECT_FAILURE(check_square(wrong_when_strided), DV_ERROR_AUTOGRAD, "on strided inputs");
    EXPECT_FAILURE(check_square(wrong_in_float32), DV_ERROR_AUTOGRAD, "in float32");
    EXPECT_FAILURE(check_square(forgets_conjugate), DV_ERROR_AUTOGRAD,
                   "on complex tensors: spec.yaml:11: first order, reverse mode: the derivative of "
                   "the real part of element 0 of output 'result' with respect to the imaginary "
                   "part of element 0 of input 'self' is ");
    EXPECT_FAILURE(
        check_square(detaches_self), DV_ERROR_AUTOGRAD,
        "spec.yaml:11: second order, reverse over reverse: the derivative of element 0 of "
        "the gradient of input 'self' with respect to element 0 of input 'self' is 0");
}
END_TEST

START_TEST(wrong_tangent_is_located) {
    dv_derivative entry = square_entry(square_backward);
    entry.tangent_rule = DV_TANGENT_WRITTEN;
    entry.tangent = slightly_off;
    EXPECT_FAILURE(check_entry(square_body, &entry, draw_pair), DV_ERROR_AUTOGRAD,
                   "spec.yaml:12: first order, forward mode");
}
END_TEST

START_TEST(first_order_op_is_checked_only_that_far) {
    dv_derivative entry = square_entry(detaches_self);
    dv_origin origin = *entry.origin;
    origin.first_order_because_of = "square_backward";
    entry.origin = &origin;
    EXPECT_OK(check_entry(square_body, &entry, draw_pair));
    entry.backward = slightly_off;
    EXPECT_FAILURE(check_entry(square_body, &entry, draw_pair), DV_ERROR_AUTOGRAD, "first order");
}
END_TEST

/* `self * self`, but NaN below 1. */
static void partial_square(dv_scope *scope, const dv_value *in, dv_value *out) {
    square_body(scope, in, out);
    dv_tensor *is_outside = dv_lt_scalar(scope, in[0].tensor, 1);
    out[0].tensor = dv_where_scalar_self(scope, is_outside, NAN, out[0].tensor);
}

static void draw_negative(dv_scope *scope, const dv_value *in, dv_value *out) {
    (void)in;
    out[0].tensor = dv_sample_tensor(scope, DV_SHAPE(2), -2, -1);
}

START_TEST(interval_is_found_or_asked_for) {
    dv_derivative entry = square_entry(square_backward);
    EXPECT_OK(check_entry(partial_square, &entry, draw_pair));
    EXPECT_FAILURE(check_entry(partial_square, &entry, draw_negative), DV_ERROR_ARGUMENT,
                   "give it a `domain` under `test:`");
}
END_TEST

static void draw_kink_first(dv_scope *scope, const dv_value *in, dv_value *out) {
    static int draws;
    draw_pair(scope, in, out);
    if (draws++ % 2 == 0)
        dv_fill_elements(out[0].tensor, dv_float(1e-8));
}

START_TEST(sample_at_a_kink_is_drawn_again) {
    static dv_body *const sample = draw_kink_first;
    EXPECT_OK(dv_check_op(
        s, &(dv_op_test){dv_find_op("relu"), &sample, 1, NULL, NULL, .is_real_only = false}, 0));
    EXPECT_FAILURE(
        dv_gradcheck(s, apply_handmade, (void *)dv_find_op("relu"), DV_TENSORS(VECTOR(1e-8)), 0),
        DV_ERROR_AUTOGRAD, "a kink or a jump nearby may be the cause");
}
END_TEST

static dv_structure expected_structure;

static void structured_square(dv_scope *scope, const dv_value *in, dv_value *out) {
    dv_complex128 matrix[4];
    ck_assert_int_eq(dv_read_c128(scope, in[0].tensor, matrix, 4), DV_OK);
    if (expected_structure == DV_SYMMETRIC)
        ck_assert(matrix[1] == conj(matrix[2]));
    else if (matrix[0] != 0) /* zeros stand in for an empty batch */
        ck_assert((matrix[1] == 0) == (expected_structure == DV_LOWER) &&
                  (matrix[2] == 0) == (expected_structure == DV_UPPER));
    square_body(scope, in, out);
}

static void draw_matrix(dv_scope *scope, const dv_value *in, dv_value *out) {
    out[0].tensor = dv_sample_tensor(scope, DV_SHAPE(2, 2), in[0].real, in[1].real);
}

START_TEST(structure_holds_in_every_evaluation) {
    static dv_body *const sample = draw_matrix;
    dv_derivative entry = square_entry(square_backward);
    dv_op op = handmade_op("square", structured_square, &entry);
    expected_structure = (dv_structure)_i;
    EXPECT_OK(dv_check_op(
        s, &(dv_op_test){&op, &sample, 1, &expected_structure, NULL, .is_real_only = false}, 0));
}
END_TEST

static dv_tensors noisy_sine(dv_scope *scope, dv_tensors inputs, void *context) {
    (void)context;
    dv_tensor *noise = dv_rand_with(scope, dv_shape(inputs.items[0]), DV_FLOAT64);
    return dv_own_tensors(scope, DV_TENSORS(dv_sin(scope, dv_mul(scope, inputs.items[0], noise))));
}

START_TEST(gradcheck_takes_any_function) {
    dv_tensors inputs = DV_TENSORS(VECTOR(1, 2));
    uint64_t first_bits = dv_random_bits(s);
    dv_manual_seed(s, 0);
    EXPECT_OK(dv_gradcheck(s, noisy_sine, NULL, inputs, DV_CHECK_EVERYTHING));
    ck_assert(dv_random_bits(s) == first_bits);
    EXPECT_FAILURE(dv_gradcheck(s, noisy_sine, NULL, inputs, 16), DV_ERROR_ARGUMENT,
                   "16 is not a combination of dv_check_flag");
    EXPECT_FAILURE(dv_gradcheck(s, apply_handmade, (void *)dv_find_op("detach"), inputs, 0),
                   DV_ERROR_AUTOGRAD,
                   "element 0 of output 0 with respect to element 0 of input 0 is 0, but finite "
                   "differences give 1");
    EXPECT_FAILURE(dv_gradcheck(s, noisy_sine, NULL, DV_TENSORS(INDICES(1)), 0), DV_ERROR_ARGUMENT,
                   "input 0 is int64[1], but finite differences need float64");
}
END_TEST

void add_gradcheck_tests(TCase *tests) {
    tcase_add_test(tests, right_formula_passes);
    tcase_add_test(tests, wrong_gradient_is_located);
    tcase_add_test(tests, wrong_tangent_is_located);
    tcase_add_test(tests, first_order_op_is_checked_only_that_far);
    tcase_add_test(tests, interval_is_found_or_asked_for);
    tcase_add_test(tests, sample_at_a_kink_is_drawn_again);
    tcase_add_loop_test(tests, structure_holds_in_every_evaluation, DV_SYMMETRIC, DV_UPPER + 1);
    tcase_add_test(tests, gradcheck_takes_any_function);
}
