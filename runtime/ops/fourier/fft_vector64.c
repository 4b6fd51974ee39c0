/* Compiled for float64 alone. */
#include "ops/fourier/routines.h"

#include "loops/vector.h"

typedef struct {
    vector real, imaginary;
} wave;

INLINE wave plus(wave a, wave b) {
    return (wave){a.real + b.real, a.imaginary + b.imaginary};
}

INLINE wave minus(wave a, wave b) {
    return (wave){a.real - b.real, a.imaginary - b.imaginary};
}

INLINE wave scaled(wave a, double factor) {
    return (wave){a.real * factor, a.imaginary * factor};
}

INLINE wave times_i(wave a) {
    return (wave){-a.imaginary, a.real};
}

INLINE wave times(wave a, dv_phasor factor) {
    return plus(scaled(a, factor.real), scaled(times_i(a), factor.imaginary));
}

INLINE wave read_wave(dv_signal signal, int64_t at) {
    return (wave){load(signal.real + at), load(signal.imaginary + at)};
}

INLINE void write_wave(dv_signal signal, int64_t at, wave values) {
    store(signal.real + at, values.real);
    store(signal.imaginary + at, values.imaginary);
}

/* ---- Passes ---- */

/* A small radix is a constant, and its loops vanish. */
#define FOR_RADIX _Pragma("GCC unroll 5") for

INLINE void butterfly_of_four(const wave *in, wave *out) {
    wave even_sum = plus(in[0], in[2]), even_difference = minus(in[0], in[2]);
    wave odd_sum = plus(in[1], in[3]), odd_difference = times_i(minus(in[1], in[3]));
    out[0] = plus(even_sum, odd_sum);
    out[1] = minus(even_difference, odd_difference);
    out[2] = minus(even_sum, odd_sum);
    out[3] = plus(even_difference, odd_difference);
}

/* Elements j and -j share their cosines and sines, and so do results k and -k. */
INLINE void odd_butterfly(int radix, const dv_phasor *roots, wave *in, wave *out) {
    out[0] = in[0];
    FOR_RADIX(int j = 1; j <= radix / 2; j++) {
        wave sum = plus(in[j], in[radix - j]);
        in[radix - j] = times_i(minus(in[j], in[radix - j]));
        in[j] = sum;
        out[0] = plus(out[0], sum);
    }
    FOR_RADIX(int k = 1; k <= radix / 2; k++) {
        wave cosines = plus(in[0], scaled(in[1], roots[k].real));
        wave sines = scaled(in[radix - 1], roots[k].imaginary);
        int power = k;
        FOR_RADIX(int j = 2; j <= radix / 2; j++) {
            power += power + k < radix ? k : k - radix;
            cosines = plus(cosines, scaled(in[j], roots[power].real));
            sines = plus(sines, scaled(in[radix - j], roots[power].imaginary));
        }
        out[k] = plus(cosines, sines);
        out[radix - k] = minus(cosines, sines);
    }
}

/* `twiddles` is NULL if they are all 1. */
INLINE void split_vector(int radix, const dv_fft_pass *work, const dv_phasor *roots,
                         const dv_phasor *twiddles, int64_t group, int64_t at) {
    wave in[DV_LARGEST_RADIX], out[DV_LARGEST_RADIX];
    FOR_RADIX(int j = 0; j < radix; j++) {
        int64_t from = (group + j * work->groups) * work->run + at;
        in[j] = read_wave(work->source, from);
    }
    if (radix == 2) {
        out[0] = plus(in[0], in[1]);
        out[1] = minus(in[0], in[1]);
    } else if (radix == 4) {
        butterfly_of_four(in, out);
    } else {
        odd_butterfly(radix, roots, in, out);
    }
    FOR_RADIX(int k = 0; k < radix; k++) {
        write_wave(work->target, (group * radix + k) * work->run + at,
                   twiddles && k > 0 ? times(out[k], twiddles[k]) : out[k]);
    }
}

/* There is no scalar code. The last vector of a run overlaps the one before, and a run shorter than
 * a vector spills into elements that are written later, or into a signal's padding. */
INLINE void split(int radix, dv_fft_pass work) {
    dv_phasor roots[DV_LARGEST_RADIX], twiddles[DV_LARGEST_RADIX];
    for (int k = 0; k < radix; k++)
        roots[k] = dv_root(work.roots, k * work.done * work.groups);
    int64_t last = work.run > LANES ? work.run - LANES : 0;
    for (int64_t at = 0; at < work.run; at += LANES)
        split_vector(radix, &work, roots, NULL, 0, at < last ? at : last);
    for (int64_t group = 1; group < work.groups; group++) {
        FOR_RADIX(int k = 1; k < radix; k++)
        twiddles[k] = dv_root(work.roots, k * group * work.done);
        for (int64_t at = 0; at < work.run; at += LANES)
            split_vector(radix, &work, roots, twiddles, group, at < last ? at : last);
    }
}

