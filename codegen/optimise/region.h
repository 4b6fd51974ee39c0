/* Ahead-of-time differentiation: a straight stretch of a composite op becomes one node.
 *
 * The stretch becomes an internal op. It returns, after its results, the tensors that its backward
 * pass needs, and those are differentiable like any others. So its entry is an ordinary one, and
 * right to any order. */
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

/* By the ids of values: those of `sources` that a gradient of it passes through, as a mask. */
const Mask *find_sources(Arena *arena, const Function *forward, Values sources);

/* What the backward pass has to work with. */
typedef struct {
    Values returned;       /* the region's results, and then what it saves */
    const bool *is_seeded; /* by ids: those of them that may get a gradient */
    Nodes replayed;        /* they give the other values that it reads */
} Checkpoint;

/* A function of a Frame with a result for each parameter in `*inputs`, which it sets. NULL if it is
 * too large. */
Function *differentiate_region(Spec *spec, const Function *forward, const Checkpoint *checkpoint,
                               Mask *inputs);

/* ---- checkpoint.c ---- */

/* Decides what to save and what to compute again. False if the backward pass is too large. */
bool choose_checkpoint(Spec *spec, const Function *forward, Checkpoint *checkpoint);

#endif
