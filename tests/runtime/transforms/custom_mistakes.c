/* Each mistake in a custom function, or in a call of one, is an error that names the function. */
#include "functions.h"

#define MISTAKES(X)                                                                         \
    X(FORWARD_FAILS, "faulty: no luck")                                                     \
    X(NULL_OUTPUT, "faulty: item 0 of 'the outputs' is NULL")                               \
    X(UNDECLARED_CHANGE, "faulty: 'x' was changed without dv_mark_changed")                 \
    X(CHANGE_NOT_RETURNED, "faulty: 'x' is marked as changed, but not returned")            \
    X(CHANGE_OF_NO_ARGUMENT, "faulty: dv_mark_changed: float64[2] is not an argument")      \
    X(STRAY_CONSTANT, "faulty: float64[2] is marked as not differentiable, but is neither") \
    X(TOO_MANY_SAVED, "faulty: dv_save_for_backward keeps at most 32")                      \
    X(TOO_MANY_INTERMEDIATES, "faulty: there are more than 15 outputs and intermediates")   \
    X(LOADS_TOO_EARLY, "faulty: only 'backward' and 'jvp' can call dv_saved_tensor")        \
    X(BACKWARD_FAILS, "faultyBackward of faulty: no luck")                                  \
    X(WRONG_COUNT, "of faulty: 'backward' returns 1 tensors, but there are 2 parameters")   \
    X(WRONG_SHAPE, "of faulty: 'backward' returns float64[3] for 'x', which is float64[2]") \
    X(TOO_SMALL, "of faulty: 'backward' returns float64[] for 'x'")                         \
    X(GRADIENT_OF_OPTION, "of faulty: 'backward' returns float64[2] for 'mistake'")         \
    X(NOTHING_SAVED, "of faulty: there is no saved tensor 0; dv_save_for_backward kept 0")  \
    X(CHANGES_GRADIENT, "of faulty: 'backward' changed a gradient in place")                \
    X(SAVES_TOO_LATE, "of faulty: only 'forward' and 'vmap' can call dv_save_data")

#define ENUMERATE(name, message) name,
#define MESSAGE(name, message) message,
enum { MISTAKES(ENUMERATE) MISTAKE_COUNT };
static const char *const messages[] = {MISTAKES(MESSAGE)};

static dv_tensors faulty_forward(dv_scope *scope, dv_context *context, const dv_value *in) {
    static dv_tensor *const nothing[1];
    dv_tensor *x = in[0].tensor;
    int64_t mistake = in[1].integer;
    if (mistake == FORWARD_FAILS)
        dv_fail(scope, DV_ERROR_ARGUMENT, "no luck");
    if (mistake == NULL_OUTPUT)
        return (dv_tensors){nothing, 1};
    if (mistake == UNDECLARED_CHANGE)
        dv_neg_(scope, x);
    if (mistake == CHANGE_NOT_RETURNED)
        ck_assert(dv_mark_changed(context, x));
    if (mistake == CHANGE_OF_NO_ARGUMENT)
        ck_assert(!dv_mark_changed(context, dv_clone(scope, x)));
    if (mistake == STRAY_CONSTANT)
        dv_mark_non_differentiable(context, dv_clone(scope, x));
    for (int i = 0; mistake == TOO_MANY_SAVED && i <= DV_MAX_SAVED_TENSORS; i++)
        dv_save_for_backward(context, DV_TENSORS(x));
    for (int i = 0; mistake == TOO_MANY_INTERMEDIATES && i < DV_MAX_RETURNS; i++)
        dv_save_for_backward(context, DV_TENSORS(dv_clone(scope, x)));
    if (mistake == LOADS_TOO_EARLY)
        dv_saved_tensor(context, 0);
    RETURN(scope, dv_clone(scope, x));
}

static dv_tensors faulty_backward(dv_scope *scope, dv_context *context, dv_tensors seeds) {
    dv_tensor *gradient = seeds.items[0];
    int64_t mistake = dv_arguments(context)[1].integer;
    if (mistake == BACKWARD_FAILS)
        dv_fail(scope, DV_ERROR_ARGUMENT, "no luck");
    if (mistake == WRONG_COUNT)
        RETURN(scope, gradient);
    if (mistake == WRONG_SHAPE)
        gradient = dv_new_zeroed(scope, DV_FLOAT64, DV_SHAPE(3));
    if (mistake == TOO_SMALL)
        gradient = dv_sum(scope, gradient);
    if (mistake == NOTHING_SAVED)
        dv_saved_tensor(context, 0);
    if (mistake == CHANGES_GRADIENT)
        dv_neg_(scope, gradient);
    if (mistake == SAVES_TOO_LATE)
        dv_save_data(context, &mistake, sizeof mistake);
    RETURN(scope, gradient, mistake == GRADIENT_OF_OPTION ? gradient : DV_NONE);
}

