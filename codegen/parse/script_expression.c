#include "parse/script_expression.h"

#include "parse/parse.h"

/* Precedences, from the loosest. */
enum { OR = 1, AND, NOT, COMPARISON, BIT_OR, BIT_XOR, BIT_AND, SHIFT, SUM, PRODUCT, SIGN, POWER };

static Expression *parse_binary(Lexer *lexer, int lowest);

static bool at_closing(const Lexer *lexer) {
    return at(lexer, ")") || at(lexer, "]") || at(lexer, "=") || at(lexer, "in") ||
           lexer->token.kind == TOKEN_NEWLINE || lexer->token.kind == TOKEN_END;
}

static Expression *parse_tuple(Lexer *lexer, Expression *(*parse_one)(Lexer *)) {
    Expression *first = parse_one(lexer);
    if (!at(lexer, ","))
        return first;
    Expression *tuple = new_expression(lexer->arena, EXPRESSION_TUPLE, first->span);
    PUSH(lexer->arena, tuple->items, first);
    while (accept(lexer, ",") && !at_closing(lexer))
        PUSH(lexer->arena, tuple->items, parse_one(lexer));
    tuple->span = tuple->name_span = span_since(lexer, first->span.start);
    return tuple;
}

/* item = "*"? test */
static Expression *parse_item(Lexer *lexer) {
    Span star = token_span(lexer);
    if (at(lexer, "**"))
        syntax_error(lexer, star, "scripts do not have Python's '**' arguments");
    return accept(lexer, "*")
               ? new_unary(lexer->arena, OPERATOR_DEREFERENCE, star, parse_test(lexer))
               : parse_test(lexer);
}

/* tests = item ("," item)* ","? */
Expression *parse_tests(Lexer *lexer) {
    return parse_tuple(lexer, parse_item);
}

static Expression *parse_target(Lexer *lexer) {
    return parse_binary(lexer, POWER);
}

/* loop-targets = postfix ("," postfix)* "in" */
Expression *parse_loop_targets(Lexer *lexer) {
    Expression *targets = parse_tuple(lexer, parse_target);
    expect(lexer, "in");
    return targets;
}

/* comprehension = test ("for" loop-targets or ("if" or)?)*
 * With several, it is a list of lists that spellings.dv joins. */
static Expression *parse_comprehension(Lexer *lexer, Expression *item) {
    if (!accept(lexer, "for"))
        return item;
    Expression *list = new_expression(lexer->arena, EXPRESSION_COMPREHENSION, item->span);
    PUSH(lexer->arena, list->items, item);
    descend(lexer);
    PUSH(lexer->arena, list->items, parse_loop_targets(lexer));
    PUSH(lexer->arena, list->items, parse_binary(lexer, OR));
    if (accept(lexer, "if"))
        PUSH(lexer->arena, list->items, parse_binary(lexer, OR));
    Expression *inner = list->items.items[0] = parse_comprehension(lexer, item);
    ascend(lexer);
    list->span = span_since(lexer, item->span.start);
    if (inner == item)
        return list;
    Expression *joined = new_expression(lexer->arena, EXPRESSION_CALL, list->span);
    joined->name = "_joined";
    PUSH(lexer->arena, joined->items, list);
    return joined;
}

/* list = "[" (item ("," item)* ","?)? "]" | "[" comprehension "]" */
static Expression *parse_list(Lexer *lexer) {
    Span opening = token_span(lexer);
    Expression *list = new_expression(lexer->arena, EXPRESSION_LIST, opening);
    advance(lexer);
    for (bool more = true; more && !at(lexer, "]"); more = accept(lexer, ","))
        PUSH(lexer->arena, list->items, parse_item(lexer));
    if (list->items.count == 1 && at(lexer, "for"))
        list = parse_comprehension(lexer, list->items.items[0]);
    expect_closing(lexer, "]", opening);
    list->span = span_since(lexer, opening.start);
    return list;
}

