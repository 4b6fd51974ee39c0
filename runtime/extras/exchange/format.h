/* The safetensors format: the size of a header in 8 bytes, that header in JSON, and then the
 * elements of every tensor, with no gaps. All of it is little-endian. */
#ifndef DERIVC_EXTRAS_EXCHANGE_FORMAT_H
#define DERIVC_EXTRAS_EXCHANGE_FORMAT_H

#include <derivc/safetensors.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "elements are copied as they are");

/* The limit of the reference implementation. */
enum { DV_LARGEST_HEADER = 100000000 };

typedef struct {
    const char *name;
    int size;
    dv_dtype dtype;
    /* For a type that derivc lacks: the value of an element, which `dtype` holds exactly. */
    double (*decode)(uint32_t bits);
} dv_stored_type;

/* NULL if there is none. */
const dv_stored_type *dv_stored_type_named(const char *name);
const dv_stored_type *dv_stored_type_of(dv_dtype dtype);

typedef struct {
    const char *name;
    const dv_stored_type *type;
    dv_ints shape;
    int64_t start, end; /* bytes after the header */
    dv_tensor *tensor;  /* when writing */
} dv_stored_tensor;

typedef struct {
    dv_stored_tensor *tensors;
    int64_t tensor_count;
    const dv_metadata_item *metadata;
    int64_t metadata_count;
} dv_header;

/* Their results are in scratch memory, and their failures in the scope. */

/* Checks each tensor by itself. */
dv_header dv_parse_header(dv_scope *scope, const char *text, size_t size);
/* With its size in front, and padded so that the elements are aligned. */
dv_bytes dv_format_header(dv_scope *scope, dv_header header);

#endif
