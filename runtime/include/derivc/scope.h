/* Scopes own the results of ops, and hold the first error and the autograd modes.
 *
 * A scope belongs to one thread at a time. Once it holds an error, ops in it do nothing and return
 * NULL. Every function accepts a NULL scope, and treats it as one that ran out of memory. A
 * callback works in the scope that it is given, and not in one outside that. */
#ifndef DERIVC_SCOPE_H
#define DERIVC_SCOPE_H

#include <derivc/types.h>

DV_BEGIN_DECLARATIONS

/* A new scope. With a parent, it inherits the parent's error, grad mode, tiers of forward mode and
 * of vmap, anomaly detection and random generator, and must be closed before the parent. NULL if
 * memory runs out. */
DV_API dv_scope *dv_scope_open(dv_scope *parent);
/* Releases what the scope owns, and hands its error to its parent. */
DV_API void dv_scope_close(dv_scope *scope);
/* Releases what the scope owns and forgets its error, for the next step of a loop. */
DV_API void dv_scope_reset(dv_scope *scope);

DV_API DV_MUST_CHECK dv_status dv_scope_status(const dv_scope *scope);
/* "op: cause", or "" if nothing failed. Valid until the scope is reset or closed. */
DV_API const char *dv_scope_error(const dv_scope *scope);

/* How a callback or a kernel fails: records an error, unless the scope has one already, and returns
 * NULL. The name of the running op or transform is put in front of the message for you. */
DV_API __attribute__((cold, format(printf, 3, 4))) dv_tensor *
dv_fail(dv_scope *scope, dv_status status, const char *format, ...);

static inline bool dv_failed(const dv_scope *scope) {
    return dv_scope_status(scope) != DV_OK;
}

/* Turns the recording of graphs on (the default) or off, and returns the earlier setting. */
DV_API bool dv_set_grad_enabled(dv_scope *scope, bool enabled);
DV_API bool dv_grad_enabled(const dv_scope *scope);

/* Seeds the generator that a root scope shares with its descendants. One that is never seeded
 * has seed 0 if it first draws on the main thread, the first that ever opened a root scope. On any
 * other thread it gets a stream of its own, which follows from the main thread's latest seed. */
DV_API void dv_manual_seed(dv_scope *scope, uint64_t seed);

/* Makes the scope's parent own the tensor in the scope's place. Returns it, or NULL on failure.
 * The parent of a callback's scope is the runtime's own, so a callback uses dv_retain instead. */
DV_API dv_tensor *dv_keep(dv_scope *scope, dv_tensor *tensor);
/* Gives up the scope's latest reference to the tensor, if it has one. */
DV_API void dv_drop(dv_scope *scope, dv_tensor *tensor);

/* Hold a tensor outside any scope. Both pass over NULL and DV_NONE, and are thread-safe. */
DV_API dv_tensor *dv_retain(dv_tensor *tensor);
DV_API void dv_release(dv_tensor *tensor);

/* A copy of the list, and a reference to each item, that the scope owns. Empty on failure. */
DV_API dv_tensors dv_own_tensors(dv_scope *scope, dv_tensors tensors);

DV_END_DECLARATIONS

#endif
