#include "functions.h"

static const double *elements(dv_scope *scope, dv_tensor *tensor) {
    return dv_data(dv_packed(scope, tensor, DV_FLOAT64));
}

static dv_tensor *each(dv_scope *scope, dv_tensor *x, double (*function)(double)) {
    const double *from = elements(scope, x);
    dv_tensor *y = dv_new_tensor(scope, DV_FLOAT64, dv_shape(x));
    for (int64_t i = 0; i < dv_numel(y); i++)
        ((double *)dv_data(y))[i] = function(from[i]);
    return y;
}

static dv_tensor *raw_product(dv_scope *scope, dv_tensor *x, dv_tensor *y) {
    dv_ints shape = dv_broadcast_shapes(scope, dv_shape(x), dv_shape(y));
    dv_tensor *result = dv_new_tensor(scope, DV_FLOAT64, shape);
    const double *left = elements(scope, dv_expand(scope, x, shape));
    const double *right = elements(scope, dv_expand(scope, y, shape));
    for (int64_t i = 0; i < dv_numel(result) && !dv_failed(scope); i++)
        ((double *)dv_data(result))[i] = left[i] * right[i];
    return result;
}

static void save_for_both(dv_context *context, dv_tensors tensors) {
    dv_save_for_backward(context, tensors);
    dv_save_for_forward(context, tensors);
}

/* ---- product ---- */

static dv_tensor *times(dv_scope *scope, dv_tensor *x, dv_tensor *y) {
    return APPLY(scope, product, {.tensor = x}, {.tensor = y}).items[0];
}

static dv_tensors product_forward(dv_scope *scope, dv_context *context, const dv_value *in) {
    save_for_both(context, DV_TENSORS(in[0].tensor, in[1].tensor));
    RETURN(scope, raw_product(scope, in[0].tensor, in[1].tensor));
}

static dv_tensors product_vmap(dv_scope *scope, dv_context *context, const dv_value *in) {
    dv_tensor *x = in[0].tensor;
    dv_tensor *y = in[1].tensor;
    save_for_both(context, DV_TENSORS(x, y));
    while (x && y && dv_rank(x) != dv_rank(y)) {
        dv_tensor **shorter = dv_rank(x) < dv_rank(y) ? &x : &y;
        *shorter = dv_unsqueeze(scope, *shorter, 1);
    }
    RETURN(scope, raw_product(scope, x, y));
}

static dv_tensors product_backward(dv_scope *scope, dv_context *context, dv_tensors seeds) {
    dv_tensor *gradients[2] = {DV_NONE, DV_NONE};
    for (int i = 0; i < 2; i++)
        if (dv_needs_grad(context, i))
            gradients[i] = times(scope, seeds.items[0], dv_saved_tensor(context, 1 - i));
    RETURN(scope, gradients[0], gradients[1]);
}

static dv_tensors product_jvp(dv_scope *scope, dv_context *context, dv_tensors seeds) {
    RETURN(scope, dv_add(scope, times(scope, seeds.items[0], dv_saved_tensor(context, 1)),
                         times(scope, seeds.items[1], dv_saved_tensor(context, 0))));
}

const dv_custom_function product = {
    .name = "product",
    .parameters = {{.name = "x"}, {.name = "y"}},
    .forward = product_forward,
    .backward = product_backward,
    .jvp = product_jvp,
    .vmap = product_vmap,
};

/* ---- cube ---- */

static double cubed(double x) {
    return x * x * x;
}

static double slope_of_cube(double x) {
    return 3 * x * x;
}

static dv_tensors cube_forward(dv_scope *scope, dv_context *context, const dv_value *in) {
    dv_tensor *slope = each(scope, in[0].tensor, slope_of_cube);
    save_for_both(context, DV_TENSORS(in[0].tensor, slope));
    RETURN(scope, each(scope, in[0].tensor, cubed), slope);
}

static dv_tensor *curvature(dv_scope *scope, dv_context *context) {
    return dv_mul_scalar(scope, dv_saved_tensor(context, 0), 6);
}

static dv_tensors cube_backward(dv_scope *scope, dv_context *context, dv_tensors seeds) {
    RETURN(scope, dv_add(scope, times(scope, seeds.items[0], dv_saved_tensor(context, 1)),
                         times(scope, seeds.items[1], curvature(scope, context))));
}

static dv_tensors cube_jvp(dv_scope *scope, dv_context *context, dv_tensors seeds) {
    RETURN(scope, times(scope, seeds.items[0], dv_saved_tensor(context, 1)),
           times(scope, seeds.items[0], curvature(scope, context)));
}

const dv_custom_function cube = {
    .name = "cube",
    .parameters = {{.name = "x"}},
    .forward = cube_forward,
    .backward = cube_backward,
    .jvp = cube_jvp,
    .vmap = cube_forward,
};

/* ---- exponential and square, whose derivative is a product with what they saved ---- */

