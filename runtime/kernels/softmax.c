/* The logarithm of the softmax, and its gradient. */
#include "support.h"

#include <math.h>

/* The operands of a line. In the backward kernel the logits are the normalised ones. */
enum { RESULT, LOGITS, GRADIENT };

#define ELEMENT float
#define EXP expf
#define TYPED(name) name##_float32
#include "softmax_typed.h"

#define ELEMENT double
#define EXP exp
#define TYPED(name) name##_float64
#include "softmax_typed.h"

typedef void line_function(const dv_iterator *line);

/* The first operand is the result, which is NULL if it could not be made. */
static dv_tensor *map_lines(dv_scope *scope, dv_tensors operands, int64_t dim,
                            line_function *for_float32, line_function *for_float64) {
    dv_tensor *result = operands.items[RESULT];
    dim = dv_wrap_dim(scope, dim, dv_rank(result));
    if (dv_failed(scope) || dv_numel(result) == 0)
        return result;
    line_function *map = dv_dtype_of(result) == DV_FLOAT32 ? for_float32 : for_float64;
    dv_iterator line;
    for (dv_iterate_lines(&line, dv_shape(result), operands, dim); dv_next_run(&line);)
        map(&line);
    return result;
}

dv_tensor *dv_log_softmax_cpu(dv_scope *scope, dv_tensor *self, int64_t dim, bool half_to_float) {
    if (half_to_float)
        return DV_REJECT(scope, "'half_to_float' needs a half-precision tensor, not %s",
                         dv_describe(self).text);
    dv_tensor *result = dv_new_tensor(scope, dv_dtype_of(self), dv_shape(self));
    return map_lines(scope, DV_TENSORS(result, self), dim, log_softmax_line_float32,
                     log_softmax_line_float64);
}

dv_tensor *dv_log_softmax_backward_data_cpu(dv_scope *scope, dv_tensor *grad_output,
                                            dv_tensor *output, int64_t dim, dv_dtype input_dtype) {
    (void)input_dtype; /* it differs from that of `output` only in half precision */
    if (!dv_require_shape(scope, "grad_output", grad_output, dv_shape(output)) ||
        !dv_require_dtype(scope, "grad_output", grad_output, dv_dtype_of(output)))
        return NULL;
    dv_tensor *result = dv_new_tensor(scope, dv_dtype_of(output), dv_shape(output));
    return map_lines(scope, DV_TENSORS(result, output, grad_output), dim,
                     log_softmax_backward_line_float32, log_softmax_backward_line_float64);
}
