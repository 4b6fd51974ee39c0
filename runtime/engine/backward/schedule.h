/* The nodes of one backward pass, in the order in which they run. */
#ifndef DERIVC_ENGINE_BACKWARD_SCHEDULE_H
#define DERIVC_ENGINE_BACKWARD_SCHEDULE_H

#include "engine/call/graph.h"

/* Where the gradient of one output of a node gathers. */
struct dv_slot {
    dv_tensor *gradient; /* owned; NULL for zero */
    bool is_wanted;      /* its node runs, or it is kept */
    bool is_kept;        /* the caller asked for it */
};

typedef struct {
    dv_node *node;
    int64_t first_slot;
    bool runs;
    bool is_kept; /* one of its slots is */
} dv_step;

typedef struct {
    dv_step *steps;
    int64_t step_count;
    int64_t step_capacity;
    dv_slot *slots;
    int64_t slot_count;
    uint64_t oldest; /* nodes of a lower order are left out */
} dv_schedule;

/* Plans the gradients of `inputs`, or of all leaves if that is NULL. It borrows the nodes from the
 * outputs, and must be freed even after a failure. */
bool dv_plan_schedule(dv_scope *scope, dv_schedule *schedule, dv_tensors outputs,
                      const dv_tensors *inputs);
void dv_free_schedule(dv_schedule *schedule);

/* These three give NULL if the node is not listed. The first does without its hint. */
const dv_step *dv_search_for_step(const dv_schedule *schedule, const dv_node *node);

static inline const dv_step *dv_find_step(const dv_schedule *schedule, const dv_node *node) {
    int64_t hint = atomic_load_explicit(&node->place, memory_order_relaxed);
    return hint < schedule->step_count && schedule->steps[hint].node == node
               ? &schedule->steps[hint]
               : dv_search_for_step(schedule, node);
}

static inline dv_slot *dv_find_slot(const dv_schedule *schedule, dv_history history) {
    if (!history.node || history.node->order < schedule->oldest)
        return NULL;
    const dv_step *step = dv_find_step(schedule, history.node);
    return step ? &schedule->slots[step->first_slot + history.output] : NULL;
}

/* NULL if the pass has no use for that gradient. */
static inline dv_slot *dv_wanted_slot(const dv_schedule *schedule, dv_history history) {
    dv_slot *slot = dv_find_slot(schedule, history);
    return slot && slot->is_wanted ? slot : NULL;
}

#endif