static const dv_custom_function faulty = {
    .name = "faulty",
    .parameters = {{.name = "x"}, {.name = "mistake", .kind = DV_KIND_INT}},
    .forward = faulty_forward,
    .backward = faulty_backward,
};

static void use_faulty(dv_tensor *x, int mistake) {
    dv_tensor *y = APPLY(s, faulty, {.tensor = dv_clone(s, x)}, {.integer = mistake}).items[0];
    ck_assert_int_eq(y == NULL, mistake < BACKWARD_FAILS);
    ck_assert_int_ne(dv_backward_with(s, DV_TENSORS(y), DV_TENSORS(dv_ones_like(s, y)), 0), DV_OK);
}

START_TEST(mistakes_in_callbacks) {
    dv_tensor *x = LEAF(1, 2);
    EXPECT_ERROR(use_faulty(x, _i), messages[_i]);
    ck_assert_ptr_eq(dv_grad_of(s, x), DV_NONE);
}
END_TEST

START_TEST(mistakes_in_calls) {
    dv_value x = {.tensor = VECTOR(1, 2)};
    EXPECT_ERROR(APPLY(s, product, x), "product: 'y' is missing, and has no default");
    EXPECT_ERROR(APPLY(s, cube, x, x), "cube: it takes at most 1 arguments, not 2");
    EXPECT_ERROR(APPLY(s, cube, {.tensor = NULL}), "cube: 'x' is NULL");
    EXPECT_ERROR(APPLY(s, exponential, {.tensor = INDICES(1)}), "exponential: 'x' must be float64");
    EXPECT_ERROR(APPLY(s, cube, {.tensor = dv_to_sparse(s, x.tensor)}),
                 "cube: 'x' is sparse float64[2]; use to_dense");
    EXPECT_ERROR(dv_apply(s, NULL, DV_VALUES(x)), "apply: the function, or its name, is NULL");
    EXPECT_ERROR(APPLY(s, (dv_custom_function){.name = "bare"}, x), "bare: 'forward' is NULL");
    dv_custom_function listed = cube;
    listed.parameters[0] = (dv_parameter){"x", DV_KIND_SCALAR, .flags = DV_PARAMETER_LIST};
    EXPECT_ERROR(APPLY(s, listed, {.ints = DV_INTS(1)}), "'x' can be a list only of ints, floats");
}
END_TEST

static dv_tensors call_with_no_mistake(dv_scope *scope, dv_tensors inputs, void *function) {
    return dv_apply(scope, function, DV_VALUES({.tensor = inputs.items[0]}, {.integer = -1}));
}

static dv_tensors drop_batch(dv_scope *scope, dv_context *context, const dv_value *in) {
    (void)context;
    RETURN(scope, dv_sum(scope, in[0].tensor));
}

static dv_tensors three_zeros(dv_scope *scope, dv_context *context, dv_tensors seeds) {
    (void)context, (void)seeds;
    RETURN(scope, dv_zeros(scope, DV_SHAPE(3)));
}

START_TEST(missing_and_wrong_rules) {
    dv_custom_function function = faulty;
    dv_tensors inputs = DV_TENSORS(LEAF(1, 2));
    EXPECT_ERROR(dv_vmap(s, call_with_no_mistake, &function, inputs),
                 "faulty: it cannot run under vmap");
    EXPECT_ERROR(dv_jacfwd(s, call_with_no_mistake, &function, inputs),
                 "faulty: tangent: the function has no 'jvp' callback");
    function.vmap = drop_batch;
    function.jvp = three_zeros;
    function.backward = NULL;
    EXPECT_ERROR(dv_vmap(s, call_with_no_mistake, &function, inputs),
                 "faulty: 'vmap' returns float64[], whose first dimension is not the 2 samples");
    EXPECT_ERROR(dv_jacfwd(s, call_with_no_mistake, &function, inputs),
                 "faulty: tangent: got float32[3] for a result of float64[2]");
    EXPECT_ERROR(dv_jacrev(s, call_with_no_mistake, &function, inputs), "no 'backward' callback");
}
END_TEST

