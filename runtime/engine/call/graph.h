/* Recording the graph of reverse mode. */
#ifndef DERIVC_ENGINE_CALL_GRAPH_H
#define DERIVC_ENGINE_CALL_GRAPH_H

#include "engine/call/autograd.h"
#include "heap/graph.h"
#include "heap/memory.h"

/* The gradients of a pass, or the tangents of an op, follow the arguments and results. */
enum { DV_MAX_FORMULA_INPUTS = 2 * DV_MAX_PARAMETERS + DV_MAX_RETURNS + 2 };

/* ---- Recording ---- */

/* The order of a new node whose newest input has the given one. */
uint64_t dv_next_order(uint64_t newest_input);
const char *dv_node_name_of_op(const dv_op *op);
/* The parameters that gradients and tangents pass through, or fail in, as a mask. */
uint32_t dv_differentiable_parameters(const dv_op *op);

static inline uint32_t dv_differentiable_among(const dv_op *op, uint32_t parameters) {
    bool have_formulas = op->derivative && !(parameters & ~op->derivative->inputs);
    return have_formulas ? parameters : parameters & dv_differentiable_parameters(op);
}

static inline bool dv_is_differentiable_result(const dv_op *op, int index,
                                               const dv_tensor *result) {
    return dv_dtype_is_differentiable(result->dtype) &&
           (!op->derivative || (op->derivative->outputs & dv_bit(index)));
}

static inline const dv_region_info *dv_region_of(const dv_node *node) {
    return node->op && node->op->derivative ? node->op->derivative->region : NULL;
}

/* The other outputs of the node that are computed from that one, as a mask. */
static inline uint32_t dv_dependents_of(const dv_node *node, int64_t output) {
    const dv_region_info *region = dv_region_of(node);
    return region && region->dependents ? region->dependents[output] : 0;
}

/* Hands out the bytes of a node's allocation. */
typedef struct {
    char *block;
    size_t used;
} dv_carver;

static inline size_t dv_carved_size(size_t size) {
    return dv_align_up(size, sizeof(int64_t));
}

static inline void *dv_carve(dv_carver *carver, size_t size) {
    void *part = carver->block + carver->used;
    carver->used += dv_carved_size(size);
    return part;
}

/* ---- Saved values ---- */

static inline uint64_t dv_version_of(const dv_tensor *tensor) {
    return tensor->storage ? atomic_load(&tensor->storage->version) : 0;
}

/* The bytes that dv_save_values will carve, and a mask of the arguments and results that it keeps.
 */
size_t dv_saved_size(const dv_invocation *call, uint32_t wanted, uint64_t *positions);
/* Keeps what the gradients of `wanted` read. The results have their history already. It copies
 * what others can change; if that fails the scope, the node is still whole. */
void dv_save_values(dv_scope *scope, dv_node *node, dv_carver *carver, const dv_invocation *call,
                    uint32_t wanted, uint64_t positions);
/* Adds the tangents, which are computed after recording, to the saved results. */
void dv_save_result_tangents(dv_node *node, const dv_invocation *call);
const char *dv_saved_name(const dv_node *node, const dv_snapshot *snapshot);
/* Stores the arguments and results in `in`, unless one in `positions` that `wanted` needs has been
 * changed. With no positions, zeros stand for those that have elements, which may have been freed.
 */
bool dv_load_saved(dv_scope *scope, const dv_node *node, uint32_t wanted, uint64_t positions,
                   dv_value *in);

#endif
