/* Trains a convolutional network to tell four outlines apart, at any place and size and in noise.
 *
 * Usage: convnet [STEPS] */
#include "example.h"
#include "layers.h"

enum { CLASSES = 4, SIDE = 16, STAGES = 2, BATCH = 32, TEST_IMAGES = 400, REPORTS = 10 };
static const int64_t channels[STAGES + 1] = {1, 12, 24};

typedef struct {
    parameter_list parameters;
    layer convolutions[STAGES], head;
} network;

typedef struct {
    dv_tensor *images, *labels;
} batch;

/* One value per image, uniform between `low` and `high`. */
static dv_tensor *draw_between(dv_scope *s, int64_t count, double low, double high) {
    return dv_uniform_with(s, dv_zeros(s, DV_SHAPE(count, 1, 1, 1)), low, high);
}

static dv_tensor *distance_from_centre(dv_scope *s, int64_t count, dv_ints axis_shape) {
    dv_tensor *positions = dv_view(s, dv_arange(s, SIDE), axis_shape);
    return dv_abs(s, dv_sub(s, positions, draw_between(s, count, 6, SIDE - 7)));
}

/* A circle, a square, a diamond or a cross: the pixels near where a function of x and y is zero. */
static batch draw_outlines(dv_scope *s, int64_t count) {
    dv_tensor *x = distance_from_centre(s, count, DV_SHAPE(1, SIDE));
    dv_tensor *y = distance_from_centre(s, count, DV_SHAPE(SIDE, 1));
    dv_tensor *radius = draw_between(s, count, 3.5, 6);
    dv_tensor *square = dv_sub(s, dv_maximum(s, x, y), radius);
    dv_tensor *outlines[CLASSES] = {
        dv_sub(s, dv_hypot(s, x, y), radius),
        square,
        dv_sub(s, dv_add(s, x, y), radius),
        dv_maximum(s, dv_minimum(s, x, y), square),
    };
    dv_tensor *labels = dv_randint(s, CLASSES, DV_SHAPE(count));
    dv_tensor *choice = dv_expand_as(s, dv_view(s, labels, DV_SHAPE(count, 1, 1, 1)), square);
    dv_tensor *height = dv_gather(s, dv_cat_with(s, (dv_tensors){outlines, CLASSES}, 1), 1, choice);
    dv_tensor *ink = dv_exp(s, dv_neg(s, dv_square(s, height)));
    return (batch){dv_add_with(s, ink, dv_randn_like(s, ink), 0.2), labels};
}

static void add_layers(dv_scope *s, network *model) {
    for (int stage = 0; stage < STAGES; stage++)
        model->convolutions[stage] =
            add_layer(s, &model->parameters, DV_SHAPE(channels[stage + 1], channels[stage], 3, 3));
    int64_t side = SIDE >> STAGES;
    model->head =
        add_layer(s, &model->parameters, DV_SHAPE(CLASSES, channels[STAGES] * side * side));
}

static dv_tensor *log_probabilities(dv_scope *s, const network *model, dv_tensor *x) {
    dv_ints one = DV_INTS(1);
    for (int stage = 0; stage < STAGES; stage++) {
        layer filters = model->convolutions[stage];
        x = dv_conv2d_with(s, x, filters.weight, filters.bias, one, one, one, 1);
        x = dv_relu(s, dv_max_pool2d(s, x, DV_INTS(2)));
    }
    return dv_log_softmax(s, dense(s, dv_flatten_with(s, x, 1, -1), model->head), 1);
}

static bool train_step(dv_scope *parent, const network *model, dv_optimizer *optimizer) {
    dv_scope *s = dv_scope_open(parent);
    batch data = draw_outlines(s, BATCH);
    dv_tensor *loss = dv_nll_loss(s, log_probabilities(s, model, data.images), data.labels);
    bool worked = descend(s, optimizer, loss);
    dv_scope_close(s);
    return worked;
}

static void report(dv_scope *parent, const network *model, batch test, long step) {
    dv_scope *s = open_inference(parent);
    print_scores(s, step, log_probabilities(s, model, test.images), test.labels);
    dv_scope_close(s);
}

int main(int argc, char **argv) {
    long steps = count_argument(argc, argv, 1, 300);
    if (steps == 0)
        return usage(argv[0], "[STEPS]");

    dv_scope *s = dv_scope_open(NULL);
    network model = {0};
    add_layers(s, &model);
    dv_optimizer *optimizer = new_adamw(s, &model.parameters, 0.005);
    batch test = draw_outlines(s, TEST_IMAGES);
    report(s, &model, test, 0);
    for (long step = 1; step <= steps && train_step(s, &model, optimizer); step++)
        if (is_report_due(step, steps, REPORTS))
            report(s, &model, test, step);
    dv_optimizer_free(optimizer);
    return finish(s);
}
