/* Copying between tensors of any two layouts. Strides may be negative here, for `flip`. */
#include "heap/tensor.h"
#include "loops/copy.h"
#include "loops/routines.h"

#include <stdlib.h>

enum { TARGET, SOURCE, OPERANDS };
enum { LONG_RUN = 512 }; /* from this many bytes on, memcpy is the quickest */

typedef struct {
    dv_iterator runs;
    dv_dtype dtypes[2];
} copy;

/* The dimension that makes matrices of the runs, or -1 if they are best copied one by one. One
 * along which the source is contiguous lets a transposition read and write whole vectors. */
static int choose_row_dimension(const copy *work) {
    const dv_iterator *runs = &work->runs;
    int64_t size = dv_element_sizes[work->dtypes[TARGET]], step = llabs(runs->step[SOURCE]);
    if (work->dtypes[TARGET] != work->dtypes[SOURCE] || runs->step[TARGET] != size ||
        (size != sizeof(float) && size != sizeof(double)) ||
        (step <= size && runs->length * size >= LONG_RUN))
        return -1;
    for (int dim = 0; step > size && dim < runs->rank; dim++)
        if (runs->strides[dim][SOURCE] == size)
            return dim;
    return runs->rank - 1;
}

static void copy_all(copy *work) {
    dv_iterator *runs = &work->runs;
    int dim = choose_row_dimension(work);
    if (dim < 0) {
        while (dv_next_run(runs))
            dv_convert_elements(
                (dv_elements){runs->data[TARGET], runs->step[TARGET], work->dtypes[TARGET]},
                (dv_elements){runs->data[SOURCE], runs->step[SOURCE], work->dtypes[SOURCE]},
                runs->length);
        return;
    }
    int64_t size = runs->step[TARGET];
    dv_copy_block_routine *copy_block =
        dv_copy_block_for(size == sizeof(float) ? DV_FLOAT32 : DV_FLOAT64);
    dv_matrix source = {NULL, runs->sizes[dim], runs->length, runs->strides[dim][SOURCE] / size,
                        runs->step[SOURCE] / size};
    runs->runs_left /= runs->sizes[dim];
    runs->sizes[dim] = 1;
    while (dv_next_run(runs)) {
        source.data = runs->data[SOURCE];
        copy_block(runs->data[TARGET], runs->strides[dim][TARGET] / size, &source);
    }
}

/* A range of the outermost dimension. */
static void copy_range(void *whole, int64_t start, int64_t end, int part) {
    (void)part;
    copy work = *(const copy *)whole;
    dv_iterator *runs = &work.runs;
    for (int operand = TARGET; operand <= SOURCE; operand++)
        runs->data[operand] += start * (runs->rank > 0 ? runs->strides[0] : runs->step)[operand];
    if (runs->rank > 0) {
        runs->runs_left = runs->runs_left / runs->sizes[0] * (end - start);
        runs->sizes[0] = end - start;
    } else {
        runs->length = end - start;
    }
    copy_all(&work);
}

void dv_copy_elements(dv_scope *scope, dv_tensor *target, const dv_tensor *source) {
    if (!dv_check_has_elements(scope, target, "target") ||
        !dv_check_has_elements(scope, source, "source"))
        return;
    if (!dv_shape_broadcasts_to(dv_sizes_of(source), dv_sizes_of(target))) {
        dv_fail(scope, DV_ERROR_ARGUMENT, "%s does not broadcast to %s", dv_describe(source).text,
                dv_describe(target).text);
        return;
    }
    if (target->numel == 0)
        return;
    copy work;
    work.dtypes[TARGET] = target->dtype;
    work.dtypes[SOURCE] = source->dtype;
    dv_iterate(&work.runs, dv_sizes_of(target), DV_TENSORS(target, (dv_tensor *)source));
    int64_t count = work.runs.rank > 0 ? work.runs.sizes[0] : work.runs.length;
    int parts = dv_count_parts(count, target->numel / count * OPERANDS);
    if (parts == 1 || dv_may_overlap_itself(target))
        copy_all(&work);
    else
        dv_parallel_for(parts, count, copy_range, &work);
}
