#include "ops/linalg/blocked.h"

#include "ops/linalg/fortran.h"
#include "ops/matmul/gemm.h"

#include <stdatomic.h>
#include <string.h>

enum { BLOCK = 128, SMALLEST_SIDE = 3 * BLOCK };

/* A panel as Fortran's array and its leading dimension. */
#define ARRAY(panel) (panel).data, SIZE((panel).column_stride)

static dv_panel corner_from(dv_panel panel, int64_t row, int64_t column) {
    panel.data += (row + column * panel.column_stride) * (int64_t)dv_dtype_size(panel.dtype);
    panel.rows -= row;
    panel.columns -= column;
    return panel;
}

static dv_panel part_of(dv_panel panel, int64_t row, int64_t rows, int64_t column,
                        int64_t columns) {
    panel = corner_from(panel, row, column);
    panel.rows = rows;
    panel.columns = columns;
    return panel;
}

static int count_parts(dv_panel matrix) {
    if (dv_shorter_side(matrix) < SMALLEST_SIDE)
        return 1;
    return dv_count_parts(matrix.columns / BLOCK, dv_product_cost(matrix.rows, BLOCK, BLOCK));
}

bool dv_gains_from_blocks(dv_panel matrix) {
    return count_parts(matrix) > 1;
}

/* ---- Triangular systems ---- */

enum { SIDES_PER_ITEM = 32 };

static void solve(dv_triangular_system system) {
    trsm *routine = BY_DTYPE(system.sides, strsm_, dtrsm_, ctrsm_, ztrsm_);
    routine(system.left ? "L" : "R", system.upper ? "U" : "L", system.transpose,
            system.unit_diagonal ? "U" : "N", SIZE(system.sides.rows), SIZE(system.sides.columns),
            NUMBER(system.sides, system.factor), ARRAY(system.triangle), ARRAY(system.sides), 1, 1,
            1, 1);
}

static void solve_range(void *whole, int64_t start, int64_t end, int part) {
    (void)part;
    dv_triangular_system system = *(const dv_triangular_system *)whole;
    dv_panel all = system.sides;
    start *= SIDES_PER_ITEM;
    int64_t count = dv_smaller(end * SIDES_PER_ITEM, system.left ? all.columns : all.rows) - start;
    system.sides = system.left ? part_of(all, 0, all.rows, start, count)
                               : part_of(all, start, count, 0, all.columns);
    solve(system);
}

void dv_solve_side_by_side(dv_triangular_system system) {
    int64_t order = system.triangle.rows;
    int64_t items =
        ((system.left ? system.sides.columns : system.sides.rows) - 1) / SIDES_PER_ITEM + 1;
    dv_parallel_for(dv_count_parts(items, dv_product_cost(order, order / 2, SIDES_PER_ITEM)), items,
                    solve_range, &system);
}

typedef struct {
    dv_panel halves[2];
    bool upper;
} halved_triangle;

static void invert_halves(void *context, int64_t start, int64_t end, int part) {
    (void)part;
    const halved_triangle *work = context;
    for (const dv_panel *half = work->halves + start; half < work->halves + end; half++) {
        trtri *routine = BY_DTYPE(*half, strtri_, dtrtri_, ctrtri_, ztrtri_);
        routine(work->upper ? "U" : "L", "N", SIZE(half->rows), ARRAY(*half), &(int){0}, 1, 1);
    }
}

/* The block C between the halves A and B becomes -A^-1 C B^-1, with A beside it. */
void dv_invert_in_halves(dv_panel matrix, bool upper) {
    halved_triangle work = {{matrix}, upper};
    if (!dv_gains_from_blocks(matrix)) {
        invert_halves(&work, 0, 1, 0);
        return;
    }
    int64_t first = matrix.rows / 2, second = matrix.rows - first;
    work.halves[0] = part_of(matrix, 0, first, 0, first);
    work.halves[1] = corner_from(matrix, first, first);
    dv_panel between =
        upper ? part_of(matrix, 0, first, first, second) : part_of(matrix, first, second, 0, first);
    dv_solve_side_by_side(
        (dv_triangular_system){true, upper, false, "N", work.halves[!upper], between, -1});
    dv_solve_side_by_side(
        (dv_triangular_system){false, upper, false, "N", work.halves[upper], between, 1});
    dv_parallel_for(2, 2, invert_halves, &work);
}

/* ---- Sweeps ---- */

/* A factorisation that takes one block of columns after another, and then updates all later ones
 * with it. Threads take those as they get free. The first of them is the next to be factorised,
 * which its thread does at once, so that the others do not wait for that. */
typedef struct sweep sweep;
struct sweep {
    dv_panel matrix;
    /* The block is the `width` columns from `first` on. Returns LAPACK's `info` within the block.
     */
    int (*factorise)(const sweep *work, int64_t first, int64_t width);
    /* Updates `count` columns from `column` on. */
    void (*update)(const sweep *work, int64_t column, int64_t count, int part);
    bool upper, stops_at_failure;
    int32_t *pivots;
    dv_blocked_reflectors room;

