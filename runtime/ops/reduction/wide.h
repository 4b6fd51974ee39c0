/* Numbers with the precision of a double and no limit to their range, for long products. In the
 * usual range the exponent stays 0, and an operation costs a comparison more than a plain one. */
#ifndef DERIVC_OPS_REDUCTION_WIDE_H
#define DERIVC_OPS_REDUCTION_WIDE_H

#include <float.h>
#include <math.h>
#include <stdbool.h>
#include <stdint.h>

/* fraction * 2^exponent, where the product of two fractions is always in range. */
typedef struct {
    double fraction;
    int64_t exponent;
} dv_wide;

static inline bool dv_is_moderate(double fraction) {
    return fabs(fraction) > 0x1p-256 && fabs(fraction) < 0x1p256;
}

static inline dv_wide dv_wide_scaled(double fraction, int64_t exponent) {
    if (dv_is_moderate(fraction))
        return (dv_wide){fraction, exponent};
    if (fraction == 0 || !isfinite(fraction))
        return (dv_wide){fraction, 0};
    int shift;
    fraction = frexp(fraction, &shift);
    return (dv_wide){fraction, exponent + shift};
}

static inline dv_wide dv_widen(double value) {
    return dv_wide_scaled(value, 0);
}

static inline double dv_wide_to_double(dv_wide number) {
    const int64_t beyond_any_double = 1600;
    if (number.exponent == 0 || number.fraction == 0 || !isfinite(number.fraction))
        return number.fraction;
    if (number.exponent < -beyond_any_double || number.exponent > beyond_any_double)
        return copysign(number.exponent < 0 ? 0 : INFINITY, number.fraction);
    if (number.exponent > -DBL_MAX_EXP + 1 && number.exponent < DBL_MAX_EXP) {
        union {
            uint64_t bits;
            double value;
        } power = {(uint64_t)(number.exponent + DBL_MAX_EXP - 1) << (DBL_MANT_DIG - 1)};
        return number.fraction * power.value;
    }
    return ldexp(number.fraction, (int)number.exponent);
}

static inline dv_wide dv_wide_product(dv_wide left, dv_wide right) {
    return dv_wide_scaled(left.fraction * right.fraction, left.exponent + right.exponent);
}

static inline dv_wide dv_wide_times(dv_wide left, double right) {
    double plain = left.fraction * right;
    return dv_is_moderate(plain) ? (dv_wide){plain, left.exponent}
                                 : dv_wide_product(left, dv_widen(right));
}

static inline dv_wide dv_wide_sum(dv_wide left, dv_wide right) {
    if (left.exponent == right.exponent)
        return dv_wide_scaled(left.fraction + right.fraction, left.exponent);
    if (left.fraction == 0 || right.fraction == 0)
        return left.fraction == 0 ? right : left;
    int64_t common = left.exponent > right.exponent ? left.exponent : right.exponent;
    left.exponent -= common;
    right.exponent -= common;
    return dv_wide_scaled(dv_wide_to_double(left) + dv_wide_to_double(right), common);
}

#endif
