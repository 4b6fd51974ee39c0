/* The inner loops of the optimisers and of clipping. */
#ifndef DERIVC_EXTRAS_OPTIM_ROUTINES_H
#define DERIVC_EXTRAS_OPTIM_ROUTINES_H

#include "loops/routines.h"

/* The arrays that a rule gets. Each has `count` elements, which are whole vectors. */
enum {
    DV_RULE_PARAMETER,
    DV_RULE_GRADIENT,
    DV_RULE_FIRST_MOMENT,
    DV_RULE_SECOND_MOMENT,
    DV_RULE_OPERANDS
};

/* What one step makes of the options. */
typedef union {
    struct {
        double rate, decay, momentum, intake;
        bool is_nesterov;
    } sgd;
    struct {
        double rate, decay, shrinkage, mean_intake, beta2, spread_scale, epsilon;
    } adam;
} dv_step_factors;

DV_ROUTINE(sgd_rule, const dv_step_factors *factors, int64_t count, void *const *arrays)
DV_ROUTINE(adam_rule, const dv_step_factors *factors, int64_t count, void *const *arrays)

/* Both compute in double precision. `target` may be `source`. */
DV_ROUTINE(add_squares, double *total, const void *values, int64_t count)
DV_ROUTINE(scale_values, void *target, const void *source, int64_t count, double factor)

#endif
