/* Skims a C++ header for the names that it declares. Macros are not expanded. */
#include "parse/lexer.h"
#include "parse/parse.h"

enum { ANY_NUMBER = 1 << 20 };

typedef struct {
    Lexer lexer;
    Prototypes found;
    int start; /* of the declaration */
} Skimmer;

static void declare(Skimmer *skimmer, Span name, int fewest, int most, Strings parameters) {
    Arena *arena = skimmer->lexer.arena;
    Span whole = fewest < 0 ? name : span_since(&skimmer->lexer, skimmer->start);
    if (name.text)
        PUSH(
            arena, skimmer->found,
            (Prototype){span_text(arena, name), fewest, most, fewest < 0, parameters, name, whole});
}

static void declare_constant(Skimmer *skimmer, Span name) {
    declare(skimmer, name, -1, ANY_NUMBER, (Strings){0});
}

static void skip_brackets(Lexer *lexer) {
    advance(lexer);
    skip_until(lexer, ")]}");
    advance(lexer);
}

/* Stops early where the `<` was a comparison after all. */
static void skip_angles(Lexer *lexer) {
    int depth = 0;
    do {
        depth += at(lexer, "<") - at(lexer, ">");
        if (at(lexer, "("))
            skip_brackets(lexer);
        else
            advance(lexer);
    } while (depth > 0 && lexer->token.kind != TOKEN_END && !at(lexer, ";") && !at(lexer, ")"));
}

/* parameters = "(" ("void" | parameter ("," parameter)*)? ")" */
static void skim_parameters(Skimmer *skimmer, Span name) {
    Lexer *lexer = &skimmer->lexer;
    advance(lexer);
    Lexer next = peek(lexer);
    if (at(lexer, "void") && at(&next, ")"))
        advance(lexer);
    Strings names = {0};
    int required = 0;
    bool variadic = false;
    while (!at(lexer, ")") && lexer->token.kind != TOKEN_END) {
        bool optional = false;
        Span last = {lexer->text, 0, 0};
        while (!at(lexer, ",") && !at(lexer, ")") && lexer->token.kind != TOKEN_END) {
            bool is_ellipsis = starts_with(lexer->text->chars + lexer->token.start, "...");
            variadic |= is_ellipsis;
            optional |= is_ellipsis || at(lexer, "=");
            if (!optional && lexer->token.kind == TOKEN_NAME)
                last = token_span(lexer);
            if (at(lexer, "<"))
                skip_angles(lexer);
            else if (at(lexer, "(") || at(lexer, "{") || at(lexer, "["))
                skip_brackets(lexer);
            else
                advance(lexer);
        }
        PUSH(lexer->arena, names, span_text(lexer->arena, last));
        required += !optional;
        accept(lexer, ",");
    }
    advance(lexer);
    declare(skimmer, name, required, variadic ? ANY_NUMBER : names.count, names);
}

/* enumerators = "{" (NAME ("=" ...)? ","?)* "}" */
static void skim_enumerators(Skimmer *skimmer) {
    Lexer *lexer = &skimmer->lexer;
    do {
        advance(lexer);
        if (lexer->token.kind == TOKEN_NAME)
            declare_constant(skimmer, token_span(lexer));
        skip_until(lexer, ",}");
    } while (at(lexer, ","));
    advance(lexer);
}

/* One declaration, up to its `;` or through its body. The body of a namespace is left to the
 * caller, as if its declarations stood outside. */
static void skim_declaration(Skimmer *skimmer) {
    Lexer *lexer = &skimmer->lexer;
    bool is_scope = false;
    bool is_enum = false;
    bool is_function = false;
    Span name = {0};
    skimmer->start = lexer->token.start;
    while (lexer->token.kind != TOKEN_END && !at(lexer, ";") && !at(lexer, "{") &&
           !at(lexer, "}")) {
        is_scope |= at(lexer, "namespace") || lexer->token.kind == TOKEN_STRING;
        is_enum |= at(lexer, "enum");
        if (at(lexer, "(") && name.text) {
            skim_parameters(skimmer, name);
            is_function = true;
            name = (Span){0};
        } else if (at(lexer, "(") || at(lexer, "[")) {
            skip_brackets(lexer);
        } else if (at(lexer, "<")) {
            skip_angles(lexer);
        } else if (at(lexer, "=") || at(lexer, ":")) {
            skip_until(lexer, ";{");
        } else {
            name = lexer->token.kind == TOKEN_NAME ? token_span(lexer) : (Span){0};
            advance(lexer);
        }
    }
    if (!is_function && !(is_scope && at(lexer, "{")))
        declare_constant(skimmer, name);
    if (!at(lexer, "{") || (is_scope && !is_function))
        advance(lexer);
    else if (is_enum && !is_function)
        skim_enumerators(skimmer);
    else
        skip_brackets(lexer);
}

/* The lexer passes over directives, so these are found in the text. */
static void skim_macros(Skimmer *skimmer, const Text *text) {
    for (const char *at = text->chars; (at = strchr(at, '#'));) {
        at += 1 + strspn(at + 1, " \t");
        if (!starts_with(at, "define"))
            continue;
        at += strlen("define");
        at += strspn(at, " \t");
        Span name = {text, (int)(at - text->chars), (int)(at - text->chars)};
        while (is_name_part(text->chars[name.end]))
            name.end++;
        if (name.end > name.start)
            declare_constant(skimmer, name);
    }
}

Prototypes parse_header(Diagnostics *diagnostics, const Text *text) {
    Skimmer skimmer = {.lexer = start_lexer(diagnostics, text, DIALECT_HEADER)};
    while (skimmer.lexer.token.kind != TOKEN_END)
        skim_declaration(&skimmer);
    skim_macros(&skimmer, text);
    return skimmer.found;
}
