/* Freeing tensors and graphs. A graph can be millions of nodes deep, so a node that loses its last
 * reference only joins a list of unused ones, which one loop then frees. */
#include "heap/graph.h"
#include "heap/memory.h"

static void release_tensor(dv_tensor *tensor, dv_node **unused);

static void release_node(dv_node *node, dv_node **unused) {
    if (node && dv_remove_reference(&node->references)) {
        node->next_unused = *unused;
        *unused = node;
    }
}

void dv_release_tier(dv_tier *tier) {
    if (dv_remove_reference(&tier->references))
        dv_deallocate(tier, sizeof *tier);
}

static void release_tangents(dv_tangents *tangents, dv_node **unused) {
    while (tangents && dv_remove_reference(&tangents->references)) {
        dv_tangents *outer = tangents->outer;
        release_tensor(tangents->tangent, unused);
        dv_release_tier(tangents->tier);
        dv_deallocate(tangents, sizeof *tangents);
        tangents = outer;
    }
}

static bool was_last_reference(dv_tensor *tensor) {
    return tensor && tensor != DV_NONE && dv_remove_reference(&tensor->references);
}

static void free_tensor(dv_tensor *tensor, dv_node **unused) {
    if (tensor->is_leaf)
        release_tensor(dv_abandon_accumulator(tensor), unused);
    release_node(tensor->history.node, unused);
    if (tensor->tangents)
        release_tangents(tensor->tangents, unused);
    if (tensor->base)
        release_tensor(tensor->base, unused);
    if (tensor->inner)
        release_tensor(tensor->inner, unused);
    dv_storage *storage = tensor->storage;
    if (!tensor->is_embedded)
        dv_deallocate(tensor, dv_header_size(tensor->rank));
    else if (storage != (dv_storage *)tensor - 1) /* it has become batched */
        dv_release_storage((dv_storage *)tensor - 1);
    dv_release_storage(storage);
}

static void release_tensor(dv_tensor *tensor, dv_node **unused) {
    if (was_last_reference(tensor))
        free_tensor(tensor, unused);
}

static void release_snapshots(dv_node *node, dv_node **unused) {
    for (dv_snapshot *snapshot = node->snapshots; snapshot; snapshot = snapshot->next) {
        dv_release_storage(snapshot->tensor.storage);
        if (snapshot->tensor.tangents)
            release_tangents(snapshot->tensor.tangents, unused);
        if (snapshot->tensor.inner)
            release_tensor(snapshot->tensor.inner, unused);
        if (snapshot->owns_history)
            release_node(snapshot->tensor.history.node, unused);
    }
    node->snapshots = NULL;
}

static void free_nodes(dv_node *unused) {
    while (unused) {
        dv_node *node = unused;
        unused = node->next_unused;
        if (node->snapshots)
            release_snapshots(node, &unused);
        for (int64_t i = 0; i < node->edge_count; i++)
            release_node(node->edges[i].target.node, &unused);
        while (node->attachments) {
            dv_attachment *attachment = node->attachments;
            node->attachments = attachment->next;
            if (attachment->release)
                attachment->release(attachment);
            else
                dv_deallocate(attachment, attachment->size);
        }
        dv_deallocate(node, node->size);
    }
}

void dv_release(dv_tensor *tensor) {
    if (!was_last_reference(tensor))
        return;
    dv_node *unused = NULL;
    free_tensor(tensor, &unused);
    if (unused)
        free_nodes(unused);
}

void dv_release_node(dv_node *node) {
    dv_node *unused = NULL;
    release_node(node, &unused);
    free_nodes(unused);
}

void dv_release_tangents(dv_tangents *tangents) {
    dv_node *unused = NULL;
    release_tangents(tangents, &unused);
    free_nodes(unused);
}

void dv_release_snapshots(dv_node *node) {
    dv_node *unused = NULL;
    release_snapshots(node, &unused);
    if (unused)
        free_nodes(unused);
}
