/* An allocator of our own counts the library's blocks, and fails them. */
#include "helpers.h"

#include <stdlib.h>
#include <string.h>

static int64_t live_bytes;
static int64_t allocations;
static int64_t failing_allocation = -1;

static void *allocate(void *live, size_t size) {
    if (allocations++ == failing_allocation)
        return NULL;
    *(int64_t *)live += (int64_t)size;
    return malloc(size);
}

static void deallocate(void *live, void *block, size_t size) {
    *(int64_t *)live -= (int64_t)size;
    free(block);
}

static void start_counting(void) {
    static const dv_allocator counter = {allocate, deallocate, &live_bytes};
    dv_set_allocator(&counter);
}

static void stop_counting(void) {
    dv_set_allocator(NULL);
}

static void expect_no_leak(double (*run)(dv_scope *scope, int variant), int variant,
                           double expected) {
    int64_t before = live_bytes;
    dv_scope *scope = dv_scope_open(NULL);
    double found = run(scope, variant);
    dv_scope_close(scope);
    int64_t leaked = live_bytes - before;
    ck_assert_double_eq(found, expected);
    ck_assert_int_eq(leaked, 0);
}

static dv_tensor *new_leaf(dv_scope *scope, double value) {
    return dv_set_requires_grad(scope, dv_from_f64(scope, &value, NO_DIMENSIONS), true);
}

static double value_of(dv_scope *scope, const dv_tensor *tensor) {
    double value = 0;
    return dv_item(scope, tensor, &value) == DV_OK ? value : NAN;
}

enum { DEPTH = 1000000 };

static double deep_graph(dv_scope *scope, int runs_backward) {
    dv_tensor *x = new_leaf(scope, 1);
    dv_tensor *y = dv_clone(scope, x);
    for (int i = 0; i < DEPTH; i++) {
        dv_tensor *previous = y;
        y = dv_mul(scope, y, x);
        dv_drop(scope, previous);
    }
    if (!runs_backward)
        return value_of(scope, y);
    return dv_backward(scope, y) == DV_OK ? value_of(scope, dv_grad_of(scope, x)) : NAN;
}

START_TEST(million_deep_graph_runs_and_is_freed) {
    expect_no_leak(deep_graph, _i, _i ? DEPTH + 1 : 1);
}
END_TEST

/* Each of these would be a cycle if nodes held tensors, or leaves and levels cleared nothing. */
static double would_be_cycles(dv_scope *parent, int variant) {
    (void)variant;
    dv_scope *scope = dv_jvp_open(parent);
    dv_tensor *x = new_leaf(scope, 0);
    dv_tensor *y = dv_exp(scope, dv_dual(scope, x, x));
    dv_tensor *changed = dv_clone(scope, y);
    dv_mul_(scope, dv_unsqueeze(scope, changed, 0), changed);
    dv_tensor *outlives_leaf = dv_mul(scope, x, x);
    double value = NAN;
    if (dv_backward_with(scope, DV_TENSORS(changed), NO_SEEDS, DV_CREATE_GRAPH) == DV_OK)
        value = value_of(scope, dv_grad_of(scope, x));
    outlives_leaf = dv_keep(scope, outlives_leaf);
    dv_scope_close(scope);
    dv_status status =
        dv_backward_with(parent, DV_TENSORS(outlives_leaf), NO_SEEDS, DV_CREATE_GRAPH);
    return status == DV_OK ? value : NAN;
}

START_TEST(graphs_form_no_cycles) {
    expect_no_leak(would_be_cycles, 0, 2);
}
END_TEST

START_TEST(recorded_op_allocates_twice) {
    dv_tensor *x = LEAF(1, 2, 3);
    int64_t before = allocations;
    dv_tanh(s, dv_mul(s, x, x));
    int64_t used = allocations - before;
    ck_assert_int_eq(used, 4);
}
END_TEST

static dv_tensors doubled_forward(dv_scope *scope, dv_context *context, const dv_value *in) {
    dv_tensor *twos = dv_full_like(scope, in[0].tensor, 2);
    dv_mark_non_differentiable(context, twos);
    dv_save_for_backward(context, DV_TENSORS(twos));
    dv_save_for_forward(context, DV_TENSORS(twos));
    return dv_own_tensors(scope, DV_TENSORS(dv_mul(scope, in[0].tensor, twos)));
}

