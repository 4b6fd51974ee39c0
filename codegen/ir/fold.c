/* Constant folding and identities. None of them changes a floating-point result. */
#include "ir/rewrite.h"

static bool is_integer(const Value *value) {
    return is_literal(value, LITERAL_INT) || is_literal(value, LITERAL_BOOL);
}

static bool is_known_number(const Value *value) {
    return is_integer(value) || is_literal(value, LITERAL_FLOAT);
}

static double real_value(const Value *value) {
    return is_integer(value) ? (double)value->literal.integer : value->literal.real;
}

static bool equals(const Value *value, double number) {
    return is_known_number(value) && real_value(value) == number;
}

static Value *input_of(const Value *value, Primitive primitive) {
    return is_primitive(value->instruction, primitive) ? value->instruction->inputs.items[0] : NULL;
}

/* The bool that the value is a conversion of, or NULL. */
static Value *bool_behind(const Value *value) {
    Value *source = input_of(value, PRIMITIVE_CONVERT);
    return source && source->type == &bool_type ? source : NULL;
}

/* For `select(present, x, None)`, which is how a loop sees an optional tensor. */
static bool is_guarded(const Value *value) {
    return is_primitive(value->instruction, PRIMITIVE_SELECT) &&
           is_literal(value->instruction->inputs.items[2], LITERAL_NONE) &&
           input_of(value->instruction->inputs.items[1], PRIMITIVE_CONVERT);
}

static Value *convert_constant(Arena *arena, const Value *value, const Type *type) {
    TypeKind kind = without_optional(type)->kind;
    Literal literal = value->literal;
    if (is_known_number(value) && kind == TYPE_FLOAT)
        literal = (Literal){.kind = LITERAL_FLOAT, .real = real_value(value)};
    else if (is_known_number(value) && kind == TYPE_BOOL)
        literal = (Literal){.kind = LITERAL_BOOL, .integer = real_value(value) != 0};
    else if (is_integer(value) && kind == TYPE_INT)
        literal.kind = LITERAL_INT;
    else if (literal.kind == LITERAL_NONE && is_number(type))
        literal.kind = LITERAL_UNSET;
    else if (is_known_number(value) && kind != TYPE_SCALAR && kind != TYPE_PLACEMENT)
        return NULL;
    return new_constant(arena, type, literal);
}

/* Optional or not, a tensor is one pointer, and a dtype or a list has a spare value for None. */
static bool has_same_form(const Type *from, const Type *to) {
    if (same_type(from, to))
        return true;
    from = without_optional(from);
    to = without_optional(to);
    if (from->kind == TYPE_LIST && to->kind == TYPE_LIST)
        return from->item && to->item && has_same_form(from->item, to->item);
    if (from->kind == TYPE_OPTIONS || to->kind == TYPE_OPTIONS)
        return from->kind == TYPE_DTYPE || to->kind == TYPE_DTYPE;
    return !is_number(from) && same_type(from, to);
}

static Value *fold_conversion(Rewriter *rewriter, Value *value, const Type *type) {
    if (is_constant(value))
        return convert_constant(rewriter->arena, value, type);
    if (has_same_form(value->type, type))
        return value;
    if (is_guarded(value) && type->kind != TYPE_OPTIONAL)
        return rewrite_conversion(rewriter, value->instruction->inputs.items[1], type);
    /* Through a type that loses nothing, the first conversion is needless. */
    Value *source = input_of(value, PRIMITIVE_CONVERT);
    const Type *between = without_optional(value->type);
    bool is_lossless =
        source && is_number(source->type) && is_number(between) &&
        (source->type == &bool_type || between == source->type || between == &scalar_type);
    return is_lossless && is_number(type) && type != &scalar_type
               ? rewrite_conversion(rewriter, source, type)
               : NULL;
}

