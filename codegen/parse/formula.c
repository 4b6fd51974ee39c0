/* Formulas: C++ expressions. */
#include "parse/common.h"
#include "parse/parse.h"

static Expression *parse_expression(Lexer *lexer);
static Expression *parse_unary(Lexer *lexer);

/* Says what to write instead, if the token is a habit from Python or from C++ statements. */
static void refuse_habit(Lexer *lexer) {
    static const struct {
        const char *token;
        const char *advice;
    } habits[] = {
        {"**", "C++ has no '**'; write 'a.pow(b)' or 'std::pow(a, b)'"},
        {"//", "'//' would turn the rest of the formula into a comment; write '/' to divide, or "
               "'/* */' for a remark"},
        {"@", "C++ has no '@'; write 'a.matmul(b)'"},
        {"if", "C++ has no 'a if c else b'; write 'c ? a : b', and quote the formula"},
        {"is", "C++ has no 'is None'; write 'x.defined()' for a tensor, or 'x.has_value()'"},
        {"=", "C++ has no keyword arguments; pass them in order, or write '==' to compare"},
        {"[", "C++ writes a list in braces: '{a, b}'"},
        {"#", "'#' starts no comment inside a quoted or block formula; write '/* */'"},
        {"return", "a formula is one expression; remove the 'return'"},
        {"auto", "a formula is one expression, and has no variables; write a helper"},
        {";", "a formula is one expression; remove the ';'"},
    };
    for (int i = 0; i < COUNT_OF(habits); i++)
        if (at(lexer, habits[i].token))
            syntax_error(lexer, token_span(lexer), "%s", habits[i].advice);
}

static void close_bracket(Lexer *lexer, const char *closing, Span opening) {
    if (!at(lexer, closing))
        refuse_habit(lexer);
    expect_closing(lexer, closing, opening);
}

/* arguments = "(" (expression ("," expression)*)? ")" | "{" (expression ","?)* "}" */
static void parse_arguments(Lexer *lexer, Expression *owner) {
    Span opening = token_span(lexer);
    bool braces = at(lexer, "{");
    const char *closing = braces ? "}" : ")";
    advance(lexer);
    for (bool more = !at(lexer, closing); more;) {
        PUSH(lexer->arena, owner->items, parse_expression(lexer));
        more = accept(lexer, ",") && !(braces && at(lexer, closing));
    }
    close_bracket(lexer, closing, opening);
    owner->span = span_since(lexer, owner->span.start);
}

/* templates = "<" template ("," template)* ">"
 * template  = literal | "const"? qualified-name templates? ("&" | "*")? */
static Expressions parse_templates(Lexer *lexer) {
    Expressions templates = {0};
    expect(lexer, "<");
    descend(lexer);
    do {
        Expression *argument = parse_literal(lexer);
        if (!argument) {
            accept(lexer, "const");
            argument = new_expression(lexer->arena, EXPRESSION_NAME, token_span(lexer));
            argument->name = parse_qualified_name(lexer, "a type");
            argument->span = argument->name_span = span_since(lexer, argument->span.start);
            if (at(lexer, "<"))
                argument->templates = parse_templates(lexer);
            if (!accept(lexer, "&"))
                accept(lexer, "*");
        }
        PUSH(lexer->arena, templates, argument);
    } while (accept(lexer, ","));
    ascend(lexer);
    expect(lexer, ">");
    return templates;
}

/* Without the declarations, `f<a>(b)` is told from two comparisons by its shape: nothing but types
 * and numbers stands between the angles, and a call follows or a keyword comes first. */
static bool at_templates(const Lexer *lexer) {
    enum { LONGEST = 600 };
    if (!at(lexer, "<"))
        return false;
    int depth = 1;
    Lexer ahead = peek(lexer);
    bool has_keyword = at(&ahead, "double") || at(&ahead, "float");
    for (int tokens = 0; depth > 0 && tokens < LONGEST; tokens++, advance(&ahead)) {
        depth += at(&ahead, "<") - at(&ahead, ">");
        bool is_word = ahead.token.kind == TOKEN_NAME || ahead.token.kind == TOKEN_NUMBER;
        if (!is_word && !at(&ahead, "<") && !at(&ahead, ">") && !at(&ahead, ",") &&
            !at(&ahead, "::") && !at(&ahead, "&") && !at(&ahead, "*"))
            return false;
    }
    return depth == 0 && (has_keyword || at(&ahead, "(") || at(&ahead, "{") || at(&ahead, "::"));
}

