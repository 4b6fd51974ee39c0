#include "heap/scope.h"

#include "heap/memory.h"

#include <stdatomic.h>
#include <string.h>

static dv_scratch_top empty_scratch(dv_scope *scope) {
    return (dv_scratch_top){NULL, scope->first_chunk, scope->first_chunk + DV_FIRST_CHUNK_SIZE};
}

static void pass_error(const dv_scope *from, dv_scope *to) {
    if (from->status != DV_OK)
        dv_fail(to, from->status, "%s", from->message);
}

dv_scope *dv_scope_open(dv_scope *parent) {
    dv_scope *scope = dv_allocate(parent, sizeof *scope);
    if (!scope)
        return NULL;
    memset(scope, 0, offsetof(dv_scope, message));
    scope->scratch = empty_scratch(scope);
    scope->parent = parent;
    if (parent) {
        scope->modes = parent->modes;
        scope->batch = parent->batch;
        scope->is_anomalous = parent->is_anomalous;
        scope->read_watch = parent->read_watch;
        scope->generator = parent->generator;
        pass_error(parent, scope);
    } else {
        scope->modes.grad_enabled = true;
        scope->generator = &scope->own_generator;
        dv_note_root_scope();
    }
    return scope;
}

void dv_scope_reset(dv_scope *scope) {
    if (!scope)
        return;
    dv_frame outermost = {0, empty_scratch(scope)};
    dv_leave_frame(scope, &outermost, 0);
    scope->status = DV_OK;
}

void dv_scope_close(dv_scope *scope) {
    if (!scope)
        return;
    pass_error(scope, scope->parent);
    dv_scope_reset(scope);
    if (scope->own_tier)
        scope->close_tier(scope->own_tier);
    dv_free_owned(scope);
    dv_deallocate(scope, sizeof *scope);
}

uint64_t dv_next_tier_number(void) {
    static atomic_ullong latest;
    return atomic_fetch_add_explicit(&latest, 1, memory_order_relaxed) + 1;
}

bool dv_set_grad_enabled(dv_scope *scope, bool enabled) {
    return scope && dv_switch_modes(scope, enabled, scope->modes.tier).grad_enabled;
}

bool dv_grad_enabled(const dv_scope *scope) {
    return scope && scope->modes.grad_enabled;
}

dv_tensor *dv_keep(dv_scope *scope, dv_tensor *tensor) {
    if (!dv_is_usable(scope))
        return NULL;
    if (!tensor)
        return dv_fail(scope, DV_ERROR_ARGUMENT, "keep: the tensor is NULL");
    if (!scope->parent)
        return dv_fail(scope, DV_ERROR_ARGUMENT, "keep: the scope has no parent; use dv_retain");
    if (!dv_share_with_scope(scope->parent, tensor)) {
        pass_error(scope->parent, scope);
        return NULL;
    }
    dv_drop(scope, tensor);
    return tensor;
}

dv_tensors dv_own_tensors(dv_scope *scope, dv_tensors tensors) {
    if (dv_check_tensors(scope, tensors, "tensors", true)) {
        tensors.items = dv_scratch_copy(scope, tensors.items, tensors.count, sizeof(dv_tensor *));
        for (int64_t i = 0; i < tensors.count && dv_is_usable(scope); i++)
            dv_share_with_scope(scope, tensors.items[i]);
    }
    return dv_is_usable(scope) ? tensors : DV_EMPTY(dv_tensors);
}
