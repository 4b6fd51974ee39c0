/* The steps of dv_call. */
#ifndef DERIVC_ENGINE_CALL_DISPATCH_H
#define DERIVC_ENGINE_CALL_DISPATCH_H

#include "heap/values.h"

/* Checks the arguments against the schema, brings views up to date, and fills in the call's masks.
 * Arguments that need normalising are replaced by a copy in scratch memory. */
bool dv_prepare_arguments(dv_scope *scope, dv_invocation *call);

/* Leaves a frame, keeping only the call's results; after a failure, nothing. */
void dv_return_results(dv_scope *scope, dv_frame *frame, const dv_invocation *call);

/* Runs the body of a kernel or a view. Each result is then a tensor that nobody else holds: either
 * a view of the first argument, or contiguous on a storage of its own. */
void dv_run_kernel(dv_scope *scope, const dv_invocation *call);
/* Runs a kernel, view or elementwise op on tensors that are not batched, and differentiates
 * nothing. */
void dv_compute(dv_scope *scope, const dv_invocation *call);
/* Fails, with the reason, unless the tensor may be changed in place in the scope's grad mode. */
bool dv_make_writable(dv_scope *scope, dv_tensor *self);
void dv_run_in_place(dv_scope *scope, const dv_invocation *call);

#endif
