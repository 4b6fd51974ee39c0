/* What the files of this stage share. A value of opaque type stands for whatever had a mistake, so
 * that one mistake gives one message. */
#ifndef DERIVC_LOWER_LOWERING_H
#define DERIVC_LOWER_LOWERING_H

#include "diagnostics/fixes.h"
#include "ir/build.h"
#include "lower/lower.h"
#include "parse/lexer.h"
#include "support/map.h"
#include "support/suggest.h"

typedef struct {
    const char *name;
    Value *value;
    Value *optional;     /* what it was before a test showed that it is not None */
    const char *problem; /* why it cannot be read; `value` is then NULL */
} Variable;

typedef enum { RUNS_ON, LEFT_LOOP, LEFT_FUNCTION } Flow;

typedef struct {
    VECTOR(Variable) variables;
    Flow flow;
} Environment;

typedef struct Lowering Lowering;
struct Lowering {
    Spec *spec;
    Arena *arena;
    Builder builder;
    Dialect dialect;
    Environment environment;
    const char *owner; /* the op or the function, for messages */
    bool over_elements;
    bool failed; /* it has a mistake, or depends on something that has */

    /* A formula's own names: gives the value or NULL, and offers them all to a suggestion. With
     * `index`, it is asked first about `name[index]`. */
    Value *(*find_name)(Lowering *, const Expression *name, const Expression *index);
    void (*offer_names)(Lowering *, Suggestion *);

    Script *script;
    const ScriptFile *module; /* whose constants and imports are in sight, or NULL */
    const char *library;      /* whose ops and functions are, besides the base's */
    const Type *result_type;  /* NULL unless it is stated */
    const Definition *closure;
    bool has_functions; /* among the values of its variables */
    Map conditions;     /* the uses of `and` and `or` of which only the truth counts */
    Map changes;        /* the calls that have changed a list */
    Map widened;        /* per loop, a Table of the types that its variables turned out to need */
    int loop_depth;
    int block_depth;
};

Lowering start_lowering_in(Arena *arena, Spec *spec, const char *owner, Dialect dialect, Span span);

static inline Lowering start_lowering(Spec *spec, const char *owner, Dialect dialect, Span span) {
    return start_lowering_in(spec->arena, spec, owner, dialect, span);
}

/* Makes the value the function's result. NULL if there was a mistake. */
Function *finish_lowering(Lowering *lowering, Value *result);
/* Reports, and returns the value that stands for a mistake. */
__attribute__((format(printf, 4, 5))) Value *refuse(Lowering *lowering, Rule rule, Span span,
                                                    const char *pattern, ...);
Value *mistake(Lowering *lowering);
/* Bracket recursion that no parser has bounded. False, after an error, if it is too deep. */
bool enter(Lowering *lowering, Span span);
void leave(Lowering *lowering);

static inline bool is_opaque(const Value *value) {
    return value->type->kind == TYPE_OPAQUE;
}

/* A tuple as Python sees it. */
static inline bool is_sequence(const Value *value) {
    return is_tuple(value) && !is_function(value);
}

static inline bool in_script(const Lowering *lowering) {
    return lowering->dialect == DIALECT_SCRIPT;
}

/* A call of something that is known only by name. */
Value *add_opaque(Lowering *lowering, const char *name, const Type *type, Values inputs);

/* ---- environment.c ---- */

Variable *find_variable(const Environment *environment, const char *name);
Variable *set_variable(Lowering *lowering, const char *name, Value *value);
Environment copy_environment(Arena *arena, const Environment *environment);
/* Gives optionals their plain type where the condition shows that they are not None. */
void assume(Lowering *lowering, const Expression *condition, bool holds);
/* Lowers into one block of an instruction; `leave_block` takes what this returns. */
Block *enter_block(Lowering *lowering, Instruction *instruction, int index);
void leave_block(Lowering *lowering, Block *outer);
/* Lowers an expression in one block of `branch`, where `condition` holds or does not, starting
 * from the environment `before`. It leaves the environment at the end of that block. */
Value *lower_side(Lowering *lowering, Instruction *branch, int side, const Expression *condition,
                  const Expression *expression, const Environment *before);
/* The value of an `if` from that of each branch; NULL if they have no type in common. */
Value *join_values(Lowering *lowering, Instruction *branch, Value *if_true, Value *if_false);
/* Makes the environment after an `if` from that at the end of each branch. */
void join_environments(Lowering *lowering, Instruction *branch, const Environment ends[2]);

