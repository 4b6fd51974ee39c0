/* The discrete Fourier transform of any length, in O(n log n) and double precision. */
#ifndef DERIVC_KERNELS_FOURIER_FFT_H
#define DERIVC_KERNELS_FOURIER_FFT_H

#include <derivc/types.h>

typedef struct {
    double real, imaginary;
} dv_phasor;

static inline dv_phasor dv_phasor_product(dv_phasor a, dv_phasor b) {
    return (dv_phasor){a.real * b.real - a.imaginary * b.imaginary,
                       a.real * b.imaginary + a.imaginary * b.real};
}

/* The powers of exp(-2 pi i / order), from two tables of about its square root in size. */
typedef struct {
    int shift;
    dv_phasor *coarse;
    dv_phasor *fine; /* less 1, so that the product is rounded only once */
} dv_roots;

/* In scratch memory, as is all below. Failures are recorded in the scope. */
dv_roots dv_new_roots(dv_scope *scope, int64_t order);

/* `power` is from 0 up to the order. */
static inline dv_phasor dv_root(const dv_roots *roots, int64_t power) {
    dv_phasor coarse = roots->coarse[power >> roots->shift];
    dv_phasor step = dv_phasor_product(coarse, roots->fine[power & ((1LL << roots->shift) - 1)]);
    return (dv_phasor){coarse.real + step.real, coarse.imaginary + step.imaginary};
}

/* Several sequences side by side, which is what fills the CPU's vectors: element `i` of sequence
 * `lane` is at `i * lanes + lane`. */
typedef struct {
    double *real, *imaginary;
} dv_signal;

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
