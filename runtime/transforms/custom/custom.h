/* Custom functions. Each call becomes an op of its own, which the engine treats as any other. Its
 * parameters are a hidden one that points to the dv_custom_call, then the function's. Its returns
 * are the outputs, then the intermediates. A position counts through all but the hidden one.
 *
 * Under vmap the callback runs once, and the call is differentiated once per layer of its tensors:
 * on the batched ones, and on the inner ones of each tier. */
#ifndef DERIVC_TRANSFORMS_CUSTOM_CUSTOM_H
#define DERIVC_TRANSFORMS_CUSTOM_CUSTOM_H

#include "engine/call/graph.h"

#include <derivc/custom.h>

typedef enum { DV_FOR_BACKWARD, DV_FOR_FORWARD, DV_PURPOSES } dv_purpose;

enum {
    DV_MAX_CUSTOM_POSITIONS = DV_MAX_CUSTOM_PARAMETERS + DV_MAX_RETURNS,
    DV_SAVED_NONE = -1, /* the position of a saved DV_NONE */
};

/* A tier that a layer lies outside of. */
typedef struct {
    int64_t size;
    uint32_t batched; /* parameters; every return is batched */
} dv_lift;

/* What the derivative callbacks need to know of a call. */
typedef struct {
    const dv_custom_function *function;
    int parameter_count; /* without the hidden one */
    int output_count;
    int return_count;
    uint32_t constants; /* returns */
    int saved[DV_PURPOSES][DV_MAX_SAVED_TENSORS];
    int saved_counts[DV_PURPOSES];
    const void *data;
    size_t data_size;
    uint64_t first_moving;      /* the outermost tier at which an argument had a tangent, or 0 */
    dv_lift lifts[DV_MAX_RANK]; /* from the innermost outwards */
    int lift_count;
} dv_custom_call;

/* What `forward` says through its context. Each tensor is held by a reference. */
typedef struct {
    dv_tensor *saved[DV_PURPOSES][DV_MAX_SAVED_TENSORS];
    dv_tensor *constants[DV_MAX_RETURNS];
    int constant_count;
    uint32_t changed; /* parameters */
} dv_declarations;

struct dv_context {
    dv_scope *scope;
    const dv_custom_call *call;
    const dv_value *values; /* per position; in `forward`, per parameter */
    uint32_t wanted;

    /* Set in `forward` and `vmap`. */
    dv_custom_call *growing;
    dv_declarations *declarations;
    /* Set in `backward` and `jvp`. */
    dv_purpose purpose;
};

static inline int dv_position_count(const dv_custom_call *call) {
    return call->parameter_count + call->return_count;
}

/* A pointer as the argument of a placement, which the runtime passes on and never reads. */
static inline dv_value dv_hidden_argument(const void *pointer) {
    return (dv_value){.string = pointer};
}

static inline const void *dv_hidden_pointer(dv_value argument) {
    return argument.string;
}

static inline bool dv_is_tensor_parameter(const dv_custom_call *call, int index) {
    return call->function->parameters[index].kind == DV_KIND_TENSOR;
}

static inline bool dv_must_be_packed(const dv_custom_call *call, int index,
                                     const dv_tensor *argument) {
    return (call->function->parameters[index].flags & DV_PARAMETER_CONTIGUOUS) &&
           argument != DV_NONE && !argument->is_contiguous;
}

/* ---- record.c ---- */

/* Differentiates a call whose `forward` has run. Replaces the results by tensors that are new. */
void dv_record_custom_call(dv_scope *scope, const dv_custom_call *call, const dv_value *arguments,
                           dv_value *results);
/* The innermost tier at which any of them is batched, or NULL. `results` may be NULL. */
const dv_batch_tier *dv_innermost_batch_of(const dv_scope *scope, const dv_custom_call *call,
                                           const dv_value *arguments, const dv_value *results);

/* ---- derivatives.c ---- */

dv_body dv_custom_backward;
dv_body dv_custom_tangent;
/* Whether a tier is active at which the arguments had tangents. */
bool dv_is_still_moving(const dv_scope *scope, const dv_custom_call *call);

#endif
