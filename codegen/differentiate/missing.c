#include "differentiate/missing.h"

Derivative *new_derived_entry(Arena *arena, Op *op, Origin origin, Span span,
                              const Function *gradients, Mask inputs) {
    Formula *formula = NEW(arena, Formula);
    *formula = (Formula){.key = span, .function = gradients};
    for (Mask rest = inputs; rest; rest &= rest - 1)
        PUSH(arena, formula->targets, first_bit(rest));
    Derivative *derivative = NEW(arena, Derivative);
    *derivative =
        (Derivative){.op = op,
                     .origin = origin,
                     .span = span,
                     .dispatch = "Default",
                     .inputs = inputs,
                     .non_differentiable = tensors_among(op->signature->parameters) & ~inputs,
                     .outputs = tensors_among(op->signature->returns)};
    if (inputs)
        PUSH(arena, derivative->gradients, formula);
    return derivative;
}

Derivative *add_derived_entry(Spec *spec, Op *op, Origin origin, Span span,
                              const Function *gradients, Mask inputs) {
    op->derivative = new_derived_entry(spec->arena, op, origin, span, gradients, inputs);
    PUSH(spec->arena, spec->derivatives, op->derivative);
    return op->derivative;
}

/* Beside a closure, an entry may say which outputs are differentiable, and no more. */
static void take_stated_outputs(Spec *spec) {
    int kept = 0;
    EACH(entry, spec->derivatives) {
        Op *op = entry->op;
        if (op->closure_script && entry == op->derivative && entry->origin == ORIGIN_ENTRY &&
            entry->states_outputs && entry->outputs && !entry->gradients.count &&
            !entry->tangents.count && !entry->non_differentiable) {
            op->stated_outputs = entry->outputs;
            op->derivative = NULL;
        } else {
            spec->derivatives.items[kept++] = entry;
        }
    }
    spec->derivatives.count = kept;
}

void derive_missing_entries(Spec *spec) {
    if (spec->scripts.count)
        take_stated_outputs(spec);
    /* A closure may add ops, which need nothing more. */
    for (int i = 0, count = spec->ops.count; i < count; i++) {
        Op *op = spec->ops.items[i];
        if (table_get(&spec->lost_entries, op_name(op)))
            continue;
        if (op->closure_script)
            derive_from_closure(spec, op);
        else if (op->element && !op->derivative)
            derive_from_expression(spec, op);
    }
}
