/* The generated test of each op compares it with a loop. These cover what that cannot. */
#include "functions.h"

#include <string.h>

#define ALL_FIRST DV_EMPTY(dv_ints)

static dv_scope *outer_scopes[3];
static int depth;

static void open_tier(int64_t size, unsigned flags) {
    outer_scopes[depth++] = s;
    s = dv_vmap_open(s, size, flags);
}

static dv_tensor *close_tier(dv_tensor *tensor) {
    dv_tensor *samples = dv_keep(s, dv_unbatch(s, tensor, 0));
    dv_scope_close(s);
    s = outer_scopes[--depth];
    return samples;
}

/* The value of `expression`, in which `x` is one sample of `tensor`. */
static dv_tensor *x;
#define MAP_WITH(flags, tensor, expression)                                       \
    (x = (tensor), open_tier(dv_shape(x).items[0], flags), x = dv_batch(s, x, 0), \
     close_tier(expression))
#define MAP(tensor, expression) MAP_WITH(0, tensor, expression)
#define MAP_BY_RULES(tensor, expression) MAP_WITH(DV_FORBID_LOOPS, tensor, expression)

static dv_tensors product_and_second(dv_scope *scope, dv_tensors inputs, void *context) {
    (void)context;
    RETURN(scope, dv_mul(scope, inputs.items[0], inputs.items[1]), inputs.items[1]);
}

START_TEST(dimensions_can_be_anywhere) {
    dv_tensors inputs = DV_TENSORS(counting(DV_SHAPE(2, 3)), VECTOR(1, 10));
    dv_tensors outputs = dv_vmap_with(s, product_and_second, NULL, inputs,
                                      DV_INTS(-1, DV_NOT_BATCHED), DV_INTS(1, 0), 0);
    EXPECT(outputs.items[0], "float64[2, 3]", 0, 1, 2, 30, 40, 50);
    EXPECT(outputs.items[1], "float64[3, 2]", 1, 10, 1, 10, 1, 10);
    outputs = dv_vmap_with(s, product_and_second, NULL, inputs, DV_INTS(1, DV_NOT_BATCHED),
                           DV_INTS(0, DV_NOT_BATCHED), 0);
    EXPECT(outputs.items[1], "float64[2]", 1, 10);
}
END_TEST

#define EXPECT_REFUSED(inputs, input_dims, output_dims, part)                                   \
    EXPECT_ERROR(dv_vmap_with(s, product_and_second, NULL, inputs, input_dims, output_dims, 0), \
                 part)

START_TEST(wrong_dimensions_are_refused) {
    dv_tensors inputs = DV_TENSORS(counting(DV_SHAPE(2, 3)), VECTOR(1, 10));
    EXPECT_REFUSED(inputs, DV_INTS(1, 0), ALL_FIRST,
                   "input 1: batch: float64[2] does not have 3 samples");
    EXPECT_REFUSED(inputs, DV_INTS(2, 0), ALL_FIRST, "input 0: dimension 2 is out of range");
    EXPECT_REFUSED(inputs, DV_INTS(0), ALL_FIRST, "2 inputs but 1 input_dims");
    EXPECT_REFUSED(inputs, ALL_FIRST, DV_INTS(0), "2 outputs but 1 output_dims");
    EXPECT_REFUSED(inputs, ALL_FIRST, DV_INTS(2, 0), "output 0: unbatch: dimension 2");
    EXPECT_REFUSED(inputs, ALL_FIRST, DV_INTS(0, DV_NOT_BATCHED), "depends on the sample");
    EXPECT_REFUSED(inputs, DV_INTS(DV_NOT_BATCHED, DV_NOT_BATCHED), ALL_FIRST,
                   "no input is batched");
    EXPECT_REFUSED(DV_TENSORS(dv_sum(s, VECTOR(1))), ALL_FIRST, ALL_FIRST, "has no dimension");
    EXPECT_ERROR(dv_batch(s, VECTOR(1), 0), "has no vmap tier");
    EXPECT_ERROR(dv_scope_close(dv_vmap_open(s, -1, 0)), "the size is -1");
    ck_assert_ptr_null(dv_vmap(NULL, product_and_second, NULL, inputs).items[1]);
}
END_TEST

