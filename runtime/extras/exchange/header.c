/* The JSON of a safetensors file. Only this file uses Jansson. */
#include "extras/exchange/format.h"
#include "heap/tensor.h"

#include <inttypes.h>
#include <jansson.h>
#include <string.h>

#define DAMAGED(scope, ...) dv_fail(scope, DV_ERROR_FILE, __VA_ARGS__)

static const char metadata_key[] = "__metadata__";

/* ---- Reading ---- */

static const char *copy_of(dv_scope *scope, const char *text) {
    return dv_scratch_copy(scope, text, (int64_t)strlen(text) + 1, 1);
}

static dv_ints read_counts(dv_scope *scope, const json_t *entry, const char *key) {
    const json_t *list = json_object_get(entry, key);
    int64_t count = (int64_t)json_array_size(list);
    int64_t *items = dv_scratch(scope, count, sizeof *items);
    bool is_valid = json_is_array(list);
    for (int64_t i = 0; items && is_valid && i < count; i++) {
        const json_t *item = json_array_get(list, (size_t)i);
        items[i] = json_integer_value(item);
        is_valid = json_is_integer(item) && items[i] >= 0;
    }
    if (!is_valid)
        DAMAGED(scope, "'%s' must be a list of integers that are not negative", key);
    return dv_is_usable(scope) ? (dv_ints){items, count} : DV_EMPTY(dv_ints);
}

static void read_tensor(dv_scope *scope, const json_t *entry, dv_stored_tensor *tensor) {
    const char *type = json_string_value(json_object_get(entry, "dtype"));
    tensor->type = type ? dv_stored_type_named(type) : NULL;
    if (!type)
        DAMAGED(scope, "it must be an object whose 'dtype' is a string");
    else if (!tensor->type)
        dv_fail(scope, DV_ERROR_UNSUPPORTED, "derivc has no dtype for '%.32s'", type);
    tensor->shape = read_counts(scope, entry, "shape");
    dv_ints offsets = read_counts(scope, entry, "data_offsets");
    if (!tensor->type || offsets.count != 2 || offsets.items[0] > offsets.items[1]) {
        DAMAGED(scope, "'data_offsets' must be a start and an end, but is %s",
                dv_describe_ints(offsets).text);
        return;
    }
    tensor->start = offsets.items[0];
    tensor->end = offsets.items[1];
    int64_t size = dv_checked_numel(scope, tensor->type->dtype, tensor->shape) * tensor->type->size;
    if (size != tensor->end - tensor->start)
        DAMAGED(scope, "%s%s takes %" PRId64 " bytes, but 'data_offsets' is %s", type,
                dv_describe_ints(tensor->shape).text, size, dv_describe_ints(offsets).text);
}

static void read_metadata(dv_scope *scope, json_t *object, dv_header *header) {
    if (!json_is_object(object) && !json_is_null(object))
        DAMAGED(scope, "'%s' must be an object", metadata_key);
    dv_metadata_item *items = dv_scratch(scope, (int64_t)json_object_size(object), sizeof *items);
    header->metadata = items;
    const char *key;
    json_t *value;
    json_object_foreach(object, key, value) {
        if (!json_is_string(value))
            DAMAGED(scope, "the metadata '%.200s' must be a string", key);
        if (!dv_is_usable(scope))
            return;
        items[header->metadata_count++] =
            (dv_metadata_item){copy_of(scope, key), copy_of(scope, json_string_value(value))};
    }
}

static json_t *read_object(dv_scope *scope, const char *text, size_t size) {
    json_error_t error = {0};
    json_t *root = json_loadb(text, size, JSON_REJECT_DUPLICATES, &error);
    enum json_error_code code = json_error_code(&error);
    if (root && !json_is_object(root))
        DAMAGED(scope, "the header is not a JSON object");
    else if (!root && (code == json_error_out_of_memory || !*error.text))
        dv_fail(scope, DV_ERROR_MEMORY, "out of memory for the header");
    else if (code == json_error_null_character || code == json_error_null_byte_in_key)
        dv_fail(scope, DV_ERROR_UNSUPPORTED, "a string in the header holds a NUL character");
    else if (!root)
        DAMAGED(scope, "the header is not valid JSON, at its byte %d: %s", error.position,
                error.text);
    return root;
}

