#include "helpers.h"

/* Makes `s` a scope with a new tier, and returns the one to go back to. */
static dv_scope *open_tier(void) {
    dv_scope *outer = s;
    s = dv_jvp_open(outer);
    return outer;
}

/* Closes the tier, and returns a tensor's tangent at it. */
static dv_tensor *close_tier(dv_scope *outer, dv_tensor *tensor) {
    dv_tensor *tangent = dv_keep(s, dv_tangent(s, tensor));
    dv_scope_close(s);
    s = outer;
    return tangent;
}

/* The arguments, results and tangents stand where the arguments, results and gradients do. */
static dv_body *const square_tangent = square_backward;

static const dv_tangent_rule rules[] = {DV_TANGENT_WRITTEN, DV_TANGENT_DIAGONAL,
                                        DV_TANGENT_TRANSPOSED};

/* x to the fourth, by an op with the given rule. The op outlives the graphs that point to it. */
static dv_tensor *fourth_power(dv_tensor *x, dv_tangent_rule rule) {
    static dv_derivative entry;
    static dv_op op;
    entry = square_entry(square_backward);
    entry.tangent_rule = rule;
    entry.tangent = square_tangent;
    op = handmade_op("square", square_body, &entry);
    return call_handmade(s, &op, call_handmade(s, &op, x));
}

static dv_tensor *nested_derivative(dv_tensor *x, int order, dv_tangent_rule rule) {
    if (order == 0)
        return fourth_power(x, rule);
    dv_scope *outer = open_tier();
    return close_tier(outer, nested_derivative(dv_dual(s, x, VECTOR(1)), order - 1, rule));
}

START_TEST(tiers_nest_with_grad_mode_on_or_off) {
    static const double derivatives[] = {81, 108, 108, 72, 24};
    dv_set_grad_enabled(s, _i % 2);
    for (int order = 0; order <= 4; order++)
        EXPECT(nested_derivative(VECTOR(3), order, rules[_i / 2]), "float64[1]",
               derivatives[order]);
}
END_TEST

START_TEST(reverse_mode_differentiates_tangents) {
    dv_tensor *x = LEAF(3);
    EXPECT(gradient_of(nested_derivative(x, 1, rules[_i]), x), "float64[1]", 108);
    EXPECT(gradient_of(nested_derivative(x, 2, rules[_i]), x), "float64[1]", 72);

    /* Only the outer tangent requires grad. */
    dv_scope *outer = open_tier();
    dv_tensor *second =
        close_tier(outer, nested_derivative(dv_dual(s, VECTOR(3), x), 1, rules[_i]));
    EXPECT(gradient_of(second, x), "float64[1]", 108);
}
END_TEST

START_TEST(tangent_leaves_older_history_unrun) {
    dv_tensor *x = LEAF(3);
    dv_tensor *spent = dv_mul(s, x, x);
    EXPECT_OK(dv_backward(s, spent));
    EXPECT(nested_derivative(spent, 1, rules[_i]), "float64[1]", 4 * 729);
    EXPECT(dv_grad_of(s, x), "float64[1]", 6);
}
END_TEST

START_TEST(tiers_are_not_confused) {
    /* d/dx (x * d/dy (x + y)) is 1; mixing the two up gives 2. */
    dv_scope *outer = open_tier();
    dv_tensor *x = dv_dual(s, VECTOR(1), VECTOR(1));
    dv_scope *middle = open_tier();
    dv_tensor *inner = close_tier(middle, dv_add(s, x, dv_dual(s, VECTOR(1), VECTOR(1))));
    dv_tensor *product = dv_keep(s, dv_mul(s, x, inner));
    EXPECT(close_tier(outer, product), "float64[1]", 1);

    outer = open_tier();
    ck_assert_ptr_eq(close_tier(outer, product), DV_NONE);
}
END_TEST

START_TEST(tangents_are_expanded_cast_and_private) {
    dv_scope *outer = open_tier();
    dv_tensor *direction = dv_full(s, NO_DIMENSIONS, 2.0);
    dv_tensor *y = dv_add(s, dv_dual(s, dv_ones(s, NO_DIMENSIONS), direction), VECTOR(1, 2));
    dv_zero_(s, direction);
    dv_zero_(s, dv_tangent(s, y));
    EXPECT(close_tier(outer, dv_view(s, y, DV_SHAPE(2, 1))), "float64[2, 1]", 2, 2);
}
END_TEST

static dv_tensors product_and_order(dv_scope *scope, dv_tensors inputs, void *context) {
    (void)context;
    dv_tensor *product = dv_mul(scope, inputs.items[0], inputs.items[1]);
    return dv_own_tensors(scope, DV_TENSORS(product, dv_sort(scope, product).indices));
}

