#include "functions.h"

typedef dv_tensors transform(dv_scope *, dv_function *, void *, dv_tensors);

static transform *const jacobians[] = {dv_jacrev, dv_jacfwd};

/* x x y, and the sum of x times the weight, if there is one. */
static dv_tensors pair(dv_scope *scope, dv_tensors inputs, void *weight) {
    dv_tensor *x = inputs.items[0];
    RETURN(scope, dv_mul(scope, dv_square(scope, x), inputs.items[1]),
           dv_sum(scope, weight ? dv_mul(scope, x, weight) : x));
}

START_TEST(there_is_a_block_per_output_and_input) {
    dv_set_grad_enabled(s, _i / 2);
    dv_tensors blocks = jacobians[_i % 2](s, pair, NULL, DV_TENSORS(VECTOR(1, 2), VECTOR(3)));
    EXPECT(blocks.items[0], "float64[2, 2]", 6, 0, 0, 12);
    EXPECT(blocks.items[1], "float64[2, 1]", 1, 4);
    EXPECT(blocks.items[2], "float64[2]", 1, 1);
    EXPECT(blocks.items[3], "float64[1]", 0);
    ck_assert_int_eq(blocks.count, 4);
    ck_assert(!dv_requires_grad(blocks.items[0]));
}
END_TEST

typedef dv_tensors valued_transform(dv_scope *, dv_function *, void *, dv_tensors, dv_tensors *);

START_TEST(the_outputs_come_too_with_the_history_of_a_plain_call) {
    static valued_transform *const valued[] = {dv_jacrev_with, dv_jacfwd_with, dv_hessian_with};
    dv_tensors inputs = DV_TENSORS(VECTOR(1, 2), VECTOR(3)), outputs;
    ck_assert_int_eq(valued[_i](s, pair, NULL, inputs, &outputs).count, _i == 2 ? 8 : 4);
    ck_assert_int_eq(outputs.count, 2);
    EXPECT(outputs.items[0], "float64[2]", 3, 12);
    ck_assert(!dv_requires_grad(outputs.items[0]));

    dv_tensor *weight = LEAF(5, 7);
    valued[_i](s, pair, weight, inputs, &outputs);
    EXPECT(outputs.items[1], "float64[]", 19);
    EXPECT(gradient_of(outputs.items[1], weight), "float64[2]", 1, 2);

    valued[_i](s, pair, VECTOR(1, 2, 3), inputs, &outputs);
    ck_assert(dv_scope_status(s) != DV_OK && outputs.count == 0 && !outputs.items[0]);
    dv_scope_reset(s);
}
END_TEST

static size_t peak_of_rows(dv_tensor *output, dv_tensors inputs, int64_t rows) {
    dv_scope *tier = dv_vmap_open(s, rows, 0);
    dv_tensor *seeds = dv_batch(tier, dv_ones(tier, DV_SHAPE(rows, dv_numel(output))), 0);
    dv_tensor *found[2];
    dv_reset_peak_memory();
    size_t before = dv_measure_memory().peak_tensor_bytes;
    EXPECT_OK(dv_grad(tier, DV_TENSORS(output), inputs, DV_TENSORS(seeds), 0, found));
    dv_scope_close(tier);
    return dv_measure_memory().peak_tensor_bytes - before;
}

/* Op by op, this formula has many temporaries. */
START_TEST(a_batched_pass_runs_the_fusion) {
    enum { ROWS = 4, COUNT = 10000 };
    dv_tensor *x = dv_set_requires_grad(s, dv_ones(s, DV_SHAPE(COUNT)), true);
    dv_tensor *y = dv_set_requires_grad(s, dv_ones(s, DV_SHAPE(COUNT)), true);
    size_t gradient_bytes = sizeof(float) * ROWS * COUNT;
    ck_assert_uint_le(peak_of_rows(dv_atan2(s, x, y), DV_TENSORS(x, y), ROWS), 2 * gradient_bytes);
}
END_TEST

START_TEST(a_block_can_take_a_recorded_change) {
    dv_tensor *block = jacobians[_i](s, pair, NULL, DV_TENSORS(VECTOR(1, 2), VECTOR(3))).items[3];
    dv_tensor *other = jacobians[_i](s, pair, NULL, DV_TENSORS(VECTOR(1, 2), VECTOR(3))).items[2];
    dv_tensor *weight = LEAF(5);
    EXPECT(gradient_of(dv_mul_(s, other, dv_add_(s, block, weight)), weight), "float64[1]", 2);
}
END_TEST

