/* What `derivc verify` hands to its runner in python/derivc_torch/verify: two files of Python. */
#ifndef DERIVC_TARGETS_TORCH_TRIALS_H
#define DERIVC_TARGETS_TORCH_TRIALS_H

#include "targets/torch/function.h"

typedef struct {
    Derivative *entry;
    Mask surrogates; /* the inputs whose gradients are meant to differ from the op's */
} Trial;

typedef VECTOR(Trial) Trials;

/* The text, which defines `ENTRIES`. The runner names a formula by its place among an entry's
 * gradients and then its tangents. `helpers` gets the names of the opaque calls. */
const char *print_trials(Spec *spec, Trials trials, Strings *helpers);
/* The text, which defines `TWINS`: the scripts of `ours` that have those names. */
const char *print_twins(Spec *ours, Strings helpers);
/* The functions that draw the op's `test:` samples, as a list. Their names start with `stem`. */
const char *put_samples(Module *module, const Op *op, const char *stem);
/* Its `structure` for each argument, as a tuple; an empty one if it states none. */
const char *structures_text(Arena *arena, const Op *op);

#endif
