/* Fusion: a function of tensors becomes a function of their elements, with each elementwise op
 * replaced by its expression. It assumes tensors that are all of one dtype, or bool. */
#include "optimise/schedule.h"

static bool is_tensor(const Value *value) {
    return without_optional(value->type)->kind == TYPE_TENSOR;
}

static Value *apply(Rewriter *rewriter, Primitive primitive, const Type *type, Value *input) {
    Values inputs = input ? VALUES(rewriter->arena, input) : (Values){0};
    return rewrite_primitive(rewriter, primitive, NULL, type, inputs);
}

static Value *is_present(Rewriter *rewriter, Value *optional) {
    return apply(rewriter, PRIMITIVE_NOT, &bool_type,
                 apply(rewriter, PRIMITIVE_IS_NONE, &bool_type, optional));
}

static Value *read_element(Rewriter *rewriter, Value *tensor, bool is_bool) {
    Arena *arena = rewriter->arena;
    Value *element = apply(rewriter, PRIMITIVE_ELEMENT, &float_type, tensor);
    element->name = tensor->name;
    element = rewrite_conversion(rewriter, element, is_bool ? &bool_type : &float_type);
    if (tensor->type->kind != TYPE_OPTIONAL)
        return element;
    const Type *type = optional_of(arena, element->type);
    Value *present = is_present(rewriter, tensor);
    Values choice = VALUES(arena, present, rewrite_conversion(rewriter, element, type),
                           none_constant(arena, type));
    return rewrite_primitive(rewriter, PRIMITIVE_SELECT, NULL, type, choice);
}

static bool gives_bool(const Op *op, Values inputs) {
    if (op->promotion != PROMOTE_COMMON)
        return op->promotion == PROMOTE_BOOL ||
               (op->promotion == PROMOTE_FIRST && inputs.items[0]->type == &bool_type);
    for (int i = 0; i < inputs.count; i++) {
        const Parameter *parameter = parameter_of(op, i);
        bool promotes = holds_tensors(parameter->type) ||
                        (parameter->type == &scalar_type && !parameter->default_value);
        if (promotes && inputs.items[i]->type != &bool_type &&
            !is_literal(inputs.items[i], LITERAL_BOOL))
            return false;
    }
    return true;
}

static Values inline_element(Rewriter *rewriter, const Op *op, Values inputs) {
    const Type *type = gives_bool(op, inputs) ? &bool_type : &float_type;
    Values arguments = {0};
    for (int i = 0; i < inputs.count; i++)
        PUSH(rewriter->arena, arguments,
             rewrite_conversion(rewriter, inputs.items[i], op->element->parameters.items[i]->type));
    /* An expression is about elements already. */
    Intercept *outer = rewriter->intercept;
    rewriter->intercept = NULL;
    Values outputs = inline_function(rewriter, op->element, arguments);
    rewriter->intercept = outer;
    for (int i = 0; i < outputs.count; i++)
        outputs.items[i] = rewrite_conversion(rewriter, outputs.items[i], type);
    return outputs;
}

/* For the ops that copy or fill a tensor, if they keep its dtype or give it the fusion's. */
static Value *copy_or_fill(Rewriter *rewriter, Op *op, Values inputs) {
    if (!only_copies_or_fills(op) || !is_number(inputs.items[0]->type))
        return NULL;
    const Type *type = inputs.items[0]->type;
    for (int i = 1; i < inputs.count; i++) {
        const Value *input = inputs.items[i];
        if (is_primitive(input->instruction, PRIMITIVE_ELEMENT_DTYPE))
            type = &float_type;
        else if (holds_tensors(parameter_of(op, i)->type) ||
                 (without_optional(input->type) == &dtype_type && !is_literal(input, LITERAL_NONE)))
            return NULL;
    }
    const Facts *facts = op_facts(op);
    Value *value = facts->fill ? facts->fill
                               : inputs.items[facts->fill_from ? first_bit(facts->fill_from) : 0];
    return rewrite_conversion(rewriter, value, type);
}

