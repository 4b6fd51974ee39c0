/* The derivatives of running products, of any order. Partial products have unlimited range. */
#include "ops/reduction/lines.h"
#include "ops/reduction/wide.h"

#include <derivc/generated/element.h>

/* ---- First derivatives of real products ---- */

/* For each prefix, the sum over its elements of (the vector there) * (all its other factors). Here
 * and below, a zero in the vector makes no term, even of infinite factors. */
static void sum_within_prefixes(dv_line line) {
    dv_wide total = dv_widen(0), before = dv_widen(1);
    bool has_terms = false;
    for (int64_t i = 0; i < line.length; i++) {
        dv_wide factor = dv_widen(line.other[i]);
        if (has_terms)
            total = dv_wide_product(total, factor);
        if (line.values[i] != 0)
            total = dv_wide_sum(total, dv_wide_times(before, line.values[i]));
        has_terms = has_terms || line.values[i] != 0;
        before = dv_wide_product(before, factor);
        line.values[i] = dv_wide_to_double(total);
    }
}

/* For each element, the sum over the prefixes that hold it of (the vector at the prefix's end) *
 * (all its other factors). The options point to room for a line of wide numbers. */
static void sum_across_prefixes(dv_line line) {
    dv_wide *after = *(dv_wide *const *)line.options;
    int64_t last = line.length - 1;
    while (last > 0 && line.values[last] == 0)
        last--;
    after[last] = dv_widen(line.values[last]);
    for (int64_t i = last; i > 0; i--)
        after[i - 1] =
            dv_wide_sum(dv_widen(line.values[i - 1]), dv_wide_times(after[i], line.other[i]));
    dv_wide before = dv_widen(1);
    for (int64_t i = 0; i <= last; i++) {
        line.values[i] = dv_wide_to_double(dv_wide_product(before, after[i]));
        before = dv_wide_times(before, line.other[i]);
    }
}

static dv_tensor *real_gradient(dv_scope *scope, dv_tensor *self, dv_tensor *weights, int64_t dim) {
    dv_wide *room = dv_scratch(scope, dv_line_length(self, dim), sizeof *room);
    return dv_map_lines(scope, weights, self, dim, sum_across_prefixes, (const void *)&room);
}

/* ---- Complex numbers of unlimited range ---- */

typedef struct {
    dv_complex128 fraction;
    int64_t exponent;
} number;

static dv_complex128 shifted(dv_complex128 fraction, int64_t exponent) {
    if (exponent == 0)
        return fraction;
    return dv_complex_from_parts(scalbln(DV_REAL(fraction), exponent),
                                 scalbln(DV_IMAG(fraction), exponent));
}

static inline number scaled(dv_complex128 fraction, int64_t exponent) {
    double real = fabs(DV_REAL(fraction)), imaginary = fabs(DV_IMAG(fraction));
    if (dv_is_moderate(real + imaginary))
        return (number){fraction, exponent};
    if (fraction == 0 || !isfinite(real) || !isfinite(imaginary))
        return (number){fraction, 0};
    int shift = ilogb(fmax(real, imaginary));
    return (number){shifted(fraction, -shift), exponent + shift};
}

static inline number product(number left, number right) {
    return scaled(dv_complex_product(left.fraction, right.fraction),
                  left.exponent + right.exponent);
}

static inline number sum(number left, number right) {
    if (left.fraction == 0 || right.fraction == 0)
        return left.fraction == 0 ? right : left;
    int64_t common = left.exponent > right.exponent ? left.exponent : right.exponent;
    return scaled(shifted(left.fraction, left.exponent - common) +
                      shifted(right.fraction, right.exponent - common),
                  common);
}

static inline number plus_term(number total, number left, number right) {
    return left.fraction == 0 || right.fraction == 0 ? total : sum(total, product(left, right));
}

/* ---- Any order ---- */

/* A jet is a quantity's derivative along each subset of the directions, indexed by a bit for each.
 */
enum { MOST_DIRECTIONS = 30 };

typedef struct {
    int order;
    int64_t jet_size, length, stride;
    const dv_complex128 *factors, *weights, *directions[MOST_DIRECTIONS];
    dv_complex128 *result;
    number *before, *after; /* a jet, and with weights one per element of a line */
} expansion;

/* Multiplies a jet by the factor at `at`, by the product rule. The two may be the same. */
static void multiply_jet(const expansion *work, number *target, const number *jet, int64_t at) {
    number factor = scaled(work->factors[at], 0);
    for (int64_t subset = work->jet_size - 1; subset >= 0; subset--) {
        number total = plus_term((number){0}, jet[subset], factor);
        for (int i = 0; i < work->order; i++)
            if (subset >> i & 1)
                total = plus_term(total, jet[subset ^ (int64_t)1 << i],
                                  scaled(work->directions[i][at], 0));
        target[subset] = total;
    }
}

