/* State is restored in two steps, so that nothing changes unless all of it can: a check of what was
 * saved, and then a change that cannot fail. */
#ifndef DERIVC_EXTRAS_TRAINING_STATE_H
#define DERIVC_EXTRAS_TRAINING_STATE_H

#include "heap/tensor.h"

#include <derivc/training.h>

/* ---- state.c ---- */

/* For each tensor of `current`, that of its name in `saved`; in scratch memory. NULL, with an
 * error, unless all are there and have the same shape and dtype. */
dv_tensor **dv_match_saved(dv_scope *scope, dv_checkpoint current, dv_checkpoint saved);
/* Text in scratch memory; NULL on failure. */
__attribute__((format(printf, 2, 3))) const char *dv_format_name(dv_scope *scope,
                                                                 const char *format, ...);

/* ---- optimizer_state.c ---- */

/* As dv_optimizer_state, but with the optimiser's own moments and not copies. */
dv_checkpoint dv_view_optimizer_state(dv_scope *scope, const dv_optimizer *optimizer,
                                      const char *name);
/* What dv_restore_optimizer takes; NULL, with an error, if `saved` does not suit the optimiser. */
dv_tensor **dv_match_optimizer(dv_scope *scope, const dv_optimizer *optimizer, dv_checkpoint saved,
                               const char *name);
void dv_restore_optimizer(dv_scope *scope, dv_optimizer *optimizer, dv_tensor *const *matched);

/* ---- random_state.c ---- */

/* Fails if the tensor is no generator's state. */
dv_generator dv_read_generator(dv_scope *scope, const dv_tensor *state);

#endif
