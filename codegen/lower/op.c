/* An op's defaults, its elementwise expression, and the script that is its body. */
#include "ir/passes.h"
#include "lower/lowering.h"
#include "model/load.h"

static Value *lower_constant(Lowering *lowering, const Expression *expression, const Type *type) {
    Values items = {0};
    Value *value = NULL;
    switch (expression->kind) {
    case EXPRESSION_LITERAL:
        return lower_expression(lowering, expression);
    case EXPRESSION_NAME:
        if (type && without_optional(type)->kind == TYPE_DTYPE)
            value = find_constant(lowering->arena,
                                  format(lowering->arena, "torch::%s", expression->name),
                                  DIALECT_SCHEMA);
        return value ? value : find_constant(lowering->arena, expression->name, DIALECT_SCHEMA);
    case EXPRESSION_UNARY:
        value = expression->operation == OPERATOR_NEGATE
                    ? lower_constant(lowering, expression->items.items[0], NULL)
                    : NULL;
        return value && is_number(value->type) ? lower_unary(lowering, expression, value) : NULL;
    case EXPRESSION_LIST:
        EACH(item, expression->items) {
            value = lower_constant(lowering, item, NULL);
            if (!value || !is_constant(value))
                return NULL;
            PUSH(lowering->arena, items, value);
        }
        return make_list(lowering, items, expression->span);
    default:
        return NULL;
    }
}

Value *lower_default(Spec *spec, const Parameter *parameter) {
    Lowering lowering = start_lowering(spec, parameter->name, DIALECT_FORMULA, parameter->span);
    Value *value = lower_constant(&lowering, parameter->default_value, parameter->type);
    if (!value || is_opaque(value) ||
        conversion_cost(value->type, parameter->type, DIALECT_FORMULA) == IMPOSSIBLE)
        return NULL;
    bool becomes_list = is_list(parameter->type) && value->type->kind != TYPE_NONE;
    value = convert(&lowering.builder, value,
                    becomes_list ? without_optional(parameter->type) : parameter->type);
    return is_constant(value) || is_primitive(value->instruction, PRIMITIVE_LIST) ? value : NULL;
}

Value *add_default(Lowering *lowering, const Parameter *parameter) {
    Value *value = lower_default(lowering->spec, parameter);
    return value && value->instruction ? add_primitive(&lowering->builder, PRIMITIVE_LIST,
                                                       value->type, value->instruction->inputs)
                                       : value;
}

static bool has_elementwise_schema(Lowering *lowering, const Op *op) {
    Mask inputs = tensors_among(op->signature->parameters);
    Mask outputs = tensors_among(op->signature->returns);
    bool valid = inputs && count_bits(outputs) == op->signature->returns.count && outputs;
    EACH(parameter, op->signature->parameters)
        valid &= !(is_list(parameter.type) && holds_tensors(parameter.type)) && !parameter.aliases;
    EACH(result, op->signature->returns)
        valid &= result.type->kind == TYPE_TENSOR;
    if (!valid)
        refuse(lowering, RULE_INVALID_IMPLEMENTATION, op->signature->name_span,
               "an elementwise op takes and returns single tensors, and neither changes nor views "
               "them");
    return valid;
}

static const Type *element_type(Arena *arena, const Op *op, int index) {
    const Type *type = parameter_of(op, index)->type;
    if (!holds_tensors(type))
        return type;
    const Type *element = is_condition(op, index) ? &bool_type : &float_type;
    return type->kind == TYPE_OPTIONAL ? optional_of(arena, element) : element;
}

const Signature *element_signature(Arena *arena, const Op *op) {
    Signature *signature = NEW(arena, Signature);
    *signature = *op->signature;
    signature->parameters = (Parameters){0};
    EACH(parameter, op->signature->parameters) {
        parameter.type = element_type(arena, op, signature->parameters.count);
        PUSH(arena, signature->parameters, parameter);
    }
    return signature;
}

