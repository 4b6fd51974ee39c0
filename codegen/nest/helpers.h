/* What generated loops call besides <math.h>. This is C99 and C++, and is copied into a generated
 * file a paragraph at a time, as far as the file uses it. The functions have no tables and, but
 * for the sine and cosine, no branches, so that a C compiler can vectorise the loops that call
 * them. */

#include <math.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#if defined(__FAST_MATH__) || defined(__ASSOCIATIVE_MATH__) || __FINITE_MATH_ONLY__ + 0
#error "-Ofast and -ffast-math would change what this file computes; compile it without them"
#endif

/* GCC vectorises a choice between numbers only if it need not keep the exception flags exact. */
#if defined(__GNUC__) && !defined(__clang__) && __GNUC__ >= 8
#pragma GCC optimize("no-trapping-math")
#define DV_VECTOR_LOOP _Pragma("GCC ivdep") _Pragma("GCC unroll 1")
#else
#define DV_VECTOR_LOOP
#endif
#if defined(__GNUC__) || defined(_MSC_VER)
#define DV_RESTRICT __restrict
#else
#define DV_RESTRICT
#endif
#if defined(__GNUC__) && !defined(__OPTIMIZE_SIZE__)
#define DV_FUNCTION static inline __attribute__((always_inline))
#else
#define DV_FUNCTION static inline
#endif

DV_FUNCTION double dv_min(double x, double y) {
    return x < y || x != x ? x : y;
}

DV_FUNCTION double dv_max(double x, double y) {
    return x > y || x != x ? x : y;
}

DV_FUNCTION float dv_minf(float x, float y) {
    return x < y || x != x ? x : y;
}

DV_FUNCTION float dv_maxf(float x, float y) {
    return x > y || x != x ? x : y;
}

DV_FUNCTION int64_t dv_min_int(int64_t x, int64_t y) {
    return x < y ? x : y;
}

DV_FUNCTION int64_t dv_max_int(int64_t x, int64_t y) {
    return x > y ? x : y;
}

DV_FUNCTION int64_t dv_add_int(int64_t x, int64_t y) {
    return (int64_t)((uint64_t)x + (uint64_t)y);
}

DV_FUNCTION int64_t dv_divide_int(int64_t x, int64_t y) {
    return y == 0 ? 0 : y == -1 ? (int64_t)(0 - (uint64_t)x) : x / y;
}

DV_FUNCTION int64_t dv_shift_left(int64_t x, int64_t count) {
    return count < 0 || count > 63 ? 0 : (int64_t)((uint64_t)x << count);
}

DV_FUNCTION int64_t dv_shift_right(int64_t x, int64_t count) {
    return x >> (count < 0 || count > 63 ? 63 : count);
}

DV_FUNCTION int64_t dv_to_int(double x) {
    return fabs(x) < 9223372036854775808.0 ? (int64_t)x : INT64_MIN;
}

DV_FUNCTION int64_t dv_to_intf(float x) {
    return fabsf(x) < 9223372036854775808.0f ? (int64_t)x : INT64_MIN;
}

DV_FUNCTION uint64_t dv_bits(double x) {
    uint64_t bits;
    memcpy(&bits, &x, sizeof bits);
    return bits;
}

DV_FUNCTION uint32_t dv_bitsf(float x) {
    uint32_t bits;
    memcpy(&bits, &x, sizeof bits);
    return bits;
}

DV_FUNCTION double dv_from_bits(uint64_t bits) {
    double x;
    memcpy(&x, &bits, sizeof x);
    return x;
}

DV_FUNCTION float dv_from_bitsf(uint32_t bits) {
    float x;
    memcpy(&x, &bits, sizeof x);
    return x;
}

/* Gives q and stores n, such that exp(x) is 2^n (1 + q). Adding 1.5 * 2^52 rounds to a whole
 * number, which is then in the low bits. */
