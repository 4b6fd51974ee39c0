/* Learns on the device which of four rates a noisy vibration has, from 16 samples of it. */
#include "board.h"
#include "net.h"

#include <math.h>
#include <stddef.h>

enum { SAMPLES = 16, CLASSES = 4, STEPS = 4000, TRIALS = 1000 };

typedef union {
    struct {
        float w1[32 * SAMPLES], b1[32], w2[16 * 32], b2[16], w3[CLASSES * 16], b3[CLASSES];
    };
    float all[32 * (SAMPLES + 1) + 16 * (32 + 1) + CLASSES * (16 + 1)];
} Weights;

#define EACH_OF(w) (w).w1, (w).b1, (w).w2, (w).b2, (w).w3, (w).b3

static Weights weights, gradient;
static union {
    char scores[NET_SCORES_WORK_BYTES], loss[NET_LOSS_WORK_BYTES];
    max_align_t alignment;
} work;

static float uniform(float low, float high) {
    static uint32_t state = 1;
    state = state * 1664525 + 1013904223;
    return low + (high - low) * (float)(state >> 8) / (1 << 24);
}

/* Stands in for a sensor. Gives the class. */
static int64_t measure(float x[SAMPLES]) {
    int label = (int)uniform(0, CLASSES);
    float rate = 0.4f * ((float)label + uniform(0.8f, 1.2f)), phase = uniform(0, 6.2832f);
    for (int i = 0; i < SAMPLES; i++)
        x[i] = sinf(rate * (float)i + phase) + uniform(-0.5f, 0.5f);
    return label;
}

static unsigned count_right(const char *when) {
    unsigned right = 0;
    for (int trial = 0; trial < TRIALS; trial++) {
        float x[SAMPLES], scores[CLASSES];
        int64_t label = measure(x), best = 0;
        net_scores(x, EACH_OF(weights), scores, &work);
        for (int i = 1; i < CLASSES; i++)
            best = scores[i] > scores[best] ? i : best;
        right += best == label;
    }
    print(when);
    print_number(right);
    print(" of 1000 new signals are right\n");
    return right;
}

int main(void) {
    const size_t count = sizeof weights.all / sizeof(float);
    for (size_t i = 0; i < count; i++)
        weights.all[i] = uniform(-0.25f, 0.25f);
    count_right("before training, ");

    for (int step = 0; step < STEPS; step++) {
        float x[SAMPLES], loss, one = 1;
        int64_t label = measure(x);
        if (net_loss_vjp(x, &label, EACH_OF(weights), &one, &loss, EACH_OF(gradient), &work) != 0)
            return 1;
        for (size_t i = 0; i < count; i++)
            weights.all[i] -= 0.01f * gradient.all[i];
    }
    return count_right("after training, ") < 950;
}
