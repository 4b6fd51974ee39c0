/* Making the two ops that stand for a call of a transformed function. */
#ifndef DERIVC_LOWER_TRANSFORM_OP_H
#define DERIVC_LOWER_TRANSFORM_OP_H

#include "lower/lowering.h"

typedef enum {
    TRANSFORM_GRAD,
    TRANSFORM_VJP,
    TRANSFORM_JVP,
    TRANSFORM_JACREV,
    TRANSFORM_JACFWD,
    TRANSFORM_VMAP,
    TRANSFORM_CHECKPOINT,
} Transform;

typedef struct {
    Op *op;
    const Type *result_type; /* of the function */
    Values inputs;           /* of the op; the caller may replace the seeds and the dims */
} Transformed;

/* For `function` on the call's arguments, of which those in `active` are differentiated or batched.
 * `op` is NULL after a mistake. */
Transformed transform_call(Lowering *lowering, Transform transform, Value *function,
                           const Call *call, Mask active);
/* Calls the op, which gives a list. */
Value *run_transformed(Lowering *lowering, Transformed transformed);
/* Tuples of that shape, with the list's items from `*next` on. */
Value *take_tensors(Lowering *lowering, const Type *shape, Value *list, int *next);
/* Whether it is a tensor, or tuples of them. */
bool is_tensor_tree(const Type *type);

#endif
