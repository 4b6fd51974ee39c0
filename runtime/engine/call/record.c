#include "engine/call/graph.h"
#include "engine/call/tangent.h"
#include "heap/memory.h"

uint64_t dv_next_order(uint64_t newest_input) {
    static _Thread_local uint64_t latest;
    latest = (newest_input > latest ? newest_input : latest) + 1;
    return latest;
}

const char *dv_node_name_of_op(const dv_op *op) {
    return op->derivative ? op->derivative->node_name : "NotImplemented";
}

uint32_t dv_differentiable_parameters(const dv_op *op) {
    uint32_t ignored = op->derivative ? op->derivative->ignored_inputs : 0;
    for (int i = 0; i < op->schema.parameter_count; i++)
        if (op->schema.parameters[i].flags & DV_PARAMETER_METADATA)
            ignored |= dv_bit(i);
    return ~ignored | (op->derivative ? op->derivative->inputs : 0);
}

/* Counts the edges and outputs into `node`, and the bytes that they need. */
static void measure(dv_node *node, const dv_invocation *call, uint32_t wanted) {
    for (uint32_t rest = wanted; rest; rest &= rest - 1) {
        dv_tensors tensors = dv_argument_tensors(call, dv_first_bit(rest));
        for (int64_t item = 0; item < tensors.count; item++)
            node->edge_count += tensors.items[item]->history.node != NULL;
    }
    for (int i = 0; i < call->op->schema.return_count; i++) {
        dv_tensors tensors = dv_result_tensors(call, i);
        node->output_count += tensors.count;
        for (int64_t item = 0; item < tensors.count; item++)
            node->size += sizeof(dv_output) + (size_t)tensors.items[item]->rank * sizeof(int64_t);
    }
    node->size += sizeof *node + (size_t)node->edge_count * sizeof(dv_edge);
}

static void connect_inputs(dv_node *node, const dv_invocation *call, uint32_t wanted) {
    dv_edge *edge = node->edges;
    uint64_t newest = 0;
    for (uint32_t rest = wanted; rest; rest &= rest - 1) {
        int parameter = dv_first_bit(rest);
        dv_tensors tensors = dv_argument_tensors(call, parameter);
        for (int64_t item = 0; item < tensors.count; item++) {
            dv_history history = tensors.items[item]->history;
            if (!history.node)
                continue;
            *edge++ = (dv_edge){dv_retain_history(history), parameter, item};
            if (history.node->order > newest)
                newest = history.node->order;
        }
    }
    node->order = dv_next_order(newest);
}

static void connect_outputs(dv_node *node, dv_carver *carver, const dv_invocation *call,
                            uint32_t wanted) {
    const dv_region_info *region = dv_region_of(node);
    int64_t output = 0;
    long references = 0;
    for (int i = 0; i < call->op->schema.return_count; i++) {
        dv_tensors tensors = dv_result_tensors(call, i);
        for (int64_t item = 0; item < tensors.count; item++, output++) {
            dv_tensor *result = tensors.items[item];
            int64_t *sizes = dv_carve(carver, (size_t)result->rank * sizeof *sizes);
            for (int dim = 0; dim < result->rank; dim++)
                sizes[dim] = result->sizes[dim];
            node->outputs[output] = (dv_output){
                {sizes, result->rank}, result->dtype, (int16_t)i, result->sparsity.is_sparse};
            if (dv_is_differentiable_result(call->op, i, result) &&
                (!region || region->sources[i] & wanted)) {
                result->history = (dv_history){node, output};
                references++;
            }
        }
    }
    atomic_init(&node->references, references);
}

/* Makes a node with edges for the `wanted` parameters the history of the results. */
static dv_node *record(dv_scope *scope, const dv_invocation *call, uint32_t wanted) {
    static const dv_node blank;
    dv_node measured = blank;
    measure(&measured, call, wanted);
    if (call->op->derivative)
        measured.size += dv_saved_size(call, wanted);
    dv_carver carver = {dv_allocate(scope, measured.size), 0};
    if (!carver.block)
        return NULL;

    dv_node *node = dv_carve(&carver, sizeof *node);
    *node = blank;
    node->op = call->op;
    node->size = measured.size;
    node->edge_count = measured.edge_count;
    node->edges = dv_carve(&carver, (size_t)node->edge_count * sizeof(dv_edge));
    node->output_count = measured.output_count;
    node->outputs = dv_carve(&carver, (size_t)node->output_count * sizeof(dv_output));
    connect_inputs(node, call, wanted);
    connect_outputs(node, &carver, call, wanted);
    if (call->op->derivative)
        dv_save_values(scope, node, &carver, call, wanted);
    return node;
}

/* A symbolic zero stays zero whatever the arguments are, so it has nothing to differentiate. */
static bool has_differentiable_result(const dv_invocation *call) {
    for (int i = 0; i < call->op->schema.return_count; i++) {
        dv_tensors tensors = dv_result_tensors(call, i);
        for (int64_t item = 0; item < tensors.count; item++)
            if (dv_is_differentiable_result(call->op, i, tensors.items[item]))
                return tensors.items[item]->storage != &dv_zero_storage;
    }
    return false;
}

dv_node *dv_differentiate_call(dv_scope *scope, const dv_invocation *call) {
    if (!has_differentiable_result(call))
        return NULL;
    uint32_t differentiable = dv_differentiable_parameters(call->op);
    uint32_t wanted = call->with_history & differentiable;
    dv_node *node = wanted ? record(scope, call, wanted) : NULL;
    if (call->with_tangents & differentiable) {
        dv_propagate_tangents(scope, call);
        if (node && node->snapshots)
            dv_save_result_tangents(node, call);
    }
    return node;
}
