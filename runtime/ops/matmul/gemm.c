#include "ops/matmul/gemm.h"

#include "ops/matmul/blas.h"
#include "ops/matmul/routines.h"
#include "ops/support.h"

enum {
    PRODUCTS_PER_COST = 16, /* multiplications that take as long as adding one element in memory */
    NARROW_SIDE = 64,
    CACHED_LINES_SIZE = 2 << 20, /* in bytes, as is the next */
    CACHED_STRIDES_SIZE = 448 << 10,
    /* Up to this many multiplications, OpenBLAS has kernels that call malloc. */
    SMALL_VOLUME = 1 << 20,
    WHOLE_PANELS = 32, /* columns that fill the vectors of a product at every level */
    TURNED_SIZE = 32 << 10,
};

dv_matrix dv_matrix_of(const dv_tensor *operand) {
    dv_ints shape = dv_shape(operand);
    const int64_t *sizes = shape.items + shape.count - 2;
    const int64_t *strides = dv_strides(operand).items + shape.count - 2;
    return (dv_matrix){dv_data(operand), sizes[0], sizes[1], strides[0], strides[1]};
}

dv_matrix dv_matrix_at(const dv_tensor *operand, int64_t index) {
    dv_matrix matrix = dv_matrix_of(operand);
    /* An empty tensor has no storage to step through. */
    if (index == 0 || dv_numel(operand) == 0)
        return matrix;
    dv_ints shape = dv_shape(operand);
    int64_t offset = 0;
    for (int64_t dim = shape.count - 3; dim >= 0; index /= shape.items[dim--])
        offset += index % shape.items[dim] * dv_strides(operand).items[dim];
    matrix.data = (const char *)matrix.data + offset * (int64_t)dv_dtype_size(dv_dtype_of(operand));
    return matrix;
}

int64_t dv_product_cost(int64_t rows, int64_t depth, int64_t columns) {
    double cost = (double)rows * (double)columns * ((double)depth / PRODUCTS_PER_COST + 1);
    return cost < 0x1p62 ? (int64_t)cost : INT64_MAX;
}