/* NULL if the primitive means nothing for an element. */
static Value *element_primitive(Rewriter *rewriter, const Instruction *instruction, Values inputs) {
    Value *element = inputs.items[0];
    Arena *arena = rewriter->arena;
    bool is_bool = without_optional(element->type) == &bool_type;
    switch (instruction->primitive) {
    case PRIMITIVE_CONVERT: {
        const Type *type = is_bool ? &bool_type : &float_type;
        if (!is_tensor(instruction->outputs.items[0]))
            return NULL;
        return rewrite_conversion(rewriter, element,
                                  instruction->outputs.items[0]->type->kind == TYPE_OPTIONAL
                                      ? optional_of(arena, type)
                                      : type);
    }
    case PRIMITIVE_WRAP_NUMBER:
        return rewrite_conversion(rewriter, element, &float_type);
    case PRIMITIVE_FIT_GRADIENT:
    case PRIMITIVE_ACCUMULATE_RARELY:
        return element;
    case PRIMITIVE_ACCUMULATE:
        return rewrite_primitive(rewriter, PRIMITIVE_ADD, NULL, &float_type, inputs);
    case PRIMITIVE_REDUCE:
        return rewrite_primitive(rewriter, PRIMITIVE_REDUCE, instruction->name, &float_type,
                                 inputs);
    case PRIMITIVE_DTYPE:
        return is_bool ? new_constant(arena, &dtype_type,
                                      (Literal){.kind = LITERAL_SYMBOL, .string = "bool"})
                       : apply(rewriter, PRIMITIVE_ELEMENT_DTYPE, &dtype_type, NULL);
    case PRIMITIVE_IS_FLOATING:
        return bool_constant(arena, !is_bool && !rewriter->over_complex);
    case PRIMITIVE_IS_COMPLEX:
        return bool_constant(arena, !is_bool && rewriter->over_complex);
    case PRIMITIVE_DEFINED:
        return is_present(rewriter, element);
    case PRIMITIVE_IS_NONE:
        return apply(rewriter, PRIMITIVE_IS_NONE, &bool_type, element);
    default:
        return NULL;
    }
}

/* What cannot be fused becomes an opaque instruction, which does no harm if it turns out to be
 * dead. */
static Values obstacle(Rewriter *rewriter, const Instruction *instruction) {
    Instruction *opaque = add_instruction(&rewriter->builder, INSTRUCTION_OPAQUE, (Values){0});
    opaque->name = "obstacle";
    EACH(output, instruction->outputs)
        add_output(&rewriter->builder, opaque, is_tensor(output) ? &float_type : output->type);
    return opaque->outputs;
}

/* Whether it gives real numbers, which a fusion over complex elements would take for complex. */
static bool gives_real(const Instruction *instruction, Values inputs) {
    const Op *op = instruction->op;
    if (!op || !op->element)
        return is_primitive(instruction, PRIMITIVE_WRAP_NUMBER) ||
               (is_primitive(instruction, PRIMITIVE_CONVERT) &&
                without_optional(instruction->inputs.items[0]->type) == &scalar_type &&
                without_optional(instruction->outputs.items[0]->type) == &float_type);
    bool has_complex = false;
    for (int i = 0; i < inputs.count && (i == 0 || op->promotion != PROMOTE_FIRST); i++)
        has_complex |=
            holds_tensors(parameter_of(op, i)->type) && inputs.items[i]->type == &float_type;
    return op->complex_result != COMPLEX_TO_COMPLEX || !has_complex;
}

static bool intercept(Rewriter *rewriter, const Instruction *instruction, Values inputs,
                      Values *outputs) {
    Op *op = instruction->op;
    if (rewriter->over_complex && gives_real(instruction, inputs)) {
        *outputs = obstacle(rewriter, instruction);
        return true;
    }
    bool touches_tensors = op || is_primitive(instruction, PRIMITIVE_WRAP_NUMBER);
    EACH(input, instruction->inputs)
        touches_tensors |= holds_tensors(input->type);
    if (is_primitive(instruction, PRIMITIVE_GRAD_ENABLED))
        *outputs = VALUES(rewriter->arena, bool_constant(rewriter->arena, false));
    if (!touches_tensors)
        return outputs->count;
    Value *value = op ? copy_or_fill(rewriter, op, inputs)
                   : instruction->kind == INSTRUCTION_PRIMITIVE
                       ? element_primitive(rewriter, instruction, inputs)
                       : NULL;
    if (value)
        *outputs = VALUES(rewriter->arena, value);
    else if (op && op->element)
        *outputs = inline_element(rewriter, op, inputs);
    else if (can_inline_body(rewriter, op))
        *outputs = inline_function(rewriter, op->body, inputs);
    else
        *outputs = obstacle(rewriter, instruction);
    return true;
}

static bool is_obstacle(const Instruction *instruction, void *context) {
    (void)context;
    bool makes_list = false;
    EACH(output, instruction->outputs)
        makes_list |= is_list(output->type);
    return instruction->kind == INSTRUCTION_OPAQUE || makes_list;
}

static Rewriter start_fusion(Arena *arena, const Function *model) {
    Rewriter rewriter = start_rewriter(arena, model);
    rewriter.over_elements = true;
    return rewriter;
}

static Values read_elements(Rewriter *rewriter, Mask conditions) {
    Values parameters = rewriter->builder.function->parameters;
    Values values = copy_values(rewriter->arena, parameters.items, parameters.count);
    for (int i = 0; i < values.count; i++, conditions >>= 1)
        if (is_tensor(values.items[i]))
            values.items[i] = read_element(rewriter, values.items[i], conditions & 1);
    return values;
}

static Mask conditions_of(const Op *op) {
    Mask conditions = 0;
    for (int i = 0; i < op->signature->parameters.count; i++)
        conditions |= is_condition(op, i) ? bit(i) : 0;
    return conditions;
}

