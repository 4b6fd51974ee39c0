/* The spec: ops, script functions and derivatives. The loaders fill in what the files say, and
 * later stages add what they work out. */
#ifndef DERIVC_MODEL_SPEC_H
#define DERIVC_MODEL_SPEC_H

#include "ir/build.h"
#include "model/facts.h"
#include "parse/parse.h"
#include "read/yaml.h"
#include "support/table.h"

typedef struct Derivative Derivative;

/* A script function that returns a closure, taken apart. */
typedef struct {
    const Definition *definition; /* of the closure */
    Function *lifted;             /* takes the captured values, then the closure's own parameters */
    int capture_count;            /* the outer function returns them after its own results */
    Span returned;
} Closure;

typedef struct Script Script;
struct Script {
    const Definition *definition;
    const ScriptFile *module;
    const char *library;        /* as in Spec */
    const char *name;           /* without an overload's suffix */
    Op *op;                     /* whose body or gradient it is, or NULL for a helper */
    Parameters captures;        /* of a nested function, which takes them before its parameters */
    VECTOR(Script *) instances; /* the same with other types for its untyped parameters */
    bool has_closure;
    bool is_being_lowered;
    Function *function; /* NULL if it is broken */
    bool is_lowered;
    Closure closure;
};

typedef enum {
    IMPLEMENTATION_NONE,
    IMPLEMENTATION_ELEMENTWISE,
    IMPLEMENTATION_KERNEL,
    IMPLEMENTATION_C_COMPOSITE,
    IMPLEMENTATION_SCRIPT,
    IMPLEMENTATION_IN_PLACE,
} Implementation;

typedef enum { PROMOTE_FLOAT, PROMOTE_COMMON, PROMOTE_BOOL, PROMOTE_FIRST } Promotion;

/* What an op's `complex:` says that it gives for complex numbers. */
typedef enum { COMPLEX_UNSTATED, COMPLEX_TO_COMPLEX, COMPLEX_TO_REAL } ComplexResult;

/* In the order of dv_dtype, after DV_NO_DTYPE. */
#define DTYPE_NAMES \
    "bool", "uint8", "int32", "int64", "float32", "float64", "complex64", "complex128"
typedef enum {
    DTYPE_BOOL,
    DTYPE_UINT8,
    DTYPE_INT32,
    DTYPE_INT64,
    DTYPE_FLOAT32,
    DTYPE_FLOAT64,
    DTYPE_COMPLEX64,
    DTYPE_COMPLEX128,
} Dtype;
enum {
    DTYPES_BOOL = 0x01,
    DTYPES_INTEGER = 0x0E,
    DTYPES_FLOATING = 0x30,
    DTYPES_COMPLEX = 0xC0,
};

typedef struct {
    VECTOR(Function *) samples; /* each takes a low and a high, and returns the arguments */
    const char **structures;    /* per parameter, or NULL */
    bool is_real_only;
    const char *lacks; /* the parameter for which no value can be guessed, or NULL */
} OpTest;

/* The fields of a dv_batching. */
typedef struct {
    const char *kind;
    Mask dims;
    Mask shape;
    Mask shared;
    Mask unless;
    int rank;
    Op *other;
} Batching;

/* A script's call of a transform is an op, and so is the function that it transforms. Both take
 * these lists, then whatever else the function reads, and return one list of tensors. */
enum {
    TRANSFORM_INPUTS,     /* the tensors that are differentiated or batched */
    TRANSFORM_SEEDS,      /* the gradients of a vjp, or the tangents of a jvp */
    TRANSFORM_INPUT_DIMS, /* of a vmap */
    TRANSFORM_OUTPUT_DIMS,
    TRANSFORM_OTHERS,
};

struct Op {
    const Signature *signature;
    const char *library; /* as in Spec */
    const Yaml *item;    /* NULL if only an entry declares it */
    Op *redeclared;      /* the next declaration of the same name and overload */
    const Op *generated; /* the functional form that `autogen:` adds to it, or NULL */
    bool not_a_function;
    bool not_a_method;
    /* Noted as the item is read, so that later passes over every op need not go back to it. */
    bool is_in_place;
    bool names_other_ops;
    bool names_kernel; /* in one of PyTorch's ways */
    /* Made by the compiler as part of another op, and not callable by name. */
    bool is_internal;
    const Op *stands_for;
    Mask captures; /* its parameters that are values which a closure captures */

