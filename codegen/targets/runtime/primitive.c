/* The C expression of each primitive. */
#include "targets/runtime/function.h"

/* In a pattern, $0 is an input, @0 one without its parentheses, $L the C type of the first, $T the
 * type of a float, $N the instruction's name, and $D the second input, checked as a divisor. */
static const char *expand(Emitter *emitter, const Instruction *instruction, const char *pattern) {
    Buffer text = {.arena = emitter->arena};
    for (const char *at = pattern; *at; at++) {
        if (*at != '$' && *at != '@') {
            append_bytes(&text, at, 1);
        } else if (is_digit(at[1])) {
            const char *input = use(emitter, instruction->inputs.items[at[1] - '0']);
            append(&text, *at++ == '@' ? bare(emitter->arena, input) : input);
        } else if (at[1] == 'D') {
            at++;
            append(&text,
                   expand(emitter, instruction,
                          has_safe_divisor(instruction) ? "@1" : "dv_nonzero_divisor(scope, @1)"));
        } else {
            at++;
            append(&text, *at == 'N'        ? instruction->name
                          : *at == 'L'      ? c_type(instruction->inputs.items[0]->type)
                          : emitter->fusion ? "T"
                                            : "double");
        }
    }
    return buffer_text(&text);
}

/* clang-format off */
static const struct {
    const char *plain; /* for ints, and for any type that has no pattern of its own */
    const char *real;
    const char *boxed;
} patterns[PRIMITIVE_COUNT] = {
    [PRIMITIVE_ADD] = {"($0 + $1)", NULL, "dv_scalar_arithmetic(@0, '+', @1)"},
    [PRIMITIVE_SUBTRACT] = {"($0 - $1)", NULL, "dv_scalar_arithmetic(@0, '-', @1)"},
    [PRIMITIVE_MULTIPLY] = {"($0 * $1)", NULL, "dv_scalar_arithmetic(@0, '*', @1)"},
    [PRIMITIVE_DIVIDE] = {"DV_MATH($T, divide)(@0, @1)", NULL, "dv_scalar_arithmetic(@0, '/', @1)"},
    [PRIMITIVE_FLOOR_DIVIDE] = {"DV_MATH($T, floor_divide)(@0, @1)", NULL, NULL},
    [PRIMITIVE_MODULO] = {"DV_MATH($T, modulo)(@0, @1)", NULL, NULL},
    [PRIMITIVE_INT_DIVIDE] = {"DV_MATH(int64_t, divide)(@0, $D)", NULL, NULL},
    [PRIMITIVE_INT_REMAINDER] = {"DV_MATH(int64_t, fmod)(@0, $D)", NULL, NULL},
    [PRIMITIVE_INT_FLOOR_DIVIDE] = {"DV_MATH(int64_t, floor_divide)(@0, $D)", NULL, NULL},
    [PRIMITIVE_INT_MODULO] = {"DV_MATH(int64_t, modulo)(@0, $D)", NULL, NULL},
    [PRIMITIVE_POWER] = {"DV_MATH(int64_t, pow)(@0, @1)", "DV_MATH($T, pow)(@0, @1)", NULL},
    [PRIMITIVE_BIT_AND] = {"($0 & $1)", NULL, NULL},
    [PRIMITIVE_BIT_OR] = {"($0 | $1)", NULL, NULL},
    [PRIMITIVE_BIT_XOR] = {"($0 ^ $1)", NULL, NULL},
    [PRIMITIVE_SHIFT_LEFT] = {"dv_shift_left(@0, @1)", NULL, NULL},
    [PRIMITIVE_SHIFT_RIGHT] = {"dv_shift_right(@0, @1)", NULL, NULL},
    [PRIMITIVE_EQUAL] = {"($0 == $1)", NULL, "dv_scalar_equal(@0, @1)"},
    [PRIMITIVE_NOT_EQUAL] = {"($0 != $1)", NULL, "(!dv_scalar_equal(@0, @1))"},
    [PRIMITIVE_LESS] = {"($0 < $1)", NULL, "dv_scalar_less(@0, @1)"},
    [PRIMITIVE_LESS_EQUAL] = {"($0 <= $1)", NULL, "dv_scalar_at_most(@0, @1)"},
    [PRIMITIVE_GREATER] = {"($0 > $1)", NULL, "dv_scalar_less(@1, @0)"},
    [PRIMITIVE_GREATER_EQUAL] = {"($0 >= $1)", NULL, "dv_scalar_at_most(@1, @0)"},
    [PRIMITIVE_NEGATE] = {"(-$0)", NULL, "dv_scalar_arithmetic(dv_int(-1), '*', @0)"},
    [PRIMITIVE_INVERT] = {"(~$0)", NULL, NULL},
    [PRIMITIVE_NOT] = {"(!$0)", NULL, NULL},
    [PRIMITIVE_MINIMUM] = {"DV_MATH(int64_t, min)(@0, @1)", "DV_MATH($T, min)(@0, @1)", NULL},
    [PRIMITIVE_MAXIMUM] = {"DV_MATH(int64_t, max)(@0, @1)", "DV_MATH($T, max)(@0, @1)", NULL},
    [PRIMITIVE_CONJUGATE] = {"$0", "DV_MATH($T, conj)(@0)", "dv_scalar_conjugate(@0)"},
    [PRIMITIVE_LENGTH] = {"$0.count", NULL, NULL},
    [PRIMITIVE_GET] = {"$L_get(scope, @0, @1, \"index\")", NULL, NULL},
    [PRIMITIVE_SET] = {"$L_set(scope, @0, @1, @2)", NULL, NULL},
    [PRIMITIVE_INSERT] = {"$L_insert(scope, @0, @1, @2)", NULL, NULL},
    [PRIMITIVE_REMOVE] = {"$L_remove(scope, @0, @1)", NULL, NULL},
    [PRIMITIVE_CONCATENATE] = {"$L_concatenate(scope, @0, @1)", NULL, NULL},
    [PRIMITIVE_REPEAT] = {"$L_repeat(scope, @0, @1)", NULL, NULL},
    [PRIMITIVE_SLICE] = {"$L_slice(scope, @0, @1, @2, @3)", NULL, NULL},
    [PRIMITIVE_CONTAINS] = {"$L_contains(@0, @1)", NULL, NULL},
    [PRIMITIVE_RANGE_LENGTH] = {"dv_range_length(scope, @0, @1, @2)", NULL, NULL},
    [PRIMITIVE_SORTED] = {"dv_ints_sorted(scope, @0)", NULL, NULL},
    [PRIMITIVE_SUM] = {"dv_ints_sum(@0)", NULL, NULL},
    [PRIMITIVE_PRODUCT] = {"dv_ints_product(@0)", NULL, NULL},
    [PRIMITIVE_SIZES] = {"dv_shape(@0)", NULL, NULL},
    [PRIMITIVE_STRIDES] = {"dv_strides(@0)", NULL, NULL},
    [PRIMITIVE_STORAGE_OFFSET] = {"dv_storage_offset(@0)", NULL, NULL},
    [PRIMITIVE_RANK] = {"dv_rank(@0)", NULL, NULL},
    [PRIMITIVE_NUMEL] = {"dv_numel(@0)", NULL, NULL},
    [PRIMITIVE_DTYPE] = {"dv_dtype_of(@0)", NULL, NULL},
    [PRIMITIVE_IS_SPARSE] = {"dv_is_sparse(@0)", NULL, NULL},
    [PRIMITIVE_IS_CONTIGUOUS] = {"dv_is_contiguous(@0)", NULL, NULL},
    [PRIMITIVE_DEFINED] = {"dv_is_defined(@0)", NULL, NULL},
    [PRIMITIVE_IS_FLOATING] = {"dv_dtype_is_floating(@0)", NULL, "($0.kind == DV_SCALAR_FLOAT)"},
    [PRIMITIVE_IS_COMPLEX] = {"dv_dtype_is_complex(@0)", NULL, "($0.kind == DV_SCALAR_COMPLEX)"},
    [PRIMITIVE_PROMOTE_TYPES] = {"dv_promote_dtypes(@0, @1)", NULL, NULL},
    [PRIMITIVE_ELEMENT_DTYPE] = {"DV_MATH($T, dtype)()", NULL, NULL},
    [PRIMITIVE_WRAP_DIM] = {"dv_wrap_dim(scope, @0, @1)", NULL, NULL},
    [PRIMITIVE_BROADCAST_SHAPES] = {"dv_broadcast_shapes(scope, @0, @1)", NULL, NULL},
    [PRIMITIVE_WRAP_NUMBER] = {"dv_wrap_number(scope, @0)", NULL, NULL},
    [PRIMITIVE_GRAD_ENABLED] = {"dv_grad_enabled(scope)", NULL, NULL},
    [PRIMITIVE_SAMPLE] = {"dv_sample_tensor(scope, @0, @1, @2)", NULL, NULL},
    [PRIMITIVE_ABSENT_LIKE] = {"dv_absent_gradient(scope, @0)", NULL, NULL},
    [PRIMITIVE_ITEM_OF_GRADIENTS] = {"dv_item_of_gradients(@0, @1)", NULL, NULL},
    [PRIMITIVE_SPREAD] = {"dv_spread(scope, @0, @1)", NULL, NULL},
    [PRIMITIVE_ACCUMULATE] = {"dv_accumulate(scope, @0, @1)", NULL, NULL},
    [PRIMITIVE_ACCUMULATE_RARELY] = {"dv_accumulate(scope, @0, @1)", NULL, NULL},
};
/* clang-format on */

