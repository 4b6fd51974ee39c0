/* Sums. Each stretch of neighbouring reduced dimensions takes one pass, which reads memory in order
 * and adds pairwise, whichever dimensions they are. */
#include "ops/reduction/routines.h"
#include "ops/support.h"

/* Threads that share few lines each sum a slab of at least this many rows. */
enum { SMALLEST_SLAB = 64 };
/* A sum writes next to nothing, so this many terms cost as much as adding one element. */
enum { TERMS_PER_COST = 4 };

/* Sums the lines of `source` into `target`. The dtype is real. */
typedef struct {
    dv_dtype dtype;
    dv_line_shape shape;
    const char *source;
    char *target;
} summation;

double dv_sum_doubles(const double *values, int64_t count) {
    double total = 0;
    dv_sum_runs_for(DV_FLOAT64)(&total, values, 1, count);
    return total;
}

/* Unsigned, so that overflow wraps. */
static void sum_integer_rows(void *target, const void *source, int64_t count, int64_t width) {
    uint64_t *restrict totals = target;
    const uint64_t *row = source;
    for (int64_t i = 0; i < width; i++)
        totals[i] = 0;
    for (; count > 0; count--, row += width)
        for (int64_t i = 0; i < width; i++)
            totals[i] += row[i];
}

static int64_t row_size(const summation *work) {
    return work->shape.inner * (int64_t)dv_dtype_size(work->dtype);
}

static void sum_blocks(void *context, int64_t start, int64_t end, int part) {
    (void)part;
    const summation *work = context;
    int64_t length = work->shape.length, size = row_size(work);
    const char *source = work->source + start * length * size;
    char *target = work->target + start * size;
    bool is_floating = dv_dtype_is_floating(work->dtype);
    if (is_floating && work->shape.inner == 1) {
        dv_sum_runs_for(work->dtype)(target, source, end - start, length);
        return;
    }
    dv_sum_rows_routine *sum_rows = is_floating ? dv_sum_rows_for(work->dtype) : sum_integer_rows;
    for (; start < end; start++, source += length * size, target += size)
        sum_rows(target, source, length, work->shape.inner);
}

/* A range of the rows of the only block, into the part's own row of the target. */
static void sum_slab(void *context, int64_t start, int64_t end, int part) {
    summation slab = *(const summation *)context;
    slab.shape.length = end - start;
    slab.source += start * row_size(&slab);
    slab.target += part * row_size(&slab);
    sum_blocks(&slab, 0, 1, 0);
}

static void sum_lines(dv_scope *scope, dv_tensor *target, const dv_tensor *source,
                      dv_line_shape shape) {
    if (dv_dtype_is_complex(dv_dtype_of(source)))
        shape.inner *= 2; /* the real and imaginary parts are columns like any others */
    summation work = {dv_real_dtype(dv_dtype_of(source)), shape, dv_data(source), dv_data(target)};
    int slabs = shape.outer > 1 ? 1
                                : dv_count_parts(shape.length / SMALLEST_SLAB,
                                                 SMALLEST_SLAB * shape.inner / TERMS_PER_COST);
    if (slabs > 1) {
        summation first = work;
        work.source = first.target = dv_scratch(scope, slabs, (size_t)row_size(&work));
        if (!first.target)
            return;
        dv_parallel_for(slabs, shape.length, sum_slab, &first);
        work.shape.length = slabs;
    }
    int parts = dv_count_parts(shape.outer, shape.length * shape.inner / TERMS_PER_COST + 1);
    dv_parallel_for(parts, shape.outer, sum_blocks, &work);
}

/* Sums `source`, which is contiguous and not empty, into a new tensor of `result_shape`. */
static dv_tensor *sum_stretches(dv_scope *scope, dv_tensor *source, const bool *reduced,
                                dv_ints result_shape) {
    dv_dtype dtype = dv_dtype_of(source);
    const int64_t *sizes = dv_shape(source).items;
    int64_t dim = dv_rank(source) - 1;
    dv_line_shape shape = {.outer = dv_numel(source), .inner = 1};
    for (;;) {
        for (; dim >= 0 && !reduced[dim]; dim--) {
            shape.inner *= sizes[dim];
            shape.outer /= sizes[dim];
        }
        for (shape.length = 1; dim >= 0 && (reduced[dim] || sizes[dim] == 1); dim--)
            shape.length *= sizes[dim];
        shape.outer /= shape.length;

        bool last = true;
        for (int64_t earlier = 0; earlier <= dim; earlier++)
            last = last && !reduced[earlier];
        dv_tensor *target =
            dv_new_tensor(scope, dtype, last ? result_shape : DV_SHAPE(shape.outer, shape.inner));
        if (!target)
            return NULL;
        sum_lines(scope, target, source, shape);
        if (last)
            return target;
        source = target;
    }
}

static dv_dtype accumulator_for(dv_dtype dtype) {
    return dv_dtype_is_floating(dtype) || dv_dtype_is_complex(dtype) ? dtype : DV_INT64;
}

dv_tensor *dv_sum_dim_cpu(dv_scope *scope, dv_tensor *self, dv_ints dim, bool keepdim,
                          dv_dtype dtype) {
    bool reduced[DV_MAX_RANK];
    dv_geometry result;
    dv_read_geometry(self, &result);
    if (!dv_mark_dimensions(scope, dim, result.rank, reduced))
        return NULL;
    for (int64_t each = result.rank - 1; each >= 0; each--) {
        reduced[each] = reduced[each] || dim.count <= 0; /* no dimensions means all */
        if (reduced[each] && keepdim)
            result.sizes[each] = 1;
        else if (reduced[each])
            dv_remove_dimension(&result, each);
    }
    dtype = dv_dtype_or(dtype, accumulator_for(dv_dtype_of(self)));
    if (dv_numel(self) == 0)
        return dv_new_zeroed(scope, dtype, dv_geometry_shape(&result));

    /* Elements become `dtype` before they are added, which matters when that is bool. */
    dv_tensor *terms = dv_packed(scope, self, dtype);
    terms = terms ? dv_packed(scope, terms, accumulator_for(dtype)) : NULL;
    dv_tensor *total =
        terms ? sum_stretches(scope, terms, reduced, dv_geometry_shape(&result)) : NULL;
    return total ? dv_packed(scope, total, dtype) : NULL;
}

dv_tensor *dv_sum_cpu(dv_scope *scope, dv_tensor *self, dv_dtype dtype) {
    return dv_sum_dim_cpu(scope, self, DV_EMPTY(dv_ints), false, dtype);
}