START_TEST(errors_speak_of_one_sample) {
    dv_tensor *rows = counting(DV_SHAPE(2, 3));
    EXPECT_ERROR(MAP(rows, dv_add(s, x, VECTOR(1, 2))), "the shapes [3] and [2] do not broadcast");
    EXPECT_ERROR(MAP(rows, dv_cumsum(s, x, -2)), "dimension -2 is out of range; expected -1 to 0");
    EXPECT_ERROR(MAP(rows, dv_tril(s, x)), "tril");
    EXPECT_ERROR(MAP(INDICES(0, 3), dv_index_select(s, VECTOR(1, 2, 3), 0, x)), "sample 1");
}
END_TEST

START_TEST(tiers_nest_and_differentiate_between) {
    dv_tensor *left = LEAF(1, 2);
    dv_tensor *right = LEAF(3, 4, 5);
    open_tier(2, DV_FORBID_LOOPS);
    dv_tensor *a = dv_batch(s, left, 0);
    open_tier(3, DV_FORBID_LOOPS);
    dv_tensor *b = dv_batch(s, right, 0);
    dv_tensor *inner = gradient_of(dv_mul(s, dv_square(s, a), dv_square(s, b)), b); /* 2 a a b */
    dv_tensor *middle = close_tier(inner);
    middle = gradient_of(middle, a); /* 4 a (3 + 4 + 5) */
    dv_tensor *outer = close_tier(middle);
    EXPECT(outer, "float64[2]", 48, 96);
    EXPECT(gradient_of(outer, left), "float64[2]", 48, 48);
    EXPECT(gradient_of(outer, right), "float64[3]", 12, 12, 12);
}
END_TEST

START_TEST(shared_weights_get_a_gradient_per_sample_or_their_sum) {
    dv_tensor *weight = leaf(counting(DV_SHAPE(1, 2)));
    dv_tensor *rows = counting(DV_SHAPE(3, 2));
    EXPECT(MAP_BY_RULES(rows, gradient_of(dv_mv(s, weight, x), weight)), "float64[3, 1, 2]", 0, 1,
           2, 3, 4, 5);
    dv_tensor *outputs = MAP_BY_RULES(rows, dv_mv(s, weight, x));
    EXPECT(gradient_of(outputs, weight), "float64[1, 2]", 6, 9);
    ck_assert_ptr_null(strstr(dv_graph_dot(s, DV_TENSORS(outputs)), "[3, 1, 2]"));
    EXPECT_ERROR(
        MAP(rows, (expect_status(backward_sum(dv_mv(s, weight, x), 0), DV_ERROR_UNSUPPORTED), x)),
        "use dv_grad");
}
END_TEST

START_TEST(scalar_samples_promote_as_scalars) {
    dv_tensor *singles = dv_to(s, VECTOR(1, 2), DV_FLOAT32);
    EXPECT(MAP_BY_RULES(VECTOR(10, 20), dv_add(s, x, singles)), "float32[2, 2]", 11, 12, 21, 22);
    EXPECT(MAP_BY_RULES(singles, dv_add(s, x, dv_sum(s, VECTOR(1)))), "float64[2]", 2, 3);
}
END_TEST

START_TEST(ops_without_derivatives_have_rules_too) {
    dv_tensor *rows = dv_view(s, VECTOR(0, 5, 1, 0, 0, 0), DV_SHAPE(2, 3));
    EXPECT(MAP_BY_RULES(rows, dv_argmax_with(s, x, 0, false)), "int64[2]", 1, 0);
    EXPECT(MAP(rows, dv_argmin(s, x)), "int64[2]", 0, 0);
    EXPECT(MAP_BY_RULES(rows, dv_argsort(s, x)), "int64[2, 3]", 0, 2, 1, 0, 1, 2);
    EXPECT(MAP_BY_RULES(rows, dv_any(s, x)), "bool[2]", 1, 0);
    EXPECT(MAP_BY_RULES(rows, dv_all(s, dv_lt_scalar(s, x, 3))), "bool[2]", 0, 1);
    EXPECT(MAP(rows, dv_count_nonzero(s, x)), "int64[2]", 2, 0);
}
END_TEST

