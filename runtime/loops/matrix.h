/* Matrices that lie in someone else's memory. */
#ifndef DERIVC_LOOPS_MATRIX_H
#define DERIVC_LOOPS_MATRIX_H

#include <derivc/types.h>

/* Strides are in elements. A batched kernel moves `data` from one matrix to the next. */
typedef struct {
    const void *data;
    int64_t rows, columns;
    int64_t row_stride, column_stride;
} dv_matrix;

static inline dv_matrix dv_row_major(const void *data, int64_t rows, int64_t columns) {
    return (dv_matrix){data, rows, columns, columns, 1};
}

static inline dv_matrix dv_transposed(dv_matrix matrix) {
    return (dv_matrix){matrix.data, matrix.columns, matrix.rows, matrix.column_stride,
                       matrix.row_stride};
}

static inline dv_matrix dv_row_range(dv_matrix matrix, int64_t start, int64_t end,
                                     size_t element_size) {
    matrix.data = (const char *)matrix.data + start * matrix.row_stride * (int64_t)element_size;
    matrix.rows = end - start;
    return matrix;
}

/* A contiguous array as three dimensions. Its lines run along the middle one. */
typedef struct {
    int64_t outer, length, inner;
} dv_line_shape;

/* result = alpha * left @ right + beta * addend. The addend is not read if `beta` is zero. */
typedef struct {
    dv_dtype dtype;
    dv_scalar alpha, beta;
    dv_matrix left, right;
    void *result;
    int64_t result_stride; /* between its rows, which are contiguous */
    /* NULL for the result itself. Only float32 and float64 take another, such as a bias. */
    const void *addend;
    int64_t addend_stride;
} dv_product;

static inline int64_t dv_smaller(int64_t left, int64_t right) {
    return left < right ? left : right;
}

#endif
