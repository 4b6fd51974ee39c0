/* The inside of a sparse tensor. Its storage holds a dv_sparse_header with the indices, and `inner`
 * is its values. Neither ever changes, so tensors share the indices, which were checked once. */
#ifndef DERIVC_HEAP_SPARSE_H
#define DERIVC_HEAP_SPARSE_H

#include "heap/values.h"

/* The rest of the runtime reaches sparse code only through these, so a program that makes no sparse
 * tensor links none of it. They record what they do. */
typedef struct {
    /* Runs the op's sparse form, or fails. */
    void (*run_form)(dv_scope *scope, const dv_invocation *call);
    dv_tensor *(*to_dense)(dv_scope *scope, dv_tensor *sparse);
    /* A tensor with the same indices, and other values. */
    dv_tensor *(*with_values)(dv_scope *scope, dv_tensor *sparse, dv_tensor *values);
} dv_sparse_methods;

typedef struct {
    const dv_sparse_methods *methods;
    int64_t indices[]; /* a row per sparse dimension, and a column per stored element */
} dv_sparse_header;

extern const dv_sparse_methods dv_coo_methods;

static inline const dv_sparse_header *dv_sparse_header_of(const dv_tensor *sparse) {
    return (const dv_sparse_header *)sparse->storage->data;
}

static inline int64_t dv_stored_count(const dv_tensor *sparse) {
    return sparse->inner->sizes[0];
}

/* The place of a stored element in the row-major flattening of the sparse dimensions. */
static inline int64_t dv_stored_position(const dv_tensor *sparse, int64_t element) {
    const int64_t *indices = dv_sparse_header_of(sparse)->indices;
    int64_t position = 0;
    for (int dim = 0; dim < sparse->sparsity.rank; dim++)
        position = position * sparse->sizes[dim] + indices[dim * dv_stored_count(sparse) + element];
    return position;
}

static inline dv_tensor *dv_dense_if_needed(dv_scope *scope, dv_tensor *tensor) {
    if (!tensor || tensor->kind != DV_SPARSE)
        return tensor;
    return dv_sparse_header_of(tensor)->methods->to_dense(scope, tensor);
}

/* The first sparse tensor in an argument that the op itself does not take as such, or NULL. */
static inline const dv_tensor *dv_unexpected_sparse(const dv_invocation *call, int index) {
    /* A fusion loads even the operands that it does not use. */
    unsigned shape_only = call->op->form == DV_OP_ELEMENTWISE ? 0 : DV_PARAMETER_METADATA;
    if (call->op->schema.parameters[index].flags & (DV_PARAMETER_SPARSE | shape_only))
        return NULL;
    dv_tensors tensors = dv_argument_tensors(call, index);
    for (int64_t item = 0; item < tensors.count; item++)
        if (tensors.items[item]->kind == DV_SPARSE)
            return tensors.items[item];
    return NULL;
}

#endif
