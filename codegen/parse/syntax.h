/* The syntax trees of schemas, formulas and scripts. */
#ifndef DERIVC_PARSE_SYNTAX_H
#define DERIVC_PARSE_SYNTAX_H

#include "parse/type.h"
#include "support/source.h"
#include "support/table.h"

/* X(name, spelling, the op that it is on tensors) */
#define OPERATORS(X)                            \
    X(ADD, "+", "add")                          \
    X(SUBTRACT, "-", "sub")                     \
    X(MULTIPLY, "*", "mul")                     \
    X(DIVIDE, "/", "div")                       \
    X(FLOOR_DIVIDE, "//", "floor_divide")       \
    X(MODULO, "%", "remainder")                 \
    X(POWER, "**", "pow")                       \
    X(BIT_AND, "&", "bitwise_and")              \
    X(BIT_OR, "|", "bitwise_or")                \
    X(BIT_XOR, "^", "bitwise_xor")              \
    X(SHIFT_LEFT, "<<", "bitwise_left_shift")   \
    X(SHIFT_RIGHT, ">>", "bitwise_right_shift") \
    X(EQUAL, "==", "eq")                        \
    X(NOT_EQUAL, "!=", "ne")                    \
    X(LESS, "<", "lt")                          \
    X(LESS_EQUAL, "<=", "le")                   \
    X(GREATER, ">", "gt")                       \
    X(GREATER_EQUAL, ">=", "ge")                \
    X(MATRIX_MULTIPLY, "@", "matmul")           \
    X(AND, "and", NULL)                         \
    X(OR, "or", NULL)                           \
    X(IS, "is", NULL)                           \
    X(IN, "in", NULL)                           \
    X(NEGATE, "-", "neg")                       \
    X(INVERT, "~", "bitwise_not")               \
    X(NOT, "not", NULL)                         \
    X(DEREFERENCE, "*", NULL)

typedef enum {
#define ENUMERATE(name, spelling, op) OPERATOR_##name,
    OPERATORS(ENUMERATE)
#undef ENUMERATE
} Operator;

static inline bool is_comparison(Operator operation) {
    return operation >= OPERATOR_EQUAL && operation <= OPERATOR_GREATER_EQUAL;
}

typedef enum {
    LITERAL_UNSET, /* stands where no path can read it, as in a branch that has returned */
    LITERAL_NONE,
    LITERAL_BOOL,
    LITERAL_INT,
    LITERAL_FLOAT,
    LITERAL_STRING,
    LITERAL_SYMBOL, /* a dtype or a placement, named in `string` */
} LiteralKind;

typedef struct {
    LiteralKind kind;
    union {
        int64_t integer; /* also a bool */
        double real;
        const char *string;
    };
} Literal;

typedef enum {
    EXPRESSION_LITERAL,
    EXPRESSION_NAME,          /* name, with its namespaces */
    EXPRESSION_UNARY,         /* operator items[0] */
    EXPRESSION_BINARY,        /* left operator items[0] */
    EXPRESSION_CONDITIONAL,   /* items[0] ? items[1] : items[2] */
    EXPRESSION_CALL,          /* name<templates>(items) */
    EXPRESSION_METHOD,        /* left.name<templates>(items) */
    EXPRESSION_MEMBER,        /* left.name */
    EXPRESSION_APPLICATION,   /* left(items) */
    EXPRESSION_INDEX,         /* left[items] */
    EXPRESSION_SLICE,         /* items[0]:items[1]:items[2], each of which may be NULL */
    EXPRESSION_LIST,          /* {items} or [items] */
    EXPRESSION_TUPLE,         /* (items) */
    EXPRESSION_LAMBDA,        /* [](items[1], ...) { return items[0]; } */
    EXPRESSION_FUNCTION,      /* definition: Python's lambda, or a nested `def` */
    EXPRESSION_COMPREHENSION, /* [items[0] for items[1] in items[2] if items[3]] */
} ExpressionKind;

