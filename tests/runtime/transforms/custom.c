#include "functions.h"

enum { SMOOTH = DV_CHECK_FORWARD_MODE | DV_CHECK_SECOND_ORDER | DV_CHECK_VMAP };

typedef struct {
    const dv_custom_function *function;
    int tensor_count;
    unsigned checks;
    int option_count;
    dv_value option;
} use;

static dv_tensors call(dv_scope *scope, dv_tensors inputs, void *context) {
    const use *how = context;
    dv_value arguments[3];
    for (int i = 0; i < how->tensor_count && i < inputs.count; i++)
        arguments[i].tensor = dv_clone(scope, inputs.items[i]);
    arguments[how->tensor_count] = how->option;
    return dv_apply(scope, how->function,
                    (dv_value_list){arguments, how->tensor_count + how->option_count});
}

static dv_tensors call_mapped(dv_scope *scope, dv_tensors inputs, void *context) {
    const use *how = context;
    dv_ints dims = {(const int64_t[]){1, DV_NOT_BATCHED}, how->tensor_count};
    return dv_vmap_with(scope, call, context, inputs, dims, DV_EMPTY(dv_ints), 0);
}

static const use uses[] = {
    {&cube, 1, .checks = SMOOTH},
    {&product, 2, .checks = SMOOTH},
    {&exponential, 1, .checks = SMOOTH},
    {&sort, 1, .checks = SMOOTH},
    {&sort, 1, SMOOTH, 1, {.integer = 0}},
    {&select_row, 1, SMOOTH, 1, {.integer = 1}},
    {&scaler, 1, SMOOTH, 1, {.real = 1}},
    {&sine, 1, .checks = DV_CHECK_FORWARD_MODE | DV_CHECK_VMAP},
    {&square, 1, .checks = DV_CHECK_FORWARD_MODE | DV_CHECK_VMAP},
};

enum { USE_COUNT = sizeof uses / sizeof *uses };

/* Under a vmap of its own, the check's vmap is a nested one. */
START_TEST(derivatives_agree_with_differences_and_loops) {
    use how = uses[_i / 2];
    dv_tensor *inputs[] = {dv_sample_tensor(s, DV_SHAPE(3, 2, 2), -1, 1),
                           dv_sample_tensor(s, DV_SHAPE(2), -1, 1)};
    EXPECT_OK(dv_gradcheck(s, _i % 2 ? call_mapped : call, &how,
                           (dv_tensors){inputs, how.tensor_count}, how.checks));
}
END_TEST

static dv_tensors call_take(dv_scope *scope, dv_tensors inputs, void *permutations) {
    dv_tensor **order = permutations;
    return APPLY(scope, take, {.tensor = inputs.items[0]}, {.tensor = order[0]},
                 {.tensor = order[1]}, {.integer = 0});
}

START_TEST(take_undoes_sort) {
    dv_tensors sorted = APPLY(s, sort, {.tensor = LEAF(3, 1, 2)});
    EXPECT(sorted.items[0], "float64[3]", 1, 2, 3);
    dv_tensor *permutations[] = {sorted.items[2], sorted.items[1]};
    EXPECT(call_take(s, sorted, permutations).items[0], "float64[3]", 3, 1, 2);
    EXPECT_OK(dv_gradcheck(s, call_take, permutations, DV_TENSORS(VECTOR(5, 7, 6)), SMOOTH));
}
END_TEST

static dv_tensors densify(dv_scope *scope, dv_context *context, const dv_value *in) {
    (void)context;
    RETURN(scope, dv_to_dense(scope, in[0].tensor));
}

static dv_tensors sparsify(dv_scope *scope, dv_context *context, dv_tensors seeds) {
    (void)context;
    RETURN(scope, dv_to_sparse(scope, seeds.items[0]));
}

static dv_tensors through_sparse(dv_scope *scope, dv_tensors inputs, void *function) {
    return dv_apply(scope, function, DV_VALUES({.tensor = dv_to_sparse(scope, inputs.items[0])}));
}

START_TEST(a_parameter_can_be_sparse) {
    dv_custom_function function = {
        .name = "densify",
        .parameters = {{.name = "x", .flags = DV_PARAMETER_SPARSE}},
        .forward = densify,
        .backward = sparsify,
        .jvp = sparsify,
        .flags = _i ? DV_ONCE_DIFFERENTIABLE : 0,
    };
    dv_tensor *x = LEAF(1, 0, 2);
    EXPECT(gradient_of(through_sparse(s, DV_TENSORS(x), &function).items[0], x), "float64[3]", 1, 0,
           1);
    dv_tensors outputs;
    dv_tensors tangents;
    EXPECT_OK(dv_jvp(s, through_sparse, &function, DV_TENSORS(x), DV_TENSORS(VECTOR(3, 4, 5)),
                     &outputs, &tangents));
    EXPECT(tangents.items[0], "float64[3]", 3, 0, 5);
}
END_TEST

