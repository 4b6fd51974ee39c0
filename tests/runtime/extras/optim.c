#include "helpers.h"

#include <complex.h>

static dv_optimizer *make_optimizer(int setting, dv_tensors parameters) {
    switch (setting) {
    case 0:
        return dv_sgd_new(s, parameters, (dv_sgd_options){.learning_rate = 0.1});
    case 1:
        return dv_sgd_new(s, parameters, (dv_sgd_options){0.1, 0.9, 0.25, 0.01, false});
    case 2:
        return dv_sgd_new(s, parameters, (dv_sgd_options){0.1, 0.9, .nesterov = true});
    case 3:
        return dv_adamw_new(s, parameters, dv_adamw_defaults(0.1));
    case 4:
        return dv_adamw_new(s, parameters, (dv_adamw_options){0.1, 0.5, 0.75, 0.01, 0.3});
    default:
        return dv_adam_new(s, parameters, (dv_adam_options){0.1, 0.5, 0.75, 0.01, 0.3});
    }
}

/* Per setting, where PyTorch 2.14 ends after the same five steps in float64. */
static const double ends[][2] = {
    {0.5052382123073194, -1.953772499689617},    {0.04311155126793272, -1.890427011480144},
    {-0.17501939786512938, -1.7958719041324462}, {0.5982129400649165, -1.6214231970249677},
    {0.5134605882228063, -1.401031680768141},    {0.6078603339041134, -1.593315073176942},
};

START_TEST(a_complex_parameter_is_two_real_ones) {
    dv_tensor *pairs = leaf(dv_from_f32(s, (float[]){1, -2, 3, 0.5F}, DV_SHAPE(2, 2)));
    dv_tensor *z = leaf(dv_from_c64(s, (dv_complex64[]){1 - 2 * I, 3 + 0.5F * I}, DV_SHAPE(2)));
    dv_optimizer *optimizer = make_optimizer(_i, DV_TENSORS(pairs, z));
    for (int step = 0; step < 3; step++) {
        EXPECT_OK(backward_sum(dv_sin(s, pairs), 0));
        dv_tensor *turned = dv_mul_scalar(s, dv_mul_scalar(s, z, I), -I);
        EXPECT_OK(backward_sum(dv_sin(s, dv_view_as_real(s, turned)), 0));
        EXPECT_OK(dv_optimizer_step(s, optimizer));
    }
    dv_optimizer_free(optimizer);
    dv_complex64 moved[2];
    EXPECT_OK(dv_read_c64(s, z, moved, 2));
    ck_assert(crealf(moved[0]) != 1);
    EXPECT(pairs, "float32[2, 2]", crealf(moved[0]), cimagf(moved[0]), crealf(moved[1]),
           cimagf(moved[1]));
}
END_TEST

START_TEST(steps_match_pytorch) {
    dv_tensor *wide = LEAF(1, -2);
    dv_tensor *strided = leaf(dv_slice_with(s, dv_to(s, VECTOR(1, 0, -2), DV_FLOAT32), 0, 0, 3, 2));
    dv_tensor *unused = LEAF(7);
    dv_optimizer *optimizer = make_optimizer(_i, DV_TENSORS(wide, strided, unused));
    for (int step = 0; step < 5; step++) {
        if (step == 3)
            EXPECT_OK(dv_optimizer_set_learning_rate(s, optimizer, 0.05));
        dv_tensor *both = dv_cat(s, DV_TENSORS(wide, strided));
        EXPECT_OK(backward_sum(dv_mul(s, dv_sin(s, both), both), 0));
        EXPECT_OK(dv_optimizer_step(s, optimizer));
    }
    dv_optimizer_free(optimizer);
    EXPECT(wide, "float64[2]", ends[_i][0], ends[_i][1]);
    EXPECT(strided, "float32[2]", ends[_i][0], ends[_i][1]);
    EXPECT(unused, "float64[1]", 7);
}
END_TEST

static dv_tensor *descended(int setting, dv_tensor *start) {
    dv_tensor *parameter = leaf(start);
    dv_optimizer *optimizer = make_optimizer(setting, DV_TENSORS(parameter));
    for (int step = 0; step < 2; step++) {
        EXPECT_OK(backward_sum(dv_square(s, parameter), 0));
        EXPECT_OK(dv_optimizer_step(s, optimizer));
    }
    dv_optimizer_free(optimizer);
    return dv_detach(s, parameter);
}