/* ---- conversion.c ---- */

enum { IMPOSSIBLE = -1 };
/* How far-fetched an implicit conversion is: 0 for none, or IMPOSSIBLE. */
int conversion_cost(const Type *from, const Type *to, Dialect dialect);
/* Converts with no questions asked. */
Value *convert(Builder *builder, Value *value, const Type *to);
/* Converts implicitly, or reports that `what` has the wrong type. */
Value *expect_type(Lowering *lowering, Value *value, const Type *to, Span span, const char *what);
Value *to_condition(Lowering *lowering, Value *value, Span span);
/* In a script a tensor may also stand for a number, so that `total = 0` can start a sum. */
const Type *joined_type(const Lowering *lowering, const Type *left, const Type *right);
Value *convert_to_joined(Builder *builder, Value *value, const Type *to);
/* A type that both convert to, or NULL. */
const Type *common_type(Arena *arena, const Type *left, const Type *right, Dialect dialect);

/* ---- expression.c, operator.c, list.c ---- */

Value *lower_expression(Lowering *lowering, const Expression *expression);
Value *lower_name(Lowering *lowering, const Expression *name);
Value *lower_condition(Lowering *lowering, const Expression *expression);
Value *lower_unary(Lowering *lowering, const Expression *unary, Value *operand);
Value *lower_binary(Lowering *lowering, const Expression *binary, Value *left);
Value *make_list(Lowering *lowering, Values items, Span span);
/* A list or a tuple as it is written, where `*xs` stands for the items of `xs`. */
Value *lower_display(Lowering *lowering, const Expression *display);
/* The items of a tuple, or the rows of a tensor, as a list; anything else as it is. */
Value *as_list(Lowering *lowering, Value *value, const Expression *written);
Value *lower_index(Lowering *lowering, const Expression *index, Value *object);
/* The start, the end and the step. */
Values lower_bounds(Lowering *lowering, const Expression *slice);
/* NULL if it is not an operator on lists. */
Value *lower_list_operator(Lowering *lowering, const Expression *binary, Value *left, Value *right);
/* Gives every name of the list `old` its new value, which an instruction has just made from it. */
void replace_list(Lowering *lowering, const Expression *target, const Value *old, Value *changed);
/* A list with the same items, which can change apart from it. */
Value *copy_list(Builder *builder, Value *list);
/* Changes the list that `target` names; `item` may be NULL. */
void change_list(Lowering *lowering, const Expression *target, Primitive change, Value *index,
                 Value *item);

/* ---- subscript.c ---- */

/* What a subscript selects of a tensor. */
typedef struct {
    const Expression *written;
    Value *view;    /* after the integers, slices and new dimensions */
    Value *indices; /* into that, as `index` takes them; NULL if there is no tensor among them */
} Selection;

Selection select_in_tensor(Lowering *lowering, const Expression *index, Value *tensor);
Value *read_selection(Lowering *lowering, Selection selection);
void write_selection(Lowering *lowering, Selection selection, Value *value);

/* ---- call.c, generic.c, vocabulary.c, constants.c ---- */

typedef struct {
    Value *value;
    const char *keyword;
    Span span;
} Argument;

typedef struct {
    const char *name;
    const Expression *expression;
    VECTOR(Argument) arguments; /* a method's object comes first */
    bool is_method;
    bool is_operator; /* on tensors, so it exists whatever the schemas say */
} Call;

/* Whether it is neither a method nor a function of a module. */
static inline bool is_bare(const Call *call) {
    const char *name = call->expression->name;
    return !call->is_method && (!name || unqualified(name) == name);
}

Value *lower_call(Lowering *lowering, const Expression *expression, Value *object);
/* With the arguments lowered, and the name not that of a variable. */
Value *call_named(Lowering *lowering, Call *call);
Value *resolve_call(Lowering *lowering, const Call *call);
/* Calls the op, or the function of spellings.dv, that some syntax stands for on tensors. */
Value *call_operator(Lowering *lowering, const Expression *expression, const char *name,
                     Values operands);
Values call_values(Arena *arena, const Call *call);
/* Functions and methods that no signature can describe; NULL if the call is none of them. */
Value *lower_generic(Lowering *lowering, const Call *call);
Value *lower_list_method(Lowering *lowering, const Call *call);

