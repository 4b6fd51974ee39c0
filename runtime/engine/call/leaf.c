/* Leaves, and the gradients that they gather. */
#include "engine/call/graph.h"
#include "engine/call/ops.h"
#include "loops/copy.h"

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
        .birth = dv_next_tier_number(),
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
    if (dv_is_batched_input(tensor))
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

DV_COMPACT dv_tensor *dv_set_requires_grad(dv_scope *scope, dv_tensor *tensor, bool requires_grad) {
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

bool dv_is_leaf(const dv_tensor *tensor) {
    return tensor && tensor->is_leaf;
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
    dv_accumulator *accumulator = dv_accumulator_of(leaf);
    dv_lock(&accumulator->is_locked);
    dv_tensor *gradient = dv_retain(accumulator->gradient);
    dv_unlock(&accumulator->is_locked);
    return gradient ? dv_hand_to_scope(scope, gradient) : DV_NONE;
}

static dv_tensor *gradient_to_set(dv_scope *scope, const dv_tensor *leaf,
                                  const dv_tensor *gradient) {
    if (!dv_check_is_tensor(scope, leaf, "leaf"))
        return NULL;
    if (leaf->kind == DV_BATCHED)
        return dv_fail(scope, DV_ERROR_UNSUPPORTED, "a batched leaf gathers no gradient");
    if (!leaf->is_leaf)
        return dv_fail(scope, DV_ERROR_AUTOGRAD, "%s is not a leaf that requires grad",
                       dv_describe(leaf).text);
    if (gradient == DV_NONE || !dv_check_has_elements(scope, gradient, "gradient"))
        return NULL;
    if (!dv_shapes_equal(dv_sizes_of(gradient), dv_sizes_of(leaf)))
        return dv_fail(scope, DV_ERROR_ARGUMENT, "the leaf is %s, but the gradient is %s",
                       dv_describe(leaf).text, dv_describe(gradient).text);
    return dv_copy_of_elements(scope, gradient, leaf->dtype);
}

dv_status dv_set_grad(dv_scope *scope, dv_tensor *leaf, const dv_tensor *gradient) {
    if (!dv_is_usable(scope))
        return dv_scope_status(scope);
    dv_frame frame = dv_enter_frame(scope);
    dv_tensor *copy = gradient_to_set(scope, leaf, gradient);
    if (dv_is_usable(scope))
        dv_release(dv_swap_gradient(leaf, dv_retain(copy)));
    dv_leave_frame(scope, &frame, 0);
    return dv_explain_error(scope, "set_grad");
}

void dv_clear_grad(dv_tensor *leaf) {
    if (leaf && leaf->is_leaf)
        dv_release(dv_swap_gradient(leaf, NULL));
}
