/* Sums, products and affine maps of a row, in double precision whatever the dtype. */
#include "loops/vector.h"
#include "ops/reduction/routines.h"

#include <float.h>

enum { CHAINS = 4, STEP = CHAINS * WIDE_LANES, SUM_BLOCK = 64 * STEP };

typedef uint64_t wide_bits __attribute__((vector_size(DV_VECTOR_BITS / 8)));

/* The first `count` elements, and `filler` in the lanes that are left. */
INLINE wide widen_some(const real *source, int64_t count, double filler) {
    if (count >= WIDE_LANES)
        return widened(source);
    wide values = {0};
    for (int lane = 0; lane < WIDE_LANES; lane++)
        values[lane] = lane < count ? source[lane] : filler;
    return values;
}

INLINE wide product_of(wide x, wide y) {
    return x * y;
}

#define SQUARE(x, y) product_of(x, x)

/* Of a term per pair of elements that is 0 for zeros. */
#define DEFINE_SUM(name, TERM)                                                                  \
    static double name(const real *row, const real *other, int64_t length) {                    \
        if (length > SUM_BLOCK) {                                                               \
            int64_t half = length / 2 / STEP * STEP;                                            \
            return name(row, other, half) + name(row + half, other + half, length - half);      \
        }                                                                                       \
        wide chains[CHAINS] = {0};                                                              \
        int64_t i = 0;                                                                          \
        for (; i + STEP <= length; i += STEP) {                                                 \
            UNROLLED for (int64_t chain = 0; chain < CHAINS; chain++) {                         \
                int64_t at = i + chain * WIDE_LANES;                                            \
                chains[chain] += TERM(widened(row + at), widened(other + at));                  \
            }                                                                                   \
        }                                                                                       \
        wide lanes = (chains[0] + chains[1]) + (chains[2] + chains[3]);                         \
        for (; i < length; i += WIDE_LANES)                                                     \
            lanes +=                                                                            \
                TERM(widen_some(row + i, length - i, 0), widen_some(other + i, length - i, 0)); \
        return total_of(lanes);                                                                 \
    }                                                                                           \
    void VARIANT(name)(double *total, const void *row, const void *other, int64_t length) {     \
        *total = name(row, other, length);                                                      \
    }
DEFINE_SUM(sum_products, product_of)
DEFINE_SUM(sum_squares, SQUARE)

/* Knuth's two-sum recovers the rounding error of an addition. */
#define ADD_EXACTLY(type, sum, error, term)                   \
    do {                                                      \
        type next = (sum) + (term), added = next - (sum);     \
        (error) += ((sum) - (next - added)) + ((term)-added); \
        (sum) = next;                                         \
    } while (0)

void VARIANT(find_mean)(dv_double_pair *mean, const void *row, int64_t length) {
    const real *values = row;
    wide sums = {0}, errors = {0};
    int64_t i = 0;
    for (; i + WIDE_LANES <= length; i += WIDE_LANES)
        ADD_EXACTLY(wide, sums, errors, widened(values + i));
    double sum = 0, error = 0, count = (double)length;
    for (int lane = 0; lane < WIDE_LANES; lane++) {
        ADD_EXACTLY(double, sum, error, sums[lane]);
        error += errors[lane];
    }
    for (; i < length; i++)
        ADD_EXACTLY(double, sum, error, values[i]);
    double high = sum / count;
    *mean = (dv_double_pair){high, (fma(-high, count, sum) + error) / count};
}

/* The inner loop has a constant length, so compilers turn it into vector code. */
#define FOR_EACH_INDEX(index, count, statement)               \
    do {                                                      \
        int64_t whole = 0;                                    \
        for (; whole + LANES <= (count); whole += LANES)      \
            for (int lane = 0; lane < LANES; lane++) {        \
                int64_t index = whole + lane;                 \
                statement;                                    \
            }                                                 \
        for (int64_t index = whole; index < (count); index++) \
            statement;                                        \
    } while (0)

void VARIANT(center_row)(void *restrict result, const void *restrict row, int64_t length,
                         dv_double_pair mean, double factor) {
    FOR_EACH_INDEX(i, length,
                   ((real *)result)[i] =
                       (real)(factor * (((const real *)row)[i] - mean.high - mean.low)));
}

void VARIANT(divide_row)(void *restrict result, const void *restrict row, int64_t length,
                         double divisor) {
    FOR_EACH_INDEX(i, length, ((real *)result)[i] = (real)(((const real *)row)[i] / divisor));
}

/* ---- Products ---- */

/* fractions * 2^exponents. The exponents are signed, and wrap into unsigned lanes. */
typedef struct {
    wide fractions;
    wide_bits exponents;
} products;

