/* Keeping the derivatives of views and their bases in step under changes in place. */
#include "engine/call/graph.h"
#include "engine/call/ops.h"
#include "engine/call/tier.h"

bool dv_claim_elements(dv_tensor *tensor) {
    if (!tensor->is_contiguous || !tensor->storage || !dv_is_ordinary(tensor) ||
        !dv_is_only_reference(&tensor->references))
        return false;
    if (tensor->base && dv_is_only_reference(&tensor->base->references)) {
        dv_release(tensor->base);
        tensor->base = NULL;
        tensor->is_unrecorded_view = false;
    }
    if (!dv_is_only_reference(&tensor->storage->references) || tensor->base ||
        tensor->storage->is_foreign ||
        (size_t)tensor->numel * dv_element_sizes[tensor->dtype] != tensor->storage->size)
        return false;
    tensor->is_wrapped_number = false;
    return true;
}

void dv_link_views(dv_scope *scope, const dv_invocation *call) {
    dv_tensor *source = call->arguments[0].tensor;
    if (dv_is_symbolic_zero(source))
        source->has_views = true;
    if (source->is_snapshot || !dv_differentiable_among(call->op, dv_bit(0)))
        return;
    dv_tensor *base = source->base ? source->base : source;
    for (int i = 0; i < call->op->schema.return_count; i++) {
        dv_tensors views = dv_result_tensors(call, i);
        for (int64_t item = 0; item < views.count; item++) {
            dv_tensor *view = views.items[item];
            if (view->storage != source->storage || !dv_is_differentiable_result(call->op, i, view))
                continue;
            view->base = dv_retain(base);
            atomic_init(&view->revision, source->revision);
            view->is_unrecorded_view = source->is_unrecorded_view || !scope->modes.grad_enabled;
        }
    }
}

/* Tracks a view's elements through the dimensions of a base that is not contiguous. */
typedef struct {
    const dv_tensor *base;
    int dims[DV_MAX_RANK]; /* by descending stride */
    int dim_count;
    int64_t flat_strides[DV_MAX_RANK];
    int64_t reached[DV_MAX_RANK]; /* the highest index so far in each dimension */
    bool is_regular;
} base_walk;

/* Turns a distance in storage, which the view covers `steps` times, into one in the flattening.
 * That is the same at every element only if no step carries over from one dimension to the next. */
static int64_t flat_distance(base_walk *walk, int64_t distance, int64_t steps) {
    int64_t flat = 0;
    for (int i = 0; i < walk->dim_count; i++) {
        int dim = walk->dims[i];
        int64_t stride = dv_strides_of(walk->base)[dim];
        walk->reached[dim] += distance / stride * steps;
        walk->is_regular &= walk->reached[dim] < walk->base->sizes[dim];
        flat += distance / stride * walk->flat_strides[dim];
        distance %= stride;
    }
    walk->is_regular &= distance == 0;
    return flat;
}

static bool locate_in_strided_base(const dv_tensor *view, dv_section *section) {
    base_walk walk = {.base = view->base, .is_regular = true};
    if (dv_may_overlap_itself(walk.base))
        return false;
    walk.dim_count = dv_dims_by_stride(walk.base, walk.dims);
    dv_row_major_strides(dv_sizes_of(walk.base), walk.flat_strides);
    section->offset = flat_distance(&walk, section->offset, 1);
    for (int dim = 0; dim < view->rank; dim++)
        section->strides[dim] = flat_distance(&walk, section->strides[dim], view->sizes[dim] - 1);
    return walk.is_regular;
}

DV_COMPACT static bool locate_in_base(dv_scope *scope, const dv_tensor *view, dv_section *section) {
    const dv_tensor *base = view->base;
    section->shape = dv_sizes_of(view);
    section->offset = view->numel > 0 ? view->offset - base->offset : 0;
    for (int dim = 0; dim < view->rank; dim++)
        section->strides[dim] =
            view->numel > 0 && view->sizes[dim] > 1 ? dv_strides_of(view)[dim] : 0;
    if (view->dtype == base->dtype && section->offset >= 0 &&
        (base->is_contiguous || locate_in_strided_base(view, section)))
        return true;
    dv_fail(scope, DV_ERROR_UNSUPPORTED,
            "cannot follow a change between the view %s and its base, %s with strides %s; clone "
            "the base before taking the view",
            dv_describe(view).text, dv_describe(base).text,
            dv_describe_ints(dv_strides(base)).text);
    return false;
}

dv_tensor *dv_base_after_write(dv_scope *scope, const dv_tensor *view, dv_tensor *values) {
    dv_section section;
    if (!locate_in_base(scope, view, &section))
        return NULL;
    return dv_replace_section(scope, view->base, values, &section);
}

static void copy_derivatives(dv_scope *scope, dv_tensor *tensor, const dv_tensor *successor) {
    dv_tangents *tangents = tensor->tangents;
    tensor->tangents = dv_retain_tangents(successor->tangents);
    dv_release_tangents(tangents);
    if (scope->modes.grad_enabled) {
        if (tensor->is_leaf) /* a batched input */
            dv_release(dv_abandon_accumulator(tensor));
        dv_node *node = tensor->history.node;
        tensor->history = dv_retain_history(successor->history);
        dv_release_node(node);
    }
}

void dv_take_over_derivatives(dv_scope *scope, dv_tensor *tensor, const dv_tensor *successor) {
    copy_derivatives(scope, tensor, successor);
    tensor->revision++;
}

DV_COMPACT static void refresh(dv_scope *scope, dv_tensor *view) {
    dv_tensor *base = view->base;
    if (view->is_unrecorded_view && scope->modes.grad_enabled && base->history.node &&
        !base->is_leaf) {
        dv_fail(scope, DV_ERROR_AUTOGRAD,
                "the view %s was made in no-grad mode, and its base has since been changed in "
                "place; take the view again",
                dv_describe(view).text);
        return;
    }
    /* What the view becomes must not depend on the modes of whichever op uses it first. */
    dv_modes modes = dv_switch_modes(scope, !view->is_unrecorded_view, dv_innermost_tier_of(base));
    dv_frame frame = dv_enter_frame(scope);
    const dv_tensor *successor = DV_NONE;
    dv_section section;
    if (dv_is_tracked(scope, base) && locate_in_base(scope, view, &section))
        successor = dv_select_section(scope, base, &section);
    if (dv_is_usable(scope)) {
        copy_derivatives(scope, view, successor);
        view->revision = base->revision;
    }
    dv_leave_frame(scope, &frame, 0);
    scope->modes = modes;
}

void dv_refresh_view(dv_scope *scope, dv_tensor *view) {
    if (!dv_is_usable(scope) || !dv_is_stale_view(view))
        return;
    dv_lock(&view->is_locked);
    if (dv_is_stale_view(view))
        refresh(scope, view);
    dv_unlock(&view->is_locked);
}
