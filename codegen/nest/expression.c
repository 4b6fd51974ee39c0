/* Scalars as C expressions, with no more parentheses than a reader needs. */
#include "nest/text.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

typedef enum { CHOICE, LOGIC, COMPARISON, SUM, PRODUCT, PREFIX, ATOM } Binding;

typedef struct {
    const char *text;
    Binding binding;
} Phrase;

const char *sort_name(Sort sort) {
    static const char *const names[] = {"bool", "int64_t", "float", "double", "T"};
    return names[sort];
}

static bool is_narrow(const Scalar *integer) {
    return integer->low > INT32_MIN && integer->high < INT32_MAX;
}

const char *type_text(const Scalar *scalar) {
    if (scalar->kind == SCALAR_MATH &&
        same(((const MathFunction *)scalar->subject)->name, "sincos"))
        return scalar->sort == SORT_FLOAT32 ? "dv_anglef" : "dv_angle";
    return scalar->sort == SORT_INT && is_narrow(scalar) ? "int32_t" : sort_name(scalar->sort);
}

const char *extreme_name(Arena *arena, bool is_least, Sort sort) {
    if (sort == SORT_ELEMENT)
        return is_least ? "DV_MATH(T, least)" : "DV_MATH(T, greatest)";
    return concatenate(arena, is_least ? "dv_min" : "dv_max",
                       sort == SORT_FLOAT32   ? "f"
                       : sort == SORT_FLOAT64 ? ""
                                              : "_int");
}

const char *real_text(Arena *arena, double value, bool is_single) {
    if (!isfinite(value))
        return format(arena, "%s%s%s", value < 0 ? "-" : "", is_single ? "" : "(double)",
                      isnan(value) ? "NAN" : "INFINITY");
    const char *text = "";
    for (int digits = 6; digits <= 17; digits++) {
        text = format(arena, "%.*g", digits, value);
        if ((is_single ? strtof(text, NULL) : strtod(text, NULL)) == value)
            break;
    }
    return format(arena, "%s%s%s", text, strpbrk(text, ".e") ? "" : ".0", is_single ? "f" : "");
}

static const char *integer_text(Arena *arena, int64_t value) {
    return value == INT64_MIN ? "INT64_MIN" : format(arena, "%" PRId64, value);
}

static Phrase constant_phrase(Arena *arena, const Scalar *scalar) {
    const char *text = scalar->sort == SORT_BOOL ? (scalar->integer ? "true" : "false")
                       : scalar->sort == SORT_INT
                           ? integer_text(arena, scalar->integer)
                           : real_text(arena, scalar->real, scalar->sort == SORT_FLOAT32);
    return (Phrase){text, *text == '-' || *text == '(' ? PREFIX : ATOM};
}

static Phrase formula_phrase(Scope *scope, const Scalar *scalar);

static Phrase phrase_of(Scope *scope, const Scalar *scalar) {
    const char *name = map_get(&scope->names, scalar);
    return name ? (Phrase){name, ATOM} : formula_phrase(scope, scalar);
}

static const char *bound(Scope *scope, const Scalar *scalar, Binding binding) {
    Phrase phrase = phrase_of(scope, scalar);
    return phrase.binding >= binding ? phrase.text : format(scope->arena, "(%s)", phrase.text);
}

static Phrase infix(Scope *scope, const Scalar *scalar, const char *sign, Binding binding) {
    bool is_chain =
        binding > COMPARISON || (binding == LOGIC && scalar->operands[0]->kind == scalar->kind);
    const char *left = bound(scope, scalar->operands[0], binding + !is_chain);
    return (Phrase){format(scope->arena, "%s %s %s", left, sign,
                           bound(scope, scalar->operands[1], binding + 1)),
                    binding};
}

static Phrase call(Scope *scope, const char *name, const Scalar *scalar) {
    Buffer arguments = {.arena = scope->arena};
    for (int i = 0; i < scalar->count; i++)
        append_item(&arguments, ", ", scalar_text(scope, scalar->operands[i]));
    return (Phrase){format(scope->arena, "%s(%s)", name, buffer_text(&arguments)), ATOM};
}

