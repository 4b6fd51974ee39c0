/* Ahead-of-time differentiation: a straight stretch of a composite op becomes one node.
 *
 * The stretch becomes an internal op. It returns, after its results, the tensors that its backward
 * pass needs, and those are differentiable like any others. So its entry is an ordinary one, and
 * right to any order.
 *
 * Where one result feeds another, part of its gradient arises inside the backward pass. For a user
 * who asks for that gradient, a second pass stops at such a result, and gives what reached it. */
#ifndef DERIVC_OPTIMISE_REGION_H
#define DERIVC_OPTIMISE_REGION_H

#include "differentiate/vjp.h"
#include "optimise/optimise.h"

/* What the backward pass has to work with. */
typedef struct {
    Values returned;       /* the region's results, and then what it saves */
    const bool *is_seeded; /* by ids: those of them that may get a gradient */
    Instructions replayed; /* they give the other values that it reads */
} Checkpoint;

/* ---- backward.c ---- */

/* A function of a FormulaLayout with a result for each parameter in `*targets`, which it sets. It
 * stops at the region's results in `stops`, which count as parameters after the last. NULL if it
 * cannot be made. */
Function *differentiate_region(Spec *spec, const Function *forward, const Checkpoint *checkpoint,
                               Mask stops, Mask *targets);

/* ---- flow.c ---- */

/* A tensor that one op would save. The use has no positions yet. */
typedef struct {
    Value *value;
    Use use;
} Saving;

/* The arrays go by the ids of values. */
typedef struct {
    const Mask *sources; /* the parameters and the stops that its gradient reaches */
    Mask *sinks;         /* the returned values whose gradients reach it, itself included */
    VECTOR(Saving) savings;
} Flow;

Flow find_flow(Spec *spec, const Function *forward, Values returned, Mask stops);
/* The flow is that of the checkpoint's returned values. It leaves the stages to the caller. */
Region *describe_region(Spec *spec, const Function *forward, const Checkpoint *checkpoint,
                        const Flow *flow);

/* ---- pinned.c, checkpoint.c ---- */

typedef enum { NEEDS_NOTHING, NEEDS_METADATA, NEEDS_VALUES, NEEDS_EXACT_VALUES } Need;

/* By ids: the values that must be saved if they are needed. The flow is that of the results, and
 * `needs` are those of the gradient formulas. */
const bool *find_pinned(Spec *spec, const Function *forward, const Flow *flow, const Need *needs);
/* Decides what to save and what to compute again, for a backward pass with those stops or with
 * none. False if there is no such pass. */
bool choose_checkpoint(Spec *spec, const Function *forward, Mask stops, Checkpoint *checkpoint);

#endif
