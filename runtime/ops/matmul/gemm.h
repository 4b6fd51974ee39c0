/* The matrix product that every kernel with one goes through. */
#ifndef DERIVC_OPS_MATMUL_GEMM_H
#define DERIVC_OPS_MATMUL_GEMM_H

#include "loops/matrix.h"

/* The last two dimensions of a tensor. */
dv_matrix dv_matrix_of(const dv_tensor *operand);
/* The same, at a position in the others, counted in row-major order. */
dv_matrix dv_matrix_at(const dv_tensor *operand, int64_t index);

/* What a product of these sizes costs, for dv_count_parts. */
int64_t dv_product_cost(int64_t rows, int64_t depth, int64_t columns);

/* For any dtype but bool, and any strides. A large product uses the threads. */
void dv_multiply_matrices(dv_product product);
/* The same, into a contiguous result. */
void dv_gemm(dv_dtype dtype, dv_scalar alpha, dv_matrix left, dv_matrix right, dv_scalar beta,
             void *result);

/* The same on one thread, for complex numbers and without BLAS. */
void dv_multiply_complex(const dv_product *product);

#endif
