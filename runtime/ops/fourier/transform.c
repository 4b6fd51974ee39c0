/* Fourier transforms of tensors: a dimension at a time, and several of its lines at once. */
#include "ops/fourier/fft.h"
#include "ops/support.h"

#include <math.h>
#include <string.h>

enum { MOST_LANES = 32 };

typedef enum { FORWARD, INVERSE, REAL_TO_HALF, HALF_TO_REAL } direction;

/* The lines of a contiguous tensor. */
typedef struct {
    dv_paired_lines pairs;
    int64_t inner, parts, length; /* lines per block; reals per element; elements per line */
} sequences;

/* A lone real is a pair with itself, unless each real `pairs_up` with the next of its line. */
static sequences sequences_of(const dv_tensor *tensor, int64_t dim, bool pairs_up) {
    bool is_complex = dv_dtype_is_complex(dv_dtype_of(tensor));
    dv_line_shape shape = dv_lines_along(tensor, dim);
    pairs_up = pairs_up && !is_complex;
    dv_paired_lines pairs = {
        .data = dv_data(tensor),
        .is_single = dv_real_dtype(dv_dtype_of(tensor)) == DV_FLOAT32,
        .count = pairs_up ? shape.length / 2 : shape.length,
        .step = is_complex || pairs_up ? 2 * shape.inner : shape.inner,
        .second = pairs_up ? shape.inner : is_complex,
    };
    return (sequences){pairs, shape.inner, is_complex ? 2 : 1, shape.length};
}

static void find_starts(const sequences *lines, int64_t first, int64_t lanes, int64_t *starts) {
    int64_t block = first / lines->inner, within = first % lines->inner;
    for (int64_t lane = 0; lane < lanes; lane++) {
        starts[lane] = (block * lines->length * lines->inner + within) * lines->parts;
        if (++within == lines->inner) {
            within = 0;
            block++;
        }
    }
}

typedef struct {
    direction direction;
    sequences source, target;
    double scale;
    /* A real line of even length is transformed as half as many complex numbers. */
    bool is_halved;
    dv_roots roots; /* of the whole length, if it is halved */
    dv_fft_plan plan;
    int64_t line_count, lanes;
    dv_signal *signals; /* two per thread */
} job;

static void recombine(const job *work, int64_t lanes, dv_signal *signal, dv_signal *spare) {
    dv_signal source = *signal;
    dv_recombine_for_float64()(*spare, source, &work->roots, work->plan.length, lanes,
                               work->direction == HALF_TO_REAL);
    *signal = *spare;
    *spare = source;
}

/* Makes what the inverse transform takes of half a spectrum, whose ends count as real. */
static void complete_spectrum(const job *work, int64_t lanes, dv_signal *signal, dv_signal *spare) {
    int64_t length = work->plan.length;
    memset(signal->imaginary, 0, (size_t)lanes * sizeof(double));
    if (work->is_halved) {
        memset(signal->imaginary + length * lanes, 0, (size_t)lanes * sizeof(double));
        recombine(work, lanes, signal, spare);
        return;
    }
    for (int64_t k = 1; 2 * k < length; k++) {
        for (int64_t lane = 0; lane < lanes; lane++) {
            signal->real[(length - k) * lanes + lane] = signal->real[k * lanes + lane];
            signal->imaginary[(length - k) * lanes + lane] = -signal->imaginary[k * lanes + lane];
        }
    }
}

static void transform_signal(const job *work, int64_t lanes, dv_signal *signal, dv_signal *spare) {
    int64_t count = work->plan.length * lanes;
    size_t row = (size_t)lanes * sizeof(double);
    bool is_inverse = work->direction == INVERSE || work->direction == HALF_TO_REAL;
    if (work->source.pairs.second == 0)
        memset(signal->imaginary, 0, (size_t)count * sizeof(double));
    if (work->direction == HALF_TO_REAL)
        complete_spectrum(work, lanes, signal, spare);

    *signal = is_inverse ? dv_swapped(*signal) : *signal;
    dv_run_fft(&work->plan, lanes, signal, spare);
    *signal = is_inverse ? dv_swapped(*signal) : *signal;

    if (work->direction == REAL_TO_HALF && work->is_halved) {
        memcpy(signal->real + count, signal->real, row);
        memcpy(signal->imaginary + count, signal->imaginary, row);
        recombine(work, lanes, signal, spare);
    } else if (work->source.pairs.second == 0) {
        memset(signal->imaginary, 0, row); /* the sum of reals, which a chirp leaves inexact */
    }
}

static void transform_groups(void *context, int64_t start, int64_t end, int part) {
    const job *work = context;
    dv_signal signal = work->signals[2L * part], spare = work->signals[2L * part + 1];
    for (int64_t first = start * work->lanes; first < end * work->lanes; first += work->lanes) {
        int64_t lanes = dv_smaller(work->line_count - first, work->lanes);
        int64_t starts[MOST_LANES];
        find_starts(&work->source, first, lanes, starts);
        dv_load_signal_for_float64()(signal, lanes, &work->source.pairs, starts);
        transform_signal(work, lanes, &signal, &spare);
        find_starts(&work->target, first, lanes, starts);
        dv_store_signal_for_float64()(signal, lanes, &work->target.pairs, starts, work->scale);
    }
}

/* As many as keep a group in the cache. A long line fills vectors by itself after its first pass.
 */