/* name = qualified-name templates? ("::" NAME)? arguments? */
static Expression *parse_name(Lexer *lexer) {
    Expression *name = new_expression(lexer->arena, EXPRESSION_NAME, token_span(lexer));
    name->name = parse_qualified_name(lexer, "a name");
    name->span = name->name_span = span_since(lexer, name->span.start);
    if (at_templates(lexer)) {
        name->templates = parse_templates(lexer);
        if (at(lexer, "::"))
            name->name =
                format(lexer->arena, "%s::%s", name->name, parse_qualified_name(lexer, "a name"));
    }
    if (at(lexer, "(") || at(lexer, "{")) {
        name->kind = EXPRESSION_CALL;
        bool braces = at(lexer, "{");
        parse_arguments(lexer, name);
        /* `T{a, b}` lists the items, where `T(a, b)` may give a count and a value. */
        name->literal = (Literal){.kind = LITERAL_BOOL, .integer = braces};
    }
    return name;
}

static bool at_lambda(const Lexer *lexer) {
    if (!at(lexer, "["))
        return false;
    Lexer ahead = peek(lexer);
    skip_until(&ahead, "]");
    return accept(&ahead, "]") && at(&ahead, "(");
}

/* lambda = "[" captures "]" "(" (type NAME ","?)* ")" ("->" type)? "{" "return" expression ";" "}"
 *          ("(" ")")? */
static Expression *parse_lambda(Lexer *lexer) {
    Expression *lambda = new_expression(lexer->arena, EXPRESSION_LAMBDA, token_span(lexer));
    PUSH(lexer->arena, lambda->items, NULL);
    skip_until(lexer, "(");
    expect(lexer, "(");
    while (!at(lexer, ")") && lexer->token.kind != TOKEN_END) {
        Span span = token_span(lexer);
        bool is_name = lexer->token.kind == TOKEN_NAME;
        advance(lexer);
        if (is_name && (at(lexer, ",") || at(lexer, ")"))) {
            PUSH(lexer->arena, lambda->items, new_expression(lexer->arena, EXPRESSION_NAME, span));
            LAST(lambda->items)->name = span_text(lexer->arena, span);
        }
    }
    expect(lexer, ")");
    skip_until(lexer, "{");
    expect(lexer, "{");
    expect(lexer, "return");
    lambda->items.items[0] = parse_expression(lexer);
    expect(lexer, ";");
    expect(lexer, "}");
    if (accept(lexer, "("))
        expect(lexer, ")");
    lambda->span = span_since(lexer, lambda->span.start);
    return lambda;
}

/* cast = "(" number-type ")" unary */
static Expression *parse_cast(Lexer *lexer) {
    Lexer type = peek(lexer);
    if (!at(&type, "double") && !at(&type, "float") && !at(&type, "int") && !at(&type, "int64_t") &&
        !at(&type, "size_t") && !at(&type, "long") && !at(&type, "bool"))
        return NULL;
    Lexer closing = peek(&type);
    if (!at(&closing, ")"))
        return NULL;
    Expression *cast = new_expression(lexer->arena, EXPRESSION_CALL, token_span(lexer));
    advance(lexer);
    cast->name = expect_name(lexer, "a type");
    advance(lexer);
    descend(lexer);
    PUSH(lexer->arena, cast->items, parse_unary(lexer));
    ascend(lexer);
    cast->span = span_since(lexer, cast->span.start);
    return cast;
}

