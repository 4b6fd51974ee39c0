#include "parse/syntax.h"

#include "support/strings.h"

static const struct {
    const char *spelling;
    const char *op;
} operators[] = {
#define DESCRIBE(name, spelling, op) {spelling, op},
    OPERATORS(DESCRIBE)
#undef DESCRIBE
};

const char *operator_spelling(Operator operation) {
    return operators[operation].spelling;
}

const char *operator_op(Operator operation) {
    return operators[operation].op;
}

Expression *new_expression(Arena *arena, ExpressionKind kind, Span span) {
    Expression *expression = NEW(arena, Expression);
    expression->kind = kind;
    expression->span = expression->name_span = span;
    return expression;
}

Expression *new_literal(Arena *arena, Literal literal, Span span) {
    Expression *expression = new_expression(arena, EXPRESSION_LITERAL, span);
    expression->literal = literal;
    return expression;
}

Expression *new_unary(Arena *arena, Operator operation, Span operator_span, Expression *operand) {
    Expression *unary =
        new_expression(arena, EXPRESSION_UNARY, join_spans(operator_span, operand->span));
    unary->operation = operation;
    unary->name_span = operator_span;
    PUSH(arena, unary->items, operand);
    return unary;
}

Expression *new_binary(Arena *arena, Operator operation, Span operator_span, Expression *left,
                       Expression *right) {
    Expression *binary = new_unary(arena, operation, operator_span, right);
    binary->kind = EXPRESSION_BINARY;
    binary->span.start = left->span.start;
    binary->left = left;
    return binary;
}

Statement *new_statement(Arena *arena, StatementKind kind, Span span, Expression *value) {
    Statement *statement = NEW(arena, Statement);
    *statement = (Statement){.kind = kind, .span = span, .value = value};
    return statement;
}

int find_parameter(Parameters parameters, const char *name) {
    for (int i = 0; i < parameters.count; i++)
        if (same(parameters.items[i].name, name))
            return i;
    return -1;
}

bool have_same_types(Parameters left, Parameters right) {
    for (int i = 0; i < left.count && i < right.count; i++)
        if (!same_type(left.items[i].type, right.items[i].type))
            return false;
    return left.count == right.count;
}

const char *unqualified(const char *name) {
    const char *colon = strrchr(name, ':');
    return colon ? colon + 1 : name;
}
