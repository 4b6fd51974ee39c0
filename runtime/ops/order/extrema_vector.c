/* Searches for the largest element of a run, of each column, or of each window. */
#include "loops/vector.h"
#include "ops/order/routines.h"

/* Each lane keeps its own best element so far. */
typedef struct {
    vector values;
    integers positions;
} leaders;

INLINE void challenge(leaders *best, vector values, integers positions) {
    integers is_number = (integers)(best->values >= -INFINITY);
    integers wins = ~(integers)(values <= best->values) & is_number;
    best->values = choose(wins, values, best->values);
    best->positions = (wins & positions) | (~wins & best->positions);
}

INLINE integers at(int64_t position) {
    return (integers){0} + (lane_integer)position;
}

/* The largest of at least LANES elements times `sign`, or NaN if there is one. */
INLINE real top_of(const real *run, int64_t length, real sign) {
    vector even = sign * load(run + length - LANES),
           odd = sign * load(run + within(length - length % (2L * LANES), length));
    integers are_numbers = (integers)(even >= -INFINITY) & (integers)(odd >= -INFINITY);
    for (int64_t i = 0; i + 2L * LANES <= length; i += 2L * LANES) {
        vector first = sign * load(run + i), second = sign * load(run + i + LANES);
        are_numbers &= (integers)(first >= -INFINITY) & (integers)(second >= -INFINITY);
        even = larger(first, even);
        odd = larger(second, odd);
    }
    return any_lane(~are_numbers) ? NAN : largest_lane(larger(even, odd))[0];
}

/* Only the winning block is searched for a position. */
static int64_t search_run(const real *run, int64_t length, real sign) {
    enum { BLOCK = 32 * LANES };
    real best = -INFINITY;
    int64_t position = 0;
    for (int64_t i = 0; i < length && !isnan(best); i += BLOCK) {
        int64_t start = within(i, length);
        real top = top_of(run + start, dv_smaller(BLOCK, length - start), sign);
        position = top <= best ? position : start;
        best = top <= best ? best : top;
    }
    best *= sign;
    for (; position + LANES < length; position += LANES) {
        vector values = load(run + position);
        if (any_lane((integers)(values == best) | ~(integers)(values >= -INFINITY)))
            break;
    }
    while (position + 1 < length && run[position] != best && !isnan(run[position]))
        position++;
    return position;
}

/* A tile of neighbouring columns goes down the rows together, so that memory is read in order. */
static void search_columns(const real *rows, dv_line_shape shape, real sign, int64_t *positions) {
    enum { TILE = 64, ROWS = 4 };
    leaders best[TILE];
    for (int64_t first = 0; first < shape.inner; first += (int64_t)TILE * LANES) {
        int64_t count = dv_smaller(TILE, (shape.inner - first + LANES - 1) / LANES);
        for (int64_t i = 0; i < count; i++)
            best[i] = (leaders){splat(-INFINITY), at(0)};
        for (int64_t top = 0; top < shape.length; top += ROWS)
            for (int64_t i = 0; i < count; i++) {
                const real *column = rows + within(first + i * LANES, shape.inner);
                leaders held = best[i];
                for (int64_t row = top; row < dv_smaller(top + ROWS, shape.length); row++)
                    challenge(&held, sign * load(column + row * shape.inner), at(row));
                best[i] = held;
            }
        for (int64_t i = 0; i < count; i++)
            for (int lane = 0; lane < LANES; lane++)
                positions[within(first + i * LANES, shape.inner) + lane] = best[i].positions[lane];
    }
}

void VARIANT(find_extremes)(const void *extremes, int64_t start, int64_t end, void *scratch) {
    (void)scratch;
    const dv_extremes *work = extremes;
    dv_line_shape shape = work->shape;
    real sign = work->wants_largest ? 1 : -1;
    for (int64_t block = start; block < end; block++) {
        const real *rows = (const real *)work->elements + block * shape.length * shape.inner;
        int64_t *positions = work->positions + block * shape.inner;
        if (shape.inner == 1)
            *positions = search_run(rows, shape.length, sign);
        else
            search_columns(rows, shape, sign, positions);
        for (int64_t i = 0; i < shape.inner; i++)
            ((real *)work->values)[block * shape.inner + i] = rows[positions[i] * shape.inner + i];
    }
}

INLINE integers search_window(const vector *pixels, dv_span depth, dv_span height, dv_span width) {
    leaders best = {splat(-INFINITY), at(depth.first + height.first + width.first)};
    for (int64_t z = depth.first; z < depth.end; z += depth.step)
        for (int64_t y = z + height.first; y < z + height.end; y += height.step)
            for (int64_t x = y + width.first; x < y + width.end; x += width.step)
                challenge(&best, pixels[x], at(x));
    return best.positions;
}

/* Each lane takes a plane. */
void VARIANT(search_windows)(const void *work, int64_t start, int64_t end, void *scratch) {
    const dv_window_search *search = work;
    start *= DV_MOST_LANES;
    end = end == search->plane_count / DV_MOST_LANES ? search->plane_count : end * DV_MOST_LANES;
    const dv_span *const *spans = search->spans;
    int64_t windows = search->windows;
    for (int64_t next = start; next < end; next += LANES) {
        int64_t plane = within(next, end);
        dv_matrix side_by_side = dv_transposed(dv_row_major(
            (const real *)search->planes + plane * search->pixels, LANES, search->pixels));
        VARIANT(copy_block)(scratch, LANES, &side_by_side);
        int64_t *positions = search->positions + plane * windows;
        for (int64_t z = 0; z < search->counts[0]; z++)
            for (int64_t y = 0; y < search->counts[1]; y++)
                for (int64_t x = 0; x < search->counts[2]; x++, positions++) {
                    integers found = search_window(scratch, spans[0][z], spans[1][y], spans[2][x]);
                    UNROLLED for (int lane = 0; lane < LANES; lane++) {
                        positions[lane * windows] = found[lane];
                    }
                }
    }
}
