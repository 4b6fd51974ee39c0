/* The gradient of a small view is a tensor of zeros with a small part filled in. Taking each row of
 * a tensor would make one such per row, so all but the first are added straight to their part. */
#include "engine/backward/engine.h"
#include "engine/call/ops.h"
#include "engine/call/tier.h"

enum { SMALL_SHARE = 4 };

/* Whether the op picks elements by their indices alone, and the node has all that says which. */
static bool picks_by_index(const dv_op *op) {
    if (op->form != DV_OP_VIEW || !op->batching || op->batching->kind != DV_BATCHING_ALONG)
        return false;
    for (int i = 1; i < op->schema.parameter_count; i++)
        if (!(op->derivative->saved[i].values_for | op->derivative->saved[i].metadata_for))
            return false;
    return !dv_is_list(&op->schema.returns[0]);
}

/* The same view of the sum, whose strides and offset then are those of the section. */
static const dv_tensor *view_of(dv_scope *scope, const dv_node *node, const dv_tensor *sum) {
    dv_value arguments[DV_MAX_PARAMETERS], view = {0};
    for (int i = 1; i < node->op->schema.parameter_count; i++)
        arguments[i] = node->saved[i];
    dv_tensor *whole = arguments[0].tensor =
        dv_new_header(scope, sum->storage, sum->dtype, dv_sizes_of(sum), dv_strides_of(sum), 0);
    if (whole && node->op == dv_view_refreshing_op())
        return dv_new_view(scope, whole, arguments[1].ints, arguments[2].ints,
                           arguments[3].integer);
    if (whole)
        node->op->body(scope, arguments, &view);
    return view.tensor;
}

/* Whether nobody else sees the elements of `sum`, which fill their storage in order. `headers` are
 * the batched tensors around it. */
static bool is_private(const dv_tensor *sum, long headers) {
    if (!dv_is_only_reference(&sum->references) || sum->is_leaf || sum->base ||
        !sum->is_contiguous || sum->offset != 0 || sum->kind == DV_SPARSE)
        return false;
    return sum->inner || (sum->storage->references == headers + 1 && !sum->storage->is_foreign &&
                          !dv_is_symbolic_zero(sum));
}

bool dv_is_private_batch(const dv_tensor *tensor) {
    long headers = 0;
    for (; tensor->kind == DV_BATCHED; tensor = tensor->inner)
        if (!is_private(tensor, headers++))
            return false;
    return headers > 0 && is_private(tensor, headers);
}

/* Whether `sum` is private and has room for all that `part` has: samples, and tangents from `tier`
 * outwards. It must have no derivatives that an op in these modes would drop. */
static bool can_take(const dv_scope *scope, const dv_tensor *sum, const dv_tensor *part,
                     const dv_tier *tier, long headers) {
    if (!is_private(sum, headers) || part->kind != sum->kind ||
        part->batch_tier != sum->batch_tier || part->dtype != sum->dtype ||
        dv_is_stale_view(part) || (sum->history.node && !scope->modes.grad_enabled))
        return false;
    for (const dv_tangents *tangents = sum->tangents; tangents; tangents = tangents->outer)
        if (!dv_is_only_reference(&tangents->references) || !tier ||
            tangents->tier->number > tier->number)
            return false;
    for (const dv_tier *at = tier; at; at = at->outer) {
        const dv_tensor *moving = dv_tangent_at(part, at), *total = dv_tangent_at(sum, at);
        if (moving && !(total && can_take(scope, total, moving, at->outer, 0)))
            return false;
    }
    return !sum->inner || can_take(scope, sum->inner, part->inner, tier, headers + 1);
}

/* `view` has the strides and offset of the part in one sample. */
static void add(dv_scope *scope, dv_tensor *sum, dv_tensor *part, const dv_tensor *view,
                const dv_tier *tier) {
    dv_section section = {.shape = dv_sizes_of(part), .offset = view->offset};
    int batch_rank = part->rank - view->rank;
    for (int dim = 0; dim < part->rank; dim++)
        section.strides[dim] =
            dim < batch_rank ? dv_strides_of(sum)[dim] : dv_strides_of(view)[dim - batch_rank];
    if (sum->inner) {
        add(scope, sum->inner, part->inner, view, tier);
    } else {
        dv_tensor *target = dv_new_header(scope, sum->storage, sum->dtype, section.shape,
                                          section.strides, section.offset);
        if (target)
            dv_add_to_elements(scope, target, part);
    }
    if (scope->modes.grad_enabled && dv_is_usable(scope))
        dv_record_section_addition(scope, sum, part, &section);
    for (; tier; tier = tier->outer)
        if (dv_tangent_at(part, tier))
            add(scope, dv_tangent_at(sum, tier), dv_tangent_at(part, tier), view, tier->outer);
}

/* Under vmap there may be no samples, whatever the size of each. */
static bool has_elements(const dv_tensor *tensor) {
    while (tensor->inner)
        tensor = tensor->inner;
    return tensor->numel > 0;
}

bool dv_add_to_part(dv_scope *scope, const dv_node *node, dv_tensor *sum, dv_tensor *gradient) {
    if (!sum || !gradient || !has_elements(gradient) ||
        gradient->numel > sum->numel / SMALL_SHARE || node->edges[0].parameter != 0 ||
        scope->is_anomalous || (node->op != dv_view_refreshing_op() && !picks_by_index(node->op)) ||
        !can_take(scope, sum, gradient, scope->modes.tier, 0))
        return false;
    const dv_tensor *view = view_of(scope, node, sum);
    if (!view || dv_may_overlap_itself(view))
        return false;
    add(scope, sum, gradient, view, scope->modes.tier);
    return true;
}
