/* vmap over a caller's function. */
#include "transforms/transforms.h"

#include "transforms/vmap/vmap.h"

#include <inttypes.h>

static int64_t dim_at(dv_ints dims, int64_t index) {
    return dims.count > 0 ? dims.items[index] : 0;
}

static bool check_dims(dv_scope *scope, dv_ints dims, int64_t count, const char *role) {
    if (dims.count > 0 && dims.count != count)
        dv_fail(scope, DV_ERROR_ARGUMENT, "there are %" PRId64 " %ss but %" PRId64 " %s_dims",
                count, role, dims.count, role);
    return dv_is_usable(scope);
}

static int64_t batch_size(dv_scope *scope, dv_tensors inputs, dv_ints dims) {
    for (int64_t i = 0; i < inputs.count; i++) {
        const dv_tensor *input = inputs.items[i];
        if (input == DV_NONE || dim_at(dims, i) == DV_NOT_BATCHED)
            continue;
        int64_t dim = dv_wrap_dim(scope, dim_at(dims, i), input->rank);
        if (input->rank == 0)
            dv_fail(scope, DV_ERROR_ARGUMENT, "%s has no dimension", dv_describe(input).text);
        return dv_explain_error(scope, "input %" PRId64, i) == DV_OK ? input->sizes[dim] : 0;
    }
    dv_fail(scope, DV_ERROR_ARGUMENT, "no input is batched");
    return 0;
}

static dv_tensor *unbatch_or_share(dv_scope *tier, dv_tensor *output, int64_t dim) {
    if (dim != DV_NOT_BATCHED)
        return dv_unbatch(tier, output, dim);
    if (dv_is_batched_at(output, tier->batch))
        return dv_fail(tier, DV_ERROR_ARGUMENT, "it is DV_NOT_BATCHED, but depends on the sample");
    return output;
}

static dv_tensor *batch_or_share(dv_scope *tier, dv_tensor *input, int64_t dim) {
    return dim == DV_NOT_BATCHED ? input : dv_batch(tier, input, dim);
}

static dv_tensors move_all(dv_scope *tier, dv_tensors tensors, dv_ints dims, const char *role,
                           dv_tensor *(*move)(dv_scope *, dv_tensor *, int64_t)) {
    check_dims(tier, dims, tensors.count, role);
    dv_tensor **moved = dv_scratch(tier, tensors.count, sizeof(dv_tensor *));
    for (int64_t i = 0; i < tensors.count && dv_is_usable(tier); i++) {
        dv_tensor *tensor = tensors.items[i];
        moved[i] = tensor == DV_NONE ? DV_NONE : move(tier, tensor, dim_at(dims, i));
        dv_explain_error(tier, "%s %" PRId64, role, i);
    }
    return dv_is_usable(tier) ? (dv_tensors){moved, tensors.count} : DV_EMPTY(dv_tensors);
}

dv_tensors dv_vmap_with(dv_scope *scope, dv_function *function, void *context, dv_tensors inputs,
                        dv_ints input_dims, dv_ints output_dims, unsigned flags) {
    if (!dv_is_usable(scope))
        return dv_failed_list();
    dv_tensors outputs = DV_EMPTY(dv_tensors);
    if (dv_check_tensors(scope, inputs, "inputs", true) &&
        dv_check_list(scope, input_dims.items, input_dims.count, "input_dims") &&
        dv_check_list(scope, output_dims.items, output_dims.count, "output_dims") &&
        check_dims(scope, input_dims, inputs.count, "input")) {
        dv_scope *tier = dv_vmap_open(scope, batch_size(scope, inputs, input_dims), flags);
        outputs = dv_apply_function(tier, function, context,
                                    move_all(tier, inputs, input_dims, "input", batch_or_share));
        outputs =
            dv_own_tensors(scope, move_all(tier, outputs, output_dims, "output", unbatch_or_share));
        dv_scope_close(tier);
    }
    return dv_explain_error(scope, "vmap") == DV_OK ? outputs : dv_failed_list();
}

dv_tensors dv_vmap(dv_scope *scope, dv_function *function, void *context, dv_tensors inputs) {
    return dv_vmap_with(scope, function, context, inputs, DV_EMPTY(dv_ints), DV_EMPTY(dv_ints), 0);
}
