#include "differentiate/program.h"

#include "differentiate/entry.h"

static void add_jvp(Spec *spec, Program *program) {
    Derivative *derivative = program->derivative;
    if (declared_linear_inputs(program->op) && derivative == program->op->derivative) {
        program->jvp_kind = JVP_ITSELF;
    } else if (are_lowered(derivative->tangents)) {
        program->jvp_kind = JVP_WRITTEN;
        program->jvp = combine_tangents(spec, derivative);
        if (!program->jvp)
            report_too_large(spec->diagnostics, derivative->span);
    } else if (derivative->origin != ORIGIN_REGION) {
        program->jvp = transpose_entry(spec, derivative);
        program->jvp_kind = program->jvp ? JVP_TRANSPOSED : JVP_UNKNOWN;
    }
}

const Program *make_program(Spec *spec, Op *op, Derivative *derivative) {
    Program *program = NEW(spec->arena, Program);
    *program = (Program){.op = op, .body = op_body(spec, op), .derivative = derivative};
    set_subject(spec, op_name(op), op->signature->span);
    if (op->body && !program->body)
        report_too_large(spec->diagnostics, op->signature->name_span);
    if (op->element)
        program->element =
            simplify_or_report(spec->diagnostics, op->element, yaml_span(op->expression));
    if (op->implementation != IMPLEMENTATION_NONE)
        program->missing_entry = find_first_order_cause(spec, op);
    if (!derivative || !are_lowered(derivative->gradients))
        return program;
    program->vjp = entry_vjp(spec, derivative);
    if (!program->vjp) {
        report_too_large(spec->diagnostics, derivative->span);
        return program;
    }
    program->saved = find_reads(spec, program->vjp, layout_of(op).wanted, derivative->inputs);
    add_jvp(spec, program);
    return program;
}

bool is_differentiable(Spec *spec, Op *op) {
    if (op->derivative)
        return op->derivative->inputs && op->derivative->outputs;
    if (!is_composite(op) || !tensors_among(op->signature->returns) || changes_an_argument(op))
        return false;
    return can_be_floating(op, tensors_among(op->signature->parameters) &
                                   ~op_metadata_parameters(spec, op));
}
