#include "helpers.h"

START_TEST(arguments_are_checked_against_the_schema) {
    dv_tensor *x = counting(DV_SHAPE(2, 2));
    EXPECT_ERROR(dv_add(s, x, NULL), "add.Tensor: 'other' is NULL");
    EXPECT_ERROR(dv_add(s, DV_NONE, x), "'self' is DV_NONE, but a tensor is required");
    EXPECT_ERROR(dv_cat(s, DV_TENSORS(x, NULL)), "item 1 of 'tensors' is NULL");
    EXPECT_ERROR(dv_cat(s, DV_TENSORS(DV_NONE)), "item 0 of 'tensors' is DV_NONE");
    EXPECT_ERROR(dv_view(s, x, DV_OMITTED(dv_ints)), "'size' cannot be omitted");
    EXPECT_ERROR(dv_view(s, x, ((dv_ints){NULL, -2})), "'size' has a count of -2");
    EXPECT_ERROR(dv_view(s, x, ((dv_ints){NULL, 2})), "the items of 'size' are NULL");
    EXPECT_ERROR(dv_mul_scalar(s, x, DV_NO_VALUE), "'other' must be a number");
    EXPECT_ERROR(dv_slice_with(s, x, 0, 0.5, DV_NO_VALUE, 1), "'start' must be an integer");
    EXPECT_ERROR(dv_to(s, x, DV_NO_DTYPE), "'dtype' is 0, which is not a dtype");
    EXPECT_ERROR(dv_sum_with(s, x, (dv_dtype)99), "'dtype' is 99, which is not a dtype");
    EXPECT_ERROR(dv_gather(s, x, 0, x), "'index' must be int32 or int64, but is float64[2, 2]");
}
END_TEST

START_TEST(errors_name_the_chain_of_ops) {
    EXPECT_ERROR(dv_stack(s, DV_TENSORS(VECTOR(1), NULL)), "stack: item 1");
    EXPECT_ERROR(dv_mean_dim(s, VECTOR(1), DV_INTS(3)), "mean.dim: sum.dim_IntList: ");
}
END_TEST

START_TEST(registry_finds_every_op) {
    int64_t count = 0;
    for (const dv_op *op = NULL; (op = dv_op_at(count)); count++)
        ck_assert_ptr_eq(dv_find_op(dv_op_schema(op)->name), op);
    ck_assert_int_eq(count, dv_registered_op_count);
    ck_assert_ptr_null(dv_find_op("no_such_op"));
    ck_assert_ptr_null(dv_op_at(-1));
    EXPECT(call_handmade(s, dv_find_op("neg"), VECTOR(2)), "float64[1]", -2);
}
END_TEST

static void report_window(dv_scope *scope, const dv_value *in, dv_value *out) {
    ck_assert(dv_is_contiguous(in[0].tensor) && in[2].scalar.kind == DV_SCALAR_FLOAT);
    out[0].tensor = dv_from_i64(scope, in[1].ints.items, DV_SHAPE(in[1].ints.count));
}

START_TEST(kernels_get_normalised_arguments) {
    static const dv_parameter parameters[] = {
        {"self", DV_KIND_TENSOR, .flags = DV_PARAMETER_CONTIGUOUS},
        {"window", DV_KIND_INT, DV_PARAMETER_LIST, .fixed_length = 3},
        {"scale", DV_KIND_FLOAT, .flags = DV_PARAMETER_OPTIONAL},
    };
    dv_op op = handmade_op("pool", report_window, NULL);
    op.schema.parameters = parameters;
    op.schema.parameter_count = 3;
    const dv_value arguments[] = {
        {.tensor = dv_t(s, counting(DV_SHAPE(2, 3)))}, {.ints = DV_INTS(5)}, {.scalar = dv_int(2)}};
    dv_value result;
    dv_call(s, &op, arguments, &result);
    EXPECT(result.tensor, "int64[3]", 5, 5, 5);
}
END_TEST

static void return_argument(dv_scope *scope, const dv_value *in, dv_value *out) {
    (void)scope;
    out[0] = in[0];
}

static void return_view(dv_scope *scope, const dv_value *in, dv_value *out) {
    out[0].tensor = dv_alias(scope, in[0].tensor);
}

