/* Runs a fusion over rows, for the runtime and for a package for PyTorch. Its caller checks dtypes,
 * makes the outputs, and provides memory and threads:
 *
 *     dv_plan_rows, dv_row_output_shape, dv_place_rows, dv_run_row_part for each part, dv_end_rows
 *
 * The fusion gets a few rows at a time. It takes them where they lie if it can, and otherwise
 * through a buffer. */
#ifndef DERIVC_GENERATED_ROWS_H
#define DERIVC_GENERATED_ROWS_H

#include <derivc/generated/group_shape.h>
#include <string.h>

enum {
    DV_ROW_ALIGNMENT = 64,    /* rows are padded to a multiple of this many bytes */
    DV_ROW_BLOCK_SIZE = 8192, /* the bytes of an operand that the fusion gets, if rows are short */
    DV_MOST_ROWS = 32,        /* that it gets, and that are added up in their own precision */
    DV_SMALL_SCRATCH = 1 << 20, /* in bytes; a part takes more only if a tensor does too */
};

typedef struct {
    char *data; /* NULL for an output that is not wanted */
    bool is_bool;
    bool is_summed;
    int64_t numel;
    int64_t length; /* of its rows, which is 1 in a column */
    int64_t padded;
    int64_t stride;             /* within a row */
    int64_t steps[DV_MAX_RANK]; /* between rows, as `sizes` has their dimensions */
    int64_t reach;              /* the fusion may use the elements before this where they lie */
    int64_t totals;             /* where its sums start among those of a part */
} dv_row_operand;

typedef struct {
    const dv_row_group *group;
    const dv_value *in;
    dv_fusion *fusion;
    int64_t item_size;
    dv_joint_shape whole;
    dv_joint_shape column;
    int row_rank;
    int64_t rows;
    int64_t length;
    int64_t padded;
    int64_t block; /* in rows */
    int rank;
    int64_t sizes[DV_MAX_RANK]; /* of the dimensions before the rows', merged, from the innermost */
    dv_row_operand operands[DV_MAX_OPERANDS];
    int64_t total_count;
    int64_t part_size; /* in bytes */
    char *scratch;
} dv_row_plan;

/* ---- Shapes ---- */

/* A row is the last dimensions. The reductions say how many, or else the inputs that they gave. */
static inline bool dv_find_rows(dv_row_plan *plan) {
    const dv_row_group *group = plan->group;
    int rank = plan->whole.rank;
    uint32_t reduced = 0;
    for (uint32_t rest = group->dims; rest; rest &= rest - 1) {
        plan->column = plan->whole;
        uint32_t own = dv_reduce_shape(&plan->column, plan->in[__builtin_ctz(rest)].ints);
        if (!own || own + (own & -own) != 1U << rank || (reduced && own != reduced))
            return false;
        reduced = own;
    }
    plan->row_rank = __builtin_popcount(reduced);
    if (!reduced) {
        dv_ints model = dv_layout_of(plan->in[__builtin_ctz(group->columns)].tensor).sizes;
        plan->column = plan->whole;
        while (plan->row_rank < model.count && model.items[model.count - 1 - plan->row_rank] == 1)
            plan->column.sizes[DV_MAX_RANK - ++plan->row_rank] = 1;
    }
    for (uint32_t rest = group->columns; rest; rest &= rest - 1)
        if (!dv_has_sizes(&plan->column, dv_layout_of(plan->in[__builtin_ctz(rest)].tensor).sizes))
            return false;
    return plan->row_rank > 0;
}

static inline bool dv_has_row_shapes(const dv_row_plan *plan) {
    const dv_row_group *group = plan->group;
    for (uint32_t rest = group->shapes; rest; rest &= rest - 1)
        if (!dv_has_sizes(&plan->whole, plan->in[__builtin_ctz(rest)].ints))
            return false;
    for (int i = 0; i < group->span_count; i++) {
        dv_joint_shape part = plan->column;
        if (!dv_widen_shape(&part, plan->in, group->spans[i]) ||
            !dv_has_sizes(&plan->whole, dv_joint_sizes(&part)))
            return false;
    }
    return true;
}

