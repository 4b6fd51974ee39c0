/* The softmax, its logarithm and their gradients. Each works on a bundle, a copy in whole vectors
 * of either one line or LANES lines side by side, so one body serves every dimension and length. */
#include "ops/softmax/routines.h"
#include "ops/softmax/weights.h"

/* Values that differ by less than this part of themselves count as even. */
#define EVEN ((real)0.0625)

typedef struct {
    vector *values, *other; /* `other` starts as the gradient, if there is one */
    int64_t count;
    real length; /* of a line */
    bool has_line_per_lane;
} bundle;

/* Leaves its result in `values`, and returns a positive number for a line that needs more care. */
typedef vector bundle_function(bundle lines);

static OUT_OF_LINE vector sum_vectors(const vector *terms, int64_t count) {
    enum { SUM_BLOCK = 16 }; /* the most vectors that are not halved */
    if (count > SUM_BLOCK)
        return sum_vectors(terms, count / 2) + sum_vectors(terms + count / 2, count - count / 2);
    vector total = splat(0);
    for (int64_t i = 0; i < count; i++)
        total += terms[i];
    return total;
}

/* From an answer per lane to one per line, in each of its lanes. */
INLINE vector line_sum(bundle lines, vector lanes) {
    return lines.has_line_per_lane ? lanes : sum_of_lanes(lanes);
}

INLINE vector line_largest(bundle lines, vector lanes) {
    return lines.has_line_per_lane ? lanes : largest_lane(lanes);
}

INLINE vector magnitude(vector x) {
    return larger(-x, x);
}

INLINE vector largest_value(bundle lines) {
    vector largest = splat(-INFINITY);
    for (int64_t i = 0; i < lines.count; i++)
        largest = larger(lines.values[i], largest);
    return line_largest(lines, largest);
}

INLINE vector normalise(bundle lines, bool clears_masked) {
    vector largest = largest_value(lines);
    integers is_masked = clears_masked ? (integers)(largest == -INFINITY) : (integers){0};
    largest = choose(is_masked, splat(0), largest);
    for (int64_t i = 0; i < lines.count; i++)
        lines.values[i] = weight_of(lines.values[i] - largest);
    vector total = line_sum(lines, sum_vectors(lines.values, lines.count));
    total = choose(is_masked, total + 1, total);
    for (int64_t i = 0; i < lines.count; i++)
        lines.values[i] /= total;
    return splat(0);
}

static vector softmax(bundle lines) {
    return normalise(lines, false);
}

static vector softmax_or_zeros(bundle lines) {
    return normalise(lines, true);
}

INLINE vector gradient_of_likeliest(bundle lines) {
    vector likeliest = largest_value(lines), found = splat(-INFINITY);
    for (int64_t i = 0; i < lines.count; i++)
        found =
            larger(choose((integers)(lines.values[i] == likeliest), lines.other[i], found), found);
    return line_largest(lines, found);
}

/* Each element is p * (g - sum(p * g)). Shifting g changes nothing, so the likeliest class's is
 * moved to zero first; otherwise its small answer is lost between two large terms. */
static vector softmax_backward(bundle lines) {
    vector shift = gradient_of_likeliest(lines);
    for (int64_t i = 0; i < lines.count; i++)
        lines.other[i] = (lines.other[i] - shift) * lines.values[i];
    vector expected = line_sum(lines, sum_vectors(lines.other, lines.count));
    for (int64_t i = 0; i < lines.count; i++)
        lines.values[i] = lines.other[i] - lines.values[i] * expected;
    return choose((integers)(expected * 0 == 0), splat(0), splat(1));
}

INLINE vector strong_product(vector left, vector right) {
    return choose((integers)(left == 0) | (integers)(right == 0), splat(0), left * right);
}

/* The same, where not all is finite. A class with probability 0 has no part in the line, and a line
 * with no gradient passes none on. */
static vector strong_softmax_backward(bundle lines) {
    vector shift = gradient_of_likeliest(lines);
    shift = choose((integers)(largest_value(lines) > 0), shift, splat(0));
    for (int64_t i = 0; i < lines.count; i++) {
        vector shifted = choose((integers)(lines.values[i] == 1), splat(0), lines.other[i] - shift);
        lines.other[i] = strong_product(shifted, lines.values[i]);
    }
    vector expected = line_sum(lines, sum_vectors(lines.other, lines.count));
    for (int64_t i = 0; i < lines.count; i++)
        lines.values[i] = lines.other[i] - strong_product(lines.values[i], expected);
    return splat(0);
}

/* The largest element adds exactly 1 to the sum of exponentials. Leaving it out and taking log1p
 * keeps its own tiny result from rounding to zero. */
static vector log_softmax(bundle lines) {
    vector largest = largest_value(lines), ties = splat(0);
    for (int64_t i = 0; i < lines.count; i++) {
        vector shifted = lines.values[i] -= largest;
        integers is_top = (integers)(shifted == 0);
        ties += choose(is_top, splat(1), splat(0));
        lines.other[i] = choose(is_top, splat(0), weight_of(shifted));
    }
    vector others = line_sum(lines, sum_vectors(lines.other, lines.count));
    others += line_sum(lines, ties) - 1;
    vector log_total = vector_log1p(others);
    for (int64_t i = 0; i < lines.count; i++)
        lines.values[i] -= log_total;
    return others - (lines.length - 1) * (1 - EVEN);
}