/* A sum is computed in 32 bits if no part of it can leave them. Where 64 may not do either, it
 * wraps around, which C promises only of unsigned integers. */
static Phrase sum_phrase(Scope *scope, const Scalar *sum) {
    Arena *arena = scope->arena;
    double reach = fabs((double)sum->integer);
    for (int i = 0; i < sum->count; i++)
        reach += fabs((double)sum->factors[i]) *
                 fmax(fabs((double)sum->operands[i]->low), fabs((double)sum->operands[i]->high));
    bool wraps = reach >= 0x1p62;
    const char *cast = wraps ? "(uint64_t)" : reach >= INT32_MAX ? "(int64_t)" : "";
    Buffer text = {.arena = arena};
    for (int i = 0; i <= sum->count; i++) {
        int64_t factor = i < sum->count ? sum->factors[i] : sum->integer;
        uint64_t size = factor < 0 ? -(uint64_t)factor : (uint64_t)factor;
        if (factor == 0)
            continue;
        const char *minus = wraps ? "0 - " : "-"; /* `-2u` would wrap around in 32 bits */
        append(&text, i == 0 ? (factor < 0 ? minus : "") : factor < 0 ? " - " : " + ");
        if (size != 1 || i == sum->count)
            append_format(&text, "%" PRIu64 "%s%s", size, wraps ? "u" : "",
                          i < sum->count ? " * " : "");
        if (i < sum->count)
            append_format(&text, "%s%s", cast, bound(scope, sum->operands[i], ATOM));
    }
    return wraps ? (Phrase){format(arena, "(int64_t)(%s)", text.chars), PREFIX}
                 : (Phrase){text.chars, SUM};
}

static Phrase integer_phrase(Scope *scope, const Scalar *scalar) {
    const Scalar *right = scalar->operands[1];
    const char *operands[] = {bound(scope, scalar->operands[0], ATOM), bound(scope, right, ATOM)};
    switch (scalar->kind) {
    case SCALAR_MULTIPLY:
        return is_narrow(scalar)
                   ? infix(scope, scalar, "*", PRODUCT)
                   : (Phrase){format(scope->arena, "(int64_t)((uint64_t)%s * (uint64_t)%s)",
                                     operands[0], operands[1]),
                              PREFIX};
    case SCALAR_DIVIDE:
        return right->low > 0 ? infix(scope, scalar, "/", PRODUCT)
                              : call(scope, "dv_divide_int", scalar);
    case SCALAR_SHIFT_LEFT:
        return call(scope, "dv_shift_left", scalar);
    case SCALAR_SHIFT_RIGHT:
        return call(scope, "dv_shift_right", scalar);
    default:
        return (Phrase){format(scope->arena, "(%s %c %s)", operands[0],
                               scalar->kind == SCALAR_AND  ? '&'
                               : scalar->kind == SCALAR_OR ? '|'
                                                           : '^',
                               operands[1]),
                        ATOM};
    }
}

static Phrase math_phrase(Scope *scope, const Scalar *scalar) {
    const MathFunction *function = scalar->subject;
    const char *name = function->helper ? function->helper : function->name;
    if (*name == '.')
        return (Phrase){concatenate(scope->arena, bound(scope, scalar->operands[0], ATOM), name),
                        ATOM};
    return call(scope, concatenate(scope->arena, name, scalar->sort == SORT_FLOAT32 ? "f" : ""),
                scalar);
}

static Phrase negation_phrase(Scope *scope, const Scalar *condition) {
    if (condition->kind == SCALAR_NOT && !map_get(&scope->names, condition))
        return phrase_of(scope, condition->operands[0]);
    if (condition->kind == SCALAR_EQUAL && !map_get(&scope->names, condition))
        return infix(scope, condition, "!=", COMPARISON);
    return (Phrase){concatenate(scope->arena, "!", bound(scope, condition, ATOM)), COMPARISON};
}

static Phrase cast_phrase(Scope *scope, const Scalar *scalar) {
    if (scalar->sort == SORT_INT)
        return call(scope, scalar->operands[0]->sort == SORT_FLOAT32 ? "dv_to_intf" : "dv_to_int",
                    scalar);
    return (Phrase){format(scope->arena, "(%s)%s", sort_name(scalar->sort),
                           bound(scope, scalar->operands[0], PREFIX)),
                    PREFIX};
}

