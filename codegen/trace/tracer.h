/* What the files of this stage share. */
#ifndef DERIVC_TRACE_TRACER_H
#define DERIVC_TRACE_TRACER_H

#include "differentiate/program.h"
#include "trace/trace.h"

struct Cell {
    Tensor *contents;
    int number;
    bool is_shared; /* on some paths it is another, so that a change could not be followed */
};

typedef struct Write {
    Cell *cell;
    Tensor *before;
} Write;

typedef struct List {
    Data items;
    int *used;    /* of the room that `items` has; NULL if it has none to spare */
    Tensor *rows; /* or NULL; they follow the items */
    bool is_open; /* a loop has put an unknown number of items before these */
} List;

/* ---- The tape ---- */

typedef struct {
    Tensor *sides[2]; /* NULL where nothing reads it */
    Tensor *merged;
} Merge;

/* Both sides are computed, and the condition selects. */
typedef struct {
    Scalar *condition;
    Tape sides[2];
    VECTOR(Merge) merges;
    Scalar *statuses[2];
    Context outside;
} Branch;

typedef struct {
    Tensor *first, *carried, *next, *final;
} Passage;

typedef struct {
    Tensor *row, *stack;
} Stacking;

/* A recurrence, with the tensors that derivatives pass through. */
typedef struct Scan {
    Recurrence *recurrence;
    Scalar *steps; /* that it took */
    Tape tape;
    VECTOR(Passage) passages;
    VECTOR(Stacking) stackings;
    Arrays excerpts;
    int old_passages; /* those whose carries the recurrence had already */
    Context outside;
} Scan;

/* Exactly one of `op`, `branch` and `scan` is set. */
typedef struct Step {
    Op *op;
    Data inputs;
    Data outputs;
    Scalar *row; /* of a loop's history, if the call recalls one */
    Span place;
    Branch *branch;
    Scan *scan;
} TapeStep;

/* ---- tracer.c ---- */

typedef struct {
    Context context;
    int steps, writes, checks;
} Bookmark;

Bookmark bookmark(const Tracer *tracer);
void go_back(Tracer *tracer, Bookmark mark);
void undo_writes(Tracer *tracer, int count);
_Noreturn void fail_again(Tracer *tracer, Check failure);
/* The function fails with a status if the condition holds when it runs. */
void add_check(Tracer *tracer, Scalar *has_failed, const char *problem);
/* The same, but tracing fails if the condition is known to hold. It may have axes. */
void check_elements(Tracer *tracer, Shape shape, Scalar *has_failed, const char *problem);
void add_status(Tracer *tracer, Scalar *status);
void tape_step(Tracer *tracer, TapeStep step);
/* Whether the constant arrays are small enough to be computed at build time. */
bool is_cheap_to_evaluate(Tracer *tracer, Arrays roots);
/* A constant, if the scalar is made of constant arrays alone. */
Scalar *evaluated(Tracer *tracer, Scalar *scalar);
/* The same number, as an expression that is not deep. */
Scalar *shallow(Tracer *tracer, Scalar *scalar);

/* ---- tensor.c ---- */

Tensor *copy_tensor(Tracer *tracer, const Tensor *tensor);
Tensor *absent_like(Tracer *tracer, const Tensor *model);
/* The same elements, in a tensor that is no view and has no derivatives. */
Tensor *fresh_copy(Tracer *tracer, Tensor *tensor);
Scalar *element_of(Tracer *tracer, const Tensor *tensor, Scalar *const *indices);
/* The element at the axes of a shape that the tensor broadcasts to. */
Scalar *broadcast_element(Tracer *tracer, const Tensor *tensor, Shape shape);
Scalar *cast_element(Tracer *tracer, Scalar *element, Dtype dtype);
bool is_contiguous_tensor(const Tensor *tensor);
Shape broadcast_together(Tracer *tracer, Shape left, Shape right);
Dtype promote_dtypes(Dtype left, Dtype right);
Dtype dtype_of_sort(Sort sort);
int category_of(Dtype dtype);

/* ---- changes.c ---- */