static Value *fold_is_none(Rewriter *rewriter, const Value *value) {
    Arena *arena = rewriter->arena;
    const Value *source = input_of(value, PRIMITIVE_CONVERT);
    if (is_constant(value))
        return bool_constant(arena, value->literal.kind == LITERAL_NONE);
    if (is_guarded(value))
        return rewrite_primitive(rewriter, PRIMITIVE_NOT, NULL, &bool_type,
                                 VALUES(arena, value->instruction->inputs.items[0]));
    /* A branch may give `Tensor()`, whose type is Tensor. */
    bool may_be_undefined = value->type->kind == TYPE_TENSOR && value->instruction &&
                            value->instruction->kind != INSTRUCTION_OP;
    bool is_plain =
        value->type->kind != TYPE_OPTIONAL && value->type->kind != TYPE_OPAQUE && !may_be_undefined;
    return is_plain || (source && is_number(source->type)) ? bool_constant(arena, false) : NULL;
}

static Value *fold_arithmetic(Arena *arena, Primitive primitive, const Type *type,
                              const Value *left, const Value *right) {
    if (is_integer(left) && is_integer(right)) {
        int64_t a = left->literal.integer;
        int64_t b = right->literal.integer;
        Literal result = {.kind = LITERAL_INT};
        bool overflows = primitive == PRIMITIVE_ADD ? __builtin_add_overflow(a, b, &result.integer)
                         : primitive == PRIMITIVE_SUBTRACT
                             ? __builtin_sub_overflow(a, b, &result.integer)
                             : __builtin_mul_overflow(a, b, &result.integer);
        return overflows ? NULL : new_constant(arena, type, result);
    }
    double a = real_value(left);
    double b = real_value(right);
    double result = primitive == PRIMITIVE_ADD        ? a + b
                    : primitive == PRIMITIVE_SUBTRACT ? a - b
                                                      : a * b;
    return new_constant(arena, type, (Literal){.kind = LITERAL_FLOAT, .real = result});
}

static Value *fold_comparison(Arena *arena, Primitive primitive, const Value *left,
                              const Value *right) {
    bool exact = is_integer(left) && is_integer(right);
    bool less = exact ? left->literal.integer < right->literal.integer
                      : real_value(left) < real_value(right);
    bool greater = exact ? left->literal.integer > right->literal.integer
                         : real_value(left) > real_value(right);
    bool equal = exact ? !less && !greater : real_value(left) == real_value(right);
    const bool outcomes[] = {equal, !equal, less, less || equal, greater, greater || equal};
    return bool_constant(arena, outcomes[primitive - PRIMITIVE_EQUAL]);
}

static Value *fold_equality(Arena *arena, const Value *left, const Value *right) {
    if (is_number(without_optional(left->type)) || is_list(left->type))
        return NULL;
    if (left == right || (is_constant(left) && is_constant(right)))
        return bool_constant(arena, left == right ||
                                        (left->literal.kind == right->literal.kind &&
                                         (left->literal.kind <= LITERAL_NONE ||
                                          same(left->literal.string, right->literal.string))));
    bool is_never_element = is_primitive(left->instruction, PRIMITIVE_ELEMENT_DTYPE) &&
                            is_literal(right, LITERAL_SYMBOL) &&
                            !starts_with(right->literal.string, "float");
    return is_never_element ? bool_constant(arena, false) : NULL;
}