bool has_safe_divisor(const Instruction *instruction) {
    return instruction->primitive >= PRIMITIVE_INT_DIVIDE &&
           instruction->primitive <= PRIMITIVE_INT_MODULO &&
           is_literal(instruction->inputs.items[1], LITERAL_INT) &&
           instruction->inputs.items[1]->literal.integer != 0;
}

bool can_convert(const Type *from, const Type *to) {
    return (is_number(without_optional(from)) && is_number(without_optional(to))) ||
           is_placement(to) || from->kind == TYPE_NONE ||
           (is_list(from) && !without_optional(from)->item);
}

static const char *conversion_pattern(const Type *from, const Type *to) {
    TypeKind source = is_boxed(from) ? TYPE_SCALAR : from->kind;
    switch (is_boxed(to) ? TYPE_SCALAR : to->kind) {
    case TYPE_BOOL:
        return source == TYPE_SCALAR ? "dv_scalar_to_bool(@0)" : "($0 != 0)";
    case TYPE_INT:
        return source == TYPE_SCALAR  ? "dv_scalar_to_int(@0)"
               : source == TYPE_FLOAT ? "DV_MATH($T, to_int)(@0)"
                                      : "((int64_t)$0)";
    case TYPE_FLOAT:
        return source == TYPE_SCALAR ? "DV_MATH($T, from_scalar)(@0)"
               : source == TYPE_BOOL ? "($0 ? ($T)1 : ($T)0)"
                                     : "(($T)$0)";
    default:
        return source == TYPE_SCALAR  ? "$0"
               : source == TYPE_FLOAT ? "DV_MATH($T, to_scalar)(@0)"
               : source == TYPE_INT   ? "dv_int(@0)"
                                      : "dv_bool(@0)";
    }
}

