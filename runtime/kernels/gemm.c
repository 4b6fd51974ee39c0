#include "gemm.h"

#include "blas.h"
#include "support.h"

#include <cblas.h>
#include <limits.h>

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

dv_matrix dv_matrix_of(const dv_tensor *operand) {
    const int64_t *sizes = dv_shape(operand).items + dv_rank(operand) - 2;
    const int64_t *strides = dv_strides(operand).items + dv_rank(operand) - 2;
    return (dv_matrix){dv_data(operand), sizes[0], sizes[1], strides[0], strides[1]};
}

dv_tensor *dv_gemm_operand(dv_scope *scope, dv_tensor *tensor) {
    dv_matrix matrix = dv_matrix_of(tensor);
    if (matrix.rows > INT_MAX || matrix.columns > INT_MAX)
        return dv_fail(scope, DV_ERROR_UNSUPPORTED, "%s has a dimension too large for BLAS",
                       dv_describe(tensor).text);
    return layout_of(matrix).leading > 0 ? tensor : dv_packed(scope, tensor, dv_dtype_of(tensor));
}

typedef void product_function(dv_scalar alpha, dv_matrix left, dv_matrix right, dv_scalar beta,
                              void *result);

#define SCALAR_AS(type, enumerator, scalar)                          \
    ((enumerator) >= DV_FLOAT32 ? (type)dv_scalar_to_complex(scalar) \
                                : (type)dv_scalar_to_int(scalar))

#define DEFINE_PRODUCT(enumerator, name, type)                                                   \
    static void product_##name(dv_scalar alpha, dv_matrix left, dv_matrix right, dv_scalar beta, \
                               void *result) {                                                   \
        const type *left_values = left.data, *right_values = right.data;                         \
        type scale = SCALAR_AS(type, enumerator, alpha);                                         \
        type kept = SCALAR_AS(type, enumerator, beta);                                           \
        for (int64_t i = 0; i < left.rows; i++) {                                                \
            type *row = (type *)result + i * right.columns;                                      \
            for (int64_t j = 0; j < right.columns; j++)                                          \
                row[j] = kept == 0 ? 0 : kept * row[j];                                          \
            for (int64_t k = 0; k < left.columns; k++) {                                         \
                type factor = scale * left_values[i * left.row_stride + k * left.column_stride]; \
                const type *terms = right_values + k * right.row_stride;                         \
                for (int64_t j = 0; j < right.columns; j++)                                      \
                    row[j] += factor * terms[j * right.column_stride];                           \
            }                                                                                    \
        }                                                                                        \
    }
#define LIST_PRODUCT(enumerator, name, type) [enumerator] = product_##name,
DV_WRAPPING_DTYPES(DEFINE_PRODUCT)
DV_COMPLEX_DTYPES(DEFINE_PRODUCT)
static product_function *const plain_product[DV_DTYPE_COUNT] = {
    DV_WRAPPING_DTYPES(LIST_PRODUCT) DV_COMPLEX_DTYPES(LIST_PRODUCT)};

void dv_gemm(dv_dtype dtype, dv_scalar alpha, dv_matrix left, dv_matrix right, dv_scalar beta,
             void *result) {
    int rows = (int)left.rows, depth = (int)left.columns, columns = (int)right.columns;
    if (rows == 0 || columns == 0)
        return;
    /* BLAS has no integers, and prints a complaint about the strides of an empty matrix. */
    if (!dv_dtype_is_floating(dv_real_dtype(dtype)) || depth == 0) {
        plain_product[dtype](alpha, left, right, beta, result);
        return;
    }
    dv_prepare_blas();
    blas_layout first = layout_of(left), second = layout_of(right);
    double scale = dv_scalar_to_float(alpha), kept = dv_scalar_to_float(beta);
    if (dtype == DV_COMPLEX64)
        cblas_cgemm(CblasRowMajor, first.transpose, second.transpose, rows, columns, depth,
                    (float[]){(float)scale, (float)alpha.imaginary}, left.data, first.leading,
                    right.data, second.leading, (float[]){(float)kept, (float)beta.imaginary},
                    result, columns);
    else if (dtype == DV_COMPLEX128)
        cblas_zgemm(CblasRowMajor, first.transpose, second.transpose, rows, columns, depth,
                    (double[]){scale, alpha.imaginary}, left.data, first.leading, right.data,
                    second.leading, (double[]){kept, beta.imaginary}, result, columns);
    else if (dtype == DV_FLOAT32)
        cblas_sgemm(CblasRowMajor, first.transpose, second.transpose, rows, columns, depth,
                    (float)scale, left.data, first.leading, right.data, second.leading, (float)kept,
                    result, columns);
    else
        cblas_dgemm(CblasRowMajor, first.transpose, second.transpose, rows, columns, depth, scale,
                    left.data, first.leading, right.data, second.leading, kept, result, columns);
}
