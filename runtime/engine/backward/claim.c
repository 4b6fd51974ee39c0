#include "engine/backward/claim.h"

/* The node's `spent` has the uses that are taken, and above those the ones that are done with. */
enum { DONE = DV_MAX_USES };

dv_claim dv_claim_in_region(const dv_node *node, const dv_slot *slots, uint32_t wanted) {
    uint32_t recorded = 0;
    uint32_t seeded = 0;
    for (int64_t i = 0; i < node->edge_count; i++)
        recorded |= dv_bit(node->edges[i].parameter);
    for (int i = 0; i < node->output_count; i++)
        seeded |= slots[i].gradient ? dv_bit(i) : 0;
    const dv_region_info *region = dv_region_of(node);
    dv_claim claim = {0};
    for (int i = 0; i < region->use_count; i++) {
        const dv_use *use = &region->uses[i];
        if (!(use->reads_for & recorded))
            continue;
        claim.all |= dv_bit(i);
        if (use->outputs & seeded && use->inputs & wanted)
            claim.taken |= dv_bit(i);
        if (use->outputs & seeded && use->reads_for & wanted)
            claim.positions |= use->positions;
    }
    return claim;
}

bool dv_take_claim(dv_scope *scope, dv_node *node, dv_claim claim, bool retains_graph) {
    if (!claim.taken ||
        !(claim.taken &
          (retains_graph ? atomic_load(&node->spent) : atomic_fetch_or(&node->spent, claim.taken))))
        return true;
    dv_fail(scope, DV_ERROR_AUTOGRAD,
            "an earlier backward pass freed the saved tensors; give that pass DV_RETAIN_GRAPH, or "
            "build the graph again");
    return false;
}

void dv_spend_claim(dv_node *node, dv_claim claim) {
    uint64_t done = claim.taken;
    if (done && done != claim.all)
        done |= atomic_fetch_or(&node->spent, done << DONE) >> DONE;
    if (done && done == claim.all)
        dv_release_snapshots(node);
}
