/* Copying elements between tensors, and from and to the caller's buffers. */
#include "loops/copy.h"

#include <inttypes.h>

static dv_elements run_of(const dv_iterator *iterator, int operand, dv_dtype dtype) {
    return (dv_elements){iterator->data[operand], iterator->step[operand], dtype};
}

/* The dtype that holds a scalar's value without loss. */
static dv_dtype exact_dtype(dv_scalar value) {
    if (value.kind >= DV_SCALAR_FLOAT)
        return value.kind == DV_SCALAR_FLOAT ? DV_FLOAT64 : DV_COMPLEX128;
    return DV_INT64;
}

void dv_fill_elements(dv_tensor *target, dv_scalar value) {
    if (!target || !target->data)
        return;
    union {
        int64_t integer;
        double parts[2];
        double _Complex number;
    } exact = {.parts = {value.real, value.imaginary}};
    if (value.kind < DV_SCALAR_FLOAT)
        exact.integer = value.integer;
    dv_elements source = {(char *)&exact, 0, exact_dtype(value)};
    dv_iterator it;
    for (dv_iterate(&it, dv_sizes_of(target), DV_TENSORS(target)); dv_next_run(&it);)
        dv_convert_elements(run_of(&it, 0, target->dtype), source, it.length);
}

dv_tensor *dv_wrap_number(dv_scope *scope, dv_scalar value) {
    if (value.kind == DV_SCALAR_NONE)
        return dv_fail(scope, DV_ERROR_ARGUMENT, "a number is required, but none was given");
    dv_dtype dtype = value.kind == DV_SCALAR_BOOL ? DV_BOOL : exact_dtype(value);
    dv_tensor *tensor = dv_new_tensor(scope, dtype, DV_EMPTY(dv_ints));
    if (!tensor)
        return NULL;
    dv_fill_elements(tensor, value);
    tensor->is_wrapped_number = true;
    return tensor;
}

dv_tensor *dv_copy_of_elements(dv_scope *scope, const dv_tensor *source, dv_dtype dtype) {
    dv_tensor *copy = dv_new_tensor(scope, dtype, dv_shape(source));
    dv_copy_elements(scope, copy, source);
    return dv_is_usable(scope) ? copy : NULL;
}

dv_tensor *dv_packed(dv_scope *scope, dv_tensor *tensor, dv_dtype dtype) {
    if (!dv_check_has_elements(scope, tensor, "tensor"))
        return NULL;
    if (tensor->is_contiguous && tensor->dtype == dtype)
        return tensor;
    return dv_copy_of_elements(scope, tensor, dtype);
}

dv_tensor *dv_from_data(dv_scope *scope, dv_dtype dtype, const void *values, dv_ints shape) {
    if (!dv_is_usable(scope))
        return NULL;
    dv_tensor *tensor = dv_new_tensor(scope, dtype, shape);
    if (!tensor || !dv_check_list(scope, values, tensor->numel, "values")) {
        dv_explain_error(scope, "from_data");
        return NULL;
    }
    /* Foreign booleans may be any byte, while ours must be 0 or 1. */
    int64_t step = dv_element_sizes[dtype];
    dv_elements source = {(char *)values, step, dtype == DV_BOOL ? DV_UINT8 : dtype};
    if (tensor->numel > 0)
        dv_convert_elements((dv_elements){tensor->data, step, dtype}, source, tensor->numel);
    return tensor;
}

dv_tensor *dv_from_f32(dv_scope *scope, const float *values, dv_ints shape) {
    return dv_from_data(scope, DV_FLOAT32, values, shape);
}

dv_tensor *dv_from_f64(dv_scope *scope, const double *values, dv_ints shape) {
    return dv_from_data(scope, DV_FLOAT64, values, shape);
}

dv_tensor *dv_from_i64(dv_scope *scope, const int64_t *values, dv_ints shape) {
    return dv_from_data(scope, DV_INT64, values, shape);
}

dv_tensor *dv_from_c64(dv_scope *scope, const dv_complex64 *values, dv_ints shape) {
    return dv_from_data(scope, DV_COMPLEX64, values, shape);
}

dv_tensor *dv_from_c128(dv_scope *scope, const dv_complex128 *values, dv_ints shape) {
    return dv_from_data(scope, DV_COMPLEX128, values, shape);
}

dv_status dv_read(dv_scope *scope, const dv_tensor *tensor, dv_dtype dtype, void *values,
                  int64_t count) {
    if (!dv_is_usable(scope))
        return dv_scope_status(scope);
    if (!dv_check_has_elements(scope, tensor, "tensor") ||
        !dv_check_list(scope, values, count, "values") ||
        dv_checked_numel(scope, dtype, dv_sizes_of(tensor)) < 0)
        return dv_explain_error(scope, "read");
    if (count != tensor->numel) {
        dv_fail(scope, DV_ERROR_ARGUMENT, "read: %s has %" PRId64 " elements, not %" PRId64,
                dv_describe(tensor).text, tensor->numel, count);
        return scope->status;
    }
    dv_elements target = {values, dv_element_sizes[dtype], dtype};
    dv_iterator it;
    for (dv_iterate(&it, dv_sizes_of(tensor), DV_TENSORS((dv_tensor *)tensor)); dv_next_run(&it);) {
        dv_convert_elements(target, run_of(&it, 0, tensor->dtype), it.length);
        target.data += it.length * target.step;
    }
    return DV_OK;
}

dv_status dv_read_f32(dv_scope *scope, const dv_tensor *tensor, float *values, int64_t count) {
    return dv_read(scope, tensor, DV_FLOAT32, values, count);
}

dv_status dv_read_f64(dv_scope *scope, const dv_tensor *tensor, double *values, int64_t count) {
    return dv_read(scope, tensor, DV_FLOAT64, values, count);
}

dv_status dv_read_i64(dv_scope *scope, const dv_tensor *tensor, int64_t *values, int64_t count) {
    return dv_read(scope, tensor, DV_INT64, values, count);
}

dv_status dv_read_c64(dv_scope *scope, const dv_tensor *tensor, dv_complex64 *values,
                      int64_t count) {
    return dv_read(scope, tensor, DV_COMPLEX64, values, count);
}

dv_status dv_read_c128(dv_scope *scope, const dv_tensor *tensor, dv_complex128 *values,
                       int64_t count) {
    return dv_read(scope, tensor, DV_COMPLEX128, values, count);
}

dv_status dv_item(dv_scope *scope, const dv_tensor *tensor, double *value) {
    if (dv_dtype_is_complex(dv_dtype_of(tensor)))
        dv_fail(scope, DV_ERROR_ARGUMENT, "item: %s is not real; use dv_read_c128",
                dv_describe(tensor).text);
    return dv_read_f64(scope, tensor, value, 1);
}
