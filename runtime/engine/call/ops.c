#include "engine/call/ops.h"

#include "engine/call/graph.h"
#include "loops/elementwise/elementwise.h"

extern const dv_op dv_op_add, dv_op_clone, dv_op_expand, dv_op_mul, dv_op_sum_to_size,
    dv_op_transpose, dv_op__strided_add, dv_op__strided_replace, dv_op__strided_select,
    dv_op__to_copy;

dv_value dv_call_with_defaults(dv_scope *scope, const dv_op *op, const dv_value *given, int count) {
    dv_value arguments[DV_MAX_PARAMETERS];
    for (int i = 0; i < op->schema.parameter_count; i++)
        arguments[i] = i < count ? given[i] : op->schema.parameters[i].default_value;
    dv_value result;
    dv_call(scope, op, arguments, &result);
    return result;
}

dv_tensor *dv_recorded_copy(dv_scope *scope, dv_tensor *tensor) {
    return DV_CALL(scope, dv_op_clone, {.tensor = tensor}).tensor;
}

dv_tensor *dv_cast_if_needed(dv_scope *scope, dv_tensor *tensor, dv_dtype dtype) {
    if (tensor && tensor->dtype == dtype)
        return tensor;
    return DV_CALL(scope, dv_op__to_copy, {.tensor = tensor}, {.dtype = dtype}).tensor;
}

dv_tensor *dv_expand_if_needed(dv_scope *scope, dv_tensor *tensor, dv_ints shape) {
    if (tensor && dv_shapes_equal(dv_sizes_of(tensor), shape))
        return tensor;
    return DV_CALL(scope, dv_op_expand, {.tensor = tensor}, {.ints = shape}).tensor;
}

dv_tensor *dv_sum_if_needed(dv_scope *scope, dv_tensor *tensor, dv_ints shape) {
    if (tensor && dv_shapes_equal(dv_sizes_of(tensor), shape))
        return tensor;
    return DV_CALL(scope, dv_op_sum_to_size, {.tensor = tensor}, {.ints = shape}).tensor;
}

dv_tensor *dv_recorded_sum(dv_scope *scope, dv_tensor *left, dv_tensor *right) {
    return DV_CALL(scope, dv_op_add, {.tensor = left}, {.tensor = right}).tensor;
}

dv_tensor *dv_recorded_product(dv_scope *scope, dv_tensor *left, dv_tensor *right) {
    return DV_CALL(scope, dv_op_mul, {.tensor = left}, {.tensor = right}).tensor;
}

dv_tensor *dv_transposed_matrices(dv_scope *scope, dv_tensor *tensor) {
    return DV_CALL(scope, dv_op_transpose, {.tensor = tensor}, {.integer = -2}, {.integer = -1})
        .tensor;
}

void dv_add_to_elements(dv_scope *scope, dv_tensor *target, dv_tensor *addend) {
    const dv_value arguments[] = {{.tensor = target}, {.tensor = addend}, {.scalar = dv_int(1)}};
    dv_run_fused(scope, &dv_op_add.elementwise->kernel, target->dtype, arguments, &target);
}

dv_tensor *dv_select_section(dv_scope *scope, dv_tensor *tensor, const dv_section *section) {
    return DV_CALL(scope, dv_op__strided_select, {.tensor = tensor}, {.ints = section->shape},
                   {.ints = {section->strides, section->shape.count}}, {.integer = section->offset})
        .tensor;
}

dv_tensor *dv_replace_section(dv_scope *scope, dv_tensor *tensor, dv_tensor *values,
                              const dv_section *section) {
    return DV_CALL(scope, dv_op__strided_replace, {.tensor = tensor}, {.tensor = values},
                   {.ints = section->shape}, {.ints = {section->strides, section->shape.count}},
                   {.integer = section->offset})
        .tensor;
}

void dv_record_section_addition(dv_scope *scope, dv_tensor *sum, dv_tensor *addend,
                                const dv_section *section) {
    const dv_value arguments[] = {{.tensor = sum},
                                  {.tensor = addend},
                                  {.ints = section->shape},
                                  {.ints = {section->strides, section->shape.count}},
                                  {.integer = section->offset}};
    dv_node *earlier = sum->history.node;
    dv_invocation call = {&dv_op__strided_add, arguments, &(dv_value){.tensor = sum},
                          .with_history =
                              (earlier ? dv_bit(0) : 0) | (addend->history.node ? dv_bit(1) : 0)};
    if (dv_differentiate_call(scope, &call))
        dv_release_node(earlier);
}

const dv_op *dv_view_refreshing_op(void) {
    return &dv_op__strided_select;
}
