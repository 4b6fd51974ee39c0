/* One function for all the formulas of an entry, in which they share what they have in common. */
#include "optimise/guard.h"
#include "optimise/rewrite.h"

/* Stores in `owners` the targets of the formula that each node of the body came from. */
static Function *combine(Spec *spec, const Derivative *derivative, bool tangents, Masks *owners) {
    Arena *arena = spec->arena;
    const Op *op = derivative->op;
    Formulas formulas = tangents ? derivative->tangents : derivative->gradients;
    Builder model = start_function(arena, op_name(op), derivative->span);
    declare_frame(&model, op, tangents);
    EACH(formula, formulas) {
        model.function->value_count += formula->function->value_count;
        model.function->mutates |= formula->function->mutates;
        model.function->unimplemented |= formula->function->unimplemented;
    }
    Rewriter rewriter = start_rewriter(spec, model.function);
    rewriter.shares_ops = true;
    Function *function = rewriter.builder.function;
    Value *by_target[8 * sizeof(Mask)] = {0};
    EACH(formula, formulas) {
        Values values = inline_function(&rewriter, formula->function, function->parameters);
        while (owners->count < function->body.nodes.count)
            PUSH(arena, *owners, mask_of(formula->targets));
        for (int i = 0; i < formula->targets.count; i++) {
            int target = formula->targets.items[i];
            by_target[target] = values.items[i];
            if (values.items[i]->node)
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

Function *combine_gradients(Spec *spec, const Derivative *derivative) {
    Masks owners = {0};
    Function *function = combine(spec, derivative, false, &owners);
    if (function)
        guard_gradients(spec->arena, function, derivative, derivative->inputs, owners.items);
    return function;
}

Function *combine_tangents(Spec *spec, const Derivative *derivative) {
    Function *function = combine(spec, derivative, true, &(Masks){0});
    if (function)
        remove_dead_code(spec->arena, function);
    return function;
}
