#include "ops/matmul/blas.h"

#ifdef DV_HAS_BLAS

#include <cblas.h>
#include <derivc/kernel.h>
#include <limits.h>
#include <pthread.h>

static void use_one_thread(void) {
    openblas_set_num_threads(1);
}

void dv_prepare_blas(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, use_one_thread);
}

/* How BLAS is told of a matrix. A `leading` of zero means that it cannot be. */
typedef struct {
    enum CBLAS_TRANSPOSE transpose;
    int leading;
} blas_layout;

/* The distance between lines that are each contiguous and do not overlap, or zero. The stride of a
 * dimension of size 1 means nothing. */
static int leading_dimension(int64_t lines, int64_t line_stride, int64_t length, int64_t step) {
    int64_t leading = lines == 1 ? length : line_stride;
    return (length == 1 || step == 1) && leading >= length && leading <= INT_MAX ? (int)leading : 0;
}

static blas_layout layout_of(dv_matrix matrix) {
    int leading =
        leading_dimension(matrix.rows, matrix.row_stride, matrix.columns, matrix.column_stride);
    if (leading > 0)
        return (blas_layout){CblasNoTrans, leading};
    return (blas_layout){CblasTrans, leading_dimension(matrix.columns, matrix.column_stride,
                                                       matrix.rows, matrix.row_stride)};
}

#define GEMM(function, alpha, beta)                                                               \
    function(CblasRowMajor, left.transpose, right.transpose, (int)rows, (int)columns, (int)depth, \
             alpha, product->left.data, left.leading, product->right.data, right.leading, beta,   \
             product->result, (int)product->result_stride)
#define PAIR(type, scalar) \
    ((const type[]){(type)dv_scalar_to_float(scalar), (type)(scalar).imaginary})

bool dv_multiply_with_blas(const dv_product *product) {
    int64_t rows = product->left.rows, depth = product->left.columns;
    int64_t columns = product->right.columns;
    blas_layout left = layout_of(product->left), right = layout_of(product->right);
    if (left.leading == 0 || right.leading == 0 || rows > INT_MAX || depth > INT_MAX ||
        product->result_stride > INT_MAX)
        return false;
    dv_prepare_blas();
    double alpha = dv_scalar_to_float(product->alpha), beta = dv_scalar_to_float(product->beta);
    if (product->dtype == DV_FLOAT32)
        GEMM(cblas_sgemm, (float)alpha, (float)beta);
    else if (product->dtype == DV_FLOAT64)
        GEMM(cblas_dgemm, alpha, beta);
    else if (product->dtype == DV_COMPLEX64)
        GEMM(cblas_cgemm, PAIR(float, product->alpha), PAIR(float, product->beta));
    else
        GEMM(cblas_zgemm, PAIR(double, product->alpha), PAIR(double, product->beta));
    return true;
}

#else

void dv_prepare_blas(void) {
}

bool dv_multiply_with_blas(const dv_product *product) {
    (void)product;
    return false;
}

#endif