static inline dv_joint_shape dv_row_output_shape(const dv_row_plan *plan, int index) {
    const dv_group_output *output = &plan->group->group.outputs[index];
    dv_joint_shape shape;
    if (!dv_find_sum_shape(&shape, &plan->whole, output, plan->in))
        shape = output->is_column ? plan->column : plan->whole;
    if (output->drops_row) {
        shape.rank -= plan->row_rank;
        memmove(shape.sizes + plan->row_rank, shape.sizes,
                (size_t)(DV_MAX_RANK - plan->row_rank) * sizeof *shape.sizes);
    }
    return shape;
}

/* ---- Layouts ---- */

/* False unless the elements of a row are evenly spaced. With no strides it is contiguous. */
static inline bool dv_describe_row_operand(const dv_row_plan *plan, dv_row_operand *operand,
                                           dv_layout layout, bool is_column) {
    memset(operand, 0, sizeof *operand);
    operand->data = layout.data;
    operand->is_bool = layout.is_bool;
    operand->numel = 1;
    operand->length = is_column ? 1 : plan->length;
    operand->padded = is_column ? 1 : plan->padded;
    operand->stride = 1;
    bool is_contiguous = true;
    int64_t run = 1;
    for (int back = 1; back <= plan->whole.rank; back++) {
        int64_t own = layout.sizes.count - back, size = plan->whole.sizes[DV_MAX_RANK - back];
        int64_t stride = 0;
        if (own >= 0 && layout.sizes.items[own] > 1) {
            stride = layout.strides ? layout.strides[own] : operand->numel;
            is_contiguous &= stride == operand->numel;
            operand->numel *= size;
        }
        if (back > plan->row_rank) {
            operand->steps[back - plan->row_rank - 1] = stride;
        } else if (size > 1 && !is_column) {
            if (run > 1 && stride != operand->stride * run)
                return false;
            operand->stride = run > 1 ? operand->stride : stride;
            run *= size;
        }
    }
    operand->reach = operand->is_bool || operand->stride != 1 ? 0
                     : operand->padded == operand->length     ? INT64_MAX
                     : is_contiguous                          ? operand->numel
                                                              : 0;
    return true;
}

static inline bool dv_describe_row_operands(dv_row_plan *plan) {
    const dv_group *group = &plan->group->group;
    bool fits = true;
    for (int i = 0; fits && i < group->kernel.input_count; i++) {
        int at = group->kernel.inputs[i];
        fits = dv_describe_row_operand(plan, &plan->operands[i], dv_layout_of(plan->in[at].tensor),
                                       plan->group->columns >> at & 1);
    }
    plan->total_count = 0;
    for (int i = 0; fits && i < group->kernel.output_count; i++) {
        const dv_group_output *output = &group->outputs[i];
        dv_row_operand *operand = &plan->operands[group->kernel.input_count + i];
        dv_joint_shape shape = output->is_column ? plan->column : dv_row_output_shape(plan, i);
        dv_layout layout = {NULL, dv_joint_sizes(&shape), NULL, output->is_bool};
        fits = dv_describe_row_operand(plan, operand, layout, output->is_column);
        operand->is_summed =
            operand->numel < plan->rows * operand->length && dv_is_output_wanted(output, plan->in);
        operand->totals = plan->total_count;
        plan->total_count += operand->is_summed ? operand->numel : 0;
    }
    return fits;
}

static inline int dv_count_row_operands(const dv_row_plan *plan) {
    return plan->group->group.kernel.input_count + plan->group->group.kernel.output_count;
}

