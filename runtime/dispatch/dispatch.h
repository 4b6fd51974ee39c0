/* The steps of dv_call. */
#ifndef DERIVC_DISPATCH_DISPATCH_H
#define DERIVC_DISPATCH_DISPATCH_H

#include "tensor/values.h"

/* Checks the arguments against the schema, brings views up to date, and fills in the call's masks.
 * Arguments that need normalising are replaced by a copy in scratch memory. */
bool dv_prepare_arguments(dv_scope *scope, dv_invocation *call);

/* Leaves a frame, keeping only the call's results; after a failure, nothing. */
void dv_return_results(dv_scope *scope, dv_frame *frame, const dv_invocation *call);

/* Runs the body of a kernel or a view. Each result is then a tensor that nobody else holds: either
 * a view of the first argument, or contiguous on a storage of its own. */
void dv_run_kernel(dv_scope *scope, const dv_invocation *call);
void dv_run_in_place(dv_scope *scope, const dv_invocation *call);

#endif
