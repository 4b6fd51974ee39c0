/* From one point to many, with a lane for each of those. */
#include "loops/vector.h"
#include "ops/reduction/routines.h"

enum { CHAINS = DV_POINT_MULTIPLE / DV_MOST_LANES };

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

void VARIANT(measure_distances)(void *distances, const void *point, const dv_point_set *others) {
    for (int64_t first = 0; first < others->count; first += (int64_t)CHAINS * LANES) {
        vector squares[CHAINS] = {0};
        const real *column = (const real *)others->coordinates + first;
        for (int64_t axis = 0; axis < others->axes; axis++, column += others->count) {
            UNROLLED for (int64_t chain = 0; chain < CHAINS; chain++) {
                vector difference = ((const real *)point)[axis] - load(column + chain * LANES);
                squares[chain] += difference * difference;
            }
        }
        UNROLLED for (int64_t chain = 0; chain < CHAINS; chain++) {
            store((real *)distances + first + chain * LANES, root_or_zero(squares[chain]));
        }
    }
}

void VARIANT(pull_apart)(void *pull, void *reactions, const void *strengths, const void *point,
                         const dv_point_set *others) {
    for (int64_t axis = 0; axis < others->axes; axis++) {
        const real *coordinates = (const real *)others->coordinates + axis * others->count;
        real *reaction = (real *)reactions + axis * others->count;
        vector own = splat(((const real *)point)[axis]), totals[CHAINS] = {0};
        for (int64_t first = 0, count = others->count; first < count;
             first += (int64_t)CHAINS * LANES) {
            UNROLLED for (int64_t chain = 0; chain < CHAINS; chain++) {
                int64_t i = first + chain * LANES;
                vector strength = load((const real *)strengths + i);
                vector force = choose((integers)(strength != 0),
                                      strength * (own - load(coordinates + i)), splat(0));
                totals[chain] += force;
                store(reaction + i, load(reaction + i) - force);
            }
        }
        for (int chain = 0; chain < CHAINS; chain++)
            ((real *)pull)[axis] += sum_of_lanes(totals[chain])[0];
    }
}
