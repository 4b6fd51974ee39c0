/* Optimisers. They follow `torch.optim` step for step. */
#ifndef DERIVC_OPTIM_H
#define DERIVC_OPTIM_H

#include <derivc/types.h>

DV_BEGIN_DECLARATIONS

/* An optimiser's parameters, options and state. */
typedef struct dv_optimizer dv_optimizer;

/* Options that are left 0 are off. */
typedef struct {
    double learning_rate;
    double momentum;
    double dampening;
    double weight_decay;
    bool nesterov; /* needs momentum, and no dampening */
} dv_sgd_options;

/* An `epsilon` or `beta2` of 0 means PyTorch's default. So does a `beta1` of 0, but only if `beta2`
 * is 0 too. A `weight_decay` of 0 is off. */
typedef struct {
    double learning_rate;
    double beta1;
    double beta2;
    double epsilon;
    double weight_decay;
} dv_adamw_options;
/* For Adam, `weight_decay` times the parameter is added to the gradient. */
typedef dv_adamw_options dv_adam_options;

/* PyTorch's defaults: 0.9, 0.999, 1e-8 and 0.01. */
DV_API dv_adamw_options dv_adamw_defaults(double learning_rate);

/* A new optimiser over distinct floating-point leaves, which it holds until dv_optimizer_free. It
 * belongs to no scope. NULL, with an error, on failure. */
DV_API dv_optimizer *dv_sgd_new(dv_scope *scope, dv_tensors parameters, dv_sgd_options options);
DV_API dv_optimizer *dv_adam_new(dv_scope *scope, dv_tensors parameters, dv_adam_options options);
DV_API dv_optimizer *dv_adamw_new(dv_scope *scope, dv_tensors parameters, dv_adamw_options options);
/* Frees the optimiser, and releases its parameters. Ignores NULL. */
DV_API void dv_optimizer_free(dv_optimizer *optimizer);

/* Updates in place each parameter that has a gradient, and then clears the gradients. On failure,
 * or if the scope holds an error from earlier in the step, nothing changes. */
DV_API DV_MUST_CHECK dv_status dv_optimizer_step(dv_scope *scope, dv_optimizer *optimizer);
/* Clears the gradients with no update. */
DV_API void dv_optimizer_clear_grads(dv_optimizer *optimizer);
/* Sets the learning rate of the steps that follow. */
DV_API DV_MUST_CHECK dv_status dv_optimizer_set_learning_rate(dv_scope *scope,
                                                              dv_optimizer *optimizer,
                                                              double learning_rate);

/* Scales the gradients that the leaves have gathered by one factor, so that their joint 2-norm is
 * at most `max_norm`. Stores the norm that they had, unless `norm` is NULL. A sparse gradient that
 * is scaled becomes dense. Fails if the norm is not finite. On failure no gradient changes. */
DV_API DV_MUST_CHECK dv_status dv_clip_grad_norm(dv_scope *scope, dv_tensors parameters,
                                                 double max_norm, double *norm);

DV_END_DECLARATIONS

#endif