static Function *lower_expression_of(Spec *spec, Op *op) {
    Span span = yaml_span(op->expression);
    Lowering lowering = start_lowering(spec, op_name(op), DIALECT_FORMULA, span);
    lowering.over_elements = true;
    lowering.builder.function->element_of = op;
    const Expression *expression =
        parse_formula(spec->arena, spec->diagnostics, &op->expression->text);
    if (!has_elementwise_schema(&lowering, op) || !expression)
        return NULL;
    for (int i = 0; i < op->signature->parameters.count; i++) {
        const char *name = parameter_of(op, i)->name;
        set_variable(
            &lowering, name,
            add_function_parameter(&lowering.builder, name, element_type(spec->arena, op, i)));
    }
    Value *value = lower_expression(&lowering, expression);
    Values elements = {0};
    flatten(spec->arena, value, &elements);
    int count = op->signature->returns.count;
    if (elements.count != count && !is_opaque(value))
        refuse(&lowering, RULE_WRONG_RESULT, span, "'%s' has %d output%s, but this gives %d",
               op_name(op), count, plural(count), elements.count);
    for (int i = 0; i < elements.count; i++) {
        if (!is_number(elements.items[i]->type) && !is_opaque(elements.items[i]))
            refuse(&lowering, RULE_WRONG_RESULT, span,
                   "an elementwise expression gives a number, but this is %s",
                   type_name(spec->arena, elements.items[i]->type));
        elements.items[i] = convert(&lowering.builder, elements.items[i],
                                    op->promotion == PROMOTE_BOOL ? &bool_type : &float_type);
    }
    return finish_lowering(&lowering, count == 1 && elements.count
                                          ? elements.items[0]
                                          : new_tuple(spec->arena, elements));
}

const Function *lower_element(Spec *spec, Op *op) {
    if (!op->is_lowered) {
        Subject caller = spec->diagnostics->subject;
        set_subject(spec, op_name(op), op->signature->span);
        op->is_being_lowered = true;
        op->element = lower_expression_of(spec, op);
        op->is_being_lowered = false;
        op->is_lowered = true;
        spec->diagnostics->subject = caller;
    }
    return op->element;
}

Value *call_with_op_parameters(Lowering *lowering, const Op *op, const Script *script,
                               Values arguments) {
    Parameters written = script->definition->signature.parameters;
    Values inputs = {0};
    for (int i = 0; i < op->signature->parameters.count && inputs.count < written.count; i++) {
        const Parameter *next = &written.items[inputs.count];
        if (stands_for_parameter(next, parameter_of(op, i)))
            PUSH(lowering->arena, inputs,
                 convert(&lowering->builder, arguments.items[i], next->type));
    }
    return add_call(&lowering->builder, script->function, inputs);
}

Value *expect_returns(Lowering *lowering, const Op *op, Values values, Span span) {
    int count = op->signature->returns.count;
    if (values.count == 1 && is_opaque(values.items[0]))
        for (Value *unknown = values.items[0]; values.count < count;)
            PUSH(lowering->arena, values, unknown);
    if (values.count != count)
        return refuse(lowering, RULE_WRONG_RESULT, span,
                      "'%s' has %d output%s, but this function returns %d", op_name(op), count,
                      plural(count), values.count);
    for (int i = 0; i < count; i++)
        values.items[i] =
            expect_type(lowering, values.items[i], return_of(op, i)->type, span,
                        format(lowering->arena, "the output '%s'", return_of(op, i)->name));
    return count == 1 ? values.items[0] : new_tuple(lowering->arena, values);
}

static Function *adapt_script(Spec *spec, const Op *op, const Script *script) {
    set_subject(spec, op_name(op), op->signature->span);
    Span span = script->definition->signature.name_span;
    Lowering lowering = start_lowering(spec, op_name(op), DIALECT_SCRIPT, span);
    EACH(parameter, op->signature->parameters)
        add_function_parameter(&lowering.builder, parameter.name, parameter.type);
    Values results = {0};
    flatten(spec->arena,
            call_with_op_parameters(&lowering, op, script, lowering.builder.function->parameters),
            &results);
    return finish_lowering(&lowering, expect_returns(&lowering, op, results, span));
}

void lower_op(Spec *spec, Op *op) {
    if (op->expression)
        lower_element(spec, op);
    if (op->script && lower_script(spec, op->script))
        op->body = adapt_script(spec, op, op->script);
}

const Function *find_reference(Spec *spec, const Op *op) {
    const Yaml *key = op->item ? yaml_get(op->item, "reference") : NULL;
    const Callee *callee = key ? find_callees(spec, key->text.chars) : NULL;
    while (callee && !(callee->script && has_parameters_of(callee->signature, op, false)))
        callee = callee->next;
    const Function *script = callee ? lower_script(spec, callee->script) : NULL;
    bool fits = script && script->body.results.count == op->signature->returns.count;
    for (int i = 0; fits && i < op->signature->returns.count; i++)
        fits = same_type(script->body.results.items[i]->type, return_of(op, i)->type);
    return fits ? simplify_or_report(spec->diagnostics, adapt_script(spec, op, callee->script),
                                     yaml_span(key))
                : NULL;
}
