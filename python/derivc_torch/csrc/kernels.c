/* Runs an op with a C kernel on derivc's runtime. It reads PyTorch's memory where it lies, and
 * copies its results there. */
#include <derivc/exchange.h>
#include <stdio.h>
#include <string.h>

#include "package.h"

static dv_tensor *borrow(dv_scope *scope, const void *description) {
    const int64_t *words = description;
    if (!words)
        return DV_NONE;
    dv_buffer buffer = {.dtype = (dv_dtype)words[1],
                        .shape = {words + 3, words[2]},
                        .strides = words + 3 + words[2],
                        .is_read_only = true};
    memcpy((void *)&buffer.data, words, sizeof buffer.data);
    return buffer.data ? dv_from_buffer(scope, buffer)
                       : dv_new_zeroed(scope, buffer.dtype, buffer.shape);
}

static dv_value borrow_all(dv_scope *scope, const dv_parameter *parameter, dv_value value) {
    if (parameter->kind != DV_KIND_TENSOR)
        return value;
    if (!(parameter->flags & DV_PARAMETER_LIST))
        return (dv_value){.tensor = borrow(scope, value.tensor)};
    /* Python made the list for this call alone. */
    for (int64_t i = 0; i < value.tensors.count; i++)
        ((dv_tensor **)value.tensors.items)[i] = borrow(scope, value.tensors.items[i]);
    return value;
}

static void hand_over(dv_scope *scope, int result, const dv_tensor *tensor,
                      package_allocator *allocate) {
    dv_ints shape = dv_shape(tensor);
    void *memory = allocate(result, (int)dv_dtype_of(tensor), shape.count, shape.items);
    if (dv_numel(tensor) > 0 &&
        (!memory || dv_read(scope, tensor, dv_dtype_of(tensor), memory, dv_numel(tensor)) != DV_OK))
        dv_fail(scope, DV_ERROR_MEMORY, "cannot hand a result to PyTorch");
}

int package_run_kernel(int index, const dv_value *arguments, package_allocator *allocate,
                       char *error, int room) {
    const dv_schema *schema = dv_op_schema(package_kernels[index]);
    dv_value given[DV_MAX_PARAMETERS];
    dv_value results[DV_MAX_RETURNS];
    dv_scope *scope = dv_scope_open(NULL);
    for (int i = 0; i < schema->parameter_count; i++)
        given[i] = borrow_all(scope, &schema->parameters[i], arguments[i]);
    dv_call(scope, package_kernels[index], given, results);
    for (int i = 0; i < schema->return_count && dv_scope_status(scope) == DV_OK; i++) {
        bool is_list = schema->returns[i].flags & DV_PARAMETER_LIST;
        for (int64_t k = 0; k < (is_list ? results[i].tensors.count : 1); k++)
            hand_over(scope, i, is_list ? results[i].tensors.items[k] : results[i].tensor,
                      allocate);
    }
    bool has_failed = dv_scope_status(scope) != DV_OK;
    if (has_failed)
        snprintf(error, (size_t)room, "%s", dv_scope_error(scope));
    dv_scope_close(scope);
    return has_failed;
}
