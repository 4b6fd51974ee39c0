/* One function for all the formulas of an entry, in which they share what they have in common. */
#include "differentiate/entry.h"
#include "lower/lower.h"

/* Stores in `owners` the targets of the formula that each instruction of the body came from. */
static Function *combine(Spec *spec, const Derivative *derivative, bool tangents, Masks *owners) {
    Arena *arena = spec->arena;
    const Op *op = derivative->op;
    Formulas formulas = tangents ? derivative->tangents : derivative->gradients;
    Builder model = start_function(arena, op_name(op), derivative->span);
    declare_formula_parameters(&model, op, tangents);
    EACH(formula, formulas) {
        model.function->value_count += formula->function->value_count;
        model.function->mutates |= formula->function->mutates;
        model.function->unimplemented |= formula->function->unimplemented;
    }
    Rewriter rewriter = start_sharing_rewriter(spec, model.function);
    Function *function = rewriter.builder.function;
    Value *by_target[8 * sizeof(Mask)] = {0};
    EACH(formula, formulas) {
        Values values = inline_function(&rewriter, formula->function, function->parameters);
        while (owners->count < function->body.instructions.count)
            PUSH(arena, *owners, mask_of(formula->targets));
        for (int i = 0; i < formula->targets.count; i++) {
            int target = formula->targets.items[i];
            by_target[target] = values.items[i];
            if (values.items[i]->instruction)
                values.items[i]->name =
                    tangents ? concatenate(arena, result_name(op, target), "_t")
                             : concatenate(arena, "grad_", parameter_of(op, target)->name);
        }
    }
    for (Mask targets = tangents ? derivative->outputs : derivative->inputs; targets;
         targets &= targets - 1)
        PUSH(arena, function->body.results, by_target[first_bit(targets)]);
    return rewriter.too_large ? NULL : function;
}

bool are_lowered(Formulas formulas) {
    EACH(formula, formulas)
        if (!formula->function)
            return false;
    return formulas.count > 0;
}

const Function *entry_vjp(Spec *spec, Derivative *derivative) {
    lower_derivative(spec, derivative);
    if (derivative->vjp || !are_lowered(derivative->gradients))
        return derivative->vjp;
    Masks owners = {0};
    Function *function = combine(spec, derivative, false, &owners);
    if (function)
        guard_gradients(spec->arena, function, derivative, derivative->inputs, owners.items);
    return derivative->vjp = function;
}

bool depends_on_layout(Spec *spec, Derivative *derivative) {
    const Function *vjp = returns_a_view(derivative->op) ? entry_vjp(spec, derivative) : NULL;
    return vjp && find_instruction(&vjp->body, reads_layout, NULL);
}

Function *combine_tangents(Spec *spec, const Derivative *derivative) {
    Function *function = combine(spec, derivative, true, &(Masks){0});
    return function ? simplify(spec->arena, function) : NULL;
}
