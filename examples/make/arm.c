#include "robot_ops.h"

#include <math.h>

dv_tensor *arm_tip_cpu(dv_scope *scope, dv_tensor *angles, dv_tensor *lengths) {
    if (dv_rank(angles) != 1 || dv_rank(lengths) != 1 || dv_numel(angles) != dv_numel(lengths))
        return dv_fail(scope, DV_ERROR_ARGUMENT, "needs an angle for each length, not %s and %s",
                       dv_describe(angles).text, dv_describe(lengths).text);
    dv_tensor *result = dv_new_zeroed(scope, DV_FLOAT64, DV_SHAPE(2));
    if (!result)
        return NULL;
    const double *angle = dv_data(angles);
    const double *length = dv_data(lengths);
    double *tip = dv_data(result);
    double heading = 0;
    for (int64_t i = 0; i < dv_numel(angles); i++) {
        heading += angle[i];
        tip[0] += length[i] * cos(heading);
        tip[1] += length[i] * sin(heading);
    }
    return result;
}