/* The largest value of each line in which no other equals it, and NaN in the others. */
INLINE vector sole_largest_value(bundle lines) {
    vector largest = largest_value(lines), ties = splat(0);
    for (int64_t i = 0; i < lines.count; i++)
        ties += choose((integers)(lines.values[i] == largest), splat(1), splat(0));
    return choose((integers)(line_sum(lines, ties) == 1), largest, splat(NAN));
}

/* Each element is g - p * sum(g). For the likeliest class, where p can round to 1, that is
 * regrouped as (1 - p) * g - p * sum(the other g). */
static vector log_softmax_backward(bundle lines) {
    vector top = sole_largest_value(lines), own = splat(0);
    for (int64_t i = 0; i < lines.count; i++) {
        integers is_top = (integers)(lines.values[i] == top);
        own = choose(is_top, lines.other[i], own);
        lines.other[i] = choose(is_top, splat(0), lines.other[i]);
    }
    own = line_sum(lines, own);
    vector others = line_sum(lines, sum_vectors(lines.other, lines.count)), total = own + others;
    vector kept = -vector_expm1(top) * own;
    /* Zeros stay zeros where the line is NaN, as for a masked sample that the loss ignores. */
    integers is_unused = (integers)(own == 0) & (integers)(others == 0);
    for (int64_t i = 0; i < lines.count; i++) {
        integers is_top = (integers)(lines.values[i] == top);
        vector probability = choose(is_unused, splat(0), weight_of(lines.values[i]));
        lines.values[i] =
            choose(is_top, kept, lines.other[i]) - probability * choose(is_top, others, total);
    }
    vector evenness = magnitude(total) * EVEN - magnitude(own * lines.length - total);
    return choose((integers)(top <= 0), evenness, splat(1));
}

/* Where the bundle that starts at a line lies in an operand: a row per line. */
static dv_matrix locate(const dv_softmax_lines *all, int64_t line, int64_t end, int64_t *offset) {
    dv_line_shape shape = all->shape;
    int64_t count = all->has_line_per_lane ? dv_smaller(LANES, end - line) : 1;
    if (shape.inner == 1) {
        *offset = line * shape.length;
        return dv_row_major(NULL, count, shape.length);
    }
    int64_t column = line % shape.inner;
    *offset = (line - column) * shape.length + column;
    return (dv_matrix){NULL, dv_smaller(count, shape.inner - column), shape.length, 1, shape.inner};
}

/* `padding` must leave a line's answer alone. Lanes with no line at all hold zeros. */
static void load_bundle(const bundle *lines, vector *buffer, const real *source, dv_matrix place,
                        real padding) {
    place.data = source;
    if (lines->has_line_per_lane) {
        if (place.rows < LANES)
            memset(buffer, 0, (size_t)lines->count * sizeof *buffer);
        place = dv_transposed(place);
    } else {
        buffer[lines->count - 1] = splat(padding);
    }
    VARIANT(copy_block)(buffer, LANES, &place);
}

static void store_bundle(const bundle *lines, real *target, dv_matrix place) {
    dv_matrix source = {lines->values, place.rows, place.columns, 1,
                        lines->has_line_per_lane ? LANES : 1};
    if (place.column_stride != 1)
        source = dv_transposed(source);
    VARIANT(copy_block)
    (target, place.column_stride != 1 ? place.column_stride : place.row_stride, &source);
}

static OUT_OF_LINE void map_lines(const dv_softmax_lines *all, int64_t start, int64_t end,
                                  vector *scratch, bundle_function *map, real padding) {
    int64_t length = all->shape.length;
    int64_t count = all->has_line_per_lane ? length : (length + LANES - 1) / LANES;
    bundle lines = {scratch, scratch + count, count, (real)length, all->has_line_per_lane};
    vector doubt = splat(0);
    while (start < end) {
        int64_t offset = 0;
        dv_matrix place = locate(all, start, end, &offset);
        load_bundle(&lines, lines.values, (const real *)all->values + offset, place, padding);
        if (all->gradient)
            load_bundle(&lines, lines.other, (const real *)all->gradient + offset, place, 0);
        doubt = larger(map(lines), doubt);
        store_bundle(&lines, (real *)all->result + offset, place);
        start += place.rows;
    }
    if (all->needs_care && largest_lane(doubt)[0] > 0)
        atomic_store_explicit(all->needs_care, true, memory_order_relaxed);
}

#define DEFINE_ROUTINE(name, padding)                                                  \
    void VARIANT(name)(const void *lines, int64_t start, int64_t end, void *scratch) { \
        map_lines(lines, start, end, scratch, name, padding);                          \
    }
DEFINE_ROUTINE(softmax, -INFINITY)
DEFINE_ROUTINE(softmax_or_zeros, -INFINITY)
DEFINE_ROUTINE(softmax_backward, 0)
DEFINE_ROUTINE(strong_softmax_backward, 0)
DEFINE_ROUTINE(log_softmax, -INFINITY)
DEFINE_ROUTINE(log_softmax_backward, -INFINITY)
