#include "engine/call/ops.h"
#include "transforms/vmap/vmap.h"

extern const dv_op dv_op_as_strided, dv_op_copy_, dv_op_permute, dv_op_reshape, dv_op_stack,
    dv_op_unbind;

dv_ints dv_joined_shapes(dv_scope *scope, dv_ints first, dv_ints second) {
    int64_t *sizes = dv_scratch(scope, first.count + second.count, sizeof *sizes);
    if (!sizes)
        return DV_EMPTY(dv_ints);
    for (int64_t dim = 0; dim < first.count + second.count; dim++)
        sizes[dim] = dim < first.count ? first.items[dim] : second.items[dim - first.count];
    return (dv_ints){sizes, first.count + second.count};
}

dv_tensor *dv_reshape_if_needed(dv_scope *scope, dv_tensor *tensor, dv_ints shape) {
    if (tensor && dv_shapes_equal(dv_sizes_of(tensor), shape))
        return tensor;
    return DV_CALL(scope, dv_op_reshape, {.tensor = tensor}, {.ints = shape}).tensor;
}

dv_tensor *dv_permuted(dv_scope *scope, dv_tensor *tensor, dv_ints dims) {
    return DV_CALL(scope, dv_op_permute, {.tensor = tensor}, {.ints = dims}).tensor;
}

dv_tensor *dv_move_dim_if_needed(dv_scope *scope, dv_tensor *tensor, int64_t from, int64_t to) {
    if (!tensor || from == to)
        return tensor;
    int64_t dims[DV_MAX_RANK];
    for (int64_t dim = 0; dim < tensor->rank; dim++) {
        int64_t among_others = dim - (dim > to);
        dims[dim] = dim == to ? from : among_others + (among_others >= from);
    }
    return dv_permuted(scope, tensor, (dv_ints){dims, tensor->rank});
}

/* Reshapes `count` dimensions, from `dim` on, to `sizes`. */
static dv_tensor *reshape_part(dv_scope *scope, dv_tensor *tensor, int64_t dim, int64_t count,
                               dv_ints sizes) {
    dv_ints start = dv_joined_shapes(scope, (dv_ints){tensor->sizes, dim}, sizes);
    dv_ints rest = dv_without_first(dv_sizes_of(tensor), dim + count);
    return dv_reshape_if_needed(scope, tensor, dv_joined_shapes(scope, start, rest));
}

dv_tensor *dv_merge_dims(dv_scope *scope, dv_tensor *tensor, int64_t dim) {
    if (!tensor)
        return NULL;
    return reshape_part(scope, tensor, dim, 2,
                        DV_SHAPE(tensor->sizes[dim] * tensor->sizes[dim + 1]));
}

dv_tensor *dv_split_dim(dv_scope *scope, dv_tensor *tensor, int64_t dim, int64_t outer_size,
                        int64_t inner_size) {
    return tensor ? reshape_part(scope, tensor, dim, 1, DV_SHAPE(outer_size, inner_size)) : NULL;
}

dv_tensor *dv_strided_view(dv_scope *scope, dv_tensor *tensor, dv_ints shape, dv_ints strides,
                           int64_t offset) {
    return DV_CALL(scope, dv_op_as_strided, {.tensor = tensor}, {.ints = shape}, {.ints = strides},
                   {.scalar = dv_int(offset)})
        .tensor;
}

dv_tensors dv_unstacked(dv_scope *scope, dv_tensor *tensor) {
    return DV_CALL(scope, dv_op_unbind, {.tensor = tensor}).tensors;
}

dv_tensor *dv_stacked(dv_scope *scope, dv_tensors tensors) {
    return DV_CALL(scope, dv_op_stack, {.tensors = tensors}).tensor;
}

void dv_recorded_write(dv_scope *scope, dv_tensor *target, dv_tensor *values) {
    DV_CALL(scope, dv_op_copy_, {.tensor = target}, {.tensor = values});
}
