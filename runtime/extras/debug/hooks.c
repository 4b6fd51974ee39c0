#include "engine/backward/schedule.h"

#include <derivc/debug.h>

typedef struct {
    dv_attachment attachment;
    dv_hook *hook;
    void *context;
} attached_hook;

static void run_hook(dv_scope *scope, const dv_attachment *attachment, dv_slot *slot) {
    /* A copy, since the hook may remove itself. */
    attached_hook attached = *(const attached_hook *)attachment;
    if (!slot->is_wanted || !slot->gradient)
        return;
    uint64_t version = dv_version_of(slot->gradient);
    dv_scope *child = dv_scope_open(scope);
    dv_tensor *replacement = child ? attached.hook(child, slot->gradient, attached.context) : NULL;
    if (dv_version_of(slot->gradient) != version)
        dv_fail(child, DV_ERROR_AUTOGRAD,
                "it changed the gradient in place, but other tensors may share it");
    if (dv_check_is_tensor(child, replacement, "the result") && replacement) {
        if (replacement->dtype != slot->gradient->dtype ||
            !dv_shapes_equal(dv_sizes_of(replacement), dv_sizes_of(slot->gradient))) {
            dv_fail(child, DV_ERROR_AUTOGRAD, "got %s for a gradient of %s",
                    dv_describe(replacement).text, dv_describe(slot->gradient).text);
        } else {
            if (dv_is_differentiating(scope))
                dv_refresh_view(child, replacement);
            dv_retain(replacement);
            dv_release(slot->gradient);
            slot->gradient = replacement;
        }
    }
    dv_scope_close(child);
    if (dv_is_anomalous(scope, slot->gradient))
        dv_fail(scope, DV_ERROR_AUTOGRAD, "the result has NaN");
    dv_explain_error(scope, "hook");
}

static void add_hook(dv_scope *scope, dv_tensor *tensor, dv_hook *hook, void *context) {
    if (!dv_check_is_tensor(scope, tensor, "tensor"))
        return;
    dv_refresh_view(scope, tensor);
    if (!hook)
        dv_fail(scope, DV_ERROR_ARGUMENT, "'hook' is NULL");
    else if (!tensor->history.node)
        dv_fail(scope, DV_ERROR_AUTOGRAD, "%s does not require grad", dv_describe(tensor).text);
    else if (tensor->kind == DV_BATCHED)
        dv_fail(scope, DV_ERROR_UNSUPPORTED,
                "a batched tensor cannot have a hook; use a custom function");
    dv_node *node = tensor->history.node;
    attached_hook *attached =
        node && dv_is_usable(scope) ? dv_allocate(scope, sizeof *attached) : NULL;
    if (!attached)
        return;
    *attached = (attached_hook){
        {.size = sizeof *attached, .run = run_hook, .output = tensor->history.output},
        hook,
        context};
    dv_attachment **last = &node->attachments;
    while (*last)
        last = &(*last)->next;
    *last = &attached->attachment;
}

dv_status dv_add_hook(dv_scope *scope, dv_tensor *tensor, dv_hook *hook, void *context) {
    if (!dv_is_usable(scope))
        return dv_scope_status(scope);
    add_hook(scope, tensor, hook, context);
    return dv_explain_error(scope, "add_hook");
}

bool dv_remove_hook(dv_tensor *tensor, dv_hook *hook, const void *context) {
    if (!tensor || !tensor->history.node)
        return false;
    for (dv_attachment **link = &tensor->history.node->attachments; *link; link = &(*link)->next) {
        attached_hook *attached = (attached_hook *)*link;
        if ((*link)->run == run_hook && (*link)->output == tensor->history.output &&
            attached->hook == hook && attached->context == context) {
            *link = (*link)->next;
            dv_deallocate(attached, sizeof *attached);
            return true;
        }
    }
    return false;
}
