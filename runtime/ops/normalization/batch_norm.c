/* Batch and instance normalisation move their running statistics, although their schemas do not
 * mark them as changed. A script may not do that, so this part is in C. */
#include "ops/support.h"

#include <derivc/derivc.h>

static void track(dv_scope *scope, dv_tensor *running, dv_tensor *found, double momentum) {
    if (running == DV_NONE)
        return;
    bool was_enabled = dv_set_grad_enabled(scope, false);
    dv_lerp_scalar_(scope, running, dv_detach(scope, found), momentum);
    dv_set_grad_enabled(scope, was_enabled);
}

dv_native_batch_norm_result dv_native_batch_norm_composite(dv_scope *scope, dv_tensor *input,
                                                           dv_tensor *weight, dv_tensor *bias,
                                                           dv_tensor *running_mean,
                                                           dv_tensor *running_var, bool training,
                                                           double momentum, double eps) {
    dv__normalize_channels_result found = dv__normalize_channels(
        scope, input, weight, bias, running_mean, running_var, training, eps);
    if (training && dv_numel(input) > 0) {
        track(scope, running_mean, found.mean, momentum);
        track(scope, running_var, found.variance, momentum);
    }
    return (dv_native_batch_norm_result){found.output, found.mean, found.inverse_deviation};
}

dv_tensor *dv_instance_norm_composite(dv_scope *scope, dv_tensor *input, dv_tensor *weight,
                                      dv_tensor *bias, dv_tensor *running_mean,
                                      dv_tensor *running_var, bool use_input_stats, double momentum,
                                      double eps, bool cudnn_enabled) {
    (void)cudnn_enabled;
    if (!use_input_stats)
        return dv_native_batch_norm(scope, input, weight, bias, running_mean, running_var, false,
                                    momentum, eps)
            .result0;
    dv__normalize_instances_result found =
        dv__normalize_instances(scope, input, weight, bias, running_mean, running_var, eps);
    if (dv_numel(input) > 0) {
        track(scope, running_mean, found.mean, momentum);
        track(scope, running_var, found.variance, momentum);
    }
    return found.output;
}
