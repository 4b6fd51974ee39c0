/* What the transforms of a caller's function share. */
#ifndef DERIVC_TRANSFORMS_TRANSFORMS_H
#define DERIVC_TRANSFORMS_TRANSFORMS_H

#include "heap/tensor.h"

/* Runs a caller's function in a child scope, and makes `scope` own its outputs. */
dv_tensors dv_apply_function(dv_scope *scope, dv_function *function, void *context,
                             dv_tensors inputs);

/* An empty list whose first DV_MAX_RETURNS items can be read all the same, and are NULL. */
dv_tensors dv_failed_list(void);

#endif
