/* Named tensors in the safetensors format. Only programs that call these need Jansson. */
#ifndef DERIVC_SAFETENSORS_H
#define DERIVC_SAFETENSORS_H

#include <derivc/types.h>

DV_BEGIN_DECLARATIONS

/* All strings are UTF-8. */
typedef struct {
    const char *name;
    dv_tensor *tensor;
} dv_named_tensor;

typedef struct {
    const char *key, *value;
} dv_metadata_item;

typedef struct {
    const dv_named_tensor *tensors;
    int64_t tensor_count;
    const dv_metadata_item *metadata;
    int64_t metadata_count;
} dv_checkpoint;

typedef struct {
    const void *data;
    size_t size;
} dv_bytes;

/* The scope owns the tensors, which are copies, and the lists and strings. Empty on failure.
 * float16 and bfloat16 become float32, and integers that derivc lacks the next wider dtype. */
DV_API dv_checkpoint dv_load_safetensors(dv_scope *scope, const char *path);
DV_API dv_checkpoint dv_decode_safetensors(dv_scope *scope, dv_bytes bytes);

/* Replaces the file, or a symbolic link itself, in one step: whatever happens, it is the old one or
 * the whole new one. The metadata gets "format": "pt" unless it has a format. */
DV_API DV_MUST_CHECK dv_status dv_save_safetensors(dv_scope *scope, const char *path,
                                                   dv_checkpoint checkpoint);
/* The scope owns the bytes. Empty on failure. */
DV_API dv_bytes dv_encode_safetensors(dv_scope *scope, dv_checkpoint checkpoint);

/* The tensor of that name; NULL, with an error, if there is none. */
DV_API dv_tensor *dv_checkpoint_tensor(dv_scope *scope, dv_checkpoint checkpoint, const char *name);

DV_END_DECLARATIONS

#endif
