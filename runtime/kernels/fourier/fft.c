/* Stockham's self-sorting passes for lengths with small prime factors, and Bluestein's convolution
 * for the others. */
#include "fft.h"

#include "elementwise/elementwise.h"

#include <math.h>
#include <string.h>

enum { WIDTH = 4, LARGEST_RADIX = 61 };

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

typedef double vector __attribute__((vector_size(WIDTH * sizeof(double)), aligned(8), may_alias));
typedef struct {
    vector real, imaginary;
} wave;

#define INLINE static inline __attribute__((always_inline))
#define UNROLLED _Pragma("GCC unroll 7")
/* Macros, as passing vectors by value depends on the vector level. */
#define PLUS(a, b) ((wave){(a).real + (b).real, (a).imaginary + (b).imaginary})
#define MINUS(a, b) ((wave){(a).real - (b).real, (a).imaginary - (b).imaginary})
#define SCALED(a, factor) ((wave){(a).real * (factor), (a).imaginary * (factor)})
#define TIMES_I(a) ((wave){-(a).imaginary, (a).real})

INLINE void butterfly_of_four(const wave *in, wave *out) {
    wave even_sum = PLUS(in[0], in[2]), even_difference = MINUS(in[0], in[2]);
    wave odd_sum = PLUS(in[1], in[3]), odd_difference = TIMES_I(MINUS(in[1], in[3]));
    out[0] = PLUS(even_sum, odd_sum);
    out[1] = MINUS(even_difference, odd_difference);
    out[2] = MINUS(even_sum, odd_sum);
    out[3] = PLUS(even_difference, odd_difference);
}

/* Elements j and -j share their cosines and sines, and so do results k and -k. */
INLINE void odd_butterfly(int radix, const dv_phasor *roots, wave *in, wave *out) {
    out[0] = in[0];
    UNROLLED for (int j = 1; j <= radix / 2; j++) {
        wave sum = PLUS(in[j], in[radix - j]);
        in[radix - j] = TIMES_I(MINUS(in[j], in[radix - j]));
        in[j] = sum;
        out[0] = PLUS(out[0], sum);
    }
    UNROLLED for (int k = 1; k <= radix / 2; k++) {
        wave cosines = PLUS(in[0], SCALED(in[1], roots[k].real));
        wave sines = SCALED(in[radix - 1], roots[k].imaginary);
        int power = k;
        UNROLLED for (int j = 2; j <= radix / 2; j++) {
            power += power + k < radix ? k : k - radix;
            cosines = PLUS(cosines, SCALED(in[j], roots[power].real));
            sines = PLUS(sines, SCALED(in[radix - j], roots[power].imaginary));
        }
        out[k] = PLUS(cosines, sines);
        out[radix - k] = MINUS(cosines, sines);
    }
}

/* Splits each of `done` sequences, of `radix * groups` elements, into `radix` sequences of
 * `groups`. So consecutive elements are `run` apart in the source. */
typedef struct {
    const dv_roots *roots;
    dv_signal source, target;
    int radix;
    int64_t done, groups, run;
} pass;

/* `twiddles` is NULL if they are all 1. */
INLINE void split_vector(int radix, const pass *work, const dv_phasor *roots,
                         const dv_phasor *twiddles, int64_t group, int64_t at) {
    wave in[LARGEST_RADIX], out[LARGEST_RADIX];
    UNROLLED for (int j = 0; j < radix; j++) {
        int64_t from = (group + j * work->groups) * work->run + at;
        in[j] =
            (wave){*(vector *)&work->source.real[from], *(vector *)&work->source.imaginary[from]};
    }
    if (radix == 2) {
        out[0] = PLUS(in[0], in[1]);
        out[1] = MINUS(in[0], in[1]);
    } else if (radix == 4) {
        butterfly_of_four(in, out);
    } else {
        odd_butterfly(radix, roots, in, out);
    }
    UNROLLED for (int k = 0; k < radix; k++) {
        wave result = out[k];
        if (twiddles && k > 0)
            result = PLUS(SCALED(result, twiddles[k].real),
                          SCALED(TIMES_I(result), twiddles[k].imaginary));
        int64_t to = (group * radix + k) * work->run + at;
        *(vector *)&work->target.real[to] = result.real;
        *(vector *)&work->target.imaginary[to] = result.imaginary;
    }
}

/* There is no scalar code. The last vector of a run overlaps the one before, and a run shorter than
 * a vector spills into elements that are written later, or into a signal's padding. */
INLINE void split(int radix, pass work) {
    dv_phasor roots[LARGEST_RADIX], twiddles[LARGEST_RADIX];
    for (int k = 0; k < radix; k++)
        roots[k] = dv_root(work.roots, k * work.done * work.groups);
    int64_t last = work.run > WIDTH ? work.run - WIDTH : 0;
    for (int64_t at = 0; at < work.run; at += WIDTH)
        split_vector(radix, &work, roots, NULL, 0, at < last ? at : last);
    for (int64_t group = 1; group < work.groups; group++) {
        UNROLLED for (int k = 1; k < radix; k++) twiddles[k] =
            dv_root(work.roots, k * group * work.done);
        for (int64_t at = 0; at < work.run; at += WIDTH)
            split_vector(radix, &work, roots, twiddles, group, at < last ? at : last);
    }
}

INLINE void run_pass(const pass *work) {
    switch (work->radix) {
    case 2:
        split(2, *work);
        break;
    case 3:
        split(3, *work);
        break;
    case 4:
        split(4, *work);
        break;
    case 5:
        split(5, *work);
        break;
    default:
        if (work->radix > 5)
            split(work->radix, *work);
    }
}

static void run_baseline_pass(const pass *work) {
    run_pass(work);
}

#ifdef __x86_64__
__attribute__((target("avx2")))
#endif
static void
run_avx2_pass(const pass *work) {
    run_pass(work);
}

/* 0 if no radix divides the length. */
static int next_radix(int64_t length) {
    if (length % 4 == 0)
        return 4;
    for (int radix = 2; radix <= LARGEST_RADIX; radix++)
        if (length % radix == 0)
            return radix;
    return 0;
}

static void run_passes(const dv_fft_plan *plan, int64_t lanes, dv_signal *signal,
                       dv_signal *spare) {
    bool has_avx2 = dv_chosen_vector_level() >= DV_AVX2;
    for (int64_t done = 1, left = plan->smooth_length; left > 1;) {
        int radix = next_radix(left);
        left /= radix;
        pass work = {&plan->roots, *signal, *spare, radix, done, left, done * lanes};
        (has_avx2 ? run_avx2_pass : run_baseline_pass)(&work);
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
