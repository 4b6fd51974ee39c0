/* The inside of a tensor. */
#ifndef DERIVC_HEAP_TENSOR_H
#define DERIVC_HEAP_TENSOR_H

#include "heap/references.h"
#include "heap/scope.h"

#include <derivc/generated.h>

typedef struct dv_node dv_node;
typedef struct dv_tangents dv_tangents;

typedef struct dv_storage {
    dv_references references;
    atomic_ulong version;    /* counts writes in place */
    atomic_ullong frozen_by; /* a tier of vmap that, while it is open, forbids them */
    char *data;
    size_t size;       /* of the elements, in bytes */
    size_t block_size; /* of the allocation that this header starts */
    bool is_foreign;   /* starts a dv_foreign_storage */
    bool is_read_only;

    /* Writes from outside the library are not counted, so a node must not rely on such memory. */
    bool is_vouched_for;  /* the caller has promised that there are none */
    atomic_bool is_saved; /* a node has taken a reference since the last write */
    atomic_int outsiders; /* who can write; nodes save copies while there is one */
    /* The elements and the version that nodes had saved when the first outsider came; or NULL. */
    struct dv_storage *_Atomic pristine;
} dv_storage;

/* For elements that someone else allocated, and can see. */
typedef struct {
    dv_storage storage;
    void (*deleter)(void *context); /* may be NULL */
    void *context;
} dv_foreign_storage;

/* The output of a node that a tensor is. The node is NULL if the tensor does not require grad. */
typedef struct {
    dv_node *node;
    int64_t output;
} dv_history;

/* Only an ordinary tensor has its elements at `data`. The others keep theirs in `inner`. A batched
 * one shares its storage, and so its version. */
typedef enum { DV_ORDINARY, DV_BATCHED, DV_SPARSE } dv_tensor_kind;

/* All zero for a dense tensor. Unlike the kind, a snapshot of metadata keeps it. */
typedef struct {
    bool is_sparse;
    bool is_coalesced; /* the indices ascend, and none is repeated */
    uint8_t rank;      /* the leading dimensions that the indices address */
} dv_sparsity;

struct dv_tensor {
    dv_references references;
    dv_dtype dtype;
    int rank;
    int64_t numel;
    int64_t *sizes; /* followed by the strides */
    int64_t offset;
    char *data;
    dv_storage *storage; /* NULL in DV_NONE, and in a snapshot of metadata */
    dv_tensor *inner;    /* owned; NULL in an ordinary tensor */
    uint64_t batch_tier; /* the number of the vmap tier of a batched tensor; else 0 */

    dv_history history;
    dv_tangents *tangents;
    dv_tensor *base; /* of a differentiable view; never a view itself */
    /* In a base, counts changes of its history and tangents. In a view, the count that the view's
     * own history and tangents reflect. Threads that share a stale view may both refresh it, so
     * that takes the lock, and stores this last. */
    atomic_ullong revision;
    atomic_bool is_locked;

    uint8_t kind; /* a dv_tensor_kind */
    dv_sparsity sparsity;
    bool is_contiguous;
    bool is_embedded; /* lives after the header of the storage that it was made with */
    bool is_snapshot; /* lives in a node's allocation */
    bool is_wrapped_number;
    bool is_leaf;            /* owns the accumulator that is its history */
    bool is_unrecorded_view; /* made in no-grad mode, or from a view that was */
    bool has_views;          /* kept up only for symbolic zeros */
};

extern dv_storage dv_zero_storage;

/* Dense, and not batched. A snapshot of metadata always is. */
static inline bool dv_is_ordinary(const dv_tensor *tensor) {
    return tensor->kind == DV_ORDINARY;
}

/* Whether the base has changed its history or tangents since the view took its own from them. */
static inline bool dv_is_stale_view(const dv_tensor *tensor) {
    return tensor->base && tensor->revision != tensor->base->revision;
}

/* Whether an op on this tensor would be recorded, or might compute a tangent. */
static inline bool dv_is_tracked_in(dv_modes modes, const dv_tensor *tensor) {
    return (modes.grad_enabled && tensor->history.node) || (modes.tier && tensor->tangents);
}

static inline bool dv_is_tracked(const dv_scope *scope, const dv_tensor *tensor) {
    return dv_is_tracked_in(scope->modes, tensor);
}

/* Makes a new header on the same storage a tensor of the same kind. */
static inline void dv_share_kind(dv_tensor *header, const dv_tensor *source) {
    if (dv_is_ordinary(source))
        return;
    header->kind = source->kind;
    header->inner = dv_retain(source->inner);
    header->batch_tier = source->batch_tier;
    header->sparsity = source->sparsity;
    header->is_contiguous = source->is_contiguous;
    header->data = NULL;
}

