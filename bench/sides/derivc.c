/* The models, on the public API. inputs.c lists what each finds in `in`. */
#include "../worker.h"
#include "bench_ops.h"

#include <derivc/derivc.h>
#include <stdio.h>
#include <string.h>

static dv_scope *model, *step;
static dv_tensor *in[MAX_INPUTS], *gradients[MAX_INPUTS];
static int input_count;
static dv_tensor *(*forward)(dv_scope *s);
static dv_status (*run_step)(void);

static int64_t size_of(const dv_tensor *tensor, int dim) {
    return dv_shape(tensor).items[dim];
}

static dv_tensor *item(dv_tensors list, int index) {
    return index < list.count ? list.items[index] : NULL;
}

/* Ends a child scope, so that its temporaries go, as they do at the end of a C++ function. */
static dv_tensor *close_with(dv_scope *s, dv_tensor *result) {
    result = dv_keep(s, result);
    dv_scope_close(s);
    return result;
}

static dv_tensor *linear(dv_scope *s, dv_tensor *x, int weight) {
    return dv_linear_with(s, x, in[weight], in[weight + 1]);
}

static dv_tensor *chain(dv_scope *s) {
    dv_tensor *y = in[0];
    for (int link = 0; link < CHAIN_LINKS; link++)
        y = dv_tanh(s, dv_add(s, dv_mul(s, y, in[1]), in[0]));
    return dv_sum(s, y);
}

static dv_tensor *mlp(dv_scope *s) {
    dv_tensor *hidden = dv_relu(s, linear(s, dv_relu(s, linear(s, in[0], 2)), 4));
    return dv_cross_entropy_loss(s, linear(s, hidden, 6), in[1]);
}

typedef dv_lstm_cell_result lstm_state;

static lstm_state scripted_cell(dv_scope *s, dv_tensor *x, dv_tensor *h, dv_tensor *c) {
    return dv_lstm_cell_with(s, x, DV_TENSORS(h, c), in[3], in[4], in[5], in[6]);
}

static lstm_state op_by_op_cell(dv_scope *parent, dv_tensor *x, dv_tensor *h, dv_tensor *c) {
    dv_scope *s = dv_scope_open(parent);
    dv_tensor *products = dv_add(s, dv_mm(s, x, dv_t(s, in[3])), dv_mm(s, h, dv_t(s, in[4])));
    dv_tensors gates = dv_chunk_with(s, dv_add(s, dv_add(s, products, in[5]), in[6]), 4, 1);
    c = dv_add(s, dv_mul(s, dv_sigmoid(s, item(gates, 1)), c),
               dv_mul(s, dv_sigmoid(s, item(gates, 0)), dv_tanh(s, item(gates, 2))));
    h = dv_keep(s, dv_mul(s, dv_sigmoid(s, item(gates, 3)), dv_tanh(s, c)));
    return (lstm_state){h, close_with(s, c)};
}

static dv_tensor *unroll(dv_scope *s,
                         lstm_state (*cell)(dv_scope *, dv_tensor *, dv_tensor *, dv_tensor *)) {
    lstm_state state = {in[1], in[2]};
    dv_tensors sequence = dv_unbind(s, in[0]);
    for (int64_t i = 0; i < sequence.count; i++)
        state = cell(s, sequence.items[i], state.result0, state.result1);
    return dv_sum(s, state.result0);
}

static dv_tensor *lstm(dv_scope *s) {
    return unroll(s, scripted_cell);
}

static dv_tensor *lstm_op_by_op(dv_scope *s) {
    return unroll(s, op_by_op_cell);
}

static dv_tensor *cnn(dv_scope *s) {
    dv_tensor *x = in[0];
    dv_ints ones = DV_INTS(1, 1);
    for (int weight = 2; weight <= 4; weight += 2) {
        x = dv_conv2d_with(s, x, in[weight], in[weight + 1], ones, ones, ones, 1);
        x = dv_max_pool2d(s, dv_relu(s, x), DV_INTS(2, 2));
    }
    return dv_cross_entropy_loss(s, linear(s, dv_flatten_with(s, x, 1, -1), 6), in[1]);
}

static dv_tensor *normalize(dv_scope *s, dv_tensor *x, int weight) {
    return dv_layer_norm_with(s, x, dv_shape(in[weight]), in[weight], in[weight + 1], 1e-5, true);
}

static dv_tensor *add_attention(dv_scope *parent, dv_tensor *x) {
    dv_scope *s = dv_scope_open(parent);
    dv_ints shape = DV_SHAPE(size_of(x, 0), size_of(x, 1), (int64_t)3 * ATTENTION_HEADS, -1);
    dv_tensor *projected = dv_view(s, linear(s, normalize(s, x, 2), 4), shape);
    dv_tensors heads = dv_chunk_with(s, dv_transpose(s, projected, 1, 2), 3, 1);
    dv_tensor *mixed =
        dv_scaled_dot_product_attention(s, item(heads, 0), item(heads, 1), item(heads, 2));
    mixed = dv_flatten_with(s, dv_transpose(s, mixed, 1, 2), 2, -1);
    return close_with(s, dv_add(s, x, linear(s, mixed, 6)));
}

