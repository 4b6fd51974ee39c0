/* Writing safetensors. The same checkpoint always gives the same bytes. */
#include "extras/exchange/files.h"
#include "extras/exchange/format.h"
#include "heap/tensor.h"

#include <inttypes.h>

enum { WIDEST_ELEMENT = 8 };

static bool check_tensor(dv_scope *scope, dv_named_tensor named, int64_t index) {
    if (dv_check_has_elements(scope, named.tensor, "tensor") &&
        !dv_stored_type_of(named.tensor->dtype))
        dv_fail(scope, DV_ERROR_UNSUPPORTED, "the format has no %s; save its view_as_real instead",
                dv_dtype_name(named.tensor->dtype));
    return dv_explain_error(scope, "tensor %" PRId64 ", '%.200s'", index,
                            named.name ? named.name : "") == DV_OK;
}

typedef struct {
    dv_bytes header;
    const dv_stored_tensor *tensors;
    int64_t count, data_size;
} layout;

/* Wider elements come first, here and in write_checkpoint, so that all are aligned. */
static layout lay_out(dv_scope *scope, dv_checkpoint checkpoint) {
    int64_t count = checkpoint.tensor_count, end = 0;
    bool is_valid =
        dv_check_list(scope, checkpoint.tensors, count, "tensors") &&
        dv_check_list(scope, checkpoint.metadata, checkpoint.metadata_count, "metadata");
    for (int64_t i = 0; is_valid && i < count; i++)
        is_valid = check_tensor(scope, checkpoint.tensors[i], i);
    dv_stored_tensor *tensors = is_valid ? dv_scratch(scope, count, sizeof *tensors) : NULL;
    if (!tensors)
        return (layout){0};
    for (int size = WIDEST_ELEMENT; size > 0; size /= 2) {
        for (int64_t i = 0; i < count; i++) {
            dv_tensor *tensor = checkpoint.tensors[i].tensor;
            if (dv_element_sizes[tensor->dtype] != size)
                continue;
            tensors[i] =
                (dv_stored_tensor){checkpoint.tensors[i].name, dv_stored_type_of(tensor->dtype),
                                   dv_sizes_of(tensor),        end,
                                   end + tensor->numel * size, tensor};
            end = tensors[i].end;
            if (end > PTRDIFF_MAX / 2) {
                dv_fail(scope, DV_ERROR_ARGUMENT, "the tensors are too large for one file");
                return (layout){0};
            }
        }
    }
    dv_header header = {tensors, count, checkpoint.metadata, checkpoint.metadata_count};
    return (layout){dv_format_header(scope, header), tensors, count, end};
}

static void write_checkpoint(dv_scope *scope, dv_stream *stream, const layout *plan) {
    dv_write_bytes(scope, stream, plan->header.data, plan->header.size);
    for (int size = WIDEST_ELEMENT; size > 0; size /= 2) {
        for (int64_t i = 0; i < plan->count && dv_is_usable(scope); i++) {
            const dv_stored_tensor *stored = &plan->tensors[i];
            if (stored->type->size != size)
                continue;
            dv_frame frame = dv_enter_frame(scope);
            const dv_tensor *packed = dv_packed(scope, stored->tensor, stored->type->dtype);
            dv_write_bytes(scope, stream, dv_data(packed), (size_t)(stored->end - stored->start));
            dv_leave_frame(scope, &frame, 0);
        }
    }
}

dv_status dv_save_safetensors(dv_scope *scope, const char *path, dv_checkpoint checkpoint) {
    if (!path)
        dv_fail(scope, DV_ERROR_ARGUMENT, "save_safetensors: 'path' is NULL");
    if (!path || !dv_is_usable(scope))
        return dv_scope_status(scope);
    dv_frame frame = dv_enter_frame(scope);
    layout plan = lay_out(scope, checkpoint);
    if (dv_is_usable(scope)) {
        dv_replacement replacement = dv_start_replacement(scope, path);
        write_checkpoint(scope, &replacement.stream, &plan);
        dv_finish_replacement(scope, replacement);
    }
    dv_leave_frame(scope, &frame, 0);
    return dv_explain_error(scope, "save_safetensors: %.400s", path);
}

dv_bytes dv_encode_safetensors(dv_scope *scope, dv_checkpoint checkpoint) {
    if (!dv_is_usable(scope))
        return (dv_bytes){0};
    layout plan = lay_out(scope, checkpoint);
    size_t size = plan.header.size + (size_t)plan.data_size;
    char *bytes = dv_scratch(scope, (int64_t)size, 1);
    write_checkpoint(scope, &(dv_stream){.next = bytes}, &plan);
    if (dv_explain_error(scope, "encode_safetensors") != DV_OK)
        return (dv_bytes){0};
    return (dv_bytes){bytes, size};
}
