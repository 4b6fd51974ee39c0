/* Adam, after Kingma and Ba, and with decoupled weight decay, after Loshchilov and Hutter. */
#include "extras/optim/optimizer.h"

#include <float.h>
#include <math.h>

#define DEFINE_UPDATE(name, real, square_root, smallest, is_decoupled)                      \
    static void name(const dv_optimizer *optimizer, int64_t step, const dv_iterator *run) { \
        const dv_adamw_options *options = &optimizer->method.adamw;                         \
        double rate = optimizer->method.learning_rate;                                      \
        real shrinkage = (real)((is_decoupled) ? 1 - rate * options->weight_decay : 1);     \
        real unbiased_rate = (real)(rate / (1 - pow(options->beta1, (double)step)));        \
        real spread_bias = (real)sqrt(1 - pow(options->beta2, (double)step));               \
        real mean_intake = (real)(1 - options->beta1);                                      \
        real square_intake = (real)(1 - options->beta2);                                    \
        real beta2 = (real)options->beta2;                                                  \
        /* It stands in for a square that underflows, and must not round to 0 itself. */    \
        real least = square_root(smallest);                                                 \
        real epsilon = options->epsilon > least ? (real)options->epsilon : least;           \
        for (int64_t i = 0; i < run->length; i++) {                                         \
            real *parameter = &DV_AT(real, *run, DV_RULE_PARAMETER, i);                     \
            real gradient = DV_AT(real, *run, DV_RULE_GRADIENT, i);                         \
            if (!(is_decoupled) && options->weight_decay != 0)                              \
                gradient += (real)options->weight_decay * *parameter;                       \
            real *mean = &DV_AT(real, *run, DV_RULE_FIRST_MOMENT, i);                       \
            real *square = &DV_AT(real, *run, DV_RULE_SECOND_MOMENT, i);                    \
            *mean += mean_intake * (gradient - *mean);                                      \
            *square = beta2 * *square + square_intake * gradient * gradient;                \
            real spread = square_root(*square) / spread_bias + epsilon;                     \
            *parameter = shrinkage * *parameter - unbiased_rate * *mean / spread;           \
        }                                                                                   \
    }

DEFINE_UPDATE(adam_float32, float, sqrtf, FLT_MIN, false)
DEFINE_UPDATE(adam_float64, double, sqrt, DBL_MIN, false)
DEFINE_UPDATE(adamw_float32, float, sqrtf, FLT_MIN, true)
DEFINE_UPDATE(adamw_float64, double, sqrt, DBL_MIN, true)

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
                                                    dv_update_rule *update_float32,
                                                    dv_update_rule *update_float64) {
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
        .update_float32 = update_float32,
        .update_float64 = update_float64,
    };
    dv_optimizer *optimizer = dv_new_optimizer(scope, parameters, &method);
    dv_explain_error(scope, "%s", name);
    return optimizer;
}

dv_optimizer *dv_adam_new(dv_scope *scope, dv_tensors parameters, dv_adam_options options) {
    return new_adam(scope, parameters, options, "adam_new", adam_float32, adam_float64);
}

dv_optimizer *dv_adamw_new(dv_scope *scope, dv_tensors parameters, dv_adamw_options options) {
    return new_adam(scope, parameters, options, "adamw_new", adamw_float32, adamw_float64);
}
