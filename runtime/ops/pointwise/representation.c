/* Ops on the binary form of floating-point numbers, which are exact. */
#include "ops/pointwise/routines.h"
#include "ops/support.h"

#include <float.h>
#include <math.h>
#include <string.h>

enum { FRACTION_BITS = DBL_MANT_DIG - 1, BIAS = DBL_MAX_EXP - 1 };

/* A product with an exact power rounds as ldexp does, and needs no call. Beyond the bound every
 * result is zero or infinite. */
static inline double scaled(double value, double exponent) {
    const double bound = 4096;
    if (!(fabs(exponent) < BIAS))
        return ldexp(value, (int)fmax(-bound, fmin(exponent, bound)));
    uint64_t bits = (uint64_t)((int64_t)exponent + BIAS) << FRACTION_BITS;
    double power = 0;
    memcpy(&power, &bits, sizeof power);
    return value * power;
}

/* As frexp gives it, and 0 for what is not finite. */
static int exponent_of(double value) {
    uint64_t bits = 0;
    memcpy(&bits, &value, sizeof bits);
    int exponent = 0;
    if (isnormal(value))
        return (int)(bits << 1 >> (FRACTION_BITS + 1)) - BIAS + 1;
    if (isfinite(value))
        (void)frexp(value, &exponent);
    return exponent;
}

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
        exponents[i] = exponent_of(value);
        dv_set_real(dtype, mantissas, i, scaled(value, -exponents[i]));
    }
    return result;
}

dv_tensor *dv_times_power_of_two_cpu(dv_scope *scope, dv_tensor *self, dv_tensor *exponent) {
    dv_dtype dtype = dv_dtype_of(self);
    dv_ints shape = dv_broadcast_shapes(scope, dv_shape(self), dv_shape(exponent));
    dv_tensor *result = dv_new_copy(scope, self, dtype, shape);
    dv_tensor *exponents = dv_packed(scope, exponent, dtype);
    dv_iterator it;
    for (dv_iterate(&it, shape, DV_TENSORS(result, exponents)); dv_next_run(&it);)
        for (int64_t i = 0; i < it.length; i++) {
            char *element = &DV_AT(char, it, 0, i);
            double power = dv_get_real(dtype, &DV_AT(char, it, 1, i), 0);
            dv_set_real(dtype, element, 0, scaled(dv_get_real(dtype, element, 0), power));
        }
    return result;
}

/* A zero-dimensional tensor does not widen one that has dimensions. */
static dv_dtype common_dtype(const dv_tensor *self, const dv_tensor *other) {
    const dv_tensor *wider = dv_rank(self) == 0 ? other : self;
    bool decides =
        (dv_rank(self) == 0) != (dv_rank(other) == 0) && dv_dtype_is_floating(dv_dtype_of(wider));
    dv_dtype promoted = dv_promote_dtypes(dv_dtype_of(self), dv_dtype_of(other));
    return decides && dv_dtype_is_floating(promoted) ? dv_dtype_of(wider) : promoted;
}

static dv_tensor *packed_as(dv_scope *scope, dv_tensor *tensor, dv_dtype dtype, dv_ints shape) {
    return dv_has_shape(tensor, shape) ? dv_packed(scope, tensor, dtype)
                                       : dv_new_copy(scope, tensor, dtype, shape);
}

dv_tensor *dv_nextafter_cpu(dv_scope *scope, dv_tensor *self, dv_tensor *other) {
    dv_dtype dtype = common_dtype(self, other);
    if (!dv_dtype_is_floating(dtype))
        return DV_REJECT(scope, "needs floating-point tensors, not %s", dv_dtype_name(dtype));
    dv_ints shape = dv_broadcast_shapes(scope, dv_shape(self), dv_shape(other));
    dv_tensor *starts = packed_as(scope, self, dtype, shape);
    dv_tensor *goals = packed_as(scope, other, dtype, shape);
    dv_tensor *result = dv_new_tensor(scope, dtype, shape);
    if (dv_failed(scope))
        return NULL;
    dv_step_towards_for(dtype)(dv_data(result), dv_data(starts), dv_data(goals), dv_numel(result));
    return result;
}
