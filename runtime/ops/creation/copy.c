/* Copying, converting and joining. */
#include "ops/support.h"

dv_tensor *dv_clone_cpu(dv_scope *scope, dv_tensor *self) {
    return dv_new_copy(scope, self, dv_dtype_of(self), dv_shape(self));
}

dv_tensor *dv_to_copy_cpu(dv_scope *scope, dv_tensor *self, dv_dtype dtype, bool non_blocking) {
    (void)non_blocking;
    return dv_new_copy(scope, self, dv_dtype_or(dtype, dv_dtype_of(self)), dv_shape(self));
}

/* As in PyTorch, a tensor of shape [0] joins tensors of any shape. */
static bool is_placeholder(const dv_tensor *tensor) {
    return dv_rank(tensor) == 1 && dv_numel(tensor) == 0;
}

/* Sets the size of `joined` along `dim`, given the shape of `model` in it. */
static bool add_up_lengths(dv_scope *scope, dv_tensors tensors, const dv_tensor *model, int64_t dim,
                           dv_geometry *joined) {
    int64_t total = 0;
    for (int64_t i = 0; i < tensors.count; i++) {
        const dv_tensor *tensor = tensors.items[i];
        if (is_placeholder(tensor))
            continue;
        joined->sizes[dim] = dim < dv_rank(tensor) ? dv_line_length(tensor, dim) : 0;
        if (!DV_REQUIRE(scope,
                        dv_has_shape(tensor, dv_geometry_shape(joined)) &&
                            !__builtin_add_overflow(total, joined->sizes[dim], &total),
                        "%s and %s cannot be joined along dimension %" PRId64,
                        dv_describe(model).text, dv_describe(tensor).text, dim))
            return false;
    }
    joined->sizes[dim] = total;
    return true;
}

dv_tensor *dv_cat_cpu(dv_scope *scope, dv_tensors tensors, int64_t dim) {
    if (tensors.count == 0)
        return DV_REJECT(scope, "the list of tensors is empty");
    const dv_tensor *model = tensors.items[0];
    dv_dtype dtype = DV_NO_DTYPE;
    for (int64_t i = 0; i < tensors.count; i++) {
        if (dv_rank(tensors.items[i]) == 0)
            return DV_REJECT(scope, "tensor %" PRId64 " has no dimensions; use stack", i);
        if (is_placeholder(model))
            model = tensors.items[i];
        dtype = dv_promote_dtypes(dtype, dv_dtype_of(tensors.items[i]));
    }
    dv_geometry joined = dv_geometry_of(model);
    dim = dv_wrap_dim(scope, dim, joined.rank);
    if (dv_failed(scope) || !add_up_lengths(scope, tensors, model, dim, &joined))
        return NULL;
    dv_tensor *result = dv_new_tensor(scope, dtype, dv_geometry_shape(&joined));
    if (!result)
        return NULL;

    dv_geometry part = dv_geometry_of(result);
    for (int64_t i = 0; i < tensors.count; i++) {
        if (dv_numel(tensors.items[i]) == 0)
            continue;
        part.sizes[dim] = dv_line_length(tensors.items[i], dim);
        dv_tensor *target = dv_view_with_geometry(scope, result, &part);
        if (!target)
            return NULL;
        dv_copy_elements(scope, target, tensors.items[i]);
        part.offset += part.sizes[dim] * part.strides[dim];
    }
    return result;
}
