/* PyTorch's schema syntax, and the C-like types and defaults of the frameworks that borrow it. */
#include "parse/common.h"
#include "parse/parse.h"
#include "support/limits.h"

static const Type *parse_type(Lexer *lexer, Parameter *parameter);

/* alias = "(" NAME "!"? ("|" NAME)* ("->" "*")? ")" */
static void parse_alias(Lexer *lexer, Parameter *parameter) {
    Span opening = token_span(lexer);
    advance(lexer);
    parameter->aliases = true;
    do {
        if (!accept(lexer, "*"))
            expect_name(lexer, "the name of an alias set");
        parameter->is_mutable |= accept(lexer, "!");
    } while (accept(lexer, "|") || accept(lexer, "->"));
    expect_closing(lexer, ")", opening);
}

/* template = "<" (type | NUMBER) ("," (type | NUMBER))* ">" */
static const Type *parse_template(Lexer *lexer, const char *name, Parameter *parameter) {
    const Type *first = NULL;
    do {
        const Type *type = parse_literal(lexer) ? &opaque_type : parse_type(lexer, parameter);
        first = first ? first : type;
    } while (accept(lexer, ","));
    expect(lexer, ">");
    if (is_one_of(name, "vector array ArrayRef"))
        return list_of(lexer->arena, first, 0);
    return same(name, "optional") ? optional_of(lexer->arena, first) : &opaque_type;
}

static bool at_integer_word(const Lexer *lexer) {
    return at(lexer, "unsigned") || at(lexer, "signed") || at(lexer, "long") || at(lexer, "short");
}

/* base-type = "const"? (integer-word+ "int"? | qualified-name template?) */
static const Type *parse_base_type(Lexer *lexer, Parameter *parameter) {
    /* The commonest need no copy of their name, and no search. */
    if (accept(lexer, "Tensor"))
        return &tensor_type;
    if (accept(lexer, "int") || accept(lexer, "SymInt"))
        return &int_type;
    if (accept(lexer, "bool"))
        return &bool_type;
    if (accept(lexer, "Scalar"))
        return &scalar_type;
    accept(lexer, "const");
    if (at_integer_word(lexer)) {
        while (at_integer_word(lexer))
            advance(lexer);
        accept(lexer, "int");
        return &int_type;
    }
    const char *name = unqualified(parse_qualified_name(lexer, "a type"));
    if (accept(lexer, "<"))
        return parse_template(lexer, name, parameter);
    if (at(lexer, "(") && is_one_of(name, "Dict Future RRef") && accept(lexer, "(")) {
        skip_until(lexer, ")");
        expect(lexer, ")");
    }
    const Type *type = find_type(name);
    while (accept(lexer, "."))
        expect_name(lexer, "the name of a class");
    return type ? type : &opaque_type;
}

static int parse_length(Lexer *lexer) {
    const Expression *length = parse_literal(lexer);
    if (!length)
        return 0;
    if (length->literal.kind != LITERAL_INT || length->literal.integer > INT16_MAX)
        syntax_error(lexer, length->span, "this is not the length of a list");
    return lexer->failed ? 0 : (int)length->literal.integer;
}

/* type = base-type (alias | "?" | "[" NUMBER? "]" | "&" | "*")* */
static const Type *parse_type(Lexer *lexer, Parameter *parameter) {
    int depth = lexer->depth;
    descend(lexer);
    const Type *type = parse_base_type(lexer, parameter);
    while (lexer->token.kind == TOKEN_SYMBOL) {
        Span opening = token_span(lexer);
        if (at(lexer, "(")) {
            parse_alias(lexer, parameter);
        } else if (accept(lexer, "?")) {
            type = optional_of(lexer->arena, type);
        } else if (accept(lexer, "[")) {
            descend(lexer);
            type = list_of(lexer->arena, type, parse_length(lexer));
            expect_closing(lexer, "]", opening);
        } else if (accept(lexer, "*")) {
            type = &opaque_type;
        } else if (!accept(lexer, "&")) {
            break;
        }
    }
    lexer->depth = depth;
    return type;
}

static Expression *parse_default(Lexer *lexer);

/* default-list = "[" (default ("," default)*)? "]", or the same in braces */
static Expression *parse_default_list(Lexer *lexer) {
    Expression *list = new_expression(lexer->arena, EXPRESSION_LIST, token_span(lexer));
    const char *closing = at(lexer, "[") ? "]" : "}";
    advance(lexer);
    descend(lexer);
    while (!at(lexer, closing) && !lexer->failed) {
        PUSH(lexer->arena, list->items, parse_default(lexer));
        if (!accept(lexer, ","))
            break;
    }
    ascend(lexer);
    expect_closing(lexer, closing, list->span);
    list->span = span_since(lexer, list->span.start);
    return list;
}

