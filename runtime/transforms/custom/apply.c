/* Calling a custom function: its arguments, its `forward` or `vmap`, and its outputs. */
#include "engine/call/dispatch.h"
#include "engine/call/ops.h"
#include "engine/call/tier.h"
#include "heap/read_watch.h"
#include "heap/sparse.h"
#include "transforms/custom/custom.h"
#include "transforms/transforms.h"
#include "transforms/vmap/vmap.h"

#include <inttypes.h>
#include <string.h>

/* One call on its way through `forward`. */
typedef struct {
    dv_custom_call call;
    dv_invocation invocation;
    dv_value results[DV_MAX_RETURNS];
    int changed_by[DV_MAX_RETURNS]; /* per output, the parameter that it replaces, or -1 */
} application;

/* ---- Sorting out what the callback declared ---- */

static int find_result(const application *work, const dv_tensor *tensor) {
    for (int i = 0; i < work->call.return_count; i++)
        if (work->results[i].tensor == tensor)
            return i;
    return -1;
}

static int add_result(dv_scope *scope, application *work, dv_tensor *tensor) {
    if (work->call.return_count == DV_MAX_RETURNS - 1)
        dv_fail(scope, DV_ERROR_ARGUMENT, "there are more than %d outputs and intermediates",
                DV_MAX_RETURNS - 1);
    if (!dv_check_is_tensor(scope, tensor, "an output"))
        return 0;
    work->results[work->call.return_count].tensor = dv_share_with_scope(scope, tensor);
    return work->call.return_count++;
}

static int position_of(dv_scope *scope, application *work, const dv_context *context,
                       dv_tensor *tensor) {
    if (tensor == DV_NONE)
        return DV_SAVED_NONE;
    for (int i = 0; i < work->call.parameter_count; i++)
        if (dv_is_tensor_parameter(&work->call, i) && context->values[i].tensor == tensor &&
            !(context->declarations->changed & dv_bit(i)))
            return i;
    int result = find_result(work, tensor);
    return work->call.parameter_count + (result >= 0 ? result : add_result(scope, work, tensor));
}

static void match_changes(dv_scope *scope, application *work, const dv_context *context,
                          const uint64_t *versions) {
    const dv_value *given = context->values;
    uint32_t changed = context->declarations->changed;
    for (int i = 0; i < work->call.parameter_count; i++) {
        if (!dv_is_tensor_parameter(&work->call, i))
            continue;
        const char *name = work->call.function->parameters[i].name;
        int output = find_result(work, given[i].tensor);
        bool is_declared = false; /* for it, or for an argument on the same storage */
        for (uint32_t rest = changed; rest; rest &= rest - 1)
            is_declared |= given[dv_first_bit(rest)].tensor->storage == given[i].tensor->storage;
        if ((changed & dv_bit(i)) && output >= 0)
            work->changed_by[output] = i;
        else if (changed & dv_bit(i))
            dv_fail(scope, DV_ERROR_ARGUMENT, "'%s' is marked as changed, but not returned", name);
        else if (!is_declared && dv_version_of(given[i].tensor) != versions[i])
            dv_fail(scope, DV_ERROR_AUTOGRAD, "'%s' was changed without dv_mark_changed", name);
    }
}

static void match_saved(dv_scope *scope, application *work, const dv_context *context) {
    const dv_declarations *declared = context->declarations;
    for (int purpose = 0; purpose < DV_PURPOSES; purpose++) {
        for (int i = 0; i < work->call.saved_counts[purpose]; i++) {
            dv_tensor *tensor = declared->saved[purpose][i];
            work->call.saved[purpose][i] = position_of(scope, work, context, tensor);
        }
    }
    for (int i = 0; i < declared->constant_count; i++) {
        int result = find_result(work, declared->constants[i]);
        if (result < 0)
            dv_fail(scope, DV_ERROR_ARGUMENT,
                    "%s is marked as not differentiable, but is neither returned nor saved",
                    dv_describe(declared->constants[i]).text);
        else
            work->call.constants |= dv_bit(result);
    }
}