START_TEST(an_element_moves_alike_in_any_place_and_on_any_thread) {
    enum { ROWS = 10007 };
    dv_set_thread_count(3);
    dv_tensor *row = dv_to(s, VECTOR(1, -2, 0.3, 0, 7), _i % 2 ? DV_FLOAT32 : DV_FLOAT64);
    dv_tensor *rows = dv_expand(s, row, DV_SHAPE(ROWS, 5));
    dv_tensor *spaced = dv_select(s, dv_stack_with(s, DV_TENSORS(rows, rows), 2), 2, 1);
    dv_tensor *layouts[] = {dv_clone(s, rows), spaced};
    dv_tensor *expected = descended(_i / 2, dv_clone(s, row));
    for (int i = 0; i < 2; i++)
        EXPECT(dv_sum(s, dv_ne(s, descended(_i / 2, layouts[i]), expected)), "int64[]", 0);
    dv_set_thread_count(0);
}
END_TEST

enum { PLAIN, TRANSPOSED, COMPLEX, TABLE_KINDS };

static dv_tensor *trained_table(int setting, bool is_sparse, int kind) {
    dv_tensor *table = counting(DV_SHAPE(4, 4));
    if (kind == COMPLEX)
        table = dv_sqrt(s, dv_complex(s, table, table));
    table = leaf(kind == TRANSPOSED ? dv_t(s, table) : table);
    dv_optimizer *optimizer = make_optimizer(setting, DV_TENSORS(table));
    for (int step = 0; step < 3; step++) {
        dv_tensor *rows = dv_embedding_with(s, table, INDICES(3, step, 3), -1, false, is_sparse);
        EXPECT_OK(backward_sum(dv_real(s, dv_tanh(s, rows)), 0));
        ck_assert(dv_is_sparse(dv_grad_of(s, table)) == is_sparse);
        EXPECT_OK(dv_optimizer_step(s, optimizer));
    }
    dv_optimizer_free(optimizer);
    return table;
}

START_TEST(sparse_gradients_give_the_steps_of_dense_ones) {
    for (int kind = 0; kind < TABLE_KINDS; kind++) {
        dv_tensor *sparse = trained_table(_i, true, kind);
        double distance = 1;
        EXPECT_OK(dv_item(s, dv_dist(s, sparse, trained_table(_i, false, kind)), &distance));
        ck_assert_double_lt(distance, 1e-14);
    }
}
END_TEST

START_TEST(a_sparse_tensor_is_no_parameter_and_no_buffer) {
    dv_tensor *sparse = leaf(dv_to_sparse(s, VECTOR(1)));
    double value = 0;
    EXPECT_ERROR(make_optimizer(0, DV_TENSORS(sparse)), "make its values the parameter");
    EXPECT_FAILURE(dv_item(s, sparse, &value), DV_ERROR_UNSUPPORTED, "sparse float64[1]");
}
END_TEST

static dv_status step_after_an_error(dv_optimizer *optimizer) {
    dv_neg(s, NULL);
    return dv_optimizer_step(s, optimizer);
}

START_TEST(step_is_skipped_after_an_error_and_outdates_saved_weights) {
    dv_tensor *x = LEAF(1);
    dv_tensor *square = dv_mul(s, x, x);
    dv_optimizer *optimizer = make_optimizer(0, DV_TENSORS(x));
    EXPECT_OK(backward_sum(square, DV_RETAIN_GRAPH));
    EXPECT_FAILURE(step_after_an_error(optimizer), DV_ERROR_ARGUMENT, "neg: ");
    EXPECT(x, "float64[1]", 1);
    EXPECT_OK(dv_optimizer_step(s, optimizer));
    EXPECT(x, "float64[1]", 0.8);
    EXPECT_FAILURE(backward_sum(square, 0), DV_ERROR_AUTOGRAD, "was changed in place");
    dv_optimizer_free(optimizer);
}
END_TEST

