/* The link to OpenBLAS. In a build without it these do nothing. */
#ifndef DERIVC_OPS_MATMUL_BLAS_H
#define DERIVC_OPS_MATMUL_BLAS_H

#include "loops/matrix.h"

/* Call this before LAPACK. It holds OpenBLAS to the calling thread: its own threads spin while
 * idle, as OpenMP's do, so kernels share work among ours and give each part to BLAS. */
void dv_prepare_blas(void);

/* For real or complex operands that are not empty. False, with nothing done, if BLAS cannot be told
 * of their sizes or strides. */
bool dv_multiply_with_blas(const dv_product *product);

#endif
