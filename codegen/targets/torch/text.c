#include "targets/torch/text.h"

#include <math.h>

#include "lower/lower.h"

enum { WIDEST_LINE = 100 };

void put(Python *python, const char *pattern, ...) {
    va_list arguments;
    va_start(arguments, pattern);
    const char *text = format_list(python->buffer.arena, pattern, arguments);
    va_end(arguments);
    append_format(&python->buffer, "%*s%s\n", 4 * python->indent, "", text);
}

void put_gap(Python *python) {
    append(&python->buffer, "\n\n");
}

void put_comment(Python *python, const char *text) {
    Arena *arena = python->buffer.arena;
    Buffer words = {.arena = arena};
    for (const char *at = collapse_spaces(arena, text); *at; at++) {
        if (*at == ' ' && words.length + strcspn(at + 1, " ") > WIDEST_LINE - 8) {
            put(python, "# %s", buffer_text(&words));
            words = (Buffer){.arena = arena};
        } else {
            append_bytes(&words, *at >= ' ' && *at <= '~' ? at : ".", 1);
        }
    }
    put(python, "# %s", buffer_text(&words));
}

void put_bracketed(Python *python, const char *head, Strings items, const char *tail) {
    Arena *arena = python->buffer.arena;
    const char *whole = format(arena, "%s(%s)%s", head, joined(arena, items), tail);
    if (4 * python->indent + (int)strlen(whole) <= WIDEST_LINE) {
        put(python, "%s", whole);
        return;
    }
    put(python, "%s(", head);
    EACH(item, items)
        put(python, "    %s,", item);
    put(python, ")%s", tail);
}

const char *python_string(Arena *arena, const char *text) {
    Buffer literal = {.arena = arena};
    bool is_ascii = true;
    for (const char *at = text; *at; at++) {
        is_ascii &= (unsigned char)*at < 0x80;
        append(&literal, *at == '"' || *at == '\\' ? "\\" : "");
        if (*at >= ' ' && *at <= '~')
            append_bytes(&literal, at, 1);
        else
            append_format(&literal, "\\x%02x", (unsigned char)*at);
    }
    /* A path need not be UTF-8. */
    return format(arena, is_ascii ? "\"%s\"" : "b\"%s\".decode(errors=\"replace\")",
                  buffer_text(&literal));
}

bool is_python_keyword(const char *name) {
    return is_one_of(name, "False None True and as assert async await break class continue def "
                           "del elif else except finally for from global if import in is lambda "
                           "nonlocal not or pass raise return try while with yield __debug__");
}

const char *python_identifier(Arena *arena, const char *name) {
    if (starts_with(name, "op_") || *name == '_' || !is_identifier(name))
        return is_identifier(name) ? concatenate(arena, "v_", name) : "value";
    bool is_taken =
        is_one_of(name, "Any Case Derivative Kernel Fusion Op Sequence Tensor ValueError "
                        "NotImplementedError aten bool call "
                        "float int ir len list math sorted sum torch I O l");
    return is_taken || is_python_keyword(name) ? concatenate(arena, name, "_") : name;
}

const char *python_bool(bool value) {
    return value ? "True" : "False";
}

const char *python_constant(Arena *arena, const Value *constant) {
    Literal literal = constant->literal;
    switch (literal.kind) {
    case LITERAL_UNSET:
        return "ir.UNSET";
    case LITERAL_NONE:
        return "None";
    case LITERAL_BOOL:
        return python_bool(literal.integer);
    case LITERAL_INT:
        return format(arena, "%lld", (long long)literal.integer);
    case LITERAL_FLOAT:
        return isnan(literal.real)   ? "torch.nan"
               : isinf(literal.real) ? (literal.real < 0 ? "-torch.inf" : "torch.inf")
                                     : float_text(arena, literal.real);
    case LITERAL_STRING:
        return python_string(arena, literal.string);
    default:
        if (!literal.string)
            return "ir.unsupported(\"a constant of C++\")";
        return same(literal.string, "cpu")      ? "torch.device(\"cpu\")"
               : same(literal.string, "sparse") ? "torch.sparse_coo"
                                                : concatenate(arena, "torch.", literal.string);
    }
}

const char *python_type(Arena *arena, const Type *type) {
    static const char *const names[TYPE_TUPLE + 1] = {
        [TYPE_TENSOR] = "Tensor",     [TYPE_BOOL] = "bool",           [TYPE_INT] = "int",
        [TYPE_FLOAT] = "float",       [TYPE_SCALAR] = "ir.Scalar",    [TYPE_STRING] = "str",
        [TYPE_DTYPE] = "torch.dtype", [TYPE_OPTIONS] = "torch.dtype",
    };
    if (type->kind == TYPE_LIST)
        return format(arena, "list[%s]", type->item ? python_type(arena, type->item) : "Any");
    if (type->kind == TYPE_OPTIONAL)
        return concatenate(arena, python_type(arena, type->item), " | None");
    return names[type->kind] ? names[type->kind] : "Any";
}

const char *joined(Arena *arena, Strings items) {
    Buffer text = {.arena = arena};
    EACH(item, items)
        append_item(&text, ", ", item);
    return buffer_text(&text);
}

const char *python_tuple(Arena *arena, Strings items) {
    return format(arena, "(%s%s)", joined(arena, items), items.count == 1 ? "," : "");
}

const char *python_positions(Arena *arena, Mask mask) {
    Strings positions = {0};
    for (; mask; mask &= mask - 1)
        PUSH(arena, positions, format(arena, "%d", first_bit(mask)));
    return python_tuple(arena, positions);
}

const char *python_attribute(Arena *arena, const char *object, const char *name) {
    return is_identifier(name) && !is_python_keyword(name)
               ? format(arena, "%s.%s", object, name)
               : format(arena, "getattr(%s, %s)", object, python_string(arena, name));
}

const char *python_default(Spec *spec, const Parameter *parameter) {
    const Value *value = lower_default(spec, parameter);
    if (!value || is_constant(value))
        return value ? python_constant(spec->arena, value) : "None";
    Strings items = {0};
    EACH(item, value->instruction->inputs)
        PUSH(spec->arena, items, python_constant(spec->arena, item));
    return format(spec->arena, "[%s]", joined(spec->arena, items));
}
