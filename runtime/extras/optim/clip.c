/* Scaling the gradients of a step down, together. */
#include "extras/optim/optimizer.h"
#include "heap/graph.h"
#include "heap/sparse.h"
#include "loops/copy.h"

#include <math.h>

/* A complex element is two real ones. */
static int64_t real_count(const dv_tensor *tensor) {
    return tensor->numel * (dv_dtype_is_complex(tensor->dtype) ? 2 : 1);
}

/* In a wider type, so that a square neither overflows nor is lost. */
static long double sum_of_squares(const dv_tensor *packed) {
    int64_t count = real_count(packed);
    if (dv_real_dtype(packed->dtype) == DV_FLOAT32) {
        double sum = 0;
        for (const float *x = (const float *)packed->data; count-- > 0; x++)
            sum += (double)*x * *x;
        return sum;
    }
    long double sum = 0;
    for (const double *x = (const double *)packed->data; count-- > 0; x++)
        sum += (long double)*x * *x;
    return sum;
}

/* A copy, as the caller may hold the gradient. */
static dv_tensor *scaled(dv_scope *scope, const dv_tensor *gradient, double factor) {
    dv_tensor *copy = dv_copy_of_elements(scope, gradient, gradient->dtype);
    int64_t count = copy ? real_count(copy) : 0;
    if (dv_real_dtype(gradient->dtype) == DV_FLOAT32)
        for (int64_t i = 0; i < count; i++)
            ((float *)copy->data)[i] = (float)(((float *)copy->data)[i] * factor);
    else
        for (int64_t i = 0; i < count; i++)
            ((double *)copy->data)[i] *= factor;
    return copy;
}

/* Dense and contiguous; NULL if there is none. */
static dv_tensor *gradient_of(dv_scope *scope, const dv_tensor *parameter) {
    dv_tensor *gradient = dv_dense_if_needed(scope, dv_grad_of(scope, parameter));
    return gradient && gradient != DV_NONE ? dv_packed(scope, gradient, gradient->dtype) : NULL;
}

static double clip(dv_scope *scope, dv_tensors parameters, double max_norm) {
    dv_tensor **gradients = dv_scratch(scope, parameters.count, sizeof(dv_tensor *));
    long double sum = 0;
    for (int64_t i = 0; gradients && i < parameters.count; i++) {
        gradients[i] = gradient_of(scope, parameters.items[i]);
        sum += gradients[i] ? sum_of_squares(gradients[i]) : 0;
    }
    double norm = dv_is_usable(scope) ? (double)sqrtl(sum) : NAN;
    if (!isfinite(norm))
        dv_fail(scope, DV_ERROR_AUTOGRAD, "the norm of the gradients is %g", fabs(norm));
    double factor = max_norm / (norm + 1e-6); /* as in PyTorch */
    if (!gradients || factor >= 1)
        return norm;
    for (int64_t i = 0; i < parameters.count && dv_is_usable(scope); i++)
        gradients[i] = gradients[i] ? scaled(scope, gradients[i], factor) : NULL;
    for (int64_t i = 0; i < parameters.count && dv_is_usable(scope); i++)
        if (gradients[i])
            dv_release(dv_swap_gradient(parameters.items[i], dv_retain(gradients[i])));
    return norm;
}

dv_status dv_clip_grad_norm(dv_scope *scope, dv_tensors parameters, double max_norm, double *norm) {
    if (norm)
        *norm = NAN;
    if (!dv_is_usable(scope))
        return dv_scope_status(scope);
    if (!(max_norm > 0))
        dv_fail(scope, DV_ERROR_ARGUMENT, "'max_norm' must be above 0, but is %g", max_norm);
    if (dv_check_tensors(scope, parameters, "parameters", false)) {
        dv_frame frame = dv_enter_frame(scope);
        double found = clip(scope, parameters, max_norm);
        dv_leave_frame(scope, &frame, 0);
        if (norm)
            *norm = found;
    }
    return dv_explain_error(scope, "clip_grad_norm");
}
