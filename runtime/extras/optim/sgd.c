/* Stochastic gradient descent. The velocity starts as the first gradient, undampened. */
#include "extras/optim/optimizer.h"

static dv_update_rule *plan_step(const dv_optimizer *optimizer, int64_t step, dv_dtype dtype,
                                 dv_step_factors *factors) {
    const dv_sgd_options *options = &optimizer->method.sgd;
    *factors = (dv_step_factors){.sgd = {
                                     .rate = optimizer->method.learning_rate,
                                     .decay = options->weight_decay,
                                     .momentum = options->momentum,
                                     .intake = step == 1 ? 1 : 1 - options->dampening,
                                     .is_nesterov = options->nesterov,
                                 }};
    return dv_sgd_rule_for(dtype);
}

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
        .plan_step = plan_step,
    };
    dv_optimizer *optimizer = dv_new_optimizer(scope, parameters, &method);
    dv_explain_error(scope, "sgd_new");
    return optimizer;
}