    int64_t first, width; /* the block that updates the others */
    _Atomic int64_t next_column;
    int info;
};

static int64_t width_from(dv_panel matrix, int64_t first) {
    return dv_smaller(BLOCK, dv_shorter_side(matrix) - first);
}

static void factorise_from(sweep *work, int64_t first) {
    int64_t width = width_from(work->matrix, first);
    int info = width > 0 ? work->factorise(work, first, width) : 0;
    if (info > 0 && work->info == 0)
        work->info = (int)first + info;
}

static void update_blocks(void *context, int64_t start, int64_t end, int part) {
    (void)start, (void)end;
    sweep *work = context;
    int64_t columns = work->matrix.columns;
    for (int64_t column; (column = atomic_fetch_add(&work->next_column, BLOCK)) < columns;) {
        work->update(work, column, dv_smaller(BLOCK, columns - column), part);
        if (column == work->first + work->width)
            factorise_from(work, column);
    }
}

static int run_sweep(sweep *work, int parts) {
    factorise_from(work, 0);
    for (; work->first < dv_shorter_side(work->matrix); work->first += BLOCK) {
        if (work->info && work->stops_at_failure)
            break;
        work->width = width_from(work->matrix, work->first);
        work->next_column = work->first + work->width;
        dv_parallel_for(parts, parts, update_blocks, work);
    }
    return work->info;
}

/* result -= left @ right, with each operand as `transposes` says. */
static void subtract_product(dv_panel result, dv_panel left, dv_panel right, int64_t depth,
                             flag transposes) {
    gemm *routine = BY_DTYPE(result, sgemm_, dgemm_, cgemm_, zgemm_);
    if (result.rows > 0 && result.columns > 0)
        routine(&transposes[0], &transposes[1], SIZE(result.rows), SIZE(result.columns),
                SIZE(depth), NUMBER(result, -1), ARRAY(left), ARRAY(right), NUMBER(result, 1),
                ARRAY(result), 1, 1);
}

/* ---- Cholesky. For the upper triangle, what is said of columns holds for rows. ---- */

static dv_panel in_triangle(const sweep *work, int64_t row, int64_t rows, int64_t column,
                            int64_t columns) {
    return work->upper ? part_of(work->matrix, column, columns, row, rows)
                       : part_of(work->matrix, row, rows, column, columns);
}

static int factorise_cholesky(const sweep *work, int64_t first, int64_t width) {
    int info = 0;
    int64_t below = work->matrix.rows - first - width;
    dv_panel diagonal = in_triangle(work, first, width, first, width);
    potrf *routine = BY_DTYPE(diagonal, spotrf_, dpotrf_, cpotrf_, zpotrf_);
    routine(work->upper ? "U" : "L", SIZE(width), ARRAY(diagonal), &info, 1);
    if (info == 0 && below > 0)
        solve((dv_triangular_system){work->upper, work->upper, false, "C", diagonal,
                                     in_triangle(work, first + width, below, first, width), 1});
    return info;
}

static void update_cholesky(const sweep *work, int64_t column, int64_t count, int part) {
    (void)part;
    int64_t below = work->matrix.rows - column - count;
    dv_panel diagonal = in_triangle(work, column, count, column, count);
    dv_panel beside = in_triangle(work, column, count, work->first, work->width);
    herk *routine = BY_DTYPE(diagonal, ssyrk_, dsyrk_, cherk_, zherk_);
    routine(work->upper ? "U" : "L", work->upper ? "C" : "N", SIZE(count), SIZE(work->width),
            NUMBER(diagonal, -1), ARRAY(beside), NUMBER(diagonal, 1), ARRAY(diagonal), 1, 1);
    dv_panel factors = in_triangle(work, column + count, below, work->first, work->width);
    dv_panel result = in_triangle(work, column + count, below, column, count);
    if (work->upper)
        subtract_product(result, beside, factors, work->width, "CN");
    else
        subtract_product(result, factors, beside, work->width, "NC");
}

int dv_blocked_cholesky(dv_panel matrix, bool upper) {
    sweep work = {matrix, factorise_cholesky, update_cholesky, .upper = upper,
                  .stops_at_failure = true};
    return run_sweep(&work, count_parts(matrix));
}

/* ---- LU ---- */

static void swap_rows(const sweep *work, int64_t start, int64_t end, int64_t column,
                      int64_t count) {
    laswp *routine = BY_DTYPE(work->matrix, slaswp_, dlaswp_, claswp_, zlaswp_);
    routine(SIZE(count), ARRAY(corner_from(work->matrix, 0, column)), SIZE(start + 1), SIZE(end),
            work->pivots, SIZE(1));
}

static int factorise_lu(const sweep *work, int64_t first, int64_t width) {
    int info = 0;
    dv_panel block = corner_from(work->matrix, first, first);
    getrf *routine = BY_DTYPE(block, sgetrf_, dgetrf_, cgetrf_, zgetrf_);
    routine(SIZE(block.rows), SIZE(width), ARRAY(block), work->pivots + first, &info);
    for (int64_t i = first; i < first + width; i++)
        work->pivots[i] += (int32_t)first;
    return info;
}