    Implementation implementation;
    Promotion promotion;
    ComplexResult complex_result;
    const Yaml *expression; /* ELEMENTWISE */
    const char *c_function; /* KERNEL and C_COMPOSITE */
    VECTOR(Op *) calls;     /* the ops that `c_function` calls */
    Script *script;         /* SCRIPT */
    Op *functional;         /* IN_PLACE */
    unsigned *dtypes;       /* per parameter, the DTYPES_ that it allows or 0; or NULL */
    Mask contiguous;
    Mask sparse;        /* the parameters that may be sparse */
    Op *sparse_form;    /* runs in its place if any other is */
    Batching *batching; /* or NULL */
    Script *closure_script;
    Op *transformed;  /* for a C_COMPOSITE with no `c_function`: what it runs under the transform of
                         its name */
    bool is_op_by_op; /* `ahead_of_time: false`, or it takes sparse tensors */
    /* That takes much code, and derivc's own ops are linked into small programs, so they must ask.
     */
    bool fuses_reductions;

    /* Both take one value per parameter. */
    Function *element;     /* ELEMENTWISE: from elements to elements */
    Function *body;        /* SCRIPT */
    bool is_being_lowered; /* its expression */
    bool is_lowered;
    OpTest test;
    Derivative *derivative; /* the one that is compiled */

    const Facts *facts;  /* or NULL; see op_facts */
    Mask stated_outputs; /* the differentiable ones, if an entry lists them for a closure */
    /* Why its expression could not be differentiated, or NULL. */
    const char *obstacle;
    Span obstacle_span;

    struct Findings *findings; /* what the analyses remember of it */
};

typedef VECTOR(Op *) Ops;

typedef enum {
    FORMULA_EXPRESSION,
    FORMULA_AUTO_LINEAR,
    FORMULA_AUTO_ELEMENT_WISE,
} FormulaKind;

typedef struct {
    FormulaKind kind;
    Span key;
    const Text *text;
    Ints targets; /* parameters for a gradient, returns for a tangent */
    /* Its parameters are a FormulaLayout, and it has one result per target. NULL if it has a
     * mistake. */
    const Function *function;
    Mask named_gradients; /* returns */
    Mask tangents;        /* parameters whose `_t` it mentions */
} Formula;

typedef VECTOR(Formula *) Formulas;

typedef enum {
    ORIGIN_ENTRY,
    ORIGIN_IMPORTED,
    ORIGIN_CLOSURE,
    ORIGIN_EXPRESSION, /* differentiated from `elementwise:` */
    ORIGIN_REGION,     /* differentiated from a stretch of a composite's body */
} Origin;

/* The fields of a dv_derivative that serve a backward pass in stages. */
typedef struct {
    Mask *dependents;
    Function *function;
    Mask targets; /* of its results */
} Stages;

/* A dv_use: what one or more ops inside a region need of the tensors that it saves. */
typedef struct {
    Mask outputs;
    Mask inputs;
    Mask reads_for;
    Mask positions;
} Use;

/* How the ops that a region stands for depend on its arguments. */
typedef struct {
    Mask *sources; /* per return: the parameters that its gradient can reach */
    VECTOR(Use) uses;
    const Stages *stages; /* if a result feeds another; or NULL */
} Region;

/* How an entry's formulas name the gradients of its outputs. */
typedef enum { PLAIN_GRAD, INDEXED_GRADS, NAMED_GRAD, GRADIENT_STYLE_COUNT } GradientStyle;