void VARIANT(split_sequences)(const dv_fft_pass *work) {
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

/* ---- Real lines ---- */

/* The first lane of a wave serves where a whole vector does not fit. */
INLINE void recombine_pair(dv_signal target, dv_signal source, int64_t a, int64_t b, dv_phasor turn,
                           bool is_whole) {
    wave first =
        is_whole ? read_wave(source, a) : (wave){splat(source.real[a]), splat(source.imaginary[a])};
    wave second =
        is_whole ? read_wave(source, b) : (wave){splat(source.real[b]), splat(source.imaginary[b])};
    second.imaginary = -second.imaginary;
    wave even = plus(first, second), odd = times(minus(first, second), turn);
    first = plus(even, odd);
    second = (wave){even.real - odd.real, odd.imaginary - even.imaginary};
    if (is_whole) {
        write_wave(target, a, first);
        write_wave(target, b, second);
        return;
    }
    target.real[a] = first.real[0];
    target.imaginary[a] = first.imaginary[0];
    target.real[b] = second.real[0];
    target.imaginary[b] = second.imaginary[0];
}

void VARIANT(recombine)(dv_signal target, dv_signal source, const dv_roots *roots, int64_t half,
                        int64_t lanes, bool is_inverse) {
    for (int64_t k = 0; 2 * k <= half; k++) {
        dv_phasor root = dv_root(roots, k);
        dv_phasor turn = {root.imaginary, is_inverse ? root.real : -root.real};
        int64_t a = k * lanes, b = (half - k) * lanes, lane = 0;
        for (; lane + LANES <= lanes; lane += LANES)
            recombine_pair(target, source, a + lane, b + lane, turn, true);
        for (; lane < lanes; lane++)
            recombine_pair(target, source, a + lane, b + lane, turn, false);
    }
}

/* ---- Between lines and signals ---- */

typedef float singles __attribute__((vector_size(LANES * sizeof(float)), aligned(sizeof(float))));
enum { PAIRS = LANES / 2 }; /* in a vector */

/* These are constants wherever they are read. */
typedef struct {
    bool is_single, stores;
} manner;

INLINE vector read_reals(const void *data, int64_t at, manner how) {
    if (!how.is_single)
        return load((const double *)data + at);
    vector values = {0};
    UNROLLED for (int lane = 0; lane < LANES; lane++) {
        values[lane] = ((const float *)data)[at + lane];
    }
    return values;
}

/* Moves PAIRS neighbouring pairs of LANES lines, by a transposition. */
INLINE void move_square(dv_signal signal, int64_t lanes, void *data, const int64_t *starts,
                        int64_t first, double scale, manner how) {
    vector square[LANES];
    UNROLLED for (int i = 0; i < LANES; i++) {
        const double *part = (i % 2 ? signal.imaginary : signal.real) + (first + i / 2) * lanes;
        square[i] = how.stores ? load(part) * scale : read_reals(data, starts[i] + 2 * first, how);
    }
    transpose(square);
    UNROLLED for (int i = 0; i < LANES; i++) {
        if (!how.stores)
            store((i % 2 ? signal.imaginary : signal.real) + (first + i / 2) * lanes, square[i]);
        else if (how.is_single)
            *(singles *)((float *)data + starts[i] + 2 * first) =
                __builtin_convertvector(square[i], singles);
        else
            store((double *)data + starts[i] + 2 * first, square[i]);
    }
}

INLINE void move_real(double *part, void *data, int64_t at, double scale, manner how) {
    if (!how.stores)
        *part = how.is_single ? ((const float *)data)[at] : ((const double *)data)[at];
    else if (how.is_single)
        ((float *)data)[at] = (float)(*part * scale);
    else
        ((double *)data)[at] = *part * scale;
}

INLINE void move_lines(dv_signal signal, int64_t lanes, dv_paired_lines lines,
                       const int64_t *starts, double scale, manner how) {
    bool has_squares = lines.step == 2 && lines.second == 1 && lanes % LANES == 0;
    int64_t i = 0;
    for (; has_squares && i + PAIRS <= lines.count; i += PAIRS)
        for (int64_t lane = 0; lane < lanes; lane += LANES)
            move_square((dv_signal){signal.real + lane, signal.imaginary + lane}, lanes, lines.data,
                        starts + lane, i, scale, how);
    /* A lone real is its own second, so the real part is stored last. */
    for (; i < lines.count; i++)
        for (int64_t lane = 0; lane < lanes; lane++) {
            int64_t at = starts[lane] + i * lines.step;
            move_real(signal.imaginary + i * lanes + lane, lines.data, at + lines.second, scale,
                      how);
            move_real(signal.real + i * lanes + lane, lines.data, at, scale, how);
        }
}

void VARIANT(load_signal)(dv_signal signal, int64_t lanes, const dv_paired_lines *lines,
                          const int64_t *starts) {
    if (lines->is_single)
        move_lines(signal, lanes, *lines, starts, 1, (manner){.is_single = true});
    else
        move_lines(signal, lanes, *lines, starts, 1, (manner){.is_single = false});
}

void VARIANT(store_signal)(dv_signal signal, int64_t lanes, const dv_paired_lines *lines,
                           const int64_t *starts, double scale) {
    if (lines->is_single)
        move_lines(signal, lanes, *lines, starts, scale,
                   (manner){.is_single = true, .stores = true});
    else
        move_lines(signal, lanes, *lines, starts, scale, (manner){.stores = true});
}
