/* Making sparse tensors, and reading their parts. */
#include "heap/sparse.h"
#include "loops/copy.h"
#include "ops/index/indexing.h"
#include "ops/support.h"

enum { HEADER_LENGTH = sizeof(dv_sparse_header) / sizeof(int64_t) };

static bool check_values(dv_scope *scope, const dv_tensor *values, dv_ints size,
                         int64_t sparse_rank, int64_t count) {
    int64_t shape[DV_MAX_RANK + 1] = {count};
    int64_t rank = 1;
    for (int64_t dim = sparse_rank; dim < size.count; dim++)
        shape[rank++] = size.items[dim];
    return dv_require_shape(scope, "values", values, (dv_ints){shape, rank});
}

/* On the storage that holds the indices, with a copy of the values. */
static dv_tensor *new_sparse(dv_scope *scope, dv_storage *storage, dv_sparsity sparsity,
                             dv_ints size, const dv_tensor *values) {
    dv_tensor *inner = dv_copy_of_elements(scope, values, values->dtype);
    dv_tensor *sparse = dv_new_header(scope, storage, values->dtype, size, NULL, 0);
    if (!inner || !sparse)
        return NULL;
    sparse->kind = DV_SPARSE;
    sparse->sparsity = sparsity;
    sparse->inner = dv_retain(inner);
    sparse->data = NULL;
    sparse->is_contiguous = false;
    return sparse;
}

static bool store_indices(dv_scope *scope, dv_tensor *sparse, dv_tensor *indices) {
    const int64_t *source = dv_data(dv_packed(scope, indices, DV_INT64));
    int64_t *target = ((dv_sparse_header *)sparse->storage->data)->indices;
    int64_t count = dv_stored_count(sparse);
    for (int dim = 0; dim < sparse->sparsity.rank && !dv_failed(scope); dim++)
        dv_require_positions(scope, (dv_ints){source + dim * count, count}, sparse, dim,
                             target + dim * count);
    return !dv_failed(scope);
}

/* A column precedes the next if subtracting them, as numbers of several digits, borrows. */
static bool has_ascending_indices(const dv_tensor *sparse) {
    const int64_t *indices = dv_sparse_header_of(sparse)->indices;
    int64_t count = dv_stored_count(sparse);
    bool borrows = true;
    for (int64_t i = 1; borrows && i < count; i++) {
        borrows = false;
        for (int64_t dim = sparse->sparsity.rank; dim-- > 0;)
            borrows = indices[dim * count + i - 1] - borrows < indices[dim * count + i];
    }
    return borrows;
}

dv_tensor *dv_sparse_from_cpu(dv_scope *scope, dv_tensor *indices, dv_tensor *values,
                              dv_ints size) {
    if (dv_checked_numel(scope, values->dtype, size) < 0 ||
        !DV_REQUIRE(scope, indices->rank == 2 && indices->sizes[0] <= size.count,
                    "'indices' is %s, but needs a row for each sparse dimension of shape %s",
                    dv_describe(indices).text, dv_describe_ints(size).text) ||
        !check_values(scope, values, size, indices->sizes[0], indices->sizes[1]))
        return NULL;
    dv_tensor *block = dv_new_tensor(scope, DV_INT64, DV_SHAPE(HEADER_LENGTH + indices->numel));
    if (!block)
        return NULL;
    ((dv_sparse_header *)block->data)->methods = &dv_coo_methods;
    dv_sparsity sparsity = {.is_sparse = true, .rank = (uint8_t)indices->sizes[0]};
    dv_tensor *sparse = new_sparse(scope, block->storage, sparsity, size, values);
    if (!sparse || !store_indices(scope, sparse, indices))
        return NULL;
    sparse->sparsity.is_coalesced = has_ascending_indices(sparse);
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
    return dv_from_i64(scope, dv_sparse_header_of(self)->indices,
                       DV_SHAPE(self->sparsity.rank, dv_stored_count(self)));
}

dv_tensor *dv_with_values_cpu(dv_scope *scope, dv_tensor *self, dv_tensor *values) {
    if (!require_sparse(scope, self) ||
        !check_values(scope, values, dv_shape(self), self->sparsity.rank, dv_stored_count(self)))
        return NULL;
    return new_sparse(scope, self->storage, self->sparsity, dv_shape(self), values);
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
