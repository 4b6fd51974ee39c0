#include "parse/lexer.h"

#include "diagnostics/fixes.h"

enum { TAB_WIDTH = 8 };

static void fail(Lexer *lexer) {
    lexer->failed = true;
    lexer->token = (Token){TOKEN_END, lexer->token.start, lexer->token.start};
}

void syntax_error(Lexer *lexer, Span span, const char *pattern, ...) {
    static const Rule rule_of[] = {
        [DIALECT_SCHEMA] = RULE_SCHEMA_SYNTAX,
        [DIALECT_FORMULA] = RULE_FORMULA_SYNTAX,
        [DIALECT_SCRIPT] = RULE_SCRIPT_SYNTAX,
        [DIALECT_HEADER] = RULE_FORMULA_SYNTAX,
    };
    if (!lexer->failed && lexer->diagnostics) {
        va_list arguments;
        va_start(arguments, pattern);
        report_list(lexer->diagnostics, rule_of[lexer->dialect], span, pattern, arguments);
        va_end(arguments);
    }
    fail(lexer);
}

void report_too_deep(Lexer *lexer) {
    if (!lexer->failed && lexer->diagnostics)
        report(lexer->diagnostics, RULE_LIMIT_EXCEEDED, token_span(lexer),
               "this is nested more than %d levels deep", MAX_NESTING);
    fail(lexer);
}

static bool is_line_end(char c) {
    return c == '\n' || c == '\r';
}

static int end_of_line(const Lexer *lexer, int offset) {
    while (offset < lexer->text->length && !is_line_end(lexer->text->chars[offset]))
        offset++;
    return offset;
}

/* The end of the backslash and line break at `offset`, or `offset` if there are none. */
static int skip_continuation(const char *chars, int offset) {
    if (chars[offset] != '\\' || !is_line_end(chars[offset + 1]))
        return offset;
    return offset + (chars[offset + 1] == '\r' && chars[offset + 2] == '\n' ? 3 : 2);
}

static int skip_directive(const Lexer *lexer, int offset) {
    const char *chars = lexer->text->chars;
    while (offset < lexer->text->length && !is_line_end(chars[offset])) {
        int next = skip_continuation(chars, offset);
        offset = next > offset ? next : offset + 1;
    }
    return offset;
}

/* The end of the comment at `offset`, or `offset` if none starts there. */
static int skip_comment(Lexer *lexer, int offset) {
    const char *chars = lexer->text->chars + offset;
    if (*chars == '#' && lexer->dialect == DIALECT_SCRIPT)
        return end_of_line(lexer, offset);
    if (*chars == '#' && lexer->dialect == DIALECT_HEADER)
        return skip_directive(lexer, offset);
    if (*chars != '/' || lexer->dialect == DIALECT_SCRIPT)
        return offset;
    if (chars[1] == '/') {
        /* In a formula on one line, `a // b` is far more often Python's division than a remark. */
        int end = end_of_line(lexer, offset);
        bool is_division = lexer->dialect == DIALECT_FORMULA && lexer->text->style != TEXT_BLOCK &&
                           end == lexer->text->length;
        return is_division ? offset : end;
    }
    if (chars[1] != '*')
        return offset;
    const char *end = strstr(chars + 2, "*/");
    if (!end)
        syntax_error(lexer, (Span){lexer->text, offset, offset + 2},
                     "this comment is never closed");
    return end ? offset + (int)(end - chars) + 2 : lexer->text->length;
}

static inline int skip_blanks(Lexer *lexer, int offset, bool stop_at_line_end) {
    const char *chars = lexer->text->chars;
    for (;;) {
        while (is_space(chars[offset]) && !(stop_at_line_end && is_line_end(chars[offset])))
            offset++;
        if (chars[offset] != '#' && chars[offset] != '/' && chars[offset] != '\\')
            return offset;
        int next = skip_comment(lexer, skip_continuation(chars, offset));
        if (next == offset)
            return offset;
        offset = next;
    }
}

static int indent_before(const char *chars, int offset) {
    int start = offset;
    while (start > 0 && !is_line_end(chars[start - 1]))
        start--;
    int indent = 0;
    for (; start < offset; start++)
        indent = chars[start] == '\t' ? (indent / TAB_WIDTH + 1) * TAB_WIDTH : indent + 1;
    return indent;
}

