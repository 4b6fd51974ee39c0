/* Tokens, on demand, for all four parsers. */
#ifndef DERIVC_PARSE_LEXER_H
#define DERIVC_PARSE_LEXER_H

#include "diagnostics/diagnostics.h"
#include "support/limits.h"
#include "support/strings.h"

typedef enum { DIALECT_SCHEMA, DIALECT_FORMULA, DIALECT_SCRIPT, DIALECT_HEADER } Dialect;

typedef enum {
    TOKEN_END,
    TOKEN_NAME,
    TOKEN_NUMBER,
    TOKEN_STRING,
    TOKEN_SYMBOL,
    TOKEN_NEWLINE, /* in a script, outside brackets */
} TokenKind;

typedef struct {
    TokenKind kind;
    int start;
    int end;
} Token;

/* After the first error the lexer gives only TOKEN_END and reports nothing more, so a parser
 * unwinds by itself. It can be copied, to look ahead or to go back. */
typedef struct {
    Arena *arena;
    Diagnostics *diagnostics; /* NULL while the parser only tries something */
    const Text *text;
    Dialect dialect;
    Token token;
    int previous_end;
    int brackets; /* open ones before the token */
    int depth;    /* of the parser's recursion */
    int blocks;   /* open ones, in a script */
    int indent;   /* of the token's line, in a script */
    bool failed;
} Lexer;

Lexer start_lexer(Diagnostics *diagnostics, const Text *text, Dialect dialect);
/* Clears the failure, and goes on at the start of the line at `offset`. */
void restart_lexer(Lexer *lexer, int offset);
void advance(Lexer *lexer);
/* A silent copy that stands at the next token. */
Lexer peek(const Lexer *lexer);

static inline Span token_span(const Lexer *lexer) {
    return (Span){lexer->text, lexer->token.start, lexer->token.end};
}

/* From `start` to the end of the token before the current one. */
static inline Span span_since(const Lexer *lexer, int start) {
    return (Span){lexer->text, start, lexer->previous_end > start ? lexer->previous_end : start};
}

/* Whether the token is this name or symbol. */
static inline bool at(const Lexer *lexer, const char *spelling) {
    const char *chars = lexer->text->chars + lexer->token.start;
    size_t length = (size_t)(lexer->token.end - lexer->token.start);
    return *chars == *spelling && strlen(spelling) == length &&
           memcmp(chars, spelling, length) == 0;
}

static inline bool accept(Lexer *lexer, const char *spelling) {
    bool found = at(lexer, spelling);
    if (found)
        advance(lexer);
    return found;
}

void report_missing(Lexer *lexer, const char *spelling);
void report_unclosed(Lexer *lexer, const char *spelling, Span opening);

static inline void expect(Lexer *lexer, const char *spelling) {
    if (!accept(lexer, spelling))
        report_missing(lexer, spelling);
}

/* Expects the bracket that closes the one at `opening`. */
static inline void expect_closing(Lexer *lexer, const char *spelling, Span opening) {
    if (!accept(lexer, spelling))
        report_unclosed(lexer, spelling, opening);
}

/* Consumes a name. `what` describes it for the error; the result is then "". */
const char *expect_name(Lexer *lexer, const char *what);
/* Consumes tokens up to one of the `stops`, each a character, that is outside all brackets. */
void skip_until(Lexer *lexer, const char *stops);

__attribute__((format(printf, 3, 4))) void syntax_error(Lexer *lexer, Span span,
                                                        const char *pattern, ...);
/* "expected WHAT, but found ...". */
void expected(Lexer *lexer, const char *what);

void report_too_deep(Lexer *lexer);

/* Fails the lexer past MAX_NESTING. The outermost level is not nested in anything. */
static inline void check_depth(Lexer *lexer, int depth) {
    if (depth > MAX_NESTING)
        report_too_deep(lexer);
}

/* Bracket each recursion within an expression or a type. */
static inline void descend(Lexer *lexer) {
    check_depth(lexer, lexer->depth++);
}

static inline void ascend(Lexer *lexer) {
    lexer->depth--;
}

#endif
