#include "ops/attention/routines.h"
#include "ops/softmax/weights.h"

#define THE_LANE(lane, unused) (lane)

INLINE integers first_lanes(int64_t count) {
    return (integers)((integers){LIST_LANES(THE_LANE, 0)} < (lane_integer)count);
}

/* What the mask adds to the scores of `count` keys, and -inf in the other lanes. */
INLINE vector bias_at(dv_score_mask mask, int64_t query, int64_t key, int64_t count) {
    int64_t stride = mask.matrix.column_stride;
    int64_t start = query * mask.matrix.row_stride + key * stride;
    bool is_whole = stride == 1 && count >= LANES;
    if (mask.dtype != DV_BOOL) {
        const real *numbers = (const real *)mask.matrix.data + start;
        if (is_whole)
            return load(numbers);
        vector bias = splat(-INFINITY);
        for (int lane = 0; lane < LANES && lane < count; lane++)
            bias[lane] = numbers[lane * stride];
        return bias;
    }
    const uint8_t *visible = (const uint8_t *)mask.matrix.data + start;
    integers flags = {0};
    if (is_whole)
        UNROLLED for (int lane = 0; lane < LANES; lane++) {
            flags[lane] = visible[lane];
        }
    else
        for (int lane = 0; lane < LANES && lane < count; lane++)
            flags[lane] = visible[lane * stride];
    return choose((integers)(flags != 0), splat(0), splat(-INFINITY));
}

/* It starts with the last row, which sees the most under a causal mask. */
void VARIANT(trim_tile)(dv_score_tile *tile) {
    dv_score_mask mask = tile->mask;
    int64_t columns = tile->columns, needed = 1;
    for (int64_t query = mask.matrix.row_stride == 0 ? 1 : tile->rows; query-- > 0;)
        for (int64_t key = (columns - 1) / LANES * LANES; key + LANES > needed; key -= LANES) {
            integers is_seen = (integers)(bias_at(mask, query, key, columns - key) != -INFINITY);
            if (!any_lane(is_seen))
                continue;
            for (int lane = 0; lane < LANES; lane++)
                if (is_seen[lane] && key + lane >= needed)
                    needed = key + lane + 1;
            break;
        }
    tile->columns = needed;
}

/* Returns whether any of the keys is visible. */
static bool apply_mask(vector *scores, dv_score_mask mask, int64_t query, int64_t length) {
    integers any = {0};
    for (int64_t key = 0; key < length; key += LANES, scores++) {
        vector bias = bias_at(mask, query, key, length - key);
        integers is_seen = (integers)(bias != -INFINITY);
        any |= is_seen;
        *scores = choose(is_seen, *scores + bias, bias);
    }
    return any_lane(any);
}

/* `_kept_weights` in attention.dv says which are kept. */
static void drop(vector *values, int64_t count, const dv_weight_dropout *dropout, int64_t query) {
    typedef uint32_t words __attribute__((vector_size(LANES * sizeof(uint32_t))));
    const int64_t *seeds = (const int64_t *)dropout->seeds.data + query * dropout->seeds.row_stride;
    uint32_t step = (uint32_t)seeds[dropout->seeds.column_stride] | 1;
    uint32_t least = (uint32_t)(dropout->probability * UINT32_MAX);
    real factor = dropout->probability < 1 ? (real)(1 / (1 - dropout->probability)) : 0;
    words counters = (uint32_t)seeds[0] + (words){LIST_LANES(THE_LANE, 0)} * step;
    for (int64_t i = 0; i < count; i++, counters += LANES * step) {
        words bits = (counters ^ counters >> 16) * 0x21f0aaad;
        bits = (bits ^ bits >> 15) * 0x735a2d97;
        integers is_kept = __builtin_convertvector((bits ^ bits >> 15) >= least, integers);
        values[i] *= choose(is_kept, splat(factor), splat(0));
    }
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
    int64_t query, count;
    vector largest, shift;
} row;

/* Hides what the query does not see, and clears the vectors after those of the row. */
INLINE void open_row(const dv_score_tile *tile, int64_t index, row *line) {
    int64_t length = dv_smaller(tile->first_length + index, tile->columns);
    int64_t count = (length + LANES - 1) / LANES, start = index * (tile->stride / LANES);
    vector *weights = line->weights = (vector *)tile->weights + start;
    vector *slopes = line->slopes = tile->slopes ? (vector *)tile->slopes + start : NULL;
    if (tile->mask.matrix.data && !apply_mask(weights, tile->mask, index, length))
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
    if (slopes && tile->dropout.seeds.data)
        drop(slopes, count, &tile->dropout, index);
    line->query = index;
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
        for (int i = 0; tile->dropout.seeds.data && i < count; i++)
            drop(lines[i].weights, lines[i].count, &tile->dropout, lines[i].query);
    }
}

/* Rows that have one target are added to each other first, which keeps more digits. */
void VARIANT(add_to_rows)(void *target, int64_t target_stride, const dv_matrix *source) {
    int64_t together = target_stride == 0 ? source->rows : 1;
    int64_t columns = source->columns, stride = source->row_stride;
    for (int64_t first = 0; first < source->rows; first += together) {
        const real *terms = (const real *)source->data + first * stride;
        real *totals = (real *)target + first * target_stride;
        int64_t column = 0;
        for (; column + LANES <= columns; column += LANES) {
            vector sum = splat(0);
            for (int64_t i = 0; i < together; i++)
                sum += load(terms + i * stride + column);
            store(totals + column, load(totals + column) + sum);
        }
        for (; column < columns; column++) {
            real sum = 0;
            for (int64_t i = 0; i < together; i++)
                sum += terms[i * stride + column];
            totals[column] += sum;
        }
    }
}
