// The same models as derivc.c, on PyTorch's C++ API.
#include "../worker.h"

#include <ATen/Parallel.h>
#include <c10/core/CPUAllocator.h>
#include <c10/core/impl/alloc_cpu.h>
#include <map>
#include <torch/csrc/autograd/autograd.h>
#include <torch/types.h>

namespace {

using torch::Tensor;

std::vector<Tensor> in, leaves, gradients;
Tensor recorded;
void (*step)();

// One thread uses it.
struct CountingAllocator final : c10::Allocator {
    static constexpr size_t HEADER = 64;
    static inline size_t bytes, peak;

    static void release(void *data) {
        char *block = static_cast<char *>(data) - HEADER;
        bytes -= *reinterpret_cast<size_t *>(block);
        c10::free_cpu(block);
    }
    c10::DataPtr allocate(size_t size) override {
        char *block = static_cast<char *>(c10::alloc_cpu(HEADER + size));
        *reinterpret_cast<size_t *>(block) = size;
        peak = std::max(peak, bytes += size);
        return {block + HEADER, block + HEADER, release, c10::kCPU};
    }
    c10::DeleterFnPtr raw_deleter() const override {
        return release;
    }
    void copy_data(void *target, const void *source, size_t size) const override {
        default_copy_data(target, source, size);
    }
};

Tensor linear(const Tensor &x, int weight) {
    return torch::linear(x, in[weight], in[weight + 1]);
}

Tensor chain() {
    Tensor y = in[0];
    for (int link = 0; link < CHAIN_LINKS; link++)
        y = torch::tanh(y * in[1] + in[0]);
    return y.sum();
}

Tensor mlp() {
    Tensor hidden = linear(linear(in[0], 2).relu(), 4).relu();
    return torch::cross_entropy_loss(linear(hidden, 6), in[1]);
}

Tensor lstm() {
    Tensor h = in[1], c = in[2];
    for (const Tensor &x : in[0].unbind()) {
        auto gates = (x.mm(in[3].t()) + h.mm(in[4].t()) + in[5] + in[6]).chunk(4, 1);
        c = gates[1].sigmoid() * c + gates[0].sigmoid() * gates[2].tanh();
        h = gates[3].sigmoid() * c.tanh();
    }
    return h.sum();
}

Tensor cnn() {
    Tensor x = in[0];
    for (int weight : {2, 4})
        x = torch::max_pool2d(torch::conv2d(x, in[weight], in[weight + 1], 1, 1).relu(), 2);
    return torch::cross_entropy_loss(linear(x.flatten(1), 6), in[1]);
}

Tensor normalize(const Tensor &x, int weight) {
    return torch::layer_norm(x, in[weight].sizes(), in[weight], in[weight + 1]);
}

Tensor attend(const Tensor &x) {
    Tensor projected = linear(normalize(x, 2), 4);
    auto heads =
        projected.view({x.size(0), x.size(1), 3 * ATTENTION_HEADS, -1}).transpose(1, 2).chunk(3, 1);
    Tensor mixed = torch::scaled_dot_product_attention(heads[0], heads[1], heads[2]);
    return linear(mixed.transpose(1, 2).flatten(2), 6);
}

Tensor attention() {
    Tensor x = in[0] + attend(in[0]);
    x = x + linear(torch::gelu(linear(normalize(x, 8), 10)), 12);
    return torch::mse_loss(x, in[1]);
}

Tensor gmm() {
    Tensor factors = in[4].tril(-1) + in[3].exp().diag_embed();
    Tensor whitened = (in[0] - in[2].unsqueeze(1)).bmm(factors.transpose(1, 2));
    Tensor scores = (in[1] + in[3].sum(1)).unsqueeze(1) - whitened.square().sum(2) * 0.5;
    return scores.logsumexp(0).sum() - in[1].logsumexp(0) * in[0].size(0);
}

template <Tensor (*loss)()> void train() {
    for (Tensor &leaf : leaves)
        leaf.mutable_grad().reset();
    loss().backward();
}

void differentiate() {
    gradients.clear();
    gradients = torch::autograd::grad({recorded}, leaves, {in.back()}, true);
}

} // namespace

void side_start(int threads, bool counts_memory) {
    at::set_num_threads(threads);
    if (counts_memory)
        c10::SetCPUAllocator(new CountingAllocator, 1);
}

bool side_add_input(const worker_input *input) {
    const torch::Dtype dtypes[] = {torch::kFloat32, torch::kFloat64, torch::kInt64};
    Tensor values = torch::from_blob(const_cast<double *>(input->values),
                                     at::IntArrayRef(input->shape, input->rank), torch::kFloat64);
    in.push_back(values.to(dtypes[input->type], false, true));
    if (input->wants_gradient)
        leaves.push_back(in.back().requires_grad_());
    return true;
}

bool side_choose(const char *model) {
    const std::map<std::string, void (*)()> models = {
        {"chain", train<chain>}, {"mlp", train<mlp>}, {"lstm", train<lstm>},
        {"cnn", train<cnn>},     {"gmm", train<gmm>}, {"attention", train<attention>},
    };
    const std::map<std::string, Tensor (*)()> ops = {
        {"acos", [] { return in[0].acos(); }},
        {"erf", [] { return in[0].erf(); }},
        {"atan2", [] { return in[0].atan2(in[1]); }},
        {"div", [] { return in[0] / in[1]; }},
        {"addcdiv", [] { return in[0].addcdiv(in[1], in[2]); }},
    };
    if (ops.contains(model))
        recorded = ops.at(model)();
    step = recorded.defined() ? differentiate : models.at(model);
    return true;
}

bool side_step() {
    step();
    return true;
}

bool side_read_gradient(int input, double *values, int64_t count) {
    Tensor gradient = recorded.defined() ? gradients[input] : in[input].grad();
    torch::from_blob(values, {count}, torch::kFloat64).copy_(gradient.flatten());
    return true;
}

size_t side_peak_bytes() {
    return CountingAllocator::peak;
}
