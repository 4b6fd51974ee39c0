/* What the type of a function as a value says. */
#ifndef DERIVC_LOWER_CALLABLE_H
#define DERIVC_LOWER_CALLABLE_H

#include "lower/transform_op.h"

typedef struct Callable {
    const char *name; /* of an op or a file's function, as it is written; or NULL */

    Script *script;        /* a nested function */
    const Function *scope; /* where it was defined */
    Strings reads;         /* the names that it takes from there, if they are set */

    /* What a transform has made. It captures a function, and then what the transform was given. */
    Value *(*call)(Lowering *, Value *function, Call *);
    Transform transform;
    Ints arguments;   /* those that it differentiates */
    bool gives_tuple; /* of derivatives, as `argnums` was one */
    bool gives_value; /* after the gradient */
    bool has_aux;
} Callable;

Value *new_function(Arena *arena, Callable callable, Values captured);

#endif
