/* Products of rows that indices pair, with a lane for each column. */
#include "loops/vector.h"
#include "ops/index/routines.h"

enum { MOST_VECTORS = 4 };

/* Adds the pairs from `first` up to `end`, which share their left row, to some of its columns. */
INLINE void add_to_columns(const dv_row_pairs *pairs, int64_t first, int64_t end, int64_t column,
                           int64_t vectors) {
    real *left = (real *)pairs->left + pairs->left_rows[first] * pairs->width + column;
    vector totals[MOST_VECTORS];
    UNROLLED for (int64_t k = 0; k < vectors; k++) {
        totals[k] = load(left + k * LANES);
    }
    for (int64_t i = first; i < end; i++) {
        const real *right = (real *)pairs->right + pairs->right_rows[i] * pairs->width + column;
        UNROLLED for (int64_t k = 0; k < vectors; k++) {
            totals[k] += ((real *)pairs->values)[i] * load(right + k * LANES);
        }
    }
    UNROLLED for (int64_t k = 0; k < vectors; k++) {
        store(left + k * LANES, totals[k]);
    }
}

INLINE void add_to_row(const dv_row_pairs *pairs, int64_t first, int64_t end) {
    int64_t column = 0, width = pairs->width, most = (int64_t)MOST_VECTORS * LANES;
    for (; column + most <= width; column += most)
        add_to_columns(pairs, first, end, column, MOST_VECTORS);
    for (; column + LANES <= width; column += LANES)
        add_to_columns(pairs, first, end, column, 1);
    for (; column < width; column++) {
        real *left = (real *)pairs->left + pairs->left_rows[first] * width + column, total = *left;
        for (int64_t i = first; i < end; i++)
            total += ((real *)pairs->values)[i] *
                     ((real *)pairs->right)[pairs->right_rows[i] * width + column];
        *left = total;
    }
}

void VARIANT(add_paired_rows)(const dv_row_pairs *given, const dv_crowds *crowds) {
    dv_row_pairs pairs = *given;
    for (int64_t first = 0, end = 0; first < pairs.count; first = end) {
        int64_t row = pairs.left_rows[first], slot = crowds->count > 0 ? crowds->slots[row] : -1;
        end = first + 1;
        const real *right = (real *)pairs.right + pairs.right_rows[first] * pairs.width;
        real value = ((real *)pairs.values)[first];
        if (slot >= 0) {
            for (int64_t j = 0; j < pairs.width; j++)
                crowds->totals[slot * pairs.width + j] += value * right[j];
            continue;
        }
        if (pairs.width < LANES) {
            real *left = (real *)pairs.left + row * pairs.width;
            for (int64_t j = 0; j < pairs.width; j++)
                left[j] += value * right[j];
            continue;
        }
        while (end < pairs.count && pairs.left_rows[end] == row)
            end++;
        add_to_row(&pairs, first, end);
    }
}

void VARIANT(dot_paired_rows)(const dv_row_pairs *given) {
    dv_row_pairs pairs = *given;
    for (int64_t i = 0; i < pairs.count; i++) {
        const real *left = (real *)pairs.left + pairs.left_rows[i] * pairs.width;
        const real *right = (real *)pairs.right + pairs.right_rows[i] * pairs.width;
        vector totals = {0};
        int64_t column = 0;
        for (; column + LANES <= pairs.width; column += LANES)
            totals += load(left + column) * load(right + column);
        real total = column > 0 ? sum_of_lanes(totals)[0] : 0;
        for (; column < pairs.width; column++)
            total += left[column] * right[column];
        ((real *)pairs.values)[i] = total;
    }
}