static dv_tensors square_in_place(dv_scope *scope, dv_tensors inputs, void *context) {
    (void)context;
    RETURN(scope, dv_mul_(scope, inputs.items[0], inputs.items[0]));
}

START_TEST(the_function_may_change_its_inputs) {
    dv_tensor *x = _i / 2 ? LEAF(3) : VECTOR(3);
    EXPECT(jacobians[_i % 2](s, square_in_place, NULL, DV_TENSORS(x)).items[0], "float64[1, 1]", 6);
    dv_tensor *curvature = NULL;
    EXPECT_OK(dv_hvp(s, square_in_place, NULL, DV_TENSORS(x), DV_TENSORS(x), &curvature));
    EXPECT(curvature, "float64[1]", 6);
    EXPECT(x, "float64[1]", 3);
}
END_TEST

START_TEST(hessian_has_a_block_per_pair_of_inputs) {
    dv_tensors blocks = dv_hessian(s, pair, NULL, DV_TENSORS(VECTOR(1, 2), VECTOR(3)));
    EXPECT(blocks.items[0], "float64[2, 2, 2]", 6, 0, 0, 0, 0, 0, 0, 6);
    EXPECT(blocks.items[1], "float64[2, 2, 1]", 2, 0, 0, 4);
    EXPECT(blocks.items[2], "float64[2, 1, 2]", 2, 0, 0, 4);
    EXPECT(blocks.items[3], "float64[2, 1, 1]", 0, 0);
    ck_assert_int_eq(blocks.count, 8);
    ck_assert(!dv_requires_grad(blocks.items[0]));
}
END_TEST

START_TEST(a_weight_that_the_function_reads_gets_its_gradient) {
    dv_tensor *weight = LEAF(5, 7);
    dv_tensors blocks = jacobians[_i](s, pair, weight, DV_TENSORS(VECTOR(1, 2), VECTOR(3)));
    EXPECT(gradient_of(dv_square(s, blocks.items[2]), weight), "float64[2]", 10, 14);
}
END_TEST

static dv_tensors view_then_scale(dv_scope *scope, dv_tensors inputs, void *weight) {
    dv_tensor *view = dv_unsqueeze(scope, inputs.items[0], 0);
    dv_mul_(scope, inputs.items[0], weight);
    RETURN(scope, view);
}

START_TEST(so_does_one_that_reaches_an_output_through_its_base) {
    dv_tensor *weight = LEAF(5);
    dv_tensors blocks = jacobians[_i](s, view_then_scale, weight, DV_TENSORS(VECTOR(1)));
    EXPECT(gradient_of(dv_square(s, blocks.items[0]), weight), "float64[1]", 10);
}
END_TEST

static dv_tensors layer(dv_scope *scope, dv_tensors inputs, void *context) {
    (void)context;
    dv_tensor *scores = dv_mv(scope, inputs.items[0], dv_tanh(scope, inputs.items[1]));
    RETURN(scope, dv_cumprod(scope, dv_log_softmax(scope, scores, 0), 0));
}

static dv_tensors transformed_layer(dv_scope *scope, dv_tensors inputs, void *method) {
    return (*(transform **)method)(scope, layer, NULL, inputs);
}

START_TEST(jacobians_can_be_differentiated_and_mapped) {
    transform *method = _i < 2 ? jacobians[_i] : dv_hessian;
    dv_tensors inputs = DV_TENSORS(dv_sample_tensor(s, DV_SHAPE(2, 2), -1, 1), VECTOR(0.3, -0.6));
    EXPECT_OK(dv_gradcheck(s, transformed_layer, (void *)&method, inputs,
                           DV_CHECK_FORWARD_MODE | DV_CHECK_VMAP));
}
END_TEST

static dv_tensors noisy_sum(dv_scope *scope, dv_tensors inputs, void *context) {
    (void)context;
    dv_tensor *sum = dv_sum(scope, dv_cat(scope, inputs));
    RETURN(scope, dv_mul(scope, sum, dv_rand_like(scope, sum)));
}

START_TEST(every_column_sees_the_same_random_numbers) {
    double drawn = 0;
    EXPECT_OK(dv_item(s, dv_rand_with(s, NO_DIMENSIONS, DV_FLOAT64), &drawn));
    dv_manual_seed(s, 0);
    dv_tensors blocks = jacobians[_i](s, noisy_sum, NULL, DV_TENSORS(VECTOR(1, 2), VECTOR(3)));
    EXPECT(blocks.items[0], "float64[2]", drawn, drawn);
    EXPECT(blocks.items[1], "float64[1]", drawn);
}
END_TEST

