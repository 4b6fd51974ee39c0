/* What a node keeps of its op's arguments and results. */
#include "engine/call/graph.h"
#include "engine/call/tier.h"
#include "loops/copy.h"

#include <string.h>

static int position_count(const dv_schema *schema) {
    return schema->parameter_count + schema->return_count;
}

static const dv_value *value_at(const dv_invocation *call, int position) {
    int parameter_count = call->op->schema.parameter_count;
    return position < parameter_count ? &call->arguments[position]
                                      : &call->results[position - parameter_count];
}

/* The bytes that a list or a string points to. */
static size_t contents_size(const dv_parameter *parameter, const dv_value *value) {
    if (dv_is_list(parameter))
        return value->ints.count > 0 ? (size_t)value->ints.count * dv_list_item_size(parameter) : 0;
    return parameter->kind == DV_KIND_STRING && value->string ? strlen(value->string) + 1 : 0;
}

static size_t snapshot_size(const dv_tensor *tensor) {
    return sizeof(dv_snapshot) + 2 * (size_t)tensor->rank * sizeof(int64_t);
}

static __attribute__((noinline)) size_t saved_contents_size(const dv_parameter *parameter,
                                                            const dv_value *value) {
    size_t size = dv_carved_size(contents_size(parameter, value));
    dv_tensors tensors = dv_tensors_in(parameter, value);
    for (int64_t item = 0; item < tensors.count; item++)
        size += snapshot_size(tensors.items[item]);
    return size;
}

static bool has_contents(const dv_parameter *parameter) {
    return dv_is_list(parameter) || parameter->kind == DV_KIND_STRING;
}

size_t dv_saved_size(const dv_invocation *call, uint32_t wanted, uint64_t *positions) {
    const dv_schema *schema = &call->op->schema;
    const dv_saved *saved = call->op->derivative->saved;
    int count = position_count(schema);
    size_t size = (size_t)count * sizeof(dv_value);
    uint64_t needed = 0;
    for (int position = 0; position < count; position++) {
        if (!((saved[position].values_for | saved[position].metadata_for) & wanted))
            continue;
        needed |= (uint64_t)1 << position;
        const dv_parameter *parameter = dv_parameter_at(schema, position);
        if (has_contents(parameter))
            size += saved_contents_size(parameter, value_at(call, position));
        else if (parameter->kind == DV_KIND_TENSOR)
            size += snapshot_size(value_at(call, position)->tensor);
    }
    *positions = needed;
    return size;
}

static dv_snapshot *snapshot_metadata(dv_carver *carver, const dv_tensor *tensor) {
    dv_snapshot *snapshot = dv_carve(carver, snapshot_size(tensor));
    dv_tensor *copy = &snapshot->tensor;
    *copy = dv_none_tensor;
    atomic_init(&copy->references, 1);
    copy->dtype = tensor->dtype;
    copy->rank = tensor->rank;
    copy->numel = tensor->numel;
    const int64_t *layout = tensor->sizes;
    int64_t *sizes = copy->sizes = (int64_t *)(snapshot + 1);
    for (int64_t dim = 0, rank = tensor->rank; dim < rank; dim++) {
        sizes[dim] = layout[dim];
        sizes[rank + dim] = layout[rank + dim];
    }
    copy->offset = tensor->offset;
    copy->sparsity = tensor->sparsity;
    copy->is_contiguous = tensor->is_contiguous;
    copy->is_wrapped_number = tensor->is_wrapped_number;
    copy->is_snapshot = true;
    return snapshot;
}

/* A copy of the elements, with the same derivatives. */
static __attribute__((cold)) dv_tensor *unexposed(dv_scope *scope, const dv_tensor *tensor) {
    dv_tensor *copy = tensor->inner ? unexposed(scope, tensor->inner)
                                    : dv_copy_of_elements(scope, tensor, tensor->dtype);
    if (copy && tensor->inner)
        copy = dv_new_batched(scope, copy, tensor->batch_tier);
    if (copy) {
        copy->history = dv_retain_history(tensor->history);
        copy->tangents = dv_retain_tangents(tensor->tangents);
    }
    return copy;
}

static dv_tensor *take_snapshot(dv_scope *scope, dv_node *node, dv_carver *carver,
                                const dv_tensor *tensor, int position, uint32_t wanted) {
    if (tensor == DV_NONE)
        return DV_NONE;
    bool has_elements =
        tensor->storage && (node->op->derivative->saved[position].values_for & wanted);
    const dv_tensor *safe =
        has_elements && dv_is_exposed(tensor->storage) ? unexposed(scope, tensor) : NULL;
    tensor = safe ? safe : tensor;
    dv_snapshot *snapshot = snapshot_metadata(carver, tensor);
    dv_tensor *copy = &snapshot->tensor;
    if (!has_elements)
        return copy;
    atomic_store_explicit(&tensor->storage->is_saved, true, memory_order_relaxed);
    dv_add_reference(&tensor->storage->references);
    copy->storage = tensor->storage;
    copy->data = tensor->data;
    dv_share_kind(copy, tensor);
    copy->tangents = dv_retain_tangents(tensor->tangents);
    snapshot->version = atomic_load_explicit(&tensor->storage->version, memory_order_relaxed);
    snapshot->position = position;
    snapshot->owns_history =
        position < node->op->schema.parameter_count && !(wanted & dv_bit(position));
    copy->history = snapshot->owns_history ? dv_retain_history(tensor->history) : tensor->history;
    snapshot->next = node->snapshots;
    node->snapshots = snapshot;
    node->saves_elements = true;
    return copy;
}

