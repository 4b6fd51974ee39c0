/* A matrix product that copies little. A tile of the result stays in registers while the left
 * matrix is read where it lies, an element at a time, and the right one from a panel two vectors
 * wide. The last panel has up to three, and its last vector overlaps the one before. */
#include "loops/vector.h"
#include "ops/matmul/prefetch.h"
#include "ops/matmul/routines.h"

enum {
    PANEL_WIDTH = 2 * LANES,
    WIDEST_PANEL = (DV_VECTOR_BITS > 128 ? 3 : 2) * LANES, /* SSE2 lacks the registers */
    /* As many as leave registers for the operands; a short tile still hides an addition's delay. */
    TALL_TILE = DV_VECTOR_BITS == 512 ? 8 : 6,
    SHORT_TILE = 4,
    PANEL_DEPTH = DV_VECTOR_BITS == 512 ? 192 : 256, /* a panel stays in the first cache */
    DEEPEST_PANEL = 256,
    /* A band of the left matrix stays in the second, which is larger in CPUs with AVX-512. */
    BAND_ROWS = (DV_VECTOR_BITS == 512 ? 2048 : 1152) / sizeof(real),
};

/* One panel, and the rows that it has yet to meet. */
typedef struct {
    int64_t rows, depth, width;
    const real *left, *right, *addend;
    real *result;
    int64_t row_stride, depth_stride, right_stride, addend_stride, result_stride;
    real alpha, beta;
    dv_prefetch ahead;
} panel;

/* Such a panel is padded to one vector. AVX-512 leaves them all to AVX2. */
INLINE bool is_narrow(const panel *work) {
    return DV_VECTOR_BITS < 512 && work->width < LANES;
}

/* Where the last vector starts. */
INLINE int64_t last_start(const panel *work) {
    return is_narrow(work) ? 0 : work->width - LANES;
}

/* Each row of `sums` has two vectors, the second of which starts at last_start. */
static void write_edge(const panel *work, const vector *sums, int64_t rows) {
    real alpha = work->alpha, beta = work->beta, *target = work->result;
    const real *addend = work->addend;
    int64_t last = last_start(work), width = work->width;
    for (; rows > 0; rows--, sums += 2) {
        if (is_narrow(work)) {
            for (int64_t i = 0; i < width; i++)
                target[i] = alpha * ((const real *)sums)[i] + (beta == 0 ? 0 : beta * addend[i]);
        } else {
            vector low = alpha * sums[0], high = alpha * sums[1];
            if (beta != 0) {
                low += beta * load(addend);
                high += beta * load(addend + last);
            }
            store(target, low);
            store(target + last, high);
        }
        target += work->result_stride;
        addend += work->addend_stride;
    }
}

#define EACH_SUM(row, i) \
    UNROLLED for (int row = 0; row < height; row++) UNROLLED for (int i = 0; i < vectors; i++)

/* `height` and `vectors` are constants. Rows past the last repeat it. Since all of the addend is
 * read before anything is written, they and an overlapping vector only write the same again. */
INLINE void multiply_tile(const panel *work, int height, int vectors, int64_t rows) {
    vector sums[TALL_TILE][3], terms[3];
    int64_t starts[] = {0, LANES, 0}, steps = work->depth, row_stride = work->row_stride;
    starts[vectors - 1] = last_start(work);
    EACH_SUM(row, i) {
        sums[row][i] = splat(0);
    }
    const real *left = work->left, *right = work->right;
    do {
        UNROLLED for (int i = 0; i < vectors; i++) {
            terms[i] = load(right + starts[i]);
        }
        EACH_SUM(row, i) {
            sums[row][i] += splat(left[dv_smaller(row, rows - 1) * row_stride]) * terms[i];
        }
        left += work->depth_stride;
        right += work->right_stride;
    } while (--steps > 0);

    if (vectors == 2 && height == SHORT_TILE) {
        vector spilled[SHORT_TILE * 2];
        UNROLLED for (int i = 0; i < SHORT_TILE * 2; i++) {
            spilled[i] = sums[i / 2][i % 2];
        }
        write_edge(work, spilled, rows);
        return;
    }
    real alpha = work->alpha, beta = work->beta, *target = work->result;
    int64_t stride = work->result_stride;
    EACH_SUM(row, i) {
        sums[row][i] *= alpha;
    }
    if (beta != 0)
        EACH_SUM(row, i) {
            const real *addend = work->addend + dv_smaller(row, rows - 1) * work->addend_stride;
            sums[row][i] += beta * load(addend + starts[i]);
        }
    EACH_SUM(row, i) {
        store(target + dv_smaller(row, rows - 1) * stride + starts[i], sums[row][i]);
    }
}

/* With a vector per cache line, waiting for the addend would be much of a tile's time. */
INLINE void prefetch_addend(const panel *work) {
    const real *line = work->addend;
    for (int row = 0; row < TALL_TILE; row++, line += work->addend_stride) {
        __builtin_prefetch(line);
        __builtin_prefetch(line + LANES);
    }
}

