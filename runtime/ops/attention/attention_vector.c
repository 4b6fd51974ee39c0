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

#if DV_REAL_BITS == 32
/* weight_of for a logit that is not positive, without the cost of a call. Adding 1.5 * 2^23 rounds
 * to a whole number n, which is then in the low bits. 2^n goes in as two factors, so that the
 * result can be subnormal. */
INLINE vector quick_weight_of(vector logit) {
    enum { FRACTION_BITS = 23, BIAS = 127, HEADROOM = 32 };
    typedef uint32_t bits __attribute__((vector_size(sizeof(vector))));
    const real rounder = 0x1.8p23F + BIAS + HEADROOM;
    vector shifted = logit * 1.44269504F + rounder, whole = shifted - rounder;
    vector rest = logit - whole * 0.693145752F - whole * 1.42860677e-06F;
    vector series = 0.0416665546F + rest * (0.00836317905F + rest * 0.00139261836F);
    series = 1 + rest * (1 + rest * (0.5F + rest * (0.16666577F + rest * series)));
    vector raised = series * (vector)((bits)shifted << FRACTION_BITS);
    return choose((integers)(logit < UNDERFLOW_LOGARITHM), splat(0), raised) * 0x1p-32F;
}
#else
#define quick_weight_of weight_of
#endif

/* The vectors of one query that hold a key which it may see. */
typedef struct {
    vector *weights, *slopes;
    int64_t count;
    vector largest, shift;
} row;

/* Hides what the query does not see, and clears the vectors after those of the row. */
INLINE void open_row(const dv_score_tile *tile, int64_t index, row *line) {
    int64_t length = dv_smaller(tile->first_length + index, tile->columns);
    int64_t count = (length + LANES - 1) / LANES, start = index * (tile->stride / LANES);
    vector *weights = line->weights = (vector *)tile->weights + start;
    vector *slopes = line->slopes = tile->slopes ? (vector *)tile->slopes + start : NULL;
    const uint8_t *visible = tile->visible.data;
    if (visible && !hide(weights, visible + index * tile->visible.row_stride,
                         tile->visible.column_stride, length))
        count = 0;
    if (count * LANES > length) {
        integers is_key = first_lanes(length % LANES);
        weights[count - 1] = choose(is_key, weights[count - 1], splat(-INFINITY));
        if (slopes)
            slopes[count - 1] = choose(is_key, slopes[count - 1], splat(0));
    }
    for (int64_t i = count; i * LANES < tile->columns; i++) {
        weights[i] = splat(0);
        if (slopes)
            slopes[i] = splat(0);
    }
    line->count = count;
}

INLINE vector slope_of_likeliest(const row *line) {
    vector found = splat(-INFINITY);
    for (int64_t i = 0; i < line->count; i++)
        found = choose((integers)(line->weights[i] == line->largest), line->slopes[i], found);
    return largest_lane(found);
}

typedef struct {
    vector weight, slope;
} row_sums;

/* Leaves the weights unscaled. Sums them, and their products with the shifted slopes, by halves. */
static row_sums exponentiate(const row *line, int64_t start, int64_t end) {
    enum { UNHALVED = 16 };
    if (end - start > UNHALVED) {
        row_sums low = exponentiate(line, start, (start + end) / 2);
        row_sums high = exponentiate(line, (start + end) / 2, end);
        return (row_sums){low.weight + high.weight, low.slope + high.slope};
    }
    vector *weights = line->weights, *slopes = line->slopes;
    vector largest = line->largest, shift = line->shift;
    row_sums sums = {0};
    for (int64_t i = start; i < end; i++) {
        vector weight = weights[i] = quick_weight_of(weights[i] - largest);
        sums.weight += weight;
        if (slopes)
            sums.slope += weight * (slopes[i] - shift);
    }
    return sums;
}

/* Each slope is p * (g - sum(p * g)). Shifting g changes nothing, so that of the likeliest key is
 * moved to zero first; otherwise its small answer is lost between two large terms. */
INLINE void scale_row(const row *line, row_sums sums) {
    vector *weights = line->weights, *slopes = line->slopes;
    vector share = 1 / sum_of_lanes(sums.weight), shift = line->shift;
    int64_t count = line->count;
    if (!slopes) {
        for (int64_t i = 0; i < count; i++)
            weights[i] *= share;
        return;
    }
    vector expected = sum_of_lanes(sums.slope) * share;
    for (int64_t i = 0; i < count; i++) {
        vector weight = weights[i] *= share;
        slopes[i] = weight * (slopes[i] - shift - expected);
    }
}

/* Each pass over a row waits for the one before it, so a few rows take each pass together. */
void VARIANT(weigh_scores)(const dv_score_tile *tile) {
    enum { TOGETHER = 8 };
    for (int64_t first = 0; first < tile->rows; first += TOGETHER) {
        row lines[TOGETHER];
        row_sums sums[TOGETHER];
        int count = 0;
        for (int64_t i = first; i < dv_smaller(first + TOGETHER, tile->rows); i++) {
            row *line = &lines[count];
            open_row(tile, i, line);
            if (line->count == 0)
                continue;
            line->largest = largest_of(line->weights, line->count);
            count++;
        }
        for (int i = 0; i < count; i++)
            lines[i].shift = tile->slopes ? slope_of_likeliest(&lines[i]) : splat(0);
        for (int i = 0; i < count; i++)
            sums[i] = exponentiate(&lines[i], 0, lines[i].count);
        for (int i = 0; i < count; i++)
            scale_row(&lines[i], sums[i]);
    }
}
