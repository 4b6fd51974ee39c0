#include "functions.h"

#include <stdio.h>
#include <string.h>

static dv_tensor *keep_gradient(dv_scope *scope, dv_tensor *gradient, void *kept) {
    (void)scope;
    *(dv_tensor **)kept = dv_retain(gradient);
    return gradient;
}

static dv_tensor *square_gradient(dv_scope *scope, dv_tensor *gradient, void *context) {
    (void)context;
    return dv_square(scope, gradient);
}

static dv_tensor *give_context(dv_scope *scope, dv_tensor *gradient, void *context) {
    (void)scope, (void)gradient;
    return context;
}

static dv_tensor *double_once(dv_scope *scope, dv_tensor *gradient, void *tensor) {
    ck_assert(dv_remove_hook(tensor, double_once, tensor));
    return dv_mul_scalar(scope, gradient, 2);
}

START_TEST(hooks_see_complete_gradients_in_order) {
    dv_tensor *x = LEAF(1, 2);
    dv_tensor *y = dv_mul_scalar(s, x, 10);
    dv_tensor *seen[2] = {NULL, NULL};
    EXPECT_OK(dv_add_hook(s, y, keep_gradient, (void *)&seen[0]));
    EXPECT_OK(dv_add_hook(s, y, square_gradient, NULL));
    EXPECT_OK(dv_add_hook(s, y, keep_gradient, (void *)&seen[1]));
    EXPECT_OK(dv_add_hook(s, x, double_once, x));
    dv_tensor *z = dv_add(s, y, dv_mul(s, y, VECTOR(1, 2)));
    EXPECT_OK(backward_sum(z, DV_RETAIN_GRAPH));
    EXPECT(seen[0], "float64[2]", 2, 3);
    EXPECT(seen[1], "float64[2]", 4, 9);
    EXPECT(dv_grad_of(s, x), "float64[2]", 80, 180);
    dv_release(seen[0]);
    dv_release(seen[1]);

    ck_assert(dv_remove_hook(y, keep_gradient, &seen[0]));
    ck_assert(dv_remove_hook(y, keep_gradient, &seen[1]));
    ck_assert(!dv_remove_hook(y, keep_gradient, &seen[1]));
    EXPECT(gradient_of(z, y), "float64[2]", 4, 9);
    EXPECT(gradient_of(z, x), "float64[2]", 40, 90);
}
END_TEST

START_TEST(a_hook_belongs_to_one_output) {
    dv_tensor *x = LEAF(1, 2);
    dv_tensors parts = dv_unbind(s, x);
    EXPECT_OK(dv_add_hook(s, parts.items[1], square_gradient, NULL));
    EXPECT(gradient_of(dv_mul_scalar(s, dv_stack(s, parts), 3), x), "float64[2]", 3, 9);
    EXPECT(gradient_of(parts.items[0], x), "float64[2]", 1, 0);
}
END_TEST

/* The product with `factor`, as a view that was taken before its base changed. */
static dv_tensor *scale_through_base(dv_scope *scope, dv_tensor *gradient, void *factor) {
    dv_tensor *base = dv_clone(scope, gradient);
    dv_tensor *view = dv_view(scope, base, dv_shape(base));
    dv_mul_(scope, base, factor);
    return view;
}

START_TEST(a_hook_may_return_a_view_of_what_it_changed) {
    dv_tensor *x = LEAF(1, 2);
    dv_tensor *factor = LEAF(3, 4);
    EXPECT_OK(dv_add_hook(s, x, scale_through_base, factor));
    dv_tensor *gradient = gradient_of(dv_square(s, x), x);
    EXPECT(gradient, "float64[2]", 6, 16);
    EXPECT(gradient_of(gradient, factor), "float64[2]", 2, 4);
}
END_TEST

static dv_tensor *negate_in_place(dv_scope *scope, dv_tensor *gradient, void *context) {
    (void)context;
    return dv_neg_(scope, gradient);
}

START_TEST(a_hook_cannot_change_a_shared_gradient) {
    dv_tensor *x = LEAF(1, 2);
    EXPECT_OK(dv_add_hook(s, x, negate_in_place, NULL));
    EXPECT_FAILURE(dv_backward(s, dv_dot(s, dv_add(s, x, LEAF(3, 4)), VECTOR(5, 6))),
                   DV_ERROR_AUTOGRAD, "hook: it changed the gradient in place");
}
END_TEST

