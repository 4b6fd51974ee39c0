/* Arithmetic on shapes and strides. */
#include "heap/tensor.h"

#include <inttypes.h>

static bool is_dtype(dv_dtype dtype) {
    return dtype != DV_NO_DTYPE && (unsigned)dtype < DV_DTYPE_COUNT;
}

/* `size` is the one at which the shape went wrong, if nothing else is. */
static __attribute__((cold, noinline)) int64_t refuse(dv_scope *scope, dv_dtype dtype,
                                                      dv_ints shape, int64_t size) {
    if (!dv_check_list(scope, shape.items, shape.count, "shape"))
        return -1;
    if (!is_dtype(dtype))
        dv_fail(scope, DV_ERROR_ARGUMENT, "%d is not a dtype", (int)dtype);
    else if (shape.count > DV_MAX_RANK)
        dv_fail(scope, DV_ERROR_ARGUMENT, "a tensor has at most %d dimensions, not %" PRId64,
                DV_MAX_RANK, shape.count);
    else
        dv_fail(scope, DV_ERROR_ARGUMENT, "the shape %s %s", dv_describe_ints(shape).text,
                size < 0 ? "has a negative size" : "is too large");
    return -1;
}

int64_t dv_checked_numel(dv_scope *scope, dv_dtype dtype, dv_ints shape) {
    if (!dv_is_usable(scope) || !is_dtype(dtype) || (uint64_t)shape.count > DV_MAX_RANK ||
        (!shape.items && shape.count))
        return refuse(scope, dtype, shape, 0);
    /* The other sizes of an empty tensor still multiply into its strides, so they must fit too. */
    int64_t numel = 1;
    int64_t bytes = dv_element_sizes[dtype];
    for (int64_t dim = 0; dim < shape.count; dim++) {
        int64_t size = shape.items[dim];
        if (size < 0 || __builtin_mul_overflow(bytes, size ? size : 1, &bytes) ||
            bytes > PTRDIFF_MAX / 2)
            return refuse(scope, dtype, shape, size);
        numel *= size;
    }
    return numel;
}

void dv_row_major_strides(dv_ints shape, int64_t *strides) {
    int64_t stride = 1;
    for (int64_t dim = shape.count; dim-- > 0;) {
        strides[dim] = stride;
        stride *= shape.items[dim] ? shape.items[dim] : 1;
    }
}

int64_t dv_wrap_dim(dv_scope *scope, int64_t dim, int64_t rank) {
    int64_t count = rank > 0 ? rank : 1;
    if (dim >= -count && dim < count)
        return dim < 0 ? dim + count : dim;
    dv_fail(scope, DV_ERROR_ARGUMENT,
            "dimension %" PRId64 " is out of range; expected %" PRId64 " to %" PRId64, dim, -count,
            count - 1);
    return 0;
}

/* The size `distance` places before the end; a shape is padded in front with 1. */
static int64_t size_from_end(dv_ints shape, int64_t distance) {
    return distance <= shape.count ? shape.items[shape.count - distance] : 1;
}

bool dv_shape_broadcasts_to(dv_ints shape, dv_ints target) {
    for (int64_t distance = 1; distance <= shape.count; distance++) {
        int64_t size = size_from_end(shape, distance);
        if (size != 1 && size != size_from_end(target, distance))
            return false;
    }
    return shape.count <= target.count;
}

dv_ints dv_broadcast_shapes(dv_scope *scope, dv_ints left, dv_ints right) {
    int64_t rank = left.count > right.count ? left.count : right.count;
    int64_t *sizes = dv_scratch(scope, rank, sizeof *sizes);
    if (!sizes)
        return DV_EMPTY(dv_ints);
    for (int64_t distance = 1; distance <= rank; distance++) {
        int64_t left_size = size_from_end(left, distance);
        int64_t right_size = size_from_end(right, distance);
        if (left_size != right_size && left_size != 1 && right_size != 1) {
            dv_fail(scope, DV_ERROR_ARGUMENT, "the shapes %s and %s do not broadcast",
                    dv_describe_ints(left).text, dv_describe_ints(right).text);
            return DV_EMPTY(dv_ints);
        }
        sizes[rank - distance] = left_size == 1 ? right_size : left_size;
    }
    return (dv_ints){sizes, rank};
}

int dv_dims_by_stride(const dv_tensor *tensor, int *dims) {
    const int64_t *strides = dv_strides_of(tensor);
    int count = 0;
    for (int dim = 0; dim < tensor->rank; dim++) {
        if (tensor->sizes[dim] <= 1)
            continue;
        int place = count++;
        for (; place > 0 && strides[dims[place - 1]] < strides[dim]; place--)
            dims[place] = dims[place - 1];
        dims[place] = dim;
    }
    return count;
}

bool dv_may_overlap_itself(const dv_tensor *tensor) {
    if (tensor->is_contiguous)
        return false;
    int dims[DV_MAX_RANK];
    int64_t reach = 0;
    for (int i = dv_dims_by_stride(tensor, dims); i-- > 0;) {
        int64_t stride = dv_strides_of(tensor)[dims[i]];
        if (stride <= reach)
            return true;
        reach += (tensor->sizes[dims[i]] - 1) * stride;
    }
    return false;
}

bool dv_have_same_elements(const dv_tensor *left, const dv_tensor *right) {
    return left->data == right->data && left->dtype == right->dtype &&
           dv_shapes_equal(dv_sizes_of(left), dv_sizes_of(right)) &&
           dv_shapes_equal(dv_strides(left), dv_strides(right));
}
