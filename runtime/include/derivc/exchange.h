/* Sharing memory with other code, with no copy: a caller's buffers, and DLPack.
 *
 * Others must not write while an op runs on the memory. Between ops they may: a graph saves copies
 * of such memory. */
#ifndef DERIVC_EXCHANGE_H
#define DERIVC_EXCHANGE_H

#include <derivc/types.h>

DV_BEGIN_DECLARATIONS

/* Memory of the caller's, for dv_from_buffer. */
typedef struct {
    void *data; /* the first element, aligned for its type */
    dv_dtype dtype;
    dv_ints shape;
    const int64_t *strides; /* in elements, and not negative; NULL for row-major order */
    bool is_read_only;      /* changing the tensor, or a view of it, is then an error */
    /* May be NULL. It is called once, on the thread that releases the last tensor or graph that
     * uses the memory. */
    void (*deleter)(void *context);
    void *context;
} dv_buffer;

/* A tensor on the buffer's memory, owned by the scope. The call always takes the memory over: on
 * failure it has called the deleter. */
DV_API dv_tensor *dv_from_buffer(dv_scope *scope, dv_buffer buffer);

/* DLPack's structs. Include <dlpack/dlpack.h>, of any version, to look inside them. */
struct DLManagedTensorVersioned;
struct DLManagedTensor;

/* As dv_from_buffer, for memory that another library exported. */
DV_API dv_tensor *dv_from_dlpack(dv_scope *scope, struct DLManagedTensorVersioned *managed);
/* The same for DLPack's older struct. The tensor is read-only, unless derivc exported the
 * struct. */
DV_API dv_tensor *dv_from_legacy_dlpack(dv_scope *scope, struct DLManagedTensor *managed);

/* Exports a tensor. The result keeps the memory alive until its deleter is called, from any thread.
 * NULL on failure. The tensor must be dense, and not require grad; the legacy struct cannot hold a
 * read-only one. */
DV_API struct DLManagedTensorVersioned *dv_to_dlpack(dv_scope *scope, const dv_tensor *tensor);
DV_API struct DLManagedTensor *dv_to_legacy_dlpack(dv_scope *scope, const dv_tensor *tensor);

/* Promises that nobody outside derivc writes to the tensor's memory between a forward pass that
 * reads it and the backward pass, so graphs need no copy. The promise covers the tensor's views
 * too, and cannot be taken back. Returns the tensor, or NULL on failure. */
DV_API dv_tensor *dv_vouch_unchanged(dv_scope *scope, dv_tensor *tensor);

DV_END_DECLARATIONS

#endif
