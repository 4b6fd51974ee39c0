/* Forward mode: the tangents that a tensor has at each tier. */
#ifndef DERIVC_ENGINE_CALL_TIER_H
#define DERIVC_ENGINE_CALL_TIER_H

#include "heap/graph.h"
#include "heap/values.h"

/* NULL for zero. */
dv_tensor *dv_tangent_at(const dv_tensor *tensor, const dv_tier *tier);
/* The innermost open tier at which the tensor has a tangent, or NULL. */
dv_tier *dv_innermost_tier_of(const dv_tensor *tensor);
/* Gives a new tensor its tangent at a tier inside those at which it has one. */
void dv_attach_tangent(dv_scope *scope, dv_tensor *tensor, dv_tier *tier, dv_tensor *tangent);
/* Has each tier clear its tangent on closing. The tangent of a saved result may have been recorded
 * from that result, and so hold the very node that holds it. */
void dv_clear_tangents_on_close(dv_tangents *tangents);

#endif