START_TEST(each_sample_has_its_own_indices) {
    dv_tensor *indices = dv_view(s, INDICES(2, 0, 1, 1), DV_SHAPE(2, 2));
    dv_tensor *table = leaf(counting(DV_SHAPE(2, 3)));
    EXPECT(MAP_BY_RULES(indices, dv_index_select(s, table, 1, x)), "float64[2, 2, 2]", 2, 0, 5, 3,
           1, 1, 4, 4);
    EXPECT(MAP_BY_RULES(indices, dv_index_select(s, dv_batch(s, table, 0), 0, x)), "float64[2, 2]",
           2, 0, 4, 4);
    EXPECT(MAP_BY_RULES(indices, gradient_of(dv_embedding(s, dv_t(s, table), x), table)),
           "float64[2, 2, 3]", 1, 0, 1, 1, 0, 1, 0, 2, 0, 0, 2, 0);
    EXPECT(MAP_BY_RULES(indices, dv_gather(s, VECTOR(5, 6, 7), 0, x)), "float64[2, 2]", 7, 5, 6, 6);
    /* Index 3 of the first sample must not reach the second. */
    EXPECT_ERROR(MAP(INDICES(3, 0), dv_index_select(s, dv_batch(s, table, 0), 0, x)), "sample 0");
}
END_TEST

START_TEST(samples_draw_their_own_numbers_unless_told) {
    dv_manual_seed(s, 5);
    double drawn[4];
    EXPECT_OK(dv_read_f64(s, dv_rand_with(s, DV_SHAPE(4), DV_FLOAT64), drawn, 4));
    dv_manual_seed(s, 5);
    EXPECT(MAP(VECTOR(0, 0), dv_rand_like(s, x)), "float64[2]", drawn[0], drawn[1]);
    EXPECT(MAP(VECTOR(0, 0), dv_uniform_(s, x)), "float64[2]", drawn[2], drawn[3]);
    dv_manual_seed(s, 5);
    EXPECT(MAP_WITH(DV_SAME_RANDOMNESS, VECTOR(0, 0), dv_rand_like(s, x)), "float64[2]", drawn[0],
           drawn[0]);
    EXPECT(MAP_WITH(DV_SAME_RANDOMNESS, VECTOR(0, 0), dv_uniform(s, x)), "float64[2]", drawn[1],
           drawn[1]);
    dv_manual_seed(s, 5);
    open_tier(2, 0);
    open_tier(2, _i ? DV_SAME_RANDOMNESS : 0);
    EXPECT(close_tier(close_tier(dv_rand_with(s, NO_DIMENSIONS, DV_FLOAT64))), "float64[2, 2]",
           drawn[0], drawn[_i ? 0 : 2], drawn[1], drawn[_i ? 1 : 3]);
}
END_TEST

static dv_tensors change_through_views(dv_scope *scope, dv_tensors inputs, void *context) {
    (void)context;
    dv_tensor *copy = dv_sin(scope, inputs.items[0]);
    dv_tensor *row = dv_select(scope, copy, 0, 0);
    dv_mul_(scope, dv_select(scope, copy, 1, 1), dv_sum(scope, dv_cos(scope, inputs.items[0])));
    dv_mul_(scope, copy, copy);
    RETURN(scope, copy, row);
}

START_TEST(changes_in_place_are_right_or_refused) {
    dv_tensor *rows = counting(DV_SHAPE(2, 2));
    EXPECT(MAP(rows, dv_add_(s, dv_select(s, x, 0, 1), dv_sum(s, x))), "float64[2]", 2, 8);
    EXPECT(rows, "float64[2, 2]", 0, 2, 2, 8);
    EXPECT_OK(dv_gradcheck(s, change_through_views, NULL, DV_TENSORS(counting(DV_SHAPE(2, 3))),
                           DV_CHECK_EVERYTHING));

    dv_tensor *shared = VECTOR(1, 1);
    EXPECT_ERROR(MAP(rows, dv_add_(s, shared, x)), "the samples of a vmap share 'self'");
    EXPECT(shared, "float64[2]", 1, 1);
    EXPECT_ERROR(MAP(shared, dv_neg_(s, dv_transpose(s, x, 0, 0))), "that vmap had to copy");
    EXPECT_ERROR(MAP(shared, (dv_transpose(s, x, 0, 0), dv_neg_(s, x))), "that vmap had to copy");
    EXPECT(dv_neg_(s, shared), "float64[2]", -1, -1);
}
END_TEST

