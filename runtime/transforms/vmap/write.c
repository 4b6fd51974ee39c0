/* Storing the result of an in-place op while a vmap is open. */
#include "engine/call/ops.h"
#include "transforms/vmap/vmap.h"

/* A tensor, then its views, as far as the scopes inside a tier hold them. */
typedef struct {
    dv_tensor **members;
    int64_t count;
    long references; /* that those scopes have to them */
} family;

static void add_reference(family *found, dv_tensor *member) {
    int64_t place = 0;
    while (place < found->count && found->members[place] != member)
        place++;
    if (place == found->count)
        found->members[found->count++] = member;
    found->references++;
}

static family find_family(dv_scope *scope, const dv_batch_tier *batch, dv_tensor *root) {
    /* Each member has a reference to the storage. */
    family found = {dv_scratch(scope, atomic_load(&root->storage->references), sizeof(dv_tensor *)),
                    1, 0};
    if (!found.members)
        return (family){0};
    found.members[0] = root;
    for (const dv_scope *at = scope; at; at = &at->own_batch == batch ? NULL : at->parent)
        for (int64_t i = 0; i < at->owned_count; i++)
            if (at->owned[i] && (at->owned[i] == root || at->owned[i]->base == root))
                add_reference(&found, at->owned[i]);
    return found;
}

/* Whether nothing else can see the elements. In a loop, each sample would then have its own. */
static bool is_local(family found) {
    const dv_tensor *root = found.members[0];
    long references = 0;
    for (int64_t i = 0; i < found.count; i++) {
        if (!dv_is_ordinary(found.members[i]) || found.members[i]->dtype != root->dtype)
            return false;
        references += atomic_load(&found.members[i]->references);
    }
    return root->is_contiguous && root->offset == 0 &&
           atomic_load(&root->storage->references) == found.count &&
           references == found.references + found.count - 1;
}

/* Gives each sample a copy of the root, and views of that. */
static void widen(dv_scope *scope, const dv_batch_tier *batch, family found) {
    dv_tensor *root = found.members[0];
    dv_tensor **inner = dv_scratch(scope, found.count, sizeof(dv_tensor *));
    dv_open_tiers tiers = dv_step_outside(scope, batch);
    for (int64_t i = 0; inner && i < found.count; i++) {
        const dv_tensor *member = found.members[i];
        dv_ints shape = dv_joined_shapes(scope, DV_SHAPE(batch->size), dv_shape(member));
        dv_ints strides = dv_joined_shapes(scope, DV_INTS(root->numel), dv_strides(member));
        inner[i] = i == 0 ? dv_recorded_copy(scope, dv_all_samples(scope, root, batch))
                          : dv_strided_view(scope, inner[0], shape, strides, member->offset);
    }
    dv_step_back(scope, tiers);
    for (int64_t i = 0; inner && i < found.count && dv_is_usable(scope); i++)
        dv_become_batched(found.members[i], inner[i], batch->number);
}

static void widen_to_hold(dv_scope *scope, dv_tensor *target, const dv_tensor *values) {
    const dv_batch_tier *batch = dv_find_batch_tier(scope, values->batch_tier);
    family found = find_family(scope, batch, target->base ? target->base : target);
    if (found.count > 0 && values->inner->batch_tier == 0 && is_local(found))
        widen(scope, batch, found);
    else
        dv_fail(scope, DV_ERROR_ARGUMENT,
                "the samples of a vmap share 'self', but each has its own result; use the op that "
                "is not in place");
}

void dv_write_under_vmap(dv_scope *scope, dv_tensor *target, dv_tensor *values) {
    if (!dv_is_usable(scope))
        return;
    if (dv_find_batch_tier(scope, atomic_load(&target->storage->frozen_by)))
        dv_fail(scope, DV_ERROR_UNSUPPORTED,
                "'self' shares its elements with a view that vmap had to copy; clone it first");
    else if (values->batch_tier > target->batch_tier)
        widen_to_hold(scope, target, values);
    if (target->kind != DV_BATCHED) {
        dv_copy_elements(scope, target, values);
        return;
    }
    const dv_batch_tier *batch = dv_find_batch_tier(scope, target->batch_tier);
    dv_open_tiers tiers = dv_step_outside(scope, batch);
    dv_recorded_write(scope, target->inner,
                      dv_is_batched_at(values, batch) ? values->inner : values);
    dv_step_back(scope, tiers);
}