START_TEST(cube_has_every_order) {
    dv_tensor *x = LEAF(2);
    dv_tensors outputs = APPLY(s, cube, {.tensor = x});
    ck_assert_str_eq(dv_node_name(outputs.items[0]), "cubeBackward");
    EXPECT(outputs.items[1], "float64[1]", 12);
    dv_tensor *derivative = outputs.items[0];
    for (int order = 0; order <= 3; order++) {
        EXPECT(derivative, "float64[1]", ((const double[]){8, 12, 12, 6})[order]);
        derivative = order < 3 ? gradient_of(derivative, x) : NULL;
    }
}
END_TEST

START_TEST(change_in_place_reaches_the_base_of_a_view) {
    dv_tensor *x = LEAF(0, 1, 2, 3);
    dv_tensor *base = dv_clone(s, x);
    dv_tensor *view = dv_slice_with(s, base, 0, 0, 4, 2);
    ck_assert_ptr_eq(APPLY(s, exponential, {.tensor = view}).items[0], view);
    EXPECT(base, "float64[4]", 1, 1, exp(2), 3);
    EXPECT(gradient_of(base, x), "float64[4]", 1, 1, exp(2), 1);
    EXPECT_ERROR(APPLY(s, exponential, {.tensor = x}),
                 "exponential: changing 'x': 'self' is a leaf");
    EXPECT(x, "float64[4]", 0, 1, 2, 3);
}
END_TEST

START_TEST(saved_tensors_must_not_change) {
    dv_tensor *x = dv_clone(s, LEAF(1));
    dv_tensor *earlier = dv_sin(s, x);
    dv_tensor *cubed = APPLY(s, cube, {.tensor = x}).items[0];
    APPLY(s, exponential, {.tensor = x});
    EXPECT_FAILURE(backward_sum(earlier, 0), DV_ERROR_AUTOGRAD, "changed in place");
    EXPECT_FAILURE(backward_sum(cubed, 0), DV_ERROR_AUTOGRAD, "of cube: the saved tensor 'x'");
}
END_TEST

START_TEST(outputs_share_nothing_with_arguments) {
    dv_tensor *x = counting(DV_SHAPE(2, 1));
    dv_zero_(s, APPLY(s, scaler, {.tensor = x}).items[0]);
    dv_zero_(s, APPLY(s, select_row, {.tensor = x}, {.integer = 1}).items[0]);
    EXPECT(x, "float64[2, 1]", 0, 1);
}
END_TEST

/* The derivatives of sin(f(x)), for a function that finite differences do not describe. */
static dv_tensors sine_of_call(dv_scope *scope, dv_tensors inputs, void *context) {
    dv_tensor *x = inputs.items[0];
    RETURN(scope, dv_sin(scope, call(scope, DV_TENSORS(x, x), context).items[0]));
}

static dv_tensors all_derivatives(dv_scope *scope, dv_tensors inputs, void *context) {
    RETURN(scope, dv_jacrev(scope, sine_of_call, context, inputs).items[0],
           dv_jacfwd(scope, sine_of_call, context, inputs).items[0],
           dv_hessian(scope, sine_of_call, context, inputs).items[0]);
}

static dv_tensors sine_of_samples(dv_scope *scope, dv_tensors inputs, void *context) {
    return dv_vmap(scope, sine_of_call, context, inputs);
}

START_TEST(scaler_and_zeros_change_only_derivatives) {
    use how = _i ? (use){.function = &zeros, 2} : (use){.function = &scaler, 1};
    double k = _i ? 0 : 2;
    dv_tensor *x = LEAF(1, 2);
    dv_tensors found = dv_vmap(s, all_derivatives, &how, DV_TENSORS(x));
    EXPECT(found.items[0], "float64[2]", k * cos(1), k * cos(2));
    EXPECT(found.items[1], "float64[2]", k * cos(1), k * cos(2));
    EXPECT(found.items[2], "float64[2]", -k * k * sin(1), -k * k * sin(2));

    dv_tensor *values = sine_of_samples(s, DV_TENSORS(x), &how).items[0];
    EXPECT(values, "float64[2]", sin(1), sin(2));
    dv_tensor *gradient = gradient_of(values, x);
    EXPECT(gradient, "float64[2]", k * cos(1), k * cos(2));
    EXPECT(gradient_of(dv_add(s, gradient, x), x), "float64[2]", 1 - k * k * sin(1),
           1 - k * k * sin(2));
    EXPECT(dv_jacfwd(s, sine_of_samples, &how, DV_TENSORS(x)).items[0], "float64[2, 2]", k * cos(1),
           0, 0, k * cos(2));
}
END_TEST

START_TEST(second_order_fails_where_it_would_be_wrong) {
    use how = {.function = _i ? &square : &sine, 1};
    const char *cause = _i ? "intermediate" : "'sine' is once-differentiable";
    dv_tensor *x = LEAF(1, 2);
    dv_tensor *gradient = gradient_of(call(s, DV_TENSORS(x), &how).items[0], x);
    EXPECT(gradient, "float64[2]", _i ? 2 : cos(1), _i ? 4 : cos(2));
    EXPECT_FAILURE(backward_sum(gradient, 0), DV_ERROR_AUTOGRAD, cause);
    EXPECT_ERROR(dv_hessian(s, call, &how, DV_TENSORS(x)), cause);
    dv_tensor *slopes = dv_jacfwd(s, call, &how, DV_TENSORS(x)).items[0];
    EXPECT_FAILURE(backward_sum(slopes, 0), DV_ERROR_AUTOGRAD, cause);
    gradient = gradient_of(dv_vmap(s, call, &how, DV_TENSORS(x)).items[0], x);
    EXPECT_FAILURE(backward_sum(gradient, 0), DV_ERROR_AUTOGRAD, cause);
}
END_TEST

