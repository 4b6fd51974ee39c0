/* Looking into graphs and backward passes. */
#ifndef DERIVC_DEBUG_H
#define DERIVC_DEBUG_H

#include <derivc/types.h>

DV_BEGIN_DECLARATIONS

/* A hook gets a gradient, which it must not change, and returns the one that the pass goes on with:
 * the same, or another of that shape and dtype. It runs in a child scope, and fails by leaving an
 * error there. It may remove itself, but must not add or remove other hooks. */
typedef dv_tensor *dv_hook(dv_scope *scope, dv_tensor *gradient, void *context);

/* Adds a hook to a tensor that requires grad. Each backward pass that computes the tensor's
 * gradient calls the hooks once that is complete, in the order in which they were added. A hook
 * lasts as long as the graph, and stays with the old value if the tensor is changed in place. */
DV_API DV_MUST_CHECK dv_status dv_add_hook(dv_scope *scope, dv_tensor *tensor, dv_hook *hook,
                                           void *context);
/* Removes the hook with that context, and returns whether the tensor had it. */
DV_API bool dv_remove_hook(dv_tensor *tensor, dv_hook *hook, const void *context);

/* The graph behind the outputs as Graphviz DOT, with each node's name, output shapes and saved
 * bytes. The scope owns the text. NULL on failure. */
DV_API const char *dv_graph_dot(dv_scope *scope, dv_tensors outputs);

/* With this on, a backward pass in the scope, or in one that is later opened under it, fails at the
 * first NaN, and names the node and its formula's file and line. Returns the earlier setting. */
DV_API bool dv_set_anomaly_detection(dv_scope *scope, bool enabled);

DV_END_DECLARATIONS

#endif
