/* Checking and finding indices. */
#include "ops/index/indexing.h"
#include "ops/index/routines.h"
#include "ops/support.h"

#include <string.h>

bool dv_require_positions(dv_scope *scope, dv_ints indices, const dv_tensor *indexed, int64_t dim,
                          int64_t *copy) {
    int64_t size = dv_line_length(indexed, dim), i = 0;
    bool all_fit = false;
    dv_check_positions_for_float64()(&all_fit, copy, indices, size);
    while (!all_fit && i + 1 < indices.count && indices.items[i] >= 0 && indices.items[i] < size)
        i++;
    return DV_REQUIRE(scope, all_fit,
                      "index %" PRId64 " is out of range for dimension %" PRId64 " of %s",
                      indices.items[i], dim, dv_describe(indexed).text);
}

dv_tensor *dv_checked_indices(dv_scope *scope, dv_tensor *index, const dv_tensor *indexed,
                              int64_t dim) {
    if (dv_dtype_of(index) != DV_INT64 && dv_dtype_of(index) != DV_INT32)
        return DV_REJECT(scope, "'index' must be int32 or int64, but is %s",
                         dv_describe(index).text);
    index = dv_packed(scope, index, DV_INT64);
    dv_ints indices = {dv_data(index), dv_numel(index)};
    return index && dv_require_positions(scope, indices, indexed, dim, NULL) ? index : NULL;
}

dv_tensor *dv_wrap_indices_cpu(dv_scope *scope, dv_tensor *index, int64_t size) {
    dv_tensor *result = dv_new_copy(scope, index, DV_INT64, dv_shape(index));
    if (!result)
        return NULL;
    int64_t *indices = dv_data(result);
    for (int64_t i = 0, count = dv_numel(result); i < count; i++) {
        if (size <= 0 || indices[i] < -size || indices[i] >= size)
            return DV_REJECT(scope, "index %" PRId64 " is out of range for size %" PRId64,
                             indices[i], size);
        if (indices[i] < 0)
            indices[i] += size;
    }
    return result;
}

/* Each line is read from its end, and leaves its mark on the places that it names. */
dv_tensor *dv_is_last_write_cpu(dv_scope *scope, dv_tensor *index, int64_t dim, int64_t size) {
    dim = dv_wrap_dim(scope, dim, dv_rank(index));
    dv_tensor *result = dv_new_tensor(scope, DV_BOOL, dv_shape(index));
    if (dv_failed(scope) || dv_numel(index) == 0)
        return result;
    dv_tensor *places = dv_new_tensor(scope, DV_UINT8, DV_SHAPE(size));
    if (!places || !(index = dv_checked_indices(scope, index, places, 0)))
        return NULL;
    uint8_t *marks = dv_data(places), mark = 0;
    dv_iterator lines;
    dv_iterate_lines(&lines, dv_shape(index), DV_TENSORS(index, result), dim);
    for (; dv_next_run(&lines); mark = (mark + 1) % UINT8_MAX) {
        if (mark == 0)
            memset(marks, UINT8_MAX, (size_t)size);
        const int64_t *line = (const int64_t *)lines.data[0];
        bool *is_last = (bool *)lines.data[1];
        for (int64_t step = lines.step[1], left = lines.length; left-- > 0;) {
            uint8_t *place = marks + line[left * step];
            is_last[left * step] = *place != mark;
            *place = mark;
        }
    }
    return result;
}

dv_tensor *dv_nonzero_cpu(dv_scope *scope, dv_tensor *self) {
    dv_tensor *mask = dv_packed(scope, self, DV_BOOL);
    if (!mask)
        return NULL;
    const bool *flags = dv_data(mask);
    dv_ints shape = dv_shape(self);
    int64_t count = dv_numel(self), found = 0;
    for (int64_t i = 0; i < count; i++)
        found += flags[i];
    dv_tensor *result = dv_new_tensor(scope, DV_INT64, DV_SHAPE(found, shape.count));
    if (dv_numel(result) == 0)
        return result;
    int64_t *coordinates = dv_data(result);
    for (int64_t i = 0; i < count; i++) {
        if (!flags[i])
            continue;
        int64_t rest = i;
        for (int64_t dim = shape.count - 1; dim > 0; dim--) {
            coordinates[dim] = rest % shape.items[dim];
            rest /= shape.items[dim];
        }
        coordinates[0] = rest;
        coordinates += shape.count;
    }
    return result;
}
