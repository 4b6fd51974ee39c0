/* Stockham's self-sorting passes for lengths with small prime factors, and Bluestein's convolution
 * for the others. */
#include "ops/fourier/fft.h"

#include "heap/scope.h"

#include <math.h>
#include <string.h>

/* ---- Roots of unity ---- */

static const double quarter_turn = 1.57079632679489661923;

/* The angle is reduced in integers, so quarter turns are exact. */
static dv_phasor exact_root(int64_t power, int64_t order) {
    int64_t quarters = (4 * power + order / 2) / order;
    double angle = quarter_turn * (double)(4 * power - quarters * order) / (double)order;
    dv_phasor root = {cos(angle), -sin(angle)};
    for (; quarters > 0; quarters--)
        root = (dv_phasor){root.imaginary, -root.real};
    return root;
}

dv_roots dv_new_roots(dv_scope *scope, int64_t order) {
    dv_roots roots = {0};
    while (order >> (2 * roots.shift) > 32)
        roots.shift++;
    int64_t span = 1LL << roots.shift;
    roots.coarse = dv_scratch(scope, order / span + 1, sizeof(dv_phasor));
    roots.fine = dv_scratch(scope, span, sizeof(dv_phasor));
    if (!roots.fine)
        return roots;
    for (int64_t i = 0; i <= order / span; i++)
        roots.coarse[i] = exact_root(i * span, order);
    for (int64_t i = 0; i < span; i++) {
        double half = 2 * quarter_turn * (double)i / (double)order, sine = sin(half);
        roots.fine[i] = (dv_phasor){-2 * sine * sine, -2 * sine * cos(half)};
    }
    return roots;
}

/* ---- Passes ---- */

/* 0 if no radix divides the length. */
static int next_radix(int64_t length) {
    if (length % 4 == 0)
        return 4;
    for (int radix = 2; radix <= DV_LARGEST_RADIX; radix++)
        if (length % radix == 0)
            return radix;
    return 0;
}

static void run_passes(const dv_fft_plan *plan, int64_t lanes, dv_signal *signal,
                       dv_signal *spare) {
    for (int64_t done = 1, left = plan->smooth_length; left > 1;) {
        int radix = next_radix(left);
        left /= radix;
        dv_fft_pass work = {&plan->roots, *signal, *spare, radix, done, left, done * lanes};
        dv_split_sequences_for_float64()(&work);
        *signal = work.target;
        *spare = work.source;
        done *= radix;
    }
}

/* ---- Plans ---- */

static bool has_small_factors(int64_t length) {
    while (next_radix(length))
        length /= next_radix(length);
    return length == 1;
}

/* The least product of twos, threes and fives that reaches `least`. */
static int64_t smooth_length_from(int64_t least) {
    int64_t best = 2 * least;
    for (int64_t fives = 1; fives < best; fives *= 5) {
        for (int64_t odd = fives; odd < best; odd *= 3) {
            int64_t length = 4 * odd;
            while (length < least)
                length *= 2;
            best = length < best ? length : best;
        }
    }
    return best;
}

dv_signal dv_new_signal(dv_scope *scope, const dv_fft_plan *plan, int64_t lanes) {
    /* The padding also keeps arrays whose size is a power of two out of each other's cache sets. */
    enum { LINE = 8, PADDING = 9 * LINE };
    int64_t count = ((plan->smooth_length + 1) * lanes / LINE) * LINE + PADDING;
    double *block = dv_scratch(scope, 2 * count + LINE, sizeof *block);
    if (!block)
        return (dv_signal){0};
    block += -(uintptr_t)block / sizeof *block % LINE;
    /* What a short run reads past the end must not be subnormal, which is slow. */
    int64_t used = plan->smooth_length * lanes;
    memset(block + used, 0, (size_t)(count - used) * sizeof *block);
    memset(block + count + used, 0, (size_t)(count - used) * sizeof *block);
    return (dv_signal){block, block + count};
}

static void clear(dv_signal signal, int64_t start, int64_t end) {
    memset(signal.real + start, 0, (size_t)(end - start) * sizeof(double));
    memset(signal.imaginary + start, 0, (size_t)(end - start) * sizeof(double));
}

/* With the chirp c, the root for j and k is c(k - j) / (c(j) c(k)). */
static void plan_chirp(dv_scope *scope, dv_fft_plan *plan) {
    int64_t length = plan->length, padded = plan->smooth_length;
    dv_roots roots = dv_new_roots(scope, 2 * length);
    dv_signal spectrum = dv_new_signal(scope, plan, 1), spare = dv_new_signal(scope, plan, 1);
    if (!spectrum.real || !spare.real)
        return;
    clear(spectrum, 0, padded);
    for (int64_t k = 0, square = 0; k < length; square += 2 * k++ + 1) {
        square -= square >= 2 * length ? 2 * length : 0;
        dv_phasor chirp = dv_root(&roots, square);
        int64_t opposite = k > 0 ? padded - k : 0;
        spectrum.real[k] = spectrum.real[opposite] = chirp.real;
        spectrum.imaginary[k] = spectrum.imaginary[opposite] = -chirp.imaginary;
    }
    plan->chirp = (dv_signal){dv_scratch_copy(scope, spectrum.real, length, sizeof(double)),
                              dv_scratch_copy(scope, spectrum.imaginary, length, sizeof(double))};
    run_passes(plan, 1, &spectrum, &spare);
    plan->chirp_spectrum = spectrum;
}

dv_fft_plan dv_plan_fft(dv_scope *scope, int64_t length) {
    dv_fft_plan plan = {.length = length, .smooth_length = length};
    if (!has_small_factors(length))
        plan.smooth_length = smooth_length_from(2 * length - 1);
    plan.roots = dv_new_roots(scope, plan.smooth_length);
    if (plan.smooth_length > length)
        plan_chirp(scope, &plan);
    return plan;
}

/* Multiplies each lane by `factors`, with their two parts scaled. */
static void modulate(dv_signal signal, int64_t count, int64_t lanes, dv_signal factors,
                     double real_scale, double imaginary_scale) {
    for (int64_t i = 0; i < count; i++) {
        dv_phasor factor = {factors.real[i] * real_scale, factors.imaginary[i] * imaginary_scale};
        for (int64_t at = i * lanes; at < (i + 1) * lanes; at++) {
            dv_phasor product =
                dv_phasor_product((dv_phasor){signal.real[at], signal.imaginary[at]}, factor);
            signal.real[at] = product.real;
            signal.imaginary[at] = product.imaginary;
        }
    }
}

void dv_run_fft(const dv_fft_plan *plan, int64_t lanes, dv_signal *signal, dv_signal *spare) {
    int64_t length = plan->length, padded = plan->smooth_length;
    if (padded == length) {
        run_passes(plan, lanes, signal, spare);
        return;
    }
    modulate(*signal, length, lanes, plan->chirp, 1, -1);
    clear(*signal, length * lanes, padded * lanes);
    run_passes(plan, lanes, signal, spare);
    modulate(*signal, padded, lanes, plan->chirp_spectrum, 1 / (double)padded, 1 / (double)padded);
    *signal = dv_swapped(*signal);
    run_passes(plan, lanes, signal, spare);
    *signal = dv_swapped(*signal);
    modulate(*signal, length, lanes, plan->chirp, 1, -1);
}
