/* Leaves, and the gradients that they gather. */
#include "autograd/graph.h"
#include "autograd/ops.h"

#include <sched.h>

static dv_accumulator *accumulator_of(const dv_tensor *leaf) {
    return (dv_accumulator *)leaf->history.node;
}

/* A pass holds the locks of all its leaves at once, which is more than thread checkers can follow
 * with mutexes. It holds them only for one addition each. */
void dv_lock_accumulator(dv_accumulator *accumulator) {
    while (atomic_exchange_explicit(&accumulator->is_locked, true, memory_order_acquire))
        sched_yield();
}

void dv_unlock_accumulator(dv_accumulator *accumulator) {
    atomic_store_explicit(&accumulator->is_locked, false, memory_order_release);
}

static dv_tensor *take_gradient(dv_tensor *leaf, bool stays_leaf) {
    dv_accumulator *accumulator = accumulator_of(leaf);
    dv_lock_accumulator(accumulator);
    dv_tensor *gradient = accumulator->gradient;
    accumulator->gradient = NULL;
    accumulator->has_leaf = stays_leaf;
    dv_unlock_accumulator(accumulator);
    return gradient;
}

dv_tensor *dv_abandon_accumulator(dv_tensor *leaf) {
    leaf->is_leaf = false;
    return take_gradient(leaf, false);
}

static void make_leaf(dv_scope *scope, dv_tensor *tensor) {
    size_t size = sizeof(dv_accumulator) + (size_t)tensor->rank * sizeof(int64_t);
    dv_accumulator *accumulator = dv_allocate(scope, size);
    if (!accumulator)
        return;
    *accumulator = (dv_accumulator){
        .node = {.references = 1,
                 .size = size,
                 .order = dv_next_order(0),
                 .outputs = &accumulator->output,
                 .output_count = 1},
        .has_leaf = true,
        .output = {{accumulator->sizes, tensor->rank}, tensor->dtype, 0, dv_is_sparse(tensor)},
    };
    for (int dim = 0; dim < tensor->rank; dim++)
        accumulator->sizes[dim] = tensor->sizes[dim];
    tensor->history = (dv_history){&accumulator->node, 0};
    tensor->is_leaf = true;

    /* A leaf is where gradients end, so it no longer follows a base. */
    dv_release(tensor->base);
    tensor->base = NULL;
    tensor->is_unrecorded_view = false;
    tensor->revision++;
}

static void unmake_leaf(dv_tensor *leaf) {
    dv_release(dv_abandon_accumulator(leaf));
    dv_release_node(leaf->history.node);
    leaf->history = (dv_history){NULL, 0};
    leaf->revision++;
}

static void set_requires_grad(dv_scope *scope, dv_tensor *tensor, bool requires_grad) {
    if (!dv_check_is_tensor(scope, tensor, "tensor"))
        return;
    dv_refresh_view(scope, tensor);
    if (!dv_is_usable(scope) || requires_grad == (tensor->history.node != NULL))
        return;
    if (tensor->is_leaf && tensor->kind == DV_BATCHED && dv_requires_grad(tensor->inner))
        dv_fail(scope, DV_ERROR_AUTOGRAD,
                "the tensor requires grad outside its vmap; use dv_detach");
    else if (tensor->is_leaf)
        unmake_leaf(tensor);
    else if (!requires_grad)
        dv_fail(scope, DV_ERROR_AUTOGRAD, "the tensor is a result of %s, not a leaf; use dv_detach",
                dv_node_name(tensor));
    else if (!dv_dtype_is_differentiable(tensor->dtype))
        dv_fail(scope, DV_ERROR_ARGUMENT,
                "only floating-point and complex tensors can require grad, not %s",
                dv_describe(tensor).text);
    else if (!dv_is_symbolic_zero(tensor) || dv_give_real_storage(scope, tensor))
        make_leaf(scope, tensor);
}

dv_tensor *dv_set_requires_grad(dv_scope *scope, dv_tensor *tensor, bool requires_grad) {
    if (!dv_is_usable(scope))
        return NULL;
    set_requires_grad(scope, tensor, requires_grad);
    return dv_explain_error(scope, "set_requires_grad") == DV_OK ? tensor : NULL;
}

bool dv_requires_grad(const dv_tensor *tensor) {
    if (tensor && dv_is_stale_view(tensor))
        return !tensor->is_unrecorded_view && tensor->base->history.node;
    return tensor && tensor->history.node;
}

const char *dv_node_name(const dv_tensor *tensor) {
    if (!dv_requires_grad(tensor))
        return "";
    const dv_op *op = dv_is_stale_view(tensor) ? dv_view_refreshing_op() : tensor->history.node->op;
    return op ? dv_node_name_of_op(op) : "";
}

dv_tensor *dv_grad_of(dv_scope *scope, const dv_tensor *leaf) {
    if (!dv_is_usable(scope))
        return NULL;
    if (!leaf)
        return dv_fail(scope, DV_ERROR_ARGUMENT, "grad_of: 'leaf' is NULL");
    if (!dv_requires_grad(leaf))
        return DV_NONE;
    if (!leaf->is_leaf)
        return dv_fail(scope, DV_ERROR_AUTOGRAD,
                       "grad_of: the tensor is a result of %s, and only leaves gather gradients; "
                       "use dv_grad",
                       dv_node_name(leaf));
    dv_accumulator *accumulator = accumulator_of(leaf);
    dv_lock_accumulator(accumulator);
    dv_tensor *gradient = dv_retain(accumulator->gradient);
    dv_unlock_accumulator(accumulator);
    return gradient ? dv_hand_to_scope(scope, gradient) : DV_NONE;
}

void dv_clear_grad(dv_tensor *leaf) {
    if (leaf && leaf->is_leaf)
        dv_release(take_gradient(leaf, true));
}
