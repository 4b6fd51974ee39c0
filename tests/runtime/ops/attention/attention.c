#include "samples.h"

/* From LEARNED on, the mask is added to the scores and has a gradient. */
enum {
    UNMASKED,
    CAUSAL,
    PADDED,
    SPECKLED,
    BANDED_BY_COLUMNS,
    LEARNED,
    LEARNED_PER_KEY,
    LEARNED_PER_HEAD,
    LEARNED_BY_COLUMNS,
    MASKINGS
};

static dv_tensor *visible_keys(int masking, int64_t queries, int64_t keys) {
    if (masking == PADDED || masking == LEARNED_PER_KEY)
        return dv_tril_with(s, dv_ones_with(s, DV_SHAPE(1, keys), DV_BOOL), keys / 2);
    if (masking == SPECKLED)
        return dv_gt_scalar(s, normal_numbers(DV_SHAPE(2, 1, queries, keys)), 0.5);
    if (masking == LEARNED_PER_HEAD)
        return dv_gt_scalar(s, normal_numbers(DV_SHAPE(3, queries, keys)), -1);
    dv_tensor *all = dv_ones_with(s, DV_SHAPE(queries, keys), DV_BOOL);
    /* The first queries see nothing. */
    if (masking == BANDED_BY_COLUMNS || masking == LEARNED_BY_COLUMNS)
        return dv_t(s, dv_triu_with(s, dv_tril_with(s, dv_t(s, all), 110), 70));
    return masking == UNMASKED ? all : dv_tril(s, all);
}

static dv_tensor *attend(dv_tensor *query, dv_tensor *key, dv_tensor *value, dv_tensor *mask,
                         int masking, double dropout_p) {
    dv_manual_seed(s, 5);
    return dv_scaled_dot_product_attention_with(s, query, key, value,
                                                masking > CAUSAL ? mask : DV_NONE, dropout_p,
                                                masking == CAUSAL, 0.3, false);
}

static void check_against_ops(int masking, int64_t queries, int64_t keys, double dropout_p) {
    dv_tensor *query = dv_transpose(s, leaf_copy(normal_numbers(DV_SHAPE(2, queries, 3, 9))), 1, 2);
    dv_tensor *key = dv_transpose(s, leaf_copy(normal_numbers(DV_SHAPE(keys, 3, 9))), 0, 1);
    dv_tensor *value = leaf_copy(normal_numbers(DV_SHAPE(2, 1, keys, 20)));
    dv_dtype dtype = dv_dtype_of(query);
    dv_tensor *mask = visible_keys(masking, queries, keys);
    dv_tensor *bias = dv_log(s, dv_to(s, mask, dtype));
    if (masking >= LEARNED)
        mask = bias = leaf_copy(dv_add(s, bias, normal_numbers(dv_shape(bias))));
    if (masking == LEARNED_BY_COLUMNS)
        mask = dv_t(s, dv_contiguous(s, dv_t(s, mask)));

    dv_tensor *scores = dv_mul_scalar(s, dv_matmul(s, query, dv_mT(s, key)), 0.3);
    dv_tensor *is_hidden = dv_eq_scalar(s, bias, -INFINITY);
    scores = dv_masked_fill(s, dv_add(s, scores, bias), is_hidden, -1e30);
    dv_tensor *weights = dv_masked_fill(s, dv_softmax(s, scores, -1), is_hidden, 0);
    /* With the identity for the values, the output is the weights that dropout has left. */
    dv_tensor *identity = dv_diag(s, dv_ones_with(s, DV_SHAPE(keys), dtype));
    dv_tensor *kept = dv_ne_scalar(s, attend(query, key, identity, mask, masking, dropout_p), 0);
    if (dropout_p > 0)
        weights = dv_div_scalar(s, dv_mul(s, weights, kept), 1 - dropout_p);

    dv_tensor *found = attend(query, key, value, mask, masking, dropout_p);
    expect_same_gradients(found, dv_matmul(s, weights, value),
                          masking >= LEARNED ? DV_TENSORS(query, key, value, bias)
                                             : DV_TENSORS(query, key, value),
                          normal_numbers(dv_shape(found)), 64);
    dv_scope_reset(s);
}

START_TEST(tiled_attention_is_that_of_ops) {
    static const int64_t lengths[][2] = {{1, 1}, {5, 33}, {200, 130}, {100, 210}, {9, 600}};
    choose_variant(_i);
    for (int64_t i = 0; i < COUNT_OF(lengths); i++)
        for (int masking = 0; masking < MASKINGS; masking++) {
            check_against_ops(masking, lengths[i][0], lengths[i][1], 0);
            check_against_ops(masking, lengths[i][0], lengths[i][1], 0.25);
        }
}
END_TEST

START_TEST(the_gradient_of_a_shared_mask_does_not_depend_on_the_threads) {
    choose_variant(0);
    dv_tensor *x = normal_numbers(DV_SHAPE(7, 300, 8));
    dv_tensor *mask = leaf_copy(normal_numbers(DV_SHAPE(300, 300))), *gradients[2];
    for (int i = 0; i < 2; i++) {
        dv_set_thread_count(1 + 2 * i);
        dv_tensor *output = attend(x, x, x, mask, LEARNED, 0.25);
        ck_assert_int_eq(
            dv_grad(s, DV_TENSORS(output), DV_TENSORS(mask), DV_TENSORS(x), 0, &gradients[i]),
            DV_OK);
    }
    expect_exactly(gradients[1], elements_of(gradients[0]));
}
END_TEST

/* The peak of both passes over four heads, less a mask that is learned and its gradient. */
static size_t bytes_to_attend(int masking, int64_t tokens, double dropout_p) {
    dv_tensor *x = leaf_copy(normal_numbers(DV_SHAPE(4, tokens, 4)));
    dv_tensor *mask = masking == PADDED ? visible_keys(masking, 1, tokens) : DV_NONE;
    size_t mask_bytes = 0;
    if (masking >= LEARNED) {
        dv_ints shape = DV_SHAPE(1, masking == LEARNED ? tokens : 1, tokens);
        mask = dv_set_requires_grad(s, dv_zeros_with(s, shape, dv_dtype_of(x)), true);
        mask_bytes = (size_t)dv_numel(mask) * dv_dtype_size(dv_dtype_of(mask));
    }
    dv_reset_peak_memory();
    dv_tensor *output = attend(x, x, x, mask, masking, dropout_p);
    ck_assert_int_eq(dv_backward(s, dv_sum(s, output)), DV_OK);
    dv_scope_reset(s);
    return dv_measure_memory().peak_tensor_bytes - 2 * mask_bytes;
}

START_TEST(the_memory_of_attention_is_linear_in_the_tokens) {
    static const int maskings[] = {UNMASKED, CAUSAL, PADDED, LEARNED, LEARNED_PER_KEY};
    choose_variant(0);
    for (int64_t i = 0; i < COUNT_OF(maskings); i++) {
        size_t shorter = bytes_to_attend(maskings[i], 600, _i * 0.25);
        ck_assert_uint_lt(bytes_to_attend(maskings[i], 2400, _i * 0.25), 5 * shorter);
    }
}
END_TEST

void add_attention_tests(TCase *tests) {
    add_variants(tests, tiled_attention_is_that_of_ops);
    tcase_add_test(tests, the_gradient_of_a_shared_mask_does_not_depend_on_the_threads);
    tcase_add_loop_test(tests, the_memory_of_attention_is_linear_in_the_tokens, 0, 2);
}
