/* How the loops of a kernel are arranged. */
#ifndef DERIVC_NEST_SCHEDULE_H
#define DERIVC_NEST_SCHEDULE_H

#include "nest/code.h"

/* The most points of the kept axes that one step of a reduction works on. */
enum { LARGEST_TILE = 10 };

typedef struct {
    Kernel kernel; /* with its axes merged where they can be, and with a place */
    int vector;    /* the axis of the innermost loop, or -1 if there is no axis */
    int lanes;     /* if that is reduced: how many partial results each point has */
    int unrolled;  /* if it is kept: the steps of the last reduced axis in one expression */
    int tiles[MAX_AXES];
    int tile_size; /* their product */
} Schedule;

/* It may add kernels to the sequence, which copy an operand into a better layout. */
Schedule schedule_kernel(Graph *graph, Sequence *sequence, Kernel *kernel);

/* The scalar with an index in place of each of the kernel's axes. */
Scalar *at_point(Graph *graph, const Kernel *kernel, Scalar *const *indices, Scalar *scalar);

static inline int64_t axis_size(const Kernel *kernel, int axis) {
    return kernel->axes[axis].variable->high + 1;
}

#endif