START_TEST(parameters_and_options_are_checked) {
    dv_tensor *x = LEAF(1);
    dv_tensors parameters = DV_TENSORS(x);
    EXPECT_ERROR(make_optimizer(0, DV_TENSORS(x, dv_neg(s, x))),
                 "sgd_new: parameter 1, float64[1], is not a leaf that requires grad");
    EXPECT_ERROR(make_optimizer(3, DV_TENSORS(x, x)), "is listed twice");
    EXPECT_ERROR(dv_adamw_new(s, parameters, dv_adamw_defaults(NAN)), "'learning_rate' must be in");
    EXPECT_ERROR(dv_adamw_new(s, parameters, (dv_adamw_options){.beta2 = 1}),
                 "in [0, 1), but is 1");
    EXPECT_ERROR(dv_sgd_new(s, parameters, (dv_sgd_options){.nesterov = true}), "needs momentum");
}
END_TEST

static dv_tensor *after_two_steps(dv_adamw_options options, dv_dtype dtype) {
    dv_tensor *weight = leaf(dv_to(s, VECTOR(1, 1, 1), dtype));
    dv_optimizer *optimizer = dv_adamw_new(s, DV_TENSORS(weight), options);
    for (int step = 0; step < 2; step++) {
        EXPECT_OK(dv_set_grad(s, weight, VECTOR(0, 1e-30, step ? 0 : 2)));
        EXPECT_OK(dv_optimizer_step(s, optimizer));
    }
    dv_optimizer_free(optimizer);
    return weight;
}

START_TEST(adamw_options_that_are_left_out_take_their_defaults) {
    const dv_adamw_options pairs[][2] = {
        {{.learning_rate = 0.1}, {0.1, 0.9, 0.999, 1e-8, 0}},
        {{.learning_rate = 0.1, .beta1 = 0.5}, {0.1, 0.5, 0.999, 1e-8, 0}},
        {{.learning_rate = 0.1, .epsilon = 0.25}, {0.1, 0.9, 0.999, 0.25, 0}},
        {{.learning_rate = 0.1, .beta2 = 0.5}, {0.1, 1e-300, 0.5, 1e-8, 0}},
    };
    for (size_t i = 0; i < sizeof pairs / sizeof *pairs; i++)
        EXPECT(dv_sub(s, after_two_steps(pairs[i][0], DV_FLOAT64),
                      after_two_steps(pairs[i][1], DV_FLOAT64)),
               "float64[3]", 0, 0, 0);
}
END_TEST

START_TEST(no_adamw_options_move_a_weight_with_no_gradient) {
    const double rates[] = {0, 1e-3, 9e14}, betas[] = {0, 1e-300, 1 - 0x1p-53};
    const double epsilons[] = {0, 1e-320, 1e-50};
    for (int i = 0; i < 81; i++) {
        dv_adamw_options options = {rates[i % 3], betas[i / 3 % 3], betas[i / 9 % 3],
                                    epsilons[i / 27], 0};
        dv_tensor *weight = after_two_steps(options, _i ? DV_FLOAT32 : DV_FLOAT64);
        EXPECT(dv_to(s, dv_select(s, weight, 0, 0), DV_FLOAT64), "float64[]", 1);
        EXPECT(dv_ne(s, weight, weight), "bool[3]", 0, 0, 0);
    }
    EXPECT_ERROR(dv_adamw_new(s, DV_TENSORS(LEAF(1)), dv_adamw_defaults(1e300)),
                 "'learning_rate' must be in [0, 1e+15)");
}
END_TEST

START_TEST(clipping_scales_all_gradients_alike) {
    dv_tensor *a = leaf(dv_zeros(s, DV_SHAPE(2))), *b = LEAF(0), *unused = LEAF(0);
    dv_tensors parameters = DV_TENSORS(a, b, unused, VECTOR(1));
    EXPECT_OK(dv_set_grad(s, a, VECTOR(3e30, -4e30)));
    EXPECT_OK(dv_set_grad(s, b, VECTOR(12e30)));
    dv_tensor *earlier = dv_grad_of(s, b);
    double norm = 0;
    EXPECT_OK(dv_clip_grad_norm(s, parameters, 26, &norm));
    ck_assert_double_eq_tol(norm, 13e30, 1e25);
    EXPECT_OK(dv_clip_grad_norm(s, parameters, 100, NULL));
    EXPECT(dv_grad_of(s, a), "float32[2]", 6, -8);
    EXPECT(dv_to(s, dv_grad_of(s, b), DV_FLOAT32), "float32[1]", 24);
    EXPECT(earlier, "float64[1]", 12e30);
    ck_assert_ptr_eq(dv_grad_of(s, unused), DV_NONE);

    EXPECT_FAILURE(dv_clip_grad_norm(s, parameters, 0, NULL), DV_ERROR_ARGUMENT, "above 0");
    EXPECT_OK(dv_set_grad(s, b, VECTOR(NAN)));
    EXPECT_FAILURE(dv_clip_grad_norm(s, parameters, 1, &norm), DV_ERROR_AUTOGRAD, "is nan");
    EXPECT(dv_grad_of(s, a), "float32[2]", 6, -8);
}
END_TEST

