/* The gradients of many small views of one tensor, and of many products with it. */
#include "functions.h"

#include <derivc_kernels.h>
#include <stdlib.h>

enum {
    BY_ROW,
    BY_COLUMN,
    BY_SLICE,
    BY_WINDOW,
    BY_DIAGONAL,
    BY_STALE_ROW,
    BY_INDEX,
    BY_EMBEDDING,
    BY_GATHER,
    WAYS
};

static dv_tensor *part_of(dv_scope *scope, dv_tensor *x, int way, int64_t i) {
    if (way == BY_INDEX || way == BY_EMBEDDING) {
        dv_tensor *index = dv_from_i64(scope, &i, DV_SHAPE(1));
        return way == BY_INDEX ? dv_index_select(scope, x, 0, index)
                               : dv_embedding(scope, x, index);
    }
    if (way == BY_GATHER) {
        dv_tensor *index = dv_from_i64(scope, &i, DV_SHAPE(1));
        return dv_gather(scope, x, 0, dv_expand(scope, index, DV_SHAPE(1, dv_shape(x).items[1])));
    }
    if (way == BY_SLICE)
        return dv_narrow(scope, x, 0, i, 1);
    if (way == BY_WINDOW)
        return dv_unfold(scope, dv_select(scope, x, 0, i), 0, 2, 1);
    if (way == BY_DIAGONAL)
        return dv_diagonal_with(scope, x, i, 0, 1);
    return dv_select(scope, x, way == BY_COLUMN, i);
}

static dv_tensors sum_of_cubes(dv_scope *scope, dv_tensors inputs, void *context) {
    int way = *(const int *)context;
    dv_tensor *x = dv_clone(scope, inputs.items[0]), *total = NULL;
    int64_t count = dv_shape(inputs.items[0]).items[0];
    dv_tensor **parts = dv_scratch(scope, count, sizeof(dv_tensor *));
    for (int64_t i = 0; parts && i < count; i++)
        parts[i] = part_of(scope, x, way, i);
    if (way == BY_STALE_ROW)
        dv_neg_(scope, x);
    for (int64_t i = 0; parts && i < count; i++) {
        dv_tensor *term = dv_sum(scope, dv_mul(scope, parts[i], dv_square(scope, parts[i])));
        total = total ? dv_add(scope, total, term) : term;
    }
    RETURN(scope, total);
}

static dv_tensors slopes(dv_scope *scope, dv_tensors inputs, void *way) {
    return dv_jacrev(scope, sum_of_cubes, way, inputs);
}

START_TEST(they_agree_with_finite_differences) {
    unsigned flags = DV_CHECK_FORWARD_MODE | DV_CHECK_SECOND_ORDER | DV_CHECK_VMAP;
    dv_tensor *x = dv_sample_tensor(s, DV_SHAPE(4, 4), -1, 1);
    EXPECT_OK(dv_gradcheck(s, sum_of_cubes, &_i, DV_TENSORS(x), flags));
    EXPECT_OK(dv_gradcheck(s, slopes, &_i, DV_TENSORS(x), flags));
    EXPECT_OK(
        dv_gradcheck(s, sum_of_cubes, &_i, DV_TENSORS(dv_complex(s, x, dv_cos(s, x))), flags));
}
END_TEST

START_TEST(a_gradient_that_others_hold_is_left_alone) {
    dv_tensor *x = LEAF(1, 2, 3, 4), *seed = VECTOR(1, 1, 1, 1), *first = dv_select(s, x, 0, 0);
    dv_tensor *second = dv_select(s, x, 0, 1), *found[2];
    EXPECT_OK(dv_grad(s, DV_TENSORS(x, first, second), DV_TENSORS(x, first),
                      DV_TENSORS(seed, DV_NONE, DV_NONE), 0, found));
    EXPECT(seed, "float64[4]", 1, 1, 1, 1);
    EXPECT(found[0], "float64[4]", 2, 2, 1, 1);
    EXPECT(found[1], "float64[]", 1);
}
END_TEST

