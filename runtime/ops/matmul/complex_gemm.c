/* A complex product from real ones. With the result and the right matrix read as pairs of reals,
 * A B = Re(A) B + Im(A) (i B), so each block of B is laid out twice. */
#include "ops/matmul/gemm.h"
#include "ops/matmul/routines.h"
#include "ops/support.h"

enum { BLOCK_SIZE = 32 << 10, BLOCK_DEPTH = 128, BAND_ROWS = 256 };

/* Element `i` times the factor. A factor of 1 leaves infinities alone, and one of 0 reads nothing.
 */
static dv_complex128 scaled(dv_dtype real, const void *elements, int64_t i, dv_scalar factor) {
    double x = dv_scalar_to_float(factor), y = factor.imaginary;
    if (x == 0 && y == 0)
        return 0;
    double a = dv_get_real(real, elements, 2 * i), b = dv_get_real(real, elements, 2 * i + 1);
    return y == 0 ? dv_complex_from_parts(a * x, b * x)
                  : dv_complex_from_parts(a * x - b * y, a * y + b * x);
}

static void store(dv_dtype real, void *elements, int64_t i, dv_complex128 value) {
    dv_set_real(real, elements, 2 * i, __real__ value);
    dv_set_real(real, elements, 2 * i + 1, __imag__ value);
}

/* Adds to the result the product of a band of the left matrix and a block of the right. */
static void add_block(const dv_product *part) {
    _Alignas(DV_WIDEST_VECTOR) union {
        float narrow[BLOCK_SIZE / sizeof(float)];
        double wide[BLOCK_SIZE / sizeof(double)];
    } block;
    dv_dtype real = dv_real_dtype(part->dtype);
    dv_matrix left = part->left, right = part->right;
    int64_t count = right.rows * right.columns, size = (int64_t)dv_dtype_size(real);
    for (int64_t k = 0; k < right.rows; k++) {
        for (int64_t j = 0; j < right.columns; j++) {
            dv_complex128 value = scaled(
                real, right.data, k * right.row_stride + j * right.column_stride, part->alpha);
            store(real, &block, k * right.columns + j, value);
            store(real, &block, count + k * right.columns + j,
                  dv_complex_from_parts(-__imag__ value, __real__ value));
        }
    }
    for (int64_t half = 0; half < 2; half++)
        dv_multiply_for(real)(&(dv_product){
            real,
            dv_int(1),
            dv_int(1),
            {(const char *)left.data + half * size, left.rows, left.columns, 2 * left.row_stride,
             2 * left.column_stride},
            dv_row_major((char *)&block + half * 2 * count * size, right.rows, 2 * right.columns),
            part->result,
            .result_stride = 2 * part->result_stride});
}

/* At most `rows` by `columns` of the matrix, from that place. */
static dv_matrix block_of(dv_matrix matrix, int64_t row, int64_t rows, int64_t column,
                          int64_t columns, int64_t size) {
    matrix.data = (const char *)matrix.data +
                  (row * matrix.row_stride + column * matrix.column_stride) * size;
    matrix.rows = dv_smaller(rows, matrix.rows - row);
    matrix.columns = dv_smaller(columns, matrix.columns - column);
    return matrix;
}

void dv_multiply_complex(const dv_product *product) {
    dv_dtype real = dv_real_dtype(product->dtype);
    int64_t rows = product->left.rows, columns = product->right.columns;
    for (int64_t i = 0; i < rows; i++)
        for (int64_t at = i * product->result_stride, end = at + columns; at < end; at++)
            store(real, product->result, at, scaled(real, product->result, at, product->beta));

    int64_t size = (int64_t)dv_dtype_size(product->dtype);
    int64_t width = BLOCK_SIZE / (2 * size * BLOCK_DEPTH);
    dv_product part = *product;
    for (int64_t i = 0; i < rows; i += BAND_ROWS) {
        for (int64_t k = 0; k < product->left.columns; k += BLOCK_DEPTH) {
            part.left = block_of(product->left, i, BAND_ROWS, k, BLOCK_DEPTH, size);
            for (int64_t j = 0; j < columns; j += width) {
                part.right = block_of(product->right, k, BLOCK_DEPTH, j, width, size);
                part.result = (char *)product->result + (i * product->result_stride + j) * size;
                add_block(&part);
            }
        }
    }
}
