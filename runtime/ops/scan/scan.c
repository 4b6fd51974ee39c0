/* Running sums and products, and the linear recurrences that their derivatives are made of. */
#include "ops/reduction/lines.h"
#include "ops/reduction/wide.h"
#include "ops/scan/complex_scan.h"

enum { SUM_BLOCK = 512 };

/* Each block is summed from zero, so that small terms are not absorbed one by one. */
static void running_sum(dv_line line) {
    double earlier = 0, block = 0;
    for (int64_t i = 0; i < line.length; i++) {
        if (i % SUM_BLOCK == 0) {
            earlier += block;
            block = 0;
        }
        block += line.values[i];
        line.values[i] = earlier + block;
    }
}

static void running_product(dv_line line) {
    dv_wide product = dv_widen(1);
    for (int64_t i = 0; i < line.length; i++) {
        product = dv_wide_times(product, line.values[i]);
        line.values[i] = dv_wide_to_double(product);
    }
}

/* In unsigned arithmetic, so that overflow wraps. */
static dv_tensor *scan_integers(dv_scope *scope, dv_tensor *terms, int64_t dim, bool multiply) {
    dv_tensor *totals = dv_new_copy(scope, terms, DV_INT64, dv_shape(terms));
    if (!totals || dv_numel(totals) == 0)
        return totals;
    dv_iterator line;
    for (dv_iterate_lines(&line, dv_shape(totals), DV_TENSORS(totals), dim); dv_next_run(&line);) {
        for (int64_t i = 1; i < line.length; i++) {
            uint64_t earlier = DV_AT(uint64_t, line, 0, i - 1), term = DV_AT(uint64_t, line, 0, i);
            DV_AT(uint64_t, line, 0, i) = multiply ? earlier * term : earlier + term;
        }
    }
    return totals;
}

static dv_tensor *scan(dv_scope *scope, dv_tensor *self, int64_t dim, dv_dtype dtype,
                       bool multiply) {
    dv_dtype own = dv_dtype_of(self);
    dtype = dv_dtype_or(dtype, dv_dtype_is_floating(dv_real_dtype(own)) ? own : DV_INT64);
    dim = dv_wrap_dim(scope, dim, dv_rank(self));
    dv_tensor *terms = dtype == own ? self : dv_packed(scope, self, dtype);
    if (dv_failed(scope))
        return NULL;
    if (dv_dtype_is_complex(dtype))
        return dv_scan_complex(scope, multiply ? DV_RUNNING_PRODUCT : DV_RUNNING_SUM, terms, NULL,
                               dim);
    if (dv_dtype_is_floating(dtype))
        return dv_map_lines(scope, terms, NULL, dim, multiply ? running_product : running_sum,
                            NULL);
    dv_tensor *totals = scan_integers(scope, terms, dim, multiply);
    return totals ? dv_packed(scope, totals, dtype) : NULL;
}

dv_tensor *dv_cumsum_cpu(dv_scope *scope, dv_tensor *self, int64_t dim, dv_dtype dtype) {
    return scan(scope, self, dim, dtype, false);
}

dv_tensor *dv_cumprod_cpu(dv_scope *scope, dv_tensor *self, int64_t dim, dv_dtype dtype) {
    return scan(scope, self, dim, dtype, true);
}

/* Runs `map` on real operands, and its complex form, `kind`, on any others. */
static dv_tensor *scan_with_factors(dv_scope *scope, dv_tensor *self, dv_tensor *factors,
                                    int64_t dim, dv_scan_kind kind, dv_line_map *map,
                                    const void *options) {
    if (!dv_dtype_is_complex(dv_promote_dtypes(dv_dtype_of(self), dv_dtype_of(factors))))
        return dv_map_lines(scope, self, factors, dim, map, options);
    dim = dv_wrap_dim(scope, dim, dv_rank(self));
    return dv_require_shape(scope, "factors", factors, dv_shape(self))
               ? dv_scan_complex(scope, kind, self, factors, dim)
               : NULL;
}

static void scan_forwards(dv_line line) {
    for (int64_t i = 1; i < line.length; i++)
        line.values[i] += line.other[i] * line.values[i - 1];
}

static void scan_backwards(dv_line line) {
    for (int64_t i = line.length - 1; i > 0; i--)
        line.values[i - 1] += line.other[i] * line.values[i];
}

dv_tensor *dv_linear_scan_cpu(dv_scope *scope, dv_tensor *self, dv_tensor *links, int64_t dim,
                              bool reverse) {
    return scan_with_factors(scope, self, links, dim,
                             reverse ? DV_LINKED_BACKWARDS : DV_LINKED_FORWARDS,
                             reverse ? scan_backwards : scan_forwards, NULL);
}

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

dv_tensor *dv_cumprod_tangent_cpu(dv_scope *scope, dv_tensor *vector, dv_tensor *self,
                                  int64_t dim) {
    return scan_with_factors(scope, vector, self, dim, DV_WITHIN_PREFIXES, sum_within_prefixes,
                             NULL);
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

dv_tensor *dv_cumprod_gradient_cpu(dv_scope *scope, dv_tensor *vector, dv_tensor *self,
                                   int64_t dim) {
    dim = dv_wrap_dim(scope, dim, dv_rank(vector));
    int64_t length = dv_numel(vector) > 0 ? dv_line_length(vector, dim) : 1;
    dv_wide *room = dv_scratch(scope, length, sizeof *room);
    return scan_with_factors(scope, vector, self, dim, DV_ACROSS_PREFIXES, sum_across_prefixes,
                             (const void *)&room);
}
