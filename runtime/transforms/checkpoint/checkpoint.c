/* Running a recipe on leaves of its own, and recording one node in place of the graph that gives.
 */
#include <derivc/checkpoint.h>

#include "engine/backward/schedule.h"
#include "engine/call/dispatch.h"
#include "engine/call/graph.h"
#include "engine/call/ops.h"
#include "engine/call/tangent.h"
#include "engine/call/tier.h"
#include "transforms/checkpoint/recipe.h"
#include "transforms/transforms.h"
#include "transforms/vmap/vmap.h"

#include <inttypes.h>

static dv_tensors checkpoint(dv_scope *scope, dv_recipe *recipe, dv_tensors inputs);

/* ---- The op that a node stands for ---- */

/* What its formulas get: the arguments, the result, and then its gradient or their tangents. */
enum { RECIPE, INPUTS, OUTPUTS, SEEDS, INPUT_TANGENTS };

static dv_recipe *recipe_in(const dv_value *in) {
    return (dv_recipe *)in[RECIPE].string;
}

/* Takes over the reference to the recipe. */
static dv_tensors checkpoint_on_both(dv_scope *scope, dv_recipe *recipe, dv_tensors first,
                                     dv_tensors second) {
    dv_tensors both = {NULL, first.count + second.count};
    dv_tensor **items = dv_scratch(scope, both.count, sizeof(dv_tensor *));
    for (int64_t i = 0; items && i < both.count; i++)
        items[i] = i < first.count ? first.items[i] : second.items[i - first.count];
    both.items = items;
    dv_tensors outputs = items ? checkpoint(scope, recipe, both) : DV_EMPTY(dv_tensors);
    dv_release_recipe(recipe);
    return outputs;
}

/* The first run was not inside the tiers from `batch` out to the recipe's, such as that of a
 * Jacobian's rows, so their samples must not draw numbers of their own. */
static dv_tensors pull_back(dv_scope *scope, const dv_value *in, dv_batch_tier *batch) {
    if (!batch || batch->number <= recipe_in(in)->batch_tier)
        return checkpoint_on_both(scope, dv_recipe_of_vjp(scope, recipe_in(in)), in[INPUTS].tensors,
                                  in[SEEDS].tensors);
    unsigned flags = batch->flags;
    batch->flags |= DV_SAME_RANDOMNESS;
    dv_tensors gradients = pull_back(scope, in, (dv_batch_tier *)batch->outer);
    batch->flags = flags;
    return gradients;
}

static void backward(dv_scope *scope, const dv_value *in, dv_value *out) {
    out[INPUTS].tensors = pull_back(scope, in, (dv_batch_tier *)scope->batch);
}

static void tangent(dv_scope *scope, const dv_value *in, dv_value *out) {
    out[0].tensors = checkpoint_on_both(scope, dv_recipe_of_jvp(scope, recipe_in(in)),
                                        in[INPUTS].tensors, in[INPUT_TANGENTS].tensors);
}

static const dv_parameter positions[] = {
    [RECIPE] = {.name = "function", .kind = DV_KIND_PLACEMENT},
    [INPUTS] = {.name = "inputs",
                .flags = DV_PARAMETER_LIST | DV_PARAMETER_OPTIONAL_ITEMS | DV_PARAMETER_SPARSE},
    [OUTPUTS] = {.name = "outputs", .flags = DV_PARAMETER_LIST | DV_PARAMETER_OPTIONAL_ITEMS},
};

static const dv_derivative entry = {
    .node_name = "CheckpointBackward",
    .inputs = 1 << INPUTS,
    .outputs = 1,
    .saved =
        (const dv_saved[OUTPUTS + 1]){
            [RECIPE] = {.metadata_for = UINT32_MAX}, [INPUTS] = {.values_for = UINT32_MAX}},
    .backward = backward,
    .tangent_rule = DV_TANGENT_WRITTEN,
    .tangent = tangent,
};

static const dv_op op = {
    .schema = {"checkpoint", positions, positions + OUTPUTS, OUTPUTS, 1},
    .derivative = &entry,
};