static dv_tensor *change_after_an_inner_tier(dv_tensor *sample) {
    dv_tensor *copied = dv_transpose(s, sample, 0, 0);
    MAP(dv_unsqueeze(s, sample, 0), dv_transpose(s, x, 0, 0));
    dv_neg_(s, sample);
    return copied;
}

START_TEST(a_copied_view_guards_its_base_past_an_inner_tier) {
    EXPECT_ERROR(MAP(VECTOR(1, 2), change_after_an_inner_tier(x)), "that vmap had to copy");
}
END_TEST

START_TEST(an_input_can_be_changed_unless_it_is_a_leaf) {
    dv_tensor *origin = LEAF(1, 2);
    dv_tensor *weight = LEAF(3);
    dv_tensor *rows = dv_unsqueeze(s, dv_clone(s, origin), 1);
    EXPECT(MAP(rows, gradient_of(dv_mul_(s, x, weight), weight)), "float64[2, 1]", 1, 2);
    EXPECT(rows, "float64[2, 1]", 3, 6);
    EXPECT(gradient_of(rows, origin), "float64[2]", 3, 3);
    EXPECT(gradient_of(rows, weight), "float64[1]", 3);
    EXPECT_ERROR(MAP(origin, dv_neg_(s, x)), "'self' is a leaf that requires grad");
    EXPECT(origin, "float64[2]", 1, 2);
}
END_TEST

static dv_tensors fill_in(dv_scope *scope, dv_tensors inputs, void *context) {
    (void)context;
    dv_tensor *filled = dv_mul_scalar(scope, inputs.items[1], 2);
    dv_tensor *view = dv_t(scope, filled);
    for (int64_t row = 1; row >= 0; row--)
        dv_mul_(scope, dv_select(scope, filled, 1, row), dv_sin(scope, inputs.items[0]));
    RETURN(scope, dv_add_(scope, dv_zeros_like(scope, filled), filled), view);
}

START_TEST(a_local_tensor_becomes_batched_when_it_must) {
    EXPECT_OK(dv_gradcheck(s, fill_in, NULL, DV_TENSORS(VECTOR(1, 2), counting(DV_SHAPE(2, 3))),
                           DV_CHECK_EVERYTHING));
    dv_tensor *local = NULL;
    EXPECT_ERROR(MAP(VECTOR(1, 2), (local = VECTOR(0), dv_detach(s, local), dv_add_(s, local, x))),
                 "the samples of a vmap share 'self'");
}
END_TEST

START_TEST(composites_need_no_loop) {
    dv_tensor *rows = leaf(counting(DV_SHAPE(2, 2)));
    EXPECT(MAP_BY_RULES(rows, gradient_of(dv_huber_loss(s, x, VECTOR(1, 1)), x)), "float64[2, 2]",
           -0.5, 0, 0.5, 0.5);
    EXPECT(MAP_BY_RULES(rows, dv_logsumexp(s, x, DV_INTS(0))), "float64[2]", log(1 + exp(1)),
           log(exp(2) + exp(3)));
    EXPECT(MAP_BY_RULES(rows, gradient_of(dv_mse_loss(s, x, VECTOR(1, 1)), x)), "float64[2, 2]", -1,
           0, 1, 2);
}
END_TEST

typedef struct {
    dv_tensor *weight;
    int64_t reduction;
} loss_options;

/* The classes are in a floating-point input, which gives each sample its own. Class 1 is ignored.
 */