dv_header dv_parse_header(dv_scope *scope, const char *text, size_t size) {
    json_t *root = read_object(scope, text, size);
    dv_header header = {
        .tensors = dv_scratch(scope, (int64_t)json_object_size(root), sizeof *header.tensors)};
    const char *name;
    json_t *entry;
    json_object_foreach(root, name, entry) {
        if (!dv_is_usable(scope))
            break;
        if (strcmp(name, metadata_key) == 0) {
            read_metadata(scope, entry, &header);
            continue;
        }
        dv_stored_tensor *tensor = &header.tensors[header.tensor_count++];
        *tensor = (dv_stored_tensor){.name = copy_of(scope, name)};
        read_tensor(scope, entry, tensor);
        dv_explain_error(scope, "tensor '%.200s'", name);
    }
    json_decref(root);
    return header;
}

/* ---- Writing ---- */

/* Fails unless `text`, the `index`-th of its `role`, can be a JSON string. */
static bool check_text(dv_scope *scope, const char *text, const char *role, int64_t index) {
    json_error_t error = {0};
    json_t *string = json_pack_ex(&error, 0, "s", text);
    json_decref(string);
    if (!string && (!text || json_error_code(&error) == json_error_invalid_utf8))
        dv_fail(scope, DV_ERROR_ARGUMENT, "%s %" PRId64 " is %s", role, index,
                text ? "not valid UTF-8" : "NULL");
    return dv_is_usable(scope);
}

/* Takes `value` over. It is NULL if memory ran out. */
static void add_member(dv_scope *scope, json_t *object, const char *key, json_t *value) {
    if (json_object_get(object, key))
        dv_fail(scope, DV_ERROR_ARGUMENT, "the name '%.200s' is given twice", key);
    if (json_object_set_new(object, key, value) != 0)
        dv_fail(scope, DV_ERROR_MEMORY, "out of memory for the header");
}

static json_t *metadata_object(dv_scope *scope, dv_header header) {
    json_t *object = json_object();
    for (int64_t i = 0; i < header.metadata_count; i++) {
        dv_metadata_item item = header.metadata[i];
        if (check_text(scope, item.key, "metadata key", i) &&
            check_text(scope, item.value, "metadata value", i))
            add_member(scope, object, item.key, json_string(item.value));
    }
    /* Hugging Face's loaders look for this, and the layouts here are PyTorch's. */
    if (!json_object_get(object, "format"))
        add_member(scope, object, "format", json_string("pt"));
    return object;
}

static json_t *tensor_object(dv_scope *scope, const dv_stored_tensor *tensor) {
    json_t *shape = json_array();
    for (int64_t dim = 0; dim < tensor->shape.count; dim++)
        if (json_array_append_new(shape, json_integer(tensor->shape.items[dim])) != 0)
            dv_fail(scope, DV_ERROR_MEMORY, "out of memory for the header");
    return json_pack("{s:s, s:o, s:[I, I]}", "dtype", tensor->type->name, "shape", shape,
                     "data_offsets", (json_int_t)tensor->start, (json_int_t)tensor->end);
}

static dv_bytes framed(dv_scope *scope, const json_t *root) {
    size_t length = json_dumpb(root, NULL, 0, JSON_COMPACT);
    uint64_t size = (length + 7) / 8 * 8;
    if (size > DV_LARGEST_HEADER)
        dv_fail(scope, DV_ERROR_ARGUMENT, "the header would have %zu bytes, and the limit is %d",
                length, DV_LARGEST_HEADER);
    char *bytes = dv_scratch(scope, (int64_t)(sizeof size + size), 1);
    if (!bytes)
        return (dv_bytes){0};
    memcpy(bytes, &size, sizeof size);
    memset(bytes + sizeof size, ' ', size);
    if (length == 0 || json_dumpb(root, bytes + sizeof size, size, JSON_COMPACT) != length)
        dv_fail(scope, DV_ERROR_MEMORY, "out of memory for the header");
    return (dv_bytes){bytes, sizeof size + size};
}

dv_bytes dv_format_header(dv_scope *scope, dv_header header) {
    json_t *root = json_object();
    add_member(scope, root, metadata_key, metadata_object(scope, header));
    for (int64_t i = 0; i < header.tensor_count; i++) {
        const dv_stored_tensor *tensor = &header.tensors[i];
        if (!check_text(scope, tensor->name, "the name of tensor", i))
            break;
        if (strcmp(tensor->name, metadata_key) == 0)
            dv_fail(scope, DV_ERROR_ARGUMENT, "the format reserves the name '%s'", metadata_key);
        add_member(scope, root, tensor->name, tensor_object(scope, tensor));
    }
    dv_bytes bytes = framed(scope, root);
    json_decref(root);
    return bytes;
}
