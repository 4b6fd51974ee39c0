/* Computes for each gradient only what it needs, which also decides what is saved for it. */
#ifndef DERIVC_OPTIMISE_GUARD_H
#define DERIVC_OPTIMISE_GUARD_H

#include "optimise/optimise.h"

/* Puts each node of a function of a Frame under the condition that a gradient which needs it is
 * wanted, and removes dead code. A node that is there only for its effect serves the targets in its
 * item of `owners`, or all of them if that is NULL. */
void guard_gradients(Arena *arena, Function *function, const Derivative *derivative, Mask targets,
                     const Mask *owners);

#endif