static Phrase operation_phrase(Scope *scope, const Scalar *scalar) {
    static const Phrase signs[] = {
        [SCALAR_SUBTRACT] = {"-", SUM},      [SCALAR_DIVIDE] = {"/", PRODUCT},
        [SCALAR_LESS] = {"<", COMPARISON},   [SCALAR_LESS_EQUAL] = {"<=", COMPARISON},
        [SCALAR_ADD] = {"+", SUM},           [SCALAR_MULTIPLY] = {"*", PRODUCT},
        [SCALAR_EQUAL] = {"==", COMPARISON}, [SCALAR_AND] = {"&&", LOGIC},
        [SCALAR_OR] = {"||", LOGIC},         [SCALAR_XOR] = {"!=", COMPARISON},
    };
    if (scalar->kind >= SCALAR_MINIMUM) {
        Phrase extreme =
            call(scope, extreme_name(scope->arena, scalar->kind == SCALAR_MINIMUM, scalar->sort),
                 scalar);
        return scalar->sort == SORT_INT && is_narrow(scalar)
                   ? (Phrase){concatenate(scope->arena, "(int32_t)", extreme.text), PREFIX}
                   : extreme;
    }
    if (scalar->sort == SORT_INT)
        return integer_phrase(scope, scalar);
    return infix(scope, scalar, signs[scalar->kind].text, signs[scalar->kind].binding);
}

static Phrase formula_phrase(Scope *scope, const Scalar *scalar) {
    Scalar *const *operands = scalar->operands;
    const char *parts[2];
    switch (scalar->kind) {
    case SCALAR_CONSTANT:
        return constant_phrase(scope->arena, scalar);
    case SCALAR_VARIABLE:
        *table_slot(scope->arena, &scope->used, scalar->name) = scope;
        return (Phrase){scalar->name, ATOM};
    case SCALAR_LOAD:
        parts[0] = element_text(scope, scalar->subject, operands[0]);
        return ((const Memory *)scalar->subject)->element_type
                   ? (Phrase){concatenate(scope->arena, "(int64_t)", parts[0]), PREFIX}
                   : (Phrase){parts[0], ATOM};
    case SCALAR_CALL:
        return call(scope, routine_name(scope->printer, scalar->subject), scalar);
    case SCALAR_MATH:
        return math_phrase(scope, scalar);
    case SCALAR_SUM:
        return sum_phrase(scope, scalar);
    case SCALAR_CAST:
        return cast_phrase(scope, scalar);
    case SCALAR_SELECT:
        parts[0] = bound(scope, operands[0], LOGIC);
        parts[1] = bound(scope, operands[1], LOGIC);
        return (Phrase){format(scope->arena, "%s ? %s : %s", parts[0], parts[1],
                               scalar_text(scope, operands[2])),
                        CHOICE};
    case SCALAR_NOT:
        return negation_phrase(scope, operands[0]);
    case SCALAR_NEGATE:
        /* A product has the same value wherever its sign is. */
        parts[0] = bound(scope, operands[0], PRODUCT);
        return (Phrase){format(scope->arena, *parts[0] == '-' ? "-(%s)" : "-%s", parts[0]),
                        PRODUCT};
    default:
        return operation_phrase(scope, scalar);
    }
}

const char *scalar_text(Scope *scope, const Scalar *scalar) {
    return phrase_of(scope, scalar).text;
}

const char *formula_text(Scope *scope, const Scalar *scalar) {
    return formula_phrase(scope, scalar).text;
}

const char *condition_against(Scope *scope, const Scalar *condition) {
    return negation_phrase(scope, condition).text;
}

const char *element_text(Scope *scope, const Memory *memory, const Scalar *place) {
    const char *name = memory_name(scope, memory);
    return memory->kind == MEMORY_LOCAL && memory->count == 1
               ? name
               : format(scope->arena, "%s[%s]", name, scalar_text(scope, place));
}