static void *allocate(void *total, size_t size) {
    *(size_t *)total += size;
    return malloc(size);
}

static void deallocate(void *total, void *block, size_t size) {
    (void)total, (void)size;
    free(block);
}

enum { PLAIN, TWICE, FORWARD_OVER_REVERSE, BATCHED, MODES };

static size_t bytes_allocated(int way, int mode, int64_t rows) {
    static size_t total;
    static const dv_allocator counter = {allocate, deallocate, &total};
    dv_tensor *x = leaf(counting(DV_SHAPE(rows, 64))), *curvature = NULL;
    total = 0;
    dv_set_allocator(&counter);
    if (mode == PLAIN)
        EXPECT_OK(dv_backward(s, sum_of_cubes(s, DV_TENSORS(x), &way).items[0]));
    else if (mode == TWICE)
        gradient_of(dv_square(s, gradient_of(sum_of_cubes(s, DV_TENSORS(x), &way).items[0], x)), x);
    else if (mode == FORWARD_OVER_REVERSE)
        EXPECT_OK(dv_hvp(s, sum_of_cubes, &way, DV_TENSORS(x), DV_TENSORS(x), &curvature));
    else
        slopes(s, DV_TENSORS(x), &way);
    dv_set_allocator(NULL);
    return total;
}

START_TEST(work_grows_in_step_with_the_rows) {
    const int ways[] = {BY_ROW, BY_SLICE, BY_STALE_ROW};
    size_t few = bytes_allocated(ways[_i / MODES], _i % MODES, 128);
    ck_assert_uint_lt(bytes_allocated(ways[_i / MODES], _i % MODES, 512), 4.5 * few);
}
END_TEST

START_TEST(so_it_does_with_the_rows_that_are_looked_up) {
    ck_assert_uint_lt(bytes_allocated(_i, PLAIN, 512), 4.5 * bytes_allocated(_i, PLAIN, 128));
}
END_TEST

START_TEST(looking_up_padding_adds_nothing) {
    dv_tensor *table = leaf(counting(DV_SHAPE(8, 1)));
    dv_tensor *index = dv_from_i64(s, (int64_t[]){1, 2}, DV_SHAPE(2));
    dv_tensor *rows = dv_sum(s, dv_embedding_with(s, table, index, 1, false, false));
    EXPECT_OK(dv_backward(s, dv_add(s, rows, dv_sum(s, dv_mul_scalar(s, table, 3)))));
    EXPECT(dv_grad_of(s, table), "float64[8, 1]", 3, 3, 4, 3, 3, 3, 3, 3);
}
END_TEST

enum { BY_MM = 4, PRODUCTS };

/* The bits of any other `way` turn the factors. */
static dv_tensor *product_of(dv_scope *scope, dv_tensors in, int way) {
    if (way == BY_MM)
        return dv_mm(scope, in.items[0], in.items[1]);
    return dv__turned_mm(scope, in.items[0], in.items[1], in.items[2], way & 1, way & 2);
}

static dv_tensors reused_factors(dv_scope *scope, dv_tensors in, void *way) {
    dv_tensor *total = dv_sum(scope, product_of(scope, in, *(int *)way));
    for (int i = 0; i < 2; i++)
        total = dv_add(scope, dv_sin(scope, total), product_of(scope, in, *(int *)way));
    RETURN(scope, total);
}

static dv_tensors fourth_power(dv_scope *scope, dv_tensors in, void *way) {
    dv_tensor *x = in.items[0];
    dv_tensor *second = product_of(scope, DV_TENSORS(x, x, DV_NONE), *(int *)way);
    dv_tensor *third = product_of(scope, DV_TENSORS(second, x, DV_NONE), *(int *)way);
    RETURN(scope, product_of(scope, DV_TENSORS(x, third, DV_NONE), *(int *)way));
}

