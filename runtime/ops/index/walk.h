/* Visiting the elements of an index, each with the element that it names in another tensor. */
#ifndef DERIVC_OPS_INDEX_WALK_H
#define DERIVC_OPS_INDEX_WALK_H

#include "ops/support.h"

/* The operands of a walk. The last runs in step with the indices. */
enum { DV_INDEXED, DV_INDICES, DV_IN_STEP };

/* The elements that name one place come in their order along the indexed dimension. */
typedef struct {
    dv_iterator run;
    int64_t jump; /* the bytes between the places that two neighbouring numbers name */
} dv_index_walk;

typedef struct {
    char *data[DV_IN_STEP + 1];
    int64_t step[DV_IN_STEP + 1];
    int64_t length, jump;
} dv_index_run;

/* A copy, which a compiler can keep in registers since no store to an element can change it. */
static inline dv_index_run dv_current_run(const dv_index_walk *walk) {
    const dv_iterator *run = &walk->run;
    return (dv_index_run){{run->data[0], run->data[1], run->data[2]},
                          {run->step[0], run->step[1], run->step[2]},
                          run->length,
                          walk->jump};
}

#define DV_IN_STEP_AT(type, run, i) DV_AT(type, run, DV_IN_STEP, i)
#define DV_INDEXED_AT(type, run, i) \
    (*(type *)(&DV_AT(char, run, DV_INDEXED, i) + DV_AT(int64_t, run, DV_INDICES, i) * (run).jump))

/* As dv_checked_indices, but a dimension along which the index is expanded has size 1. */
dv_tensor *dv_distinct_indices(dv_scope *scope, dv_tensor *index, const dv_tensor *indexed,
                               int64_t dim);

/* Walks `shape`, which has elements, and to which `indices` broadcast. The other two tensors have
 * its rank and cover it, but for `indexed` along `dim`. With `by_lines`, or where that is faster,
 * each run is a whole line along `dim`. */
void dv_start_walk(dv_scope *scope, dv_index_walk *walk, dv_ints shape, dv_tensors operands,
                   int64_t dim, bool by_lines);

#endif
