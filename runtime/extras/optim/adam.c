/* Adam, after Kingma and Ba, and with decoupled weight decay, after Loshchilov and Hutter. */
#include "extras/optim/optimizer.h"

#include <float.h>
#include <math.h>

static dv_update_rule *plan_adam(const dv_optimizer *optimizer, int64_t step, dv_dtype dtype,
                                 dv_step_factors *factors) {
    const dv_adamw_options *options = &optimizer->method.adamw;
    /* Epsilon stands in for a square that underflows, and must not round to 0 itself. */
    double least = dtype == DV_FLOAT32 ? sqrt(FLT_MIN) : sqrt(DBL_MIN);
    *factors = (dv_step_factors){
        .adam = {
            .rate = optimizer->method.learning_rate / (1 - pow(options->beta1, (double)step)),
            .decay = options->weight_decay,
            .shrinkage = 1,
            .mean_intake = 1 - options->beta1,
            .beta2 = options->beta2,
            .spread_scale = 1 / sqrt(1 - pow(options->beta2, (double)step)),
            .epsilon = options->epsilon > least ? options->epsilon : least,
        }};
    return dv_adam_rule_for(dtype);
}

static dv_update_rule *plan_adamw(const dv_optimizer *optimizer, int64_t step, dv_dtype dtype,
                                  dv_step_factors *factors) {
    dv_update_rule *rule = plan_adam(optimizer, step, dtype, factors);
    factors->adam.shrinkage -= optimizer->method.learning_rate * factors->adam.decay;
    factors->adam.decay = 0;
    return rule;
}

dv_adamw_options dv_adamw_defaults(double learning_rate) {
    return (dv_adamw_options){learning_rate, .beta1 = 0.9, .beta2 = 0.999, .epsilon = 1e-8,
                              .weight_decay = 0.01};
}

/* A `beta1` of 0 is in common use, so it counts as left out only together with `beta2`. */
static dv_adamw_options completed(dv_adamw_options options) {
    dv_adamw_options defaults = dv_adamw_defaults(options.learning_rate);
    if (options.beta1 == 0 && options.beta2 == 0)
        options.beta1 = defaults.beta1;
    if (options.beta2 == 0)
        options.beta2 = defaults.beta2;
    if (options.epsilon == 0)
        options.epsilon = defaults.epsilon;
    return options;
}

static __attribute__((cold)) dv_optimizer *new_adam(dv_scope *scope, dv_tensors parameters,
                                                    dv_adamw_options options, const char *name,
                                                    dv_step_planner *plan_step) {
    if (!dv_is_usable(scope))
        return NULL;
    dv_check_option(scope, "beta1", options.beta1, 1);
    dv_check_option(scope, "beta2", options.beta2, 1);
    dv_check_option(scope, "epsilon", options.epsilon, DV_OPTION_LIMIT);
    dv_check_option(scope, "weight_decay", options.weight_decay, DV_OPTION_LIMIT);
    dv_method method = {
        .learning_rate = options.learning_rate,
        .adamw = completed(options),
        .moment_count = 2,
        .plan_step = plan_step,
    };
    dv_optimizer *optimizer = dv_new_optimizer(scope, parameters, &method);
    dv_explain_error(scope, "%s", name);
    return optimizer;
}

dv_optimizer *dv_adam_new(dv_scope *scope, dv_tensors parameters, dv_adam_options options) {
    return new_adam(scope, parameters, options, "adam_new", plan_adam);
}

dv_optimizer *dv_adamw_new(dv_scope *scope, dv_tensors parameters, dv_adamw_options options) {
    return new_adam(scope, parameters, options, "adamw_new", plan_adamw);
}
