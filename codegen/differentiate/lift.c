#include "differentiate/lift.h"

#include <float.h>

#include "ir/part.h"
#include "lower/lowering.h"

typedef struct {
    Lowering lowering;
    Value *model; /* the last parameter */
    /* By the ids of the element function's values. One that depends on an element becomes a tensor,
     * and any other stays a number. */
    Value **lifted;
    Obstacle obstacle;
} Lifter;

static Value *give_up(Lifter *lifter, const char *reason) {
    if (!lifter->obstacle.reason)
        lifter->obstacle = (Obstacle){lifter->lowering.builder.span, reason};
    return lifter->model;
}

static bool is_tensor(const Value *value) {
    return holds_tensors(value->type);
}

static Value *call(Lifter *lifter, const char *name, Values arguments) {
    Lowering *lowering = &lifter->lowering;
    Expression *place = new_expression(lowering->arena, EXPRESSION_CALL, lowering->builder.span);
    Value *result = call_operator(lowering, place, name, arguments);
    if (!result->instruction || result->instruction->kind != INSTRUCTION_OP || !is_tensor(result))
        return give_up(lifter, format(lowering->arena, "the spec has no op '%s'", name));
    return result;
}

#define CALL(lifter, name, ...) call(lifter, name, VALUES((lifter)->lowering.arena, __VA_ARGS__))

static Value *own_dtype(Lifter *lifter) {
    return PRIMITIVE(&lifter->lowering.builder, DTYPE, &dtype_type, lifter->model);
}

static Value *cast(Lifter *lifter, Value *tensor) {
    return CALL(lifter, "to", convert(&lifter->lowering.builder, tensor, &tensor_type),
                own_dtype(lifter));
}

/* A number gets the op's own dtype. Left to promotion, a formula that meets only numbers would
 * compute in float32. */
static Value *as_tensor(Lifter *lifter, Value *value) {
    Builder *builder = &lifter->lowering.builder;
    if (is_tensor(value))
        return value;
    Value *number = convert(builder, value, &scalar_type);
    return value->type == &bool_type ? PRIMITIVE(builder, WRAP_NUMBER, &tensor_type, number)
                                     : CALL(lifter, "full_like", lifter->model, number);
}

static Value *look_up(const Lifter *lifter, Value *value) {
    return is_constant(value) ? value : lifter->lifted[value->id];
}

static Values look_up_all(const Lifter *lifter, Values values) {
    Values found = copy_values(lifter->lowering.arena, values.items, values.count);
    for (int i = 0; i < found.count; i++)
        found.items[i] = look_up(lifter, found.items[i]);
    return found;
}

/* ---- Primitives ---- */

/* `epsilon()` and the like, which outside a fusion must ask the dtype. */
static Value *dtype_constant(Lifter *lifter, const char *name) {
    Builder *builder = &lifter->lowering.builder;
    Arena *arena = builder->arena;
    if (same(name, "is_integral"))
        return bool_constant(arena, false);
    if (same(name, "is_complex"))
        return PRIMITIVE(builder, IS_COMPLEX, &bool_type, own_dtype(lifter));
    bool is_epsilon = same(name, "epsilon");
    bool is_largest = same(name, "largest");
    Value *single =
        new_constant(arena, &dtype_type, (Literal){.kind = LITERAL_SYMBOL, .string = "float32"});
    return PRIMITIVE(builder, SELECT, &float_type,
                     PRIMITIVE(builder, EQUAL, &bool_type, own_dtype(lifter), single),
                     float_constant(arena, is_epsilon   ? FLT_EPSILON
                                           : is_largest ? FLT_MAX
                                                        : FLT_MIN),
                     float_constant(arena, is_epsilon   ? DBL_EPSILON
                                           : is_largest ? DBL_MAX
                                                        : DBL_MIN));
}

static const char *op_for(const Instruction *instruction) {
    static const char *const names[PRIMITIVE_COUNT] = {
        [PRIMITIVE_ADD] = "add",
        [PRIMITIVE_SUBTRACT] = "sub",
        [PRIMITIVE_MULTIPLY] = "mul",
        [PRIMITIVE_DIVIDE] = "div",
        [PRIMITIVE_FLOOR_DIVIDE] = "floor_divide",
        [PRIMITIVE_MODULO] = "remainder",
        [PRIMITIVE_POWER] = "pow",
        [PRIMITIVE_BIT_AND] = "logical_and",
        [PRIMITIVE_BIT_OR] = "logical_or",
        [PRIMITIVE_BIT_XOR] = "logical_xor",
        [PRIMITIVE_EQUAL] = "eq",
        [PRIMITIVE_NOT_EQUAL] = "ne",
        [PRIMITIVE_LESS] = "lt",
        [PRIMITIVE_LESS_EQUAL] = "le",
        [PRIMITIVE_GREATER] = "gt",
        [PRIMITIVE_GREATER_EQUAL] = "ge",
        [PRIMITIVE_NEGATE] = "neg",
        [PRIMITIVE_CONJUGATE] = "conj_physical",
        [PRIMITIVE_NOT] = "logical_not",
        [PRIMITIVE_MINIMUM] = "minimum",
        [PRIMITIVE_MAXIMUM] = "maximum",
    };
    return instruction->primitive == PRIMITIVE_MATH ? instruction->name
                                                    : names[instruction->primitive];
}

