#include "ops/matmul/prefetch.h"

#include "heap/memory.h"

enum { CACHED_SIZE = 128 << 10 }; /* a smaller matrix is likely in the cache already */

void dv_plan_prefetch(dv_prefetch *ahead, const dv_matrix *whole, const dv_matrix *part,
                      int64_t row, int64_t column, int64_t element_size, int64_t steps) {
    bool is_last = column + part->columns == whole->columns;
    row += is_last ? part->rows : 0;
    column = is_last ? 0 : column + part->columns;
    dv_matrix next = *part;
    next.rows = dv_smaller(part->rows, whole->rows - row);
    next.columns = dv_smaller(part->columns, whole->columns - column);
    if (next.rows == 0 || whole->rows * whole->columns < CACHED_SIZE / element_size)
        return;
    const char *first = (const char *)whole->data +
                        (row * next.row_stride + column * next.column_stride) * element_size;
    if (next.column_stride != 1)
        next = dv_transposed(next);
    if (next.column_stride == 1)
        *ahead = (dv_prefetch){first, next.rows, next.columns * element_size,
                               next.row_stride * element_size, next.rows / steps + 1};
}

void dv_prefetch_step(dv_prefetch *ahead) {
    for (int64_t i = dv_smaller(ahead->per_step, ahead->count); i > 0; i--) {
        for (int64_t at = 0; at < ahead->length; at += DV_CACHE_LINE)
            __builtin_prefetch(ahead->first + at, 0, 2);
        __builtin_prefetch(ahead->first + ahead->length - 1, 0, 2);
        ahead->first += --ahead->count > 0 ? ahead->stride : 0;
    }
}
