/* A matrix product that copies little. A tile of the result stays in registers while the left
 * matrix is read where it lies, an element at a time, and the right one from a panel two vectors
 * wide. */
#include "loops/vector.h"
#include "ops/matmul/routines.h"

enum {
    PANEL_WIDTH = 2 * LANES,
    /* As many as leave registers for the operands; a short tile still hides an addition's delay. */
    TALL_TILE = DV_VECTOR_BITS == 512 ? 8 : 6,
    SHORT_TILE = 4,
    PANEL_DEPTH = DV_VECTOR_BITS == 512 ? 192 : 256, /* a panel stays in the first cache */
    BAND_ROWS = 1152 / sizeof(real), /* and a band of the left matrix in the second */
};

/* One panel, and the rows that it has yet to meet. */
typedef struct {
    int64_t rows, depth, width;
    const real *left, *right;
    real *result;
    int64_t row_stride, depth_stride, right_stride, result_stride;
    real alpha, beta;
} panel;

INLINE void write_vector(real *target, vector sums, real alpha, real beta) {
    store(target, beta == 0 ? alpha * sums : alpha * sums + beta * load(target));
}

static void write_edge(const panel *work, const vector *sums, int64_t rows) {
    real alpha = work->alpha, beta = work->beta, *target = work->result;
    int64_t width = work->width;
    for (int64_t row = 0; row < rows; row++, target += work->result_stride, sums += 2) {
        int64_t i = 0;
        for (; i + LANES <= width; i += LANES)
            write_vector(target + i, sums[i / LANES], alpha, beta);
        for (; i < width; i++)
            target[i] = alpha * ((const real *)sums)[i] + (beta == 0 ? 0 : beta * target[i]);
    }
}

/* `height` is a constant. Rows past the last repeat it, and are not written. */
INLINE void multiply_tile(const panel *work, int height, int64_t rows) {
    vector sums[TALL_TILE][2];
    int64_t offsets[TALL_TILE];
    UNROLLED for (int row = 0; row < height; row++) {
        sums[row][0] = sums[row][1] = splat(0);
        offsets[row] = dv_smaller(row, rows - 1) * work->row_stride;
    }
    const real *left = work->left, *right = work->right;
    for (int64_t steps = work->depth; steps > 0; steps--) {
        vector low = load(right), high = load(right + LANES);
        UNROLLED for (int row = 0; row < height; row++) {
            vector factor = splat(left[offsets[row]]);
            sums[row][0] += factor * low;
            sums[row][1] += factor * high;
        }
        left += work->depth_stride;
        right += work->right_stride;
    }

    if (height == TALL_TILE && work->width == PANEL_WIDTH) {
        real alpha = work->alpha, beta = work->beta, *target = work->result;
        int64_t stride = work->result_stride;
        UNROLLED for (int row = 0; row < height; row++, target += stride) {
            write_vector(target, sums[row][0], alpha, beta);
            write_vector(target + LANES, sums[row][1], alpha, beta);
        }
        return;
    }
    vector spilled[TALL_TILE * 2];
    UNROLLED for (int64_t row = 0; row < height; row++) {
        spilled[2 * row] = sums[row][0];
        spilled[2 * row + 1] = sums[row][1];
    }
    write_edge(work, spilled, rows);
}

static OUT_OF_LINE void multiply_panel(panel *work) {
    while (work->rows > 0) {
        int64_t rows = dv_smaller(work->rows, SHORT_TILE);
        if (work->rows >= TALL_TILE && work->rows != TALL_TILE + 2)
            multiply_tile(work, TALL_TILE, rows = TALL_TILE);
        else if (rows > 1)
            multiply_tile(work, SHORT_TILE, rows);
        else
            multiply_tile(work, 1, 1);
        work->rows -= rows;
        work->left += rows * work->row_stride;
        work->result += rows * work->result_stride;
    }
}

/* Rows that are far apart evict each other, which matters once they are read again. For a few
 * tiles, the second cache still serves them faster than a copy would. */
static bool can_read_in_place(const panel *work, const dv_matrix *part) {
    enum { FEW_ROWS = 32, NEAR = PANEL_DEPTH * PANEL_WIDTH, CACHED = (128 << 10) / sizeof(real) };
    return part->column_stride == 1 && part->columns == PANEL_WIDTH &&
           (work->rows <= TALL_TILE ||
            part->rows * part->row_stride <= (work->rows <= FEW_ROWS ? CACHED : NEAR));
}

