/* What a tensor tells about itself. */
#include "heap/read_watch.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

_Thread_local dv_read_watch *dv_current_read_watch;

dv_dtype dv_dtype_of(const dv_tensor *tensor) {
    return tensor ? tensor->dtype : DV_NO_DTYPE;
}

int64_t dv_rank(const dv_tensor *tensor) {
    return tensor ? tensor->rank : 0;
}

int64_t dv_numel(const dv_tensor *tensor) {
    return tensor ? tensor->numel : 0;
}

dv_ints dv_shape(const dv_tensor *tensor) {
    return tensor ? dv_sizes_of(tensor) : DV_EMPTY(dv_ints);
}

dv_ints dv_strides(const dv_tensor *tensor) {
    if (!tensor || tensor == DV_NONE)
        return DV_EMPTY(dv_ints);
    return (dv_ints){dv_strides_of(tensor), tensor->rank};
}

int64_t dv_storage_offset(const dv_tensor *tensor) {
    return tensor ? tensor->offset : 0;
}

void *dv_data(const dv_tensor *tensor) {
    if (!tensor)
        return NULL;
    dv_note_read(tensor);
    return tensor->data;
}

bool dv_is_contiguous(const dv_tensor *tensor) {
    return tensor && tensor->is_contiguous;
}

bool dv_is_sparse(const dv_tensor *tensor) {
    return tensor && tensor->sparsity.is_sparse;
}

bool dv_is_symbolic_zero(const dv_tensor *tensor) {
    return tensor && tensor->storage == &dv_zero_storage;
}

bool dv_check_is_tensor(dv_scope *scope, const dv_tensor *tensor, const char *name) {
    if (!tensor)
        dv_fail(scope, DV_ERROR_ARGUMENT, "'%s' is NULL", name);
    else if (tensor == DV_NONE)
        dv_fail(scope, DV_ERROR_ARGUMENT, "'%s' is DV_NONE, but a tensor is required", name);
    else if (!tensor->storage)
        dv_fail(scope, DV_ERROR_AUTOGRAD,
                "the elements of '%s' are needed, but only its shape and dtype were saved", name);
    else if (tensor->batch_tier && scope && !dv_find_batch_tier(scope, tensor->batch_tier))
        dv_fail(scope, DV_ERROR_ARGUMENT,
                "'%s' is batched by a vmap that is not open in this scope; return it from the "
                "function, or use dv_unbatch",
                name);
    else
        return dv_is_usable(scope);
    return false;
}

bool dv_check_has_elements(dv_scope *scope, const dv_tensor *tensor, const char *name) {
    if (tensor && tensor->storage && dv_is_ordinary(tensor))
        return dv_is_usable(scope);
    if (!dv_check_is_tensor(scope, tensor, name))
        return false;
    if (tensor->kind == DV_BATCHED)
        dv_fail(scope, DV_ERROR_UNSUPPORTED,
                "'%s' has other elements for each sample of a vmap, so only ops can read it", name);
    else if (tensor->kind == DV_SPARSE)
        dv_fail(scope, DV_ERROR_UNSUPPORTED, "'%s' is %s, but must be dense; use to_dense", name,
                dv_describe(tensor).text);
    return false;
}

DV_COMPACT static dv_text describe(const char *prefix, dv_ints ints) {
    /* Room for a separator, the longest number, and the ellipsis that may have to follow it. */
    const size_t reserve = sizeof ", -9223372036854775808, ...]";
    dv_text result;
    size_t length = (size_t)snprintf(result.text, sizeof result.text, "%s[", prefix);
    int64_t shown = 0;
    for (; shown < ints.count && length + reserve <= sizeof result.text; shown++)
        length += (size_t)snprintf(result.text + length, sizeof result.text - length, "%s%" PRId64,
                                   shown ? ", " : "", ints.items[shown]);
    const char *ending = shown < ints.count ? ", ...]" : "]";
    memcpy(result.text + length, ending, strlen(ending) + 1);
    return result;
}

dv_text dv_describe_ints(dv_ints ints) {
    return ints.count < 0 ? (dv_text){"none"} : describe("", ints);
}

dv_text dv_describe(const dv_tensor *tensor) {
    if (!tensor)
        return (dv_text){"NULL"};
    if (tensor == DV_NONE)
        return (dv_text){"none"};
    char prefix[sizeof "sparse complex128"];
    (void)snprintf(prefix, sizeof prefix, "%s%s", dv_is_sparse(tensor) ? "sparse " : "",
                   dv_dtype_name(tensor->dtype));
    return describe(prefix, dv_sizes_of(tensor));
}