/* Every gate is 1/2 and the candidate 0, so the results are tanh(cell / 2) / 2 and cell / 2. */
static dv_lstm_cell_result step_from(dv_tensor *cell) {
    dv_tensor *zero = dv_zeros_with(s, DV_SHAPE(1, 1), DV_FLOAT64);
    dv_tensor *weights = dv_zeros_with(s, DV_SHAPE(4, 1), DV_FLOAT64);
    return dv_lstm_cell(s, zero, DV_TENSORS(zero, dv_unsqueeze(s, cell, 0)), weights, weights);
}

/* Anomaly detection makes a node of each op. */
START_TEST(a_result_that_feeds_another_has_its_whole_gradient) {
    dv_set_anomaly_detection(s, _i);
    dv_tensor *cell = LEAF(0);
    dv_lstm_cell_result next = step_from(cell);
    dv_tensor *both = dv_add(s, next.result0, next.result1);
    EXPECT(gradient_of(next.result1, next.result1), "float64[1, 1]", 1);
    EXPECT(gradient_of(both, next.result0), "float64[1, 1]", 1);
    EXPECT(gradient_of(both, next.result1), "float64[1, 1]", 1.5);

    EXPECT_OK(dv_add_hook(s, next.result1, square_gradient, NULL));
    EXPECT(gradient_of(next.result0, cell), "float64[1]", 0.125);
    EXPECT(gradient_of(both, cell), "float64[1]", 1.125);
    EXPECT_OK(dv_add_hook(s, next.result0, give_context, dv_unsqueeze(s, VECTOR(6), 0)));
    EXPECT(gradient_of(both, next.result1), "float64[1, 1]", 16);
    EXPECT_OK(dv_backward(s, both));
    EXPECT(dv_grad_of(s, cell), "float64[1]", 8);
    dv_tensor *found;
    EXPECT_FAILURE(dv_grad(s, DV_TENSORS(both), DV_TENSORS(next.result1), NO_SEEDS, 0, &found),
                   DV_ERROR_AUTOGRAD, "an earlier backward pass freed the saved tensors");
}
END_TEST

START_TEST(a_failing_hook_changes_no_leaf) {
    dv_tensor *x = LEAF(1, 2);
    dv_tensor *other = LEAF(3);
    EXPECT_OK(dv_add_hook(s, x, give_context, _i ? VECTOR(1) : NULL));
    EXPECT_FAILURE(backward_sum(dv_mul(s, x, other), 0), _i ? DV_ERROR_AUTOGRAD : DV_ERROR_ARGUMENT,
                   _i ? "hook: got float64[1] for a gradient of float64[2]"
                      : "hook: 'the result' is NULL");
    ck_assert_ptr_eq(dv_grad_of(s, other), DV_NONE);
    EXPECT_FAILURE(dv_add_hook(s, VECTOR(1), give_context, NULL), DV_ERROR_AUTOGRAD,
                   "does not require grad");
}
END_TEST

START_TEST(dot_has_names_shapes_and_saved_bytes) {
    dv_tensor *x = LEAF(1, 2, 3);
    dv_tensor *y = dv_sum(s, dv_exp(s, x));
    ck_assert_str_eq(dv_graph_dot(s, DV_TENSORS(y)),
                     "digraph {\n"
                     "    node [shape=box];\n"
                     "    node0 [label=\"SumBackward0\\nfloat64[]\"];\n"
                     "    node1 -> node0 [label=\"self\"];\n"
                     "    node1 [label=\"ExpBackward0\\nfloat64[3]\\nsaves result: 24 bytes\"];\n"
                     "    node2 -> node1 [label=\"self\"];\n"
                     "    node2 [label=\"leaf\\nfloat64[3]\", shape=ellipse];\n"
                     "    output0 [label=\"output 0\\nfloat64[]\", shape=plain];\n"
                     "    node0 -> output0;\n"
                     "}\n");
    EXPECT_OK(dv_backward(s, y));
    ck_assert_ptr_nonnull(strstr(dv_graph_dot(s, DV_TENSORS(y)), "saved tensors freed"));
    EXPECT_ERROR(dv_graph_dot(s, DV_TENSORS(NULL)), "graph_dot: item 0 of 'outputs' is NULL");
}
END_TEST

