/* Products of two matrices. */
#include "gemm.h"
#include "support.h"

/* The uninitialised result of `left @ right`. */
static dv_tensor *new_product(dv_scope *scope, const dv_tensor *left, const dv_tensor *right) {
    dv_ints first = dv_shape(left), second = dv_shape(right);
    if (first.count != 2 || second.count != 2 || first.items[1] != second.items[0] ||
        dv_dtype_of(left) != dv_dtype_of(right))
        return DV_REJECT(scope,
                         "cannot multiply %s by %s: needs shapes [n, k] and [k, m] of one dtype",
                         dv_describe(left).text, dv_describe(right).text);
    return dv_new_tensor(scope, dv_dtype_of(left), DV_SHAPE(first.items[0], second.items[1]));
}

static dv_tensor *multiply_into(dv_scope *scope, dv_tensor *result, dv_scalar alpha,
                                dv_tensor *left, dv_tensor *right, dv_scalar beta) {
    left = dv_gemm_operand(scope, left);
    right = dv_gemm_operand(scope, right);
    if (dv_failed(scope))
        return NULL;
    dv_gemm(dv_dtype_of(result), alpha, dv_matrix_of(left), dv_matrix_of(right), beta,
            dv_data(result));
    return result;
}

dv_tensor *dv_mm_cpu(dv_scope *scope, dv_tensor *self, dv_tensor *mat2) {
    dv_tensor *result = new_product(scope, self, mat2);
    return result ? multiply_into(scope, result, dv_int(1), self, mat2, dv_int(0)) : NULL;
}

dv_tensor *dv_addmm_cpu(dv_scope *scope, dv_tensor *self, dv_tensor *mat1, dv_tensor *mat2,
                        dv_scalar beta, dv_scalar alpha) {
    if (beta.imaginary != 0 || alpha.imaginary != 0)
        return DV_REJECT(scope, "'beta' and 'alpha' must be real");
    dv_tensor *result = new_product(scope, mat1, mat2);
    if (!result || !dv_require_dtype(scope, "self", self, dv_dtype_of(result)))
        return NULL;
    dv_copy_elements(scope, result, self);
    return dv_failed(scope) ? NULL : multiply_into(scope, result, alpha, mat1, mat2, beta);
}