START_TEST(products_with_the_same_factors_agree_with_finite_differences) {
    unsigned flags = DV_CHECK_FORWARD_MODE | DV_CHECK_SECOND_ORDER | DV_CHECK_VMAP;
    dv_tensor *left = dv_sample_tensor(s, _i & 1 ? DV_SHAPE(3, 2) : DV_SHAPE(2, 3), -1, 1);
    dv_tensor *right = dv_sample_tensor(s, _i & 2 ? DV_SHAPE(4, 3) : DV_SHAPE(3, 4), -1, 1);
    dv_tensor *bias = dv_sample_tensor(s, DV_SHAPE(4), -1, 1);
    EXPECT_OK(dv_gradcheck(s, reused_factors, &_i, DV_TENSORS(left, right, bias), flags));
    dv_tensor *x = dv_sample_tensor(s, DV_SHAPE(3, 3), -1, 1);
    EXPECT_OK(dv_gradcheck(s, fourth_power, &_i, DV_TENSORS(x), flags));
    EXPECT_OK(
        dv_gradcheck(s, fourth_power, &_i, DV_TENSORS(dv_complex(s, x, dv_cos(s, x))), flags));
}
END_TEST

START_TEST(a_product_is_not_added_to_a_gradient_that_others_hold) {
    dv_tensor *x = dv_view(s, LEAF(1, 2), DV_SHAPE(1, 2)), *found;
    dv_tensor *seed = dv_ones_with(s, DV_SHAPE(1, 2), DV_FLOAT64);
    dv_tensor *y = dv_mm(s, x, counting(DV_SHAPE(2, 2)));
    EXPECT_OK(dv_grad(s, DV_TENSORS(x, y), DV_TENSORS(x), DV_TENSORS(seed, seed), 0, &found));
    EXPECT(seed, "float64[1, 2]", 1, 1);
    EXPECT(found, "float64[1, 2]", 2, 6);
}
END_TEST

START_TEST(a_factor_that_has_changed_is_refused_though_there_is_a_sum) {
    dv_tensor *weight = leaf(counting(DV_SHAPE(2, 2))), *x = counting(DV_SHAPE(1, 2));
    dv_tensor *y = dv_sum(s, dv_linear(s, dv_linear(s, x, weight), weight));
    dv_neg_(s, x);
    EXPECT_FAILURE(dv_backward(s, y), DV_ERROR_AUTOGRAD, "changed in place");
}
END_TEST

START_TEST(the_steps_of_a_loop_share_one_gradient_of_a_weight) {
    dv_tensor *weight = leaf(counting(DV_SHAPE(256, 256))), *x = counting(DV_SHAPE(1, 256));
    for (int i = 0; i < 3; i++)
        x = _i ? dv_linear(s, x, weight) : dv_mm(s, x, weight);
    dv_reset_peak_memory();
    size_t before = dv_measure_memory().peak_tensor_bytes;
    EXPECT_OK(dv_backward(s, dv_sum(s, x)));
    ck_assert_uint_lt(dv_measure_memory().peak_tensor_bytes - before,
                      1.5 * dv_numel(weight) * sizeof(double));
}
END_TEST

void add_parts_tests(TCase *tests) {
    tcase_add_loop_test(tests, products_with_the_same_factors_agree_with_finite_differences, 0,
                        PRODUCTS);
    tcase_add_test(tests, a_product_is_not_added_to_a_gradient_that_others_hold);
    tcase_add_test(tests, a_factor_that_has_changed_is_refused_though_there_is_a_sum);
    tcase_add_loop_test(tests, the_steps_of_a_loop_share_one_gradient_of_a_weight, 0, 2);
    tcase_add_loop_test(tests, they_agree_with_finite_differences, 0, WAYS);
    tcase_add_test(tests, a_gradient_that_others_hold_is_left_alone);
    tcase_add_loop_test(tests, work_grows_in_step_with_the_rows, 0, 3 * MODES);
    tcase_add_loop_test(tests, so_it_does_with_the_rows_that_are_looked_up, BY_INDEX, WAYS);
    tcase_add_test(tests, looking_up_padding_adds_nothing);
}
