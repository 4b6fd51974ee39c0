/* Everything that is decided about an op before its C is written. */
#ifndef DERIVC_OPTIMISE_PLAN_H
#define DERIVC_OPTIMISE_PLAN_H

#include "analyse/analyse.h"
#include "optimise/optimise.h"

typedef enum { TANGENT_WRITTEN, TANGENT_LINEAR, TANGENT_DIAGONAL, TANGENT_TRANSPOSED } TangentRule;

typedef VECTOR(Function *) Functions;

/* Its functions are simplified. A part that the op does not have, or that has a mistake, is NULL.
 */
typedef struct {
    Op *op;
    Function *body;
    Loop *loop;
    Loop *complex_loop; /* NULL if the op takes no complex numbers */
    Masks linear_in;    /* sets of parameters in which the loop is linear */
    Functions samples;

    const Derivative *derivative;
    Function *gradients;
    Function *stages;
    const Reads *saved; /* per argument, then per result */
    VECTOR(Loop *) gradient_loops;
    Mask passed_inputs;
    TangentRule tangent_rule;
    Function *tangents;
    Loop *tangent_loop; /* for when each of several inputs has a tangent */
    const Op *missing_entry;
} Plan;

typedef VECTOR(Plan *) Plans;

Plan *plan_op(Spec *spec, Op *op, const Derivative *derivative);
/* Calls `find_node` on each of the plan's functions. */
Node *find_node_in_plan(const Plan *plan, bool (*visit)(const Node *, void *), void *context);
/* Whether the op gets a generated test. */
bool is_differentiable(Spec *spec, Op *op);

#endif
