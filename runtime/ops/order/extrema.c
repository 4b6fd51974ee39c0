/* The largest or smallest element of each line, or of each of its prefixes. NaN beats every number.
 * Among equals, the first wins a whole line and the last wins a prefix. */
#include "ops/order/picked.h"
#include "ops/order/routines.h"

#include <math.h>

typedef void line_function(const dv_iterator *line, bool largest);
enum { SELF, VALUES, INDICES };

#define DEFINE_EXTREME(enumerator, name, type)                                        \
    static void extreme_##name(const dv_iterator *line, bool largest) {               \
        type best = DV_AT(type, *line, SELF, 0);                                      \
        int64_t position = 0;                                                         \
        for (int64_t i = 1; i < line->length; i++) {                                  \
            type value = DV_AT(type, *line, SELF, i);                                 \
            if (!(largest ? value <= best : value >= best) && !isnan((double)best)) { \
                best = value;                                                         \
                position = i;                                                         \
            }                                                                         \
        }                                                                             \
        DV_AT(type, *line, VALUES, 0) = best;                                         \
        DV_AT(int64_t, *line, INDICES, 0) = position;                                 \
    }
#define LIST_EXTREME(enumerator, name, type) [enumerator] = extreme_##name,
DV_ORDERED_DTYPES(DEFINE_EXTREME)
static line_function *const extreme_line[DV_DTYPE_COUNT] = {DV_ORDERED_DTYPES(LIST_EXTREME)};

#define DEFINE_RUNNING(enumerator, name, type)                                                   \
    static void running_##name(const dv_iterator *line, bool largest) {                          \
        int64_t position = 0;                                                                    \
        for (int64_t i = 0; i < line->length; i++) {                                             \
            type value = DV_AT(type, *line, SELF, i), best = DV_AT(type, *line, SELF, position); \
            if ((largest ? value >= best : value <= best) || isnan((double)value))               \
                position = i;                                                                    \
            DV_AT(type, *line, VALUES, i) = DV_AT(type, *line, SELF, position);                  \
            DV_AT(int64_t, *line, INDICES, i) = position;                                        \
        }                                                                                        \
    }
#define LIST_RUNNING(enumerator, name, type) [enumerator] = running_##name,
DV_ORDERED_DTYPES(DEFINE_RUNNING)
static line_function *const running_line[DV_DTYPE_COUNT] = {DV_ORDERED_DTYPES(LIST_RUNNING)};

/* False unless moving `dim` elsewhere, or nowhere, would make the tensor contiguous. */
static bool find_line_shape(const dv_tensor *self, int64_t dim, dv_line_shape *shape) {
    const int64_t *sizes = dv_shape(self).items, *strides = dv_strides(self).items;
    int64_t length = dv_line_length(self, dim), lines = 1;
    if (length == 1)
        return false;
    for (int64_t other = dv_rank(self); other-- > 0;) {
        if (other == dim || sizes[other] == 1)
            continue;
        bool is_outer = lines >= strides[dim];
        if (strides[other] != (is_outer ? lines * length : lines) ||
            (!is_outer && lines * sizes[other] > strides[dim]))
            return false;
        lines *= sizes[other];
    }
    if (strides[dim] == 0 || strides[dim] > lines)
        return false;
    *shape = (dv_line_shape){lines / strides[dim], length, strides[dim]};
    return true;
}

/* False, with nothing done, if the lines do not suit vector code. */
static bool find_with_vectors(dv_scope *scope, const dv_tensor *self, int64_t dim, bool largest,
                              dv_picked picked) {
    dv_line_shape shape;
    if (!dv_dtype_is_floating(dv_dtype_of(self)) || !find_line_shape(self, dim, &shape) ||
        (shape.inner > 1 ? shape.inner : shape.length) < DV_MOST_LANES || shape.length > INT32_MAX)
        return false;
    dv_extremes work = {shape, largest, dv_data(self), dv_data(picked.values),
                        dv_data(picked.indices)};
    dv_share_work(scope, dv_find_extremes_for(dv_dtype_of(self)), &work, shape.outer,
                  shape.length * shape.inner, 0);
    return true;
}

