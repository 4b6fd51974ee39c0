#include "heap/read_watch.h"

/* The bytes between an operand's elements along a dimension of the shape; 0 if it is broadcast. */
static int64_t byte_stride(const dv_tensor *operand, dv_ints shape, int64_t dim) {
    int64_t own_dim = dim - (shape.count - operand->rank);
    if (own_dim < 0 || own_dim >= operand->rank || operand->sizes[own_dim] == 1 ||
        operand->numel == 0)
        return 0;
    return dv_strides_of(operand)[own_dim] * dv_element_sizes[operand->dtype];
}

/* Appends a dimension, or merges it into the last if every operand steps evenly across both. */
static void add_dimension(dv_iterator *iterator, dv_ints shape, dv_tensors operands, int64_t dim) {
    int64_t size = shape.items[dim];
    if (size == 1)
        return;
    int last = iterator->rank - 1;
    int64_t strides[DV_MAX_OPERANDS];
    bool merges = last >= 0;
    for (int64_t i = 0; i < operands.count; i++) {
        strides[i] = byte_stride(operands.items[i], shape, dim);
        merges = merges && iterator->strides[last][i] == strides[i] * size;
    }
    if (!merges) {
        last = iterator->rank++;
        iterator->sizes[last] = 1;
        iterator->position[last] = 0;
    }
    iterator->sizes[last] *= size;
    for (int64_t i = 0; i < operands.count; i++)
        iterator->strides[last][i] = strides[i];
}

/* False, with no runs left, if an operand is NULL. */
static bool start(dv_iterator *iterator, dv_ints shape, dv_tensors operands, int64_t skipped_dim) {
    iterator->runs_left = 0;
    iterator->operand_count = (int)operands.count;
    iterator->rank = 0;
    iterator->started = false;
    for (int64_t i = 0; i < operands.count; i++) {
        if (!operands.items[i])
            return false;
        iterator->data[i] = operands.items[i]->data;
    }
    for (int64_t i = 0; dv_current_read_watch && i < operands.count; i++)
        dv_note_read(operands.items[i]);
    for (int64_t dim = 0; dim < shape.count; dim++)
        if (dim != skipped_dim)
            add_dimension(iterator, shape, operands, dim);
    return true;
}

static int64_t count_runs(const dv_iterator *iterator) {
    int64_t count = 1;
    for (int dim = 0; dim < iterator->rank; dim++)
        count *= iterator->sizes[dim];
    return count;
}

void dv_iterate(dv_iterator *iterator, dv_ints shape, dv_tensors operands) {
    if (!start(iterator, shape, operands, -1))
        return;
    int innermost = iterator->rank > 0 ? --iterator->rank : -1;
    iterator->length = innermost < 0 ? 1 : iterator->sizes[innermost];
    for (int64_t i = 0; i < operands.count; i++)
        iterator->step[i] = innermost < 0 ? 0 : iterator->strides[innermost][i];
    iterator->runs_left = iterator->length > 0 ? count_runs(iterator) : 0;
}

void dv_iterate_lines(dv_iterator *iterator, dv_ints shape, dv_tensors operands, int64_t dim) {
    if (!start(iterator, shape, operands, dim))
        return;
    iterator->length = shape.count > 0 ? shape.items[dim] : 1;
    for (int64_t i = 0; i < operands.count; i++)
        iterator->step[i] = byte_stride(operands.items[i], shape, dim);
    iterator->runs_left = count_runs(iterator);
}

bool dv_next_run(dv_iterator *iterator) {
    if (iterator->runs_left == 0)
        return false;
    iterator->runs_left--;
    if (!iterator->started) {
        iterator->started = true;
        return true;
    }
    for (int dim = iterator->rank; dim-- > 0;) {
        bool wraps = ++iterator->position[dim] == iterator->sizes[dim];
        int64_t distance = wraps ? 1 - iterator->sizes[dim] : 1;
        for (int i = 0; i < iterator->operand_count; i++)
            iterator->data[i] += distance * iterator->strides[dim][i];
        if (!wraps)
            break;
        iterator->position[dim] = 0;
    }
    return true;
}
