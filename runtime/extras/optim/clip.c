/* Scaling the gradients of a step down, together. */
#include "engine/call/autograd.h"
#include "extras/optim/routines.h"
#include "heap/graph.h"
#include "heap/sparse.h"

#include <derivc/optim.h>
#include <derivc/resources.h>
#include <math.h>

/* A complex element is two real ones. */
static int64_t real_count(const dv_tensor *tensor) {
    return tensor->numel * (dv_dtype_is_complex(tensor->dtype) ? 2 : 1);
}

/* Work on one gradient, which is contiguous. */
typedef struct {
    dv_tensor *source, *target;
    double factor;
    double *sums; /* one for each part */
} pass;

static void *real_at(const dv_tensor *packed, int64_t index) {
    return packed->data + index * dv_element_sizes[dv_real_dtype(packed->dtype)];
}

static void add_squares(void *context, int64_t start, int64_t end, int part) {
    const pass *work = context;
    dv_add_squares_for(dv_real_dtype(work->source->dtype))(
        &work->sums[part], real_at(work->source, start), end - start);
}

static void scale(void *context, int64_t start, int64_t end, int part) {
    (void)part;
    const pass *work = context;
    dv_scale_values_for(dv_real_dtype(work->source->dtype))(
        real_at(work->target, start), real_at(work->source, start), end - start, work->factor);
}

/* Returns the number of parts. */
static int run_pass(dv_parallel_body *body, pass work) {
    enum { ELEMENT_COST = 3 };
    int64_t count = real_count(work.source);
    int parts = count > 0 ? dv_count_parts(count, ELEMENT_COST) : 0;
    if (parts > 0)
        dv_parallel_for(parts, count, body, &work);
    return parts;
}

static long double sum_of_squares(dv_tensor *packed) {
    double sums[DV_MAX_THREADS] = {0};
    long double sum = 0;
    for (int part = run_pass(add_squares, (pass){packed, .sums = sums}); part-- > 0;)
        sum += sums[part];
    if (dv_real_dtype(packed->dtype) == DV_FLOAT32 || (sum > 0x1p-900 && isfinite(sum)))
        return sum;
    /* A square may have overflowed or been lost, so this takes a wider type. */
    sum = 0;
    const double *values = (const double *)packed->data;
    for (int64_t i = 0; i < real_count(packed); i++)
        sum += (long double)values[i] * values[i];
    return sum;
}

/* Dense and contiguous; NULL if there is none. */
static dv_tensor *gradient_of(dv_scope *scope, const dv_tensor *parameter) {
    dv_tensor *gradient = dv_dense_if_needed(scope, dv_grad_of(scope, parameter));
    return gradient && gradient != DV_NONE ? dv_packed(scope, gradient, gradient->dtype) : NULL;
}

static double joint_norm(dv_scope *scope, dv_tensors parameters) {
    long double sum = 0;
    for (int64_t i = 0; i < parameters.count; i++) {
        dv_frame frame = dv_enter_frame(scope);
        dv_tensor *gradient = gradient_of(scope, parameters.items[i]);
        sum += gradient ? sum_of_squares(gradient) : 0;
        dv_leave_frame(scope, &frame, 0);
    }
    return dv_is_usable(scope) ? (double)sqrtl(sum) : NAN;
}

/* Whether nobody but the leaf sees the elements of its gradient. */
static bool owns_gradient(dv_tensor *parameter) {
    if (!parameter->is_leaf)
        return false;
    dv_accumulator *accumulator = dv_accumulator_of(parameter);
    dv_lock(&accumulator->is_locked);
    dv_tensor *gradient = accumulator->gradient;
    bool owns =
        gradient && !gradient->history.node && !gradient->tangents && dv_claim_elements(gradient);
    dv_unlock(&accumulator->is_locked);
    return owns;
}

/* All that can fail comes before the first change. A parameter that is listed again finds its
 * gradient held by the scope, and gets a copy of it; so the last goes first. */
static void scale_gradients(dv_scope *scope, dv_tensors parameters, double factor) {
    pass *passes = dv_scratch(scope, parameters.count, sizeof *passes);
    for (int64_t i = 0; passes && i < parameters.count; i++) {
        bool is_in_place = owns_gradient(parameters.items[i]);
        dv_tensor *source = gradient_of(scope, parameters.items[i]), *target = source;
        if (source && !is_in_place)
            target = dv_new_tensor(scope, source->dtype, dv_sizes_of(source));
        passes[i] = (pass){source, target, .factor = factor};
    }
    for (int64_t i = parameters.count; passes && i-- > 0 && dv_is_usable(scope);) {
        if (!passes[i].source)
            continue;
        run_pass(scale, passes[i]);
        dv_release(dv_swap_gradient(parameters.items[i], dv_retain(passes[i].target)));
    }
}

static double clip(dv_scope *scope, dv_tensors parameters, double max_norm) {
    double norm = joint_norm(scope, parameters);
    double factor = max_norm / (norm + 1e-6); /* as in PyTorch */
    if (!isfinite(norm))
        dv_fail(scope, DV_ERROR_AUTOGRAD, "the norm of the gradients is %g", fabs(norm));
    else if (factor < 1)
        scale_gradients(scope, parameters, factor);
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
