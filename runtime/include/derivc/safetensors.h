/* Named tensors in the safetensors format. Only programs that call these need Jansson. */
#ifndef DERIVC_SAFETENSORS_H
#define DERIVC_SAFETENSORS_H

#include <derivc/types.h>

DV_BEGIN_DECLARATIONS

/* One tensor of a file. All strings in this header are UTF-8. */
typedef struct {
    const char *name;
    dv_tensor *tensor;
} dv_named_tensor;

/* One item of a file's metadata. */
typedef struct {
    const char *key, *value;
} dv_metadata_item;

/* All that a file holds. */
typedef struct {
    const dv_named_tensor *tensors;
    int64_t tensor_count;
    const dv_metadata_item *metadata;
    int64_t metadata_count;
} dv_checkpoint;

/* A file's bytes, in memory. */
typedef struct {
    const void *data;
    size_t size;
} dv_bytes;

/* Reads a file, or its bytes. The scope owns the tensors, which are copies, and the lists and
 * strings. Empty on failure. float16 and bfloat16 become float32, and an integer dtype that derivc
 * lacks becomes the next wider one. */
DV_API dv_checkpoint dv_load_safetensors(dv_scope *scope, const char *path);
DV_API dv_checkpoint dv_decode_safetensors(dv_scope *scope, dv_bytes bytes);

/* Writes the file in one step: whatever happens, it is the old file or the whole new one. A
 * symbolic link is replaced, not followed. The metadata gets "format": "pt" unless it has a
 * format. */
DV_API DV_MUST_CHECK dv_status dv_save_safetensors(dv_scope *scope, const char *path,
                                                   dv_checkpoint checkpoint);
/* The bytes of such a file, which the scope owns. Empty on failure. */
DV_API dv_bytes dv_encode_safetensors(dv_scope *scope, dv_checkpoint checkpoint);

/* The tensor of that name; NULL, with an error, if there is none. */
DV_API dv_tensor *dv_checkpoint_tensor(dv_scope *scope, dv_checkpoint checkpoint, const char *name);

DV_END_DECLARATIONS

#endif
