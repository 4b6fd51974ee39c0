/* Loops and stores, from which C is printed. Scalars are no actions: each is computed once, in
 * the outermost loop that it can be, before the first action that was added after it. */
#ifndef DERIVC_NEST_CODE_H
#define DERIVC_NEST_CODE_H

#include "nest/array.h"
#include "support/table.h"
#include "support/writer.h"

typedef struct Sequence Sequence;

typedef enum {
    MEMORY_INPUT,
    MEMORY_OUTPUT,
    MEMORY_WORK,  /* a part of the caller's workspace */
    MEMORY_LOCAL, /* a variable or a few, which the C compiler keeps in registers */
    MEMORY_TABLE, /* of constants */
} MemoryKind;

struct Memory {
    MemoryKind kind;
    Sort sort;
    int64_t count;
    const char *name;
    const char *element_type; /* of a parameter, if it is not that of the sort */
    const Sequence *home;     /* it holds nothing from one pass through this to the next */
    Memory *same_as;          /* whose storage it uses, or NULL */
    Memory *feeds;            /* the carried memory that it is copied to as a step ends, or NULL */
    bool is_carried;          /* a store to it replaces what was loaded earlier */
    Scalar **constants;
};

typedef enum {
    ACTION_DECLARE, /* local `memory` */
    ACTION_STORE,
    ACTION_COPY, /* `source` to `memory`; it goes if they can be the same */
    ACTION_LOOP, /* runs `body` `value` times */
    ACTION_BREAK_UNLESS,
    ACTION_LET, /* computes `value`; only `finish_procedure` adds these */
} ActionKind;

typedef struct {
    ActionKind kind;
    int scalars_before;
    Scalar *value;
    Scalar *place;
    Join join;
    Memory *memory;
    Memory *source;
    Sequence *body;
    bool is_reversed;
    bool is_independent; /* no step of the loop uses what another stores */
} Action;

struct Sequence {
    Scalar *counter; /* NULL for the body of a function */
    int depth;
    VECTOR(Action) actions;
};

/* ---- code.c ---- */

Memory *new_memory(Graph *graph, Sequence *home, MemoryKind kind, Sort sort, int64_t count,
                   const char *name);
/* An array of one dimension, of those constants. */
Array *table_array(Graph *graph, Sort sort, Scalars constants);
Scalar *load_scalar(Graph *graph, const Memory *memory, Scalar *place);
void add_action(Graph *graph, Sequence *sequence, Action action);
void add_store(Graph *graph, Sequence *sequence, Memory *memory, Scalar *place, Join join,
               Scalar *value);
/* The body of a loop of at most that many steps. The loop is added once its body is whole. */
Sequence *new_body(Graph *graph, const Sequence *outer, int64_t most_steps);
Memory *storage_of(const Memory *memory);

/* ---- kernel.c ---- */

typedef struct {
    Scalar *variable; /* a counter that is newer than those of the loops around the kernel */
    Scalar *count;    /* it need not be known */
} Axis;

/* Stores `value` for each point of the axes. With fewer `kept` than there are axes it is a
 * reduction over the rest; otherwise `join` is with what the memory holds. */
typedef struct {
    Axis axes[MAX_AXES];
    int rank;
    int kept;
    Scalar *value;
    Join join;
    Memory *memory;
    Scalar *place;    /* if NULL, the kernel chooses a layout and puts it here */
    bool may_overlap; /* as in a Piece */
    int lanes;        /* the partial results of a reduction; 0 leaves that to the schedule */
} Kernel;

/* Adds loops that a C compiler can vectorise without changing the order of any sum. */
void add_nest(Graph *graph, Sequence *sequence, Kernel *kernel);

/* ---- lower.c ---- */

typedef struct {
    Array *array;
    Memory *memory; /* it gets the elements in row-major order */
} Output;

typedef VECTOR(Output) Outputs;

/* The code for the outputs, and for `*result`, which is replaced by what gives it there. Small
 * arrays become scalars, and with `is_flat` all do. */
Sequence *lower_arrays(Graph *graph, Outputs outputs, Scalar **result, bool is_flat);
/* The elements of each array, and `*result`, as scalars that load only from inputs. No array may
 * come from a recurrence. */
Scalars *flatten_arrays(Graph *graph, Arrays arrays, Scalar **result);

/* ---- order.c ---- */

typedef struct {
    Sequence *body;
    Scalar *result;
    const bool *is_inlined; /* by the ids of scalars: it is written where it is used */
    const bool *is_number;  /* likewise: it is a counter with a use other than in an index */
    int64_t cost;           /* of its text, in operations */
    VECTOR(Memory *) work;
    Map offsets; /* from those to an int64_t, in elements */
    int64_t work_bytes;
} Procedure;

/* Drops what nothing needs, puts the scalars in their places, and lays out the workspace. */
Procedure finish_procedure(Graph *graph, Sequence *body, Scalar *result);

/* ---- storage.c ---- */

void lay_out_work(Graph *graph, Procedure *procedure);

/* ---- print.c ---- */

typedef struct {
    Graph *graph;
    Writer *routines; /* where the functions that the code calls go, each once */
    Table routine_names;
    Map printed_routines;
} Printer;

const char *sort_name(Sort sort);
/* The shortest constant of C that is the same number. */
const char *real_text(Arena *arena, double value, bool is_single);
/* The name, changed if the code could have another use for it. */
const char *local_name(Arena *arena, const char *name);
/* The statements of a function, whose `parameters` are names that they must not hide. If the
 * procedure has work, `work` is one of those. */
void print_procedure(Printer *printer, Writer *writer, const Procedure *procedure,
                     Strings parameters);

/* ---- helpers.c ---- */

/* What a file needs before `code`: pragmas, and the functions of helpers.h that the code calls. */
void print_helpers(Writer *writer, const char *code);

#endif
