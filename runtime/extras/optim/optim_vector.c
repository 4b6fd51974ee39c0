#include "extras/optim/routines.h"
#include "loops/vector.h"

void VARIANT(sgd_rule)(const dv_step_factors *factors, int64_t count, void *const *arrays) {
    real rate = (real)factors->sgd.rate, decay = (real)factors->sgd.decay;
    real momentum = (real)factors->sgd.momentum, intake = (real)factors->sgd.intake;
    bool is_nesterov = factors->sgd.is_nesterov;
    real *parameters = arrays[DV_RULE_PARAMETER], *velocities = arrays[DV_RULE_FIRST_MOMENT];
    const real *gradients = arrays[DV_RULE_GRADIENT];
    for (int64_t i = 0; i < count; i += LANES) {
        vector parameter = load(parameters + i), direction = load(gradients + i);
        if (decay != 0)
            direction += decay * parameter;
        if (momentum != 0) {
            vector velocity = momentum * load(velocities + i) + intake * direction;
            store(velocities + i, velocity);
            direction = is_nesterov ? direction + momentum * velocity : velocity;
        }
        store(parameters + i, parameter - rate * direction);
    }
}

INLINE vector square_root(vector x) {
    UNROLLED for (int lane = 0; lane < LANES; lane++) {
        x[lane] = LIBM(sqrt)(x[lane]);
    }
    return x;
}

void VARIANT(adam_rule)(const dv_step_factors *factors, int64_t count, void *const *arrays) {
    real rate = (real)factors->adam.rate, decay = (real)factors->adam.decay;
    real shrinkage = (real)factors->adam.shrinkage, mean_intake = (real)factors->adam.mean_intake;
    real beta2 = (real)factors->adam.beta2, square_intake = (real)(1 - factors->adam.beta2);
    real spread_scale = (real)factors->adam.spread_scale, epsilon = (real)factors->adam.epsilon;
    real *parameters = arrays[DV_RULE_PARAMETER], *means = arrays[DV_RULE_FIRST_MOMENT];
    real *squares = arrays[DV_RULE_SECOND_MOMENT];
    const real *gradients = arrays[DV_RULE_GRADIENT];
    for (int64_t i = 0; i < count; i += LANES) {
        vector parameter = load(parameters + i), gradient = load(gradients + i);
        /* With an `if` here, GCC 12 for AVX-512 adds the decay to the first lane alone. */
        gradient = choose(splat(decay) != 0, gradient + decay * parameter, gradient);
        vector mean = load(means + i);
        mean += mean_intake * (gradient - mean);
        vector square = beta2 * load(squares + i) + square_intake * gradient * gradient;
        vector spread = square_root(square) * spread_scale + epsilon;
        store(means + i, mean);
        store(squares + i, square);
        store(parameters + i, shrinkage * parameter - rate * mean / spread);
    }
}

void VARIANT(add_squares)(double *total, const void *values, int64_t count) {
    enum { CHAINS = 4, STRIDE = CHAINS * WIDE_LANES };
    const real *terms = values;
    wide chains[CHAINS] = {0};
    int64_t i = 0;
    for (; i + STRIDE <= count; i += STRIDE)
        UNROLLED for (int64_t chain = 0; chain < CHAINS; chain++) {
            wide term = widened(terms + i + chain * WIDE_LANES);
            chains[chain] += term * term;
        }
    double rest = 0;
    for (; i < count; i++)
        rest += (double)terms[i] * terms[i];
    *total += total_of((chains[0] + chains[1]) + (chains[2] + chains[3])) + rest;
}

void VARIANT(scale_values)(void *target, const void *source, int64_t count, double factor) {
    typedef real narrow __attribute__((vector_size(WIDE_LANES * sizeof(real))));
    const real *values = source;
    real *scaled = target;
    int64_t i = 0;
    for (; i + WIDE_LANES <= count; i += WIDE_LANES) {
        narrow rounded = __builtin_convertvector(widened(values + i) * factor, narrow);
        memcpy(scaled + i, &rounded, sizeof rounded);
    }
    for (; i < count; i++)
        scaled[i] = (real)(values[i] * factor);
}
