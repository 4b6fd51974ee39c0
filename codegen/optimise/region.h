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

#include "optimise/rewrite.h"

/* What a node of a region is. All but the last can run again in the backward pass. */
typedef enum {
    STEP_PASSIVE, /* it calls no op */
    STEP_VIEW,
    STEP_ELEMENTWISE,
    STEP_OTHER,
} Step;

Step step_of(const Node *node);

/* ---- reverse.c ---- */

/* By the ids of values: whether a gradient of it can reach a parameter. */
const bool *find_active_values(Arena *arena, const Function *forward);

/* Per item of `values`: the others whose gradients pass through it. */
const Mask *find_dependents(Arena *arena, const Function *forward, Values values);

/* What the backward pass has to work with. */
typedef struct {
    Values returned;       /* the region's results, and then what it saves */
    const bool *is_seeded; /* by ids: those of them that may get a gradient */
    Nodes replayed;        /* they give the other values that it reads */
} Checkpoint;

/* A function of a Frame with a result for each parameter in `*targets`, which it sets. It stops at
 * the region's results in `stops`, which count as parameters after the last. NULL if it is too
 * large. */
Function *differentiate_region(Spec *spec, const Function *forward, const Checkpoint *checkpoint,
                               Mask stops, Mask *targets);

/* ---- checkpoint.c ---- */

/* Decides what to save and what to compute again, for a backward pass with those stops or with
 * none. False if that is too large. */
bool choose_checkpoint(Spec *spec, const Function *forward, Mask stops, Checkpoint *checkpoint);

#endif
