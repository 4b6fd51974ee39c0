/* The inner loops of the Fourier transform. They compute in double precision for every dtype. */
#ifndef DERIVC_OPS_FOURIER_ROUTINES_H
#define DERIVC_OPS_FOURIER_ROUTINES_H

#include "loops/routines.h"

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

enum { DV_LARGEST_RADIX = 61 };

/* Splits each of `done` sequences, of `radix * groups` elements, into `radix` sequences of
 * `groups`. So consecutive elements are `run` apart in the source. Both signals have room for a
 * vector more than they hold. */
typedef struct {
    const dv_roots *roots;
    dv_signal source, target;
    int radix;
    int64_t done, groups, run;
} dv_fft_pass;

DV_FLOAT64_ROUTINE(split_sequences, const dv_fft_pass *work)

/* Between the spectrum of a real line and that of its `half` pairs, in either direction. Both come
 * from the spectra of the even and the odd elements. The result is twice too large. */
DV_FLOAT64_ROUTINE(recombine, dv_signal target, dv_signal source, const dv_roots *roots,
                   int64_t half, int64_t lanes, bool is_inverse)

/* Lines of a tensor as sequences of pairs of reals. Distances are in reals. */
typedef struct {
    void *data;
    bool is_single;
    int64_t count, step, second; /* pairs per line; from one to the next; within a pair */
} dv_paired_lines;

/* `starts` has the place of each lane's line. */
DV_FLOAT64_ROUTINE(load_signal, dv_signal signal, int64_t lanes, const dv_paired_lines *lines,
                   const int64_t *starts)
DV_FLOAT64_ROUTINE(store_signal, dv_signal signal, int64_t lanes, const dv_paired_lines *lines,
                   const int64_t *starts, double scale)

#endif
