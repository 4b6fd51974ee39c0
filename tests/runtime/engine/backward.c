#include "helpers.h"

START_TEST(gradients_gather_until_cleared) {
    dv_tensor *x = LEAF(1, 2);
    ck_assert_ptr_eq(dv_grad_of(s, x), DV_NONE);
    EXPECT_OK(backward_sum(dv_add(s, dv_mul(s, x, x), x), 0));
    dv_tensor *first = dv_grad_of(s, x);
    EXPECT_OK(backward_sum(x, 0));
    EXPECT(first, "float64[2]", 3, 5);
    EXPECT(dv_grad_of(s, x), "float64[2]", 4, 6);
    dv_clear_grad(x);
    ck_assert_ptr_eq(dv_grad_of(s, x), DV_NONE);
}
END_TEST

START_TEST(broadcasting_and_casts_are_undone) {
    dv_tensor *column = leaf(dv_ones(s, DV_SHAPE(2, 1)));
    dv_tensor *row = LEAF(1, 2, 3);
    EXPECT_OK(backward_sum(dv_mul(s, column, row), 0));
    EXPECT(dv_grad_of(s, column), "float32[2, 1]", 6, 6);
    EXPECT(dv_grad_of(s, row), "float64[3]", 2, 2, 2);
}
END_TEST

START_TEST(gradients_share_no_memory) {
    dv_tensor *x = LEAF(1);
    dv_tensor *y = LEAF(2);
    dv_tensor *seed = VECTOR(5);
    dv_tensor *sum = dv_add(s, dv_add(s, x, y), x);
    dv_tensor *gradients[3];
    EXPECT_OK(dv_grad(s, DV_TENSORS(sum), DV_TENSORS(y, y, sum), DV_TENSORS(seed), 0, gradients));
    EXPECT_OK(dv_backward_with(s, DV_TENSORS(sum), DV_TENSORS(seed), 0));
    dv_zero_(s, gradients[0]);
    dv_zero_(s, gradients[2]);
    dv_zero_(s, dv_grad_of(s, y));
    EXPECT(gradients[1], "float64[1]", 5);
    EXPECT(seed, "float64[1]", 5);
    EXPECT(dv_grad_of(s, x), "float64[1]", 10);
}
END_TEST

START_TEST(grad_reaches_inner_tensors_and_changes_no_leaf) {
    dv_tensor *x = LEAF(3);
    dv_tensor *inner = dv_mul(s, x, x);
    dv_tensor *y = dv_mul(s, inner, inner);
    dv_tensor *gradients[3];
    EXPECT_OK(dv_grad(s, DV_TENSORS(y), DV_TENSORS(inner, x, LEAF(1)), NO_SEEDS, 0, gradients));
    EXPECT(gradients[0], "float64[1]", 18);
    EXPECT(gradients[1], "float64[1]", 108);
    ck_assert_ptr_eq(gradients[2], DV_NONE);
    ck_assert_ptr_eq(dv_grad_of(s, x), DV_NONE);
    EXPECT_ERROR(dv_grad_of(s, inner), "a result of MulBackward0, and only leaves");
}
END_TEST

START_TEST(grad_leaves_older_history_alone) {
    dv_tensor *x = LEAF(3);
    dv_tensor *inner = dv_mul(s, x, x);
    dv_tensor *gradient = NULL;
    EXPECT_OK(dv_grad(s, DV_TENSORS(dv_sin(s, inner)), DV_TENSORS(inner), NO_SEEDS, 0, &gradient));
    EXPECT_OK(dv_backward(s, inner));
    EXPECT(dv_grad_of(s, x), "float64[1]", 6);
}
END_TEST

START_TEST(second_pass_needs_a_retained_graph) {
    dv_tensor *x = LEAF(3);
    dv_tensor *y = dv_mul(s, x, x);
    EXPECT_OK(backward_sum(y, DV_RETAIN_GRAPH));
    EXPECT_OK(backward_sum(y, 0));
    EXPECT_FAILURE(backward_sum(y, 0), DV_ERROR_AUTOGRAD,
                   "backward: MulBackward0 of mul.Tensor: an earlier backward pass freed the saved "
                   "tensors; give that pass DV_RETAIN_GRAPH");
    EXPECT(dv_grad_of(s, x), "float64[1]", 12);
}
END_TEST

START_TEST(changed_saved_tensor_is_caught_and_no_leaf_changes) {
    dv_tensor *x = LEAF(1, 2);
    dv_tensor *bias = LEAF(0, 0);
    dv_tensor *factor = VECTOR(3, 4);
    dv_tensor *y = dv_add(s, dv_mul(s, x, factor), bias);
    dv_zero_(s, dv_select(s, factor, 0, 1));
    EXPECT_FAILURE(
        backward_sum(y, 0), DV_ERROR_AUTOGRAD,
        "backward: MulBackward0 of mul.Tensor: the saved tensor 'other', float64[2], was "
        "changed in place");
    ck_assert_ptr_eq(dv_grad_of(s, bias), DV_NONE);

    y = dv_exp(s, x);
    dv_neg_(s, y);
    EXPECT_FAILURE(backward_sum(y, 0), DV_ERROR_AUTOGRAD, "exp: the saved tensor 'result'");
}
END_TEST

START_TEST(only_what_a_wanted_gradient_reads_is_saved) {
    dv_tensor *inner = dv_clone(s, LEAF(1));
    dv_tensor *y = dv_mul(s, inner, VECTOR(3));
    dv_zero_(s, dv_detach(s, inner));
    EXPECT(gradient_of(y, inner), "float64[1]", 3);
}
END_TEST