static Value *fold_binary(Rewriter *rewriter, Primitive primitive, const Type *type, Value *left,
                          Value *right) {
    Arena *arena = rewriter->arena;
    bool known = is_known_number(left) && is_known_number(right);
    bool ends_as_real =
        rewriter->over_elements && !rewriter->over_complex && !rewriter->may_be_integral;
    if (known && primitive <= PRIMITIVE_MULTIPLY)
        return fold_arithmetic(arena, primitive, type, left, right);
    if (known && primitive >= PRIMITIVE_EQUAL)
        return fold_comparison(arena, primitive, left, right);
    if (primitive == PRIMITIVE_MULTIPLY && (type != &scalar_type || ends_as_real) &&
        (equals(left, 1) || equals(right, 1)))
        return equals(left, 1) ? right : left;
    if (primitive == PRIMITIVE_ADD && type == &int_type && equals(left, 0))
        return right;
    if (primitive == PRIMITIVE_BIT_AND && type == &bool_type && equals(right, 1))
        return left;
    if (primitive == PRIMITIVE_BIT_OR && type == &bool_type &&
        (equals(left, 1) || equals(right, 1)))
        return bool_constant(arena, true);
    if (primitive == PRIMITIVE_NOT_EQUAL && bool_behind(left) && equals(right, 0))
        return bool_behind(left);
    if (primitive == PRIMITIVE_EQUAL && bool_behind(left) && equals(right, 0))
        return rewrite_primitive(rewriter, PRIMITIVE_NOT, NULL, &bool_type,
                                 VALUES(arena, bool_behind(left)));
    if (primitive >= PRIMITIVE_BIT_AND && primitive <= PRIMITIVE_BIT_XOR && bool_behind(left) &&
        bool_behind(right)) {
        Values bools = VALUES(arena, bool_behind(left), bool_behind(right));
        return rewrite_conversion(
            rewriter, rewrite_primitive(rewriter, primitive, NULL, &bool_type, bools), type);
    }
    return primitive == PRIMITIVE_EQUAL ? fold_equality(arena, left, right) : NULL;
}

static Value *fold_item(const Value *list, const Value *index) {
    if (!is_primitive(list->instruction, PRIMITIVE_LIST) || !is_integer(index))
        return NULL;
    Values items = list->instruction->inputs;
    int64_t at =
        index->literal.integer < 0 ? index->literal.integer + items.count : index->literal.integer;
    return at >= 0 && at < items.count ? items.items[at] : NULL;
}

Value *fold_primitive(Rewriter *rewriter, Primitive primitive, const Type *type, Values inputs) {
    Arena *arena = rewriter->arena;
    if (inputs.count == 0)
        return NULL;
    Value *first = inputs.items[0];
    if (primitive >= PRIMITIVE_ADD && primitive <= PRIMITIVE_GREATER_EQUAL)
        return fold_binary(rewriter, primitive, type, first, inputs.items[1]);
    switch (primitive) {
    case PRIMITIVE_CONVERT:
        return inputs.count == 1 ? fold_conversion(rewriter, first, type) : NULL;
    case PRIMITIVE_COPY:
        return first;
    case PRIMITIVE_IS_NONE:
        return fold_is_none(rewriter, first);
    case PRIMITIVE_SELECT:
        return is_constant(first) ? inputs.items[first->literal.integer ? 1 : 2] : NULL;
    case PRIMITIVE_NOT:
        return is_constant(first) ? bool_constant(arena, !first->literal.integer)
                                  : input_of(first, PRIMITIVE_NOT);
    case PRIMITIVE_NEGATE:
        return is_known_number(first) ? fold_arithmetic(arena, PRIMITIVE_MULTIPLY, type, first,
                                                        int_constant(arena, -1))
                                      : NULL;
    case PRIMITIVE_CONJUGATE:
        return is_constant(first) || (rewriter->over_elements && !rewriter->over_complex) ? first
                                                                                          : NULL;
    case PRIMITIVE_IS_COMPLEX:
        return rewriter->over_elements && !rewriter->over_complex &&
                       !is_literal(first, LITERAL_SYMBOL)
                   ? bool_constant(arena, false)
                   : NULL;
    case PRIMITIVE_LENGTH:
        return is_primitive(first->instruction, PRIMITIVE_LIST)
                   ? int_constant(arena, first->instruction->inputs.count)
                   : NULL;
    case PRIMITIVE_GET:
        return fold_item(first, inputs.items[1]);
    default:
        return NULL;
    }
}
