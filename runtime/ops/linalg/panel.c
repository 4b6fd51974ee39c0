#include "ops/linalg/panel.h"

#include "heap/tensor.h"
#include "loops/copy.h"
#include "loops/routines.h"
#include "ops/matmul/gemm.h"

#include <float.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

bool dv_require_matrices(dv_scope *scope, const char *name, const dv_tensor *tensor) {
    return DV_REQUIRE(scope, dv_rank(tensor) >= 2,
                      "'%s' must be a matrix or a batch of them, but is %s", name,
                      dv_describe(tensor).text);
}

bool dv_require_square(dv_scope *scope, const char *name, const dv_tensor *tensor) {
    if (!dv_require_matrices(scope, name, tensor))
        return false;
    dv_panel first = dv_panel_at(tensor, 0);
    return DV_REQUIRE(scope, first.rows == first.columns, "'%s' must be square, but is %s", name,
                      dv_describe(tensor).text);
}

dv_ints dv_batch_shape(const dv_tensor *matrices) {
    return (dv_ints){dv_shape(matrices).items, dv_rank(matrices) - 2};
}

int64_t dv_panel_count(const dv_tensor *matrices) {
    if (dv_numel(matrices) == 0)
        return 0;
    dv_panel first = dv_panel_at(matrices, 0);
    return dv_numel(matrices) / first.rows / first.columns;
}

static char *element_at(dv_panel panel, int64_t row, int64_t column) {
    return panel.data +
           (row * panel.row_stride + column * panel.column_stride) * dv_element_sizes[panel.dtype];
}

dv_panel dv_panel_at(const dv_tensor *matrices, int64_t index) {
    dv_matrix at = dv_matrix_at(matrices, index);
    return (dv_panel){(char *)at.data, dv_dtype_of(matrices), at.rows,
                      at.columns,      at.row_stride,         at.column_stride};
}

dv_panel dv_column_at(const dv_tensor *vectors, int64_t index) {
    int64_t length = dv_line_length(vectors, dv_rank(vectors) - 1);
    dv_panel column = {dv_data(vectors), dv_dtype_of(vectors), length, 1, 1, length};
    column.data = element_at(column, 0, index);
    return column;
}

dv_tensor *dv_new_batch(dv_scope *scope, const dv_tensor *matrices, dv_dtype dtype, dv_ints item) {
    dv_geometry geometry = dv_geometry_of(matrices);
    geometry.rank -= 2;
    for (int64_t dim = 0; dim < item.count; dim++)
        geometry.sizes[geometry.rank++] = item.items[dim];
    return dv_new_tensor(scope, dtype, dv_geometry_shape(&geometry));
}

void dv_fill_with_identities(dv_tensor *matrices) {
    for (int64_t i = 0; i < dv_panel_count(matrices); i++)
        dv_set_identity(dv_panel_at(matrices, i));
}

dv_text dv_describe_panel(const dv_tensor *matrices, int64_t index) {
    dv_ints batch = dv_batch_shape(matrices);
    int64_t position[DV_MAX_RANK];
    for (int64_t dim = batch.count - 1; dim >= 0; index /= batch.items[dim--])
        position[dim] = index % batch.items[dim];
    dv_text text = {"the matrix"};
    if (batch.count > 0)
        (void)snprintf(text.text, sizeof text.text, "the matrix at %.100s",
                       dv_describe_ints((dv_ints){position, batch.count}).text);
    return text;
}

/* The spare column is for vector kernels of BLAS that load the element after the last of a row. */
dv_panel dv_new_panel(dv_scope *scope, dv_dtype dtype, int64_t rows, int64_t columns) {
    void *data = dv_scratch(scope, columns + 1, (size_t)rows * dv_element_sizes[dtype]);
    return (dv_panel){data, dtype, rows, columns, 1, rows};
}

