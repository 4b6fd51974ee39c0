/* Training that can stop and go on. With the same options, thread count and vector level, a run
 * that is resumed gives the same bits as one that never stopped. */
#ifndef DERIVC_TRAINING_H
#define DERIVC_TRAINING_H

#include <derivc/optim.h>
#include <derivc/safetensors.h>

DV_BEGIN_DECLARATIONS

/* The state of a run, apart from the random generator. The struct borrows all that it points to. */
typedef struct {
    dv_checkpoint model; /* the weights, and any other tensors, such as a count of steps */
    dv_optimizer *const *optimizers;
    int64_t optimizer_count;
} dv_training;

/* Writes the model's tensors and metadata, the optimisers' states, named "optimizer0" and so on,
 * and "random_state" to one file, as dv_save_safetensors does. Gradients are not saved. */
DV_API DV_MUST_CHECK dv_status dv_save_training(dv_scope *scope, const char *path,
                                                dv_training training);
/* Sets the model's tensors in place, the optimisers and the scope's generator from such a file, and
 * returns all that it holds, as dv_load_safetensors does. Each tensor must be there, with the same
 * shape and dtype. With no optimisers, a file of weights alone will do too, and leaves the
 * generator as it is. On failure nothing changes. */
DV_API dv_checkpoint dv_resume_training(dv_scope *scope, const char *path, dv_training training);

/* ---- The parts of a run, to save in a format of your own ---- */

/* Copies of the optimiser's state, which the scope owns: "NAME.learning_rate", and for parameter I
 * "NAME.I.step" with "NAME.I.momentum_buffer" for SGD, or with "NAME.I.exp_avg" and
 * "NAME.I.exp_avg_sq" for Adam and AdamW. Empty on failure. */
DV_API dv_checkpoint dv_optimizer_state(dv_scope *scope, const dv_optimizer *optimizer,
                                        const char *name);
/* Sets the optimiser's state from such tensors. Those whose names start with "NAME." must be
 * exactly the ones that dv_optimizer_state gives. Of the options, only the learning rate changes.
 * On failure nothing changes. */
DV_API DV_MUST_CHECK dv_status dv_set_optimizer_state(dv_scope *scope, dv_optimizer *optimizer,
                                                      dv_checkpoint state, const char *name);

/* The state of the scope's generator, as a tensor of four int64 that the scope owns. */
DV_API dv_tensor *dv_random_state(dv_scope *scope);
/* Makes the generator go on from a state that dv_random_state gave. */
DV_API DV_MUST_CHECK dv_status dv_set_random_state(dv_scope *scope, const dv_tensor *state);

DV_END_DECLARATIONS

#endif