/* Like C's preprocessing numbers: the parser decides whether it is a valid one. */
static int scan_number(const char *chars, int offset) {
    bool hexadecimal = chars[offset] == '0' && to_lower(chars[offset + 1]) == 'x';
    for (offset++;; offset++) {
        char c = chars[offset];
        bool is_sign =
            (c == '+' || c == '-') && to_lower(chars[offset - 1]) == (hexadecimal ? 'p' : 'e');
        bool is_separator = c == '\'' && is_digit(chars[offset + 1]);
        if (!is_name_part(c) && c != '.' && !is_sign && !is_separator)
            return offset;
    }
}

static int scan_string(Lexer *lexer, int start) {
    const char *chars = lexer->text->chars;
    char quote = chars[start];
    bool triple =
        lexer->dialect == DIALECT_SCRIPT && chars[start + 1] == quote && chars[start + 2] == quote;
    int width = triple ? 3 : 1;
    for (int offset = start + width; chars[offset] && (triple || !is_line_end(chars[offset]));
         offset++) {
        if (chars[offset] == '\\' && chars[offset + 1])
            offset++;
        else if (strncmp(chars + offset, chars + start, (size_t)width) == 0)
            return offset + width;
    }
    /* A header is only skimmed, and may have a stray quote in text that is compiled out. */
    if (lexer->dialect != DIALECT_HEADER)
        syntax_error(lexer, (Span){lexer->text, start, start + 1}, "this string is never closed%s",
                     lexer->text->style == TEXT_PLAIN
                         ? "; if it has a ' #', which starts a YAML comment, quote this formula"
                         : "");
    return start + 1;
}

/* `>>` stays two tokens, as it may close two templates. */
static int scan_symbol(const Lexer *lexer, int start) {
    const char *chars = lexer->text->chars + start;
    bool script = lexer->dialect == DIALECT_SCRIPT;
    int length = 1;
    if (chars[0] == chars[1] && chars[0] && strchr(script ? "&|*/=<" : "&|*/=<:", chars[0]))
        length = script && chars[2] == '=' && strchr("*/", chars[0]) ? 3 : 2;
    else if (script && starts_with(chars, "..."))
        length = 3;
    else if (chars[0] == '-' && chars[1] == '>')
        length = 2;
    else if (chars[1] == '=' && chars[0] && lexer->dialect != DIALECT_SCHEMA)
        length = strchr(lexer->dialect == DIALECT_HEADER ? "!<>" : "!<>+-*/%&|^", chars[0]) ? 2 : 1;
    while (is_continuation(chars[length]))
        length++;
    return start + length;
}

static inline Token scan_name(const char *chars, int start) {
    int end = start + 1;
    while (is_name_part(chars[end]))
        end++;
    return (Token){TOKEN_NAME, start, end};
}

static Token scan(Lexer *lexer, int start) {
    const char *chars = lexer->text->chars;
    char c = chars[start];
    if (is_name_start(c))
        return scan_name(chars, start);
    if (start >= lexer->text->length)
        return (Token){TOKEN_END, start, start};
    if (is_digit(c) || (c == '.' && is_digit(chars[start + 1])))
        return (Token){TOKEN_NUMBER, start, scan_number(chars, start)};
    if (c == '"' || c == '\'')
        return (Token){TOKEN_STRING, start, scan_string(lexer, start)};
    if (is_line_end(c))
        return (Token){TOKEN_NEWLINE, start, start};
    return (Token){TOKEN_SYMBOL, start, scan_symbol(lexer, start)};
}

/* Not inlined, so that `advance` saves no registers. */
__attribute__((noinline)) static void advance_in_general(Lexer *lexer) {
    bool starts_line = lexer->token.kind == TOKEN_NEWLINE;
    bool has_lines = lexer->dialect == DIALECT_SCRIPT && lexer->text->style == TEXT_FILE;
    int start = skip_blanks(lexer, lexer->token.end, has_lines && !starts_line && !lexer->brackets);
    if (starts_line && has_lines)
        lexer->indent = indent_before(lexer->text->chars, start);
    Token token = scan(lexer, start);
    if (!lexer->failed)
        lexer->token = token;
}

