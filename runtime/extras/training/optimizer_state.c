/* An optimiser as named tensors: its learning rate, and then each parameter's step and moments. */
#include "extras/optim/optimizer.h"
#include "extras/training/state.h"
#include "loops/copy.h"

#include <inttypes.h>
#include <string.h>

/* PyTorch's, by the number of moments. */
static const char *const moment_names[][DV_MAX_MOMENTS] = {
    [1] = {"momentum_buffer"},
    [2] = {"exp_avg", "exp_avg_sq"},
};

/* Of a parameter's step, which its moments follow. */
static int64_t place_of(const dv_optimizer *optimizer, int64_t parameter) {
    return 1 + parameter * (1 + optimizer->method.moment_count);
}

dv_checkpoint dv_view_optimizer_state(dv_scope *scope, const dv_optimizer *optimizer,
                                      const char *name) {
    if (!optimizer || !name) {
        dv_fail(scope, DV_ERROR_ARGUMENT, "'%s' is NULL", name ? "optimizer" : "name");
        return (dv_checkpoint){0};
    }
    const dv_method *method = &optimizer->method;
    int64_t count = place_of(optimizer, optimizer->count);
    dv_named_tensor *tensors = dv_scratch(scope, count, sizeof *tensors);
    if (!tensors)
        return (dv_checkpoint){0};
    tensors[0] = (dv_named_tensor){dv_format_name(scope, "%s.learning_rate", name),
                                   dv_from_f64(scope, &method->learning_rate, DV_EMPTY(dv_ints))};
    for (int64_t i = 0; i < optimizer->count; i++) {
        const dv_parameter_state *state = &optimizer->states[i];
        dv_named_tensor *next = tensors + place_of(optimizer, i);
        *next++ = (dv_named_tensor){dv_format_name(scope, "%s.%" PRId64 ".step", name, i),
                                    dv_from_i64(scope, &state->step, DV_EMPTY(dv_ints))};
        for (int moment = 0; moment < method->moment_count; moment++)
            *next++ = (dv_named_tensor){dv_format_name(scope, "%s.%" PRId64 ".%s", name, i,
                                                       moment_names[method->moment_count][moment]),
                                        state->moments[moment]};
    }
    return dv_is_usable(scope) ? (dv_checkpoint){tensors, .tensor_count = count}
                               : (dv_checkpoint){0};
}

dv_checkpoint dv_optimizer_state(dv_scope *scope, const dv_optimizer *optimizer, const char *name) {
    if (!dv_is_usable(scope))
        return (dv_checkpoint){0};
    dv_checkpoint state = dv_view_optimizer_state(scope, optimizer, name);
    for (int64_t i = 0; i < state.tensor_count && dv_is_usable(scope); i++) {
        dv_tensor **tensor = (dv_tensor **)&state.tensors[i].tensor;
        *tensor = dv_copy_of_elements(scope, *tensor, (*tensor)->dtype);
    }
    return dv_explain_error(scope, "optimizer_state") == DV_OK ? state : (dv_checkpoint){0};
}

static int64_t count_under(dv_checkpoint checkpoint, const char *name) {
    size_t length = strlen(name);
    int64_t count = 0;
    for (int64_t i = 0; i < checkpoint.tensor_count; i++) {
        const char *each = checkpoint.tensors[i].name;
        count += each && strncmp(each, name, length) == 0 && each[length] == '.';
    }
    return count;
}

static double rate_in(dv_tensor *const *matched) {
    return *(const double *)matched[0]->data;
}

static int64_t step_in(dv_tensor *const *matched, int64_t place) {
    return *(const int64_t *)matched[place]->data;
}

dv_tensor **dv_match_optimizer(dv_scope *scope, const dv_optimizer *optimizer, dv_checkpoint saved,
                               const char *name) {
    dv_checkpoint current = dv_view_optimizer_state(scope, optimizer, name);
    if (!current.tensors || !dv_check_list(scope, saved.tensors, saved.tensor_count, "tensors"))
        return NULL;
    int64_t count = count_under(saved, name);
    if (count == 0)
        dv_fail(scope, DV_ERROR_ARGUMENT, "no optimiser was saved as '%.200s'", name);
    else if (count != current.tensor_count)
        dv_fail(scope, DV_ERROR_ARGUMENT,
                "'%.200s' was saved as %" PRId64 " tensors, but has %" PRId64
                " here; it had other parameters, or another method",
                name, count, current.tensor_count);
    dv_tensor **matched = dv_match_saved(scope, current, saved);
    if (!matched)
        return NULL;
    dv_check_option(scope, current.tensors[0].name, rate_in(matched), DV_OPTION_LIMIT);
    for (int64_t i = 0; i < optimizer->count; i++) {
        int64_t place = place_of(optimizer, i);
        dv_check_option(scope, current.tensors[place].name, (double)step_in(matched, place),
                        DV_OPTION_LIMIT);
    }
    return dv_is_usable(scope) ? matched : NULL;
}

void dv_restore_optimizer(dv_scope *scope, dv_optimizer *optimizer, dv_tensor *const *matched) {
    optimizer->method.learning_rate = rate_in(matched);
    for (int64_t i = 0; i < optimizer->count; i++) {
        dv_parameter_state *state = &optimizer->states[i];
        int64_t place = place_of(optimizer, i);
        state->step = step_in(matched, place);
        for (int moment = 0; moment < optimizer->method.moment_count; moment++)
            dv_copy_elements(scope, state->moments[moment], matched[place + 1 + moment]);
    }
}

dv_status dv_set_optimizer_state(dv_scope *scope, dv_optimizer *optimizer, dv_checkpoint state,
                                 const char *name) {
    if (!dv_is_usable(scope))
        return dv_scope_status(scope);
    dv_frame frame = dv_enter_frame(scope);
    dv_tensor **matched = dv_match_optimizer(scope, optimizer, state, name);
    if (matched)
        dv_restore_optimizer(scope, optimizer, matched);
    dv_leave_frame(scope, &frame, 0);
    return dv_explain_error(scope, "set_optimizer_state");
}
