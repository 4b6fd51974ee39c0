#include "vector/vector.h"

/* A transposition finishes this many columns before it moves on, while their lines are cached. */
enum { STRIP = 64 };
enum { PIECE = DV_NARROWEST_VECTOR / sizeof(real) };

#define THE_UPPER(lane, distance) ((lane) & (distance) ? LANES + (lane) - (distance) : (lane))
#define THE_LOWER(lane, distance) ((lane) & (distance) ? LANES + (lane) : (lane) + (distance))

/* Swaps the off-diagonal blocks of each square of side 2 * distance. */
#define SWAP_BLOCKS(distance)                                                    \
    UNROLLED for (int i = 0; i < LANES; i++) {                                   \
        if (!(i & (distance))) {                                                 \
            vector upper = square[i], lower = square[i | (distance)];            \
            square[i] = SHUFFLE(upper, lower, THE_UPPER, distance);              \
            square[i | (distance)] = SHUFFLE(upper, lower, THE_LOWER, distance); \
        }                                                                        \
    }

INLINE void transpose_square(real *target, int64_t target_stride, const real *source,
                             int64_t source_stride) {
    vector square[LANES];
    UNROLLED for (int i = 0; i < LANES; i++, source += source_stride) {
        square[i] = load(source);
    }
    EACH_DISTANCE(SWAP_BLOCKS)
    UNROLLED for (int i = 0; i < LANES; i++, target += target_stride) {
        store(target, square[i]);
    }
}

static void copy_columns(real *target, int64_t target_stride, dv_matrix source) {
    for (int64_t strip = 0; strip < source.columns; strip += STRIP)
        for (int64_t i = 0; i < source.rows; i += LANES)
            for (int64_t j = strip; j < dv_smaller(strip + STRIP, source.columns); j += LANES) {
                int64_t row = within(i, source.rows), column = within(j, source.columns);
                transpose_square(target + row * target_stride + column, target_stride,
                                 (const real *)source.data + column * source.column_stride + row,
                                 source.column_stride);
            }
}

static void copy_rows(real *target, int64_t target_stride, dv_matrix source) {
    const real *row = source.data;
    int64_t last = source.columns - LANES;
    for (int64_t i = 0; i < source.rows; i++, row += source.row_stride, target += target_stride) {
        for (int64_t j = 0; j < last; j += LANES)
            store(target + j, load(row + j));
        store(target + last, load(row + last));
    }
}

/* Rows shorter than a vector move in pieces of the smallest one. */
static void copy_short_rows(real *target, int64_t target_stride, dv_matrix source) {
    const real *row = source.data;
    int64_t last = source.columns - PIECE;
    for (int64_t i = 0; i < source.rows; i++, row += source.row_stride, target += target_stride) {
        UNROLLED for (int64_t j = 0; j < LANES; j += PIECE) {
            memcpy(target + dv_smaller(j, last), row + dv_smaller(j, last), PIECE * sizeof(real));
        }
    }
}

static void copy_elements(real *target, int64_t target_stride, dv_matrix source) {
    const real *row = source.data;
    for (int64_t i = 0; i < source.rows; i++, row += source.row_stride, target += target_stride)
        for (int64_t j = 0; j < source.columns; j++)
            memcpy(target + j, row + j * source.column_stride, sizeof(real));
}

void VARIANT(copy_block)(void *target, int64_t target_stride, const dv_matrix *source) {
    if (source->columns >= LANES && source->column_stride == 1)
        copy_rows(target, target_stride, *source);
    else if (PIECE < LANES && source->columns >= PIECE && source->column_stride == 1)
        copy_short_rows(target, target_stride, *source);
    else if (source->columns >= LANES && source->rows >= LANES && source->row_stride == 1)
        copy_columns(target, target_stride, *source);
    else
        copy_elements(target, target_stride, *source);
}