START_TEST(kernel_results_never_alias_arguments) {
    dv_op op = handmade_op("identity", _i ? return_view : return_argument, NULL);
    dv_tensor *x = VECTOR(1, 2);
    dv_zero_(s, call_handmade(s, &op, x));
    EXPECT(x, "float64[2]", 1, 2);
}
END_TEST

static void return_twice(dv_scope *scope, const dv_value *in, dv_value *out) {
    dv_tensor *negated = dv_neg(scope, in[0].tensor);
    out[0].tensors = dv_own_tensors(scope, DV_TENSORS(negated, negated));
}

START_TEST(kernel_results_never_alias_each_other) {
    static const dv_parameter list = {"result", DV_KIND_TENSOR, .flags = DV_PARAMETER_LIST};
    dv_op op = handmade_op("twice", return_twice, NULL);
    op.schema.returns = &list;
    dv_value result;
    dv_call(s, &op, &(dv_value){.tensor = VECTOR(1)}, &result);
    dv_zero_(s, result.tensors.items[0]);
    EXPECT(result.tensors.items[1], "float64[1]", -1);
}
END_TEST

START_TEST(missing_entry_fails_only_where_it_is_needed) {
    dv_op op = handmade_op("square", square_body, NULL);
    dv_tensor *x = LEAF(3);
    dv_tensor *weight = LEAF(2);
    dv_tensor *y = dv_mul(s, call_handmade(s, &op, x), weight);
    EXPECT(gradient_of(y, weight), "float64[1]", 9);
    EXPECT_FAILURE(backward_sum(y, 0), DV_ERROR_AUTOGRAD,
                   "'self' has no derivative; add an entry for 'square' to derivatives.yaml");
    ck_assert_ptr_eq(dv_grad_of(s, weight), DV_NONE);
}
END_TEST

START_TEST(missing_formula_names_its_entry) {
    dv_derivative entry = square_entry(NULL);
    entry.inputs = 0;
    dv_op op = handmade_op("square", square_body, &entry);
    dv_tensor *y = call_handmade(s, &op, LEAF(3));
    EXPECT_FAILURE(backward_sum(y, 0), DV_ERROR_AUTOGRAD, "the entry 'square' at spec.yaml:10");
}
END_TEST

static void read_self(dv_scope *scope, const dv_value *in, dv_value *out) {
    out[0].tensor = dv_mul(scope, in[IN_GRAD].tensor, in[IN_SELF].tensor);
}

START_TEST(elements_that_were_not_saved_cannot_be_read) {
    static const dv_saved metadata_only[] = {{.metadata_for = 1}, {0}};
    dv_derivative entry = square_entry(read_self);
    entry.saved = metadata_only;
    dv_op op = handmade_op("square", square_body, &entry);
    dv_tensor *y = call_handmade(s, &op, LEAF(3));
    EXPECT_FAILURE(backward_sum(y, 0), DV_ERROR_AUTOGRAD,
                   "backward: SquareBackward0 of square: mul.Tensor: the elements of 'other'");
}
END_TEST

static void wrong_shape(dv_scope *scope, const dv_value *in, dv_value *out) {
    out[0].tensor = dv_sum(scope, in[IN_GRAD].tensor);
}

START_TEST(gradient_of_the_wrong_shape_is_refused) {
    dv_derivative entry = square_entry(wrong_shape);
    dv_op op = handmade_op("square", square_body, &entry);
    dv_tensor *y = call_handmade(s, &op, LEAF(1, 2));
    EXPECT_FAILURE(backward_sum(y, 0), DV_ERROR_AUTOGRAD,
                   "the formula of 'self' gives float64[] for an input of shape [2]");
}
END_TEST

void add_call_tests(TCase *tests) {
    tcase_add_test(tests, arguments_are_checked_against_the_schema);
    tcase_add_test(tests, errors_name_the_chain_of_ops);
    tcase_add_test(tests, registry_finds_every_op);
    tcase_add_test(tests, kernels_get_normalised_arguments);
    tcase_add_loop_test(tests, kernel_results_never_alias_arguments, 0, 2);
    tcase_add_test(tests, kernel_results_never_alias_each_other);
    tcase_add_test(tests, missing_entry_fails_only_where_it_is_needed);
    tcase_add_test(tests, missing_formula_names_its_entry);
    tcase_add_test(tests, elements_that_were_not_saved_cannot_be_read);
    tcase_add_test(tests, gradient_of_the_wrong_shape_is_refused);
}