/* arguments = "(" ((NAME "=")? item ","?)* ")" | "(" comprehension ")" */
static void parse_arguments(Lexer *lexer, Expression *call) {
    Span opening = token_span(lexer);
    advance(lexer);
    for (bool more = true; more && !at(lexer, ")"); more = accept(lexer, ",")) {
        Lexer next = peek(lexer);
        const char *keyword = NULL;
        if (lexer->token.kind == TOKEN_NAME && at(&next, "=")) {
            keyword = expect_name(lexer, "a name");
            advance(lexer);
        } else if (call->items.count && LAST(call->items)->keyword) {
            syntax_error(lexer, token_span(lexer),
                         "an argument after a named one needs a name too");
        }
        PUSH(lexer->arena, call->items, parse_comprehension(lexer, parse_item(lexer)));
        LAST(call->items)->keyword = keyword;
    }
    expect_closing(lexer, ")", opening);
    call->span = span_since(lexer, call->span.start);
}

/* name = NAME arguments? */
static Expression *parse_name(Lexer *lexer) {
    Expression *name = new_expression(lexer->arena, EXPRESSION_NAME, token_span(lexer));
    const char *word = name->name = expect_name(lexer, "a name");
    if (is_one_of(word, "and or not in is if elif else for while def return raise assert lambda"))
        syntax_error(lexer, name->span, "expected a value, but found '%s'", word);
    if (is_one_of(word, "class import from try except with yield del global nonlocal"))
        syntax_error(lexer, name->span, "scripts do not have Python's '%s'", word);
    if (same(word, "f") && lexer->token.kind == TOKEN_STRING)
        syntax_error(lexer, name->span, "scripts have no f-strings; write '\"{}\".format(x)'");
    if (at(lexer, "(")) {
        name->kind = EXPRESSION_CALL;
        parse_arguments(lexer, name);
    }
    return name;
}

/* primary = literal | name | list | "(" (tests | comprehension)? ")" */
static Expression *parse_primary(Lexer *lexer) {
    Span opening = token_span(lexer);
    if (lexer->token.kind == TOKEN_NAME)
        return parse_name(lexer);
    if (at(lexer, "["))
        return parse_list(lexer);
    if (!accept(lexer, "(")) {
        Expression *literal = parse_literal(lexer);
        return literal ? literal : missing_expression(lexer, "a value");
    }
    Expression *inner = at(lexer, ")") ? new_expression(lexer->arena, EXPRESSION_TUPLE, opening)
                                       : parse_comprehension(lexer, parse_tests(lexer));
    expect_closing(lexer, ")", opening);
    inner->span = span_since(lexer, opening.start);
    return inner;
}

/* place = "..." | test | test? ":" test? (":" test?)? */
static Expression *parse_place(Lexer *lexer) {
    Expression *place = new_expression(lexer->arena, EXPRESSION_SLICE, token_span(lexer));
    if (accept(lexer, ELLIPSIS)) {
        place->kind = EXPRESSION_NAME;
        place->name = ELLIPSIS;
        return place;
    }
    Expression *first = at(lexer, ":") ? NULL : parse_test(lexer);
    if (first && !at(lexer, ":"))
        return first;
    PUSH(lexer->arena, place->items, first);
    while (place->items.count < 3) {
        bool given = accept(lexer, ":") && !at(lexer, ":") && !at(lexer, ",") && !at(lexer, "]");
        PUSH(lexer->arena, place->items, given ? parse_test(lexer) : NULL);
    }
    place->span = span_since(lexer, place->span.start);
    return place;
}

/* subscript = "[" place ("," place)* ","? "]" */
static Expression *parse_subscript(Lexer *lexer) {
    Expression *subscript = new_expression(lexer->arena, EXPRESSION_INDEX, token_span(lexer));
    advance(lexer);
    do
        PUSH(lexer->arena, subscript->items, parse_place(lexer));
    while (accept(lexer, ",") && !at(lexer, "]"));
    expect_closing(lexer, "]", subscript->span);
    return subscript;
}

/* member = "." NAME arguments? */
static Expression *parse_member(Lexer *lexer) {
    advance(lexer);
    Expression *member = new_expression(lexer->arena, EXPRESSION_MEMBER, token_span(lexer));
    member->name = expect_name(lexer, "a name after '.'");
    if (at(lexer, "(")) {
        member->kind = EXPRESSION_METHOD;
        parse_arguments(lexer, member);
    }
    return member;
}

