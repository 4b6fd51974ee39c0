#include "transforms/checkpoint/recipe.h"

#include "heap/memory.h"
#include "transforms/transforms.h"
#include "transforms/vmap/vmap.h"

#include <inttypes.h>
#include <string.h>

void dv_release_recipe(dv_recipe *recipe) {
    while (recipe && dv_remove_reference(&recipe->references)) {
        dv_recipe *base = recipe->base;
        if (!base && recipe->given.release)
            recipe->given.release(recipe->given.context);
        dv_deallocate(recipe, recipe->attachment.size);
        recipe = base;
    }
}

static void release_attachment(dv_attachment *attachment) {
    dv_release_recipe((dv_recipe *)attachment);
}

static dv_recipe *new_recipe(dv_scope *scope, dv_function *run, dv_recipe *base, size_t bytes) {
    if (bytes > PTRDIFF_MAX)
        dv_fail(scope, DV_ERROR_ARGUMENT, "no context has %zu bytes", bytes);
    dv_recipe *recipe = dv_is_usable(scope) ? dv_allocate(scope, sizeof *recipe + bytes) : NULL;
    if (!recipe)
        return NULL;
    *recipe = (dv_recipe){
        .attachment = {.size = sizeof *recipe + bytes, .release = release_attachment},
        .references = 1,
        .run = run,
        .base = base,
        .output_count = -1,
    };
    if (base)
        dv_add_reference(&base->references);
    return recipe;
}

dv_tensors dv_run_recipe(dv_scope *scope, dv_recipe *recipe, dv_tensors inputs) {
    dv_tensors outputs = dv_apply_function(scope, recipe->run, recipe, inputs);
    if (recipe->output_count < 0)
        recipe->output_count = outputs.count;
    else if (outputs.count != recipe->output_count)
        dv_fail(scope, DV_ERROR_AUTOGRAD,
                "the function returned %" PRId64 " tensors at first, but now %" PRId64,
                recipe->output_count, outputs.count);
    return dv_is_usable(scope) ? outputs : DV_EMPTY(dv_tensors);
}

dv_tensors dv_map_list(dv_scope *scope, dv_tensors tensors, dv_tensor_map *map,
                       const void *context) {
    static const dv_parameter list = {.flags = DV_PARAMETER_LIST};
    if (dv_is_usable(scope))
        tensors =
            dv_map_tensors(scope, &list, (dv_value){.tensors = tensors}, map, context).tensors;
    return dv_is_usable(scope) ? tensors : DV_EMPTY(dv_tensors);
}

/* ---- The caller's function ---- */

static dv_tensors run_function(dv_scope *scope, dv_tensors inputs, void *context) {
    dv_recipe *recipe = context;
    bool is_first = recipe->output_count < 0;
    dv_generator before = *scope->generator;
    if (!is_first)
        *scope->generator = recipe->given.generator;
    dv_tensors outputs =
        dv_apply_function(scope, recipe->given.function, recipe->given.context, inputs);
    if (is_first)
        recipe->given.generator = dv_as_started(scope, before);
    else
        *scope->generator = before;
    return outputs;
}

dv_recipe *dv_recipe_of_function(dv_scope *scope, dv_function *function, void *context,
                                 size_t context_size, void (*release)(void *context)) {
    if (context_size > 0 && !context)
        dv_fail(scope, DV_ERROR_ARGUMENT, "'context' has a size, but is NULL");
    dv_recipe *recipe = new_recipe(scope, run_function, NULL, context_size);
    if (!recipe)
        return NULL;
    if (context && context_size > 0)
        context = memcpy(recipe->bytes, context, context_size);
    recipe->given.function = function;
    recipe->given.context = context;
    recipe->given.release = release;
    return recipe;
}

/* ---- Its transforms ---- */

/* Cuts a tensor off from its history, but not from its tangents. */
static dv_tensor *restarted(dv_scope *scope, dv_tensor *tensor, const void *context) {
    (void)context;
    dv_tensor *alias = dv_new_alias(scope, tensor);
    if (!alias)
        return NULL;
    alias->is_wrapped_number = tensor->is_wrapped_number;
    alias->tangents = dv_retain_tangents(tensor->tangents);
    return dv_set_requires_grad(scope, alias, dv_requires_grad(tensor));
}

/* In grad mode the inputs are already apart from the rest of the graph, and from each other: they
 * are, or come from, the leaves of a first run or of an enclosing vjp. */