static inline void dv_merge_row_dimensions(dv_row_plan *plan) {
    int count = dv_count_row_operands(plan), rank = 0;
    for (int dim = 0; dim < plan->whole.rank - plan->row_rank; dim++) {
        int64_t size = plan->whole.sizes[DV_MAX_RANK - 1 - plan->row_rank - dim];
        bool merges = rank > 0;
        for (int i = 0; merges && size > 1 && i < count; i++)
            merges = plan->operands[i].steps[dim] ==
                     plan->operands[i].steps[rank - 1] * plan->sizes[rank - 1];
        if (merges) {
            plan->sizes[rank - 1] *= size;
        } else if (size > 1) {
            for (int i = 0; i < count; i++)
                plan->operands[i].steps[rank] = plan->operands[i].steps[dim];
            plan->sizes[rank++] = size;
        }
    }
    if (rank == 0)
        plan->sizes[rank++] = 1;
    plan->rank = rank;
}

static inline int64_t dv_aligned_size(int64_t size) {
    return (size + DV_ROW_ALIGNMENT - 1) & -(int64_t)DV_ROW_ALIGNMENT;
}

/* On many short rows, vectors do better across them. A fusion that only reduces wastes less. */
static inline bool dv_are_rows_too_short(const dv_row_plan *plan) {
    enum { FEW_ROWS = 64, SHORTEST_TO_REDUCE = 8, SHORTEST = 17 };
    const dv_group *group = &plan->group->group;
    bool only_reduces = true;
    for (int i = 0; i < group->kernel.output_count; i++)
        only_reduces &= group->outputs[i].is_column;
    return plan->rows > FEW_ROWS && plan->length < (only_reduces ? SHORTEST_TO_REDUCE : SHORTEST);
}

/* False if the fusion would not give what the operations would, or they are better one by one. */
static inline bool dv_plan_rows(dv_row_plan *plan, const dv_row_group *group, const dv_value *in,
                                bool is_double, dv_vector_level level) {
    const dv_fusions *fusions = &group->group.kernel.fusions;
    plan->group = group;
    plan->in = in;
    plan->fusion = (is_double ? fusions->float64 : fusions->float32)[level];
    plan->item_size = is_double ? 8 : 4;
    if (!dv_find_group_shape(&plan->whole, &group->group, in) || !dv_find_rows(plan) ||
        !dv_has_row_shapes(plan))
        return false;
    int64_t size = plan->item_size;
    plan->length = 1;
    for (int back = 1; back <= plan->whole.rank; back++) {
        if (__builtin_mul_overflow(size, plan->whole.sizes[DV_MAX_RANK - back], &size) || !size ||
            size > INT64_MAX / 4)
            return false;
        plan->length *= back <= plan->row_rank ? plan->whole.sizes[DV_MAX_RANK - back] : 1;
    }
    plan->rows = size / plan->item_size / plan->length;
    if (dv_are_rows_too_short(plan))
        return false;
    int64_t row_size = dv_aligned_size(plan->length * plan->item_size);
    plan->padded = row_size / plan->item_size;
    plan->block = row_size > DV_ROW_BLOCK_SIZE ? 1 : DV_ROW_BLOCK_SIZE / row_size;
    plan->block = plan->block < DV_MOST_ROWS ? plan->block : (int64_t)DV_MOST_ROWS;
    plan->block = plan->block < plan->rows ? plan->block : plan->rows;
    if (!dv_describe_row_operands(plan))
        return false;
    dv_merge_row_dimensions(plan);
    int64_t buffered_rows = dv_count_row_operands(plan) * plan->block + group->kept + 1;
    if (row_size > DV_SMALL_SCRATCH / buffered_rows && buffered_rows > plan->rows)
        return false;
    plan->part_size = row_size * buffered_rows;
    plan->part_size += dv_aligned_size(plan->total_count * (int64_t)sizeof(double));
    return true;
}

static inline int64_t dv_row_scratch_size(const dv_row_plan *plan, int parts) {
    return parts * plan->part_size + DV_ROW_ALIGNMENT;
}

