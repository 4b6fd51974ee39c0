/* Products of two matrices, or of two batches of them. */
#include "gemm.h"
#include "support.h"

enum { SINGLE = 2, BATCHED = 3 }; /* the rank of the operands */

/* The uninitialised result of `left @ right`. */
static dv_tensor *new_product(dv_scope *scope, const dv_tensor *left, const dv_tensor *right,
                              int64_t rank) {
    dv_geometry product = dv_geometry_of(left);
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

/* The start of one matrix of a batch. An empty tensor has no storage to step through. */
static void *matrix_data(const dv_tensor *tensor, int64_t index) {
    int64_t stride = dv_numel(tensor) > 0 ? dv_strides(tensor).items[0] : 0;
    return (char *)dv_data(tensor) + index * stride * (int64_t)dv_dtype_size(dv_dtype_of(tensor));
}

static dv_tensor *multiply_into(dv_scope *scope, dv_tensor *result, dv_scalar alpha,
                                dv_tensor *left, dv_tensor *right, dv_scalar beta) {
    if (dv_failed(scope) || dv_numel(result) == 0)
        return result;
    left = dv_gemm_operand(scope, left);
    right = dv_gemm_operand(scope, right);
    if (dv_failed(scope))
        return NULL;
    dv_matrix first = dv_matrix_of(left), second = dv_matrix_of(right);
    int64_t count = dv_rank(result) == BATCHED ? dv_line_length(result, 0) : 1;
    for (int64_t i = 0; i < count; i++) {
        first.data = matrix_data(left, i);
        second.data = matrix_data(right, i);
        dv_gemm(dv_dtype_of(result), alpha, first, second, beta, matrix_data(result, i));
    }
    return result;
}

static dv_tensor *multiply_add(dv_scope *scope, const dv_tensor *self, dv_tensor *left,
                               dv_tensor *right, dv_scalar beta, dv_scalar alpha, int64_t rank) {
    if ((beta.imaginary != 0 || alpha.imaginary != 0) && !dv_dtype_is_complex(dv_dtype_of(left)))
        return DV_REJECT(scope, "'beta' and 'alpha' must be real, as the matrices are");
    dv_tensor *result = new_product(scope, left, right, rank);
    if (!result || !dv_require_dtype(scope, "self", self, dv_dtype_of(result)))
        return NULL;
    dv_copy_elements(scope, result, self);
    return multiply_into(scope, result, alpha, left, right, beta);
}

dv_tensor *dv_mm_cpu(dv_scope *scope, dv_tensor *self, dv_tensor *mat2) {
    dv_tensor *result = new_product(scope, self, mat2, SINGLE);
    return multiply_into(scope, result, dv_int(1), self, mat2, dv_int(0));
}

dv_tensor *dv_bmm_cpu(dv_scope *scope, dv_tensor *self, dv_tensor *mat2) {
    dv_tensor *result = new_product(scope, self, mat2, BATCHED);
    return multiply_into(scope, result, dv_int(1), self, mat2, dv_int(0));
}

dv_tensor *dv_addmm_cpu(dv_scope *scope, dv_tensor *self, dv_tensor *mat1, dv_tensor *mat2,
                        dv_scalar beta, dv_scalar alpha) {
    return multiply_add(scope, self, mat1, mat2, beta, alpha, SINGLE);
}

dv_tensor *dv_baddbmm_cpu(dv_scope *scope, dv_tensor *self, dv_tensor *batch1, dv_tensor *batch2,
                          dv_scalar beta, dv_scalar alpha) {
    return multiply_add(scope, self, batch1, batch2, beta, alpha, BATCHED);
}
