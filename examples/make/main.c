/* Turns the joints of an arm until its tip is at a target. */
#include "robot_ops.h"

#include <stdio.h>

int main(void) {
    dv_scope *model = dv_scope_open(NULL);
    dv_tensor *lengths = dv_from_f64(model, (double[]){1, 1, 0.5}, DV_SHAPE(3));
    dv_tensor *target = dv_from_f64(model, (double[]){1.5, 1}, DV_SHAPE(2));
    dv_tensor *angles = dv_from_f64(model, (double[]){0.1, 0.2, 0.3}, DV_SHAPE(3));
    dv_set_requires_grad(model, angles, true);
    dv_optimizer *sgd =
        dv_sgd_new(model, DV_TENSORS(angles), (dv_sgd_options){.learning_rate = 0.1});

    dv_scope *s = dv_scope_open(model);
    for (int step = 0; step < 500; step++) {
        dv_tensor *miss = dv_sub(s, robot_arm_tip(s, angles, lengths), target);
        if (dv_backward(s, dv_sum(s, dv_mul(s, miss, miss))) != DV_OK ||
            dv_optimizer_step(s, sgd) != DV_OK)
            break;
        dv_scope_reset(s);
    }
    dv_scope_close(s);

    double tip[2];
    dv_status status = dv_read_f64(model, robot_arm_tip(model, angles, lengths), tip, 2);
    if (status == DV_OK)
        printf("the tip is at (%.3f, %.3f)\n", tip[0], tip[1]);
    else
        fprintf(stderr, "%s\n", dv_scope_error(model));
    dv_optimizer_free(sgd);
    dv_scope_close(model);
    return status != DV_OK;
}