static dv_tensors run_vjp(dv_scope *scope, dv_tensors given, void *context) {
    dv_recipe *base = ((dv_recipe *)context)->base;
    dv_tensors inputs = {given.items, given.count - base->output_count};
    dv_tensor *const *all_seeds = given.items + inputs.count;
    bool creates_graph = dv_set_grad_enabled(scope, true);
    if (!creates_graph)
        inputs = dv_map_list(scope, inputs, restarted, NULL);
    dv_tensors outputs = dv_run_recipe(scope, base, inputs);

    dv_tensor **roots = dv_scratch(scope, 2 * given.count + inputs.count, sizeof(dv_tensor *));
    if (!roots)
        return DV_EMPTY(dv_tensors);
    dv_tensor **seeds = roots + outputs.count;
    dv_tensor **leaves = seeds + outputs.count;
    dv_tensor **found = leaves + inputs.count;
    dv_tensor **gradients = found + inputs.count;
    int64_t root_count = 0, leaf_count = 0;
    for (int64_t i = 0; i < outputs.count; i++) {
        if (all_seeds[i] != DV_NONE && !dv_is_symbolic_zero(all_seeds[i])) {
            roots[root_count] = outputs.items[i];
            seeds[root_count++] = all_seeds[i];
        }
    }
    for (int64_t i = 0; i < inputs.count; i++)
        if (dv_requires_grad(inputs.items[i]))
            leaves[leaf_count++] = inputs.items[i];
    if (dv_grad(scope, (dv_tensors){roots, root_count}, (dv_tensors){leaves, leaf_count},
                (dv_tensors){seeds, root_count}, creates_graph ? DV_CREATE_GRAPH : 0,
                found) != DV_OK)
        return DV_EMPTY(dv_tensors);
    for (int64_t i = 0; i < inputs.count; i++)
        gradients[i] = dv_requires_grad(inputs.items[i]) ? *found++ : DV_NONE;
    return (dv_tensors){gradients, inputs.count};
}

dv_recipe *dv_recipe_of_vjp(dv_scope *scope, dv_recipe *base) {
    return new_recipe(scope, run_vjp, base, 0);
}

static dv_tensor *tangent_of(dv_scope *tier, dv_tensor *tensor, const void *context) {
    (void)context;
    return dv_tangent(tier, tensor);
}

static dv_tensors run_jvp(dv_scope *scope, dv_tensors given, void *context) {
    int64_t count = given.count / 2;
    dv_scope *tier = dv_jvp_open(scope);
    dv_tensor **duals = dv_scratch(tier, count, sizeof(dv_tensor *));
    for (int64_t i = 0; duals && i < count; i++) {
        dv_tensor *primal = given.items[i], *tangent = given.items[count + i];
        bool moves = tangent != DV_NONE && !dv_is_symbolic_zero(tangent);
        duals[i] = moves ? dv_dual(tier, primal, tangent) : primal;
    }
    dv_tensors outputs =
        dv_run_recipe(tier, ((dv_recipe *)context)->base, (dv_tensors){duals, count});
    outputs = dv_own_tensors(scope, dv_map_list(tier, outputs, tangent_of, NULL));
    dv_scope_close(tier);
    return outputs;
}

dv_recipe *dv_recipe_of_jvp(dv_scope *scope, dv_recipe *base) {
    return new_recipe(scope, run_jvp, base, 0);
}

/* A sample may have been made a leaf inside its tier, which nothing outside that shows. */
enum { SHARED, BATCHED, BATCHED_WITH_HISTORY };

static dv_tensor *unbatched(dv_scope *tier, dv_tensor *tensor, const void *context) {
    (void)context;
    return dv_unbatch(tier, tensor, 0);
}

static dv_tensors run_vmap(dv_scope *scope, dv_tensors inputs, void *context) {
    const dv_recipe *recipe = context;
    const uint8_t *roles = (const uint8_t *)recipe->bytes;
    dv_scope *tier = dv_vmap_open(scope, recipe->batch.size, recipe->batch.flags);
    dv_tensor **samples = dv_scratch(tier, inputs.count, sizeof(dv_tensor *));
    for (int64_t i = 0; samples && i < inputs.count; i++) {
        samples[i] = roles[i] == SHARED ? inputs.items[i] : dv_batch(tier, inputs.items[i], 0);
        if (roles[i] == BATCHED_WITH_HISTORY)
            dv_set_requires_grad(tier, samples[i], true);
    }
    dv_tensors outputs = dv_run_recipe(tier, recipe->base, (dv_tensors){samples, inputs.count});
    outputs = dv_own_tensors(scope, dv_map_list(tier, outputs, unbatched, NULL));
    dv_scope_close(tier);
    return outputs;
}

dv_recipe *dv_recipe_of_vmap(dv_scope *scope, dv_recipe *base, dv_tensors inputs,
                             const dv_batch_tier *batch) {
    dv_recipe *recipe = new_recipe(scope, run_vmap, base, (size_t)inputs.count);
    if (!recipe)
        return NULL;
    recipe->batch.size = batch->size;
    recipe->batch.flags = batch->flags;
    recipe->output_count = base->output_count;
    for (int64_t i = 0; i < inputs.count; i++)
        ((uint8_t *)recipe->bytes)[i] = !dv_is_batched_at(inputs.items[i], batch) ? SHARED
                                        : dv_requires_grad(inputs.items[i]) ? BATCHED_WITH_HISTORY
                                                                            : BATCHED;
    return recipe;
}