/* ---- Recording ---- */

/* Gives the results the derivatives of one layer. `first` has the outputs of the first run. */
static void differentiate(dv_scope *scope, dv_recipe *recipe, dv_tensors inputs, dv_tensors results,
                          dv_tensors first, const dv_batch_tier *batch) {
    dv_value arguments[] = {{.string = (const char *)recipe}, {.tensors = inputs}};
    dv_tensor **recorded = dv_scratch(scope, results.count, sizeof(dv_tensor *));
    dv_value result = {.tensors = {recorded, results.count}};
    dv_invocation call = {.op = &op, .arguments = arguments, .results = &result};
    if (!recorded || !dv_prepare_arguments(scope, &call))
        return;
    for (int64_t i = 0; i < first.count && i < results.count; i++)
        recorded[i] = dv_requires_grad(first.items[i]) ? results.items[i] : DV_NONE;
    call.batch_tier = batch ? batch->number : 0;
    recipe->batch_tier = scope->batch ? scope->batch->number : 0;
    dv_invocation without_tangents = call;
    without_tangents.with_tangents = 0;
    dv_node *node = dv_differentiate_call(scope, &without_tangents);
    if (node) {
        dv_add_reference(&recipe->references);
        node->attachments = &recipe->attachment;
    }
    /* An output that does not require grad can still have a tangent. */
    result.tensors = results;
    if (call.with_tangents)
        dv_propagate_tangents(scope, &call);
}

static uint64_t innermost_tier(dv_tensors tensors, uint64_t tier) {
    for (int64_t i = 0; i < tensors.count; i++)
        tier = tensors.items[i]->batch_tier > tier ? tensors.items[i]->batch_tier : tier;
    return tier;
}

static dv_tensor *outside(dv_scope *scope, dv_tensor *tensor, const void *batch) {
    (void)scope;
    return dv_is_batched_at(tensor, batch) ? tensor->inner : tensor;
}

static dv_tensor *copied(dv_scope *scope, dv_tensor *tensor, const void *context) {
    (void)context;
    dv_modes modes = dv_switch_modes(scope, false, NULL);
    dv_tensor *copy = dv_recorded_copy(scope, tensor);
    scope->modes = modes;
    return copy;
}

/* New tensors with the values, and with derivatives at each layer of vmap, as an op's have. */
static dv_tensors record(dv_scope *scope, dv_recipe *recipe, dv_tensors inputs, dv_tensors values,
                         dv_tensors first) {
    if (!dv_is_usable(scope))
        return DV_EMPTY(dv_tensors);
    const dv_batch_tier *batch =
        dv_find_batch_tier(scope, innermost_tier(inputs, innermost_tier(values, 0)));
    if (batch) {
        dv_recipe *mapped = dv_recipe_of_vmap(scope, recipe, inputs, batch);
        dv_open_tiers tiers = dv_step_outside(scope, batch);
        values = record(scope, mapped, dv_map_list(scope, inputs, outside, batch),
                        dv_map_list(scope, values, dv_all_samples, batch), first);
        dv_step_back(scope, tiers);
        dv_release_recipe(mapped);
    }
    dv_tensors results = dv_map_list(scope, values, batch ? dv_as_one_sample : copied, batch);
    differentiate(scope, recipe, inputs, results, first, batch);
    return results;
}

/* ---- The first run ---- */

static dv_tensor *without_derivatives(dv_scope *scope, const dv_tensor *tensor) {
    if (tensor->kind != DV_BATCHED)
        return dv_new_alias(scope, tensor);
    dv_tensor *inner = without_derivatives(scope, tensor->inner);
    return inner ? dv_new_batched(scope, inner, tensor->batch_tier) : NULL;
}

static dv_tensor *new_leaf(dv_scope *scope, dv_tensor *tensor, const void *context) {
    (void)context;
    dv_tensor *leaf = without_derivatives(scope, tensor);
    if (leaf)
        leaf->is_wrapped_number = tensor->is_wrapped_number;
    return dv_set_requires_grad(scope, leaf, dv_requires_grad(tensor));
}

