/* The two ends of a backward pass: seeding it, and handing over its gradients. */
#include "engine/backward/engine.h"
#include "engine/call/ops.h"
#include "engine/call/tier.h"
#include "heap/read_watch.h"

#include <inttypes.h>

static bool prepare_tensors(dv_scope *scope, dv_tensors tensors, const char *name,
                            bool must_require_grad) {
    if (!dv_check_tensors(scope, tensors, name, false))
        return false;
    for (int64_t i = 0; i < tensors.count; i++) {
        dv_check_is_tensor(scope, tensors.items[i], name);
        dv_refresh_view(scope, tensors.items[i]);
        if (must_require_grad && !tensors.items[i]->history.node)
            dv_fail(scope, DV_ERROR_AUTOGRAD, "item %" PRId64 " of '%s', %s, does not require grad",
                    i, name, dv_describe(tensors.items[i]).text);
    }
    return dv_is_usable(scope);
}

static bool check_seeds(dv_scope *scope, dv_tensors outputs, dv_tensors seeds) {
    if (!dv_check_tensors(scope, seeds, "seeds", true))
        return false;
    if (seeds.count != 0 && seeds.count != outputs.count)
        dv_fail(scope, DV_ERROR_ARGUMENT, "there are %" PRId64 " outputs but %" PRId64 " seeds",
                outputs.count, seeds.count);
    for (int64_t i = 0; i < outputs.count && dv_is_usable(scope); i++) {
        const dv_tensor *output = outputs.items[i];
        dv_tensor *seed = seeds.count > 0 ? seeds.items[i] : DV_NONE;
        if (seed != DV_NONE)
            dv_check_is_tensor(scope, seed, "seeds");
        if (seed == DV_NONE && (output->numel != 1 || dv_dtype_is_complex(output->dtype)))
            dv_fail(scope, DV_ERROR_ARGUMENT,
                    "output %" PRId64 " is %s, not one real number; reduce it, or give it a seed",
                    i, dv_describe(output).text);
        else if (seed != DV_NONE && !dv_shapes_equal(dv_sizes_of(seed), dv_sizes_of(output)))
            dv_fail(scope, DV_ERROR_ARGUMENT, "output %" PRId64 " is %s, but its seed is %s", i,
                    dv_describe(output).text, dv_describe(seed).text);
        if (dv_is_differentiating(scope))
            dv_refresh_view(scope, seed);
    }
    return dv_is_usable(scope);
}

static void sow(dv_scope *scope, const dv_schedule *schedule, const dv_tensor *output,
                dv_tensor *seed) {
    dv_slot *slot = dv_wanted_slot(schedule, output->history);
    if (!slot || dv_is_symbolic_zero(seed))
        return;
    if (seed == DV_NONE) {
        seed = dv_new_tensor(scope, output->dtype, dv_sizes_of(output));
        dv_fill_elements(seed, dv_int(1));
    }
    seed = dv_cast_if_needed(scope, seed, output->dtype);
    if (dv_is_anomalous(scope, seed))
        dv_fail(scope, DV_ERROR_AUTOGRAD, "the seed %s has NaN", dv_describe(seed).text);
    if (seed)
        dv_deliver_gradient(scope, slot, dv_retain(seed));
}

/* Runs a pass towards `inputs`, or towards all leaves if that is NULL. */
static void run_pass(dv_scope *scope, dv_schedule *schedule, dv_tensors outputs,
                     const dv_tensors *inputs, dv_tensors seeds, unsigned flags) {
    if (flags & ~(unsigned)(DV_RETAIN_GRAPH | DV_CREATE_GRAPH))
        dv_fail(scope, DV_ERROR_ARGUMENT, "%u is not a combination of dv_backward_flag", flags);
    if (!prepare_tensors(scope, outputs, "outputs", !inputs) ||
        (inputs && !prepare_tensors(scope, *inputs, "inputs", true)) ||
        !check_seeds(scope, outputs, seeds) || !dv_plan_schedule(scope, schedule, outputs, inputs))
        return;
    for (int64_t i = 0; i < outputs.count; i++)
        sow(scope, schedule, outputs.items[i], seeds.count > 0 ? seeds.items[i] : DV_NONE);
    dv_release_frame(scope, 0);
    dv_run_schedule(scope, schedule, flags != 0);
}

/* Formulas pass gradients on, so one tensor may be a seed and the gradient of several inputs. The
 * caller gets one that is safe to change. */
static void make_private(dv_scope *scope, dv_slot *slot) {
    if (dv_claim_elements(slot->gradient) || dv_is_private_batch(slot->gradient))
        return;
    dv_tensor *copy = dv_recorded_copy(scope, slot->gradient);
    if (!copy)
        return;
    dv_release(slot->gradient);
    slot->gradient = dv_retain(copy);
    dv_drop(scope, copy);
}

