#include "loops/vector.h"

/* A transposition finishes this many columns before it moves on, while their lines are cached. */
enum { STRIP = 64 };
enum { LINE = 64 / sizeof(real), CACHED_LENGTH = (1 << 20) / sizeof(real) };
enum { PIECE = DV_NARROWEST_VECTOR / sizeof(real) };

INLINE void transpose_square(real *target, int64_t target_stride, const real *source,
                             int64_t source_stride) {
    vector square[LANES];
    UNROLLED for (int i = 0; i < LANES; i++, source += source_stride) {
        square[i] = load(source);
    }
    transpose(square);
    UNROLLED for (int i = 0; i < LANES; i++, target += target_stride) {
        store(target, square[i]);
    }
}

/* The processor cannot follow as many streams as a strip has. */
INLINE void prefetch_lines(const real *first, int64_t stride, int64_t count) {
    for (int64_t i = 0; i < count; i++)
        __builtin_prefetch(first + i * stride);
}

static void copy_columns(real *target, int64_t target_stride, dv_matrix source) {
    bool is_large = source.rows * source.columns >= CACHED_LENGTH;
    for (int64_t strip = 0; strip < source.columns; strip += STRIP) {
        int64_t end = dv_smaller(strip + STRIP, source.columns);
        for (int64_t i = 0; i < source.rows; i += LANES) {
            int64_t row = within(i, source.rows);
            bool looks_ahead = is_large && i + (int64_t)2 * LINE < source.rows;
            for (int64_t j = strip; j < end; j += LANES) {
                int64_t column = within(j, source.columns);
                const real *from = (const real *)source.data + column * source.column_stride + row;
                real *to = target + row * target_stride + column;
                if (looks_ahead && i % LINE == 0)
                    prefetch_lines(from + (int64_t)2 * LINE, source.column_stride, LANES);
                if (looks_ahead && j % LINE == 0)
                    prefetch_lines(to + LANES * target_stride + LANES - 1, target_stride, LANES);
                transpose_square(to, target_stride, from, source.column_stride);
            }
        }
    }
}

/* A row with a stride of 0 repeats one element. */
static void copy_rows(real *target, int64_t target_stride, dv_matrix source) {
    const real *row = source.data;
    int64_t last = source.columns - LANES;
    for (int64_t i = 0; i < source.rows; i++, row += source.row_stride, target += target_stride) {
        if (source.column_stride == 0) {
            lane_integer bits;
            memcpy(&bits, row, sizeof bits);
            vector repeated = (vector)((integers){0} + bits);
            for (int64_t j = 0; j < last; j += LANES)
                store(target + j, repeated);
            store(target + last, repeated);
        } else {
            for (int64_t j = 0; j < last; j += LANES)
                store(target + j, load(row + j));
            store(target + last, load(row + last));
        }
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

/* The second vector starts on the last lane of the first, so as not to pass the end of a row. */
#define THE_EVEN(lane, unused) (2 * (lane) + (2 * (lane) >= LANES))

static void copy_every_other(real *target, int64_t target_stride, dv_matrix source) {
    const real *row = source.data;
    for (int64_t i = 0; i < source.rows; i++, row += source.row_stride, target += target_stride)
        for (int64_t j = 0; j < source.columns; j += LANES) {
            int64_t column = within(j, source.columns);
            store(target + column,
                  SHUFFLE(load(row + 2 * column), load(row + 2 * column + LANES - 1), THE_EVEN, 0));
        }
}

static void copy_elements(real *target, int64_t target_stride, dv_matrix source) {
    const real *row = source.data;
    for (int64_t i = 0; i < source.rows; i++, row += source.row_stride, target += target_stride)
        for (int64_t j = 0; j < source.columns; j++)
            memcpy(target + j, row + j * source.column_stride, sizeof(real));
}

void VARIANT(copy_block)(void *target, int64_t target_stride, const dv_matrix *source) {
    if (source->columns >= LANES && (source->column_stride == 1 || source->column_stride == 0))
        copy_rows(target, target_stride, *source);
    else if (PIECE < LANES && source->columns >= PIECE && source->column_stride == 1)
        copy_short_rows(target, target_stride, *source);
    else if (source->columns >= LANES && source->rows >= LANES && source->row_stride == 1)
        copy_columns(target, target_stride, *source);
    else if (source->columns >= LANES && source->column_stride == 2)
        copy_every_other(target, target_stride, *source);
    else
        copy_elements(target, target_stride, *source);
}