static Value *lift_conversion(Lifter *lifter, const Instruction *instruction, Value *tensor) {
    const Type *from = without_optional(instruction->inputs.items[0]->type);
    const Type *to = instruction->outputs.items[0]->type;
    if (from == to)
        return tensor;
    if (to == &bool_type)
        return CALL(lifter, "ne", tensor, int_constant(lifter->lowering.arena, 0));
    /* A count of conditions, such as `(x > 0) - (x < 0)`, is as good a float as an int. */
    if (to == &float_type || (to == &int_type && from == &bool_type))
        return cast(lifter, tensor);
    return give_up(lifter, "an element becomes an integer or an optional");
}

static bool takes_number_second(const Spec *spec, const char *name) {
    for (const Callee *callee = find_callees(spec, name); callee; callee = callee->next) {
        Parameters parameters = callee->op ? callee->signature->parameters : (Parameters){0};
        if (parameters.count >= 2 && parameters.items[0].type == &tensor_type &&
            parameters.items[1].type == &scalar_type && callee->op->expression)
            return true;
    }
    return false;
}

/* The overload for a constant exponent also takes negative bases. */
static Value *lift_operation(Lifter *lifter, const Instruction *instruction, Values inputs) {
    const char *name = op_for(instruction);
    if (!name)
        return give_up(lifter, "no op does the same to tensors");
    bool commutes =
        instruction->primitive == PRIMITIVE_ADD || instruction->primitive == PRIMITIVE_MULTIPLY;
    if (commutes && !is_tensor(inputs.items[0]))
        inputs = VALUES(lifter->lowering.arena, inputs.items[1], inputs.items[0]);
    for (int i = 0; i < inputs.count; i++)
        if (i == 0 || !takes_number_second(lifter->lowering.spec, name))
            inputs.items[i] = as_tensor(lifter, inputs.items[i]);
    return call(lifter, name, inputs);
}

static Value *lift_primitive(Lifter *lifter, const Instruction *instruction) {
    Builder *builder = &lifter->lowering.builder;
    Values inputs = look_up_all(lifter, instruction->inputs);
    bool has_tensor = false;
    EACH(input, inputs)
        has_tensor |= is_tensor(input);
    if (instruction->primitive == PRIMITIVE_MATH && inputs.count == 0)
        return dtype_constant(lifter, instruction->name);
    if (has_tensor && instruction->primitive == PRIMITIVE_IS_NONE) {
        const Value *optional = instruction->inputs.items[0];
        if (optional->instruction)
            return give_up(lifter, "it chooses between optional elements");
        inputs.items[0] = builder->function->parameters.items[optional->id];
    } else if (has_tensor) {
        return instruction->primitive == PRIMITIVE_CONVERT
                   ? lift_conversion(lifter, instruction, inputs.items[0])
                   : lift_operation(lifter, instruction, inputs);
    }
    Value *copy =
        add_primitive(builder, instruction->primitive, instruction->outputs.items[0]->type, inputs);
    copy->instruction->name = instruction->name;
    return copy;
}

static void lift_call(Lifter *lifter, const Instruction *instruction) {
    Builder *builder = &lifter->lowering.builder;
    Op *op = instruction->callee->element_of;
    Values inputs = look_up_all(lifter, instruction->inputs);
    for (int i = 0; i < inputs.count; i++) {
        const Type *type = parameter_of(op, i)->type;
        inputs.items[i] = type == &tensor_type ? as_tensor(lifter, inputs.items[i])
                                               : convert(builder, inputs.items[i], type);
    }
    Instruction *lifted = add_op_call(builder, op, inputs);
    EACH(output, instruction->outputs)
        lifter->lifted[output->id] = add_output(builder, lifted, &tensor_type);
}

/* ---- Branches ---- */

static Values lift_block(Lifter *lifter, const Block *block);

static Value *or_zero(Arena *arena, Value *value) {
    return is_literal(value, LITERAL_UNSET)
               ? convert(&(Builder){.arena = arena}, int_constant(arena, 0), value->type)
               : value;
}

/* A branch that is the same for every element stays one. */
static void lift_test(Lifter *lifter, const Instruction *instruction, Value *condition) {
    Builder *builder = &lifter->lowering.builder;
    Block *outer = builder->block;
    Instruction *test = add_instruction(builder, INSTRUCTION_IF, VALUES(builder->arena, condition));
    Values results[2];
    for (int side = 0; side < 2; side++) {
        builder->block = &test->blocks[side];
        results[side] = lift_block(lifter, &instruction->blocks[side]);
    }
    for (int i = 0; i < instruction->outputs.count; i++) {
        Value *sides[2] = {results[0].items[i], results[1].items[i]};
        bool has_tensor = is_tensor(sides[0]) || is_tensor(sides[1]);
        for (int side = 0; has_tensor && side < 2; side++) {
            builder->block = &test->blocks[side];
            sides[side] = as_tensor(lifter, or_zero(builder->arena, sides[side]));
        }
        lifter->lifted[instruction->outputs.items[i]->id] =
            add_choice(builder, test, sides[0], sides[1]);
    }
    builder->block = outer;
}