static void release_declarations(const dv_custom_call *call, const dv_declarations *declared) {
    for (int purpose = 0; purpose < DV_PURPOSES; purpose++)
        for (int i = 0; i < call->saved_counts[purpose]; i++)
            dv_release(declared->saved[purpose][i]);
    for (int i = 0; i < declared->constant_count; i++)
        dv_release(declared->constants[i]);
}

/* ---- Running a callback ---- */

static void pack_arguments(dv_scope *scope, const dv_custom_call *call, dv_value *arguments,
                           uint64_t *versions) {
    for (int i = 0; i < call->parameter_count && dv_is_usable(scope); i++) {
        if (!dv_is_tensor_parameter(call, i))
            continue;
        dv_tensor **tensor = &arguments[i].tensor;
        if (dv_must_be_packed(call, i, *tensor))
            *tensor = dv_recorded_copy(scope, *tensor);
        versions[i] = *tensor ? dv_version_of(*tensor) : 0;
    }
}

static void run_callback(dv_scope *scope, application *work, dv_forward_callback *callback,
                         dv_value *arguments) {
    uint64_t versions[DV_MAX_CUSTOM_PARAMETERS] = {0};
    pack_arguments(scope, &work->call, arguments, versions);
    dv_declarations declarations = {0};
    dv_context context = {
        .scope = dv_is_usable(scope) ? dv_scope_open(scope) : NULL,
        .call = &work->call,
        .values = arguments,
        .wanted = work->invocation.with_history,
        .growing = &work->call,
        .declarations = &declarations,
    };
    if (!context.scope)
        return;
    dv_tensors outputs = callback(context.scope, &context, arguments);
    if (dv_check_tensors(context.scope, outputs, "the outputs", false)) {
        for (int64_t i = 0; i < outputs.count && dv_is_usable(scope); i++)
            work->changed_by[add_result(scope, work, outputs.items[i])] = -1;
        work->call.output_count = work->call.return_count;
        match_changes(scope, work, &context, versions);
        match_saved(scope, work, &context);
    }
    release_declarations(&work->call, &declarations);
    dv_scope_close(context.scope);
}

/* The function's own rule sees ordinary tensors, with the samples of all tiers in one dimension.
 * `sizes` has those of the tiers that have been taken off. */
static void run_rule_on_merged(dv_scope *scope, application *work, dv_value *arguments,
                               dv_ints sizes) {
    const dv_custom_call *call = &work->call;
    int64_t count = dv_checked_numel(scope, DV_BOOL, sizes);
    for (int i = 0; i < call->parameter_count; i++)
        if (dv_is_tensor_parameter(call, i) && arguments[i].tensor != DV_NONE)
            for (int64_t tier = 1; tier < sizes.count; tier++)
                arguments[i].tensor = dv_merge_dims(scope, arguments[i].tensor, 0);
    const dv_batch_tier *batch = scope->batch;
    scope->batch = NULL;
    run_callback(scope, work, call->function->vmap, arguments);
    scope->batch = batch;
    for (int i = 0; i < call->return_count && dv_is_usable(scope); i++) {
        dv_tensor **result = &work->results[i].tensor;
        if ((*result)->rank == 0 || (*result)->sizes[0] != count)
            dv_fail(scope, DV_ERROR_ARGUMENT,
                    "'vmap' %s %s, whose first dimension is not the %" PRId64 " samples",
                    i < call->output_count ? "returns" : "saves", dv_describe(*result).text, count);
        *result = dv_reshape_if_needed(
            scope, *result, dv_joined_shapes(scope, sizes, dv_without_first(dv_shape(*result), 1)));
    }
}

