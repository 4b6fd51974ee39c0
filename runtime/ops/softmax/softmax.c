/* The softmax and its logarithm along one dimension, and their gradients. */
#include "ops/softmax/routines.h"
#include "ops/support.h"

enum { ELEMENT_COST = 4, SHORT_LINE = DV_MOST_LANES, MANY_LINES = 4 };

/* The operands are contiguous; `gradient` may be NULL. */
static dv_tensor *map_lines(dv_scope *scope, dv_softmax_routine *routine, const dv_tensor *values,
                            const dv_tensor *gradient, int64_t dim) {
    dim = dv_wrap_dim(scope, dim, dv_rank(values));
    dv_tensor *result = dv_new_tensor(scope, dv_dtype_of(values), dv_shape(values));
    if (dv_numel(result) == 0)
        return result;
    dv_line_shape shape = dv_lines_along(values, dim);
    dv_softmax_lines lines = {
        .shape = shape,
        .has_line_per_lane =
            shape.inner > 1 || (shape.length < SHORT_LINE && shape.outer >= MANY_LINES),
        .values = dv_data(values),
        .gradient = dv_data(gradient),
        .result = dv_data(result),
    };
    dv_share_work(scope, routine, &lines, shape.outer * shape.inner, ELEMENT_COST * shape.length,
                  dv_softmax_scratch_size(&lines, dv_dtype_of(values)));
    return result;
}

static dv_tensor *forward(dv_scope *scope, dv_softmax_routine *routine, const dv_tensor *self,
                          int64_t dim, bool half_to_float) {
    if (half_to_float)
        return DV_REJECT(scope, "'half_to_float' needs a half-precision tensor, not %s",
                         dv_describe(self).text);
    return map_lines(scope, routine, self, NULL, dim);
}

/* `input_dtype` differs from that of `output` only in half precision. */
static dv_tensor *backward(dv_scope *scope, dv_softmax_routine *routine, const dv_tensor *gradient,
                           const dv_tensor *output, int64_t dim, dv_dtype input_dtype) {
    (void)input_dtype;
    if (!dv_require_shape(scope, "grad_output", gradient, dv_shape(output)) ||
        !dv_require_dtype(scope, "grad_output", gradient, dv_dtype_of(output)))
        return NULL;
    return map_lines(scope, routine, output, gradient, dim);
}

dv_tensor *dv_softmax_cpu(dv_scope *scope, dv_tensor *self, int64_t dim, bool half_to_float) {
    return forward(scope, dv_softmax_for(dv_dtype_of(self)), self, dim, half_to_float);
}

dv_tensor *dv_log_softmax_cpu(dv_scope *scope, dv_tensor *self, int64_t dim, bool half_to_float) {
    return forward(scope, dv_log_softmax_for(dv_dtype_of(self)), self, dim, half_to_float);
}

dv_tensor *dv_softmax_backward_data_cpu(dv_scope *scope, dv_tensor *grad_output, dv_tensor *output,
                                        int64_t dim, dv_dtype input_dtype) {
    return backward(scope, dv_softmax_backward_for(dv_dtype_of(output)), grad_output, output, dim,
                    input_dtype);
}

dv_tensor *dv_log_softmax_backward_data_cpu(dv_scope *scope, dv_tensor *grad_output,
                                            dv_tensor *output, int64_t dim, dv_dtype input_dtype) {
    return backward(scope, dv_log_softmax_backward_for(dv_dtype_of(output)), grad_output, output,
                    dim, input_dtype);
}
