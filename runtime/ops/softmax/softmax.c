/* The softmax and its logarithm along one dimension, and their gradients. */
#include "ops/softmax/routines.h"
#include "ops/support.h"

#include <math.h>

enum { ELEMENT_COST = 4, SHORT_LINE = DV_MOST_LANES, MANY_LINES = 4 };

/* The operands are contiguous; `gradient` may be NULL. */
static dv_tensor *map_lines(dv_scope *scope, dv_softmax_routine *routine, const dv_tensor *values,
                            const dv_tensor *gradient, int64_t dim, atomic_bool *needs_care) {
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
        .needs_care = needs_care,
    };
    dv_share_work(scope, routine, &lines, shape.outer * shape.inner, ELEMENT_COST * shape.length,
                  dv_softmax_scratch_size(&lines, dv_dtype_of(values)));
    return result;
}

static bool require_like(dv_scope *scope, const char *name, const dv_tensor *tensor,
                         const dv_tensor *output) {
    return dv_require_shape(scope, name, tensor, dv_shape(output)) &&
           dv_require_dtype(scope, name, tensor, dv_dtype_of(output));
}

dv_tensor *dv_softmax_cpu(dv_scope *scope, dv_tensor *self, int64_t dim, bool half_to_float) {
    if (half_to_float)
        return DV_REJECT(scope, "'half_to_float' needs a half-precision tensor, not %s",
                         dv_describe(self).text);
    return map_lines(scope, dv_softmax_for(dv_dtype_of(self)), self, NULL, dim, NULL);
}

dv_tensor *dv_softmax_or_zeros_cpu(dv_scope *scope, dv_tensor *self, int64_t dim) {
    return map_lines(scope, dv_softmax_or_zeros_for(dv_dtype_of(self)), self, NULL, dim, NULL);
}

/* `input_dtype` differs from that of `output` only in half precision. */
dv_tensor *dv_softmax_backward_data_cpu(dv_scope *scope, dv_tensor *grad_output, dv_tensor *output,
                                        int64_t dim, dv_dtype input_dtype) {
    (void)input_dtype;
    if (!require_like(scope, "grad_output", grad_output, output))
        return NULL;
    dv_dtype dtype = dv_dtype_of(output);
    atomic_bool needs_care = false;
    dv_tensor *result =
        map_lines(scope, dv_softmax_backward_for(dtype), output, grad_output, dim, &needs_care);
    if (!needs_care)
        return result;
    return map_lines(scope, dv_strong_softmax_backward_for(dtype), output, grad_output, dim, NULL);
}

dv__log_probabilities_result dv_log_probabilities_cpu(dv_scope *scope, dv_tensor *self,
                                                      int64_t dim) {
    dv_dtype dtype = dv_dtype_of(self);
    atomic_bool needs_care = false;
    dv_tensor *output = map_lines(scope, dv_log_softmax_for(dtype), self, NULL, dim, &needs_care);
    if (needs_care)
        return (dv__log_probabilities_result){output,
                                              dv_new_copy(scope, self, dtype, dv_shape(self))};
    dv_geometry none;
    dv_read_geometry(self, &none);
    none.sizes[dv_wrap_dim(scope, dim, none.rank)] = 0;
    return (dv__log_probabilities_result){output,
                                          dv_new_tensor(scope, dtype, dv_geometry_shape(&none))};
}

typedef struct {
    dv_dtype dtype;
    const void *gradient, *scores;
    void *result;
    int64_t length, stride;
} even_lines;

/* Where the scores and the gradient g of a line are both nearly even, g - p sum(g) is found from
 * their differences from the first: u = expm1 of those of the scores, and h. */
static void refine_line(const even_lines *all, int64_t start) {
    dv_dtype dtype = all->dtype;
    int64_t end = start + all->length * all->stride;
    double first = dv_get_real(dtype, all->gradient, start);
    double origin = dv_get_real(dtype, all->scores, start);
    double count = (double)all->length, u_total = 0, h_total = 0;
    for (int64_t at = start + all->stride; at < end; at += all->stride) {
        double h = dv_get_real(dtype, all->gradient, at) - first;
        double rise = dv_get_real(dtype, all->scores, at) - origin;
        if (!(fabs(h) < 0.125 * fabs(first) && fabs(rise) < 1))
            return;
        u_total += expm1(rise);
        h_total += h;
    }
    double total = count + u_total;
    for (int64_t at = start; at < end; at += all->stride) {
        double h = dv_get_real(dtype, all->gradient, at) - first;
        double u = expm1(dv_get_real(dtype, all->scores, at) - origin);
        dv_set_real(dtype, all->result, at,
                    first * ((u_total - count * u) / total) + (h - h_total * ((1 + u) / total)));
    }
}

dv_tensor *dv_log_softmax_gradient_cpu(dv_scope *scope, dv_tensor *grad_output, dv_tensor *output,
                                       dv_tensor *scores, int64_t dim) {
    bool has_scores = scores != DV_NONE && dv_rank(scores) > 0 && dv_numel(scores) > 0;
    if (!require_like(scope, "grad_output", grad_output, output) ||
        (has_scores && !require_like(scope, "scores", scores, output)))
        return NULL;
    atomic_bool needs_care = false;
    dv_tensor *result = map_lines(scope, dv_log_softmax_backward_for(dv_dtype_of(output)), output,
                                  grad_output, dim, &needs_care);
    if (!has_scores || !needs_care || dv_failed(scope))
        return result;
    dv_line_shape shape = dv_lines_along(result, dv_wrap_dim(scope, dim, dv_rank(result)));
    even_lines lines = {dv_dtype_of(result), dv_data(grad_output), dv_data(scores),
                        dv_data(result),     shape.length,         shape.inner};
    for (int64_t block = 0; block < shape.outer; block++)
        for (int64_t column = 0; column < shape.inner; column++)
            refine_line(&lines, block * shape.length * shape.inner + column);
    return result;
}
