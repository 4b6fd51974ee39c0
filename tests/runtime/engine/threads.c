#include "helpers.h"

#include <pthread.h>

enum { THREADS = 4, PASSES = 500 };

static void run_threads(void *(*work)(void *), void *context) {
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++)
        ck_assert_int_eq(pthread_create(&threads[i], NULL, work, context), 0);
    for (int i = 0; i < THREADS; i++) {
        void *result = NULL;
        ck_assert_int_eq(pthread_join(threads[i], &result), 0);
        ck_assert_ptr_nonnull(result);
    }
}

typedef struct {
    dv_tensor *weight;
    dv_tensor *shared_view; /* a node that every thread's graph passes through */
    dv_tensor *bias;
} model;

static void *train(void *context) {
    const model *shared = context;
    dv_scope *scope = dv_scope_open(NULL);
    dv_status status = DV_OK;
    for (int pass = 0; pass < PASSES && status == DV_OK; pass++) {
        dv_scope_reset(scope);
        dv_tensor *squares = dv_mul(scope, shared->weight, shared->shared_view);
        status = dv_backward(scope, dv_sum(scope, dv_add(scope, squares, shared->bias)));
    }
    dv_scope_close(scope);
    return status == DV_OK ? context : NULL;
}

START_TEST(threads_gather_gradients_in_shared_weights) {
    dv_tensor *weight = LEAF(1, 2);
    model shared = {weight, dv_unsqueeze(s, weight, 0), LEAF(0)};
    run_threads(train, &shared);
    EXPECT(dv_grad_of(s, weight), "float64[2]", 2 * THREADS * PASSES, 4 * THREADS * PASSES);
    EXPECT(dv_grad_of(s, shared.bias), "float64[1]", 2 * THREADS * PASSES);
}
END_TEST

typedef struct {
    dv_tensor *weights[3];
    dv_tensor *inputs;
} network;

static dv_tensors loss_of_sample(dv_scope *scope, dv_tensors sample, void *context) {
    dv_tensor *const *weights = ((const network *)context)->weights;
    dv_tensor *hidden =
        dv_gelu(scope, dv_linear_with(scope, sample.items[0], weights[0], weights[1]));
    dv_mul_(scope, dv_narrow(scope, hidden, -1, 0, 2), dv_narrow(scope, weights[1], 0, 1, 2));
    dv_tensor *scores = dv_log_softmax(scope, dv_matmul(scope, hidden, weights[2]), -1);
    return dv_own_tensors(scope, DV_TENSORS(dv_mse_loss(scope, scores, dv_tanh(scope, scores))));
}

/* Takes every road to the shared weights: both modes, vmap, and a gradient of a gradient. */
static void *train_network(void *context) {
    const network *shared = context;
    dv_scope *scope = dv_scope_open(NULL);
    dv_status status = DV_OK;
    for (int pass = 0; pass < PASSES / 25 && status == DV_OK; pass++) {
        dv_scope_reset(scope);
        dv_tensors inputs = DV_TENSORS(shared->inputs);
        dv_tensors first = DV_TENSORS(dv_select(scope, shared->inputs, 0, 0));
        dv_tensor *terms[] = {
            dv_sum(scope, dv_vmap(scope, loss_of_sample, context, inputs).items[0]),
            dv_sum(scope, dv_jacrev(scope, loss_of_sample, context, first).items[0]),
            dv_sum(scope, dv_jacfwd(scope, loss_of_sample, context, first).items[0]),
        };
        status = dv_backward_with(scope, (dv_tensors){terms, 3}, NO_SEEDS, 0);
        dv_sum(scope, dv_grad_of(scope, shared->weights[0]));
    }
    dv_scope_close(scope);
    return status == DV_OK ? context : NULL;
}

START_TEST(threads_give_what_one_thread_does) {
    network shared = {{leaf(dv_sample_tensor(s, DV_SHAPE(4, 3), -1, 1)), LEAF(0.1, 0.2, 0.3, 0.4),
                       leaf(dv_sample_tensor(s, DV_SHAPE(4, 2), -1, 1))},
                      dv_sample_tensor(s, DV_SHAPE(5, 3), -1, 1)};
    run_threads(train_network, &shared);
    dv_tensor *together[3];
    for (int i = 0; i < 3; i++) {
        together[i] = dv_grad_of(s, shared.weights[i]);
        dv_clear_grad(shared.weights[i]);
    }
    ck_assert_ptr_nonnull(train_network(&shared));
    for (int i = 0; i < 3; i++) {
        dv_tensor *ratios = dv_div(s, together[i], dv_grad_of(s, shared.weights[i]));
        double error = 0;
        EXPECT_OK(dv_item(s, dv_max(s, dv_abs(s, dv_sub_scalar(s, ratios, THREADS))), &error));
        ck_assert_double_lt(error, 1e-9);
    }
}
END_TEST

enum { VIEWS = 2000 };

typedef struct {
    dv_tensor *views[VIEWS];
    pthread_barrier_t start;
} stale_views;

static void *read_views(void *context) {
    stale_views *shared = context;
    dv_scope *scope = dv_scope_open(NULL);
    dv_status status = DV_OK;
    for (int i = 0; i < VIEWS; i++) {
        dv_scope_reset(scope);
        pthread_barrier_wait(&shared->start);
        dv_set_grad_enabled(scope, false);
        dv_neg(scope, dv_alias(scope, shared->views[i]));
        dv_set_grad_enabled(scope, true);
        if (status == DV_OK)
            status = dv_backward(scope, dv_sum(scope, shared->views[i]));
    }
    dv_scope_close(scope);
    return status == DV_OK ? context : NULL;
}

START_TEST(threads_share_views_that_are_older_than_their_base_s_history) {
    dv_tensor *base = VECTOR(1, 2);
    static stale_views shared;
    for (int i = 0; i < VIEWS; i++)
        shared.views[i] = dv_narrow(s, base, 0, 1, 1);
    leaf(base);
    pthread_barrier_init(&shared.start, NULL, THREADS);
    run_threads(read_views, &shared);
    pthread_barrier_destroy(&shared.start);
    EXPECT(dv_grad_of(s, base), "float64[2]", 0, THREADS * VIEWS);
}
END_TEST

static dv_tensors noisy_sum(dv_scope *scope, dv_tensors inputs, void *context) {
    (void)context;
    dv_tensor *sum = dv_add(scope, inputs.items[0], inputs.items[1]);
    return dv_own_tensors(scope, DV_TENSORS(dv_mul(scope, sum, dv_rand_like(scope, sum))));
}

static void *compare_columns(void *x) {
    dv_scope *scope = dv_scope_open(NULL);
    dv_tensors blocks = dv_jacfwd(scope, noisy_sum, NULL, DV_TENSORS(x, x));
    double gap = 1;
    dv_status status = dv_item(scope, dv_sub(scope, blocks.items[0], blocks.items[1]), &gap);
    dv_scope_close(scope);
    return status == DV_OK && gap == 0 ? x : NULL;
}

START_TEST(a_thread_s_first_random_numbers_can_be_drawn_again) {
    run_threads(compare_columns, VECTOR(1));
}
END_TEST

void add_threads_tests(TCase *tests) {
    tcase_add_test(tests, threads_give_what_one_thread_does);
    tcase_add_test(tests, threads_gather_gradients_in_shared_weights);
    tcase_add_test(tests, threads_share_views_that_are_older_than_their_base_s_history);
    tcase_add_test(tests, a_thread_s_first_random_numbers_can_be_drawn_again);
}
