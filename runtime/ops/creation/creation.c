/* Tensors made from numbers alone. */
#include "ops/support.h"

#include <math.h>
#include <string.h>

static dv_dtype default_dtype(dv_scalar value) {
    switch (value.kind) {
    case DV_SCALAR_BOOL:
        return DV_BOOL;
    case DV_SCALAR_INT:
        return DV_INT64;
    case DV_SCALAR_COMPLEX:
        return DV_COMPLEX64;
    default:
        return DV_FLOAT32;
    }
}

dv_tensor *dv_full_cpu(dv_scope *scope, dv_ints size, dv_scalar fill_value, dv_dtype dtype) {
    dtype = dv_dtype_or(dtype, default_dtype(fill_value));
    if (fill_value.imaginary != 0 && !dv_dtype_is_complex(dtype))
        return DV_REJECT(scope, "%s cannot hold a complex value", dv_dtype_name(dtype));
    dv_tensor *result = dv_new_tensor(scope, dtype, size);
    if (result)
        dv_fill_elements(result, fill_value);
    return result;
}

dv_tensor *dv_eye_cpu(dv_scope *scope, int64_t n, int64_t m, dv_dtype dtype) {
    dv_tensor *result = dv_new_zeroed(scope, dv_dtype_or(dtype, DV_FLOAT32), DV_SHAPE(n, m));
    if (dv_numel(result) == 0)
        return result;
    dv_tensor *diagonal = dv_new_view(scope, result, DV_SHAPE(n < m ? n : m), DV_INTS(m + 1), 0);
    if (diagonal)
        dv_fill_elements(diagonal, dv_int(1));
    return result;
}

static dv_tensor *reject_range(dv_scope *scope, double start, double end, double step) {
    return DV_REJECT(scope, "cannot count from %g to %g in steps of %g", start, end, step);
}

/* Unsigned arithmetic is exact over the whole range of int64, where `end - start` can overflow. */
static dv_tensor *integer_range(dv_scope *scope, int64_t start, int64_t end, int64_t step) {
    if (step == 0 || (step > 0 ? end < start : end > start))
        return reject_range(scope, (double)start, (double)end, (double)step);
    uint64_t distance = (uint64_t)end - (uint64_t)start, stride = (uint64_t)step;
    if (step < 0) {
        distance = -distance;
        stride = -stride;
    }
    uint64_t count = distance == 0 ? 0 : (distance - 1) / stride + 1;
    if (count > INT64_MAX)
        return reject_range(scope, (double)start, (double)end, (double)step);
    dv_tensor *result = dv_new_tensor(scope, DV_INT64, DV_SHAPE((int64_t)count));
    if (!result)
        return NULL;
    uint64_t *values = dv_data(result);
    for (uint64_t i = 0; i < count; i++)
        values[i] = (uint64_t)start + i * (uint64_t)step;
    return result;
}

static dv_tensor *floating_range(dv_scope *scope, double start, double end, double step) {
    double steps = (end - start) / step;
    if (!(steps >= 0 && steps < 0x1p63) || !isfinite(step))
        return reject_range(scope, start, end, step);
    int64_t count = (int64_t)ceil(steps);
    dv_tensor *result = dv_new_tensor(scope, DV_FLOAT64, DV_SHAPE(count));
    if (!result)
        return NULL;
    double *values = dv_data(result);
    for (int64_t i = 0; i < count; i++)
        values[i] = start + (double)i * step;
    return result;
}

dv_tensor *dv_arange_cpu(dv_scope *scope, dv_scalar start, dv_scalar end, dv_scalar step,
                         dv_dtype dtype) {
    if (start.imaginary != 0 || end.imaginary != 0 || step.imaginary != 0)
        return DV_REJECT(scope, "the bounds and the step must be real");
    bool integral =
        start.kind < DV_SCALAR_FLOAT && end.kind < DV_SCALAR_FLOAT && step.kind < DV_SCALAR_FLOAT;
    dv_tensor *range = integral ? integer_range(scope, start.integer, end.integer, step.integer)
                                : floating_range(scope, dv_scalar_to_float(start),
                                                 dv_scalar_to_float(end), dv_scalar_to_float(step));
    dtype = dv_dtype_or(dtype, integral ? DV_INT64 : DV_FLOAT32);
    return range ? dv_packed(scope, range, dtype) : NULL;
}

dv_ints dv_character_codes_cpu(dv_scope *scope, const char *text) {
    int64_t count = (int64_t)strlen(text);
    int64_t *codes = dv_scratch(scope, count, sizeof *codes);
    for (int64_t i = 0; codes && i < count; i++)
        codes[i] = (unsigned char)text[i];
    return codes ? (dv_ints){codes, count} : DV_EMPTY(dv_ints);
}

dv_tensor *dv_integers_cpu(dv_scope *scope, dv_ints values) {
    return dv_from_i64(scope, values.items, DV_SHAPE(values.count));
}
