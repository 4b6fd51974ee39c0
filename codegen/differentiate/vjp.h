/* The one differentiator. It adds a function's backward pass to another function: the entries of
 * the ops that it calls, inlined from the last to the first. It knows no derivative itself.
 *
 * Start it, give it the values of the forward function and the gradients of its results, and sweep.
 */
#ifndef DERIVC_DIFFERENTIATE_VJP_H
#define DERIVC_DIFFERENTIATE_VJP_H

#include "analyse/analyse.h"

/* What an instruction of the forward function is. All but the last are cheap to run again. */
typedef enum {
    STEP_PASSIVE, /* it calls no op */
    STEP_VIEW,
    STEP_ELEMENTWISE,
    STEP_OTHER,
} Step;

Step step_of(const Instruction *instruction);
/* Whether the instruction takes a known item from the list that a call gave. */
bool is_item_of_call(const Instruction *instruction);

/* How a gradient gets the shape and the dtype of its value. */
typedef enum {
    FIT_TO_VALUES,
    /* An elementwise result is not asked, so that no fusion need store it: its operands are. The
     * function must have no branch that gives a tensor, and no complex Scalar. */
    FIT_TO_OPERANDS,
    /* The function is elementwise throughout. Gradients keep the shape of its results, and whoever
     * takes them sums them once. */
    FIT_AT_THE_END,
} Fitting;

/* Why a function cannot be differentiated; all zero if it can. */
typedef struct {
    Span span;
    const char *reason;
} Obstacle;

typedef struct Vjp Vjp;

/* `forward` is simplified, and `sources` are as `find_sources` gives them. `flags` has a bool of
 * the new function per source, which says whether its gradient is wanted. */
Vjp *start_vjp(Spec *spec, Rewriter *rewriter, const Function *forward, const Mask *sources,
               Values flags, Fitting fitting);

/* A simplified copy in which the composites that gradients pass through are inlined, as far as they
 * can be. Its parameter `first + i` is a source if `chosen` has that bit. NULL if it is too large.
 */
Function *inline_active_composites(Spec *spec, const Function *function, int first, Mask chosen);

/* ---- The values of the forward function. What is never read is not computed. ---- */

void set_primal(Vjp *vjp, const Value *value, Value *primal);
/* Computes the instructions' values again from those that are set. */
void replay(Vjp *vjp, Instructions instructions);
Value *primal_of(const Vjp *vjp, Value *value);

/* ---- Gradients, each of which may be absent ---- */

typedef enum {
    SEED_ADDS,
    SEED_RARELY_ADDS, /* it is expected to be absent */
    /* For a value that is a source: the pass goes on from this alone, and what reaches the value
     * from its uses is its gradient. */
    SEED_REPLACES,
} SeedKind;

void seed(Vjp *vjp, const Value *value, Value *gradient, SeedKind kind);
/* For FIT_AT_THE_END: the gradient of a value that a side of a branch does not read. */
void set_zeros(Vjp *vjp, Value *zeros);
Obstacle sweep(Vjp *vjp);
/* Of a source, after the sweep; NULL if none can reach it. */
Value *gradient_of(const Vjp *vjp, const Value *source);

#endif
