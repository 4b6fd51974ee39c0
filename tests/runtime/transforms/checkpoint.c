#include "functions.h"

#include <string.h>

static dv_tensors layer(dv_scope *scope, dv_tensors in, void *context) {
    (void)context;
    dv_tensor *hidden = dv_tanh(scope, dv_mul(scope, in.items[0], in.items[1]));
    RETURN(scope, dv_mul(scope, hidden, dv_sum(scope, in.items[0])), dv_cos(scope, in.items[1]));
}

static dv_tensors noisy_layer(dv_scope *scope, dv_tensors in, void *context) {
    dv_tensor *noise = dv_rand_with(scope, DV_SHAPE(3), DV_FLOAT64);
    return layer(scope, DV_TENSORS(dv_mul(scope, in.items[0], noise), in.items[1]), context);
}

/* A function and its context. */
typedef struct step {
    dv_function *function;
    const struct step *next;
} step;

static dv_tensors checkpointed(dv_scope *scope, dv_tensors in, void *context) {
    const step *inner = context;
    return dv_checkpointed(scope, inner->function, (void *)inner->next, in);
}

static dv_tensors twice(dv_scope *scope, dv_tensors in, void *context) {
    return checkpointed(scope, checkpointed(scope, in, context), context);
}

static dv_tensors force(dv_scope *scope, dv_tensors in, void *context) {
    dv_tensor *position = dv_set_requires_grad(scope, dv_clone(scope, in.items[0]), true);
    bool was_enabled = dv_set_grad_enabled(scope, true);
    dv_tensors energy = layer(scope, DV_TENSORS(position, in.items[1]), context);
    dv_tensor *slope = NULL;
    if (energy.count == 0 ||
        dv_grad(scope, DV_TENSORS(dv_sum(scope, energy.items[0])), DV_TENSORS(position), NO_SEEDS,
                was_enabled ? DV_CREATE_GRAPH : 0, &slope) != DV_OK)
        return DV_EMPTY(dv_tensors);
    RETURN(scope, slope, in.items[1]);
}

START_TEST(derivatives_agree_with_differences_in_every_mode) {
    static const step plain = {layer, NULL}, noisy = {noisy_layer, NULL};
    static const step steps[] = {{layer, NULL}, {twice, &plain}, {twice, &noisy}, {force, NULL}};
    unsigned flags = _i == 2 ? DV_CHECK_FORWARD_MODE | DV_CHECK_SECOND_ORDER : DV_CHECK_EVERYTHING;
    dv_tensors inputs = DV_TENSORS(VECTOR(0.3, -0.7, 0.5), VECTOR(0.9, 0.2, -0.4));
    EXPECT_OK(dv_gradcheck(s, twice, (void *)&steps[_i], inputs, flags));
}
END_TEST

static dv_tensors add_noise(dv_scope *scope, dv_tensors in, void *context) {
    (void)context;
    RETURN(scope, dv_mul(scope, in.items[0], dv_rand_with(scope, DV_SHAPE(2), DV_FLOAT64)));
}

/* At ones, the gradient is the noise itself. */
START_TEST(each_sample_gets_its_own_noise_again_and_the_generator_moves_once) {
    static const step noise = {add_noise, NULL};
    dv_tensor *x = leaf(dv_ones_with(s, DV_SHAPE(3, 2), DV_FLOAT64));
    dv_ints none = DV_EMPTY(dv_ints);
    unsigned flags = _i ? DV_SAME_RANDOMNESS : 0;
    dv_tensor *y =
        dv_vmap_with(s, checkpointed, (void *)&noise, DV_TENSORS(x), none, none, flags).items[0];
    dv_tensor *found = dv_cat(s, DV_TENSORS(gradient_of(y, x), y, dv_rand_like(s, x)));
    dv_manual_seed(s, 0);
    y = dv_vmap_with(s, add_noise, NULL, DV_TENSORS(x), none, none, flags).items[0];
    dv_tensor *expected = dv_cat(s, DV_TENSORS(y, y, dv_rand_like(s, x)));
    EXPECT(dv_sum(s, dv_abs(s, dv_sub(s, found, expected))), "float64[]", 0);
}
END_TEST

static dv_tensors scale(dv_scope *scope, dv_tensors in, void *factor) {
    RETURN(scope, dv_mul_scalar(scope, in.items[0], *(double *)factor));
}

static int releases;

static void count_release(void *factor) {
    releases += *(double *)factor == 3;
}

START_TEST(the_context_is_copied_and_released_once) {
    releases = 0;
    double factor = 3;
    dv_tensor *x = LEAF(1, 2);
    dv_scope *child = dv_scope_open(s);
    dv_tensor *y =
        dv_checkpointed_with(child, scale, &factor, DV_TENSORS(x), sizeof factor, count_release)
            .items[0];
    factor = 5;
    EXPECT_OK(dv_backward(child, dv_sum(child, y)));
    EXPECT(dv_grad_of(s, x), "float64[2]", 3, 3);
    ck_assert_int_eq(releases, 0);
    dv_scope_close(child);
    ck_assert_int_eq(releases, 1);

    factor = 3;
    dv_checkpointed_with(s, scale, &factor, DV_TENSORS(VECTOR(1)), sizeof factor, count_release);
    dv_checkpointed_with(NULL, scale, &factor, DV_TENSORS(x), 0, count_release);
    EXPECT_ERROR(dv_checkpointed_with(s, NULL, &factor, DV_TENSORS(x), 0, count_release), "NULL");
    ck_assert_int_eq(releases, 4);
}
END_TEST

