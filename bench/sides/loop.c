/* Each backward pass as one hand-written loop, into arrays that exist already. They guard the range
 * as our formulas do, and as `dv_grad` does they give each gradient memory of its own. */
#include "../worker.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#if defined(__x86_64__) && defined(__GLIBC__) && !defined(__clang__)
#define VECTORISED __attribute__((target_clones("arch=x86-64-v4", "arch=x86-64-v3", "default")))
float vector_exp(float) __asm__("expf") __attribute__((const, simd("notinbranch")));
#else
#define VECTORISED
#define vector_exp expf
#endif

#define EACH(i) _Pragma("omp simd") for (int64_t i = 0; i < length; i++)

enum { CACHE_LINE = 64 };

static float *in[MAX_INPUTS], *out[MAX_INPUTS];
static int input_count;
static int64_t length;
static void (*step)(const float *seed);

VECTORISED static void acos_backward(const float *seed) {
    const float *x = in[0];
    float *dx = out[0];
    EACH(i) {
        dx[i] = -seed[i] / sqrtf((1 - x[i]) * (1 + x[i]));
    }
}

VECTORISED static void erf_backward(const float *seed) {
    const float *x = in[0];
    float *dx = out[0];
    EACH(i) {
        dx[i] = seed[i] * (1.12837916709551257F * vector_exp(-x[i] * x[i]));
    }
}

/* Scaled by the longer side, so that no square leaves the range; 0 at the origin. */
VECTORISED static void atan2_backward(const float *seed) {
    const float *y = in[0], *x = in[1];
    float *dy = out[0], *dx = out[1];
    EACH(i) {
        float longer = fabsf(x[i]) > fabsf(y[i]) ? fabsf(x[i]) : fabsf(y[i]);
        float divisor = longer == 0 ? INFINITY : longer;
        float across = x[i] / divisor, up = y[i] / divisor;
        across = fabsf(x[i]) == longer ? copysignf(1, x[i]) : across;
        up = fabsf(y[i]) == longer ? copysignf(1, y[i]) : up;
        float share = seed[i] / (across * across + up * up);
        dy[i] = share * across / divisor;
        dx[i] = -share * up / divisor;
    }
}

/* Two divisions, as the divisor's square could leave the range. */
VECTORISED static void div_backward(const float *seed) {
    const float *x = in[0], *y = in[1];
    float *dx = out[0], *dy = out[1];
    EACH(i) {
        float gradient = seed[i], numerator = x[i], divisor = y[i];
        dx[i] = gradient / divisor;
        dy[i] = -(gradient * (numerator / divisor)) / divisor;
    }
}

VECTORISED static void addcdiv_backward(const float *seed) {
    const float *x = in[1], *y = in[2];
    float *dself = out[0], *dx = out[1], *dy = out[2];
    EACH(i) {
        float gradient = seed[i], numerator = x[i], divisor = y[i];
        dself[i] = gradient;
        dx[i] = gradient / divisor;
        dy[i] = -(gradient * (numerator / divisor)) / divisor;
    }
}

void side_start(int threads, bool counts_memory) {
    (void)threads, (void)counts_memory;
}

bool side_add_input(const worker_input *input) {
    length = input->count;
    float *values = in[input_count] = aligned_alloc(CACHE_LINE, (size_t)length * sizeof(float));
    out[input_count] = aligned_alloc(CACHE_LINE, (size_t)length * sizeof(float));
    for (int64_t i = 0; values && i < length; i++)
        values[i] = (float)input->values[i];
    return out[input_count++] && values;
}

bool side_choose(const char *model) {
    static const struct {
        const char *name;
        void (*loop)(const float *seed);
    } loops[] = {{"acos", acos_backward},
                 {"erf", erf_backward},
                 {"atan2", atan2_backward},
                 {"div", div_backward},
                 {"addcdiv", addcdiv_backward}};
    for (size_t i = 0; i < sizeof loops / sizeof *loops; i++)
        if (strcmp(loops[i].name, model) == 0)
            step = loops[i].loop;
    return step != NULL;
}

bool side_step(void) {
    step(in[input_count - 1]);
    return true;
}

bool side_read_gradient(int input, double *values, int64_t count) {
    for (int64_t i = 0; i < count; i++)
        values[i] = out[input][i];
    return true;
}

size_t side_peak_bytes(void) {
    return (size_t)length * (size_t)(2 * input_count - 1) * sizeof(float);
}
