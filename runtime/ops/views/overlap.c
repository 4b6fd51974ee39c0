/* Views whose elements can overlap. */
#include "ops/support.h"

dv_tensor *dv_unfold_cpu(dv_scope *scope, dv_tensor *self, int64_t dimension, int64_t size,
                         int64_t step) {
    dv_geometry view = dv_geometry_of(self);
    int64_t dim = dv_wrap_dim(scope, dimension, view.rank);
    if (dv_failed(scope) || !dv_require_rank_fits(scope, view.rank + 1))
        return NULL;
    int64_t length = dv_line_length(self, dim), stride = view.strides[dim], count;
    if (size < 0 || size > length || step <= 0 ||
        __builtin_add_overflow((length - size) / step, 1, &count))
        return DV_REJECT(scope,
                         "dimension %" PRId64 " of %s has no windows of size %" PRId64
                         " and step %" PRId64,
                         dim, dv_describe(self).text, size, step);
    view.sizes[dim] = count;
    if (count > 1)
        view.strides[dim] *= step;
    /* With no dimensions in `self`, this takes the place of the count of windows. */
    view.sizes[view.rank] = size;
    view.strides[view.rank++] = stride;
    return dv_view_with_geometry(scope, self, &view);
}

dv_tensor *dv_as_strided_cpu(dv_scope *scope, dv_tensor *self, dv_ints size, dv_ints stride,
                             dv_scalar storage_offset) {
    if (size.count != stride.count)
        return DV_REJECT(scope, "size %s and stride %s differ in length",
                         dv_describe_ints(size).text, dv_describe_ints(stride).text);
    bool given = storage_offset.kind != DV_SCALAR_NONE;
    return dv_new_view(scope, self, size, stride,
                       given ? dv_scalar_to_int(storage_offset) : dv_storage_offset(self));
}
