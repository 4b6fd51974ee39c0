/* The inner loops of the kernels, on raw arrays of float32 or float64. `dv_NAME_for(dtype)` gives
 * the variant of a routine for the chosen vector level. Strides are in elements. Nothing need be
 * aligned but scratch memory, which starts at a multiple of DV_WIDEST_VECTOR. */
#ifndef DERIVC_VECTOR_ROUTINES_H
#define DERIVC_VECTOR_ROUTINES_H

#include "elementwise/vector_level.h"
#include "vector/matrix.h"
#include "vector/wide.h"

enum { DV_MOST_LANES = DV_WIDEST_VECTOR / sizeof(float) };

#ifdef __x86_64__
#define DV_EACH_LEVEL(X, name) X(name, baseline) X(name, avx2) X(name, avx512)
#else
#define DV_EACH_LEVEL(X, name) X(name, baseline)
#endif

#define DV_DECLARE_VARIANTS(name, level) \
    dv_##name##_routine dv_##name##_float32_##level, dv_##name##_float64_##level;
#define DV_LIST_VARIANTS(name, level) {dv_##name##_float32_##level, dv_##name##_float64_##level},
#define DV_ROUTINE(name, ...)                                                                      \
    typedef void dv_##name##_routine(__VA_ARGS__);                                                 \
    DV_EACH_LEVEL(DV_DECLARE_VARIANTS, name)                                                       \
    static inline dv_##name##_routine *dv_##name##_for(dv_dtype dtype) {                           \
        static dv_##name##_routine *const variants[][2] = {DV_EACH_LEVEL(DV_LIST_VARIANTS, name)}; \
        return variants[dv_chosen_vector_level()][dtype == DV_FLOAT64];                            \
    }

/* The same for one that is compiled for float64 alone, and given by `dv_NAME_for_float64()`. */
#define DV_DECLARE_FLOAT64(name, level) dv_##name##_routine dv_##name##_float64_##level;
#define DV_LIST_FLOAT64(name, level) dv_##name##_float64_##level,
#define DV_FLOAT64_ROUTINE(name, ...)                                                          \
    typedef void dv_##name##_routine(__VA_ARGS__);                                             \
    DV_EACH_LEVEL(DV_DECLARE_FLOAT64, name)                                                    \
    static inline dv_##name##_routine *dv_##name##_for_float64(void) {                         \
        static dv_##name##_routine *const variants[] = {DV_EACH_LEVEL(DV_LIST_FLOAT64, name)}; \
        return variants[dv_chosen_vector_level()];                                             \
    }

/* A routine for dv_share_work: it handles a range of the items that `work` describes. */
#define DV_SHARED_ROUTINE(name) \
    DV_ROUTINE(name, const void *work, int64_t start, int64_t end, void *scratch)

/* ---- Copies and products ---- */

/* Into rows that are `target_stride` apart. It only moves bits, so it serves any dtype of the size.
 */
DV_ROUTINE(copy_block, void *target, int64_t target_stride, const dv_matrix *source)

/* Whether each index is from 0 up to `size`. They are stored in `copy` on the way, unless it is
 * NULL. */
DV_FLOAT64_ROUTINE(check_positions, bool *all_fit, int64_t *copy, dv_ints indices, int64_t size)

/* For operands with any strides, none of them empty. */
DV_ROUTINE(multiply, const dv_product *product)

/* result[i] = start + the sum over the taps of weights[tap] * source[i + offsets[tap]]. `length` is
 * a multiple of DV_STENCIL_MULTIPLE. */
enum { DV_STENCIL_MULTIPLE = 4 * DV_MOST_LANES };
typedef struct {
    const void *weights;
    const int64_t *offsets;
    int64_t taps;
    double start;
} dv_stencil;
DV_ROUTINE(apply_stencil, void *result, const void *source, int64_t length,
           const dv_stencil *stencil)

/* ---- Reductions ---- */

/* Pairwise sums: of each of `count` runs, and of `count` rows element by element. */
DV_ROUTINE(sum_runs, void *totals, const void *runs, int64_t count, int64_t length)
DV_ROUTINE(sum_rows, void *totals, const void *rows, int64_t count, int64_t width)

