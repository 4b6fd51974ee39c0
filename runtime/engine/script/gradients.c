/* What the engine does between nodes, for a backward pass that was put together ahead of time. */
#include "engine/call/ops.h"
#include "engine/call/tangent.h"

#include <derivc/generated/script.h>

bool dv_are_plain(const dv_scope *scope, dv_tensors tensors, dv_scalars scalars) {
    if (!dv_is_usable(scope) || scope->modes.tier || scope->is_anomalous)
        return false;
    for (int64_t i = 0; i < tensors.count; i++) {
        const dv_tensor *tensor = tensors.items[i];
        if (tensor != DV_NONE &&
            (!dv_is_defined(tensor) || !tensor->storage || tensor->kind == DV_SPARSE ||
             tensor->is_wrapped_number || dv_dtype_is_complex(tensor->dtype)))
            return false;
    }
    for (int64_t i = 0; i < scalars.count; i++)
        if (scalars.items[i].kind == DV_SCALAR_COMPLEX)
            return false;
    return true;
}

dv_tensor *dv_absent_gradient(dv_scope *scope, dv_tensor *tensor) {
    if (!dv_is_usable(scope))
        return NULL;
    return tensor && tensor != DV_NONE ? dv_absent_like(scope, tensor, NULL)
                                       : dv_share_with_scope(scope, DV_NONE);
}

dv_tensors dv_absent_gradients(dv_scope *scope, dv_tensors tensors) {
    static const dv_parameter list = {.kind = DV_KIND_TENSOR, .flags = DV_PARAMETER_LIST};
    if (!dv_is_usable(scope))
        return DV_EMPTY(dv_tensors);
    return dv_map_tensors(scope, &list, (dv_value){.tensors = tensors}, dv_absent_like, NULL)
        .tensors;
}

/* `next` has a new reference of the scope's, unless it is `held`, whose own is then given up. */
static dv_tensor *replace(dv_scope *scope, dv_tensor *held, dv_tensor *next) {
    if (next != held)
        dv_drop(scope, held);
    return next;
}

dv_tensor *dv_fit_to(dv_scope *scope, dv_tensor *gradient, bool is_wanted, int64_t typed_count,
                     dv_tensors models) {
    if (!dv_is_usable(scope))
        return NULL;
    dv_dtype dtype = DV_NO_DTYPE;
    dv_ints shape = DV_EMPTY(dv_ints);
    for (int64_t i = 0; i < models.count; i++) {
        const dv_tensor *model = models.items[i];
        if (dv_dtype_is_differentiable(model->dtype))
            dtype = dv_promote_dtypes(dtype,
                                      i < typed_count ? model->dtype : dv_real_dtype(model->dtype));
        shape = dv_shape_broadcasts_to(shape, dv_sizes_of(model))
                    ? dv_sizes_of(model)
                    : dv_broadcast_shapes(scope, shape, dv_sizes_of(model));
    }
    dtype = dtype ? dtype : DV_FLOAT32;
    if (!is_wanted || !dv_is_defined(gradient))
        return dv_symbolic_zero(scope, dtype, shape);
    if (!dv_share_with_scope(scope, gradient))
        return NULL;
    gradient = replace(scope, gradient, dv_sum_if_needed(scope, gradient, shape));
    return replace(scope, gradient, dv_cast_if_needed(scope, gradient, dtype));
}

dv_tensor *dv_spread(dv_scope *scope, dv_tensor *tangent, dv_tensor *model) {
    if (!dv_is_usable(scope) || !dv_is_defined(tangent) || !model || model == DV_NONE)
        return dv_absent_gradient(scope, model);
    dv_tensor *spread = dv_fit_tangent(scope, tangent, model);
    return spread == tangent ? dv_share_with_scope(scope, tangent) : spread;
}

dv_tensor *dv_accumulate(dv_scope *scope, dv_tensor *first, dv_tensor *second) {
    if (dv_is_defined(first) && dv_is_defined(second))
        return dv_recorded_sum(scope, first, second);
    return dv_is_usable(scope) ? dv_share_with_scope(scope, dv_is_defined(first) ? first : second)
                               : NULL;
}
