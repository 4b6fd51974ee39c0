/* Batch normalisation moves its running statistics, although its schema does not mark them as
 * changed. A script may not do that, so this part is in C. */
#include "ops/support.h"

#include <derivc/derivc.h>

dv_native_batch_norm_result dv_native_batch_norm_composite(dv_scope *scope, dv_tensor *input,
                                                           dv_tensor *weight, dv_tensor *bias,
                                                           dv_tensor *running_mean,
                                                           dv_tensor *running_var, bool training,
                                                           double momentum, double eps) {
    dv__normalize_channels_result found = dv__normalize_channels(
        scope, input, weight, bias, running_mean, running_var, training, eps);
    if (training && running_mean != DV_NONE && dv_numel(input) > 0) {
        bool was_enabled = dv_set_grad_enabled(scope, false);
        dv_lerp_scalar_(scope, running_mean, dv_detach(scope, found.mean), momentum);
        dv_lerp_scalar_(scope, running_var, dv_detach(scope, found.variance), momentum);
        dv_set_grad_enabled(scope, was_enabled);
    }
    return (dv_native_batch_norm_result){found.output, found.mean, found.inverse_deviation};
}
