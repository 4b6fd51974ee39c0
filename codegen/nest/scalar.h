/* Expressions over single numbers. Equal expressions are one object, and each constructor folds
 * what it can: constants, zeros and ones, and comparisons that the ranges of integers decide.
 *
 * A constant zero annuls whatever it multiplies or is divided by, even an infinity. No other rule
 * changes more than the rounding of a power. */
#ifndef DERIVC_NEST_SCALAR_H
#define DERIVC_NEST_SCALAR_H

#include "support/map.h"
#include "support/strings.h"

/* An element is of the type T, in a macro that <derivc/generated/element.h> compiles for each. */
typedef enum { SORT_BOOL, SORT_INT, SORT_FLOAT32, SORT_FLOAT64, SORT_ELEMENT, SORT_COUNT } Sort;

typedef enum {
    SCALAR_CONSTANT,
    SCALAR_VARIABLE,
    SCALAR_AXIS, /* index number `integer` of the array whose formula this is */
    SCALAR_READ, /* of the Array `subject`, with an index per dimension */
    SCALAR_LOAD, /* from the Memory `subject`, at one flat index */
    SCALAR_CALL, /* of the Routine `subject` */
    SCALAR_MATH, /* `subject` is a MathFunction */
    SCALAR_SUM,  /* of integers: `integer`, and each operand times its factor */
    SCALAR_CAST,
    SCALAR_SELECT,
    SCALAR_NOT,
    SCALAR_NEGATE,
    SCALAR_SUBTRACT,
    SCALAR_DIVIDE, /* integers are truncated, and give 0 for a divisor of 0 */
    SCALAR_LESS,
    SCALAR_LESS_EQUAL,
    SCALAR_SHIFT_LEFT,
    SCALAR_SHIFT_RIGHT,
    /* The operands of these may change places. */
    SCALAR_ADD,
    SCALAR_MULTIPLY,
    SCALAR_EQUAL,
    SCALAR_AND,
    SCALAR_OR,
    SCALAR_XOR,
    SCALAR_MINIMUM, /* both pass NaN on */
    SCALAR_MAXIMUM,
} ScalarKind;

typedef struct Scalar Scalar;
typedef VECTOR(Scalar *) Scalars;

/* A set of loops, by their counters, the newest first. Equal sets are one object; NULL is empty. */
typedef struct Counters Counters;
struct Counters {
    Scalar *counter;
    const Counters *rest;
    Map extensions; /* from a newer counter to the set that also has that */
};

struct Scalar {
    ScalarKind kind;
    Sort sort;
    int id; /* greater than those of its operands */
    int count;
    Scalar **operands;
    const int64_t *factors;
    const void *subject;
    union {
        int64_t integer; /* also a bool */
        double real;
    };
    int64_t low, high;        /* of an integer */
    const Counters *counters; /* the loops in which it changes */
    int size;                 /* its terms, were it written as a tree; it saturates */
    bool has_axes;
    bool is_data; /* it depends on what the program is given when it runs */
    const char *name;
    Scalar *next; /* with the same hash */
};

/* What scalars and arrays are kept in. */
typedef struct {
    Arena *arena;
    Scalar **buckets;
    int bucket_count;
    int scalar_count;
    int array_count;
    Counters no_counters;
    Map formulas;              /* from a scalar to the arrays that have it as their formula */
    const char *const *origin; /* of the arrays that are made now; or NULL */
    int64_t work;              /* about how many operations all its arrays take */
} Graph;

typedef struct {
    const char *name; /* of the built-in */
    int64_t cost;     /* in additions */
    double (*of_one)(double);
    double (*of_two)(double, double);
    const char *helper;  /* in helpers.h, or NULL for the function of <math.h> */
    bool is_for_vectors; /* a loop that calls it can be vectorised */
} MathFunction;

/* ---- scalar.c ---- */

Scalar *integer_scalar(Graph *graph, int64_t value);
Scalar *truth_scalar(Graph *graph, bool value);
Scalar *constant_scalar(Graph *graph, Sort sort, double value);
/* A number that is given when the program runs. */
Scalar *new_variable(Graph *graph, Sort sort, const char *name);
/* The counter of a loop, which stays from `low` to `high`. */
Scalar *new_counter(Graph *graph, int64_t low, int64_t high);
Scalar *axis_scalar(Graph *graph, int position, int64_t size);

