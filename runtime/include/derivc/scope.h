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

/* DV_OK, or the status of the scope's first error. */
DV_API DV_MUST_CHECK dv_status dv_scope_status(const dv_scope *scope);
/* "op: cause", or "" if nothing failed. Valid until the scope is reset or closed. */
DV_API const char *dv_scope_error(const dv_scope *scope);

/* How a callback or a kernel fails: records an error, unless the scope has one already, and returns
 * NULL. The name of the running op or transform is put in front of the message for you. */
DV_API __attribute__((cold, format(printf, 3, 4))) dv_tensor *
dv_fail(dv_scope *scope, dv_status status, const char *format, ...);

/* Whether the scope holds an error. */
static inline bool dv_failed(const dv_scope *scope) {
    return dv_scope_status(scope) != DV_OK;
}

/* Turns the recording of graphs on (the default) or off, and returns the earlier setting. */
DV_API bool dv_set_grad_enabled(dv_scope *scope, bool enabled);
DV_API bool dv_grad_enabled(const dv_scope *scope);

/* Seeds the random generator, which a root scope shares with the scopes under it. A generator that
 * you never seed starts from seed 0 on the main thread, which is the first thread to open a root
 * scope. On any other thread it gets a stream of its own, derived from the main thread's latest
 * seed. */
DV_API void dv_manual_seed(dv_scope *scope, uint64_t seed);

/* Moves the tensor to the scope's parent, so that it outlives the scope. Returns the tensor, or
 * NULL on failure. In a callback use dv_retain instead, since the parent of a callback's scope
 * belongs to the runtime. */
DV_API dv_tensor *dv_keep(dv_scope *scope, dv_tensor *tensor);
/* Frees a tensor early: gives up the scope's latest reference to it, if the scope has one. */
DV_API void dv_drop(dv_scope *scope, dv_tensor *tensor);

/* dv_retain keeps a tensor alive outside any scope, until a matching dv_release. Both ignore NULL
 * and DV_NONE, and are thread-safe. */
DV_API dv_tensor *dv_retain(dv_tensor *tensor);
DV_API void dv_release(dv_tensor *tensor);

/* Copies the list into the scope, which also takes a reference to each item. This is how a callback
 * returns a list: `return dv_own_tensors(scope, DV_TENSORS(y));`. Empty on failure. */
DV_API dv_tensors dv_own_tensors(dv_scope *scope, dv_tensors tensors);

DV_END_DECLARATIONS

#endif