static Fusion *finish_fusion(Rewriter *rewriter, Values results) {
    for (int i = 0; i < results.count; i++)
        results.items[i] = rewrite_conversion(rewriter, results.items[i], &float_type);
    Function *function = finish_rewriter(rewriter, results);
    if (!function || (rewriter->intercept && find_instruction(&function->body, is_obstacle, NULL)))
        return NULL;
    Fusion *fusion = schedule_fusion(rewriter->arena, function);
    fusion->is_complex = rewriter->over_complex;
    return fusion;
}

Fusion *make_forward_fusion(Arena *arena, const Op *op, bool is_complex) {
    Builder model = start_function(arena, op_name(op), op->signature->span);
    EACH(parameter, op->signature->parameters)
        add_function_parameter(&model, parameter.name, parameter.type);
    model.function->value_count += op->element->value_count;
    Rewriter rewriter = start_fusion(arena, model.function);
    rewriter.over_complex = is_complex;
    rewriter.may_be_integral = !is_complex;
    Values results =
        inline_function(&rewriter, op->element, read_elements(&rewriter, conditions_of(op)));
    Fusion *fusion = finish_fusion(&rewriter, results);
    if (fusion) {
        fusion->may_be_integral = !is_complex && op->promotion != PROMOTE_FLOAT;
        /* A tensor that the expression ignores still takes part in broadcasting. */
        fusion->inputs.count = 0;
        for (Mask tensors = tensors_among(op->signature->parameters); tensors;
             tensors &= tensors - 1)
            PUSH(arena, fusion->inputs, first_bit(tensors));
    }
    return fusion;
}

Fusion *make_gradient_fusion(Arena *arena, const Program *program, Mask wanted, bool is_complex) {
    const Derivative *derivative = program->derivative;
    const Function *gradients = program->vjp;
    if (gradients->mutates || gradients->unimplemented)
        return NULL;
    FormulaLayout layout = layout_of(derivative->op);
    Rewriter rewriter = start_fusion(arena, gradients);
    rewriter.over_complex = is_complex;
    Values arguments = read_elements(&rewriter, conditions_of(derivative->op));
    for (int i = layout.wanted; i < arguments.count; i++)
        arguments.items[i] = bool_constant(arena, wanted & bit(i - layout.wanted));
    rewriter.intercept = intercept;
    Values all = inline_function(&rewriter, gradients, arguments);

    Values results = {0};
    Mask passes = 0;
    int index = 0;
    for (Mask inputs = derivative->inputs; inputs; inputs &= inputs - 1, index++) {
        Value *gradient = rewrite_conversion(&rewriter, all.items[index], &float_type);
        bool is_grad = derivative->op->signature->returns.count == 1 &&
                       gradient == arguments.items[layout.seeds];
        passes |= is_grad ? bit(first_bit(inputs)) & wanted : 0;
        if (wanted & bit(first_bit(inputs)) && !is_grad)
            PUSH(arena, results, gradient);
    }
    Fusion *fusion = finish_fusion(&rewriter, results);
    if (fusion) {
        fusion->passes = passes;
        fusion->computes = wanted & ~passes;
    }
    return fusion;
}

Fusion *make_tangent_fusion(Arena *arena, const Program *program) {
    const Derivative *derivative = program->derivative;
    const Op *op = derivative->op;
    const Function *gradients = program->vjp;
    Builder model = start_function(arena, op_name(op), derivative->span);
    declare_formula_parameters(&model, op, true);
    model.function->value_count += count_bits(derivative->inputs) * gradients->value_count;
    Rewriter rewriter = start_fusion(arena, model.function);
    Values elements = read_elements(&rewriter, conditions_of(op));
    rewriter.intercept = intercept;
    Value *sum = NULL;
    int index = 0;
    for (Mask inputs = derivative->inputs; inputs; inputs &= inputs - 1, index++) {
        Values operands = copy_values(arena, elements.items, layout_of(op).seeds);
        PUSH(arena, operands, elements.items[layout_of(op).seeds + first_bit(inputs)]);
        if (LAST(operands)->type != &float_type)
            return NULL;
        for (int i = 0; i < op->signature->parameters.count; i++)
            PUSH(arena, operands, bool_constant(arena, i == first_bit(inputs)));
        Value *term = rewrite_conversion(
            &rewriter, inline_function(&rewriter, gradients, operands).items[index], &float_type);
        sum = sum ? rewrite_primitive(&rewriter, PRIMITIVE_ADD, NULL, &float_type,
                                      VALUES(arena, sum, term))
                  : term;
    }
    return finish_fusion(&rewriter, VALUES(arena, sum));
}

Fusion *make_group_fusion(Arena *arena, const Function *function, Mask conditions) {
    Rewriter rewriter = start_fusion(arena, function);
    Values arguments = read_elements(&rewriter, conditions);
    rewriter.intercept = intercept;
    Values results = inline_function(&rewriter, function, arguments);
    /* A fusion gives tensors alone; the others only have to be free of obstacles. */
    for (int i = 0; i < results.count; i++)
        if (!is_number(results.items[i]->type))
            results.items[i] = bool_constant(arena, false);
    return finish_fusion(&rewriter, results);
}
