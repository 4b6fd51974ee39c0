/* Clips a signal softly, and shows how much of a small change gets through at each sample. */
#include "audio_ops.h"

#include <stdio.h>

int main(void) {
    dv_scope *s = dv_scope_open(NULL);
    dv_tensor *signal = dv_from_f32(s, (float[]){0, 1, 4}, DV_SHAPE(3));
    dv_set_requires_grad(s, signal, true);
    dv_status status = dv_backward(s, dv_sum(s, audio_soft_clip_with(s, signal, 2)));

    float gains[3];
    if (status == DV_OK)
        status = dv_read_f32(s, dv_grad_of(s, signal), gains, 3);
    if (status == DV_OK)
        printf("the gains are %.3f, %.3f and %.3f\n", gains[0], gains[1], gains[2]);
    else
        fprintf(stderr, "%s\n", dv_scope_error(s));
    dv_scope_close(s);
    return status != DV_OK;
}
