#include "engine/call/tier.h"

#include "engine/call/autograd.h"
#include "engine/call/ops.h"
#include "heap/memory.h"

static void close_tier(dv_tier *tier) {
    atomic_store(&tier->is_open, false);
    while (tier->saved) {
        dv_tangents *saved = tier->saved;
        tier->saved = saved->next_saved;
        dv_release(saved->tangent);
        saved->tangent = NULL;
        dv_release_tangents(saved);
    }
    dv_release_tier(tier);
}

dv_scope *dv_jvp_open(dv_scope *parent) {
    dv_scope *scope = parent ? dv_scope_open(parent) : NULL;
    dv_tier *tier = scope ? dv_allocate(scope, sizeof *tier) : NULL;
    if (tier) {
        *tier = (dv_tier){.references = 1,
                          .number = dv_next_tier_number(),
                          .outer = scope->modes.tier,
                          .is_open = true};
        scope->modes.tier = scope->own_tier = tier;
        scope->close_tier = close_tier;
    }
    return scope;
}

dv_tensor *dv_tangent_at(const dv_tensor *tensor, const dv_tier *tier) {
    for (const dv_tangents *tangents = tensor->tangents; tangents; tangents = tangents->outer)
        if (tangents->tier == tier)
            return tangents->tangent;
    return NULL;
}

dv_tier *dv_innermost_tier_of(const dv_tensor *tensor) {
    for (const dv_tangents *tangents = tensor->tangents; tangents; tangents = tangents->outer)
        if (atomic_load(&tangents->tier->is_open))
            return tangents->tier;
    return NULL;
}

void dv_attach_tangent(dv_scope *scope, dv_tensor *tensor, dv_tier *tier, dv_tensor *tangent) {
    if (!dv_is_usable(scope) || dv_is_symbolic_zero(tangent))
        return;
    dv_tangents *tangents = dv_allocate(scope, sizeof *tangents);
    if (!tangents)
        return;
    dv_add_reference(&tier->references);
    *tangents = (dv_tangents){
        .references = 1, .tier = tier, .tangent = dv_retain(tangent), .outer = tensor->tangents};
    tensor->tangents = tangents;
}

void dv_clear_tangents_on_close(dv_tangents *tangents) {
    for (; tangents; tangents = tangents->outer) {
        const dv_tensor *tangent = tangents->tangent;
        if (tangent->history.node || tangent->tangents || tangent->inner) {
            tangents->next_saved = tangents->tier->saved;
            tangents->tier->saved = dv_retain_tangents(tangents);
        }
    }
}

static bool check_operand(dv_scope *scope, dv_tensor *tensor, const char *name) {
    if (!dv_check_is_tensor(scope, tensor, name))
        return false;
    if (!scope->modes.tier)
        dv_fail(scope, DV_ERROR_AUTOGRAD, "the scope has no forward-mode tier; use dv_jvp_open");
    else if (scope->batch && scope->batch->number > scope->modes.tier->number)
        dv_fail(scope, DV_ERROR_AUTOGRAD,
                "the scope's innermost tier is one of vmap; use the scope of the forward mode");
    dv_refresh_view(scope, tensor);
    return dv_is_usable(scope);
}

/* Tensors share tangents, so the caller only ever holds copies, which are safe to change. */
static dv_tensor *copy_tangent(dv_scope *scope, dv_tensor *tangent, dv_dtype dtype) {
    dv_modes modes = dv_switch_modes(scope, scope->modes.grad_enabled, scope->modes.tier->outer);
    dv_tensor *copy = tangent->dtype == dtype ? dv_recorded_copy(scope, tangent)
                                              : dv_cast_if_needed(scope, tangent, dtype);
    scope->modes = modes;
    return copy;
}

static bool check_pair(dv_scope *scope, const dv_tensor *primal, const dv_tensor *tangent) {
    if (!dv_check_is_tensor(scope, tangent, "tangent"))
        return false;
    if (!dv_dtype_is_differentiable(primal->dtype) ||
        dv_is_sparse(primal) != dv_is_sparse(tangent) ||
        !dv_shapes_equal(dv_sizes_of(primal), dv_sizes_of(tangent)))
        dv_fail(scope, DV_ERROR_ARGUMENT, "%s cannot have a tangent of %s",
                dv_describe(primal).text, dv_describe(tangent).text);
    else if (dv_tangent_at(primal, scope->modes.tier))
        dv_fail(scope, DV_ERROR_AUTOGRAD, "'primal' already has a tangent at this tier");
    return dv_is_usable(scope);
}

dv_tensor *dv_dual(dv_scope *scope, dv_tensor *primal, dv_tensor *tangent) {
    if (!dv_is_usable(scope))
        return NULL;
    dv_tensor *dual = NULL;
    if (check_operand(scope, primal, "primal") &&
        (tangent == DV_NONE || check_pair(scope, primal, tangent)))
        dual = dv_recorded_copy(scope, primal);
    if (dual && tangent != DV_NONE) {
        dv_tensor *copy = copy_tangent(scope, tangent, primal->dtype);
        dv_attach_tangent(scope, dual, scope->modes.tier, copy);
        dv_drop(scope, copy);
    }
    return dv_explain_error(scope, "dual") == DV_OK ? dual : NULL;
}

dv_tensor *dv_tangent(dv_scope *scope, dv_tensor *tensor) {
    if (!dv_is_usable(scope))
        return NULL;
    dv_tensor *tangent = NULL;
    if (check_operand(scope, tensor, "tensor"))
        tangent = dv_tangent_at(tensor, scope->modes.tier);
    tangent = tangent ? copy_tangent(scope, tangent, tangent->dtype) : DV_NONE;
    return dv_explain_error(scope, "tangent") == DV_OK ? tangent : NULL;
}
