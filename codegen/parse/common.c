#include "parse/common.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>

#include "support/limits.h"

static Literal parse_number(Lexer *lexer) {
    Span span = token_span(lexer);
    bool script = lexer->dialect == DIALECT_SCRIPT;
    char *digits = arena_allocate(lexer->arena, (size_t)(span.end - span.start) + 1);
    size_t length = 0;
    for (int i = span.start; i < span.end; i++)
        if (span.text->chars[i] != (script ? '_' : '\''))
            digits[length++] = to_lower(span.text->chars[i]);

    bool is_float = strpbrk(digits, starts_with(digits, "0x") ? ".p" : ".e");
    Literal literal = {.kind = is_float ? LITERAL_FLOAT : LITERAL_INT};
    char *suffix = NULL;
    errno = 0;
    if (is_float)
        literal.real = strtod(digits, &suffix);
    else
        literal.integer = strtoll(digits, &suffix, script && !starts_with(digits, "0x") ? 10 : 0);

    if (*suffix && (script || !is_one_of(suffix, is_float ? "f l" : "u l ul lu ll ull llu")))
        syntax_error(lexer, span, "'%s' is not a number", excerpt(lexer->arena, span));
    else if (is_float ? isinf(literal.real) : errno == ERANGE)
        syntax_error(lexer, span, "'%s' does not fit in 64 bits", excerpt(lexer->arena, span));
    advance(lexer);
    return literal;
}

static void decode_string(Buffer *decoded, Span span) {
    static const char escapes[] = "ntr\\'\"";
    static const char meanings[] = "\n\t\r\\'\"";
    const char *chars = span.text->chars;
    int quotes = span.end - span.start >= 6 && chars[span.start + 1] == chars[span.start] ? 3 : 1;
    for (int i = span.start + quotes; i < span.end - quotes; i++) {
        const char *escape = chars[i] == '\\' ? strchr(escapes, chars[i + 1]) : NULL;
        append_bytes(decoded, escape ? meanings + (escape - escapes) : chars + i, 1);
        i += escape != NULL;
    }
}

/* literal = NUMBER | STRING+ */
Expression *parse_literal(Lexer *lexer) {
    int start = lexer->token.start;
    Literal literal = {.kind = LITERAL_STRING};
    if (lexer->token.kind == TOKEN_NUMBER) {
        literal = parse_number(lexer);
    } else if (lexer->token.kind == TOKEN_STRING) {
        Buffer decoded = {.arena = lexer->arena};
        for (; lexer->token.kind == TOKEN_STRING; advance(lexer))
            decode_string(&decoded, token_span(lexer));
        literal.string = buffer_text(&decoded);
    } else {
        return NULL;
    }
    return new_literal(lexer->arena, literal, span_since(lexer, start));
}

/* qualified-name = "::"? NAME ("::" NAME)* */
const char *parse_qualified_name(Lexer *lexer, const char *what) {
    accept(lexer, "::");
    const char *first = expect_name(lexer, what);
    if (!at(lexer, "::"))
        return first;
    Buffer name = {.arena = lexer->arena};
    append(&name, first);
    while (accept(lexer, "::"))
        append_item(&name, "::", expect_name(lexer, "a name after '::'"));
    return buffer_text(&name);
}

Expression *missing_expression(Lexer *lexer, const char *what) {
    expected(lexer, what);
    return new_literal(lexer->arena, (Literal){.kind = LITERAL_NONE}, token_span(lexer));
}

void add_parameter(Lexer *lexer, Parameters *parameters, Parameter parameter) {
    if (parameters->count == MAX_PARAMETERS)
        syntax_error(lexer, parameter.span, "a list of parameters or returns has at most %d",
                     MAX_PARAMETERS);
    else if (parameter.has_name && find_parameter(*parameters, parameter.name) >= 0)
        syntax_error(lexer, parameter.span, "the name '%s' is used twice", parameter.name);
    PUSH(lexer->arena, *parameters, parameter);
}