/* What an entry says for one dispatch key. */
struct Derivative {
    Op *op;
    Origin origin;
    Span span; /* of the entry's name */
    const char *dispatch;
    const char *node_name; /* NULL if no input has a formula */
    Formulas gradients;
    Formulas tangents;
    Mask inputs;             /* parameters with a formula */
    Mask non_differentiable; /* parameters declared so */
    Mask outputs;            /* differentiable returns */
    Mask implicit_outputs;   /* those that plain `grad` leaves out, with no word about them */
    Span plain_gradient;     /* where it does */
    const Region *region;    /* for ORIGIN_REGION */
    bool states_outputs;     /* through `output_differentiability` */
    const Text *condition;   /* under which its only output is differentiable, or NULL */
    GradientStyle style;     /* once its formulas are lowered */
    Mask surrogates;         /* parameters whose gradient a comment allows to be wrong */
    bool is_unparsed;        /* its formulas are still text */
    bool has_mistake;        /* one that makes further findings about it unreliable */
    const Function *vjp;     /* the cache of entry_vjp */
};

typedef VECTOR(Derivative *) Derivatives;

/* The parameters of a formula's function: the arguments, the results, and then for a gradient a
 * gradient per return and a bool per parameter that says whether it is wanted, or for a tangent a
 * tangent per parameter. */
typedef struct {
    int results;
    int seeds; /* the gradients or the tangents */
    int wanted;
} FormulaLayout;

static inline FormulaLayout layout_of(const Op *op) {
    int parameters = op->signature->parameters.count;
    int returns = op->signature->returns.count;
    return (FormulaLayout){parameters, parameters + returns, parameters + 2 * returns};
}

/* Adds a call with one input per parameter, and no outputs yet. */
Instruction *add_op_call(Builder *builder, Op *op, Values inputs);
void declare_formula_parameters(Builder *builder, const Op *op, bool for_tangent);

typedef struct Builtin Builtin;

/* One meaning of a name that is called; exactly one of the last four is set. */
typedef struct Callee Callee;
struct Callee {
    Callee *next;
    Callee *last;               /* kept by the first */
    const char *library;        /* as in Spec */
    const Signature *signature; /* NULL for a helper */
    const Builtin *builtin;
    Op *op;
    Script *script;
    const Prototype *helper;
};

/* What lowering found a name to mean, for an editor. */
typedef struct {
    Span name;
    const Type *type; /* of a variable or a constant; NULL for a call */
    Callee callee;
    bool is_binding; /* the variable gets a value here */
} Occurrence;

typedef struct {
    Arena *arena;
    Arena *scratch; /* or NULL; holds an entry's IR if that is dropped once it is linted */
    Arena *trials;  /* or NULL; for fusions that are made only to see whether they can be */
    Diagnostics *diagnostics;
    bool has_schemas; /* without them, what a formula calls cannot be known */
    bool has_helpers;
    bool is_meant_for_us; /* if not, the keys of its schemas may be another framework's */
    /* NULL for the runtime's spec, or else the name of a project's that extends it. The base's ops
     * and helpers can then be found and called, but the lists below hold only the project's. */
    const char *library;
    Ops ops;
    Table ops_by_name;        /* "add.Tensor" to its first declaration */
    Table callees;            /* "add" to the first of its Callees */
    Table broken_ops;         /* names whose schema has a syntax error, or is lost to one of YAML */
    Table lost_entries;       /* the full names of the ops whose entries a YAML error has cost */
    Table guesses;            /* in a spec that is only linted: Facts by name, for what is no op */
    VECTOR(Script *) scripts; /* also nested functions and instances, once they are lowered */
    struct Python *python;    /* what lowering remembers of constants, spellings and functions */
    Derivatives derivatives;
    int depth;                /* of lowering's recursion, through all functions */
    const char *watched_path; /* the file whose occurrences are kept, or NULL */
    VECTOR(Occurrence) occurrences;
} Spec;

void keep_occurrence(Spec *spec, Occurrence occurrence);

#define NOTE_OCCURRENCE(spec, ...) \
    ((spec)->watched_path ? keep_occurrence(spec, (Occurrence){__VA_ARGS__}) : (void)0)

static inline Arena *entry_arena(const Spec *spec) {
    return spec->scratch ? spec->scratch : spec->arena;
}

Script *new_script(Arena *arena, const ScriptFile *module, const Definition *definition,
                   const char *library);