typedef struct {
    dv_accumulator *accumulator;
    dv_slot *slot;
} leaf_update;

static int64_t list_updates(dv_scope *scope, const dv_schedule *schedule, leaf_update **updates) {
    int64_t count = 0;
    for (int64_t i = 0; i < schedule->step_count; i++)
        count += !schedule->steps[i].runs;
    *updates = dv_scratch(scope, count, sizeof **updates);
    count = 0;
    for (int64_t i = 0; i < schedule->step_count && dv_is_usable(scope); i++) {
        const dv_step *step = &schedule->steps[i];
        dv_slot *slot = &schedule->slots[step->first_slot];
        if (!step->runs && slot->gradient) {
            make_private(scope, slot);
            (*updates)[count++] = (leaf_update){(dv_accumulator *)step->node, slot};
        }
    }
    return count;
}

/* Computes every sum before it stores any. All threads lock in the schedule's order, and so cannot
 * deadlock. What is replaced is released with the schedule, outside the locks. */
static void update_leaves(dv_scope *scope, const dv_schedule *schedule) {
    leaf_update *updates = NULL;
    int64_t count = list_updates(scope, schedule, &updates);
    for (int64_t i = 0; i < count; i++) {
        dv_accumulator *accumulator = updates[i].accumulator;
        dv_lock(&accumulator->is_locked);
        if (accumulator->gradient)
            dv_add_gradient(scope, &updates[i].slot->gradient, accumulator->gradient);
    }
    for (int64_t i = 0; i < count; i++) {
        dv_accumulator *accumulator = updates[i].accumulator;
        if (dv_is_usable(scope) && accumulator->has_leaf) {
            dv_tensor *replaced = accumulator->gradient;
            accumulator->gradient = updates[i].slot->gradient;
            updates[i].slot->gradient = replaced;
        }
        dv_unlock(&accumulator->is_locked);
    }
}

/* Leaves one reference per input on top of the frame. */
static void collect_gradients(dv_scope *scope, const dv_schedule *schedule, dv_tensors inputs) {
    for (int64_t i = 0; i < inputs.count && dv_is_usable(scope); i++) {
        dv_slot *slot = dv_wanted_slot(schedule, inputs.items[i]->history);
        if (slot && slot->gradient)
            make_private(scope, slot);
        dv_share_with_scope(scope, slot && slot->gradient ? slot->gradient : DV_NONE);
    }
}

static void differentiate(dv_scope *scope, dv_tensors outputs, const dv_tensors *inputs,
                          dv_tensors seeds, unsigned flags) {
    dv_modes modes = dv_switch_modes(scope, flags & DV_CREATE_GRAPH, scope->modes.tier);
    dv_frame frame = dv_enter_frame(scope);
    dv_schedule schedule = {0};
    dv_pause_read_watch(scope);
    run_pass(scope, &schedule, outputs, inputs, seeds, flags);
    if (dv_is_usable(scope) && inputs)
        collect_gradients(scope, &schedule, *inputs);
    else if (dv_is_usable(scope))
        update_leaves(scope, &schedule);
    dv_resume_read_watch(scope);
    dv_free_schedule(&schedule);
    dv_leave_frame(scope, &frame, inputs && dv_is_usable(scope) ? inputs->count : 0);
    scope->modes = modes;
}

dv_status dv_backward_with(dv_scope *scope, dv_tensors outputs, dv_tensors seeds, unsigned flags) {
    if (!dv_is_usable(scope))
        return dv_scope_status(scope);
    if (scope->batch)
        dv_fail(
            scope, DV_ERROR_UNSUPPORTED,
            "under vmap each sample has its own gradient, which no leaf can gather; use dv_grad");
    else
        differentiate(scope, outputs, NULL, seeds, flags);
    return dv_explain_error(scope, "backward");
}

dv_status dv_backward(dv_scope *scope, dv_tensor *loss) {
    return dv_backward_with(scope, DV_TENSORS(loss), DV_EMPTY(dv_tensors), 0);
}

dv_status dv_grad(dv_scope *scope, dv_tensors outputs, dv_tensors inputs, dv_tensors seeds,
                  unsigned flags, dv_tensor **gradients) {
    if (dv_is_usable(scope)) {
        if (dv_check_list(scope, inputs.items, inputs.count, "inputs") &&
            dv_check_list(scope, gradients, inputs.count, "gradients"))
            differentiate(scope, outputs, &inputs, seeds, flags);
        dv_explain_error(scope, "grad");
    }
    for (int64_t i = 0; gradients && i < inputs.count; i++)
        gradients[i] =
            dv_is_usable(scope) ? scope->owned[scope->owned_count - inputs.count + i] : NULL;
    return dv_scope_status(scope);
}