static inline dv_ints dv_sizes_of(const dv_tensor *tensor) {
    return (dv_ints){tensor->sizes, tensor->rank};
}

static inline int64_t *dv_strides_of(const dv_tensor *tensor) {
    return tensor->sizes + tensor->rank;
}

/* Of a header with its sizes and strides. */
static inline size_t dv_header_size(int64_t rank) {
    return sizeof(dv_tensor) + 2 * (size_t)rank * sizeof(int64_t);
}

static inline bool dv_shapes_equal(dv_ints left, dv_ints right) {
    if (left.count != right.count)
        return false;
    for (int64_t dim = 0; dim < left.count; dim++)
        if (left.items[dim] != right.items[dim])
            return false;
    return true;
}

/* ---- Storage and headers ---- */

/* Lets every node that saved this storage know that it has changed. */
static inline void dv_note_write(dv_tensor *tensor) {
    atomic_fetch_add_explicit(&tensor->storage->version, 1, memory_order_relaxed);
    atomic_store_explicit(&tensor->storage->is_saved, false, memory_order_relaxed);
}

static inline bool dv_is_exposed(const dv_storage *storage) {
    return storage->outsiders > 0 && !storage->is_vouched_for;
}

/* Foreign memory can be wrapped twice, so different storages may share bytes. */
static inline bool dv_storages_overlap(const dv_storage *left, const dv_storage *right) {
    return left && right && (uintptr_t)left->data <= (uintptr_t)right->data + right->size &&
           (uintptr_t)right->data <= (uintptr_t)left->data + left->size;
}

void dv_release_storage(dv_storage *storage);
/* Whether the scope is usable and the caller's argument `name` is a tensor of any kind, and more
 * than metadata; fails if not. */
bool dv_check_is_tensor(dv_scope *scope, const dv_tensor *tensor, const char *name);
/* The same, and it is ordinary. */
bool dv_check_has_elements(dv_scope *scope, const dv_tensor *tensor, const char *name);
/* A header in an allocation of its own. With no `strides` they are all 0. Nothing checks that the
 * elements lie in the storage. */
dv_tensor *dv_new_header(dv_scope *scope, dv_storage *storage, dv_dtype dtype, dv_ints shape,
                         const int64_t *strides, int64_t offset);
/* A new header for the same elements, with no history, tangents or base. */
dv_tensor *dv_new_alias(dv_scope *scope, const dv_tensor *source);
/* A batched tensor whose samples lie along the first dimension of `inner`. */
dv_tensor *dv_new_batched(dv_scope *scope, dv_tensor *inner, uint64_t batch_tier);
/* Makes an ordinary tensor such a one. The samples must have its shape, strides and offset. */
void dv_become_batched(dv_tensor *tensor, dv_tensor *inner, uint64_t batch_tier);
/* Moves a symbolic zero to real zeros of its own. */
bool dv_give_real_storage(dv_scope *scope, dv_tensor *zero);

/* ---- Layouts ---- */

/* The number of elements, or -1, with an error, if no tensor can have this dtype and shape. */
int64_t dv_checked_numel(dv_scope *scope, dv_dtype dtype, dv_ints shape);
void dv_row_major_strides(dv_ints shape, int64_t *strides);
bool dv_shape_broadcasts_to(dv_ints shape, dv_ints target);
/* Stores the dimensions that are longer than 1, by descending stride, and returns their number. */
int dv_dims_by_stride(const dv_tensor *tensor, int *dims);
/* False only if no two elements share memory. */
bool dv_may_overlap_itself(const dv_tensor *tensor);
/* Whether the two have the same element at each index. */
bool dv_have_same_elements(const dv_tensor *left, const dv_tensor *right);

/* ---- Dtypes ---- */

typedef enum {
    DV_CATEGORY_NONE,
    DV_CATEGORY_BOOL,
    DV_CATEGORY_INTEGER,
    DV_CATEGORY_FLOATING,
    DV_CATEGORY_COMPLEX,
} dv_category;

extern const uint8_t dv_categories[DV_DTYPE_COUNT];

static inline dv_category dv_category_of(dv_dtype dtype) {
    return (dv_category)dv_categories[dtype];
}

static inline bool dv_dtype_is_differentiable(dv_dtype dtype) {
    return dv_category_of(dtype) >= DV_CATEGORY_FLOATING;
}

extern const uint8_t dv_element_sizes[DV_DTYPE_COUNT];

#endif
