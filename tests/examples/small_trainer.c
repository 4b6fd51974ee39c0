/* Trains an MLP with the most general loss and optimiser, and prints its last loss. A test bounds
 * the program's size. */
#include "../../examples/layers.h"

#include <stdio.h>

int main(void) {
    dv_scope *model = dv_scope_open(NULL);
    dv_tensor *x = dv_from_f32(model, (float[]){0, 0, 0, 1, 1, 0, 1, 1}, DV_SHAPE(4, 2));
    dv_tensor *labels = dv_from_i64(model, (int64_t[]){0, 1, 1, 0}, DV_SHAPE(4));
    parameter_list parameters = {0};
    layer hidden = add_layer(model, &parameters, DV_SHAPE(16, 2));
    layer last = add_layer(model, &parameters, DV_SHAPE(2, 16));
    dv_optimizer *optimizer = new_adamw(model, &parameters, 0.05);

    double value = 0;
    bool works = true;
    for (int step = 0; step < 100 && works; step++) {
        dv_scope *s = dv_scope_open(model);
        dv_tensor *loss =
            dv_cross_entropy_loss(s, dense(s, dv_relu(s, dense(s, x, hidden)), last), labels);
        works = descend(s, optimizer, loss) && dv_item(s, loss, &value) == DV_OK;
        dv_scope_close(s);
    }
    printf("%g\n", value);
    dv_optimizer_free(optimizer);
    dv_scope_close(model);
    return !works;
}