static void set_constant(const expansion *work, number *jet, dv_complex128 value) {
    for (int64_t subset = 0; subset < work->jet_size; subset++)
        jet[subset] = scaled(subset == 0 ? value : 0, 0);
}

static void expand_prefixes(const expansion *work, int64_t start) {
    number *whole = work->before + work->jet_size - 1;
    set_constant(work, work->before, 1);
    for (int64_t i = 0, at = start; i < work->length; i++, at += work->stride) {
        if (work->order == 0)
            *whole = product(*whole, scaled(work->factors[at], 0));
        else
            multiply_jet(work, work->before, work->before, at);
        work->result[at] = shifted(whole->fraction, whole->exponent);
    }
}

/* The gradient at an element is the product before it, times the weighted products after it. */
static void expand_gradient(const expansion *work, int64_t start) {
    int64_t size = work->jet_size, at = start + (work->length - 1) * work->stride;
    number *after = work->after + (work->length - 1) * size;
    for (set_constant(work, after, work->weights[at]); at > start; after -= size) {
        multiply_jet(work, after - size, after, at);
        at -= work->stride;
        after[-size] = sum(after[-size], scaled(work->weights[at], 0));
    }
    set_constant(work, work->before, 1);
    for (int64_t i = 0; i < work->length; i++, at += work->stride, after += size) {
        number total = {0};
        for (int64_t subset = 0; subset < size; subset++)
            total = plus_term(total, work->before[subset], after[size - 1 - subset]);
        work->result[at] = shifted(total.fraction, total.exponent);
        multiply_jet(work, work->before, work->before, at);
    }
}

static const dv_complex128 *complex_elements(dv_scope *scope, dv_tensor *tensor) {
    return dv_data(dv_packed(scope, tensor, DV_COMPLEX128));
}

static dv_tensor *any_derivative(dv_scope *scope, dv_tensor *self, dv_tensors directions,
                                 dv_tensor *weights, int64_t dim) {
    dv_line_shape lines = dv_lines_along(self, dim);
    dv_tensor *result = dv_new_tensor(scope, DV_COMPLEX128, dv_shape(self));
    expansion work = {.order = (int)directions.count,
                      .jet_size = (int64_t)1 << directions.count,
                      .length = lines.length,
                      .stride = lines.inner,
                      .factors = complex_elements(scope, self),
                      .result = dv_data(result)};
    for (int i = 0; i < work.order; i++)
        work.directions[i] = complex_elements(scope, directions.items[i]);
    work.before = dv_scratch(scope, work.jet_size, sizeof(number));
    if (weights != DV_NONE) {
        work.weights = complex_elements(scope, weights);
        work.after = dv_scratch(scope, lines.length, (size_t)work.jet_size * sizeof(number));
    }
    if (dv_failed(scope))
        return NULL;
    for (int64_t block = 0; block < lines.outer; block++)
        for (int64_t column = 0; column < lines.inner; column++)
            (work.weights ? expand_gradient
                          : expand_prefixes)(&work, block * lines.length * lines.inner + column);
    return result;
}

dv_tensor *dv_cumprod_derivative_cpu(dv_scope *scope, dv_tensor *self, dv_tensors directions,
                                     dv_tensor *weights, int64_t dim) {
    dim = dv_wrap_dim(scope, dim, dv_rank(self));
    if (!DV_REQUIRE(scope, directions.count <= MOST_DIRECTIONS, "there are more than %d directions",
                    MOST_DIRECTIONS))
        return NULL;
    dv_dtype dtype = dv_dtype_of(self);
    int64_t order = directions.count + (weights != DV_NONE);
    for (int64_t i = 0; i < order; i++) {
        bool is_direction = i < directions.count;
        const dv_tensor *operand = is_direction ? directions.items[i] : weights;
        dv_require_shape(scope, is_direction ? "directions" : "weights", operand, dv_shape(self));
        dtype = dv_promote_dtypes(dtype, dv_dtype_of(operand));
    }
    if (dv_failed(scope) || dv_numel(self) == 0)
        return dv_new_tensor(scope, dtype, dv_shape(self));
    dv_tensor *result = order != 1 || dv_dtype_is_complex(dtype)
                            ? any_derivative(scope, self, directions, weights, dim)
                        : weights != DV_NONE ? real_gradient(scope, self, weights, dim)
                                             : dv_map_lines(scope, directions.items[0], self, dim,
                                                            sum_within_prefixes, NULL);
    return result ? dv_packed(scope, result, dtype) : NULL;
}
