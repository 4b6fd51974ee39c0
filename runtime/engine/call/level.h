/* Forward mode: the tangents that a tensor has at each level. */
#ifndef DERIVC_ENGINE_CALL_LEVEL_H
#define DERIVC_ENGINE_CALL_LEVEL_H

#include "heap/graph.h"
#include "heap/values.h"

/* NULL for zero. */
dv_tensor *dv_tangent_at(const dv_tensor *tensor, const dv_level *level);
/* The innermost open level at which the tensor has a tangent, or NULL. */
dv_level *dv_innermost_level_of(const dv_tensor *tensor);
/* Gives a new tensor its tangent at a level inside those at which it has one. */
void dv_attach_tangent(dv_scope *scope, dv_tensor *tensor, dv_level *level, dv_tensor *tangent);
/* Has each level clear its tangent on closing. The tangent of a saved result may have been recorded
 * from that result, and so hold the very node that holds it. */
void dv_clear_tangents_on_close(dv_tangents *tangents);

#endif
