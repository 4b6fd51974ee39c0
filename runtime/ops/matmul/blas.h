/* The link to OpenBLAS. In a build without it these do nothing. */
#ifndef DERIVC_OPS_MATMUL_BLAS_H
#define DERIVC_OPS_MATMUL_BLAS_H

#include "loops/matrix.h"

/* Call this before LAPACK. It holds OpenBLAS to the calling thread until the kernel returns: its
 * own threads spin while idle, as OpenMP's do, so kernels share work among ours and give each part
 * to BLAS. */
void dv_hold_blas(dv_scope *scope);

/* Whether our own product has wider vectors. An OpenBLAS that does not know the CPU, because that
 * is newer, takes it for one with AVX2 or with no AVX, and runs at a fraction of its speed. */
bool dv_blas_is_narrow(void);

/* For real or complex operands that are not empty. False, with nothing done, if BLAS cannot be told
 * of their sizes or strides. */
bool dv_multiply_with_blas(const dv_product *product);

#endif
