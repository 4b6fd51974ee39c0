/* What every optimiser shares. Each adds its options and its rule for a run of elements. */
#ifndef DERIVC_EXTRAS_OPTIM_OPTIMIZER_H
#define DERIVC_EXTRAS_OPTIM_OPTIMIZER_H

#include "heap/tensor.h"

#include <derivc/optim.h>

enum { DV_MAX_MOMENTS = 2 };

/* The operands of the iterator that a rule gets. */
enum { DV_RULE_PARAMETER, DV_RULE_GRADIENT, DV_RULE_FIRST_MOMENT, DV_RULE_SECOND_MOMENT };

/* Updates the iterator's current run. `step` counts the parameter's updates from 1. */
typedef void dv_update_rule(const dv_optimizer *optimizer, int64_t step, const dv_iterator *run);

typedef struct {
    double learning_rate;
    union {
        dv_sgd_options sgd;
        dv_adamw_options adamw;
    };
    int moment_count;
    bool is_linear; /* a step adds a multiple of the gradient, so a sparse one can stay sparse */
    dv_update_rule *update_float32;
    dv_update_rule *update_float64;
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