/* primary = literal | name | lambda | cast | "{" ... "}" | "(" expression ")" */
static Expression *parse_primary(Lexer *lexer) {
    Span opening = token_span(lexer);
    if (at(lexer, "return") || at(lexer, "auto"))
        refuse_habit(lexer);
    if (lexer->token.kind == TOKEN_NAME || at(lexer, "::"))
        return parse_name(lexer);
    if (lexer->token.kind == TOKEN_STRING && opening.text->chars[opening.start] == '\'' &&
        opening.end - opening.start > 3)
        syntax_error(lexer, opening, "C++ writes a string in double quotes");
    Expression *primary = parse_literal(lexer);
    if (primary)
        return primary;
    if (at(lexer, "{")) {
        primary = new_expression(lexer->arena, EXPRESSION_LIST, opening);
        parse_arguments(lexer, primary);
        return primary;
    }
    if (at_lambda(lexer))
        return parse_lambda(lexer);
    if (!at(lexer, "(")) {
        refuse_habit(lexer);
        return missing_expression(lexer, "a value");
    }
    if ((primary = parse_cast(lexer)))
        return primary;
    advance(lexer);
    primary = parse_expression(lexer);
    if (at(lexer, ","))
        syntax_error(lexer, token_span(lexer),
                     "parentheses make no tuple in C++; write '{a, b}' or 'std::make_tuple(a, b)'");
    close_bracket(lexer, ")", opening);
    primary->span = span_since(lexer, opening.start);
    return primary;
}

/* member = ("." | "->") "template"? NAME (templates? arguments)? */
static Expression *parse_member(Lexer *lexer, Expression *object) {
    Expression *member = new_expression(lexer->arena, EXPRESSION_MEMBER, object->span);
    member->left = object;
    if (at(lexer, "->")) {
        member->left = new_expression(lexer->arena, EXPRESSION_UNARY, object->span);
        member->left->operation = OPERATOR_DEREFERENCE;
        member->left->name_span = token_span(lexer);
        member->left->left = object;
    }
    advance(lexer);
    accept(lexer, "template");
    member->name_span = token_span(lexer);
    member->name = expect_name(lexer, "the name of a method");
    member->span = span_since(lexer, object->span.start);
    if (at_templates(lexer))
        member->templates = parse_templates(lexer);
    if (at(lexer, "(")) {
        member->kind = EXPRESSION_METHOD;
        parse_arguments(lexer, member);
    }
    return member;
}

/* index = "[" expression "]" */
static Expression *parse_index(Lexer *lexer, Expression *object) {
    Expression *index = new_expression(lexer->arena, EXPRESSION_INDEX, token_span(lexer));
    index->left = object;
    advance(lexer);
    if (!at(lexer, ":"))
        PUSH(lexer->arena, index->items, parse_expression(lexer));
    if (at(lexer, ":") || at(lexer, ","))
        syntax_error(lexer, token_span(lexer),
                     "C++ takes one index in brackets; write 'slice', 'narrow' or 'select'");
    close_bracket(lexer, "]", index->name_span);
    index->span = span_since(lexer, object->span.start);
    return index;
}

/* postfix = primary (member | index)* */
static Expression *parse_postfix(Lexer *lexer) {
    Expression *value = parse_primary(lexer);
    for (;;) {
        if (at(lexer, ".") || at(lexer, "->"))
            value = parse_member(lexer, value);
        else if (at(lexer, "["))
            value = parse_index(lexer, value);
        else
            return value;
    }
}

/* unary = ("-" | "+" | "!" | "not" | "~" | "*") unary | postfix */
static Expression *parse_unary(Lexer *lexer) {
    while (accept(lexer, "+"))
        continue;
    Span span = token_span(lexer);
    Operator operation = OPERATOR_NEGATE;
    if (at(lexer, "!") || at(lexer, "not"))
        operation = OPERATOR_NOT;
    else if (at(lexer, "~"))
        operation = OPERATOR_INVERT;
    else if (at(lexer, "*"))
        operation = OPERATOR_DEREFERENCE;
    else if (!at(lexer, "-"))
        return parse_postfix(lexer);
    advance(lexer);
    descend(lexer);
    Expression *operand = parse_unary(lexer);
    ascend(lexer);
    return new_unary(lexer->arena, operation, span, operand);
}

