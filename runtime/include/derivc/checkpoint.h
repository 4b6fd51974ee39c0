/* Trading time for memory: running a function again in the backward pass, in place of keeping its
 * graph. (`dv_checkpoint` is the type of a file's tensors, in <derivc/safetensors.h>.) */
#ifndef DERIVC_CHECKPOINT_H
#define DERIVC_CHECKPOINT_H

#include <derivc/autograd.h>

DV_BEGIN_DECLARATIONS

/* The outputs of `function`, as one node that saves only the inputs. Each pass through that node
 * runs the function again, with the same random numbers. It works to any order, in forward mode,
 * under vmap and inside itself. If no input requires grad, or grad mode is off, the function is
 * simply called.
 *
 * The function must compute the same every time, and `context` must outlive the graph. It is an
 * error if it changes an input in place, or if an output depends on a tensor that is not among the
 * inputs and requires grad or has a tangent. A batched tensor must be an input too.
 *
 * Inputs and outputs may be DV_NONE, and of any number. Recorded outputs are never views. The scope
 * owns the list. On failure its count is 0, and its first DV_MAX_RETURNS items are NULL. */
DV_API dv_tensors dv_checkpointed(dv_scope *scope, dv_function *function, void *context,
                                  dv_tensors inputs);

/* dv_checkpointed, for a context that would not outlive the graph. If `context_size` is not 0, the
 * function gets a copy of that many bytes, aligned for any type; what they point to is not copied.
 * If `release` is not NULL, it is called once, with the context or its copy, when that is no longer
 * needed. That may be before this call returns, as on failure, or later on whichever thread frees
 * the graph. */
DV_API dv_tensors dv_checkpointed_with(dv_scope *scope, dv_function *function, void *context,
                                       dv_tensors inputs, size_t context_size,
                                       void (*release)(void *context));

DV_END_DECLARATIONS

#endif
