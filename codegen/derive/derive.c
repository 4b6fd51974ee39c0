#include "derive/derive.h"

#include "optimise/optimise.h"

Derivative *add_derived_entry(Spec *spec, Op *op, Span span, const Function *gradients,
                              Mask inputs) {
    Arena *arena = spec->arena;
    Formula *formula = NEW(arena, Formula);
    formula->key = span;
    formula->function = simplify_or_report(spec, gradients, span);
    if (!formula->function)
        return NULL;
    for (Mask rest = inputs; rest; rest &= rest - 1)
        PUSH(arena, formula->targets, first_bit(rest));

    Derivative *derivative = NEW(arena, Derivative);
    *derivative = (Derivative){.op = op, .span = span, .dispatch = "Default", .inputs = inputs};
    derivative->non_differentiable = tensors_among(op->signature->parameters) & ~inputs;
    derivative->outputs = tensors_among(op->signature->returns);
    if (inputs)
        PUSH(arena, derivative->gradients, formula);
    PUSH(arena, spec->derivatives, derivative);
    return op->derivative = derivative;
}

void derive_missing_entries(Spec *spec) {
    /* A closure may add ops, which need nothing more. */
    for (int i = 0, count = spec->ops.count; i < count; i++) {
        Op *op = spec->ops.items[i];
        if (op->closure_script)
            derive_from_closure(spec, op);
        else if (op->element && !op->derivative)
            derive_from_expression(spec, op);
    }
}
