/* The matrix product that every kernel with one goes through. */
#ifndef DERIVC_KERNELS_GEMM_H
#define DERIVC_KERNELS_GEMM_H

#include "vector/matrix.h"

/* The last two dimensions of a tensor. */
dv_matrix dv_matrix_of(const dv_tensor *operand);
/* The same, at a position in the others, counted in row-major order. */
dv_matrix dv_matrix_at(const dv_tensor *operand, int64_t index);

/* What a product of these sizes costs, for dv_count_parts. */
int64_t dv_product_cost(int64_t rows, int64_t depth, int64_t columns);

/* result = alpha * left @ right + beta * result, for any dtype but bool, and any strides. `result`
 * is contiguous, and is not read if `beta` is zero. A large product uses the threads. */
void dv_gemm(dv_dtype dtype, dv_scalar alpha, dv_matrix left, dv_matrix right, dv_scalar beta,
             void *result);

#endif
