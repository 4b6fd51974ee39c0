/* Implicit conversions: C++'s in formulas, TorchScript's in scripts. */
#include "lower/lowering.h"

static int plus(int cost, int extra) {
    return cost == IMPOSSIBLE ? cost : cost + extra;
}

static int number_cost(TypeKind from, TypeKind to, Dialect dialect) {
    if (from < to)
        return (int)to - (int)from + 1;
    if (from == TYPE_SCALAR && to == TYPE_FLOAT && dialect == DIALECT_SCRIPT)
        return 5;
    return from == TYPE_INT && dialect == DIALECT_FORMULA ? 6 : IMPOSSIBLE;
}

static int list_cost(const Type *from, const Type *to, Dialect dialect) {
    if (from->kind == TYPE_LIST)
        return from->item && to->item ? conversion_cost(from->item, to->item, dialect)
               : from->item           ? IMPOSSIBLE
                                      : 1;
    if (from->kind == TYPE_TUPLE && dialect == DIALECT_SCRIPT && to->item) {
        int cost = 2;
        EACH(item, from->items)
            cost = cost == IMPOSSIBLE ? cost : plus(conversion_cost(item, to->item, dialect), cost);
        return cost;
    }
    bool repeats =
        to->item && to->item->kind == TYPE_INT && (to->length || dialect == DIALECT_FORMULA);
    return repeats && from->kind == TYPE_INT ? 5 : IMPOSSIBLE;
}

static int tuple_cost(const Type *from, const Type *to, Dialect dialect) {
    int cost = from->kind == TYPE_TUPLE && from->items.count == to->items.count ? 0 : IMPOSSIBLE;
    for (int i = 0; cost != IMPOSSIBLE && i < to->items.count; i++)
        cost = plus(conversion_cost(from->items.items[i], to->items.items[i], dialect), cost);
    return cost;
}

static bool is_enumeration(const Type *type) {
    return type->kind == TYPE_DTYPE || type->kind == TYPE_PLACEMENT;
}

int conversion_cost(const Type *from, const Type *to, Dialect dialect) {
    bool formula = dialect == DIALECT_FORMULA;
    if (from == to)
        return 0;
    if (from->kind == TYPE_OPAQUE || to->kind == TYPE_OPAQUE)
        return 1;
    if (from->function || to->function)
        return same_type(from, to) ? 0 : IMPOSSIBLE;
    /* C++ makes anything from `{}`, and one tensor type stands for both Tensor and Tensor?. */
    if (formula && from == &empty_list_type)
        return is_list(to) ? 1 : 7;
    if (formula && from->kind == TYPE_OPTIONAL && from->item == to && to->kind == TYPE_TENSOR)
        return 1;
    if (to->kind == TYPE_OPTIONAL && from->kind == TYPE_NONE)
        return 1;
    if (to->kind == TYPE_OPTIONAL)
        return plus(conversion_cost(without_optional(from), to->item, dialect),
                    from->kind != TYPE_OPTIONAL);
    if (to->kind == TYPE_LIST)
        return list_cost(from, to, dialect);
    if (to->kind == TYPE_TUPLE)
        return tuple_cost(from, to, dialect);
    if (is_number(from) && is_number(to))
        return number_cost(from->kind, to->kind, dialect);
    if ((from->kind == TYPE_OPTIONS && to->kind == TYPE_DTYPE) ||
        (is_enumeration(from) && to->kind == TYPE_OPTIONS) ||
        (from == &bool_type && to == &pin_memory_type))
        return 2;
    if (!formula && ((from->kind == TYPE_INT && is_enumeration(to)) ||
                     (is_enumeration(from) && to->kind == TYPE_INT)))
        return 8;
    return IMPOSSIBLE;
}

