#include "samples.h"

#include <derivc_kernels.h>

/* The lines run along the middle dimension. */
static const int64_t shapes[][3] = {
    {1, 1, 1},     {1, 10, 1},     {37, 3, 1},     {5, 16, 1},     {3, 37, 1},
    {2, 1500, 1},  {2, 7, 3},      {3, 9, 16},     {2, 21, 37},    {2, 203, 5},
    {1, 70, 1100}, {1500, 100, 1}, {1, 3000, 200}, {1, 600001, 1},
};
enum { LONGEST_SHAPES = 2 };

typedef struct {
    dv_ints shape;
    int64_t count, length, step;
} lines;

static lines lines_of(int64_t index) {
    const int64_t *sizes = shapes[index];
    return (lines){{sizes, 3}, sizes[0] * sizes[2], sizes[1], sizes[2]};
}

static int64_t place(lines all, int64_t line, int64_t position) {
    return (line / all.step * all.length + position) * all.step + line % all.step;
}

START_TEST(sums) {
    choose_variant(_i);
    for (int64_t index = 0; index < COUNT_OF(shapes); index++) {
        lines all = lines_of(index);
        dv_tensor *x = whole_numbers(all.shape);
        double *values = elements_of(x), *totals = dv_scratch(s, all.count, sizeof *totals);
        for (int64_t line = 0; line < all.count; line++) {
            totals[line] = 0;
            for (int64_t i = 0; i < all.length; i++)
                totals[line] += values[place(all, line, i)];
        }
        expect_exactly(dv_sum_dim(s, x, DV_INTS(1)), totals);
        expect_exactly(dv_sum_dim(s, dv_to(s, x, DV_INT64), DV_INTS(1)), totals);
        dv_scope_reset(s);
    }
}
END_TEST

/* A few of the elements become `value`. */
static dv_tensor *sprinkled(dv_tensor *x, double value) {
    return dv_masked_fill(s, x, dv_lt_scalar(s, dv_rand(s, dv_shape(x)), 0.02), value);
}

/* Integers take the scalar search. */
static dv_tensor *ranks_of(dv_tensor *x, double nan_rank) {
    return dv_to(s, dv_nan_to_num_with(s, x, nan_rank, 9.0, -9.0), DV_INT64);
}

START_TEST(first_extreme_wins_and_nan_beats_all) {
    choose_variant(_i);
    for (int64_t index = 0; index < COUNT_OF(shapes) - LONGEST_SHAPES; index++) {
        dv_tensor *x = sprinkled(sprinkled(whole_numbers(lines_of(index).shape), NAN), -INFINITY);
        dv_max_dim_result largest = dv_max_dim(s, x, 1);
        expect_exactly(largest.indices, elements_of(dv_max_dim(s, ranks_of(x, 10), 1).indices));
        expect_exactly(largest.values,
                       elements_of(dv_gather(s, x, 1, dv_unsqueeze(s, largest.indices, 1))));
        for (int64_t order = 0; order < 4; order++) {
            dv_tensor *moved = order < 3 ? dv_transpose(s, x, order, (order + 1) % 3)
                                         : dv_narrow(s, x, 1, 0, (dv_shape(x).items[1] + 1) / 2);
            int64_t dim = order < 2 ? 2 * order : 1;
            expect_exactly(dv_max_dim(s, moved, dim).indices,
                           elements_of(dv_max_dim(s, ranks_of(moved, 10), dim).indices));
        }
        expect_exactly(dv_min_dim(s, x, 1).indices,
                       elements_of(dv_min_dim(s, ranks_of(x, -10), 1).indices));
    }
    dv_tensor *images =
        sprinkled(sprinkled(whole_numbers(DV_SHAPE(5, 11, 61, 50)), NAN), -INFINITY);
    dv_tensor *found[2], *sources[] = {images, ranks_of(images, 10)};
    for (int i = 0; i < 2; i++)
        found[i] = dv_max_pool2d_with_indices_with(s, sources[i], DV_INTS(3, 2), DV_INTS(2, 1),
                                                   DV_INTS(1, 1), DV_INTS(1, 2), true)
                       .result1;
    expect_exactly(found[0], elements_of(found[1]));
}
END_TEST

