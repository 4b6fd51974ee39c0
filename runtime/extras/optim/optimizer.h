/* What every optimiser shares. Each adds its options and its rule for a run of elements. */
#ifndef DERIVC_EXTRAS_OPTIM_OPTIMIZER_H
#define DERIVC_EXTRAS_OPTIM_OPTIMIZER_H

#include "extras/optim/routines.h"
#include "heap/tensor.h"

#include <derivc/optim.h>

enum { DV_MAX_MOMENTS = 2 };

typedef void dv_update_rule(const dv_step_factors *factors, int64_t count, void *const *arrays);
/* Gives the rule for a real dtype, and its factors. `step` counts a parameter's updates from 1. */
typedef dv_update_rule *dv_step_planner(const dv_optimizer *optimizer, int64_t step, dv_dtype dtype,
                                        dv_step_factors *factors);

typedef struct {
    double learning_rate;
    union {
        dv_sgd_options sgd;
        dv_adamw_options adamw;
    };
    int moment_count;
    bool is_linear; /* a step adds a multiple of the gradient, so a sparse one can stay sparse */
    dv_step_planner *plan_step;
} dv_method;

typedef struct {
    dv_tensor *parameter;
    dv_tensor *moments[DV_MAX_MOMENTS];
    int64_t step;
} dv_parameter_state;

struct dv_optimizer {
    dv_method method;
    int64_t count;
    dv_parameter_state states[];
};

/* Below this, the factors that a rule makes of its options are finite in float32. */
#define DV_OPTION_LIMIT 1e15

/* Fails unless `0 <= value < limit`. */
void dv_check_option(dv_scope *scope, const char *name, double value, double limit);
/* NULL if the scope has an error, or gets one. */
dv_optimizer *dv_new_optimizer(dv_scope *scope, dv_tensors parameters, const dv_method *method);

#endif