static int64_t lanes_for(int64_t length, int64_t line_count) {
    int64_t lanes = length <= 32 ? MOST_LANES : length <= 512 ? 8 : length <= 16384 ? 4 : 1;
    return lanes < line_count ? lanes : line_count;
}

/* Neither is empty. They may be the same tensor. */
static void transform_lines(dv_scope *scope, dv_tensor *target, const dv_tensor *source,
                            int64_t dim, direction way, int64_t normalization) {
    int64_t length = dv_line_length(way == HALF_TO_REAL ? target : source, dim);
    job work = {.direction = way, .is_halved = way >= REAL_TO_HALF && length % 2 == 0};
    work.source = sequences_of(source, dim, work.is_halved);
    work.target = sequences_of(target, dim, work.is_halved);
    work.scale = (work.is_halved && way == REAL_TO_HALF ? 0.5 : 1) /
                 pow((double)length, (double)normalization / 2);
    work.plan = dv_plan_fft(scope, work.is_halved ? length / 2 : length);
    if (work.is_halved)
        work.roots = dv_new_roots(scope, length);
    work.line_count = dv_numel(source) / work.source.length;
    work.lanes = lanes_for(work.plan.smooth_length, work.line_count);

    const int64_t cost_per_element = 16;
    int64_t groups = (work.line_count + work.lanes - 1) / work.lanes;
    int parts = dv_count_parts(groups, cost_per_element * work.plan.smooth_length * work.lanes);
    work.signals = dv_scratch(scope, 2L * parts, sizeof(dv_signal));
    for (int i = 0; work.signals && i < 2 * parts; i++)
        work.signals[i] = dv_new_signal(scope, &work.plan, work.lanes);
    if (!dv_failed(scope))
        dv_parallel_for(parts, groups, transform_groups, &work);
}

/* Stores the dimensions in their positive form. */
static bool check_options(dv_scope *scope, const dv_tensor *self, dv_ints given,
                          int64_t normalization, int64_t *dims) {
    bool marked[DV_MAX_RANK];
    if (!DV_REQUIRE(scope, normalization >= 0 && normalization <= 2,
                    "'normalization' must be 0, 1 or 2, not %" PRId64, normalization) ||
        !DV_REQUIRE(scope, given.count > 0 && dv_rank(self) > 0,
                    "needs at least one dimension to transform") ||
        !dv_mark_dimensions(scope, given, dv_rank(self), marked))
        return false;
    for (int64_t i = 0; i < given.count; i++) {
        dims[i] = dv_wrap_dim(scope, given.items[i], dv_rank(self));
        if (!DV_REQUIRE(scope, dv_line_length(self, dims[i]) > 0,
                        "dimension %" PRId64 " of %s has no points to transform", dims[i],
                        dv_describe(self).text))
            return false;
    }
    return true;
}

/* To complex numbers: the last of the dimensions goes `way`, and the others forward or back. */
static dv_tensor *transform(dv_scope *scope, dv_tensor *self, dv_ints dim, int64_t normalization,
                            direction way) {
    int64_t dims[DV_MAX_RANK];
    if (!check_options(scope, self, dim, normalization, dims))
        return NULL;
    dv_geometry shape = dv_geometry_of(self);
    int64_t last = dims[dim.count - 1];
    if (way == REAL_TO_HALF)
        shape.sizes[last] = shape.sizes[last] / 2 + 1;
    dv_dtype dtype = dv_promote_dtypes(dv_dtype_of(self), DV_COMPLEX64);
    dv_tensor *result = dv_new_tensor(scope, dtype, dv_geometry_shape(&shape));
    if (dv_numel(result) == 0)
        return result;
    transform_lines(scope, result, self, last, way, normalization);
    for (int64_t i = 0; i + 1 < dim.count; i++)
        transform_lines(scope, result, result, dims[i], way == INVERSE ? INVERSE : FORWARD,
                        normalization);
    return result;
}

dv_tensor *dv_fft_c2c_cpu(dv_scope *scope, dv_tensor *self, dv_ints dim, int64_t normalization,
                          bool forward) {
    return transform(scope, self, dim, normalization, forward ? FORWARD : INVERSE);
}

dv_tensor *dv_fft_r2c_cpu(dv_scope *scope, dv_tensor *self, dv_ints dim, int64_t normalization,
                          bool onesided) {
    return transform(scope, self, dim, normalization, onesided ? REAL_TO_HALF : FORWARD);
}

dv_tensor *dv_fft_c2r_cpu(dv_scope *scope, dv_tensor *self, dv_ints dim, int64_t normalization,
                          int64_t last_dim_size) {
    int64_t dims[DV_MAX_RANK];
    if (!check_options(scope, self, dim, normalization, dims))
        return NULL;
    dv_geometry shape = dv_geometry_of(self);
    int64_t last = dims[dim.count - 1];
    if (last_dim_size < 1 || last_dim_size / 2 + 1 != shape.sizes[last])
        return DV_REJECT(scope, "%" PRId64 " frequencies are not the spectrum of %" PRId64 " reals",
                         shape.sizes[last], last_dim_size);
    shape.sizes[last] = last_dim_size;
    dv_tensor *result =
        dv_new_tensor(scope, dv_real_dtype(dv_dtype_of(self)), dv_geometry_shape(&shape));
    if (dim.count > 1)
        self = transform(scope, self, (dv_ints){dims, dim.count - 1}, normalization, INVERSE);
    if (self && dv_numel(result) > 0)
        transform_lines(scope, result, self, last, HALF_TO_REAL, normalization);
    return result;
}