static void run_rule(dv_scope *scope, application *work, dv_value *arguments, dv_ints sizes) {
    const dv_schema *schema = &work->invocation.op->schema;
    const dv_batch_tier *batch = dv_innermost_batch_of(scope, &work->call, arguments, NULL);
    if (!batch) {
        run_rule_on_merged(scope, work, arguments, sizes);
        return;
    }
    dv_open_tiers tiers = dv_step_outside(scope, batch);
    for (int i = 0; i < schema->parameter_count; i++)
        arguments[i] =
            dv_map_tensors(scope, &schema->parameters[i], arguments[i], dv_all_samples, batch);
    sizes = dv_joined_shapes(scope, DV_SHAPE(batch->size), sizes);
    if (dv_is_usable(scope))
        run_rule(scope, work, arguments, sizes);
    dv_step_back(scope, tiers);
    for (int i = 0; i < work->call.return_count; i++)
        work->results[i].tensor = dv_as_one_sample(scope, work->results[i].tensor, batch);
}

static void run_forward(dv_scope *scope, application *work) {
    const dv_custom_function *function = work->call.function;
    dv_value arguments[DV_MAX_CUSTOM_PARAMETERS];
    memcpy(arguments, work->invocation.arguments,
           (size_t)work->call.parameter_count * sizeof *arguments);
    const dv_batch_tier *batch = scope->batch;
    dv_generator generator = *scope->generator;
    if (work->invocation.batch_tier && function->vmap) {
        run_rule(scope, work, arguments, DV_EMPTY(dv_ints));
    } else if (function->flags & DV_GENERATE_VMAP_RULE) {
        run_callback(scope, work, function->forward, arguments);
        return;
    } else if (work->invocation.batch_tier) {
        dv_fail(scope, DV_ERROR_UNSUPPORTED,
                "it cannot run under vmap; give it a 'vmap' callback, or DV_GENERATE_VMAP_RULE");
    } else {
        scope->batch = NULL;
        run_callback(scope, work, function->forward, arguments);
        scope->batch = batch;
    }
    if (dv_tier_that_draws(scope, work->invocation.batch_tier) &&
        dv_has_drawn_since(scope, &generator))
        dv_fail(scope, DV_ERROR_UNSUPPORTED,
                "it draws random numbers under a vmap that batches none of its arguments, which "
                "needs DV_GENERATE_VMAP_RULE or DV_SAME_RANDOMNESS");
}

/* ---- The call ---- */

static int count_parameters(dv_scope *scope, const dv_custom_function *function) {
    int count = 0;
    for (; count < DV_MAX_CUSTOM_PARAMETERS && function->parameters[count].name; count++) {
        const dv_parameter *parameter = &function->parameters[count];
        dv_kind kind = parameter->kind;
        if (dv_is_list(parameter) && kind != DV_KIND_INT && kind != DV_KIND_FLOAT &&
            kind != DV_KIND_BOOL)
            dv_fail(scope, DV_ERROR_UNSUPPORTED, "'%s' can be a list only of ints, floats or bools",
                    parameter->name);
    }
    if (!function->forward)
        dv_fail(scope, DV_ERROR_ARGUMENT, "'forward' is NULL");
    if (function->flags & ~(unsigned)(DV_ONCE_DIFFERENTIABLE | DV_GENERATE_VMAP_RULE))
        dv_fail(scope, DV_ERROR_ARGUMENT, "%u is not a combination of dv_custom_flag",
                function->flags);
    return count;
}

static bool complete_arguments(dv_scope *scope, const dv_schema *schema, dv_value_list given,
                               dv_value *arguments) {
    if (dv_check_list(scope, given.items, given.count, "arguments") &&
        given.count > schema->parameter_count)
        dv_fail(scope, DV_ERROR_ARGUMENT, "it takes at most %d arguments, not %" PRId64,
                schema->parameter_count, given.count);
    for (int i = 0; i < schema->parameter_count && dv_is_usable(scope); i++) {
        const dv_parameter *parameter = &schema->parameters[i];
        if (i >= given.count && !(parameter->flags & DV_PARAMETER_HAS_DEFAULT))
            dv_fail(scope, DV_ERROR_ARGUMENT, "'%s' is missing, and has no default",
                    parameter->name);
        arguments[i] = i < given.count ? given.items[i] : parameter->default_value;
    }
    return dv_is_usable(scope);
}

