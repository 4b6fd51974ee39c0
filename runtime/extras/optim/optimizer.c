#include "extras/optim/optimizer.h"

#include "heap/memory.h"
#include "heap/sparse.h"
#include "loops/copy.h"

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

/* Threads share a run in blocks, which are whole vectors and cache lines. */
enum { BLOCK = 64, BLOCK_COST = 8 * BLOCK };

/* The update of one parameter, and the run of real numbers that it has come to. */
typedef struct {
    dv_update_rule *rule;
    dv_step_factors factors;
    dv_dtype dtype;
    int64_t size; /* of an element */
    int operand_count;
    dv_iterator run;
} update;

/* Blocks that are strided or not whole pass through a buffer, so that all round alike. */
static void update_range(void *context, int64_t first_block, int64_t end_block, int part) {
    (void)part;
    const update *work = context;
    const dv_iterator *run = &work->run;
    int operand_count = work->operand_count;
    bool is_packed = true;
    for (int i = 0; i < operand_count; i++)
        is_packed &= run->step[i] == work->size;
    int64_t start = first_block * BLOCK, end = dv_smaller(end_block * BLOCK, run->length);
    for (int64_t count; start < end; start += count) {
        double buffers[DV_RULE_OPERANDS][BLOCK];
        void *arrays[DV_RULE_OPERANDS] = {0};
        dv_elements own[DV_RULE_OPERANDS];
        bool is_direct = is_packed && end - start >= BLOCK;
        count = is_direct ? (end - start) & -BLOCK : dv_smaller(end - start, BLOCK);
        int64_t padded = (count + DV_MOST_LANES - 1) & -DV_MOST_LANES;
        for (int i = 0; i < operand_count; i++) {
            own[i] = (dv_elements){run->data[i] + start * run->step[i], run->step[i], work->dtype};
            arrays[i] =
                is_direct ? own[i].data : memset(buffers[i], 0, (size_t)(padded * work->size));
            if (!is_direct)
                dv_convert_elements((dv_elements){arrays[i], work->size, work->dtype}, own[i],
                                    count);
        }
        work->rule(&work->factors, padded, arrays);
        for (int i = 0; i < operand_count && !is_direct; i++)
            if (i != DV_RULE_GRADIENT)
                dv_convert_elements(own[i], (dv_elements){arrays[i], work->size, work->dtype},
                                    count);
    }
}

static __attribute__((noinline)) void update_run(update *work) {
    int64_t blocks = (work->run.length + BLOCK - 1) / BLOCK;
    dv_parallel_for(dv_count_parts(blocks, BLOCK_COST), blocks, update_range, work);
}

/* A run is the part of the parameter that one stored element of the gradient covers. */
static void update_sparsely(update *work, dv_tensor *parameter, const dv_tensor *gradient) {
    int64_t count = dv_stored_count(gradient);
    int64_t bytes = count ? gradient->inner->numel / count * dv_element_sizes[gradient->dtype] : 0;
    dv_iterator *run = &work->run;
    run->length = bytes / work->size;
    run->step[DV_RULE_PARAMETER] = run->step[DV_RULE_GRADIENT] = work->size;
    for (int64_t i = 0; i < count; i++) {
        run->data[DV_RULE_PARAMETER] = parameter->data + dv_stored_position(gradient, i) * bytes;
        run->data[DV_RULE_GRADIENT] = gradient->inner->data + i * bytes;
        update_run(work);
    }
}

/* Allocates nothing, and so cannot fail. */
static void update_parameter(const dv_optimizer *optimizer, dv_parameter_state *state,
                             dv_tensor *gradient) {
    dv_tensor *parameter = state->parameter;
    update work;
    work.dtype = dv_real_dtype(parameter->dtype);
    work.size = dv_element_sizes[work.dtype];
    work.operand_count = DV_RULE_FIRST_MOMENT + optimizer->method.moment_count;
    work.rule = optimizer->method.plan_step(optimizer, ++state->step, work.dtype, &work.factors);
    dv_note_write(parameter);
    if (dv_is_sparse(gradient)) {
        update_sparsely(&work, parameter, gradient);
        return;
    }
    dv_tensor *operands[] = {parameter, gradient, state->moments[0], state->moments[1]};
    /* The two parts of a complex number are two real parameters. */
    for (int64_t offset = 0; offset < dv_element_sizes[parameter->dtype]; offset += work.size) {
        dv_iterate(&work.run, dv_sizes_of(parameter), (dv_tensors){operands, work.operand_count});
        for (int i = 0; parameter->numel > 0 && i < work.operand_count; i++)
            work.run.data[i] += offset;
        while (dv_next_run(&work.run))
            update_run(&work);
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
                update_parameter(optimizer, &optimizer->states[i], gradients[i]);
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