DV_FUNCTION double dv_split_exp(double x, uint64_t *n) {
    const double shifted = x * 1.4426950408889634 + 6755399441055744.0;
    const double whole = shifted - 6755399441055744.0;
    const double r = x - whole * 0.6931471805601177 + whole * 1.7239444525614835e-13;
    const double r2 = r * r, r4 = r2 * r2;
    const double low = 0.5000000000000001 + r * 0.16666666666666669 +
                       r2 * (0.04166666666662413 + r * 0.008333333333330062);
    const double middle = 0.0013888888917213717 + r * 0.00019841269863053618 +
                          r2 * (2.4801521295954376e-05 + r * 2.7557268459997064e-06);
    const double high = 2.7620088445409746e-07 + r * 2.510038549551032e-08;
    *n = dv_bits(shifted) - dv_bits(6755399441055744.0);
    return r + r2 * (low + r4 * (middle + r4 * high));
}

/* Gives q and stores n, such that exp(x) is 2^n (1 + q). Adding 1.5 * 2^23 rounds to a whole
 * number, which is then in the low bits. */
DV_FUNCTION float dv_split_expf(float x, uint32_t *n) {
    const float shifted = x * 1.44269504f + 12582912.0f;
    const float whole = shifted - 12582912.0f;
    const float r = x - whole * 0.693145752f - whole * 1.42860677e-06f;
    const float r2 = r * r;
    const float high = 0.0416665546f + r * 0.00836317905f + r2 * 0.00139261836f;
    *n = dv_bitsf(shifted) - dv_bitsf(12582912.0f);
    return r + r2 * (0.5f + r * 0.16666577f + r2 * high);
}

/* The power of two goes in by halves, so that the result can overflow or be subnormal. */
DV_FUNCTION double dv_exp(double x) {
    uint64_t n;
    const double above = x < -746.0 ? -746.0 : x;
    const double q = dv_split_exp(above > 710.0 ? 710.0 : above, &n);
    const uint64_t both = n + 2046, half = both >> 1;
    return (1.0 + q) * dv_from_bits(half << 52) * dv_from_bits((both - half) << 52);
}

/* The power of two goes in by halves, so that the result can overflow or be subnormal. */
DV_FUNCTION float dv_expf(float x) {
    uint32_t n;
    const float above = x < -104.0f ? -104.0f : x;
    const float q = dv_split_expf(above > 89.0f ? 89.0f : above, &n);
    const uint32_t both = n + 254, half = both >> 1;
    return (1.0f + q) * dv_from_bitsf(half << 23) * dv_from_bitsf((both - half) << 23);
}

DV_FUNCTION double dv_tanh(double x) {
    uint64_t n;
    const double size = fabs(x);
    const double q = dv_split_exp(size > 20.0 ? -40.0 : -2.0 * size, &n);
    const double power = dv_from_bits((n + 1023) << 52);
    return copysign((power * q + (power - 1.0)) / (power * q + (power + 1.0)), x);
}

DV_FUNCTION float dv_tanhf(float x) {
    uint32_t n;
    const float size = fabsf(x);
    const float q = dv_split_expf(size > 10.0f ? -20.0f : -2.0f * size, &n);
    const float power = dv_from_bitsf((n + 127) << 23);
    return copysignf((power * q + (power - 1.0f)) / (power * q + (power + 1.0f)), x);
}

/* x is 2^n (1 + f), with 1 + f within a factor sqrt(2) of 1; log(1 + f) is 2 atanh(f / (2 + f)). */
DV_FUNCTION double dv_log(double x) {
    const uint64_t root = dv_bits(0.7071067811865476), fraction = ((uint64_t)1 << 52) - 1;
    const double scale = x < 1e-300 ? 18014398509481984.0 : 1.0;
    const uint64_t bits = dv_bits(x * scale) + (dv_bits(1.0) - root);
    const double n = dv_from_bits(bits >> 52 | dv_bits(4503599627370496.0)) -
                     (x < 1e-300 ? 4503599627371573.0 : 4503599627371519.0);
    const double f = dv_from_bits((bits & fraction) + root) - 1.0;
    const double s = f / (2.0 + f), z = s * s, z2 = z * z;
    const double low = 0.666666666666667 + z * 0.3999999999989889 +
                       z2 * (0.28571428626253836 + z * 0.22222211089379496);
    const double high = 0.1818289243253687 + z * 0.15331611722055008 + z2 * 0.14617807153417325;
    const double small = n * 1.7239444525614835e-13 + s * (f - z * (low + z2 * z2 * high));
    const double usual = n * 0.6931471805601177 + (f - small);
    const double edge = x == 0.0 ? -(double)INFINITY : x < 0.0 ? (double)NAN : x;
    return x > 0.0 && x < (double)INFINITY ? usual : edge;
}

