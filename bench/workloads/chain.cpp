#include "chain.h"
#include "../worker.h"

#include <torch/types.h>

static torch::Tensor x, w;

static torch::Tensor draw_leaf() {
    torch::Tensor leaf = torch::empty({CHAIN_WIDTH});
    worker_draw(leaf.data_ptr<float>(), CHAIN_WIDTH);
    return leaf.requires_grad_();
}

bool workload_set_up() {
    x = draw_leaf();
    w = draw_leaf();
    return true;
}

bool workload_step() {
    x.mutable_grad().reset();
    w.mutable_grad().reset();
    torch::Tensor y = x;
    for (int link = 0; link < CHAIN_LINKS; link++)
        y = torch::tanh(y * w + x);
    y.sum().backward();
    return true;
}

bool workload_print_gradients() {
    for (const torch::Tensor &leaf : {x, w})
        worker_print(leaf.grad().data_ptr<float>(), CHAIN_WIDTH);
    return true;
}
