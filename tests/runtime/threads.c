#include "helpers.h"

#include <pthread.h>

enum { THREADS = 4, PASSES = 500 };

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
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++)
        ck_assert_int_eq(pthread_create(&threads[i], NULL, train, &shared), 0);
    for (int i = 0; i < THREADS; i++) {
        void *result = NULL;
        ck_assert_int_eq(pthread_join(threads[i], &result), 0);
        ck_assert_ptr_nonnull(result);
    }
    EXPECT(dv_grad_of(s, weight), "float64[2]", 2 * THREADS * PASSES, 4 * THREADS * PASSES);
    EXPECT(dv_grad_of(s, shared.bias), "float64[1]", 2 * THREADS * PASSES);
}
END_TEST

void add_threads_tests(TCase *tests) {
    tcase_add_test(tests, threads_gather_gradients_in_shared_weights);
}