static bool check_layouts(dv_scope *scope, const dv_invocation *call) {
    for (int i = 0; i < call->op->schema.parameter_count; i++)
        if (dv_unexpected_sparse(call, i))
            dv_fail(scope, DV_ERROR_UNSUPPORTED,
                    "'%s' is %s; use to_dense, or give the parameter DV_PARAMETER_SPARSE",
                    call->op->schema.parameters[i].name,
                    dv_describe(call->arguments[i].tensor).text);
    return dv_is_usable(scope);
}

static bool moves_at(dv_scope *scope, dv_tensor *layer, const dv_tier *tier) {
    dv_refresh_view(scope, layer);
    return dv_tangent_at(layer, tier) || (layer->inner && moves_at(scope, layer->inner, tier));
}

/* The outermost active tier at which any layer of an argument has a tangent, or 0. */
static uint64_t first_moving_tier(dv_scope *scope, const dv_invocation *call) {
    uint64_t number = 0;
    for (const dv_tier *tier = scope->modes.tier; tier; tier = tier->outer)
        for (int i = 0; i < call->op->schema.parameter_count; i++)
            if (call->op->schema.parameters[i].kind == DV_KIND_TENSOR &&
                moves_at(scope, call->arguments[i].tensor, tier))
                number = tier->number;
    return number;
}

/* Leaves one reference per output on top of the frame, and returns their number. */
static int apply(dv_scope *scope, const dv_custom_function *function, dv_value_list given) {
    int count = count_parameters(scope, function);
    dv_op op = {.schema = {function->name, function->parameters, NULL, count, 0}};
    dv_value arguments[DV_MAX_CUSTOM_PARAMETERS];
    application work = {.call = {.function = function, .parameter_count = count},
                        .invocation = {.op = &op, .arguments = arguments}};
    if (!complete_arguments(scope, &op.schema, given, arguments) ||
        !dv_prepare_arguments(scope, &work.invocation) || !check_layouts(scope, &work.invocation))
        return 0;
    work.call.first_moving = first_moving_tier(scope, &work.invocation);

    dv_modes modes = dv_switch_modes(scope, false, NULL);
    run_forward(scope, &work);
    scope->modes = modes;
    /* An empty intermediate ties what a once-differentiable callback computes to the arguments. */
    if (function->flags & DV_ONCE_DIFFERENTIABLE)
        work.results[work.call.return_count++].tensor =
            dv_new_tensor(scope, DV_FLOAT32, DV_SHAPE(0));
    dv_record_custom_call(scope, &work.call, work.invocation.arguments, work.results);

    for (int i = 0; i < work.call.output_count && dv_is_usable(scope); i++) {
        if (work.changed_by[i] >= 0) {
            dv_recorded_write(scope, arguments[work.changed_by[i]].tensor, work.results[i].tensor);
            work.results[i] = arguments[work.changed_by[i]];
        }
    }
    for (int i = 0; i < work.call.output_count && dv_is_usable(scope); i++)
        dv_share_with_scope(scope, work.results[i].tensor);
    return dv_is_usable(scope) ? work.call.output_count : 0;
}

dv_tensors dv_apply(dv_scope *scope, const dv_custom_function *function, dv_value_list arguments) {
    if (!function || !function->name)
        dv_fail(scope, DV_ERROR_ARGUMENT, "apply: the function, or its name, is NULL");
    if (!function || !dv_is_usable(scope))
        return dv_failed_list();
    dv_frame frame = dv_enter_frame(scope);
    dv_pause_read_watch(scope);
    int count = apply(scope, function, arguments);
    dv_resume_read_watch(scope);
    dv_leave_frame(scope, &frame, count);
    dv_tensor **outputs = dv_scratch(scope, count, sizeof(dv_tensor *));
    for (int i = 0; outputs && i < count; i++)
        outputs[i] = scope->owned[scope->owned_count - count + i];
    return dv_explain_error(scope, "%s", function->name) == DV_OK ? (dv_tensors){outputs, count}
                                                                  : dv_failed_list();
}
