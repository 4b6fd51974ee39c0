#include "ops/attention/offset.h"

#include "ops/matmul/gemm.h"
#include "ops/support.h"

#include <math.h>
#include <string.h>

enum { UNKNOWN, SEEN, HIDDEN };

/* Which keys any query sees. Few are ever asked about, so each is looked up only then. */
typedef struct {
    dv_matrix mask;
    dv_dtype dtype;
    uint8_t *answers;
} visibility;

/* It looks where a causal mask shows a key first. */
static bool is_seen(const visibility *keys, int64_t key) {
    dv_matrix mask = keys->mask;
    if (keys->answers[key] != UNKNOWN)
        return keys->answers[key] == SEEN;
    bool found = false;
    for (int64_t row = mask.row_stride == 0 ? 1 : mask.rows; !found && row-- > 0;) {
        int64_t at = row * mask.row_stride + key * mask.column_stride;
        found = keys->dtype == DV_BOOL ? ((const bool *)mask.data)[at]
                                       : dv_get_real(keys->dtype, mask.data, at) != -INFINITY;
    }
    keys->answers[key] = found ? SEEN : HIDDEN;
    return found;
}

/* The elements are then so close to the offset that taking it off is exact. Nearly any other column
 * is known by its first two. */
static inline double offset_of_column(dv_dtype dtype, dv_matrix matrix, int64_t column,
                                      const visibility *keys) {
    const double closeness = 0x1p-6;
    double offset = 0;
    int64_t count = 0;
    for (int64_t row = 0; row < matrix.rows; row++) {
        double value = dv_get_real(dtype, matrix.data,
                                   row * matrix.row_stride + column * matrix.column_stride);
        if (!isfinite(value) || (keys && !is_seen(keys, row)))
            continue;
        if (count++ == 0)
            offset = value;
        else if (!(fabs(value - offset) < closeness * fabs(offset)))
            return 0;
    }
    return count > 1 ? offset : 0;
}

static void subtract_from_column(dv_dtype dtype, dv_matrix packed, int64_t column, double offset) {
    for (int64_t at = column; at < packed.rows * packed.columns; at += packed.columns)
        dv_set_real(dtype, (void *)packed.data, at, dv_get_real(dtype, packed.data, at) - offset);
}

const dv_tensor *dv_without_offset(dv_scope *scope, const dv_tensor *matrices, int64_t seen,
                                   const dv_tensor *mask) {
    if (dv_numel(matrices) == 0)
        return matrices;
    dv_dtype dtype = dv_dtype_of(matrices);
    dv_matrix like = dv_matrix_of(matrices);
    dv_tensor *copy = NULL;
    visibility keys = {.answers = mask ? dv_scratch(scope, like.rows, 1) : NULL};
    if (dv_failed(scope))
        return NULL;
    for (int64_t i = 0, count = dv_numel(matrices) / like.rows / like.columns; i < count; i++) {
        dv_matrix matrix = dv_matrix_at(matrices, i);
        matrix.rows = dv_smaller(matrix.rows, seen);
        if (keys.answers) {
            keys.mask = dv_matrix_at(mask, i);
            keys.dtype = dv_dtype_of(mask);
            memset(keys.answers, UNKNOWN, (size_t)matrix.rows);
        }
        for (int64_t column = 0; column < matrix.columns; column++) {
            double offset = offset_of_column(dtype, matrix, column, keys.answers ? &keys : NULL);
            if (offset == 0)
                continue;
            if (!copy && !(copy = dv_new_copy(scope, matrices, dtype, dv_shape(matrices))))
                return NULL;
            subtract_from_column(dtype, dv_matrix_at(copy, i), column, offset);
        }
    }
    return copy ? copy : matrices;
}

dv_tensor *dv_shared_offset_cpu(dv_scope *scope, dv_tensor *self) {
    dv_geometry shape = dv_geometry_of(self);
    if (shape.rank < 2)
        return DV_REJECT(scope, "needs a matrix or a batch of them, but got %s",
                         dv_describe(self).text);
    shape.sizes[shape.rank - 2] = 1;
    dv_dtype dtype = dv_dtype_of(self);
    dv_tensor *result = dv_new_zeroed(scope, dtype, dv_geometry_shape(&shape));
    for (int64_t i = 0, at = 0; dv_numel(self) > 0 && at < dv_numel(result); i++) {
        dv_matrix matrix = dv_matrix_at(self, i);
        for (int64_t column = 0; column < matrix.columns; column++)
            dv_set_real(dtype, dv_data(result), at++,
                        offset_of_column(dtype, matrix, column, NULL));
    }
    return result;
}
