/* An in-place op is its functional op, written back into `self`. Everything that can fail happens
 * before the first element changes. */
#include "engine/call/autograd.h"
#include "engine/call/dispatch.h"
#include "engine/call/ops.h"
#include "loops/elementwise/elementwise.h"

static bool is_part_of_leaf(const dv_tensor *tensor) {
    const dv_tensor *root = tensor->base ? tensor->base : tensor;
    return dv_is_batched_input(root) ? is_part_of_leaf(root->inner) : root->is_leaf;
}

bool dv_make_writable(dv_scope *scope, dv_tensor *self) {
    bool is_zero = dv_is_symbolic_zero(self);
    if (self->is_snapshot || (is_zero && (self->base || self->has_views)))
        dv_fail(scope, DV_ERROR_AUTOGRAD,
                "'self' is a saved tensor, or shares an absent gradient with a view; clone it");
    else if (is_zero)
        dv_give_real_storage(scope, self);
    else if (self->storage->is_read_only)
        dv_fail(scope, DV_ERROR_ARGUMENT, "'self' is on read-only memory; clone it first");
    else if (dv_may_overlap_itself(self))
        dv_fail(scope, DV_ERROR_ARGUMENT,
                "elements of 'self' overlap in memory (shape %s, strides %s); clone it first",
                dv_describe_ints(dv_shape(self)).text, dv_describe_ints(dv_strides(self)).text);
    else if (scope->modes.grad_enabled && is_part_of_leaf(self))
        dv_fail(scope, DV_ERROR_AUTOGRAD,
                "'self' is %sa leaf that requires grad; turn grad mode off to update it",
                self->base ? "a view of " : "");
    return dv_is_usable(scope);
}

static bool check_result_fits(dv_scope *scope, const dv_tensor *self, dv_dtype dtype,
                              dv_ints shape) {
    if (!dv_shapes_equal(shape, dv_sizes_of(self)))
        dv_fail(scope, DV_ERROR_ARGUMENT, "the result has shape %s, but 'self' is %s",
                dv_describe_ints(shape).text, dv_describe(self).text);
    else if (dv_category_of(dtype) > dv_category_of(self->dtype))
        dv_fail(scope, DV_ERROR_ARGUMENT, "the result is %s, which cannot be cast to 'self', %s",
                dv_dtype_name(dtype), dv_describe(self).text);
    return dv_is_usable(scope);
}

/* The functional op's result, in the dtype of `self`. */
static dv_tensor *compute(dv_scope *scope, const dv_invocation *call, const dv_value *arguments) {
    const dv_tensor *self = call->arguments[0].tensor;
    dv_value results[DV_MAX_RETURNS];
    dv_call(scope, call->op->functional, arguments, results);
    dv_tensor *result = results[0].tensor;
    if (!result || !check_result_fits(scope, self, result->dtype, dv_sizes_of(result)))
        return NULL;
    return dv_cast_if_needed(scope, result, self->dtype);
}

/* Whether each element of `self` can be overwritten as soon as it is computed. */
static bool can_write_directly(const dv_invocation *call) {
    const dv_op *functional = call->op->functional;
    if (functional->form != DV_OP_ELEMENTWISE || functional->elementwise->kernel.can_fail ||
        functional->schema.return_count != 1)
        return false;
    const dv_tensor *self = call->arguments[0].tensor;
    const dv_fused *kernel = &functional->elementwise->kernel;
    for (int i = 0; i < kernel->input_count; i++) {
        const dv_tensor *input = call->arguments[kernel->inputs[i]].tensor;
        if (dv_storages_overlap(input->storage, self->storage) &&
            !dv_have_same_elements(input, self))
            return false;
    }
    return true;
}

static void write_back(dv_scope *scope, dv_tensor *self, dv_tensor *result) {
    if (scope->batch)
        scope->batch->write(scope, self, result);
    else
        dv_copy_elements(scope, self, result);
}

static void update_values(dv_scope *scope, const dv_invocation *call) {
    dv_tensor *self = call->arguments[0].tensor;
    if (!scope->batch && can_write_directly(call)) {
        dv_invocation direct = {.op = call->op->functional, .arguments = call->arguments};
        dv_elementwise_plan plan;
        if (dv_prepare_arguments(scope, &direct) && dv_plan_elementwise(scope, &direct, &plan) &&
            check_result_fits(scope, self, plan.result, plan.shape))
            dv_run_elementwise_into(scope, &direct, &plan, &self);
        return;
    }
    dv_tensor *result = compute(scope, call, call->arguments);
    if (result && dv_storages_overlap(result->storage, self->storage))
        result = dv_recorded_copy(scope, result);
    write_back(scope, self, result);
}

static dv_tensor *clone_if_aliased(dv_scope *scope, dv_tensor *tensor, const void *storage) {
    return dv_storages_overlap(tensor->storage, storage) ? dv_recorded_copy(scope, tensor) : tensor;
}

/* Only an op's own entry says what it saves; composites, tangents and batching rules may save
 * anything. */
static bool may_be_saved(const dv_invocation *call, int index) {
    const dv_op *functional = call->op->functional;
    return call->with_tangents || call->batch_tier || !functional->derivative ||
           functional->form == DV_OP_VIEW ||
           (functional->derivative->saved[index].values_for & call->with_history);
}

static void update_values_and_derivatives(dv_scope *scope, const dv_invocation *call) {
    const dv_schema *schema = &call->op->schema;
    dv_tensor *self = call->arguments[0].tensor;
    dv_value arguments[DV_MAX_PARAMETERS];
    for (int i = 0; i < schema->parameter_count; i++) {
        arguments[i] = call->arguments[i];
        if (may_be_saved(call, i))
            arguments[i] = dv_map_tensors(scope, &schema->parameters[i], arguments[i],
                                          clone_if_aliased, self->storage);
    }
    dv_tensor *result = compute(scope, call, arguments);
    dv_tensor *successor = result && self->base ? dv_base_after_write(scope, self, result) : result;
    if (!successor)
        return;
    write_back(scope, self, result);
    if (dv_is_usable(scope))
        dv_take_over_derivatives(scope, self->base ? self->base : self, successor);
}

static void update(dv_scope *scope, const dv_invocation *call) {
    const dv_tensor *self = call->arguments[0].tensor;
    const dv_tensor *base = self->base;
    bool is_recorded = call->with_history || (base && base->history.node && dv_grad_enabled(scope));
    if (is_recorded && base && self->is_unrecorded_view)
        dv_fail(scope, DV_ERROR_AUTOGRAD,
                "'self' is a view that was made in no-grad mode, so a change through it cannot be "
                "recorded; make the view and the change in the same mode");
    else if (is_recorded || call->with_tangents ||
             (scope->modes.tier && (call->batch_tier || (base && base->tangents))))
        update_values_and_derivatives(scope, call);
    else
        update_values(scope, call);
}

void dv_run_in_place(dv_scope *scope, const dv_invocation *call) {
    dv_tensor *self = call->arguments[0].tensor;
    /* The result's reference comes first, since taking it can fail. */
    if (!dv_check_is_tensor(scope, self, "self") || !dv_share_with_scope(scope, self))
        return;
    dv_frame frame = dv_enter_frame(scope);
    if (dv_make_writable(scope, self))
        update(scope, call);
    dv_leave_frame(scope, &frame, 0);
    if (!dv_is_usable(scope))
        return;
    dv_note_write(self);
    if (call->op->schema.return_count > 0)
        call->results[0].tensor = self;
}
