/* Running sums and products, and linear recurrences. */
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
        return multiply
                   ? dv_cumprod_derivative_cpu(scope, terms, DV_EMPTY(dv_tensors), DV_NONE, dim)
                   : dv_scan_complex(scope, DV_RUNNING_SUM, terms, NULL, dim);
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
    if (!dv_dtype_is_complex(dv_promote_dtypes(dv_dtype_of(self), dv_dtype_of(links))))
        return dv_map_lines(scope, self, links, dim, reverse ? scan_backwards : scan_forwards,
                            NULL);
    dim = dv_wrap_dim(scope, dim, dv_rank(self));
    if (!dv_require_shape(scope, "links", links, dv_shape(self)))
        return NULL;
    return dv_scan_complex(scope, reverse ? DV_LINKED_BACKWARDS : DV_LINKED_FORWARDS, self, links,
                           dim);
}