/* Elements for which a side is not taken may be singular in it. So there, no derivative of any
 * order may flow from the side into what it reads. */
static Values lift_guarded(Lifter *lifter, const Block *block, Values read, Value *taken) {
    Values before = look_up_all(lifter, read);
    for (int i = 0; i < read.count; i++) {
        Value *value = before.items[i];
        if (is_tensor(value) && without_optional(read.items[i]->type) == &float_type)
            lifter->lifted[read.items[i]->id] =
                CALL(lifter, "where", taken, value, CALL(lifter, "detach", value));
    }
    Values results = lift_block(lifter, block);
    for (int i = 0; i < read.count; i++)
        lifter->lifted[read.items[i]->id] = before.items[i];
    return results;
}

static void lift_selection(Lifter *lifter, const Instruction *instruction, Value *condition) {
    Arena *arena = lifter->lowering.arena;
    Values read = free_values_of(arena, instruction);
    Value *negation = CALL(lifter, "logical_not", condition);
    Values if_true = lift_guarded(lifter, &instruction->blocks[0], read, condition);
    Values if_false = lift_guarded(lifter, &instruction->blocks[1], read, negation);
    lifter->lowering.builder.span = instruction->span;
    for (int i = 0; i < instruction->outputs.count; i++) {
        const Value *output = instruction->outputs.items[i];
        Value *first = or_zero(arena, if_true.items[i]);
        Value *second = or_zero(arena, if_false.items[i]);
        if (!is_number(output->type))
            give_up(lifter, "its elements choose something other than a number");
        else if (!is_tensor(second) && output->type != &bool_type)
            first = as_tensor(lifter, first);
        lifter->lifted[output->id] = CALL(lifter, "where", condition, first, second);
    }
}

/* The forward pass has succeeded, so nothing raises. */
static Values lift_block(Lifter *lifter, const Block *block) {
    EACH(instruction, block->instructions) {
        lifter->lowering.builder.span = instruction->span;
        Value *condition = instruction->kind == INSTRUCTION_IF
                               ? look_up(lifter, instruction->inputs.items[0])
                               : NULL;
        if (condition)
            (is_tensor(condition) ? lift_selection : lift_test)(lifter, instruction, condition);
        else if (instruction->kind == INSTRUCTION_PRIMITIVE)
            lifter->lifted[instruction->outputs.items[0]->id] = lift_primitive(lifter, instruction);
        else if (instruction->kind == INSTRUCTION_CALL)
            lift_call(lifter, instruction);
        else
            EACH(output, instruction->outputs)
                lifter->lifted[output->id] = give_up(lifter, "it has a loop");
    }
    return look_up_all(lifter, block->results);
}

/* ---- Functions ---- */

/* Both sides of a selection run, so an omitted tensor needs a stand-in. */
static Value *lift_parameter(Lifter *lifter, const Op *op, int index) {
    Builder *builder = &lifter->lowering.builder;
    Value *parameter = builder->function->parameters.items[index];
    if (!is_tensor(parameter))
        return parameter;
    if (parameter->type == &tensor_type)
        return is_condition(op, index) ? parameter : cast(lifter, parameter);
    Value *is_none = PRIMITIVE(builder, IS_NONE, &bool_type, parameter);
    Instruction *test = add_instruction(builder, INSTRUCTION_IF, VALUES(builder->arena, is_none));
    builder->block = &test->blocks[0];
    Value *stand_in =
        as_tensor(lifter, is_condition(op, index) ? bool_constant(builder->arena, false)
                                                  : int_constant(builder->arena, 0));
    builder->block = &test->blocks[1];
    Value *given = is_condition(op, index) ? convert(builder, parameter, &tensor_type)
                                           : cast(lifter, parameter);
    builder->block = &builder->function->body;
    return add_choice(builder, test, stand_in, given);
}

const Function *lift_expression(Spec *spec, const Op *op, const Function *element,
                                Obstacle *obstacle) {
    Arena *arena = spec->arena;
    Lifter lifter = {
        .lowering = start_lowering(spec, op_name(op), DIALECT_SCRIPT, yaml_span(op->expression)),
        .lifted = NEW_ARRAY(arena, Value *, element->value_count)};
    Builder *builder = &lifter.lowering.builder;
    EACH(parameter, op->signature->parameters)
        add_function_parameter(builder, parameter.name, parameter.type);
    lifter.model = add_function_parameter(builder, "model", &tensor_type);
    Value *zeros = CALL(&lifter, "zeros_like", lifter.model);
    for (int i = 0; i < element->parameters.count; i++)
        lifter.lifted[i] = lift_parameter(&lifter, op, i);
    Values results = lift_block(&lifter, &element->body);
    PUSH(arena, results, zeros);
    *obstacle = lifter.obstacle;
    return obstacle->reason ? NULL : finish_lowering(&lifter.lowering, new_tuple(arena, results));
}
