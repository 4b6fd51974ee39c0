/* Making tensors. They are freed with their graphs, in release.c. */
#include "heap/tensor.h"

#include "heap/memory.h"
#include "heap/read_watch.h"

#include <inttypes.h>
#include <string.h>

/* Large tensors start on a cache line, so that no vector straddles two. */
enum { ALIGNED_FROM_SIZE = 1024 };

dv_tensor dv_none_tensor;

static const double _Complex zero_element;
dv_storage dv_zero_storage = {
    .references = 1, .data = (char *)&zero_element, .size = sizeof zero_element};

void dv_release_storage(dv_storage *storage) {
    if (!storage || !dv_remove_reference(&storage->references))
        return;
    const dv_foreign_storage *foreign = storage->is_foreign ? (void *)storage : NULL;
    if (!foreign)
        dv_remove_tensor_bytes(storage->size);
    else if (foreign->deleter)
        foreign->deleter(foreign->context);
    if (storage->pristine)
        dv_release_storage(storage->pristine);
    dv_deallocate(storage, storage->block_size);
}

/* Leaves the sizes, the strides, and whether they are contiguous, to the caller. */
static inline void start_header(dv_tensor *tensor, dv_storage *storage, dv_dtype dtype,
                                dv_ints shape, int64_t numel) {
    *tensor = dv_none_tensor;
    atomic_init(&tensor->references, 1);
    tensor->dtype = dtype;
    tensor->rank = (int)shape.count;
    tensor->numel = numel;
    tensor->sizes = (int64_t *)(tensor + 1);
    tensor->data = storage->data;
    tensor->storage = storage;
}

dv_tensor *dv_new_tensor(dv_scope *scope, dv_dtype dtype, dv_ints shape) {
    int64_t numel = dv_checked_numel(scope, dtype, shape);
    if (numel < 0)
        return NULL;
    size_t size = (size_t)numel * dv_element_sizes[dtype];
    size_t headers = sizeof(dv_storage) + dv_header_size(shape.count);
    size_t alignment = size >= ALIGNED_FROM_SIZE ? DV_CACHE_LINE : _Alignof(max_align_t);
    size_t block_size =
        dv_align_up(headers, _Alignof(max_align_t)) + (alignment - _Alignof(max_align_t)) + size;
    dv_storage *storage = dv_allocate(scope, block_size);
    if (!storage)
        return NULL;
    dv_add_tensor_bytes(size);

    char *data = (char *)storage + headers;
    data += dv_align_up((uintptr_t)data, alignment) - (uintptr_t)data;
    *storage = (dv_storage){.references = 1, .data = data, .size = size, .block_size = block_size};
    dv_tensor *tensor = (dv_tensor *)(storage + 1);
    start_header(tensor, storage, dtype, shape, numel);
    for (int64_t dim = shape.count, stride = 1; dim-- > 0;) {
        int64_t length = tensor->sizes[dim] = shape.items[dim];
        tensor->sizes[shape.count + dim] = stride;
        stride *= length ? length : 1;
    }
    tensor->is_contiguous = true;
    tensor->is_embedded = true;
    return dv_hand_to_scope(scope, tensor);
}

dv_tensor *dv_new_zeroed(dv_scope *scope, dv_dtype dtype, dv_ints shape) {
    dv_tensor *tensor = dv_new_tensor(scope, dtype, shape);
    if (tensor)
        memset(tensor->data, 0, tensor->storage->size);
    return tensor;
}

/* `numel` is what dv_checked_numel gave. */
static dv_tensor *new_header(dv_scope *scope, dv_storage *storage, dv_dtype dtype, dv_ints shape,
                             const int64_t *strides, int64_t offset, int64_t numel) {
    dv_tensor *tensor = numel < 0 ? NULL : dv_allocate(scope, dv_header_size(shape.count));
    if (!tensor)
        return NULL;
    dv_add_reference(&storage->references);
    start_header(tensor, storage, dtype, shape, numel);
    bool is_row_major = true;
    for (int64_t dim = shape.count, expected = 1; dim-- > 0;) {
        int64_t length = tensor->sizes[dim] = shape.items[dim];
        int64_t stride = tensor->sizes[shape.count + dim] = strides ? strides[dim] : 0;
        is_row_major &= length == 1 || stride == expected;
        expected *= length;
    }
    tensor->is_contiguous = is_row_major || numel == 0;
    tensor->offset = offset;
    if (numel > 0)
        tensor->data += offset * dv_element_sizes[dtype];
    return dv_hand_to_scope(scope, tensor);
}

dv_tensor *dv_new_header(dv_scope *scope, dv_storage *storage, dv_dtype dtype, dv_ints shape,
                         const int64_t *strides, int64_t offset) {
    return new_header(scope, storage, dtype, shape, strides, offset,
                      dv_checked_numel(scope, dtype, shape));
}

