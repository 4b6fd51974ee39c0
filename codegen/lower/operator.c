/* Operators. On tensors they are calls of ops, and on numbers primitives. */
#include "lower/lowering.h"

static bool is_tensor(const Lowering *lowering, const Value *value) {
    return (in_script(lowering) ? value->type : without_optional(value->type))->kind == TYPE_TENSOR;
}

static const char *spelling(const Lowering *lowering, const Expression *expression) {
    return excerpt(lowering->arena, expression->name_span);
}

static const char *optional_advice(const Lowering *lowering, const Type *left, const Type *right) {
    if (left->kind != TYPE_OPTIONAL && right->kind != TYPE_OPTIONAL)
        return "";
    return in_script(lowering) ? "; test the optional with 'is None' first"
                               : "; take the optional's 'value()' or 'value_or(x)'";
}

static Value *negate(Builder *builder, Value *operand) {
    if (is_literal(operand, LITERAL_FLOAT))
        return float_constant(builder->arena, -operand->literal.real);
    if (is_literal(operand, LITERAL_INT) && operand->literal.integer != INT64_MIN)
        return int_constant(builder->arena, -operand->literal.integer);
    const Type *type = operand->type->kind == TYPE_BOOL ? &int_type : operand->type;
    return PRIMITIVE(builder, NEGATE, type, convert(builder, operand, type));
}

Value *lower_unary(Lowering *lowering, const Expression *unary, Value *operand) {
    Builder *builder = &lowering->builder;
    Operator operation = unary->operation;
    builder->span = unary->name_span;
    if (operation == OPERATOR_NOT && in_script(lowering) && is_literal(operand, LITERAL_BOOL))
        return bool_constant(lowering->arena, !operand->literal.integer);
    if (operation == OPERATOR_NOT)
        return PRIMITIVE(builder, NOT, &bool_type,
                         to_condition(lowering, operand, unary->items.items[0]->span));
    if (operation == OPERATOR_DEREFERENCE && !in_script(lowering) &&
        (operand->type->kind == TYPE_OPTIONAL || is_opaque(operand)))
        return convert(builder, operand, without_optional(operand->type));
    if (operation != OPERATOR_DEREFERENCE && is_tensor(lowering, operand))
        return call_operator(lowering, unary, operator_op(operation),
                             VALUES(lowering->arena, operand));
    if (is_opaque(operand))
        return add_opaque(lowering, operator_op(operation), &opaque_type,
                          VALUES(lowering->arena, operand));
    if (operation == OPERATOR_NEGATE && is_number(operand->type))
        return negate(builder, operand);
    if (operation == OPERATOR_INVERT &&
        (operand->type->kind == TYPE_INT || lowering->over_elements))
        return PRIMITIVE(builder, INVERT, &int_type, convert(builder, operand, &int_type));
    return refuse(lowering, RULE_WRONG_TYPE, unary->name_span, "'%s' cannot be applied to %s%s",
                  spelling(lowering, unary), type_name(lowering->arena, operand->type),
                  optional_advice(lowering, operand->type, operand->type));
}

/* Python's `a or b` is one of its operands, and not just a truth value. */
static bool gives_an_operand(const Lowering *lowering, const Type *left, const Type *right) {
    bool are_lists = left->kind == TYPE_LIST && right->kind == TYPE_LIST;
    return in_script(lowering) && (left != &bool_type || right != &bool_type) &&
           (are_lists || (is_number(left) && is_number(right))) &&
           common_type(lowering->arena, left, right, DIALECT_SCRIPT);
}

static bool is_tested(const Lowering *lowering, const Expression *logical) {
    return map_get(&lowering->conditions, logical);
}

/* The right side runs only if it is needed, and may rely on what the left side showed. */
static Value *lower_logical(Lowering *lowering, const Expression *binary, Value *left) {
    const Expression *right = binary->items.items[0];
    int side = binary->operation == OPERATOR_OR;
    Value *first = to_condition(lowering, left, binary->left->span);
    if (in_script(lowering) && is_literal(left, LITERAL_BOOL) && left->literal.integer == side)
        return left;
    Instruction *branch =
        add_instruction(&lowering->builder, INSTRUCTION_IF, VALUES(lowering->arena, first));
    Environment ends[2] = {lowering->environment, lowering->environment};
    Value *values[2] = {left, left};
    values[side] = lower_side(lowering, branch, side, binary->left, right, &ends[!side]);
    ends[side] = lowering->environment;
    bool has_tensor = is_tensor(lowering, left) || is_tensor(lowering, values[side]);
    if (has_tensor && in_script(lowering) && !lowering->failed && !is_tested(lowering, binary))
        refuse(lowering, RULE_WRONG_TYPE, binary->name_span,
               "'%s' takes tensors only in a condition; for their elements write '%s'",
               spelling(lowering, binary), side ? "|" : "&");
    if (!gives_an_operand(lowering, left->type, values[side]->type)) {
        Block *outer = enter_block(lowering, branch, side);
        values[side] = to_condition(lowering, values[side], right->span);
        leave_block(lowering, outer);
        values[!side] = bool_constant(lowering->arena, side);
    }
    Value *value = join_values(lowering, branch, values[0], values[1]);
    join_environments(lowering, branch, ends);
    return value;
}

