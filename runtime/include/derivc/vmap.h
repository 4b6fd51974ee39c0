/* Running a function of one sample on a whole batch, and the Jacobians that are built on that.
 *
 * The scope owns each list that is returned here. On failure its count is 0
 * and its first DV_MAX_RETURNS items are NULL, so `.items[0]` can go straight into another call. */
#ifndef DERIVC_VMAP_H
#define DERIVC_VMAP_H

#include <derivc/autograd.h>

DV_BEGIN_DECLARATIONS

/* The outputs of `function` for each index along the first dimension of the inputs, stacked. The
 * function runs once, on batched tensors, which have the shape of one sample. */
DV_API dv_tensors dv_vmap(dv_scope *scope, dv_function *function, void *context, dv_tensors inputs);

/* The `flags` of dv_vmap_with and dv_vmap_open. */
typedef enum {
    DV_SAME_RANDOMNESS = 1, /* every sample gets the same random numbers, not its own */
    DV_FORBID_LOOPS = 2,    /* an op that would run once per sample is an error */
} dv_vmap_flag;

/* The dimension of an input that all samples share, or of an output that they do. */
#define DV_NOT_BATCHED INT64_MIN

/* dv_vmap, with the batch dimension of each input and each output. An empty list means dimension 0
 * for all. */
DV_API dv_tensors dv_vmap_with(dv_scope *scope, dv_function *function, void *context,
                               dv_tensors inputs, dv_ints input_dims, dv_ints output_dims,
                               unsigned flags);

/* vmap with no callback: opens a child scope with a new tier of `size` samples. dv_scope_close ends
 * it. Tiers nest. */
DV_API dv_scope *dv_vmap_open(dv_scope *parent, int64_t size, unsigned flags);
/* Takes a tensor into the scope's innermost tier: the result is a batched view, whose samples lie
 * along `dim` of the tensor. It requires grad if the tensor does. Ops refuse it once the tier has
 * ended. */
DV_API dv_tensor *dv_batch(dv_scope *scope, dv_tensor *tensor, int64_t dim);
/* Takes a tensor out of the scope's innermost tier: the result has all samples, along a new
 * dimension `dim`. A tensor that is not batched in that tier is expanded. */
DV_API dv_tensor *dv_unbatch(dv_scope *scope, dv_tensor *tensor, int64_t dim);
/* Whether the tensor is batched in any tier. Only ops can read such a tensor: dv_read fails, and
 * dv_data gives NULL. */
DV_API bool dv_is_batched(const dv_tensor *tensor);

/* The Jacobian of `function` at real `inputs`: for each output, a block per input, whose shape is
 * the output's followed by the input's. dv_jacrev runs one batched backward pass per output, and
 * suits few outputs; dv_jacfwd runs the function once per input, and suits few inputs. */
DV_API dv_tensors dv_jacrev(dv_scope *scope, dv_function *function, void *context,
                            dv_tensors inputs);
DV_API dv_tensors dv_jacfwd(dv_scope *scope, dv_function *function, void *context,
                            dv_tensors inputs);
/* dv_jacfwd of dv_jacrev: for each output, a block per pair of inputs. */
DV_API dv_tensors dv_hessian(dv_scope *scope, dv_function *function, void *context,
                             dv_tensors inputs);

/* As the three above, but they also store the function's own outputs in `outputs`, unless that is
 * NULL. This costs no further run. Those outputs require grad only if they would after a direct
 * call of the function. */
DV_API dv_tensors dv_jacrev_with(dv_scope *scope, dv_function *function, void *context,
                                 dv_tensors inputs, dv_tensors *outputs);
DV_API dv_tensors dv_jacfwd_with(dv_scope *scope, dv_function *function, void *context,
                                 dv_tensors inputs, dv_tensors *outputs);
DV_API dv_tensors dv_hessian_with(dv_scope *scope, dv_function *function, void *context,
                                  dv_tensors inputs, dv_tensors *outputs);

DV_END_DECLARATIONS

#endif