static const char *none_pattern(const Type *type) {
    TypeKind kind = without_optional(type)->kind;
    return is_boxed(type)        ? "($0.kind == DV_SCALAR_NONE)"
           : kind == TYPE_LIST   ? "($0.count < 0)"
           : kind == TYPE_TENSOR ? "($0 == DV_NONE)"
                                 : "(!$0)";
}

static const char *list_text(Emitter *emitter, const Instruction *instruction) {
    const Value *list = instruction->outputs.items[0];
    const char *type = c_type(list->type);
    if (instruction->inputs.count == 0)
        return format(emitter->arena, "DV_EMPTY(%s)", type);
    Buffer items = {.arena = emitter->arena};
    EACH(item, instruction->inputs)
        append_item(&items, ", ", bare(emitter->arena, use_as(emitter, item, list->type->item)));
    const char *literal = format(emitter->arena, "DV_LIST(%s, %s, %s)", type,
                                 c_type(list->type->item), buffer_text(&items));
    /* A compound literal dies with its block. */
    return emitter->values[list->id].escapes
               ? format(emitter->arena, "%s_copy(scope, %s)", type, literal)
               : literal;
}

static const char *element_text(const Emitter *emitter, const Instruction *instruction) {
    return format(emitter->arena, "operand%d[element]", operand_of(emitter->fusion, instruction));
}

static const char *selection_text(Emitter *emitter, const Instruction *instruction) {
    const Type *type = instruction->outputs.items[0]->type;
    const Value *otherwise = instruction->inputs.items[2];
    const Value *then = instruction->inputs.items[1];
    if (type == &bool_type && is_literal(otherwise, LITERAL_BOOL) && !otherwise->literal.integer)
        return expand(emitter, instruction, "((int)$0 & $1)");
    if (type == &bool_type && is_literal(then, LITERAL_BOOL) && then->literal.integer)
        return expand(emitter, instruction, "((int)$0 | $2)");
    return format(emitter->arena, "(%s ? %s : %s)", use(emitter, instruction->inputs.items[0]),
                  use_as(emitter, then, type), use_as(emitter, otherwise, type));
}

