/* The largest element of each line. The first of equals wins, and NaN is above every number. */
#include "support.h"

#include <math.h>

typedef void line_function(const dv_iterator *line);
enum { SELF, VALUES, INDICES };

#define DEFINE_MAX(enumerator, name, type)                        \
    static void max_##name(const dv_iterator *line) {             \
        type largest = DV_AT(type, *line, SELF, 0);               \
        int64_t position = 0;                                     \
        for (int64_t i = 1; i < line->length; i++) {              \
            type value = DV_AT(type, *line, SELF, i);             \
            if (!(value <= largest) && !isnan((double)largest)) { \
                largest = value;                                  \
                position = i;                                     \
            }                                                     \
        }                                                         \
        DV_AT(type, *line, VALUES, 0) = largest;                  \
        DV_AT(int64_t, *line, INDICES, 0) = position;             \
    }
#define LIST_MAX(enumerator, name, type) [enumerator] = max_##name,
DV_ORDERED_DTYPES(DEFINE_MAX)
static line_function *const max_line[DV_DTYPE_COUNT] = {DV_ORDERED_DTYPES(LIST_MAX)};

dv_max_dim_result dv_max_dim_cpu(dv_scope *scope, dv_tensor *self, int64_t dim, bool keepdim) {
    dv_geometry kept = dv_geometry_of(self);
    dim = dv_wrap_dim(scope, dim, kept.rank);
    if (dv_failed(scope) || !dv_require_ordered(scope, self) ||
        !DV_REQUIRE(scope, dv_line_length(self, dim) > 0,
                    "dimension %" PRId64 " of %s is empty, so it has no largest element", dim,
                    dv_describe(self).text))
        return (dv_max_dim_result){0};
    kept.sizes[dim] = 1;
    dv_tensor *values = dv_new_tensor(scope, dv_dtype_of(self), dv_geometry_shape(&kept));
    dv_tensor *indices = dv_new_tensor(scope, DV_INT64, dv_geometry_shape(&kept));
    if (!values || !indices)
        return (dv_max_dim_result){0};

    dv_iterator line;
    dv_iterate_lines(&line, dv_shape(self), DV_TENSORS(self, values, indices), dim);
    while (dv_next_run(&line))
        max_line[dv_dtype_of(self)](&line);
    if (keepdim)
        return (dv_max_dim_result){values, indices};
    return (dv_max_dim_result){dv_squeeze_cpu(scope, values, dim),
                               dv_squeeze_cpu(scope, indices, dim)};
}
