/* What running an op asks of autograd. */
#ifndef DERIVC_ENGINE_CALL_AUTOGRAD_H
#define DERIVC_ENGINE_CALL_AUTOGRAD_H

#include "heap/values.h"

/* Gives the results of a kernel, view or elementwise op their history and their tangents. Returns
 * the node, if it made one. */
dv_node *dv_differentiate_call(dv_scope *scope, const dv_invocation *call);

/* Whether the holder of the tensor's only reference is alone in seeing its elements, and they fill
 * their storage in row-major order. It then stops being a view. */
bool dv_claim_elements(dv_tensor *tensor);

/* Points the differentiable results of a view op to their base. */
void dv_link_views(dv_scope *scope, const dv_invocation *call);

/* Whether it is a leaf only in that its history lies outside its tier of vmap. */
static inline bool dv_is_batched_input(const dv_tensor *tensor) {
    return tensor->is_leaf && tensor->kind == DV_BATCHED && dv_requires_grad(tensor->inner);
}

/* Brings a tensor's history and tangents up to date if it is a stale view. Threads may do this
 * at once, and none may read those before it has. */
void dv_refresh_view(dv_scope *scope, dv_tensor *view);
/* A new tensor that is, derivatives included, what writing `values` to a view makes of its base. */
dv_tensor *dv_base_after_write(dv_scope *scope, const dv_tensor *view, dv_tensor *values);
/* Gives a tensor the tangents of `successor`, and in grad mode its history. Cannot fail. */
void dv_take_over_derivatives(dv_scope *scope, dv_tensor *tensor, const dv_tensor *successor);

#endif