static Expression *parse_application(Lexer *lexer) {
    Expression *call = new_expression(lexer->arena, EXPRESSION_APPLICATION, token_span(lexer));
    parse_arguments(lexer, call);
    return call;
}

/* postfix = primary (member | subscript | arguments)* */
static Expression *parse_postfix(Lexer *lexer) {
    Expression *value = parse_primary(lexer);
    while (at(lexer, ".") || at(lexer, "[") || at(lexer, "(")) {
        Expression *next = at(lexer, ".")   ? parse_member(lexer)
                           : at(lexer, "[") ? parse_subscript(lexer)
                                            : parse_application(lexer);
        next->left = value;
        next->span = span_since(lexer, value->span.start);
        value = next;
    }
    return value;
}

static Expression *parse_nested(Lexer *lexer, int lowest) {
    descend(lexer);
    Expression *operand = parse_binary(lexer, lowest);
    ascend(lexer);
    return operand;
}

/* unary = "not" comparison | ("-" | "+" | "~") power | postfix */
static Expression *parse_unary(Lexer *lexer) {
    Span span = token_span(lexer);
    if (accept(lexer, "not"))
        return new_unary(lexer->arena, OPERATOR_NOT, span, parse_nested(lexer, NOT));
    if (accept(lexer, "-"))
        return new_unary(lexer->arena, OPERATOR_NEGATE, span, parse_nested(lexer, SIGN));
    if (accept(lexer, "~"))
        return new_unary(lexer->arena, OPERATOR_INVERT, span, parse_nested(lexer, SIGN));
    return accept(lexer, "+") ? parse_nested(lexer, SIGN) : parse_postfix(lexer);
}

/* The precedence of the infix operator at the token, or 0. */
static int find_infix(Lexer *lexer, Operator *operation) {
    static const int precedences[] = {
        [OPERATOR_ADD] = SUM,
        [OPERATOR_SUBTRACT] = SUM,
        [OPERATOR_MULTIPLY] = PRODUCT,
        [OPERATOR_DIVIDE] = PRODUCT,
        [OPERATOR_MODULO] = PRODUCT,
        [OPERATOR_FLOOR_DIVIDE] = PRODUCT,
        [OPERATOR_POWER] = POWER,
        [OPERATOR_BIT_AND] = BIT_AND,
        [OPERATOR_BIT_OR] = BIT_OR,
        [OPERATOR_BIT_XOR] = BIT_XOR,
        [OPERATOR_SHIFT_LEFT] = SHIFT,
        [OPERATOR_SHIFT_RIGHT] = SHIFT,
        [OPERATOR_AND] = AND,
        [OPERATOR_OR] = OR,
        [OPERATOR_MATRIX_MULTIPLY] = PRODUCT,
    };
    if (at(lexer, "&&") || at(lexer, "||") || at(lexer, "?"))
        syntax_error(lexer, token_span(lexer), "a script is Python: write '%s'",
                     at(lexer, "?")    ? "a if c else b"
                     : at(lexer, "&&") ? "and"
                                       : "or");
    if (at(lexer, ">") && lexer->text->chars[lexer->token.end] == '>') {
        *operation = OPERATOR_SHIFT_RIGHT;
        return SHIFT;
    }
    for (*operation = OPERATOR_ADD; *operation <= OPERATOR_IN; ++*operation) {
        if (at(lexer, operator_spelling(*operation)) ||
            (*operation == OPERATOR_IN && at(lexer, "not")))
            return *operation <= OPERATOR_OR && precedences[*operation] ? precedences[*operation]
                                                                        : COMPARISON;
    }
    return 0;
}

