/* What can be worked out about the IR without changing it. */
#ifndef DERIVC_ANALYSE_ANALYSE_H
#define DERIVC_ANALYSE_ANALYSE_H

#include "model/spec.h"

/* ---- properties.c: the only ops that the generator knows by name ---- */

typedef enum {
    ROLE_NONE,
    ROLE_COPY, /* these four give a tensor shaped like their first argument */
    ROLE_ZEROS,
    ROLE_ONES,
    ROLE_FULL,
    ROLE_NEW_ZEROS, /* zeros of some other shape */
    ROLE_RANDOM,
} Role;

typedef struct Properties {
    const char *names;
    /* Sets of argument positions, as digits, separated by spaces: the op is linear in each set
     * together while the others stay fixed. "" is linear in none, and NULL is not known. */
    const char *linear;
    const char *metadata; /* positions of the tensors whose elements it does not read */
    Role role;
} Properties;

static inline Mask positions(const char *digits) {
    Mask mask = 0;
    for (; *digits; digits++)
        mask |= bit(*digits - '0');
    return mask;
}

/* Once every op is declared. An in-place op has the properties of its functional form. */
void assign_properties(Spec *spec);
/* Never NULL. */
const Properties *op_properties(const Op *op);
const Properties *opaque_properties(const Spec *spec, const char *name);
/* Whether the op is known to change nothing, and to draw no random numbers. */
bool op_is_pure(Spec *spec, Op *op);
/* Whether its role is one of the four that keep the first argument's shape. */
bool is_copy_or_fill(Op *op);
bool is_reduction(const Op *op);
/* Whether the runtime itself calls the op. */
bool is_needed_by_runtime(const Op *op);

/* ---- reads.c ---- */

/* The parameters whose gradients need a value; for a function that is no gradient, all or none. */
typedef struct {
    Mask values;
    Mask metadata;
} Reads;

/* One per parameter of a function without calls. `wanted` is the position of the first flag of a
 * Frame, or -1; `targets` are the parameters whose gradients the function gives. */
const Reads *find_reads(Spec *spec, const Function *function, int wanted, Mask targets);
typedef struct {
    Values whole;
    Values metadata;
} SavedTensors;

/* The arguments and results that one gradient formula saves, as parameters of its function. */
SavedTensors find_saved_tensors(Spec *spec, const Op *op, const Formula *formula);
/* The tensor parameters of which the op reads only shapes and dtypes. */
Mask op_metadata_parameters(Spec *spec, Op *op);

/* ---- reduced.c ---- */

/* By the ids of values. It is only a guess, fit for choices that change no result. */
const bool *find_reduced_values(Arena *arena, const Function *function);

/* ---- order.c ---- */

/* An op with no entry that this one's gradient would have to be differentiated through, or NULL. */
const Op *find_first_order_cause(Spec *spec, Op *op);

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
    Mask sources;        /* those that flow into it */
    const Node *culprit; /* where it became non-linear */
    Cause cause;
} Linearity;

/* One per result of a function without calls. Parameter `first + i` is source `i`, if `sources` has
 * that bit. */
const Linearity *find_linearity(Spec *spec, const Function *function, int first, Mask sources);

/* ---- lint.c ---- */

/* The function with its calls inlined; NULL, after an error, if it is too large. */
const Function *without_calls(Spec *spec, const Function *function, Span span);
/* The rules about what an entry's formulas mean, and about what is missing from it. */
void lint_derivative(Spec *spec, Derivative *derivative);
/* Finds entries for ops that PyTorch would differentiate through their implementation. */
void lint_composites(Spec *spec);

/* ---- saving.c ---- */

/* The formula is a gradient's, and has no mistake. */
void check_saving(Spec *spec, const Derivative *derivative, const Formula *formula);

#endif
