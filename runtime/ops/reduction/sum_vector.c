#include "loops/vector.h"
#include "ops/reduction/routines.h"

enum {
    CHAINS = 4,                      /* independent additions in flight */
    RUN_BLOCK = 16 * CHAINS * LANES, /* the longest run that is not halved */
    SHORT_RUN = 12,                  /* the longest that gains nothing from vectors */
    ROW_BLOCK = 64,                  /* the most rows that are not halved */
    TILE = 512,                      /* the columns that are summed together */
};

static real sum_run(const real *values, int64_t count) {
    if (count > RUN_BLOCK) {
        int64_t half = count / 2 / LANES * LANES;
        return sum_run(values, half) + sum_run(values + half, count - half);
    }
    vector chains[CHAINS] = {0};
    int64_t i = 0;
    for (; i + (int64_t)CHAINS * LANES <= count; i += (int64_t)CHAINS * LANES) {
        UNROLLED for (int64_t chain = 0; chain < CHAINS; chain++) {
            chains[chain] += load(values + i + chain * LANES);
        }
    }
    vector lanes = (chains[0] + chains[1]) + (chains[2] + chains[3]);
    for (; i + LANES <= count; i += LANES)
        lanes += load(values + i);
    real rest = 0;
    for (; i < count; i++)
        rest += values[i];
    return sum_of_lanes(lanes)[0] + rest;
}

void VARIANT(sum_runs)(void *totals, const void *runs, int64_t count, int64_t length) {
    const real *values = runs;
    for (int64_t run = 0; run < count; run++, values += length) {
        if (length > SHORT_RUN) {
            ((real *)totals)[run] = sum_run(values, length);
            continue;
        }
        real sum = 0;
        for (int64_t i = 1; i < length; i += 2)
            sum += values[i - 1] + values[i];
        ((real *)totals)[run] = length % 2 ? sum + values[length - 1] : sum;
    }
}

static OUT_OF_LINE void add_rows(real *totals, const real *rows, int64_t count, int64_t stride,
                                 int64_t width) {
    int64_t whole = width / LANES * LANES, row = 0;
    for (; row + CHAINS <= count; row += CHAINS)
        for (int64_t i = 0; i < whole; i += LANES) {
            const real *top = rows + row * stride + i;
            vector four = (load(top) + load(top + stride)) +
                          (load(top + 2 * stride) + load(top + 3 * stride));
            store(totals + i, load(totals + i) + four);
        }
    for (; row < count; row++)
        for (int64_t i = 0; i < whole; i += LANES)
            store(totals + i, load(totals + i) + load(rows + row * stride + i));
    for (int64_t i = whole; i < width; i++) {
        real column = 0;
        for (row = 0; row < count; row++)
            column += rows[row * stride + i];
        totals[i] += column;
    }
}

/* `width` is at most TILE. */
static OUT_OF_LINE void sum_tile(real *totals, const real *rows, int64_t count, int64_t stride,
                                 int64_t width) {
    if (count > ROW_BLOCK) {
        real rest[TILE];
        int64_t half = count / 2;
        sum_tile(totals, rows, half, stride, width);
        sum_tile(rest, rows + half * stride, count - half, stride, width);
        add_rows(totals, rest, 1, 0, width);
        return;
    }
    memset(totals, 0, (size_t)width * sizeof *totals);
    add_rows(totals, rows, count, stride, width);
}

void VARIANT(sum_rows)(void *totals, const void *rows, int64_t count, int64_t width) {
    const real *values = rows;
    /* LANES narrow rows, taken as one, are whole vectors. */
    if (width * LANES <= TILE && count > ROW_BLOCK) {
        real folded[TILE];
        int64_t folds = count / LANES;
        sum_tile(folded, values, folds, width * LANES, width * LANES);
        sum_tile(totals, folded, LANES, width, width);
        add_rows(totals, values + folds * LANES * width, count % LANES, width, width);
        return;
    }
    for (int64_t first = 0; first < width; first += TILE)
        sum_tile((real *)totals + first, values + first, count, width,
                 dv_smaller(TILE, width - first));
}