/* The one scalar like the model, with no folding. The model's `counters` and `is_data` are what it
 * has besides those of its operands. The range of an integer must be set. */
Scalar *intern_scalar(Graph *graph, Scalar model);

const Counters *join_counters(Graph *graph, const Counters *first, const Counters *second);
const Counters *without_counter(Graph *graph, const Counters *counters, const Scalar *counter);
bool depends_on(const Scalar *scalar, const Scalar *counter);

/* All that the roots are made of, and the roots, in the order of their ids. */
Scalars scalars_under(Graph *graph, Scalars roots);
/* About how many additions it takes, apart from its operands. */
int scalar_cost(const Scalar *scalar);

static inline bool is_known(const Scalar *scalar) {
    return scalar->kind == SCALAR_CONSTANT;
}

static inline bool is_real_sort(Sort sort) {
    return sort >= SORT_FLOAT32;
}

static inline double known_real(const Scalar *scalar) {
    return is_real_sort(scalar->sort) ? scalar->real : (double)scalar->integer;
}

static inline bool is_exactly(const Scalar *scalar, double value) {
    return is_known(scalar) && known_real(scalar) == value;
}

static inline int sort_bytes(Sort sort) {
    return sort == SORT_BOOL ? 1 : sort == SORT_FLOAT32 ? 4 : 8;
}

#define SCALARS(...) \
    ((Scalars){(Scalar *[]){__VA_ARGS__}, COUNT_OF(((Scalar *[]){__VA_ARGS__})), 0})

/* ---- algebra.c. The operands of an operation have one sort. ---- */

Scalar *combine_scalars(Graph *graph, ScalarKind kind, Scalar *left, Scalar *right);
Scalar *cast_scalar(Graph *graph, Scalar *scalar, Sort sort);
Scalar *select_scalar(Graph *graph, Scalar *condition, Scalar *if_true, Scalar *if_false);
Scalar *not_scalar(Graph *graph, Scalar *scalar);
Scalar *negate_scalar(Graph *graph, Scalar *scalar);
/* `second` is NULL for a function of one real. */
Scalar *math_scalar(Graph *graph, const char *name, Scalar *first, Scalar *second);
/* Whether generated code may call a function of that name, or its form for float. */
bool is_math_name(const char *name);
/* A scalar like the model, with other operands. */
Scalar *rebuild_scalar(Graph *graph, const Scalar *model, Scalar **operands);

/* Replaces the parts of expressions for which `replace` gives a scalar, and folds again. */
typedef struct Substitution Substitution;
struct Substitution {
    Graph *graph;
    Scalar *(*replace)(Substitution *substitution, Scalar *scalar);
    const void *context;
    Map done;
};

Scalar *substitute(Substitution *substitution, Scalar *scalar);

#define COMBINE(graph, KIND, left, right) combine_scalars(graph, SCALAR_##KIND, left, right)

/* ---- integers.c ---- */

/* `sum + factor * term` */
Scalar *add_multiple(Graph *graph, Scalar *sum, int64_t factor, Scalar *term);
Scalar *add_constant(Graph *graph, Scalar *sum, int64_t amount);
/* Of one that is not negative, by a positive divisor. */
Scalar *quotient_by(Graph *graph, Scalar *dividend, int64_t divisor);
Scalar *remainder_by(Graph *graph, Scalar *dividend, int64_t divisor);
Scalar *clamp_integer(Graph *graph, Scalar *integer, int64_t low, int64_t high);
/* For `combine_scalars`. */
Scalar *combine_integers(Graph *graph, ScalarKind kind, Scalar *left, Scalar *right);
/* How much it grows with each step of the counter. False if that is no constant. */
bool find_stride(const Scalar *index, const Scalar *counter, int64_t *stride);

/* Whether no sum of two such integers can overflow. */
static inline bool is_bounded(const Scalar *integer) {
    return integer->low > INT64_MIN / 2 && integer->high < INT64_MAX / 2;
}

#endif