static Value *test_none(Lowering *lowering, Value *value) {
    if (value->type->kind == TYPE_OPTIONAL || is_opaque(value))
        return PRIMITIVE(&lowering->builder, IS_NONE, &bool_type, value);
    return bool_constant(lowering->arena, value->type->kind == TYPE_NONE);
}

/* Ops take the tensor first. */
static Value *on_tensors(Lowering *lowering, const Expression *binary, Value *left, Value *right) {
    static const Operator mirrored[] = {
        [OPERATOR_LESS] = OPERATOR_GREATER,
        [OPERATOR_LESS_EQUAL] = OPERATOR_GREATER_EQUAL,
        [OPERATOR_GREATER] = OPERATOR_LESS,
        [OPERATOR_GREATER_EQUAL] = OPERATOR_LESS_EQUAL,
    };
    Arena *arena = lowering->arena;
    Operator operation = binary->operation;
    if (operation == OPERATOR_BIT_XOR && !in_script(lowering) &&
        (is_literal(right, LITERAL_FLOAT) ||
         (is_literal(right, LITERAL_INT) && right->literal.integer != 1)))
        return refuse(lowering, RULE_WRONG_TYPE, binary->name_span,
                      "'^' is an exclusive or, not a power; write 'a.pow(b)'");
    if (!is_number(left->type) || operation == OPERATOR_POWER)
        return call_operator(lowering, binary, operator_op(operation), VALUES(arena, left, right));
    if (operation >= OPERATOR_LESS)
        return call_operator(lowering, binary, operator_op(mirrored[operation]),
                             VALUES(arena, right, left));
    if (operation == OPERATOR_ADD || operation == OPERATOR_MULTIPLY || is_comparison(operation) ||
        (operation >= OPERATOR_BIT_AND && operation <= OPERATOR_BIT_XOR))
        return call_operator(lowering, binary, operator_op(operation), VALUES(arena, right, left));
    Value *number = convert(&lowering->builder, left, &scalar_type);
    Value *wrapped = PRIMITIVE(&lowering->builder, WRAP_NUMBER, &tensor_type, number);
    return call_operator(lowering, binary, operator_op(operation), VALUES(arena, wrapped, right));
}

static Primitive primitive_for(const Lowering *lowering, Operator operation, const Type *type) {
    static const Primitive primitives[] = {
        PRIMITIVE_ADD,        PRIMITIVE_SUBTRACT,     PRIMITIVE_MULTIPLY,
        PRIMITIVE_DIVIDE,     PRIMITIVE_FLOOR_DIVIDE, PRIMITIVE_MODULO,
        PRIMITIVE_POWER,      PRIMITIVE_BIT_AND,      PRIMITIVE_BIT_OR,
        PRIMITIVE_BIT_XOR,    PRIMITIVE_SHIFT_LEFT,   PRIMITIVE_SHIFT_RIGHT,
        PRIMITIVE_EQUAL,      PRIMITIVE_NOT_EQUAL,    PRIMITIVE_LESS,
        PRIMITIVE_LESS_EQUAL, PRIMITIVE_GREATER,      PRIMITIVE_GREATER_EQUAL,
    };
    if (type->kind == TYPE_INT && operation == OPERATOR_DIVIDE)
        return PRIMITIVE_INT_DIVIDE;
    if (type->kind == TYPE_INT && operation == OPERATOR_FLOOR_DIVIDE)
        return PRIMITIVE_INT_FLOOR_DIVIDE;
    if (type->kind == TYPE_INT && operation == OPERATOR_MODULO)
        return in_script(lowering) ? PRIMITIVE_INT_MODULO : PRIMITIVE_INT_REMAINDER;
    return primitives[operation];
}