START_TEST(dot_keeps_names_as_text) {
    dv_custom_function named = cube;
    named.name = "a\"];\n\\";
    dv_tensors outputs = APPLY(s, named, {.tensor = LEAF(1)});
    ck_assert_ptr_nonnull(strstr(dv_graph_dot(s, outputs), "[label=\"a\\\"]; \\\\Backward\\n"));
}
END_TEST

static dv_tensors root_times_zero(dv_scope *scope, dv_tensors inputs, void *context) {
    (void)context;
    RETURN(scope, dv_mul_scalar(scope, dv_sqrt(scope, dv_neg(scope, inputs.items[0])), 0));
}

START_TEST(anomaly_names_the_first_node_and_its_formula) {
    dv_tensor *x = LEAF(-1, 1);
    dv_tensor *y = root_times_zero(s, DV_TENSORS(x), NULL).items[0];
    const dv_origin *origin = dv_find_op("sqrt")->derivative->origin;
    char expected[256];
    (void)snprintf(
        expected, sizeof expected,
        "SqrtBackward0 of sqrt: the formula at %s:%d gives NaN in the gradient of 'self'",
        origin->entry.file, origin->gradients[0]);
    ck_assert(!dv_set_anomaly_detection(s, true));
    EXPECT_FAILURE(backward_sum(y, DV_RETAIN_GRAPH), DV_ERROR_AUTOGRAD, expected);
    EXPECT_ERROR(dv_jacrev(s, root_times_zero, NULL, DV_TENSORS(x)), expected);
    ck_assert_ptr_eq(dv_grad_of(s, x), DV_NONE);
    EXPECT(gradient_of(dv_square(s, x), x), "float64[2]", -2, 2);
    ck_assert(dv_set_anomaly_detection(s, false));
    EXPECT_OK(backward_sum(y, 0));
}
END_TEST

START_TEST(anomaly_finds_other_sources_of_nan) {
    dv_tensor *x = LEAF(1);
    dv_set_anomaly_detection(s, true);
    dv_tensor *infinite = dv_mul_scalar(s, x, INFINITY);
    EXPECT_FAILURE(backward_sum(dv_add(s, infinite, dv_mul_scalar(s, x, -INFINITY)), 0),
                   DV_ERROR_AUTOGRAD, "adding a gradient to an earlier one gives NaN");
    EXPECT_FAILURE(dv_backward_with(s, DV_TENSORS(infinite), DV_TENSORS(VECTOR(NAN)), 0),
                   DV_ERROR_AUTOGRAD, "the seed float64[1] has NaN");
    EXPECT_FAILURE(backward_sum(APPLY(s, scaler, {.tensor = x}, {.real = NAN}).items[0], 0),
                   DV_ERROR_AUTOGRAD, "of scaler: 'backward' gives NaN in the gradient of 'x'");
    EXPECT_OK(dv_add_hook(s, x, give_context, VECTOR(NAN)));
    EXPECT_FAILURE(backward_sum(x, 0), DV_ERROR_AUTOGRAD, "hook: the result has NaN");
}
END_TEST

void add_debug_tests(TCase *tests) {
    tcase_add_test(tests, hooks_see_complete_gradients_in_order);
    tcase_add_test(tests, a_hook_belongs_to_one_output);
    tcase_add_test(tests, a_hook_may_return_a_view_of_what_it_changed);
    tcase_add_test(tests, a_hook_cannot_change_a_shared_gradient);
    tcase_add_loop_test(tests, a_result_that_feeds_another_has_its_whole_gradient, 0, 2);
    tcase_add_loop_test(tests, a_failing_hook_changes_no_leaf, 0, 2);
    tcase_add_test(tests, dot_has_names_shapes_and_saved_bytes);
    tcase_add_test(tests, dot_keeps_names_as_text);
    tcase_add_test(tests, anomaly_names_the_first_node_and_its_formula);
    tcase_add_test(tests, anomaly_finds_other_sources_of_nan);
}