static dv_tensor *attention(dv_scope *s) {
    dv_tensor *x = add_attention(s, in[0]);
    x = dv_add(s, x, linear(s, dv_gelu(s, linear(s, normalize(s, x, 8), 10)), 12));
    return dv_mse_loss(s, x, in[1]);
}

static dv_tensor *gmm(dv_scope *s) {
    return bench_gmm(s, in[0], in[1], in[2], in[3], in[4]);
}

enum { GPT_DATA = 3, GPT_FIRST_LAYER = 6 };

static dv_tensor *gpt(dv_scope *s) {
    dv_tensors layers = {in + GPT_FIRST_LAYER, input_count - GPT_FIRST_LAYER};
    return bench_gpt(s, in[0], in[1], in[2], in[3], in[4], in[5], layers);
}

static dv_tensor *rows(dv_scope *s) {
    return bench_rms_scale(s, in[0], in[1], 1e-5);
}

static dv_tensor *acos_alone(dv_scope *s) {
    return dv_acos(s, in[0]);
}

static dv_tensor *erf_alone(dv_scope *s) {
    return dv_erf(s, in[0]);
}

static dv_tensor *atan2_alone(dv_scope *s) {
    return dv_atan2(s, in[0], in[1]);
}

static dv_tensor *div_alone(dv_scope *s) {
    return dv_div(s, in[0], in[1]);
}

static dv_tensor *addcdiv_alone(dv_scope *s) {
    return dv_addcdiv(s, in[0], in[1], in[2]);
}

static dv_status differentiate(void) {
    for (int i = 0; i < input_count; i++)
        dv_clear_grad(in[i]);
    dv_scope *s = dv_scope_open(step);
    return dv_backward(step, close_with(s, forward(s)));
}

static dv_status train(void) {
    static dv_optimizer *adamw;
    dv_tensors parameters = {in + GPT_DATA, input_count - GPT_DATA};
    if (!adamw)
        adamw = dv_adamw_new(step, parameters, dv_adamw_defaults(1e-4));
    if (differentiate() == DV_OK && dv_clip_grad_norm(step, parameters, 0.25, NULL) == DV_OK)
        for (int i = GPT_DATA; i < input_count; i++)
            gradients[i] = dv_grad_of(step, in[i]);
    return dv_optimizer_step(step, adamw);
}

/* The last input is the seed. */
static dv_status pull_back(dv_tensor *result, unsigned flags) {
    return dv_grad(step, DV_TENSORS(result), (dv_tensors){in, input_count - 1},
                   DV_TENSORS(in[input_count - 1]), flags, gradients);
}

static dv_status both_ways(void) {
    return pull_back(forward(step), 0);
}

static dv_status backward_alone(void) {
    static dv_tensor *recorded;
    if (!recorded)
        recorded = forward(model);
    return pull_back(recorded, DV_RETAIN_GRAPH);
}

static const struct {
    const char *name;
    dv_tensor *(*forward)(dv_scope *s);
    dv_status (*step)(void);
} models[] = {
    {"chain", chain, differentiate},    {"mlp", mlp, differentiate},
    {"lstm", lstm, differentiate},      {"lstm-op-by-op", lstm_op_by_op, differentiate},
    {"cnn", cnn, differentiate},        {"attention", attention, differentiate},
    {"gmm", gmm, differentiate},        {"gpt", gpt, train},
    {"rows", rows, both_ways},          {"acos", acos_alone, backward_alone},
    {"erf", erf_alone, backward_alone}, {"atan2", atan2_alone, backward_alone},
    {"div", div_alone, backward_alone}, {"addcdiv", addcdiv_alone, backward_alone},
};

static bool succeeded(const dv_scope *scope, dv_status status) {
    if (status != DV_OK)
        fprintf(stderr, "%s\n", dv_scope_error(scope));
    return status == DV_OK;
}

void side_start(int threads, bool counts_memory) {
    (void)counts_memory;
    dv_set_thread_count(threads);
    model = dv_scope_open(NULL);
}

bool side_add_input(const worker_input *input) {
    static const dv_dtype dtypes[] = {DV_FLOAT32, DV_FLOAT64, DV_INT64};
    dv_scope *s = dv_scope_open(model);
    dv_tensor *values = dv_from_f64(s, input->values, (dv_ints){input->shape, input->rank});
    values = dv_set_requires_grad(s, dv_to(s, values, dtypes[input->type]), input->wants_gradient);
    in[input_count++] = close_with(s, values);
    return succeeded(model, dv_scope_status(model));
}

bool side_choose(const char *name) {
    for (size_t i = 0; i < sizeof models / sizeof *models; i++)
        if (strcmp(models[i].name, name) == 0) {
            forward = models[i].forward;
            run_step = models[i].step;
        }
    step = dv_scope_open(model);
    dv_reset_peak_memory();
    return forward && succeeded(step, dv_scope_status(step));
}

bool side_step(void) {
    dv_scope_reset(step);
    return succeeded(step, run_step());
}

bool side_read_gradient(int input, double *values, int64_t count) {
    dv_tensor *gradient = gradients[input] ? gradients[input] : dv_grad_of(step, in[input]);
    return succeeded(step, dv_read_f64(step, gradient, values, count));
}

size_t side_peak_bytes(void) {
    return dv_measure_memory().peak_tensor_bytes;
}