/* Nearly every token is a name or a symbol that stands alone, after at most one space. */
void advance(Lexer *lexer) {
    static const signed char opens[256] = {
        ['('] = 1, ['['] = 1, ['{'] = 1, [')'] = -1, [']'] = -1, ['}'] = -1};
    static const bool stands_alone[256] = {
        ['('] = true, ['['] = true, [')'] = true, [']'] = true, [','] = true, ['?'] = true};
    if (lexer->token.kind == TOKEN_END)
        return;
    if (lexer->token.kind == TOKEN_NEWLINE) {
        advance_in_general(lexer);
        return;
    }
    const unsigned char *chars = (const unsigned char *)lexer->text->chars;
    int brackets = lexer->brackets + opens[chars[lexer->token.start]];
    lexer->brackets = brackets > 0 ? brackets : 0;
    lexer->previous_end = lexer->token.end;
    int start = lexer->token.end + (chars[lexer->token.end] == ' ');
    if (stands_alone[chars[start]])
        lexer->token = (Token){TOKEN_SYMBOL, start, start + 1};
    else if (is_name_start((char)chars[start]))
        lexer->token = scan_name(lexer->text->chars, start);
    else
        advance_in_general(lexer);
}

void restart_lexer(Lexer *lexer, int offset) {
    lexer->failed = false;
    lexer->brackets = lexer->depth = lexer->blocks = 0;
    lexer->token = (Token){TOKEN_NEWLINE, offset, offset};
    advance(lexer);
}

Lexer start_lexer(Diagnostics *diagnostics, const Text *text, Dialect dialect) {
    Lexer lexer = {
        .arena = diagnostics->arena,
        .diagnostics = dialect == DIALECT_HEADER ? NULL : diagnostics,
        .text = text,
        .dialect = dialect,
    };
    restart_lexer(&lexer, 0);
    return lexer;
}

Lexer peek(const Lexer *lexer) {
    Lexer ahead = *lexer;
    ahead.diagnostics = NULL;
    advance(&ahead);
    return ahead;
}

static bool at_end(const Lexer *lexer) {
    return lexer->token.kind == TOKEN_END || lexer->token.kind == TOKEN_NEWLINE;
}

static void refuse_no_break_space(Lexer *lexer, Span span) {
    syntax_error(lexer, span, "this is a no-break space; type a plain one");
    if (lexer->diagnostics)
        offer_edit(lexer->diagnostics, "Write a plain space", span, " ", FIX_CERTAIN);
}

void expected(Lexer *lexer, const char *what) {
    static const char *const wholes[] = {"schema", "formula", "line", "header"};
    Span span = token_span(lexer);
    if (lexer->failed)
        return;
    if (at_end(lexer))
        syntax_error(lexer, (Span){lexer->text, lexer->previous_end, lexer->previous_end},
                     "expected %s, but the %s ends here", what, wholes[lexer->dialect]);
    else if (starts_with(lexer->text->chars + span.start, NO_BREAK_SPACE))
        refuse_no_break_space(lexer, span);
    else if ((unsigned char)lexer->text->chars[span.start] - (unsigned)' ' >= 0x5FU)
        syntax_error(lexer, span, "expected %s, but found a character that is not printable ASCII",
                     what);
    else
        syntax_error(lexer, span, "expected %s, but found '%s'", what, excerpt(lexer->arena, span));
}

void report_missing(Lexer *lexer, const char *spelling) {
    if (!lexer->failed)
        expected(lexer, format(lexer->arena, "'%s'", spelling));
}

void report_unclosed(Lexer *lexer, const char *spelling, Span opening) {
    bool runs_over = false;
    for (int i = lexer->previous_end; i < lexer->token.start && !lexer->failed; i++)
        runs_over |= lexer->dialect == DIALECT_SCRIPT && is_line_end(lexer->text->chars[i]);
    if (at_end(lexer) || runs_over)
        syntax_error(lexer, opening, "this '%c' is never closed",
                     opening.text->chars[opening.start]);
    report_missing(lexer, spelling);
}

const char *expect_name(Lexer *lexer, const char *what) {
    if (lexer->token.kind != TOKEN_NAME) {
        expected(lexer, what);
        return "";
    }
    const char *name = span_text(lexer->arena, token_span(lexer));
    advance(lexer);
    return name;
}

void skip_until(Lexer *lexer, const char *stops) {
    int outside = lexer->brackets;
    while (lexer->token.kind != TOKEN_END && lexer->brackets >= outside) {
        const Token *token = &lexer->token;
        char c = lexer->text->chars[token->start];
        if (lexer->brackets == outside && token->kind == TOKEN_SYMBOL &&
            token->end == token->start + 1 && c && strchr(stops, c))
            return;
        advance(lexer);
    }
}
