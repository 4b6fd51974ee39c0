#include "optimise/optimise.h"

static Value *any_wanted(Builder *builder, const Derivative *derivative, const Formula *formula) {
    Value *any = NULL;
    /* A node runs only when some gradient is wanted. */
    if (derivative->gradients.count == 1)
        return bool_constant(builder->arena, true);
    EACH(target, formula->targets) {
        Value *wanted =
            builder->function->parameters.items[frame_of(derivative->op).wanted + target];
        any = any ? PRIMITIVE(builder, BIT_OR, &bool_type, any, wanted) : wanted;
    }
    return any;
}

static Function *combine(Arena *arena, const Derivative *derivative, bool tangents) {
    Builder builder = start_function(arena, op_name(derivative->op), derivative->span);
    Function *function = builder.function;
    declare_frame(&builder, derivative->op, tangents);
    Value *by_target[8 * sizeof(Mask)] = {0};
    Formulas formulas = tangents ? derivative->tangents : derivative->gradients;
    EACH(formula, formulas) {
        Value *condition =
            tangents ? bool_constant(arena, true) : any_wanted(&builder, derivative, formula);
        Node *branch = add_node(&builder, NODE_IF, VALUES(arena, condition));
        builder.block = &branch->blocks[0];
        const Value *values = add_call(&builder, formula->function, function->parameters);
        builder.block = &function->body;
        function->unimplemented |= formula->function->unimplemented;
        for (int i = 0; i < formula->targets.count; i++) {
            int target = formula->targets.items[i];
            Value *value = values->items.items[i];
            by_target[target] =
                add_choice(&builder, branch, value, unset_constant(arena, value->type));
            by_target[target]->name =
                tangents ? concatenate(arena, result_name(derivative->op, target), "_t")
                         : concatenate(arena, "grad_", parameter_of(derivative->op, target)->name);
        }
    }
    for (Mask targets = tangents ? derivative->outputs : derivative->inputs; targets;
         targets &= targets - 1)
        PUSH(arena, function->body.results, by_target[first_bit(targets)]);
    return function;
}

Function *combine_gradients(Arena *arena, const Derivative *derivative) {
    return combine(arena, derivative, false);
}

Function *combine_tangents(Arena *arena, const Derivative *derivative) {
    return combine(arena, derivative, true);
}