START_TEST(clipping_takes_long_gradients_of_any_magnitude) {
    const double magnitudes[] = {3, 3, 1e30, 1e200, 1e-200}, length = 301;
    dv_set_thread_count(3);
    dv_dtype dtype = _i == 0 || _i == 2 ? DV_FLOAT32 : DV_FLOAT64;
    dv_tensor *x = leaf(dv_zeros_with(s, DV_SHAPE(301, 301), dtype));
    EXPECT_OK(dv_set_grad(s, x, dv_full_like(s, x, magnitudes[_i])));
    double norm = 0;
    EXPECT_OK(dv_clip_grad_norm(s, DV_TENSORS(x), 1, &norm));
    ck_assert_double_eq_tol(norm / magnitudes[_i], length, 1e-4);
    EXPECT_OK(dv_clip_grad_norm(s, DV_TENSORS(x), 2, &norm));
    ck_assert_double_eq_tol(norm / fmin(1, length * magnitudes[_i]), 1, 1e-6);
    dv_set_thread_count(0);
}
END_TEST

START_TEST(clipping_scales_a_gradient_once_though_it_is_listed_twice) {
    dv_tensor *x = LEAF(0, 0);
    EXPECT_OK(dv_set_grad(s, x, VECTOR(1e9, -1e9)));
    EXPECT_OK(dv_clip_grad_norm(s, DV_TENSORS(x, x), 2, NULL));
    EXPECT(dv_grad_of(s, x), "float64[2]", 1, -1);
}
END_TEST

START_TEST(clipping_counts_both_parts_of_complex_gradients_and_sums_sparse_ones) {
    dv_tensor *z = leaf(dv_zeros_with(s, DV_SHAPE(1), DV_COMPLEX128));
    dv_tensor *table = leaf(dv_zeros_with(s, DV_SHAPE(2, 1), DV_FLOAT64));
    EXPECT_OK(dv_set_grad(s, z, dv_complex(s, VECTOR(1), VECTOR(2))));
    EXPECT_OK(backward_sum(dv_embedding_with(s, table, INDICES(1, 1), -1, false, true), 0));
    EXPECT_OK(dv_clip_grad_norm(s, DV_TENSORS(z, table), (3 + 1e-6) / 2, NULL));
    EXPECT(dv_view_as_real(s, dv_grad_of(s, z)), "float64[1, 2]", 0.5, 1);
    EXPECT(dv_grad_of(s, table), "float64[2, 1]", 0, 1);
}
END_TEST

void add_optim_tests(TCase *tests) {
    tcase_add_test(tests, clipping_scales_all_gradients_alike);
    tcase_add_test(tests, clipping_counts_both_parts_of_complex_gradients_and_sums_sparse_ones);
    tcase_add_loop_test(tests, clipping_takes_long_gradients_of_any_magnitude, 0, 5);
    tcase_add_test(tests, clipping_scales_a_gradient_once_though_it_is_listed_twice);
    tcase_add_loop_test(tests, an_element_moves_alike_in_any_place_and_on_any_thread, 0,
                        2 * sizeof ends / sizeof *ends);
    tcase_add_loop_test(tests, steps_match_pytorch, 0, sizeof ends / sizeof *ends);
    tcase_add_loop_test(tests, sparse_gradients_give_the_steps_of_dense_ones, 0,
                        sizeof ends / sizeof *ends);
    tcase_add_test(tests, a_sparse_tensor_is_no_parameter_and_no_buffer);
    tcase_add_loop_test(tests, a_complex_parameter_is_two_real_ones, 0, sizeof ends / sizeof *ends);
    tcase_add_test(tests, step_is_skipped_after_an_error_and_outdates_saved_weights);
    tcase_add_test(tests, parameters_and_options_are_checked);
    tcase_add_test(tests, adamw_options_that_are_left_out_take_their_defaults);
    tcase_add_loop_test(tests, no_adamw_options_move_a_weight_with_no_gradient, 0, 2);
}
