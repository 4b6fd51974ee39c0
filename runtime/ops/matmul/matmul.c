/* Products of two matrices, or of two batches of them. */
#include "ops/matmul/gemm.h"
#include "ops/support.h"

enum { SINGLE = 2, BATCHED = 3 }; /* the rank of the operands */

/* The uninitialised result of `left @ right`. */
static dv_tensor *new_product(dv_scope *scope, const dv_tensor *left, const dv_tensor *right,
                              int64_t rank) {
    dv_geometry product;
    dv_read_geometry(left, &product);
    const int64_t *sizes = dv_shape(right).items;
    if (product.rank != rank || dv_rank(right) != rank ||
        product.sizes[rank - 1] != sizes[rank - 2] ||
        (rank == BATCHED && product.sizes[0] != sizes[0]) ||
        dv_dtype_of(left) != dv_dtype_of(right))
        return DV_REJECT(scope, "cannot multiply %s by %s: needs shapes %s of one dtype",
                         dv_describe(left).text, dv_describe(right).text,
                         rank == BATCHED ? "[b, n, k] and [b, k, m]" : "[n, k] and [k, m]");
    product.sizes[rank - 1] = sizes[rank - 1];
    return dv_new_tensor(scope, dv_dtype_of(left), dv_geometry_shape(&product));
}

typedef struct {
    dv_scalar alpha, beta;
    const dv_tensor *left, *right, *result;
} batch;

static void multiply_range(void *context, int64_t start, int64_t end, int part) {
    (void)part;
    const batch *work = context;
    for (int64_t i = start; i < end; i++)
        dv_gemm(dv_dtype_of(work->result), work->alpha, dv_matrix_at(work->left, i),
                dv_matrix_at(work->right, i), work->beta,
                (void *)dv_matrix_at(work->result, i).data);
}

static dv_tensor *multiply_into(dv_tensor *result, dv_scalar alpha, const dv_tensor *left,
                                const dv_tensor *right, dv_scalar beta) {
    if (dv_numel(result) == 0)
        return result;
    int64_t count = 1, cost = 0;
    if (dv_rank(result) == BATCHED) {
        dv_matrix each = dv_matrix_of(left);
        count = dv_line_length(result, 0);
        cost = dv_product_cost(each.rows, each.columns, dv_line_length(result, 2));
    }
    dv_parallel_for(dv_count_parts(count, cost), count, multiply_range,
                    &(batch){alpha, beta, left, right, result});
    return result;
}

/* Whether it is a bias that the product can add as it writes. One column is quicker as a row. */
static bool is_row_for(const dv_tensor *bias, const dv_tensor *result) {
    return dv_dtype_is_floating(dv_dtype_of(bias)) && dv_rank(bias) == 1 &&
           dv_is_contiguous(bias) && dv_numel(bias) == dv_line_length(result, 1) &&
           dv_numel(bias) > 1;
}

static dv_tensor *multiply_add(dv_scope *scope, const dv_tensor *self, dv_tensor *left,
                               dv_tensor *right, dv_scalar beta, dv_scalar alpha, int64_t rank) {
    if ((beta.imaginary != 0 || alpha.imaginary != 0) && !dv_dtype_is_complex(dv_dtype_of(left)))
        return DV_REJECT(scope, "'beta' and 'alpha' must be real, as the matrices are");
    dv_tensor *result = new_product(scope, left, right, rank);
    if (!result || !dv_require_dtype(scope, "self", self, dv_dtype_of(result)))
        return NULL;
    if (rank == SINGLE && is_row_for(self, result)) {
        dv_multiply_matrices((dv_product){dv_dtype_of(result), alpha, beta, dv_matrix_of(left),
                                          dv_matrix_of(right), dv_data(result), dv_numel(self),
                                          .addend = dv_data(self)});
        return result;
    }
    dv_copy_elements(scope, result, self);
    return dv_failed(scope) ? NULL : multiply_into(result, alpha, left, right, beta);
}

dv_tensor *dv_mm_cpu(dv_scope *scope, dv_tensor *self, dv_tensor *mat2) {
    dv_tensor *result = new_product(scope, self, mat2, SINGLE);
    return multiply_into(result, dv_int(1), self, mat2, dv_int(0));
}

dv_tensor *dv_bmm_cpu(dv_scope *scope, dv_tensor *self, dv_tensor *mat2) {
    dv_tensor *result = new_product(scope, self, mat2, BATCHED);
    return multiply_into(result, dv_int(1), self, mat2, dv_int(0));
}

dv_tensor *dv_addmm_cpu(dv_scope *scope, dv_tensor *self, dv_tensor *mat1, dv_tensor *mat2,
                        dv_scalar beta, dv_scalar alpha) {
    return multiply_add(scope, self, mat1, mat2, beta, alpha, SINGLE);
}

dv_tensor *dv_baddbmm_cpu(dv_scope *scope, dv_tensor *self, dv_tensor *batch1, dv_tensor *batch2,
                          dv_scalar beta, dv_scalar alpha) {
    return multiply_add(scope, self, batch1, batch2, beta, alpha, BATCHED);
}