/* Turns the logits into the result, and `slopes` into the gradient. */
static void plain_softmax(lines all, bool is_logarithm, double *logits, double *slopes) {
    for (int64_t line = 0; line < all.count; line++) {
        long double total = 0, slope_total = 0;
        for (int64_t i = 0; i < all.length; i++)
            total += expl(logits[place(all, line, i)]);
        for (int64_t i = 0; i < all.length; i++) {
            int64_t at = place(all, line, i);
            slope_total += slopes[at] * (is_logarithm ? 1 : expl(logits[at]) / total);
        }
        for (int64_t i = 0; i < all.length; i++) {
            int64_t at = place(all, line, i);
            long double weight = expl(logits[at]) / total;
            slopes[at] = (double)((is_logarithm ? 1 : weight) * slopes[at] - weight * slope_total);
            logits[at] = (double)(is_logarithm ? logits[at] - logl(total) : weight);
        }
    }
}

START_TEST(softmax_and_its_logarithm) {
    choose_variant(_i);
    for (int64_t index = 0; index < 2 * (COUNT_OF(shapes) - LONGEST_SHAPES); index++) {
        lines all = lines_of(index / 2);
        bool is_logarithm = index % 2;
        dv_tensor *x = sprinkled(whole_numbers(all.shape), -INFINITY), *gradient = NULL;
        dv_tensor *seed = normal_numbers(all.shape);
        double *values = elements_of(x), *slopes = elements_of(seed);
        plain_softmax(all, is_logarithm, values, slopes);
        x = dv_set_requires_grad(s, x, true);
        dv_tensor *y = is_logarithm ? dv_log_softmax(s, x, 1) : dv_softmax(s, x, 1);
        expect_near(y, values, 8, is_logarithm ? 0.01 : 0);
        ck_assert_int_eq(dv_grad(s, DV_TENSORS(y), DV_TENSORS(x), DV_TENSORS(seed), 0, &gradient),
                         DV_OK);
        expect_near(gradient, slopes, 16, 1);
        dv_scope_reset(s);
    }
}
END_TEST

START_TEST(standardized_rows) {
    choose_variant(_i);
    for (int64_t index = 0; index < COUNT_OF(shapes) - LONGEST_SHAPES; index++) {
        lines all = lines_of(index);
        dv_tensor *x = whole_numbers(DV_SHAPE(all.count, all.length));
        double *values = elements_of(x), length = (double)all.length;
        for (double *row = values; row < values + dv_numel(x); row += all.length) {
            double total = 0, squares = 0;
            for (int64_t i = 0; i < all.length; i++)
                total += row[i], squares += row[i] * row[i];
            double variance = (length * squares - total * total) / (length * length);
            for (int64_t i = 0; i < all.length; i++)
                row[i] = (row[i] - total / length) / sqrt(variance + 1e-5);
        }
        expect_near(dv_layer_norm(s, x, DV_SHAPE(all.length)), values, 8, 1);
        dv_scope_reset(s);
    }
}
END_TEST

START_TEST(products_and_dot_products) {
    choose_variant(_i);
    for (int64_t index = 0; index < COUNT_OF(shapes) - LONGEST_SHAPES; index++) {
        lines all = lines_of(index);
        dv_tensor *x = whole_numbers(all.shape), *y = whole_numbers(all.shape);
        dv_tensor *exponents = dv_sub(s, x, dv_roll_with(s, x, DV_INTS(1), DV_INTS(1)));
        dv_tensor *signs = dv_where_scalar_self(s, dv_lt_scalar(s, y, 0), -1, dv_ones_like(s, y));
        dv_tensor *negatives = dv_sum_dim(s, dv_lt_scalar(s, y, 0), DV_INTS(1));
        expect_near(dv_prod_dim(s, dv_mul(s, signs, dv_exp2(s, exponents)), 1),
                    elements_of(dv_pow_scalar_self(s, -1, negatives)), 2 * (double)all.length, 0);
        expect_exactly(dv_dot(s, dv_flatten(s, x), dv_flatten(s, y)),
                       elements_of(dv_sum(s, dv_mul(s, x, y))));
        dv_scope_reset(s);
    }
}
END_TEST

