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

/* The code below is compiled twice. A simple call has one result, and no list among the arguments
 * that have a history, and so most of its loops fold away. */
#define INLINE static inline __attribute__((always_inline))

INLINE int return_count(const dv_invocation *call, bool is_simple) {
    return is_simple ? 1 : call->op->schema.return_count;
}

INLINE dv_tensors arguments_at(const dv_invocation *call, int index, bool is_simple) {
    return is_simple ? (dv_tensors){&call->arguments[index].tensor, 1}
                     : dv_argument_tensors(call, index);
}

INLINE dv_tensors results_at(const dv_invocation *call, int index, bool is_simple) {
    return is_simple ? (dv_tensors){&call->results->tensor, 1} : dv_result_tensors(call, index);
}

typedef struct {
    int64_t edge_count;
    int64_t output_count;
    size_t size; /* of the node, but for what it saves */
} node_measures;

INLINE node_measures measure(const dv_invocation *call, uint32_t wanted, bool is_simple) {
    node_measures found = {0, 0, sizeof(dv_node)};
    for (uint32_t rest = wanted; rest; rest &= rest - 1) {
        dv_tensors tensors = arguments_at(call, dv_first_bit(rest), is_simple);
        for (int64_t item = 0; item < tensors.count; item++)
            found.edge_count += tensors.items[item]->history.node != NULL;
    }
    for (int i = 0; i < return_count(call, is_simple); i++) {
        dv_tensors tensors = results_at(call, i, is_simple);
        found.output_count += tensors.count;
        for (int64_t item = 0; item < tensors.count; item++)
            found.size += sizeof(dv_output) + (size_t)tensors.items[item]->rank * sizeof(int64_t);
    }
    found.size += (size_t)found.edge_count * sizeof(dv_edge);
    return found;
}

INLINE void connect_inputs(dv_node *node, const dv_invocation *call, uint32_t wanted,
                           bool is_simple) {
    dv_edge *edge = node->edges;
    uint64_t newest = 0;
    for (uint32_t rest = wanted; rest; rest &= rest - 1) {
        int parameter = dv_first_bit(rest);
        dv_tensors tensors = arguments_at(call, parameter, is_simple);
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

INLINE void connect_outputs(dv_node *node, dv_carver *carver, const dv_invocation *call,
                            uint32_t wanted, bool is_simple) {
    const dv_region_info *region = dv_region_of(node);
    int64_t output = 0;
    long references = 0;
    for (int i = 0; i < return_count(call, is_simple); i++) {
        dv_tensors tensors = results_at(call, i, is_simple);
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
INLINE dv_node *record(dv_scope *scope, const dv_invocation *call, uint32_t wanted,
                       bool is_simple) {
    static const dv_node blank;
    node_measures measured = measure(call, wanted, is_simple);
    uint64_t positions = 0;
    if (call->op->derivative)
        measured.size += dv_saved_size(call, wanted, &positions);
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
    connect_inputs(node, call, wanted, is_simple);
    connect_outputs(node, &carver, call, wanted, is_simple);
    if (call->op->derivative)
        dv_save_values(scope, node, &carver, call, wanted, positions);
    return node;
}

DV_COMPACT static dv_node *record_any(dv_scope *scope, const dv_invocation *call, uint32_t wanted) {
    return record(scope, call, wanted, false);
}

/* A symbolic zero stays zero whatever the arguments are, so it has nothing to differentiate. */
INLINE bool has_differentiable_result(const dv_invocation *call, bool is_simple) {
    for (int i = 0; i < return_count(call, is_simple); i++) {
        dv_tensors tensors = results_at(call, i, is_simple);
        for (int64_t item = 0; item < tensors.count; item++)
            if (dv_is_differentiable_result(call->op, i, tensors.items[item]))
                return tensors.items[item]->storage != &dv_zero_storage;
    }
    return false;
}

dv_node *dv_differentiate_call(dv_scope *scope, const dv_invocation *call) {
    const dv_op *op = call->op;
    uint32_t wanted = dv_differentiable_among(op, call->with_history);
    bool is_simple = dv_returns_one_tensor(op);
    for (uint32_t rest = wanted; rest; rest &= rest - 1)
        is_simple &= !dv_is_list(&op->schema.parameters[dv_first_bit(rest)]);
    if (!has_differentiable_result(call, is_simple))
        return NULL;
    dv_node *node = !wanted     ? NULL
                    : is_simple ? record(scope, call, wanted, true)
                                : record_any(scope, call, wanted);
    if (call->with_tangents && dv_differentiable_among(op, call->with_tangents)) {
        dv_propagate_tangents(scope, call);
        if (node && node->snapshots)
            dv_save_result_tangents(node, call);
    }
    return node;
}