static dv_tensors times_saved(dv_scope *scope, dv_context *context, dv_tensors seeds) {
    RETURN(scope, times(scope, seeds.items[0], dv_saved_tensor(context, 0)));
}

static dv_tensors exponential_forward(dv_scope *scope, dv_context *context, const dv_value *in) {
    dv_tensor *x = in[0].tensor;
    if (dv_mark_changed(context, x))
        for (int64_t i = 0; i < dv_numel(x); i++)
            ((double *)dv_data(x))[i] = exp(((double *)dv_data(x))[i]);
    save_for_both(context, DV_TENSORS(x));
    RETURN(scope, x);
}

const dv_custom_function exponential = {
    .name = "exponential",
    .parameters = {{.name = "x", .flags = DV_PARAMETER_CONTIGUOUS, .dtypes = 1 << DV_FLOAT64}},
    .forward = exponential_forward,
    .backward = times_saved,
    .jvp = times_saved,
    .vmap = exponential_forward,
};

static dv_tensors square_forward(dv_scope *scope, dv_context *context, const dv_value *in) {
    save_for_both(context, DV_TENSORS(dv_mul_scalar(scope, in[0].tensor, 2)));
    RETURN(scope, dv_square(scope, in[0].tensor));
}

const dv_custom_function square = {
    .name = "square",
    .parameters = {{.name = "x"}},
    .forward = square_forward,
    .backward = times_saved,
    .jvp = times_saved,
    .flags = DV_GENERATE_VMAP_RULE,
};

/* ---- sort and take ---- */

enum { TAKE_X, TAKE_ORDER, TAKE_INVERSE, TAKE_DIM };

static int64_t after_batch(int64_t dim) {
    return dim < 0 ? dim : dim + 1;
}

/* Applies the saved permutation, or its inverse. */
static dv_tensor *rearranged(dv_scope *scope, dv_context *context, dv_tensor *x, bool inverts) {
    return APPLY(scope, take, {.tensor = x}, {.tensor = dv_saved_tensor(context, inverts)},
                 {.tensor = dv_saved_tensor(context, !inverts)},
                 {.integer = *(const int64_t *)dv_saved_data(context)})
        .items[0];
}

static dv_tensors sort_along(dv_scope *scope, dv_context *context, dv_tensor *x, int64_t dim) {
    dv_tensor *order = dv_argsort_with(scope, x, dim, false);
    dv_tensor *inverse = dv_argsort_with(scope, order, dim, false);
    dv_mark_non_differentiable(context, order);
    dv_mark_non_differentiable(context, inverse);
    save_for_both(context, DV_TENSORS(order, inverse));
    RETURN(scope, dv_gather(scope, x, dim, order), order, inverse);
}

static dv_tensors sort_forward(dv_scope *scope, dv_context *context, const dv_value *in) {
    dv_save_data(context, &in[1].integer, sizeof in[1].integer);
    return sort_along(scope, context, in[0].tensor, in[1].integer);
}

static dv_tensors sort_vmap(dv_scope *scope, dv_context *context, const dv_value *in) {
    dv_save_data(context, &in[1].integer, sizeof in[1].integer);
    return sort_along(scope, context, in[0].tensor, after_batch(in[1].integer));
}

static dv_tensors sort_backward(dv_scope *scope, dv_context *context, dv_tensors seeds) {
    RETURN(scope, rearranged(scope, context, seeds.items[0], true), DV_NONE);
}

static dv_tensors sort_jvp(dv_scope *scope, dv_context *context, dv_tensors seeds) {
    RETURN(scope, rearranged(scope, context, seeds.items[0], false), DV_NONE, DV_NONE);
}

const dv_custom_function sort = {
    .name = "sort",
    .parameters = {{.name = "x"},
                   {"dim", DV_KIND_INT, DV_PARAMETER_HAS_DEFAULT, .default_value.integer = -1}},
    .forward = sort_forward,
    .backward = sort_backward,
    .jvp = sort_jvp,
    .vmap = sort_vmap,
};

static dv_tensors take_along(dv_scope *scope, dv_context *context, const dv_value *in,
                             int64_t dim) {
    dv_save_data(context, &in[TAKE_DIM].integer, sizeof dim);
    save_for_both(context, DV_TENSORS(in[TAKE_ORDER].tensor, in[TAKE_INVERSE].tensor));
    RETURN(scope, dv_gather(scope, in[TAKE_X].tensor, dim, in[TAKE_ORDER].tensor));
}

static dv_tensors take_forward(dv_scope *scope, dv_context *context, const dv_value *in) {
    return take_along(scope, context, in, in[TAKE_DIM].integer);
}

static dv_tensors take_vmap(dv_scope *scope, dv_context *context, const dv_value *in) {
    return take_along(scope, context, in, after_batch(in[TAKE_DIM].integer));
}

static dv_tensors take_backward(dv_scope *scope, dv_context *context, dv_tensors seeds) {
    RETURN(scope, rearranged(scope, context, seeds.items[0], true), DV_NONE, DV_NONE, DV_NONE);
}

