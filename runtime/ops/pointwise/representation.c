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

/* Beyond this bound every result is zero or infinite. */
static double scaled(double value, double exponent) {
    const double bound = 4096;
    return ldexp(value, (int)fmax(-bound, fmin(exponent, bound)));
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

/* A stretch has a constant length, so compilers turn it into vector code. */
enum { STRETCH = 16 };

/* Numbers are in the order of their bits, once the sign is made that of an integer. */
#define DEFINE_NEXT(name, integer, largest, infinity)                                            \
    static inline integer name##_one(integer from, integer goal) {                               \
        integer size = from & (largest), goal_size = goal & (largest);                           \
        integer place = from < 0 ? -size : size, goal_place = goal < 0 ? -goal_size : goal_size; \
        integer grown = size + (size < (largest));                                               \
        integer next_size =                                                                      \
            ((size == 0) | ((goal_place > place) == (place > 0))) ? grown : size - 1;            \
        integer next =                                                                           \
            place == goal_place ? goal : next_size | ((size == 0 ? goal : from) & ~(largest));   \
        return size > (infinity) ? from : goal_size > (infinity) ? goal : next;                  \
    }                                                                                            \
    static void name(integer *restrict values, const integer *restrict goals, int64_t count) {   \
        int64_t done = 0;                                                                        \
        for (; done + STRETCH <= count; done += STRETCH)                                         \
            for (int i = 0; i < STRETCH; i++)                                                    \
                values[done + i] = name##_one(values[done + i], goals[done + i]);                \
        for (; done < count; done++)                                                             \
            values[done] = name##_one(values[done], goals[done]);                                \
    }
DEFINE_NEXT(next_float32, int32_t, INT32_MAX, 0x7F800000)
DEFINE_NEXT(next_float64, int64_t, INT64_MAX, 0x7FF0000000000000)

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
    dv_ints shape = dv_broadcast_shapes(scope, dv_shape(self), dv_shape(other));
    dv_tensor *result = dv_new_copy(scope, self, dtype, shape);
    dv_tensor *goals = dv_has_shape(other, shape) ? dv_packed(scope, other, dtype)
                                                  : dv_new_copy(scope, other, dtype, shape);
    if (dv_failed(scope))
        return NULL;
    if (dtype == DV_FLOAT32)
        next_float32(dv_data(result), dv_data(goals), dv_numel(result));
    else
        next_float64(dv_data(result), dv_data(goals), dv_numel(result));
    return result;
}