static OUT_OF_LINE void multiply_panel(panel *work) {
    while (work->rows > 0) {
        if (work->ahead.count > 0)
            dv_prefetch_step(&work->ahead);
        if (DV_VECTOR_BITS == 512 && work->beta != 0 && work->addend_stride != 0)
            prefetch_addend(work);
        int64_t rows = dv_smaller(work->rows, SHORT_TILE);
        if (WIDEST_PANEL > PANEL_WIDTH && work->width > PANEL_WIDTH)
            multiply_tile(work, SHORT_TILE, 3, rows);
        else if (work->rows >= TALL_TILE && work->rows != TALL_TILE + 2 && !is_narrow(work))
            multiply_tile(work, TALL_TILE, 2, rows = TALL_TILE);
        else
            multiply_tile(work, SHORT_TILE, 2, rows);
        work->rows -= rows;
        work->left += rows * work->row_stride;
        work->addend += rows * work->addend_stride;
        work->result += rows * work->result_stride;
    }
}

/* Rows that are far apart evict each other, which matters once they are read again. For a few
 * tiles, the second cache still serves them faster than a copy would. */
static bool can_read_in_place(const panel *work, const dv_matrix *part) {
    enum { FEW_ROWS = 32, NEAR = PANEL_DEPTH * PANEL_WIDTH, CACHED = (128 << 10) / sizeof(real) };
    return part->column_stride == 1 && !is_narrow(work) &&
           (work->rows <= TALL_TILE ||
            part->rows * part->row_stride <= (work->rows <= FEW_ROWS ? CACHED : NEAR));
}

/* Points the panel to its part of the right matrix, or to a copy of that. True for a copy. */
INLINE bool fetch_panel(panel *work, const dv_matrix *part, vector *packed) {
    work->right = part->data;
    work->right_stride = part->row_stride;
    if (can_read_in_place(work, part))
        return false;
    if (is_narrow(work))
        memset(packed, 0, (size_t)work->depth * sizeof(vector));
    work->right = (const real *)packed;
    work->right_stride = (work->width + LANES - 1) & -LANES;
    VARIANT(copy_block)(packed, work->right_stride, part);
    return true;
}

/* Takes the band of the left matrix that starts at `row` and `first` across the right one. */
static OUT_OF_LINE void multiply_band(const dv_product *product, panel *work, int64_t row,
                                      int64_t first, vector *packed) {
    const dv_matrix *left = &product->left, *right = &product->right;
    bool has_addend = first == 0 && product->addend;
    work->addend_stride = has_addend ? product->addend_stride : product->result_stride;
    dv_matrix part = *right;
    part.rows = work->depth;
    for (int64_t column = 0; column < right->columns; column += work->width) {
        int64_t rest = right->columns - column;
        part.columns = work->width = rest > WIDEST_PANEL ? PANEL_WIDTH : rest;
        part.data =
            (const real *)right->data + first * part.row_stride + column * part.column_stride;
        work->rows = dv_smaller(BAND_ROWS, left->rows - row);
        work->left = (const real *)left->data + row * work->row_stride + first * work->depth_stride;
        work->result = (real *)product->result + row * work->result_stride + column;
        work->addend = (const real *)(has_addend ? product->addend : product->result) +
                       row * work->addend_stride + column;
        work->ahead.count = 0;
        if (fetch_panel(work, &part, packed))
            dv_plan_prefetch(&work->ahead, right, &part, first, column, sizeof(real),
                             (work->rows - 1) / TALL_TILE + 1);
        multiply_panel(work);
    }
}

/* One row meets each column only once, so contiguous columns are not worth rearranging. Columns
 * past the last repeat it, and are not written. */
static void multiply_by_dots(const dv_product *product, real alpha, real beta) {
    const real *addend = product->addend ? product->addend : product->result;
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
            *target = alpha * sum + (beta == 0 ? 0 : beta * addend[first + i]);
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

/* A last panel of a few terms would cost a whole pass over the result. */
INLINE int64_t next_depth(int64_t rest) {
    return rest <= DEEPEST_PANEL ? rest : PANEL_DEPTH;
}

void VARIANT(multiply)(const dv_product *product) {
    const dv_matrix *left = &product->left, *right = &product->right;
    real alpha = (real)dv_scalar_to_float(product->alpha);
    real beta = (real)dv_scalar_to_float(product->beta);
    if (left->rows == 1 && left->column_stride == 1 && right->row_stride == 1) {
        multiply_by_dots(product, alpha, beta);
        return;
    }
    bool is_outer = left->columns == 1 && right->column_stride == 1 && beta == 0;
#if DV_VECTOR_BITS == 512
    /* Wider vectors gain nothing where memory is the limit, or where rows do not fill them. */
    if (is_outer || right->columns < LANES) {
        PASTE(PASTE(dv_multiply_float, DV_REAL_BITS), _avx2)(product);
        return;
    }
#endif
    if (is_outer && right->columns >= LANES) {
        multiply_outer(product, alpha);
        return;
    }
    vector packed[DEEPEST_PANEL * 3];
    panel work;
    work.row_stride = left->row_stride;
    work.depth_stride = left->column_stride;
    work.result_stride = product->result_stride;
    work.alpha = alpha;
    for (int64_t row = 0; row < left->rows; row += BAND_ROWS) {
        for (int64_t first = 0; first < left->columns; first += work.depth) {
            work.depth = next_depth(left->columns - first);
            work.beta = first == 0 ? beta : 1;
            multiply_band(product, &work, row, first, packed);
        }
    }
}
