#include "helpers.h"

dv_tensor *leaf(dv_tensor *tensor) {
    return dv_set_requires_grad(s, tensor, true);
}

void expect_status(dv_status found, dv_status expected) {
    ck_assert_msg(found == expected, "status %d, not %d: %s", found, expected, dv_scope_error(s));
}

dv_status backward_sum(dv_tensor *tensor, unsigned flags) {
    return dv_backward_with(s, DV_TENSORS(dv_sum(s, tensor)), NO_SEEDS, flags);
}

dv_op handmade_op(const char *name, dv_body *body, const dv_derivative *derivative) {
    static const dv_parameter self = {.name = "self", .kind = DV_KIND_TENSOR};
    static const dv_parameter result = {.name = "result", .kind = DV_KIND_TENSOR};
    return (dv_op){{name, &self, &result, 1, 1}, DV_OP_KERNEL, body, .derivative = derivative};
}

dv_tensor *call_handmade(dv_scope *scope, const dv_op *op, dv_tensor *self) {
    dv_value result;
    dv_call(scope, op, &(dv_value){.tensor = self}, &result);
    return result.tensor;
}

dv_tensors apply_handmade(dv_scope *scope, dv_tensors inputs, void *op) {
    return dv_own_tensors(scope, DV_TENSORS(call_handmade(scope, op, inputs.items[0])));
}

void square_body(dv_scope *scope, const dv_value *in, dv_value *out) {
    out[0].tensor = dv_mul(scope, in[0].tensor, in[0].tensor);
}

void square_backward(dv_scope *scope, const dv_value *in, dv_value *out) {
    dv_tensor *slope = dv_mul_scalar(scope, in[IN_SELF].tensor, 2);
    out[0].tensor = dv_mul(scope, in[IN_GRAD].tensor, dv_conj(scope, slope));
}

dv_derivative square_entry(dv_body *backward) {
    static const int gradient = 11, tangent = 12;
    static const dv_origin origin = {{"spec.yaml", 10}, &gradient, &tangent, NULL};
    static const dv_saved saved[] = {{.values_for = 1}, {0}};
    return (dv_derivative){
        .node_name = "SquareBackward0",
        .origin = &origin,
        .inputs = 1,
        .outputs = 1,
        .saved = saved,
        .backward = backward,
        .tangent_rule = DV_TANGENT_TRANSPOSED,
    };
}
