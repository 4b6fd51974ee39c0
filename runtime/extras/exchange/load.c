/* Reading safetensors. The whole header is checked before the first tensor is allocated. */
#include "extras/exchange/files.h"
#include "extras/exchange/format.h"
#include "heap/memory.h"
#include "heap/tensor.h"
#include "loops/copy.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

static dv_header read_header(dv_scope *scope, dv_stream *stream) {
    uint64_t size = 0;
    dv_header header = {0};
    if (stream->left < sizeof size)
        dv_fail(scope, DV_ERROR_FILE, "it is truncated: %" PRIu64 " bytes cannot hold a header",
                stream->left);
    if (!dv_read_bytes(scope, stream, &size, sizeof size))
        return header;
    if (size > DV_LARGEST_HEADER || size > stream->left) {
        dv_fail(scope, DV_ERROR_FILE,
                "it is %s: its header claims %" PRIu64 " bytes, and %" PRIu64 " follow",
                size > DV_LARGEST_HEADER ? "not safetensors, or past its limit" : "truncated", size,
                stream->left);
        return header;
    }
    char *text = dv_allocate(scope, size + 1);
    if (dv_read_bytes(scope, stream, text, size))
        header = dv_parse_header(scope, text, size);
    dv_deallocate(text, size + 1);
    return header;
}

static int by_place(const void *left, const void *right) {
    const dv_stored_tensor *a = left, *b = right;
    if (a->start != b->start)
        return a->start < b->start ? -1 : 1;
    return a->end != b->end ? (a->end < b->end ? -1 : 1) : strcmp(a->name, b->name);
}

/* Sorts the tensors, which must then fill the `size` bytes after the header. */
static void check_places(dv_scope *scope, dv_header header, uint64_t size) {
    qsort(header.tensors, (size_t)header.tensor_count, sizeof *header.tensors, by_place);
    int64_t end = 0;
    for (int64_t i = 0; i < header.tensor_count; end = header.tensors[i++].end) {
        const dv_stored_tensor *tensor = &header.tensors[i];
        if (tensor->start < end)
            dv_fail(scope, DV_ERROR_FILE, "the tensors '%.200s' and '%.200s' overlap",
                    tensor[-1].name, tensor->name);
        else if (tensor->start > end)
            dv_fail(scope, DV_ERROR_FILE,
                    "there is a gap of %" PRId64 " bytes before tensor '%.200s'",
                    tensor->start - end, tensor->name);
    }
    if ((uint64_t)end != size)
        dv_fail(scope, DV_ERROR_FILE,
                "it %s: its tensors take %" PRId64 " bytes, and %" PRIu64 " follow the header",
                (uint64_t)end > size ? "is truncated" : "has bytes to spare", end, size);
}

static void read_converted(dv_scope *scope, dv_stream *stream, const dv_stored_type *type,
                           dv_tensor *tensor) {
    enum { BLOCK = 1024 };
    uint8_t bytes[BLOCK * sizeof(uint32_t)];
    double values[BLOCK];
    int64_t step = dv_element_sizes[tensor->dtype];
    for (int64_t done = 0; done < tensor->numel; done += BLOCK) {
        int64_t count = tensor->numel - done < BLOCK ? tensor->numel - done : BLOCK;
        if (!dv_read_bytes(scope, stream, bytes, (size_t)(count * type->size)))
            return;
        for (int64_t i = 0; i < count; i++) {
            uint32_t bits = 0;
            for (int byte = 0; byte < type->size; byte++)
                bits |= (uint32_t)bytes[i * type->size + byte] << 8 * byte;
            values[i] = type->decode(bits);
        }
        dv_convert_elements((dv_elements){tensor->data + done * step, step, tensor->dtype},
                            (dv_elements){(char *)values, sizeof *values, DV_FLOAT64}, count);
    }
}

static dv_checkpoint read_checkpoint(dv_scope *scope, dv_stream *stream) {
    dv_header header = read_header(scope, stream);
    if (!header.tensors || !dv_is_usable(scope))
        return (dv_checkpoint){0};
    check_places(scope, header, stream->left);
    dv_named_tensor *tensors = dv_scratch(scope, header.tensor_count, sizeof *tensors);
    for (int64_t i = 0; i < header.tensor_count && dv_is_usable(scope); i++) {
        const dv_stored_tensor *stored = &header.tensors[i];
        dv_tensor *tensor = dv_new_tensor(scope, stored->type->dtype, stored->shape);
        if (tensor && stored->type->decode)
            read_converted(scope, stream, stored->type, tensor);
        else if (tensor)
            dv_read_bytes(scope, stream, tensor->data, (size_t)(stored->end - stored->start));
        tensors[i] = (dv_named_tensor){stored->name, tensor};
    }
    if (!dv_is_usable(scope))
        return (dv_checkpoint){0};
    return (dv_checkpoint){tensors, header.tensor_count, header.metadata, header.metadata_count};
}

dv_checkpoint dv_load_safetensors(dv_scope *scope, const char *path) {
    if (!path)
        dv_fail(scope, DV_ERROR_ARGUMENT, "load_safetensors: 'path' is NULL");
    if (!path || !dv_is_usable(scope))
        return (dv_checkpoint){0};
    dv_stream stream = dv_open_to_read(scope, path);
    dv_checkpoint checkpoint = read_checkpoint(scope, &stream);
    if (stream.file)
        (void)fclose(stream.file);
    dv_explain_error(scope, "load_safetensors: %.400s", path);
    return checkpoint;
}

dv_checkpoint dv_decode_safetensors(dv_scope *scope, dv_bytes bytes) {
    if (!dv_is_usable(scope))
        return (dv_checkpoint){0};
    if (!bytes.data && bytes.size > 0)
        dv_fail(scope, DV_ERROR_ARGUMENT, "the data of 'bytes' is NULL");
    dv_stream stream = {.next = (char *)bytes.data, .left = bytes.size};
    dv_checkpoint checkpoint = read_checkpoint(scope, &stream);
    dv_explain_error(scope, "decode_safetensors");
    return checkpoint;
}

dv_tensor *dv_checkpoint_tensor(dv_scope *scope, dv_checkpoint checkpoint, const char *name) {
    if (!name)
        return dv_fail(scope, DV_ERROR_ARGUMENT, "checkpoint_tensor: 'name' is NULL");
    if (!dv_check_list(scope, checkpoint.tensors, checkpoint.tensor_count, "tensors"))
        return NULL;
    for (int64_t i = 0; i < checkpoint.tensor_count; i++)
        if (checkpoint.tensors[i].name && strcmp(checkpoint.tensors[i].name, name) == 0)
            return checkpoint.tensors[i].tensor;
    return dv_fail(scope, DV_ERROR_ARGUMENT, "checkpoint_tensor: no tensor is named '%.200s'",
                   name);
}