typedef enum {
    AS_FUNCTION = 1,
    AS_METHOD = 2,
    AS_ATTRIBUTE = 4, /* in scripts */
    SCRIPTS_ONLY = 8,
    FORMULAS_ONLY = 16,
} BuiltinUse;

struct Builtin {
    const char *names;
    const char *signature;
    unsigned uses;
    Primitive primitive;
    Value *(*lower)(Lowering *, const Builtin *, const char *name, const Type *result, Values);
};

/* A named constant, or NULL. */
Value *find_constant(Arena *arena, const char *name, Dialect dialect);
void offer_constants(Arena *arena, Suggestion *suggestion);
/* What to write in a formula in place of a word from Python, or NULL. */
const char *python_advice(const char *name);
Value *refuse_python(Lowering *lowering, Rule rule, const Expression *word, const char *advice);

/* ---- module.c, spellings.c, callable.c, transform.c ---- */

typedef struct Python {
    Map constants;   /* their Definitions to Scripts */
    Table functions; /* the Types of those that have been used as values, by name */
    Table spellings; /* as the spec's `callees`, once they are needed */
    const ScriptFile *spellings_module;
    Span spelling_call; /* the latest from outside spellings.dv, which is to blame for a mistake in
                           it */
    int instances;      /* of script functions, so far */
    int transforms;
} Python;

Python *python_of(Spec *spec);

typedef VECTOR(const Expression *) Chain;

/* Where `base` names something imported, gives it with the members that follow, which are taken
 * off the end of `chain`, as one name in C++'s style: `F.relu` is `functional::relu`. */
const Expression *resolve_import(Lowering *lowering, const Expression *base, Chain *chain);
/* NULL if the file has no constant of that name. */
Value *lower_module_constant(Lowering *lowering, const Expression *name);
/* Lowers an expression that stands outside the functions of a file. */
Value *lower_in_module(Lowering *lowering, const ScriptFile *module, const Expression *expression);

const Callee *find_spellings(Spec *spec, const char *name);
/* What a script's call of `name`, with its module, is looked up as. */
const char *spelt_name(Spec *spec, const char *name);

static inline bool in_spellings(const Lowering *lowering) {
    return lowering->module && lowering->module == python_of(lowering->spec)->spellings_module;
}

/* An op or a function of a file as a value; NULL if the name is neither. */
Value *lower_function_name(Lowering *lowering, const Expression *name);
/* A lambda or a nested `def` as a value. */
Value *lower_nested_function(Lowering *lowering, const Definition *definition);
Value *call_function(Lowering *lowering, Value *function, Call *call);
/* Makes unusable the functions that have captured the variable, which is about to change. */
void outdate_functions(Lowering *lowering, const char *name);

/* The functions of `torch.func`, and `checkpoint`; NULL if the call is none of them. */
Value *lower_transform(Lowering *lowering, const Call *call);

/* ---- op.c ---- */

/* The parameter's default, as a value of this function; NULL as for `lower_default`. */
Value *add_default(Lowering *lowering, const Parameter *parameter);
/* An elementwise op as a function of numbers. The function is NULL if it has a mistake. */
const Signature *element_signature(Arena *arena, const Op *op);
const Function *lower_element(Spec *spec, Op *op);
/* Calls the script that is bound to the op, with one argument per parameter of the op. */
Value *call_with_op_parameters(Lowering *lowering, const Op *op, const Script *script,
                               Values arguments);
/* The values, converted to the op's returns. */
Value *expect_returns(Lowering *lowering, const Op *op, Values values, Span span);

/* ---- statement.c, loop.c, function.c ---- */

/* Hidden variables: the value that was returned, and why the statements that follow are skipped. */
#define RESULT_VARIABLE "$result"
#define STATE_VARIABLE "$state"
enum { STATE_RUNNING, STATE_CONTINUED, STATE_BROKE, STATE_RETURNED };

/* The function whose untyped parameters have the types of these arguments. */
Script *find_instance(Spec *spec, Script *script, Values arguments);
void lower_statements(Lowering *lowering, Statements statements);
void assign(Lowering *lowering, const Expression *target, Value *value);
void lower_loop(Lowering *lowering, const Statement *statement);
Value *lower_comprehension(Lowering *lowering, const Expression *comprehension);
/* The list that `range(...)` or `reversed(...)` gives. */
Value *collect_iterable(Lowering *lowering, const Expression *iterable);
/* The value of `return results..., closure`: the results, then what the closure captures. */
Value *lift_closure(Lowering *lowering, const Statement *statement);

#endif
