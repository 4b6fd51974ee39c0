#include "samples.h"

#include <derivc/generated.h>
#include <derivc_kernels.h>
#include <string.h>

enum { ROW_MAJOR, COLUMN_MAJOR, SPACED, LAYOUTS };

static dv_tensor *matrix_in(int layout, int64_t rows, int64_t columns) {
    if (layout == COLUMN_MAJOR)
        return dv_t(s, whole_numbers(DV_SHAPE(columns, rows)));
    if (layout == SPACED)
        return dv_select(s, whole_numbers(DV_SHAPE(rows, columns, 2)), 2, 1);
    return whole_numbers(DV_SHAPE(rows, columns));
}

static void check_product(int64_t rows, int64_t depth, int64_t columns, int layouts) {
    dv_tensor *left = matrix_in(layouts % LAYOUTS, rows, depth);
    dv_tensor *right = matrix_in(layouts / LAYOUTS % LAYOUTS, depth, columns);
    dv_tensor *base = whole_numbers(DV_SHAPE(rows, columns));
    const double *a = elements_of(left), *b = elements_of(right);
    double *product = elements_of(base), *scaled = elements_of(base);
    for (int64_t i = 0; i < rows * columns; i++) {
        product[i] = 0;
        for (int64_t k = 0; k < depth; k++)
            product[i] += a[i / columns * depth + k] * b[k * columns + i % columns];
        scaled[i] = 3 * product[i] - 2 * scaled[i];
    }
    expect_exactly(dv_mm(s, left, right), product);
    expect_exactly(dv_addmm_with(s, base, left, right, -2, 3), scaled);
    dv_tensor *bias = whole_numbers(DV_SHAPE(columns));
    const double *biases = elements_of(bias);
    for (int64_t i = 0; i < rows * columns; i++)
        scaled[i] = 3 * product[i] - 2 * biases[i % columns];
    expect_exactly(dv_addmm_with(s, bias, left, right, -2, 3), scaled);
    expect_exactly(dv_addmm_with(s, dv_div_scalar(s, bias, 0), left, right, 0, 1), product);
    dv_scope_reset(s);
}

START_TEST(products_of_every_tile_and_layout) {
    static const int64_t widths[] = {1, 3, 5, 8, 10, 15, 16, 17, 23, 32, 33, 47, 70},
                         depths[] = {0, 1, 5, 19};
    static const int64_t large[][3] = {{300, 20, 40},  {9, 530, 35},  {40, 270, 330},
                                       {700, 600, 1},  {1, 600, 700}, {600, 200, 200},
                                       {700, 200, 90}, {530, 210, 17}};
    choose_variant(_i);
    int layouts = 0;
    for (int64_t rows = 1; rows <= 19; rows++)
        for (int64_t i = 0; i < COUNT_OF(widths) * COUNT_OF(depths); i++)
            check_product(rows, depths[i % COUNT_OF(depths)], widths[i / COUNT_OF(depths)],
                          (int)rows + layouts++);
    for (int64_t i = 0; i < COUNT_OF(large); i++)
        check_product(large[i][0], large[i][1], large[i][2], (int)i * 4 + _i);
    /* A small batch: the product is turned, or reads the right matrix where it lies. */
    for (int left = 0; left < LAYOUTS; left++) {
        check_product(32, 130, 515, left + LAYOUTS * COLUMN_MAJOR);
        check_product(32, 300, 50, left + LAYOUTS * ROW_MAJOR);
    }
    check_product(64, 257, 257, LAYOUTS * COLUMN_MAJOR);
}
END_TEST

START_TEST(copies_of_every_order) {
    static const int64_t shapes[][3] = {{2, 3, 5}, {17, 16, 33}, {3, 70, 9}, {5, 210, 190}};
    static const int64_t orders[][3] = {{0, 1, 2}, {0, 2, 1}, {1, 0, 2},
                                        {1, 2, 0}, {2, 0, 1}, {2, 1, 0}};
    choose_variant(_i);
    for (int64_t i = 0; i < COUNT_OF(shapes) * COUNT_OF(orders); i++) {
        dv_tensor *source = normal_numbers((dv_ints){shapes[i % COUNT_OF(shapes)], 3});
        dv_tensor *view = dv_permute(s, source, (dv_ints){orders[i / COUNT_OF(shapes)], 3});
        expect_exactly(dv_clone(s, view), elements_of(view));
        view = dv_expand(s, dv_narrow(s, view, i % 3, 1, 1), dv_shape(view));
        expect_exactly(dv_clone(s, view), elements_of(view));
        dv_scope_reset(s);
    }
}
END_TEST

static void check_convolution(dv_ints shape, dv_ints stride, dv_ints padding, dv_ints dilation) {
    int64_t batch = shape.items[0], inputs = shape.items[1] / 2;
    dv_tensor *images = leaf_copy(whole_numbers(shape));
    dv_tensor *weight = leaf_copy(whole_numbers(DV_SHAPE(10, inputs, 3, 3)));
    dv_tensor *patches = dv_im2col(s, images, DV_INTS(3, 3), dilation, padding, stride);
    dv_tensor *expected = dv_matmul(s, dv_view(s, weight, DV_SHAPE(2, 5, -1)),
                                    dv_view(s, patches, DV_SHAPE(batch, 2, 9 * inputs, -1)));
    dv_tensor *found = dv_conv2d_with(s, images, weight, DV_NONE, stride, padding, dilation, 2);
    expect_same_gradients(found, dv_view(s, expected, dv_shape(found)), DV_TENSORS(images, weight),
                          whole_numbers(dv_shape(found)), 0);
}

