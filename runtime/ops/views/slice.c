/* Views of a part of one dimension, and the kernels that put such a part back. */
#include "ops/support.h"

/* Makes `*dim` a dimension that `self` really has. */
static bool resolve_dimension(dv_scope *scope, const dv_tensor *self, int64_t *dim) {
    if (!DV_REQUIRE(scope, dv_rank(self) > 0, "%s has no dimensions", dv_describe(self).text))
        return false;
    *dim = dv_wrap_dim(scope, *dim, dv_rank(self));
    return !dv_failed(scope);
}

static dv_geometry narrowed(const dv_tensor *self, int64_t dim, int64_t start, int64_t length) {
    dv_geometry view = dv_geometry_of(self);
    view.offset += start * view.strides[dim];
    view.sizes[dim] = length;
    return view;
}

dv_tensor *dv_select_cpu(dv_scope *scope, dv_tensor *self, int64_t dim, int64_t index) {
    if (!resolve_dimension(scope, self, &dim))
        return NULL;
    int64_t size = dv_line_length(self, dim);
    if (index < -size || index >= size)
        return DV_REJECT(scope, "index %" PRId64 " is out of range for dimension %" PRId64 " of %s",
                         index, dim, dv_describe(self).text);
    dv_geometry view = narrowed(self, dim, index < 0 ? index + size : index, 1);
    dv_remove_dimension(&view, dim);
    return dv_view_with_geometry(scope, self, &view);
}

/* As in Python, a negative bound counts from the end, and one out of range is clamped. */
static int64_t resolve_bound(dv_scalar given, int64_t fallback, int64_t size) {
    int64_t bound = given.kind == DV_SCALAR_NONE ? fallback : dv_scalar_to_int(given);
    if (bound < 0)
        return bound < -size ? 0 : bound + size;
    return bound > size ? size : bound;
}

dv_tensor *dv_slice_cpu(dv_scope *scope, dv_tensor *self, int64_t dim, dv_scalar start,
                        dv_scalar end, int64_t step) {
    if (!resolve_dimension(scope, self, &dim))
        return NULL;
    if (step <= 0)
        return DV_REJECT(scope, "the step must be positive, but is %" PRId64, step);
    int64_t size = dv_line_length(self, dim);
    int64_t first = resolve_bound(start, 0, size), last = resolve_bound(end, size, size);
    int64_t length = last > first ? (last - first - 1) / step + 1 : 0;
    dv_geometry view = narrowed(self, dim, first, length);
    if (length > 1) /* otherwise the step is never taken, and may be large enough to overflow */
        view.strides[dim] *= step;
    return dv_view_with_geometry(scope, self, &view);
}

dv_tensor *dv_select_backward_cpu(dv_scope *scope, dv_tensor *grad_output, dv_ints input_sizes,
                                  int64_t dim, int64_t index) {
    dv_tensor *whole = dv_new_zeroed(scope, dv_dtype_of(grad_output), input_sizes);
    dv_tensor *part = whole ? dv_select_cpu(scope, whole, dim, index) : NULL;
    return dv_overwrite_part(scope, whole, part, "grad_output", grad_output);
}

dv_tensor *dv_slice_backward_cpu(dv_scope *scope, dv_tensor *grad_output, dv_ints input_sizes,
                                 int64_t dim, int64_t start, int64_t end, int64_t step) {
    dv_tensor *whole = dv_new_zeroed(scope, dv_dtype_of(grad_output), input_sizes);
    dv_tensor *part =
        whole ? dv_slice_cpu(scope, whole, dim, dv_int(start), dv_int(end), step) : NULL;
    return dv_overwrite_part(scope, whole, part, "grad_output", grad_output);
}

dv_tensor *dv_select_scatter_cpu(dv_scope *scope, dv_tensor *self, dv_tensor *src, int64_t dim,
                                 int64_t index) {
    dv_tensor *whole = dv_clone_cpu(scope, self);
    dv_tensor *part = whole ? dv_select_cpu(scope, whole, dim, index) : NULL;
    return dv_overwrite_part(scope, whole, part, "src", src);
}

dv_tensor *dv_slice_scatter_cpu(dv_scope *scope, dv_tensor *self, dv_tensor *src, int64_t dim,
                                dv_scalar start, dv_scalar end, int64_t step) {
    dv_tensor *whole = dv_clone_cpu(scope, self);
    dv_tensor *part = whole ? dv_slice_cpu(scope, whole, dim, start, end, step) : NULL;
    return dv_overwrite_part(scope, whole, part, "src", src);
}

static bool adds_up_to(dv_ints lengths, int64_t total) {
    for (int64_t i = 0; i < lengths.count; i++) {
        if (lengths.items[i] < 0 || lengths.items[i] > total)
            return false;
        total -= lengths.items[i];
    }
    return total == 0;
}

dv_tensors dv_split_with_sizes_cpu(dv_scope *scope, dv_tensor *self, dv_ints split_sizes,
                                   int64_t dim) {
    if (!resolve_dimension(scope, self, &dim) ||
        !DV_REQUIRE(scope, adds_up_to(split_sizes, dv_line_length(self, dim)),
                    "dimension %" PRId64 " of %s cannot be split into %s", dim,
                    dv_describe(self).text, dv_describe_ints(split_sizes).text))
        return DV_EMPTY(dv_tensors);
    dv_tensor **pieces = dv_scratch(scope, split_sizes.count, sizeof *pieces);
    for (int64_t i = 0, start = 0; i < split_sizes.count && !dv_failed(scope); i++) {
        dv_geometry view = narrowed(self, dim, start, split_sizes.items[i]);
        pieces[i] = dv_view_with_geometry(scope, self, &view);
        start += split_sizes.items[i];
    }
    return (dv_tensors){pieces, split_sizes.count};
}

dv_tensors dv_split_cpu(dv_scope *scope, dv_tensor *self, int64_t split_size, int64_t dim) {
    if (!resolve_dimension(scope, self, &dim))
        return DV_EMPTY(dv_tensors);
    int64_t size = dv_line_length(self, dim);
    if (!DV_REQUIRE(scope, split_size > 0 || (split_size == 0 && size == 0),
                    "dimension %" PRId64 " of %s cannot be split into pieces of %" PRId64, dim,
                    dv_describe(self).text, split_size))
        return DV_EMPTY(dv_tensors);
    int64_t count = size == 0 ? 1 : (size - 1) / split_size + 1;
    int64_t *lengths = dv_scratch(scope, count, sizeof *lengths);
    if (!lengths)
        return DV_EMPTY(dv_tensors);
    for (int64_t i = 0; i < count; i++)
        lengths[i] = i < count - 1 ? split_size : size - i * split_size;
    return dv_split_with_sizes_cpu(scope, self, (dv_ints){lengths, count}, dim);
}

dv_tensors dv_unbind_cpu(dv_scope *scope, dv_tensor *self, int64_t dim) {
    if (!resolve_dimension(scope, self, &dim))
        return DV_EMPTY(dv_tensors);
    int64_t count = dv_line_length(self, dim);
    dv_tensor **pieces = dv_scratch(scope, count, sizeof *pieces);
    for (int64_t i = 0; i < count && !dv_failed(scope); i++)
        pieces[i] = dv_select_cpu(scope, self, dim, i);
    return (dv_tensors){pieces, count};
}
