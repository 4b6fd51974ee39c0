#include "kinds_ops.h"

dv_tensor *running_cpu(dv_scope *scope, dv_tensor *x, double decay) {
    if (dv_rank(x) != 1)
        return dv_fail(scope, DV_ERROR_ARGUMENT, "the kernel needs a vector");
    dv_tensor *result = dv_new_tensor(scope, DV_FLOAT64, dv_shape(x));
    if (!result)
        return NULL;
    const double *terms = dv_data(x);
    double *totals = dv_data(result);
    for (int64_t i = 0; i < dv_numel(x); i++)
        totals[i] = terms[i] + (i ? decay * totals[i - 1] : 0);
    return result;
}
