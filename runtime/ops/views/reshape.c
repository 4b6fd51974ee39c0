/* Views that keep every element, under another shape or order of dimensions. */
#include "ops/support.h"

#include <derivc_ops.h>

dv_tensor *dv_alias_cpu(dv_scope *scope, dv_tensor *self) {
    return dv_new_view(scope, self, dv_shape(self), dv_strides(self), dv_storage_offset(self));
}

dv_tensor *dv_detach_cpu(dv_scope *scope, dv_tensor *self) {
    return dv_alias_cpu(scope, self);
}

/* Fills in the sizes of `view`, working out the one that may be -1. */
static bool resolve_sizes(dv_scope *scope, const dv_tensor *self, dv_ints size, dv_geometry *view) {
    if (!dv_require_rank_fits(scope, size.count))
        return false;
    int64_t known = 1, unknown_dim = -1, count = dv_numel(self);
    bool valid = true;
    for (int64_t dim = 0; valid && dim < size.count; dim++) {
        view->sizes[dim] = size.items[dim];
        if (size.items[dim] == -1 && unknown_dim < 0)
            unknown_dim = dim;
        else
            valid = size.items[dim] >= 0 && !__builtin_mul_overflow(known, size.items[dim], &known);
    }
    valid = valid && (unknown_dim < 0 ? known == count : known > 0 && count % known == 0);
    if (valid && unknown_dim >= 0)
        view->sizes[unknown_dim] = count / known;
    view->rank = size.count;
    return DV_REQUIRE(scope, valid, "%s cannot take the shape %s", dv_describe(self).text,
                      dv_describe_ints(size).text);
}

/* Fills in the strides of `view`, if there are any that work. Neighbouring dimensions of `self`
 * that step evenly form one run of elements, and each new dimension must lie within a run. */
static bool find_strides(const dv_tensor *self, dv_geometry *view) {
    const int64_t *sizes = dv_shape(self).items, *strides = dv_strides(self).items;
    int64_t unread = dv_rank(self), left_in_run = 1, stride = 1;
    bool empty = dv_numel(self) == 0;
    for (int64_t dim = view->rank - 1; dim >= 0; dim--) {
        int64_t size = empty ? 1 : view->sizes[dim];
        while (left_in_run % size != 0) {
            unread--;
            if (left_in_run == 1)
                stride = strides[unread];
            else if (sizes[unread] != 1 && strides[unread] != stride * left_in_run)
                return false;
            left_in_run *= sizes[unread];
        }
        view->strides[dim] = stride;
        stride *= size;
        left_in_run /= size;
    }
    return true;
}

dv_tensor *dv_view_cpu(dv_scope *scope, dv_tensor *self, dv_ints size) {
    dv_geometry view = {.offset = dv_storage_offset(self)};
    if (!resolve_sizes(scope, self, size, &view))
        return NULL;
    if (!find_strides(self, &view))
        return DV_REJECT(scope, "%s with strides %s cannot be viewed as %s; use reshape",
                         dv_describe(self).text, dv_describe_ints(dv_strides(self)).text,
                         dv_describe_ints(size).text);
    return dv_view_with_geometry(scope, self, &view);
}

dv_tensor *dv_reshape_composite(dv_scope *scope, dv_tensor *self, dv_ints shape) {
    dv_geometry view = {0};
    if (!resolve_sizes(scope, self, shape, &view))
        return NULL;
    return dv_view(scope, find_strides(self, &view) ? self : dv_clone(scope, self), shape);
}

dv_tensor *dv_expand_cpu(dv_scope *scope, dv_tensor *self, dv_ints size, bool implicit) {
    (void)implicit;
    if (!dv_require_rank_fits(scope, size.count))
        return NULL;
    dv_ints shape = dv_shape(self), strides = dv_strides(self);
    dv_geometry view = {.rank = size.count, .offset = dv_storage_offset(self)};
    int64_t added = size.count - shape.count;
    bool valid = added >= 0;
    for (int64_t dim = 0; valid && dim < size.count; dim++) {
        int64_t wanted = size.items[dim], own = dim < added ? 1 : shape.items[dim - added];
        if (dim >= added && (wanted == own || wanted == -1)) {
            view.sizes[dim] = own;
            view.strides[dim] = strides.items[dim - added];
        } else {
            view.sizes[dim] = wanted;
            valid = own == 1 && wanted >= 0;
        }
    }
    if (!valid)
        return DV_REJECT(scope, "%s cannot be expanded to %s", dv_describe(self).text,
                         dv_describe_ints(size).text);
    return dv_view_with_geometry(scope, self, &view);
}

