/* Runs the IR at build time, with shapes known and values unknown. Tensors come out as arrays, and
 * derivatives come from running the ops' entries over a tape of the calls. */
#ifndef DERIVC_TRACE_TRACE_H
#define DERIVC_TRACE_TRACE_H

#include "model/spec.h"
#include "nest/array.h"

enum { MAX_RANK = 16 };
#define MAX_TRACED_ELEMENTS (INT64_C(1) << 40)

typedef struct Tensor Tensor;
typedef VECTOR(Tensor *) Tensors;
typedef struct Cell Cell;

/* It never changes. A change in place puts a new tensor in its cell. */
struct Tensor {
    Dtype dtype;
    Shape shape;
    const int64_t *strides;
    Scalar *offset;
    Array *storage;         /* which those address in row-major order */
    const Tensor *identity; /* what its derivatives belong to; NULL if it has none */
    bool is_absent;         /* a gradient that did not arrive */
    bool is_number;         /* it promotes as a Scalar does */
    bool is_view;
    bool is_detached;
    Cell *cell;         /* which it shares with its views; NULL if it must not change */
    const Tensor *seen; /* what that held when this was made */
};

typedef enum {
    DATUM_UNSET,
    DATUM_NONE,
    DATUM_NUMBER,
    DATUM_TENSOR,
    DATUM_DTYPE,
    DATUM_STRING,
    DATUM_LIST,
} DatumKind;

typedef struct {
    DatumKind kind;
    union {
        Scalar *number;
        Tensor *tensor;
        Dtype dtype;
        const char *string;
        const struct List *list;
    };
} Datum;

typedef VECTOR(Datum) Data;
typedef VECTOR(struct Step *) Tape;

/* What the data must meet. Its status is its position, counting from 1. */
typedef struct {
    Span place;
    const char *problem;
} Check;

/* What changes as tracing goes into calls, branches and loops, and is put back after a failure. */
typedef struct {
    Tape *tape;
    Scalar *status;
    Scalar *path;      /* whether the code that is being traced is meant to run */
    struct Scan *scan; /* the innermost that is open, or NULL */
    int call_depth;
    Span place;        /* the last line of the user's that was reached */
    const char *doing; /* the op that it calls */
    bool is_elementwise;
    bool is_in_routine;
    Dtype element; /* what a float stands for there */
    jmp_buf *recovery;
} Context;

typedef struct {
    Spec *spec;
    Arena *arena;
    Graph *graph;
    Map *programs;     /* of ops; several tracers may share it */
    Sort real;         /* of a script's floats that are not known */
    int64_t max_steps; /* of a loop that depends on data */
    int64_t
        work_limit; /* if not 0, all loops are unrolled, and tracing fails past this much work */

    Context context;
    VECTOR(Check) checks;
    Check failure;
    Span rounding; /* where a float64 op first rounds to float32 */
    int64_t instructions_run;
    int cell_count;
    VECTOR(struct Write *) writes;
    VECTOR(struct Specialised *) routines;
    Map spare_registers;
} Tracer;

/* ---- tracer.c ---- */

/* Makes it ready for another function; the checks stay. */
void restart_tracer(Tracer *tracer, Span place, int64_t work_limit);
/* False, with `failure` set and all else as it was, if the action fails. */
bool attempt(Tracer *tracer, void (*action)(Tracer *, void *), void *context);
__attribute__((format(printf, 2, 3))) _Noreturn void fail(Tracer *tracer, const char *pattern, ...);

/* Fails if the work so far is past the limit. */
void check_work(Tracer *tracer);

/* ---- tensor.c ---- */

Sort sort_of(Dtype dtype);
const char *dtype_name(Dtype dtype);
const char *shape_text(Arena *arena, Shape shape);
/* A contiguous tensor of the array's elements, which are as many as the shape has. */
Tensor *new_tensor(Tracer *tracer, Dtype dtype, Shape shape, Array *array);
Tensor *formula_tensor(Tracer *tracer, Dtype dtype, Shape shape, Scalar *formula);
Tensor *zeros_like(Tracer *tracer, const Tensor *model);
/* A tensor of which element `flat` is 1, and the rest 0. */
Tensor *unit_tensor(Tracer *tracer, Dtype dtype, Shape shape, Scalar *flat);
Array *elements_of(Tracer *tracer, Tensor *tensor);
/* The same tensor, as something of its own to differentiate with respect to. */
Tensor *new_leaf(Tracer *tracer, Tensor *tensor);

/* ---- lists.c ---- */

Datum list_datum(Tracer *tracer, Data items);
Datum ints_datum(Tracer *tracer, const int64_t *items, int count);
Tensors tensors_in(Tracer *tracer, Datum datum);
Datum tensors_datum(Tracer *tracer, Tensors tensors);

/* ---- run.c ---- */

Datum constant_datum_of(Tracer *tracer, const Value *constant);

/* ---- calls.c ---- */

/* One datum for each return. */
Data trace_op(Tracer *tracer, Op *op, Data given);
/* The first result of an op of the base spec, whose last arguments may be left to their defaults.
 */
Tensor *trace_named(Tracer *tracer, const char *name, Data given);
Tensor *reshaped(Tracer *tracer, Tensor *tensor, Shape shape);

#define DATA(...) ((Data){(Datum[]){__VA_ARGS__}, COUNT_OF(((Datum[]){__VA_ARGS__})), 0})
#define TRACE(tracer, name, ...) trace_named(tracer, name, DATA(__VA_ARGS__))

static inline Datum tensor_of(Tensor *tensor) {
    return (Datum){.kind = DATUM_TENSOR, .tensor = tensor};
}

static inline Datum number_of(Scalar *number) {
    return (Datum){.kind = DATUM_NUMBER, .number = number};
}

static inline Datum int_of(Tracer *tracer, int64_t value) {
    return number_of(integer_scalar(tracer->graph, value));
}

static inline bool is_floating_dtype(Dtype dtype) {
    return dtype == DTYPE_FLOAT32 || dtype == DTYPE_FLOAT64;
}

/* ---- coverage.c ---- */

typedef enum { COVERAGE_NONE, COVERAGE_PARTIAL, COVERAGE_WHOLE } Coverage;

/* For which of its real, dense arguments the op can be traced. `known` remembers the answers. */
Coverage coverage_of(Tracer *tracer, Map *known, Op *op);

/* ---- reverse.c and forward.c ---- */

/* A function as it was traced. Its inputs are leaves. */
typedef struct {
    Tape tape;
    Tensors inputs;
    Tensors outputs;
} Trace;

/* The steps that were taped since there were `first`. */
Tape steps_since(const Tracer *tracer, int first);
/* Both take and give a tensor for each input or output. A NULL that they take stands for zeros. */
Tensors pull_back(Tracer *tracer, const Trace *trace, Tensors gradients);
Tensors push_forward(Tracer *tracer, const Trace *trace, Tensors given);

/* ---- transforms.c ---- */

typedef Tensors Sampler(Tracer *tracer, Scalar *index, const void *context);
/* What the function gives for each index below `count`, stacked along a new first dimension. */
Tensors for_each_index(Tracer *tracer, int64_t count, Sampler *function, const void *context);

#endif
