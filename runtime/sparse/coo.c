/* Making sparse tensors, and reading their parts. */
#include "core/memory.h"
#include "kernels/support.h"
#include "tensor/sparse.h"

static bool check_shapes(dv_scope *scope, const dv_tensor *indices, const dv_tensor *values,
                         dv_ints size) {
    if (dv_checked_numel(scope, values->dtype, size) < 0 ||
        !DV_REQUIRE(scope, indices->rank == 2 && indices->sizes[0] <= size.count,
                    "'indices' is %s, but needs a row for each sparse dimension of shape %s",
                    dv_describe(indices).text, dv_describe_ints(size).text))
        return false;
    int64_t shape[DV_MAX_RANK + 1] = {indices->sizes[1]};
    int64_t rank = 1;
    for (int64_t dim = indices->sizes[0]; dim < size.count; dim++)
        shape[rank++] = size.items[dim];
    return dv_require_shape(scope, "values", values, (dv_ints){shape, rank});
}

/* A contiguous view of a sparse tensor's storage, from a byte that is aligned for the dtype. */
static dv_tensor *view_part(dv_scope *scope, dv_storage *storage, size_t start, dv_dtype dtype,
                            dv_ints shape) {
    int64_t strides[DV_MAX_RANK];
    dv_row_major_strides(shape, strides);
    return dv_new_header(scope, storage, dtype, shape, strides,
                         (int64_t)(start / dv_element_sizes[dtype]));
}

static dv_tensor *view_indices(dv_scope *scope, const dv_tensor *sparse) {
    return view_part(scope, sparse->storage, sizeof(dv_sparse_header), DV_INT64,
                     DV_SHAPE(sparse->sparsity.rank, dv_stored_count(sparse)));
}

/* Its indices and values are uninitialised. */
static dv_tensor *new_sparse(dv_scope *scope, dv_ints size, dv_ints indices_shape,
                             const dv_tensor *values) {
    int64_t index_count = dv_checked_numel(scope, DV_INT64, indices_shape);
    if (index_count < 0)
        return NULL;
    size_t element_size = dv_element_sizes[values->dtype];
    size_t start =
        dv_align_up(sizeof(dv_sparse_header) + (size_t)index_count * sizeof(int64_t), element_size);
    size_t end = start + (size_t)values->numel * element_size;
    dv_tensor *block =
        dv_new_tensor(scope, DV_INT64, DV_SHAPE((int64_t)(end / sizeof(int64_t)) + 1));
    if (!block)
        return NULL;
    ((dv_sparse_header *)block->data)->methods = &dv_coo_methods;
    dv_tensor *inner = view_part(scope, block->storage, start, values->dtype, dv_sizes_of(values));
    dv_tensor *sparse = dv_new_header(scope, block->storage, values->dtype, size, NULL, 0);
    if (!inner || !sparse)
        return NULL;
    sparse->kind = DV_SPARSE;
    sparse->sparsity = (dv_sparsity){.is_sparse = true, .rank = (uint8_t)indices_shape.items[0]};
    sparse->inner = dv_retain(inner);
    sparse->data = NULL;
    sparse->is_contiguous = false;
    return sparse;
}

static bool check_indices(dv_scope *scope, const dv_tensor *sparse) {
    const int64_t *index = dv_sparse_header_of(sparse)->indices;
    for (int dim = 0; dim < sparse->sparsity.rank; dim++)
        for (int64_t i = 0; i < dv_stored_count(sparse); i++, index++)
            if (!DV_REQUIRE(scope, *index >= 0 && *index < sparse->sizes[dim],
                            "index %" PRId64 " is out of range for dimension %d of %s", *index, dim,
                            dv_describe(sparse).text))
                return false;
    return true;
}

static bool has_ascending_positions(const dv_tensor *sparse) {
    int64_t previous = -1;
    for (int64_t i = 0; i < dv_stored_count(sparse); i++) {
        int64_t position = dv_stored_position(sparse, i);
        if (position <= previous)
            return false;
        previous = position;
    }
    return true;
}

dv_tensor *dv_sparse_from_cpu(dv_scope *scope, dv_tensor *indices, dv_tensor *values,
                              dv_ints size) {
    if (!check_shapes(scope, indices, values, size))
        return NULL;
    dv_tensor *sparse = new_sparse(scope, size, dv_sizes_of(indices), values);
    if (!sparse)
        return NULL;
    dv_copy_elements(scope, view_indices(scope, sparse), indices);
    dv_copy_elements(scope, sparse->inner, values);
    if (dv_failed(scope) || !check_indices(scope, sparse))
        return NULL;
    sparse->sparsity.is_coalesced = has_ascending_positions(sparse);
    return sparse;
}

dv_tensor *dv_sparse_alias_cpu(dv_scope *scope, dv_tensor *self) {
    return dv_new_alias(scope, self);
}

static bool require_sparse(dv_scope *scope, const dv_tensor *self) {
    return DV_REQUIRE(scope, dv_is_sparse(self), "'self' must be sparse, but is %s",
                      dv_describe(self).text);
}

dv_tensor *dv_stored_indices_cpu(dv_scope *scope, dv_tensor *self) {
    if (!require_sparse(scope, self))
        return NULL;
    return dv_copy_of_elements(scope, view_indices(scope, self), DV_INT64);
}

dv_tensor *dv_stored_values_cpu(dv_scope *scope, dv_tensor *self) {
    if (!require_sparse(scope, self))
        return NULL;
    return dv_copy_of_elements(scope, self->inner, self->dtype);
}

int64_t dv_nnz_cpu(dv_scope *scope, dv_tensor *self) {
    return require_sparse(scope, self) ? dv_stored_count(self) : 0;
}

bool dv_is_coalesced_cpu(dv_scope *scope, dv_tensor *self) {
    return require_sparse(scope, self) && self->sparsity.is_coalesced;
}

int64_t dv_sparse_dim_cpu(dv_scope *scope, dv_tensor *self) {
    (void)scope;
    return self->sparsity.rank;
}

int64_t dv_dense_dim_cpu(dv_scope *scope, dv_tensor *self) {
    (void)scope;
    return self->rank - self->sparsity.rank;
}
