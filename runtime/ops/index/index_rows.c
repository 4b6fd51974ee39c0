/* Reading and writing along one dimension, with an index for each whole slice. */
#include "ops/index/indexing.h"
#include "ops/support.h"

#include <derivc_ops.h>

typedef struct {
    int64_t dim;
    const int64_t *positions;
    dv_geometry rows; /* only its sizes are meant */
} selection;

static bool select_rows(dv_scope *scope, const dv_tensor *self, int64_t dim, dv_tensor *index,
                        selection *picked) {
    dim = dv_wrap_dim(scope, dim, dv_rank(self));
    if (dv_failed(scope) ||
        !DV_REQUIRE(scope, dv_rank(index) <= 1 && (dv_rank(self) > 0 || dv_numel(index) == 1),
                    "%s cannot index a dimension of %s", dv_describe(index).text,
                    dv_describe(self).text) ||
        !(index = dv_checked_indices(scope, index, self, dim)))
        return false;
    *picked = (selection){dim, dv_data(index), dv_geometry_of(self)};
    picked->rows.sizes[dim] = dv_numel(index);
    return true;
}

dv_tensor *dv_index_select_cpu(dv_scope *scope, dv_tensor *self, int64_t dim, dv_tensor *index) {
    selection picked;
    if (!select_rows(scope, self, dim, index, &picked))
        return NULL;
    dv_tensor *table = dv_packed(scope, self, dv_dtype_of(self));
    dv_tensor *result = dv_new_tensor(scope, dv_dtype_of(self), dv_geometry_shape(&picked.rows));
    if (table && result)
        dv_access_rows(scope, DV_READ, table, picked.dim, picked.positions, result);
    return result;
}

static dv_tensor *write_rows(dv_scope *scope, dv_access access, dv_tensor *self, int64_t dim,
                             dv_tensor *index, dv_tensor *source) {
    selection picked;
    if (!source || !select_rows(scope, self, dim, index, &picked) ||
        !dv_require_dtype(scope, "source", source, dv_dtype_of(self)))
        return NULL;
    /* For one element, shapes [] and [1] stand for each other. */
    bool single =
        dv_rank(self) <= 1 && dv_rank(source) <= 1 && dv_numel(source) == 1 && dv_numel(index) == 1;
    if (!single && !dv_require_shape(scope, "source", source, dv_geometry_shape(&picked.rows)))
        return NULL;
    dv_tensor *result = dv_start_writing(scope, self);
    source = dv_packed(scope, source, dv_dtype_of(self));
    if (result && source)
        dv_access_rows(scope, access, result, picked.dim, picked.positions, source);
    return result;
}

dv_tensor *dv_index_copy_cpu(dv_scope *scope, dv_tensor *self, int64_t dim, dv_tensor *index,
                             dv_tensor *source) {
    return write_rows(scope, DV_WRITE, self, dim, index, source);
}

dv_tensor *dv_index_add_cpu(dv_scope *scope, dv_tensor *self, int64_t dim, dv_tensor *index,
                            dv_tensor *source, dv_scalar alpha) {
    if (dv_scalar_to_float(alpha) != 1 || alpha.imaginary != 0)
        source = dv_mul_scalar(scope, source, alpha);
    return write_rows(scope, DV_ADD, self, dim, index, source);
}
