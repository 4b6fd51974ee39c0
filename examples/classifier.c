/* Trains a small network to tell three interleaved spirals apart.
 *
 * Usage: classifier [STEPS] */
#include "example.h"

enum { CLASSES = 3, WIDTH = 32, LAYERS = 3, BATCH = 128, TEST_POINTS = 1000, REPORTS = 10 };
static const double learning_rate = 0.05, momentum = 0.9, pi = 3.14159265358979323846;

typedef struct {
    dv_tensor *value, *velocity;
} parameter;

typedef struct {
    parameter weights[LAYERS], biases[LAYERS];
} network;

typedef struct {
    dv_tensor *points, *labels;
} batch;

static batch draw_spirals(dv_scope *s, int64_t count) {
    dv_tensor *labels = dv_randint(s, CLASSES, DV_SHAPE(count));
    dv_tensor *radius = dv_add_scalar(s, dv_rand(s, DV_SHAPE(count)), 0.1);
    dv_tensor *angle = dv_add_with(s, dv_mul_scalar(s, labels, 2 * pi / CLASSES), radius, 5);
    angle = dv_add_with(s, angle, dv_randn(s, DV_SHAPE(count)), 0.25);
    dv_tensor *direction = dv_stack_with(s, DV_TENSORS(dv_cos(s, angle), dv_sin(s, angle)), 1);
    return (batch){dv_mul(s, direction, dv_unsqueeze(s, radius, 1)), labels};
}

static parameter new_parameter(dv_scope *s, dv_tensor *value) {
    return (parameter){dv_set_requires_grad(s, value, true), dv_zeros_like(s, value)};
}

static network new_network(dv_scope *s) {
    const int64_t sizes[LAYERS + 1] = {2, WIDTH, WIDTH, CLASSES};
    network model;
    for (int layer = 0; layer < LAYERS; layer++) {
        int64_t inputs = sizes[layer], outputs = sizes[layer + 1];
        dv_tensor *noise = dv_randn(s, DV_SHAPE(outputs, inputs));
        model.weights[layer] =
            new_parameter(s, dv_mul_scalar(s, noise, sqrt(2.0 / (double)inputs)));
        model.biases[layer] = new_parameter(s, dv_zeros(s, DV_SHAPE(outputs)));
    }
    return model;
}

static dv_tensor *log_probabilities(dv_scope *s, const network *model, dv_tensor *x) {
    for (int layer = 0; layer < LAYERS; layer++) {
        x = dv_linear_with(s, x, model->weights[layer].value, model->biases[layer].value);
        x = layer < LAYERS - 1 ? dv_relu(s, x) : dv_log_softmax(s, x, 1);
    }
    return x;
}

/* Gradient descent with momentum. */
static void update(dv_scope *s, parameter p) {
    dv_add_(s, dv_mul_scalar_(s, p.velocity, momentum), dv_grad_of(s, p.value));
    dv_sub_with_(s, p.value, p.velocity, learning_rate);
    dv_clear_grad(p.value);
}

/* An error stays in the scope and stops later ops, so one check per step is enough. */
static void train_step(dv_scope *parent, const network *model) {
    dv_scope *s = dv_scope_open(parent);
    batch data = draw_spirals(s, BATCH);
    dv_tensor *loss = dv_nll_loss(s, log_probabilities(s, model, data.points), data.labels);
    if (dv_backward(s, loss) == DV_OK) {
        dv_set_grad_enabled(s, false);
        for (int layer = 0; layer < LAYERS; layer++) {
            update(s, model->weights[layer]);
            update(s, model->biases[layer]);
        }
    }
    dv_scope_close(s);
}

static void report(dv_scope *parent, const network *model, batch test, long step) {
    dv_scope *s = open_inference(parent);
    print_scores(s, step, log_probabilities(s, model, test.points), test.labels);
    dv_scope_close(s);
}

int main(int argc, char **argv) {
    long steps = count_argument(argc, argv, 1, 300);
    if (steps == 0)
        return usage(argv[0], "[STEPS]");

    dv_scope *s = dv_scope_open(NULL);
    network model = new_network(s);
    batch test = draw_spirals(s, TEST_POINTS);
    report(s, &model, test, 0);
    for (long step = 1; step <= steps && dv_scope_status(s) == DV_OK; step++) {
        train_step(s, &model);
        if (is_report_due(step, steps, REPORTS))
            report(s, &model, test, step);
    }
    return finish(s);
}
