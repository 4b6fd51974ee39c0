/* Loads a network that PyTorch trained, checks that it gives PyTorch's outputs, fine-tunes it on
 * other labels, and saves it for PyTorch to load. pretrain.py makes the two input files.
 *
 * Usage: finetune MODEL DATA TUNED_MODEL [STEPS] */
#include "example.h"

enum { LAYERS = 3, PARAMETERS = 2 * LAYERS, REPORTS = 5 };
static const double tolerance = 1e-4;

/* As in the state_dict of Sequential(Linear, ReLU, Linear, ReLU, Linear). */
static const char *const names[PARAMETERS] = {"0.weight", "0.bias",   "2.weight",
                                              "2.bias",   "4.weight", "4.bias"};

static dv_tensor *predict(dv_scope *s, dv_tensor *const *parameters, dv_tensor *x) {
    for (int i = 0; i < PARAMETERS; i += 2)
        x = dv_linear_with(s, i > 0 ? dv_relu(s, x) : x, parameters[i], parameters[i + 1]);
    return x;
}

static bool matches(dv_scope *s, dv_tensor *found, dv_tensor *expected) {
    dv_tensor *error = dv_max(s, dv_abs(s, dv_sub(s, found, expected)));
    double relative = NAN;
    if (dv_item(s, dv_div(s, error, dv_max(s, dv_abs(s, expected))), &relative) == DV_OK)
        printf("the outputs differ from PyTorch's by %.1e of the largest\n", relative);
    return relative < tolerance;
}

static void tune(dv_scope *parent, dv_tensor *const *parameters, dv_tensor *points,
                 dv_tensor *labels, long steps) {
    dv_sgd_options options = {.learning_rate = 0.02, .momentum = 0.9};
    dv_optimizer *sgd = dv_sgd_new(parent, (dv_tensors){parameters, PARAMETERS}, options);
    dv_scope *s = dv_scope_open(parent);
    for (long step = 0; step <= steps; step++) {
        dv_tensor *scores = dv_log_softmax(s, predict(s, parameters, points), 1);
        if (is_report_due(step, steps, REPORTS))
            print_scores(s, step, scores, labels);
        if (step == steps || dv_backward(s, dv_nll_loss(s, scores, labels)) != DV_OK ||
            dv_optimizer_step(s, sgd) != DV_OK)
            break;
        dv_scope_reset(s);
    }
    dv_scope_close(s);
    dv_optimizer_free(sgd);
}

int main(int argc, char **argv) {
    long steps = count_argument(argc, argv, 4, 200);
    if (steps == 0)
        return usage(argv[0], "MODEL DATA TUNED_MODEL [STEPS]");

    dv_scope *s = dv_scope_open(NULL);
    dv_checkpoint model = dv_load_safetensors(s, argv[1]), data = dv_load_safetensors(s, argv[2]);
    dv_tensor *parameters[PARAMETERS], *points = dv_checkpoint_tensor(s, data, "points");
    for (int i = 0; i < PARAMETERS; i++)
        parameters[i] = dv_set_requires_grad(s, dv_checkpoint_tensor(s, model, names[i]), true);
    if (!matches(s, predict(s, parameters, points), dv_checkpoint_tensor(s, data, "outputs"))) {
        finish(s);
        return 1;
    }

    /* The optimiser changes the checkpoint's tensors in place. */
    tune(s, parameters, points, dv_checkpoint_tensor(s, data, "new_labels"), steps);
    if (dv_save_safetensors(s, argv[3], model) == DV_OK)
        printf("saved %s\n", argv[3]);
    return finish(s);
}
