/* The matrix product that every kernel with one goes through. */
#ifndef DERIVC_OPS_MATMUL_GEMM_H
#define DERIVC_OPS_MATMUL_GEMM_H

#include "loops/matrix.h"

#include <derivc/kernel.h>

/* The last two dimensions of a tensor. */
dv_matrix dv_matrix_of(const dv_tensor *operand);
/* The same, at a position in the others, counted in row-major order. */
dv_matrix dv_matrix_at(const dv_tensor *operand, int64_t index);

/* What a product of these sizes costs, for dv_count_parts. */
int64_t dv_product_cost(int64_t rows, int64_t depth, int64_t columns);

/* Threads share a product's longer side, in blocks of this many rows or columns. */
enum { DV_PRODUCT_BLOCK = 32 };

static inline bool dv_splits_by_rows(const dv_product *product) {
    return product->left.rows >= product->right.columns;
}

/* The threads that are worth using. It also gives the number of blocks. */
static inline int dv_count_product_parts(const dv_product *product, int64_t *blocks) {
    int64_t rows = product->left.rows, columns = product->right.columns;
    int64_t shorter = dv_smaller(rows, columns);
    *blocks = (rows + columns - shorter - 1) / DV_PRODUCT_BLOCK + 1;
    return dv_count_parts(*blocks,
                          dv_product_cost(DV_PRODUCT_BLOCK, product->left.columns, shorter));
}

/* Narrows a product to the rows of its result from `start` to `end`, or else to those columns. */
void dv_narrow_product(dv_product *product, bool by_rows, int64_t start, int64_t end);

/* For any dtype but bool, and any strides. A large product uses the threads. */
void dv_multiply_matrices(dv_product product);
/* The same, into a contiguous result. */
void dv_gemm(dv_dtype dtype, dv_scalar alpha, dv_matrix left, dv_matrix right, dv_scalar beta,
             void *result);

/* The same on one thread, for complex numbers and without BLAS. */
void dv_multiply_complex(const dv_product *product);

#endif
