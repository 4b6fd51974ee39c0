#ifndef DERIVC_AUTOGRAD_TRANSFORMS_H
#define DERIVC_AUTOGRAD_TRANSFORMS_H

#include "tensor/tensor.h"

/* Runs a caller's function in a child scope, and makes `scope` own its outputs. */
dv_tensors dv_apply_function(dv_scope *scope, dv_function *function, void *context,
                             dv_tensors inputs);

#endif
