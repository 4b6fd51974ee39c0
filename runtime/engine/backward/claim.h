/* What a pass needs of the tensors that a node has saved, and when those can go. */
#ifndef DERIVC_ENGINE_BACKWARD_CLAIM_H
#define DERIVC_ENGINE_BACKWARD_CLAIM_H

#include "engine/backward/schedule.h"

/* The masks are of the uses of a dv_region_info. Any other node has one use, if it saves elements.
 */
typedef struct {
    uint32_t all; /* those for which the node has saved something */
    uint32_t taken;
    uint64_t positions; /* the arguments and results whose elements the pass relies on */
} dv_claim;

dv_claim dv_claim_in_region(const dv_node *node, const dv_slot *slots, uint32_t wanted);

static inline dv_claim dv_claim_for(const dv_node *node, const dv_slot *slots, uint32_t wanted) {
    if (dv_region_of(node))
        return dv_claim_in_region(node, slots, wanted);
    return (dv_claim){node->saves_elements, node->saves_elements, UINT64_MAX};
}

/* Fails if an earlier pass has spent any of it. Of two that would each do so, one gets past this.
 */
bool dv_take_claim(dv_scope *scope, dv_node *node, dv_claim claim, bool retains_graph);
/* After a pass that does not retain the graph: frees the saved tensors if no use is left. */
void dv_spend_claim(dv_node *node, dv_claim claim);

#endif
