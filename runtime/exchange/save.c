/* Writing safetensors. The same checkpoint always gives the same bytes. */
#include "exchange/files.h"
#include "exchange/format.h"
#include "tensor/tensor.h"

#include <inttypes.h>

enum { WIDEST_ELEMENT = 8 };

static dv_stored_tensor describe(dv_scope *scope, dv_named_tensor named, int64_t index) {
    dv_stored_tensor stored = {named.name, .tensor = named.tensor};
    if (dv_check_has_elements(scope, named.tensor, "tensor")) {
        stored.type = dv_stored_type_of(named.tensor->dtype);
        stored.shape = dv_sizes_of(named.tensor);
        if (!stored.type)
            dv_fail(scope, DV_ERROR_UNSUPPORTED,
                    "the format has no %s; save its view_as_real instead",
                    dv_dtype_name(named.tensor->dtype));
    }
    dv_explain_error(scope, "tensor %" PRId64 ", '%.200s'", index, named.name ? named.name : "");
    return stored;
}

typedef struct {
    dv_header header;
    dv_bytes text;
    int64_t data_size;
} layout;

/* Wider elements come first, here and in write_checkpoint, so that all are aligned. */
static layout lay_out(dv_scope *scope, dv_checkpoint checkpoint) {
    layout plan = {{NULL, checkpoint.tensor_count, checkpoint.metadata, checkpoint.metadata_count}, .data_size = 0};
    if (!dv_check_list(scope, checkpoint.tensors, checkpoint.tensor_count, "tensors") ||
        !dv_check_list(scope, checkpoint.metadata, checkpoint.metadata_count, "metadata"))
        return plan;
    dv_stored_tensor *tensors = dv_scratch(scope, checkpoint.tensor_count, sizeof *tensors);
    for (int64_t i = 0; i < checkpoint.tensor_count && dv_is_usable(scope); i++)
        tensors[i] = describe(scope, checkpoint.tensors[i], i);
    for (int size = WIDEST_ELEMENT; size > 0; size /= 2) {
        for (int64_t i = 0; i < checkpoint.tensor_count && dv_is_usable(scope); i++) {
            if (tensors[i].type->size != size)
                continue;
            tensors[i].start = plan.data_size;
            tensors[i].end = plan.data_size += tensors[i].tensor->numel * size;
            if (plan.data_size > PTRDIFF_MAX / 2)
                dv_fail(scope, DV_ERROR_ARGUMENT, "the tensors are too large for one file");
        }
    }
    plan.header.tensors = tensors;
    if (dv_is_usable(scope))
        plan.text = dv_format_header(scope, plan.header);
    return plan;
}

static void write_checkpoint(dv_scope *scope, dv_stream *stream, const layout *plan) {
    dv_write_bytes(scope, stream, plan->text.data, plan->text.size);
    for (int size = WIDEST_ELEMENT; size > 0; size /= 2) {
        for (int64_t i = 0; i < plan->header.tensor_count && dv_is_usable(scope); i++) {
            const dv_stored_tensor *stored = &plan->header.tensors[i];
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
    size_t size = plan.text.size + (size_t)plan.data_size;
    char *bytes = dv_scratch(scope, (int64_t)size, 1);
    write_checkpoint(scope, &(dv_stream){.next = bytes}, &plan);
    if (dv_explain_error(scope, "encode_safetensors") != DV_OK)
        return (dv_bytes){0};
    return (dv_bytes){bytes, size};
}
