/* Diagonals and triangles. */
#include "ops/support.h"

#include <string.h>

static int64_t clamp(int64_t value, int64_t low, int64_t high) {
    return value < low ? low : value > high ? high : value;
}

dv_tensor *dv_diagonal_cpu(dv_scope *scope, dv_tensor *self, int64_t offset, int64_t dim1,
                           int64_t dim2) {
    dv_geometry view = dv_geometry_of(self);
    dim1 = dv_wrap_dim(scope, dim1, view.rank);
    dim2 = dv_wrap_dim(scope, dim2, view.rank);
    if (dv_failed(scope) || !DV_REQUIRE(scope, dim1 != dim2, "needs two different dimensions of %s",
                                        dv_describe(self).text))
        return NULL;
    int64_t first_row = -clamp(offset, -view.sizes[dim1], 0);
    int64_t first_column = clamp(offset, 0, view.sizes[dim2]);
    int64_t length = clamp(view.sizes[dim1] - first_row, 0, view.sizes[dim2] - first_column);
    int64_t stride = length > 1 ? view.strides[dim1] + view.strides[dim2] : 1;
    if (length > 0)
        view.offset += first_row * view.strides[dim1] + first_column * view.strides[dim2];
    dv_remove_dimension(&view, dim1 > dim2 ? dim1 : dim2);
    dv_remove_dimension(&view, dim1 > dim2 ? dim2 : dim1);
    view.sizes[view.rank] = length;
    view.strides[view.rank++] = stride;
    return dv_view_with_geometry(scope, self, &view);
}

dv_tensor *dv_diagonal_backward_cpu(dv_scope *scope, dv_tensor *grad_output, dv_ints input_sizes,
                                    int64_t offset, int64_t dim1, int64_t dim2) {
    dv_tensor *whole = dv_new_zeroed(scope, dv_dtype_of(grad_output), input_sizes);
    dv_tensor *part = whole ? dv_diagonal_cpu(scope, whole, offset, dim1, dim2) : NULL;
    return dv_overwrite_part(scope, whole, part, "grad_output", grad_output);
}

dv_tensor *dv_diagonal_scatter_cpu(dv_scope *scope, dv_tensor *self, dv_tensor *src, int64_t offset,
                                   int64_t dim1, int64_t dim2) {
    dv_tensor *whole = dv_clone_cpu(scope, self);
    dv_tensor *part = whole ? dv_diagonal_cpu(scope, whole, offset, dim1, dim2) : NULL;
    return dv_overwrite_part(scope, whole, part, "src", src);
}

/* A vector is one row, and a number one element. */
static void measure_block(const dv_tensor *block, int64_t sizes[2]) {
    sizes[0] = dv_rank(block) == 2 ? dv_line_length(block, 0) : 1;
    sizes[1] = dv_line_length(block, dv_rank(block) == 2);
}

dv_tensor *dv_block_diag_cpu(dv_scope *scope, dv_tensors tensors) {
    dv_dtype dtype = DV_NO_DTYPE;
    int64_t rows = tensors.count == 0, columns = 0, sizes[2];
    for (int64_t i = 0; i < tensors.count; i++) {
        if (dv_rank(tensors.items[i]) > 2)
            return DV_REJECT(scope, "block %" PRId64 " is %s, with more than two dimensions", i,
                             dv_describe(tensors.items[i]).text);
        measure_block(tensors.items[i], sizes);
        if (__builtin_add_overflow(rows, sizes[0], &rows) ||
            __builtin_add_overflow(columns, sizes[1], &columns))
            return DV_REJECT(scope, "the sum of the sizes overflows");
        dtype = dv_promote_dtypes(dtype, dv_dtype_of(tensors.items[i]));
    }
    dv_tensor *result =
        dv_new_zeroed(scope, dv_dtype_or(dtype, DV_FLOAT32), DV_SHAPE(rows, columns));
    for (int64_t i = 0, corner = 0; i < tensors.count && dv_numel(result) > 0; i++) {
        measure_block(tensors.items[i], sizes);
        dv_tensor *part =
            dv_new_view(scope, result, (dv_ints){sizes, 2}, DV_INTS(columns, 1), corner);
        if (!part)
            return NULL;
        dv_copy_elements(scope, part, tensors.items[i]);
        corner += sizes[0] * columns + sizes[1];
    }
    return result;
}

static dv_tensor *triangle(dv_scope *scope, dv_tensor *self, int64_t diagonal, bool lower) {
    int64_t rank = dv_rank(self);
    if (rank < 2)
        return DV_REJECT(scope, "%s has fewer than two dimensions", dv_describe(self).text);
    dv_tensor *result = dv_clone_cpu(scope, self);
    if (dv_numel(result) == 0)
        return result;
    int64_t rows = dv_line_length(self, rank - 2), columns = dv_line_length(self, rank - 1);
    int64_t size = (int64_t)dv_dtype_size(dv_dtype_of(self));
    diagonal = clamp(diagonal, -rows, columns);
    for (int64_t line = 0, lines = dv_numel(self) / columns; line < lines; line++) {
        int64_t boundary = clamp(line % rows + diagonal + lower, 0, columns);
        int64_t first = lower ? boundary : 0, last = lower ? columns : boundary;
        memset((char *)dv_data(result) + (line * columns + first) * size, 0,
               (size_t)((last - first) * size));
    }
    return result;
}

dv_tensor *dv_tril_cpu(dv_scope *scope, dv_tensor *self, int64_t diagonal) {
    return triangle(scope, self, diagonal, true);
}

dv_tensor *dv_triu_cpu(dv_scope *scope, dv_tensor *self, int64_t diagonal) {
    return triangle(scope, self, diagonal, false);
}
