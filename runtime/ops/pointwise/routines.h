/* The inner loops of the ops on the binary form of numbers. */
#ifndef DERIVC_OPS_POINTWISE_ROUTINES_H
#define DERIVC_OPS_POINTWISE_ROUTINES_H

#include "loops/routines.h"

DV_ROUTINE(step_towards, void *result, const void *starts, const void *goals, int64_t count)

#endif