/* An output is contiguous, or NULL if it is not wanted. */
static inline void dv_place_rows(dv_row_plan *plan, void *const *outputs, char *scratch) {
    const dv_fused *kernel = &plan->group->group.kernel;
    for (int i = 0; i < kernel->output_count; i++)
        plan->operands[kernel->input_count + i].data = (char *)outputs[i];
    plan->scratch = scratch + (-(uintptr_t)scratch & (DV_ROW_ALIGNMENT - 1));
}

/* ---- Buffers ---- */

/* Padding repeats a real element, as a zero could take a slow path. */
#define DV_ROW_MOVES(T)                                                                           \
    static inline void dv_read_row_##T(void *buffer, const dv_row_operand *from, int64_t at) {    \
        T *row = (T *)buffer;                                                                     \
        int64_t count = from->stride ? from->length : 1;                                          \
        if (from->stride == 1 && !from->is_bool)                                                  \
            memcpy(row, (const T *)from->data + at, (size_t)count * sizeof(T));                   \
        else                                                                                      \
            for (int64_t i = 0; i < count; i++, at += from->stride)                               \
                row[i] = from->is_bool ? (T)(from->data[at] != 0) : ((const T *)from->data)[at];  \
        const T last = row[count - 1];                                                            \
        for (; count < from->padded && count % 4; count++)                                        \
            row[count] = last;                                                                    \
        for (; count < from->padded; count += 4)                                                  \
            row[count] = row[count + 1] = row[count + 2] = row[count + 3] = last;                 \
    }                                                                                             \
    static inline void dv_write_row_##T(const void *buffer, const dv_row_operand *to, int64_t at, \
                                        double *totals) {                                         \
        const T *row = (const T *)buffer;                                                         \
        if (to->is_summed)                                                                        \
            for (int64_t i = 0; i < to->length; i++)                                              \
                totals[to->totals + at + i * to->stride] += row[i];                               \
        else if (to->is_bool)                                                                     \
            for (int64_t i = 0; i < to->length; i++)                                              \
                to->data[at + i] = (char)(row[i] != 0);                                           \
        else                                                                                      \
            memcpy((T *)to->data + at, row, (size_t)to->length * sizeof(T));                      \
    }

DV_ROW_MOVES(float)
DV_ROW_MOVES(double)

/* An operand, as one part goes through it. */
typedef struct {
    char *buffer;
    int64_t at;   /* where the present rows start in the tensor */
    int64_t held; /* where those in the buffer do, or -1 */
    int64_t held_count;
} dv_row_cursor;

static inline void dv_fill_row_buffer(const dv_row_plan *plan, const dv_row_operand *operand,
                                      dv_row_cursor *cursor, int64_t count) {
    count = operand->steps[0] ? count : 1;
    if (cursor->held == cursor->at && cursor->held_count >= count)
        return;
    for (int64_t row = 0; row < count; row++)
        (plan->item_size == 4 ? dv_read_row_float : dv_read_row_double)(
            cursor->buffer + row * operand->padded * plan->item_size, operand,
            cursor->at + row * operand->steps[0]);
    cursor->held = cursor->at;
    cursor->held_count = count;
}

static inline void dv_empty_row_buffer(const dv_row_plan *plan, const dv_row_operand *operand,
                                       dv_row_cursor *cursor, double *totals) {
    int64_t count = operand->steps[0] || !cursor->held_count ? cursor->held_count : 1;
    for (int64_t row = 0; row < count; row++)
        (plan->item_size == 4 ? dv_write_row_float : dv_write_row_double)(
            cursor->buffer + row * operand->padded * plan->item_size, operand,
            cursor->held + row * operand->steps[0], totals);
    if (operand->is_summed)
        memset(cursor->buffer, 0, (size_t)(count * operand->padded * plan->item_size));
    cursor->held_count = 0;
}

/* ---- Running ---- */

static inline double *dv_row_totals(const dv_row_plan *plan, int part) {
    return (double *)(plan->scratch + (part + 1) * plan->part_size) - plan->total_count;
}

/* Gives the fusion one operand's next rows. The padding of an output falls on rows that this part
 * writes later, and those end at `end`. */