/* The instruction's inputs of one kind, from `first` on, as a list. */
static const char *inputs_as_list(Emitter *emitter, const Instruction *instruction, int first,
                                  bool tensors) {
    Buffer items = {.arena = emitter->arena};
    for (int i = first; i < instruction->inputs.count; i++)
        if (holds_tensors(instruction->inputs.items[i]->type) == tensors)
            append_item(&items, ", ",
                        bare(emitter->arena, use(emitter, instruction->inputs.items[i])));
    if (!items.length)
        return tensors ? "DV_EMPTY(dv_tensors)" : "DV_EMPTY(dv_scalars)";
    return format(emitter->arena, tensors ? "DV_TENSORS(%s)" : "DV_LIST(dv_scalars, dv_scalar, %s)",
                  items.chars);
}

/* C's operators do not order complex numbers, and its product spoils a real factor of infinity. */
static const char *complex_pattern(const Instruction *instruction) {
    static const char *const operators[PRIMITIVE_COUNT] = {
        [PRIMITIVE_MULTIPLY] = "dv_complex_product(@0, @1)",
        [PRIMITIVE_LESS] = "(DV_REAL(@0) < DV_REAL(@1))",
        [PRIMITIVE_LESS_EQUAL] = "(DV_REAL(@0) <= DV_REAL(@1))",
        [PRIMITIVE_GREATER] = "(DV_REAL(@0) > DV_REAL(@1))",
        [PRIMITIVE_GREATER_EQUAL] = "(DV_REAL(@0) >= DV_REAL(@1))",
    };
    return operators[instruction->primitive];
}

/* A fusion must not branch, and without the cast Clang takes its operator on two calls for a slip.
 */
static const char *logical_pattern(const Emitter *emitter, const Instruction *instruction) {
    const char *sign = instruction->primitive == PRIMITIVE_BIT_AND ? "&" : "|";
    bool is_chain = is_primitive(instruction->inputs.items[0]->instruction, instruction->primitive);
    return emitter->fusion
               ? format(emitter->arena, "((int)$0 %s $1)", sign)
               : format(emitter->arena, "(%s %s%s $1)", is_chain ? "@0" : "$0", sign, sign);
}

/* The arguments of dv_fit_to before the models. */
static const char *fit_pattern(const Instruction *instruction) {
    const Value *wanted = instruction->inputs.items[FIT_WANTED];
    const Value *reached = instruction->inputs.items[FIT_REACHED];
    return is_constant(reached) && reached->literal.integer ? "@0, @1, @3"
           : is_constant(wanted) && wanted->literal.integer ? "@0, @2, @3"
                                                            : "@0, $1 && $2, @3";
}

/* Integers wrap around, which C's own operators leave undefined. NULL for any other primitive. */
static const char *wrapping_pattern(const Emitter *emitter, const Instruction *instruction) {
    static const char *const operations[PRIMITIVE_COUNT] = {
        [PRIMITIVE_ADD] = "add)(@0, @1)",
        [PRIMITIVE_SUBTRACT] = "subtract)(@0, @1)",
        [PRIMITIVE_MULTIPLY] = "multiply)(@0, @1)",
        [PRIMITIVE_NEGATE] = "negate)(@0)",
    };
    const Type *type = instruction->outputs.items[0]->type;
    bool is_element = type == &float_type && emitter->fusion && emitter->fusion->may_be_integral;
    if (!operations[instruction->primitive] || (type != &int_type && !is_element))
        return NULL;
    return concatenate(emitter->arena, is_element ? "DV_MATH(T, " : "DV_MATH(int64_t, ",
                       operations[instruction->primitive]);
}

/* NULL where the table's pattern serves. */
static const char *special_pattern(Emitter *emitter, const Instruction *instruction) {
    if (instruction->inputs.count == 0)
        return instruction->primitive != PRIMITIVE_MATH ? NULL
               : emitter->makes_steps                   ? "DV_STEP_LIMIT($N)"
                                                        : "DV_MATH($T, $N)()";
    const Value *first = instruction->inputs.items[0];
    const Value *output = instruction->outputs.items[0];
    if (emitter->fusion && emitter->fusion->is_complex && first->type == &float_type &&
        complex_pattern(instruction))
        return complex_pattern(instruction);
    switch (instruction->primitive) {
    case PRIMITIVE_CONVERT:
        return conversion_pattern(first->type, output->type);
    case PRIMITIVE_BIT_AND:
    case PRIMITIVE_BIT_OR:
        return first->type == &bool_type ? logical_pattern(emitter, instruction) : NULL;
    case PRIMITIVE_IS_NONE:
        return none_pattern(first->type);
    case PRIMITIVE_MATH:
        return instruction->inputs.count == 2 ? "DV_MATH($T, $N)(@0, @1)"
               : first->type == &int_type     ? "DV_MATH(int64_t, $N)(@0)"
                                              : "DV_MATH($T, $N)(@0)";
    case PRIMITIVE_EQUAL:
        return is_list(first->type)                            ? "$L_equal(@0, @1)"
               : without_optional(first->type) == &string_type ? "dv_string_equal(@0, @1)"
                                                               : NULL;
    case PRIMITIVE_GET:
        return is_primitive(first->instruction, PRIMITIVE_SIZES)
                   ? "$L_get(scope, @0, @1, \"dimension\")"
                   : NULL;
    case PRIMITIVE_APPEND:
        return format(
            emitter->arena, "$L_append(scope, &%s, @0, @1)",
            (const char *)table_get(&emitter->growths, output->name ? output->name : "list"));
    case PRIMITIVE_ABSENT_LIKE:
        return is_list(first->type) ? "dv_absent_gradients(scope, @0)" : NULL;
    case PRIMITIVE_IS_FLOATING:
        return holds_tensors(first->type) ? "dv_dtype_is_floating(dv_dtype_of(@0))" : NULL;
    case PRIMITIVE_IS_COMPLEX:
        return holds_tensors(first->type) ? "dv_dtype_is_complex(dv_dtype_of(@0))" : NULL;
    default:
        return wrapping_pattern(emitter, instruction);
    }
}

