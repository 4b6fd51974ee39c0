/* What tensors hold for their derivatives: the nodes of reverse mode, and the tiers and tangents
 * of forward mode. The engine makes and runs them; release.c frees them. */
#ifndef DERIVC_HEAP_GRAPH_H
#define DERIVC_HEAP_GRAPH_H

#include "heap/lock.h"
#include "heap/tensor.h"

/* ---- Nodes ---- */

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

/* Starts an allocation that a node frees with itself: a hook, the op of a custom function, or what
 * a checkpoint runs again. */
typedef struct dv_attachment {
    struct dv_attachment *next;
    size_t size;
    /* If set, a pass calls it once the gradient of that output is complete. */
    void (*run)(dv_scope *scope, const struct dv_attachment *attachment, dv_slot *slot);
    int64_t output;
    void (*release)(struct dv_attachment *attachment); /* if set, it frees the allocation */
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
    atomic_ullong spent; /* what passes have taken of the snapshots; see dv_take_claim */

    dv_attachment *attachments;
    dv_node *next_unused;
};

/* The history of a leaf. */
typedef struct {
    dv_node node;
    atomic_bool is_locked;
    bool has_leaf;
    uint64_t birth; /* on the clock of dv_next_tier_number */
    dv_tensor *gradient;
    dv_output output;
    int64_t sizes[];
} dv_accumulator;

static inline dv_history dv_retain_history(dv_history history) {
    if (history.node)
        dv_add_reference(&history.node->references);
    return history;
}

void dv_release_node(dv_node *node);
void dv_release_snapshots(dv_node *node);

/* ---- Leaves ---- */

static inline dv_accumulator *dv_accumulator_of(const dv_tensor *leaf) {
    return (dv_accumulator *)leaf->history.node;
}

/* Takes over the caller's reference to `replacement`, and hands back that to the earlier gradient.
 */
dv_tensor *dv_swap_gradient(dv_tensor *leaf, dv_tensor *replacement);
/* Ends a tensor's time as a leaf, and hands the caller the gradient that it had gathered. */
dv_tensor *dv_abandon_accumulator(dv_tensor *leaf);

/* ---- Tangents ---- */

struct dv_tier {
    dv_references references;
    uint64_t number;
    dv_tier *outer; /* valid while this tier is open */
    atomic_bool is_open;
    dv_tangents *saved; /* those to clear on closing */
};

/* A list from the innermost tier outwards. Tensors share tails, so it never changes. */
struct dv_tangents {
    dv_references references;
    dv_tier *tier;
    dv_tensor *tangent;
    dv_tangents *outer;
    dv_tangents *next_saved;
};

static inline dv_tangents *dv_retain_tangents(dv_tangents *tangents) {
    if (tangents)
        dv_add_reference(&tangents->references);
    return tangents;
}

void dv_release_tangents(dv_tangents *tangents);
void dv_release_tier(dv_tier *tier);

#endif