enum { BY_OPS, BY_DATA, BY_ITEM, BY_COPY, BY_VIEW, BY_ITEM_WITHOUT_GRAD, WAYS_TO_READ };

static dv_tensors save_and_square(dv_scope *scope, dv_context *context, const dv_value *in) {
    dv_save_for_backward(context, DV_TENSORS(in[0].tensor));
    dv_save_for_forward(context, DV_TENSORS(in[0].tensor));
    RETURN(scope, dv_square(scope, in[0].tensor));
}

static dv_tensor *read_one(dv_scope *scope, dv_tensor *x, int way) {
    if (way == BY_OPS)
        return dv_cumsum(scope, x, 0);
    if (way == BY_DATA)
        return dv_from_f64(scope, dv_data(x), dv_shape(x));
    if (way == BY_COPY)
        return dv_packed(scope, x, DV_FLOAT32);
    if (way == BY_VIEW)
        return dv_new_view(scope, x, dv_shape(x), dv_strides(x), dv_storage_offset(x));
    double value = 0;
    bool was_enabled = dv_set_grad_enabled(scope, way == BY_ITEM && dv_grad_enabled(scope));
    EXPECT_OK(dv_item(scope, x, &value));
    dv_set_grad_enabled(scope, was_enabled);
    return dv_from_f64(scope, &value, dv_shape(x));
}

static dv_tensors twice_what_is_read(dv_scope *scope, dv_context *context, dv_tensors seeds) {
    dv_tensor *x = read_one(scope, dv_saved_tensor(context, 0), *(int *)dv_user_data(context));
    RETURN(scope, dv_mul(scope, seeds.items[0], dv_mul_scalar(scope, x, 2)));
}

static dv_tensors call_on_one(dv_scope *scope, dv_tensors inputs, void *function) {
    return dv_apply(scope, function, DV_VALUES({.tensor = inputs.items[0]}));
}

typedef struct {
    dv_tensors (*transform)(dv_scope *, dv_function *, void *, dv_tensors);
    void *function;
} first_order;

static dv_tensors slope_of(dv_scope *scope, dv_tensors inputs, void *context) {
    const first_order *inner = context;
    return inner->transform(scope, call_on_one, inner->function, inputs);
}

START_TEST(a_derivative_that_reads_elements_has_no_derivative) {
    dv_custom_function function = {.name = "reader",
                                   .parameters = {{.name = "x"}},
                                   .forward = save_and_square,
                                   .backward = twice_what_is_read,
                                   .jvp = twice_what_is_read,
                                   .user_data = &_i};
    dv_tensor *x = LEAF(3);
    dv_tensor *slope = gradient_of(APPLY(s, function, {.tensor = x}).items[0], x);
    EXPECT(slope, "float64[1]", 6);
    if (_i != BY_OPS)
        EXPECT_FAILURE(dv_backward(s, slope), DV_ERROR_AUTOGRAD, "'reader' is once-differentiable");
    for (int modes = 0; modes < 4; modes++) {
        first_order inner = {modes % 2 ? dv_jacfwd : dv_jacrev, &function};
        first_order outer = {modes / 2 ? dv_jacfwd : dv_jacrev, &inner};
        EXPECT(slope_of(s, DV_TENSORS(x), &inner).items[0], "float64[1, 1]", 6);
        if (_i == BY_OPS)
            EXPECT(outer.transform(s, slope_of, &inner, DV_TENSORS(x)).items[0], "float64[1, 1, 1]",
                   2);
        else
            EXPECT_ERROR(outer.transform(s, slope_of, &inner, DV_TENSORS(x)), "reads elements");
    }
}
END_TEST

void add_custom_mistakes_tests(TCase *tests) {
    tcase_add_loop_test(tests, mistakes_in_callbacks, 0, MISTAKE_COUNT);
    tcase_add_test(tests, mistakes_in_calls);
    tcase_add_test(tests, missing_and_wrong_rules);
    tcase_add_loop_test(tests, a_derivative_that_reads_elements_has_no_derivative, 0, WAYS_TO_READ);
}
