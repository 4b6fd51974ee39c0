/* Stochastic gradient descent. The velocity starts as the first gradient, undampened. */
#include "extras/optim/optimizer.h"

#define DEFINE_UPDATE(name, real)                                                             \
    static void name(const dv_optimizer *optimizer, int64_t step, const dv_iterator *run) {   \
        const dv_sgd_options *options = &optimizer->method.sgd;                               \
        real rate = (real)optimizer->method.learning_rate;                                    \
        real decay = (real)options->weight_decay;                                             \
        real momentum = (real)options->momentum;                                              \
        real intake = (real)(step == 1 ? 1 : 1 - options->dampening);                         \
        for (int64_t i = 0; i < run->length; i++) {                                           \
            real *parameter = &DV_AT(real, *run, DV_RULE_PARAMETER, i);                       \
            real direction = DV_AT(real, *run, DV_RULE_GRADIENT, i);                          \
            if (decay != 0)                                                                   \
                direction += decay * *parameter;                                              \
            if (momentum != 0) {                                                              \
                real *velocity = &DV_AT(real, *run, DV_RULE_FIRST_MOMENT, i);                 \
                *velocity = momentum * *velocity + intake * direction;                        \
                direction = options->nesterov ? direction + momentum * *velocity : *velocity; \
            }                                                                                 \
            *parameter -= rate * direction;                                                   \
        }                                                                                     \
    }

DEFINE_UPDATE(update_float32, float)
DEFINE_UPDATE(update_float64, double)

dv_optimizer *dv_sgd_new(dv_scope *scope, dv_tensors parameters, dv_sgd_options options) {
    if (!dv_is_usable(scope))
        return NULL;
    dv_check_option(scope, "momentum", options.momentum, DV_OPTION_LIMIT);
    dv_check_option(scope, "dampening", options.dampening, DV_OPTION_LIMIT);
    dv_check_option(scope, "weight_decay", options.weight_decay, DV_OPTION_LIMIT);
    if (options.nesterov && (options.momentum == 0 || options.dampening != 0))
        dv_fail(scope, DV_ERROR_ARGUMENT, "'nesterov' needs momentum, and no dampening");
    dv_method method = {
        .learning_rate = options.learning_rate,
        .sgd = options,
        .moment_count = options.momentum != 0,
        .is_linear = options.momentum == 0 && options.weight_decay == 0,
        .update_float32 = update_float32,
        .update_float64 = update_float64,
    };
    dv_optimizer *optimizer = dv_new_optimizer(scope, parameters, &method);
    dv_explain_error(scope, "sgd_new");
    return optimizer;
}
