/* What can be worked out about the IR without changing it. */
#ifndef DERIVC_ANALYSE_ANALYSE_H
#define DERIVC_ANALYSE_ANALYSE_H

#include "ir/rewrite.h"
#include "model/spec.h"

/* ---- effects.c ---- */

/* The op's script, simplified. NULL if it has none, or that is too large. */
const Function *op_body(Spec *spec, Op *op);
/* Whether the op is known to change nothing, and to draw no random numbers. */
bool op_is_pure(Spec *spec, Op *op);
/* These two suit `find_instruction`. */
bool is_impure_call(const Instruction *instruction, void *spec);
bool is_random_call(const Instruction *instruction, void *spec);
/* A rewriter in which equal calls of a pure op become one. */
Rewriter start_sharing_rewriter(Spec *spec, const Function *model);
/* The inputs of an entry that says `auto_linear`; else 0. */
Mask declared_linear_inputs(const Op *op);
/* Whether a call can give way to the op's script: the op has no entry and no other form, changes no
 * tensor, and repeats no lone size. Its `dtypes` are then not checked. */
bool is_only_its_body(const Op *op);

/* ---- activity.c ---- */

/* Whether a gradient of the instruction's outputs goes on to that input, or would if a formula
 * existed. */
bool passes_gradient(Spec *spec, const Instruction *instruction, int input);
/* By the ids of values: the sources that its gradient can reach. `given` has a bit for each value
 * that is a source, and gradients go no further than those. */
const Mask *find_sources(Spec *spec, const Function *function, const Mask *given);
/* Such a `given`, in which parameter `first + i` is source `i`, if `chosen` has that bit. */
Mask *parameters_as_sources(Arena *arena, const Function *function, int first, Mask chosen);
/* The results whose gradients can reach a parameter. */
Mask find_active_results(Spec *spec, const Function *function);

static inline bool is_active(const Mask *sources, const Value *value) {
    return !is_constant(value) && sources[value->id];
}

/* ---- jumps.c ---- */

/* By the ids of values: whether a change in its last bit may change a result by much more. */
const bool *find_jumps(Spec *spec, const Function *function);
/* The same for the op's tensor parameters. */
Mask op_jumps(Spec *spec, Op *op);
/* Whether the op is elementwise and rounds nothing, so that it gives the same bits in any fusion.
 */
bool is_exact(const Op *op);

/* ---- reads.c ---- */

/* The parameters whose gradients need a value; for a function that is no gradient, all or none. */
typedef struct {
    Mask values;
    Mask metadata;
} Reads;

/* One per parameter of a function without calls. `wanted` is the position of the first flag of a
 * FormulaLayout, or -1; `targets` are the parameters whose gradients the function gives. */
const Reads *find_reads(Spec *spec, const Function *function, int wanted, Mask targets);
typedef struct {
    Values whole;
    Values metadata;
} SavedTensors;

/* The arguments and results that one gradient formula saves, as parameters of its function. */
SavedTensors find_saved_tensors(Spec *spec, const Op *op, const Formula *formula);
/* Whether the function so much as mentions its parameter. */
bool reads_parameter(Arena *arena, const Function *function, int index);
/* For an instruction that is no op: the Facts that a lint guesses from its name. Never NULL. */
const Facts *guessed_facts(const Spec *spec, const Instruction *instruction);
/* The tensor parameters of which the op reads only shapes and dtypes. */
Mask op_metadata_parameters(Spec *spec, Op *op);

/* ---- reduced.c ---- */

/* By the ids of values. It is only a guess, fit for choices that change no result. */
const bool *find_reduced_values(Arena *arena, const Function *function);
/* Likewise, the columns: tensors with one number for each row of those that they meet. A row is the
 * last dimension, or the last few. */
const bool *find_columns(Arena *arena, const Function *function);
/* Whether it calls a sum, a mean, a maximum or a minimum, and asks for no dtype. */
bool is_plain_reduction(const Instruction *instruction);
/* Of such a call; NULL if it reduces everything. */
Value *reduced_dims(const Instruction *reduction);
/* Whether it is such a call that may be over rows, and has a constant `keepdim`. */
bool reduces_rows(const Instruction *instruction);
/* Whether that is also true. */
bool gives_column(const Instruction *instruction);

/* ---- order.c ---- */

/* An op with no entry that this one's gradient would have to be differentiated through, or NULL. */
const Op *find_first_order_cause(Spec *spec, Op *op);

/* ---- surrogate.c ---- */

/* Whether the op's entry is a surrogate, or that of an op which it is differentiated through. */
bool has_surrogate_gradient(Arena *arena, const Op *op);

/* ---- linearity.c ---- */

/* How a value depends on the sources. */
typedef enum {
    DEGREE_ZERO,
    DEGREE_CONSTANT,
    DEGREE_LINEAR,
    DEGREE_UNKNOWN,
    DEGREE_NONLINEAR
} Degree;

typedef enum { BECAUSE_OF_FUNCTION, BECAUSE_OF_PRODUCT, BECAUSE_OF_CONSTANT_TERM } Cause;

typedef struct {
    Degree degree;
    Mask sources;               /* those that flow into it */
    const Instruction *culprit; /* where it became non-linear */
    Cause cause;
} Linearity;

/* One per result of a function without calls. Parameter `first + i` is source `i`, if `sources` has
 * that bit. */
const Linearity *find_linearity(Spec *spec, const Function *function, int first, Mask sources);

#endif
