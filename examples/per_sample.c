/* The gradient of a small MLP's loss for each of 256 samples, by vmap and by a loop.
 *
 * Usage: per_sample [REPEATS] */
#include "example.h"
#include "layers.h"

#include <time.h>

enum { SAMPLES = 256, FEATURES = 16, HIDDEN = 16, CLASSES = 4, TENSORS = 4 };

typedef struct {
    parameter_list parameters;
    layer hidden, output;
} model;

/* Written for one sample: a vector of features, and a label. */
static dv_tensors gradients_of_sample(dv_scope *s, dv_tensors sample, void *context) {
    const model *mlp = context;
    dv_tensor *scores = dense(s, dv_tanh(s, dense(s, sample.items[0], mlp->hidden)), mlp->output);
    dv_tensor *loss = dv_cross_entropy_loss(s, scores, sample.items[1]);
    dv_tensor *gradients[TENSORS];
    if (dv_grad(s, DV_TENSORS(loss), (dv_tensors){mlp->parameters.items, TENSORS},
                DV_EMPTY(dv_tensors), 0, gradients) != DV_OK)
        return DV_EMPTY(dv_tensors);
    return dv_own_tensors(s, (dv_tensors){gradients, TENSORS});
}

static dv_tensors by_loop(dv_scope *s, dv_function *function, void *context, dv_tensors batch) {
    dv_tensor *samples[TENSORS][SAMPLES] = {0};
    for (int i = 0; i < SAMPLES; i++) {
        dv_scope *step = dv_scope_open(s);
        dv_tensors sample = DV_TENSORS(dv_select(step, batch.items[0], 0, i),
                                       dv_select(step, batch.items[1], 0, i));
        dv_tensors gradients = function(step, sample, context);
        for (int j = 0; j < gradients.count; j++)
            samples[j][i] = dv_keep(step, gradients.items[j]);
        dv_scope_close(step);
    }
    dv_tensor *stacked[TENSORS];
    for (int j = 0; j < TENSORS; j++)
        stacked[j] = dv_stack(s, (dv_tensors){samples[j], SAMPLES});
    return dv_own_tensors(s, (dv_tensors){stacked, TENSORS});
}

typedef dv_tensors method(dv_scope *, dv_function *, void *, dv_tensors);

/* The least processor time of any run. */
static double milliseconds(dv_scope *parent, method *map, model *mlp, dv_tensors batch, long runs) {
    double least = INFINITY;
    for (long run = 0; run < runs; run++) {
        clock_t start = clock();
        dv_scope *s = dv_scope_open(parent);
        map(s, gradients_of_sample, mlp, batch);
        dv_scope_close(s);
        least = fmin(least, 1000.0 * (double)(clock() - start) / CLOCKS_PER_SEC);
    }
    return least;
}

int main(int argc, char **argv) {
    long runs = count_argument(argc, argv, 1, 100);
    if (runs == 0)
        return usage(argv[0], "[REPEATS]");
    dv_scope *s = dv_scope_open(NULL);
    model mlp = {0};
    mlp.hidden = add_layer(s, &mlp.parameters, DV_SHAPE(HIDDEN, FEATURES));
    mlp.output = add_layer(s, &mlp.parameters, DV_SHAPE(CLASSES, HIDDEN));
    dv_tensors batch = DV_TENSORS(dv_randn(s, DV_SHAPE(SAMPLES, FEATURES)),
                                  dv_randint(s, CLASSES, DV_SHAPE(SAMPLES)));

    dv_tensors mapped = dv_vmap(s, gradients_of_sample, &mlp, batch);
    dv_tensors looped = by_loop(s, gradients_of_sample, &mlp, batch);
    for (int j = 0; j < looped.count; j++) {
        double difference = 0;
        if (dv_item(s, dv_max(s, dv_abs(s, dv_sub(s, mapped.items[j], looped.items[j]))),
                    &difference) == DV_OK)
            printf("parameter %d: %5ld numbers, at most %.7f from the loop's\n", j,
                   (long)dv_numel(mapped.items[j]), difference);
    }

    double loop_time = milliseconds(s, by_loop, &mlp, batch, runs);
    double vmap_time = milliseconds(s, dv_vmap, &mlp, batch, runs);
    printf("loop %.3f ms, vmap %.3f ms: %.1f times as fast\n", loop_time, vmap_time,
           loop_time / vmap_time);
    return finish(s);
}