static __attribute__((noinline)) void
save_contents(dv_scope *scope, dv_node *node, dv_carver *carver, int position, uint32_t wanted) {
    const dv_parameter *parameter = dv_parameter_at(&node->op->schema, position);
    dv_value *value = &node->saved[position];
    size_t size = contents_size(parameter, value);
    if (size > 0 && dv_is_list(parameter))
        value->ints.items = memcpy(dv_carve(carver, size), value->ints.items, size);
    else if (size > 0)
        value->string = memcpy(dv_carve(carver, size), value->string, size);

    dv_tensors tensors = dv_tensors_in(parameter, value);
    dv_tensor **items = (dv_tensor **)tensors.items; /* the node's own by now */
    for (int64_t item = 0; item < tensors.count; item++)
        items[item] = take_snapshot(scope, node, carver, items[item], position, wanted);
}

void dv_save_values(dv_scope *scope, dv_node *node, dv_carver *carver, const dv_invocation *call,
                    uint32_t wanted, uint64_t positions) {
    const dv_schema *schema = &call->op->schema;
    size_t size = (size_t)position_count(schema) * sizeof(dv_value);
    node->saved = memset(dv_carve(carver, size), 0, size);
    for (; positions; positions &= positions - 1) {
        int position = __builtin_ctzll(positions);
        const dv_parameter *parameter = dv_parameter_at(schema, position);
        const dv_value *value = value_at(call, position);
        if (dv_is_one_tensor(parameter)) {
            node->saved[position].tensor =
                take_snapshot(scope, node, carver, value->tensor, position, wanted);
            continue;
        }
        node->saved[position] = *value;
        if (has_contents(parameter))
            save_contents(scope, node, carver, position, wanted);
    }
}

void dv_save_result_tangents(dv_node *node, const dv_invocation *call) {
    const dv_schema *schema = &call->op->schema;
    for (int i = 0; i < schema->return_count; i++) {
        dv_tensors results = dv_result_tensors(call, i);
        dv_tensors saved =
            dv_tensors_in(&schema->returns[i], &node->saved[schema->parameter_count + i]);
        for (int64_t item = 0; item < saved.count && item < results.count; item++) {
            if (saved.items[item] && saved.items[item]->storage) {
                saved.items[item]->tangents = dv_retain_tangents(results.items[item]->tangents);
                dv_clear_tangents_on_close(saved.items[item]->tangents);
            }
        }
    }
}

const char *dv_saved_name(const dv_node *node, const dv_snapshot *snapshot) {
    const char *name = dv_parameter_at(&node->op->schema, snapshot->position)->name;
    return name && *name ? name : "result";
}

/* Where the elements are, if the storage has been exposed since they were saved; else NULL. */
static dv_storage *pristine_storage(const dv_snapshot *snapshot) {
    dv_storage *pristine = snapshot->tensor.storage->pristine;
    return pristine && pristine->version == snapshot->version ? pristine : NULL;
}

/* Also finds whether any must be read from another storage. */
static bool check_unchanged(dv_scope *scope, const dv_node *node, uint32_t wanted,
                            uint64_t positions, bool *has_moved) {
    for (const dv_snapshot *snapshot = node->snapshots; snapshot; snapshot = snapshot->next) {
        const dv_storage *storage = snapshot->tensor.storage;
        if (storage->version == snapshot->version && !storage->pristine)
            continue;
        if (pristine_storage(snapshot) && dv_is_ordinary(&snapshot->tensor)) {
            *has_moved = true;
            continue;
        }
        if ((dv_version_of(&snapshot->tensor) == snapshot->version &&
             !pristine_storage(snapshot)) ||
            !(node->op->derivative->saved[snapshot->position].values_for & wanted) ||
            !(positions >> snapshot->position & 1))
            continue;
        dv_fail(scope, DV_ERROR_AUTOGRAD,
                "the saved tensor '%s', %s, was changed in place after the op ran; change a clone, "
                "or use the op that is not in place",
                dv_saved_name(node, snapshot), dv_describe(&snapshot->tensor).text);
        return false;
    }
    return true;
}

/* Recorded ops and tangents may outlive the node, so they need tensors of their own. */
static dv_tensor *restore(dv_scope *scope, dv_tensor *snapshot, const void *context) {
    (void)context;
    if (!snapshot->storage)
        return snapshot;
    dv_storage *pristine = pristine_storage((const dv_snapshot *)snapshot);
    dv_tensor *tensor = pristine
                            ? dv_new_header(scope, pristine, snapshot->dtype, dv_sizes_of(snapshot),
                                            dv_strides_of(snapshot), snapshot->offset)
                            : dv_new_alias(scope, snapshot);
    if (!tensor)
        return NULL;
    tensor->history = dv_retain_history(snapshot->history);
    tensor->tangents = dv_retain_tangents(snapshot->tangents);
    tensor->is_wrapped_number = snapshot->is_wrapped_number;
    return tensor;
}

static dv_tensor *stand_in(dv_scope *scope, dv_tensor *snapshot, const void *context) {
    (void)context;
    return snapshot->storage ? dv_symbolic_zero(scope, snapshot->dtype, dv_sizes_of(snapshot))
                             : snapshot;
}

bool dv_load_saved(dv_scope *scope, const dv_node *node, uint32_t wanted, uint64_t positions,
                   dv_value *in) {
    bool restores = positions && node->snapshots && dv_is_differentiating(scope);
    if (positions && !check_unchanged(scope, node, wanted, positions, &restores))
        return false;
    const dv_schema *schema = &node->op->schema;
    dv_tensor_map *map = restores ? restore : positions ? NULL : stand_in;
    memcpy(in, node->saved, (size_t)position_count(schema) * sizeof *in);
    for (int position = 0; map && position < position_count(schema); position++)
        in[position] =
            dv_map_tensors(scope, dv_parameter_at(schema, position), in[position], map, NULL);
    return dv_is_usable(scope);
}