/* The searches give the first of equals, and NaN beats every number. Positions are below 2^31. */

typedef struct {
    dv_line_shape shape; /* `inner`, or `length` if that is 1, is at least DV_MOST_LANES */
    bool wants_largest;
    const void *elements;
    void *values;
    int64_t *positions;
} dv_extremes;

/* The items are the outer dimension of a dv_extremes. */
DV_SHARED_ROUTINE(find_extremes)

/* The pixels of one window along one axis, as offsets in a plane. There is at least one. */
typedef struct {
    int64_t first, end, step;
} dv_span;

typedef struct {
    const dv_span *spans[3]; /* of the windows along each axis */
    int64_t counts[3];
    int64_t plane_count, pixels, windows;
    const void *planes;
    int64_t *positions;
} dv_window_search;

/* The items are groups of DV_MOST_LANES planes of a dv_window_search, and the last also takes the
 * remainder. `scratch` has a widest vector per pixel. */
DV_SHARED_ROUTINE(search_windows)

/* ---- Moments, products and distances ---- */

/* A number in twice the precision of a double. */
typedef struct {
    double high, low;
} dv_double_pair;

/* These compute in double precision. A result does not overlap its row. Of the sums, which are
 * pairwise, only the first reads `other`, and the last leaves out NaN. */
#define DV_SUM_ROUTINE(name) \
    DV_ROUTINE(name, double *total, const void *row, const void *other, int64_t length)
DV_SUM_ROUTINE(sum_products)
DV_SUM_ROUTINE(sum_squares)
DV_SUM_ROUTINE(sum_numbers)
DV_ROUTINE(find_mean, dv_double_pair *mean, const void *row, int64_t length)
DV_ROUTINE(center_row, void *result, const void *row, int64_t length, dv_double_pair mean,
           double factor)
DV_ROUTINE(divide_row, void *result, const void *row, int64_t length, double divisor)

DV_ROUTINE(multiply_run, dv_wide *total, const void *run, int64_t length)
/* The product of `count` rows, element by element. `width` is at most DV_PRODUCT_TILE. */
enum { DV_PRODUCT_TILE = 256 };
DV_ROUTINE(multiply_rows, dv_wide *totals, const void *rows, int64_t count, int64_t stride,
           int64_t width)

/* A row of coordinates per axis, and a column per point. `count` is a multiple of this. */
enum { DV_POINT_MULTIPLE = 2 * DV_MOST_LANES };
typedef struct {
    const void *coordinates;
    int64_t axes, count;
} dv_point_set;

/* Gives 0 where the squares are too small or too large to be trusted. */
DV_ROUTINE(measure_distances, void *distances, const void *point, const dv_point_set *others)
/* Adds strength * (point - other) to `pull` for each of the others, and takes it from that one's
 * column of `reactions`. */
DV_ROUTINE(pull_apart, void *pull, void *reactions, const void *strengths, const void *point,
           const dv_point_set *others)

/* ---- Softmax ---- */

/* Lines that are not empty. A backward routine reads the forward one's result as `values`. The
 * result may be the same memory as an operand. */
typedef struct {
    dv_line_shape shape;
    bool has_line_per_lane; /* or else `inner` is 1, and each line fills vectors of its own */
    const void *values, *gradient;
    void *result;
} dv_softmax_lines;

/* In bytes. */
static inline int64_t dv_softmax_scratch_size(const dv_softmax_lines *lines, dv_dtype dtype) {
    int64_t size = lines->has_line_per_lane ? DV_WIDEST_VECTOR : (int64_t)dv_dtype_size(dtype);
    return 2 * (lines->shape.length * size + DV_WIDEST_VECTOR);
}

/* The items are the lines of a dv_softmax_lines. */
DV_SHARED_ROUTINE(softmax)
DV_SHARED_ROUTINE(softmax_backward)
DV_SHARED_ROUTINE(log_softmax)
DV_SHARED_ROUTINE(log_softmax_backward)

/* ---- Normalisation ---- */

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