static Value *convert_constant(Arena *arena, const Value *value, const Type *to) {
    Literal literal = value->literal;
    TypeKind kind = without_optional(to)->kind;
    bool is_integer = literal.kind == LITERAL_BOOL || literal.kind == LITERAL_INT;
    if (literal.kind == LITERAL_UNSET || (literal.kind == LITERAL_NONE && to->kind == TYPE_TUPLE))
        return unset_constant(arena, to);
    if (is_integer && kind == TYPE_FLOAT)
        literal = (Literal){.kind = LITERAL_FLOAT, .real = (double)literal.integer};
    else if (is_integer && kind == TYPE_INT)
        literal.kind = LITERAL_INT;
    else if (is_integer && kind == TYPE_BOOL)
        literal = (Literal){.kind = LITERAL_BOOL, .integer = literal.integer != 0};
    else if (literal.kind != LITERAL_NONE && kind != TYPE_SCALAR && kind != TYPE_PLACEMENT &&
             kind != without_optional(value->type)->kind && literal.kind != LITERAL_SYMBOL &&
             !(literal.kind == LITERAL_FLOAT && kind == TYPE_FLOAT))
        return NULL;
    return new_constant(arena, to, literal);
}

static Value *convert_items(Builder *builder, Values items, const Type *to) {
    Values converted = {0};
    for (int i = 0; i < items.count; i++) {
        const Type *item = to->kind == TYPE_TUPLE ? to->items.items[i] : to->item;
        PUSH(builder->arena, converted, convert(builder, items.items[i], item));
    }
    return to->kind == TYPE_TUPLE ? new_tuple(builder->arena, converted)
                                  : add_primitive(builder, PRIMITIVE_LIST, to, converted);
}

/* An instruction that takes the value's items, if it is a tuple, and gives those of the type. */
static Value *reinterpret(Builder *builder, Value *value, const Type *to) {
    Values leaves = {0};
    flatten(builder->arena, value, &leaves);
    return add_primitive(builder, PRIMITIVE_CONVERT, to, leaves);
}

Value *convert(Builder *builder, Value *value, const Type *to) {
    if (same_type(value->type, to))
        return value;
    const Type *plain = without_optional(to);
    if (is_tuple(value) && plain->kind == TYPE_LIST && plain->item)
        value = convert_items(builder, value->items, plain);
    if (is_tuple(value))
        return to->kind == TYPE_TUPLE ? convert_items(builder, value->items, to)
                                      : reinterpret(builder, value, to);
    if (value->type == &empty_list_type && plain->kind != TYPE_LIST)
        value = none_constant(builder->arena, &none_type);
    if (plain->kind == TYPE_LIST && value->type->kind == TYPE_INT)
        value = convert_items(builder, VALUES(builder->arena, value), plain);
    else if (plain->kind == TYPE_LIST && plain->item &&
             is_primitive(value->instruction, PRIMITIVE_LIST) && !same_type(value->type, plain))
        value = convert_items(builder, value->instruction->inputs, plain);
    if (same_type(value->type, to))
        return value;
    Value *constant = is_constant(value) ? convert_constant(builder->arena, value, to) : NULL;
    return constant ? constant : reinterpret(builder, value, to);
}

Value *expect_type(Lowering *lowering, Value *value, const Type *to, Span span, const char *what) {
    if (conversion_cost(value->type, to, lowering->dialect) != IMPOSSIBLE)
        return convert(&lowering->builder, value, to);
    refuse(lowering, RULE_WRONG_TYPE, span, "%s should be %s, but is %s", what,
           type_name(lowering->arena, to), type_name(lowering->arena, value->type));
    return unset_constant(lowering->arena, to);
}

