/* Pairwise sums of one C type. sum.c includes this once per type, with ELEMENT and TYPED(name)
 * defined. Loops over LANES have a constant length, so compilers turn them into vector code. */

static void TYPED(add_row)(ELEMENT *restrict totals, const ELEMENT *restrict row, int64_t width) {
    int64_t i = 0;
    for (; i + LANES <= width; i += LANES)
        for (int lane = 0; lane < LANES; lane++)
            totals[i + lane] += row[i + lane];
    for (; i < width; i++)
        totals[i] += row[i];
}

static ELEMENT TYPED(sum_run)(const ELEMENT *values, int64_t count) {
    if (count > RUN_BLOCK) {
        int64_t half = count / 2 / LANES * LANES;
        return TYPED(sum_run)(values, half) + TYPED(sum_run)(values + half, count - half);
    }
    ELEMENT total = 0;
    int64_t i = 0;
    if (count >= LANES) {
        ELEMENT lanes[LANES] = {0};
        for (; i + LANES <= count; i += LANES)
#pragma GCC unroll 16
            for (int lane = 0; lane < LANES; lane++)
                lanes[lane] += values[i + lane];
        for (int lane = 0; lane < LANES; lane++)
            total += lanes[lane];
    }
    for (; i < count; i++)
        total += values[i];
    return total;
}

/* Adds up `count` rows that lie `stride` apart, each of at most TILE elements. */
static void TYPED(sum_rows)(ELEMENT *totals, const ELEMENT *rows, int64_t count, int64_t stride,
                            int64_t width) {
    if (count > ROW_BLOCK) {
        ELEMENT rest[TILE];
        int64_t half = count / 2;
        TYPED(sum_rows)(totals, rows, half, stride, width);
        TYPED(sum_rows)(rest, rows + half * stride, count - half, stride, width);
        TYPED(add_row)(totals, rest, width);
        return;
    }
    memset(totals, 0, (size_t)width * sizeof *totals);
    for (int64_t row = 0; row < count; row++)
        TYPED(add_row)(totals, rows + row * stride, width);
}

static void TYPED(sum_middle)(void *target, const void *source, block_shape shape) {
    for (int64_t block = 0; block < shape.outer; block++) {
        ELEMENT *totals = (ELEMENT *)target + block * shape.inner;
        const ELEMENT *rows = (const ELEMENT *)source + block * shape.middle * shape.inner;
        if (shape.inner == 1) {
            *totals = TYPED(sum_run)(rows, shape.middle);
            continue;
        }
        for (int64_t first = 0; first < shape.inner; first += TILE) {
            int64_t width = shape.inner - first < TILE ? shape.inner - first : TILE;
            TYPED(sum_rows)(totals + first, rows + first, shape.middle, shape.inner, width);
        }
    }
}

#undef ELEMENT
#undef TYPED
