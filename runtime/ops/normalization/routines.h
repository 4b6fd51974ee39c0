/* The inner loops of normalisation. */
#ifndef DERIVC_OPS_NORMALIZATION_ROUTINES_H
#define DERIVC_OPS_NORMALIZATION_ROUTINES_H

#include "loops/routines.h"

/* The input has shape [sets, samples, groups, channels, run], and is not empty. A row is a group of
 * one sample, or of all the samples of a set. */
typedef struct {
    int64_t samples, groups, channels, run;
    bool pools_samples, is_centred;
    double eps;
    const void *input;
    const void *gradient;           /* NULL in the forward pass */
    const double *weights, *biases; /* [sets, groups, channels] */
    void *result;
    void *means, *inverse_deviations, *variances; /* of each row; only the forward pass has them */
} dv_normalization;

static inline int64_t dv_normalized_length(const dv_normalization *work) {
    return (work->pools_samples ? work->samples : 1) * work->channels * work->run;
}

/* What one thread works in. The forward pass has only `values`. */
typedef struct {
    double *values, *direction;          /* room for a row */
    double *weight_totals, *bias_totals; /* the gradients, which each row adds to */
} dv_normalization_space;

DV_ROUTINE(normalize_row, const dv_normalization *work, const dv_normalization_space *space,
           int64_t row)

#endif