/* The same as `_normalize`, from ops that have nothing in common with it, in float64. */
static dv_tensor *plain_normalization(dv_tensor *const *inputs, bool centred, bool pooled) {
    dv_ints dims = pooled ? DV_INTS(1, 3, 4) : DV_INTS(3, 4);
    dv_tensor *x = dv_to(s, inputs[0], DV_FLOAT64);
    if (centred)
        x = dv_sub(s, x, dv_mean_dim_with(s, x, dims, true, DV_NO_DTYPE));
    dv_tensor *variance = dv_mean_dim_with(s, dv_mul(s, x, x), dims, true, DV_NO_DTYPE);
    return dv_addcmul(s, inputs[2], dv_div(s, x, dv_sqrt(s, dv_add_scalar(s, variance, 0.1))),
                      inputs[1]);
}

START_TEST(normalizations_and_their_gradients) {
    static const int64_t layouts[][5] = {{1, 40, 1, 1203, 1},
                                         {2, 3, 2, 37, 1},
                                         {1, 5, 6, 3, 601},
                                         {2, 3, 2, 1, 35},
                                         {1, 4, 3, 2, 3}};
    choose_variant(_i);
    for (int64_t index = 0; index < 4 * COUNT_OF(layouts); index++) {
        const int64_t *sizes = layouts[index / 4];
        bool centred = index & 1, pooled = index & 2;
        dv_ints shape = {sizes, 5}, each = DV_SHAPE(sizes[0], 1, sizes[2], sizes[3], 1);
        dv_tensor *inputs[] = {normal_numbers(shape), normal_numbers(each), normal_numbers(each)};
        dv_tensor *seed = normal_numbers(shape), *gradients[2][3];
        for (int i = 0; i < 3; i++)
            inputs[i] = dv_set_requires_grad(s, inputs[i], true);
        dv_tensor *outputs[] = {
            dv__normalize(s, inputs[0], inputs[1], inputs[2], 0.1, centred, pooled).output,
            dv_to(s, plain_normalization(inputs, centred, pooled), dv_dtype_of(seed))};
        for (int i = 0; i < 2; i++)
            ck_assert_int_eq(dv_grad(s, DV_TENSORS(outputs[i]), (dv_tensors){inputs, 3},
                                     DV_TENSORS(seed), 0, gradients[i]),
                             DV_OK);
        expect_near(outputs[0], elements_of(outputs[1]), 16, 1);
        for (int i = 0; i < 3; i++)
            expect_near(gradients[0][i], elements_of(gradients[1][i]), 16,
                        sqrt((double)dv_numel(seed) / (double)dv_numel(inputs[i])));
        dv_scope_reset(s);
    }
}
END_TEST

START_TEST(same_thread_count_gives_the_same_bits) {
    choose_variant(_i);
    dv_tensor *x = normal_numbers(DV_SHAPE(3000, 200));
    const double *total = elements_of(dv_sum(s, x));
    const double *gram = elements_of(dv_mm(s, dv_t(s, x), x));
    for (int repeat = 0; repeat < 3; repeat++) {
        expect_exactly(dv_sum(s, x), total);
        expect_exactly(dv_mm(s, dv_t(s, x), x), gram);
    }
}
END_TEST

void add_lines_tests(TCase *tests) {
    add_variants(tests, sums);
    add_variants(tests, first_extreme_wins_and_nan_beats_all);
    add_variants(tests, softmax_and_its_logarithm);
    add_variants(tests, standardized_rows);
    add_variants(tests, products_and_dot_products);
    add_variants(tests, normalizations_and_their_gradients);
    add_variants(tests, same_thread_count_gives_the_same_bits);
}