static dv_tensors take_jvp(dv_scope *scope, dv_context *context, dv_tensors seeds) {
    RETURN(scope, rearranged(scope, context, seeds.items[0], false));
}

const dv_custom_function take = {
    .name = "take",
    .parameters = {{.name = "x"},
                   {.name = "order"},
                   {.name = "inverse"},
                   {.name = "dim", .kind = DV_KIND_INT}},
    .forward = take_forward,
    .backward = take_backward,
    .jvp = take_jvp,
    .vmap = take_vmap,
};

/* ---- select, whose output is a view of its input ---- */

static dv_tensors select_forward(dv_scope *scope, dv_context *context, const dv_value *in) {
    (void)context;
    RETURN(scope, dv_select(scope, in[0].tensor, 0, in[1].integer));
}

static dv_tensors select_vmap(dv_scope *scope, dv_context *context, const dv_value *in) {
    (void)context;
    RETURN(scope, dv_select(scope, in[0].tensor, 1, in[1].integer));
}

static dv_tensors select_backward(dv_scope *scope, dv_context *context, dv_tensors seeds) {
    const dv_value *in = dv_arguments(context);
    RETURN(scope,
           dv_select_backward(scope, seeds.items[0], dv_shape(in[0].tensor), 0, in[1].integer),
           DV_NONE);
}

static dv_tensors select_jvp(dv_scope *scope, dv_context *context, dv_tensors seeds) {
    RETURN(scope,
           APPLY(scope, select_row, {.tensor = seeds.items[0]}, dv_arguments(context)[1]).items[0]);
}

const dv_custom_function select_row = {
    .name = "select_row",
    .parameters = {{.name = "x"}, {.name = "index", .kind = DV_KIND_INT}},
    .forward = select_forward,
    .backward = select_backward,
    .jvp = select_jvp,
    .vmap = select_vmap,
};

/* ---- scaler and zeros ---- */

static dv_tensors scaler_forward(dv_scope *scope, dv_context *context, const dv_value *in) {
    (void)context;
    RETURN(scope, in[0].tensor);
}

static dv_tensors scaler_jvp(dv_scope *scope, dv_context *context, dv_tensors seeds) {
    RETURN(scope, dv_mul_scalar(scope, seeds.items[0], dv_arguments(context)[1].real));
}

static dv_tensors scaler_backward(dv_scope *scope, dv_context *context, dv_tensors seeds) {
    dv_tensors scaled = scaler_jvp(scope, context, seeds);
    RETURN(scope, scaled.count ? scaled.items[0] : NULL, DV_NONE);
}

const dv_custom_function scaler = {
    .name = "scaler",
    .parameters = {{.name = "x"},
                   {"factor", DV_KIND_FLOAT, DV_PARAMETER_HAS_DEFAULT, .default_value.real = 2}},
    .forward = scaler_forward,
    .backward = scaler_backward,
    .jvp = scaler_jvp,
    .flags = DV_GENERATE_VMAP_RULE,
};

static dv_tensors zeros_forward(dv_scope *scope, dv_context *context, const dv_value *in) {
    (void)context;
    RETURN(scope, in[0].tensor, in[1].tensor);
}

/* One is larger than it needs to be, and the other is absent. */
static dv_tensors zeros_backward(dv_scope *scope, dv_context *context, dv_tensors seeds) {
    (void)context;
    RETURN(scope, dv_zeros_like(scope, dv_stack(scope, DV_TENSORS(seeds.items[0], seeds.items[0]))),
           DV_NONE);
}

static dv_tensors zeros_jvp(dv_scope *scope, dv_context *context, dv_tensors seeds) {
    (void)context;
    RETURN(scope, dv_zeros_like(scope, seeds.items[0]), DV_NONE);
}

const dv_custom_function zeros = {
    .name = "zeros",
    .parameters = {{.name = "x"}, {.name = "y"}},
    .forward = zeros_forward,
    .backward = zeros_backward,
    .jvp = zeros_jvp,
    .flags = DV_GENERATE_VMAP_RULE,
};

/* ---- sine ---- */

static dv_tensors sine_forward(dv_scope *scope, dv_context *context, const dv_value *in) {
    save_for_both(context, DV_TENSORS(each(scope, in[0].tensor, cos)));
    RETURN(scope, each(scope, in[0].tensor, sin));
}

static dv_tensors sine_derivative(dv_scope *scope, dv_context *context, dv_tensors seeds) {
    RETURN(scope, raw_product(scope, seeds.items[0], dv_saved_tensor(context, 0)));
}

const dv_custom_function sine = {
    .name = "sine",
    .parameters = {{.name = "x"}},
    .forward = sine_forward,
    .backward = sine_derivative,
    .jvp = sine_derivative,
    .vmap = sine_forward,
    .flags = DV_ONCE_DIFFERENTIABLE,
};