static inline void dv_offer_rows(const dv_row_plan *plan, int index, dv_row_cursor *cursor,
                                 dv_rows *rows, int64_t end, double *totals) {
    const dv_row_operand *operand = &plan->operands[index];
    bool is_input = index < plan->group->group.kernel.input_count;
    int64_t last = cursor->at + (rows->count - 1) * operand->steps[0] + operand->padded;
    bool is_in_place = operand->data && !operand->is_summed && last <= operand->reach &&
                       (is_input || last <= end * operand->length);
    if (is_input && !is_in_place) {
        dv_fill_row_buffer(plan, operand, cursor, rows->count);
    } else if (!is_input && operand->data) {
        if (!operand->is_summed || operand->steps[0] || cursor->held != cursor->at ||
            cursor->held_count >= DV_MOST_ROWS)
            dv_empty_row_buffer(plan, operand, cursor, totals);
        cursor->held = cursor->at;
        cursor->held_count += is_in_place ? 0 : rows->count;
    }
    rows->operands[index] =
        is_in_place ? operand->data + cursor->at * plan->item_size : cursor->buffer;
    rows->steps[index] = is_in_place                          ? operand->steps[0]
                         : operand->steps[0] && operand->data ? operand->padded
                                                              : 0;
}

/* A dv_parallel_body over the rows. */
static inline void dv_run_row_part(void *context, int64_t start, int64_t end, int part) {
    const dv_row_plan *plan = (const dv_row_plan *)context;
    int count = dv_count_row_operands(plan);
    int64_t row_size = plan->padded * plan->item_size;
    char *memory = plan->scratch + part * plan->part_size;
    double *totals = dv_row_totals(plan, part);
    dv_row_cursor cursors[DV_MAX_OPERANDS];
    dv_rows rows;
    memset(&rows, 0, sizeof rows);
    rows.length = plan->length;
    rows.zeros = memory;
    rows.kept = memory + row_size;
    memset(memory, 0, (size_t)row_size);
    memset(totals, 0, (size_t)plan->total_count * sizeof *totals);
    memory += (1 + plan->group->kept) * row_size;
    for (int i = 0; i < count; i++, memory += plan->block * row_size) {
        cursors[i] = (dv_row_cursor){memory, 0, -1, 0};
        rows.summed |= (uint32_t)plan->operands[i].is_summed << i;
        if (plan->operands[i].is_summed)
            memset(memory, 0, (size_t)(plan->block * row_size));
    }
    for (; start < end; start += rows.count) {
        rows.count = plan->sizes[0] - start % plan->sizes[0];
        rows.count = rows.count < plan->block ? rows.count : plan->block;
        rows.count = rows.count < end - start ? rows.count : end - start;
        for (int64_t dim = 0, rest = start; dim < plan->rank; rest /= plan->sizes[dim++])
            for (int64_t i = 0, position = rest % plan->sizes[dim]; i < count; i++)
                cursors[i].at = (dim ? cursors[i].at : 0) + position * plan->operands[i].steps[dim];
        for (int i = 0; i < count; i++)
            dv_offer_rows(plan, i, &cursors[i], &rows, end, totals);
        plan->fusion(NULL, plan->in, plan->padded, rows.operands);
    }
    for (int i = plan->group->group.kernel.input_count; i < count; i++)
        dv_empty_row_buffer(plan, &plan->operands[i], &cursors[i], totals);
}

/* Adds up what the parts have summed. */
static inline void dv_end_rows(const dv_row_plan *plan, int parts) {
    for (int i = 0; i < dv_count_row_operands(plan); i++) {
        const dv_row_operand *operand = &plan->operands[i];
        for (int64_t at = 0; operand->is_summed && at < operand->numel; at++) {
            double sum = 0;
            for (int part = 0; part < parts; part++)
                sum += dv_row_totals(plan, part)[operand->totals + at];
            if (plan->item_size == 4)
                ((float *)operand->data)[at] = (float)sum;
            else
                ((double *)operand->data)[at] = sum;
        }
    }
}

#endif
