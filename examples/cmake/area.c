#include "polygon_ops.h"

typedef struct {
    double x, y;
} point;

dv_tensor *area_gradient_cpu(dv_scope *scope, dv_tensor *corners) {
    if (dv_rank(corners) != 2 || dv_shape(corners).items[1] != 2)
        return dv_fail(scope, DV_ERROR_ARGUMENT, "needs a row of two numbers per corner, not %s",
                       dv_describe(corners).text);
    dv_tensor *result = dv_new_tensor(scope, DV_FLOAT64, dv_shape(corners));
    const point *corner = dv_data(corners);
    point *slope = dv_data(result);
    int64_t count = dv_numel(result) / 2;
    for (int64_t i = 0; i < count; i++) {
        point next = corner[(i + 1) % count];
        point previous = corner[(i + count - 1) % count];
        slope[i] = (point){(next.y - previous.y) / 2, (previous.x - next.x) / 2};
    }
    return result;
}

/* The area is a quadratic form, and so half the product of the corners with its gradient. */
dv_tensor *area_cpu(dv_scope *scope, dv_tensor *corners) {
    dv_tensor *products = dv_mul(scope, corners, area_gradient_cpu(scope, corners));
    return dv_mul_scalar(scope, dv_sum(scope, products), 0.5);
}