Value *to_condition(Lowering *lowering, Value *value, Span span) {
    Builder *builder = &lowering->builder;
    TypeKind kind = value->type->kind;
    if (is_number(value->type) || kind == TYPE_OPAQUE)
        return convert(builder, value, &bool_type);
    if (kind == TYPE_OPTIONAL && !in_script(lowering))
        return PRIMITIVE(builder, NOT, &bool_type, PRIMITIVE(builder, IS_NONE, &bool_type, value));
    if (kind == TYPE_TENSOR && in_script(lowering)) {
        Value *holds =
            call_operator(lowering, new_expression(lowering->arena, EXPRESSION_BINARY, span),
                          "is_nonzero", VALUES(lowering->arena, value));
        return convert(builder, holds, &bool_type);
    }
    if (kind == TYPE_LIST && in_script(lowering))
        return convert(builder, PRIMITIVE(builder, LENGTH, &int_type, value), &bool_type);
    const char *advice = kind == TYPE_TENSOR
                             ? "; choose between elements with 'where', or test 'defined()'"
                         : kind == TYPE_OPTIONAL ? "; test it with 'is None'"
                                                 : "";
    refuse(lowering, RULE_WRONG_TYPE, span, "'%s' has type %s, which is no condition%s",
           excerpt(lowering->arena, span), type_name(lowering->arena, value->type), advice);
    return unset_constant(lowering->arena, &bool_type);
}

static const Type *common_tuple(Arena *arena, const Type *left, const Type *right,
                                Dialect dialect) {
    Types items = {0};
    for (int i = 0; i < left->items.count; i++) {
        PUSH(arena, items,
             common_type(arena, left->items.items[i], right->items.items[i], dialect));
        if (!LAST(items))
            return NULL;
    }
    return tuple_of(arena, items);
}

const Type *common_type(Arena *arena, const Type *left, const Type *right, Dialect dialect) {
    if (same_type(left, right))
        return left;
    if (left->kind == TYPE_OPAQUE || right->kind == TYPE_OPAQUE)
        return &opaque_type;
    if (left->kind == TYPE_TUPLE || right->kind == TYPE_TUPLE) {
        const Type *list = left->kind == TYPE_LIST ? left : right;
        if (list->kind == TYPE_LIST &&
            conversion_cost(list == left ? right : left, list, dialect) != IMPOSSIBLE)
            return list;
        bool alike = left->kind == right->kind && left->items.count == right->items.count &&
                     !left->function && !right->function;
        return alike ? common_tuple(arena, left, right, dialect) : NULL;
    }
    if (left->kind == TYPE_NONE || right->kind == TYPE_NONE)
        return optional_of(arena, left->kind == TYPE_NONE ? right : left);
    if (left->kind == TYPE_OPTIONAL || right->kind == TYPE_OPTIONAL) {
        const Type *item =
            common_type(arena, without_optional(left), without_optional(right), dialect);
        return item ? optional_of(arena, item) : NULL;
    }
    if (is_number(left) && is_number(right)) {
        /* A Scalar meets a float as a float, so that an element stays one. */
        if (left->kind == TYPE_FLOAT || right->kind == TYPE_FLOAT)
            return &float_type;
        return left->kind > right->kind ? left : right;
    }
    int rightwards = conversion_cost(left, right, dialect);
    int leftwards = conversion_cost(right, left, dialect);
    if (rightwards == IMPOSSIBLE || leftwards == IMPOSSIBLE)
        return rightwards != IMPOSSIBLE ? right : leftwards != IMPOSSIBLE ? left : NULL;
    return right->kind == TYPE_INT || leftwards < rightwards ? left : right;
}

const Type *joined_type(const Lowering *lowering, const Type *left, const Type *right) {
    if (in_script(lowering) &&
        ((left == &tensor_type && is_number(right)) || (right == &tensor_type && is_number(left))))
        return &tensor_type;
    return common_type(lowering->arena, left, right, lowering->dialect);
}

Value *convert_to_joined(Builder *builder, Value *value, const Type *to) {
    if (to != &tensor_type || !is_number(value->type))
        return convert(builder, value, to);
    Value *wrapped = PRIMITIVE(builder, WRAP_NUMBER, to, convert(builder, value, &scalar_type));
    wrapped->may_be_number = true;
    wrapped->instruction->name = STAYS_A_NUMBER;
    return wrapped;
}