/* Brings each normal fraction into [1, 2). Zeros, infinities and NaN stay as they are. */
INLINE products normalized(products numbers) {
    enum { FRACTION_BITS = DBL_MANT_DIG - 1, BIAS = DBL_MAX_EXP - 1, FIELD = 2 * BIAS + 1 };
    wide_bits bits = (wide_bits)numbers.fractions;
    wide size = (wide)(bits << 1 >> 1);
    wide_bits is_normal = (wide_bits)(size >= DBL_MIN) & (wide_bits)(size <= DBL_MAX);
    wide_bits shift = ((bits >> FRACTION_BITS & FIELD) - BIAS) & is_normal;
    return (products){(wide)(bits - (shift << FRACTION_BITS)), numbers.exponents + shift};
}

/* This many floats, and a normalised fraction, have a product that is in range. */
enum { FACTORS = 6 };

INLINE products times(products product, wide factors) {
    if (sizeof(real) == sizeof(float))
        return (products){product.fractions * factors, product.exponents};
    enum { LIFT = 64 };
    wide_bits is_small = (wide_bits)((wide)((wide_bits)factors << 1 >> 1) < DBL_MIN);
    wide_bits lifted =
        (is_small & (wide_bits)(factors * 0x1p64)) | (~is_small & (wide_bits)factors);
    products split = normalized((products){(wide)lifted, product.exponents - (is_small & LIFT)});
    return (products){product.fractions * split.fractions, split.exponents};
}

/* Multiplies up to FACTORS rows into a vector of products. */
INLINE products times_rows(products product, const real *rows, int64_t count, int64_t stride,
                           int64_t width) {
    UNROLLED for (int64_t row = 0; row < FACTORS; row++) {
        if (row < count)
            product = times(product, widen_some(rows + row * stride, width, 1));
    }
    return normalized(product);
}

void VARIANT(multiply_run)(dv_wide *total, const void *run, int64_t length) {
    const real *values = run;
    products chains[CHAINS];
    UNROLLED for (int chain = 0; chain < CHAINS; chain++) {
        chains[chain] = (products){(wide){0} + 1, {0}};
    }
    int64_t i = 0;
    for (int64_t rows = 0; (rows = dv_smaller(FACTORS, (length - i) / STEP)) > 0;
         i += rows * STEP) {
        UNROLLED for (int64_t chain = 0; chain < CHAINS; chain++) {
            const real *top = values + i + chain * WIDE_LANES;
            chains[chain] = rows == FACTORS
                                ? times_rows(chains[chain], top, FACTORS, STEP, WIDE_LANES)
                                : times_rows(chains[chain], top, rows, STEP, WIDE_LANES);
        }
    }
    /* Each fraction is below 2, so all of them together stay in range. */
    products all = {(wide){0} + 1, {0}};
    for (; i < length; i += WIDE_LANES)
        all = times(all, widen_some(values + i, length - i, 1));
    all = normalized(all);
    UNROLLED for (int chain = 0; chain < CHAINS; chain++) {
        all.fractions *= chains[chain].fractions;
        all.exponents += chains[chain].exponents;
    }
    *total = dv_widen(1);
    UNROLLED for (int lane = 0; lane < WIDE_LANES; lane++) {
        total->fraction *= all.fractions[lane];
        total->exponent += (int64_t)all.exponents[lane];
    }
}

void VARIANT(multiply_rows)(dv_wide *totals, const void *rows, int64_t count, int64_t stride,
                            int64_t width) {
    products running[DV_PRODUCT_TILE / WIDE_LANES];
    int64_t whole = width / WIDE_LANES;
    for (int64_t i = 0; i * WIDE_LANES < width; i++)
        running[i] = (products){(wide){0} + 1, {0}};
    for (int64_t row = 0; row < count; row += FACTORS) {
        const real *top = (const real *)rows + row * stride;
        int64_t i = 0;
        for (; row + FACTORS <= count && i < whole; i++)
            running[i] = times_rows(running[i], top + i * WIDE_LANES, FACTORS, stride, WIDE_LANES);
        for (; i * WIDE_LANES < width; i++)
            running[i] = times_rows(running[i], top + i * WIDE_LANES, count - row, stride,
                                    width - i * WIDE_LANES);
    }
    for (int64_t i = 0; i < width; i++) {
        const products *lanes = &running[i / WIDE_LANES];
        totals[i] =
            (dv_wide){lanes->fractions[i % WIDE_LANES], (int64_t)lanes->exponents[i % WIDE_LANES]};
    }
}