static void update_lu(const sweep *work, int64_t column, int64_t count, int part) {
    (void)part;
    int64_t first = work->first, end = first + work->width, below = work->matrix.rows - end;
    dv_panel top = part_of(work->matrix, first, work->width, column, count);
    swap_rows(work, first, end, column, count);
    solve((dv_triangular_system){true, false, true, "N", corner_from(work->matrix, first, first),
                                 top, 1});
    subtract_product(part_of(work->matrix, end, below, column, count),
                     corner_from(work->matrix, end, first), top, work->width, "NN");
}

/* The rows of a block of L are swapped last, as others read it while the next is factorised. */
static void swap_finished_blocks(void *context, int64_t start, int64_t end, int part) {
    (void)start, (void)end, (void)part;
    sweep *work = context;
    int64_t steps = dv_shorter_side(work->matrix);
    for (int64_t column; (column = atomic_fetch_add(&work->next_column, BLOCK)) + BLOCK < steps;)
        swap_rows(work, column + BLOCK, steps, column, BLOCK);
}

int dv_blocked_lu(dv_panel matrix, int32_t *pivots) {
    sweep work = {matrix, factorise_lu, update_lu, .pivots = pivots};
    int parts = count_parts(matrix), info = run_sweep(&work, parts);
    work.next_column = 0;
    dv_parallel_for(parts, parts, swap_finished_blocks, &work);
    return info;
}

/* ---- QR ---- */

dv_blocked_reflectors dv_new_blocked_reflectors(dv_scope *scope, dv_panel matrix) {
    dv_blocked_reflectors room = {.parts = count_parts(matrix)};
    if (room.parts > 1) {
        room.triangles = dv_new_panel(scope, matrix.dtype, BLOCK, dv_shorter_side(matrix));
        room.scratch = dv_new_panel(scope, matrix.dtype, BLOCK, (int64_t)BLOCK * room.parts);
    }
    return room;
}

static int factorise_qr(const sweep *work, int64_t first, int64_t width) {
    dv_panel block = corner_from(work->matrix, first, first);
    geqrt3 *routine = BY_DTYPE(block, sgeqrt3_, dgeqrt3_, cgeqrt3_, zgeqrt3_);
    routine(SIZE(block.rows), SIZE(width), ARRAY(block),
            ARRAY(corner_from(work->room.triangles, 0, first)), &(int){0});
    return 0;
}

/* Multiplies whole columns by the block of reflectors from `first` on, or by its adjoint. */
static void reflect(const sweep *work, int64_t first, bool is_adjoint, dv_panel columns, int part) {
    larfb *routine = BY_DTYPE(columns, slarfb_, dlarfb_, clarfb_, zlarfb_);
    flag adjoint = dv_dtype_is_complex(columns.dtype) ? "C" : "T";
    columns = corner_from(columns, first, 0);
    routine("L", is_adjoint ? adjoint : "N", "F", "C", SIZE(columns.rows), SIZE(columns.columns),
            SIZE(width_from(work->matrix, first)), ARRAY(corner_from(work->matrix, first, first)),
            ARRAY(corner_from(work->room.triangles, 0, first)), ARRAY(columns),
            ARRAY(corner_from(work->room.scratch, 0, (int64_t)BLOCK * part)), 1, 1, 1, 1);
}

static void update_qr(const sweep *work, int64_t column, int64_t count, int part) {
    reflect(work, work->first, true, part_of(work->matrix, 0, work->matrix.rows, column, count),
            part);
}

void dv_blocked_qr(dv_blocked_reflectors room, dv_panel matrix) {
    run_sweep(&(sweep){matrix, factorise_qr, update_qr, .room = room}, room.parts);
}

typedef struct {
    sweep reflectors;
    dv_panel q;
} forming;

/* Reflectors to the right of a column of the identity leave it alone, so the last take longest. */
static void form_blocks(void *context, int64_t start, int64_t end, int part) {
    (void)start, (void)end;
    forming *work = context;
    dv_panel q = work->q;
    int64_t last = (dv_shorter_side(work->reflectors.matrix) - 1) / BLOCK * BLOCK;
    for (int64_t column; (column = atomic_fetch_sub(&work->reflectors.next_column, BLOCK)) >= 0;) {
        dv_panel block = part_of(q, 0, q.rows, column, dv_smaller(BLOCK, q.columns - column));
        memset(block.data, 0, (size_t)(block.rows * block.columns) * dv_dtype_size(q.dtype));
        for (int64_t i = 0; i < block.columns; i++)
            dv_panel_set(block, column + i, i, 1);
        for (int64_t first = dv_smaller(column, last); first >= 0; first -= BLOCK)
            reflect(&work->reflectors, first, false, block, part);
    }
}

void dv_blocked_form_q(dv_blocked_reflectors room, dv_panel reflectors, dv_panel q) {
    forming work = {{reflectors, .room = room, .next_column = (q.columns - 1) / BLOCK * BLOCK}, q};
    dv_parallel_for(room.parts, room.parts, form_blocks, &work);
}
