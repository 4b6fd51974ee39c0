/* A whole run's state in one file. */
#include "engine/call/dispatch.h"
#include "extras/training/state.h"

#include <inttypes.h>
#include <string.h>

static const char RANDOM_STATE[] = "random_state";

static bool check_lists(dv_scope *scope, dv_training training) {
    return dv_check_list(scope, training.model.tensors, training.model.tensor_count, "tensors") &&
           dv_check_list(scope, training.optimizers, training.optimizer_count, "optimizers");
}

static const char *optimizer_name(dv_scope *scope, int64_t index) {
    return dv_format_name(scope, "optimizer%" PRId64, index);
}

static void append(dv_scope *scope, dv_checkpoint *all, dv_checkpoint more) {
    int64_t count = all->tensor_count + more.tensor_count;
    dv_named_tensor *tensors = dv_scratch(scope, count, sizeof *tensors);
    if (!tensors)
        return;
    for (int64_t i = 0; i < count; i++)
        tensors[i] = i < all->tensor_count ? all->tensors[i] : more.tensors[i - all->tensor_count];
    all->tensors = tensors;
    all->tensor_count = count;
}

static dv_checkpoint gather(dv_scope *scope, dv_training training) {
    dv_checkpoint all = training.model;
    for (int64_t i = 0; i < training.optimizer_count; i++)
        append(scope, &all,
               dv_view_optimizer_state(scope, training.optimizers[i], optimizer_name(scope, i)));
    dv_named_tensor random = {RANDOM_STATE, dv_random_state(scope)};
    append(scope, &all, (dv_checkpoint){&random, .tensor_count = 1});
    return all;
}

dv_status dv_save_training(dv_scope *scope, const char *path, dv_training training) {
    if (!dv_is_usable(scope))
        return dv_scope_status(scope);
    dv_frame frame = dv_enter_frame(scope);
    bool is_saved = check_lists(scope, training) &&
                    dv_save_safetensors(scope, path, gather(scope, training)) == DV_OK;
    dv_leave_frame(scope, &frame, 0);
    return is_saved ? DV_OK : dv_explain_error(scope, "save_training");
}

/* The scope's own, if weights alone are restored from a file that has none. */
static dv_generator saved_generator(dv_scope *scope, dv_training training, dv_checkpoint saved) {
    bool is_wanted = training.optimizer_count > 0;
    for (int64_t i = 0; i < saved.tensor_count; i++)
        is_wanted |= strcmp(saved.tensors[i].name, RANDOM_STATE) == 0;
    return is_wanted ? dv_read_generator(scope, dv_checkpoint_tensor(scope, saved, RANDOM_STATE))
                     : *scope->generator;
}

static void check_writable(dv_scope *scope, dv_checkpoint model) {
    bool was_enabled = dv_set_grad_enabled(scope, false);
    for (int64_t i = 0; i < model.tensor_count && dv_is_usable(scope); i++)
        if (!dv_make_writable(scope, model.tensors[i].tensor))
            dv_explain_error(scope, "'%.200s'", model.tensors[i].name);
    dv_set_grad_enabled(scope, was_enabled);
}

static void restore(dv_scope *scope, dv_training training, dv_checkpoint saved) {
    dv_tensor **weights = dv_match_saved(scope, training.model, saved);
    dv_tensor ***states = dv_scratch(scope, training.optimizer_count, sizeof *states);
    for (int64_t i = 0; states && i < training.optimizer_count; i++)
        states[i] =
            dv_match_optimizer(scope, training.optimizers[i], saved, optimizer_name(scope, i));
    dv_generator generator = saved_generator(scope, training, saved);
    check_writable(scope, training.model);
    if (!weights || !states || !dv_is_usable(scope))
        return;

    for (int64_t i = 0; i < training.model.tensor_count; i++) {
        dv_note_write(training.model.tensors[i].tensor);
        dv_copy_elements(scope, training.model.tensors[i].tensor, weights[i]);
    }
    for (int64_t i = 0; i < training.optimizer_count; i++)
        dv_restore_optimizer(scope, training.optimizers[i], states[i]);
    *scope->generator = generator;
}

dv_checkpoint dv_resume_training(dv_scope *scope, const char *path, dv_training training) {
    if (!dv_is_usable(scope))
        return (dv_checkpoint){0};
    dv_checkpoint saved = dv_load_safetensors(scope, path);
    if (check_lists(scope, training)) {
        dv_frame frame = dv_enter_frame(scope);
        restore(scope, training, saved);
        dv_leave_frame(scope, &frame, 0);
        dv_explain_error(scope, "%.400s", path);
    }
    return dv_explain_error(scope, "resume_training") == DV_OK ? saved : (dv_checkpoint){0};
}