START_TEST(empty_inputs_work_and_integers_do_not) {
    dv_tensors blocks = jacobians[_i](s, pair, NULL, DV_TENSORS(counting(DV_SHAPE(0)), VECTOR(3)));
    EXPECT_EMPTY(blocks.items[0], "float64[0, 0]");
    EXPECT_EMPTY(blocks.items[1], "float64[0, 1]");
    EXPECT_EMPTY(blocks.items[2], "float64[0]");
    EXPECT_ERROR(jacobians[_i](s, pair, NULL, DV_TENSORS(VECTOR(1), INDICES(1))),
                 "item 1 of 'inputs' is int64[1], not real floating-point");
    EXPECT_ERROR(jacobians[_i](s, NULL, NULL, DV_TENSORS(VECTOR(1))), "'function' is NULL");
}
END_TEST

static dv_tensors times_square(dv_scope *scope, dv_tensors inputs, void *outer) {
    RETURN(scope, dv_mul(scope, dv_square(scope, inputs.items[0]), dv_square(scope, outer)));
}

/* The slope of y y x x at y = 3, times the weight if there is one. */
static dv_tensors inner_jacobian(dv_scope *scope, dv_tensors inputs, void *weight) {
    dv_tensor *y = dv_from_f64(scope, (double[]){3}, DV_SHAPE(1));
    dv_tensor *slope = dv_jacrev(scope, times_square, inputs.items[0], DV_TENSORS(y)).items[0];
    RETURN(scope, weight ? dv_mul(scope, slope, weight) : slope);
}

/* The same through a leaf of the function's own. */
static dv_tensors inner_gradient(dv_scope *scope, dv_tensors inputs, void *weight) {
    dv_tensor *y =
        dv_set_requires_grad(scope, dv_from_f64(scope, (double[]){3}, DV_SHAPE(1)), true);
    dv_tensor *slope = NULL;
    EXPECT_OK(dv_grad(scope, times_square(scope, DV_TENSORS(y), inputs.items[0]), DV_TENSORS(y),
                      NO_SEEDS, DV_CREATE_GRAPH, &slope));
    RETURN(scope, weight ? dv_mul(scope, slope, weight) : slope);
}

START_TEST(leaves_that_end_with_the_function_leave_no_history) {
    dv_function *function = _i ? inner_gradient : inner_jacobian;
    dv_tensor *block = dv_jacrev(s, function, NULL, DV_TENSORS(VECTOR(2))).items[0];
    EXPECT(dv_sum(s, block), "float64[]", 24);
    ck_assert(!dv_requires_grad(block));
    ck_assert(!dv_requires_grad(dv_hessian(s, function, NULL, DV_TENSORS(VECTOR(2))).items[0]));

    /* This weight's leaf is gone too, but was there before. */
    dv_tensor *source = LEAF(5), *weight = dv_clone(s, source);
    dv_drop(s, source);
    block = dv_jacrev(s, function, weight, DV_TENSORS(VECTOR(2))).items[0];
    EXPECT(gradient_of(block, weight), "float64[1]", 24);
}
END_TEST

void add_jacobians_tests(TCase *tests) {
    tcase_add_loop_test(tests, there_is_a_block_per_output_and_input, 0, 4);
    tcase_add_loop_test(tests, the_outputs_come_too_with_the_history_of_a_plain_call, 0, 3);
    tcase_add_test(tests, a_batched_pass_runs_the_fusion);
    tcase_add_loop_test(tests, a_block_can_take_a_recorded_change, 0, 2);
    tcase_add_loop_test(tests, the_function_may_change_its_inputs, 0, 4);
    tcase_add_test(tests, hessian_has_a_block_per_pair_of_inputs);
    tcase_add_loop_test(tests, a_weight_that_the_function_reads_gets_its_gradient, 0, 2);
    tcase_add_loop_test(tests, so_does_one_that_reaches_an_output_through_its_base, 0, 2);
    tcase_add_loop_test(tests, jacobians_can_be_differentiated_and_mapped, 0, 3);
    tcase_add_loop_test(tests, every_column_sees_the_same_random_numbers, 0, 2);
    tcase_add_loop_test(tests, empty_inputs_work_and_integers_do_not, 0, 2);
    tcase_add_loop_test(tests, leaves_that_end_with_the_function_leave_no_history, 0, 2);
}