/* The tensor as it is now, after all changes in place. */
Tensor *refreshed(Tracer *tracer, Tensor *tensor);
/* The tensor as it is now, for good. */
Tensor *frozen(Tracer *tracer, Tensor *tensor);
bool may_overlap_itself(const Tensor *tensor);
void write_tensor(Tracer *tracer, Tensor *self, Tensor *value);
void set_contents(Tracer *tracer, Cell *cell, Tensor *contents);
typedef VECTOR(Cell *) Cells;
/* Adds the cells from before `first_cell` that were written since there were `first_write`. */
void find_changed_cells(Tracer *tracer, int first_write, int first_cell, Cells *cells);
/* For a result that is `source` on some paths: unless that is new, neither may change from now on.
 */
void note_alias(Tensor *result, const Tensor *source, int first_cell);

/* ---- numbers.c ---- */

int64_t known_int(Tracer *tracer, Datum datum, const char *what);
/* Gives two numbers one sort. */
void unify_numbers(Tracer *tracer, Scalar **left, Scalar **right);
Scalar *as_float(Tracer *tracer, Scalar *number);
Datum number_primitive(Tracer *tracer, const Instruction *instruction, const Datum *inputs);

/* ---- lists.c ---- */

Data items_of(Tracer *tracer, Datum list);
/* With `function` applied to each tensor in it. */
Datum map_tensors(Tracer *tracer, Datum datum, Tensor *(*function)(Tracer *, Tensor *));
Shape known_ints(Tracer *tracer, Datum list, const char *what);
Shape known_sizes(Tracer *tracer, Datum list);
Data only(Tracer *tracer, Datum datum);
Datum list_with_rows(Tracer *tracer, Data items, Tensor *rows, bool is_open);
int wrapped_dim(Tracer *tracer, int64_t dim, int rank);
Datum list_primitive(Tracer *tracer, const Instruction *instruction, const Datum *inputs);

/* ---- primitives.c ---- */

Datum run_primitive(Tracer *tracer, const Instruction *instruction, const Datum *inputs);
bool is_present(Datum gradient);
Datum absent_datum(Tracer *tracer, Datum model);
/* Undoes broadcasting and promotion. */
Tensor *fit_gradient(Tracer *tracer, Tensor *gradient, Dtype dtype, Shape shape);
/* Its transpose. */
Tensor *spread_tangent(Tracer *tracer, Tensor *tangent, const Tensor *model);
const char *datum_text(Tracer *tracer, Datum datum);

/* ---- run.c ---- */

typedef struct {
    Datum *registers;
    bool is_conditional; /* the code is under a condition that is not known */
} Activation;

Data run_traced(Tracer *tracer, const Function *function, Data arguments);
/* False if it raises, which it may only if it is conditional. */
bool trace_block(Tracer *tracer, Activation *activation, const Block *block, Data *results);
void set_registers(Activation *activation, Values values, const Datum *data);

/* ---- branch.c ---- */

Branch *open_branch(Tracer *tracer, Scalar *condition);
/* Each side is traced between these two. */
void enter_branch(Tracer *tracer, Branch *branch, int side);
void leave_branch(Tracer *tracer, Branch *branch, int side);
Tensor *merge_tensors(Tracer *tracer, Branch *branch, Tensor *if_true, Tensor *if_false);
/* Cells from `first_cell` on were made inside the branch. */
Datum merge_data(Tracer *tracer, Branch *branch, Datum if_true, Datum if_false, int first_cell);
bool same_datum(Datum left, Datum right);
void close_branch(Tracer *tracer, Branch *branch);
bool trace_branch(Tracer *tracer, Activation *activation, const Instruction *instruction,
                  Scalar *condition, Data *results);

/* ---- scan.c ---- */

/* What is traced until it is closed is one step of the loop. */
Scan *open_scan(Tracer *tracer, Recurrence *recurrence);
Recurrence *new_recurrence(Tracer *tracer, Scalar *counter, Scalar *count, bool is_reversed);
Tensor *new_carried(Tracer *tracer, const Scan *scan, const Tensor *model, bool is_active);
/* The same tensor. If it is a small view of a large one that a loop carries, its elements are an
 * array of their own, so that a backward pass need keep only that for each step. */