/* default = "-"? literal | default-list | qualified-name template? ("." NAME)* ("(" ... ")")? */
static Expression *parse_default(Lexer *lexer) {
    if (at(lexer, "[") || at(lexer, "{"))
        return parse_default_list(lexer);
    Span start = token_span(lexer);
    bool negative = accept(lexer, "-");
    Expression *value = parse_literal(lexer);
    if (!value) {
        value = new_expression(lexer->arena, EXPRESSION_NAME, token_span(lexer));
        value->name = parse_qualified_name(lexer, "a default value");
        if (accept(lexer, "<")) {
            parse_template(lexer, value->name, &(Parameter){0});
            if (at(lexer, "::"))
                value->name = parse_qualified_name(lexer, "a name");
        }
        while (accept(lexer, "."))
            value->name = expect_name(lexer, "a name after '.'");
        if (accept(lexer, "(")) {
            skip_until(lexer, ")");
            expect(lexer, ")");
        }
    }
    return negative ? new_unary(lexer->arena, OPERATOR_NEGATE, start, value) : value;
}

/* parameter = type NAME ("=" default)? */
static Parameter parse_parameter(Lexer *lexer, bool keyword_only) {
    Parameter parameter = {.has_name = true, .keyword_only = keyword_only};
    parameter.type = parse_type(lexer, &parameter);
    parameter.span = token_span(lexer);
    parameter.name = expect_name(lexer, "the parameter's name after its type");
    if (accept(lexer, "="))
        parameter.default_value = parse_default(lexer);
    /* The last member of the TensorOptions group is known by its name. */
    if (keyword_only && same(parameter.name, "pin_memory"))
        parameter.type = optional_of(lexer->arena, &pin_memory_type);
    return parameter;
}

/* parameters = "(" (("*" | parameter) ("," ("*" | parameter))*)? ")" */
static void parse_parameters(Lexer *lexer, Signature *signature) {
    Span opening = token_span(lexer);
    expect(lexer, "(");
    int room = 1;
    for (const char *at = lexer->text->chars; room < MAX_PARAMETERS && (at = strchr(at, ',')); at++)
        room++;
    RESERVE(lexer->arena, signature->parameters, room);
    bool keyword_only = false;
    for (bool more = !at(lexer, ")"); more; more = accept(lexer, ",")) {
        if (!keyword_only && accept(lexer, "*"))
            keyword_only = true;
        else
            add_parameter(lexer, &signature->parameters, parse_parameter(lexer, keyword_only));
    }
    expect_closing(lexer, ")", opening);
}

/* return = type NAME? */
static void parse_return(Lexer *lexer, Signature *signature) {
    Parameter result = {.name = "result", .span = token_span(lexer)};
    result.type = parse_type(lexer, &result);
    if (lexer->token.kind == TOKEN_NAME) {
        result.span = token_span(lexer);
        result.name = expect_name(lexer, "a name");
        result.has_name = true;
    }
    add_parameter(lexer, &signature->returns, result);
}

/* returns = return | "void" | "(" (return ("," return)*)? ")" */
static void parse_returns(Lexer *lexer, Signature *signature) {
    Span opening = token_span(lexer);
    if (accept(lexer, "(")) {
        for (bool more = !at(lexer, ")"); more; more = accept(lexer, ","))
            parse_return(lexer, signature);
        expect_closing(lexer, ")", opening);
    } else if (!accept(lexer, "void")) {
        RESERVE(lexer->arena, signature->returns, 1);
        parse_return(lexer, signature);
    }
    for (int i = 0; signature->returns.count > 1 && i < signature->returns.count; i++)
        if (!signature->returns.items[i].has_name)
            signature->returns.items[i].name = format(lexer->arena, "result%d", i);
}

/* schema = qualified-name ("." NAME)? parameters "->" returns */
Signature *parse_schema(Diagnostics *diagnostics, const Text *text) {
    Lexer lexer = start_lexer(diagnostics, text, DIALECT_SCHEMA);
    Signature *signature = NEW(lexer.arena, Signature);
    int start = lexer.token.start;
    signature->span = whole_span(text);
    signature->name = signature->full_name =
        unqualified(parse_qualified_name(&lexer, "an op's name"));
    if (accept(&lexer, ".")) {
        const char *overload = expect_name(&lexer, "the overload's name");
        signature->full_name =
            concatenate(lexer.arena, concatenate(lexer.arena, signature->name, "."), overload);
    }
    signature->name_span = span_since(&lexer, start);
    parse_parameters(&lexer, signature);
    expect(&lexer, "->");
    parse_returns(&lexer, signature);
    if (lexer.token.kind != TOKEN_END)
        expected(&lexer, "the end of the schema");
    return lexer.failed ? NULL : signature;
}

bool same_schema(const Signature *left, const Signature *right) {
    const char *a = left->span.text->chars + left->name_span.end;
    const char *b = right->span.text->chars + right->name_span.end;
    if (same(a, b))
        return same(left->full_name, right->full_name);
    for (;; a++, b++) {
        while (is_space(*a))
            a++;
        while (is_space(*b))
            b++;
        if (*a != *b || *a == '\0')
            return *a == *b && same(left->full_name, right->full_name);
    }
}
