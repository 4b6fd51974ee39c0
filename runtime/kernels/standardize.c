/* Rows shifted to mean 0 and scaled to variance 1: the core of every normalisation. */
#include "support.h"
#include "vector/routines.h"

enum { ELEMENT_COST = 4 };

static dv_tensor *standardize(dv_scope *scope, dv_row_result wanted, const dv_tensor *matrix,
                              const dv_tensor *vectors, double eps, bool centred) {
    if (!DV_REQUIRE(scope, dv_rank(matrix) == 2, "%s is not a matrix", dv_describe(matrix).text))
        return NULL;
    dv_dtype dtype = dv_dtype_of(matrix);
    int64_t count = dv_line_length(matrix, 0), length = dv_line_length(matrix, 1);
    dv_tensor *result = wanted == DV_INVERSE_DEVIATION
                            ? dv_new_zeroed(scope, dtype, DV_SHAPE(count, 1))
                            : dv_new_tensor(scope, dtype, dv_shape(matrix));
    dv_standardization work = {wanted,           length,         eps, centred, dv_data(matrix),
                               dv_data(vectors), dv_data(result)};
    if (dv_numel(matrix) > 0)
        dv_share_work(scope, dv_standardize_rows_for(dtype), &work, count, ELEMENT_COST * length,
                      2 * length * (int64_t)sizeof(double));
    return result;
}

dv_tensor *dv_standardize_cpu(dv_scope *scope, dv_tensor *self, double eps, bool centred) {
    return standardize(scope, DV_STANDARDIZED, self, NULL, eps, centred);
}

dv_tensor *dv_inverse_deviation_cpu(dv_scope *scope, dv_tensor *self, double eps, bool centred) {
    return standardize(scope, DV_INVERSE_DEVIATION, self, NULL, eps, centred);
}

dv_tensor *dv_standardize_derivative_cpu(dv_scope *scope, dv_tensor *vector, dv_tensor *self,
                                         double eps, bool centred) {
    if (!dv_require_shape(scope, "vector", vector, dv_shape(self)))
        return NULL;
    vector = dv_packed(scope, vector, dv_dtype_of(self));
    return standardize(scope, DV_JACOBIAN_PRODUCT, self, vector, eps, centred);
}