static dv_tensors weigh(dv_scope *scope, dv_tensors in, void *weight) {
    RETURN(scope, dv_mul(scope, in.items[0], weight));
}

static dv_tensors overwrite(dv_scope *scope, dv_tensors in, void *context) {
    (void)context;
    RETURN(scope, dv_mul_(scope, in.items[1], dv_detach(scope, in.items[0])));
}

static dv_tensors repeat_more(dv_scope *scope, dv_tensors in, void *count) {
    dv_tensor *items[] = {in.items[0], in.items[0]};
    return dv_own_tensors(scope, (dv_tensors){items, ++*(int *)count});
}

START_TEST(what_would_give_a_wrong_derivative_is_an_error) {
    dv_tensor *x = LEAF(1, 2), *weight = LEAF(3), *constant = VECTOR(1, 1);
    EXPECT_ERROR(dv_checkpointed(s, weigh, dv_exp(s, weight), DV_TENSORS(x)),
                 "checkpoint: the outputs depend on a leaf, float64[1], by way of");
    EXPECT_ERROR(dv_checkpointed(s, overwrite, NULL, DV_TENSORS(x, constant)), "changed input 1");
    EXPECT_ERROR(dv_checkpointed(s, weigh, constant, DV_TENSORS(x, NULL)), "NULL");

    dv_scope *tier = dv_jvp_open(s);
    dv_checkpointed(tier, weigh, dv_dual(tier, constant, constant), DV_TENSORS(x));
    ck_assert_ptr_nonnull(strstr(dv_scope_error(tier), "output 0 gets a tangent by way of"));
    dv_scope_reset(tier);
    dv_scope_close(tier);

    int count = 0;
    dv_tensor *y = dv_checkpointed(s, repeat_more, &count, DV_TENSORS(x)).items[0];
    EXPECT_ERROR(backward_sum(y, 0), "returned 1 tensors at first, but now 2");
    y = dv_checkpointed(s, layer, NULL, DV_TENSORS(x, constant)).items[0];
    dv_mul_(s, constant, constant);
    EXPECT_ERROR(backward_sum(y, 0), "was changed in place");
}
END_TEST

enum { SEGMENTS = 32, STEPS = 32 };

/* Euler's method for x' = sin(rate x) - x. */
static dv_tensors integrate(dv_scope *scope, dv_tensors in, void *context) {
    (void)context;
    dv_tensor *x = in.items[0];
    for (int i = 0; i < STEPS; i++) {
        dv_scope *inner = dv_scope_open(scope);
        dv_tensor *slope = dv_sub(inner, dv_sin(inner, dv_mul(inner, in.items[1], x)), x);
        dv_tensor *next = dv_keep(inner, dv_add_with(inner, x, slope, 0.001));
        dv_scope_close(inner);
        dv_drop(scope, x);
        x = next;
    }
    RETURN(scope, x);
}

static dv_tensors solve(dv_scope *scope, dv_tensors in, void *uses_checkpoints) {
    dv_tensor *x = in.items[0];
    for (int i = 0; i < SEGMENTS; i++) {
        dv_tensors state = DV_TENSORS(x, in.items[1]);
        x = (*(bool *)uses_checkpoints ? dv_checkpointed(scope, integrate, NULL, state)
                                       : integrate(scope, state, NULL))
                .items[0];
    }
    RETURN(scope, x);
}

START_TEST(a_long_solve_needs_a_tenth_of_the_memory) {
    size_t peaks[2];
    double slopes[2];
    for (int i = 0; i < 2; i++) {
        bool uses_checkpoints = i;
        dv_scope *scope = dv_scope_open(s);
        dv_tensor *rate = LEAF(2);
        dv_tensors inputs = DV_TENSORS(dv_ones_with(scope, DV_SHAPE(4, 500), DV_FLOAT64), rate);
        dv_reset_peak_memory();
        dv_tensors end = _i ? dv_vmap_with(scope, solve, &uses_checkpoints, inputs,
                                           DV_INTS(0, DV_NOT_BATCHED), DV_EMPTY(dv_ints), 0)
                            : solve(scope, inputs, &uses_checkpoints);
        EXPECT_OK(dv_backward(scope, dv_sum(scope, end.items[0])));
        peaks[i] = dv_measure_memory().peak_tensor_bytes;
        EXPECT_OK(dv_item(scope, dv_grad_of(scope, rate), &slopes[i]));
        dv_scope_close(scope);
    }
    ck_assert_double_eq_tol(slopes[1], slopes[0], 1e-9);
    ck_assert_uint_lt(peaks[1], peaks[0] / 10);
}
END_TEST

void add_checkpoint_tests(TCase *tests) {
    tcase_add_loop_test(tests, derivatives_agree_with_differences_in_every_mode, 0, 4);
    tcase_add_loop_test(tests, each_sample_gets_its_own_noise_again_and_the_generator_moves_once, 0,
                        2);
    tcase_add_test(tests, the_context_is_copied_and_released_once);
    tcase_add_test(tests, what_would_give_a_wrong_derivative_is_an_error);
    tcase_add_loop_test(tests, a_long_solve_needs_a_tenth_of_the_memory, 0, 2);
}