static dv_tensors doubled_derivative(dv_scope *scope, dv_context *context, dv_tensors seeds) {
    return dv_own_tensors(scope,
                          DV_TENSORS(dv_mul(scope, seeds.items[0], dv_saved_tensor(context, 0))));
}

static dv_tensors double_sample(dv_scope *scope, dv_tensors sample, void *function) {
    return dv_apply(scope, function, DV_VALUES({.tensor = sample.items[0]}));
}

static dv_tensor *halve(dv_scope *scope, dv_tensor *gradient, void *context) {
    (void)context;
    return dv_div_scalar(scope, gradient, 2);
}

/* With a custom function under vmap, a Jacobian, a hook and the graph as text. */
static dv_tensor *penalty(dv_scope *scope, dv_tensor *matrix) {
    static const dv_custom_function doubled[] = {
        {"generated",
         {{.name = "x"}},
         doubled_forward,
         doubled_derivative,
         doubled_derivative,
         .flags = DV_GENERATE_VMAP_RULE},
        {"foreign",
         {{.name = "x"}},
         doubled_forward,
         doubled_derivative,
         .vmap = doubled_forward,
         .flags = DV_ONCE_DIFFERENTIABLE},
    };
    dv_tensor *value =
        dv_hessian(scope, double_sample, (void *)doubled, DV_TENSORS(matrix)).items[0];
    for (int i = 0; i < 2; i++) {
        dv_tensors rows = DV_TENSORS(dv_add(scope, matrix, dv_sum(scope, value)));
        value = dv_vmap(scope, double_sample, (void *)&doubled[i], rows).items[0];
    }
    dv_graph_dot(scope, DV_TENSORS(value));
    return dv_add_hook(scope, value, halve, NULL) == DV_OK ? dv_sum(scope, value) : NULL;
}

static dv_tensors model_loss(dv_scope *scope, dv_tensors weights, void *context) {
    (void)context;
    dv_tensor *inputs = dv_ones_with(scope, DV_SHAPE(3, 2), DV_FLOAT64);
    dv_tensor *hidden = dv_tanh(scope, dv_addmm(scope, weights.items[1], inputs, weights.items[0]));
    dv_tensor *joined = dv_cat(scope, dv_unbind(scope, hidden));
    dv_mul_(scope, dv_narrow(scope, joined, 0, 1, 2), weights.items[1]);
    return dv_own_tensors(scope, DV_TENSORS(dv_mean(scope, dv_sort(scope, joined).values)));
}

static dv_tensors checkpointed_loss(dv_scope *scope, dv_tensors weights, void *context) {
    return dv_checkpointed(scope, model_loss, context, weights);
}

static dv_status training_step(dv_tensors weights) {
    dv_scope *scope = dv_scope_open(NULL);
    dv_optimizer *optimizer = dv_adamw_new(scope, weights, dv_adamw_defaults(0.1));
    dv_tensor *products[2];
    dv_status status = dv_hvp(scope, model_loss, NULL, weights, weights, products);
    if (status == DV_OK)
        status = dv_backward_with(scope, model_loss(scope, weights, NULL), NO_SEEDS, 0);
    if (status == DV_OK)
        status = dv_hvp(scope, checkpointed_loss, NULL, weights, weights, products);
    if (status == DV_OK)
        status = dv_backward(scope, penalty(scope, weights.items[0]));
    if (status == DV_OK)
        status = dv_clip_grad_norm(scope, weights, 0.1, NULL);
    if (status == DV_OK)
        status = dv_set_optimizer_state(scope, optimizer, dv_optimizer_state(scope, optimizer, "o"),
                                        "o");
    if (status == DV_OK)
        status = dv_optimizer_step(scope, optimizer);
    dv_optimizer_free(optimizer);
    for (int64_t i = 0; i < weights.count; i++)
        dv_clear_grad(weights.items[i]);
    dv_scope_close(scope);
    return status;
}

START_TEST(every_allocation_can_fail) {
    dv_tensor *matrix = leaf(counting(DV_SHAPE(2, 2)));
    dv_tensor *bias = LEAF(-1, -3);
    for (int64_t failing = 0;; failing++) {
        int64_t before = live_bytes;
        failing_allocation = allocations + failing;
        dv_status status = training_step(DV_TENSORS(matrix, bias));
        bool was_reached = allocations > failing_allocation;
        failing_allocation = -1;
        int64_t leaked = live_bytes - before;
        ck_assert_int_eq(leaked, 0);
        ck_assert_int_eq(status, was_reached ? DV_ERROR_MEMORY : DV_OK);
        if (!was_reached)
            break;
        EXPECT(matrix, "float64[2, 2]", 0, 1, 2, 3);
        EXPECT(bias, "float64[2]", -1, -3);
    }
}
END_TEST