typedef struct {
    const char *spelling;
    Operator operation;
    int precedence;
} Infix;

static const Infix *find_infix(const Lexer *lexer) {
    static const Infix shift_right = {">>", OPERATOR_SHIFT_RIGHT, 8};
    static const Infix infixes[] = {
        {"*", OPERATOR_MULTIPLY, 10}, {"/", OPERATOR_DIVIDE, 10},
        {"%", OPERATOR_MODULO, 10},   {"+", OPERATOR_ADD, 9},
        {"-", OPERATOR_SUBTRACT, 9},  {"<<", OPERATOR_SHIFT_LEFT, 8},
        {"<", OPERATOR_LESS, 7},      {"<=", OPERATOR_LESS_EQUAL, 7},
        {">", OPERATOR_GREATER, 7},   {">=", OPERATOR_GREATER_EQUAL, 7},
        {"==", OPERATOR_EQUAL, 6},    {"!=", OPERATOR_NOT_EQUAL, 6},
        {"&", OPERATOR_BIT_AND, 5},   {"^", OPERATOR_BIT_XOR, 4},
        {"|", OPERATOR_BIT_OR, 3},    {"&&", OPERATOR_AND, 2},
        {"and", OPERATOR_AND, 2},     {"||", OPERATOR_OR, 1},
        {"or", OPERATOR_OR, 1},
    };
    if (lexer->token.kind == TOKEN_END || at(lexer, ",") || at(lexer, ")"))
        return NULL;
    if (at(lexer, ">") && lexer->text->chars[lexer->token.end] == '>')
        return &shift_right;
    for (int i = 0; i < COUNT_OF(infixes); i++)
        if (at(lexer, infixes[i].spelling))
            return &infixes[i];
    return NULL;
}

/* binary = unary (INFIX binary)*, with C++'s precedences */
static Expression *parse_binary(Lexer *lexer, int lowest) {
    Expression *left = parse_unary(lexer);
    for (const Infix *infix; (infix = find_infix(lexer)) && infix->precedence >= lowest;) {
        Span span = token_span(lexer);
        advance(lexer);
        if (infix->operation == OPERATOR_SHIFT_RIGHT)
            advance(lexer);
        Expression *right = parse_binary(lexer, infix->precedence + 1);
        left = new_binary(lexer->arena, infix->operation, span, left, right);
    }
    return left;
}

/* expression = binary ("?" expression ":" expression)? */
static Expression *parse_expression(Lexer *lexer) {
    descend(lexer);
    Expression *value = parse_binary(lexer, 1);
    if (at(lexer, "?")) {
        Expression *choice =
            new_expression(lexer->arena, EXPRESSION_CONDITIONAL, token_span(lexer));
        advance(lexer);
        PUSH(lexer->arena, choice->items, value);
        PUSH(lexer->arena, choice->items, parse_expression(lexer));
        expect(lexer, ":");
        PUSH(lexer->arena, choice->items, parse_expression(lexer));
        choice->span = span_since(lexer, value->span.start);
        value = choice;
    }
    ascend(lexer);
    return value;
}

Expression *parse_formula(Arena *arena, Diagnostics *diagnostics, const Text *text) {
    Lexer lexer = start_lexer(diagnostics, text, DIALECT_FORMULA);
    lexer.arena = arena;
    Expression *formula = parse_expression(&lexer);
    /* PyTorch pastes the formula before a semicolon of its own, so a last one is harmless. */
    if (at(&lexer, ";") && peek(&lexer).token.kind == TOKEN_END)
        advance(&lexer);
    if (lexer.token.kind == TOKEN_END)
        return lexer.failed ? NULL : formula;
    refuse_habit(&lexer);
    if (at(&lexer, ")") || at(&lexer, "]") || at(&lexer, "}"))
        syntax_error(&lexer, token_span(&lexer), "this '%c' closes nothing",
                     text->chars[lexer.token.start]);
    if (at(&lexer, ","))
        syntax_error(&lexer, token_span(&lexer),
                     "a comma makes no tuple in C++; write 'std::make_tuple(a, b)'");
    expected(&lexer, "an operator");
    return NULL;
}
