#include "ops/matmul/blas.h"

#ifdef DV_HAS_BLAS

#include "heap/scope.h"
#include "loops/vector_level.h"

#include <cblas.h>
#include <limits.h>
#include <pthread.h>
#include <string.h>

/* ---- Holding OpenBLAS to the calling thread, and no longer than we use it ---- */

/* An OpenBLAS that is built on OpenMP brings these, even if we are not. */
__attribute__((weak)) int omp_get_max_threads(void);
__attribute__((weak)) void omp_set_num_threads(int count);

/* The one built on OpenMP goes by the calling thread's own setting, which we change. */
static _Thread_local int own_holds, own_count;

/* The other has a count for the process, which is 1 while any of our threads needs that. */
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static int shared_holds, shared_count;

static bool uses_openmp(void) {
    return openblas_get_parallel() == OPENBLAS_OPENMP && omp_set_num_threads;
}

/* Unless the host has chosen another count meanwhile. */
static void restore_shared_count(void) {
    if (shared_count > 1 && openblas_get_num_threads() == 1)
        openblas_set_num_threads(shared_count);
}

/* The threads that held it are not in the child. */
static void reset_after_fork(void) {
    pthread_mutex_init(&mutex, NULL);
    if (shared_holds > 0)
        restore_shared_count();
    shared_holds = 0;
}

__attribute__((constructor)) static void watch_forks(void) {
    pthread_atfork(NULL, NULL, reset_after_fork);
}

static void hold(void) {
    if (own_holds++ > 0)
        return;
    if (uses_openmp()) {
        own_count = omp_get_max_threads();
        omp_set_num_threads(1);
        return;
    }
    pthread_mutex_lock(&mutex);
    if (shared_holds++ == 0 && (shared_count = openblas_get_num_threads()) > 1)
        openblas_set_num_threads(1);
    pthread_mutex_unlock(&mutex);
}

static void let_go(void *unused) {
    (void)unused;
    if (--own_holds > 0)
        return;
    if (uses_openmp()) {
        omp_set_num_threads(own_count);
        return;
    }
    pthread_mutex_lock(&mutex);
    if (--shared_holds == 0)
        restore_shared_count();
    pthread_mutex_unlock(&mutex);
}

void dv_hold_blas(dv_scope *scope) {
    hold();
    dv_defer(scope, let_go, NULL);
}

/* ---- Products ---- */

static bool is_narrow;

static void judge_kernel(void) {
    /* A build for one CPU gives the name in capitals. */
    static const struct {
        char names[2][15];
        uint8_t level;
    } kernels[] = {{{"Haswell", "HASWELL"}, DV_AVX2},
                   {{"Zen", "ZEN"}, DV_AVX2},
                   {{"SkylakeX", "SKYLAKEX"}, DV_AVX512},
                   {{"Cooperlake", "COOPERLAKE"}, DV_AVX512},
                   {{"SapphireRapids", "SAPPHIRERAPIDS"}, DV_AVX512}};
    dv_vector_level level = DV_BASELINE;
    for (size_t i = 0; i < 2 * sizeof kernels / sizeof *kernels; i++)
        if (strcmp(openblas_get_corename(), kernels[i / 2].names[i % 2]) == 0)
            level = kernels[i / 2].level;
    is_narrow = level < dv_chosen_vector_level();
}

bool dv_blas_is_narrow(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, judge_kernel);
    return is_narrow;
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

DV_COMPACT bool dv_multiply_with_blas(const dv_product *product) {
    int64_t rows = product->left.rows, depth = product->left.columns;
    int64_t columns = product->right.columns;
    blas_layout left = layout_of(product->left), right = layout_of(product->right);
    if (left.leading == 0 || right.leading == 0 || rows > INT_MAX || depth > INT_MAX ||
        product->result_stride > INT_MAX)
        return false;
    /* OpenBLAS shares far larger products only, and these would queue for the mutex. */
    enum { TINY_VOLUME = 4096 };
    bool holds = rows * columns > TINY_VOLUME / depth;
    if (holds)
        hold();
    double alpha = dv_scalar_to_float(product->alpha), beta = dv_scalar_to_float(product->beta);
    if (product->dtype == DV_FLOAT32)
        GEMM(cblas_sgemm, (float)alpha, (float)beta);
    else if (product->dtype == DV_FLOAT64)
        GEMM(cblas_dgemm, alpha, beta);
    else if (product->dtype == DV_COMPLEX64)
        GEMM(cblas_cgemm, PAIR(float, product->alpha), PAIR(float, product->beta));
    else
        GEMM(cblas_zgemm, PAIR(double, product->alpha), PAIR(double, product->beta));
    if (holds)
        let_go(NULL);
    return true;
}

#else

void dv_hold_blas(dv_scope *scope) {
    (void)scope;
}

bool dv_blas_is_narrow(void) {
    return true;
}

bool dv_multiply_with_blas(const dv_product *product) {
    (void)product;
    return false;
}

#endif
