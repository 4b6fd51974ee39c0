/* The scans of complex numbers. They work in complex128, and within its range. */
#include "ops/scan/complex_scan.h"

#include <derivc/generated/element.h>

#define VALUE(i) DV_AT(dv_complex128, *line, 0, i)
#define FACTOR(i) DV_AT(dv_complex128, *line, 1, i)

static void running_sum(const dv_iterator *line) {
    for (int64_t i = 1; i < line->length; i++)
        VALUE(i) += VALUE(i - 1);
}

static void running_product(const dv_iterator *line) {
    for (int64_t i = 1; i < line->length; i++)
        VALUE(i) = dv_complex_product(VALUE(i - 1), VALUE(i));
}

static void scan_forwards(const dv_iterator *line) {
    for (int64_t i = 1; i < line->length; i++)
        VALUE(i) += dv_complex_product(FACTOR(i), VALUE(i - 1));
}

static void scan_backwards(const dv_iterator *line) {
    for (int64_t i = line->length - 1; i > 0; i--)
        VALUE(i - 1) += dv_complex_product(FACTOR(i), VALUE(i));
}

/* Here and below, a zero in the vector makes no term, even of infinite factors. */
static void sum_within_prefixes(const dv_iterator *line) {
    dv_complex128 before = 1;
    bool has_terms = VALUE(0) != 0;
    for (int64_t i = 1; i < line->length; i++) {
        dv_complex128 earlier = has_terms ? dv_complex_product(FACTOR(i), VALUE(i - 1)) : 0;
        before = dv_complex_product(before, FACTOR(i - 1));
        has_terms = has_terms || VALUE(i) != 0;
        VALUE(i) = earlier + (VALUE(i) != 0 ? dv_complex_product(before, VALUE(i)) : 0);
    }
}

static void sum_across_prefixes(const dv_iterator *line) {
    int64_t last = line->length - 1;
    while (last > 0 && VALUE(last) == 0)
        last--;
    for (int64_t i = last; i > 0; i--)
        VALUE(i - 1) += dv_complex_product(FACTOR(i), VALUE(i));
    dv_complex128 before = 1;
    for (int64_t i = 1; i <= last; i++) {
        before = dv_complex_product(before, FACTOR(i - 1));
        VALUE(i) = dv_complex_product(before, VALUE(i));
    }
}

dv_tensor *dv_scan_complex(dv_scope *scope, dv_scan_kind kind, dv_tensor *self, dv_tensor *factors,
                           int64_t dim) {
    static void (*const scans[])(const dv_iterator *) = {
        [DV_RUNNING_SUM] = running_sum,
        [DV_RUNNING_PRODUCT] = running_product,
        [DV_LINKED_FORWARDS] = scan_forwards,
        [DV_LINKED_BACKWARDS] = scan_backwards,
        [DV_WITHIN_PREFIXES] = sum_within_prefixes,
        [DV_ACROSS_PREFIXES] = sum_across_prefixes,
    };
    dv_tensor *values = dv_new_copy(scope, self, DV_COMPLEX128, dv_shape(self));
    factors = factors ? dv_packed(scope, factors, DV_COMPLEX128) : values;
    if (dv_failed(scope))
        return NULL;
    dv_iterator line;
    dv_iterate_lines(&line, dv_shape(values), DV_TENSORS(values, factors), dim);
    while (dv_numel(values) > 0 && dv_next_run(&line))
        scans[kind](&line);
    return dv_packed(scope, values, dv_promote_dtypes(dv_dtype_of(self), DV_COMPLEX64));
}
