/* Reverse mode and forward mode. */
#ifndef DERIVC_AUTOGRAD_H
#define DERIVC_AUTOGRAD_H

#include <derivc/types.h>

DV_BEGIN_DECLARATIONS

/* With `true`, makes the tensor a leaf: dv_backward then gathers its gradient. `false` undoes that.
 * The tensor must be floating-point or complex, and not the result of a recorded op. Returns the
 * same tensor, or NULL on failure. */
DV_API dv_tensor *dv_set_requires_grad(dv_scope *scope, dv_tensor *tensor, bool requires_grad);
/* Whether the tensor is a leaf, or was recorded as computed from one. */
DV_API bool dv_requires_grad(const dv_tensor *tensor);
/* Whether it is a leaf, and so whether dv_backward gathers a gradient in it. */
DV_API bool dv_is_leaf(const dv_tensor *tensor);
/* The node that made the tensor, such as "MulBackward0"; "" for a leaf or with no history. */
DV_API const char *dv_node_name(const dv_tensor *tensor);

/* The `flags` of dv_backward_with and dv_grad. */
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

/* The gradient that dv_backward has gathered in a leaf, owned by the scope; DV_NONE if there is
 * none yet. For the result of a recorded op this is an error: use dv_grad. */
DV_API dv_tensor *dv_grad_of(dv_scope *scope, const dv_tensor *leaf);
/* Replaces a leaf's gradient by a copy of `gradient`, cast to the leaf's dtype; DV_NONE clears it.
 * `gradient` must be dense and have the leaf's shape. This is how a result of dv_grad gets to an
 * optimiser. */
DV_API DV_MUST_CHECK dv_status dv_set_grad(dv_scope *scope, dv_tensor *leaf,
                                           const dv_tensor *gradient);
/* Forgets what a leaf has gathered. */
DV_API void dv_clear_grad(dv_tensor *leaf);

/* Opens a child scope in which tensors can carry tangents: a new tier of forward mode.
 * dv_scope_close ends it. Tiers nest, which gives higher derivatives. */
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

/* Runs `function` on `primals`, which have `tangents`, and stores its outputs and their tangents.
 * The scope owns both lists. A tangent of DV_NONE, given or stored, is zero. */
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