dv_tensor *dv_permute_cpu(dv_scope *scope, dv_tensor *self, dv_ints dims) {
    dv_geometry source = dv_geometry_of(self), view = source;
    bool taken[DV_MAX_RANK] = {false};
    bool valid = dims.count == source.rank;
    for (int64_t dim = 0; valid && dim < dims.count; dim++) {
        int64_t from = dv_wrap_dim(scope, dims.items[dim], source.rank);
        valid = !dv_failed(scope) && !taken[from];
        taken[from] = true;
        view.sizes[dim] = source.sizes[from];
        view.strides[dim] = source.strides[from];
    }
    if (!valid)
        return DV_REJECT(scope, "%s is not an order of the dimensions of %s",
                         dv_describe_ints(dims).text, dv_describe(self).text);
    return dv_view_with_geometry(scope, self, &view);
}

static void swap(int64_t *values, int64_t first, int64_t second) {
    int64_t held = values[first];
    values[first] = values[second];
    values[second] = held;
}

dv_tensor *dv_transpose_cpu(dv_scope *scope, dv_tensor *self, int64_t dim0, int64_t dim1) {
    dv_geometry view;
    dv_read_geometry(self, &view);
    dim0 = dv_wrap_dim(scope, dim0, view.rank);
    dim1 = dv_wrap_dim(scope, dim1, view.rank);
    if (dv_failed(scope))
        return NULL;
    swap(view.sizes, dim0, dim1);
    swap(view.strides, dim0, dim1);
    return dv_view_with_geometry(scope, self, &view);
}

dv_tensor *dv_t_cpu(dv_scope *scope, dv_tensor *self) {
    if (dv_rank(self) > 2)
        return DV_REJECT(scope, "%s has more than two dimensions; use transpose",
                         dv_describe(self).text);
    return dv_transpose_cpu(scope, self, 0, -1);
}

/* Removes the dimensions of size 1 that are marked, or all of them if `marked` is NULL. */
static dv_tensor *squeeze(dv_scope *scope, const dv_tensor *self, const bool *marked) {
    dv_geometry view = dv_geometry_of(self);
    for (int64_t dim = view.rank - 1; dim >= 0; dim--)
        if (view.sizes[dim] == 1 && (!marked || marked[dim]))
            dv_remove_dimension(&view, dim);
    return dv_view_with_geometry(scope, self, &view);
}

dv_tensor *dv_squeeze_all_cpu(dv_scope *scope, dv_tensor *self) {
    return squeeze(scope, self, NULL);
}

dv_tensor *dv_squeeze_dims_cpu(dv_scope *scope, dv_tensor *self, dv_ints dim) {
    bool marked[DV_MAX_RANK];
    return dv_mark_dimensions(scope, dim, dv_rank(self), marked) ? squeeze(scope, self, marked)
                                                                 : NULL;
}

dv_tensor *dv_squeeze_cpu(dv_scope *scope, dv_tensor *self, int64_t dim) {
    return dv_squeeze_dims_cpu(scope, self, DV_INTS(dim));
}

dv_tensor *dv_unsqueeze_cpu(dv_scope *scope, dv_tensor *self, int64_t dim) {
    dv_geometry view = dv_geometry_of(self);
    dim = dv_wrap_dim(scope, dim, view.rank + 1);
    if (dv_failed(scope) || !dv_require_rank_fits(scope, view.rank + 1))
        return NULL;
    int64_t stride = dim < view.rank ? view.sizes[dim] * view.strides[dim] : 1;
    for (int64_t moved = view.rank++; moved > dim; moved--) {
        view.sizes[moved] = view.sizes[moved - 1];
        view.strides[moved] = view.strides[moved - 1];
    }
    view.sizes[dim] = 1;
    view.strides[dim] = stride;
    return dv_view_with_geometry(scope, self, &view);
}
