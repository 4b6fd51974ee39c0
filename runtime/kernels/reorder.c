/* Reversing and rotating dimensions. */
#include "remap.h"
#include "support.h"

static int64_t reverse(int64_t position, int64_t length) {
    return length - 1 - position;
}

static int64_t wrap_around(int64_t position, int64_t length) {
    position %= length;
    return position < 0 ? position + length : position;
}

dv_tensor *dv_flip_cpu(dv_scope *scope, dv_tensor *self, dv_ints dims) {
    bool flipped[DV_MAX_RANK];
    if (!dv_mark_dimensions(scope, dims, dv_rank(self), flipped))
        return NULL;
    dv_tensor *result = self;
    for (int64_t dim = 0; dim < dv_rank(self); dim++) {
        int64_t length = dv_line_length(self, dim);
        if (flipped[dim])
            result = dv_remap(scope, result, (dv_remapping){dim, length, length, 0, reverse});
    }
    return result == self ? dv_clone_cpu(scope, self) : result;
}

static dv_tensor *rotate(dv_scope *scope, dv_tensor *tensor, int64_t dim, int64_t shift) {
    dim = dv_wrap_dim(scope, dim, dv_rank(tensor));
    if (dv_failed(scope))
        return NULL;
    int64_t length = dv_line_length(tensor, dim);
    shift = length > 0 ? shift % length : 0;
    return dv_remap(scope, tensor, (dv_remapping){dim, length, length, shift, wrap_around});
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