START_TEST(a_waiting_product_survives_each_failed_allocation) {
    dv_tensor *factor = leaf(counting(DV_SHAPE(200, 2)));
    bool was_reached = true;
    for (int64_t failing = 0; was_reached; failing++) {
        int64_t before = live_bytes;
        failing_allocation = allocations + failing;
        dv_scope *scope = dv_scope_open(NULL);
        dv_defer_product(scope, true);
        dv_relu(scope, dv_linear(scope, factor, factor));
        dv_finish_product(scope);
        was_reached = allocations > failing_allocation;
        failing_allocation = -1;
        ck_assert_int_eq(dv_scope_status(scope), was_reached ? DV_ERROR_MEMORY : DV_OK);
        dv_scope_close(scope);
        ck_assert_int_eq(live_bytes, before);
    }
}
END_TEST

/* Takes a buffer through DLPack, safetensors, some factorisations and a transform of prime length.
 */
static dv_status exchange_and_factorise(void) {
    double *values = memcpy(malloc(4 * sizeof *values), (double[]){2, 1, 1, 3}, 4 * sizeof *values);
    dv_scope *scope = dv_scope_open(NULL);
    dv_buffer buffer = {values, DV_FLOAT64, DV_SHAPE(2, 2), .deleter = free, .context = values};
    dv_tensor *x = dv_from_dlpack(scope, dv_to_dlpack(scope, dv_from_buffer(scope, buffer)));
    dv_named_tensor named = {"x", dv_t(scope, x)};
    dv_bytes bytes = dv_encode_safetensors(scope, (dv_checkpoint){&named, .tensor_count = 1});
    x = dv_checkpoint_tensor(scope, dv_decode_safetensors(scope, bytes), "x");
    x = dv_kron(scope, x, dv_eye(scope, 20)); /* large enough that workspaces are allocated */
    dv_linalg_eig(scope, dv_linalg_eigh(scope, dv_linalg_matrix_exp(scope, x)).eigenvectors);
    dv_linalg_pinv(scope,
                   dv_linalg_qr(scope, dv_linalg_inv(scope, dv_linalg_cholesky(scope, x))).Q);
    dv_fft_rfft_with(scope, x, 2018, -1, NULL);
    dv_status status = dv_scope_status(scope);
    dv_scope_close(scope);
    return status;
}

START_TEST(exchange_and_linear_algebra_survive_each_failed_allocation) {
    bool was_reached = true;
    for (int64_t failing = 0; was_reached; failing++) {
        int64_t before = live_bytes;
        failing_allocation = allocations + failing;
        dv_status status = exchange_and_factorise();
        was_reached = allocations > failing_allocation;
        failing_allocation = -1;
        ck_assert_int_eq(live_bytes, before);
        ck_assert_int_eq(status, was_reached ? DV_ERROR_MEMORY : DV_OK);
    }
}
END_TEST

START_TEST(blocks_go_back_to_the_allocator_that_gave_them) {
    dv_tensor *counted = dv_zeros(s, DV_SHAPE(1000));
    int64_t with_one = live_bytes;
    stop_counting();
    dv_tensor *pooled = dv_zeros(s, DV_SHAPE(1000));
    dv_drop(s, counted);
    int64_t with_none = live_bytes;
    start_counting();
    dv_drop(s, pooled);
    ck_assert_int_ge(with_one - with_none, 4000);
    ck_assert_int_eq(live_bytes, with_none);
}
END_TEST

void add_memory_tests(TCase *tests) {
    tcase_add_checked_fixture(tests, start_counting, stop_counting);
    tcase_add_test(tests, exchange_and_linear_algebra_survive_each_failed_allocation);
    tcase_add_test(tests, blocks_go_back_to_the_allocator_that_gave_them);
    tcase_add_loop_test(tests, million_deep_graph_runs_and_is_freed, 0, 2);
    tcase_add_test(tests, graphs_form_no_cycles);
    tcase_add_test(tests, recorded_op_allocates_twice);
    tcase_add_test(tests, every_allocation_can_fail);
    tcase_add_test(tests, a_waiting_product_survives_each_failed_allocation);
}
