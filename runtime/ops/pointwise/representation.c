/* Ops on the binary form of floating-point numbers, which are exact. */
#include "ops/support.h"

#include <math.h>

dv_frexp_result dv_frexp_cpu(dv_scope *scope, dv_tensor *self) {
    dv_dtype dtype = dv_dtype_of(self);
    dv_frexp_result result = {dv_new_tensor(scope, dtype, dv_shape(self)),
                              dv_new_tensor(scope, DV_INT32, dv_shape(self))};
    if (dv_failed(scope))
        return result;
    const void *values = dv_data(self);
    void *mantissas = dv_data(result.mantissa);
    int32_t *exponents = dv_data(result.exponent);
    for (int64_t i = 0, count = dv_numel(self); i < count; i++) {
        double value = dv_get_real(dtype, values, i);
        int exponent = 0;
        dv_set_real(dtype, mantissas, i, isfinite(value) ? frexp(value, &exponent) : value);
        exponents[i] = exponent;
    }
    return result;
}

/* Replaces each element of a copy of `self` with a function of it and of `other`'s. */
static dv_tensor *combine(dv_scope *scope, dv_tensor *self, dv_tensor *other, dv_dtype dtype,
                          double (*function)(double, double)) {
    dv_ints shape = dv_broadcast_shapes(scope, dv_shape(self), dv_shape(other));
    if (dv_failed(scope))
        return NULL;
    dv_tensor *result = dv_new_copy(scope, self, dtype, shape);
    dv_tensor *second = dv_packed(scope, other, dtype);
    dv_iterator it;
    for (dv_iterate(&it, shape, DV_TENSORS(result, second)); dv_next_run(&it);)
        for (int64_t i = 0; i < it.length; i++) {
            char *element = &DV_AT(char, it, 0, i);
            double operand = dv_get_real(dtype, &DV_AT(char, it, 1, i), 0);
            dv_set_real(dtype, element, 0, function(dv_get_real(dtype, element, 0), operand));
        }
    return result;
}

/* Beyond this bound every result is zero or infinite. */
static double scaled(double value, double exponent) {
    const double bound = 4096;
    return ldexp(value, (int)fmax(-bound, fmin(exponent, bound)));
}

dv_tensor *dv_times_power_of_two_cpu(dv_scope *scope, dv_tensor *self, dv_tensor *exponent) {
    return combine(scope, self, exponent, dv_dtype_of(self), scaled);
}

static double next_float32(double from, double towards) {
    return nextafterf((float)from, (float)towards);
}

/* A zero-dimensional tensor does not widen one that has dimensions. */
static dv_dtype common_dtype(const dv_tensor *self, const dv_tensor *other) {
    const dv_tensor *wider = dv_rank(self) == 0 ? other : self;
    bool decides =
        (dv_rank(self) == 0) != (dv_rank(other) == 0) && dv_dtype_is_floating(dv_dtype_of(wider));
    dv_dtype promoted = dv_promote_dtypes(dv_dtype_of(self), dv_dtype_of(other));
    return decides && dv_dtype_is_floating(promoted) ? dv_dtype_of(wider) : promoted;
}

dv_tensor *dv_nextafter_cpu(dv_scope *scope, dv_tensor *self, dv_tensor *other) {
    dv_dtype dtype = common_dtype(self, other);
    if (!dv_dtype_is_floating(dtype))
        return DV_REJECT(scope, "needs floating-point tensors, not %s", dv_dtype_name(dtype));
    return combine(scope, self, other, dtype, dtype == DV_FLOAT32 ? next_float32 : nextafter);
}
