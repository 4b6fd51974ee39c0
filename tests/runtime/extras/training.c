#include "helpers.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static char path[] = "/tmp/derivc-training-XXXXXX";

static void make_file(void) {
    ck_assert_int_eq(close(mkstemp(path)), 0);
}

static void remove_file(void) {
    ck_assert_int_eq(remove(path), 0);
}

typedef struct {
    dv_named_tensor weights[2];
    dv_optimizer *optimizers[2];
} run;

/* The second optimiser is of another kind for each `method`. */
static run start(int method, int64_t size) {
    dv_tensor *a = leaf(dv_randn(s, DV_SHAPE(3)));
    dv_tensor *b = leaf(dv_randn_with(s, DV_SHAPE(size), DV_FLOAT64));
    dv_sgd_options sgd = {.learning_rate = 0.1, .momentum = method * 0.9, .dampening = 0.5};
    return (run){{{"a", a}, {"b", b}},
                 {dv_adamw_new(s, DV_TENSORS(a), dv_adamw_defaults(0.1)),
                  method < 2
                      ? dv_sgd_new(s, DV_TENSORS(b), sgd)
                      : dv_adam_new(s, DV_TENSORS(b), (dv_adam_options){.learning_rate = 0.1})}};
}

static dv_training training_of(const run *state, int64_t optimizer_count) {
    return (dv_training){{state->weights, .tensor_count = 2}, state->optimizers, optimizer_count};
}

static dv_tensor *weights_of(const run *state) {
    return dv_cat(s, DV_TENSORS(state->weights[0].tensor, state->weights[1].tensor));
}

static void train(const run *state) {
    for (int step = 0; step < 3; step++) {
        dv_tensor *weights = weights_of(state);
        EXPECT_OK(backward_sum(dv_sin(s, dv_mul(s, weights, dv_rand_like(s, weights))), 0));
        EXPECT_OK(dv_optimizer_step(s, state->optimizers[0]));
        EXPECT_OK(dv_optimizer_step(s, state->optimizers[1]));
    }
}

static void finish(const run *state) {
    dv_optimizer_free(state->optimizers[0]);
    dv_optimizer_free(state->optimizers[1]);
}

static void expect_same(dv_tensor *left, dv_tensor *right) {
    EXPECT(dv_sum(s, dv_ne(s, left, right)), "int64[]", 0);
}

/* In a build with no safetensors, only the parts can be tried. */
static bool has_files(void) {
    dv_scope *scope = dv_scope_open(NULL);
    bool has = dv_encode_safetensors(scope, (dv_checkpoint){0}).size > 0;
    dv_scope_close(scope);
    return has;
}

START_TEST(a_resumed_run_gives_the_same_bits) {
    run first = start(_i, 2), second = start(_i, 2);
    train(&first);
    EXPECT_OK(dv_optimizer_set_learning_rate(s, first.optimizers[1], 0.03));
    EXPECT_OK(dv_save_training(s, path, training_of(&first, 2)));
    train(&first);
    dv_checkpoint saved = dv_resume_training(s, path, training_of(&second, 2));
    EXPECT(dv_checkpoint_tensor(s, saved, "optimizer0.0.step"), "int64[]", 3);
    train(&second);
    expect_same(weights_of(&first), weights_of(&second));
    finish(&first);
    finish(&second);
}
END_TEST

START_TEST(a_file_that_does_not_suit_changes_nothing) {
    run saved = start(2, 2), other = start(_i ? 2 : 1, _i ? 5 : 2);
    train(&saved);
    EXPECT_OK(dv_save_training(s, path, training_of(&saved, 2)));
    dv_manual_seed(s, 7);
    dv_tensor *weights = weights_of(&other), *random = dv_random_state(s);
    EXPECT_ERROR(dv_resume_training(s, path, training_of(&other, 2)),
                 _i ? "'b' was saved as float64[2], but is float64[5] here" : "another method");
    expect_same(weights_of(&other), weights);
    expect_same(dv_random_state(s), random);
    dv_checkpoint state = dv_optimizer_state(s, other.optimizers[0], "o");
    EXPECT(dv_checkpoint_tensor(s, state, "o.0.exp_avg"), "float32[3]", 0, 0, 0);
    finish(&saved);
    finish(&other);
}
END_TEST

START_TEST(a_file_of_weights_alone_restores_only_weights) {
    run saved = start(0, 2), other = start(0, 2);
    EXPECT_OK(dv_save_safetensors(s, path, training_of(&saved, 0).model));
    EXPECT_ERROR(dv_resume_training(s, path, training_of(&other, 2)), "no optimiser was saved");
    dv_tensor *stale = dv_sin(s, other.weights[0].tensor);
    dv_resume_training(s, path, training_of(&other, 0));
    expect_same(weights_of(&other), weights_of(&saved));
    EXPECT_ERROR(backward_sum(stale, 0), "was changed in place");
    finish(&saved);
    finish(&other);
}
END_TEST

START_TEST(an_optimizer_s_state_is_a_copy_that_can_be_set) {
    run state = start(1, 2);
    dv_optimizer *adamw = state.optimizers[0];
    dv_checkpoint fresh = dv_optimizer_state(s, adamw, "o");
    train(&state);
    EXPECT_OK(dv_set_optimizer_state(s, adamw, fresh, "o"));
    EXPECT(dv_checkpoint_tensor(s, dv_optimizer_state(s, adamw, "p"), "p.0.exp_avg_sq"),
           "float32[3]", 0, 0, 0);
    dv_fill_(s, dv_checkpoint_tensor(s, fresh, "o.0.step"), -1);
    EXPECT_ERROR(dv_set_optimizer_state(s, adamw, fresh, "o") != DV_OK, "'o.0.step' must be in");
    EXPECT_ERROR(dv_set_optimizer_state(s, NULL, fresh, "o") != DV_OK, "'optimizer' is NULL");
    EXPECT_ERROR(dv_optimizer_state(s, adamw, NULL), "'name' is NULL");
    finish(&state);
}
END_TEST

START_TEST(the_generator_goes_on_from_its_state_even_if_never_seeded) {
    dv_tensor *state = dv_random_state(s), *drawn = dv_rand(s, DV_SHAPE(4));
    EXPECT_OK(dv_set_random_state(s, state));
    expect_same(dv_rand(s, DV_SHAPE(4)), drawn);
    dv_manual_seed(s, 0);
    expect_same(dv_random_state(s), state);
    EXPECT_ERROR(dv_set_random_state(s, drawn) != DV_OK, "is int64[4], not float32[4]");
    EXPECT_ERROR(dv_set_random_state(s, dv_zeros_like(s, state)) != DV_OK, "never all zero");
}
END_TEST

void add_training_tests(TCase *tests) {
    tcase_add_unchecked_fixture(tests, make_file, remove_file);
    if (has_files()) {
        tcase_add_loop_test(tests, a_resumed_run_gives_the_same_bits, 0, 3);
        tcase_add_loop_test(tests, a_file_that_does_not_suit_changes_nothing, 0, 2);
        tcase_add_test(tests, a_file_of_weights_alone_restores_only_weights);
    }
    tcase_add_test(tests, an_optimizer_s_state_is_a_copy_that_can_be_set);
    tcase_add_test(tests, the_generator_goes_on_from_its_state_even_if_never_seeded);
}
