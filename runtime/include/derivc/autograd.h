/* Reverse mode and forward mode. */
#ifndef DERIVC_AUTOGRAD_H
#define DERIVC_AUTOGRAD_H

#include <derivc/types.h>

DV_BEGIN_DECLARATIONS

/* Makes a floating-point tensor that has no history a leaf that gathers gradients, or undoes that.
 * Returns the same tensor, or NULL on failure. */
DV_API dv_tensor *dv_set_requires_grad(dv_scope *scope, dv_tensor *tensor, bool requires_grad);
DV_API bool dv_requires_grad(const dv_tensor *tensor);
/* Whether it is such a leaf, and so whether dv_backward gathers a gradient in it. */
DV_API bool dv_is_leaf(const dv_tensor *tensor);
/* The node that made the tensor, such as "MulBackward0"; "" for a leaf or with no history. */
DV_API const char *dv_node_name(const dv_tensor *tensor);

typedef enum {
    DV_RETAIN_GRAPH = 1, /* keep the saved tensors, so that backward can run again */
    DV_CREATE_GRAPH = 2, /* record the backward pass too; implies DV_RETAIN_GRAPH */
} dv_backward_flag;

/* Adds the gradient of a one-element tensor to each leaf that it depends on. On failure no leaf
 * changes. */
DV_API DV_MUST_CHECK dv_status dv_backward(dv_scope *scope, dv_tensor *loss);
/* The same for several outputs. `seeds` has the gradient of each; a seed of DV_NONE, or an empty
 * list, stands for 1 and needs a one-element output. */
DV_API DV_MUST_CHECK dv_status dv_backward_with(dv_scope *scope, dv_tensors outputs,
                                                dv_tensors seeds, unsigned flags);

/* Stores in `gradients` one tensor per input, owned by the scope: DV_NONE where the outputs do not
 * depend on it, and NULL on failure. No leaf changes. Each input must require grad, and need not be
 * a leaf. `seeds` is as for dv_backward_with. */
DV_API DV_MUST_CHECK dv_status dv_grad(dv_scope *scope, dv_tensors outputs, dv_tensors inputs,
                                       dv_tensors seeds, unsigned flags, dv_tensor **gradients);

/* What dv_backward has gathered in a leaf, owned by the scope; DV_NONE if nothing yet. It is an
 * error to ask a result of a recorded op. */
DV_API dv_tensor *dv_grad_of(dv_scope *scope, const dv_tensor *leaf);
/* Replaces that by a copy of the elements of `gradient`, which is dense, has the leaf's shape and
 * is cast to its dtype; DV_NONE clears it. This is how an optimiser gets a result of dv_grad. */
DV_API DV_MUST_CHECK dv_status dv_set_grad(dv_scope *scope, dv_tensor *leaf,
                                           const dv_tensor *gradient);
/* Forgets what a leaf has gathered. */
DV_API void dv_clear_grad(dv_tensor *leaf);

/* A child scope with a new forward-mode tier, which dv_scope_close ends. Tiers nest. */
DV_API dv_scope *dv_jvp_open(dv_scope *parent);
/* A differentiable copy of `primal` that carries `tangent`, of the same shape, at the scope's
 * innermost tier. */
DV_API dv_tensor *dv_dual(dv_scope *scope, dv_tensor *primal, dv_tensor *tangent);
/* The tensor's tangent at the scope's innermost tier, owned by the scope; DV_NONE for zero. */
DV_API dv_tensor *dv_tangent(dv_scope *scope, dv_tensor *tensor);

/* A function of tensors. It runs in a child scope, and returns a list from an op or from
 * dv_own_tensors. It fails by leaving an error in that scope. */
typedef dv_tensors dv_function(dv_scope *scope, dv_tensors inputs, void *context);

/* For bindings whose callbacks cannot return a struct: dv_call_indirect is a dv_function whose
 * context is one of these. `outputs` starts empty. */
typedef struct {
    void (*function)(dv_scope *scope, const dv_tensors *inputs, dv_tensors *outputs, void *context);
    void *context;
} dv_indirect_function;
DV_API dv_tensors dv_call_indirect(dv_scope *scope, dv_tensors inputs, void *indirect);

/* Runs `function` in forward mode. The scope owns both lists that it stores. A tangent of DV_NONE,
 * given or stored, is zero. */
DV_API DV_MUST_CHECK dv_status dv_jvp(dv_scope *scope, dv_function *function, void *context,
                                      dv_tensors primals, dv_tensors tangents, dv_tensors *outputs,
                                      dv_tensors *output_tangents);

/* The product of the Hessian of `function`, which returns one one-element tensor, with `vectors`,
 * by forward mode over reverse mode. Stores one tensor per primal, owned by the scope and with no
 * history. */
DV_API DV_MUST_CHECK dv_status dv_hvp(dv_scope *scope, dv_function *function, void *context,
                                      dv_tensors primals, dv_tensors vectors, dv_tensor **products);

DV_END_DECLARATIONS

#endif
