/* Checking and finding indices. */
#include "ops/index/indexing.h"
#include "ops/index/routines.h"
#include "ops/support.h"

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