START_TEST(jvp_returns_values_and_tangents) {
    dv_tensors outputs;
    dv_tensors tangents;
    EXPECT_OK(dv_jvp(s, product_and_order, NULL, DV_TENSORS(VECTOR(1, 2), VECTOR(9, 4)),
                     DV_TENSORS(VECTOR(1, 10), DV_NONE), &outputs, &tangents));
    EXPECT(outputs.items[0], "float64[2]", 9, 8);
    EXPECT(tangents.items[0], "float64[2]", 9, 40);
    ck_assert_ptr_eq(tangents.items[1], DV_NONE);
}
END_TEST

static dv_tensors cubic_form(dv_scope *scope, dv_tensors inputs, void *context) {
    (void)context;
    dv_tensor *squares = dv_mul(scope, inputs.items[0], inputs.items[0]);
    return dv_own_tensors(scope,
                          DV_TENSORS(dv_sum(scope, dv_mul(scope, squares, inputs.items[1]))));
}

START_TEST(hvp_multiplies_by_the_hessian) {
    dv_tensor *products[3];
    dv_set_grad_enabled(s, _i);
    EXPECT_OK(dv_hvp(s, cubic_form, NULL, DV_TENSORS(LEAF(1, 2), VECTOR(3), VECTOR(0)),
                     DV_TENSORS(VECTOR(1, 10), VECTOR(100), DV_NONE), products));
    EXPECT(products[0], "float64[2]", 206, 460);
    EXPECT(products[1], "float64[1]", 42);
    EXPECT(products[2], "float64[1]", 0);
}
END_TEST

START_TEST(forward_misuse_is_explained) {
    dv_op op = handmade_op("square", square_body, NULL);
    dv_tensors one = DV_TENSORS(VECTOR(1));
    dv_tensors outputs;
    dv_tensors tangents;
    EXPECT_ERROR(dv_dual(s, VECTOR(1), VECTOR(1)), "no forward-mode tier; use dv_jvp_open");
    EXPECT_FAILURE(dv_jvp(s, apply_handmade, &op, one, one, &outputs, &tangents), DV_ERROR_AUTOGRAD,
                   "square: tangent: 'self' has no derivative; add an entry");
    ck_assert_int_eq(outputs.count + tangents.count, 0);
    EXPECT_FAILURE(dv_jvp(s, cubic_form, NULL, one, DV_TENSORS(VECTOR(1, 2)), &outputs, &tangents),
                   DV_ERROR_ARGUMENT, "float64[1] cannot have a tangent of float64[2]");
    EXPECT_FAILURE(dv_jvp(s, cubic_form, NULL, one, NO_SEEDS, &outputs, &tangents),
                   DV_ERROR_ARGUMENT, "1 primals but 0 tangents");
}
END_TEST

static dv_tensors weighted_loss(dv_scope *scope, dv_tensors weights, void *context) {
    (void)context;
    dv_nll_loss_forward_result loss =
        dv_nll_loss_forward(scope, VECTOR(1, 2), dv_sum(s, INDICES(0)), weights.items[0], 0, -100);
    return dv_own_tensors(scope, DV_TENSORS(loss.output));
}

START_TEST(unimplemented_input_cannot_have_a_tangent) {
    dv_tensors weights = DV_TENSORS(VECTOR(1, 2));
    dv_tensors outputs;
    dv_tensors tangents;
    EXPECT_FAILURE(dv_jvp(s, weighted_loss, NULL, weights, weights, &outputs, &tangents),
                   DV_ERROR_UNSUPPORTED, "tangent: the derivative for 'weight' is not implemented");
}
END_TEST

void add_forward_tests(TCase *tests) {
    int rule_count = sizeof rules / sizeof *rules;
    tcase_add_loop_test(tests, tiers_nest_with_grad_mode_on_or_off, 0, 2 * rule_count);
    tcase_add_loop_test(tests, reverse_mode_differentiates_tangents, 0, rule_count);
    tcase_add_loop_test(tests, tangent_leaves_older_history_unrun, 0, rule_count);
    tcase_add_test(tests, tiers_are_not_confused);
    tcase_add_test(tests, tangents_are_expanded_cast_and_private);
    tcase_add_test(tests, jvp_returns_values_and_tangents);
    tcase_add_loop_test(tests, hvp_multiplies_by_the_hessian, 0, 2);
    tcase_add_test(tests, forward_misuse_is_explained);
    tcase_add_test(tests, unimplemented_input_cannot_have_a_tangent);
}
