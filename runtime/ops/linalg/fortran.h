/* The routines of LAPACK and BLAS, for lapack.c and blocked.c alone. */
#ifndef DERIVC_OPS_LINALG_FORTRAN_H
#define DERIVC_OPS_LINALG_FORTRAN_H

#include "ops/linalg/panel.h"

/* Fortran takes everything by address, and after its arguments the length of each string. */
typedef const char *flag;
typedef const int *size;

typedef void potrf(flag uplo, size n, void *a, size lda, int *info, size_t);
typedef void getrf(size m, size n, void *a, size lda, int *ipiv, int *info);
typedef void trsm(flag side, flag uplo, flag transa, flag diag, size m, size n, const void *alpha,
                  const void *a, size lda, void *b, size ldb, size_t, size_t, size_t, size_t);
typedef void gemm(flag transa, flag transb, size m, size n, size k, const void *alpha,
                  const void *a, size lda, const void *b, size ldb, const void *beta, void *c,
                  size ldc, size_t, size_t);
typedef void herk(flag uplo, flag trans, size n, size k, const void *alpha, const void *a, size lda,
                  const void *beta, void *c, size ldc, size_t, size_t);
typedef void laswp(size n, void *a, size lda, size k1, size k2, const int *ipiv, size incx);
typedef void geqrt3(size m, size n, void *a, size lda, void *t, size ldt, int *info);
typedef void larfb(flag side, flag trans, flag direct, flag storev, size m, size n, size k,
                   const void *v, size ldv, const void *t, size ldt, void *c, size ldc, void *work,
                   size ldwork, size_t, size_t, size_t, size_t);
typedef void trtri(flag uplo, flag diag, size n, void *a, size lda, int *info, size_t, size_t);
typedef void geqrf(size m, size n, void *a, size lda, void *tau, void *work, size lwork, int *info);
typedef void orgqr(size m, size n, size k, void *a, size lda, const void *tau, void *work,
                   size lwork, int *info);
typedef void syevd(flag jobz, flag uplo, size n, void *a, size lda, void *w, void *work, size lwork,
                   int *iwork, size liwork, int *info, size_t, size_t);
typedef void heevd(flag jobz, flag uplo, size n, void *a, size lda, void *w, void *work, size lwork,
                   void *rwork, size lrwork, int *iwork, size liwork, int *info, size_t, size_t);
typedef void real_geev(flag jobvl, flag jobvr, size n, void *a, size lda, void *wr, void *wi,
                       void *vl, size ldvl, void *vr, size ldvr, void *work, size lwork, int *info,
                       size_t, size_t);
typedef void complex_geev(flag jobvl, flag jobvr, size n, void *a, size lda, void *w, void *vl,
                          size ldvl, void *vr, size ldvr, void *work, size lwork, void *rwork,
                          int *info, size_t, size_t);
typedef void gees(flag jobvs, flag sort, void *select, size n, void *a, size lda, int *sdim,
                  void *w, void *vs, size ldvs, void *work, size lwork, void *rwork, int *bwork,
                  int *info, size_t, size_t);
typedef void real_gesdd(flag jobz, size m, size n, void *a, size lda, void *s, void *u, size ldu,
                        void *vt, size ldvt, void *work, size lwork, int *iwork, int *info, size_t);
typedef void complex_gesdd(flag jobz, size m, size n, void *a, size lda, void *s, void *u, size ldu,
                           void *vt, size ldvt, void *work, size lwork, void *rwork, int *iwork,
                           int *info, size_t);

potrf spotrf_, dpotrf_, cpotrf_, zpotrf_;
getrf sgetrf_, dgetrf_, cgetrf_, zgetrf_, sgetrf2_, dgetrf2_, cgetrf2_, zgetrf2_;
trsm strsm_, dtrsm_, ctrsm_, ztrsm_;
gemm sgemm_, dgemm_, cgemm_, zgemm_;
herk ssyrk_, dsyrk_, cherk_, zherk_;
laswp slaswp_, dlaswp_, claswp_, zlaswp_;
geqrt3 sgeqrt3_, dgeqrt3_, cgeqrt3_, zgeqrt3_;
larfb slarfb_, dlarfb_, clarfb_, zlarfb_;
trtri strtri_, dtrtri_, ctrtri_, ztrtri_;
geqrf sgeqrf_, dgeqrf_, cgeqrf_, zgeqrf_;
orgqr sorgqr_, dorgqr_, cungqr_, zungqr_;
syevd ssyevd_, dsyevd_;
heevd cheevd_, zheevd_;
real_geev sgeev_, dgeev_;
complex_geev cgeev_, zgeev_;
gees zgees_;
real_gesdd sgesdd_, dgesdd_;
complex_gesdd cgesdd_, zgesdd_;

#ifdef DV_HAS_BLAS
enum { HAS_LAPACK = true };
#else
enum { HAS_LAPACK = false };
#endif

#define BY_PRECISION(panel, narrow, wide) \
    (dv_real_dtype((panel).dtype) == DV_FLOAT32 ? (narrow) : (wide))
/* Without LAPACK no panel passes dv_require_lapack, so no routine is called or linked. */
#define ROUTINE(panel, narrow, wide) (HAS_LAPACK ? BY_PRECISION(panel, narrow, wide) : NULL)
#define BY_DTYPE(panel, s, d, c, z) \
    (dv_dtype_is_complex((panel).dtype) ? ROUTINE(panel, c, z) : ROUTINE(panel, s, d))
#define SIZE(count) (&(const int){(int)(count)})
/* A real constant, as an element of the panel. */
#define NUMBER(panel, value) \
    BY_PRECISION(panel, (const void *)((float[]){value, 0}), ((double[]){value, 0}))

#endif