START_TEST(create_graph_reaches_any_order) {
    dv_tensor *x = LEAF(0.5);
    dv_tensor *y = dv_exp(s, dv_mul_scalar(s, x, 2));
    for (int order = 1; order <= 4; order++) {
        y = gradient_of(y, x);
        EXPECT(y, "float64[1]", ldexp(exp(1), order));
    }
    EXPECT_OK(backward_sum(dv_pow(s, x, 3), DV_CREATE_GRAPH));
    EXPECT_OK(backward_sum(dv_pow(s, x, 2), DV_CREATE_GRAPH));
    EXPECT(gradient_of(dv_grad_of(s, x), x), "float64[1]", 5);
}
END_TEST

START_TEST(lists_have_an_edge_per_item) {
    dv_tensor *x = LEAF(1, 2);
    dv_tensor *y = LEAF(3);
    dv_tensors parts = dv_split(s, dv_cat(s, DV_TENSORS(x, VECTOR(9), y, x)), 2);
    EXPECT_OK(backward_sum(dv_mul(s, parts.items[1], parts.items[2]), 0));
    EXPECT(dv_grad_of(s, x), "float64[2]", 9, 3);
    EXPECT(dv_grad_of(s, y), "float64[1]", 2);
}
END_TEST

START_TEST(some_results_have_no_history) {
    dv_tensor *x = LEAF(2, 1);
    ck_assert_str_eq(dv_node_name(x), "");
    ck_assert_str_eq(dv_node_name(dv_sort(s, x).values), "SortBackward0");
    ck_assert(!dv_requires_grad(dv_sort(s, x).indices));
    ck_assert(!dv_requires_grad(dv_detach(s, x)));
    ck_assert(!dv_requires_grad(dv_zeros_like(s, x)));
    ck_assert(!dv_requires_grad(dv_to(s, x, DV_INT64)));
    ck_assert(!dv_requires_grad(dv_lt(s, x, x)));
    dv_set_grad_enabled(s, false);
    ck_assert(!dv_requires_grad(dv_neg(s, x)));
    dv_set_grad_enabled(s, true);
    ck_assert(!dv_requires_grad(dv_neg(s, dv_set_requires_grad(s, x, false))));
}
END_TEST

START_TEST(misuse_is_explained) {
    dv_tensor *x = LEAF(1, 2);
    dv_tensor *gradient = x;
    EXPECT_FAILURE(dv_backward(s, x), DV_ERROR_ARGUMENT, "float64[2], not one real number");
    EXPECT_FAILURE(dv_backward(s, VECTOR(1)), DV_ERROR_AUTOGRAD, "does not require grad");
    EXPECT_FAILURE(dv_backward_with(s, DV_TENSORS(x), DV_TENSORS(VECTOR(1)), 0), DV_ERROR_ARGUMENT,
                   "but its seed is float64[1]");
    EXPECT_FAILURE(dv_backward_with(s, DV_TENSORS(x), DV_TENSORS(x, x), 0), DV_ERROR_ARGUMENT,
                   "1 outputs but 2 seeds");
    EXPECT_FAILURE(dv_grad(s, DV_TENSORS(x), DV_TENSORS(VECTOR(1)), DV_TENSORS(x), 0, &gradient),
                   DV_ERROR_AUTOGRAD, "item 0 of 'inputs', float64[1], does not require grad");
    ck_assert_ptr_null(gradient);
    EXPECT_ERROR(leaf(INDICES(1)), "only floating-point and complex tensors");
    EXPECT_ERROR(dv_set_requires_grad(s, dv_neg(s, x), false), "use dv_detach");
}
END_TEST

START_TEST(a_gradient_can_be_set) {
    dv_tensor *x = LEAF(1, 2);
    dv_tensor *given = dv_to(s, VECTOR(5, 6), DV_FLOAT32);
    EXPECT_OK(dv_set_grad(s, x, given));
    dv_zero_(s, given);
    EXPECT_OK(backward_sum(x, 0));
    EXPECT(dv_grad_of(s, x), "float64[2]", 6, 7);
    ck_assert(dv_is_leaf(x) && !dv_is_leaf(given) && !dv_is_leaf(dv_neg(s, x)));
    EXPECT_FAILURE(dv_set_grad(s, x, VECTOR(1)), DV_ERROR_ARGUMENT, "the gradient is float64[1]");
    EXPECT_FAILURE(dv_set_grad(s, x, NULL), DV_ERROR_ARGUMENT, "set_grad: 'gradient' is NULL");
    EXPECT_FAILURE(dv_set_grad(s, dv_neg(s, x), given), DV_ERROR_AUTOGRAD, "is not a leaf");
    EXPECT(dv_grad_of(s, x), "float64[2]", 6, 7);
    EXPECT_OK(dv_set_grad(s, x, DV_NONE));
    ck_assert(dv_grad_of(s, x) == DV_NONE);
}
END_TEST

void add_backward_tests(TCase *tests) {
    tcase_add_test(tests, a_gradient_can_be_set);
    tcase_add_test(tests, gradients_gather_until_cleared);
    tcase_add_test(tests, broadcasting_and_casts_are_undone);
    tcase_add_test(tests, gradients_share_no_memory);
    tcase_add_test(tests, grad_reaches_inner_tensors_and_changes_no_leaf);
    tcase_add_test(tests, grad_leaves_older_history_alone);
    tcase_add_test(tests, second_pass_needs_a_retained_graph);
    tcase_add_test(tests, changed_saved_tensor_is_caught_and_no_leaf_changes);
    tcase_add_test(tests, only_what_a_wanted_gradient_reads_is_saved);
    tcase_add_test(tests, create_graph_reaches_any_order);
    tcase_add_test(tests, lists_have_an_edge_per_item);
    tcase_add_test(tests, some_results_have_no_history);
    tcase_add_test(tests, misuse_is_explained);
}