static dv_tensors likelihood(dv_scope *scope, dv_tensors inputs, void *context) {
    const loss_options *options = context;
    dv_nll_loss_forward_result loss =
        dv_nll_loss_forward(scope, inputs.items[0], dv_to(scope, inputs.items[1], DV_INT64),
                            options->weight, options->reduction, 1);
    dv_tensor *gradient = NULL;
    dv_tensor *seed = dv_cos(scope, inputs.items[1]);
    seed = dv_rank(loss.output) == 0 ? dv_sum(scope, seed) : seed;
    if (dv_grad(scope, DV_TENSORS(loss.output), DV_TENSORS(inputs.items[0]), DV_TENSORS(seed),
                DV_CREATE_GRAPH, &gradient) != DV_OK)
        return DV_EMPTY(dv_tensors);
    RETURN(scope, loss.output, loss.total_weight, gradient);
}

START_TEST(the_likelihood_loss_needs_no_loop) {
    loss_options options = {_i & 1 ? VECTOR(2, 3, 0.5) : DV_NONE, _i / 4};
    dv_tensor *classes =
        dv_view(s, VECTOR(0, 2, 1, 1, 2, 1), _i & 2 ? DV_SHAPE(3, 2) : DV_SHAPE(6));
    dv_tensor *scores = leaf(counting(_i & 2 ? DV_SHAPE(3, 2, 3) : DV_SHAPE(6, 3)));
    dv_tensors found = dv_vmap_with(s, likelihood, &options, DV_TENSORS(scores, classes), ALL_FIRST,
                                    ALL_FIRST, DV_FORBID_LOOPS);
    ck_assert_msg(found.count == 3, "%s", dv_scope_error(s));
    for (int64_t i = 0; i < dv_shape(scores).items[0]; i++) {
        dv_tensors sample = DV_TENSORS(dv_select(s, scores, 0, i), dv_select(s, classes, 0, i));
        dv_tensors expected = likelihood(s, sample, &options);
        for (int j = 0; j < expected.count; j++) {
            dv_tensor *own = dv_select(s, found.items[j], 0, i);
            ck_assert_str_eq(dv_describe(own).text, dv_describe(expected.items[j]).text);
            dv_tensor *gap = dv_dist(s, dv_nan_to_num(s, own), dv_nan_to_num(s, expected.items[j]));
            EXPECT(dv_lt_scalar(s, gap, 1e-12), "bool[]", 1);
        }
    }
    EXPECT(dv_any(s, dv_isnan(s, found.items[0])), "bool[]",
           options.reduction == DV_REDUCTION_MEAN);
    EXPECT(dv_any(s, dv_isnan(s, gradient_of(found.items[0], scores))), "bool[]", 0);
}
END_TEST

START_TEST(values_cannot_be_read_or_escape) {
    double value = 0;
    EXPECT_ERROR(MAP(VECTOR(1, 2), (expect_status(dv_item(s, x, &value), DV_ERROR_UNSUPPORTED), x)),
                 "only ops can read it");
    dv_tensor *escaped = NULL;
    MAP(LEAF(1, 2), escaped = dv_keep(s, dv_neg(s, x)));
    ck_assert(dv_is_batched(escaped));
    EXPECT_ERROR(dv_neg(s, escaped), "a vmap that is not open");
    EXPECT_ERROR(MAP(VECTOR(1, 2), dv_add(s, x, escaped)), "a vmap that is not open");
    EXPECT_FAILURE(dv_backward(s, escaped), DV_ERROR_ARGUMENT, "a vmap that is not open");
}
END_TEST

START_TEST(shapes_that_depend_on_values_must_agree) {
    EXPECT(MAP(dv_view(s, VECTOR(0, 1, 1, 0), DV_SHAPE(2, 2)), dv_nonzero(s, x)), "int64[2, 1, 1]",
           1, 0);
    EXPECT_ERROR(MAP(counting(DV_SHAPE(2, 2)), dv_nonzero(s, x)), "cannot depend on values");
    EXPECT_ERROR(MAP_BY_RULES(counting(DV_SHAPE(2, 2)), dv_nonzero(s, x)), "DV_FORBID_LOOPS");
}
END_TEST

