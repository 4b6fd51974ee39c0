/* From one point to many, with a lane for each of those. */
#include "loops/vector.h"
#include "ops/reduction/routines.h"

/* Axes are added a block at a time, which slows the growth of the rounding error. */
enum { CHAINS = DV_POINT_MULTIPLE / DV_MOST_LANES, STRIP = CHAINS * LANES, BLOCK = 64 };

/* Sums of squares in which nothing has overflowed, and what has underflowed is negligible. */
#if DV_REAL_BITS == 32
#define SMALLEST_SQUARE 0x1p-80F
#define LARGEST_SQUARE 0x1p80F
#else
#define SMALLEST_SQUARE 0x1p-900
#define LARGEST_SQUARE 0x1p900
#endif

INLINE vector root_or_zero(vector squares) {
    vector roots =
        choose((integers)(squares > SMALLEST_SQUARE) & (integers)(squares < LARGEST_SQUARE),
               squares, splat(0));
    for (int lane = 0; lane < LANES; lane++)
        roots[lane] = LIBM(sqrt)(roots[lane]);
    return roots;
}

/* Sizes are in the order of their bits, in which NaN is the largest. */
INLINE vector joined(dv_metric metric, vector total, vector size) {
    return metric == DV_CHEBYSHEV ? choose((integers)size > (integers)total, size, total)
                                  : total + size;
}

INLINE vector term_of(dv_metric metric, vector difference) {
    if (metric == DV_HAMMING)
        return choose((integers)(difference != 0), splat(1), splat(0));
    return metric == DV_EUCLIDEAN ? difference * difference : size_of(difference);
}

INLINE void measure_strip(dv_metric metric, real *distances, const real *point, const real *column,
                          const dv_point_set *others) {
    vector totals[CHAINS] = {0};
    for (int64_t axis = 0; axis < others->axes;) {
        vector parts[CHAINS] = {0};
        for (int64_t end = dv_smaller(axis + BLOCK, others->axes); axis < end;
             axis++, column += others->count) {
            UNROLLED for (int64_t chain = 0; chain < CHAINS; chain++) {
                vector difference = point[axis] - load(column + chain * LANES);
                parts[chain] = joined(metric, parts[chain], term_of(metric, difference));
            }
        }
        UNROLLED for (int64_t chain = 0; chain < CHAINS; chain++) {
            totals[chain] = joined(metric, totals[chain], parts[chain]);
        }
    }
    UNROLLED for (int64_t chain = 0; chain < CHAINS; chain++) {
        store(distances + chain * LANES,
              metric == DV_EUCLIDEAN ? root_or_zero(totals[chain]) : totals[chain]);
    }
}

/* Gives each metric a copy of the loop. */
#define CASE(metric, function, ...)    \
    case metric:                       \
        function(metric, __VA_ARGS__); \
        break;

void VARIANT(measure_distances)(void *distances, const void *point, const dv_point_set *others,
                                int64_t first) {
    for (first -= first % STRIP; first < others->count; first += STRIP) {
        real *found = (real *)distances + first;
        const real *column = (const real *)others->coordinates + first;
        switch (others->metric) {
            CASE(DV_HAMMING, measure_strip, found, point, column, others)
            CASE(DV_MANHATTAN, measure_strip, found, point, column, others)
            CASE(DV_EUCLIDEAN, measure_strip, found, point, column, others)
            CASE(DV_CHEBYSHEV, measure_strip, found, point, column, others)
        }
    }
}

/* Where the distance is NaN there are no ties, and no force. */
static void share_among_ties(real *strengths, const real *distances, const real *point,
                             const dv_point_set *others) {
    for (int64_t i = 0; i < others->count; i += LANES) {
        const real *column = (const real *)others->coordinates + i;
        vector ties = {0}, distance = load(distances + i);
        for (int64_t axis = 0; axis < others->axes; axis++, column += others->count)
            ties += choose((integers)(size_of(point[axis] - load(column)) == distance), splat(1),
                           splat(0));
        store(strengths + i, load(strengths + i) / ties);
    }
}

INLINE vector force_of(dv_metric metric, vector strength, vector difference, const real *distance) {
    if (metric == DV_EUCLIDEAN)
        return choose((integers)(strength != 0), strength * difference, splat(0));
    integers pulls = (integers)(size_of(difference) > 0);
    if (metric == DV_CHEBYSHEV)
        pulls &= (integers)(size_of(difference) == load(distance));
    integers sign = (integers)difference & (integers)splat(-(real)0);
    return (vector)(((integers)strength ^ sign) & pulls);
}

INLINE void pull_along_axes(dv_metric metric, real *pull, real *reaction, const real *strengths,
                            const real *distances, const real *point, const dv_point_set *others) {
    const real *coordinates = others->coordinates;
    int64_t count = others->count;
    for (int64_t axis = 0; axis < others->axes; axis++, coordinates += count, reaction += count) {
        vector own = splat(point[axis]), totals[CHAINS] = {0};
        for (int64_t first = 0; first < count; first += STRIP) {
            UNROLLED for (int64_t chain = 0; chain < CHAINS; chain++) {
                int64_t i = first + chain * LANES;
                vector force = force_of(metric, load(strengths + i), own - load(coordinates + i),
                                        distances + i);
                totals[chain] += force;
                store(reaction + i, load(reaction + i) - force);
            }
        }
        for (int chain = 0; chain < CHAINS; chain++)
            pull[axis] += sum_of_lanes(totals[chain])[0];
    }
}

void VARIANT(pull_apart)(void *pull, void *reactions, void *strengths, const void *distances,
                         const void *point, const dv_point_set *others) {
    if (others->metric == DV_CHEBYSHEV)
        share_among_ties(strengths, distances, point, others);
    switch (others->metric) {
        CASE(DV_MANHATTAN, pull_along_axes, pull, reactions, strengths, distances, point, others)
        CASE(DV_EUCLIDEAN, pull_along_axes, pull, reactions, strengths, distances, point, others)
        CASE(DV_CHEBYSHEV, pull_along_axes, pull, reactions, strengths, distances, point, others)
    case DV_HAMMING:
        break;
    }
}