/* The processor does not foresee such short reads, so far apart. */
INLINE void prefetch_next_panel(const dv_matrix *part) {
    const real *next = (const real *)part->data + PANEL_WIDTH;
    for (int64_t row = 0; row < part->rows; row++, next += part->row_stride) {
        __builtin_prefetch(next, 0, 2);
        __builtin_prefetch(next + PANEL_WIDTH - 1, 0, 2);
    }
}

/* Takes `band` across all columns of the right matrix, from its row `first`. */
static void multiply_band(const panel *band, const dv_matrix *right, int64_t first) {
    vector packed[PANEL_DEPTH * 2];
    for (int64_t column = 0; column < right->columns; column += PANEL_WIDTH) {
        panel work = *band;
        work.result += column;
        work.width = dv_smaller(PANEL_WIDTH, right->columns - column);
        dv_matrix part = dv_row_range(*right, first, first + work.depth, sizeof(real));
        part.data = work.right = (const real *)part.data + column * part.column_stride;
        part.columns = work.width;
        work.right_stride = part.row_stride;
        if (!can_read_in_place(&work, &part)) {
            if (work.width < PANEL_WIDTH)
                memset(packed, 0, (size_t)work.depth * 2 * sizeof(vector));
            VARIANT(copy_block)(packed, PANEL_WIDTH, &part);
            work.right = (const real *)packed;
            work.right_stride = PANEL_WIDTH;
            if (part.column_stride == 1 && column + PANEL_WIDTH < right->columns)
                prefetch_next_panel(&part);
        }
        multiply_panel(&work);
    }
}

/* One row meets each column only once, so contiguous columns are not worth rearranging. Columns
 * past the last repeat it, and are not written. */
static void multiply_by_dots(const dv_product *product, real alpha, real beta) {
    const real *row = product->left.data;
    int64_t depth = product->left.columns, width = product->right.columns;
    for (int64_t first = 0; first < width; first += SHORT_TILE) {
        const real *columns[SHORT_TILE];
        vector sums[SHORT_TILE];
        UNROLLED for (int i = 0; i < SHORT_TILE; i++) {
            columns[i] = (const real *)product->right.data +
                         dv_smaller(first + i, width - 1) * product->right.column_stride;
            sums[i] = splat(0);
        }
        int64_t done = 0;
        for (; done + LANES <= depth; done += LANES)
            UNROLLED for (int i = 0; i < SHORT_TILE; i++) {
                sums[i] += load(row + done) * load(columns[i] + done);
            }
        for (int i = 0; i < SHORT_TILE && first + i < width; i++) {
            real sum = sum_of_lanes(sums[i])[0], *target = (real *)product->result + first + i;
            for (int64_t k = done; k < depth; k++)
                sum += row[k] * columns[i][k];
            *target = alpha * sum + (beta == 0 ? 0 : beta * *target);
        }
    }
}

/* A column times a row only writes, which is quickest in the order of memory. */
static void multiply_outer(const dv_product *product, real alpha) {
    const real *row = product->right.data;
    real *target = product->result;
    int64_t width = product->right.columns;
    for (int64_t i = 0; i < product->left.rows; i++, target += product->result_stride) {
        real factor = ((const real *)product->left.data)[i * product->left.row_stride];
        for (int64_t j = 0; j < width; j += LANES)
            store(target + within(j, width), alpha * (factor * load(row + within(j, width))));
    }
}

void VARIANT(multiply)(const dv_product *product) {
    const dv_matrix *left = &product->left;
    real alpha = (real)dv_scalar_to_float(product->alpha);
    real beta = (real)dv_scalar_to_float(product->beta);
    if (left->rows == 1 && left->column_stride == 1 && product->right.row_stride == 1) {
        multiply_by_dots(product, alpha, beta);
        return;
    }
    if (left->columns == 1 && product->right.column_stride == 1 &&
        product->right.columns >= LANES && beta == 0) {
        multiply_outer(product, alpha);
        return;
    }
    for (int64_t row = 0; row < left->rows; row += BAND_ROWS) {
        for (int64_t first = 0; first < left->columns; first += PANEL_DEPTH) {
            panel band = {
                .rows = dv_smaller(BAND_ROWS, left->rows - row),
                .depth = dv_smaller(PANEL_DEPTH, left->columns - first),
                .left =
                    (const real *)left->data + row * left->row_stride + first * left->column_stride,
                .result = (real *)product->result + row * product->result_stride,
                .row_stride = left->row_stride,
                .depth_stride = left->column_stride,
                .result_stride = product->result_stride,
                .alpha = alpha,
                .beta = first == 0 ? beta : 1,
            };
            multiply_band(&band, &product->right, first);
        }
    }
}