static bool lies_in_storage(const dv_tensor *source, dv_dtype dtype, dv_ints shape, dv_ints strides,
                            int64_t offset) {
    if (strides.count != shape.count || offset < 0)
        return false;
    int64_t last = offset;
    bool is_empty = false;
    bool overflows = false;
    for (int64_t dim = 0; dim < shape.count; dim++) {
        if (strides.items[dim] < 0)
            return false;
        int64_t extent = 0;
        is_empty |= shape.items[dim] == 0;
        overflows |= __builtin_mul_overflow(shape.items[dim] - 1, strides.items[dim], &extent);
        overflows |= __builtin_add_overflow(last, extent, &last);
    }
    size_t end = 0;
    overflows |= __builtin_mul_overflow((size_t)last + 1, dv_element_sizes[dtype], &end);
    return is_empty || (!overflows && end <= source->storage->size);
}

dv_tensor *dv_new_typed_view(dv_scope *scope, const dv_tensor *source, dv_dtype dtype,
                             dv_ints shape, dv_ints strides, int64_t offset) {
    if (!dv_check_has_elements(scope, source, "source") ||
        !dv_check_list(scope, strides.items, strides.count, "strides"))
        return NULL;
    int64_t numel = dv_checked_numel(scope, dtype, shape);
    if (numel < 0)
        return NULL;
    dv_note_read(source);
    if (dv_is_symbolic_zero(source))
        return dv_symbolic_zero(scope, dtype, shape);
    if (!lies_in_storage(source, dtype, shape, strides, offset))
        return dv_fail(scope, DV_ERROR_ARGUMENT,
                       "a view of shape %s with strides %s at offset %" PRId64
                       " does not lie in the storage of %s",
                       dv_describe_ints(shape).text, dv_describe_ints(strides).text, offset,
                       dv_describe(source).text);
    return new_header(scope, source->storage, dtype, shape, strides.items, offset, numel);
}

dv_tensor *dv_new_view(dv_scope *scope, const dv_tensor *source, dv_ints shape, dv_ints strides,
                       int64_t offset) {
    return dv_new_typed_view(scope, source, dv_dtype_of(source), shape, strides, offset);
}

dv_tensor *dv_new_alias(dv_scope *scope, const dv_tensor *source) {
    if (!dv_check_is_tensor(scope, source, "source"))
        return NULL;
    dv_tensor *alias = dv_new_header(scope, source->storage, source->dtype, dv_sizes_of(source),
                                     dv_strides_of(source), source->offset);
    if (alias)
        dv_share_kind(alias, source);
    return alias;
}

void dv_become_batched(dv_tensor *tensor, dv_tensor *inner, uint64_t batch_tier) {
    if (tensor->storage != inner->storage) {
        dv_add_reference(&inner->storage->references);
        if (!tensor->is_embedded)
            dv_release_storage(tensor->storage);
        tensor->storage = inner->storage;
    }
    tensor->kind = DV_BATCHED;
    tensor->inner = dv_retain(inner);
    tensor->batch_tier = batch_tier;
    tensor->data = NULL;
}

dv_tensor *dv_new_batched(dv_scope *scope, dv_tensor *inner, uint64_t batch_tier) {
    dv_tensor *tensor = dv_new_header(scope, inner->storage, inner->dtype,
                                      (dv_ints){inner->sizes + 1, inner->rank - 1},
                                      dv_strides_of(inner) + 1, inner->offset);
    if (tensor)
        dv_become_batched(tensor, inner, batch_tier);
    return tensor;
}

dv_tensor *dv_symbolic_zero(dv_scope *scope, dv_dtype dtype, dv_ints shape) {
    return dv_new_header(scope, &dv_zero_storage, dtype, shape, NULL, 0);
}

bool dv_give_real_storage(dv_scope *scope, dv_tensor *zero) {
    dv_tensor *real = dv_new_zeroed(scope, zero->dtype, dv_sizes_of(zero));
    if (!real)
        return false;
    dv_release_storage(zero->storage);
    dv_add_reference(&real->storage->references);
    zero->storage = real->storage;
    zero->data = real->data;
    zero->is_contiguous = true;
    dv_row_major_strides(dv_sizes_of(zero), dv_strides_of(zero));
    return true;
}

/* A tensor with no elements stands for the action, and its deleter is that. */
void dv_defer(dv_scope *scope, void (*action)(void *context), void *context) {
    dv_foreign_storage *foreign = dv_allocate(scope, sizeof *foreign);
    if (!foreign) {
        action(context);
        return;
    }
    *foreign = (dv_foreign_storage){
        {.references = 1, .block_size = sizeof *foreign, .is_foreign = true}, action, context};
    dv_new_header(scope, &foreign->storage, DV_BOOL, DV_SHAPE(0), NULL, 0);
    dv_release_storage(&foreign->storage);
}

dv_tensor *dv_retain(dv_tensor *tensor) {
    if (tensor && tensor != DV_NONE)
        dv_add_reference(&tensor->references);
    return tensor;
}
