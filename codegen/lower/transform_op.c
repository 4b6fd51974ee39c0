#include "lower/transform_op.h"

#include "support/limits.h"

bool is_tensor_tree(const Type *type) {
    EACH(item, type->items)
        if (!is_tensor_tree(item))
            return false;
    return type == &tensor_type || (type->items.count && !type->function);
}

Value *take_tensors(Lowering *lowering, const Type *shape, Value *list, int *next) {
    if (shape == &tensor_type)
        return PRIMITIVE(&lowering->builder, GET, shape, list,
                         int_constant(lowering->arena, (*next)++));
    Values items = {0};
    EACH(item, shape->items)
        PUSH(lowering->arena, items, take_tensors(lowering, item, list, next));
    return new_tuple(lowering->arena, items);
}

/* The function's own lowering, and what the caller passes for its parameters. */
typedef struct {
    Lowering lowering;
    Parameters parameters;
    Values inputs;
} Inside;

static Value *pass(Inside *inside, const char *name, Value *outside) {
    Arena *arena = inside->lowering.arena;
    PUSH(arena, inside->parameters,
         (Parameter){.name = name, .type = outside->type, .has_name = true});
    PUSH(arena, inside->inputs, outside);
    return add_function_parameter(&inside->lowering.builder, name, outside->type);
}

static Value *bring_inside(Inside *inside, Value *value) {
    Arena *arena = inside->lowering.arena;
    if (is_constant(value))
        return value;
    if (value->type == &none_type)
        return none_constant(arena, &none_type);
    if (!is_tuple(value))
        return pass(inside, format(arena, "other%d", inside->parameters.count - TRANSFORM_OTHERS),
                    value);
    Value *tuple = NEW(arena, Value);
    *tuple = *value;
    tuple->items = (Values){0};
    EACH(item, value->items)
        PUSH(arena, tuple->items, bring_inside(inside, item));
    return tuple;
}

static Op *new_op(const Inside *inside, Transform transform, const char *role) {
    static const char *const names[] = {
        [TRANSFORM_GRAD] = "grad",
        [TRANSFORM_VJP] = "vjp",
        [TRANSFORM_JVP] = "jvp",
        [TRANSFORM_JACREV] = "jacrev",
        [TRANSFORM_JACFWD] = "jacfwd",
        [TRANSFORM_VMAP] = "vmap",
        [TRANSFORM_CHECKPOINT] = "checkpoint",
    };
    Spec *spec = inside->lowering.spec;
    Span span = inside->lowering.builder.span;
    Signature *signature = NEW(spec->arena, Signature);
    *signature = (Signature){.name = names[transform],
                             .span = span,
                             .name_span = span,
                             .parameters = inside->parameters};
    signature->full_name =
        format(spec->arena, "%s.%s%d", names[transform], role, python_of(spec)->transforms);
    PUSH(spec->arena, signature->returns, (Parameter){.name = "result", .type = &tensors_type});
    Op *op = NEW(spec->arena, Op);
    *op = (Op){.signature = signature,
               .library = spec->library,
               .is_internal = true,
               .fuses_reductions = spec->library};
    return op;
}

static Value *pass_lists(Lowering *lowering, Inside *inside, const Call *call, Mask active) {
    Builder *builder = &lowering->builder;
    Values tensors = {0};
    for (int i = 0; i < call->arguments.count; i++) {
        const Argument *argument = &call->arguments.items[i];
        if (active & bit(i) && !is_tensor_tree(argument->value->type)) {
            refuse(lowering, RULE_WRONG_TYPE, argument->span,
                   "this should be a tensor or a tuple of them, but is %s",
                   type_name(lowering->arena, argument->value->type));
            return NULL;
        }
        if (active & bit(i))
            flatten(lowering->arena, argument->value, &tensors);
    }
    Value *inputs =
        pass(inside, "inputs", add_primitive(builder, PRIMITIVE_LIST, &tensors_type, tensors));
    pass(inside, "seeds", add_primitive(builder, PRIMITIVE_LIST, &tensors_type, (Values){0}));
    pass(inside, "input_dims", add_primitive(builder, PRIMITIVE_LIST, &ints_type, (Values){0}));
    pass(inside, "output_dims", add_primitive(builder, PRIMITIVE_LIST, &ints_type, (Values){0}));
    return inputs;
}

static Value *call_inside(Inside *inside, Value *function, const Call *call, Mask active,
                          Value *inputs) {
    Lowering *lowering = &inside->lowering;
    Call inner = {.expression = call->expression};
    int next = 0;
    EACH(argument, call->arguments) {
        argument.value = active & bit(inner.arguments.count)
                             ? take_tensors(lowering, argument.value->type, inputs, &next)
                             : bring_inside(inside, argument.value);
        PUSH(lowering->arena, inner.arguments, argument);
    }
    Value *result = call_function(lowering, bring_inside(inside, function), &inner);
    if (!lowering->failed && !is_tensor_tree(result->type))
        refuse(lowering, RULE_WRONG_RESULT, call->expression->span,
               "a transformed function returns a tensor or a tuple of them, not %s",
               type_name(lowering->arena, result->type));
    if (inside->parameters.count > MAX_COMPILED_PARAMETERS)
        refuse(lowering, RULE_LIMIT_EXCEEDED, call->expression->span,
               "this function reads more than %d other values; put some in a list",
               MAX_COMPILED_PARAMETERS - TRANSFORM_OTHERS);
    return result;
}

Transformed transform_call(Lowering *lowering, Transform transform, Value *function,
                           const Call *call, Mask active) {
    Spec *spec = lowering->spec;
    Span span = call->expression->span;
    Inside inside = {.lowering = start_lowering(spec, lowering->owner, DIALECT_SCRIPT, span)};
    inside.lowering.script = lowering->script;
    inside.lowering.module = lowering->module;
    inside.lowering.library = lowering->library;
    if (call->arguments.count > MAX_PARAMETERS)
        refuse(lowering, RULE_LIMIT_EXCEEDED, span, "a call has at most %d arguments",
               MAX_PARAMETERS);
    Value *inputs = !lowering->failed ? pass_lists(lowering, &inside, call, active) : NULL;
    if (!inputs || !enter(lowering, span))
        return (Transformed){0};
    Value *result = call_inside(&inside, function, call, active, inputs);
    leave(lowering);
    lowering->failed |= inside.lowering.failed;
    if (lowering->failed)
        return (Transformed){0};

    Values outputs = {0};
    flatten(spec->arena, result, &outputs);
    inside.lowering.builder.span = span;
    Op *transformed = new_op(&inside, transform, "function");
    transformed->implementation = IMPLEMENTATION_SCRIPT;
    transformed->body =
        finish_lowering(&inside.lowering, add_primitive(&inside.lowering.builder, PRIMITIVE_LIST,
                                                        &tensors_type, outputs));
    Op *op = new_op(&inside, transform, "call");
    op->implementation = IMPLEMENTATION_C_COMPOSITE;
    op->transformed = transformed;
    python_of(spec)->transforms++;
    return (Transformed){op, result->type, inside.inputs};
}

Value *run_transformed(Lowering *lowering, Transformed transformed) {
    Builder *builder = &lowering->builder;
    return add_output(builder, add_op_call(builder, transformed.op, transformed.inputs),
                      &tensors_type);
}
