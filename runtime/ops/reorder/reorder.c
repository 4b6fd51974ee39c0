/* Reversing and rotating dimensions. */
#include "heap/tensor.h"
#include "ops/support.h"

/* The inner loop has a constant length, so compilers turn it into vector code. A processor does not
 * foresee the jump from one line's start to the next one's end, so that line is fetched meanwhile.
 */
#define DEFINE_REVERSAL(enumerator, name, type)                                                    \
    static void reverse_##name(void *restrict target, const void *restrict source, int64_t length, \
                               int64_t ahead) {                                                    \
        enum { STRETCH = 16 };                                                                     \
        const type *end = (const type *)source + length;                                           \
        int64_t i = 0;                                                                             \
        for (; i + STRETCH <= length; i += STRETCH) {                                              \
            __builtin_prefetch((const type *)source + ahead + i);                                  \
            _Pragma("GCC unroll 16") for (int k = 0; k < STRETCH; k++)((type *)target)[i + k] =    \
                end[-1 - i - k];                                                                   \
        }                                                                                          \
        for (; i < length; i++)                                                                    \
            ((type *)target)[i] = end[-1 - i];                                                     \
    }
DV_FLOATING_DTYPES(DEFINE_REVERSAL)

/* Only a copy may read such a header, as its strides can be negative. */
static dv_tensor *walked_backwards(dv_scope *scope, const dv_tensor *tensor, const bool *dims) {
    dv_geometry view = dv_geometry_of(tensor);
    for (int64_t dim = 0; dim < view.rank; dim++) {
        view.offset += dims[dim] ? (view.sizes[dim] - 1) * view.strides[dim] : 0;
        view.strides[dim] *= dims[dim] && view.sizes[dim] > 1 ? -1 : 1;
    }
    return dv_new_header(scope, tensor->storage, tensor->dtype, dv_geometry_shape(&view),
                         view.strides, view.offset);
}

/* One copy, in which the result is written backwards. But its last dimension is contiguous, so that
 * is read backwards. */
dv_tensor *dv_flip_cpu(dv_scope *scope, dv_tensor *self, dv_ints dims) {
    bool written[DV_MAX_RANK], read[DV_MAX_RANK] = {false};
    if (!dv_mark_dimensions(scope, dims, dv_rank(self), written))
        return NULL;
    if (dv_numel(self) <= 1)
        return dv_clone_cpu(scope, self);
    int64_t last = dv_rank(self) - 1;
    bool reverses_runs =
        written[last] && dv_strides(self).items[last] == 1 && dv_dtype_is_floating(self->dtype);
    read[last] = written[last] && !reverses_runs;
    written[last] = false;
    dv_tensor *result = dv_new_tensor(scope, self->dtype, dv_shape(self));
    dv_tensor *target = result ? walked_backwards(scope, result, written) : NULL;
    dv_tensor *source = walked_backwards(scope, self, read);
    if (dv_failed(scope))
        return NULL;
    if (!reverses_runs) {
        dv_copy_elements(scope, target, source);
        return result;
    }
    dv_iterator run;
    for (dv_iterate_lines(&run, dv_shape(self), DV_TENSORS(target, source), last);
         dv_next_run(&run);)
        (self->dtype == DV_FLOAT32 ? reverse_float32 : reverse_float64)(
            run.data[0], run.data[1], run.length,
            self->is_contiguous && run.runs_left > 0 ? run.length : 0);
    return result;
}

static dv_tensor *part_of(dv_scope *scope, const dv_tensor *tensor, int64_t dim, int64_t start,
                          int64_t length) {
    dv_geometry part = dv_geometry_of(tensor);
    part.offset += start * part.strides[dim];
    part.sizes[dim] = length;
    return dv_view_with_geometry(scope, tensor, &part);
}

static void copy_part(dv_scope *scope, dv_tensor *target, int64_t to, const dv_tensor *source,
                      int64_t from, int64_t dim, int64_t length) {
    if (dv_failed(scope))
        return;
    target = part_of(scope, target, dim, to, length);
    source = part_of(scope, source, dim, from, length);
    if (target && source)
        dv_copy_elements(scope, target, source);
}

static dv_tensor *rotate(dv_scope *scope, dv_tensor *tensor, int64_t dim, int64_t shift) {
    dim = dv_wrap_dim(scope, dim, dv_rank(tensor));
    if (dv_failed(scope))
        return NULL;
    int64_t length = dv_line_length(tensor, dim);
    shift = dv_numel(tensor) > 0 ? shift % length : 0;
    if (shift == 0)
        return dv_clone_cpu(scope, tensor);
    shift += shift < 0 ? length : 0;
    dv_tensor *result = dv_new_tensor(scope, dv_dtype_of(tensor), dv_shape(tensor));
    copy_part(scope, result, shift, tensor, 0, dim, length - shift);
    copy_part(scope, result, 0, tensor, length - shift, dim, shift);
    return result;
}

/* With no dimensions, it is the row-major flattening that rotates. */
dv_tensor *dv_roll_cpu(dv_scope *scope, dv_tensor *self, dv_ints shifts, dv_ints dims) {
    if (shifts.count != (dims.count > 0 ? dims.count : 1))
        return DV_REJECT(scope, "shifts %s do not match dimensions %s",
                         dv_describe_ints(shifts).text, dv_describe_ints(dims).text);
    dv_tensor *result = self;
    for (int64_t i = 0; i < dims.count; i++)
        result = rotate(scope, result, dims.items[i], shifts.items[i]);
    if (dims.count > 0)
        return result;
    result = dv_packed(scope, self, dv_dtype_of(self));
    result = result ? dv_view_cpu(scope, result, DV_SHAPE(dv_numel(self))) : NULL;
    result = rotate(scope, result, 0, shifts.items[0]);
    return result ? dv_view_cpu(scope, result, dv_shape(self)) : NULL;
}