/* To a table from names to their overloads. `add_callee` does so to the spec's own. */
void append_callee(Arena *arena, Table *callees, const char *name, Callee callee);
void add_callee(Spec *spec, const char *name, Callee callee);
static inline const Callee *find_callees(const Spec *spec, const char *name) {
    return table_get(&spec->callees, name);
}

static inline Op *find_op(const Spec *spec, const char *full_name) {
    return table_get(&spec->ops_by_name, full_name);
}

/* An op of the runtime's spec, even if a project's hides it; or NULL. */
Op *find_base_op(const Spec *spec, const char *full_name);

static inline bool is_own(const Spec *spec, const Op *op) {
    return op->library == spec->library;
}

/* Whether the schema of an op of this name, with any overload, could not be read. */
bool is_broken_op(const Spec *spec, const char *name);
/* What is loaded from now on belongs to the library of that name. */
void start_extension(Spec *spec, const char *library);
/* Makes the op known by name, and callable. */
Op *declare_op(Spec *spec, const Signature *signature, const Yaml *item);

/* Later diagnostics are about this. */
static inline void set_subject(const Spec *spec, const char *name, Span span) {
    spec->diagnostics->subject = (Subject){name, span};
}

static inline const char *op_name(const Op *op) {
    return op->signature->full_name;
}

static inline const Parameter *parameter_of(const Op *op, int index) {
    return &op->signature->parameters.items[index];
}

static inline const Parameter *return_of(const Op *op, int index) {
    return &op->signature->returns.items[index];
}

/* Whether a user means the op by "add", "add.Tensor" or, with no overload, "relu.default". */
bool answers_to(const Op *op, const char *name);

/* Never NULL. An in-place op has those of its functional form. */
const Facts *op_facts(const Op *op);

/* The op that does the work of a call; NULL for any other instruction. */
static inline Op *working_op(const Instruction *instruction) {
    Op *op = instruction->op;
    return !op ? NULL : op->functional ? op->functional : op->transformed ? op->transformed : op;
}

/* Whether it is differentiated through the ops that it is made of. */
static inline bool is_composite(const Op *op) {
    return !op->derivative && (op->implementation == IMPLEMENTATION_SCRIPT ||
                               op->implementation == IMPLEMENTATION_C_COMPOSITE);
}

/* The format has this op's formulas written for item `i` of its lists. */
static inline bool is_per_item(const Op *op) {
    return starts_with(op->signature->name, "_foreach_");
}

/* Whether a script's next parameter stands for this one of its op, as it may leave out placements.
 */
static inline bool stands_for_parameter(const Parameter *written, const Parameter *declared) {
    return !is_placement(declared->type) || same(written->name, declared->name);
}

/* Whether a compiler for the CPU takes this entry in place of `other`, which may be NULL. */
bool is_preferred(const Derivative *derivative, const Derivative *other);

/* Where a formula stands; one that was derived has only a key. */
static inline Span formula_span(const Formula *formula) {
    return formula->text ? whole_span(formula->text) : formula->key;
}

/* Whether the parameter is a tensor that is restricted to bool. */
static inline bool is_condition(const Op *op, int index) {
    return op->dtypes && op->dtypes[index] == DTYPES_BOOL;
}

/* Whether any of these tensor parameters may hold floating-point numbers, real or complex. */
bool can_be_floating(const Op *op, Mask tensors);
Mask tensors_among(Parameters parameters);
Mask mask_of(Ints indices);
/* "a, b", with each name between two `quote`s. */
const char *names_of(Arena *arena, Parameters parameters, Mask mask, const char *quote);
/* What formulas call a return: its name, or `result` in place of `self`. */
const char *result_name(const Op *op, int index);
/* What the entry's formulas call the gradient of a differentiable return. */
const char *gradient_name(Arena *arena, const Derivative *derivative, int output);
/* "_log_softmax" gives "LogSoftmaxBackward", and "conv2d_forward" gives "Conv2DBackward". */
const char *node_prefix(Arena *arena, const char *name);
bool changes_an_argument(const Op *op);
bool returns_a_view(const Op *op);

#endif
