/* What becomes of each array. */
#ifndef DERIVC_NEST_PLAN_H
#define DERIVC_NEST_PLAN_H

#include "nest/array.h"

typedef enum {
    FATE_SCALARS, /* each element is an expression of its own */
    FATE_INLINED, /* its formula becomes part of those that read it */
    FATE_STORED,
} Fate;

/* The roots and all that they are computed from, each after its sources, and otherwise in the order
 * in which they were made. It leaves out the keys of `done`, and what only those need. */
Arrays order_arrays(Graph *graph, Arrays roots, const Map *done);

typedef struct {
    Map fates;
    Mask vector_counts; /* arrays of so many elements are not scalars, though they are small */
} ArrayPlan;

/* Whether it has so few elements, each so cheap, that they are best kept apart. */
bool is_small(const Array *array);
/* The roots are not inlined. */
ArrayPlan plan_arrays(Graph *graph, Arrays roots);
Fate fate_of(const ArrayPlan *plan, const Array *array);

#endif
