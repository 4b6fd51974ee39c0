#ifndef DERIVC_KERNELS_BLAS_H
#define DERIVC_KERNELS_BLAS_H

/* Call this before BLAS or LAPACK. It holds OpenBLAS to the calling thread: its own threads spin
 * while idle, as OpenMP's do, so kernels share work among ours and give each part to BLAS. */
void dv_prepare_blas(void);

#endif
