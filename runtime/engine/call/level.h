/* Forward mode: the chain of levels, and the tangents that a tensor has at them. */
#ifndef DERIVC_ENGINE_CALL_LEVEL_H
#define DERIVC_ENGINE_CALL_LEVEL_H

#include "heap/values.h"

struct dv_level {
    dv_references references;
    uint64_t number;
    dv_level *outer; /* valid while this level is open */
    atomic_bool is_open;
    dv_tangents *saved; /* those to clear on closing */
};

/* A list from the innermost level outwards. Tensors share tails, so it never changes. */
struct dv_tangents {
    dv_references references;
    dv_level *level;
    dv_tensor *tangent;
    dv_tangents *outer;
    dv_tangents *next_saved;
};

static inline dv_tangents *dv_retain_tangents(dv_tangents *tangents) {
    if (tangents)
        dv_add_reference(&tangents->references);
    return tangents;
}

void dv_release_tangents(dv_tangents *tangents);
void dv_release_level(dv_level *level);

/* NULL for zero. */
dv_tensor *dv_tangent_at(const dv_tensor *tensor, const dv_level *level);
/* The innermost open level at which the tensor has a tangent, or NULL. */
dv_level *dv_innermost_level_of(const dv_tensor *tensor);
/* Gives a new tensor its tangent at a level inside those at which it has one. */
void dv_attach_tangent(dv_scope *scope, dv_tensor *tensor, dv_level *level, dv_tensor *tangent);
/* Has each level clear its tangent on closing. The tangent of a saved result may have been recorded
 * from that result, and so hold the very node that holds it. */
void dv_clear_tangents_on_close(dv_tangents *tangents);

/* Whether an op on this tensor would be recorded, or might compute a tangent. */
static inline bool dv_is_tracked(const dv_scope *scope, const dv_tensor *tensor) {
    return (scope->modes.grad_enabled && tensor->history.node) ||
           (scope->modes.level && tensor->tangents);
}

#endif
