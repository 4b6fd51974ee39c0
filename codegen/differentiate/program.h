/* What every target starts from: an op's body, vjp and jvp. */
#ifndef DERIVC_DIFFERENTIATE_PROGRAM_H
#define DERIVC_DIFFERENTIATE_PROGRAM_H

#include "analyse/analyse.h"

typedef enum {
    JVP_UNKNOWN, /* a target must transpose the vjp while it runs, or refuse */
    JVP_WRITTEN,
    JVP_TRANSPOSED,
    JVP_ITSELF, /* the op is linear, and runs on the tangents */
} JvpKind;

/* Its functions are simplified. One that the op does not have, or that has a mistake, is NULL. */
typedef struct {
    Op *op;
    const Function *body;
    const Function *element;

    Derivative *derivative;
    const Function *vjp; /* as `entry_vjp` gives it */
    const Reads *saved;  /* what that reads of each argument, and then of each result */
    JvpKind jvp_kind;
    const Function *jvp;     /* as `combine_tangents` gives it */
    const Op *missing_entry; /* that which makes the op first-order, or NULL */
} Program;

/* `derivative` is one of the op's entries, or NULL. */
const Program *make_program(Spec *spec, Op *op, Derivative *derivative);
/* Whether the op has a gradient, by an entry or through the ops that it calls. */
bool is_differentiable(Spec *spec, Op *op);

#endif
