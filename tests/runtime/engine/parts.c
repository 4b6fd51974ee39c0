/* The gradients of many small views of one tensor. */
#include "functions.h"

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
    WAYS
};

static dv_tensor *part_of(dv_scope *scope, dv_tensor *x, int way, int64_t i) {
    if (way == BY_INDEX || way == BY_EMBEDDING) {
        dv_tensor *index = dv_from_i64(scope, &i, DV_SHAPE(1));
        return way == BY_INDEX ? dv_index_select(scope, x, 0, index)
                               : dv_embedding(scope, x, index);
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

void add_parts_tests(TCase *tests) {
    tcase_add_loop_test(tests, they_agree_with_finite_differences, 0, WAYS);
    tcase_add_test(tests, a_gradient_that_others_hold_is_left_alone);
    tcase_add_loop_test(tests, work_grows_in_step_with_the_rows, 0, 3 * MODES);
    tcase_add_loop_test(tests, so_it_does_with_the_rows_that_are_looked_up, BY_INDEX, WAYS);
    tcase_add_test(tests, looking_up_padding_adds_nothing);
}
