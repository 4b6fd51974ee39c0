/* The discrete Fourier transform of any length, in O(n log n) and double precision. */
#ifndef DERIVC_OPS_FOURIER_FFT_H
#define DERIVC_OPS_FOURIER_FFT_H

#include "ops/fourier/routines.h"

/* In scratch memory, as is all below. Failures are recorded in the scope. */
dv_roots dv_new_roots(dv_scope *scope, int64_t order);

/* The inverse transform is the forward one between two of these. */
static inline dv_signal dv_swapped(dv_signal signal) {
    return (dv_signal){signal.imaginary, signal.real};
}

typedef struct {
    int64_t length;
    /* That of the transforms that are really run. It is larger if `length` has a large prime
     * factor, and they then convolve the signal with a chirp. */
    int64_t smooth_length;
    dv_roots roots;
    dv_signal chirp, chirp_spectrum; /* exp(pi i k^2 / length), and its transform */
} dv_fft_plan;

dv_fft_plan dv_plan_fft(dv_scope *scope, int64_t length);
/* Has room for the plan's work, and for at least one element more than its length. */
dv_signal dv_new_signal(dv_scope *scope, const dv_fft_plan *plan, int64_t lanes);
/* Transforms `signal`, with no scaling. It and `spare` may change places. */
void dv_run_fft(const dv_fft_plan *plan, int64_t lanes, dv_signal *signal, dv_signal *spare);

#endif
