#include "support/writer.h"

void line(Writer *writer, const char *pattern, ...) {
    va_list arguments;
    va_start(arguments, pattern);
    const char *text = format_list(writer->buffer.arena, pattern, arguments);
    va_end(arguments);
    writer->indent -= *text == '}';
    for (int i = 0; i < writer->indent; i++)
        append(&writer->buffer, "    ");
    append(&writer->buffer, text);
    append(&writer->buffer, writer->in_macro ? " \\\n" : "\n");
    writer->indent += ends_with(text, "{");
}

void blank_line(Writer *writer) {
    append(&writer->buffer, "\n");
}

const char *c_string(Arena *arena, const char *text) {
    Buffer literal = {.arena = arena};
    append(&literal, "\"");
    for (const char *at = text; *at; at++) {
        /* Two question marks would start a trigraph. */
        if (*at == '"' || *at == '\\' || (*at == '?' && at > text && at[-1] == '?'))
            append(&literal, "\\");
        if (*at >= ' ' && *at <= '~')
            append_bytes(&literal, at, 1);
        else
            append_format(&literal, "\\%03o", (unsigned char)*at);
    }
    append(&literal, "\"");
    return buffer_text(&literal);
}

const char *c_comment(Arena *arena, const char *text) {
    Buffer comment = {.arena = arena};
    for (const char *at = collapse_spaces(arena, text); *at; at++) {
        append_bytes(&comment, *at >= ' ' && *at <= '~' ? at : ".", 1);
        if (starts_with(at, "*/") || starts_with(at, "/*") || starts_with(at, "??"))
            append(&comment, " ");
    }
    return buffer_text(&comment);
}

const char *c_identifier(Arena *arena, const char *name) {
    static const char reserved[] =
        "alignas alignof and and_eq asm auto bitand bitor bool break case catch char char16_t "
        "char32_t char8_t class co_await co_return co_yield compl complex concept const "
        "const_cast consteval constexpr constinit continue decltype default delete do double "
        "dynamic_cast else enum errno explicit export extern false float for friend goto i386 if "
        "imaginary inline int int64_t linux long math_errhandling mutable namespace new noexcept "
        "not not_eq nullptr operator or or_eq private protected public register reinterpret_cast "
        "requires restrict return short signed signgam size_t sizeof static static_assert "
        "static_cast stderr stdin stdout struct switch template this thread_local throw true try "
        "typedef typeid typename typeof typeof_unqual union unix unsigned using virtual void "
        "volatile wchar_t while xor xor_eq "
        "I T element in operands out scope";
    bool is_macro_like = strlen(name) > 2;
    for (const char *at = name; *at; at++)
        is_macro_like &= !is_lower(*at);
    if (*name == '_' || starts_with(name, "dv_") || starts_with(name, "DV_"))
        return concatenate(arena, "v_", name);
    return is_macro_like || is_one_of(name, reserved) ? concatenate(arena, name, "_") : name;
}
