/* The matrix product that every kernel with one goes through. */
#ifndef DERIVC_KERNELS_GEMM_H
#define DERIVC_KERNELS_GEMM_H

#include <derivc/types.h>

/* Strides are in elements. A batched kernel moves `data` from one matrix to the next. */
typedef struct {
    const void *data;
    int64_t rows, columns;
    int64_t row_stride, column_stride;
} dv_matrix;

/* The tensor, if BLAS can read its last two dimensions where they lie, or else a contiguous copy.
 * NULL, with an error, if they are too large for BLAS. */
dv_tensor *dv_gemm_operand(dv_scope *scope, dv_tensor *tensor);
/* The last two dimensions of a tensor from dv_gemm_operand. */
dv_matrix dv_matrix_of(const dv_tensor *operand);

/* result = alpha * left @ right + beta * result, for any dtype but bool. `result` is
 * contiguous, and is not read if `beta` is zero. */
void dv_gemm(dv_dtype dtype, dv_scalar alpha, dv_matrix left, dv_matrix right, dv_scalar beta,
             void *result);

#endif
