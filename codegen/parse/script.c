#include "parse/script.h"

#include "parse/script_expression.h"
#include "support/suggest.h"

static Statements parse_suite(Lexer *lexer);

static const Type *parse_type(Lexer *lexer);

/* named-type = "None" | ("torch" ".")? NAME ("[" type ("," type)* "]")? */
static const Type *parse_named_type(Lexer *lexer) {
    if (accept(lexer, "torch"))
        expect(lexer, ".");
    Span span = token_span(lexer);
    const char *name = expect_name(lexer, "a type");
    Types items = {0};
    Span opening = token_span(lexer);
    if (accept(lexer, "[")) {
        descend(lexer);
        do
            PUSH(lexer->arena, items, parse_type(lexer));
        while (accept(lexer, ","));
        ascend(lexer);
        expect_closing(lexer, "]", opening);
    }
    if (items.count && is_one_of(name, "Tuple tuple"))
        return tuple_of(lexer->arena, items);
    if (items.count == 1 && is_one_of(name, "List list Sequence"))
        return list_of(lexer->arena, items.items[0], 0);
    if (items.count == 1 && same(name, "Optional"))
        return optional_of(lexer->arena, items.items[0]);
    const Type *type = same(name, "None") ? &none_type : find_type(name);
    if (type && items.count == 0)
        return type;
    Suggestion suggestion = {.word = name};
    suggest_words(lexer->arena, &suggestion,
                  "Tensor int float bool str number dtype List Optional Tuple");
    syntax_error(lexer, span, "'%s' is not a type%s",
                 excerpt(lexer->arena, span_since(lexer, span.start)),
                 suggestion_text(lexer->arena, &suggestion));
    return &opaque_type;
}

/* type = named-type ("|" "None")? */
static const Type *parse_type(Lexer *lexer) {
    const Type *type = parse_named_type(lexer);
    if (!accept(lexer, "|"))
        return type;
    expect(lexer, "None");
    return optional_of(lexer->arena, type);
}

/* annotation = type | "Callable" ("[" ... "]")?, which says nothing that a call does not */
static const Type *parse_annotation(Lexer *lexer) {
    if (!accept(lexer, "Callable"))
        return parse_type(lexer);
    if (accept(lexer, "[")) {
        skip_until(lexer, "]");
        expect(lexer, "]");
    }
    return NULL;
}

/* definition = "def" NAME "(" (("*" | parameter) ","?)* ")" ("->" type)? suite */
Definition *parse_definition(Lexer *lexer) {
    Definition *definition = NEW(lexer->arena, Definition);
    Signature *signature = &definition->signature;
    int start = lexer->token.start;
    expect(lexer, "def");
    signature->name_span = token_span(lexer);
    signature->name = signature->full_name = expect_name(lexer, "the function's name");
    Span opening = token_span(lexer);
    expect(lexer, "(");
    bool keyword_only = false;
    for (bool more = true; more && !at(lexer, ")"); more = accept(lexer, ",")) {
        Span star = token_span(lexer);
        if (accept(lexer, "*") || accept(lexer, "**")) {
            keyword_only = true;
            if (lexer->token.kind == TOKEN_NAME)
                syntax_error(lexer, star, "a script function has a fixed number of parameters");
            continue;
        }
        Parameter parameter = parse_parameter(lexer, parse_annotation);
        parameter.keyword_only = keyword_only;
        add_parameter(lexer, &signature->parameters, parameter);
    }
    expect_closing(lexer, ")", opening);
    if (accept(lexer, "->"))
        definition->result = parse_annotation(lexer);
    definition->body = parse_suite(lexer);
    signature->span = span_since(lexer, start);
    definition->broken = lexer->failed;
    return definition;
}

/* assertion = "assert" test ("," test)?, which is `if not test: raise` */
static Statement *parse_assertion(Lexer *lexer, Span keyword) {
    Arena *arena = lexer->arena;
    Expression *test = parse_test(lexer);
    Literal text = {.kind = LITERAL_STRING};
    text.string = format(arena, "'%s' does not hold", excerpt(arena, test->span));
    Expression *message =
        accept(lexer, ",") ? parse_test(lexer) : new_literal(arena, text, keyword);
    Statement *check =
        new_statement(arena, STATEMENT_IF, keyword, new_unary(arena, OPERATOR_NOT, keyword, test));
    PUSH(arena, check->body, new_statement(arena, STATEMENT_RAISE, keyword, message));
    return check;
}

/* The rest of `a = b = value`, which is `if True: b = value; a = b`. */
static Statement *parse_chain(Lexer *lexer, Statement *first) {
    Arena *arena = lexer->arena;
    Statements links = {0};
    PUSH(arena, links, first);
    while (LAST(links)->value->kind == EXPRESSION_NAME && accept(lexer, "=")) {
        Statement *link = new_statement(arena, STATEMENT_ASSIGN, first->span, parse_tests(lexer));
        link->target = LAST(links)->value;
        PUSH(arena, links, link);
    }
    Expression *truth =
        new_literal(arena, (Literal){.kind = LITERAL_BOOL, .integer = 1}, first->span);
    Statement *all = new_statement(arena, STATEMENT_IF, first->span, truth);
    while (links.count)
        PUSH(arena, all->body, links.items[--links.count]);
    return all;
}