#define ELLIPSIS "..." /* as an EXPRESSION_NAME */

typedef struct Expression Expression;
typedef struct Definition Definition;
typedef VECTOR(Expression *) Expressions;

/* Chains such as `a + b + c` and `a.f().g()` nest through `left` to any length, so whatever walks
 * a tree loops over `left`, and recurses only into the items. */
struct Expression {
    ExpressionKind kind;
    Operator operation;
    Span span;
    Span name_span; /* of the name or the operator */
    const char *name;
    const char *keyword; /* the parameter that a script passes it to by name */
    union {
        Literal literal;
        Definition *definition;
    };
    Expression *left;
    Expressions items;
    Expressions templates; /* literals, and names that may have templates themselves */
};

typedef struct {
    const char *name; /* for a return, "result" or "result0" if the schema gives none */
    const Type *type;
    Span span;
    const Expression *default_value;
    bool has_name;
    bool keyword_only;
    bool is_untyped; /* in a script; `type` is then a guess, and a call may give it another */
    bool aliases;    /* Tensor(a) */
    bool is_mutable; /* Tensor(a!) */
} Parameter;

typedef VECTOR(Parameter) Parameters;

typedef struct Signature {
    const char *name;      /* "add" */
    const char *full_name; /* "add.Tensor" */
    Span span;
    Span name_span;
    Parameters parameters;
    Parameters returns;
} Signature;

typedef enum {
    STATEMENT_EXPRESSION, /* value */
    STATEMENT_ASSIGN,     /* target: type = value, or a nested `def` */
    STATEMENT_UPDATE,     /* `target += x`, with `target + x` as its value */
    STATEMENT_IF,         /* if value: body else: otherwise */
    STATEMENT_WHILE,      /* while value: body */
    STATEMENT_FOR,        /* for target in value: body */
    STATEMENT_RETURN,     /* value, or NULL */
    STATEMENT_RAISE,      /* value, or NULL */
    STATEMENT_BREAK,
    STATEMENT_CONTINUE,
} StatementKind;

typedef struct Statement Statement;
typedef VECTOR(Statement *) Statements;

struct Definition {
    Signature signature; /* without returns */
    const Type *result;  /* NULL unless it is stated */
    Statements body;
    bool broken; /* it has a syntax error, so only its name is known */
};

typedef VECTOR(Definition *) Definitions;

/* A script file. */
typedef struct {
    Definitions functions;
    Table constants; /* by name, a Definition with no parameters that gives it */
    Table imports;   /* by name, its dotted path; that of a whole module ends in a dot */
    bool imports_torch;
    bool is_incomplete; /* a syntax error may have hidden constants or imports */
} ScriptFile;

struct Statement {
    StatementKind kind;
    Span span;
    Expression *target;
    Expression *value;
    const Type *type;
    Statements body;
    Statements otherwise;
};

const char *operator_spelling(Operator operation);
/* NULL if tensors do not have the operator. */
const char *operator_op(Operator operation);

Expression *new_expression(Arena *arena, ExpressionKind kind, Span span);
Expression *new_literal(Arena *arena, Literal literal, Span span);
Expression *new_unary(Arena *arena, Operator operation, Span operator_span, Expression *operand);
Expression *new_binary(Arena *arena, Operator operation, Span operator_span, Expression *left,
                       Expression *right);
Statement *new_statement(Arena *arena, StatementKind kind, Span span, Expression *value);

/* Python's `*xs`. */
static inline bool is_starred(const Expression *item) {
    return item->kind == EXPRESSION_UNARY && item->operation == OPERATOR_DEREFERENCE;
}

static inline bool is_nested_definition(const Statement *statement) {
    return statement->kind == STATEMENT_ASSIGN && statement->value->kind == EXPRESSION_FUNCTION;
}

/* The index of the parameter with that name, or -1. */
int find_parameter(Parameters parameters, const char *name);
bool have_same_types(Parameters left, Parameters right);
/* A name without its C++ namespaces. */
const char *unqualified(const char *name);

#endif
