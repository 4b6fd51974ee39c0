/* PyTorch's format leaves some things open that a compiler must settle. */
#include "lint/lint.h"
#include "support/map.h"

/* A back end may declare an op once for each section, and give it an entry for each version. */
static void check_repeats(Spec *spec) {
    EACH(op, spec->ops) {
        const Op *first = find_op(spec, op_name(op));
        if (op->is_internal || first == op)
            continue;
        set_subject(spec, op_name(op), op->signature->span);
        report(spec->diagnostics, RULE_DUPLICATE_OP, op->signature->name_span,
               "'%s' is already declared at %s; give this one an overload name of its own",
               op_name(op),
               describe_place(spec->arena, first->signature->span, op->signature->span));
    }
    Map entries = {0};
    EACH(derivative, spec->derivatives) {
        const Derivative *first = map_get(&entries, derivative->op);
        if (derivative->origin != ORIGIN_ENTRY)
            continue;
        set_subject(spec, op_name(derivative->op), derivative->span);
        if (!first)
            map_set(spec->arena, &entries, derivative->op, derivative);
        else if (first->span.text != derivative->span.text)
            report(spec->diagnostics, RULE_DUPLICATE_ENTRY, derivative->span,
                   "'%s' already has an entry at %s, and only one version can be compiled",
                   op_name(derivative->op),
                   describe_place(spec->arena, first->span, derivative->span));
    }
}

/* Only a script shows that a result, such as an index, can have no gradient. */
static void check_implicit_outputs(Spec *spec, const Derivative *derivative) {
    Op *op = derivative->op;
    const Function *body = derivative->implicit_outputs ? op_body(spec, op) : NULL;
    Mask dropped =
        derivative->implicit_outputs & (body ? find_active_results(spec, body) : ~(Mask)0);
    if (!dropped)
        return;
    set_subject(spec, op_name(op), derivative->span);
    report(spec->diagnostics, RULE_IMPLICIT_OUTPUTS, derivative->plain_gradient,
           "plain 'grad' silently leaves %s without a gradient; say so with "
           "'output_differentiability', or use 'grads[i]'",
           names_of(spec->arena, op->signature->returns, dropped, "'"));
}

void lint_for_compiling(Spec *spec) {
    check_repeats(spec);
    lint_changes_in_formulas(spec);
    EACH(op, spec->ops) {
        set_subject(spec, op_name(op), op->signature->span);
        if (op->derivative && op->derivative->origin == ORIGIN_ENTRY)
            check_implicit_outputs(spec, op->derivative);
        if (op->obstacle)
            report(spec->diagnostics, RULE_MISSING_FORMULA, op->obstacle_span,
                   "'%s' cannot be differentiated from its expression, as %s; give it an entry",
                   op_name(op), op->obstacle);
    }
}
