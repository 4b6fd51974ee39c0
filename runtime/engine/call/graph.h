/* The graph that reverse mode records. */
#ifndef DERIVC_ENGINE_CALL_GRAPH_H
#define DERIVC_ENGINE_CALL_GRAPH_H

#include "engine/call/autograd.h"
#include "heap/memory.h"

/* Where the gradient of one tensor argument goes. */
typedef struct {
    dv_history target;
    int parameter;
    int64_t item; /* in a list */
} dv_edge;

/* One tensor result, differentiable or not. */
typedef struct {
    dv_ints shape;
    dv_dtype dtype; /* DV_NO_DTYPE for DV_NONE */
    int16_t result; /* the return that it is, or is an item of */
    bool is_sparse;
} dv_output;

/* A saved tensor. A node never points to the user's, which may later point back to it. */
typedef struct dv_snapshot {
    dv_tensor tensor;
    struct dv_snapshot *next;
    uint64_t version;
    int position;      /* among the parameters and returns */
    bool owns_history; /* false where the node has an edge to it, or is it */
} dv_snapshot;

typedef struct dv_slot dv_slot;

/* Starts an allocation that a node frees with itself: a hook, or the op of a custom function. */
typedef struct dv_attachment {
    struct dv_attachment *next;
    size_t size;
    /* If set, a pass calls it once the gradient of that output is complete. */
    void (*run)(dv_scope *scope, const struct dv_attachment *attachment, dv_slot *slot);
    int64_t output;
} dv_attachment;

/* Everything that a node points to, other nodes, storage and attachments aside, is in its own
 * allocation. */
struct dv_node {
    dv_references references;
    const dv_op *op; /* NULL in an accumulator */
    size_t size;
    uint64_t order; /* above that of its inputs, and of all that its thread made before */

    /* Hints for a pass, which another thread's pass may overwrite at any time. */
    atomic_ullong last_pass;
    atomic_llong place;

    dv_edge *edges;
    int64_t edge_count;
    dv_output *outputs;
    int64_t output_count;

    dv_value *saved;        /* per parameter and return; NULL if the op has no entry */
    dv_snapshot *snapshots; /* those that have elements, until they are freed */
    bool saves_elements;
    atomic_bool is_spent; /* a pass has taken on freeing the snapshots */

    dv_attachment *attachments;
    dv_node *next_unused;
};

/* The history of a leaf. */
typedef struct {
    dv_node node;
    atomic_bool is_locked;
    bool has_leaf;
    dv_tensor *gradient;
    dv_output output;
    int64_t sizes[];
} dv_accumulator;

/* The gradients of a pass, or the tangents of an op, follow the arguments and results. */
enum { DV_MAX_FORMULA_INPUTS = 2 * DV_MAX_PARAMETERS + DV_MAX_RETURNS + 1 };

/* ---- Recording ---- */

/* The order of a new node whose newest input has the given one. */
uint64_t dv_next_order(uint64_t newest_input);
const char *dv_node_name_of_op(const dv_op *op);
/* The parameters that gradients and tangents pass through, or fail in, as a mask. */
uint32_t dv_differentiable_parameters(const dv_op *op);

static inline bool dv_is_differentiable_result(const dv_op *op, int index,
                                               const dv_tensor *result) {
    return dv_dtype_is_differentiable(result->dtype) &&
           (!op->derivative || (op->derivative->outputs & dv_bit(index)));
}

/* The other outputs of the node that are computed from that one, as a mask. */
static inline uint32_t dv_dependents_of(const dv_node *node, int64_t output) {
    const dv_derivative *derivative = node->op ? node->op->derivative : NULL;
    return derivative && derivative->dependents ? derivative->dependents[output] : 0;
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

/* The bytes that dv_save_values will carve. */
size_t dv_saved_size(const dv_invocation *call, uint32_t wanted);
/* Keeps what the gradients of `wanted` read. The results have their history already. */
void dv_save_values(dv_node *node, dv_carver *carver, const dv_invocation *call, uint32_t wanted);
/* Adds the tangents, which are computed after recording, to the saved results. */
void dv_save_result_tangents(dv_node *node, const dv_invocation *call);
const char *dv_saved_name(const dv_node *node, const dv_snapshot *snapshot);
/* Stores the arguments and results in `in`, unless one that `wanted` needs is freed or changed. */
bool dv_load_saved(dv_scope *scope, const dv_node *node, uint32_t wanted, dv_value *in);

/* ---- Lifetime ---- */

static inline dv_history dv_retain_history(dv_history history) {
    if (history.node)
        dv_add_reference(&history.node->references);
    return history;
}

void dv_release_node(dv_node *node);
void dv_release_snapshots(dv_node *node);

/* ---- Leaves ---- */

void dv_lock_accumulator(dv_accumulator *accumulator);
void dv_unlock_accumulator(dv_accumulator *accumulator);
/* Ends a tensor's time as a leaf, and hands the caller the gradient that it had gathered. */
dv_tensor *dv_abandon_accumulator(dv_tensor *leaf);

#endif
