/* The running sums of complex numbers, which work in complex128. */
#include "ops/scan/complex_scan.h"

#include <derivc/generated/element.h>

#define VALUE(i) DV_AT(dv_complex128, *line, 0, i)
#define FACTOR(i) DV_AT(dv_complex128, *line, 1, i)

static void running_sum(const dv_iterator *line) {
    for (int64_t i = 1; i < line->length; i++)
        VALUE(i) += VALUE(i - 1);
}

static void scan_forwards(const dv_iterator *line) {
    for (int64_t i = 1; i < line->length; i++)
        VALUE(i) += dv_complex_product(FACTOR(i), VALUE(i - 1));
}

static void scan_backwards(const dv_iterator *line) {
    for (int64_t i = line->length - 1; i > 0; i--)
        VALUE(i - 1) += dv_complex_product(FACTOR(i), VALUE(i));
}

dv_tensor *dv_scan_complex(dv_scope *scope, dv_scan_kind kind, dv_tensor *self, dv_tensor *factors,
                           int64_t dim) {
    static void (*const scans[])(const dv_iterator *) = {
        [DV_RUNNING_SUM] = running_sum,
        [DV_LINKED_FORWARDS] = scan_forwards,
        [DV_LINKED_BACKWARDS] = scan_backwards,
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