static dv_picked pick(dv_scope *scope, dv_tensor *self, int64_t dim, dv_ints shape,
                      line_function *const *functions, bool largest) {
    if (dv_failed(scope) || !dv_require_ordered(scope, self))
        return (dv_picked){0};
    dv_tensor *values = dv_new_tensor(scope, dv_dtype_of(self), shape);
    dv_tensor *indices = dv_new_tensor(scope, DV_INT64, shape);
    if (!values || !indices || dv_numel(values) == 0 ||
        (functions == extreme_line &&
         find_with_vectors(scope, self, dim, largest, (dv_picked){values, indices})))
        return (dv_picked){values, indices};
    dv_iterator line;
    dv_iterate_lines(&line, dv_shape(self), DV_TENSORS(self, values, indices), dim);
    while (dv_next_run(&line))
        functions[dv_dtype_of(self)](&line, largest);
    return (dv_picked){values, indices};
}

static dv_picked extreme(dv_scope *scope, dv_tensor *self, int64_t dim, bool keepdim,
                         bool largest) {
    dv_geometry kept = dv_geometry_of(self);
    dim = dv_wrap_dim(scope, dim, kept.rank);
    if (dv_failed(scope) ||
        !DV_REQUIRE(scope, dv_line_length(self, dim) > 0,
                    "dimension %" PRId64 " of %s is empty, so it has no %s element", dim,
                    dv_describe(self).text, largest ? "largest" : "smallest"))
        return (dv_picked){0};
    kept.sizes[dim] = 1;
    dv_picked picked = pick(scope, self, dim, dv_geometry_shape(&kept), extreme_line, largest);
    return keepdim ? picked : dv_squeeze_picked(scope, picked, dim);
}

dv_max_dim_result dv_max_dim_cpu(dv_scope *scope, dv_tensor *self, int64_t dim, bool keepdim) {
    dv_picked picked = extreme(scope, self, dim, keepdim, true);
    return (dv_max_dim_result){picked.values, picked.indices};
}

dv_min_dim_result dv_min_dim_cpu(dv_scope *scope, dv_tensor *self, int64_t dim, bool keepdim) {
    dv_picked picked = extreme(scope, self, dim, keepdim, false);
    return (dv_min_dim_result){picked.values, picked.indices};
}

/* Not by way of the ops above, whose derivatives a program would then link. */
static dv_tensor *position_of_extreme(dv_scope *scope, dv_tensor *self, dv_scalar dim, bool keepdim,
                                      bool largest) {
    if (dim.kind != DV_SCALAR_NONE)
        return extreme(scope, self, dv_scalar_to_int(dim), keepdim, largest).indices;
    dv_tensor *packed = dv_packed(scope, self, dv_dtype_of(self));
    dv_tensor *line = packed ? dv_view_cpu(scope, packed, DV_SHAPE(dv_numel(self))) : NULL;
    dv_tensor *position = line ? extreme(scope, line, 0, false, largest).indices : NULL;
    dv_geometry ones = {.rank = keepdim ? dv_rank(self) : 0};
    for (int64_t i = 0; i < ones.rank; i++)
        ones.sizes[i] = 1;
    return position ? dv_view_cpu(scope, position, dv_geometry_shape(&ones)) : NULL;
}

dv_tensor *dv_argmax_cpu(dv_scope *scope, dv_tensor *self, dv_scalar dim, bool keepdim) {
    return position_of_extreme(scope, self, dim, keepdim, true);
}

dv_tensor *dv_argmin_cpu(dv_scope *scope, dv_tensor *self, dv_scalar dim, bool keepdim) {
    return position_of_extreme(scope, self, dim, keepdim, false);
}

dv_cummax_result dv_cummax_cpu(dv_scope *scope, dv_tensor *self, int64_t dim) {
    dim = dv_wrap_dim(scope, dim, dv_rank(self));
    dv_picked picked = pick(scope, self, dim, dv_shape(self), running_line, true);
    return (dv_cummax_result){picked.values, picked.indices};
}

dv_cummin_result dv_cummin_cpu(dv_scope *scope, dv_tensor *self, int64_t dim) {
    dim = dv_wrap_dim(scope, dim, dv_rank(self));
    dv_picked picked = pick(scope, self, dim, dv_shape(self), running_line, false);
    return (dv_cummin_result){picked.values, picked.indices};
}
