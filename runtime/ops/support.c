#include "ops/support.h"

#include "heap/memory.h"
#include "heap/tensor.h"

bool dv_has_shape(const dv_tensor *tensor, dv_ints shape) {
    return dv_shapes_equal(dv_shape(tensor), shape);
}

bool dv_require_shape(dv_scope *scope, const char *name, const dv_tensor *tensor, dv_ints shape) {
    return DV_REQUIRE(scope, dv_has_shape(tensor, shape), "'%s' must have shape %s, but is %s",
                      name, dv_describe_ints(shape).text, dv_describe(tensor).text);
}

bool dv_require_dtype(dv_scope *scope, const char *name, const dv_tensor *tensor, dv_dtype dtype) {
    return DV_REQUIRE(scope, dv_dtype_of(tensor) == dtype, "'%s' must be %s, but is %s", name,
                      dv_dtype_name(dtype), dv_describe(tensor).text);
}

bool dv_require_ordered(dv_scope *scope, const dv_tensor *tensor) {
    return DV_REQUIRE(scope, !dv_dtype_is_complex(dv_dtype_of(tensor)),
                      "the elements of %s have no order", dv_describe(tensor).text);
}

bool dv_require_rank_fits(dv_scope *scope, int64_t rank) {
    return DV_REQUIRE(scope, rank <= DV_MAX_RANK,
                      "the result would have %" PRId64 " dimensions, and the limit is %d", rank,
                      DV_MAX_RANK);
}

dv_tensor *dv_new_copy(dv_scope *scope, const dv_tensor *source, dv_dtype dtype, dv_ints shape) {
    dv_tensor *copy = dv_new_tensor(scope, dtype, shape);
    if (copy)
        dv_copy_elements(scope, copy, source);
    return dv_failed(scope) ? NULL : copy;
}

dv_tensor *dv_overwrite_part(dv_scope *scope, dv_tensor *whole, dv_tensor *part, const char *name,
                             const dv_tensor *values) {
    if (!part || !dv_require_shape(scope, name, values, dv_shape(part)))
        return NULL;
    dv_copy_elements(scope, part, values);
    return whole;
}

bool dv_mark_dimensions(dv_scope *scope, dv_ints dims, int64_t rank, bool *marked) {
    for (int64_t dim = 0; dim < DV_MAX_RANK; dim++)
        marked[dim] = false;
    for (int64_t i = 0; i < dims.count; i++) {
        int64_t dim = dv_wrap_dim(scope, dims.items[i], rank);
        if (dv_failed(scope) || !DV_REQUIRE(scope, !marked[dim], "%s names a dimension twice",
                                            dv_describe_ints(dims).text))
            return false;
        marked[dim] = true;
    }
    return true;
}

void dv_read_geometry(const dv_tensor *tensor, dv_geometry *geometry) {
    tensor = tensor ? tensor : DV_NONE;
    geometry->rank = tensor->rank;
    geometry->offset = tensor->offset;
    geometry->sizes[0] = geometry->strides[0] = 0;
    for (int64_t dim = 0; dim < tensor->rank; dim++) {
        geometry->sizes[dim] = tensor->sizes[dim];
        geometry->strides[dim] = dv_strides_of(tensor)[dim];
    }
}

dv_geometry dv_geometry_of(const dv_tensor *tensor) {
    dv_geometry geometry = {0};
    dv_read_geometry(tensor, &geometry);
    return geometry;
}

void dv_remove_dimension(dv_geometry *geometry, int64_t dim) {
    geometry->rank--;
    for (; dim < geometry->rank; dim++) {
        geometry->sizes[dim] = geometry->sizes[dim + 1];
        geometry->strides[dim] = geometry->strides[dim + 1];
    }
}

dv_tensor *dv_view_with_geometry(dv_scope *scope, const dv_tensor *source,
                                 const dv_geometry *geometry) {
    return dv_new_view(scope, source, dv_geometry_shape(geometry),
                       (dv_ints){geometry->strides, geometry->rank}, geometry->offset);
}

dv_line_shape dv_lines_along(const dv_tensor *tensor, int64_t dim) {
    dv_ints sizes = dv_shape(tensor);
    dv_line_shape shape = {1, dv_line_length(tensor, dim), 1};
    for (int64_t other = 0; other < sizes.count; other++)
        if (other != dim)
            *(other < dim ? &shape.outer : &shape.inner) *= sizes.items[other];
    return shape;
}

typedef struct {
    dv_range_function *function;
    const void *work;
    char *scratch;
    size_t scratch_size;
} shared_work;

static void run_share(void *context, int64_t start, int64_t end, int part) {
    const shared_work *all = context;
    all->function(all->work, start, end, all->scratch + (size_t)part * all->scratch_size);
}

void dv_share_work(dv_scope *scope, dv_range_function *function, const void *work, int64_t count,
                   int64_t item_cost, int64_t scratch_size) {
    int parts = dv_count_parts(count, item_cost);
    size_t size = dv_align_up((size_t)scratch_size, DV_CACHE_LINE);
    char *scratch = dv_scratch(scope, parts, size + DV_CACHE_LINE);
    if (!scratch)
        return;
    scratch += dv_align_up((uintptr_t)scratch, DV_CACHE_LINE) - (uintptr_t)scratch;
    dv_parallel_for(parts, count, run_share, &(shared_work){function, work, scratch, size});
}

dv_tensor *dv_take_offered_sum(dv_scope *scope, bool can_add, dv_dtype dtype, dv_ints shape) {
    dv_tensor **offered = scope->offered_sum, *sum = offered && can_add ? *offered : NULL;
    scope->offered_sum = NULL;
    if (!sum || sum->dtype != dtype || !dv_shapes_equal(dv_sizes_of(sum), shape))
        return NULL;
    *offered = NULL;
    return dv_hand_to_scope(scope, sum);
}