/* binary = unary (INFIX binary)*, with Python's precedences; `a < b < c` is `a < b and b < c` */
static Expression *parse_binary(Lexer *lexer, int lowest) {
    Arena *arena = lexer->arena;
    Expression *left = parse_unary(lexer);
    Expression *compared = NULL;
    Operator operation = OPERATOR_ADD;
    for (int precedence; (precedence = find_infix(lexer, &operation)) >= lowest;) {
        Span span = token_span(lexer);
        bool negated = at(lexer, "not");
        advance(lexer);
        if (negated || operation == OPERATOR_SHIFT_RIGHT)
            expect(lexer, negated ? "in" : ">");
        negated |= operation == OPERATOR_IS && accept(lexer, "not");
        Expression *right =
            precedence == POWER ? parse_nested(lexer, SIGN) : parse_binary(lexer, precedence + 1);
        bool chained = compared && precedence == COMPARISON;
        Expression *binary = new_binary(arena, operation, span, chained ? compared : left, right);
        if (negated) {
            binary = new_unary(arena, OPERATOR_NOT, span, binary);
            binary->span = binary->items.items[0]->span;
        }
        left = chained ? new_binary(arena, OPERATOR_AND, span, left, binary) : binary;
        compared = precedence == COMPARISON ? right : NULL;
    }
    return left;
}

/* A number or None as its default is a better guess at a parameter's type than Tensor. */
static const Type *guess_type(Arena *arena, const Expression *value) {
    if (value && value->kind == EXPRESSION_UNARY && value->operation == OPERATOR_NEGATE)
        value = value->items.items[0];
    if (value && value->kind == EXPRESSION_NAME)
        return same(value->name, "None")              ? optional_of(arena, &tensor_type)
               : is_one_of(value->name, "True False") ? &bool_type
                                                      : &tensor_type;
    if (!value || value->kind != EXPRESSION_LITERAL)
        return &tensor_type;
    LiteralKind kind = value->literal.kind;
    return kind == LITERAL_INT ? &int_type : kind == LITERAL_FLOAT ? &float_type : &string_type;
}

Parameter parse_parameter(Lexer *lexer, const Type *(*parse_annotation)(Lexer *)) {
    Parameter parameter = {.span = token_span(lexer), .has_name = true};
    parameter.name = expect_name(lexer, "a parameter");
    if (parse_annotation && accept(lexer, ":"))
        parameter.type = parse_annotation(lexer);
    if (accept(lexer, "="))
        parameter.default_value = parse_test(lexer);
    parameter.is_untyped = !parameter.type;
    if (parameter.is_untyped)
        parameter.type = guess_type(lexer->arena, parameter.default_value);
    return parameter;
}

/* lambda = "lambda" (parameter ","?)* ":" test */
static Expression *parse_lambda(Lexer *lexer) {
    Expression *lambda = new_expression(lexer->arena, EXPRESSION_FUNCTION, token_span(lexer));
    Definition *definition = lambda->definition = NEW(lexer->arena, Definition);
    Signature *signature = &definition->signature;
    signature->name = signature->full_name = "lambda";
    signature->name_span = lambda->span;
    advance(lexer);
    for (bool more = true; more && !at(lexer, ":"); more = accept(lexer, ","))
        add_parameter(lexer, &signature->parameters, parse_parameter(lexer, NULL));
    expect(lexer, ":");
    Expression *result = parse_test(lexer);
    PUSH(lexer->arena, definition->body,
         new_statement(lexer->arena, STATEMENT_RETURN, result->span, result));
    lambda->span = signature->span = span_since(lexer, lambda->span.start);
    return lambda;
}

/* test = lambda | or ("if" or "else" test)? */
Expression *parse_test(Lexer *lexer) {
    descend(lexer);
    Expression *value = at(lexer, "lambda") ? parse_lambda(lexer) : parse_binary(lexer, OR);
    if (at(lexer, "if")) {
        Expression *choice =
            new_expression(lexer->arena, EXPRESSION_CONDITIONAL, token_span(lexer));
        advance(lexer);
        PUSH(lexer->arena, choice->items, parse_binary(lexer, OR));
        PUSH(lexer->arena, choice->items, value);
        expect(lexer, "else");
        PUSH(lexer->arena, choice->items, parse_test(lexer));
        choice->span = span_since(lexer, value->span.start);
        value = choice;
    }
    ascend(lexer);
    return value;
}

Expression *parse_script_expression(Diagnostics *diagnostics, const Text *text) {
    Lexer lexer = start_lexer(diagnostics, text, DIALECT_SCRIPT);
    Expression *expression = parse_test(&lexer);
    if (lexer.token.kind != TOKEN_END)
        expected(&lexer, "an operator");
    return lexer.failed ? NULL : expression;
}
