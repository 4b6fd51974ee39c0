#include "extras/optim/optimizer.h"

#include "heap/memory.h"
#include "heap/sparse.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

void dv_check_option(dv_scope *scope, const char *name, double value, double limit) {
    if (!(value >= 0 && value < limit))
        dv_fail(scope, DV_ERROR_ARGUMENT, "'%s' must be in [0, %g), but is %g", name, limit, value);
}

static void check_parameter(dv_scope *scope, const dv_tensor *parameter, int64_t index,
                            bool is_repeated) {
    const char *fault = NULL;
    if (!parameter->is_leaf)
        fault = "is not a leaf that requires grad";
    else if (parameter->kind == DV_BATCHED)
        fault = "is batched, and so gathers no gradient";
    else if (dv_is_sparse(parameter))
        fault = "cannot change in place; make its values the parameter";
    else if (parameter->storage->is_read_only)
        fault = "is on read-only memory";
    else if (dv_may_overlap_itself(parameter))
        fault = "has elements that overlap in memory";
    else if (is_repeated)
        fault = "is listed twice";
    if (fault)
        dv_fail(scope, DV_ERROR_ARGUMENT, "parameter %" PRId64 ", %s, %s", index,
                dv_describe(parameter).text, fault);
}

static int by_address(const void *left, const void *right) {
    uintptr_t a = (uintptr_t)(*(dv_tensor *const *)left);
    uintptr_t b = (uintptr_t)(*(dv_tensor *const *)right);
    return (a > b) - (a < b);
}

static void check_parameters(dv_scope *scope, dv_tensors parameters) {
    if (!dv_check_tensors(scope, parameters, "parameters", false))
        return;
    dv_tensor **sorted =
        dv_scratch_copy(scope, parameters.items, parameters.count, sizeof(dv_tensor *));
    if (!sorted)
        return;
    qsort(sorted, (size_t)parameters.count, sizeof(dv_tensor *), by_address);
    const dv_tensor *repeated = DV_NONE;
    for (int64_t i = 1; i < parameters.count; i++)
        repeated = sorted[i] == sorted[i - 1] ? sorted[i] : repeated;
    for (int64_t i = 0; i < parameters.count && dv_is_usable(scope); i++)
        check_parameter(scope, parameters.items[i], i, parameters.items[i] == repeated);
}

static size_t optimizer_size(int64_t count) {
    return sizeof(dv_optimizer) + (size_t)count * sizeof(dv_parameter_state);
}

__attribute__((cold)) dv_optimizer *dv_new_optimizer(dv_scope *scope, dv_tensors parameters,
                                                     const dv_method *method) {
    dv_check_option(scope, "learning_rate", method->learning_rate, DV_OPTION_LIMIT);
    check_parameters(scope, parameters);
    dv_optimizer *optimizer =
        dv_is_usable(scope) ? dv_allocate(scope, optimizer_size(parameters.count)) : NULL;
    if (!optimizer)
        return NULL;
    memset(optimizer, 0, optimizer_size(parameters.count));
    optimizer->method = *method;
    optimizer->count = parameters.count;

    dv_frame frame = dv_enter_frame(scope);
    for (int64_t i = 0; i < parameters.count; i++) {
        dv_parameter_state *state = &optimizer->states[i];
        state->parameter = dv_retain(parameters.items[i]);
        for (int moment = 0; moment < method->moment_count; moment++)
            state->moments[moment] = dv_retain(
                dv_new_zeroed(scope, dv_dtype_of(state->parameter), dv_shape(state->parameter)));
    }
    dv_leave_frame(scope, &frame, 0);
    if (dv_is_usable(scope))
        return optimizer;
    dv_optimizer_free(optimizer);
    return NULL;
}

void dv_optimizer_free(dv_optimizer *optimizer) {
    if (!optimizer)
        return;
    for (int64_t i = 0; i < optimizer->count; i++) {
        dv_release(optimizer->states[i].parameter);
        for (int moment = 0; moment < DV_MAX_MOMENTS; moment++)
            dv_release(optimizer->states[i].moments[moment]);
    }
    dv_deallocate(optimizer, optimizer_size(optimizer->count));
}

