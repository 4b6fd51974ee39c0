/* Searches in which each lane keeps its own best element so far. */
#include "vector/vector.h"

#define THE_LANE(lane, unused) (lane)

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

static int64_t search_run(const real *run, int64_t length, real sign) {
    const integers lanes = {LIST_LANES(THE_LANE, 0)};
    leaders best = {sign * load(run), lanes};
    for (int64_t i = LANES; i < length; i += LANES)
        challenge(&best, sign * load(run + within(i, length)), lanes + at(within(i, length)));

    integers is_nan = ~(integers)(best.values >= -INFINITY);
    integers is_top = (integers)(best.values == largest_lane(best.values));
    int64_t first_nan = length, first_top = length;
    for (int lane = 0; lane < LANES; lane++) {
        first_nan = dv_smaller(first_nan, is_nan[lane] ? best.positions[lane] : length);
        first_top = dv_smaller(first_top, is_top[lane] ? best.positions[lane] : length);
    }
    return first_nan < length ? first_nan : first_top;
}

/* A tile of neighbouring columns goes down the rows together, so that memory is read in order. */
static void search_columns(const real *rows, dv_line_shape shape, real sign, int64_t *positions) {
    enum { TILE = 64 };
    leaders best[TILE];
    for (int64_t first = 0; first < shape.inner; first += (int64_t)TILE * LANES) {
        int64_t count = dv_smaller(TILE, (shape.inner - first + LANES - 1) / LANES);
        for (int64_t i = 0; i < count; i++)
            best[i] = (leaders){splat(-INFINITY), at(0)};
        for (int64_t row = 0; row < shape.length; row++)
            for (int64_t i = 0; i < count; i++) {
                int64_t column = within(first + i * LANES, shape.inner);
                challenge(&best[i], sign * load(rows + row * shape.inner + column), at(row));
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