/* Every program with a product has these, and few run them, so they are compiled to be small. */
#define DEFINE_PRODUCT(enumerator, name, type)                                                   \
    static __attribute__((cold)) void product_##name(const dv_product *product) {                \
        dv_matrix left = product->left, right = product->right;                                  \
        const type *left_values = left.data, *right_values = right.data;                         \
        type scale = (type)dv_scalar_to_int(product->alpha);                                     \
        type kept = (type)dv_scalar_to_int(product->beta);                                       \
        for (int64_t i = 0; i < left.rows; i++) {                                                \
            type *row = (type *)product->result + i * product->result_stride;                    \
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
DV_UNSIGNED_DTYPES(DEFINE_PRODUCT)
static dv_multiply_routine *const integer_product[DV_DTYPE_COUNT] = {
    DV_UNSIGNED_DTYPES(LIST_PRODUCT)};

/* BLAS rearranges both operands first. That pays for one that outgrows the cache, unless it can be
 * read in order and meets only a few lines of the other. Its rows run along the depth. */
static bool gains_from_blas(dv_matrix operand, int64_t other_side, dv_dtype dtype) {
    if (other_side == 1 || operand.rows * operand.columns <= SMALL_VOLUME / other_side)
        return false;
    int64_t size = operand.rows * operand.columns * (int64_t)dv_dtype_size(dtype);
    if (operand.column_stride == 1)
        return size > CACHED_LINES_SIZE && other_side > NARROW_SIDE;
    /* CPUs with AVX-512 have larger caches. */
    return size > (dv_chosen_vector_level() == DV_AVX512 ? CACHED_LINES_SIZE : CACHED_STRIDES_SIZE);
}

/* A few rows meet contiguous columns, as in a layer with a small batch. The transposed product
 * rearranges those rows and the result, which is less work than rearranging the columns. */
static bool gains_from_turning(const dv_product *product) {
    int64_t rows = product->left.rows;
    return rows % WHOLE_PANELS == 0 && rows <= NARROW_SIDE && product->right.row_stride == 1 &&
           dv_smaller(product->right.rows, product->right.columns) >= 4 * rows;
}

DV_COMPACT static void multiply_turned(const dv_product *product) {
    _Alignas(DV_WIDEST_VECTOR) double turned[TURNED_SIZE / sizeof(double)];
    size_t size = dv_dtype_size(product->dtype);
    int64_t rows = product->left.rows, width = TURNED_SIZE / (int64_t)size / rows;
    const char *addend = product->addend ? product->addend : product->result;
    int64_t addend_stride = product->addend ? product->addend_stride : product->result_stride;
    dv_product strip = *product;
    strip.right = dv_transposed(product->left);
    strip.addend = NULL;
    strip.result = turned;
    strip.result_stride = rows;
    for (int64_t first = 0; first < product->right.columns; first += width) {
        strip.left = dv_row_range(dv_transposed(product->right), first,
                                  dv_smaller(first + width, product->right.columns), size);
        if (dv_scalar_to_float(product->beta) != 0)
            dv_copy_block_for(product->dtype)(turned, rows,
                                              &(dv_matrix){addend + (size_t)first * size,
                                                           strip.left.rows, rows, 1,
                                                           addend_stride});
        dv_multiply_for(product->dtype)(&strip);
        dv_copy_block_for(product->dtype)((char *)product->result + (size_t)first * size,
                                          product->result_stride,
                                          &(dv_matrix){turned, rows, strip.left.rows, 1, rows});
    }
}

static bool suits_blas(const dv_product *product) {
    return (gains_from_blas(product->left, product->right.columns, product->dtype) ||
            gains_from_blas(dv_transposed(product->right), product->left.rows, product->dtype)) &&
           !dv_blas_is_narrow();
}

/* A sum of no terms is that of one, which is zero. */
DV_COMPACT static void multiply_nothing(dv_product product) {
    static const double zero;
    product.alpha = dv_int(1);
    product.left = (dv_matrix){&zero, product.left.rows, 1, 0, 0};
    product.right = (dv_matrix){&zero, 1, product.right.columns, 0, 0};
    dv_multiply_for(product.dtype)(&product);
}

static bool multiply_with_blas(const dv_product *product) {
    if (product->addend)
        dv_copy_block_for(product->dtype)(product->result, product->result_stride,
                                          &(dv_matrix){product->addend, product->left.rows,
                                                       product->right.columns,
                                                       product->addend_stride, 1});
    return dv_multiply_with_blas(product);
}

static void multiply(const dv_product *product) {
    dv_dtype dtype = product->dtype;
    bool has_terms = product->left.columns > 0;
    if (dv_dtype_is_complex(dtype)) {
        if (!has_terms || dv_blas_is_narrow() || !dv_multiply_with_blas(product))
            dv_multiply_complex(product);
    } else if (!dv_dtype_is_floating(dtype)) {
        integer_product[dtype](product);
    } else if (!has_terms) {
        multiply_nothing(*product);
    } else if (!suits_blas(product) || !multiply_with_blas(product)) {
        (gains_from_turning(product) ? multiply_turned : dv_multiply_for(dtype))(product);
    }
}

DV_COMPACT void dv_narrow_product(dv_product *product, bool by_rows, int64_t start, int64_t end) {
    size_t size = dv_dtype_size(product->dtype);
    if (by_rows)
        product->left = dv_row_range(product->left, start, end, size);
    else
        product->right =
            dv_transposed(dv_row_range(dv_transposed(product->right), start, end, size));
    int64_t bytes = start * (int64_t)size;
    product->result = (char *)product->result + bytes * (by_rows ? product->result_stride : 1);
    if (product->addend)
        product->addend =
            (const char *)product->addend + bytes * (by_rows ? product->addend_stride : 1);
}

DV_COMPACT static void multiply_blocks(void *whole, int64_t start, int64_t end, int part_number) {
    (void)part_number;
    dv_product part = *(const dv_product *)whole;
    bool by_rows = dv_splits_by_rows(&part);
    int64_t length = by_rows ? part.left.rows : part.right.columns;
    dv_narrow_product(&part, by_rows, start * DV_PRODUCT_BLOCK,
                      dv_smaller(end * DV_PRODUCT_BLOCK, length));
    multiply(&part);
}

void dv_multiply_matrices(dv_product product) {
    int64_t rows = product.left.rows, columns = product.right.columns;
    if (rows == 0 || columns == 0)
        return;
    /* As in BLAS, the operands are then not read. */
    if (dv_scalar_to_float(product.alpha) == 0 && product.alpha.imaginary == 0)
        product.left.columns = 0;
    dv_matrix left = product.left;
    /* Vectors run along the rows of the result, and a contiguous column is also a row. */
    if (product.result_stride == 1 && left.columns > 0 && !product.addend) {
        product.left = dv_transposed(product.right);
        product.right = dv_transposed(left);
        product.result_stride = rows;
    }

    int64_t blocks;
    int parts = dv_count_product_parts(&product, &blocks);
    if (parts == 1 || left.columns == 0)
        multiply(&product);
    else
        dv_parallel_for(parts, blocks, multiply_blocks, &product);
}

void dv_gemm(dv_dtype dtype, dv_scalar alpha, dv_matrix left, dv_matrix right, dv_scalar beta,
             void *result) {
    dv_multiply_matrices(
        (dv_product){dtype, alpha, beta, left, right, result, .result_stride = right.columns});
}