/* x is 2^n (1 + f), with 1 + f within a factor sqrt(2) of 1; log(1 + f) is 2 atanh(f / (2 + f)). */
DV_FUNCTION float dv_logf(float x) {
    const uint32_t root = dv_bitsf(0.70710678f), fraction = ((uint32_t)1 << 23) - 1;
    const float scale = x < 1e-30f ? 33554432.0f : 1.0f;
    const uint32_t bits = dv_bitsf(x * scale) + (dv_bitsf(1.0f) - root);
    const float n = (float)(int32_t)(bits >> 23) - (x < 1e-30f ? 152.0f : 127.0f);
    const float f = dv_from_bitsf((bits & fraction) + root) - 1.0f;
    const float s = f / (2.0f + f), z = s * s;
    const float series = 0.666666851f + z * (0.399887577f + z * 0.295809859f);
    const float usual = n * 0.693145752f + (f - (s * (f - z * series) - n * 1.42860677e-06f));
    const float edge = x == 0.0f ? -INFINITY : x < 0.0f ? NAN : x;
    return x > 0.0f && x < INFINITY ? usual : edge;
}

typedef struct {
    double sine, cosine;
} dv_angle;

typedef struct {
    float sine, cosine;
} dv_anglef;

/* Whole quarter turns are taken off in pieces that multiply exactly, unless there are too many. */
DV_FUNCTION dv_angle dv_sincos(double x) {
    dv_angle angle;
    double r = x;
    uint64_t quarters = 0;
    if (!(fabs(x) < 0.785)) {
        if (!(fabs(x) < 1e5)) {
            angle.sine = sin(x);
            angle.cosine = cos(x);
            return angle;
        }
        const double shifted = x * 0.6366197723675814 + 6755399441055744.0;
        const double n = shifted - 6755399441055744.0;
        r = x - n * 1.5707963267341256 - n * 6.077100506303966e-11 - n * 2.0222662487959506e-21;
        quarters = dv_bits(shifted);
    }
    const double z = r * r, z2 = z * z, z4 = z2 * z2;
    const double odd = -0.16666666666666666 + z * 0.008333333333330827 +
                       z2 * (-0.0001984126983657571 + z * 2.755731600817155e-06) +
                       z4 * (-2.5051112272573243e-08 + z * 1.5916726193889336e-10);
    const double even = 0.041666666666666664 - z * 0.0013888888888887322 +
                        z2 * (2.4801587298651292e-05 - z * 2.755731721268659e-07) +
                        z4 * (2.0876134024090145e-09 - z * 1.1381754653662937e-11);
    const double sine = r + r * z * odd, cosine = 1.0 - 0.5 * z + z2 * even;
    const double first = quarters & 1 ? cosine : sine, second = quarters & 1 ? -sine : cosine;
    angle.sine = quarters & 2 ? -first : first;
    angle.cosine = quarters & 2 ? -second : second;
    return angle;
}

/* Whole quarter turns are taken off in pieces that multiply exactly, unless there are too many. */
DV_FUNCTION dv_anglef dv_sincosf(float x) {
    dv_anglef angle;
    float r = x;
    uint32_t quarters = 0;
    if (!(fabsf(x) < 0.785f)) {
        if (!(fabsf(x) < 500.0f)) {
            angle.sine = sinf(x);
            angle.cosine = cosf(x);
            return angle;
        }
        const float shifted = x * 0.636619772f + 12582912.0f;
        const float n = shifted - 12582912.0f;
        r = x - n * 1.57080078f + n * 4.45451587e-06f - n * 6.07727202e-11f + n * 1.71512451e-15f;
        quarters = dv_bitsf(shifted);
    }
    const float z = r * r;
    const float odd = -0.166666646f + z * (0.00833273656f - z * 0.000195853732f);
    const float even = 0.0416666646f + z * (-0.00138882913f + z * 2.45454191e-05f);
    const float sine = r + r * z * odd, cosine = 1.0f - 0.5f * z + z * z * even;
    const float first = quarters & 1 ? cosine : sine, second = quarters & 1 ? -sine : cosine;
    angle.sine = quarters & 2 ? -first : first;
    angle.cosine = quarters & 2 ? -second : second;
    return angle;
}