#define NOT_AN_INPUT " by way of a tensor that is not among the inputs; pass that as an input"

/* The inputs were new leaves with no tangents, so any other derivative came through the context. */
static void check_captures(dv_scope *scope, dv_tensors outputs, uint64_t start) {
    for (int64_t i = 0; i < outputs.count; i++) {
        dv_refresh_view(scope, outputs.items[i]);
        for (const dv_tensor *layer = outputs.items[i]; layer; layer = layer->inner)
            if (dv_innermost_tier_of(layer))
                dv_fail(scope, DV_ERROR_AUTOGRAD, "output %" PRId64 " gets a tangent" NOT_AN_INPUT,
                        i);
    }
    dv_schedule schedule = {0};
    if (dv_is_usable(scope))
        dv_plan_schedule(scope, &schedule, outputs, NULL);
    for (int64_t i = 0; i < schedule.step_count; i++) {
        const dv_node *node = schedule.steps[i].node;
        if (!node->op && ((const dv_accumulator *)node)->birth < start)
            dv_fail(scope, DV_ERROR_AUTOGRAD, "the outputs depend on a leaf, %s%s," NOT_AN_INPUT,
                    dv_dtype_name(node->outputs->dtype),
                    dv_describe_ints(node->outputs->shape).text);
    }
    dv_free_schedule(&schedule);
}

/* It is recorded as later runs are, so it takes the same paths, and shows what requires grad. */
static dv_tensors run_first(dv_scope *scope, dv_recipe *recipe, dv_tensors inputs) {
    uint64_t start = dv_next_tier_number();
    uint64_t *versions = dv_scratch(scope, inputs.count, sizeof *versions);
    if (!versions)
        return DV_EMPTY(dv_tensors);
    for (int64_t i = 0; i < inputs.count; i++)
        versions[i] = dv_version_of(inputs.items[i]);
    dv_tensors outputs = dv_run_recipe(scope, recipe, dv_map_list(scope, inputs, new_leaf, NULL));
    for (int64_t i = 0; i < inputs.count; i++)
        if (dv_version_of(inputs.items[i]) != versions[i])
            dv_fail(scope, DV_ERROR_AUTOGRAD,
                    "the function changed input %" PRId64 " in place; change a clone", i);
    check_captures(scope, outputs, start);
    return outputs;
}

static dv_tensors checkpoint(dv_scope *scope, dv_recipe *recipe, dv_tensors inputs) {
    dv_value arguments[] = {{.string = NULL}, {.tensors = inputs}};
    dv_invocation call = {.op = &op, .arguments = arguments};
    if (!recipe || !dv_prepare_arguments(scope, &call))
        return DV_EMPTY(dv_tensors);
    if (!call.with_history)
        return dv_run_recipe(scope, recipe, inputs);
    dv_scope *child = dv_scope_open(scope);
    dv_tensors first = run_first(child, recipe, inputs);
    dv_tensors results = record(child, recipe, inputs, first, first);
    results = dv_is_usable(child) ? dv_own_tensors(scope, results) : DV_EMPTY(dv_tensors);
    dv_scope_close(child);
    return results;
}

dv_tensors dv_checkpointed_with(dv_scope *scope, dv_function *function, void *context,
                                dv_tensors inputs, size_t context_size,
                                void (*release)(void *context)) {
    bool was_usable = dv_is_usable(scope);
    dv_recipe *recipe = dv_recipe_of_function(scope, function, context, context_size, release);
    if (!recipe && release)
        release(context);
    dv_tensors outputs = checkpoint(scope, recipe, inputs);
    dv_release_recipe(recipe);
    return was_usable && dv_explain_error(scope, "checkpoint") == DV_OK ? outputs
                                                                        : dv_failed_list();
}

dv_tensors dv_checkpointed(dv_scope *scope, dv_function *function, void *context,
                           dv_tensors inputs) {
    return dv_checkpointed_with(scope, function, context, inputs, 0, NULL);
}