START_TEST(empty_batches_have_shapes_and_zero_gradients) {
    dv_tensor *weight = LEAF(1, 2);
    dv_tensor *outputs =
        MAP(counting(DV_SHAPE(0, 2)), dv_repeat(s, dv_add(s, x, weight), DV_INTS(2)));
    EXPECT_EMPTY(outputs, "float64[0, 4]");
    EXPECT(gradient_of(outputs, weight), "float64[2]", 0, 0);
}
END_TEST

START_TEST(sparse_tensors_are_shared_but_not_batched) {
    dv_tensor *matrix = dv_to_sparse(s, counting(DV_SHAPE(2, 2)));
    EXPECT(MAP(counting(DV_SHAPE(2, 2, 1)), dv_mm(s, matrix, x)), "float64[2, 2, 1]", 1, 3, 3, 13);
    EXPECT_ERROR(MAP(matrix, x), "a sparse tensor cannot be batched");
}
END_TEST

/* Right on single samples, but it takes the batch for the first dimension. */
static void reverse_body(dv_scope *scope, const dv_value *in, dv_value *out) {
    out[0].tensor = dv_flip(scope, in[0].tensor, DV_INTS(0));
}

static void reverse_backward(dv_scope *scope, const dv_value *in, dv_value *out) {
    reverse_body(scope, &in[IN_GRAD], out);
}

START_TEST(the_check_finds_a_wrong_rule) {
    dv_derivative entry = square_entry(reverse_backward);
    dv_op op = handmade_op("reverse", reverse_body, &entry);
    dv_tensors inputs = DV_TENSORS(VECTOR(1, 2));
    EXPECT_OK(dv_gradcheck(s, apply_handmade, &op, inputs, DV_CHECK_VMAP));
    op.batching = &(dv_batching){.kind = DV_BATCHING_TRAILING};
    EXPECT_FAILURE(dv_gradcheck(s, apply_handmade, &op, inputs, DV_CHECK_VMAP), DV_ERROR_AUTOGRAD,
                   "but a loop gives");
}
END_TEST

START_TEST(a_batched_leaf_is_no_parameter) {
    dv_tensor *rows = leaf(counting(DV_SHAPE(2, 1)));
    dv_tensor *slope = VECTOR(1);
    EXPECT_ERROR(MAP(rows, (dv_sgd_new(s, DV_TENSORS(x), (dv_sgd_options){0}), x)), "is batched");
    EXPECT_ERROR(MAP(rows, (expect_status(dv_set_grad(s, x, slope), DV_ERROR_UNSUPPORTED), x)),
                 "set_grad: a batched leaf gathers no gradient");
}
END_TEST

void add_vmap_tests(TCase *tests) {
    tcase_add_test(tests, a_batched_leaf_is_no_parameter);
    tcase_add_test(tests, dimensions_can_be_anywhere);
    tcase_add_test(tests, wrong_dimensions_are_refused);
    tcase_add_test(tests, errors_speak_of_one_sample);
    tcase_add_test(tests, tiers_nest_and_differentiate_between);
    tcase_add_test(tests, shared_weights_get_a_gradient_per_sample_or_their_sum);
    tcase_add_test(tests, scalar_samples_promote_as_scalars);
    tcase_add_test(tests, ops_without_derivatives_have_rules_too);
    tcase_add_test(tests, each_sample_has_its_own_indices);
    tcase_add_loop_test(tests, samples_draw_their_own_numbers_unless_told, 0, 2);
    tcase_add_test(tests, changes_in_place_are_right_or_refused);
    tcase_add_test(tests, a_copied_view_guards_its_base_past_an_inner_tier);
    tcase_add_test(tests, an_input_can_be_changed_unless_it_is_a_leaf);
    tcase_add_test(tests, a_local_tensor_becomes_batched_when_it_must);
    tcase_add_test(tests, composites_need_no_loop);
    tcase_add_loop_test(tests, the_likelihood_loss_needs_no_loop, 0, 12);
    tcase_add_test(tests, values_cannot_be_read_or_escape);
    tcase_add_test(tests, shapes_that_depend_on_values_must_agree);
    tcase_add_test(tests, empty_batches_have_shapes_and_zero_gradients);
    tcase_add_test(tests, sparse_tensors_are_shared_but_not_batched);
    tcase_add_test(tests, the_check_finds_a_wrong_rule);
}
