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

/* Whether it has so few elements, each so cheap, that they are best kept apart. */
bool is_small(const Array *array);
/* From the arrays that are not small to a Fate. The roots are stored. */
Map plan_arrays(Graph *graph, Arrays roots);

#endif
