/* Memory that others can reach: theirs, and ours once it is exported. */
#include "extras/exchange/buffer.h"

#include "heap/memory.h"
#include "heap/tensor.h"

#include <string.h>

/* Stores the strides, and returns the bytes from the first element to the end of the last; or -1,
 * with an error. A stride that is never used may be anything. */
static int64_t measure(dv_scope *scope, const dv_buffer *buffer, int64_t *strides) {
    int64_t numel = dv_checked_numel(scope, buffer->dtype, buffer->shape);
    if (numel < 0)
        return -1;
    dv_row_major_strides(buffer->shape, strides);
    if (numel == 0)
        return 0;
    int64_t span = 1, limit = PTRDIFF_MAX / 2 / dv_element_sizes[buffer->dtype];
    for (int64_t dim = 0; dim < buffer->shape.count; dim++) {
        int64_t steps = buffer->shape.items[dim] - 1;
        if (steps == 0)
            continue;
        strides[dim] = buffer->strides ? buffer->strides[dim] : strides[dim];
        if (strides[dim] < 0 || strides[dim] > (limit - span) / steps) {
            dv_fail(scope, strides[dim] < 0 ? DV_ERROR_UNSUPPORTED : DV_ERROR_ARGUMENT,
                    "the strides %s %s",
                    dv_describe_ints((dv_ints){buffer->strides, buffer->shape.count}).text,
                    strides[dim] < 0 ? "include a negative one; pass a copy" : "are too large");
            return -1;
        }
        span += steps * strides[dim];
    }
    return span * dv_element_sizes[buffer->dtype];
}

/* NULL, with an error, if the memory cannot be used. */
static dv_storage *new_storage(dv_scope *scope, const dv_buffer *buffer, int64_t *strides) {
    int64_t size = measure(scope, buffer, strides);
    if (size < 0)
        return NULL;
    unsigned alignment = dv_element_sizes[dv_real_dtype(buffer->dtype)];
    if (size > 0 && !buffer->data)
        dv_fail(scope, DV_ERROR_ARGUMENT, "the data is NULL");
    else if (size > 0 && (uintptr_t)buffer->data % alignment != 0)
        dv_fail(scope, DV_ERROR_UNSUPPORTED, "the %s data is not aligned to %u bytes; pass a copy",
                dv_dtype_name(buffer->dtype), alignment);
    dv_foreign_storage *foreign = dv_is_usable(scope) ? dv_allocate(scope, sizeof *foreign) : NULL;
    if (!foreign)
        return NULL;
    *foreign = (dv_foreign_storage){
        .storage = {.references = 1,
                    .data = size > 0 ? buffer->data : (char *)foreign,
                    .size = (size_t)size,
                    .block_size = sizeof *foreign,
                    .is_foreign = true,
                    .outsiders = 1,
                    .is_read_only = buffer->is_read_only},
        .deleter = buffer->deleter,
        .context = buffer->context,
    };
    return &foreign->storage;
}

/* C leaves a bool with any other byte undefined. */
static bool holds_only_zeros_and_ones(dv_tensor *tensor) {
    uint8_t bits = 0;
    dv_iterator it;
    for (dv_iterate(&it, dv_sizes_of(tensor), DV_TENSORS(tensor)); dv_next_run(&it);)
        for (int64_t i = 0; i < it.length; i++)
            bits |= DV_AT(uint8_t, it, 0, i);
    return bits <= 1;
}

dv_tensor *dv_adopt_buffer(dv_scope *scope, dv_buffer buffer) {
    int64_t strides[DV_MAX_RANK];
    dv_storage *storage = dv_is_usable(scope) ? new_storage(scope, &buffer, strides) : NULL;
    if (!storage) {
        if (buffer.deleter)
            buffer.deleter(buffer.context);
        return NULL;
    }
    dv_tensor *tensor = dv_new_header(scope, storage, buffer.dtype, buffer.shape, strides, 0);
    dv_release_storage(storage);
    if (!tensor || buffer.dtype != DV_BOOL || holds_only_zeros_and_ones(tensor))
        return tensor;
    dv_drop(scope, tensor);
    return dv_fail(scope, DV_ERROR_ARGUMENT, "the bool data has a byte other than 0 and 1");
}

dv_tensor *dv_from_buffer(dv_scope *scope, dv_buffer buffer) {
    bool was_usable = dv_is_usable(scope);
    dv_tensor *tensor = dv_adopt_buffer(scope, buffer);
    if (was_usable)
        dv_explain_error(scope, "from_buffer");
    return tensor;
}

/* Gives the nodes that have saved the storage a copy to read. They cannot be found, so it lasts as
 * long as the storage, which stays exposed so that no later node needs another. */
static void preserve_saved(dv_scope *scope, dv_storage *storage) {
    dv_tensor *copy = dv_new_tensor(scope, DV_UINT8, DV_SHAPE((int64_t)storage->size));
    if (!copy)
        return;
    memcpy(copy->data, storage->data, storage->size);
    copy->storage->version = storage->version;
    dv_storage *earlier = NULL;
    if (atomic_compare_exchange_strong(&storage->pristine, &earlier, copy->storage)) {
        dv_add_reference(&copy->storage->references);
        storage->outsiders++;
    }
    dv_drop(scope, copy);
}

bool dv_expose(dv_scope *scope, dv_storage *storage) {
    if (storage->is_saved && storage->outsiders == 0 && !storage->is_vouched_for)
        preserve_saved(scope, storage);
    if (dv_is_usable(scope))
        storage->outsiders++;
    return dv_is_usable(scope);
}

dv_tensor *dv_vouch_unchanged(dv_scope *scope, dv_tensor *tensor) {
    if (!dv_is_usable(scope))
        return NULL;
    if (dv_check_has_elements(scope, tensor, "tensor") && !dv_is_symbolic_zero(tensor) &&
        !tensor->storage->is_vouched_for) {
        /* Later nodes must not take the pristine copy for what they saved. */
        if (tensor->storage->pristine)
            dv_note_write(tensor);
        tensor->storage->is_vouched_for = true;
    }
    return dv_explain_error(scope, "vouch_unchanged") == DV_OK ? tensor : NULL;
}
