/* Shapes a function of elements so that a C compiler can vectorise the loop around it. */
#ifndef DERIVC_OPTIMISE_SCHEDULE_H
#define DERIVC_OPTIMISE_SCHEDULE_H

#include "optimise/optimise.h"

/* Branches become selections, and what does not depend on an element moves before the loop. A
 * branch on such a value stays if its sides are costly, and gets a variant of the loop for each. */
Fusion *schedule_fusion(Arena *arena, Function *function);

#endif