void dv_optimizer_clear_grads(dv_optimizer *optimizer) {
    for (int64_t i = 0; optimizer && i < optimizer->count; i++)
        dv_clear_grad(optimizer->states[i].parameter);
}

/* Gives the rule the block of the parameter that each stored element of the gradient covers. */
static void update_blocks(const dv_optimizer *optimizer, const dv_parameter_state *state,
                          dv_update_rule *rule, const dv_tensor *gradient) {
    int64_t count = dv_stored_count(gradient);
    int64_t size = dv_element_sizes[dv_real_dtype(gradient->dtype)];
    int64_t bytes = count ? gradient->inner->numel / count * dv_element_sizes[gradient->dtype] : 0;
    dv_iterator run = {.length = bytes / size, .step = {size, size}};
    for (int64_t i = 0; i < count; i++) {
        run.data[DV_RULE_PARAMETER] =
            state->parameter->data + dv_stored_position(gradient, i) * bytes;
        run.data[DV_RULE_GRADIENT] = gradient->inner->data + i * bytes;
        rule(optimizer, state->step, &run);
    }
}

/* Allocates nothing, and so cannot fail. */
static void update(const dv_optimizer *optimizer, dv_parameter_state *state, dv_tensor *gradient) {
    const dv_method *method = &optimizer->method;
    dv_tensor *parameter = state->parameter;
    dv_tensor *operands[] = {parameter, gradient, state->moments[0], state->moments[1]};
    dv_update_rule *rule = dv_real_dtype(parameter->dtype) == DV_FLOAT32 ? method->update_float32
                                                                         : method->update_float64;
    state->step++;
    dv_note_write(parameter);
    if (dv_is_sparse(gradient)) {
        update_blocks(optimizer, state, rule, gradient);
        return;
    }
    dv_iterator it;
    dv_iterate(&it, dv_sizes_of(parameter),
               (dv_tensors){operands, DV_RULE_FIRST_MOMENT + method->moment_count});
    while (dv_next_run(&it)) {
        rule(optimizer, state->step, &it);
        if (dv_dtype_is_complex(parameter->dtype)) {
            /* The two parts are two real parameters. */
            dv_iterator imaginary = it;
            for (int i = 0; i < it.operand_count; i++)
                imaginary.data[i] += dv_element_sizes[parameter->dtype] / 2;
            rule(optimizer, state->step, &imaginary);
        }
    }
}

static dv_tensor *gradient_for(dv_scope *scope, const dv_method *method,
                               const dv_tensor *parameter) {
    dv_tensor *gradient = dv_grad_of(scope, parameter);
    return method->is_linear && parameter->is_contiguous ? gradient
                                                         : dv_dense_if_needed(scope, gradient);
}

static bool check_exists(dv_scope *scope, const dv_optimizer *optimizer) {
    if (!optimizer)
        dv_fail(scope, DV_ERROR_ARGUMENT, "'optimizer' is NULL");
    return optimizer && dv_is_usable(scope);
}

dv_status dv_optimizer_step(dv_scope *scope, dv_optimizer *optimizer) {
    if (!check_exists(scope, optimizer))
        return dv_scope_status(scope);
    dv_frame frame = dv_enter_frame(scope);
    dv_tensor **gradients = dv_scratch(scope, optimizer->count, sizeof(dv_tensor *));
    for (int64_t i = 0; gradients && i < optimizer->count; i++)
        gradients[i] = gradient_for(scope, &optimizer->method, optimizer->states[i].parameter);
    if (gradients && dv_is_usable(scope)) {
        for (int64_t i = 0; i < optimizer->count; i++)
            if (gradients[i] != DV_NONE)
                update(optimizer, &optimizer->states[i], gradients[i]);
        dv_optimizer_clear_grads(optimizer);
    }
    dv_leave_frame(scope, &frame, 0);
    return dv_explain_error(scope, "optimizer_step");
}

dv_status dv_optimizer_set_learning_rate(dv_scope *scope, dv_optimizer *optimizer,
                                         double learning_rate) {
    dv_check_option(scope, "learning_rate", learning_rate, DV_OPTION_LIMIT);
    if (check_exists(scope, optimizer))
        optimizer->method.learning_rate = learning_rate;
    return dv_scope_status(scope);
}
