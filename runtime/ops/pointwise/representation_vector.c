/* The neighbours of numbers. Those of one sign are in the order of their bits. */
#include "loops/vector.h"
#include "ops/pointwise/routines.h"

INLINE vector next_towards(vector start, vector goal) {
    integers sign = (integers)splat(-(real)0), is_rising = (integers)(goal > start);
    integers is_apart = is_rising | (integers)(goal < start);
    integers step = ((is_rising ^ (integers)(start > 0)) | 1) & (integers)(start != 0);
    vector next = choose((integers)(start == 0), (vector)(((integers)goal & sign) | 1),
                         (vector)((integers)start + (step & is_apart)));
    return choose(is_apart, next, choose((integers)(start == goal), goal, start + goal));
}

void VARIANT(step_towards)(void *result, const void *starts, const void *goals, int64_t count) {
    const real *start = starts, *goal = goals;
    int64_t i = 0;
    for (; i + LANES <= count; i += LANES)
        store((real *)result + i, next_towards(load(start + i), load(goal + i)));
    for (; i < count; i++)
        ((real *)result)[i] = LIBM(nextafter)(start[i], goal[i]);
}