/* All but the first are cut into bands: of rows, of columns, and of one row each. */
START_TEST(convolution_is_a_product_with_patches) {
    choose_variant(_i);
    dv_ints ones = DV_INTS(1, 1);
    check_convolution(DV_SHAPE(7, 8, 30, 13), ones, ones, ones);
    check_convolution(DV_SHAPE(2, 32, 75, 40), DV_INTS(2, 1), DV_INTS(5, 2), DV_INTS(2, 3));
    check_convolution(DV_SHAPE(1, 32, 3, 2001), DV_INTS(1, 2), DV_INTS(0, 1), ones);
    check_convolution(DV_SHAPE(1, 64, 3, 300), ones, DV_INTS(1, 0), ones);
}
END_TEST

START_TEST(copies_of_large_and_thinned_matrices) {
    choose_variant(_i);
    dv_tensor *x = normal_numbers(DV_SHAPE(523, 601));
    dv_tensor *views[] = {dv_t(s, x), dv_slice_with(s, x, 1, 0, 601, 2)};
    for (int64_t i = 0; i < COUNT_OF(views); i++)
        expect_exactly(dv_clone(s, views[i]), elements_of(views[i]));
}
END_TEST

/* Integers take the product with patches. */
static void check_depthwise(dv_ints shape, dv_ints kernel, dv_ints counts, dv_ints padding,
                            dv_ints dilation) {
    dv_tensor *image = whole_numbers(shape), *weight = whole_numbers(kernel), *found[2][3];
    dv_tensor *output = whole_numbers(counts), *bias = whole_numbers((dv_ints){kernel.items, 1});
    dv_ints ones = {DV_INTS(1, 1, 1).items, padding.count};
    int64_t groups = kernel.items[0];
    for (int i = 0; i < 2; i++) {
        dv_dtype dtype = i ? DV_INT64 : dv_dtype_of(image);
        dv_tensor *x = dv_to(s, image, dtype), *w = dv_to(s, weight, dtype);
        dv_tensor *y = dv_to(s, output, dtype), *b = dv_to(s, bias, dtype);
        found[i][0] = dv__convolve(s, x, w, b, counts, ones, padding, dilation, groups);
        found[i][1] = dv__convolve_to_image(s, y, w, b, shape, ones, padding, dilation, groups);
        found[i][2] = dv__convolve_to_weight(s, y, x, kernel, ones, padding, dilation, groups);
    }
    for (int i = 0; i < 3; i++)
        expect_exactly(found[0][i], elements_of(found[1][i]));
}

START_TEST(depthwise_convolution_is_that_of_patches) {
    choose_variant(_i);
    check_depthwise(DV_SHAPE(3, 7, 70, 67), DV_SHAPE(7, 1, 3, 5), DV_SHAPE(3, 7, 70, 63),
                    DV_INTS(1, 2), DV_INTS(1, 2));
    check_depthwise(DV_SHAPE(2, 2, 6, 7, 9), DV_SHAPE(2, 1, 2, 3, 2), DV_SHAPE(2, 2, 6, 5, 10),
                    DV_INTS(1, 0, 1), DV_INTS(2, 1, 1));
    /* The windows stop short of the image's end, and pass it. */
    check_depthwise(DV_SHAPE(1, 3, 20), DV_SHAPE(3, 1, 3), DV_SHAPE(1, 3, 12), DV_INTS(2),
                    DV_INTS(1));
    check_depthwise(DV_SHAPE(1, 3, 20), DV_SHAPE(3, 1, 3), DV_SHAPE(1, 3, 30), DV_INTS(0),
                    DV_INTS(1));
}
END_TEST

START_TEST(an_infinite_pixel_reaches_only_the_taps_that_read_it) {
    dv_tensor *image = dv_view(s, VECTOR(1, 2, INFINITY), DV_SHAPE(1, 1, 3));
    dv_tensor *weight = leaf_copy(dv_view(s, VECTOR(1, 1), DV_SHAPE(1, 1, 2)));
    EXPECT(gradient_of(dv_sum(s, dv_conv1d(s, image, weight)), weight), "float64[1, 1, 2]", 3,
           INFINITY);
}
END_TEST

/* Whole numbers, so that the order of a sum changes nothing. */
START_TEST(a_product_that_nothing_else_needs_is_only_in_the_result) {
    choose_variant(_i);
    dv_tensor *input = whole_numbers(DV_SHAPE(600, 9)), *weight = whole_numbers(DV_SHAPE(333, 9));
    dv_tensor *bias = whole_numbers(DV_SHAPE(333));
    dv_tensor *expected = dv_linear_with(s, input, weight, bias);
    dv_tensor *mark = dv_full_like(s, expected, 0.5);
    size_t size = (size_t)dv_numel(mark) * dv_dtype_size(dv_dtype_of(mark));
    for (int is_read_once = 0; is_read_once < 2; is_read_once++) {
        dv_defer_product(s, is_read_once);
        dv_tensor *product = dv_linear_with(s, input, weight, bias);
        memcpy(dv_data(product), dv_data(mark), size);
        dv_tensor *found = dv_relu(s, product);
        dv_finish_product(s);
        ck_assert(!memcmp(dv_data(found), dv_data(dv_relu(s, expected)), size));
        ck_assert(!memcmp(dv_data(product), dv_data(is_read_once ? mark : expected), size));
    }
}
END_TEST

void add_products_tests(TCase *tests) {
    add_variants(tests, products_of_every_tile_and_layout);
    add_variants(tests, a_product_that_nothing_else_needs_is_only_in_the_result);
    add_variants(tests, copies_of_every_order);
    add_variants(tests, copies_of_large_and_thinned_matrices);
    add_variants(tests, convolution_is_a_product_with_patches);
    add_variants(tests, depthwise_convolution_is_that_of_patches);
    tcase_add_test(tests, an_infinite_pixel_reaches_only_the_taps_that_read_it);
}
