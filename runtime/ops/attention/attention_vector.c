#include "ops/attention/routines.h"
#include "ops/softmax/weights.h"

#define THE_LANE(lane, unused) (lane)

INLINE integers first_lanes(int64_t count) {
    return (integers)((integers){LIST_LANES(THE_LANE, 0)} < (lane_integer)count);
}

/* Returns whether any of the keys is visible. */
static bool hide(vector *scores, const uint8_t *visible, int64_t stride, int64_t length) {
    integers any = {0};
    for (int64_t start = 0; start < length; start += LANES, scores++) {
        integers flags = {0};
        if (stride == 1 && start + LANES <= length)
            UNROLLED for (int lane = 0; lane < LANES; lane++) {
                flags[lane] = visible[start + lane];
            }
        else
            for (int lane = 0; lane < LANES && start + lane < length; lane++)
                flags[lane] = visible[(start + lane) * stride];
        any |= flags;
        *scores = choose((integers)(flags != 0), *scores, splat(-INFINITY));
    }
    return any_lane(any);
}

INLINE vector largest_of(const vector *values, int64_t count) {
    vector even = splat(-INFINITY), odd = larger(values[count - 1], even);
    for (int64_t i = 1; i < count; i += 2) {
        even = larger(values[i - 1], even);
        odd = larger(values[i], odd);
    }
    return largest_lane(larger(odd, even));
}

/* Each slope is p * (g - sum(p * g)). Shifting g changes nothing, so that of the likeliest key is
 * moved to zero first; otherwise its small answer is lost between two large terms. */
static void weigh_row(vector *weights, vector *slopes, int64_t count) {
    vector largest = largest_of(weights, count), shift = splat(-INFINITY);
    for (int64_t i = 0; slopes && i < count; i++)
        shift = choose((integers)(weights[i] == largest), slopes[i], shift);
    shift = largest_lane(shift);
    for (int64_t i = 0; i < count; i++)
        weights[i] = weight_of(weights[i] - largest);
    vector share = 1 / sum_of_lanes(sum_vectors(weights, count));
    for (int64_t i = 0; i < count; i++)
        weights[i] *= share;
    if (!slopes)
        return;
    for (int64_t i = 0; i < count; i++)
        slopes[i] = (slopes[i] - shift) * weights[i];
    vector expected = sum_of_lanes(sum_vectors(slopes, count));
    for (int64_t i = 0; i < count; i++)
        slopes[i] -= weights[i] * expected;
}

void VARIANT(weigh_scores)(const dv_score_tile *tile) {
    int64_t whole = (tile->columns + LANES - 1) / LANES;
    for (int64_t row = 0; row < tile->rows; row++) {
        vector *weights = (vector *)tile->weights + row * (tile->stride / LANES);
        vector *slopes =
            tile->slopes ? (vector *)tile->slopes + row * (tile->stride / LANES) : NULL;
        int64_t length = dv_smaller(tile->first_length + row, tile->columns);
        int64_t count = (length + LANES - 1) / LANES;
        const uint8_t *visible = tile->visible.data;
        if (visible && !hide(weights, visible + row * tile->visible.row_stride,
                             tile->visible.column_stride, length))
            count = 0;
        if (count > 0) {
            integers is_key = first_lanes(length - (count - 1) * LANES);
            weights[count - 1] = choose(is_key, weights[count - 1], splat(-INFINITY));
            if (slopes)
                slopes[count - 1] = choose(is_key, slopes[count - 1], splat(0));
            weigh_row(weights, slopes, count);
        }
        for (int64_t i = count; i < whole; i++) {
            weights[i] = splat(0);
            if (slopes)
                slopes[i] = splat(0);
        }
    }
}