/* The type that both operands are converted to; NULL if the operator does not apply. */
static const Type *operand_type(const Lowering *lowering, Operator operation, const Type *common) {
    bool is_bitwise = operation >= OPERATOR_BIT_AND && operation <= OPERATOR_SHIFT_RIGHT;
    bool divides = operation == OPERATOR_FLOOR_DIVIDE || operation == OPERATOR_MODULO;
    if (is_bitwise && common->kind > TYPE_INT)
        return lowering->over_elements ? &int_type : NULL;
    if (common->kind == TYPE_BOOL &&
        (operation <= OPERATOR_POWER || operation == OPERATOR_SHIFT_LEFT ||
         operation == OPERATOR_SHIFT_RIGHT))
        common = &int_type;
    if (operation == OPERATOR_DIVIDE && common->kind == TYPE_INT)
        return in_script(lowering) || lowering->over_elements ? &float_type : common;
    if (common->kind == TYPE_SCALAR && (divides || operation == OPERATOR_POWER))
        return &float_type;
    return common;
}

static Value *on_numbers(Lowering *lowering, Operator operation, Value *left, Value *right) {
    Builder *builder = &lowering->builder;
    const Type *type =
        operand_type(lowering, operation,
                     common_type(lowering->arena, left->type, right->type, lowering->dialect));
    if (!type)
        return NULL;
    /* `10 ** -3` is no integer. */
    bool may_be_negative = !is_constant(right) || right->literal.integer < 0;
    if (operation == OPERATOR_POWER && type == &int_type && may_be_negative)
        type = &float_type;
    Values operands = VALUES(lowering->arena, convert(builder, left, type));
    PUSH(lowering->arena, operands, convert(builder, right, type));
    return add_primitive(builder, primitive_for(lowering, operation, type),
                         is_comparison(operation) ? &bool_type : type, operands);
}

static Value *compare_others(Lowering *lowering, Operator operation, Value *left, Value *right) {
    Builder *builder = &lowering->builder;
    const Type *type = common_type(lowering->arena, left->type, right->type, lowering->dialect);
    Value *equal = NULL;
    if (left->type->kind == TYPE_NONE || right->type->kind == TYPE_NONE) {
        equal = test_none(lowering, left->type->kind == TYPE_NONE ? right : left);
    } else if (type && type->kind != TYPE_TUPLE && !holds_tensors(type)) {
        left = convert(builder, left, type);
        equal = PRIMITIVE(builder, EQUAL, &bool_type, left, convert(builder, right, type));
    }
    return equal && operation == OPERATOR_NOT_EQUAL ? PRIMITIVE(builder, NOT, &bool_type, equal)
                                                    : equal;
}

static bool is_operand(const Lowering *lowering, const Value *value) {
    return is_tensor(lowering, value) || is_number(value->type) || is_opaque(value);
}

static Value *apply(Lowering *lowering, const Expression *binary, Value *left, Value *right) {
    Operator operation = binary->operation;
    if (operation == OPERATOR_IS)
        return right->type->kind == TYPE_NONE ? test_none(lowering, left) : NULL;
    bool has_tensor = is_tensor(lowering, left) || is_tensor(lowering, right);
    if (operation == OPERATOR_MATRIX_MULTIPLY && (is_number(left->type) || is_number(right->type)))
        return NULL;
    if (operation != OPERATOR_IN && has_tensor && is_operand(lowering, left) &&
        is_operand(lowering, right))
        return on_tensors(lowering, binary, left, right);
    if (is_opaque(left) || is_opaque(right))
        return add_opaque(lowering, operation == OPERATOR_IN ? "in" : operator_op(operation),
                          &opaque_type, VALUES(lowering->arena, left, right));
    if (operation != OPERATOR_IN && is_number(left->type) && is_number(right->type))
        return on_numbers(lowering, operation, left, right);
    if (operation == OPERATOR_EQUAL || operation == OPERATOR_NOT_EQUAL)
        return compare_others(lowering, operation, left, right);
    return in_script(lowering) ? lower_list_operator(lowering, binary, left, right) : NULL;
}

Value *lower_binary(Lowering *lowering, const Expression *binary, Value *left) {
    if (binary->operation == OPERATOR_AND || binary->operation == OPERATOR_OR)
        return lower_logical(lowering, binary, left);
    Value *right = lower_expression(lowering, binary->items.items[0]);
    /* The right side may have changed the list on the left. */
    if (left->type->kind == TYPE_LIST && binary->left->kind == EXPRESSION_NAME &&
        find_variable(&lowering->environment, binary->left->name))
        left = lower_name(lowering, binary->left);
    lowering->builder.span = binary->name_span;
    Value *value = apply(lowering, binary, left, right);
    if (value)
        return value;
    return refuse(lowering, RULE_WRONG_TYPE, binary->name_span,
                  "'%s' cannot be applied to %s and %s%s", spelling(lowering, binary),
                  type_name(lowering->arena, left->type), type_name(lowering->arena, right->type),
                  optional_advice(lowering, left->type, right->type));
}
