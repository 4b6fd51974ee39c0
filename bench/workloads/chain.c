#include "chain.h"
#include "../worker.h"

#include <derivc/derivc.h>
#include <stdio.h>

static dv_scope *model, *step;
static dv_tensor *x, *w;

static bool succeeded(const dv_scope *scope, dv_status status) {
    if (status != DV_OK)
        fprintf(stderr, "%s\n", dv_scope_error(scope));
    return status == DV_OK;
}

static dv_tensor *draw_leaf(void) {
    float values[CHAIN_WIDTH];
    worker_draw(values, CHAIN_WIDTH);
    return dv_set_requires_grad(model, dv_from_f32(model, values, DV_SHAPE(CHAIN_WIDTH)), true);
}

bool workload_set_up(void) {
    model = dv_scope_open(NULL);
    x = draw_leaf();
    w = draw_leaf();
    step = dv_scope_open(model);
    return succeeded(step, dv_scope_status(step));
}

bool workload_step(void) {
    dv_scope_reset(step);
    dv_clear_grad(x);
    dv_clear_grad(w);
    dv_tensor *y = x;
    for (int link = 0; link < CHAIN_LINKS; link++)
        y = dv_tanh(step, dv_add(step, dv_mul(step, y, w), x));
    return succeeded(step, dv_backward(step, dv_sum(step, y)));
}

static bool print_gradient(const dv_tensor *leaf) {
    float values[CHAIN_WIDTH];
    if (!succeeded(step, dv_read_f32(step, dv_grad_of(step, leaf), values, CHAIN_WIDTH)))
        return false;
    worker_print(values, CHAIN_WIDTH);
    return true;
}

bool workload_print_gradients(void) {
    return print_gradient(x) && print_gradient(w);
}