static void note_needs(dv_context *context) {
    int *needs = dv_user_data(context);
    *needs = dv_needs_grad(context, 0) + 2 * dv_needs_grad(context, 1);
}

/* Returns x y, and a constant copy of x. */
static dv_tensors spy_forward(dv_scope *scope, dv_context *context, const dv_value *in) {
    note_needs(context);
    dv_tensor *copy = dv_clone(scope, in[0].tensor);
    dv_mark_non_differentiable(context, copy);
    dv_save_for_backward(context, DV_TENSORS(in[0].tensor, in[1].tensor));
    RETURN(scope, dv_mul(scope, in[0].tensor, in[1].tensor), copy);
}

static dv_tensors spy_backward(dv_scope *scope, dv_context *context, dv_tensors seeds) {
    note_needs(context);
    return product.backward(scope, context, seeds);
}

START_TEST(callbacks_know_which_gradients_are_needed) {
    int needs = -1;
    const dv_custom_function spy = {
        "spy", {{.name = "x"}, {.name = "y"}}, spy_forward, spy_backward, .user_data = &needs};
    dv_tensor *x = LEAF(2);
    APPLY(s, spy, {.tensor = VECTOR(3)}, {.tensor = x});
    ck_assert_int_eq(needs, 2);
    dv_tensors outputs = APPLY(s, spy, {.tensor = x}, {.tensor = LEAF(3, 4)});
    ck_assert_int_eq(needs, 3);
    ck_assert(!dv_requires_grad(outputs.items[1]));
    EXPECT(gradient_of(outputs.items[0], x), "float64[1]", 7);
    ck_assert_int_eq(needs, 1);
}
END_TEST

static dv_tensors half_square(dv_scope *scope, dv_context *context, const dv_value *in) {
    dv_save_for_backward(context, DV_TENSORS(in[0].tensor));
    RETURN(scope, dv_mul_scalar(scope, dv_sum(scope, dv_square(scope, in[0].tensor)), 0.5));
}

static dv_tensors read_saved_memory(dv_scope *scope, dv_context *context, dv_tensors seeds) {
    dv_tensor *x = dv_saved_tensor(context, 0);
    RETURN(scope, dv_mul(scope, seeds.items[0], dv_from_f64(scope, dv_data(x), dv_shape(x))));
}

START_TEST(a_contiguous_argument_is_contiguous_when_loaded) {
    const dv_custom_function function = {
        .name = "half_square",
        .parameters = {{.name = "x", .flags = DV_PARAMETER_CONTIGUOUS}},
        .forward = half_square,
        .backward = read_saved_memory,
        .flags = DV_ONCE_DIFFERENTIABLE,
    };
    dv_tensor *x = leaf(counting(DV_SHAPE(2, 2)));
    EXPECT_OK(dv_backward(s, APPLY(s, function, {.tensor = dv_t(s, x)}).items[0]));
    EXPECT(dv_grad_of(s, x), "float64[2, 2]", 0, 1, 2, 3);
}
END_TEST

START_TEST(empty_batches_pass_through) {
    use how = uses[_i];
    dv_tensor *inputs[] = {leaf(counting(DV_SHAPE(3, 0, 2))), LEAF(1, 2)};
    dv_tensor *output = call_mapped(s, (dv_tensors){inputs, how.tensor_count}, &how).items[0];
    ck_assert_msg(output, "%s", dv_scope_error(s));
    ck_assert_int_eq(dv_shape(output).items[0], 0);
    EXPECT_EMPTY(gradient_of(output, inputs[0]), "float64[3, 0, 2]");
}
END_TEST

void add_custom_tests(TCase *tests) {
    tcase_add_loop_test(tests, derivatives_agree_with_differences_and_loops, 0, 2 * USE_COUNT);
    tcase_add_test(tests, take_undoes_sort);
    tcase_add_loop_test(tests, a_parameter_can_be_sparse, 0, 2);
    tcase_add_test(tests, cube_has_every_order);
    tcase_add_test(tests, change_in_place_reaches_the_base_of_a_view);
    tcase_add_test(tests, saved_tensors_must_not_change);
    tcase_add_test(tests, outputs_share_nothing_with_arguments);
    tcase_add_loop_test(tests, scaler_and_zeros_change_only_derivatives, 0, 2);
    tcase_add_loop_test(tests, second_order_fails_where_it_would_be_wrong, 0, 2);
    tcase_add_test(tests, callbacks_know_which_gradients_are_needed);
    tcase_add_test(tests, a_contiguous_argument_is_contiguous_when_loaded);
    tcase_add_loop_test(tests, empty_batches_pass_through, 0, USE_COUNT);
}
