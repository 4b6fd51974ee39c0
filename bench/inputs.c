#include "inputs.h"

#include <stdlib.h>
#include <string.h>

/* clang-format off */
#define AROUND_ZERO(role, bound, ...) {role, -(bound), bound, {__VA_ARGS__}}
#define LAYER(bound, outputs, ...) \
    AROUND_ZERO(PARAMETER, bound, outputs, __VA_ARGS__), AROUND_ZERO(PARAMETER, bound, outputs)
#define NORMALIZATION(width) SCALES(width), AROUND_ZERO(PARAMETER, 0.1, width)
#define CLASSES(batch) {LABELS, 0, 10, {batch}}
#define BYTES {LABELS, 0, 256, {8, 64}}
#define SCALES(width) {PARAMETER, 0.5, 1.5, {width}}
#define WEIGHTS(bound, ...) AROUND_ZERO(PARAMETER, bound, __VA_ARGS__)
#define GPT_LAYER SCALES(128), WEIGHTS(0.15, 384, 128), WEIGHTS(0.09, 128, 128), \
    SCALES(128), WEIGHTS(0.09, 512, 128), WEIGHTS(0.04, 128, 512)
#define OPERAND AROUND_ZERO(PARAMETER, 0.99, 1 << 20)
#define DIVISOR {PARAMETER, 0.5, 2, {1 << 20}}
#define SEED AROUND_ZERO(DATA, 1, 1 << 20)

static const workload workloads[] = {
    {"chain", "chain", .inputs = {AROUND_ZERO(PARAMETER, 1, 8), AROUND_ZERO(PARAMETER, 1, 8)}},
    {"mlp-tiny", "mlp", .is_coarse = true, .inputs = {
        AROUND_ZERO(DATA, 1, 1, 16), CLASSES(1),
        LAYER(0.25, 32, 16), LAYER(0.25, 32, 32), LAYER(0.25, 10, 32)}},
    {"mlp", "mlp", .is_coarse = true, .inputs = {
        AROUND_ZERO(DATA, 1, 128, 784), CLASSES(128),
        LAYER(0.0625, 256, 784), LAYER(0.0625, 256, 256), LAYER(0.0625, 10, 256)}},
    /* The sequence, the two states, and the weights and biases of the input and of the state. */
    {"lstm", "lstm", .inputs = {
        AROUND_ZERO(DATA, 1, 32, 32, 128), AROUND_ZERO(DATA, 1, 32, 128), AROUND_ZERO(DATA, 1, 32, 128),
        AROUND_ZERO(PARAMETER, 0.09, 512, 128), AROUND_ZERO(PARAMETER, 0.09, 512, 128),
        AROUND_ZERO(PARAMETER, 0.09, 512), AROUND_ZERO(PARAMETER, 0.09, 512)}},
    {"cnn", "cnn", .is_coarse = true, .inputs = {
        AROUND_ZERO(DATA, 1, 64, 1, 28, 28), CLASSES(64),
        LAYER(0.25, 16, 1, 3, 3), LAYER(0.125, 32, 16, 3, 3), LAYER(0.03125, 10, 1568)}},
    /* The tokens, which an embedding would have made, and the target. */
    {"attention", "attention", .inputs = {
        AROUND_ZERO(PARAMETER, 1, 8, 128, 128), AROUND_ZERO(DATA, 1, 8, 128, 128),
        NORMALIZATION(128), LAYER(0.15, 384, 128), LAYER(0.09, 128, 128),
        NORMALIZATION(128), LAYER(0.09, 512, 128), LAYER(0.04, 128, 512)}},
    /* The points; then per component its logit, its mean, and of the Cholesky factor of its
     * precision the logarithm of the diagonal and the part below. */
    {"gmm", "gmm", INPUT_FLOAT64, .inputs = {
        AROUND_ZERO(DATA, 2, 1000, 10), AROUND_ZERO(PARAMETER, 1, 25), AROUND_ZERO(PARAMETER, 1, 25, 10),
        AROUND_ZERO(PARAMETER, 0.5, 25, 10), AROUND_ZERO(PARAMETER, 0.3, 25, 10, 10)}},
    /* The arguments of `gpt` in sides/models.dv. */
    {"gpt", "gpt", .inputs = {
        BYTES, BYTES, AROUND_ZERO(DATA, 3, 64, 16), WEIGHTS(1, 256, 128), SCALES(128), WEIGHTS(0.09, 256, 128),
        GPT_LAYER, GPT_LAYER, GPT_LAYER, GPT_LAYER}},
    {"rows", "rows", .inputs = {WEIGHTS(1, 1024, 1024), SCALES(1024), AROUND_ZERO(DATA, 1, 1024, 1024)}},
    {"acos", "acos", .inputs = {OPERAND, SEED}},
    {"erf", "erf", .inputs = {OPERAND, SEED}},
    {"atan2", "atan2", .inputs = {OPERAND, DIVISOR, SEED}},
    {"div", "div", .inputs = {OPERAND, DIVISOR, SEED}},
    {"addcdiv", "addcdiv", .inputs = {OPERAND, OPERAND, DIVISOR, SEED}},
};
/* clang-format on */

const workload *find_workload(const char *name) {
    for (size_t i = 0; i < sizeof workloads / sizeof *workloads; i++)
        if (strcmp(workloads[i].name, name) == 0)
            return &workloads[i];
    return NULL;
}

/* A multiple of 2^-bits in [0, 1). */
static double draw(int bits) {
    static uint64_t state = 1;
    state = state * 6364136223846793005U + 1442695040888963407U;
    return (double)(state >> (64 - bits)) / (1 << bits);
}

worker_input draw_input(const workload *work, int index, int64_t stretch, int64_t *shape) {
    const input_recipe *recipe = &work->inputs[index];
    worker_input input = {.count = 1,
                          .shape = shape,
                          .type = recipe->role == LABELS ? INPUT_LABELS : work->type,
                          .wants_gradient = recipe->role == PARAMETER};
    for (; recipe->shape[input.rank] > 0; input.rank++) {
        shape[input.rank] = recipe->shape[input.rank] * (input.rank == 0 ? stretch : 1);
        input.count *= shape[input.rank];
    }
    double *values = malloc((size_t)input.count * sizeof *values);
    for (int64_t i = 0; values && i < input.count; i++)
        values[i] = recipe->low + (recipe->high - recipe->low) * draw(work->is_coarse ? 5 : 24);
    input.values = values;
    return input;
}