dv_panel dv_new_panel_for(dv_scope *scope, const dv_tensor *matrices) {
    if (dv_numel(matrices) == 0)
        return (dv_panel){.dtype = dv_dtype_of(matrices)};
    dv_panel like = dv_panel_at(matrices, 0);
    return dv_new_panel(scope, like.dtype, like.rows, like.columns);
}

static dv_elements column_from(dv_panel panel, int64_t row, int64_t column) {
    return (dv_elements){element_at(panel, row, column),
                         panel.row_stride * dv_element_sizes[panel.dtype], panel.dtype};
}

/* False, with nothing done, unless the elements only move, and vector code takes their size. */
static bool copy_bits(dv_panel target, dv_panel source) {
    size_t size = dv_element_sizes[target.dtype];
    if (target.column_stride != 1) {
        target = dv_transposed_panel(target);
        source = dv_transposed_panel(source);
    }
    if (target.dtype != source.dtype || size > sizeof(double) || target.column_stride != 1)
        return false;
    dv_matrix corner = {source.data, dv_smaller(target.rows, source.rows),
                        dv_smaller(target.columns, source.columns), source.row_stride,
                        source.column_stride};
    dv_copy_block_for(size == sizeof(float) ? DV_FLOAT32 : DV_FLOAT64)(target.data,
                                                                       target.row_stride, &corner);
    return true;
}

void dv_copy_panel(dv_panel target, dv_panel source) {
    if (copy_bits(target, source))
        return;
    enum { BAND = 256 }; /* rows, few enough that a transposing copy stays in the cache */
    if (target.columns > target.rows) {
        target = dv_transposed_panel(target);
        source = dv_transposed_panel(source);
    }
    int64_t rows = dv_smaller(target.rows, source.rows);
    for (int64_t row = 0; row < rows; row += BAND)
        for (int64_t column = 0; column < target.columns && column < source.columns; column++)
            dv_convert_elements(column_from(target, row, column), column_from(source, row, column),
                                dv_smaller(rows - row, BAND));
}

double complex dv_panel_get(dv_panel panel, int64_t row, int64_t column) {
    const void *element = element_at(panel, row, column);
    switch (panel.dtype) {
    case DV_FLOAT32:
        return *(const float *)element;
    case DV_FLOAT64:
        return *(const double *)element;
    case DV_COMPLEX64:
        return *(const float complex *)element;
    default:
        return *(const double complex *)element;
    }
}

void dv_panel_set(dv_panel panel, int64_t row, int64_t column, double complex value) {
    void *element = element_at(panel, row, column);
    if (panel.dtype == DV_FLOAT32)
        *(float *)element = (float)creal(value);
    else if (panel.dtype == DV_FLOAT64)
        *(double *)element = creal(value);
    else if (panel.dtype == DV_COMPLEX64)
        *(float complex *)element = (float complex)value;
    else
        *(double complex *)element = value;
}

void dv_set_identity(dv_panel panel) {
    for (int64_t column = 0; column < panel.columns; column++)
        for (int64_t row = 0; row < panel.rows; row++)
            dv_panel_set(panel, row, column, row == column);
}

void dv_keep_triangle(dv_panel panel, bool upper) {
    if (panel.column_stride != 1) {
        panel = dv_transposed_panel(panel);
        upper = !upper;
    }
    for (int64_t row = 0; row < panel.rows; row++) {
        int64_t boundary = dv_smaller(row + !upper, panel.columns);
        int64_t first = upper ? 0 : boundary, end = upper ? boundary : panel.columns;
        memset(element_at(panel, row, first), 0,
               (size_t)(end - first) * dv_element_sizes[panel.dtype]);
    }
}

bool dv_panel_is_finite(dv_panel panel) {
    double largest = dv_real_dtype(panel.dtype) == DV_FLOAT32 ? FLT_MAX : DBL_MAX;
    for (int64_t column = 0; column < panel.columns; column++) {
        for (int64_t row = 0; row < panel.rows; row++) {
            double complex value = dv_panel_get(panel, row, column);
            if (!(fabs(creal(value)) + fabs(cimag(value)) <= largest))
                return false;
        }
    }
    return true;
}