const char *primitive_text(Emitter *emitter, const Instruction *instruction) {
    const Type *input = instruction->inputs.count ? instruction->inputs.items[0]->type : &none_type;
    const Type *output = instruction->outputs.items[0]->type;
    if (instruction->primitive == PRIMITIVE_LIST)
        return list_text(emitter, instruction);
    if (instruction->primitive == PRIMITIVE_ELEMENT)
        return element_text(emitter, instruction);
    if (instruction->primitive == PRIMITIVE_SELECT)
        return selection_text(emitter, instruction);
    if (instruction->primitive == PRIMITIVE_ARE_PLAIN)
        return format(emitter->arena, "dv_are_plain(scope, %s, %s)",
                      inputs_as_list(emitter, instruction, 0, true),
                      inputs_as_list(emitter, instruction, 0, false));
    if (instruction->primitive == PRIMITIVE_FIT_GRADIENT)
        return format(emitter->arena, "dv_fit_to(scope, %s, %s)",
                      expand(emitter, instruction, fit_pattern(instruction)),
                      inputs_as_list(emitter, instruction, FIT_MODELS, true));
    if (instruction->primitive == PRIMITIVE_CONVERT &&
        !(is_number(without_optional(input)) && is_number(without_optional(output))))
        return c_constant(emitter->arena,
                          (Literal){.kind = is_list(input) ? LITERAL_UNSET : LITERAL_NONE}, output);
    const char *pattern = special_pattern(emitter, instruction);
    if (!pattern)
        pattern = is_boxed(input)        ? patterns[instruction->primitive].boxed
                  : input == &float_type ? patterns[instruction->primitive].real
                                         : NULL;
    return expand(emitter, instruction, pattern ? pattern : patterns[instruction->primitive].plain);
}

/* A `const char *` that shows the value. */
static const char *description(Emitter *emitter, const Value *value) {
    const Type *type = without_optional(value->type);
    const char *text = bare(emitter->arena, use(emitter, value));
    if (is_number(type))
        return format(emitter->arena, "dv_describe_scalar(%s(%s)).text",
                      type == &bool_type && type == value->type ? "dv_bool" : "DV_SCALAR", text);
    if (type == &string_type)
        return type == value->type ? text
                                   : format(emitter->arena, "%s ? %s : \"None\"", text, text);
    if (type == &dtype_type)
        return format(emitter->arena, "dv_dtype_name(%s)", text);
    if (type == &tensor_type || same_type(type, &ints_type))
        return format(emitter->arena, "%s(%s).text",
                      type == &tensor_type ? "dv_describe" : "dv_describe_ints", text);
    return format(emitter->arena, "((void)%s, %s)", use(emitter, value),
                  c_string(emitter->arena, type_name(emitter->arena, type)));
}

const char *message_text(Emitter *emitter, const Instruction *raise) {
    Buffer pattern = {.arena = emitter->arena};
    for (const char *at = raise->name; *at; at++) {
        bool is_hole = starts_with(at, "{}");
        append_bytes(&pattern,
                     is_hole      ? "%s"
                     : *at == '%' ? "%%"
                                  : at,
                     is_hole || *at == '%' ? 2 : 1);
        at += is_hole;
    }
    Buffer text = {.arena = emitter->arena};
    append(&text, c_string(emitter->arena, pattern.length ? pattern.chars : "invalid arguments"));
    EACH(input, raise->inputs)
        append_item(&text, ", ", description(emitter, input));
    return buffer_text(&text);
}