Tensor *as_excerpt(Tracer *tracer, Tensor *tensor);
/* Sets the `final` of each passage, and the `stack` of each stacking. */
void close_scan(Tracer *tracer, Scan *scan);
/* What the tensor was in each step of a closed scan. */
Tensor *history_of(Tracer *tracer, Scan *scan, Tensor *row);
void append_steps(Tracer *tracer, Tape steps);

/* ---- arrival.c ---- */

/* A gradient or a tangent. */
typedef struct {
    Tensor *tensor; /* NULL if it never arrives */
    Scalar *when;
    bool is_settled;     /* it is zeros whenever it does not arrive, and not just anything */
    Tensor *when_by_row; /* for the stack of a loop; or NULL */
} Arrival;

/* It always arrives, unless the tensor is NULL or absent. */
Arrival arrival_of(Tracer *tracer, Tensor *tensor);
/* The maps go by the identities of tensors. */
Arrival find_arrival(Tracer *tracer, const Map *arrivals, const Tensor *tensor);
void set_arrival(Tracer *tracer, Map *arrivals, const Tensor *tensor, Arrival arrival);
/* With zeros whenever it does not arrive. The model is needed only if it never does. */
Tensor *settled(Tracer *tracer, Arrival arrival, const Tensor *model);
Arrival settled_arrival(Tracer *tracer, Arrival arrival);
Scalar *either_arrives(Tracer *tracer, Scalar *first, Scalar *second);
Arrival add_arrivals(Tracer *tracer, Arrival first, Arrival second);
/* Each must have been settled within its side. */
Arrival merge_arrivals(Tracer *tracer, Branch *branch, Arrival if_true, Arrival if_false);
/* Checks between these two count only if `when` holds. */
Branch *open_guard(Tracer *tracer, Scalar *when);
void close_guard(Tracer *tracer, Branch *guard);

Tensor *flag_tensor(Tracer *tracer, Scalar *when);

/* An arrival that a loop passes from step to step. */
typedef struct {
    const Tensor *model;
    Arrival first;
    bool is_fitful; /* it is known neither to arrive in every step, nor in none */
    int position;   /* among the passages, or -1 */
    Scalar *next;   /* whether it arrives in the following step */
} Relay;

Arrival enter_relay(Tracer *tracer, Scan *scan, Relay *relay, const char *name);
/* Returns whether the step must be traced again. */
bool leave_relay(Tracer *tracer, Scan *scan, Relay *relay, Arrival next);
/* Once the scan is closed. */
Arrival finish_relay(Tracer *tracer, const Scan *scan, const Relay *relay);

/* ---- loop.c ---- */

bool trace_loop(Tracer *tracer, Activation *activation, const Instruction *instruction,
                Data *variables);

/* ---- calls.c ---- */

/* The body of a C function is its reference. */
const Program *program_of(Tracer *tracer, Op *op);
Tensor *without_identity(Tracer *tracer, Tensor *tensor);
/* With a dimension in another place. */
Tensor *moved(Tracer *tracer, Tensor *tensor, Datum from, Datum to);
/* The arguments of a taped call that have derivatives which its results depend on. */
Mask active_arguments(Tracer *tracer, Op *op, Data arguments);
/* Fails unless the op's entry has a formula for each of those. */
const Program *entry_for(Tracer *tracer, const TapeStep *step, Mask arguments);

/* ---- elementwise.c, kernels.c and transforms.c ---- */

/* Expands the tensors among them, where the op's derivative needs that. */
void spread_operands(Tracer *tracer, const Op *op, Data arguments);
Data trace_elementwise(Tracer *tracer, Op *op, Data arguments);
typedef Data TracedKernel(Tracer *tracer, const Datum *arguments);
/* NULL unless the op is one of the few that references are written in. */
TracedKernel *find_traced_kernel(const Op *op);
Data trace_transform(Tracer *tracer, Op *op, Data arguments);

/* ---- reverse.c ---- */

/* What the op's entry gives for the wanted arguments, one datum each, from a seed for each result.
 */
Data run_gradients(Tracer *tracer, const TapeStep *step, Mask wanted, Data seeds);

#endif
