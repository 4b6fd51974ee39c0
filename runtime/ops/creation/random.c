/* Random tensors, drawn from the scope's generator. Values are made in float64 or int64 and then
 * converted, so a seed gives the same numbers in every dtype, up to rounding. */
#include "ops/support.h"

#include <math.h>

/* Uniform on [0, 1). */
static double draw_fraction(dv_scope *scope) {
    return (double)(dv_random_bits(scope) >> 11) * 0x1p-53;
}

/* Uniform on [0, bound). Draws that would favour the small remainders are thrown away. */
static uint64_t draw_below(dv_scope *scope, uint64_t bound) {
    uint64_t excess = -bound % bound, bits;
    do
        bits = dv_random_bits(scope);
    while (bits < excess);
    return bits % bound;
}

/* Room for a double per element, or per part of a complex one. */
static dv_tensor *new_real_draws(dv_scope *scope, dv_ints shape, dv_dtype dtype) {
    if (!dv_dtype_is_floating(dv_real_dtype(dtype)))
        return DV_REJECT(scope, "needs a floating-point or complex dtype, not %s",
                         dv_dtype_name(dtype));
    return dv_new_tensor(scope, dv_promote_dtypes(dtype, DV_FLOAT64), shape);
}

static int64_t part_count(const dv_tensor *draws) {
    return dv_numel(draws) * (dv_dtype_is_complex(dv_dtype_of(draws)) ? 2 : 1);
}

static dv_tensor *draw_uniform(dv_scope *scope, dv_ints shape, dv_dtype dtype, double low,
                               double high) {
    if (!(low <= high && isfinite(high - low)))
        return DV_REJECT(scope, "[%g, %g) is not a finite interval", low, high);
    dv_tensor *draws = new_real_draws(scope, shape, dtype);
    if (!draws)
        return NULL;
    double *values = dv_data(draws);
    for (int64_t i = 0, count = part_count(draws); i < count; i++) {
        double value = low + (high - low) * draw_fraction(scope);
        bool rounds_to_high =
            dv_real_dtype(dtype) == DV_FLOAT32 ? (float)value >= (float)high : value >= high;
        values[i] = rounds_to_high ? low : value;
    }
    return dv_packed(scope, draws, dtype);
}

dv_tensor *dv_rand_cpu(dv_scope *scope, dv_ints size, dv_dtype dtype) {
    return draw_uniform(scope, size, dv_dtype_or(dtype, DV_FLOAT32), 0, 1);
}

dv_tensor *dv_uniform_cpu(dv_scope *scope, dv_tensor *self, double from, double to) {
    return draw_uniform(scope, dv_shape(self), dv_dtype_of(self), from, to);
}

/* Marsaglia's polar method: each point in the unit disc gives two values. */
dv_tensor *dv_randn_cpu(dv_scope *scope, dv_ints size, dv_dtype dtype) {
    dtype = dv_dtype_or(dtype, DV_FLOAT32);
    dv_tensor *draws = new_real_draws(scope, size, dtype);
    if (!draws)
        return NULL;
    double *values = dv_data(draws);
    double variance = dv_dtype_is_complex(dtype) ? 0.5 : 1; /* of each part */
    for (int64_t i = 0, count = part_count(draws); i < count;) {
        double x = 2 * draw_fraction(scope) - 1;
        double y = 2 * draw_fraction(scope) - 1;
        double squared_radius = x * x + y * y;
        if (squared_radius == 0 || squared_radius >= 1)
            continue;
        double scale = sqrt(-2 * variance * log(squared_radius) / squared_radius);
        values[i++] = x * scale;
        if (i < count)
            values[i++] = y * scale;
    }
    return dv_packed(scope, draws, dtype);
}

static bool holds_integers(dv_dtype dtype, int64_t lowest, int64_t highest) {
    switch (dtype) {
    case DV_BOOL:
        return lowest >= 0 && highest <= 1;
    case DV_UINT8:
        return lowest >= 0 && highest <= UINT8_MAX;
    case DV_INT32:
        return lowest >= INT32_MIN && highest <= INT32_MAX;
    case DV_FLOAT32:
        return lowest >= -(INT64_C(1) << 24) && highest <= INT64_C(1) << 24;
    case DV_FLOAT64:
        return lowest >= -(INT64_C(1) << 53) && highest <= INT64_C(1) << 53;
    default:
        return dtype == DV_INT64;
    }
}

static dv_tensor *new_integer_draws(dv_scope *scope, dv_ints shape, dv_dtype dtype, int64_t low,
                                    int64_t high) {
    if (!holds_integers(dtype, low, high - 1))
        return DV_REJECT(scope, "%s cannot hold every integer in [%" PRId64 ", %" PRId64 ")",
                         dv_dtype_name(dtype), low, high);
    return dv_new_tensor(scope, DV_INT64, shape);
}

dv_tensor *dv_randint_cpu(dv_scope *scope, int64_t low, int64_t high, dv_ints size,
                          dv_dtype dtype) {
    if (low >= high)
        return DV_REJECT(scope, "[%" PRId64 ", %" PRId64 ") holds no integer", low, high);
    dtype = dv_dtype_or(dtype, DV_INT64);
    dv_tensor *draws = new_integer_draws(scope, size, dtype, low, high);
    if (!draws)
        return NULL;
    uint64_t *values = dv_data(draws);
    for (int64_t i = 0, count = dv_numel(draws); i < count; i++)
        values[i] = (uint64_t)low + draw_below(scope, (uint64_t)high - (uint64_t)low);
    return dv_packed(scope, draws, dtype);
}

/* The inside-out form of the Fisher-Yates shuffle. */
dv_tensor *dv_randperm_cpu(dv_scope *scope, int64_t n, dv_dtype dtype) {
    if (n < 0)
        return DV_REJECT(scope, "the length cannot be negative, but is %" PRId64, n);
    dtype = dv_dtype_or(dtype, DV_INT64);
    dv_tensor *draws = new_integer_draws(scope, DV_SHAPE(n), dtype, 0, n);
    if (!draws)
        return NULL;
    int64_t *values = dv_data(draws);
    for (int64_t i = 0; i < n; i++) {
        uint64_t other = draw_below(scope, (uint64_t)i + 1);
        if (other != (uint64_t)i)
            values[i] = values[other];
        values[other] = i;
    }
    return dv_packed(scope, draws, dtype);
}
