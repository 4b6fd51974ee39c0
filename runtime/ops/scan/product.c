/* The product along a dimension, and its slopes. Partial products have unlimited range. */
#include "ops/reduction/routines.h"
#include "ops/support.h"

/* One per line of a tensor that is not empty, in scratch memory. */
static const dv_wide *products_of_lines(dv_scope *scope, const dv_tensor *self,
                                        dv_line_shape shape) {
    dv_dtype dtype = dv_dtype_of(self);
    int64_t size = (int64_t)dv_dtype_size(dtype);
    dv_wide *products = dv_scratch(scope, shape.outer * shape.inner, sizeof *products);
    for (int64_t block = 0; products && block < shape.outer; block++) {
        const char *rows = (const char *)dv_data(self) + block * shape.length * shape.inner * size;
        if (shape.inner == 1)
            dv_multiply_run_for(dtype)(&products[block], rows, shape.length);
        for (int64_t first = 0; shape.inner > 1 && first < shape.inner; first += DV_PRODUCT_TILE)
            dv_multiply_rows_for(dtype)(products + block * shape.inner + first, rows + first * size,
                                        shape.length, shape.inner,
                                        dv_smaller(DV_PRODUCT_TILE, shape.inner - first));
    }
    return products;
}

dv_tensor *dv_product_along_cpu(dv_scope *scope, dv_tensor *self, int64_t dim) {
    dv_geometry kept = dv_geometry_of(self);
    dim = dv_wrap_dim(scope, dim, kept.rank);
    kept.sizes[dim] = 1;
    if (dv_numel(self) == 0)
        return dv_full_cpu(scope, dv_geometry_shape(&kept), dv_int(1), dv_dtype_of(self));
    dv_tensor *result = dv_new_tensor(scope, DV_FLOAT64, dv_geometry_shape(&kept));
    const dv_wide *products = products_of_lines(scope, self, dv_lines_along(self, dim));
    if (dv_failed(scope))
        return NULL;
    double *values = dv_data(result);
    for (int64_t i = 0, count = dv_numel(result); i < count; i++)
        values[i] = dv_wide_to_double(products[i]);
    return dv_packed(scope, result, dv_dtype_of(self));
}

static inline double without_factor(dv_wide product, double factor) {
    dv_wide divisor = dv_widen(factor);
    return dv_wide_to_double(
        (dv_wide){product.fraction / divisor.fraction, product.exponent - divisor.exponent});
}

#define DEFINE_SLOPES(enumerator, name, type)                                          \
    static void slopes_##name(void *result, const void *self, const dv_wide *products, \
                              dv_line_shape shape) {                                   \
        int64_t at = 0;                                                                \
        for (int64_t block = 0; block < shape.outer; block++, products += shape.inner) \
            for (int64_t row = 0; row < shape.length; row++)                           \
                for (int64_t i = 0; i < shape.inner; i++, at++)                        \
                    ((type *)result)[at] =                                             \
                        (type)without_factor(products[i], ((const type *)self)[at]);   \
    }
DV_FLOATING_DTYPES(DEFINE_SLOPES)

/* Those of the last of the running products, which divide by nothing. */
static dv_tensor *slopes_beside_zeros(dv_scope *scope, dv_tensor *self, int64_t dim) {
    dv_tensor *at_end = dv_new_zeroed(scope, dv_dtype_of(self), dv_shape(self));
    if (dv_failed(scope))
        return NULL;
    dv_fill_elements(dv_rank(self) > 0 ? dv_select_cpu(scope, at_end, dim, -1) : at_end, dv_int(1));
    return dv_cumprod_derivative_cpu(scope, self, DV_EMPTY(dv_tensors), at_end, dim);
}

/* A product is zero or infinite only if a factor is. If none is, each can be divided out again. */
dv_tensor *dv_product_slopes_cpu(dv_scope *scope, dv_tensor *self, int64_t dim) {
    dim = dv_wrap_dim(scope, dim, dv_rank(self));
    if (dv_numel(self) == 0)
        return self;
    dv_line_shape shape = dv_lines_along(self, dim);
    const dv_wide *products = products_of_lines(scope, self, shape);
    if (dv_failed(scope))
        return NULL;
    for (int64_t i = 0; i < shape.outer * shape.inner; i++)
        if (!isnormal(products[i].fraction))
            return slopes_beside_zeros(scope, self, dim);
    dv_tensor *result = dv_new_tensor(scope, dv_dtype_of(self), dv_shape(self));
    if (result)
        (dv_dtype_of(self) == DV_FLOAT32 ? slopes_float32 : slopes_float64)(
            dv_data(result), dv_data(self), products, shape);
    return result;
}