/* assignment = tests ((":" type)? "=" (NAME "=")* tests | UPDATE tests)? */
Statement *parse_assignment(Lexer *lexer) {
    Expression *first = parse_tests(lexer);
    Statement *statement = new_statement(lexer->arena, STATEMENT_EXPRESSION, first->span, first);
    if (accept(lexer, ":"))
        statement->type = parse_type(lexer);
    if (statement->type || at(lexer, "=")) {
        expect(lexer, "=");
        statement->kind = STATEMENT_ASSIGN;
        statement->target = first;
        statement->value = parse_tests(lexer);
        return at(lexer, "=") && statement->value->kind == EXPRESSION_NAME
                   ? parse_chain(lexer, statement)
                   : statement;
    }
    Span span = token_span(lexer);
    for (Operator operation = OPERATOR_ADD; operation <= OPERATOR_BIT_XOR && !at_line_end(lexer);
         operation++) {
        if (accept(lexer, format(lexer->arena, "%s=", operator_spelling(operation)))) {
            statement->kind = STATEMENT_UPDATE;
            statement->target = first;
            statement->value = new_binary(lexer->arena, operation, span, first, parse_tests(lexer));
            break;
        }
    }
    return statement;
}

/* simple = "pass" | "break" | "continue" | ("return" | "raise") tests? | assertion | assignment
 * NULL for one that does nothing. */
static Statement *parse_simple(Lexer *lexer) {
    Span keyword = token_span(lexer);
    if (accept(lexer, "pass"))
        return NULL;
    if (accept(lexer, "break"))
        return new_statement(lexer->arena, STATEMENT_BREAK, keyword, NULL);
    if (accept(lexer, "continue"))
        return new_statement(lexer->arena, STATEMENT_CONTINUE, keyword, NULL);
    if (accept(lexer, "assert"))
        return parse_assertion(lexer, keyword);
    if (at(lexer, "return") || at(lexer, "raise")) {
        StatementKind kind = at(lexer, "return") ? STATEMENT_RETURN : STATEMENT_RAISE;
        advance(lexer);
        return new_statement(lexer->arena, kind, keyword,
                             at_line_end(lexer) ? NULL : parse_tests(lexer));
    }
    Statement *statement = parse_assignment(lexer);
    bool is_docstring =
        statement->kind == STATEMENT_EXPRESSION && statement->value->kind == EXPRESSION_LITERAL;
    return is_docstring ? NULL : statement;
}

/* line = simple (";" simple)* NEWLINE */
static void parse_line(Lexer *lexer, Statements *statements) {
    do {
        Statement *statement = parse_simple(lexer);
        if (statement)
            PUSH(lexer->arena, *statements, statement);
    } while (accept(lexer, ";") && !at_line_end(lexer));
    if (!at_line_end(lexer))
        expected(lexer, "the end of the line");
    advance(lexer);
}

/* if = ("if" | "elif") test suite (if | "else" suite)? */
static Statement *parse_if(Lexer *lexer) {
    int indent = lexer->indent;
    Statement *statement = new_statement(lexer->arena, STATEMENT_IF, token_span(lexer), NULL);
    advance(lexer);
    statement->value = parse_test(lexer);
    statement->body = parse_suite(lexer);
    if (lexer->indent == indent && at(lexer, "elif")) {
        check_depth(lexer, lexer->blocks++);
        PUSH(lexer->arena, statement->otherwise, parse_if(lexer));
        lexer->blocks--;
    } else if (lexer->indent == indent && accept(lexer, "else")) {
        statement->otherwise = parse_suite(lexer);
    }
    return statement;
}

/* loop = "while" test suite | "for" loop-targets tests suite */
static Statement *parse_loop(Lexer *lexer) {
    bool is_for = at(lexer, "for");
    Statement *loop = new_statement(lexer->arena, is_for ? STATEMENT_FOR : STATEMENT_WHILE,
                                    token_span(lexer), NULL);
    advance(lexer);
    loop->target = is_for ? parse_loop_targets(lexer) : NULL;
    loop->value = is_for ? parse_tests(lexer) : parse_test(lexer);
    loop->body = parse_suite(lexer);
    return loop;
}

static Statement *parse_nested_definition(Lexer *lexer) {
    Definition *definition = parse_definition(lexer);
    Span span = definition->signature.name_span;
    Statement *statement = new_statement(lexer->arena, STATEMENT_ASSIGN, span,
                                         new_expression(lexer->arena, EXPRESSION_FUNCTION, span));
    statement->value->definition = definition;
    statement->target = new_expression(lexer->arena, EXPRESSION_NAME, span);
    statement->target->name = definition->signature.name;
    return statement;
}

/* statement = if | loop | definition | line */
static void parse_statement(Lexer *lexer, Statements *statements) {
    if (at(lexer, "if")) {
        PUSH(lexer->arena, *statements, parse_if(lexer));
    } else if (at(lexer, "for") || at(lexer, "while")) {
        PUSH(lexer->arena, *statements, parse_loop(lexer));
    } else if (at(lexer, "def")) {
        PUSH(lexer->arena, *statements, parse_nested_definition(lexer));
    } else {
        parse_line(lexer, statements);
    }
}

/* suite = ":" (line | NEWLINE INDENT statement+ DEDENT) */
static Statements parse_suite(Lexer *lexer) {
    Statements statements = {0};
    int outer = lexer->indent;
    expect(lexer, ":");
    check_depth(lexer, lexer->blocks++);
    if (!at_line_end(lexer)) {
        parse_line(lexer, &statements);
    } else {
        advance(lexer);
        int inner = lexer->indent;
        if (inner <= outer || lexer->token.kind == TOKEN_END)
            expected(lexer, "an indented block");
        while (lexer->token.kind != TOKEN_END && lexer->indent == inner)
            parse_statement(lexer, &statements);
    }
    if (lexer->token.kind != TOKEN_END && lexer->indent > outer)
        syntax_error(lexer, token_span(lexer), "this line's indentation matches no block above it");
    lexer->blocks--;
    return statements;
}
